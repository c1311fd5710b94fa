//! Turns a module and its compiled functions into an ELF object or into text for GNU as.
//!
//! Both forms take their sections from [`sections`]. A [`Layout`] adds the offset of each definition and the fields that
//! refer to others, which is all that the ELF writer and the JIT need.

mod archive;
mod assembly;
mod debug;
mod dwarf;
mod elf;
mod error;
pub mod layout;
pub mod sections;
pub mod targets;

pub use archive::write_archive;
pub use assembly::{check_assembly, write_assembly};
pub use elf::write_elf;
pub use error::ObjectError;
pub use layout::Layout;
