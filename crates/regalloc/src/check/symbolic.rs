//! Checks an allocation without trusting anything that the allocator says of it.
//!
//! It runs the program on symbols: each place holds a set of values, and a join keeps what all its edges agree on.
//! Once that is stable, every use must find its value in its place. Liveness only serves to keep the sets small.

use super::{CheckError, Placed};
use crate::liveness::Liveness;
use crate::{Allocation, Move, Place, Program, Virtual};
use std::collections::BTreeSet;
use tinsmith_graph::{Block, Edge, Id, IdVec};

/// Which values are in which places, sorted both ways.
#[derive(Clone, Default)]
struct State {
    by_place: BTreeSet<(usize, Virtual)>,
    by_value: BTreeSet<(Virtual, usize)>,
}

impl State {
    fn holds(&self, program: &Program, place: Place, value: Virtual) -> bool {
        match place {
            Place::Behind(register, loaded) => {
                let load = program.stable_load(loaded).filter(|_| loaded == value);
                load.is_some_and(|load| self.holds(program, Place::Register(register), load.address))
            }
            _ => place == Place::Constant(value) || self.by_place.contains(&(key(place), value)),
        }
    }

    fn values_in(&self, place: Place) -> Vec<Virtual> {
        match place {
            Place::Constant(value) => vec![value],
            _ => {
                self.by_place.range((key(place), Virtual(0))..=(key(place), Virtual::NONE)).map(|each| each.1).collect()
            }
        }
    }

    fn places_of(&self, value: Virtual) -> Vec<usize> {
        self.by_value.range((value, 0)..=(value, usize::MAX)).map(|each| each.1).collect()
    }

    fn add(&mut self, place: usize, value: Virtual) {
        self.by_place.insert((place, value));
        self.by_value.insert((value, place));
    }

    fn remove(&mut self, place: usize, value: Virtual) {
        self.by_place.remove(&(place, value));
        self.by_value.remove(&(value, place));
    }

    fn write(&mut self, place: Place, values: &[Virtual]) {
        self.values_in(place).into_iter().for_each(|value| self.remove(key(place), value));
        values.iter().for_each(|&value| self.add(key(place), value));
    }

    /// A new definition makes every copy of the last one stale.
    fn forget(&mut self, value: Virtual) {
        self.places_of(value).into_iter().for_each(|place| self.remove(place, value));
    }

    fn apply(&mut self, program: &Program, each: &Move) {
        match each.from {
            Place::Behind(_, value) if self.holds(program, each.from, value) => self.write(each.to, &[value]),
            _ => self.write(each.to, &self.values_in(each.from)),
        }
    }

    /// Tells whether anything was dropped.
    fn retain(&mut self, keep: impl Fn(usize, Virtual) -> bool) -> bool {
        let before = self.by_place.len();
        self.by_place.retain(|&(place, value)| keep(place, value));
        self.by_value.retain(|&(value, place)| keep(place, value));
        self.by_place.len() < before
    }
}

fn key(place: Place) -> usize {
    match place {
        Place::Register(register) => 2 * register.index(),
        Place::Slot(slot) => 2 * slot.index() + 1,
        Place::Constant(_) | Place::Behind(..) => usize::MAX,
    }
}

pub fn symbolically(program: &Program, liveness: &Liveness, allocation: &Allocation) -> Result<(), CheckError> {
    let mut entries: IdVec<Block, Option<State>> = IdVec::filled(program.blocks.len(), None);
    entries[Block::ENTRY] = Some(State::default());
    let mut work = BTreeSet::from([Block::ENTRY]);
    // States only shrink, so a use that fails on the way would fail at the end too.
    while let Some(block) = work.pop_first() {
        let mut state = entries[block].clone().unwrap_or_default();
        run_block(program, allocation, block, &mut state)?;
        for edge in program.blocks[block].edges {
            let target = program.edges[edge].target;
            let mut arriving = follow_edge(program, allocation, edge, state.clone());
            let has_changed = match &mut entries[target] {
                Some(known) => known.retain(|place, value| arriving.by_place.contains(&(place, value))),
                unknown => {
                    let is_live =
                        |value| program.values[value].is_constant() || liveness.is_live(value, program.start(target));
                    arriving.retain(|place, value| {
                        is_live(value) && (place % 2 == 0 || !program.values[value].is_constant())
                    });
                    *unknown = Some(arriving);
                    true
                }
            };
            work.extend(has_changed.then_some(target));
        }
    }
    Ok(())
}

fn run_block(program: &Program, allocation: &Allocation, block: Block, state: &mut State) -> Result<(), CheckError> {
    let mut moves = allocation.moves_from(program.start(block));
    for (position, &instruction) in program.instructions_of(block) {
        std::iter::from_fn(|| moves.next_at(position)).for_each(|each| state.apply(program, each));
        let fault = |(value, place)| CheckError { value, place, block, position };
        let placed = Placed::new(program, instruction, &allocation.places[instruction.operands()]);
        placed.check_uses(|place, value| state.holds(program, place, value)).map_err(fault)?;
        if instruction.is_call {
            program.call_clobbers.iter().for_each(|register| state.write(Place::Register(register), &[]));
        }
        let write = |register, value| {
            state.forget(value);
            state.write(Place::Register(register), &[value]);
        };
        placed.check_defs(write).map_err(fault)?;
    }
    std::iter::from_fn(|| moves.next_at(program.exit(block))).for_each(|each| state.apply(program, each));
    Ok(())
}

fn follow_edge(program: &Program, allocation: &Allocation, edge: Edge, mut state: State) -> State {
    allocation.moves_on(edge).iter().for_each(|each| state.apply(program, each));
    let bound: Vec<_> = program.bindings(edge).map(|(param, arg)| (param, state.places_of(arg))).collect();
    for (param, places) in bound {
        state.forget(param);
        places.into_iter().for_each(|place| state.add(place, param));
    }
    state
}
