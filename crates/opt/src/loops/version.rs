//! Gives an innermost loop a fast version behind guards: in vectors if it can be, or else with wide indices.
//!
//! ```text
//! for (i..n) use(a[sext i])   →   if (no index wraps) for (wide i..n) use(a[i]) else the loop as it was
//! ```

use super::guards::Guards;
use super::induction::Induction;
use super::shape::Shape;
use super::strength::Plan;
use super::{Workshop, for_each_loop, vectorize};
use crate::pipeline::Context;

/// The loop is copied, so it has to be small.
const LARGEST_LOOP: usize = 80;
/// Each extension that goes saves about two instructions, which has to be a fair share of the loop.
const INSTRUCTIONS_PER_EXTENSION: usize = 16;

pub fn run(context: &mut Context<'_>) -> bool {
    for_each_loop(context, |workshop, shape| {
        let induction = shape.is_innermost.then(|| Induction::of(workshop.function, shape))??;
        vectorize::run(workshop, &induction).or_else(|| widen_indices(workshop, shape, &induction))
    })
}

fn widen_indices(workshop: &mut Workshop<'_>, shape: &Shape<'_>, induction: &Induction<'_>) -> Option<()> {
    let Workshop { function, unit, copier, duplicator, .. } = workshop;
    // A loop that searches for something mostly ends early.
    shape.only_exit(function).filter(|_| shape.size <= LARGEST_LOOP)?;
    let mut guards = Guards::new(function, induction)?;
    let plan = Plan::new(function, induction, unit.settings.addressing, true);
    if plan.unproven.len() * INSTRUCTIONS_PER_EXTENSION < shape.size || induction.is_short(function) {
        return None;
    }
    plan.unproven.iter().try_for_each(|&extension| guards.assume(function, Some(extension)))?;
    shape.copy(function, copier, duplicator);
    let checks = guards.emit(function);
    plan.apply(checks.editor.function, induction);
    checks.choose_version(shape, copier.block(shape.header));
    Some(())
}
