//! The loop passes, and the analyses that they share.
//!
//! `shape` picks the loops, `induction` describes their counters and addresses with the help of `linear` and `bounds`,
//! and `guards` checks at run time what cannot be proved. Each other file is a pass.

mod bounds;
mod guards;
pub mod hoist;
mod induction;
mod linear;
pub mod promote;
pub mod rotate;
mod shape;
pub mod strength;
pub mod unroll;
pub mod unswitch;
pub mod version;

use crate::alias::{Aliases, Escapes};
use crate::copier::Copier;
use crate::duplicate::{self, Duplicator};
use crate::pipeline::{Context, Scratch};
use crate::{Unit, tidy};
use shape::Shape;
use tinsmith_ir::{Block, Function, Graph};

/// Repairing a value that a copied loop defines costs a parameter in each loop around it.
const DEEPEST_LOOP: u32 = 8;

/// What a pass changes one loop with.
struct Workshop<'a> {
    function: &'a mut Function,
    unit: &'a Unit<'a>,
    copier: &'a mut Copier,
    duplicator: &'a mut Duplicator,
    escapes: &'a mut Escapes,
    /// The function's blocks, until the escapes have been found in them.
    unanalyzed: Option<&'a [Block]>,
}

impl Workshop<'_> {
    /// Few loops get as far as asking, so the function is analyzed only then.
    fn with_aliases(&mut self) -> (&mut Function, Aliases<'_>) {
        if let Some(blocks) = self.unanalyzed.take() {
            self.escapes.analyze(self.function, self.unit.declarations, blocks);
        }
        (self.function, self.escapes.aliases(self.unit.declarations))
    }
}

/// Offers each loop that has a preheader to `change`, inner ones first.
fn for_each_loop(context: &mut Context<'_>, change: impl FnMut(&mut Workshop<'_>, &Shape<'_>) -> Option<()>) -> bool {
    for_each_loop_with(context, true, change)
}

/// `change` gives `Some` if it did. It may add blocks only if it takes innermost loops alone. It may leave dead code,
/// forwarded values and unrepaired copies.
fn for_each_loop_with(
    context: &mut Context<'_>,
    needs_preheader: bool,
    mut change: impl FnMut(&mut Workshop<'_>, &Shape<'_>) -> Option<()>,
) -> bool {
    let Context { function, unit, analyses, scratch, .. } = context;
    let Scratch { aliases: escapes, copier, duplicator, .. } = &mut **scratch;
    let ((cfg, loops), known_blocks) = (analyses.loops(function), function.block_count());
    let mut workshop = Workshop { function, unit, copier, duplicator, escapes, unanalyzed: Some(loops.order()) };
    let mut changed = false;
    for id in loops.ids().filter(|&id| loops[id].depth <= DEEPEST_LOOP) {
        if let Some(shape) = Shape::of(workshop.function, cfg, loops, id, known_blocks)
            && (!needs_preheader || shape.has_preheader(workshop.function))
        {
            changed |= change(&mut workshop, &shape).is_some();
        }
    }
    if changed {
        duplicate::repair(context);
        tidy::values(context);
    }
    changed
}
