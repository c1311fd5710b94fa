//! Dominance frontiers: the joins where a block's dominance ends.

use crate::{Block, Cfg, Dominators, Groups, IdVec};

/// The dominance frontier of every block.
#[derive(Default)]
pub struct Frontiers {
    frontiers: Groups<Block, Block>,
    found: Vec<(Block, Block)>,
    latest_join: IdVec<Block, Block>,
}

impl Frontiers {
    /// Analyzes the graph behind `cfg`.
    pub fn compute(&mut self, cfg: &Cfg, dominators: &Dominators) {
        self.found.clear();
        self.latest_join.reset(cfg.block_count(), Block::NONE);
        for &join in cfg.reverse_postorder() {
            let limit = dominators.immediate(join);
            for incoming in cfg.incoming(join) {
                let mut runner = Some(incoming.from);
                while let Some(block) = runner.filter(|&block| runner != limit && self.latest_join[block] != join) {
                    self.latest_join[block] = join;
                    self.found.push((block, join));
                    runner = dominators.immediate(block);
                }
            }
        }
        self.frontiers.rebuild(cfg.block_count(), &self.found);
    }

    /// The blocks that `block` does not strictly dominate, although it dominates one of their predecessors.
    #[inline]
    pub fn of(&self, block: Block) -> &[Block] {
        &self.frontiers[block]
    }
}
