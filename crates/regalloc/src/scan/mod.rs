//! The linear scan: one walk over the blocks, which tracks what each register holds.
//!
//! A live value is in at most one register, and in its slot unless that register is dirty. Values move only when
//! something forces them to, so a parameter stays where it arrived until a call or a loop comes.

mod blocks;
mod instructions;

use crate::allocation::Resident;
use crate::bundles::Bundles;
use crate::homes::Homes;
use crate::liveness::{Hint, Liveness, Span, Use};
use crate::moves::ParallelMoves;
use crate::spills::{self, Spills};
use crate::{Allocation, Move, Place, Program, Register, RegisterSet, Registers, Virtual};
use std::ops::Range;
use tinsmith_graph::{BitSet, Block, IdVec};

/// How many positions ahead a short-lived value looks for other claims to a register.
const LOOKAHEAD: u32 = 32;
/// How many copies a hint is followed through.
const HINT_DEPTH: usize = 4;
/// A returning block up to this length is taken to be copied, for the paths that need no frame.
const LONGEST_SHARED_EXIT: usize = 4;
/// How often such paths have to be taken to be worth a move on the others.
const LIKELY_EXIT: f32 = 0.25;

/// What the earlier steps found.
#[derive(Clone, Copy)]
pub struct Plan<'a> {
    pub program: &'a Program,
    pub registers: Registers,
    pub liveness: &'a Liveness,
    pub bundles: &'a Bundles,
    pub homes: &'a Homes,
}

#[derive(Clone, Copy)]
struct ValueState {
    register: Option<Register>,
    /// No use before this one is still ahead.
    upcoming: Use,
}

#[derive(Default)]
pub struct Scratch {
    values: IdVec<Virtual, ValueState>,
    /// What the registers hold where each block ends, in `Allocation::residents`.
    exits: IdVec<Block, Range<u32>>,
    parallel: ParallelMoves,
    early_exits: BitSet<Block>,
    votes: IdVec<Virtual, blocks::Votes>,
}

struct Scan<'a> {
    plan: Plan<'a>,
    scratch: &'a mut Scratch,
    spills: &'a mut Spills,
    output: &'a mut Allocation,
    holders: [Virtual; Register::COUNT],
    occupied: RegisterSet,
    dirty: RegisterSet,
    position: u32,
    /// The exit position and the frequency of the block in hand.
    exit: u32,
    frequency: f32,
    /// Whether the function can return through this block with no frame, unless it uses a preserved register.
    leads_to_early_exit: bool,
}

pub fn run(plan: Plan<'_>, scratch: &mut Scratch, spills: &mut Spills, output: &mut Allocation) {
    let program = plan.program;
    scratch
        .values
        .refill(plan.liveness.lifetimes.iter().map(|it| ValueState { register: None, upcoming: it.first_use }));
    scratch.votes.grow(program.values.len(), blocks::Votes::default());
    scratch.exits.clear();
    find_early_exits(plan, &mut scratch.early_exits);
    output.places.clear();
    output.places.resize(program.operands.len(), Place::Constant(Virtual::NONE));
    output.moves.clear();
    output.residents.clear();
    output.entries.clear();
    output.used = plan.homes.opened();
    let mut scan = Scan {
        plan,
        scratch,
        spills,
        output,
        holders: [Virtual::NONE; Register::COUNT],
        occupied: RegisterSet::EMPTY,
        dirty: RegisterSet::EMPTY,
        position: 0,
        exit: 0,
        frequency: 0.0,
        leads_to_early_exit: false,
    };
    for (block, data) in program.blocks.entries() {
        (scan.position, scan.exit, scan.frequency) = (program.start(block), program.exit(block), data.frequency);
        scan.leads_to_early_exit = scan.scratch.early_exits.contains(block);
        scan.enter(block);
        let entry = scan.snapshot();
        scan.output.entries.push(entry);
        for (position, &instruction) in program.instructions_of(block) {
            scan.position = position;
            scan.instruction(instruction);
        }
        let exit = if data.edges.len() == 0 { 0..0 } else { scan.snapshot() };
        scan.scratch.exits.push(exit);
    }
    scan.connect_edges();
}

/// Finds the blocks on a likely path from the entry to a return that meets no call and no loop.
fn find_early_exits(Plan { program, liveness, homes, .. }: Plan<'_>, on_path: &mut BitSet<Block>) {
    on_path.reset(program.blocks.len());
    if homes.opened().is_empty() {
        return;
    }
    let mut leaving = 0.0;
    for (block, data) in program.blocks.entries() {
        let incoming = &liveness.incoming[block];
        let arriving = || incoming.iter().filter(|each| on_path.contains(each.from));
        let is_short_exit = data.edges.len() == 0 && data.instructions.len() <= LONGEST_SHARED_EXIT;
        let is_reached = arriving().count() == incoming.len() || is_short_exit && arriving().count() > 0;
        if is_reached && !program.instructions_of(block).any(|(_, instruction)| instruction.is_call) {
            leaving += arriving()
                .filter(|_| data.edges.len() == 0)
                .map(|each| program.edges[each.edge].frequency)
                .sum::<f32>();
            on_path.insert(block);
        }
    }
    for (block, data) in program.blocks.entries().rev() {
        let goes_on =
            data.edges.len() == 0 || data.edges.into_iter().any(|edge| on_path.contains(program.edges[edge].target));
        if !goes_on || leaving < LIKELY_EXIT {
            on_path.remove(block);
        }
    }
}

impl Scan<'_> {
    #[inline]
    fn register_of(&self, value: Virtual) -> Option<Register> {
        self.scratch.values[value].register
    }

    /// Where a value is read from.
    #[inline]
    fn place_of(&self, value: Virtual) -> Place {
        self.register_of(value).map_or_else(|| self.memory_of(value), Place::Register)
    }

    /// Where a value is when it is in no register.
    #[inline]
    fn memory_of(&self, value: Virtual) -> Place {
        if self.is_constant(value) { Place::Constant(value) } else { spills::slot_of(self.plan.bundles, value) }
    }

    #[inline]
    fn is_constant(&self, value: Virtual) -> bool {
        self.plan.liveness.lifetimes[value].block == Block::NONE
    }

    #[inline]
    fn bind(&mut self, register: Register, value: Virtual, dirty: bool) {
        debug_assert!(!self.occupied.contains(register) && self.register_of(value).is_none());
        self.holders[register.index()] = value;
        self.scratch.values[value].register = Some(register);
        self.occupied |= register;
        self.output.used |= register;
        if dirty {
            self.dirty |= register;
        }
    }

    /// Forgets what an occupied register holds.
    #[inline]
    fn release(&mut self, register: Register) {
        self.scratch.values[self.holders[register.index()]].register = None;
        self.occupied -= register;
        self.dirty -= register;
    }

    #[inline]
    fn release_all(&mut self, registers: RegisterSet) {
        (registers & self.occupied).iter().for_each(|register| self.release(register));
    }

    #[inline]
    fn emit(&mut self, value: Virtual, from: Place, to: Register) {
        self.output.moves.push((self.position, Move { value, from, to: Place::Register(to) }));
    }

    /// Makes sure that the value in a register is also in its slot.
    fn clean(&mut self, register: Register) {
        if self.dirty.contains(register) {
            let value = self.holders[register.index()];
            let store = Move { value, from: Place::Register(register), to: self.memory_of(value) };
            self.output.moves.push((self.position, store));
            self.spills.note_store(value, self.frequency);
            self.dirty -= register;
        }
    }

    #[inline]
    fn snapshot(&mut self) -> Range<u32> {
        let start = self.output.residents.len() as u32;
        for register in self.occupied.iter() {
            let resident =
                Resident { value: self.holders[register.index()], register, dirty: self.dirty.contains(register) };
            self.output.residents.push(resident);
        }
        start..self.output.residents.len() as u32
    }

    /// The position of a value's next use after the instruction in hand, if that is in this block.
    #[inline]
    fn next_use_here(&mut self, value: Virtual) -> Option<u32> {
        self.next_use(value).filter(|&next| next <= self.exit)
    }

    /// The position of a value's next use after the instruction in hand, in the linear order.
    #[inline]
    fn next_use(&mut self, value: Virtual) -> Option<u32> {
        let upcoming = &mut self.scratch.values[value].upcoming;
        loop {
            let each = self.plan.liveness.uses.get(*upcoming)?;
            if each.position > self.position {
                return Some(each.position);
            }
            *upcoming = each.next;
        }
    }

    /// Whether a register should go on holding a value at a position.
    #[inline]
    fn is_wanted(&self, value: Virtual, position: u32) -> bool {
        if self.is_constant(value) {
            self.plan.homes.of(value, position).is_some()
        } else {
            self.plan.liveness.is_live(value, position)
        }
    }

    /// Whether a value outlives the instruction in hand.
    #[inline(always)]
    fn survives(&mut self, value: Virtual) -> bool {
        if self.is_constant(value) {
            self.constant_survives(value)
        } else {
            self.plan.liveness.is_live(value, self.position + 1)
        }
    }

    fn constant_survives(&mut self, value: Virtual) -> bool {
        self.is_wanted(value, self.position + 1) || self.next_use_here(value).is_some()
    }

    /// The registers that cost nothing more to use.
    #[inline]
    fn paid_for(&self) -> RegisterSet {
        self.plan.registers.allocatable - (self.plan.registers.preserved - self.output.used)
    }

    /// The register where a later copy or fixed operand wants a value.
    #[inline]
    fn hint(&self, mut value: Virtual) -> Option<Register> {
        for _ in 0..HINT_DEPTH {
            match self.plan.liveness.lifetimes[value].hint {
                Hint::None => break,
                Hint::Register(register) => return Some(register),
                Hint::SameAs(other) => value = other,
            }
            if let Some(home) = self.plan.homes.of(value, self.plan.liveness.lifetimes[value].hull.start) {
                return Some(home);
            }
        }
        None
    }

    /// An empty register outside `excluded` for a value that is needed from the position `from`, if there is one.
    #[inline(always)]
    fn free_register(&self, value: Virtual, from: u32, excluded: RegisterSet, liked: RegisterSet) -> Option<Register> {
        let mut free = self.plan.registers.of_class(self.plan.program.values[value].class) - self.occupied - excluded;
        if self.leads_to_early_exit && !(free - self.plan.registers.preserved).is_empty() {
            free -= self.plan.registers.preserved;
        }
        if let Some(home) = self.plan.homes.of(value, from).filter(|&home| free.contains(home)) {
            return Some(home);
        }
        let hull = self.plan.liveness.lifetimes[value].hull;
        let last = hull.end.saturating_sub(1).clamp(from, self.exit.min(from + LOOKAHEAD).max(from));
        // The claim at the last use is often this value's own.
        let reserved = self.plan.homes.reserved(Span { start: from, end: last });
        if let Some(hint) = self.hint(value).filter(|&hint| (free - reserved).contains(hint)) {
            return Some(hint);
        }
        let cheap = free & self.paid_for();
        let unclaimed = cheap - reserved - self.plan.homes.reserved(Span { start: last, end: last + 1 });
        let volatile = unclaimed - self.plan.registers.preserved;
        [unclaimed & liked, volatile, unclaimed, cheap, free].into_iter().find_map(RegisterSet::lowest)
    }

    /// Empties a register outside `excluded` for a value, if need be by evicting another.
    #[inline(always)]
    fn take_register(&mut self, value: Virtual, from: u32, excluded: RegisterSet, liked: RegisterSet) -> Register {
        if let Some(home) = self.plan.homes.of(value, from)
            && (self.occupied - self.dirty - excluded).contains(home)
            && self.next_use_here(self.holders[home.index()]).is_none()
        {
            self.release(home);
        }
        self.free_register(value, from, excluded, liked).unwrap_or_else(|| self.evict(value, excluded))
    }

    #[inline(never)]
    fn evict(&mut self, value: Virtual, excluded: RegisterSet) -> Register {
        let candidates = self.plan.registers.of_class(self.plan.program.values[value].class) - excluded;
        let victim = candidates.iter().min_by_key(|&register| self.eviction_cost(register));
        let victim = victim.expect("an instruction needs no more registers than there are");
        self.clean(victim);
        self.release(victim);
        victim
    }

    /// Lowest for a value that this block is done with and that has no home. Otherwise the farthest use goes first.
    fn eviction_cost(&mut self, register: Register) -> u32 {
        const NEAR: u32 = 64;
        let value = self.holders[register.index()];
        let store = if self.dirty.contains(register) { NEAR / 4 } else { 0 };
        let is_home = self.plan.homes.of(value, self.position).is_some();
        match self.next_use_here(value) {
            None => store + if is_home { 2 * NEAR } else { 0 },
            Some(next) if self.is_constant(value) => 2 * NEAR - (next - self.position).min(NEAR),
            Some(next) => store + u32::from(is_home) + 3 * NEAR - (next - self.position).min(NEAR),
        }
    }
}
