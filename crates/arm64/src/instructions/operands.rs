//! One instruction with its operands.

use super::{Condition, Format, Op, Size};
use crate::registers::ZERO;
use tinsmith_ir::{AtomicUpdate, MemoryOrder, Type};
use tinsmith_machine::Register;
use tinsmith_machine::body::Operand;
use tinsmith_machine::frame::FrameObject;
use tinsmith_machine::output::{Referent, RelocationKind};

/// What happens to a register on its way into an operation, by its number in the encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shift {
    Left,
    Right,
    SignedRight,
    Rotate,
}

/// The low bits of a register, widened on their way into an operation or an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extension {
    pub from: Type,
    pub is_signed: bool,
}

impl Extension {
    /// Takes all of the register. The stack pointer can only be added to an extended operand.
    pub const NONE: Self = Self { from: Type::I64, is_signed: false };

    /// Its number in the encoding.
    pub fn number(self) -> u32 {
        u32::from(self.is_signed) << 2 | self.from.bytes().ilog2()
    }
}

/// What follows the registers of a row. For a load or a store, it is added to the base register `N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tail {
    None,
    Immediate(i64),
    /// The register `M`, shifted by a count.
    Shifted(Shift, u8),
    /// The register `M`, extended and then shifted left by a count.
    Extended(Extension, u8),
    /// An offset that is added to the base register for good, before the access.
    Before(i32),
    /// An offset that is added to the base register for good, after the access.
    After(i32),
    /// A place in the frame, which becomes a base register and an offset before encoding.
    Frame(FrameObject, i32),
    /// A part of an address plus an offset, which the linker fills in.
    Linked(RelocationKind, Referent, i32),
    /// Some adjacent bits.
    Field {
        low: u8,
        width: u8,
    },
    /// The logarithm of the bytes in a lane, and a count or the position of a lane.
    Lanes {
        width: u8,
        number: u8,
    },
    /// What an atomic loop does.
    Atomic {
        ty: Type,
        update: AtomicUpdate,
        order: MemoryOrder,
    },
    /// 16 bits, shifted left.
    Half {
        bits: u16,
        shift: u8,
    },
    /// What a conditional comparison compares with, if not `M`, and the flags that it sets if it does not compare.
    Conditional {
        immediate: Option<u8>,
        flags: u8,
    },
}

impl Tail {
    /// The register `M` as it is.
    pub const REGISTER: Self = Self::Shifted(Shift::Left, 0);

    /// Whether it reads the register `M`.
    #[inline]
    pub fn has_register(self) -> bool {
        matches!(self, Self::Shifted(..) | Self::Extended(..) | Self::Conditional { immediate: None, .. })
    }
}

/// Where the register that the allocator chooses for an operand goes. The names are the manual's.
pub mod field {
    pub const D: u8 = 0;
    pub const N: u8 = 1;
    pub const M: u8 = 2;
    pub const A: u8 = 3;
}

/// An instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inst {
    pub op: Op,
    pub size: Size,
    pub condition: Condition,
    /// By field. One that the allocator does not choose stays the zero register.
    pub registers: [Register; 4],
    pub tail: Tail,
    /// Whether it is an access that has to stay as it is.
    pub is_volatile: bool,
}

impl Inst {
    /// An instruction whose registers are still to be chosen.
    #[inline]
    pub const fn new(op: Op, size: Size, tail: Tail) -> Self {
        Self { op, size, condition: Condition::Equal, registers: [ZERO; 4], tail, is_volatile: false }
    }

    #[inline]
    pub const fn plain(op: Op) -> Self {
        Self::new(op, Size::Double, Tail::None)
    }

    /// An operation on vectors with the lanes of `ty`.
    #[inline]
    pub const fn on_lanes(op: Op, ty: Type, number: u8) -> Self {
        Self::new(op, Size::Vector, Tail::Lanes { width: ty.lane().bytes().ilog2() as u8, number })
    }

    /// An access of the format [`Format::Ordered`].
    pub fn ordered(op: Op, ty: Type) -> Self {
        Self::new(op, Size::of(ty), Tail::Immediate(ty.bytes().ilog2().into()))
    }

    /// The instruction with its first registers, in the order of the fields.
    #[inline]
    pub fn on<const COUNT: usize>(mut self, registers: [Register; COUNT]) -> Self {
        self.registers[..COUNT].copy_from_slice(&registers);
        self
    }

    #[inline]
    pub const fn when(self, condition: Condition) -> Self {
        Self { condition, ..self }
    }

    /// The branch that is taken when this one is not.
    #[inline]
    pub fn negated(self) -> Self {
        let op = match self.op {
            Op::Cbz => Op::Cbnz,
            Op::Cbnz => Op::Cbz,
            Op::Tbz => Op::Tbnz,
            Op::Tbnz => Op::Tbz,
            _ => return self.when(self.condition.negated()),
        };
        Self { op, ..self }
    }

    #[inline]
    pub fn register(&self, field: u8) -> Register {
        self.registers[usize::from(field)]
    }

    /// The logarithm of the bytes that a load or a store moves for each register.
    #[inline]
    pub fn scale(&self) -> u8 {
        match self.op.row().format {
            Format::Access { scale: Some(scale) } => scale,
            _ => 2 + self.op.row().slots[0].size.unwrap_or(self.size) as u8,
        }
    }

    #[inline]
    pub fn set_operand(&mut self, field: u8, operand: Operand) {
        let Operand::Register(register) = operand else { unreachable!("only loads and stores reach memory") };
        self.registers[usize::from(field)] = register;
    }
}
