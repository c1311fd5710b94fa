//! Tinsmith is an optimizing compiler backend: typed SSA or QBE IL in, machine code out.
//!
//! Get a [`Module`] by building it or with [`read`], and hand it to [`compile`], or to an [`Engine`] to run it in this
//! process.
//!
//! ```
//! use tinsmith::{Emit, Options, Source};
//!
//! let text = "export function w $next(w %x) {\n@start\n%y =w add %x, 1\nret %y\n}";
//! let module = tinsmith::read([Source::new("next.ssa", text)])?;
//! let output = tinsmith::compile(module, &Options { emit: Emit::Ir, ..Options::default() })?;
//! assert!(String::from_utf8_lossy(&output.bytes).contains("iadd"));
//! # Ok::<(), tinsmith::Error>(())
//! ```

mod compile;
mod crew;
mod describe;
mod diagnostic;
mod dialects;
mod engine;
mod error;
mod jit;
mod linker;
mod named_options;
mod optimize;
pub mod options;
mod save;
mod scratch;
mod source;
mod views;
mod watch;
mod web;
mod whole_program;
mod workers;

pub use compile::{Output, compile, compile_shielding_link};
pub use diagnostic::Diagnostic;
pub use engine::Engine;
pub use error::Error;
pub use jit::Jit;
pub use linker::{LinkerError, Linking};
pub use optimize::{LastRewrite, optimize, optimize_function};
pub use options::{Cpu, Emit, Level, Options, RegisterAllocator, Syntax, Target};
pub use source::{Language, Source, read, read_on_threads, read_with_lines};
pub use tinsmith_expand::guards::guard_arithmetic;
pub use tinsmith_interp as interpreter;
pub use tinsmith_ir::*;
/// ```
/// use tinsmith::{Imports, Jit, Options, text};
///
/// static LIMIT: i32 = 9;
/// let mut imports = Imports::new();
/// imports.bind("limit", (&raw const LIMIT).cast()).hide_process();
/// let text = b"declare symbol limit\n export function get() -> i32 {\n x:i32 = load @limit\n return x\n}";
/// let jit = Jit::compile(text::parse(text)?, &Options::for_host(), &imports)?;
/// // SAFETY: it reads `LIMIT`.
/// assert_eq!(unsafe { jit.function::<unsafe extern "C" fn() -> i32>("get")?() }, 9);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub use tinsmith_jit::Imports;
/// ```
/// use tinsmith::{Engine, TrapCode, catch_traps, text};
///
/// let engine = Engine::default();
/// engine.add(text::parse(b"export function get(p:ptr) -> i32 {\n x:i32 = load p [traps]\n return x\n}")?)?;
/// let get: unsafe extern "C" fn(*const i32) -> i32 = engine.function("get")?;
/// // SAFETY: the load is defined to trap, and the closures own nothing.
/// unsafe {
///     assert_eq!(catch_traps(|| get(&7)), Ok(7));
///     assert_eq!(catch_traps(|| get(std::ptr::null())).unwrap_err().code, TrapCode::OutOfBounds);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub use tinsmith_jit::catch_traps;
pub use tinsmith_jit::{
    CodeLocation, CompiledFunction, FunctionType, HostFunction, HostResult, HostValue, Image, JitError, ModuleId,
    SourcePosition, Trap, is_catching_traps, locate, raise_trap, stack_limit, trap_code_at,
};
pub use tinsmith_machine::peephole::Statistics;
pub use tinsmith_object::ObjectError;
pub use tinsmith_web::WebError;

/// Runs the example of the page on the JIT as a test.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/jit.md")]
struct JitPage;

/// Runs the README's example as a test.
#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
struct Readme;

/// Runs the examples of the page on extending as tests.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/extending.md")]
struct Extending;
