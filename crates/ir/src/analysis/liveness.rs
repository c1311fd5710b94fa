//! Which values are live where blocks begin and end.
//!
//! Each value is followed from its uses up to its definition, so time and memory grow with the answer.

use super::Cfg;
use crate::{Block, Function, Graph, IdVec, Value};
use tinsmith_graph::Groups;

/// The values that are live across the borders of reachable blocks.
///
/// Constants are never live. A block defines its parameters, so they are not live into it. A terminator uses the
/// arguments on its edges, so that use alone does not make them live out.
#[derive(Default)]
pub struct Liveness {
    live_in: Side,
    live_out: Side,
    /// Uses outside the defining block.
    uses: Vec<(Value, Block)>,
    uses_by_value: Groups<Value, Block>,
    worklist: Vec<Block>,
}

/// The values at the starts of blocks, or at their ends.
#[derive(Default)]
struct Side {
    values: Groups<Block, Value>,
    found: Vec<(Block, Value)>,
    latest: IdVec<Block, Value>,
}

impl Side {
    /// Tells whether the pair is new. All of one value's pairs are added together.
    fn add(&mut self, block: Block, value: Value) -> bool {
        let is_new = std::mem::replace(&mut self.latest[block], value) != value;
        self.found.extend(is_new.then_some((block, value)));
        is_new
    }
}

impl Liveness {
    pub(super) fn compute(&mut self, function: &Function, cfg: &Cfg) {
        self.uses.clear();
        for &block in cfg.reverse_postorder() {
            for inst in function.insts(block) {
                function.for_each_use(inst, |value| {
                    if function.block_of(value).is_some_and(|home| home != block) {
                        self.uses.push((value, block));
                    }
                });
            }
        }
        self.uses_by_value.rebuild(function.value_count(), &self.uses);
        for side in [&mut self.live_in, &mut self.live_out] {
            side.found.clear();
            side.latest.reset(function.block_count(), Value::NONE);
        }
        for value in function.values() {
            self.worklist.extend_from_slice(&self.uses_by_value[value]);
            while let Some(block) = self.worklist.pop() {
                if function.block_of(value) != Some(block) && self.live_in.add(block, value) {
                    let sources = cfg.incoming(block).iter().map(|incoming| incoming.from);
                    self.worklist.extend(sources.filter(|&from| self.live_out.add(from, value)));
                }
            }
        }
        for side in [&mut self.live_in, &mut self.live_out] {
            side.values.rebuild(function.block_count(), &side.found);
        }
    }

    /// The values that are live where a block begins, in order of their ids.
    pub fn live_in(&self, block: Block) -> &[Value] {
        &self.live_in.values[block]
    }

    /// The values that are live into some successor of a block, in order of their ids.
    pub fn live_out(&self, block: Block) -> &[Value] {
        &self.live_out.values[block]
    }

    /// Whether a value is live where a block begins.
    pub fn is_live_in(&self, block: Block, value: Value) -> bool {
        self.live_in(block).binary_search(&value).is_ok()
    }

    /// Whether a value is live into some successor of a block.
    pub fn is_live_out(&self, block: Block, value: Value) -> bool {
        self.live_out(block).binary_search(&value).is_ok()
    }
}
