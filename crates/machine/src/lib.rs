//! The half of the code generator that all targets share. A target implements [`Target`].
//!
//! Before optimization, [`abi`] turns aggregates and narrow integers in signatures into what registers carry.
//! Afterward [`Generator`] takes each function through these steps:
//!
//! 1. `legalize` expands what the target lacks.
//! 2. [`select`] picks instructions, on virtual registers.
//! 3. The register allocator runs, and [`body`] applies its result.
//! 4. [`frame`] lays out the stack, and `shrink_wrap` finds the blocks that need it.
//! 5. [`peephole`] improves each block.
//! 6. `layout` orders the blocks, and [`stream`] flattens them.
//! 7. [`emit`] writes bytes or text.

pub mod abi;
pub mod assembly;
pub mod body;
pub mod debug;
pub mod emit;
pub mod frame;
mod generator;
mod layout;
mod legalize;
pub mod literals;
pub mod output;
pub mod peephole;
pub mod select;
mod shrink_wrap;
pub mod stream;
mod target;
pub mod traps;
pub mod upper_bits;

pub use generator::{GenerateError, Generator, Unit};
pub use target::{Cpu, Settings, Syntax, Target, prelude};
pub use tinsmith_regalloc::{CheckError, Class, Constraint, Register, RegisterSet, Role, Virtual};
