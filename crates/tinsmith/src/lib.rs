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
//!
//! The Cargo features `x64`, `arm64`, `rv64`, `web`, `jit`, `interpreter` and `view` are on by default. The machine that
//! the library is built for is a target without any of them.

mod compile;
mod crew;
mod describe;
mod diagnostic;
mod dialects;
mod error;
mod features;
mod linker;
mod machine;
mod named_options;
mod optimize;
mod option_checks;
pub mod options;
mod save;
mod scratch;
mod source;
mod watch;
mod whole_program;
mod workers;

#[cfg(feature = "jit")]
mod engine;
#[cfg(feature = "jit")]
mod jit;
#[cfg_attr(not(feature = "view"), path = "left_out/views.rs")]
mod views;
#[cfg_attr(not(feature = "web"), path = "left_out/web.rs")]
mod web;

pub use compile::{Output, compile, compile_shielding_link};
pub use diagnostic::Diagnostic;
pub use error::Error;
pub use linker::{LinkerError, Linking};
pub use optimize::{LastRewrite, optimize, optimize_function};
pub use options::{Cpu, Emit, Level, Options, RegisterAllocator, Syntax, Target};
pub use source::{Language, Source, read, read_on_threads, read_with_lines};
pub use tinsmith_expand::guards::guard_arithmetic;
pub use tinsmith_ir::*;
pub use tinsmith_machine::peephole::Statistics;
pub use tinsmith_object::ObjectError;

#[cfg(feature = "interpreter")]
pub use tinsmith_interp as interpreter;
#[cfg(feature = "web")]
pub use tinsmith_web::WebError;
#[cfg(feature = "jit")]
pub use {engine::Engine, jit::*};
