//! Dominance frontiers: the joins where a block's dominance ends.

use crate::{Block, Cfg, Dominators, Groups, IdVec};

#[derive(Clone, Copy, Default)]
struct BlockState {
    latest_join: Block,
    /// A loop header in its frontier that strictly dominates it.
    header: Block,
}

/// The dominance frontier of every block.
#[derive(Default)]
pub struct Frontiers {
    frontiers: Groups<Block, Block>,
    found: Vec<(Block, Block)>,
    blocks: IdVec<Block, BlockState>,
}

impl Frontiers {
    /// Analyzes the graph behind `cfg`.
    pub fn compute(&mut self, cfg: &Cfg, dominators: &Dominators) {
        self.find(cfg, dominators, false);
    }

    /// As [`Self::compute`], but leaves out a join that is also in the frontier of a loop header which is listed. The
    /// iterated frontiers stay the same, and deeply nested loops take linear space.
    pub fn compute_for_iteration(&mut self, cfg: &Cfg, dominators: &Dominators) {
        self.find(cfg, dominators, true);
    }

    fn find(&mut self, cfg: &Cfg, dominators: &Dominators, skips_loops: bool) {
        self.found.clear();
        self.blocks.reset(cfg.block_count(), BlockState::default());
        for &join in cfg.reverse_postorder().iter().rev() {
            let [_, _, ..] = cfg.incoming(join) else { continue };
            let limit = dominators.immediate(join);
            for incoming in cfg.incoming(join) {
                let is_header = skips_loops && dominators.dominates(join, incoming.from);
                let mut runner = Some(incoming.from);
                while let Some(block) =
                    runner.filter(|&block| runner != limit && self.blocks[block].latest_join != join)
                {
                    let state = &mut self.blocks[block];
                    state.latest_join = join;
                    runner = state.header.some().filter(|&header| !dominators.dominates(header, join));
                    if runner.is_none() {
                        if is_header && block != join {
                            state.header = join;
                        }
                        self.found.push((block, join));
                        runner = dominators.immediate(block);
                    }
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
