//! Looks at a function that may be invalid, without following an id that leads nowhere.

use super::control::edges_of;
use super::pool::List;
use crate::{Block, Edge, Function, Graph, Id, IdRange, Opcode, Value};

impl Function {
    /// Whether the function has a node with this id.
    #[inline]
    pub(crate) fn has_value(&self, value: Value) -> bool {
        value.index() < self.records.len()
    }

    /// Whether the function has a block with this id.
    #[inline]
    pub(crate) fn has_block(&self, block: Block) -> bool {
        block.index() < self.blocks.len()
    }

    /// Whether the instruction's list, edges and cases are in this function's storage.
    #[inline]
    pub(crate) fn is_intact(&self, inst: Value) -> bool {
        let node = &self.records[inst].node;
        let (first_edge, edge_end) = (node.second().index(), node.third().index());
        match node.op {
            op if op.has_list() => self.pool.holds(List::of(node)) && (!op.is_call() || node.second().0 > 0),
            Opcode::Jump | Opcode::Brnz | Opcode::Switch => first_edge < edge_end && edge_end <= self.edges.len(),
            _ => true,
        }
    }

    /// The edges of an intact instruction, wherever in its block it stands.
    #[inline]
    pub(crate) fn edges_of(&self, inst: Value) -> IdRange<Edge> {
        edges_of(&self.records[inst].node)
    }

    /// The graph of a function that has a block, with broken edges taken to lead to the entry.
    pub(crate) fn guarded(&self) -> impl Graph {
        Guarded(self)
    }
}

struct Guarded<'a>(&'a Function);

impl Graph for Guarded<'_> {
    fn block_count(&self) -> usize {
        self.0.block_count()
    }

    #[inline]
    fn edges(&self, block: Block) -> IdRange<Edge> {
        self.0.last(block).filter(|&last| self.0.is_intact(last)).map(|last| self.0.edges_of(last)).unwrap_or_default()
    }

    fn target(&self, edge: Edge) -> Block {
        Some(self.0.target(edge)).filter(|&target| self.0.has_block(target)).unwrap_or(Block::ENTRY)
    }
}
