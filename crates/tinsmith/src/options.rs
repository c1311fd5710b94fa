//! The choices that a compile takes.

mod choices;

use crate::Linking;
pub use choices::{UnknownChoice, host_cpu, parse_cpu, parse_level, parse_syntax};
pub use tinsmith_machine::{Cpu, Syntax};
pub use tinsmith_opt::Level;

/// How to compile a module. The default is `-O2` assembly for the default target, on one thread.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// How hard to optimize.
    pub level: Level,
    /// The machine to compile for.
    pub target: Target,
    /// What to produce.
    pub emit: Emit,
    /// The dialect of x86-64 assembly text.
    pub syntax: Syntax,
    /// Whether the code must link into a shared object. It always links as a position-independent executable.
    pub pic: bool,
    /// Whether to write DWARF 5 for a debugger. The code is the same either way.
    pub debug: bool,
    /// Whether code that is compiled into this process is named in `/tmp/perf-PID.map`, for `perf report`.
    pub perf_map: bool,
    /// Whether each function has a section of its own, so that the linker can drop those that nothing uses.
    pub function_sections: bool,
    /// What else goes into an executable or a library.
    pub linking: Linking,
    /// The optional instructions that the code may use.
    pub cpu: Cpu,
    /// Whether a `fmul` and the `fadd` or `fsub` that uses it may become one operation, which rounds only once.
    pub fp_contract: bool,
    /// Whether every signed operation that would be undefined calls a handler. See
    /// [`guard_arithmetic`](crate::guard_arithmetic).
    pub checked: bool,
    /// The function that [`Self::checked`] code calls, in place of one that prints and aborts.
    pub checked_handler: Option<String>,
    /// Whether a division or a remainder of integers traps where it would be undefined. With [`Self::checked`], a
    /// signed one calls the handler first.
    pub trap_divisions: bool,
    /// Whether the module is the whole program, so that only `main` and [`Self::keep_visible`] stay exported.
    pub whole_program: bool,
    /// The exports of a whole program that other code uses, besides `main`.
    pub keep_visible: Vec<String>,
    /// Whether calls to undefined `memcpy`, `sqrt` and their kin mean what they do in C.
    pub builtins: bool,
    /// Whether a call just before a `return` may become a jump from `-O2` on. Without this, each call that is not
    /// inlined takes stack, so endless recursion overflows it. A `tail_call` is always a jump.
    pub sibling_calls: bool,
    /// For WebAssembly and JavaScript: whether thread-local data is plain data, and atomic operations are plain
    /// accesses. Otherwise both are refused.
    pub single_threaded: bool,
    /// For WebAssembly and JavaScript: the bytes of the shadow stack. The default is 8 MiB more than the largest frame.
    pub stack_size: Option<u32>,
    /// How values get their registers.
    pub register_allocator: RegisterAllocator,
    /// The most threads to compile on. The output does not depend on it.
    pub threads: usize,
    /// Whether to verify the IR after every pass, and each register allocation symbolically.
    pub verify: bool,
    /// Whether functions that call may do without a frame pointer.
    pub omit_frame_pointer: bool,
    /// Allocates at most this many registers of each class, to put the allocator under pressure in tests.
    pub register_limit: Option<u8>,
    /// Stops rewriting after this many rewrites, to bisect to the one that breaks a program.
    pub rewrite_limit: Option<u64>,
    /// The stages to print in [`Output::dumps`](crate::Output::dumps): capital letters, as for QBE's `-d`.
    pub dump: String,
    /// The functions to show in graphs, pages and dumps. If it is empty, all are shown.
    pub functions: Vec<String>,
    /// Whether to fill [`Output::pass_times`](crate::Output::pass_times).
    pub time_passes: bool,
    /// Whether to fill [`Output::statistics`](crate::Output::statistics).
    pub statistics: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            level: Level::default(),
            target: Target::default(),
            emit: Emit::default(),
            syntax: Syntax::default(),
            pic: false,
            debug: false,
            perf_map: false,
            function_sections: false,
            linking: Linking::default(),
            cpu: Cpu::default(),
            fp_contract: false,
            checked: false,
            checked_handler: None,
            trap_divisions: false,
            whole_program: false,
            keep_visible: Vec::new(),
            builtins: true,
            sibling_calls: true,
            single_threaded: false,
            stack_size: None,
            register_allocator: RegisterAllocator::default(),
            threads: 1,
            verify: false,
            omit_frame_pointer: false,
            register_limit: None,
            rewrite_limit: None,
            dump: String::new(),
            functions: Vec::new(),
            time_passes: false,
            statistics: false,
        }
    }
}

impl Options {
    /// Whether the output is other than text.
    pub fn gives_binary(&self) -> bool {
        self.emit.is_binary() || (self.target, self.emit) == (Target::Wasm32, Emit::Assembly)
    }

    /// The default, but with every optional instruction of the processor that this runs on.
    pub fn for_host() -> Self {
        Self { cpu: host_cpu(), ..Self::default() }
    }

    /// Whether the output is IR that no pass has touched.
    pub(crate) fn shows_ir_as_written(&self) -> bool {
        self.level == Level::O0 && matches!(self.emit, Emit::Ir | Emit::Dot)
    }

    /// Whether [`Self::functions`] chooses this one.
    pub(crate) fn shows(&self, function: &str) -> bool {
        self.functions.is_empty() || self.functions.iter().any(|chosen| chosen == function)
    }
}

/// An instruction set with its calling convention and object format, or a language of the web.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// x86-64 with the System V convention and ELF.
    X64,
    /// AArch64 with the AAPCS64 convention and ELF.
    Arm64,
    /// RV64GC with the LP64D convention and ELF.
    Rv64,
    /// WebAssembly with 32-bit memory. [`Emit::Assembly`] and [`Emit::Object`] both give a whole binary module.
    ///
    /// ```
    /// use tinsmith::{Options, Source, Target};
    ///
    /// let module = tinsmith::read([Source::new("one.tin", "export function one() -> i32 {\n return 1\n}")])?;
    /// let output = tinsmith::compile(module, &Options { target: Target::Wasm32, ..Options::default() })?;
    /// assert!(output.bytes.starts_with(b"\0asm"));
    /// # Ok::<(), tinsmith::Error>(())
    /// ```
    Wasm32,
    /// JavaScript. [`Emit::Assembly`] gives an ES module.
    Js,
}

impl Target {
    /// Whether it is a processor, and not WebAssembly or JavaScript.
    pub fn is_machine(self) -> bool {
        !matches!(self, Self::Wasm32 | Self::Js)
    }
}

impl Default for Target {
    /// The machine that this runs on, or x86-64 if that is not a target.
    fn default() -> Self {
        std::env::consts::ARCH.parse().unwrap_or(Self::X64)
    }
}

/// What a compile produces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Emit {
    /// Text for GNU as.
    #[default]
    Assembly,
    /// A relocatable object file.
    Object,
    /// A program, linked by the target's C compiler.
    Executable,
    /// An archive of the object and of [`Linking::files`], with an index of their symbols.
    StaticLibrary,
    /// A shared object, linked by the target's C compiler. It implies [`Options::pic`].
    SharedLibrary,
    /// The optimized module in the `.tin` text form.
    Ir,
    /// The optimized functions' control-flow graphs, for Graphviz.
    Dot,
    /// A web page that follows each function from input to assembly.
    Html,
}

impl Emit {
    /// Whether the output is other than text.
    pub fn is_binary(self) -> bool {
        matches!(self, Self::Object | Self::Executable | Self::StaticLibrary | Self::SharedLibrary)
    }
}

/// A way to give values their registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RegisterAllocator {
    /// A linear scan that splits lifetimes around loops.
    #[default]
    Linear,
    /// Chaitin and Briggs's graph coloring.
    Coloring,
}
