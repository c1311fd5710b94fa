//! Plans how a lowered function is written, in either format: its expressions, its locals and its nesting.

pub mod frame;
mod locals;
mod trees;

pub use locals::Local;
pub use trees::Rules;

use crate::structure::{Shape, Structure, Structurizer};
use locals::Locals;
use tinsmith_graph::{Cfg, Loops};
use tinsmith_ir::{Block, Declarations, Edge, Function, Graph, IdRange, IdVec, Node, Opcode, Value};
use trees::{Role, Trees};

/// The memory that planning reuses between functions.
#[derive(Default)]
pub struct Planner {
    cfg: Cfg,
    loops: Loops,
    trees: Trees,
    locals: Locals,
    structurizer: Structurizer,
}

/// What becomes of each value of a function.
#[derive(Clone, Copy)]
pub struct Plan<'a> {
    pub function: &'a Function,
    trees: &'a Trees,
    locals: &'a Locals,
}

impl Planner {
    pub fn plan<'a>(
        &'a mut self,
        function: &'a Function,
        declarations: &Declarations,
        rules: Rules,
        depth_limit: Option<usize>,
    ) -> (Plan<'a>, &'a Structure) {
        self.cfg.compute(function);
        self.loops.compute(&self.cfg);
        self.trees.compute(function, declarations, self.loops.order(), rules);
        self.locals.compute(function, &self.cfg, &self.loops, &self.trees);
        let plan = Plan { function, trees: &self.trees, locals: &self.locals };
        (plan, self.structurizer.run(&plan, &self.cfg, &self.loops, depth_limit))
    }
}

impl<'a> Plan<'a> {
    /// The local that holds a value. Constants, parts of expressions and unused values have none.
    pub fn local(self, value: Value) -> Option<Local> {
        self.locals.of(value)
    }

    /// The class of each local.
    pub fn locals(self) -> &'a IdVec<Local, crate::Class> {
        &self.locals.classes
    }

    /// The node of a value that is computed where it is used, by this operation.
    pub fn inline(self, value: Value, op: Opcode) -> Option<Node> {
        self.function.as_op(value, op).filter(|_| self.trees.uses[value].role == Role::Inline)
    }

    /// The statements of a block. Its terminator is one if it leaves the function.
    pub fn statements(self, block: Block) -> impl Iterator<Item = Value> + 'a {
        self.function.insts(block).filter(move |&inst| {
            self.trees.uses[inst].role == Role::Statement
                && !matches!(self.function[inst].op, Opcode::Result | Opcode::Jump | Opcode::Brnz | Opcode::Switch)
        })
    }

    /// The value by which a block chooses its edge.
    pub fn choice(self, block: Block) -> Value {
        self.function[self.function.terminator(block)].first()
    }

    /// What taking an edge assigns, all at once.
    pub fn moves(self, edge: Edge) -> impl DoubleEndedIterator<Item = (Local, Value)> + 'a {
        let pairs = self.function.params(self.function.target(edge)).iter().zip(self.function.args(edge));
        pairs.filter_map(move |(&param, &arg)| {
            self.local(param).filter(|&local| self.local(arg) != Some(local)).map(|local| (local, arg))
        })
    }

    /// The positions and locals of a call's results that are used, first to last.
    pub fn results(self, call: Value) -> impl Iterator<Item = (usize, Local)> + 'a {
        let later = self.function.later_results(call).map(move |result| (self.function[result].result_index(), result));
        std::iter::once((0, call)).chain(later).filter_map(move |(index, result)| Some((index, self.local(result)?)))
    }
}

impl Graph for Plan<'_> {
    fn block_count(&self) -> usize {
        self.function.block_count()
    }

    fn edges(&self, block: Block) -> IdRange<Edge> {
        self.function.edges(block)
    }

    fn target(&self, edge: Edge) -> Block {
        self.function.target(edge)
    }
}

impl Shape for Plan<'_> {
    fn is_switch(&self, block: Block) -> bool {
        self.function[self.function.terminator(block)].op == Opcode::Switch
    }

    fn has_code(&self, block: Block) -> bool {
        self.statements(block).next().is_some()
    }

    fn has_moves(&self, edge: Edge) -> bool {
        self.moves(edge).next().is_some()
    }

    fn is_rare(&self, block: Block) -> bool {
        self.function.is_cold(block) || self.function[self.function.terminator(block)].op == Opcode::Trap
    }
}
