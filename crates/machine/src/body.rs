//! A function on physical registers: the selected instructions with the allocator's places and moves.

use crate::frame::FrameObject;
use crate::literals::Literals;
use crate::select::{BlockFacts, Constant, Exit, IMPLICIT, Selection};
use crate::traps::Hazard;
use crate::{Class, Register, RegisterSet, Target, Unit, Virtual};
use std::ops::Range;
use tinsmith_ir::{Block, Edge, Id, IdVec, Location, Type};
use tinsmith_regalloc::{Allocation, Move, Place, Program, StableLoad};

/// An instruction, and where in the source it comes from.
#[derive(Clone, Copy)]
pub struct Located<I> {
    /// The instruction.
    pub inst: I,
    /// The place in the source, or [`Location::NONE`].
    pub location: Location,
    /// How it traps on purpose.
    pub hazard: Hazard,
}

impl<I> Located<I> {
    /// An instruction that does not trap on purpose.
    #[inline]
    pub fn new(inst: I, location: Location) -> Self {
        Self { inst, location, hazard: Hazard::NONE }
    }
}

/// What the allocator chose for an operand.
#[derive(Clone, Copy, Debug)]
pub enum Operand {
    /// A register.
    Register(Register),
    /// Memory at an offset from something in the frame.
    Frame(FrameObject, i32),
    /// The literal at an offset.
    Literal(u32),
    /// Memory at an offset from the address in a register.
    Behind(Register, i32),
}

#[derive(Clone, Copy)]
pub(crate) struct Successor {
    pub block: Block,
    pub frequency: f32,
}

#[derive(Clone)]
pub(crate) struct BodyBlock {
    pub insts: Range<usize>,
    pub successors: Range<usize>,
    pub exit: Exit,
    pub frequency: f32,
    /// The selected block that it is, or stands next to, which gives the natural order.
    pub origin: Block,
    pub is_cold: bool,
    /// Whether the frame is set up while it runs.
    pub is_framed: bool,
    /// Whether it starts with the prologue.
    pub has_prologue: bool,
}

pub(crate) struct Body<T: Target> {
    pub insts: Vec<Located<T::Inst>>,
    pub blocks: IdVec<Block, BodyBlock>,
    pub successors: Vec<Successor>,
    /// The latest edges to each block that got a block for their moves, which an edge with the same moves shares.
    recent_edges: IdVec<Block, [Edge; 3]>,
}

impl<T: Target> Default for Body<T> {
    fn default() -> Self {
        Self { insts: Vec::new(), blocks: IdVec::default(), successors: Vec::new(), recent_edges: IdVec::default() }
    }
}

/// Turns the allocator's places into operands, and notes whether any needs the frame.
struct Places<'a> {
    unit: &'a Unit<'a>,
    constants: &'a IdVec<Virtual, Option<Constant>>,
    literals: &'a mut Literals,
    program: &'a Program,
    /// The size of the widest vector, or 0.
    vector_bytes: u32,
    needs_frame: bool,
}

impl Places<'_> {
    #[inline]
    fn operand<T: Target>(&mut self, place: Place) -> Operand {
        let operand = match place {
            Place::Register(register) => Operand::Register(register),
            Place::Slot(slot) => Operand::Frame(FrameObject::Spill(slot), 0),
            Place::Behind(register, value) => Operand::Behind(register, self.stable_load(value).offset),
            Place::Constant(value) => match self.constants[value] {
                Some(Constant::Bits(ty, bits)) if ty.is_vector() => {
                    Operand::Literal(self.literals.vector(ty, |_| bits))
                }
                Some(Constant::Vector(_, offset)) => Operand::Literal(offset),
                Some(Constant::Bits(_, bits)) => Operand::Literal(self.literals.word(bits)),
                Some(Constant::Incoming(_, offset)) => Operand::Frame(FrameObject::Incoming, offset as i32),
                _ => unreachable!("no other constant is in memory"),
            },
        };
        self.needs_frame |= match operand {
            Operand::Register(register) | Operand::Behind(register, _) => T::PRESERVED.contains(register),
            Operand::Frame(..) => true,
            Operand::Literal(_) => false,
        };
        operand
    }

    fn stable_load(&self, value: Virtual) -> &StableLoad {
        self.program.stable_load(value).expect("the allocator loads only these again")
    }

    #[inline]
    fn move_inst<T: Target>(&mut self, each: &Move) -> T::Inst {
        if let (Place::Constant(value), Place::Register(to)) = (each.from, each.to) {
            let constant = self.constants[value].expect("the allocator makes only constants");
            self.needs_frame |=
                T::PRESERVED.contains(to) || matches!(constant, Constant::Frame(..) | Constant::Incoming(..));
            return T::materialize(to, constant, self.unit, self.literals);
        }
        let (to, from) = (self.operand::<T>(each.to), self.operand::<T>(each.from));
        if self.vector_bytes > 0 {
            // A borrowed register may hold anything.
            let bytes =
                self.program.values.get(each.value).map_or(self.vector_bytes, |value| 8 * u32::from(value.slots));
            let is_float = |end| matches!(end, Operand::Register(register) if register.class() == Class::Float);
            if bytes > 8 && (is_float(to) || is_float(from)) {
                return T::move_vector(to, from, bytes);
            }
        }
        match (to, from) {
            (Operand::Register(to), Operand::Register(from)) => T::copy(to, from),
            (Operand::Register(to), Operand::Frame(from, _)) => T::reload(to, from),
            (Operand::Register(to), Operand::Behind(address, offset)) => {
                let bits = Type::int_of_bytes(self.stable_load(each.value).bytes.into()).unwrap_or(Type::I64);
                let float = if bits == Type::I32 { Type::F32 } else { Type::F64 };
                T::load_again(to, if to.class() == Class::Int { bits } else { float }, address, offset)
            }
            (Operand::Frame(to, _), Operand::Register(from)) => T::spill(to, from),
            _ => unreachable!("one end of a move is a register"),
        }
    }
}

impl<T: Target> Body<T> {
    pub fn build(&mut self, selection: &mut Selection<T>, allocation: &Allocation, unit: &Unit<'_>) {
        let Selection { program, insts, blocks, constants, literals, frame, .. } = selection;
        let (program, vector_bytes) = (&*program, frame.vector_bytes);
        let mut places = Places { unit, constants, literals, program, vector_bytes, needs_frame: false };
        self.insts.clear();
        self.blocks.clear();
        self.successors.clear();
        let mut moves = allocation.moves_from(0);
        for (block, data) in program.blocks.entries() {
            let (start, facts) = (self.insts.len(), blocks[block]);
            places.needs_frame = facts.needs_frame;
            let mut used = RegisterSet::EMPTY;
            let selected = &insts[data.instructions.start as usize..data.instructions.end as usize];
            for ((position, &instruction), selected) in program.instructions_of(block).zip(selected) {
                while let Some(each) = moves.next_at(position) {
                    self.insts.push(Located::new(places.move_inst::<T>(each), selected.location));
                }
                // Changed in place, since copying it just after a change of one byte would stall.
                let (located, range) = (self.insts.push_mut(*selected), instruction.operands());
                for (operand, &place) in program.operands[range.clone()].iter().zip(&allocation.places[range]) {
                    match place {
                        _ if operand.field == IMPLICIT => {}
                        Place::Register(register) => {
                            used |= register;
                            T::set_operand(&mut located.inst, operand.field, Operand::Register(register));
                        }
                        _ => T::set_operand(&mut located.inst, operand.field, places.operand::<T>(place)),
                    }
                }
            }
            places.needs_frame |= !(used & T::PRESERVED).is_empty();
            self.add_moves(std::iter::from_fn(|| moves.next_at(program.exit(block))), &mut places);
            if facts.exit == Exit::Jump {
                self.add_moves(allocation.moves_on(data.edges.at(0)), &mut places);
            }
            let edges = data.edges.map(|edge| &program.edges[edge]);
            let successors = edges.map(|edge| Successor { block: edge.target, frequency: edge.frequency });
            self.add_block(
                start,
                block,
                BlockFacts { needs_frame: places.needs_frame, ..facts },
                data.frequency,
                successors,
            );
        }
        self.recent_edges.reset(program.blocks.len(), [Edge::NONE; 3]);
        for (block, data) in program.blocks.entries().filter(|&(block, _)| blocks[block].exit != Exit::Jump) {
            for edge in data.edges.filter(|&edge| !allocation.moves_on(edge).is_empty()) {
                let (start, successor) = (self.insts.len(), self.successors[edge.index()]);
                let recent = &mut self.recent_edges[successor.block];
                if let Some(same) = recent
                    .iter()
                    .filter_map(|other| other.some())
                    .find(|&other| allocation.moves_on(other) == allocation.moves_on(edge))
                {
                    let shared = self.successors[same.index()].block;
                    self.successors[edge.index()].block = shared;
                    self.blocks[shared].frequency += successor.frequency;
                    self.successors[self.blocks[shared].successors.start].frequency += successor.frequency;
                    continue;
                }
                *recent = [edge, recent[0], recent[1]];
                places.needs_frame = false;
                self.add_moves(allocation.moves_on(edge), &mut places);
                let is_cold = blocks[successor.block].is_cold;
                let facts = BlockFacts { exit: Exit::Jump, needs_frame: places.needs_frame, is_cold };
                self.successors[edge.index()].block =
                    self.add_block(start, block, facts, successor.frequency, [successor]);
            }
        }
        self.skip_empty_blocks();
    }

    fn add_moves<'a>(&mut self, moves: impl IntoIterator<Item = &'a Move>, places: &mut Places<'_>) {
        let located = |each| Located::new(places.move_inst::<T>(each), Location::NONE);
        self.insts.extend(moves.into_iter().map(located));
    }

    fn add_block(
        &mut self,
        start: usize,
        origin: Block,
        BlockFacts { exit, needs_frame, is_cold }: BlockFacts,
        frequency: f32,
        successors: impl IntoIterator<Item = Successor>,
    ) -> Block {
        let first_successor = self.successors.len();
        self.successors.extend(successors);
        let (insts, successors) = (start..self.insts.len(), first_successor..self.successors.len());
        self.blocks.push(BodyBlock {
            insts,
            successors,
            exit,
            frequency,
            origin,
            is_cold,
            is_framed: needs_frame,
            has_prologue: false,
        })
    }

    /// Coalescing leaves blocks with nothing but a jump.
    fn skip_empty_blocks(&mut self) {
        /// Bounds the walk around an empty infinite loop.
        const LONGEST_CHAIN: usize = 8;
        for index in (0..self.successors.len()).rev() {
            for _ in 0..LONGEST_CHAIN {
                let target = &self.blocks[self.successors[index].block];
                if !target.insts.is_empty() || target.exit != Exit::Jump {
                    break;
                }
                self.successors[index].block = self.successors[target.successors.start].block;
            }
        }
    }

    #[inline]
    pub fn successors(&self, block: Block) -> &[Successor] {
        &self.successors[self.blocks[block].successors.clone()]
    }
}
