//! Reads a spilled value from the memory that it was loaded from, in place of a slot.
//!
//! That saves the store and the slot of a [`StableLoad`], and costs nothing if its address is in a register wherever
//! the slot would be read. Otherwise the value is spilled as any other.

use crate::bundles::Bundles;
use crate::check::Contents;
use crate::spills::{leader_in, slot_of};
use crate::{Allocation, Place, Program, StableLoad, Virtual};
use tinsmith_graph::BitSet;

#[derive(Default)]
pub struct Rematerializer {
    /// The values that need no slot.
    chosen: BitSet<Virtual>,
}

impl Rematerializer {
    pub fn run(&mut self, program: &Program, bundles: &Bundles, allocation: &mut Allocation) {
        if program.stable_loads.is_empty() {
            return;
        }
        self.chosen.reset(program.values.len());
        // The members of a bundle share their slot.
        for load in &program.stable_loads {
            if bundles.members(bundles.leader(load.value)).nth(1).is_none() {
                self.chosen.insert(load.value);
            }
        }
        for_each_slot_read(program, allocation, |load, _, source| {
            if source.is_none() {
                self.chosen.remove(load.value);
            }
        });
        for_each_slot_read(program, allocation, |load, place, source| {
            *place = source.filter(|_| self.chosen.contains(load.value)).unwrap_or(*place);
        });
        allocation.retain_moves(|each| {
            each.value == Virtual::NONE || !self.chosen.contains(each.value) || each.to != slot_of(bundles, each.value)
        });
    }
}

/// Visits each place that reads the slot of a stable load, with the place that could stand for it there.
fn for_each_slot_read(
    program: &Program,
    allocation: &mut Allocation,
    mut visit: impl FnMut(&StableLoad, &mut Place, Option<Place>),
) {
    let mut read = |contents: &Contents, place: &mut Place, is_operand: bool| {
        let Some(load) = leader_in(*place).and_then(|value| program.stable_load(value)) else { return };
        let register = contents.register_of(load.address).filter(|_| load.bytes == 8 || !is_operand);
        visit(load, place, register.map(|register| Place::Behind(register, load.value)));
    };
    let mut moves = std::mem::take(&mut allocation.moves);
    let mut pending = moves.iter_mut().peekable();
    for (block, data) in program.blocks.entries() {
        let mut contents = Contents::at_start(allocation, block);
        let mut instructions = program.instructions_of(block);
        for position in program.start(block)..=program.exit(block) {
            while let Some((_, each)) = pending.next_if(|each| each.0 == position) {
                read(&contents, &mut each.from, false);
                contents.apply(each);
            }
            let Some((_, &instruction)) = instructions.next() else { break };
            let places = &mut allocation.places[instruction.operands()];
            // An instruction may write a register before it has read all its inputs. The checker reports any fault.
            _ = contents.run(program, instruction, places);
            for place in &mut places[..instruction.use_count.into()] {
                read(&contents, place, true);
            }
        }
        for range in data.edges.map(|edge| allocation.edges[edge].clone()) {
            let mut contents = contents;
            for each in &mut allocation.edge_moves[range.start as usize..range.end as usize] {
                read(&contents, &mut each.from, false);
                contents.apply(each);
            }
        }
    }
    allocation.moves = moves;
}
