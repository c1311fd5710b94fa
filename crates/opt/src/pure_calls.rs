//! Merges equal calls of pure functions, and moves out of a loop those that it makes first on every turn.
//!
//! ```text
//! f(x) + f(x)   →   t = f(x); t + t
//! ```
//!
//! Needs preheaders. A call never runs where the program would not have made it, since the promise holds only for the
//! arguments that the program passes. `tidy` drops the calls whose results are unused.

use crate::pipeline::Context;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tinsmith_ir::analysis::Flow;
use tinsmith_ir::{Behaviour, Block, Declarations, Effects, Function, Node, Opcode, Value};

/// What is promised of a call. A callee reads and writes the memory of aggregates that cross the call.
#[inline]
pub fn behaviour(function: &Function, declarations: &Declarations, inst: Value) -> Behaviour {
    let callee = function.as_op(inst, Opcode::Call).and_then(|_| function.callee(inst));
    let has_aggregates = || declarations.signatures[function[inst].signature()].has_aggregates();
    match callee.map_or(Behaviour::Any, |callee| declarations.symbols[callee].behaviour) {
        Behaviour::ReadOnly | Behaviour::Pure if has_aggregates() => Behaviour::Any,
        promised => promised,
    }
}

pub fn run(Context { function, unit, analyses, .. }: &mut Context<'_>) -> bool {
    if unit.schedule.is_some_and(|schedule| !schedule.has_pure_functions) {
        return false;
    }
    let flow = analyses.flow(function);
    let mut latest = FxHashMap::<(SmallVec<[Value; 4]>, _), Value>::default();
    let mut changed = false;
    for &block in flow.dominators.preorder() {
        let mut is_first = true;
        for inst in function.insts(block).collect::<SmallVec<[Value; 32]>>() {
            if behaviour(function, unit.declarations, inst) != Behaviour::Pure {
                is_first &= !function[inst].effects().any(Effects::OBSERVABLE);
                continue;
            }
            function.resolve_uses(inst);
            let earlier = latest.entry((function.operands(inst).into(), function[inst].signature())).or_insert(inst);
            let dominates = |home| flow.dominators.dominates(home, block);
            if *earlier != inst && function.block_of(*earlier).is_some_and(dominates) {
                merge(function, inst, *earlier);
                changed = true;
                continue;
            }
            *earlier = inst;
            if let Some(preheader) = preheader_for(function, &flow, block, inst).filter(|_| is_first) {
                let results: SmallVec<[Value; 2]> = function.later_results(inst).collect();
                let end = function.terminator(preheader);
                std::iter::once(inst).chain(results).for_each(|each| function.move_before(end, each));
                changed = true;
            }
        }
    }
    if changed {
        function.resolve_all();
    }
    changed
}

/// The one way into the loop that a block heads, if the loop defines no operand of the call.
fn preheader_for(function: &Function, flow: &Flow<'_>, block: Block, call: Value) -> Option<Block> {
    let id = flow.loops.headed_by(block).filter(|&id| flow.loops[id].reducible)?;
    let is_inside = |&operand: &Value| function.block_of(operand).is_some_and(|home| flow.loops.contains(id, home));
    let preheader = flow.dominators.immediate(block)?;
    let only_enters = function[function.terminator(preheader)].op == Opcode::Jump;
    (only_enters && !function.operands(call).iter().any(is_inside)).then_some(preheader)
}

/// Replaces a call and its later results by an earlier call's, which gains those that it lacks.
fn merge(function: &mut Function, call: Value, earlier: Value) {
    for result in function.later_results(call).collect::<SmallVec<[Value; 2]>>() {
        let (ty, index) = (function.ty(result), function[result].result_index());
        let before = function.later_results(earlier).take_while(|&each| function[each].result_index() < index).last();
        let next = function.next(before.unwrap_or(earlier)).expect("a block has a terminator");
        let same = match function.as_op(next, Opcode::Result) {
            Some(node) if node.result_index() == index => next,
            _ => function.insert_before(next, Node::result(ty, earlier, index as u32)),
        };
        function.replace(result, same);
    }
    function.replace(call, earlier);
}
