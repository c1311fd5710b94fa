//! Predecessors and depth-first orders of the blocks that the entry reaches.

use crate::{Groups, Id, IdRange, IdVec, define_id};

define_id! {
    /// A basic block.
    pub Block = "block"
}

define_id! {
    /// One way out of a block. Two edges may join the same two blocks.
    pub Edge = "edge"
}

impl Block {
    /// The block where a function starts. No edge leads to it.
    pub const ENTRY: Self = Self(0);
}

/// What the analyses need to know of a function.
pub trait Graph {
    /// One more than the highest block number.
    fn block_count(&self) -> usize;
    /// The edges that leave a block.
    fn edges(&self, block: Block) -> IdRange<Edge>;
    /// Where an edge leads.
    fn target(&self, edge: Edge) -> Block;
}

/// An edge, seen from its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Incoming {
    /// The block that the edge leaves.
    pub from: Block,
    /// The edge itself.
    pub edge: Edge,
}

#[derive(Clone, Copy)]
struct Visit {
    preorder: u32,
    /// The preorder number that follows the last descendant's.
    subtree_end: u32,
    parent: Block,
}

const UNFINISHED: u32 = 0;
const UNVISITED: Visit = Visit { preorder: u32::MAX, subtree_end: UNFINISHED, parent: Block::NONE };

/// The reachable part of a control-flow graph.
#[derive(Default)]
pub struct Cfg {
    incoming: Groups<Block, Incoming>,
    visits: IdVec<Block, Visit>,
    preorder: Vec<Block>,
    reverse_postorder: Vec<Block>,
    has_cycle: bool,
    found_edges: Vec<(Block, Incoming)>,
    path: Vec<(Block, IdRange<Edge>)>,
}

impl Cfg {
    /// Analyzes a graph that has at least one block.
    pub fn compute(&mut self, graph: &impl Graph) {
        self.visits.reset(graph.block_count(), UNVISITED);
        self.preorder.clear();
        self.reverse_postorder.clear();
        self.found_edges.clear();
        self.has_cycle = false;
        let (mut from, mut edges) = (Block::ENTRY, graph.edges(Block::ENTRY));
        self.enter(from, Block::NONE);
        loop {
            // Taking the last edge first leaves the first successor first in reverse postorder.
            while let Some(edge) = edges.next_back() {
                let target = graph.target(edge);
                self.found_edges.push((target, Incoming { from, edge }));
                if self.is_reachable(target) {
                    self.has_cycle |= self.visits[target].subtree_end == UNFINISHED;
                } else {
                    self.enter(target, from);
                    self.path.push((from, edges));
                    (from, edges) = (target, graph.edges(target));
                }
            }
            self.visits[from].subtree_end = self.preorder.len() as u32;
            self.reverse_postorder.push(from);
            let Some(above) = self.path.pop() else { break };
            (from, edges) = above;
        }
        self.reverse_postorder.reverse();
        self.incoming.rebuild(graph.block_count(), &self.found_edges);
    }

    #[inline(always)]
    fn enter(&mut self, block: Block, parent: Block) {
        self.visits[block] = Visit { preorder: self.preorder.len() as u32, subtree_end: UNFINISHED, parent };
        self.preorder.push(block);
    }

    /// One more than the highest block number, reachable or not.
    #[inline]
    pub fn block_count(&self) -> usize {
        self.visits.len()
    }

    /// Whether a path leads from the entry to the block.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.visits[block].preorder != UNVISITED.preorder
    }

    /// The edges from reachable blocks to this one.
    #[inline]
    pub fn incoming(&self, block: Block) -> &[Incoming] {
        &self.incoming[block]
    }

    /// The reachable blocks, each before its successors unless the edge closes a cycle.
    #[inline]
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.reverse_postorder
    }

    /// Whether an edge from `from` to `to` closes a cycle.
    #[inline]
    pub fn is_back_edge(&self, from: Block, to: Block) -> bool {
        self.is_ancestor(to, from)
    }

    #[inline]
    pub(crate) fn has_cycle(&self) -> bool {
        self.has_cycle
    }

    #[inline]
    pub(crate) fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    #[inline]
    pub(crate) fn preorder_number(&self, block: Block) -> usize {
        self.visits[block].preorder as usize
    }

    #[inline]
    pub(crate) fn parent(&self, block: Block) -> Block {
        self.visits[block].parent
    }

    /// Whether the search reached `block` through `ancestor`, or the two are the same.
    #[inline]
    pub(crate) fn is_ancestor(&self, ancestor: Block, block: Block) -> bool {
        let Visit { preorder, subtree_end, .. } = self.visits[ancestor];
        debug_assert!(block.index() < self.visits.len());
        (preorder..subtree_end).contains(&self.visits[block].preorder)
    }
}
