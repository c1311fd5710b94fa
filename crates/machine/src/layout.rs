//! Orders the blocks so that the hottest edges fall through.
//!
//! Edges join blocks into chains, hottest first (Pettis and Hansen). The chains then keep their natural order, with
//! the cold ones last.

use crate::Target;
use crate::body::Body;
use crate::select::Exit;
use tinsmith_ir::{Block, IdVec};

/// An edge that falls through in place of a `jump` saves a whole instruction.
const JUMP_BONUS: f32 = 1.1;

#[derive(Clone, Copy, Default)]
struct Link {
    is_reached: bool,
    next: Block,
    has_previous: bool,
    /// For the first or the last block of a chain, the one at its other end.
    other_end: Block,
}

#[derive(Default)]
pub struct Layout {
    pub order: Vec<Block>,
    links: IdVec<Block, Link>,
    /// Edges by descending weight, as ordered bits, and then in their natural order.
    edges: Vec<(u64, Block, Block)>,
    chains: Vec<(bool, Block, Block)>,
}

impl Layout {
    pub fn compute<T: Target>(&mut self, body: &Body<T>) {
        self.find_edges(body);
        for &(_, from, to) in &self.edges {
            let (first, last) = (self.links[from].other_end, self.links[to].other_end);
            if self.links[from].next == Block::NONE && !self.links[to].has_previous && first != to {
                (self.links[from].next, self.links[to].has_previous) = (to, true);
                (self.links[first].other_end, self.links[last].other_end) = (last, first);
            }
        }
        self.chains.clear();
        for (first, _) in self.links.entries().filter(|(_, link)| link.is_reached && !link.has_previous) {
            let is_cold = first != Block::ENTRY && self.chain(first).all(|block| body.blocks[block].is_cold);
            self.chains.push((is_cold, body.blocks[first].origin, first));
        }
        self.chains.sort_unstable();
        let mut order = std::mem::take(&mut self.order);
        order.extend(self.chains.iter().flat_map(|&(_, _, first)| self.chain(first)));
        self.order = order;
    }

    /// Takes the blocks as they come, less those that no edge leads to.
    pub fn keep_order<T: Target>(&mut self, body: &Body<T>) {
        self.links.reset(body.blocks.len(), Link::default());
        body.successors.iter().for_each(|successor| self.links[successor.block].is_reached = true);
        self.order.clear();
        self.order.extend(body.blocks.ids().filter(|&block| block == Block::ENTRY || self.links[block].is_reached));
    }

    fn find_edges<T: Target>(&mut self, body: &Body<T>) {
        self.links.reset(body.blocks.len(), Link::default());
        self.edges.clear();
        self.order.clear();
        self.order.push(Block::ENTRY);
        self.links[Block::ENTRY].is_reached = true;
        while let Some(from) = self.order.pop() {
            self.links[from].other_end = from;
            let block = &body.blocks[from];
            for (index, successor) in block.successors.clone().zip(body.successors(from)) {
                if !std::mem::replace(&mut self.links[successor.block].is_reached, true) {
                    self.order.push(successor.block);
                }
                let target = &body.blocks[successor.block];
                let weight = match block.exit {
                    _ if target.is_cold && !block.is_cold => continue,
                    Exit::Jump => JUMP_BONUS * successor.frequency,
                    // A loop that ends in a test is best entered at its top.
                    Exit::Branch if target.origin > block.origin || successor.block > from => successor.frequency,
                    _ => continue,
                };
                self.edges.push((u64::from(!weight.to_bits()) << 32 | index as u64, from, successor.block));
            }
        }
        self.edges.sort_unstable_by_key(|edge| edge.0);
    }

    fn chain(&self, first: Block) -> impl Iterator<Item = Block> {
        std::iter::successors(Some(first), |&block| self.links[block].next.some())
    }
}
