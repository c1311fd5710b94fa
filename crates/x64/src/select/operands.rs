//! Finds the addressing modes, immediates and memory operands that an instruction can take its inputs as.

use super::Selector;
use crate::instructions::{Address, Base, Inst, Op, Rm, Shape, Size, UNCHOSEN, field};
use tinsmith_ir::{Node, Opcode, Value};
use tinsmith_machine::select::{DEEPEST_ADDRESS, IMPLICIT};
use tinsmith_machine::{Constraint, Role, Virtual};

/// Larger offsets stay out of frame addresses, which the frame's own size is added to.
const LARGEST_FRAME_OFFSET: u32 = 1 << 19;

/// An address whose registers are still virtual.
#[derive(Clone, Copy)]
pub struct Memory {
    pub address: Address,
    pub base: Virtual,
    pub index: Virtual,
}

impl Memory {
    #[inline]
    pub fn at(base: Base, offset: i32) -> Self {
        Self { address: Address::at(base, offset), base: Virtual::NONE, index: Virtual::NONE }
    }

    #[inline]
    pub fn based(base: Virtual, offset: i32) -> Self {
        Self { base, ..Self::at(Base::Register(UNCHOSEN), offset) }
    }

    #[inline]
    pub fn indexed(self, index: Virtual, scale: u8) -> Self {
        Self { address: Address { scale, ..self.address }, index, ..self }
    }

    /// The address some bytes on, within the same object.
    pub fn plus(self, bytes: u32) -> Self {
        Self { address: Address { offset: self.address.offset.wrapping_add(bytes as i32), ..self.address }, ..self }
    }

    /// Makes the address an operand of the next instruction.
    #[inline(always)]
    pub fn read(self, selector: &mut Selector<'_>) -> Address {
        if self.base != Virtual::NONE {
            selector.reads(field::BASE, self.base);
        }
        if self.index != Virtual::NONE {
            selector.reads(field::INDEX, self.index);
        }
        self.address
    }
}

/// A sum of at most two values, one of them scaled, and a constant.
#[derive(Clone, Copy)]
pub struct Sum {
    pub base: Value,
    pub index: Value,
    pub scale: u8,
    pub offset: i32,
}

impl Sum {
    pub fn of(base: Value, offset: i32) -> Self {
        Self { base, index: Value::NONE, scale: 0, offset }
    }

    /// Takes in the addition that is the base, if there is room.
    #[inline]
    pub fn split_base(&mut self, selector: &Selector<'_>, addition: Node) -> bool {
        let (mut base, mut index) = (addition.first(), addition.second());
        if let Some(offset) = immediate(selector, index).and_then(|constant| self.offset.checked_add(constant)) {
            (self.base, self.offset) = (base, offset);
            return true;
        }
        if self.index != Value::NONE {
            return false;
        }
        if scaled(selector, index).is_none()
            && (scaled(selector, base).is_some() || selector.function[index].op.is_constant())
        {
            (base, index) = (index, base);
        }
        (self.base, (self.index, self.scale)) = (base, scaled(selector, index).unwrap_or((index, 0)));
        true
    }

    /// Takes in what is added to the base and the index, as far as `may_fold` lets it.
    #[inline]
    pub fn absorb(&mut self, selector: &Selector<'_>, may_fold: impl Fn(Value, Node) -> bool) {
        let addition = |value| selector.function.as_op(value, Opcode::Iadd).filter(|&node| may_fold(value, node));
        for _ in 0..DEEPEST_ADDRESS {
            if !addition(self.base).is_some_and(|node| self.split_base(selector, node)) {
                break;
            }
        }
        if let Some(node) = self.index.some().and_then(addition)
            && let Some(constant) = immediate(selector, node.second())
            && let Ok(offset) = i32::try_from(i64::from(self.offset) + (i64::from(constant) << self.scale))
        {
            (self.index, self.offset) = (node.first(), offset);
        }
    }

    #[inline(always)]
    pub fn into_memory(self, selector: &mut Selector<'_>) -> Memory {
        let base = selector.function[self.base];
        let has_index = self.index != Value::NONE;
        let memory = if base.op == Opcode::SymbolAddr
            && let Some(offset) = base.offset().checked_add(self.offset).filter(|_| !has_index)
            && selector.unit.is_near(base.symbol(), offset)
        {
            Memory::at(Base::Symbol(base.symbol()), offset)
        } else if self.offset.unsigned_abs() < LARGEST_FRAME_OFFSET
            && let Some((object, offset)) = selector.frame_address(self.base)
        {
            Memory::at(Base::Frame(object), offset.wrapping_add(self.offset))
        } else {
            Memory::based(selector.register(self.base), self.offset)
        };
        if has_index { memory.indexed(selector.register(self.index), self.scale) } else { memory }
    }
}

/// `x << 1`, `x << 2` or `x << 3`.
#[inline]
fn scaled(selector: &Selector<'_>, value: Value) -> Option<(Value, u8)> {
    let shift = selector.function.as_op(value, Opcode::Shl)?;
    let count = selector.function.as_int(shift.second()).filter(|count| (1..=3).contains(count))?;
    selector.is_nearby(value).then_some((shift.first(), count as u8))
}

/// The address of a load or a store.
#[inline]
pub fn address(selector: &mut Selector<'_>, base: Value, offset: i32) -> Memory {
    let mut sum = Sum::of(base, offset);
    // Folding a sum that is also kept in a register would keep its parts alive beside it.
    let is_worth_it = |value| {
        selector.is_only_an_address(value)
            && (selector.is_local(value) || selector.has_one_use(value) && selector.is_nearby(value))
    };
    if selector.function[base].op == Opcode::Iadd {
        sum.absorb(selector, |value, node| {
            is_worth_it(value)
                || selector.is_only_an_address(value) && immediate(selector, node.second()).is_some()
                || selector.is_common_base(node.first()) && selector.function[node.second()].op == Opcode::Zext
        });
    }
    sum.into_memory(selector)
}

/// A constant that fits the sign-extended 32 bits of an instruction.
#[inline]
pub fn immediate(selector: &Selector<'_>, value: Value) -> Option<i32> {
    selector.function.as_signed(value)?.try_into().ok()
}

/// An input that the instruction can take from a register or from memory.
#[derive(Clone, Copy)]
pub enum Source {
    Register(Virtual),
    Memory(Memory),
}

impl Source {
    /// Folds a load if the instruction reads no more than `size` and the load did not read less.
    #[inline]
    pub fn of(selector: &mut Selector<'_>, value: Value, size: Size) -> Self {
        let suits = |load: &Node| Size::of(load.ty) == size || Size::of(load.ty) > size && !load.is_trapping_access();
        match selector.foldable_load(value).filter(suits).and_then(|_| selector.fold_load(value)) {
            Some(load) => Self::Memory(address(selector, load.first(), load.offset())),
            None => Self::Register(selector.register(value)),
        }
    }

    /// Makes it an operand of the next instruction.
    #[inline(always)]
    pub fn read(self, selector: &mut Selector<'_>) -> Rm {
        match self {
            Self::Register(register) => {
                selector.operand(field::RM, register, Role::Use, Constraint::RegisterOrMemory);
                UNCHOSEN.into()
            }
            Self::Memory(memory) => memory.read(selector).into(),
        }
    }
}

/// `result = inst(source)`
#[inline(always)]
pub fn compute(selector: &mut Selector<'_>, inst: Inst, result: Virtual, source: Source) {
    let rm = source.read(selector);
    selector.writes(field::REG, result);
    selector.emit(Inst { rm, ..inst });
}

/// `result = inst(left, right)`, in the register of `left`.
#[inline]
pub fn combine(
    selector: &mut Selector<'_>,
    inst: Inst,
    result: Virtual,
    left: Virtual,
    right: Source,
    is_commutative: bool,
) {
    if selector.unit.settings.cpu.avx2 && inst.op.is_sse() {
        return combine_apart(selector, inst, result, left, right);
    }
    selector.reads(field::REG, left);
    let rm = right.read(selector);
    let can_swap = is_commutative && matches!(right, Source::Register(_));
    selector.operand(
        IMPLICIT,
        result,
        if can_swap { Role::CommutativeDef } else { Role::TiedDef },
        Constraint::Register,
    );
    selector.emit(Inst { rm, ..inst });
}

/// `result = inst(extra, source)` in the VEX form, which overwrites neither.
pub fn combine_apart(selector: &mut Selector<'_>, inst: Inst, result: Virtual, extra: Virtual, source: Source) {
    selector.reads(field::EXTRA, extra);
    compute(selector, inst.vex(), result, source);
}

/// `result = op(left, right)` for values of the IR, with a load on the side where it can be folded.
#[inline]
pub fn combine_values(selector: &mut Selector<'_>, op: Op, result: Value, node: Node) {
    let (size, is_commutative) = (Size::in_register(node.ty), node.op.row().commutative);
    let (mut left, mut right) = (node.first(), node.second());
    if is_commutative && selector.foldable_load(left).is_some() && selector.foldable_load(right).is_none() {
        (left, right) = (right, left);
    }
    let (result, left, right) = (selector.register(result), selector.register(left), Source::of(selector, right, size));
    combine(selector, Inst::new(op, size, Shape::RegRm), result, left, right, is_commutative);
}

/// `result = inst(operand)`, in the register of `operand`, which goes in `field`.
#[inline]
pub fn modify(selector: &mut Selector<'_>, inst: Inst, field: u8, result: Value, operand: Value) {
    let (result, operand) = (selector.register(result), selector.register(operand));
    in_place(selector, inst, field, result, operand);
}

/// As [`modify`], for registers.
#[inline]
pub fn in_place(selector: &mut Selector<'_>, inst: Inst, field: u8, result: Virtual, operand: Virtual) {
    selector.reads(field, operand);
    selector.overwrites_first(result);
    selector.emit(inst);
}
