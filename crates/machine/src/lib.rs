//! The half of the code generator that all targets share.

pub mod assembly;
pub mod output;
