//! Decides what becomes of a module's debug information.

use crate::{Emit, Error, Function, Level, Module, Options};

/// Completes the description if it is asked for, and otherwise drops what the optimizer would have to keep up.
/// Unoptimized code keeps it either way, since it decides which slots there are.
pub(crate) fn prepare(module: &mut Module, options: &Options) -> Result<(), Error> {
    module.declarations.debug.is_wanted = options.debug;
    let is_described = !module.declarations.debug.is_empty();
    let is_unoptimized_code =
        options.level == Level::O0 && options.target.is_machine() && !matches!(options.emit, Emit::Ir | Emit::Dot);
    if options.debug || is_described && is_unoptimized_code {
        module.complete_description()?;
    } else if is_described && options.level > Level::O0 {
        module.functions.iter_mut().for_each(|function| function.debug = None);
    }
    if is_described && is_unoptimized_code {
        module.functions.iter_mut().for_each(Function::give_jumps_code);
    }
    Ok(())
}

/// For optimizing alone: a later compile may ask for whatever the module describes.
pub(crate) fn keep(module: &mut Module) -> Result<(), Error> {
    if module.declarations.debug.is_empty() { Ok(()) } else { Ok(module.complete_description()?) }
}
