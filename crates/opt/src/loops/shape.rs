//! The loops that the passes here work on: small ones with one edge in, one edge back, and no calls that matter.

use crate::copier::Copier;
use crate::duplicate::Duplicator;
use tinsmith_ir::analysis::{Cfg, Incoming, Loop, Loops};
use tinsmith_ir::{Block, Edge, Editor, Flags, Function, Graph, Node, Opcode, Value, Values};

/// This also bounds how many nested loops look at one instruction.
const MOST_BLOCKS: usize = 40;
const MOST_INSTRUCTIONS: usize = 400;
/// A loop whose weights promise fewer turns is not worth any setting up.
const FEWEST_TURNS: u32 = 4;

/// A block, and the arguments for it.
pub type Destination<'a> = (Block, &'a [Value]);

pub struct Shape<'a> {
    pub cfg: &'a Cfg,
    loops: &'a Loops,
    id: Loop,
    /// Blocks from here on are newer than `loops`, and are in no loop that is still to be visited.
    known_blocks: usize,
    pub header: Block,
    pub entry: Incoming,
    pub back: Incoming,
    /// The header first, and each block before those that it leads to.
    pub blocks: &'a [Block],
    /// The number of instructions.
    pub size: usize,
    pub is_innermost: bool,
    /// Whether it has a cold call, a volatile access, a trap, or another effect that is no plain store.
    pub has_other_effects: bool,
}

impl<'a> Shape<'a> {
    pub fn of(function: &Function, cfg: &'a Cfg, loops: &'a Loops, id: Loop, known_blocks: usize) -> Option<Self> {
        let (header, blocks) = (loops[id].header, loops.blocks(id));
        let &[first, second] = cfg.incoming(header) else { return None };
        if !loops[id].reducible || blocks.len() > MOST_BLOCKS || function.is_cold(header) {
            return None;
        }
        let (entry, back) = if loops.contains(id, first.from) { (second, first) } else { (first, second) };
        let (mut size, mut has_other_effects) = (0, false);
        for &block in blocks {
            for node in function.insts(block).map(|inst| &function[inst]) {
                size += 1;
                if size > MOST_INSTRUCTIONS || node.op.is_call() && !function.is_cold(block) {
                    return None;
                }
                let is_plain = node.op.is_terminator() || node.op == Opcode::Store && node.flags == Flags::NONE;
                has_other_effects |= node.effects().is_needed() && !is_plain;
            }
        }
        let is_innermost = loops[id].innermost;
        Some(Self { cfg, loops, id, known_blocks, header, entry, back, blocks, size, is_innermost, has_other_effects })
    }

    #[inline]
    pub fn contains(&self, block: Block) -> bool {
        (block.0 as usize) < self.known_blocks && self.loops.contains(self.id, block)
    }

    #[inline]
    pub fn is_invariant(&self, function: &Function, value: Value) -> bool {
        !function.block_of(value).is_some_and(|block| self.contains(block))
    }

    /// The instructions that are in no inner loop.
    pub fn insts(&self, function: &Function) -> impl Iterator<Item = Value> {
        let own = self.blocks.iter().filter(|&&block| self.loops.innermost(block) == Some(self.id));
        own.flat_map(|&block| function.insts(block))
    }

    /// Its loads and stores, in order.
    pub fn accesses(&self, function: &Function) -> impl Iterator<Item = Value> {
        self.insts(function).filter(|&inst| matches!(function[inst].op, Opcode::Load | Opcode::Store))
    }

    pub fn exits(&self, function: &Function) -> impl Iterator<Item = Edge> {
        let edges = self.blocks.iter().flat_map(|&block| function.edges(block));
        edges.filter(|&edge| !self.contains(function.target(edge)))
    }

    /// The exit from the block that closes the loop, if there is no other.
    pub fn only_exit(&self, function: &Function) -> Option<Edge> {
        let mut exits = self.exits(function);
        exits.next().filter(|&exit| exits.next().is_none() && function.edges(self.back.from).any(|edge| edge == exit))
    }

    /// Puts an empty block on an exit.
    pub fn split_exit(&self, function: &mut Function, exit: Edge) -> Block {
        let (block, args) = (new_block(function, self.back.from), Values::from(function.args(exit)));
        jump(function, block, (function.target(exit), &args));
        function.redirect(exit, block, &[]);
        block
    }

    /// Whether the way in is a block that leads nowhere else.
    pub fn has_preheader(&self, function: &Function) -> bool {
        function.edges(self.entry.from).len() == 1
    }

    /// Whether the weights on its closing branch say that it ends after a few turns.
    pub fn is_brief(&self, function: &Function) -> bool {
        let again = function.weight(self.back.edge);
        again != 0
            && function
                .edges(self.back.from)
                .any(|edge| again / FEWEST_TURNS < function.weight(edge) && edge != self.back.edge)
    }

    /// Inserts at the end of the preheader.
    pub fn before<'f>(&self, function: &'f mut Function) -> Editor<'f> {
        at_end(function, self.entry.from)
    }

    /// Gives the header a parameter. Its value on the edge back is the parameter itself, until [`Self::carry`].
    pub fn add_param(&self, function: &mut Function, initial: Value) -> Value {
        let param = function.add_param(self.header, function.ty(initial));
        function.push_arg(self.entry.edge, initial);
        function.push_arg(self.back.edge, param);
        param
    }

    /// Gives the latest parameter its value for the next turn.
    pub fn carry(&self, function: &mut Function, next: Value) {
        let position = function.params(self.header).len() - 1;
        function.args_mut(self.back.edge)[position] = next;
    }

    /// Makes a copy that nothing enters yet. `copier` then maps the loop to it.
    pub fn copy(&self, function: &mut Function, copier: &mut Copier, duplicator: &mut Duplicator) {
        self.copy_blocks(function, copier);
        self.note_copy(function, copier, duplicator);
    }

    pub fn copy_blocks(&self, function: &mut Function, copier: &mut Copier) {
        copier.start(function);
        for &block in self.blocks {
            let copy = copier.copy_header(None, function, block);
            copier.map_block(block, copy);
        }
        self.blocks.iter().for_each(|&block| copier.copy_insts(None, function, block, copier.block(block)));
    }

    pub fn note_copy(&self, function: &Function, copier: &Copier, duplicator: &mut Duplicator) {
        self.blocks.iter().for_each(|&block| duplicator.note_copy(function, copier, block, copier.block(block)));
    }
}

/// A block with a stand-in for a terminator, at the same place in the source as another block's.
pub fn new_block(function: &mut Function, like: Block) -> Block {
    let block = function.create_block();
    function.append(block, Node::trap(), function.location(function.terminator(like)));
    block
}

/// Replaces a block's terminator.
pub fn jump(function: &mut Function, block: Block, (target, args): Destination<'_>) {
    let node = function.jump_node(target, args);
    function.set_terminator(block, node);
}

/// Replaces a block's terminator.
pub fn branch(function: &mut Function, block: Block, condition: Value, yes: Destination<'_>, no: Destination<'_>) {
    let node = function.brnz_node(condition, yes, no);
    function.set_terminator(block, node);
}

/// Inserts in front of a block's terminator.
pub fn at_end(function: &mut Function, block: Block) -> Editor<'_> {
    let terminator = function.terminator(block);
    Editor::before(function, terminator)
}

/// Makes a block take one of its edges whatever its condition is.
pub fn always_take(function: &mut Function, block: Block, position: usize) {
    let edge = function.edges(block).at(position);
    function.set_terminator(block, Function::jump_along(edge));
}

/// Says how likely the two edges of a block's `brnz` are.
pub fn weigh(function: &mut Function, block: Block, weights: [u32; 2]) {
    function.edges(block).zip(weights).for_each(|(edge, weight)| function.set_weight(edge, weight));
}
