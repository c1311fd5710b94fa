//! Makes room for the arguments of guaranteed tail calls, within C's calling convention.
//!
//! The frame is gone when the callee starts, so its stack arguments go where the function's own arrived. A local
//! function that is only called by name gets more room there if it needs it, since all its callers are in sight. An
//! aggregate that travels by reference goes into the copy that the function itself was given.

use super::{CallLayout, CallLayouts, Location, Route};
use crate::Unit;
use crate::frame::STACK_ALIGNMENT;
use smallvec::SmallVec;
use tinsmith_graph::{BitSet, Groups};
use tinsmith_ir::{
    Block, Declarations, Definition, Editor, Function, FunctionId, IdVec, Linkage, Module, Opcode, Passing,
    SignatureId, SlotData, Symbol, Value,
};

/// Checks that each tail call of a module can be made, and gives signatures with more room to the functions that need
/// them. It runs between [`super::lower_signatures`] and [`super::lower`]. The error names the call that cannot.
pub fn prepare_tail_calls(module: &mut Module, layouts: &mut CallLayouts) -> Result<(), String> {
    let Module { declarations, functions, .. } = &*module;
    let mut lacks_room = Vec::new();
    for (id, function) in functions.entries() {
        for call in function.tail_calls() {
            let (own, callee) = (&layouts[function.signature], &layouts[function[call].signature()]);
            let refuse = |cause: &str| Err(format!("{} {cause}", describe(declarations, function, call)));
            if reusable_copies(declarations, own, callee).is_none() {
                return refuse(
                    "passes a large aggregate by value, which on this target needs a parameter of the same size to \
                     take its place; pass its address, or use `call`",
                );
            }
            if callee.usage().stack_alignment > own.usage().stack_alignment.max(STACK_ALIGNMENT) {
                return refuse("passes an aggregate that is aligned beyond the stack; pass its address, or use `call`");
            }
            if callee.usage().stack_bytes > own.usage().stack_bytes {
                lacks_room.push(Demand { bytes: callee.usage().stack_bytes, function: id, call });
            }
        }
    }
    if !lacks_room.is_empty() {
        let rooms = plan_rooms(module, layouts, lacks_room)?;
        widen(module, layouts, &rooms);
    }
    Ok(())
}

/// A tail call that needs this many bytes of stack arguments.
#[derive(Clone, Copy, Default)]
struct Demand {
    bytes: u32,
    function: FunctionId,
    call: Value,
}

fn describe(declarations: &Declarations, function: &Function, call: Value) -> String {
    let name = |symbol| declarations.symbols[symbol].name();
    let callee = function.callee(call).map_or(String::new(), |callee| format!(" to `{}`", name(callee)));
    format!("the tail call in `{}`{callee}", name(function.symbol))
}

/// The function of this module that a call names.
fn named_callee(declarations: &Declarations, function: &Function, call: Value) -> Option<FunctionId> {
    let symbol = function[call].op.is_direct_call().then(|| function.callee(call))??;
    if let Definition::Function(id) = declarations.symbols[symbol].definition { Some(id) } else { None }
}

/// The bytes that the callers of each function have to leave. What one needs, those that tail-call it need too.
fn plan_rooms(module: &Module, layouts: &CallLayouts, mut work: Vec<Demand>) -> Result<IdVec<FunctionId, u32>, String> {
    let Module { declarations, functions, .. } = module;
    let mut edges = Vec::new();
    for (id, function) in functions.entries() {
        let edge = |call| Some((named_callee(declarations, function, call)?, Demand { bytes: 0, function: id, call }));
        edges.extend(function.tail_calls().filter_map(edge));
    }
    let mut callers = Groups::default();
    callers.rebuild(functions.len(), &edges);
    let addressed = addressed_symbols(module);
    let mut rooms: IdVec<FunctionId, u32> =
        functions.iter().map(|function| layouts[function.signature].usage().stack_bytes).collect();
    // With the largest first, no function grows twice.
    work.sort_by_key(|demand| demand.bytes);
    while let Some(Demand { bytes, function: id, call }) = work.pop() {
        let (function, room) = (&functions[id], rooms[id]);
        if bytes <= room {
            continue;
        }
        let symbol = &declarations.symbols[function.symbol];
        if symbol.linkage != Linkage::Local || function.section.is_some() || addressed.contains(function.symbol) {
            return Err(format!(
                "{} needs {bytes} bytes of stack for arguments on this target, and `{name}` receives {room}; give \
                 `{name}` more parameters, make it a local function that is only called by name, or use `call`",
                describe(declarations, function, call),
                name = symbol.name(),
            ));
        }
        rooms[id] = bytes;
        work.extend(callers[id].iter().map(|&demand| Demand { bytes, ..demand }));
    }
    Ok(rooms)
}

/// The symbols that are used other than as the callee of a direct call.
fn addressed_symbols(module: &Module) -> BitSet<Symbol> {
    let mut addressed = BitSet::new(module.declarations.symbols.len());
    module.data.iter().flat_map(|data| data.referenced_symbols()).for_each(|symbol| _ = addressed.insert(symbol));
    for function in module.functions.iter() {
        for inst in function.blocks().flat_map(|block| function.insts(block)) {
            let mut is_callee = function[inst].op.is_direct_call();
            function.for_each_use(inst, |value| {
                if !std::mem::take(&mut is_callee) && function[value].op == Opcode::SymbolAddr {
                    addressed.insert(function[value].symbol());
                }
            });
        }
    }
    addressed
}

/// Gives each function that has grown a signature of its own, and its calls too.
fn widen(
    Module { declarations, functions, .. }: &mut Module,
    layouts: &mut CallLayouts,
    rooms: &IdVec<FunctionId, u32>,
) {
    let mut widened = IdVec::filled(functions.len(), SignatureId::NONE);
    for id in functions.ids() {
        let function = &mut functions[id];
        if rooms[id] > layouts[function.signature].usage().stack_bytes {
            let mut layout = layouts[function.signature].clone();
            layout.convention.usage.stack_bytes = rooms[id];
            declarations.signatures.push(declarations.signatures[function.signature].clone());
            widened[id] = layouts.push(layout);
            function.signature = widened[id];
            declarations.symbols[function.symbol].signature = Some(widened[id]);
        }
    }
    for function in functions.iter_mut() {
        for call in function.values() {
            if let Some(signature) = named_callee(declarations, function, call).and_then(|id| widened[id].some()) {
                function[call] = function[call].with_signature(signature);
            }
        }
    }
}

/// For each argument of a call that travels by reference, its position and that of a parameter whose copy can hold it.
pub(super) fn reusable_copies(
    declarations: &Declarations,
    own: &CallLayout,
    callee: &CallLayout,
) -> Option<Vec<(usize, usize)>> {
    let by_size = |layout: &CallLayout| {
        let params = layout.convention.params.iter().zip(&layout.original.params).enumerate();
        let sized = params.filter_map(|(position, (route, param))| match (route, param.passing) {
            (Route::ByReference(_), Passing::Aggregate(id)) => Some((declarations.aggregates[id].size, position)),
            _ => None,
        });
        let mut sized: Vec<_> = sized.collect();
        sized.sort_unstable();
        sized.into_iter()
    };
    let mut copies = by_size(own);
    by_size(callee).map(|(size, position)| Some((position, copies.find(|copy| copy.0 == size)?.1))).collect()
}

/// Whether an argument of a tail call is the function's parameter, and already where the callee wants it on the stack.
pub(crate) fn stays_in_place(function: &Function, unit: &Unit<'_>, call: Value, position: usize) -> bool {
    let place =
        |id: SignatureId| (unit.layouts[id].params[position], unit.declarations.signatures[id].params[position]);
    function.params(Block::ENTRY).get(position) == Some(&function.operands(call)[1 + position])
        && place(function.signature) == place(function[call].signature())
        && matches!(place(function.signature).0, Location::Stack(_))
}

/// Has each tail call read all its operands before it stores the first over the function's own stack arguments, which
/// the selector would otherwise load at any time. Scalars pass through the parameters of a new block, and aggregates
/// through slots.
pub(crate) fn read_arguments_first(function: &mut Function, unit: &Unit<'_>) {
    let uses_stack = |&call: &Value| unit.layouts[function[call].signature()].usage().stack_bytes > 0;
    for call in function.tail_calls().filter(uses_stack).collect::<Vec<_>>() {
        let (block, onward) = (function.block_of(call).expect("a terminator has a block"), function.create_block());
        let params = &unit.declarations.signatures[function[call].signature()].params;
        let mut args = SmallVec::<[Value; 16]>::new();
        for index in 0..function.operands(call).len() {
            let (value, position) = (function.operands(call)[index], index.checked_sub(1));
            function.operands_mut(call)[index] = match position.map(|position| params[position].passing) {
                _ if position.is_some_and(|position| stays_in_place(function, unit, call, position)) => value,
                Some(Passing::Aggregate(id)) => {
                    let size = unit.declarations.aggregates[id].size;
                    Editor::before(function, call).copy_to_new_slot(value, SlotData { size, alignment: 8 })
                }
                _ if function[value].op.is_constant() => value,
                _ => {
                    args.push(value);
                    function.add_param(onward, function.ty(value))
                }
            };
        }
        function.move_tail(call, onward);
        let jump = function.jump_node(onward, &args);
        function.append(block, jump, function.location(call));
    }
}
