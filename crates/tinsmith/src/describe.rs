//! Decides what becomes of a module's debug information.

use crate::{Error, Level, Module, Options};

/// Completes the description if it is asked for, and otherwise drops what the optimizer would have to keep up.
/// Unoptimized code keeps it either way, since it decides which slots there are.
pub(crate) fn prepare(module: &mut Module, options: &Options) -> Result<(), Error> {
    module.declarations.debug.is_wanted = options.debug;
    if options.debug {
        module.complete_description()?;
    } else if options.level > Level::O0 && !module.declarations.debug.is_empty() {
        module.functions.iter_mut().for_each(|function| function.debug = None);
    }
    Ok(())
}

/// For optimizing alone: a later compile may ask for whatever the module describes.
pub(crate) fn keep(module: &mut Module) -> Result<(), Error> {
    if module.declarations.debug.is_empty() { Ok(()) } else { Ok(module.complete_description()?) }
}
