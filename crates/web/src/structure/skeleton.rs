//! A copy of a graph's edges, to which dispatchers can be added.
//!
//! A dispatcher is a new block with one edge for each block that it stands in front of. An edge that is routed through it
//! sets the label to that edge's position. The program still runs its own blocks in the same order, so nothing about
//! its values changes, and the graph grows by at most one edge for each block.

use tinsmith_graph::{Block, Cfg, Dominators, Edge, Graph, IdRange, IdVec, Loop, Loops};

/// Flattening leaves the structure of dominator subtrees with at most this many blocks.
pub const LARGEST_UNCUT_TREE: usize = 48;

#[derive(Clone, Copy, Default)]
struct Link {
    target: Block,
    label: Option<u32>,
}

#[derive(Clone, Copy, Default)]
struct LoopState {
    /// The dispatcher of the outermost irreducible loop that is or holds this one.
    dispatcher: Block,
    /// That loop.
    region: Loop,
    holds_irreducible: bool,
}

#[derive(Default)]
pub struct Skeleton {
    blocks: IdVec<Block, IdRange<Edge>>,
    links: IdVec<Edge, Link>,
    own_blocks: usize,
    own_edges: usize,
    loops: IdVec<Loop, LoopState>,
}

impl Graph for Skeleton {
    fn block_count(&self) -> usize {
        self.blocks.len()
    }

    fn edges(&self, block: Block) -> IdRange<Edge> {
        self.blocks[block]
    }

    fn target(&self, edge: Edge) -> Block {
        self.links[edge].target
    }
}

impl Skeleton {
    pub fn copy(&mut self, graph: &impl Graph, cfg: &Cfg) {
        self.blocks.reset(graph.block_count(), IdRange::default());
        self.links.clear();
        for &block in cfg.reverse_postorder() {
            self.blocks[block] = graph.edges(block);
            for edge in graph.edges(block).rev() {
                self.links.grow(edge.0 as usize + 1, Link::default());
                self.links[edge].target = graph.target(edge);
            }
        }
        (self.own_blocks, self.own_edges) = (self.blocks.len(), self.links.len());
    }

    pub fn is_dispatcher(&self, block: Block) -> bool {
        block.0 as usize >= self.own_blocks
    }

    /// Whether the original graph has this edge.
    pub fn is_own(&self, edge: Edge) -> bool {
        (edge.0 as usize) < self.own_edges
    }

    pub fn label(&self, edge: Edge) -> Option<u32> {
        self.links[edge].label
    }

    /// Gives each outermost irreducible loop a dispatcher, which becomes its one header. Tells whether there was any.
    ///
    /// It takes the edges into the loop, and the back edges within it. Only inner loops that are reducible through and
    /// through keep theirs, since the dispatcher leads into the middle of all others.
    pub fn make_reducible(&mut self, cfg: &Cfg, loops: &Loops) -> bool {
        if loops.ids().all(|id| loops[id].reducible) {
            return false;
        }
        self.loops.reset(loops.ids().len(), LoopState::default());
        for id in loops.ids() {
            self.loops[id].holds_irreducible |= !loops[id].reducible;
            if let Some(parent) = loops[id].parent.some() {
                self.loops[parent].holds_irreducible |= self.loops[id].holds_irreducible;
            }
        }
        for id in loops.ids().rev() {
            let around = loops[id].parent.some().map(|parent| self.loops[parent]).unwrap_or_default();
            (self.loops[id].region, self.loops[id].dispatcher) = match around.region.some() {
                None if !loops[id].reducible => (id, self.blocks.push(IdRange::default())),
                _ => (around.region, around.dispatcher),
            };
        }
        // A region's blocks stand together in this order, so each dispatcher's edges are made one after another.
        for &block in loops.order() {
            let state = loops.innermost(block).map(|id| self.loops[id]).unwrap_or_default();
            let Some(region) = state.region.some() else { continue };
            let is_routed = |from: Block| {
                !loops.contains(region, from) || (state.holds_irreducible && cfg.is_back_edge(from, block))
            };
            self.route(cfg, block, state.dispatcher, is_routed);
        }
        true
    }

    /// Puts one dispatcher in front of every child of a large dominator subtree, which bounds the depth of the rest.
    pub fn flatten(&mut self, cfg: &Cfg, dominators: &Dominators) {
        let dispatcher = self.blocks.push(IdRange::default());
        let is_large = |block: Block| dominators.subtree(block).len() > LARGEST_UNCUT_TREE;
        for &block in cfg.reverse_postorder() {
            if dominators.immediate(block).is_some_and(is_large) {
                self.route(cfg, block, dispatcher, |from| is_large(block) || !dominators.dominates(block, from));
            }
        }
    }

    /// Sends the edges to `block` from the blocks that `is_routed` accepts through the dispatcher.
    fn route(&mut self, cfg: &Cfg, block: Block, dispatcher: Block, is_routed: impl Fn(Block) -> bool) {
        let label = self.blocks[dispatcher].len();
        let mut is_needed = false;
        for incoming in cfg.incoming(block).iter().filter(|incoming| is_routed(incoming.from)) {
            // The dispatcher of `flatten` dominates all that leads back to it, so it is in no irreducible loop.
            debug_assert!(self.links[incoming.edge].label.is_none());
            self.links[incoming.edge] = Link { target: dispatcher, label: Some(label as u32) };
            is_needed = true;
        }
        if is_needed {
            self.links.push(Link { target: block, label: None });
            self.blocks[dispatcher] = IdRange::new(self.links.len() - 1 - label..self.links.len());
        }
    }
}
