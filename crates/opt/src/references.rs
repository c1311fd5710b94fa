//! Which symbols a module's definitions refer to, and dropping those that nothing reaches.

use tinsmith_graph::BitSet;
use tinsmith_ir::analysis::Cfg;
use tinsmith_ir::{Definition, Function, FunctionId, Linkage, Module, Node, Opcode, Symbol, Value};

/// The symbols that a function names, in the order of its nodes. It may list some that only dead code names.
pub fn symbols_of(function: &Function) -> impl Iterator<Item = Symbol> {
    function.values().filter_map(|value| symbol_in(&function[value]))
}

/// The symbols that a function's instructions name, some of them many times.
pub fn of_live_code(function: &Function, cfg: &Cfg) -> Vec<Symbol> {
    let mut symbols = Vec::new();
    for &block in cfg.reverse_postorder() {
        for inst in function.insts(block) {
            // A `thread_addr` has no operands, so it is visited itself.
            function.for_each_use_or_itself(inst, |value: Value| symbols.extend(symbol_in(&function[value])));
        }
    }
    symbols
}

#[inline]
fn symbol_in(node: &Node) -> Option<Symbol> {
    matches!(node.op, Opcode::SymbolAddr | Opcode::ThreadAddr).then(|| node.symbol())
}

/// Drops the local functions and data that no export and nothing in a named section reaches. Tells whether there
/// were any.
pub fn drop_unreachable(module: &mut Module) -> bool {
    drop_unreachable_by(module, |_, function, found| found.extend(symbols_of(function)))
}

/// As [`drop_unreachable`], where `list` appends the symbols that a function names.
pub fn drop_unreachable_by(module: &mut Module, list: impl Fn(FunctionId, &Function, &mut Vec<Symbol>)) -> bool {
    let symbols = &module.declarations.symbols;
    let functions = module.functions.iter().map(|function| (function.symbol, function.section.is_some()));
    let data = module.data.iter().map(|data| (data.symbol, data.section.is_some()));
    let is_root = |&(symbol, has_section): &(Symbol, bool)| has_section || symbols[symbol].linkage != Linkage::Local;
    let mut reached = BitSet::new(symbols.len());
    let mut work: Vec<Symbol> = functions.chain(data).filter(is_root).map(|root| root.0).collect();
    let mut kept = 0;
    while let Some(symbol) = work.pop() {
        match symbols[symbol].definition {
            _ if !reached.insert(symbol) => continue,
            Definition::Function(id) => list(id, &module.functions[id], &mut work),
            Definition::Data(id) => work.extend(module.data[id].referenced_symbols()),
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
