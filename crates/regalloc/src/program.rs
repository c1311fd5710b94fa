//! The allocator's input: blocks of instructions, of which it sees only the operands.
//!
//! A position is the gap before an instruction, or after a block's last one. A value that is live at the positions on
//! both sides of an instruction crosses it.

use crate::{Class, Register, RegisterSet};
use std::ops::Range;
use tinsmith_graph::{Block, Edge, Id, IdRange, IdVec, Loop, define_id};

define_id! {
    /// A value that needs a register. It is defined once.
    pub Virtual = "r"
}

/// Where a value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    /// An instruction defines it, or it is a block's parameter.
    Computed,
    /// Nothing defines it: a move from [`Place::Constant`](crate::Place::Constant) makes it anywhere.
    Constant,
    /// A constant that an instruction can also read from memory.
    ConstantInMemory,
}

/// What is known of a value.
#[derive(Clone, Copy, Debug)]
pub struct ValueData {
    /// The registers that can hold it.
    pub class: Class,
    /// Where it comes from.
    pub kind: ValueKind,
    /// How many spill slots it fills: 1, or for a vector 2 or 4.
    pub slots: u8,
}

impl ValueData {
    #[inline]
    pub(crate) fn is_constant(self) -> bool {
        self.kind != ValueKind::Computed
    }
}

/// A value that can be loaded again, from memory that does not change.
#[derive(Clone, Copy, Debug)]
pub struct StableLoad {
    /// The value.
    pub value: Virtual,
    /// The address that the client adds its offset to.
    pub address: Virtual,
    /// The client's note of that offset.
    pub offset: i32,
    /// How many bytes it has. With fewer than a slot, an instruction cannot read it from memory as it would a slot.
    pub bytes: u8,
}

/// What an instruction does with an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Reads it.
    Use,
    /// Writes it, after reading every input.
    Def,
    /// Writes it while inputs are still needed, so it shares a register with none.
    EarlyDef,
    /// Writes it over the first operand.
    TiedDef,
    /// As `TiedDef`, and the allocator may exchange the places of the first two operands.
    CommutativeDef,
}

/// Where an operand may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constraint {
    /// In any register of its class.
    Register,
    /// In a register, or in the memory where it already is. For at most one use of an instruction.
    RegisterOrMemory,
    /// In this register.
    Fixed(Register),
}

/// One operand of an instruction. An instruction lists its uses before its definitions.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    /// The value.
    pub value: Virtual,
    /// Whether it is read or written.
    pub role: Role,
    /// Where it may be.
    pub constraint: Constraint,
    /// The client's note of where in the instruction the register goes.
    pub field: u8,
}

/// An instruction, as far as registers go.
#[derive(Clone, Copy, Debug, Default)]
pub struct Instruction {
    /// The index of its first operand in [`Program::operands`].
    pub first_operand: u32,
    /// How many operands it has.
    pub operand_count: u8,
    /// How many of them are uses, which come first.
    pub use_count: u8,
    /// Whether it destroys [`Program::call_clobbers`], after reading its inputs.
    pub is_call: bool,
    /// Whether any operand is [`Constraint::Fixed`].
    pub has_fixed: bool,
}

impl Instruction {
    /// The indices of its operands.
    #[inline]
    pub fn operands(self) -> Range<usize> {
        self.first_operand as usize..self.first_operand as usize + self.operand_count as usize
    }
}

/// A basic block.
#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// Its instructions, which follow those of the block before it.
    pub instructions: Range<u32>,
    /// Its parameters, in [`Program::lists`].
    pub params: Range<u32>,
    /// The edges that leave it.
    pub edges: IdRange<Edge>,
    /// How often it runs for one call of the function.
    pub frequency: f32,
    /// The smallest loop around it, or [`Loop::NONE`].
    pub innermost_loop: Loop,
}

/// The cost of the room that an instruction takes, beside 1 for running it once in each call of the function.
pub(crate) const SIZE_COST: f32 = 0.1;

impl BlockData {
    /// What one more instruction costs here: the time to run it, and the room that it takes.
    #[inline]
    pub(crate) fn cost(&self) -> f32 {
        self.frequency + SIZE_COST
    }
}

/// An edge between blocks.
#[derive(Clone, Debug)]
pub struct EdgeData {
    /// Where it leads.
    pub target: Block,
    /// The values for the target's parameters, in [`Program::lists`].
    pub args: Range<u32>,
    /// How often it is taken for one call of the function.
    pub frequency: f32,
}

/// A loop, whose blocks are consecutive. Inner loops come first.
#[derive(Clone, Debug)]
pub struct LoopData {
    /// Its header.
    pub first: Block,
    /// Its last block.
    pub last: Block,
    /// The loop directly around it, or [`Loop::NONE`].
    pub parent: Loop,
    /// How often it is entered for one call of the function.
    pub entries: f32,
}

/// A function to allocate. Each block comes after its dominators, and all but the first after a predecessor.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// The values.
    pub values: IdVec<Virtual, ValueData>,
    /// The blocks.
    pub blocks: IdVec<Block, BlockData>,
    /// The edges, in the order of the blocks that they leave.
    pub edges: IdVec<Edge, EdgeData>,
    /// The loops.
    pub loops: IdVec<Loop, LoopData>,
    /// The instructions.
    pub instructions: Vec<Instruction>,
    /// The operands of all instructions, in any order of instructions.
    pub operands: Vec<Operand>,
    /// The parameters of blocks and the arguments of edges.
    pub lists: Vec<Virtual>,
    /// The values that can be loaded again, in order.
    pub stable_loads: Vec<StableLoad>,
    /// The registers that calls destroy.
    pub call_clobbers: RegisterSet,
    /// Whether some loop has more than one way in.
    pub irreducible: bool,
    /// Whether it calls `setjmp` or its kin, after which a dead value's slot may be read again.
    pub returns_twice: bool,
}

impl Program {
    /// Empties the program, keeping its allocations.
    pub fn clear(&mut self) {
        self.values.clear();
        self.blocks.clear();
        self.edges.clear();
        self.loops.clear();
        self.instructions.clear();
        self.operands.clear();
        self.lists.clear();
        self.stable_loads.clear();
        (self.irreducible, self.returns_twice) = (false, false);
    }

    /// How a value can be loaded again, if it can.
    pub fn stable_load(&self, value: Virtual) -> Option<&StableLoad> {
        self.stable_loads.binary_search_by_key(&value, |load| load.value).ok().map(|index| &self.stable_loads[index])
    }

    /// The parameters of a block.
    #[inline]
    pub fn params(&self, block: Block) -> &[Virtual] {
        self.list(&self.blocks[block].params)
    }

    /// The arguments of an edge.
    #[inline]
    pub fn args(&self, edge: Edge) -> &[Virtual] {
        self.list(&self.edges[edge].args)
    }

    /// Each parameter of an edge's target, with the argument that the edge gives it.
    #[inline]
    pub(crate) fn bindings(&self, edge: Edge) -> impl Iterator<Item = (Virtual, Virtual)> {
        self.params(self.edges[edge].target).iter().copied().zip(self.args(edge).iter().copied())
    }

    #[inline]
    fn list(&self, range: &Range<u32>) -> &[Virtual] {
        &self.lists[range.start as usize..range.end as usize]
    }

    /// The instructions of a block, each with the position before it.
    #[inline]
    pub fn instructions_of(&self, block: Block) -> impl Iterator<Item = (u32, &Instruction)> {
        let Range { start, end } = self.blocks[block].instructions;
        (self.start(block)..self.exit(block)).zip(&self.instructions[start as usize..end as usize])
    }

    /// What an instruction reads, and what it writes.
    #[inline]
    pub(crate) fn uses_and_defs(&self, instruction: Instruction) -> (&[Operand], &[Operand]) {
        self.operands[instruction.operands()].split_at(instruction.use_count.into())
    }

    /// A block's first position.
    #[inline]
    pub fn start(&self, block: Block) -> u32 {
        self.blocks[block].instructions.start + block.0
    }

    /// The position after a block's last instruction, where its edges read their arguments.
    #[inline]
    pub fn exit(&self, block: Block) -> u32 {
        self.blocks[block].instructions.end + block.0
    }

    pub(crate) fn position_count(&self) -> usize {
        self.instructions.len() + self.blocks.len()
    }

    /// The block that holds a position.
    pub(crate) fn block_at(&self, position: u32) -> Block {
        let (mut low, mut high) = (0, self.blocks.len() - 1);
        while low < high {
            let middle = low.midpoint(high);
            if self.exit(Block::new(middle)) < position { low = middle + 1 } else { high = middle }
        }
        Block::new(low)
    }
}
