//! Takes a module through the compiler.

use crate::{Emit, Error, Module, Options, text, verify};
use std::time::Duration;

/// What a compile gives.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Output {
    /// What [`Options::emit`] asks for.
    pub bytes: Vec<u8>,
    /// What [`Options::dump`] asks for.
    pub dumps: String,
    /// The time of each pass, if [`Options::time_passes`] is set.
    pub pass_times: Vec<(&'static str, Duration)>,
}

/// Compiles a module.
pub fn compile(module: Module, options: &Options) -> Result<Output, Error> {
    if options.verify {
        verify::module(&module)?;
    }
    if options.emit == Emit::Assembly {
        // Before any definition is dropped, which would leave its name looking like an import.
        tinsmith_object::check_assembly(&module)?;
    }
    match options.emit {
        Emit::Ir => Ok(Output { bytes: text::print_module(&module).into_bytes(), ..Output::default() }),
        Emit::Assembly | Emit::Object => Err(Error::Unsupported(format!("{} has no code generator", options.target))),
    }
}
