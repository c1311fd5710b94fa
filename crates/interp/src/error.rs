//! Why a program stopped, and where.

use std::fmt;
use tinsmith_ir::{Function, Module, TrapCode, Value, VerifyError, eval, text};

/// Why a program stopped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// The module is not well formed.
    #[error(transparent)]
    Invalid(Box<VerifyError>),
    /// The module does not define the function to run.
    #[error("the module defines no function `{0}`")]
    NoSuchFunction(String),
    /// A division is undefined, or a `no_wrap` operation overflows.
    #[error(transparent)]
    Arithmetic(#[from] eval::Fault),
    /// An access is not within the object that its address comes from.
    #[error("out-of-bounds access: {0}")]
    OutOfBounds(String),
    /// An access is to the frame of a function that has returned, or to freed memory.
    #[error("{0}")]
    Dangling(String),
    /// Another misuse of memory or of a library function.
    #[error("{0}")]
    Misuse(String),
    /// A symbol is neither in the module nor in the interpreter's part of the C library.
    #[error("`{0}` is not defined, and is not in the interpreter's library")]
    Undefined(String),
    /// The program ran `trap`, the condition of a `trap_if` held, or an access that is marked as trapping failed.
    #[error("the program ran `trap`{}", if *.0 == TrapCode::Unreachable { String::new() } else { format!(" with the code `{}`", .0) })]
    Trap(TrapCode),
    /// The program called `abort`.
    #[error("the program called `abort`")]
    Abort,
    /// The program called `exit`. [`Interpreter::run_main`](crate::Interpreter::run_main) gives the status instead.
    #[error("the program called `exit` with the status {0}")]
    Exit(i32),
    /// The program ran as many instructions as [`Options::fuel`](crate::Options::fuel) allows.
    #[error("the program ran out of fuel")]
    OutOfFuel,
    /// The program went past one of the interpreter's limits.
    #[error("the program is over the interpreter's limit on {0}")]
    Limit(&'static str),
    /// The output cannot be written.
    #[error("cannot write the output: {0}")]
    Output(#[from] std::io::Error),
}

/// An instruction that was running.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Position {
    /// The name of its function.
    pub function: String,
    /// Its text.
    pub instruction: String,
    /// Its file, line and column, if the front end gave them. A column of 0 is unknown.
    pub source: Option<(String, u32, u32)>,
}

impl Position {
    pub(crate) fn of(module: &Module, function: &Function, inst: Value) -> Self {
        let declarations = &module.declarations;
        let location = function.locations.get(function.location(inst));
        Self {
            function: declarations.symbols[function.symbol].name().into(),
            instruction: text::print_instruction(declarations, function, inst),
            source: location.map(|place| (declarations.files[place.file].clone(), place.line, place.column)),
        }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "in `{}`", self.function)?;
        match &self.source {
            Some((file, line, 0)) => write!(f, " at {file}:{line}")?,
            Some((file, line, column)) => write!(f, " at {file}:{line}:{column}")?,
            None => {}
        }
        write!(f, ": {}", self.instruction)
    }
}

/// Why a program stopped, and where.
#[derive(Debug, thiserror::Error)]
pub struct Error {
    /// What happened.
    pub cause: Cause,
    /// The instruction that was running, and then the nearest of the calls that led to it.
    pub backtrace: Vec<Position>,
}

impl Error {
    pub(crate) const MAX_BACKTRACE: usize = 16;
}

impl From<Cause> for Error {
    fn from(cause: Cause) -> Self {
        Self { cause, backtrace: Vec::new() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.cause)?;
        self.backtrace.iter().try_for_each(|position| write!(f, "\n    {position}"))
    }
}
