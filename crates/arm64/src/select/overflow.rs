//! Arithmetic that reads or sets the carry and overflow flags. No multiplication sets them.

use super::Selector;
use super::operands::{ZERO, compute, compute_values, consume, register_or_zero};
use crate::immediates;
use crate::instructions::{Condition, Inst, Op, Size, Tail};
use tinsmith_ir::{Node, Opcode, Value};
use tinsmith_machine::Virtual;

/// The condition under which a value is not zero, if an overflow test has left that in the flags.
#[inline]
pub fn pending(selector: &mut Selector<'_>, value: Value) -> Option<Condition> {
    let (test, is_opposite) = selector.pending_flags(value)?;
    Some(if is_opposite { condition_of(test).negated() } else { condition_of(test) })
}

/// A subtraction clears the carry flag where it borrows.
fn condition_of(test: Opcode) -> Condition {
    match test {
        Opcode::UaddOverflows | Opcode::IaddCarries => Condition::HigherOrSame,
        Opcode::UsubOverflows | Opcode::IsubBorrows => Condition::Lower,
        _ => Condition::Overflow,
    }
}

/// An overflow test, with the arithmetic that is paired with it.
pub fn test(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let result = selector.paired_result(inst);
    match node.op {
        Opcode::IaddCarries => operate_with_carry(selector, Op::Adcs, result, node),
        Opcode::IsubBorrows => operate_with_carry(selector, Op::Sbcs, result, node),
        _ => operate(selector, result, node),
    }
    if selector.is_wanted(inst) {
        compute_values(selector, Inst::new(Op::Cset, Size::Word, Tail::None).when(condition_of(node.op)), inst, &[]);
    }
}

/// `iadd_carry` or `isub_borrow`, whose own carry nothing asks for.
pub fn with_carry(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let result = selector.register(inst);
    operate_with_carry(selector, if node.op == Opcode::IaddCarry { Op::Adc } else { Op::Sbc }, Some(result), node);
}

fn operate(selector: &mut Selector<'_>, result: Option<Virtual>, node: Node) {
    let (mut is_sum, left) = (node.op.tested() == Some(Opcode::Iadd), selector.register(node.first()));
    let constant = selector.function.as_signed(node.second());
    // Adding a number other than zero sets the same flags as subtracting its negation.
    let (right, tail) = match constant.filter(|constant| immediates::arithmetic(constant.wrapping_abs()).is_some()) {
        Some(constant) => {
            is_sum ^= constant < 0;
            (ZERO, Tail::Immediate(constant.abs()))
        }
        None => (selector.register(node.second()), Tail::REGISTER),
    };
    let op = if is_sum { Op::Adds } else { Op::Subs };
    emit(selector, Inst::new(op, Size::of(selector.function.ty(node.first())), tail), result, [left, right]);
}

fn operate_with_carry(selector: &mut Selector<'_>, op: Op, result: Option<Virtual>, node: Node) {
    let is_sum = matches!(op, Op::Adc | Op::Adcs);
    if pending(selector, node.third()) != Some(if is_sum { Condition::HigherOrSame } else { Condition::Lower }) {
        let carry = selector.register(node.third());
        match is_sum {
            true => consume(selector, Inst::new(Op::Cmp, Size::Word, Tail::Immediate(1)), &[carry]),
            false => consume(selector, Inst::new(Op::Cmp, Size::Word, Tail::REGISTER), &[ZERO, carry]),
        }
    }
    let inputs = [node.first(), node.second()].map(|value| register_or_zero(selector, value));
    emit(selector, Inst::new(op, Size::of(selector.function.ty(node.first())), Tail::None), result, inputs);
}

/// Without a result, it goes to the zero register.
fn emit(selector: &mut Selector<'_>, inst: Inst, result: Option<Virtual>, inputs: [Virtual; 2]) {
    match result {
        Some(result) => compute(selector, inst, result, &inputs),
        None => consume(selector, inst, &inputs),
    }
}
