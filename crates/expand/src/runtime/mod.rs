//! Gives a module the functions that expanded code calls, so that it needs no library. They are the `.tin` files here.

use rustc_hash::FxHashMap;
use tinsmith_ir::{BuildError, Module, Symbol, text};

/// Adds the local definitions of a text to a module. Gives the symbol of each function by its name in the text, which
/// the module may have been using.
pub(crate) fn add(module: &mut Module, source: &str) -> Result<FxHashMap<String, Symbol>, BuildError> {
    let (helpers, known) = (text::parse(source.as_bytes()).expect("the runtime is valid"), module.functions.len());
    let names: Vec<String> =
        helpers.functions.iter().map(|each| helpers.declarations.symbols[each.symbol].name().into()).collect();
    module.link(helpers).map_err(|error| BuildError { definition: None, message: error.message, instruction: None })?;
    Ok(names.into_iter().zip(module.functions.iter().skip(known).map(|function| function.symbol)).collect())
}
