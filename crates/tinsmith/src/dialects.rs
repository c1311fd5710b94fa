//! Lowers a module's dialects on its way into the compiler.
//!
//! That comes before the optimizer, which so works on all that the lowerings add. A function with an operation that
//! could be merged, moved or dropped gets a few passes first, since its lowering may hide that.

use crate::optimize::settings;
use crate::watch::{Report, Watcher};
use crate::{Emit, Error, Function, Level, Module, Options, Type};
use tinsmith_opt::{Optimizer, Unit};

/// Leaves only core IR, unless the output is IR and the module lacks one of its dialects.
pub(crate) fn lower(module: &mut Module, options: &Options, report: &mut Report) -> Result<(), Error> {
    let dialects = &module.declarations.dialects;
    if dialects.is_empty() || matches!(options.emit, Emit::Ir | Emit::Dot) && !dialects.is_complete() {
        return Ok(());
    }
    let mut optimizer = Optimizer::default();
    report.time(options, "lower-dialects", || {
        module.lower_dialects_after(|Module { declarations, functions, data }, id| {
            let function = &mut functions[id];
            if !may_optimize(function, options)
                || function.dialect_insts().all(|inst| function[inst].effects().is_needed())
            {
                return Ok(());
            }
            let unit = Unit { declarations, data, schedule: None, settings: settings(options) };
            Watcher::new(options, declarations).guard(function.symbol, |watcher| {
                function.erase_pointers();
                optimizer.run(id, function, &unit, watcher);
                Ok(())
            })
        })
    })
}

/// Guards go in before any optimization, and the optimizer takes no `i128`. Both are dealt with only after lowering.
fn may_optimize(function: &Function, options: &Options) -> bool {
    let has_i128 = |block| {
        function.params(block).iter().any(|&param| function.ty(param) == Type::I128)
            || function.insts(block).any(|inst| function.involves_i128(inst))
    };
    options.level > Level::O0 && !options.checked && !(function.has_i128() && function.blocks().any(has_i128))
}
