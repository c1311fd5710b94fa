//! Maps and links a compiled module in this process, with no assembler or linker.
//!
//! The code must be position-independent. It reaches what lies outside the module through stubs and address words beside
//! it, so the distance does not matter. No page is ever both writable and executable.

#![allow(unsafe_code)]

mod error;
mod host;
mod image;
mod imports;
mod link;
mod memory;
mod program;
mod thread_data;
mod unwind;

pub use error::JitError;
pub use image::Image;
pub use imports::Imports;
