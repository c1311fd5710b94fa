//! Moves a branch whose condition no turn changes in front of a small loop, with a copy of the loop for each outcome.
//!
//! ```text
//! while (c) { if (k) a else b }   →   if (k) while (c) a else while (c) b
//! ```

use super::shape::{always_take, branch, weigh};
use super::{Workshop, for_each_loop};
use crate::Level;
use crate::pipeline::Context;
use tinsmith_ir::{Graph, Opcode, Values};

const LARGEST_LOOP: usize = 40;
const LARGEST_LOOP_AT_O3: usize = 120;

pub fn run(context: &mut Context<'_>) -> bool {
    for_each_loop(context, |Workshop { function, unit, copier, duplicator, .. }, shape| {
        let largest = if unit.settings.level >= Level::O3 { LARGEST_LOOP_AT_O3 } else { LARGEST_LOOP };
        (shape.is_innermost && shape.size <= largest).then_some(())?;
        let (block, condition) = shape.blocks.iter().find_map(|&block| {
            let condition = function.as_op(function.terminator(block), Opcode::Brnz)?.first();
            shape.is_invariant(function, condition).then_some((block, condition))
        })?;
        let weights = [0, 1].map(|position| function.weight(function.edges(block).at(position)));
        shape.copy(function, copier, duplicator);
        let initial: Values = function.args(shape.entry.edge).into();
        branch(function, shape.entry.from, condition, (shape.header, &initial), (copier.block(shape.header), &initial));
        weigh(function, shape.entry.from, weights);
        always_take(function, block, 0);
        always_take(function, copier.block(block), 1);
        Some(())
    })
}
