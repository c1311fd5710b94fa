//! Finds the addresses, immediates and registers that an instruction can take its inputs as.

use super::Selector;
use crate::instructions::{Base, Inst, Op, field, is_small};
use tinsmith_ir::{Opcode, Type, Value};
use tinsmith_machine::select::{Constant, DEEPEST_ADDRESS};
use tinsmith_machine::{Class, Virtual};

/// Stands for the register `zero`, which the allocator does not see.
pub const ALWAYS_ZERO: Virtual = Virtual::NONE;

/// An address whose register is still virtual. The only addressing mode is a base plus an offset.
#[derive(Clone, Copy)]
pub struct Memory {
    pub base: Base,
    pub register: Virtual,
    pub offset: i64,
}

impl Memory {
    #[inline]
    pub fn at(base: Base, offset: i64) -> Self {
        Self { base, register: ALWAYS_ZERO, offset }
    }

    #[inline]
    pub fn based(register: Virtual, offset: i64) -> Self {
        Self { base: Base::Register, register, offset }
    }

    /// The address some bytes on, within the same object.
    pub fn plus(self, bytes: u32) -> Self {
        Self { offset: self.offset + i64::from(bytes), ..self }
    }
}

/// The address of a load or a store.
#[inline]
pub fn address(selector: &mut Selector<'_>, base: Value, offset: i32) -> Memory {
    let (mut base, mut offset) = (base, i64::from(offset));
    for _ in 0..DEEPEST_ADDRESS {
        // Folding a sum that is also kept in a register would keep its part alive beside it.
        let addition = selector.function.as_op(base, Opcode::Iadd).filter(|_| selector.is_only_an_address(base));
        let Some((node, added)) = addition.and_then(|node| Some((node, immediate(selector, node.second())?))) else {
            break;
        };
        if !is_small(offset + added) {
            break;
        }
        (base, offset) = (node.first(), offset + added);
    }
    let node = selector.function[base];
    // This takes two instructions each time, so a loop is better off with the address in a register.
    if node.op == Opcode::SymbolAddr
        && !selector.is_in_loop()
        && let Ok(sum) = i32::try_from(offset + i64::from(node.offset()))
        && selector.unit.is_near(node.symbol(), sum)
    {
        return Memory::at(Base::Symbol(node.symbol()), sum.into());
    }
    match selector.frame_address(base) {
        Some((object, start)) => Memory::at(Base::Frame(object), offset + i64::from(start)),
        None => Memory::based(selector.register(base), offset),
    }
}

/// A constant that fits the sign-extended 12 bits of an instruction.
#[inline]
pub fn immediate(selector: &Selector<'_>, value: Value) -> Option<i64> {
    selector.function.as_signed(value).filter(|&number| is_small(number))
}

/// The register of a value, or `zero`.
#[inline]
pub fn whole(selector: &mut Selector<'_>, value: Value) -> Virtual {
    if selector.function.as_int(value) == Some(0) { ALWAYS_ZERO } else { selector.register(value) }
}

/// A register with the bits of a value, and anything above them. It spares a truncation its instruction.
#[inline]
pub fn low_bits(selector: &mut Selector<'_>, value: Value) -> Virtual {
    let source = selector.function.as_op(value, Opcode::Trunc).map_or(value, |truncation| truncation.first());
    whole(selector, source)
}

/// A register that holds a number.
pub fn number(selector: &mut Selector<'_>, number: i64) -> Virtual {
    if number == 0 { ALWAYS_ZERO } else { selector.constant(Constant::Bits(Type::I64, number as u64)) }
}

/// The form of an operation for a type. Those for 32 bits sign-extend their result, and ignore their inputs' upper bits.
#[inline]
pub fn by_width(ty: Type, word: Op, double_word: Op) -> Op {
    if ty == Type::I32 { word } else { double_word }
}

/// Makes a register an operand of the next instruction.
#[inline]
pub fn read(selector: &mut Selector<'_>, field: u8, register: Virtual) {
    if register != ALWAYS_ZERO {
        selector.reads(field, register);
    }
}

/// An instruction that is not emitted yet, with its inputs.
#[derive(Clone, Copy)]
pub struct Operation {
    pub inst: Inst,
    pub inputs: [Virtual; 2],
}

impl Operation {
    #[inline]
    pub fn binary(op: Op, left: Virtual, right: Virtual) -> Self {
        Self { inst: Inst::plain(op), inputs: [left, right] }
    }

    #[inline]
    pub fn unary(op: Op, operand: Virtual) -> Self {
        Self::binary(op, operand, ALWAYS_ZERO)
    }

    #[inline]
    pub fn immediate(op: Op, operand: Virtual, immediate: impl Into<i64>) -> Self {
        Self::at(op, Memory::based(operand, immediate.into()))
    }

    /// A load, or an `addi` for the address itself.
    #[inline]
    pub fn at(op: Op, memory: Memory) -> Self {
        Self { inst: Inst::plain(op).at(memory.base, memory.offset), inputs: [memory.register, ALWAYS_ZERO] }
    }

    /// Makes the inputs operands of the next instruction.
    #[inline]
    pub fn read(self, selector: &mut Selector<'_>) -> Inst {
        read(selector, field::RS1, self.inputs[0]);
        read(selector, field::RS2, self.inputs[1]);
        self.inst
    }

    /// Emits it, to compute a value of the IR.
    #[inline]
    pub fn define(self, selector: &mut Selector<'_>, value: Value) {
        let result = selector.register(value);
        self.write(selector, result);
    }

    /// Emits it, with a new integer register for its result.
    #[inline]
    pub fn compute(self, selector: &mut Selector<'_>) -> Virtual {
        let result = selector.temporary(Class::Int);
        self.write(selector, result);
        result
    }

    #[inline]
    pub fn write(self, selector: &mut Selector<'_>, result: Virtual) {
        let inst = self.read(selector);
        selector.writes(field::RD, result);
        selector.emit(inst);
    }
}
