//! Gives an innermost loop a fast version behind guards: in vectors if it can be, or else with wide indices.

use super::guards::Guards;
use super::induction::Induction;
use super::shape::{Shape, weigh};
use super::strength::Plan;
use super::{Workshop, for_each_loop};
use crate::pipeline::Context;

/// The loop is copied, so it has to be small.
const LARGEST_LOOP: usize = 80;
/// Each extension that goes saves about two instructions, which has to be a fair share of the loop.
const INSTRUCTIONS_PER_EXTENSION: usize = 16;
/// Guards do not pay on a loop that is known to end sooner.
const FEWEST_TURNS: usize = 8;
/// The weights of passing and of failing guards.
pub const GUARD_WEIGHTS: [u32; 2] = [64, 1];

pub fn run(context: &mut Context<'_>) -> bool {
    for_each_loop(context, |workshop, shape| {
        let is_candidate = shape.is_innermost && !shape.is_brief(workshop.function);
        let induction = is_candidate.then(|| Induction::of(workshop.function, shape))??;
        widen_indices(workshop, shape, &induction)
    })
}

fn widen_indices(workshop: &mut Workshop<'_>, shape: &Shape<'_>, induction: &Induction<'_>) -> Option<()> {
    let Workshop { function, unit, copier, duplicator, .. } = workshop;
    // A loop that searches for something mostly ends early.
    shape.only_exit(function).filter(|_| shape.size <= LARGEST_LOOP)?;
    let mut guards = Guards::new(function, induction)?;
    let plan = Plan::new(function, induction, unit.settings.addressing, true);
    if plan.unproven.len() * INSTRUCTIONS_PER_EXTENSION < shape.size
        || induction.constant_last_turn(function, FEWEST_TURNS).is_some()
    {
        return None;
    }
    plan.unproven.iter().try_for_each(|&extension| guards.assume(function, Some(extension)))?;
    let holds = guards.emit(function).holds;
    shape.copy(function, copier, duplicator);
    let slow = copier.block(shape.header);
    plan.apply(function, induction);
    shape.choose(function, holds, slow);
    weigh(function, shape.entry.from, GUARD_WEIGHTS);
    function.set_cold(slow);
    Some(())
}
