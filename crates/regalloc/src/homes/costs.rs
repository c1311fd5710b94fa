//! What it costs to keep a register for a value: the instructions that would displace it, and the lack of room.

use super::CLASSES;
use crate::bundles::Bundles;
use crate::liveness::{Liveness, Span};
use crate::{Class, Constraint, Program, Register, RegisterSet, Registers, Virtual};
use tinsmith_graph::{Block, IdVec, Loop};

/// A displaced value is stored and reloaded, although one store at its definition often serves for all.
const DISPLACEMENT_COST: f32 = 1.5;
/// Sets of fixed registers beyond this many are lumped with the last.
const FIXED_SETS: usize = 3;

/// How often a value is displaced from a register.
#[derive(Clone, Copy, Default)]
pub struct Displacements {
    pub by_calls: f32,
    by_fixed_set: [f32; FIXED_SETS],
}

/// Running totals of frequency, in double precision so that a cold call shows after a hot loop.
#[derive(Clone, Copy, Default)]
struct Totals {
    calls: f64,
    fixed_sets: [f64; FIXED_SETS],
}

#[derive(Default)]
pub struct Costs {
    /// The leaders of the bundles that can get a home.
    pub candidates: Vec<Virtual>,
    /// For each position, how many calls and other instructions with fixed operands come before it.
    sites_before: Vec<u32>,
    /// The totals over the first so many of those.
    totals: Vec<Totals>,
    fixed_sets: [RegisterSet; FIXED_SETS],
    fixed_sites: Vec<(u32, RegisterSet)>,
    /// For each class and position, how many more registers can be homes.
    room: [Vec<i16>; 2],
    changes: Vec<[i32; 4]>,
    /// For each class and loop, the nearest loop at or around it that has more live values than registers.
    crowded: [IdVec<Loop, Loop>; 2],
    any_crowded: [bool; 2],
    /// The first position and block of each run of blocks with the same innermost loop.
    runs: Vec<(u32, Block)>,
}

impl Costs {
    pub fn compute(&mut self, program: &Program, registers: Registers, liveness: &Liveness, bundles: &Bundles) {
        self.find_sites(program);
        self.count_live_values(program, liveness, bundles);
        self.find_room(program, registers);
    }

    fn find_sites(&mut self, program: &Program) {
        self.sites_before.clear();
        self.totals.clear();
        self.fixed_sites.clear();
        self.runs.clear();
        self.fixed_sets = Default::default();
        let mut totals = Totals::default();
        self.totals.push(totals);
        for (block, data) in program.blocks.entries() {
            if self.runs.last().is_none_or(|run| program.blocks[run.1].innermost_loop != data.innermost_loop) {
                self.runs.push((program.start(block), block));
            }
            for (position, &instruction) in program.instructions_of(block) {
                self.sites_before.push(self.totals.len() as u32 - 1);
                // The entry defines the parameters and a return reads the results; nothing crosses either.
                let is_crossed = position > 0 && (position + 1 < program.exit(block) || data.edges.len() > 0);
                if instruction.is_call {
                    totals.calls += f64::from(data.cost());
                } else if instruction.has_fixed && is_crossed {
                    let fixed = program.operands[instruction.operands()].iter().filter_map(|operand| {
                        if let Constraint::Fixed(register) = operand.constraint { Some(register) } else { None }
                    });
                    let fixed: RegisterSet = fixed.collect();
                    let known = self.fixed_sets.iter().position(|&set| set == fixed || set.is_empty());
                    let index = known.unwrap_or(FIXED_SETS - 1);
                    self.fixed_sets[index] |= fixed;
                    totals.fixed_sets[index] += f64::from(data.frequency);
                    self.fixed_sites.push((position, fixed));
                } else {
                    continue;
                }
                self.totals.push(totals);
            }
            self.sites_before.push(self.totals.len() as u32 - 1);
        }
    }

    /// Finds the candidates, and where the number of live values changes: short-lived ones first, then candidates.
    fn count_live_values(&mut self, program: &Program, liveness: &Liveness, bundles: &Bundles) {
        self.candidates.clear();
        self.changes.clear();
        self.changes.resize(program.position_count() + 1, [0; 4]);
        for (value, lifetime) in liveness.lifetimes.entries() {
            if lifetime.hull.start == lifetime.hull.end || lifetime.rough {
                continue;
            }
            let class = program.values[value].class as usize;
            if lifetime.block == Block::NONE {
                liveness.uses_of(value).filter(|each| each.position < program.exit(each.block)).for_each(|each| {
                    self.changes[each.position as usize][class] += 1;
                    self.changes[each.position as usize + 1][class] -= 1;
                });
                continue;
            }
            let leader = bundles.leader(value);
            let is_candidate = lifetime.leaves_block
                || leader != value
                || lifetime.hull.start == program.start(lifetime.block)
                || self.before(lifetime.hull.end - 1).calls > self.before(lifetime.hull.start).calls
                || bundles.members(leader).nth(1).is_some();
            if is_candidate && leader == value {
                self.candidates.push(value);
            }
            for span in liveness.spans(value) {
                self.changes[span.start as usize][class + 2 * usize::from(is_candidate)] += 1;
                self.changes[span.end as usize][class + 2 * usize::from(is_candidate)] -= 1;
            }
        }
    }

    fn find_room(&mut self, program: &Program, registers: Registers) {
        for class in CLASSES {
            let index = class as usize;
            let (room, crowded) = (&mut self.room[index], &mut self.crowded[index]);
            let count = registers.of_class(class).len() as i32;
            room.clear();
            crowded.reset(program.loops.len(), Loop::NONE);
            self.any_crowded[index] = false;
            if self.candidates.is_empty() && program.loops.is_empty()
                || !program.values.iter().any(|value| value.class == class)
            {
                continue;
            }
            let (mut short_lived, mut long_lived) = (0, 0);
            for (block, data) in program.blocks.entries() {
                let mut peak = 0;
                room.extend(self.changes[program.start(block) as usize..=program.exit(block) as usize].iter().map(
                    |change| {
                        short_lived += change[index];
                        long_lived += change[index + 2];
                        peak = peak.max(short_lived + long_lived);
                        (count - short_lived).max(0) as i16
                    },
                ));
                if peak > count && data.innermost_loop != Loop::NONE {
                    crowded[data.innermost_loop] = data.innermost_loop;
                    self.any_crowded[index] = true;
                }
            }
            for (id, data) in program.loops.entries().rev() {
                if crowded[id] == Loop::NONE && data.parent != Loop::NONE {
                    crowded[id] = crowded[data.parent];
                }
            }
        }
    }

    #[inline]
    fn before(&self, position: u32) -> &Totals {
        &self.totals[self.sites_before[position as usize] as usize]
    }

    pub fn has_crowded_loop(&self, class: Class) -> bool {
        self.any_crowded[class as usize]
    }

    /// The smallest crowded loop around a block, or [`Loop::NONE`].
    #[inline]
    pub fn crowded_loop(&self, program: &Program, class: Class, block: Block) -> Loop {
        self.crowded[class as usize].get(program.blocks[block].innermost_loop).copied().unwrap_or_default()
    }

    /// The parts of a span between the boundaries of loops, each with a block of the same innermost loop.
    pub fn cut_at_loops(&self, span: Span) -> impl Iterator<Item = (Block, Span)> {
        let runs = &self.runs[self.runs.partition_point(|run| run.0 <= span.start) - 1..];
        runs.iter().take_while(move |run| run.0 < span.end).enumerate().map(move |(index, &(start, block))| {
            let end = runs.get(index + 1).map_or(span.end, |next| next.0.min(span.end));
            (block, Span { start: start.max(span.start), end })
        })
    }

    pub fn displacements(&self, spans: impl Iterator<Item = Span>) -> Displacements {
        let mut sum = Displacements::default();
        for span in spans.filter(|span| span.start < span.end) {
            let (before, after) = (self.before(span.start), self.before(span.end - 1));
            sum.by_calls += DISPLACEMENT_COST * (after.calls - before.calls) as f32;
            for (index, total) in sum.by_fixed_set.iter_mut().enumerate() {
                *total += DISPLACEMENT_COST * (after.fixed_sets[index] - before.fixed_sets[index]) as f32;
            }
        }
        sum
    }

    pub fn displacement_cost(&self, program: &Program, displacements: &Displacements, register: Register) -> f32 {
        let by_sets = self.fixed_sets.iter().zip(displacements.by_fixed_set);
        let by_fixed: f32 = by_sets.filter(|(set, _)| set.contains(register)).map(|(_, cost)| cost).sum();
        by_fixed + if program.call_clobbers.contains(register) { displacements.by_calls } else { 0.0 }
    }

    /// The registers that instructions other than calls insist on.
    pub fn fixed_registers(&self) -> RegisterSet {
        self.fixed_sets.iter().fold(RegisterSet::EMPTY, |all, &set| all | set)
    }

    /// What it costs to displace a value in each block where the others leave no room for it.
    pub fn crowding(&self, program: &Program, class: Class, spans: impl Iterator<Item = Span>) -> f32 {
        let room = &self.room[class as usize];
        let mut cost = 0.0;
        for mut span in spans.filter(|span| room[span.range()].iter().fold(1, |least, &each| each.min(least)) <= 0) {
            while let Some(offset) = room[span.range()].iter().position(|&each| each <= 0) {
                let block = program.block_at(span.start + offset as u32);
                cost += DISPLACEMENT_COST * program.blocks[block].frequency;
                span.start = span.end.min(program.exit(block) + 1);
            }
        }
        cost
    }

    pub fn occupy(&mut self, class: Class, span: Span) {
        self.room[class as usize][span.range()].iter_mut().for_each(|room| *room -= 1);
    }

    pub fn reserve_fixed_registers(&self, reserved: &mut [RegisterSet]) {
        for &(position, fixed) in &self.fixed_sites {
            reserved[position as usize] |= fixed;
        }
    }
}
