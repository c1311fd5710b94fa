//! Comparisons, and what tests them. A comparison is repeated right before each branch or `select` that uses it.

use super::operands::{Memory, Source, combine, compute, immediate};
use super::{Selector, overflow};
use crate::instructions::{Condition, Inst, Op, Shape, Size, field};
use tinsmith_ir::{FloatCondition, IntCondition, Node, Opcode, Type, Value};
use tinsmith_machine::select::by_precision;
use tinsmith_machine::{Class, Constraint, Role, Virtual};

/// Sets the flags, and returns the condition under which `value` is not zero.
fn test(selector: &mut Selector<'_>, value: Value) -> Condition {
    if let Some(condition) = overflow::pending(selector, value) {
        return condition;
    }
    let node = selector.function[value];
    let is_only_use = selector.has_one_use(value);
    match node.op {
        Opcode::Icmp | Opcode::Fcmp if selector.is_local(value) || selector.is_only_a_condition(value) => {
            compare(selector, node, is_only_use)
        }
        _ => test_for_zero(selector, value, true),
    }
}

/// `may_load` tells whether this is the only place where the comparison is made.
fn compare(selector: &mut Selector<'_>, node: Node, may_load: bool) -> Condition {
    if node.op == Opcode::Fcmp {
        return compare_floats(selector, node, may_load);
    }
    let (mut left, mut right, mut condition) = (node.first(), node.second(), node.int_condition());
    let is_in_memory = |value| may_load && selector.foldable_load(value).is_some();
    if immediate(selector, right).is_none() && (immediate(selector, left).is_some() || is_in_memory(left)) {
        (left, right, condition) = (right, left, condition.swapped());
    }
    let size = Size::of(selector.function.ty(left));
    match (immediate(selector, right), condition) {
        (Some(0), IntCondition::Ne) => return test_for_zero(selector, left, may_load),
        (Some(0), IntCondition::Eq) => return test_for_zero(selector, left, may_load).negated(),
        (Some(0), IntCondition::Slt | IntCondition::Sge) => {
            compare_with_constant(selector, left, 0, may_load);
            return if condition == IntCondition::Slt { Condition::Sign } else { Condition::NoSign };
        }
        (Some(constant), _) => compare_with_constant(selector, left, constant, may_load),
        (None, _) => compare_values(selector, Inst::new(Op::Cmp, size, Shape::RegRm), left, right, may_load),
    }
    Condition::of(condition)
}

fn source(selector: &mut Selector<'_>, value: Value, size: Size, may_load: bool) -> Source {
    if may_load { Source::of(selector, value, size) } else { Source::Register(selector.register(value)) }
}

/// An instruction that reads `reg` from a register and `rm` from anywhere.
pub fn compare_values(selector: &mut Selector<'_>, inst: Inst, reg: Value, rm: Value, may_load: bool) {
    let (reg, rm) = (selector.register(reg), source(selector, rm, inst.size, may_load));
    selector.reads(field::REG, reg);
    let rm = rm.read(selector);
    selector.emit(Inst { rm, ..inst });
}

fn compare_with_constant(selector: &mut Selector<'_>, value: Value, constant: i32, may_load: bool) {
    let size = Size::of(selector.function.ty(value));
    match source(selector, value, size, may_load) {
        Source::Register(register) if constant == 0 => {
            selector.reads(field::BOTH, register);
            selector.emit(Inst::new(Op::Test, size, Shape::RmReg));
        }
        source => {
            let rm = source.read(selector);
            selector.emit(Inst::rm_immediate(Op::Cmp, size, rm, constant.into()));
        }
    }
}

/// Returns the condition under which `value` is not zero.
fn test_for_zero(selector: &mut Selector<'_>, mut value: Value, mut may_load: bool) -> Condition {
    while let Some(extension) = selector.foldable(value, Opcode::Zext) {
        value = extension.first();
    }
    let Some(and) = selector.foldable(value, Opcode::And) else {
        compare_with_constant(selector, value, 0, may_load);
        return Condition::NotEqual;
    };
    let (mut left, size) = (and.first(), Size::of(and.ty));
    if let Some((bits, index)) = tested_bit(selector, and) {
        let (bits, index) = (selector.register(bits), selector.register(index));
        selector.reads(field::RM, bits);
        selector.reads(field::REG, index);
        selector.emit(Inst::new(Op::Bt, size, Shape::RmReg));
        return Condition::Below;
    }
    let (size, mask) = match selector.function.as_int(and.second()) {
        Some(mask @ ..=0xff) => (Size::Byte, Some((mask as i8).into())),
        Some(mask @ ..=0xffff_ffff) if size >= Size::Long => (Size::Long, Some(mask as i32)),
        _ => (size, immediate(selector, and.second())),
    };
    let Some(mask) = mask else {
        compare_values(selector, Inst::new(Op::Test, size, Shape::RmReg), left, and.second(), may_load);
        return Condition::NotEqual;
    };
    if let Some(extension) = selector.function.as_op(left, Opcode::Zext)
        && Size::of(selector.function.ty(extension.first())) >= size
    {
        may_load &= selector.has_one_use(left);
        left = if may_load { extension.first() } else { left };
    }
    let rm = source(selector, left, size, may_load).read(selector);
    selector.emit(Inst::rm_immediate(Op::Test, size, rm, mask.into()));
    Condition::NotEqual
}

/// `(bits >> index) & 1` or `bits & (1 << index)`
fn tested_bit(selector: &Selector<'_>, and: Node) -> Option<(Value, Value)> {
    let function = selector.function;
    let shift = |value, op| selector.foldable(value, op).filter(|shift| function.as_int(shift.second()).is_none());
    let single_bit = |value| shift(value, Opcode::Shl).filter(|shift| function.as_int(shift.first()) == Some(1));
    let shifted_down = shift(and.first(), Opcode::Ushr).filter(|_| function.as_int(and.second()) == Some(1));
    let found = shifted_down.map(|shift| (shift.first(), shift.second()));
    let found = found.or_else(|| single_bit(and.second()).map(|shift| (and.first(), shift.second())));
    found.or_else(|| single_bit(and.first()).map(|shift| (and.second(), shift.second())))
}

/// With a NaN, `ucomis` reports "below", "equal" and "parity" at once, so only "above" tells order from disorder.
fn compare_floats(selector: &mut Selector<'_>, node: Node, may_load: bool) -> Condition {
    let (mut left, mut right, mut condition) = (node.first(), node.second(), node.float_condition());
    if matches!(condition, FloatCondition::Lt | FloatCondition::Le | FloatCondition::NotLt | FloatCondition::NotLe) {
        (left, right, condition) = (right, left, condition.swapped());
    }
    let ty = selector.function.ty(left);
    compare_values(
        selector,
        Inst::new(by_precision(ty, Op::Ucomiss, Op::Ucomisd), Size::of(ty), Shape::RegRm),
        left,
        right,
        may_load,
    );
    match condition {
        FloatCondition::Eq => Condition::FloatEqual,
        FloatCondition::Ne => Condition::FloatNotEqual,
        FloatCondition::Gt | FloatCondition::Lt => Condition::Above,
        FloatCondition::Ge | FloatCondition::Le => Condition::AboveOrEqual,
        FloatCondition::NotGt | FloatCondition::NotLt => Condition::BelowOrEqual,
        FloatCondition::NotGe | FloatCondition::NotLe => Condition::Below,
        FloatCondition::Ordered => Condition::NoParity,
        FloatCondition::Unordered => Condition::Parity,
    }
}

pub fn comparison(selector: &mut Selector<'_>, inst: Value) {
    let condition = compare(selector, selector.function[inst], selector.has_one_use(inst));
    let result = selector.register(inst);
    let (op, parts) = match condition {
        Condition::FloatEqual => (Op::And, [Condition::Equal, Condition::NoParity]),
        Condition::FloatNotEqual => (Op::Or, [Condition::NotEqual, Condition::Parity]),
        _ => return set(selector, condition, result),
    };
    let [left, right] = parts.map(|part| {
        let half = selector.temporary(Class::Int);
        set(selector, part, half);
        half
    });
    combine(selector, Inst::new(op, Size::Long, Shape::RegRm), result, left, Source::Register(right), true);
}

pub fn set(selector: &mut Selector<'_>, condition: Condition, result: Virtual) {
    selector.writes(field::REG, result);
    selector.emit(Inst::plain(Op::SetWhole).when(condition));
}

pub fn select(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let (mut if_true, mut if_false) = (node.second(), node.third());
    let size = Size::in_register(node.ty);
    if let Some(op) = minimum_or_maximum(selector, node) {
        let (result, left, right) = (selector.register(inst), selector.register(if_true), selector.register(if_false));
        return combine(selector, Inst::new(op, size, Shape::RegRm), result, left, Source::Register(right), false);
    }
    let mut condition = test(selector, node.first());
    // The result starts as a copy of `if_false`, which is free for a constant.
    let is_constant = |value| selector.function[value].op.is_constant();
    if condition == Condition::FloatEqual || condition != Condition::FloatNotEqual && is_constant(if_true) {
        (if_true, if_false, condition) = (if_false, if_true, condition.negated());
    }
    let (result, if_true, if_false) =
        (selector.register(inst), selector.register(if_true), selector.register(if_false));
    let (op, constraint) = if node.ty.is_float() {
        (Op::FloatCmov, Constraint::Register)
    } else {
        (Op::Cmov, Constraint::RegisterOrMemory)
    };
    selector.reads(field::REG, if_false);
    selector.operand(field::RM, if_true, Role::Use, constraint);
    selector.overwrites_first(result);
    selector.emit(Inst::new(op, size, Shape::RegRm).when(condition));
}

/// `a < b ? a : b` is exactly `minsd a, b`, NaNs and zeros included.
fn minimum_or_maximum(selector: &Selector<'_>, select: Node) -> Option<Op> {
    let compare = selector.function.as_op(select.first(), Opcode::Fcmp)?;
    let condition = match [select.second(), select.third()] {
        choices if choices == [compare.first(), compare.second()] => compare.float_condition(),
        choices if choices == [compare.second(), compare.first()] => compare.float_condition().swapped(),
        _ => return None,
    };
    match condition {
        FloatCondition::Lt => Some(by_precision(select.ty, Op::Minss, Op::Minsd)),
        FloatCondition::Gt => Some(by_precision(select.ty, Op::Maxss, Op::Maxsd)),
        _ => None,
    }
}

pub fn branch(selector: &mut Selector<'_>, node: Node) {
    let condition = test(selector, node.first());
    selector.emit(Inst::plain(Op::Branch).when(condition));
}

pub fn jump_through_table(selector: &mut Selector<'_>, node: Node) {
    debug_assert_eq!(selector.function.ty(node.first()), Type::I64);
    let (table, index) = (selector.jump_table(), selector.register(node.first()));
    let (distance, target) = (selector.temporary(Class::Int), selector.temporary(Class::Int));
    let entry = Source::Memory(Memory::based(table, 0).indexed(index, 2));
    compute(selector, Inst::new(Op::MovsxLong, Size::Quad, Shape::RegRm), distance, entry);
    combine(selector, Inst::new(Op::Add, Size::Quad, Shape::RegRm), target, distance, Source::Register(table), true);
    selector.reads(field::RM, target);
    selector.emit(Inst::new(Op::JumpIndirect, Size::Quad, Shape::Rm));
}
