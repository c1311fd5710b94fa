//! Adds the exports `_initialize` and `_finalize`, which call what `.init_array` and `.fini_array` list.

use crate::layout::free_name;
use tinsmith_ir::{DataItem, Function, Linkage, Location, Module, Node, Opcode, Signature, Symbol, Type};

pub fn add_callers(module: &mut Module) {
    let listed = |section: &str| -> Vec<Symbol> {
        let items = module.data_by_priority(section).into_iter().flat_map(|data| &data.items);
        items
            .filter_map(|item| if let DataItem::Address { symbol, .. } = *item { Some(symbol) } else { None })
            .collect()
    };
    let (first, mut last) = ([listed(".preinit_array"), listed(".init_array")].concat(), listed(".fini_array"));
    last.reverse();
    add_caller(module, "_initialize", &first);
    add_caller(module, "_finalize", &last);
}

fn add_caller(module: &mut Module, name: &str, callees: &[Symbol]) {
    if callees.is_empty() {
        return;
    }
    let declarations = &mut module.declarations;
    let symbol = declarations.symbol(&free_name(name, |name| declarations.find_symbol(name).is_some()));
    declarations.symbols[symbol].linkage = Linkage::Export;
    let signature = declarations.signature(&Signature::default());
    let mut function = Function::new(symbol, signature);
    let block = function.create_block();
    for &callee in callees {
        let address = function.intern(Node::symbol_addr(Type::I64, callee, 0));
        let call = function.call_node(Opcode::CallIndirect, Type::Void, signature, &[address]);
        function.append(block, call, Location::NONE);
    }
    let exit = function.return_node(&[]);
    function.append(block, exit, Location::NONE);
    module.push_function(function);
}
