//! Improves each block once its registers are known, with the patterns of a target.
//!
//! The instructions still to examine are a worklist, which starts as the whole block. The first is offered to the
//! patterns for its opcode. If none applies it is done. Otherwise all that the pattern changed goes back on the
//! worklist. A pattern must make the block shorter or cheaper, so that this ends.
//!
//! ```text
//! | done             | gap left by removals | worklist           |
//!     before(2) before(1)                     current  later ...
//! ```

use crate::body::{Body, Located};
use crate::frame::Frame;
use crate::select::Exit;
use crate::traps::Hazard;
use crate::{Register, RegisterSet, Target};
use tinsmith_ir::{Block, IdVec};
use tinsmith_regalloc::Allocation;

/// How many instructions a search looks at, in either direction.
const LONGEST_SEARCH: usize = 16;
/// How many kinds of instruction a target may have.
const MOST_OPCODES: usize = 512;

/// A rewrite that ends at one instruction.
pub struct Pattern<I> {
    /// Its name in the statistics.
    pub name: &'static str,
    /// The opcodes that the instruction can have.
    pub opcodes: &'static [u16],
    /// Makes the rewrite if it applies.
    pub apply: fn(&mut Window<'_, I>) -> Option<()>,
}

/// What an instruction may read and change. What it changes in part, it also reads.
#[derive(Clone, Copy, Debug, Default)]
#[expect(missing_docs)]
pub struct Footprint {
    pub reads: RegisterSet,
    pub writes: RegisterSet,
    pub reads_memory: bool,
    pub writes_memory: bool,
}

impl Footprint {
    /// For an instruction that no pattern is to look past.
    pub const ANYTHING: Self =
        Self { reads: RegisterSet::ALL, writes: RegisterSet::ALL, reads_memory: true, writes_memory: true };

    /// For a call that may read these registers.
    pub fn of_call<T: Target>(reads: RegisterSet) -> Self {
        Self { reads, writes: RegisterSet::ALL - T::PRESERVED, ..Self::ANYTHING }
    }

    /// Whether the two instructions give the same results in either order, the flags aside.
    #[inline]
    pub fn commutes_with(self, other: Self) -> bool {
        let disturbs = |first: Self, second: Self| {
            !(first.writes & (second.reads | second.writes)).is_empty()
                || first.writes_memory && (second.reads_memory || second.writes_memory)
        };
        !disturbs(self, other) && !disturbs(other, self)
    }
}

/// What the searches of a [`Window`] need to know of an instruction.
pub trait Inspect: Copy + PartialEq {
    /// Its registers and memory.
    fn footprint(&self) -> Footprint;
    /// Whether it tests the condition flags.
    fn reads_flags(&self) -> bool;
    /// Whether it changes the condition flags.
    fn writes_flags(&self) -> bool;
}

/// A block, seen from the instruction in hand.
pub struct Window<'a, I> {
    /// The function's frame.
    pub frame: &'a Frame,
    insts: &'a mut [Located<I>],
    /// The block before this one, if its branch is the only way here.
    predecessor: &'a [Located<I>],
    /// The registers that matter after the block.
    live_out: &'a dyn Fn() -> RegisterSet,
    done: usize,
    current: usize,
    /// How many of the instructions that are done have to be examined again.
    reopened: usize,
}

impl<I: Copy> Window<'_, I> {
    /// The instruction in hand.
    #[inline]
    pub fn current(&self) -> I {
        self.insts[self.current].inst
    }

    /// The instruction of this block that is `distance` before the one in hand.
    #[inline]
    pub fn before(&self, distance: usize) -> Option<I> {
        Some(self.insts[self.done.checked_sub(distance)?].inst)
    }

    /// The instructions after the one in hand, as far as a search goes.
    #[inline]
    pub fn later(&self) -> impl Iterator<Item = &I> {
        self.insts[self.current + 1..].iter().take(LONGEST_SEARCH).map(|each| &each.inst)
    }

    /// Replaces the instruction in hand.
    pub fn replace(&mut self, inst: I) -> Option<()> {
        self.insts[self.current].inst = inst;
        Some(())
    }

    /// Removes the instruction in hand.
    pub fn remove(&mut self) -> Option<()> {
        self.current += 1;
        Some(())
    }

    /// Replaces an earlier instruction.
    pub fn replace_before(&mut self, distance: usize, inst: I) -> &mut Self {
        self.insts[self.done - distance].inst = inst;
        self.reopened = self.reopened.max(distance);
        self
    }

    /// Removes an earlier instruction, which brings those before it closer.
    pub fn remove_before(&mut self, distance: usize) -> &mut Self {
        self.insts.copy_within(self.done - distance + 1..self.done, self.done - distance);
        (self.done, self.reopened) = (self.done - 1, self.reopened.max(distance) - 1);
        self
    }

    #[inline]
    fn sees_end(&self) -> bool {
        self.insts.len() - self.current <= LONGEST_SEARCH + 1
    }
}

impl<I: Inspect> Window<'_, I> {
    /// Whether nothing reads what a register holds after the instruction in hand.
    pub fn is_dead(&self, register: Register) -> bool {
        match self.later().map(I::footprint).find(|each| (each.reads | each.writes).contains(register)) {
            Some(next) => !next.reads.contains(register),
            None => self.sees_end() && !(self.live_out)().contains(register),
        }
    }

    /// Whether `accepts` holds for each instruction that tests the flags which the one in hand leaves.
    #[inline]
    pub fn are_flags_tested_only_by(&self, accepts: impl Fn(&I) -> bool) -> bool {
        for inst in self.later() {
            if inst.reads_flags() && !accepts(inst) {
                return false;
            } else if inst.writes_flags() {
                return true;
            }
        }
        self.sees_end()
    }

    /// Whether the instruction in hand is free to change the flags.
    #[inline]
    pub fn are_flags_dead(&self) -> bool {
        self.are_flags_tested_only_by(|_| false)
    }

    /// Whether an instruction could move past all that is between the one in hand and the one `distance` before it.
    pub fn can_cross(&self, inst: &I, distance: usize) -> bool {
        let footprint = inst.footprint();
        self.insts[self.done + 1 - distance..self.done]
            .iter()
            .all(|each| each.hazard == Hazard::NONE && each.inst.footprint().commutes_with(footprint))
    }
}

/// `cmp a, b; branch; cmp a, b` → `cmp a, b; branch`
pub fn repeated_comparison<I: Inspect>(window: &mut Window<'_, I>) -> Option<()> {
    let comparison = window.current();
    let earlier = || window.predecessor.iter().chain(&window.insts[..window.done]).rev().map(|each| &each.inst);
    let (distance, setter) = earlier().take(LONGEST_SEARCH).enumerate().find(|(_, inst)| inst.writes_flags())?;
    let is_unchanged = |inst: &I| inst.footprint().commutes_with(comparison.footprint());
    (*setter == comparison && earlier().take(distance).all(is_unchanged)).then(|| window.remove())?
}

/// What the peephole pass has done.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    /// The instructions that it was given. One that expands to several counts once, and frames and jumps not at all.
    pub instructions_before: u64,
    /// The instructions that it left.
    pub instructions_after: u64,
    /// The name of each of the target's patterns, and how often it applied.
    pub patterns: Vec<(&'static str, u64)>,
}

impl Statistics {
    /// Adds the counts for other functions.
    pub fn add(&mut self, other: &Self) {
        self.instructions_before += other.instructions_before;
        self.instructions_after += other.instructions_after;
        self.patterns.resize(other.patterns.len().max(self.patterns.len()), ("", 0));
        self.patterns.iter_mut().zip(&other.patterns).for_each(|(ours, theirs)| *ours = (theirs.0, ours.1 + theirs.1));
    }
}

/// The engine, with the patterns of one target.
pub struct Peephole {
    /// What it has done so far.
    pub statistics: Statistics,
    /// For each opcode, a bit for each of its patterns.
    patterns_by_opcode: [u16; MOST_OPCODES],
    /// How many edges lead to each block, and where the last is from.
    ways_in: IdVec<Block, (u32, Block)>,
}

impl Peephole {
    /// An engine for `T`.
    pub fn new<T: Target>() -> Self {
        const { assert!(T::PATTERNS.len() <= u16::BITS as usize) };
        let mut patterns_by_opcode = [0; MOST_OPCODES];
        for (index, pattern) in T::PATTERNS.iter().enumerate() {
            pattern.opcodes.iter().for_each(|&opcode| patterns_by_opcode[usize::from(opcode)] |= 1 << index);
        }
        let patterns = T::PATTERNS.iter().map(|pattern| (pattern.name, 0)).collect();
        let statistics = Statistics { patterns, ..Statistics::default() };
        Self { statistics, patterns_by_opcode, ways_in: IdVec::default() }
    }

    /// Counts the instructions of a function that is not to be improved.
    pub(crate) fn skip<T: Target>(&mut self, body: &Body<T>) {
        self.statistics.instructions_before += body.insts.len() as u64;
        self.statistics.instructions_after += body.insts.len() as u64;
    }

    /// Runs after shrink-wrapping, since a prologue on an edge does not keep the flags.
    pub(crate) fn run<T: Target>(&mut self, body: &mut Body<T>, frame: &Frame, allocation: &Allocation) {
        self.ways_in.reset(body.blocks.len(), (0, Block::NONE));
        for block in body.blocks.ids() {
            for successor in body.successors(block) {
                self.ways_in[successor.block] = (self.ways_in[successor.block].0 + 1, block);
            }
        }
        let Body { insts, blocks, successors, .. } = body;
        for block in blocks.ids() {
            let range = blocks[block].insts.clone();
            let (earlier, rest) = insts.split_at_mut(range.start);
            let predecessor = match self.ways_in[block] {
                (1, from) if from < block && blocks[from].exit == Exit::Branch => {
                    earlier.get(blocks[from].insts.clone())
                }
                _ => None,
            };
            let live_out = || {
                let successors = successors[blocks[block].successors.clone()].iter();
                successors.fold(RegisterSet::EMPTY, |live, each| live | allocation.registers_at_start(each.block))
            };
            let length = self.improve::<T>(&mut rest[..range.len()], predecessor.unwrap_or(&[]), &live_out, frame);
            blocks[block].insts.end = range.start + length;
        }
    }

    /// Improves one block, and returns its new length.
    #[inline]
    pub fn improve<T: Target>(
        &mut self,
        insts: &mut [Located<T::Inst>],
        predecessor: &[Located<T::Inst>],
        live_out: &dyn Fn() -> RegisterSet,
        frame: &Frame,
    ) -> usize {
        let mut window = Window { frame, insts, predecessor, live_out, done: 0, current: 0, reopened: 0 };
        'worklist: while let Some(next) = window.insts.get(window.current) {
            let mut candidates = self.patterns_by_opcode[usize::from(T::opcode(&next.inst))];
            while candidates != 0 {
                let index = candidates.trailing_zeros() as usize;
                if (T::PATTERNS[index].apply)(&mut window).is_some() {
                    self.statistics.patterns[index].1 += 1;
                    let count = std::mem::take(&mut window.reopened);
                    (window.done, window.current) = (window.done - count, window.current - count);
                    window.insts.copy_within(window.done..window.done + count, window.current);
                    continue 'worklist;
                }
                candidates &= candidates - 1;
            }
            if window.done < window.current {
                window.insts[window.done] = window.insts[window.current];
            }
            (window.done, window.current) = (window.done + 1, window.current + 1);
        }
        self.statistics.instructions_before += window.insts.len() as u64;
        self.statistics.instructions_after += window.done as u64;
        window.done
    }
}
