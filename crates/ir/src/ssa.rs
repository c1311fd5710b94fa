//! Turns variables that are assigned many times into pruned SSA.
//!
//! ```text
//! block0: set x, 1; brnz c, block1, block2        block0: brnz c, block1, block2(1)
//! block1: set x, 2; jump block2              →    block1: jump block2(2)
//! block2: return (get x)                          block2(x): return x
//! ```
//!
//! A variable can need a parameter only in the iterated dominance frontier of its assignments. It gets one only when
//! a read reaches there, so no liveness analysis is needed, and the work is not multiplied by the number of blocks.
//! A variable that is read before any assignment is zero.

use crate::analysis::Analyses;
use crate::{Block, Function, Graph, Id, IdVec, Opcode, Type, Value, Variable};
use tinsmith_graph::{Cfg, Dominators, Frontiers, Groups};

/// What one block does with the variable in hand.
#[derive(Clone, Copy, Default)]
struct BlockState {
    /// The fields below are for this variable, and stale for any other.
    variable: Variable,
    /// The value assigned last in the block.
    assigned: Value,
    is_join: bool,
    /// The parameter of a join, once a read has reached it.
    param: Value,
}

/// SSA construction, with memory that is reused between functions.
///
/// Either call [`Self::remove_variables`], or report each access yourself between [`Self::start`] and
/// [`Self::finish`], with each block's accesses together and in order.
#[derive(Default)]
pub struct SsaBuilder {
    /// Each variable's latest assignment or unresolved read.
    latest: IdVec<Variable, (Block, Value)>,
    assignments: Vec<(Variable, (Block, Value))>,
    /// Reads that no assignment precedes in their block.
    reads: Vec<(Variable, (Block, Value))>,
    assignments_by_variable: Groups<Variable, (Block, Value)>,
    reads_by_variable: Groups<Variable, (Block, Value)>,
    frontiers: Frontiers,
    resolver: Resolver,
}

impl SsaBuilder {
    /// Replaces every `get_variable` and `set_variable`, and empties the blocks that the entry does not reach.
    /// `analyses` must be fresh or for this function.
    pub fn remove_variables(&mut self, function: &mut Function, variable_count: usize, analyses: &mut Analyses) {
        self.start(variable_count);
        let cfg = analyses.cfg(function);
        for block in function.blocks() {
            if !cfg.is_reachable(block) {
                function.clear_block(block);
            }
            let mut cursor = function.first(block);
            while let Some(inst) = cursor {
                cursor = function.next(inst);
                let node = function[inst];
                if node.op == Opcode::GetVariable {
                    self.read(function, node.variable(), block, inst);
                } else if node.op == Opcode::SetVariable {
                    self.assign(node.variable(), block, node.first());
                    function.remove(inst);
                }
            }
        }
        self.finish(function, analyses);
        function.resolve_all();
    }

    /// Begins a function with this many variables.
    pub fn start(&mut self, variable_count: usize) {
        self.latest.reset(variable_count, (Block::NONE, Value::NONE));
        self.assignments.clear();
        self.reads.clear();
        self.resolver.added.clear();
    }

    /// The assignments that have been noted: each variable, with the block and the value.
    pub fn assignments(&self) -> &[(Variable, (Block, Value))] {
        &self.assignments
    }

    /// The parameters that [`Self::finish`] has added, each with its variable.
    pub fn added_params(&self) -> &[(Variable, Value)] {
        &self.resolver.added
    }

    /// Notes an assignment in a reachable block.
    #[inline]
    pub fn assign(&mut self, variable: Variable, block: Block, value: Value) {
        self.latest[variable] = (block, value);
        self.assignments.push((variable, (block, value)));
    }

    /// Removes `inst` from its reachable block. By the end of [`Self::finish`] it forwards to the variable's value.
    #[inline]
    pub fn read(&mut self, function: &mut Function, variable: Variable, block: Block, inst: Value) {
        function.remove(inst);
        match self.latest[variable] {
            (latest_block, value) if latest_block == block => function.forward(inst, value),
            _ => {
                self.latest[variable] = (block, inst);
                self.reads.push((variable, (block, inst)));
            }
        }
    }

    /// Adds the block parameters, and forwards the remaining reads. Their uses are left to resolve.
    pub fn finish(&mut self, function: &mut Function, analyses: &mut Analyses) {
        if self.reads.is_empty() {
            return;
        }
        self.assignments_by_variable.rebuild(self.latest.len(), &self.assignments);
        self.reads_by_variable.rebuild(self.latest.len(), &self.reads);
        let (cfg, dominators) = analyses.dominators(function);
        let mut has_frontiers = false;
        for variable in self.latest.ids() {
            let (assignments, reads) = (&self.assignments_by_variable[variable], &self.reads_by_variable[variable]);
            let dominates_reads =
                |from| reads.iter().all(|&(block, _)| block != from && dominators.dominates(from, block));
            match *assignments {
                _ if reads.is_empty() => {}
                [(block, value)] if dominates_reads(block) => {
                    reads.iter().for_each(|&(_, read)| function.forward(read, value));
                }
                _ => {
                    if !std::mem::replace(&mut has_frontiers, true) {
                        self.frontiers.compute_for_iteration(cfg, dominators);
                        self.resolver.blocks.reset(function.block_count(), BlockState::default());
                    }
                    self.resolver.find_definitions(variable, assignments, &self.frontiers);
                    self.resolver.index_definitions(dominators);
                    self.resolver.resolve(function, variable, reads, cfg, dominators);
                }
            }
        }
    }
}

/// Finds the values of one variable.
#[derive(Default)]
struct Resolver {
    blocks: IdVec<Block, BlockState>,
    /// The blocks that assign the variable or may need a parameter for it.
    defining: Vec<Block>,
    /// From each position in the dominator tree's preorder on, the nearest defining block that dominates.
    nearest: Vec<(u32, Block)>,
    enclosing: Vec<Block>,
    /// Joins whose parameter has no arguments yet.
    unfinished: Vec<Block>,
    added: Vec<(Variable, Value)>,
}

impl Resolver {
    fn define(&mut self, variable: Variable, block: Block) -> &mut BlockState {
        if self.blocks[block].variable != variable {
            self.blocks[block] = BlockState { variable, ..BlockState::default() };
            self.defining.push(block);
        }
        &mut self.blocks[block]
    }

    fn find_definitions(&mut self, variable: Variable, assignments: &[(Block, Value)], frontiers: &Frontiers) {
        self.defining.clear();
        for &(block, value) in assignments {
            self.define(variable, block).assigned = value;
        }
        let mut done = 0;
        while let Some(&block) = self.defining.get(done) {
            for &join in frontiers.of(block) {
                self.define(variable, join).is_join = true;
            }
            done += 1;
        }
    }

    fn index_definitions(&mut self, dominators: &Dominators) {
        self.defining.sort_unstable_by_key(|&block| dominators.subtree(block).start);
        self.nearest.clear();
        self.nearest.push((0, Block::NONE));
        for index in 0..self.defining.len() {
            let block = self.defining[index];
            let start = dominators.subtree(block).start;
            self.leave_subtrees(dominators, start);
            self.enclosing.push(block);
            self.nearest.push((start, block));
        }
        self.leave_subtrees(dominators, u32::MAX);
    }

    fn leave_subtrees(&mut self, dominators: &Dominators, position: u32) {
        while let Some(left) = self.enclosing.pop_if(|block| dominators.subtree(*block).end <= position) {
            self.nearest.push((dominators.subtree(left).end, self.enclosing.last().copied().unwrap_or_default()));
        }
    }

    fn resolve(
        &mut self,
        function: &mut Function,
        variable: Variable,
        reads: &[(Block, Value)],
        cfg: &Cfg,
        dominators: &Dominators,
    ) {
        let ty = function.ty(reads[0].1);
        for &(block, read) in reads {
            let state = self.blocks[block];
            let value = match dominators.immediate(block) {
                _ if state.variable == variable && state.is_join => self.param(function, block, ty),
                Some(above) => self.value_after(function, above, ty, dominators),
                None => function.constant(ty, 0),
            };
            function.forward(read, value);
        }
        while let Some(join) = self.unfinished.pop() {
            for incoming in cfg.incoming(join) {
                let value = self.value_after(function, incoming.from, ty, dominators);
                function.push_arg(incoming.edge, value);
            }
        }
    }

    /// The variable's value at the end of a block.
    fn value_after(&mut self, function: &mut Function, block: Block, ty: Type, dominators: &Dominators) -> Value {
        let position = dominators.subtree(block).start;
        let (_, defining) = self.nearest[self.nearest.partition_point(|&(start, _)| start <= position) - 1];
        match defining.some() {
            Some(block) => self.blocks[block].assigned.some().unwrap_or_else(|| self.param(function, block, ty)),
            None => function.constant(ty, 0),
        }
    }

    fn param(&mut self, function: &mut Function, join: Block, ty: Type) -> Value {
        debug_assert!(join.index() > 0, "no edge leads to the entry");
        if self.blocks[join].param == Value::NONE {
            self.blocks[join].param = function.add_param(join, ty);
            self.unfinished.push(join);
            self.added.push((self.blocks[join].variable, self.blocks[join].param));
        }
        self.blocks[join].param
    }
}
