//! Gives a module the functions that expanded code calls, so that it needs no library. Each is a `.tin` file here.

use tinsmith_ir::{BuildError, Module, Symbol, text};

/// Adds the local definitions of a text to a module, and gives the symbol of the last function among them.
pub(crate) fn add(module: &mut Module, source: &str) -> Result<Symbol, BuildError> {
    let helpers = text::parse(source.as_bytes()).expect("the runtime is valid");
    module.link(helpers).map_err(|error| BuildError { definition: None, message: error.message, instruction: None })?;
    Ok(module.functions.last().expect("the text defines a function").symbol)
}
