//! Orders moves that happen at once, so that none overwrites what another still has to read.
//!
//! Moves whose destination nobody reads go first. What remains are cycles, and each is broken through a spare
//! register, or a spare slot if there is none. Takes time linear in the number of moves.

use crate::spills::{BORROWED_SLOT, CYCLE_SLOT};
use crate::{Move, Place, Program, Register, RegisterSet, Virtual};
use tinsmith_graph::Id;

#[derive(Clone, Copy, Default)]
struct PlaceState {
    /// How many of the remaining moves read it.
    readers: u32,
    /// The remaining move that writes it, once it is free.
    writer: Option<u32>,
}

#[derive(Default)]
pub struct ParallelMoves {
    moves: Vec<Move>,
    /// All default between two calls of `resolve`.
    places: Vec<PlaceState>,
    ready: Vec<u32>,
    /// Registers that hold something needed.
    busy: RegisterSet,
}

impl ParallelMoves {
    /// Adds a move. No two write the same place.
    #[inline]
    pub fn add(&mut self, value: Virtual, from: Place, to: Place) {
        if from != to {
            self.moves.push(Move { value, from, to });
        }
    }

    /// Emits the moves that were added. `spare` holds the registers whose contents nobody needs afterward.
    #[inline]
    pub fn resolve(&mut self, program: &Program, usable: RegisterSet, spare: RegisterSet, mut emit: impl FnMut(Move)) {
        match self.moves[..] {
            [] => return,
            [only] if matches!(only.from, Place::Register(_)) || matches!(only.to, Place::Register(_)) => emit(only),
            _ => self.resolve_many(program, usable, spare, &mut emit),
        }
        self.moves.clear();
    }

    fn resolve_many(
        &mut self,
        program: &Program,
        usable: RegisterSet,
        spare: RegisterSet,
        emit: &mut impl FnMut(Move),
    ) {
        self.busy = usable - spare;
        for index in 0..self.moves.len() {
            let Move { from, to, .. } = self.moves[index];
            self.state(from).readers += 1;
            self.busy -= as_set(to);
        }
        for index in (0..self.moves.len()).rev() {
            let Move { from, to, .. } = self.moves[index];
            self.busy |= as_set(from);
            match self.state(to) {
                PlaceState { readers: 0, .. } => self.ready.push(index as u32),
                state => state.writer = Some(index as u32),
            }
        }
        // A copy between slots needs a register, and the most are free before any has been filled.
        self.ready.sort_by_key(|&index| matches!(self.moves[index as usize].to, Place::Slot(_)));
        for index in 0..self.moves.len() {
            while let Some(ready) = self.ready.pop() {
                let each = self.moves[ready as usize];
                self.emit(program, usable, each, emit);
                self.release(each.from, spare);
            }
            let Move { value, from, to } = self.moves[index];
            if self.state(to).writer.is_some() {
                let free = (usable & program.values[value].class.registers()) - self.busy;
                let temporary = free.lowest().map_or(Place::Slot(CYCLE_SLOT), Place::Register);
                self.emit(program, usable, Move { value, from, to: temporary }, emit);
                self.moves[index].from = temporary;
                self.state(temporary).readers += 1;
                self.release(from, spare);
            }
        }
        debug_assert!(self.ready.is_empty());
    }

    fn emit(&mut self, program: &Program, usable: RegisterSet, each: Move, emit: &mut impl FnMut(Move)) {
        self.busy |= as_set(each.to);
        if matches!(each.from, Place::Register(_)) || matches!(each.to, Place::Register(_)) {
            return emit(each);
        }
        let candidates = usable & program.values[each.value].class.registers();
        let free = (candidates - self.busy).lowest();
        let through = Place::Register(free.or(candidates.lowest()).expect("each class has a register"));
        if free.is_none() {
            emit(Move { value: Virtual::NONE, from: through, to: Place::Slot(BORROWED_SLOT) });
        }
        emit(Move { to: through, ..each });
        emit(Move { from: through, ..each });
        if free.is_none() {
            emit(Move { value: Virtual::NONE, from: Place::Slot(BORROWED_SLOT), to: through });
        }
    }

    /// Notes that one reader of a place is done.
    fn release(&mut self, place: Place, spare: RegisterSet) {
        let state = self.state(place);
        state.readers -= 1;
        if state.readers == 0 {
            let writer = state.writer.take();
            self.ready.extend(writer);
            self.busy -= as_set(place) & spare;
        }
    }

    #[inline]
    fn state(&mut self, place: Place) -> &mut PlaceState {
        let index = match place {
            Place::Register(register) => register.index(),
            Place::Constant(_) | Place::Behind(..) => Register::COUNT,
            Place::Slot(slot) => Register::COUNT + 1 + slot.index(),
        };
        if self.places.len() <= index {
            self.places.resize(index + 1, PlaceState::default());
        }
        &mut self.places[index]
    }
}

fn as_set(place: Place) -> RegisterSet {
    if let Place::Register(register) = place { register.into() } else { RegisterSet::EMPTY }
}
