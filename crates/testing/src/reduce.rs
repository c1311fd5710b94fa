//! Shrinks a module while a predicate holds.
//!
//! Each kind of edit is tried on long runs of instructions first, and then on ever shorter ones. Every edit keeps the
//! module valid, but may make it undefined: the predicate must reject that if it matters.

use tinsmith::analysis::Analyses;
use tinsmith::{
    Block, Data, Definition, Flags, Function, FunctionId, Graph, Id, IdVec, Linkage, Module, Node, Opcode, Slot,
    Symbol, Type, Value, text, verify,
};

/// Simplifies a function at an instruction or a parameter, and tells whether it could.
type Edit = fn(&mut Function, Value) -> bool;

const EDITS: &[Edit] = &[
    |function, inst| take_edge(function, inst, |count| count - 1),
    |function, inst| take_edge(function, inst, |_| 0),
    |function, value| make_constant(function, value, 0),
    |function, inst| take_edge(function, inst, |count| count / 2),
    |function, value| make_constant(function, value, 1),
    |function, inst| use_operand(function, inst, 0),
    |function, inst| use_operand(function, inst, 1),
    |function, inst| use_operand(function, inst, 2),
    drop_flags,
];

/// The smallest module that was found for which `holds`, which must be true of `module`.
pub fn reduce(mut module: Module, mut holds: impl FnMut(&Module) -> bool) -> Module {
    let mut accept = |module: &mut Module, candidate: Module| {
        let is_accepted = verify::module(&candidate).is_ok() && holds(&candidate);
        if is_accepted {
            *module = candidate;
        }
        is_accepted
    };
    loop {
        // Tidying after each edit saves many steps, but some faults need the clutter.
        let candidate = tidied(module.clone());
        let tidies = accept(&mut module, candidate);
        let mut has_shrunk = false;
        for edit in EDITS {
            let mut remaining = sites(&module);
            let mut run_length = remaining.len().div_ceil(4);
            while run_length > 0 {
                for run in remaining.rchunks(run_length) {
                    if let Some(candidate) = edited(&module, run, *edit) {
                        has_shrunk |= accept(&mut module, if tidies { tidied(candidate) } else { candidate });
                    }
                }
                remaining = sites(&module);
                run_length = (run_length / 3).max(usize::from(run_length > 1));
            }
        }
        if !has_shrunk {
            let candidate = stripped(&module);
            accept(&mut module, candidate);
            return module;
        }
    }
}

fn reachable_blocks(function: &Function) -> Vec<Block> {
    Analyses::default().cfg(function).reverse_postorder().to_vec()
}

/// Every instruction and block parameter.
fn sites(module: &Module) -> Vec<(Symbol, Value)> {
    let mut sites = Vec::new();
    for function in module.functions.iter() {
        for block in reachable_blocks(function) {
            let params = function.params(block).iter().copied().filter(|_| block != Block::ENTRY);
            sites.extend(params.chain(function.insts(block)).map(|value| (function.symbol, value)));
        }
    }
    sites
}

fn function_of(module: &Module, symbol: Symbol) -> Option<FunctionId> {
    if let Definition::Function(id) = module.declarations.symbols[symbol].definition { Some(id) } else { None }
}

fn edited(module: &Module, sites: &[(Symbol, Value)], edit: Edit) -> Option<Module> {
    let (mut candidate, mut has_changed) = (module.clone(), false);
    for &(symbol, value) in sites {
        let Some(id) = function_of(module, symbol) else { continue };
        let function = &mut candidate.functions[id];
        if function.block_of(value).is_some() && function[value].op != Opcode::Forward {
            has_changed |= edit(function, value);
        }
    }
    candidate.functions.iter_mut().for_each(Function::resolve_all);
    has_changed.then_some(candidate)
}

fn take_edge(function: &mut Function, inst: Value, choose: fn(usize) -> usize) -> bool {
    let Some(block) = function.block_of(inst).filter(|_| matches!(function[inst].op, Opcode::Brnz | Opcode::Switch))
    else {
        return false;
    };
    let edges = function.edges(block);
    function.set_terminator(block, Function::jump_along(edges.at(choose(edges.len()))));
    true
}

fn make_constant(function: &mut Function, value: Value, bits: u64) -> bool {
    let node = function[value];
    if node.op.is_terminator() || node.ty == Type::Void && bits != 0 {
        return false;
    }
    let results: Vec<Value> = if node.op.is_call() { function.later_results(value).collect() } else { Vec::new() };
    for each in results.into_iter().chain([value]) {
        if function.ty(each) == Type::Void {
            function.remove(each);
        } else {
            let constant = function.constant(function.ty(each), bits);
            replace(function, each, constant);
        }
    }
    true
}

/// Replaces an instruction or a parameter.
fn replace(function: &mut Function, value: Value, replacement: Value) {
    let Some(block) = function.block_of(value).filter(|_| function[value].op == Opcode::Param) else {
        return function.replace(value, replacement);
    };
    let position = function.params(block).iter().position(|&param| param == value);
    let edges: Vec<_> = function
        .blocks()
        .flat_map(|from| function.edges(from))
        .filter(|&edge| function.target(edge) == block)
        .collect();
    edges.into_iter().for_each(|edge| function.retain_args(edge, |each| Some(each) != position));
    function.retain_params(block, |each| Some(each) != position);
    function.forward(value, replacement);
}

/// Replaces an instruction with one of its operands, or a parameter with one of its arguments.
fn use_operand(function: &mut Function, value: Value, choice: usize) -> bool {
    let block = function.block_of(value).unwrap_or_default();
    let operand = match function.params(block).iter().position(|&param| param == value) {
        Some(position) => {
            let mut analyses = Analyses::default();
            analyses.cfg(function).incoming(block).get(choice).map(|incoming| function.args(incoming.edge)[position])
        }
        None if function[value].op == Opcode::Result || function.later_results(value).next().is_some() => None,
        None => function.operands(value).get(choice).copied(),
    };
    let operand = operand.map(|operand| function.resolve(operand));
    let operand = operand.filter(|&operand| operand != value && function.ty(operand) == function.ty(value));
    operand.inspect(|&operand| replace(function, value, operand)).is_some()
}

fn drop_flags(function: &mut Function, inst: Value) -> bool {
    let old = function[inst];
    let new = if matches!(old.op, Opcode::Load | Opcode::Store) { old.with_region(0) } else { old };
    function[inst] = new.with_flags(Flags::NONE);
    function[inst] != old
}

/// The module without dead code, needless jumps, and local definitions that nothing uses.
fn tidied(mut module: Module) -> Module {
    let mut references = IdVec::<Symbol, Vec<Symbol>>::filled(module.declarations.symbols.len(), Vec::new());
    for function in module.functions.iter_mut() {
        if function.block_count() > 0 {
            join_blocks(function);
            let live = remove_dead_code(function);
            let addresses = live.into_iter().filter(|node| matches!(node.op, Opcode::SymbolAddr | Opcode::ThreadAddr));
            references[function.symbol] = addresses.map(|node| node.symbol()).collect();
        }
    }
    module.data.iter().for_each(|data: &Data| references[data.symbol] = data.referenced_symbols().collect());
    let symbols = &module.declarations.symbols;
    let mut worklist: Vec<Symbol> =
        symbols.ids().filter(|&symbol| symbols[symbol].linkage == Linkage::Export).collect();
    worklist.extend(module.data.iter().filter(|data| data.section.is_some()).map(|data| data.symbol));
    let mut is_used = IdVec::filled(symbols.len(), false);
    while let Some(symbol) = worklist.pop() {
        is_used[symbol] = true;
        worklist.append(&mut references[symbol]);
    }
    module.retain_definitions(|symbol| is_used[symbol]);
    module
}

/// Empties unreachable blocks, and moves each block that only one jump leads to in place of that jump.
fn join_blocks(function: &mut Function) {
    let mut analyses = Analyses::default();
    let cfg = analyses.cfg(function);
    function.blocks().filter(|&block| !cfg.is_reachable(block)).for_each(|block| function.clear_block(block));
    for &block in cfg.reverse_postorder().iter().rev() {
        if let [incoming] = *cfg.incoming(block)
            && function[function.terminator(incoming.from)].op == Opcode::Jump
        {
            for (param, arg) in function.params(block).to_vec().into_iter().zip(function.args(incoming.edge).to_vec()) {
                function.forward(param, arg);
            }
            function.remove(function.terminator(incoming.from));
            function.move_tail(function.first(block).unwrap_or_default(), incoming.from);
            function.clear_block(block);
        }
    }
    function.resolve_all();
}

/// Removes the instructions that nothing needs, and gives the nodes that are left.
fn remove_dead_code(function: &mut Function) -> Vec<Node> {
    let insts: Vec<Value> = function.blocks().flat_map(|block| function.insts(block)).collect();
    let mut worklist: Vec<Value> = insts.iter().copied().filter(|&inst| function[inst].effects().is_needed()).collect();
    let mut is_live = IdVec::filled(function.value_count(), false);
    while let Some(value) = worklist.pop() {
        if !std::mem::replace(&mut is_live[value], true) {
            function.for_each_use(value, |used| worklist.push(used));
        }
    }
    insts.into_iter().filter(|&inst| !is_live[inst]).for_each(|inst| function.remove(inst));
    function.values().filter(|&value| is_live[value]).map(|value| function[value]).collect()
}

/// The module without locations, and without the slots and declarations that it does not mention.
fn stripped(module: &Module) -> Module {
    let mut module = module.clone();
    for function in module.functions.iter_mut() {
        let mut new_slots = IdVec::<Slot, Slot>::filled(function.slots.len(), Slot::NONE);
        let old_slots = std::mem::take(&mut function.slots);
        for node in remove_dead_code(function).into_iter().filter(|node| node.op == Opcode::SlotAddr) {
            if new_slots[node.slot()] == Slot::NONE {
                new_slots[node.slot()] = function.slots.push(old_slots[node.slot()]);
            }
        }
        let renumber = |node: Node| {
            Node::slot_addr(node.ty, new_slots.get(node.slot()).map_or(Slot::new(0), |&slot| slot), node.offset())
        };
        function.map_constants(|node| if node.op == Opcode::SlotAddr { renumber(node) } else { node });
        function.resolve_all();
        // The printer passes over a location that is not in the table.
        function.locations.clear();
    }
    let mut text = text::print_module(&module);
    module = text::parse(text.as_bytes()).unwrap_or(module);
    let is_declaration = |line: &&str| ["declare ", "type ", "source "].iter().any(|start| line.starts_with(start));
    for line in text.clone().lines().rev().filter(is_declaration) {
        let shorter = text.replacen(&format!("{line}\n"), "", 1);
        if let Ok(parsed) = text::parse(shorter.as_bytes()) {
            (text, module) = (shorter, parsed);
        }
    }
    module
}
