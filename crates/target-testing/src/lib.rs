//! What tests share: the system's tools, a driver for GDB, a comparison of an encoder with GNU as, and a bench for
//! peephole patterns.

mod assembler;
mod gdb;
mod patterns;
mod tools;

pub use assembler::{LITERAL_BYTES, SYMBOLS, assert_agrees_with_assembler};
pub use gdb::Gdb;
pub use patterns::PatternTest;
pub use tools::{is_installed, output_of};
