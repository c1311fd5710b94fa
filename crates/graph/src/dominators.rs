//! The dominator tree, by the Semi-NCA algorithm.

use crate::{Block, Cfg, IdVec};
use std::ops::Range;

#[derive(Clone, Copy)]
struct TreeNode {
    parent: Block,
    /// The position in the tree's preorder.
    number: u32,
    /// The number of blocks in the subtree.
    size: u32,
}

/// A block during construction. Every field is a depth-first preorder number.
#[derive(Clone, Copy)]
struct Candidate {
    ancestor: u32,
    /// The lowest semidominator on the compressed path to `ancestor`.
    lowest: u32,
    semidominator: u32,
    dominator: u32,
}

/// Which blocks lie on every path from the entry to which.
#[derive(Default)]
pub struct Dominators {
    tree: IdVec<Block, TreeNode>,
    preorder: Vec<Block>,
    candidates: Vec<Candidate>,
    path: Vec<u32>,
    next_child_number: IdVec<Block, u32>,
}

impl Dominators {
    /// Analyzes the graph behind `cfg`.
    pub fn compute(&mut self, cfg: &Cfg) {
        self.find_semidominators(cfg);
        self.tree.reset(cfg.block_count(), TreeNode { parent: Block::NONE, number: u32::MAX, size: 1 });
        for number in 1..self.candidates.len() {
            let Candidate { semidominator, mut dominator, .. } = self.candidates[number];
            while dominator > semidominator {
                dominator = self.candidates[dominator as usize].dominator;
            }
            self.candidates[number].dominator = dominator;
            self.tree[cfg.preorder()[number]].parent = cfg.preorder()[dominator as usize];
        }
        self.number_tree(cfg);
    }

    fn find_semidominators(&mut self, cfg: &Cfg) {
        self.candidates.clear();
        self.candidates.extend(cfg.preorder().iter().zip(0..).map(|(&block, number)| {
            let parent = cfg.parent(block).some().map_or(0, |parent| cfg.preorder_number(parent) as u32);
            Candidate { ancestor: parent, lowest: number, semidominator: parent, dominator: parent }
        }));
        for number in (1..self.candidates.len()).rev() {
            let mut semidominator = self.candidates[number].semidominator;
            for incoming in cfg.incoming(cfg.preorder()[number]) {
                let from = cfg.preorder_number(incoming.from);
                let reached =
                    if from <= number { from as u32 } else { self.lowest_on_path(from as u32, number as u32) };
                semidominator = semidominator.min(reached);
            }
            self.candidates[number].semidominator = semidominator;
            self.candidates[number].lowest = semidominator;
        }
    }

    /// The lowest semidominator among `from` and its ancestors above `limit`. Compresses the path.
    fn lowest_on_path(&mut self, from: u32, limit: u32) -> u32 {
        let mut top = from;
        while self.candidates[top as usize].ancestor > limit {
            self.path.push(top);
            top = self.candidates[top as usize].ancestor;
        }
        let Candidate { ancestor, mut lowest, .. } = self.candidates[top as usize];
        while let Some(below) = self.path.pop() {
            let below = &mut self.candidates[below as usize];
            lowest = lowest.min(below.lowest);
            (below.ancestor, below.lowest) = (ancestor, lowest);
        }
        lowest
    }

    fn number_tree(&mut self, cfg: &Cfg) {
        let below_entry = &cfg.reverse_postorder()[1..];
        for &block in below_entry.iter().rev() {
            let TreeNode { parent, size, .. } = self.tree[block];
            self.tree[parent].size += size;
        }
        self.preorder.clear();
        self.preorder.resize(cfg.reverse_postorder().len(), Block::ENTRY);
        self.next_child_number.reset(cfg.block_count(), 1);
        self.tree[Block::ENTRY].number = 0;
        for &block in below_entry {
            let node = &mut self.tree[block];
            node.number = self.next_child_number[node.parent];
            self.next_child_number[node.parent] += node.size;
            self.next_child_number[block] = node.number + 1;
            self.preorder[node.number as usize] = block;
        }
    }

    /// The nearest other block that dominates this one. The entry and unreachable blocks have none.
    #[inline]
    pub fn immediate(&self, block: Block) -> Option<Block> {
        self.tree[block].parent.some()
    }

    /// Whether every path to `block`, which must be reachable, goes through `dominator`. A block dominates itself.
    #[inline]
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let TreeNode { number, size, .. } = self.tree[dominator];
        self.tree[block].number.checked_sub(number).is_some_and(|distance| distance < size)
    }

    /// The reachable blocks, each directly followed by all that it dominates. In a reducible graph, a block also
    /// comes before its successors unless the edge closes a loop.
    #[inline]
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// The positions in [`Self::preorder`] of the blocks that a reachable block dominates.
    #[inline]
    pub fn subtree(&self, block: Block) -> Range<u32> {
        let TreeNode { number, size, .. } = self.tree[block];
        number..number + size
    }
}
