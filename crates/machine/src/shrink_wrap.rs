//! Finds the blocks that run with the frame set up, so that an early exit saves no registers.
//!
//! The frame, once up, stays until the return. A short returning block that is reached both with and without it is
//! copied. If the frame would be set up in too many places, the entry does it.

use crate::Target;
use crate::body::{Body, BodyBlock, Successor};
use crate::select::Exit;
use tinsmith_ir::{Block, IdVec};

const MOST_PROLOGUES: usize = 3;
const LONGEST_COPIED_RETURN: usize = 6;

#[derive(Default)]
pub struct ShrinkWrapper {
    work: Vec<Block>,
    /// What an edge from a block without the frame leads to in place of each block.
    stand_ins: IdVec<Block, Block>,
    /// The blocks that run without the frame.
    bare: Vec<Block>,
    is_listed: IdVec<Block, bool>,
}

impl ShrinkWrapper {
    pub fn run<T: Target>(&mut self, body: &mut Body<T>, is_allowed: bool) {
        if !body.blocks.iter().any(|block| block.is_framed) && is_allowed {
            return;
        }
        if !(is_allowed && self.wrap(body)) {
            body.blocks.iter_mut().for_each(|block| block.is_framed = true);
            body.blocks[Block::ENTRY].has_prologue = true;
        }
    }

    fn wrap<T: Target>(&mut self, body: &mut Body<T>) -> bool {
        if body.blocks[Block::ENTRY].is_framed {
            return false;
        }
        let is_copyable = |block: &BodyBlock| {
            matches!(block.exit, Exit::Return | Exit::SiblingCall) && block.insts.len() <= LONGEST_COPIED_RETURN
        };
        let copyable: IdVec<Block, bool> =
            body.blocks.iter().map(|block| is_copyable(block) && !block.is_framed).collect();
        self.spread_forward(body);
        for block in body.blocks.ids().rev() {
            let needs_frame = |each: &Successor| body.blocks[each.block].is_framed && !copyable[each.block];
            if !body.successors(block).is_empty() && body.successors(block).iter().all(needs_frame) {
                body.blocks[block].is_framed = true;
            }
        }
        if body.blocks[Block::ENTRY].is_framed {
            return false;
        }
        self.find_bare_blocks(body);
        let framed_targets = self.work.iter().filter(|&&block| !copyable[block]).count();
        if framed_targets > MOST_PROLOGUES {
            return false;
        }
        self.stand_ins.reset(body.blocks.len(), Block::NONE);
        for block in self.work.drain(..) {
            let original = body.blocks[block].clone();
            self.stand_ins[block] = if copyable[block] {
                let insts = body.insts.len()..body.insts.len() + original.insts.len();
                body.insts.extend_from_within(original.insts.clone());
                body.blocks.push(BodyBlock { insts, is_framed: false, ..original })
            } else {
                let successors = body.successors.len()..body.successors.len() + 1;
                body.successors.push(Successor { block, frequency: original.frequency.min(1.0) });
                body.blocks.push(BodyBlock {
                    insts: 0..0,
                    successors,
                    exit: Exit::Jump,
                    has_prologue: true,
                    ..original
                })
            };
        }
        for &block in &self.bare {
            for successor in &mut body.successors[body.blocks[block].successors.clone()] {
                successor.block = self.stand_ins[successor.block].some().unwrap_or(successor.block);
            }
        }
        true
    }

    fn spread_forward<T: Target>(&mut self, body: &mut Body<T>) {
        self.work.clear();
        self.work.extend(body.blocks.ids().filter(|&block| body.blocks[block].is_framed));
        while let Some(block) = self.work.pop() {
            for index in body.blocks[block].successors.clone() {
                let successor = body.successors[index].block;
                if !std::mem::replace(&mut body.blocks[successor].is_framed, true) {
                    self.work.push(successor);
                }
            }
        }
    }

    /// Lists the bare blocks that the entry reaches, and leaves their framed successors in `work`.
    fn find_bare_blocks<T: Target>(&mut self, body: &Body<T>) {
        self.is_listed.reset(body.blocks.len(), false);
        self.bare.clear();
        self.bare.push(Block::ENTRY);
        let mut done = 0;
        while let Some(&block) = self.bare.get(done) {
            for successor in body.successors(block) {
                if !std::mem::replace(&mut self.is_listed[successor.block], true) {
                    let list = if body.blocks[successor.block].is_framed { &mut self.work } else { &mut self.bare };
                    list.push(successor.block);
                }
            }
            done += 1;
        }
    }
}
