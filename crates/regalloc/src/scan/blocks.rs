//! Decides what the registers hold where a block starts, and adds the moves that make it so on each edge.
//!
//! A block with one predecessor goes on as that one ended. A join follows its hottest predecessor. A loop header
//! cannot know what its back edges will bring, so it has every value at home, or in its slot if it has none.

use super::Scan;
use crate::allocation::Resident;
use crate::program::SIZE_COST;
use crate::{Move, Place, Register, RegisterSet, Virtual};
use tinsmith_graph::{Block, Edge, Incoming};

/// What the predecessors of a join have done with a value. All default between two blocks.
#[derive(Clone, Copy, Default)]
pub struct Votes {
    /// How many of them have it in a register, and the frequency of their edges.
    count: u32,
    frequency: f32,
    registers: RegisterSet,
    dirty: bool,
}

impl Scan<'_> {
    #[inline]
    pub(super) fn enter(&mut self, block: Block) {
        match self.plan.liveness.incoming[block] {
            [] => {}
            [only] => {
                self.inherit(only.from, block);
                self.place_params(block, only);
            }
            _ if self.plan.liveness.is_header(block) => self.enter_header(block),
            _ => self.enter_join(block),
        }
    }

    /// Whether a value is live into the block in hand, and not one of its parameters.
    #[inline]
    fn flows_in(&self, value: Virtual, block: Block, start: u32) -> bool {
        self.plan.liveness.lifetimes[value].block != block && self.is_wanted(value, start)
    }

    #[inline]
    fn inherit(&mut self, from: Block, block: Block) {
        if from.0 + 1 == block.0 {
            for register in self.occupied.iter() {
                if !self.is_wanted(self.holders[register.index()], self.position) {
                    self.release(register);
                }
            }
            return;
        }
        self.release_all(self.occupied);
        for index in self.scratch.exits[from].clone() {
            let Resident { value, register, dirty } = self.output.residents[index as usize];
            if self.is_wanted(value, self.position) {
                self.bind(register, value, dirty);
            }
        }
    }

    /// Visits what the earlier predecessors of a block leave in registers.
    fn for_each_arrival(&mut self, block: Block, mut visit: impl FnMut(&mut Votes, Resident, f32)) {
        for incoming in self.plan.liveness.incoming[block].iter().take_while(|incoming| incoming.from < block) {
            let frequency = self.plan.program.edges[incoming.edge].frequency + SIZE_COST;
            for &resident in self.output.residents(&self.scratch.exits[incoming.from]) {
                visit(&mut self.scratch.votes[resident.value], resident, frequency);
            }
        }
    }

    fn count_votes(&mut self, block: Block) {
        self.release_all(self.occupied);
        self.for_each_arrival(block, |votes, resident, frequency| {
            votes.count += 1;
            votes.frequency += frequency;
            votes.registers |= resident.register;
            votes.dirty |= resident.dirty;
        });
    }

    fn clear_votes(&mut self, block: Block) {
        self.for_each_arrival(block, |votes, _, _| *votes = Votes::default());
    }

    fn enter_header(&mut self, block: Block) {
        self.count_votes(block);
        let program = self.plan.program;
        let last = program.loops.get(program.blocks[block].innermost_loop).map_or(block, |around| around.last);
        let loop_end = program.exit(last);
        // The first instruction's uses count too.
        self.position -= 1;
        for &(value, home) in self.plan.homes.at_header(block) {
            if self.plan.liveness.lifetimes[value].block == block {
                self.bind_param(home, value);
            } else if self.register_of(value).is_none()
                && (self.scratch.votes[value].count > 0 || self.next_use(value).is_some_and(|next| next <= loop_end))
            {
                self.bind(home, value, self.scratch.votes[value].dirty);
            }
        }
        self.position += 1;
        self.clear_votes(block);
    }

    fn enter_join(&mut self, block: Block) {
        self.count_votes(block);
        let incoming = &self.plan.liveness.incoming[block];
        let frequency = |each: &Incoming| self.plan.program.edges[each.edge].frequency + SIZE_COST;
        let total: f32 = incoming.iter().map(frequency).sum();
        let hottest = *incoming.iter().max_by(|a, b| frequency(a).total_cmp(&frequency(b))).expect("a join has edges");
        // Values on which the predecessors agree go first, so that the others cannot take their registers.
        for agreed in [true, false] {
            for index in self.scratch.exits[hottest.from].clone() {
                let Resident { value, register, .. } = self.output.residents[index as usize];
                let votes = self.scratch.votes[value];
                let unanimous = votes.count as usize == incoming.len();
                if agreed != (unanimous && votes.registers.len() == 1) || !self.is_wanted(value, self.position) {
                    continue;
                }
                let home = if agreed { None } else { self.plan.homes.of(value, self.position) };
                let majority = if home.is_some() { 0.5 } else { 0.8 };
                let is_free = |register: &Register| !self.occupied.contains(*register);
                let home = home.filter(|&home| votes.registers.contains(home)).filter(is_free);
                if let Some(register) = home.or(Some(register).filter(is_free))
                    && (unanimous || votes.frequency >= majority * total)
                {
                    self.bind(register, value, votes.dirty);
                }
            }
        }
        self.clear_votes(block);
        self.place_params(block, hottest);
    }

    #[inline]
    fn place_params(&mut self, block: Block, hottest: Incoming) {
        let Self { plan, position, .. } = *self;
        for (index, (param, arg)) in plan.program.bindings(hottest.edge).enumerate() {
            if !plan.liveness.is_live(param, position) {
                continue;
            }
            debug_assert_eq!(plan.liveness.lifetimes[param].block, block);
            let arriving =
                self.output.residents(&self.scratch.exits[hottest.from]).iter().find(|each| each.value == arg);
            let home = plan.homes.of(param, position);
            if home.is_none() && self.is_cheaper_in_slot(block, index, param) {
                continue;
            }
            let is_free = |register: &Register| !self.occupied.contains(*register);
            let unmoved = arriving.map(|each| each.register).filter(is_free);
            let anywhere = || self.free_register(param, position, RegisterSet::EMPTY, RegisterSet::EMPTY);
            if let Some(register) = home.filter(is_free).or(unmoved).or_else(anywhere) {
                self.bind_param(register, param);
            }
        }
    }

    /// Weighs the stores that a parameter's edges would need against the loads, for one that has no home.
    fn is_cheaper_in_slot(&self, block: Block, index: usize, param: Virtual) -> bool {
        let (mut in_slot, mut in_register) = (0.0, 0.0);
        for incoming in &self.plan.liveness.incoming[block] {
            let (arg, frequency) =
                (self.plan.program.args(incoming.edge)[index], self.plan.program.edges[incoming.edge].frequency);
            let arriving =
                self.output.residents(&self.scratch.exits[incoming.from]).iter().find(|each| each.value == arg);
            let is_stored = self.memory_of(arg) == self.memory_of(param) && arriving.is_none_or(|each| !each.dirty);
            in_slot += if is_stored { 0.0 } else { frequency };
            in_register += if arriving.is_some() { 0.0 } else { frequency };
        }
        let first_use = self.plan.liveness.uses_of(param).next().filter(|each| each.position < self.exit);
        let is_stored_later = self.plan.liveness.is_live(param, self.exit);
        in_slot + first_use.map_or(0.0, |_| self.frequency)
            <= in_register + if is_stored_later { 0.9 * self.frequency } else { 0.0 }
    }

    fn bind_param(&mut self, register: Register, param: Virtual) {
        self.bind(register, param, true);
        self.spills.note_definition(param, register);
    }

    pub(super) fn connect_edges(&mut self) {
        let Self { plan, .. } = *self;
        self.output.edge_moves.clear();
        self.output.edges.reset(plan.program.edges.len(), 0..0);
        for (block, data) in plan.program.blocks.entries() {
            let mut is_restored = false;
            for edge in data.edges {
                let start = self.output.edge_moves.len() as u32;
                let target = plan.program.edges[edge].target;
                if plan.liveness.incoming[target].len() > 1 || !plan.program.params(target).is_empty() {
                    if !std::mem::replace(&mut is_restored, true) {
                        self.restore_exit(block);
                    }
                    self.connect(edge, target);
                }
                self.output.edges[edge] = start..self.output.edge_moves.len() as u32;
            }
        }
    }

    fn restore_exit(&mut self, block: Block) {
        self.release_all(self.occupied);
        for index in self.scratch.exits[block].clone() {
            let Resident { value, register, dirty } = self.output.residents[index as usize];
            self.bind(register, value, dirty);
        }
    }

    fn connect(&mut self, edge: Edge, target: Block) {
        let Self { plan, .. } = *self;
        let (start, frequency) = (plan.program.start(target), plan.program.edges[edge].frequency);
        let (mut filled, mut may_stay_dirty) = (RegisterSet::EMPTY, RegisterSet::EMPTY);
        for index in self.output.entries[target].clone() {
            let Resident { value, register, dirty } = self.output.residents[index as usize];
            filled |= register;
            if plan.liveness.lifetimes[value].block != target {
                self.scratch.parallel.add(value, self.place_of(value), Place::Register(register));
                may_stay_dirty |= self.register_of(value).filter(|_| dirty).map_or(RegisterSet::EMPTY, Into::into);
            }
        }
        for register in (self.dirty - may_stay_dirty).iter() {
            let value = self.holders[register.index()];
            if self.flows_in(value, target, start) {
                self.scratch.parallel.add(value, Place::Register(register), self.memory_of(value));
                self.spills.note_store(value, frequency);
            }
        }
        for (param, arg) in plan.program.bindings(edge).filter(|&(param, _)| plan.liveness.is_live(param, start)) {
            let to = self.spills.defined_in(param).map_or_else(|| self.memory_of(param), Place::Register);
            if to == self.memory_of(arg) {
                if !self.register_of(arg).is_some_and(|register| self.dirty.contains(register)) {
                    continue;
                }
                self.spills.note_store(arg, frequency);
            }
            self.scratch.parallel.add(arg, self.place_of(arg), to);
        }
        let usable = self.paid_for();
        let (moves, used) = (&mut self.output.edge_moves, &mut self.output.used);
        self.scratch.parallel.resolve(plan.program, usable, usable - filled, |each: Move| {
            if let Place::Register(register) = each.to {
                *used |= register;
            }
            moves.push(each);
        });
    }
}
