//! Drives instruction selection, and builds the register allocator's input.
//!
//! It walks the function backward. An instruction with no effects is selected only if a later one has asked for its
//! register, so a target folds an operand simply by not asking. Within one instruction of the IR, a target emits in
//! the order of execution.

mod calls;
mod flags;
mod uses;

use crate::body::Located;
use crate::frame::{Frame, FrameObject};
use crate::literals::Literals;
use crate::traps::Hazard;
use crate::{Class, Constraint, Register, Role, Target, Unit, Virtual};
use std::cell::LazyCell;
use tinsmith_ir::analysis::{Frequencies, Loops};
use tinsmith_ir::eval::Lanes;
use tinsmith_ir::{
    Block, Flags, Function, Graph, Id, IdRange, IdVec, IntCondition, Location, Node, Opcode, Symbol, Type, Value,
};
use tinsmith_regalloc::{
    BlockData, EdgeData, Instruction, LoopData, Operand, Program, StableLoad, ValueData, ValueKind,
};

/// The field of an operand that the instruction does not encode, because its register is fixed.
pub const IMPLICIT: u8 = u8::MAX;
/// How many additions an address takes in.
pub const DEEPEST_ADDRESS: usize = 4;

/// A value that is made wherever it is needed, in place of being kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constant {
    /// An integer, a float, or a vector with these bits in every lane.
    Bits(Type, u64),
    /// The vector that is the literal at this offset.
    Vector(Type, u32),
    /// The address of a symbol, plus an offset.
    Symbol(Symbol, i32),
    /// An address in the frame, plus an offset.
    Frame(FrameObject, i32),
    /// The address of the literal at this offset.
    Literal(u32),
    /// The argument that the caller passed at this offset on the stack.
    Incoming(Type, u32),
}

/// How control leaves a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    /// Along its one edge, with no instruction.
    Jump,
    /// Its last instruction takes the first edge or the second.
    Branch,
    /// Its last instruction jumps through a table.
    Table,
    /// Its last instruction leaves the function, once the frame is down.
    Return,
    /// As `Return`, but to another function.
    SiblingCall,
    /// It does not.
    Stop,
}

#[derive(Clone, Copy)]
pub(crate) struct BlockFacts {
    pub exit: Exit,
    pub needs_frame: bool,
    pub is_cold: bool,
}

#[derive(Clone, Copy, Default)]
struct ValueFacts {
    register: Virtual,
    uses: u32,
    /// How many of the uses are as the address of a load or a store in its own block, or else as a condition.
    foldable_uses: u32,
    /// Two instructions with the same number are in one block, with no write or observable effect between them.
    memory_state: u32,
    /// Whether it is selected even if nothing asks for its register: for its flags, or for a later result.
    is_required: bool,
}

/// A function as machine instructions on virtual registers.
pub(crate) struct Selection<T: Target> {
    pub program: Program,
    /// Parallel to the program's instructions.
    pub insts: Vec<Located<T::Inst>>,
    pub blocks: IdVec<Block, BlockFacts>,
    pub constants: IdVec<Virtual, Option<Constant>>,
    pub literals: Literals,
    pub frame: Frame,
    values: IdVec<Value, ValueFacts>,
}

impl<T: Target> Default for Selection<T> {
    fn default() -> Self {
        let (program, blocks, constants, literals, frame, values) = Default::default();
        Self { program, insts: Vec::new(), blocks, constants, literals, frame, values }
    }
}

/// What a target selects instructions through.
pub struct Selector<'a, T: Target> {
    /// The function.
    pub function: &'a Function,
    /// Its module.
    pub unit: &'a Unit<'a>,
    loops: &'a Loops,
    output: &'a mut Selection<T>,
    /// The instruction in hand, and its block.
    root: Value,
    block: Block,
    location: Location,
    /// How the instructions that are emitted from here on trap.
    hazard: Hazard,
    /// The latest trapping load that an instruction has taken in.
    folded_load: Value,
    needs_frame: bool,
    /// The call that ends the block in hand with a jump, if there is one.
    sibling_call: Value,
    /// The operands of the next instruction.
    pending: Instruction,
}

impl<T: Target> Selection<T> {
    pub fn select(&mut self, function: &Function, unit: &Unit<'_>, loops: &Loops, frequencies: &Frequencies) {
        self.program.clear();
        self.insts.clear();
        self.blocks.clear();
        self.constants.clear();
        self.literals.clear();
        self.frame.reset(function.slots.len());
        self.count_uses(function, loops);
        let (root, block, location, sibling_call, pending) = Default::default();
        let mut selector = Selector {
            function,
            unit,
            loops,
            output: self,
            root,
            block,
            location,
            hazard: Hazard::NONE,
            folded_load: Value::NONE,
            needs_frame: false,
            sibling_call,
            pending,
        };
        selector.bind_stack_params();
        selector.describe_graph(frequencies);
        let is_frame_private = LazyCell::new(|| !function.keeps_frame_for_callees(unit.declarations));
        for &block in loops.order().iter().rev() {
            let guaranteed = Some(function.terminator(block)).filter(|&last| function[last].op.is_tail_call());
            let possible = || selector.tail_call(block).filter(|_| *is_frame_private);
            selector.sibling_call = guaranteed.or_else(possible).unwrap_or_default();
            selector.select_block(block);
        }
        self.program.stable_loads.sort_unstable_by_key(|load| load.value);
        self.insts.reverse();
        self.program.instructions.reverse();
        let count = self.insts.len() as u32;
        for block in self.program.blocks.iter_mut() {
            block.instructions = count - block.instructions.end..count - block.instructions.start;
        }
    }
}

impl<T: Target> Selector<'_, T> {
    fn describe_graph(&mut self, frequencies: &Frequencies) {
        let Self { function, loops, .. } = *self;
        let renumbered = |block| Block::new(loops.position(block));
        for &block in loops.order() {
            let first_edge = self.output.program.edges.len();
            for edge in function.edges(block) {
                let (target, args) = (renumbered(function.target(edge)), self.list(function.args(edge)));
                self.output.program.edges.push(EdgeData { target, args, frequency: frequencies.of_edge(edge) });
            }
            let params = if block == Block::ENTRY { 0..0 } else { self.list(function.params(block)) };
            self.output.program.blocks.push(BlockData {
                instructions: 0..0,
                params,
                edges: IdRange::new(first_edge..self.output.program.edges.len()),
                frequency: frequencies.of_block(block),
                innermost_loop: loops.innermost(block).unwrap_or_default(),
            });
            let exit = match function[function.terminator(block)].op {
                Opcode::Jump => Exit::Jump,
                Opcode::Brnz => Exit::Branch,
                Opcode::Switch => Exit::Table,
                Opcode::Return => Exit::Return,
                _ => Exit::Stop,
            };
            self.output.blocks.push(BlockFacts { exit, needs_frame: false, is_cold: frequencies.is_cold(block) });
        }
        for id in loops.ids() {
            let first = renumbered(loops[id].header);
            let last = Block::new(first.index() + loops.blocks(id).len() - 1);
            let entries = frequencies.entries(id);
            self.output.program.loops.push(LoopData { first, last, parent: loops[id].parent, entries });
            self.output.program.irreducible |= !loops[id].reducible;
        }
    }

    #[inline(always)]
    fn list(&mut self, values: &[Value]) -> std::ops::Range<u32> {
        let start = self.output.program.lists.len() as u32;
        for &value in values {
            let register = self.register(value);
            self.output.program.lists.push(register);
        }
        start..start + values.len() as u32
    }

    fn select_block(&mut self, block: Block) {
        let function = self.function;
        let start = self.output.insts.len() as u32;
        (self.block, self.needs_frame) = (block, false);
        let skips_return = self.sibling_call.some().is_some_and(|call| call != function.terminator(block));
        let mut insts = function.insts_reversed(block);
        if skips_return {
            insts.next();
        }
        for inst in insts {
            let node = &function[inst];
            if (self.is_wanted(inst) || self.output.values[inst].is_required || node.effects().is_needed())
                && !matches!(node.op, Opcode::Jump | Opcode::Result)
            {
                (self.root, self.location) = (inst, function.location(inst));
                if node.is_trapping_access() || matches!(node.op, Opcode::Trap | Opcode::TrapIf) {
                    self.in_order(|selector| selector.select_trapping(inst));
                } else {
                    self.in_order(|selector| T::select(selector, inst));
                    if node.flags.has(Flags::STABLE) {
                        self.note_stable_load(inst, node);
                    }
                }
                self.hazard = Hazard::NONE;
            }
        }
        if block == Block::ENTRY {
            self.in_order(Self::define_params);
        }
        let number = Block::new(self.loops.position(block));
        self.output.program.blocks[number].instructions = start..self.output.insts.len() as u32;
        self.output.blocks[number].needs_frame = self.needs_frame;
        if self.sibling_call != Value::NONE {
            self.output.blocks[number].exit = Exit::SiblingCall;
        }
    }

    /// A target selects a `trap_if` as it does a `brnz`, with the branch last.
    fn select_trapping(&mut self, inst: Value) {
        let node = &self.function[inst];
        let code = node.trap_code().expect("the instruction traps");
        if node.op == Opcode::TrapIf {
            T::select(self, inst);
            let branch = self.output.insts.last_mut().expect("there is a branch");
            (branch.location, branch.hazard) = (self.function.location(inst), Hazard::branching(code));
        } else if inst != self.folded_load || self.is_wanted(inst) {
            self.hazard = Hazard::faulting(code);
            T::select(self, inst);
        }
    }

    /// Lets the allocator load a value again in place of spilling it.
    #[cold]
    fn note_stable_load(&mut self, inst: Value, load: &Node) {
        let (offset, bytes) = (load.offset(), load.ty.bytes());
        let is_in_reach = (0..=T::LARGEST_LOAD_OFFSET).contains(&offset) && (offset as u32).is_multiple_of(bytes);
        let [value, address] = [inst, load.first()].map(|each| self.output.values[each].register);
        if is_in_reach && bytes <= 8 && address != Virtual::NONE {
            self.output.program.stable_loads.push(StableLoad { value, address, offset, bytes: bytes as u8 });
        }
    }

    /// The whole function is built last instruction first, and then reversed.
    #[inline]
    fn in_order(&mut self, emit: impl FnOnce(&mut Self)) {
        let start = self.output.insts.len();
        emit(self);
        if self.output.insts.len() > start + 1 {
            self.output.insts[start..].reverse();
            self.output.program.instructions[start..].reverse();
        }
    }

    /// The register that holds a value. Asking for it makes sure that the value is computed.
    #[inline(always)]
    pub fn register(&mut self, value: Value) -> Virtual {
        match self.output.values[value].register.some() {
            Some(register) => register,
            None => self.create_register(value),
        }
    }

    #[inline(never)]
    fn create_register(&mut self, mut value: Value) -> Virtual {
        while let Some(same) = T::same_register(self.function, value) {
            value = same;
        }
        if self.output.values[value].register == Virtual::NONE {
            let node = self.function[value];
            self.output.values[value].register = match node.op {
                Opcode::Iconst | Opcode::Fconst | Opcode::Vconst => self.constant(Constant::Bits(node.ty, node.bits())),
                Opcode::FromWords | Opcode::LaneIndices if let Some(lanes) = self.function.as_lanes(value) => {
                    self.lanes_constant(node.ty, lanes)
                }
                Opcode::SymbolAddr => self.constant(Constant::Symbol(node.symbol(), node.offset())),
                Opcode::SlotAddr => {
                    self.output.frame.use_slot(node.slot(), self.function.slots[node.slot()]);
                    self.constant(Constant::Frame(FrameObject::Slot(node.slot()), node.offset()))
                }
                Opcode::Result => {
                    self.output.values[node.first()].is_required = true;
                    self.temporary_for(node.ty)
                }
                _ => self.temporary_for(node.ty),
            };
        }
        self.output.values[value].register
    }

    /// Whether an instruction has asked for this value's register.
    #[inline]
    pub fn is_wanted(&self, value: Value) -> bool {
        self.output.values[value].register != Virtual::NONE
    }

    /// A new register, for one instruction to define.
    #[inline]
    pub fn temporary(&mut self, class: Class) -> Virtual {
        self.output.constants.push(None);
        self.output.program.values.push(ValueData { class, kind: ValueKind::Computed, slots: 1 })
    }

    /// A new register for a value of any type.
    #[inline]
    pub fn temporary_for(&mut self, ty: Type) -> Virtual {
        let register = self.temporary(class_of(ty));
        if ty.is_vector() {
            self.output.program.values[register].slots = (ty.bytes() / 8) as u8;
            self.output.frame.vector_bytes = self.output.frame.vector_bytes.max(ty.bytes());
        }
        register
    }

    /// Makes the instruction that was emitted last define a value, in place of the temporary that it was given.
    pub fn redirect_result(&mut self, temporary: Virtual, value: Value) {
        let register = self.register(value);
        let result = self.output.program.operands.last_mut().filter(|operand| operand.value == temporary);
        result.expect("the temporary is the latest result").value = register;
    }

    /// The function's read-only data.
    pub fn literals(&mut self) -> &mut Literals {
        &mut self.output.literals
    }

    /// A new register that holds a vector whose lanes may differ.
    pub fn lanes_constant(&mut self, ty: Type, lanes: Lanes) -> Virtual {
        let offset = self.output.literals.vector(ty, |position| lanes.get(ty, position));
        self.vector_constant(ty, Constant::Vector(ty, offset))
    }

    #[cold]
    fn vector_constant(&mut self, ty: Type, constant: Constant) -> Virtual {
        let register = self.temporary_for(ty);
        let is_made = matches!(constant, Constant::Bits(_, bits) if bits == 0 || bits == ty.mask());
        self.output.constants[register] = Some(constant);
        self.output.program.values[register].kind =
            if is_made { ValueKind::Constant } else { ValueKind::ConstantInMemory };
        register
    }

    /// The two operands of a node, with a constant as the second if they can be exchanged.
    #[inline]
    pub fn constant_last(&self, node: Node) -> (Value, Value) {
        let is_swapped = node.op.row().commutative && self.function.as_int(node.first()).is_some();
        if is_swapped { (node.second(), node.first()) } else { (node.first(), node.second()) }
    }

    /// The operands and the condition of an `icmp`, with a constant as the second.
    #[inline]
    pub fn oriented(&self, node: Node) -> (Value, Value, IntCondition) {
        match self.function.as_int(node.first()) {
            Some(_) => (node.second(), node.first(), node.int_condition().swapped()),
            None => (node.first(), node.second(), node.int_condition()),
        }
    }

    /// A new register that holds a constant.
    pub fn constant(&mut self, constant: Constant) -> Virtual {
        let (class, kind) = match constant {
            Constant::Bits(ty, _) | Constant::Incoming(ty, _) if ty.is_vector() => {
                return self.vector_constant(ty, constant);
            }
            Constant::Bits(ty, bits) if ty.is_float() && bits != 0 => (Class::Float, ValueKind::ConstantInMemory),
            Constant::Bits(ty, _) => (class_of(ty), ValueKind::Constant),
            Constant::Incoming(ty, _) => (class_of(ty), ValueKind::ConstantInMemory),
            _ => (Class::Int, ValueKind::Constant),
        };
        self.output.constants.push(Some(constant));
        self.output.program.values.push(ValueData { class, kind, slots: 1 })
    }

    /// The frame object and offset that a value is the address of, if it is one.
    #[inline(always)]
    pub fn frame_address(&mut self, value: Value) -> Option<(FrameObject, i32)> {
        let node = self.function[value];
        let address = match node.op {
            Opcode::SlotAddr => {
                self.output.frame.use_slot(node.slot(), self.function.slots[node.slot()]);
                (FrameObject::Slot(node.slot()), node.offset())
            }
            Opcode::Param => match self.output.constants.get(self.output.values[value].register) {
                Some(&Some(Constant::Frame(object, offset))) => (object, offset),
                _ => return None,
            },
            _ => return None,
        };
        self.needs_frame = true;
        Some(address)
    }

    /// The frame, which the block in hand then needs.
    pub fn frame(&mut self) -> &mut Frame {
        self.needs_frame = true;
        &mut self.output.frame
    }

    /// A register with the address of the jump table for the `switch` in hand. Its entries are 32-bit distances from
    /// the table's start.
    pub fn jump_table(&mut self) -> Virtual {
        let mut edges = Vec::new();
        for case in self.function.cases(self.block) {
            edges.resize(case.low as usize, 0);
            edges.resize(case.high as usize + 1, case.edge);
        }
        let offset = self.output.literals.table(Block::new(self.loops.position(self.block)), edges);
        self.constant(Constant::Literal(offset))
    }

    /// Adds an operand to the next instruction. Uses come before definitions.
    #[inline]
    pub fn operand(&mut self, field: u8, value: Virtual, role: Role, constraint: Constraint) {
        self.output.program.operands.push(Operand { value, role, constraint, field });
        self.pending.operand_count += 1;
        self.pending.use_count += u8::from(role == Role::Use);
        self.pending.has_fixed |= matches!(constraint, Constraint::Fixed(_));
    }

    /// The next instruction reads a register.
    #[inline]
    pub fn reads(&mut self, field: u8, value: Virtual) {
        self.operand(field, value, Role::Use, Constraint::Register);
    }

    /// The next instruction writes a register.
    #[inline]
    pub fn writes(&mut self, field: u8, value: Virtual) {
        self.operand(field, value, Role::Def, Constraint::Register);
    }

    /// The next instruction leaves a value in the register of its first operand.
    #[inline]
    pub fn overwrites_first(&mut self, value: Virtual) {
        self.operand(IMPLICIT, value, Role::TiedDef, Constraint::Register);
    }

    /// The next instruction reads or writes a value in a register that it does not encode.
    #[inline]
    pub fn fixed(&mut self, register: Register, value: Virtual, role: Role) {
        self.operand(IMPLICIT, value, role, Constraint::Fixed(register));
    }

    /// The next instruction destroys a register.
    pub fn destroys(&mut self, register: Register, role: Role) {
        let unused = self.temporary(register.class());
        self.fixed(register, unused, role);
    }

    /// Adds an instruction, with the operands given since the last one.
    #[inline(always)]
    pub fn emit(&mut self, inst: T::Inst) {
        let first_operand = self.output.program.operands.len() as u32;
        let next = Instruction { first_operand, ..Instruction::default() };
        self.output.program.instructions.push(std::mem::replace(&mut self.pending, next));
        self.output.insts.push(Located { inst, location: self.location, hazard: self.hazard });
    }
}

/// The registers that hold a type.
#[inline]
pub fn class_of(ty: Type) -> Class {
    if ty.is_float() || ty.is_vector() { Class::Float } else { Class::Int }
}

/// The scalar type that covers all that a spill or a save keeps of a register.
#[inline]
pub fn whole_type(register: Register) -> Type {
    if register.class() == Class::Int { Type::I64 } else { Type::F64 }
}

/// The form of an operation for a float type, or for a vector of them.
#[inline]
pub fn by_precision<Op>(ty: Type, single: Op, double: Op) -> Op {
    if ty.lane() == Type::F32 { single } else { double }
}
