//! Which symbols a module's definitions refer to, and dropping those that nothing reaches.

use tinsmith_graph::BitSet;
use tinsmith_ir::{Definition, Function, Linkage, Module, Opcode, Symbol};

/// The symbols that a function names, in the order of its nodes. It may list some that only dead code names.
pub fn symbols_of(function: &Function) -> impl Iterator<Item = Symbol> {
    let nodes = function.values().map(|value| &function[value]);
    nodes.filter(|node| matches!(node.op, Opcode::SymbolAddr | Opcode::ThreadAddr)).map(|node| node.symbol())
}

/// Drops the local functions and data that no export and nothing in a named section reaches. Tells whether there
/// were any.
pub fn drop_unreachable(module: &mut Module) -> bool {
    let symbols = &module.declarations.symbols;
    let functions = module.functions.iter().map(|function| (function.symbol, function.section.is_some()));
    let data = module.data.iter().map(|data| (data.symbol, data.section.is_some()));
    let is_root = |&(symbol, has_section): &(Symbol, bool)| has_section || symbols[symbol].linkage != Linkage::Local;
    let mut reached = BitSet::new(symbols.len());
    let mut work: Vec<Symbol> = functions.chain(data).filter(is_root).map(|root| root.0).collect();
    work.retain(|&root| reached.insert(root));
    let mut kept = 0;
    while let Some(symbol) = work.pop() {
        let mut is_new = |&symbol: &Symbol| reached.insert(symbol);
        match symbols[symbol].definition {
            Definition::Function(id) => work.extend(symbols_of(&module.functions[id]).filter(&mut is_new)),
            Definition::Data(id) => work.extend(module.data[id].referenced_symbols().filter(&mut is_new)),
            Definition::Undefined => continue,
        }
        kept += 1;
    }
    let has_unreachable = kept < module.functions.len() + module.data.len();
    if has_unreachable {
        module.retain_definitions(|symbol| reached.contains(symbol));
    }
    has_unreachable
}
