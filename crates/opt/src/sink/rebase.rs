//! Has offsets from a loop's counter start from its next value, so that the two can share a register.
//!
//! It adds no instruction and no block, so it suits any loop. `loops/release.rs` takes all other uses, after simple
//! loops.

use super::State;
use tinsmith_ir::analysis::Flow;
use tinsmith_ir::{Block, Function, IdVec, Node, Opcode, Value};

pub(super) fn find_steps(function: &Function, Flow { cfg, loops, .. }: Flow<'_>, states: &mut IdVec<Value, State>) {
    for header in loops.ids().map(|id| loops[id].header) {
        for incoming in cfg.incoming(header) {
            for (&param, &arg) in function.params(header).iter().zip(function.args(incoming.edge)) {
                let is_step = function
                    .as_op(arg, Opcode::Iadd)
                    .is_some_and(|sum| sum.first() == param && function.as_int(sum.second()).is_some());
                if is_step && states[param].stepped == Value::NONE {
                    states[param].stepped = arg;
                }
            }
        }
    }
}

/// `next = p + 4; ...; load p, 6` → `load next, 2`, where `next` is certain to exist already, so that `p` ends there.
/// That is after the loop, or in the handlers of an interpreter.
#[inline]
pub(super) fn rebase(
    function: &mut Function,
    flow: Flow<'_>,
    states: &mut IdVec<Value, State>,
    inst: Value,
    block: Block,
) -> bool {
    const FEWEST_HANDLERS: usize = 8;
    let node = function[inst];
    if !matches!(node.op, Opcode::Load | Opcode::Store | Opcode::Iadd) {
        return false;
    }
    let mut rebased = || {
        let next = states.get(node.first())?.stepped.some()?;
        let (header, stepping) = (function.block_of(node.first())?, function.block_of(next)?);
        let is_after = !flow.loops.contains(flow.loops.innermost(header)?, block)
            || flow.cfg.incoming(header).len() > FEWEST_HANDLERS;
        (is_after && stepping != block && flow.dominators.dominates(stepping, block)).then_some(())?;
        let step = function.as_signed(function[next].second())?;
        if node.op != Opcode::Iadd {
            return Some(
                node.with_operand(0, next).with_offset(i64::from(node.offset()).checked_sub(step)?.try_into().ok()?),
            );
        }
        let rest = function.as_signed(node.second())?.wrapping_sub(step);
        Some(Node::binary(Opcode::Iadd, node.ty, next, function.constant(node.ty, rest as u64)))
    };
    rebased().map(|rebased| function[inst] = rebased).is_some()
}
