//! Comparisons, and what tests them. A comparison is repeated right before each branch or `select` that uses it.

use super::arithmetic::{complemented, extend_from};
use super::operands::register_or_zero;
use super::operands::{Flexible, ZERO, compute, compute_values, computed, constant_shift, consume};
use super::{Selector, overflow};
use crate::immediates;
use crate::instructions::{Condition, Extension, Inst, Op, Shift, Size, Tail, field};
use tinsmith_ir::{FloatCondition, IntCondition, Node, Opcode, Type, Value};
use tinsmith_machine::select::Constant;
use tinsmith_machine::{Virtual, upper_bits};

/// How many `and` and `or` of comparisons become conditional comparisons.
const LONGEST_CHAIN: u8 = 3;

/// The node of a comparison that is made where its result is tested.
#[inline]
fn repeatable(selector: &Selector<'_>, value: Value) -> Option<Node> {
    let node = selector.function[value];
    let is_comparison = matches!(node.op, Opcode::Icmp | Opcode::Fcmp);
    (is_comparison && (selector.is_local(value) || selector.is_only_a_condition(value))).then_some(node)
}

/// The comparison whose result, extended or not, is a value that nothing else needs.
#[inline]
pub fn foldable_comparison(selector: &Selector<'_>, value: Value) -> Option<Node> {
    let extension = selector.foldable(value, Opcode::Zext).or_else(|| selector.foldable(value, Opcode::Sext));
    let value = extension.map_or(value, |extension| extension.first());
    selector.foldable(value, Opcode::Icmp).or_else(|| selector.foldable(value, Opcode::Fcmp))
}

/// Sets the flags, and returns the condition under which `value` is not zero.
fn test(selector: &mut Selector<'_>, value: Value) -> Condition {
    if let Some(condition) = overflow::pending(selector, value) {
        return condition;
    }
    match repeatable(selector, value) {
        Some(comparison) => compare(selector, comparison),
        None => test_for_zero(selector, value),
    }
}

fn compare(selector: &mut Selector<'_>, node: Node) -> Condition {
    if node.op == Opcode::Fcmp {
        return compare_floats(selector, node);
    }
    let (left, right, condition) = selector.oriented(node);
    match (selector.function.as_int(right), condition) {
        (Some(0), IntCondition::Ne) => test_for_zero(selector, left),
        (Some(0), IntCondition::Eq) => test_for_zero(selector, left).negated(),
        (Some(_), _) => compare_with_constant(selector, left, right, condition),
        (None, _) => compare_values(selector, left, right, condition),
    }
}

/// A register that holds a value as at least a word, since no comparison is narrower.
fn widened(selector: &mut Selector<'_>, value: Value, is_signed: bool) -> Virtual {
    let (from, register) = (selector.function.ty(value), selector.register(value));
    if from.bytes() >= 4 || !is_signed && upper_bits::are_clear(selector.function, value) {
        return register;
    }
    computed(selector, extend_from(Extension { from, is_signed }, Size::Word), &[register])
}

fn compare_values(selector: &mut Selector<'_>, left: Value, right: Value, condition: IntCondition) -> Condition {
    let (ty, is_signed) = (selector.function.ty(left), condition.is_signed());
    let (left, right, condition) = if ty.bytes() < 4 {
        let extended = |value| Flexible { value, tail: Tail::Extended(Extension { from: ty, is_signed }, 0) };
        match upper_bits::are_clear(selector.function, right) {
            true => (right, extended(left), condition.swapped()),
            false => (left, extended(right), condition),
        }
    } else {
        match (Flexible::as_arithmetic(selector, left), Flexible::as_arithmetic(selector, right)) {
            (Some(left), None) => (right, left, condition.swapped()),
            (_, flexible) => (left, flexible.unwrap_or(Flexible::plain(right)), condition),
        }
    };
    let inputs = [widened(selector, left, is_signed), selector.register(right.value)];
    consume(selector, Inst::new(Op::Cmp, Size::of(ty), right.tail), &inputs);
    Condition::of(condition)
}

fn compare_with_constant(
    selector: &mut Selector<'_>,
    value: Value,
    right: Value,
    condition: IntCondition,
) -> Condition {
    use IntCondition::*;
    let (ty, bits) = (selector.function.ty(value), selector.function[right].bits());
    let (wide, register) = (ty.max(Type::I32), widened(selector, value, condition.is_signed()));
    let constant = if condition.is_signed() { ty.signed(bits) } else { wide.signed(bits) };
    // Where that helps, the constant is far from either end of its range.
    let neighbour = match condition {
        Slt => (constant.wrapping_sub(1), Sle),
        Sge => (constant.wrapping_sub(1), Sgt),
        Ult => (constant.wrapping_sub(1), Ule),
        Uge => (constant.wrapping_sub(1), Ugt),
        Sle => (constant.wrapping_add(1), Slt),
        Sgt => (constant.wrapping_add(1), Sge),
        Ule => (constant.wrapping_add(1), Ult),
        Ugt => (constant.wrapping_add(1), Uge),
        Eq | Ne => (constant, condition),
    };
    let fits = |&(constant, _): &(i64, _)| immediates::arithmetic(constant.wrapping_abs()).is_some();
    let Some((constant, condition)) = [(constant, condition), neighbour].into_iter().find(fits) else {
        let constant = match ty == wide {
            true => selector.register(right),
            false => selector.constant(Constant::Bits(wide, constant as u64 & wide.mask())),
        };
        consume(selector, Inst::new(Op::Cmp, Size::of(ty), Tail::REGISTER), &[register, constant]);
        return Condition::of(condition);
    };
    let op = if constant < 0 { Op::Cmn } else { Op::Cmp };
    consume(selector, Inst::new(op, Size::of(ty), Tail::Immediate(constant.abs())), &[register]);
    Condition::of(condition)
}

/// Returns the condition under which `value` is not zero.
fn test_for_zero(selector: &mut Selector<'_>, value: Value) -> Condition {
    let value = unextended(selector, value);
    if is_chain(selector, value, LONGEST_CHAIN) {
        return compare_in_chain(selector, value);
    }
    let (function, ty) = (selector.function, selector.function.ty(value));
    let mask = |mask: u64| immediates::logical(mask, Size::of(ty)).map(|_| Tail::Immediate(mask as i64));
    let (op, left, right, tail) = match testable_and(selector, value) {
        Some((left, right)) => match function.as_int(right).and_then(mask) {
            Some(mask) => (Op::Tst, left, None, mask),
            None => {
                let operand = Flexible::as_logical(selector, right).unwrap_or(Flexible::plain(right));
                (Op::Tst, left, Some(operand.value), operand.tail)
            }
        },
        None if is_whole(selector, value) => (Op::Cmp, value, None, Tail::Immediate(0)),
        None => (Op::Tst, value, None, Tail::Immediate(ty.mask() as i64)),
    };
    let inputs = [selector.register(left), right.map_or(ZERO, |right| selector.register(right))];
    consume(selector, Inst::new(op, Size::of(ty), tail), &inputs);
    Condition::NotEqual
}

/// A value that is zero exactly when this one is.
#[inline]
fn unextended(selector: &Selector<'_>, mut value: Value) -> Value {
    let is_worth_it = |node: &Node| is_whole(selector, node.first()) || node.op == Opcode::Zext;
    while let Some(extension) =
        selector.foldable(value, Opcode::Zext).or_else(|| selector.foldable(value, Opcode::Sext)).filter(is_worth_it)
    {
        value = extension.first();
    }
    value
}

/// Whether the word or double word that holds a value is zero exactly when the value is.
#[inline]
fn is_whole(selector: &Selector<'_>, value: Value) -> bool {
    selector.function.ty(value).bytes() >= 4 || upper_bits::are_clear(selector.function, value)
}

/// The operands of an `and` that `tst` can do. Above a narrow one, at least one of them must have zeros.
#[inline]
fn testable_and(selector: &Selector<'_>, value: Value) -> Option<(Value, Value)> {
    let (left, right) = selector.constant_last(selector.foldable(value, Opcode::And)?);
    (is_whole(selector, left) || selector.function.as_int(right).is_some()).then_some((left, right))
}

/// The value and the number of the one bit that decides whether `value` is zero.
fn tested_bit(selector: &Selector<'_>, value: Value) -> Option<(Value, u32)> {
    let (operand, mask) = testable_and(selector, value)?;
    let bit = selector.function.as_int(mask).filter(|mask| mask.is_power_of_two())?.ilog2();
    match constant_shift(selector, selector.function[operand]).filter(|_| selector.has_one_use(operand)) {
        Some((Shift::Right | Shift::SignedRight, source, count))
            if bit + u32::from(count) < selector.function.ty(source).bits() =>
        {
            Some((source, bit + u32::from(count)))
        }
        _ => Some((operand, bit)),
    }
}

/// The last link of a chain of comparisons: what comes before it, and its comparison, which is one of whole integers.
fn last_link(selector: &Selector<'_>, value: Value) -> Option<(Value, Node)> {
    let node = selector.foldable(value, Opcode::And).or_else(|| selector.foldable(value, Opcode::Or))?;
    let link = |before, last| {
        let comparison = selector.foldable(last, Opcode::Icmp)?;
        (selector.function.ty(comparison.first()).bytes() >= 4).then_some((before, comparison))
    };
    link(node.first(), node.second()).or_else(|| link(node.second(), node.first()))
}

/// Whether a value is at most `length` `and` and `or` of comparisons, each of which adds one to those before it.
#[inline]
fn is_chain(selector: &Selector<'_>, value: Value, length: u8) -> bool {
    length > 0
        && last_link(selector, value)
            .is_some_and(|(before, _)| repeatable(selector, before).is_some() || is_chain(selector, before, length - 1))
}

/// `a < b && c == d` → `cmp a, b; ccmp c, d, ne, lt`, which compares only if `lt` holds and otherwise reports `ne`.
fn compare_in_chain(selector: &mut Selector<'_>, value: Value) -> Condition {
    let (before, comparison) = last_link(selector, value).expect("the value is a chain");
    let earlier = match repeatable(selector, before) {
        Some(comparison) => compare(selector, comparison),
        None => compare_in_chain(selector, before),
    };
    let (left, right, condition) = selector.oriented(comparison);
    let condition = Condition::of(condition);
    let (is_open, settled) = match selector.function[value].op {
        Opcode::And => (earlier, condition.negated()),
        _ => (earlier.negated(), condition),
    };
    let constant = selector.function.as_signed(right).filter(|constant| constant.unsigned_abs() < 32);
    let op = if constant.is_some_and(|constant| constant < 0) { Op::Ccmn } else { Op::Ccmp };
    let tail =
        Tail::Conditional { immediate: constant.map(|it| it.unsigned_abs() as u8), flags: settled.satisfying_flags() };
    let inputs = [selector.register(left), if constant.is_some() { ZERO } else { selector.register(right) }];
    consume(selector, Inst::new(op, Size::of(selector.function.ty(left)), tail).when(is_open), &inputs);
    condition
}

/// With a NaN, `fcmp` sets the carry and overflow flags, so every relation has a condition of its own.
fn compare_floats(selector: &mut Selector<'_>, node: Node) -> Condition {
    let (size, left) = (Size::of(selector.function.ty(node.first())), selector.register(node.first()));
    if selector.function.as_op(node.second(), Opcode::Fconst).is_some_and(|constant| constant.bits() == 0) {
        consume(selector, Inst::new(Op::FcmpZero, size, Tail::None), &[left]);
    } else {
        let right = selector.register(node.second());
        consume(selector, Inst::new(Op::Fcmp, size, Tail::None), &[left, right]);
    }
    match node.float_condition() {
        FloatCondition::Eq => Condition::Equal,
        FloatCondition::Ne => Condition::NotEqual,
        FloatCondition::Lt => Condition::Minus,
        FloatCondition::Le => Condition::LowerOrSame,
        FloatCondition::Gt => Condition::Greater,
        FloatCondition::Ge => Condition::GreaterOrEqual,
        FloatCondition::NotLt => Condition::Plus,
        FloatCondition::NotLe => Condition::Higher,
        FloatCondition::NotGt => Condition::LessOrEqual,
        FloatCondition::NotGe => Condition::Less,
        FloatCondition::Ordered => Condition::NoOverflow,
        FloatCondition::Unordered => Condition::Overflow,
    }
}

pub fn comparison(selector: &mut Selector<'_>, inst: Value) {
    set(selector, Op::Cset, inst, selector.function[inst]);
}

/// `op` is `cset` or `csetm`.
pub fn set(selector: &mut Selector<'_>, op: Op, inst: Value, comparison: Node) {
    let condition = compare(selector, comparison);
    compute_values(
        selector,
        Inst::new(op, Size::of(selector.function.ty(inst)), Tail::None).when(condition),
        inst,
        &[],
    );
}

/// `inst = value + comparison`
pub fn increment_if(selector: &mut Selector<'_>, inst: Value, value: Value, comparison: Node) {
    let (size, condition) = (Size::of(selector.function.ty(inst)), compare(selector, comparison));
    compute_values(selector, Inst::new(Op::Csinc, size, Tail::None).when(condition.negated()), inst, &[value, value]);
}

pub fn select(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let (if_true, if_false, condition) = (node.second(), node.third(), test(selector, node.first()));
    let (first, (op, second), condition) = match (altered(selector, if_true), altered(selector, if_false)) {
        _ if node.ty.is_float() => (if_true, (Op::Fcsel, Some(if_false)), condition),
        (_, Some(altered)) => (if_true, altered, condition),
        (Some(altered), None) => (if_false, altered, condition.negated()),
        (None, None) => (if_true, (Op::Csel, Some(if_false)), condition),
    };
    let inputs = [Some(first), second].map(|value| value.map_or(ZERO, |value| register_or_zero(selector, value)));
    let result = selector.register(inst);
    compute(selector, Inst::new(op, Size::of(node.ty), Tail::None).when(condition), result, &inputs);
}

/// The `csel` that makes its second choice by adding one to a value, or inverting or negating it. No value is zero.
fn altered(selector: &Selector<'_>, choice: Value) -> Option<(Op, Option<Value>)> {
    let sum = selector.foldable(choice, Opcode::Iadd).filter(|sum| selector.function.as_int(sum.second()) == Some(1));
    match (selector.function.as_signed(choice), sum, selector.foldable(choice, Opcode::Ineg)) {
        (Some(1), ..) => Some((Op::Csinc, None)),
        (Some(-1), ..) => Some((Op::Csinv, None)),
        (_, Some(sum), _) => Some((Op::Csinc, Some(sum.first()))),
        (.., Some(negation)) => Some((Op::Csneg, Some(negation.first()))),
        _ => complemented(selector, choice).map(|value| (Op::Csinv, Some(value))),
    }
}

pub fn branch(selector: &mut Selector<'_>, node: Node) {
    let Some((branch, value)) = branch_on_register(selector, node.first()) else {
        let condition = test(selector, node.first());
        return selector.emit(Inst::plain(Op::Branch).when(condition));
    };
    let register = selector.register(value);
    selector.reads(field::D, register);
    selector.emit(branch);
}

/// The branch that needs no flags, with the value that it looks at: for zero, for one bit or for the sign.
fn branch_on_register(selector: &Selector<'_>, condition: Value) -> Option<(Inst, Value)> {
    let tested = selector.function.as_op(condition, Opcode::Icmp).map_or(condition, |compare| compare.first());
    if selector.function[tested].op.tested().is_some() && selector.is_local(tested) {
        return None;
    }
    let on_bit = |(value, bit): (Value, u32)| {
        (Inst::new(Op::Tbnz, if bit < 32 { Size::Word } else { Size::Double }, Tail::Immediate(bit.into())), value)
    };
    let on_nonzero = |value| {
        let value = unextended(selector, value);
        let is_plain = testable_and(selector, value).is_none() && !is_chain(selector, value, LONGEST_CHAIN);
        let whole = (Inst::new(Op::Cbnz, Size::of(selector.function.ty(value)), Tail::None), value);
        tested_bit(selector, value).map(on_bit).or((is_plain && is_whole(selector, value)).then_some(whole))
    };
    let Some(comparison) = repeatable(selector, condition) else { return on_nonzero(condition) };
    let (left, right, condition) = (comparison.op == Opcode::Icmp).then(|| selector.oriented(comparison))?;
    let on_sign = || on_bit((left, selector.function.ty(left).bits() - 1));
    let negated = |(branch, value): (Inst, Value)| (branch.negated(), value);
    match (condition, selector.function.as_signed(right)?) {
        (IntCondition::Ne, 0) => on_nonzero(left),
        (IntCondition::Eq, 0) => on_nonzero(left).map(negated),
        (IntCondition::Slt, 0) | (IntCondition::Sle, -1) => Some(on_sign()),
        (IntCondition::Sge, 0) | (IntCondition::Sgt, -1) => Some(negated(on_sign())),
        _ => None,
    }
}

pub fn jump_through_table(selector: &mut Selector<'_>, node: Node) {
    debug_assert_eq!(selector.function.ty(node.first()), Type::I64);
    let (index, tail) = match Flexible::as_index(selector, node.first()) {
        Some(Flexible { value, tail: Tail::Extended(by @ Extension { from: Type::I32, .. }, 0) }) => {
            (value, Tail::Extended(by, 2))
        }
        _ => (node.first(), Tail::Shifted(Shift::Left, 2)),
    };
    let (table, index) = (selector.jump_table(), selector.register(index));
    let distance = computed(selector, Inst::new(Op::Ldrsw, Size::Double, tail), &[table, index]);
    let target = computed(selector, Inst::new(Op::Add, Size::Double, Tail::REGISTER), &[table, distance]);
    consume(selector, Inst::plain(Op::Br), &[target]);
}
