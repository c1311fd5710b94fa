//! Decides where spill stores run, and packs the slots.
//!
//! The scan stores a value whenever it loses its register, which is best if that happens only in cold code. If those
//! stores add up to more than one store after the definition, that one replaces them.

use crate::bundles::Bundles;
use crate::liveness::{Liveness, Span};
use crate::program::SIZE_COST;
use crate::{Allocation, Move, Place, Program, Register, SpillSlot, Virtual};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use tinsmith_graph::IdVec;

/// Holds a value while a cycle of moves is broken.
pub const CYCLE_SLOT: SpillSlot = SpillSlot(0);
/// Holds the contents of a register that a copy between slots borrows.
pub const BORROWED_SLOT: SpillSlot = SpillSlot(1);
const SPECIAL_SLOTS: u32 = 2;

/// A value's slot until the slots are packed: one for each bundle.
#[inline]
pub fn slot_of(bundles: &Bundles, value: Virtual) -> Place {
    Place::Slot(SpillSlot(SPECIAL_SLOTS + bundles.leader(value).0))
}

/// The leader of the bundle whose slot a place is, until the slots are packed.
#[inline]
pub fn leader_in(place: Place) -> Option<Virtual> {
    if let Place::Slot(slot) = place { slot.0.checked_sub(SPECIAL_SLOTS).map(Virtual) } else { None }
}

#[derive(Clone, Copy, Default)]
struct Stores {
    defined_in: Option<Register>,
    at_definition: bool,
    /// The summed cost of the stores that the scan made.
    cost: f32,
}

#[derive(Default)]
pub struct Spills {
    stores: IdVec<Virtual, Stores>,
    stored: Vec<Virtual>,
    merged: Vec<(u32, Move)>,
    packed: IdVec<SpillSlot, SpillSlot>,
    hulls: Vec<(Span, SpillSlot)>,
    /// Packed slots of 8, 16 and 32 bytes, by the position from which they are free.
    free_from: [BinaryHeap<Reverse<(u32, SpillSlot)>>; 3],
}

impl Spills {
    pub fn reset(&mut self, program: &Program) {
        self.stores.reset(program.values.len(), Stores::default());
        self.stored.clear();
    }

    #[inline]
    pub fn note_definition(&mut self, value: Virtual, register: Register) {
        self.stores[value].defined_in = Some(register);
    }

    #[inline]
    pub fn defined_in(&self, value: Virtual) -> Option<Register> {
        self.stores[value].defined_in
    }

    #[inline]
    pub fn note_store(&mut self, value: Virtual, frequency: f32) {
        if self.stores[value].cost == 0.0 {
            self.stored.push(value);
        }
        self.stores[value].cost += frequency + SIZE_COST;
    }

    pub fn place_stores(
        &mut self,
        program: &Program,
        liveness: &Liveness,
        bundles: &Bundles,
        allocation: &mut Allocation,
    ) {
        self.merged.clear();
        for &value in &self.stored {
            let (stores, lifetime) = (&mut self.stores[value], &liveness.lifetimes[value]);
            stores.at_definition = program.blocks[lifetime.block].cost() <= stores.cost;
            // A parameter that arrives in its slot needs no store at all.
            stores.at_definition |= stores.defined_in.is_none();
            if let Some(register) = stores.defined_in.filter(|_| stores.at_definition) {
                let store = Move { value, from: Place::Register(register), to: slot_of(bundles, value) };
                self.merged.push((lifetime.hull.start, store));
            }
        }
        if self.stored.is_empty() {
            return;
        }
        allocation.retain_moves(|each| {
            let replaced = self.stores.get(each.value).is_some_and(|stores| stores.at_definition);
            !replaced || each.to != slot_of(bundles, each.value)
        });
        self.merged.sort_by_key(|each| each.0);
        self.merged.extend(&allocation.moves);
        self.merged.sort_by_key(|each| each.0);
        std::mem::swap(&mut self.merged, &mut allocation.moves);
    }

    /// Lets bundles that are never live together share a slot.
    pub fn pack_slots(
        &mut self,
        program: &Program,
        liveness: &Liveness,
        bundles: &Bundles,
        allocation: &mut Allocation,
    ) {
        let everywhere = Span { start: 0, end: u32::MAX };
        self.packed.grow(program.values.len() + SPECIAL_SLOTS as usize, SpillSlot::NONE);
        self.hulls.clear();
        for_each_slot(allocation, |slot| {
            if std::mem::replace(&mut self.packed[*slot], *slot) == SpillSlot::NONE {
                let leader = slot.0.checked_sub(SPECIAL_SLOTS).filter(|_| !program.returns_twice);
                let hull = leader.map_or(everywhere, |leader| hull(program, liveness, bundles, Virtual(leader)));
                self.hulls.push((hull, *slot));
            }
        });
        allocation.slot_count = 0;
        if self.hulls.is_empty() {
            return;
        }
        self.hulls.sort_unstable_by_key(|&(hull, slot)| (hull.start, slot));
        self.free_from.iter_mut().for_each(BinaryHeap::clear);
        for &(hull, slot) in &self.hulls {
            let width = width(program, bundles, slot);
            let free_from = &mut self.free_from[width.ilog2() as usize];
            let is_free = free_from.peek().is_some_and(|earliest| earliest.0.0 <= hull.start);
            self.packed[slot] = match is_free.then(|| free_from.pop()).flatten() {
                Some(Reverse((_, reused))) => reused,
                None => {
                    allocation.slot_count = allocation.slot_count.next_multiple_of(width.min(2)) + width;
                    SpillSlot(allocation.slot_count - width)
                }
            };
            free_from.push(Reverse((hull.end, self.packed[slot])));
        }
        for_each_slot(allocation, |slot| *slot = self.packed[*slot]);
        self.hulls.iter().for_each(|&(_, slot)| self.packed[slot] = SpillSlot::NONE);
    }
}

/// How many packed slots a bundle's slot takes. The special ones hold any value.
fn width(program: &Program, bundles: &Bundles, slot: SpillSlot) -> u32 {
    let widest = match slot.0.checked_sub(SPECIAL_SLOTS) {
        Some(leader) => bundles.members(Virtual(leader)).map(|member| program.values[member].slots).max(),
        None => program.values.iter().map(|value| value.slots).max(),
    };
    widest.unwrap_or(1).into()
}

/// The span in which a bundle's slot may be written or read. Edges write a parameter before it is live.
fn hull(program: &Program, liveness: &Liveness, bundles: &Bundles, leader: Virtual) -> Span {
    let mut all = liveness.lifetimes[leader].hull;
    for lifetime in bundles.members(leader).map(|member| &liveness.lifetimes[member]) {
        all = Span { start: all.start.min(lifetime.hull.start), end: all.end.max(lifetime.hull.end) };
        if lifetime.hull.start == program.start(lifetime.block)
            && let incoming @ [first, ..] = &liveness.incoming[lifetime.block]
        {
            all.start = all.start.min(program.exit(first.from));
            all.end = all.end.max(program.exit(incoming[incoming.len() - 1].from) + 1);
        }
    }
    all
}

fn for_each_slot(allocation: &mut Allocation, mut visit: impl FnMut(&mut SpillSlot)) {
    let mut visit_place = |place: &mut Place| {
        if let Place::Slot(slot) = place {
            visit(slot);
        }
    };
    allocation.places.iter_mut().for_each(&mut visit_place);
    for each in allocation.moves.iter_mut().map(|each| &mut each.1).chain(&mut allocation.edge_moves) {
        visit_place(&mut each.from);
        visit_place(&mut each.to);
    }
}
