//! Lowers a module's dialects on its way into the compiler.

use crate::{Error, Module, Options};

/// Leaves only core IR.
pub(crate) fn lower(module: &mut Module, _: &Options) -> Result<(), Error> {
    if module.declarations.dialects.is_empty() {
        return Ok(());
    }
    Ok(module.lower_dialects()?)
}
