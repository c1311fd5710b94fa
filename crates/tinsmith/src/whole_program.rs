//! Makes a module the whole program: its exports become local, so the optimizer sees every use of them.

use crate::{Error, IdVec, Linkage, Module, Options, SymbolData};

/// Leaves only `main` and [`Options::keep_visible`] exported.
pub(crate) fn hide_exports(module: &mut Module, options: &Options) -> Result<(), Error> {
    let declarations = &mut module.declarations;
    let find_export = |name| declarations.find_symbol(name).filter(|&symbol| declarations.symbols[symbol].is_shared());
    let mut visible = IdVec::filled(declarations.symbols.len(), false);
    for name in &options.keep_visible {
        let symbol = find_export(name).ok_or_else(|| {
            let exports = declarations.symbols.iter().filter(|data| data.is_shared()).map(SymbolData::name);
            Error::bad_choice(format!("`{name}` cannot stay visible, because nothing exports it"), name, exports)
        })?;
        visible[symbol] = true;
    }
    match find_export("main") {
        Some(main) => visible[main] = true,
        None if options.keep_visible.is_empty() => {
            return Err(Error::Choice("a whole program must export `main`, or name a symbol to keep visible".into()));
        }
        None => {}
    }
    for symbol in declarations.symbols.ids().filter(|&symbol| !visible[symbol]) {
        let data = &mut declarations.symbols[symbol];
        if data.is_defined() {
            data.linkage = Linkage::Local;
        }
    }
    Ok(())
}
