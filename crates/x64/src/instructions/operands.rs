//! One instruction with its operands.

use super::{Condition, Op, Size};
use crate::registers::RAX;
use tinsmith_ir::Symbol;
use tinsmith_machine::Register;
use tinsmith_machine::body::Operand;
use tinsmith_machine::frame::FrameObject;

/// What an address is relative to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    /// Zero.
    None,
    Register(Register),
    /// Replaced by the frame pointer or the stack pointer before encoding.
    Frame(FrameObject),
    /// The function's literals.
    Literals,
    Symbol(Symbol),
    /// The word of the global offset table that holds the symbol's address.
    Got(Symbol),
    /// The thread's own segment, whose first word is the thread pointer.
    ThreadSegment,
    /// The symbol's offset from the thread pointer, which is in the register.
    ThreadOffset(Symbol, Register),
    /// The word of the global offset table that holds that offset.
    GotThreadOffset(Symbol),
    /// The argument of `__tls_get_addr`.
    ThreadDescriptor(Symbol),
}

/// `base + index << scale + offset`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub base: Base,
    pub index: Option<Register>,
    pub scale: u8,
    pub offset: i32,
}

impl Address {
    #[inline]
    pub const fn at(base: Base, offset: i32) -> Self {
        Self { base, index: None, scale: 0, offset }
    }
}

/// The operand that can be in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rm {
    Register(Register),
    Memory(Address),
}

impl From<Register> for Rm {
    #[inline]
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

impl From<Address> for Rm {
    #[inline]
    fn from(address: Address) -> Self {
        Self::Memory(address)
    }
}

/// Which operands an instruction has, destination first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Nothing,
    Rm,
    RegRm,
    RmReg,
    RmImmediate,
    RegRmImmediate,
    RmRegImmediate,
}

/// Where the register that the allocator chooses for an operand goes.
pub mod field {
    pub const REG: u8 = 0;
    pub const RM: u8 = 1;
    pub const BASE: u8 = 2;
    pub const INDEX: u8 = 3;
    /// Both `REG` and `RM`.
    pub const BOTH: u8 = 4;
    pub const EXTRA: u8 = 5;
}

/// Stands in a register field until the allocator has chosen.
pub const UNCHOSEN: Register = RAX;

/// An instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inst {
    pub op: Op,
    pub size: Size,
    pub shape: Shape,
    pub condition: Condition,
    /// Whether it has a VEX prefix.
    pub is_vex: bool,
    /// The register in that prefix, which spares an input from being overwritten.
    pub extra: Register,
    pub reg: Register,
    pub rm: Rm,
    pub immediate: i64,
}

impl Inst {
    /// An instruction whose registers are still to be chosen.
    #[inline]
    pub const fn new(op: Op, size: Size, shape: Shape) -> Self {
        Self {
            op,
            size,
            shape,
            condition: Condition::Equal,
            is_vex: false,
            extra: UNCHOSEN,
            reg: UNCHOSEN,
            rm: Rm::Register(UNCHOSEN),
            immediate: 0,
        }
    }

    #[inline]
    pub const fn plain(op: Op) -> Self {
        Self::new(op, Size::Long, Shape::Nothing)
    }

    #[inline]
    pub fn unary(op: Op, size: Size, rm: impl Into<Rm>) -> Self {
        Self { rm: rm.into(), ..Self::new(op, size, Shape::Rm) }
    }

    #[inline]
    pub fn reg_rm(op: Op, size: Size, reg: Register, rm: impl Into<Rm>) -> Self {
        Self { reg, rm: rm.into(), ..Self::new(op, size, Shape::RegRm) }
    }

    #[inline]
    pub fn rm_reg(op: Op, size: Size, rm: impl Into<Rm>, reg: Register) -> Self {
        Self { reg, rm: rm.into(), ..Self::new(op, size, Shape::RmReg) }
    }

    #[inline]
    pub fn rm_immediate(op: Op, size: Size, rm: impl Into<Rm>, immediate: i64) -> Self {
        Self { rm: rm.into(), immediate, ..Self::new(op, size, Shape::RmImmediate) }
    }

    #[inline]
    pub const fn when(self, condition: Condition) -> Self {
        Self { condition, ..self }
    }

    #[inline]
    pub const fn vex(self) -> Self {
        Self { is_vex: true, ..self }
    }

    #[inline(always)]
    pub fn set_operand(&mut self, field: u8, operand: Operand) {
        match (operand, field, &mut self.rm) {
            (Operand::Register(register), field::REG, _) => self.reg = register,
            (Operand::Register(register), field::EXTRA, _) => self.extra = register,
            (Operand::Register(register), field::BOTH, rm) => (self.reg, *rm) = (register, register.into()),
            (Operand::Register(register), field::INDEX, Rm::Memory(address)) => address.index = Some(register),
            (Operand::Register(register), field::BASE, Rm::Memory(address)) => match &mut address.base {
                Base::ThreadOffset(_, base) => *base = register,
                base => *base = Base::Register(register),
            },
            (Operand::Register(register), _, rm) => *rm = register.into(),
            (Operand::Frame(object, offset), _, rm) => *rm = Address::at(Base::Frame(object), offset).into(),
            (Operand::Behind(address, offset), _, rm) => *rm = Address::at(Base::Register(address), offset).into(),
            (Operand::Literal(offset), _, rm) => *rm = Address::at(Base::Literals, offset as i32).into(),
        }
    }
}
