//! One instruction with its operands.

use super::{Condition, Op};
use crate::registers::ZERO;
use tinsmith_ir::Symbol;
use tinsmith_machine::Register;
use tinsmith_machine::body::Operand;
use tinsmith_machine::frame::FrameObject;

/// What the immediate of a load, a store, an `addi` or a `jalr` is added to.
///
/// An immediate has 12 bits, so from `Literals` on, the instruction stands for two: the first puts the upper bits of the
/// address in `rs1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    /// `rs1`
    Register,
    /// Replaced by the frame pointer or the stack pointer before encoding.
    Frame(FrameObject),
    /// The function's literals.
    Literals,
    Symbol(Symbol),
    /// The word of the global offset table that holds the symbol's address.
    Got(Symbol),
    /// The symbol's offset from the thread pointer.
    ThreadOffset(Symbol),
    /// The word of the global offset table that holds that offset.
    GotThreadOffset(Symbol),
    /// The argument of `__tls_get_addr`.
    ThreadDescriptor(Symbol),
}

/// Where the register that the allocator chooses for an operand goes.
pub mod field {
    pub const RD: u8 = 0;
    pub const RS1: u8 = 1;
    pub const RS2: u8 = 2;
    pub const RS3: u8 = 3;
}

/// Whether a number fits an instruction's 12 bits.
#[inline]
pub fn is_small(number: i64) -> bool {
    low_part(number) == number
}

/// The low 12 bits of a number, read as signed.
#[inline]
pub fn low_part(number: i64) -> i64 {
    number << 52 >> 52
}

/// An instruction. A register field that nothing has set is `zero`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inst {
    pub op: Op,
    pub condition: Condition,
    pub rd: Register,
    pub rs1: Register,
    pub rs2: Register,
    pub rs3: Register,
    pub base: Base,
    pub immediate: i64,
}

impl Inst {
    /// An instruction whose registers are still to be chosen.
    #[inline]
    pub const fn plain(op: Op) -> Self {
        let (condition, base) = (Condition::Equal, Base::Register);
        Self { op, condition, rd: ZERO, rs1: ZERO, rs2: ZERO, rs3: ZERO, base, immediate: 0 }
    }

    #[inline]
    pub const fn registers(op: Op, rd: Register, rs1: Register, rs2: Register) -> Self {
        Self { rd, rs1, rs2, ..Self::plain(op) }
    }

    #[inline]
    pub const fn immediate(op: Op, rd: Register, rs1: Register, immediate: i64) -> Self {
        Self { rd, rs1, immediate, ..Self::plain(op) }
    }

    #[inline]
    pub const fn store(op: Op, rs2: Register, rs1: Register, immediate: i64) -> Self {
        Self { rs1, rs2, immediate, ..Self::plain(op) }
    }

    #[inline]
    pub const fn at(self, base: Base, immediate: i64) -> Self {
        Self { base, immediate, ..self }
    }

    #[inline]
    pub const fn when(self, condition: Condition) -> Self {
        Self { condition, ..self }
    }

    #[inline]
    pub fn set_operand(&mut self, field: u8, operand: Operand) {
        let Operand::Register(register) = operand else { unreachable!("only loads and stores reach memory") };
        match field {
            field::RD => self.rd = register,
            field::RS1 => self.rs1 = register,
            field::RS2 => self.rs2 = register,
            _ => self.rs3 = register,
        }
    }
}
