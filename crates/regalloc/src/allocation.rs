//! The allocator's output.

use crate::{Register, RegisterSet, Virtual};
use std::ops::Range;
use tinsmith_graph::{Block, Edge, IdVec, define_id};

define_id! {
    /// Eight bytes of the frame. A vector also fills those with the next numbers.
    pub SpillSlot = "spill"
}

/// Where a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// In a register.
    Register(Register),
    /// In the frame.
    Slot(SpillSlot),
    /// Nowhere: it is this constant, which the client makes or reads from its own memory.
    Constant(Virtual),
    /// Where it was loaded from: it is this [`StableLoad`](crate::StableLoad), whose address is in the register.
    Behind(Register, Virtual),
}

/// A copy of a value. At least one end is a register, and the client must leave the condition flags alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    /// The value that is copied, or [`Virtual::NONE`] for whatever a borrowed register holds.
    pub value: Virtual,
    /// Where it is read.
    pub from: Place,
    /// Where it is written.
    pub to: Place,
}

/// A value in a register, where a block starts or ends.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Resident {
    pub value: Virtual,
    pub register: Register,
    /// Whether its slot lacks it.
    pub dirty: bool,
}

/// The places of all operands, and the moves that put the values there.
#[derive(Clone, Debug, Default)]
pub struct Allocation {
    /// The place of each of the program's operands. Those of a commutative pair may be exchanged.
    pub places: Vec<Place>,
    /// The moves within blocks, in order, each with its position.
    pub moves: Vec<(u32, Move)>,
    /// How many spill slots there are.
    pub slot_count: u32,
    /// Every register that is written.
    pub used: RegisterSet,
    pub(crate) edge_moves: Vec<Move>,
    pub(crate) edges: IdVec<Edge, Range<u32>>,
    pub(crate) residents: Vec<Resident>,
    /// What the registers hold where each block starts. Every other live value is in its slot.
    pub(crate) entries: IdVec<Block, Range<u32>>,
}

/// The moves within blocks that a walk over the positions has not come to.
pub struct MovesAhead<'a>(&'a [(u32, Move)]);

impl<'a> MovesAhead<'a> {
    /// Takes the next move, if it is at this position.
    #[inline]
    pub fn next_at(&mut self, position: u32) -> Option<&'a Move> {
        let ((_, each), later) = self.0.split_first().filter(|((at, _), _)| *at == position)?;
        self.0 = later;
        Some(each)
    }
}

impl Allocation {
    /// The moves within blocks from a position on.
    pub fn moves_from(&self, position: u32) -> MovesAhead<'_> {
        MovesAhead(&self.moves[self.moves.partition_point(|each| each.0 < position)..])
    }

    /// The moves to make on an edge, in order.
    #[inline]
    pub fn moves_on(&self, edge: Edge) -> &[Move] {
        &self.edge_moves[self.edges[edge].start as usize..self.edges[edge].end as usize]
    }

    /// The registers that hold values where a block starts. For a block that the program does not have, all do.
    pub fn registers_at_start(&self, block: Block) -> RegisterSet {
        let registers = |range| self.residents(range).iter().map(|resident| resident.register).collect();
        self.entries.get(block).map_or(RegisterSet::ALL, registers)
    }

    /// The live values that are in registers where a block starts.
    pub fn values_at_start(&self, block: Block) -> impl Iterator<Item = (Register, Virtual)> {
        self.residents(&self.entries[block]).iter().map(|resident| (resident.register, resident.value))
    }

    /// Keeps the moves, within blocks and on edges, that `is_needed` accepts.
    pub(crate) fn retain_moves(&mut self, is_needed: impl Fn(&Move) -> bool) {
        self.moves.retain(|each| is_needed(&each.1));
        let mut kept = 0;
        for range in self.edges.iter_mut() {
            let old = std::mem::replace(range, kept..kept);
            for index in old {
                if is_needed(&self.edge_moves[index as usize]) {
                    self.edge_moves[kept as usize] = self.edge_moves[index as usize];
                    kept += 1;
                }
            }
            range.end = kept;
        }
        self.edge_moves.truncate(kept as usize);
    }

    #[inline]
    pub(crate) fn residents(&self, range: &Range<u32>) -> &[Resident] {
        &self.residents[range.start as usize..range.end as usize]
    }
}
