//! Moves each instruction without effects down to its uses, and removes those that have none.
//!
//! ```text
//! t = a * b; if (rare) use(t)   →   if (rare) use(a * b)
//! ```
//!
//! It goes to the lowest block that dominates all uses, if that runs less often. One with a single variable operand
//! also goes down to its first use where nothing is saved: it then ends its operand's life in place of overlapping it,
//! which lets a loop's counter keep one register.

mod rebase;

use crate::pipeline::Context;
use rebase::{find_steps, rebase};
use tinsmith_ir::analysis::Flow;
use tinsmith_ir::{Block, Effects, Function, IdVec, Opcode, Value};

/// How far the search for a common dominator climbs, after which the instruction stays where it is.
const LONGEST_CLIMB: usize = 24;
/// A block counts as running less often below this share.
const COLDER: f32 = 0.9;

#[derive(Clone, Copy, Default)]
struct State {
    /// The lowest block that dominates all uses seen so far.
    block: Block,
    /// In that block, the instruction that stayed in place and that the value has to precede.
    anchor: Value,
    /// For an instruction that stays: the first of those that were moved in front of it, or itself.
    front: Value,
    /// For an instruction that stays: higher for earlier ones.
    rank: u32,
    /// For a loop's parameter: its sum with a constant that a back edge passes for it.
    stepped: Value,
}

#[derive(Default)]
pub struct Scratch {
    states: IdVec<Value, State>,
}

pub fn run(Context { function, unit, analyses, scratch, .. }: &mut Context<'_>) -> bool {
    let (flow, states) = (analyses.flow(function), &mut scratch.sink.states);
    states.reset(function.value_count(), State::default());
    find_steps(function, flow, states);
    let (mut changed, mut rank) = (false, 0);
    for &block in flow.loops.order().iter().rev() {
        let mut cursor = function.last(block);
        while let Some(inst) = cursor {
            cursor = function.previous(inst);
            changed |= rebase(function, flow, states, inst, block);
            let node = function[inst];
            if states[inst].block == Block::NONE && !node.effects().is_needed() {
                function.remove(inst);
                changed = true;
                continue;
            }
            let is_free = node.effects() == Effects::NONE && node.op != Opcode::Result;
            let (place, anchor) =
                match is_free.then(|| destination(function, flow, inst, block, states[inst])).flatten() {
                    Some((place, anchor)) => {
                        let front = std::mem::replace(&mut states[anchor].front, inst);
                        if function.next(inst) != Some(front) {
                            crate::debug::delay(function, unit.declarations, front, inst);
                            changed = true;
                        }
                        (place, anchor)
                    }
                    None => {
                        rank += 1;
                        (states[inst].front, states[inst].rank) = (inst, rank);
                        (block, inst)
                    }
                };
            function.for_each_use_or_itself(inst, |value| {
                let is_movable = (value != inst) & (function[value].op != Opcode::Param);
                if let Some(home) = function.block_of(value).filter(|_| is_movable) {
                    note_use(flow, states, (value, home), place, anchor);
                }
            });
        }
    }
    changed
}

#[inline(always)]
fn note_use(
    flow: Flow<'_>,
    states: &mut IdVec<Value, State>,
    (value, home): (Value, Block),
    block: Block,
    anchor: Value,
) {
    let known = states[value];
    let is_earlier = || known.anchor == Value::NONE || states[anchor].rank > states[known.anchor].rank;
    (states[value].block, states[value].anchor) = if known.block == block && !is_earlier() {
        return;
    } else if known.block == Block::NONE || flow.dominators.dominates(block, known.block) {
        (block, anchor)
    } else {
        match common_dominator(flow, known.block, block).unwrap_or(home) {
            same if same == known.block => return,
            common => (common, Value::NONE),
        }
    };
}

fn common_dominator(Flow { dominators, .. }: Flow<'_>, a: Block, b: Block) -> Option<Block> {
    let mut above = std::iter::successors(Some(a), |&each| dominators.immediate(each)).take(LONGEST_CLIMB);
    above.find(|&each| dominators.dominates(each, b))
}

/// The block and the instruction that `inst` should go in front of.
#[inline]
fn destination(function: &Function, flow: Flow<'_>, inst: Value, home: Block, uses: State) -> Option<(Block, Value)> {
    let Flow { dominators, loops, frequencies, .. } = flow;
    let is_in_no_new_loop = |block| loops.innermost(block).is_none_or(|id| loops.contains(id, home));
    let mut above = std::iter::successors(Some(uses.block), |&each| dominators.immediate(each)).take(LONGEST_CLIMB);
    let block = if uses.block == home { home } else { above.find(|&each| is_in_no_new_loop(each))? };
    let is_unary =
        function[inst].operands().iter().filter(|&&operand| !function[operand].op.is_constant()).count() <= 1;
    let is_colder = frequencies.of_block(block) < COLDER * frequencies.of_block(home);
    // Out of a loop, the operands would have to outlive the turn that made them.
    let is_same_loop = loops.innermost(block) == loops.innermost(home);
    let is_worth_it = is_colder && (is_same_loop || block == uses.block) || is_unary && is_same_loop;
    let anchor = uses.anchor.some().filter(|_| block == uses.block).unwrap_or(function.terminator(block));
    (is_worth_it && !(block == home && would_part_from_test(function, inst, anchor))).then_some((block, anchor))
}

/// Whether `inst` would come between an overflow test and `anchor`, which reads its answer from the processor's flags.
#[inline]
fn would_part_from_test(function: &Function, inst: Value, anchor: Value) -> bool {
    function[anchor].operands().iter().any(|&operand| operand != inst && function[operand].op.tested().is_some())
}
