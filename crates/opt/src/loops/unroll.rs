//! Replaces a short loop with a constant count by one copy of its body for each turn.
//!
//! The counter is then a constant in each, so small arrays can be split into values.

use super::induction::Induction;
use super::shape::always_take;
use super::{Workshop, for_each_loop_with};
use crate::Level;
use crate::pipeline::Context;
use smallvec::SmallVec;
use tinsmith_ir::Graph;

const MOST_TURNS: usize = 16;
/// For all the copies together.
const MOST_INSTRUCTIONS: usize = 100;
const MOST_INSTRUCTIONS_AT_O3: usize = 300;
/// The increment, the comparison, the branch, and the extension and scaling of an index fold away.
const FOLDED_INSTRUCTIONS: usize = 5;

pub fn run(context: &mut Context<'_>) -> bool {
    for_each_loop_with(context, false, |Workshop { function, unit, copier, duplicator, .. }, shape| {
        let induction = shape.is_innermost.then(|| Induction::of(function, shape))??;
        let budget = if unit.settings.level >= Level::O3 { MOST_INSTRUCTIONS_AT_O3 } else { MOST_INSTRUCTIONS };
        let most_turns = MOST_TURNS.min(budget / shape.size.saturating_sub(FOLDED_INSTRUCTIONS).max(1));
        let (test, latch) = (induction.test?.stay, shape.back.from);
        // A test at the top runs once more than the body.
        let last_turn =
            induction.constant_last_turn(function, most_turns.checked_sub(usize::from(test.from == latch))?)?;
        let stay = usize::from(function.edges(test.from).at(0) != test.edge);
        let back = function.edges(latch).position(|edge| edge == shape.back.edge)?;
        let mut turns: SmallVec<[_; MOST_TURNS + 1]> = smallvec::smallvec![(shape.header, test.from, shape.back.edge)];
        for _ in 0..last_turn {
            shape.copy(function, copier, duplicator);
            let back_edge = function.edges(copier.block(latch)).at(back);
            turns.push((copier.block(shape.header), copier.block(test.from), back_edge));
        }
        for (turn, &(_, testing, back_edge)) in turns.iter().enumerate() {
            if let Some(&(next_header, ..)) = turns.get(turn + 1) {
                function.set_target(back_edge, next_header);
            }
            always_take(function, testing, if turn < last_turn { stay } else { 1 - stay });
        }
        Some(())
    })
}
