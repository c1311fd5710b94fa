//! Hoists loads that a loop's stores might change, in a version that first checks that they do not.
//!
//! ```text
//! for (i = 0; i < v->length; i++) v->data[i] = 0
//! ```
//!
//! Nothing counts this loop until its loads are out. So they move on trial, and move back if no guard comes of it.

use super::guards::Guards;
use super::induction::Induction;
use super::shape::Shape;
use super::streams::{Separations, Stream};
use super::{Workshop, for_each_loop};
use crate::pipeline::Context;
use smallvec::SmallVec;
use tinsmith_ir::{Effects, Flags, Function, Opcode, Value};

/// The loop is copied, so it has to be small.
const LARGEST_LOOP: usize = 60;
/// At least one of this many instructions has to move.
const INSTRUCTIONS_PER_MOVE: usize = 10;

/// Each instruction that moves, with the one that followed it.
type Moves = SmallVec<[(Value, Value); 8]>;

pub fn run(context: &mut Context<'_>) -> bool {
    for_each_loop(context, |workshop, shape| {
        let is_plain = shape.is_innermost && shape.size <= LARGEST_LOOP && !shape.has_other_effects;
        shape.only_exit(workshop.function).filter(|_| is_plain)?;
        let moves = move_out(workshop.function, shape);
        let pays = moves.len() * INSTRUCTIONS_PER_MOVE >= shape.size;
        let induction = pays.then(|| Induction::of(workshop.function, shape)).flatten();
        let guards = induction.as_ref().and_then(|induction| guards_for(workshop, induction, &moves));
        let Workshop { function, copier, duplicator, .. } = workshop;
        moves.iter().rev().for_each(|&(inst, next)| function.move_before(next, inst));
        let (guards, separations) = guards?;
        shape.copy_blocks(function, copier);
        for &(inst, _) in &moves {
            function.move_before(function.terminator(shape.entry.from), inst);
        }
        shape.note_copy(function, copier, duplicator);
        for &(inst, _) in &moves {
            let copy = copier.value(inst);
            duplicator.redefine(shape.entry.from, inst, function.block_of(copy)?, copy);
        }
        let mut checks = guards.emit(function);
        separations.limit_lengths(&mut checks);
        separations.emit(&mut checks);
        checks.choose_version(shape, copier.block(shape.header));
        Some(())
    })
}

/// Moves to the preheader the loads from fixed addresses that the first turn is sure to make, and what follows from them.
fn move_out(function: &mut Function, shape: &Shape<'_>) -> Moves {
    let (mut moves, mut may_have_stored) = (Moves::new(), false);
    let blocks = [shape.header, shape.back.from];
    for &block in &blocks[..shape.blocks.len().min(2)] {
        let mut cursor = function.first(block);
        while let Some((inst, next)) = cursor.and_then(|inst| Some((inst, function.next(inst)?))) {
            cursor = Some(next);
            let node = function[inst];
            may_have_stored |= node.op == Opcode::Store;
            // A store may have changed a hoisted address before the first turn uses it.
            let is_safe = match node.op {
                Opcode::Load => !may_have_stored || moves.iter().all(|each| each.0 != node.first()),
                _ => node.effects() == Effects::NONE && !moves.is_empty(),
            };
            if is_safe && node.operands().iter().all(|&operand| shape.is_invariant(function, operand)) {
                function[inst].flags = Flags::NONE;
                function.move_before(function.terminator(shape.entry.from), inst);
                moves.push((inst, next));
            }
        }
        may_have_stored = true;
    }
    moves
}

fn guards_for<'a>(
    workshop: &mut Workshop<'_>,
    induction: &'a Induction<'a>,
    moves: &Moves,
) -> Option<(Guards<'a>, Separations)> {
    let (mut guards, mut separations) = (Guards::new(workshop.function, induction)?, Separations::default());
    let (function, aliases) = workshop.with_aliases();
    for store in induction.shape.accesses(function).filter(|&inst| function[inst].op == Opcode::Store) {
        let store = Stream::of(function, induction, &mut guards, store)?;
        for &(load, _) in moves.iter().filter(|each| function[each.0].op == Opcode::Load) {
            let load = Stream::of(function, induction, &mut guards, load)?;
            if store.may_meet(&load, aliases) {
                separations.keep_disjoint(&store, &load)?;
            }
        }
    }
    (!induction.is_short(function)).then_some((guards, separations))
}
