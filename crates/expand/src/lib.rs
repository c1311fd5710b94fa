//! Expands operations into simpler ones, from IR to IR. Each target picks the expansions for what it lacks.
//!
//! Most take an [`Editor`](tinsmith_ir::Editor) that stands before the instruction, and give the value that replaces it.

pub mod atomics;
pub mod bit_counts;
mod blocks;
pub mod extremes;
pub mod floats;
pub mod fused;
pub mod guards;
pub mod i128;
pub mod narrow;
pub mod one_thread;
pub mod overflow;
pub mod pairing;
pub mod products;
mod runtime;
pub mod shifts;
pub mod soft_fma;
pub mod spans;
pub mod switches;
pub mod variadic;
pub mod vectors;
