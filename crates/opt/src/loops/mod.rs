//! The loop passes, and the analyses that they share.
//!
//! `shape` picks the loops, and `induction` describes their counters and addresses with the help of `linear` and
//! `bounds`. What cannot be proved is checked at run time: wrapping by `guards`, and overlap by `streams`. `batches` is
//! the frame for doing several turns at a time. Each other file is a pass.

mod batches;
mod bounds;
mod guards;
pub mod hoist;
mod induction;
mod linear;
pub mod promote;
pub mod release;
pub mod rotate;
mod shape;
pub mod speculate;
mod streams;
pub mod strength;
pub mod unroll;
pub mod unswitch;
mod vectorize;
pub mod version;

use crate::alias::{Aliases, Escapes};
use crate::copier::Copier;
use crate::duplicate::{self, Duplicator};
use crate::pipeline::{Context, Scratch};
use crate::{Unit, tidy};
use shape::Shape;
use tinsmith_graph::BitSet;
use tinsmith_ir::{Block, Function, Graph, Value};

/// Repairing a value that a copied loop defines costs a parameter in each loop around it.
const DEEPEST_LOOP: u32 = 8;

/// What a pass changes one loop with.
struct Workshop<'a> {
    function: &'a mut Function,
    unit: &'a Unit<'a>,
    copier: &'a mut Copier,
    duplicator: &'a mut Duplicator,
    escapes: &'a mut Escapes,
    /// The blocks as the pass found them.
    blocks: &'a [Block],
    // Few loops get as far as asking for these, so the function is swept only then.
    knows_escapes: bool,
    used_elsewhere: Option<BitSet<Value>>,
}

impl Workshop<'_> {
    fn with_aliases(&mut self) -> (&mut Function, Aliases<'_>) {
        if !std::mem::replace(&mut self.knows_escapes, true) {
            self.escapes.analyze(self.function, self.unit.declarations, self.blocks);
        }
        (self.function, self.escapes.aliases(self.unit.declarations))
    }

    /// With the values that are used outside their blocks.
    fn with_values_used_elsewhere(&mut self) -> (&Function, &BitSet<Value>) {
        let function = &*self.function;
        let used = self.used_elsewhere.get_or_insert_with(|| {
            let mut used = BitSet::default();
            used.reset(function.value_count());
            for block in function.blocks() {
                let mut note = |value| _ = function.block_of(value) != Some(block) && used.insert(value);
                function.insts(block).for_each(|inst| function.for_each_use_or_itself(inst, &mut note));
            }
            used
        });
        (function, used)
    }
}

/// Offers `change` each loop that has a preheader and is not brief.
fn for_each_loop(
    context: &mut Context<'_>,
    mut change: impl FnMut(&mut Workshop<'_>, &Shape<'_>) -> Option<()>,
) -> bool {
    for_each_shape(context, |workshop, shape| {
        let is_ready = shape.has_preheader(workshop.function) && !shape.is_brief(workshop.function);
        is_ready.then(|| change(workshop, shape))?
    })
}

/// Offers `change` each loop, inner ones first, and it gives `Some` if it took the offer. It may add blocks only if it
/// takes innermost loops alone. It may leave dead code, forwarded values and unrepaired copies.
fn for_each_shape(
    context: &mut Context<'_>,
    mut change: impl FnMut(&mut Workshop<'_>, &Shape<'_>) -> Option<()>,
) -> bool {
    let Context { function, unit, analyses, scratch, .. } = context;
    let Scratch { aliases: escapes, copier, duplicator, .. } = &mut **scratch;
    let ((cfg, loops), known_blocks) = (analyses.loops(function), function.block_count());
    let mut workshop = Workshop {
        function,
        unit,
        copier,
        duplicator,
        escapes,
        blocks: loops.order(),
        knows_escapes: false,
        used_elsewhere: None,
    };
    let mut changed = false;
    for id in loops.ids().filter(|&id| loops[id].depth <= DEEPEST_LOOP) {
        if let Some(shape) = Shape::of(workshop.function, cfg, loops, id, known_blocks) {
            changed |= change(&mut workshop, &shape).is_some();
        }
    }
    if changed {
        duplicate::repair(context);
        tidy::values(context);
    }
    changed
}
