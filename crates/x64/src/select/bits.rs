//! Counts of bits, and the instructions of BMI1 and BMI2.

use super::operands::{Source, combine, combine_apart, compute, in_place};
use super::{Selector, arithmetic};
use crate::instructions::{Condition, Inst, Op, Shape, Size, UNCHOSEN, field};
use tinsmith_ir::{Node, Opcode, Value};
use tinsmith_machine::select::Constant;
use tinsmith_machine::{Class, Virtual};

pub fn count(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let (cpu, size, width) = (selector.unit.settings.cpu, Size::of(node.ty), node.ty.bits());
    let op = match node.op {
        Opcode::Clz if cpu.lzcnt => Op::Lzcnt,
        Opcode::Clz => Op::Bsr,
        Opcode::Ctz if cpu.bmi1 => Op::Tzcnt,
        Opcode::Ctz => Op::Bsf,
        _ => Op::Popcnt,
    };
    let (result, source) = (selector.register(inst), Source::of(selector, node.first(), size));
    if !matches!(op, Op::Bsr | Op::Bsf) {
        return compute(selector, Inst::new(op, size, Shape::RegRm), result, source);
    }
    // These give the position of a one, and set the zero flag if there is none.
    let flipped = if op == Op::Bsr { width - 1 } else { 0 };
    let (position, if_zero) =
        (selector.temporary(Class::Int), selector.constant(Constant::Bits(node.ty, (width ^ flipped).into())));
    compute(selector, Inst::new(op, size, Shape::RegRm), position, source);
    let chosen = if op == Op::Bsr { selector.temporary(Class::Int) } else { result };
    let choose = Inst::new(Op::Cmov, Size::Long, Shape::RegRm).when(Condition::Equal);
    combine(selector, choose, chosen, position, Source::Register(if_zero), false);
    if op == Op::Bsr {
        with_immediate(selector, Op::Xor, result, chosen, flipped);
    }
}

/// `result = op(operand, immediate)` in 32 bits.
pub fn with_immediate(selector: &mut Selector<'_>, op: Op, result: Virtual, operand: Virtual, immediate: u32) {
    in_place(selector, Inst::rm_immediate(op, Size::Long, UNCHOSEN, immediate.into()), field::RM, result, operand);
}

/// A count modulo `width`, for the instructions that do not take it so themselves.
pub fn reduced_count(selector: &mut Selector<'_>, count: Value, width: u32) -> Virtual {
    let (count, reduced) = (selector.register(count), selector.temporary(Class::Int));
    with_immediate(selector, Op::And, reduced, count, width - 1);
    reduced
}

/// `x & (x - 1)`, `x & ((1 << n) - 1)`, `x & ~(-1 << n)` and `x & ~y` each have an instruction.
pub fn and(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let (function, size) = (selector.function, Size::in_register(node.ty));
    for (value, mask) in [(node.first(), node.second()), (node.second(), node.first())] {
        let with_all_ones = |op| selector.foldable(mask, op).filter(|it| function.as_signed(it.second()) == Some(-1));
        let (decreased, inverted) = (with_all_ones(Opcode::Iadd), with_all_ones(Opcode::Xor));
        let shift_of = |number, outer: Option<Node>| {
            selector.foldable(outer?.first(), Opcode::Shl).filter(|it| function.as_signed(it.first()) == Some(number))
        };
        let low_bits = shift_of(1, decreased).or(shift_of(-1, inverted)).filter(|_| selector.unit.settings.cpu.bmi2);
        let (op, extra) = match (low_bits, decreased, inverted) {
            (Some(shift), ..) => (Op::Bzhi, reduced_count(selector, shift.second(), node.ty.bits())),
            (_, Some(decreased), _) if decreased.first() == value => {
                let (result, operand) = (selector.register(inst), selector.register(value));
                selector.reads(field::RM, operand);
                selector.writes(field::EXTRA, result);
                return selector.emit(Inst::new(Op::Blsr, size, Shape::Rm).vex());
            }
            (.., Some(inverted)) if function.as_int(value).is_none() => (Op::Andn, selector.register(inverted.first())),
            _ => continue,
        };
        let (result, source) = (selector.register(inst), Source::of(selector, value, size));
        return combine_apart(selector, Inst::new(op, size, Shape::RegRm), result, extra, source);
    }
    arithmetic::binary(selector, inst, node);
}

/// These take their count from any register, and leave their operand alone.
pub fn shift(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let (op, count) = match (node.op, selector.function.as_int(node.second())) {
        (Opcode::Shl, None) => (Op::Shlx, 0),
        (Opcode::Ushr, None) => (Op::Shrx, 0),
        (Opcode::Sshr, None) => (Op::Sarx, 0),
        (Opcode::Rotl, Some(count)) => (Op::Rorx, count.wrapping_neg()),
        (Opcode::Rotr, Some(count)) => (Op::Rorx, count),
        _ => return arithmetic::shift(selector, inst, node),
    };
    let size = Size::of(node.ty);
    let (result, source) = (selector.register(inst), Source::of(selector, node.first(), size));
    if op == Op::Rorx {
        let immediate = (count % u64::from(node.ty.bits())) as i64;
        return compute(
            selector,
            Inst { immediate, ..Inst::new(op, size, Shape::RegRmImmediate).vex() },
            result,
            source,
        );
    }
    let count = selector.register(node.second());
    combine_apart(selector, Inst::new(op, size, Shape::RegRm), result, count, source);
}
