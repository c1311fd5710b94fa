//! Repeats the bodies of loops.
//!
//! ```text
//! for (i = 0; i < 2; i++) f(i)   →   f(0); f(1)
//! ```

use super::batches::Batches;
use super::guards::Guards;
use super::induction::Induction;
use super::shape::{always_take, at_end, branch, jump};
use super::{Workshop, for_each_loop, for_each_shape};
use crate::Level;
use crate::pipeline::Context;
use smallvec::SmallVec;
use tinsmith_ir::{Graph, Opcode, Type, Values};

const MOST_TURNS: usize = 16;
/// For all the copies together.
const MOST_INSTRUCTIONS: usize = 100;
const MOST_INSTRUCTIONS_AT_O3: usize = 300;
/// The increment, the comparison, the branch, and the extension and scaling of an index fold away.
const FOLDED_INSTRUCTIONS: usize = 5;
/// For all the copies together, in a loop that stays.
const MOST_REPEATED_INSTRUCTIONS: usize = 64;

/// Replaces a short loop with a constant count by one copy of its body for each turn. The counter is then a constant
/// in each, so small arrays can be split into values.
pub fn fully(context: &mut Context<'_>) -> bool {
    for_each_shape(context, |Workshop { function, unit, copier, duplicator, .. }, shape| {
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

/// Does two or four turns of a small counted loop between two tests.
pub fn by_factor(context: &mut Context<'_>) -> bool {
    for_each_loop(context, |Workshop { function, copier, duplicator, .. }, shape| {
        let factor = [4, 2].into_iter().find(|factor| factor * shape.size <= MOST_REPEATED_INSTRUCTIONS)?;
        let is_scalar = shape.insts(function).all(|inst| !function.ty(inst).is_vector());
        let exit =
            shape.only_exit(function).filter(|_| shape.blocks.len() == 1 && is_scalar && !shape.has_other_effects)?;
        let induction = Induction::of(function, shape).filter(|induction| !induction.is_short(function))?;
        // Counting the turns would take a division.
        induction.test.filter(|test| test.step.unsigned_abs().is_power_of_two())?;
        let guards = Guards::new(function, &induction)?;
        let batches = Batches::open(guards.emit(function), shape, factor as u32);
        let (params, body) = (Values::from(function.params(shape.header)), batches.body);
        let insts: Vec<_> = function.insts(shape.header).filter(|&inst| !function[inst].op.is_terminator()).collect();
        let mut current: Values = params.iter().map(|&param| function.add_param(body, function.ty(param))).collect();
        copier.start(function);
        for _ in 0..factor {
            params.iter().zip(&current).for_each(|(&param, &value)| copier.map_value(param, value));
            for &inst in &insts {
                let mut node = function[inst];
                node.operands_mut().iter_mut().for_each(|operand| *operand = copier.value(*operand));
                copier.map_value(inst, at_end(function, body).insert(node));
            }
            current = function.args(shape.back.edge).iter().map(|&arg| copier.value(arg)).collect();
        }
        let (mut initial, left) = (Values::from(function.args(shape.entry.edge)), function.add_param(body, Type::I64));
        let fewer = at_end(function, body).binary_constant(Opcode::Isub, left, factor as u64);
        initial.push(batches.covered);
        current.push(fewer);
        jump(function, batches.setup, (body, &initial));
        branch(function, body, fewer, (body, &current), (batches.finish, &[]));
        let values = params.into_iter().chain(insts).filter(|&value| function.ty(value) != Type::Void);
        let finals: Vec<_> = values.map(|value| (value, copier.value(value))).collect();
        batches.close(function, duplicator, shape, exit, &finals);
        Some(())
    })
}
