//! Arithmetic that reads or sets the carry and overflow flags.

use super::operands::{Source, combine, compute, immediate, in_place};
use super::{Selector, conditions};
use crate::instructions::{Condition, Inst, Op, Shape, Size, UNCHOSEN, field};
use crate::registers::{RAX, RDX};
use tinsmith_ir::{Node, Opcode, Value};
use tinsmith_machine::{Class, Role, Virtual};

/// The condition under which a value is not zero, if an overflow test has left that in the flags.
#[inline]
pub fn pending(selector: &mut Selector<'_>, value: Value) -> Option<Condition> {
    let (test, is_opposite) = selector.pending_flags(value)?;
    Some(if is_opposite { condition_of(test).negated() } else { condition_of(test) })
}

fn condition_of(test: Opcode) -> Condition {
    match test {
        Opcode::SaddOverflows | Opcode::SsubOverflows | Opcode::SmulOverflows => Condition::Overflow,
        _ => Condition::Below,
    }
}

/// An overflow test, with the arithmetic that is paired with it.
pub fn test(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let result = selector.paired_result(inst);
    let op = match node.op {
        Opcode::SaddOverflows | Opcode::UaddOverflows => Op::Add,
        Opcode::SsubOverflows | Opcode::UsubOverflows if result.is_none() => Op::Cmp,
        Opcode::SsubOverflows | Opcode::UsubOverflows => Op::Sub,
        Opcode::SmulOverflows => Op::Imul,
        Opcode::UmulOverflows => Op::MulWide,
        Opcode::IaddCarries => Op::Adc,
        _ => Op::Sbb,
    };
    operate(selector, op, result, node);
    if selector.is_wanted(inst) {
        let answer = selector.register(inst);
        conditions::set(selector, condition_of(node.op), answer);
    }
}

/// `iadd_carry` or `isub_borrow`, whose own carry nothing asks for.
pub fn with_carry(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let result = selector.register(inst);
    operate(selector, if node.op == Opcode::IaddCarry { Op::Adc } else { Op::Sbb }, Some(result), node);
}

fn operate(selector: &mut Selector<'_>, op: Op, result: Option<Virtual>, node: Node) {
    if matches!(op, Op::Adc | Op::Sbb) {
        carry_in(selector, node.third());
    }
    let (mut left, mut right, size) = (node.first(), node.second(), Size::of(selector.function.ty(node.first())));
    let is_commutative = !matches!(op, Op::Sub | Op::Sbb | Op::Cmp);
    let is_foldable = |value| immediate(selector, value).is_some() || selector.foldable_load(value).is_some();
    if is_commutative && is_foldable(left) && !is_foldable(right) {
        (left, right) = (right, left);
    }
    if op == Op::Cmp {
        return conditions::compare_values(selector, Inst::new(op, size, Shape::RegRm), left, right, true);
    }
    let (result, left) = (result.unwrap_or_else(|| selector.temporary(Class::Int)), selector.register(left));
    match (op, immediate(selector, right)) {
        (Op::MulWide, _) => {
            let rm = Source::of(selector, right, size).read(selector);
            selector.fixed(RAX, left, Role::Use);
            selector.destroys(RDX, Role::Def);
            selector.fixed(RAX, result, Role::Def);
            selector.emit(Inst::unary(op, size, rm));
        }
        (Op::Imul, Some(factor)) => {
            let multiply = Inst::new(Op::ImulImmediate, size, Shape::RegRmImmediate);
            compute(selector, Inst { immediate: factor.into(), ..multiply }, result, Source::Register(left));
        }
        (_, Some(constant)) => {
            in_place(selector, Inst::rm_immediate(op, size, UNCHOSEN, constant.into()), field::RM, result, left)
        }
        (_, None) => {
            let right = Source::of(selector, right, size);
            combine(selector, Inst::new(op, size, Shape::RegRm), result, left, right, is_commutative);
        }
    }
}

/// Sets the carry flag if a value is not zero.
fn carry_in(selector: &mut Selector<'_>, carry: Value) {
    if pending(selector, carry) != Some(Condition::Below) {
        let (unused, carry) = (selector.temporary(Class::Int), selector.register(carry));
        in_place(selector, Inst::new(Op::Neg, Size::Long, Shape::Rm), field::RM, unused, carry);
    }
}
