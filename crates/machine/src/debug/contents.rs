//! Knows which registers and spill slots hold which values before each instruction, dead values included.
//!
//! It replays the allocation, and a join keeps what all its edges agree on. The peephole pass may have changed what an
//! instruction writes, so the result of one that it has touched is unknown until an untouched one reads it.

use super::Generated;
use crate::Target;
use crate::body::{Body, Located};
use crate::select::Exit;
use tinsmith_graph::BitSet;
use tinsmith_ir::debug::{self, Context, Held};
use tinsmith_ir::{Block, Edge, Function, Id, IdVec, Location, Opcode, Value};
use tinsmith_regalloc::{Instruction, Move, Place, Role, Virtual};

/// Past this many pairs of a place and a value, the oldest is forgotten.
const MOST_PAIRS: usize = 160;
/// If the blocks' states have not settled by then, each starts with nothing.
const MOST_ROUNDS: usize = 12;
/// The peephole pass moves nothing further than this.
const PEEPHOLE_REACH: usize = 17;

/// What places hold. A place holds several values if they are copies of each other.
pub type Pairs = Vec<(Place, Virtual)>;

#[derive(Clone, Copy)]
enum Step {
    Move(Move),
    Instruction(Instruction),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Kept,
    Changed,
    Removed,
}

pub struct Contents<T: Target> {
    /// The instructions before the peephole pass. Each has a location of its own, counted from `first_location`.
    original: Vec<Located<T::Inst>>,
    first_location: usize,
    /// Where each block starts among them.
    starts: IdVec<Block, usize>,
    /// Parallel to the instructions of the allocator's own blocks.
    steps: Vec<(Block, Step)>,
    fates: Vec<Fate>,
    /// The values that some variable holds, and those that are copied to them.
    followed: BitSet<Virtual>,
    entries: IdVec<Block, Option<Pairs>>,
    /// What holds before the step at `cursor`.
    pairs: Pairs,
    cursor: usize,
}

impl<T: Target> Default for Contents<T> {
    fn default() -> Self {
        let (original, first_location, starts, steps, fates, followed, entries, pairs, cursor) = Default::default();
        Self { original, first_location, starts, steps, fates, followed, entries, pairs, cursor }
    }
}

/// The register that holds a value, if any does.
pub fn register_of<T: Target>(function: &Function, generated: &Generated<'_, T>, mut value: Value) -> Option<Virtual> {
    loop {
        match generated.selection.register_of(value) {
            Some(register) => return Some(register),
            None => value = function.resolve_held(T::same_register(function, value)?),
        }
    }
}

/// The operand and the operation with a constant that a debugger can compute a value from, where it is dead or folded.
pub fn as_step(function: &Function, value: Value) -> Option<(Value, (Opcode, u64))> {
    use Opcode::*;
    let node = Some(function[value]).filter(|it| matches!(it.op, Iadd | Isub | Imul | Shl | And | Or | Xor))?;
    let bits = function.as_int(function.resolve(node.second())).filter(|_| node.ty.is_int())?;
    let bits = if node.op == Shl { bits % u64::from(8 * node.ty.bytes()) } else { bits };
    Some((function.resolve_held(node.first()), (node.op, bits)))
}

impl<T: Target> Contents<T> {
    /// Gives each instruction a copy of its location, by which it is known later. One that has none goes by its
    /// neighbors in the block, if any of them has one.
    pub fn number_instructions(&mut self, function: &mut Function, body: &mut Body<T>) {
        let debug = function.debug.as_mut().expect("the function is described");
        let Some(&filler) = function.locations.first() else { return };
        self.first_location = function.locations.len();
        self.starts = body.blocks.iter().map(|block| block.insts.start).collect();
        for block in body.blocks.iter() {
            let insts = &mut body.insts[block.insts.clone()];
            let mut latest = insts.iter().find_map(|each| each.location.some()).unwrap_or_default();
            for each in insts {
                latest = each.location.some().unwrap_or(latest);
                let copy = function.locations.push(function.locations.get(latest).copied().unwrap_or(filler));
                debug.set_context(copy, debug.context(latest));
                each.location = latest.some().map_or(Location::NONE, |_| copy);
            }
        }
        self.original.clone_from(&body.insts);
    }

    /// Finds what holds where each block starts.
    pub fn analyze(&mut self, function: &Function, debug: &debug::Body, generated: &Generated<'_, T>) {
        let program = &generated.selection.program;
        self.find_followed(function, debug, generated);
        self.entries.reset(program.blocks.len(), None);
        self.entries[Block::ENTRY] = Some(Pairs::new());
        let mut due: IdVec<Block, bool> = program.blocks.ids().map(|block| block == Block::ENTRY).collect();
        for _ in 0..MOST_ROUNDS {
            for (block, data) in program.blocks.entries() {
                if !std::mem::take(&mut due[block]) {
                    continue;
                }
                self.enter(block, generated);
                self.advance(self.end_of(block), generated);
                for edge in data.edges {
                    due[program.edges[edge].target] |= self.follow_edge(edge, block, generated);
                }
            }
        }
        if due.contains(&true) {
            self.entries.iter_mut().for_each(|entry| *entry = None);
        }
        self.enter(Block::ENTRY, generated);
    }

    fn list_steps(&mut self, Generated { selection, allocation, .. }: &Generated<'_, T>) {
        let (program, mut moves) = (&selection.program, allocation.moves.iter().peekable());
        self.steps.clear();
        for (block, data) in program.blocks.entries() {
            debug_assert_eq!(self.steps.len(), self.starts[block], "the steps are those that the body is built from");
            let instructions = program.instructions_of(block).map(|(position, &each)| (position, Some(each)));
            for (position, instruction) in instructions.chain([(program.exit(block), None)]) {
                while let Some(&(_, each)) = moves.next_if(|each| each.0 == position) {
                    self.steps.push((block, Step::Move(each)));
                }
                self.steps.extend(instruction.map(|each| (block, Step::Instruction(each))));
            }
            if selection.blocks[block].exit == Exit::Jump {
                self.steps.extend(allocation.moves_on(data.edges.at(0)).iter().map(|&each| (block, Step::Move(each))));
            }
        }
    }

    /// Compares the blocks with what they were before the peephole pass.
    pub fn find_fates(&mut self, debug: &mut debug::Body, generated: &Generated<'_, T>) {
        self.list_steps(generated);
        self.fates.clear();
        for block in generated.selection.program.blocks.ids() {
            let (start, body) = (self.starts[block], generated.body);
            let mut survivors = body.insts[body.blocks[block].insts.clone()].iter().peekable();
            for each in &self.original[start..self.end_of(block)] {
                self.fates.push(match survivors.next_if(|survivor| survivor.location == each.location) {
                    Some(survivor) if survivor.inst == each.inst => Fate::Kept,
                    Some(_) => Fate::Changed,
                    None => Fate::Removed,
                });
            }
            let touched: Vec<usize> = (start..self.fates.len()).filter(|&it| self.fates[it] != Fate::Kept).collect();
            for cluster in touched.chunk_by(|earlier, later| later - earlier < PEEPHOLE_REACH) {
                self.judge(cluster, debug, generated);
            }
        }
    }

    /// Instructions that have changed still write what they did, unless one that writes has gone. One that writes no
    /// register may be a store that has joined its neighbor.
    fn judge(&mut self, cluster: &[usize], debug: &mut debug::Body, generated: &Generated<'_, T>) {
        let only_reads = |index: usize| match self.steps[index].1 {
            Step::Instruction(instruction) => operands(instruction, generated).all(|operand| operand.0 == Role::Use),
            Step::Move(_) => false,
        };
        for pair in cluster.windows(2).filter(|pair| only_reads(pair[0]) && only_reads(pair[1])) {
            for location in (pair[0] + 1..=pair[1]).map(|index| Location::new(self.first_location + index)) {
                debug.set_context(location, Context { is_stale: true, ..debug.context(location) });
            }
        }
        if cluster.iter().all(|&index| self.fates[index] == Fate::Changed || only_reads(index)) {
            cluster.iter().filter(|&&index| !only_reads(index)).for_each(|&index| self.fates[index] = Fate::Kept);
        }
    }

    fn find_followed(&mut self, function: &Function, debug: &debug::Body, generated: &Generated<'_, T>) {
        let program = &generated.selection.program;
        self.followed.reset(program.values.len());
        for binding in debug.all_bindings() {
            let Held::Value(value) = binding.held else { continue };
            let value = function.resolve_held(value);
            for source in std::iter::once(value).chain(as_step(function, value).map(|step| step.0)) {
                register_of(function, generated, source)
                    .into_iter()
                    .for_each(|register| _ = self.followed.insert(register));
            }
        }
        for (edge, data) in program.edges.entries().rev() {
            for (&param, &arg) in program.params(data.target).iter().zip(program.args(edge)) {
                if self.followed.contains(param) {
                    self.followed.insert(arg);
                }
            }
        }
    }

    fn end_of(&self, block: Block) -> usize {
        self.starts.get(Block(block.0 + 1)).copied().unwrap_or(self.steps.len())
    }

    fn enter(&mut self, block: Block, generated: &Generated<'_, T>) {
        let mut pairs = std::mem::take(&mut self.pairs);
        pairs.clear();
        pairs.extend(self.entries[block].iter().flatten());
        for (register, value) in generated.allocation.values_at_start(block) {
            self.add(&mut pairs, Place::Register(register), value);
        }
        (self.pairs, self.cursor) = (pairs, self.starts[block]);
    }

    /// Meets the state at the end of a block with the one at an edge's target, and tells whether that has changed.
    fn follow_edge(&mut self, edge: Edge, from: Block, generated: &Generated<'_, T>) -> bool {
        let (program, mut pairs) = (&generated.selection.program, self.pairs.clone());
        let target = program.edges[edge].target;
        if generated.selection.blocks[from].exit != Exit::Jump {
            // Such moves have a block of their own, in which the peephole pass may skip a step of a chain.
            let moves = generated.allocation.moves_on(edge);
            for (index, &each) in moves.iter().enumerate() {
                let is_last = moves[index + 1..].iter().take(PEEPHOLE_REACH).all(|later| later.from != each.to);
                self.copy(&mut pairs, each, is_last, generated);
            }
        }
        let bound = program.params(target).iter().zip(program.args(edge)).filter(|it| self.followed.contains(*it.0));
        let places_of = |arg| pairs.iter().filter(move |pair| pair.1 == arg).map(|pair| pair.0);
        let renamed: Pairs = bound.flat_map(|(&param, &arg)| places_of(arg).map(move |place| (place, param))).collect();
        pairs.retain(|pair| !program.params(target).contains(&pair.1));
        renamed.into_iter().for_each(|(place, param)| self.add(&mut pairs, place, param));
        let Some(known) = &mut self.entries[target] else {
            self.entries[target] = Some(pairs);
            return true;
        };
        let before = known.len();
        known.retain(|pair| pairs.contains(pair));
        known.len() < before
    }

    fn add(&self, pairs: &mut Pairs, place: Place, value: Virtual) {
        let is_followed = value != Virtual::NONE && self.followed.contains(value);
        if is_followed && matches!(place, Place::Register(_) | Place::Slot(_)) && !pairs.contains(&(place, value)) {
            if pairs.len() == MOST_PAIRS {
                pairs.remove(0);
            }
            pairs.push((place, value));
        }
    }

    fn copy(&self, pairs: &mut Pairs, each: Move, is_trusted: bool, generated: &Generated<'_, T>) {
        overwrite(pairs, each.to, each.value, generated);
        if is_trusted {
            let copied: smallvec::SmallVec<[_; 4]> = pairs.iter().filter(|pair| pair.0 == each.from).copied().collect();
            copied.into_iter().for_each(|(_, value)| self.add(pairs, each.to, value));
            self.add(pairs, each.to, each.value);
        }
    }

    /// Adds what the step at the cursor shows by reading it.
    fn confirm_uses(&self, pairs: &mut Pairs, generated: &Generated<'_, T>) {
        match self.steps[self.cursor].1 {
            _ if self.fates[self.cursor] != Fate::Kept => {}
            Step::Move(each) => self.add(pairs, each.from, each.value),
            Step::Instruction(instruction) => {
                let uses = operands(instruction, generated).filter(|operand| operand.0 == Role::Use);
                uses.filter(|_| !is_commutative(instruction, generated)).for_each(|it| self.add(pairs, it.1, it.2));
            }
        }
    }

    /// Drops what the step at the cursor destroys. One that has changed may do the writes of others that have.
    fn destroy(&self, pairs: &mut Pairs, generated: &Generated<'_, T>) {
        let (block, _) = self.steps[self.cursor];
        let reach = if self.fates[self.cursor] == Fate::Changed { PEEPHOLE_REACH } else { 1 };
        for index in self.cursor..self.end_of(block).min(self.cursor + reach) {
            match self.steps[index].1 {
                _ if index > self.cursor && self.fates[index] == Fate::Kept => {}
                Step::Move(each) => overwrite(pairs, each.to, each.value, generated),
                Step::Instruction(instruction) => {
                    let clobbers = generated.selection.program.call_clobbers;
                    if instruction.is_call {
                        pairs
                            .retain(|pair| !matches!(pair.0, Place::Register(register) if clobbers.contains(register)));
                    }
                    for (_, place, value) in operands(instruction, generated).filter(|operand| operand.0 != Role::Use) {
                        overwrite(pairs, place, value, generated);
                        pairs.retain(|pair| pair.1 != value);
                    }
                }
            }
        }
    }

    fn advance(&mut self, end: usize, generated: &Generated<'_, T>) {
        let mut pairs = std::mem::take(&mut self.pairs);
        while self.cursor < end {
            self.confirm_uses(&mut pairs, generated);
            self.destroy(&mut pairs, generated);
            match self.steps[self.cursor].1 {
                _ if self.fates[self.cursor] != Fate::Kept => {}
                Step::Move(each) => self.copy(&mut pairs, each, true, generated),
                Step::Instruction(instruction) => {
                    let results = operands(instruction, generated).filter(|operand| operand.0 != Role::Use);
                    results.for_each(|(_, place, value)| self.add(&mut pairs, place, value));
                }
            }
            self.cursor += 1;
        }
        self.pairs = pairs;
    }

    /// Finds what holds before the instruction with a location, and what of that holds until it has ended.
    pub fn around(&mut self, location: Location, [before, during]: &mut [Pairs; 2], generated: &Generated<'_, T>) {
        before.clear();
        during.clear();
        let index = location.index().wrapping_sub(self.first_location);
        let Some(&(block, _)) = self.steps.get(index) else { return };
        // The cursor at a block's start may have come there from the end of the block before it.
        if self.cursor <= self.starts[block] || self.cursor > index {
            self.enter(block, generated);
        }
        self.advance(index, generated);
        before.clone_from(&self.pairs);
        self.confirm_uses(before, generated);
        // The epilogue belongs to the last instruction.
        let exit = generated.selection.blocks[block].exit;
        if index + 1 < self.end_of(block) || !matches!(exit, Exit::Return | Exit::SiblingCall) {
            during.clone_from(before);
            self.destroy(during, generated);
        }
    }
}

fn operands<T: Target>(
    instruction: Instruction,
    Generated { selection, allocation, .. }: &Generated<'_, T>,
) -> impl Iterator<Item = (Role, Place, Virtual)> {
    let (operands, places) =
        (&selection.program.operands[instruction.operands()], &allocation.places[instruction.operands()]);
    operands.iter().zip(places).map(|(operand, &place)| (operand.role, place, operand.value))
}

/// Whether the allocator may have exchanged the places of two operands.
fn is_commutative<T: Target>(instruction: Instruction, generated: &Generated<'_, T>) -> bool {
    operands(instruction, generated).any(|operand| operand.0 == Role::CommutativeDef)
}

/// Drops what a place held. A vector also fills the spill slots after its own.
fn overwrite<T: Target>(pairs: &mut Pairs, place: Place, value: Virtual, generated: &Generated<'_, T>) {
    let values = &generated.selection.program.values;
    let widest = (generated.selection.frame.vector_bytes / 8).max(1);
    let slots = |value| values.get(value).map_or(widest, |data| data.slots.into());
    pairs.retain(|&(other, held)| match (place, other) {
        (Place::Slot(ours), Place::Slot(theirs)) => {
            ours.0 + slots(value) <= theirs.0 || theirs.0 + slots(held) <= ours.0
        }
        _ => other != place,
    });
}
