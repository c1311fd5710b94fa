//! Maps and links compiled modules in this process, with no assembler or linker, and catches their traps.
//!
//! The code must be position-independent. It reaches what lies outside the module through stubs and address words beside
//! it, so the distance does not matter. No page is ever both writable and executable.

#![allow(unsafe_code)]

mod arena;
mod code_map;
mod error;
mod function_type;
mod gates;
mod gdb;
mod host;
mod image;
mod imports;
mod link;
mod memory;
mod namespace;
mod perf;
mod placement;
mod program;
mod thread_data;
mod traps;
mod unwind;

pub use code_map::{CodeLocation, SourcePosition, locate, trap_code_at};
pub use error::JitError;
pub use function_type::{CompiledFunction, FunctionType, HostFunction, HostResult, HostValue, SymbolTypes};
pub use image::{Compiled, Image};
pub use imports::Imports;
pub use namespace::{Intent, ModuleId, Namespace};
pub use traps::{Trap, catch_traps, is_catching_traps, raise_trap, stack_limit};
