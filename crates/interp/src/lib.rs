//! Runs IR directly, as the reference for what compiled code must do.
//!
//! It computes with the constant folder's evaluator, keeps its own call stack and memory, and stops at the first
//! undefined operation. It never calls foreign code: `library` stands in for the C library.
//!
//! ```
//! use tinsmith_interp::{Interpreter, Options};
//!
//! let module = tinsmith_ir::text::parse(b"
//!     function divide(a:i32, b:i32) -> i32 {
//!         quotient = udiv a, b
//!         return quotient
//!     }
//! ")?;
//! let mut output = Vec::new();
//! let mut interpreter = Interpreter::new(&module, Options::default(), &mut output)?;
//! assert_eq!(interpreter.call("divide", &[12, 4])?, [3]);
//! assert!(interpreter.call("divide", &[12, 0]).unwrap_err().to_string().starts_with("division by zero"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod atomics;
mod calls;
mod error;
mod execute;
mod library;
mod load;
mod memory;
mod vectors;
mod wide;

pub use error::{Cause, Error, Position};

use calls::{Frame, Prepared};
use memory::{Kind, Memory};
use std::io::Write;
use tinsmith_ir::{FunctionId, IdVec, Module, Symbol, Type, verify};

/// How to run a module.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// The most instructions to run.
    pub fuel: Option<u64>,
    /// Seeds all that the IR leaves unspecified: addresses, fresh memory, NaNs, and floats converted out of range.
    /// A program whose output changes with it depends on one of those.
    pub noise: u64,
    /// Whether a `no_wrap` operation that overflows gives an unspecified value in place of an error. Optimized code
    /// may run one early and not use the result.
    pub tolerates_wrapping: bool,
}

/// A module that is loaded into memory of its own.
pub struct Interpreter<'a> {
    module: &'a Module,
    options: Options,
    fuel: u64,
    memory: Memory,
    /// For thread-local data, the address of the running thread's copy.
    addresses: IdVec<Symbol, u64>,
    prepared: IdVec<FunctionId, Option<Prepared>>,
    frames: Vec<Frame<'a>>,
    /// The frames below this depth are waiting for a call from Rust, which `longjmp` cannot leave.
    floor: usize,
    nesting: usize,
    calls_made: u64,
    /// The values of every frame.
    registers: Vec<u64>,
    /// Runs parallel to `registers`, once a vector is computed.
    vectors: Vec<tinsmith_ir::eval::Lanes>,
    /// The slots, `alloca`s and copied aggregates of every frame.
    stack_objects: Vec<u64>,
    stack_size: u64,
    /// Arguments or results on their way between frames or blocks.
    transit: Vec<u64>,
    vectors_in_transit: Vec<tinsmith_ir::eval::Lanes>,
    library: library::State<'a>,
}

type Outcome<T = ()> = Result<T, Cause>;

impl<'a> Interpreter<'a> {
    /// The most bytes that frames take together: their slots, their `alloca`s and 8 for each value.
    pub const MAX_STACK_SIZE: u64 = 1 << 30;

    /// Verifies and loads a module. What it prints goes to `output`.
    pub fn new(module: &'a Module, options: Options, output: &'a mut dyn Write) -> Result<Self, Error> {
        verify::module(module)
            .and_then(|()| module.check_lowered())
            .map_err(|error| Cause::Invalid(Box::new(error)))?;
        let mut interpreter = Self {
            module,
            options,
            fuel: options.fuel.unwrap_or(u64::MAX),
            memory: Memory::new(options.noise),
            addresses: IdVec::default(),
            prepared: module.functions.ids().map(|_| None).collect(),
            frames: Vec::new(),
            floor: 0,
            nesting: 0,
            calls_made: 0,
            registers: Vec::new(),
            vectors: Vec::new(),
            stack_objects: Vec::new(),
            stack_size: 0,
            transit: Vec::new(),
            vectors_in_transit: Vec::new(),
            library: library::State::new(output),
        };
        interpreter.load()?;
        Ok(interpreter)
    }

    /// Sends what the program writes to `stderr` here, and not to the output.
    pub fn set_error_output(&mut self, errors: &'a mut dyn Write) {
        self.library.errors = Some(errors);
    }

    /// How many instructions have run.
    pub fn instructions_run(&self) -> u64 {
        self.options.fuel.unwrap_or(u64::MAX) - self.fuel
    }

    /// Calls a function. Arguments and results are given as their bits, extended with zeros. None can be wider than 64 bits.
    pub fn call(&mut self, name: &str, args: &[u64]) -> Result<Vec<u64>, Error> {
        let outcome = self.function_address(name).and_then(|address| self.call_address(address, args));
        outcome.map_err(|cause| self.fail(cause))
    }

    /// Runs `.init_array`, `main`, the `atexit` handlers and `.fini_array`, and gives the exit status. The first
    /// argument is the program's name.
    pub fn run_main(&mut self, args: &[impl AsRef<[u8]>]) -> Result<i32, Error> {
        let mut status = self.start(args);
        loop {
            let code = match status {
                Ok(code) | Err(Cause::Exit(code)) => code,
                Err(cause) => return Err(self.fail(cause)),
            };
            let Some(handler) = self.library.exit_handlers.pop() else {
                self.unwind(0);
                return Ok(code);
            };
            status = self.call_address(handler, &[]).map(|_| code);
        }
    }

    fn start(&mut self, args: &[impl AsRef<[u8]>]) -> Outcome<i32> {
        let main = self.function_address("main")?;
        // A null ends the arguments, and another is the whole environment.
        let count = args.len() as u64;
        let list = self.memory.allocate_zeros(Kind::Startup, 8 * (count + 2), 8)?;
        for (position, arg) in (0..).zip(args) {
            let string = self.memory.allocate_string(Kind::Startup, arg.as_ref())?;
            self.memory.store(list + 8 * position, Type::Ptr, string)?;
        }
        let main_args = [count, list, list + 8 * (count + 1)];
        self.library.exit_handlers = self.function_table(".fini_array")?;
        for initializer in self.function_table(".init_array")? {
            self.call_address(initializer, &main_args)?;
        }
        Ok(self.call_address(main, &main_args)?.first().map_or(0, |&status| status as i32))
    }

    fn function_address(&self, name: &str) -> Outcome<u64> {
        let declarations = &self.module.declarations;
        let symbol = declarations.find_symbol(name).filter(|&symbol| declarations.symbols[symbol].is_defined());
        symbol.map(|symbol| self.addresses[symbol]).ok_or_else(|| Cause::NoSuchFunction(name.into()))
    }

    /// Says where the program stopped, and makes the interpreter ready for another call.
    fn fail(&mut self, cause: Cause) -> Error {
        let innermost = self.frames.iter().rev().take(Error::MAX_BACKTRACE);
        let backtrace = innermost.map(|frame| Position::of(self.module, frame.function, frame.inst)).collect();
        self.unwind(0);
        Error { cause, backtrace }
    }
}
