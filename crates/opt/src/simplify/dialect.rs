//! Numbers the pure operations of dialects, and reads of stable context fields that are not lowered.
//!
//! Their operands are lists, so equal ones do not have equal nodes as other instructions do.

use super::Rewriter;
use hashbrown::HashTable;
use smallvec::SmallVec;
use tinsmith_ir::{Block, Effects, Function, Node, Value};

#[derive(Default)]
pub struct Numbered {
    /// The latest instruction with each operation and operands.
    latest: HashTable<Value>,
}

impl Numbered {
    pub fn reset(&mut self) {
        self.latest = HashTable::new();
    }

    /// Replaces an instruction that is not needed for its effects by an equal one that dominates it, unless it reads
    /// memory. Gives the instruction after it and its results.
    pub fn visit(&mut self, rewriter: &mut Rewriter<'_>, block: Block) -> Option<Value> {
        let (function, inst) = (&*rewriter.function, rewriter.at);
        let results: SmallVec<[Value; 2]> = function.later_results(inst).collect();
        let next = function.next(*results.last().unwrap_or(&inst));
        if function[inst].effects().any(Effects::READS) {
            return next;
        }
        let is_same = |&other: &Value| key(function, other) == key(function, inst);
        let entry = self.latest.entry(hash(function, inst), is_same, |&other| hash(function, other));
        let latest = entry.or_insert(inst).into_mut();
        let earlier = *latest;
        if earlier == inst || !function.block_of(earlier).is_some_and(|home| rewriter.dominators.dominates(home, block))
        {
            *latest = inst;
            return next;
        }
        for result in results {
            let same = result_like(rewriter.function, earlier, result);
            rewriter.replace(result, same);
        }
        rewriter.replace(inst, earlier);
        next
    }
}

fn key(function: &Function, inst: Value) -> (Node, &[Value]) {
    (function[inst].with_operand(0, Value(0)), function.operands(inst))
}

fn hash(function: &Function, inst: Value) -> u64 {
    let (node, operands) = key(function, inst);
    let mix = |hash: u64, &operand: &Value| node.with_operand(0, operand).hash_code() ^ hash.rotate_left(7);
    operands.iter().fold(node.hash_code(), mix)
}

/// The result of `inst` at the position that `result` has, which is added if nothing has used it.
fn result_like(function: &mut Function, inst: Value, result: Value) -> Value {
    let wanted = function[result].with_operand(0, inst);
    let earlier =
        function.later_results(inst).take_while(|&each| function[each].result_index() <= wanted.result_index());
    let last = earlier.last().unwrap_or(inst);
    match function.next(last) {
        Some(next) if function[last] != wanted => function.insert_before(next, wanted),
        _ => last,
    }
}
