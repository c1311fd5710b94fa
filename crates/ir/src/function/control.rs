//! A function's control flow: blocks, their parameters, terminators and edges.
//!
//! Every change to the graph advances the function's revision, which tells cached analyses that they are stale.

use super::pool::List;
use super::{BlockData, Function, Place};
use crate::{Block, Edge, Graph, Id, IdRange, Node, Opcode, Type, Value};

#[derive(Clone, Copy, Debug)]
pub(super) struct EdgeData {
    target: Block,
    pub(super) args: List,
    weight: u32,
    /// On the first edge of a `switch`: where its cases start, and how many there are.
    cases: (u32, u32),
}

/// The values from `low` to `high`, read as unsigned, and where a `switch` sends them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Case {
    /// The first value.
    pub low: u64,
    /// The last value.
    pub high: u64,
    /// The position of the edge among the `switch`'s edges. The default edge is at 0.
    pub edge: u32,
}

/// The edges of a terminator, and none for any other node.
#[inline]
pub(super) fn edges_of(node: &Node) -> IdRange<Edge> {
    match node.op {
        Opcode::Jump | Opcode::Brnz | Opcode::Switch => IdRange::new(node.fields[1].index()..node.fields[2].index()),
        _ => IdRange::default(),
    }
}

impl Function {
    /// Differs whenever the graph may differ.
    #[inline]
    pub fn revision(&self) -> u32 {
        self.revision
    }

    /// Every block, reachable or not.
    #[inline]
    pub fn blocks(&self) -> IdRange<Block> {
        self.blocks.ids()
    }

    /// One more than the highest edge number.
    #[inline]
    pub fn edge_count(&self) -> usize {
        self.edges.len()
    }

    /// Adds an empty block. The first is the entry.
    #[inline]
    pub fn create_block(&mut self) -> Block {
        self.revision += 1;
        self.blocks.push(BlockData::default())
    }

    /// Whether the block is marked as rarely run.
    #[inline]
    pub fn is_cold(&self, block: Block) -> bool {
        self.blocks[block].cold
    }

    /// Marks the block as rarely run.
    pub fn set_cold(&mut self, block: Block) {
        self.revision += 1;
        self.blocks[block].cold = true;
    }

    /// The parameters of a block.
    #[inline]
    pub fn params(&self, block: Block) -> &[Value] {
        &self.pool[self.blocks[block].params]
    }

    /// Gives a block one more parameter.
    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let param = self.create(Node::new(Opcode::Param, ty, &[]), Place { block, ..Place::default() });
        self.pool.push(&mut self.blocks[block].params, param);
        param
    }

    /// Takes an instruction out of its block, and makes its value one more parameter of `block`. No use has to change.
    pub fn turn_into_param(&mut self, inst: Value, block: Block) {
        self.remove(inst);
        (self.records[inst].node, self.records[inst].place) =
            (Node::new(Opcode::Param, self.ty(inst), &[]), Place { block, ..Place::default() });
        self.pool.push(&mut self.blocks[block].params, inst);
    }

    /// Keeps the parameters at the positions that `keep` accepts.
    pub fn retain_params(&mut self, block: Block, keep: impl FnMut(usize) -> bool) {
        self.pool.retain(&mut self.blocks[block].params, keep);
    }

    /// Whether a block is finished: its last instruction is a terminator.
    #[inline]
    pub fn is_terminated(&self, block: Block) -> bool {
        self.last(block).is_some_and(|last| self.records[last].node.op.is_terminator())
    }

    /// The last instruction of a finished block.
    #[inline]
    pub fn terminator(&self, block: Block) -> Value {
        self.blocks[block].last
    }

    /// Replaces the terminator of a finished block.
    pub fn set_terminator(&mut self, block: Block, node: Node) {
        self.revision += 1;
        let terminator = self.terminator(block);
        self.records[terminator].node = node;
    }

    /// A new edge. The edges of one terminator are created one after another.
    #[inline]
    pub fn create_edge(&mut self, target: Block, args: &[Value]) -> Edge {
        let args = self.pool.add(args);
        self.edges.push(EdgeData { target, args, weight: 0, cases: (0, 0) })
    }

    /// A `jump` node that takes an edge which nothing else uses.
    #[inline]
    pub fn jump_along(edge: Edge) -> Node {
        Node::raw(Opcode::Jump, Type::Void, [Value(0), Value(edge.0), Value(edge.0 + 1)])
    }

    /// A `jump` node.
    #[inline]
    pub fn jump_node(&mut self, target: Block, args: &[Value]) -> Node {
        Self::jump_along(self.create_edge(target, args))
    }

    /// A `brnz` node.
    #[inline]
    pub fn brnz_node(&mut self, condition: Value, nonzero: (Block, &[Value]), zero: (Block, &[Value])) -> Node {
        let first = self.create_edge(nonzero.0, nonzero.1);
        self.create_edge(zero.0, zero.1);
        Self::brnz_along(condition, first)
    }

    /// A `brnz` node that takes `first` and the edge created after it, which nothing else uses.
    #[inline]
    pub fn brnz_along(condition: Value, first: Edge) -> Node {
        Node::raw(Opcode::Brnz, Type::Void, [condition, Value(first.0), Value(first.0 + 2)])
    }

    /// A `switch` node whose edges are `default` and all created since. The cases are sorted and do not overlap.
    pub fn switch_node(&mut self, value: Value, default: Edge, cases: &[Case]) -> Node {
        self.edges[default].cases = (self.cases.len() as u32, cases.len() as u32);
        self.cases.extend_from_slice(cases);
        Node::raw(Opcode::Switch, Type::Void, [value, Value(default.0), Value(self.edges.len() as u32)])
    }

    /// The cases of the `switch` that ends a block.
    #[inline]
    pub fn cases(&self, block: Block) -> &[Case] {
        let (start, count) = self.edges[self.edges(block).at(0)].cases;
        &self.cases[start as usize..][..count as usize]
    }

    /// The edge that a block takes when the operand of its `brnz` or `switch` has these bits.
    pub fn edge_taken(&self, block: Block, bits: u64) -> Edge {
        let position = match self.records[self.terminator(block)].node.op {
            Opcode::Brnz => usize::from(bits == 0),
            Opcode::Switch => {
                let cases = self.cases(block);
                let case = cases.get(cases.partition_point(|case| case.high < bits));
                case.filter(|case| case.low <= bits).map_or(0, |case| case.edge as usize)
            }
            _ => 0,
        };
        self.edges(block).at(position)
    }

    /// Sends an edge elsewhere.
    pub fn redirect(&mut self, edge: Edge, target: Block, args: &[Value]) {
        self.edges[edge].args = self.pool.add(args);
        self.set_target(edge, target);
    }

    /// Sends an edge elsewhere, with the same arguments.
    #[inline]
    pub fn set_target(&mut self, edge: Edge, target: Block) {
        self.revision += 1;
        self.edges[edge].target = target;
    }

    /// The values that an edge gives to its target's parameters.
    #[inline]
    pub fn args(&self, edge: Edge) -> &[Value] {
        &self.pool[self.edges[edge].args]
    }

    /// The values that an edge gives to its target's parameters.
    #[inline]
    pub fn args_mut(&mut self, edge: Edge) -> &mut [Value] {
        &mut self.pool[self.edges[edge].args]
    }

    /// Gives an edge one more argument.
    pub fn push_arg(&mut self, edge: Edge, value: Value) {
        self.pool.push(&mut self.edges[edge].args, value);
    }

    /// Keeps the arguments at the positions that `keep` accepts.
    pub fn retain_args(&mut self, edge: Edge, keep: impl FnMut(usize) -> bool) {
        self.pool.retain(&mut self.edges[edge].args, keep);
    }

    /// How likely an edge is beside the others of its block, or 0 if that is not known.
    #[inline]
    pub fn weight(&self, edge: Edge) -> u32 {
        self.edges[edge].weight
    }

    /// Says how likely an edge is beside the others of its block.
    pub fn set_weight(&mut self, edge: Edge, weight: u32) {
        self.revision += 1;
        self.edges[edge].weight = weight;
    }

    /// Moves `first` and all that follows it in its block to the end of another block.
    pub fn move_tail(&mut self, first: Value, to: Block) {
        self.revision += 1;
        let Place { block: from, previous, .. } = self.records[first].place;
        let (last, end) = (self.blocks[from].last, self.blocks[to].last);
        self.set_next(from, previous, Value::NONE);
        self.blocks[from].last = previous;
        self.set_next(to, end, first);
        self.records[first].place.previous = end;
        self.blocks[to].last = last;
        let mut cursor = Some(first);
        while let Some(inst) = cursor {
            self.records[inst].place.block = to;
            cursor = self.next(inst);
        }
    }

    /// Empties a block that nothing reaches.
    pub fn clear_block(&mut self, block: Block) {
        while let Some(inst) = self.last(block) {
            self.remove(inst);
        }
        self.blocks[block] = BlockData::default();
    }
}

impl Graph for Function {
    #[inline]
    fn block_count(&self) -> usize {
        self.blocks.len()
    }

    #[inline]
    fn edges(&self, block: Block) -> IdRange<Edge> {
        self.records.get(self.blocks[block].last).map_or_else(IdRange::default, |last| edges_of(&last.node))
    }

    #[inline]
    fn target(&self, edge: Edge) -> Block {
        self.edges[edge].target
    }
}
