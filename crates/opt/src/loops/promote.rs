//! Keeps in a register what one turn of an innermost loop leaves in memory for the next.
//!
//! ```text
//! do { *p += x }                 →   v = *p; do { v += x }; *p = v
//! do { a[i] = f(a[i - 1]) }      →   v = a[first - 1]; do { a[i] = v = f(v) }
//! ```
//!
//! The stores stay in the loop if something else there may read their bytes, or if a turn may skip them.

use super::for_each_loop;
use super::hoist::is_always_readable;
use super::induction::Induction;
use super::shape::{Shape, at_end};
use crate::alias::{Access, Aliases, accessed_type};
use crate::debug;
use crate::pipeline::Context;
use smallvec::SmallVec;
use tinsmith_ir::{Block, Edge, Function, Node, Opcode, Value};

/// Every pair of them may be compared.
const MOST_ACCESSES: usize = 48;
/// Each takes a register throughout the loop.
const MOST_PROMOTED: usize = 6;

#[derive(Clone, Copy)]
struct Use {
    inst: Value,
    is_store: bool,
    access: Access,
}

type Uses = SmallVec<[Use; 16]>;

/// The accesses of an innermost loop that stores and has no other effects, in order.
fn uses(function: &Function, shape: &Shape<'_>) -> Option<Uses> {
    (shape.is_innermost && !shape.has_other_effects).then_some(())?;
    let describe = |inst| Use {
        inst,
        is_store: function[inst].op == Opcode::Store,
        access: Access::of(function, &function[inst]),
    };
    let uses: Uses = shape.accesses(function).map(describe).collect();
    (uses.len() <= MOST_ACCESSES && uses.iter().any(|each| each.is_store)).then_some(uses)
}

/// Promotes what is stored at addresses that no turn changes.
pub fn fixed_addresses(context: &mut Context<'_>) -> bool {
    for_each_loop(context, |workshop, shape| {
        let (mut uses, unit) = (uses(workshop.function, shape)?, workshop.unit);
        let mut stores = uses.clone();
        stores.retain(|each| each.is_store && shape.is_invariant(workshop.function, each.access.base));
        let (function, aliases) = (!stores.is_empty()).then(|| workshop.with_aliases())?;
        let (mut count, mut exit) = (0, shape.only_exit(function).map(|edge| Exit { edge, block: None }));
        let mut is_delayed = false;
        for store in stores {
            let ty = accessed_type(function, &function[store.inst]);
            let is_same =
                |each: &Use| store.access.covers(&each.access) && accessed_type(function, &function[each.inst]) == ty;
            let (same, mut others): (Uses, Uses) = uses.iter().copied().partition(is_same);
            let is_certain = |each: &Use| function.block_of(each.inst) == Some(shape.header);
            let is_readable = same.iter().any(is_certain) || is_always_readable(function, unit, &store.access);
            others.retain(|other| aliases.may_overlap(&other.access, &store.access));
            let is_stored_in_every_turn = same.iter().any(|each| {
                each.is_store && (is_certain(each) || function.block_of(each.inst) == Some(shape.back.from))
            });
            let exit = exit.as_mut().filter(|_| others.is_empty() && is_stored_in_every_turn);
            let pays = exit.is_some() || same.iter().any(|each| !each.is_store);
            if count < MOST_PROMOTED && is_readable && pays && others.iter().all(|other| !other.is_store) {
                is_delayed |= exit.is_some() && debug::may_write_variable(function, unit.declarations, store.inst);
                promote(function, shape, function[store.inst], &same, exit);
                uses.retain(|each| function.block_of(each.inst).is_some() && function[each.inst].op != Opcode::Forward);
                count += 1;
            }
        }
        for block in shape.blocks.iter().copied().chain(exit.and_then(|exit| exit.block)).filter(|_| is_delayed) {
            function.mark_stale(function.first(block), Value::NONE);
        }
        (count > 0).then_some(())
    })
}

/// A loop's only exit, and the block on it that takes the stores.
struct Exit {
    edge: Edge,
    block: Option<Block>,
}

fn promote(function: &mut Function, shape: &Shape<'_>, store: Node, uses: &[Use], exit: Option<&mut Exit>) {
    let ty = function.ty(store.second());
    let initial = shape.before(function).load(ty, store.first(), store.offset());
    let mut current = shape.add_param(function, initial);
    let mut at_ends: SmallVec<[(Block, Value); 8]> = SmallVec::new();
    let at_end_of =
        |at_ends: &[(Block, Value)], block| at_ends.iter().find(|each| each.0 == block).map_or(initial, |each| each.1);
    for &block in shape.blocks {
        match shape.cfg.incoming(block) {
            _ if block == shape.header => {}
            [only] => current = at_end_of(&at_ends, only.from),
            several => {
                current = function.add_param(block, function.ty(current));
                several.iter().for_each(|each| function.push_arg(each.edge, at_end_of(&at_ends, each.from)));
            }
        }
        for each in uses {
            match each.is_store {
                _ if function.block_of(each.inst) != Some(block) => {}
                true => current = function[each.inst].second(),
                false => function.forward(each.inst, current),
            }
        }
        at_ends.push((block, current));
    }
    let last = at_end_of(&at_ends, shape.back.from);
    shape.carry(function, last);
    if let Some(Exit { edge, block }) = exit {
        let block = *block.get_or_insert_with(|| shape.split_exit(function, *edge));
        at_end(function, block).insert(store.with_operand(1, last));
        uses.iter().filter(|each| each.is_store).for_each(|each| function.remove(each.inst));
    }
}

/// Forwards each store to the next turn's load from the same address.
pub fn moving_addresses(context: &mut Context<'_>) -> bool {
    for_each_loop(context, |workshop, shape| {
        let uses = uses(workshop.function, shape)?;
        let mut pairs: SmallVec<[(usize, usize); 4]> = SmallVec::new();
        for (written, store) in uses.iter().enumerate().filter(|(_, each)| each.is_store) {
            let is_beside =
                |each: &Use| each.access.base == store.access.base && each.access.offset != store.access.offset;
            pairs.extend(
                (0..uses.len())
                    .filter(|&read| !uses[read].is_store && is_beside(&uses[read]))
                    .map(|read| (written, read)),
            );
        }
        let induction = (!pairs.is_empty()).then(|| Induction::of(workshop.function, shape))??;
        let (function, aliases) = workshop.with_aliases();
        let forwarded = pairs.into_iter().filter_map(|pair| forward_store(function, &induction, aliases, &uses, pair));
        (forwarded.take(MOST_PROMOTED).count() > 0).then_some(())
    })
}

fn forward_store(
    function: &mut Function,
    induction: &Induction<'_>,
    aliases: Aliases<'_>,
    uses: &[Use],
    (written, read): (usize, usize),
) -> Option<()> {
    let (shape, store, load) = (induction.shape, uses[written], uses[read]);
    let (ty, value) = (function.as_op(load.inst, Opcode::Load)?.ty, function[store.inst].second());
    let address = induction.address(function, load.inst).filter(|address| address.unproven.is_none())?;
    let may_change = |among: &[Use], kept: Use| {
        among.iter().any(|each| each.is_store && aliases.may_overlap(&each.access, &kept.access))
    };
    let is_carried = i64::from(store.access.offset) - i64::from(load.access.offset) == induction.step(&address)
        && function.ty(value) == ty
        && function.block_of(load.inst) == Some(shape.header)
        && [shape.header, shape.back.from].map(Some).contains(&function.block_of(store.inst))
        && !may_change(&uses[written + 1..], store)
        && !may_change(&uses[..read], load);
    let first_address = induction.initial(function, &address).filter(|_| is_carried)?;
    let mut editor = shape.before(function);
    let first_address = first_address.emit(&mut editor);
    let initial = editor.load(ty, first_address, 0);
    let param = shape.add_param(function, initial);
    shape.carry(function, value);
    function.forward(load.inst, param);
    Some(())
}
