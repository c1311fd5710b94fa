//! Decides each `trap_if` that it can, and has the code after the others know that their conditions are zero.

use super::Rewriter;
use tinsmith_ir::{Block, Node};

/// Simplifies the `trap_if` in hand. One that always traps becomes the end of its block.
pub fn decide(rewriter: &mut Rewriter<'_>, block: Block) {
    let (inst, condition) = (rewriter.at, rewriter.simplify_condition());
    match rewriter.is_nonzero(condition) {
        None => return rewriter.assume_zero(condition),
        Some(false) => rewriter.function.remove(inst),
        Some(true) => {
            let function = &mut *rewriter.function;
            while let Some(dead) = function.next(inst) {
                function.remove(dead);
            }
            function.set_terminator(block, function[inst].trap_code().map_or(Node::trap(), Node::trap_with));
        }
    }
    rewriter.changed = true;
}
