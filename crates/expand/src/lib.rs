//! Expands operations into simpler ones, from IR to IR. [`scalars`] and [`vectors`] pick the expansions for what
//! a target lacks.
//!
//! Most take an [`Editor`](tinsmith_ir::Editor) that stands before the instruction, and give the value that replaces it.

pub mod atomics;
mod bit_counts;
mod blocks;
mod floats;
pub mod fused;
pub mod guards;
pub mod i128;
mod narrow;
pub mod one_thread;
mod overflow;
pub mod pairing;
mod products;
mod runtime;
pub mod scalars;
mod shifts;
mod soft_fma;
pub mod spans;
pub mod switches;
pub mod variadic;
pub mod vectors;
