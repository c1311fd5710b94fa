//! Predecessors and depth-first orders of the blocks that the entry reaches.

use crate::{Id, IdRange, IdVec, define_id};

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
    /// Where its edges start and end in `Cfg::incoming`. During the search, the end is their number.
    incoming_start: u32,
    incoming_end: u32,
    /// The edges that the search still has to follow from it.
    edges_left: IdRange<Edge>,
}

const UNVISITED: u32 = u32::MAX;
const UNFINISHED: u32 = 0;

/// The reachable part of a control-flow graph.
#[derive(Default)]
pub struct Cfg {
    incoming: Vec<Incoming>,
    visits: IdVec<Block, Visit>,
    preorder: Vec<Block>,
    reverse_postorder: Vec<Block>,
    has_cycle: bool,
    found_edges: Vec<(Block, Incoming)>,
}

impl Cfg {
    /// Analyzes a graph that has at least one block.
    pub fn compute(&mut self, graph: &impl Graph) {
        self.visits.refill(IdRange::new(0..graph.block_count()).map(|block| Visit {
            preorder: UNVISITED,
            subtree_end: UNFINISHED,
            parent: Block::NONE,
            incoming_start: 0,
            incoming_end: 0,
            edges_left: graph.edges(block),
        }));
        self.search(graph);
        self.incoming.resize(self.found_edges.len(), Incoming { from: Block::NONE, edge: Edge::NONE });
        for &(target, incoming) in self.found_edges.iter().rev() {
            let visit = &mut self.visits[target];
            visit.incoming_start -= 1;
            self.incoming[visit.incoming_start as usize] = incoming;
        }
    }

    fn search(&mut self, graph: &impl Graph) {
        let Self { visits, preorder, reverse_postorder, found_edges, .. } = self;
        preorder.clear();
        reverse_postorder.clear();
        found_edges.clear();
        visits[Block::ENTRY].preorder = 0;
        preorder.push(Block::ENTRY);
        let (mut from, mut has_cycle) = (Block::ENTRY, false);
        while from != Block::NONE {
            // Taking the last edge first leaves the first successor first in reverse postorder.
            if let Some(edge) = visits[from].edges_left.next_back() {
                let target = graph.target(edge);
                let visit = &mut visits[target];
                found_edges.push((target, Incoming { from, edge }));
                visit.incoming_end += 1;
                if visit.preorder == UNVISITED {
                    (visit.preorder, visit.parent, from) = (preorder.len() as u32, from, target);
                    preorder.push(target);
                } else {
                    has_cycle |= visit.subtree_end == UNFINISHED;
                }
            } else {
                visits[from].subtree_end = preorder.len() as u32;
                reverse_postorder.push(from);
                from = visits[from].parent;
            }
        }
        reverse_postorder.reverse();
        self.has_cycle = has_cycle;
        let mut end = 0;
        for visit in visits.iter_mut() {
            end += visit.incoming_end;
            (visit.incoming_start, visit.incoming_end) = (end, end);
        }
    }

    /// One more than the highest block number, reachable or not.
    #[inline]
    pub fn block_count(&self) -> usize {
        self.visits.len()
    }

    /// Whether a path leads from the entry to the block.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.visits[block].preorder != UNVISITED
    }

    /// The edges from reachable blocks to this one.
    #[inline]
    pub fn incoming(&self, block: Block) -> &[Incoming] {
        let visit = &self.visits[block];
        &self.incoming[visit.incoming_start as usize..visit.incoming_end as usize]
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
