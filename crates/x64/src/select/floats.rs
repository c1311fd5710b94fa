//! Floating-point arithmetic and conversions, in SSE2.

use super::Selector;
use super::operands::{Source, address, combine_values, compute, modify};
use crate::instructions::{Inst, Op, Shape, Size, UNCHOSEN, field};
use crate::moves;
use tinsmith_ir::{Node, Opcode, Value};
use tinsmith_machine::select::{Constant, by_precision};
use tinsmith_machine::{Class, Virtual};

pub fn binary(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let op = match node.op {
        Opcode::Fadd => by_precision(node.ty, Op::Addss, Op::Addsd),
        Opcode::Fsub => by_precision(node.ty, Op::Subss, Op::Subsd),
        Opcode::Fmul => by_precision(node.ty, Op::Mulss, Op::Mulsd),
        _ => by_precision(node.ty, Op::Divss, Op::Divsd),
    };
    combine_values(selector, op, inst, node);
}

/// For scalars and vectors. The result takes the place of the addend, which suits a running sum.
pub fn fused(selector: &mut Selector<'_>, inst: Value, node: Node) {
    const OPS: [[Op; 4]; 3] = [
        [Op::Fmaddss, Op::Fmaddsd, Op::Fmaddps, Op::Fmaddpd],
        [Op::Fnmaddss, Op::Fnmaddsd, Op::Fnmaddps, Op::Fnmaddpd],
        [Op::Fmsubss, Op::Fmsubsd, Op::Fmsubps, Op::Fmsubpd],
    ];
    let (([mut left, mut right, addend], negated), size) = (selector.fused_operands(node), Size::of(node.ty));
    let ops = &OPS[negated][if node.ty.is_vector() { 2 } else { 0 }..];
    if selector.foldable_load(left).is_some() {
        (left, right) = (right, left);
    }
    let ([result, addend, left], right) =
        ([inst, addend, left].map(|value| selector.register(value)), Source::of(selector, right, size));
    selector.reads(field::REG, addend);
    selector.reads(field::EXTRA, left);
    let rm = right.read(selector);
    selector.overwrites_first(result);
    selector.emit(Inst { rm, ..Inst::new(by_precision(node.ty, ops[0], ops[1]), size, Shape::RegRm).vex() });
}

pub fn change_sign(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let (op, mask) =
        if node.op == Opcode::Fneg { (Op::Xorps, node.ty.sign_bit()) } else { (Op::Andps, node.ty.mask() >> 1) };
    let (result, operand) = (selector.register(inst), selector.register(node.first()));
    let mask = selector.constant(Constant::Bits(node.ty, mask));
    combine_bits(selector, op, result, [operand, mask]);
}

pub fn copy_sign(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let parts = [(node.first(), node.ty.mask() >> 1), (node.second(), node.ty.sign_bit())].map(|(operand, mask)| {
        let (part, operand) = (selector.temporary(Class::Float), selector.register(operand));
        let mask = selector.constant(Constant::Bits(node.ty, mask));
        combine_bits(selector, Op::Andps, part, [operand, mask]);
        part
    });
    let result = selector.register(inst);
    combine_bits(selector, Op::Orps, result, parts);
}

pub fn extreme(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let op = if node.op == Opcode::Fmin { Op::FloatMinimum } else { Op::FloatMaximum };
    let [result, left, right] = [inst, node.first(), node.second()].map(|value| selector.register(value));
    in_registers(selector, Inst::new(op, Size::of(node.ty), Shape::RegRm), result, [left, right]);
}

/// The immediate of `roundss` and its kin, with the bit that keeps them from signalling an inexact result.
pub fn rounding_mode(op: Opcode) -> i64 {
    match op {
        Opcode::Nearest => 8,
        Opcode::Floor => 9,
        Opcode::Ceil => 10,
        _ => 11,
    }
}

pub fn round(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let round = Inst::new(by_precision(node.ty, Op::Roundss, Op::Roundsd), Size::Vector, Shape::RegRmImmediate);
    modify(selector, Inst { immediate: rounding_mode(node.op), ..round }, field::BOTH, inst, node.first());
}

/// From memory, these would read 16 aligned bytes.
fn combine_bits(selector: &mut Selector<'_>, op: Op, result: Virtual, operands: [Virtual; 2]) {
    in_registers(selector, Inst::new(op, Size::Vector, Shape::RegRm), result, operands);
}

fn in_registers(selector: &mut Selector<'_>, inst: Inst, result: Virtual, [left, right]: [Virtual; 2]) {
    selector.reads(field::REG, left);
    selector.reads(field::RM, right);
    selector.overwrites_first(result);
    selector.emit(inst);
}

/// These keep the rest of their destination, so they work in place and wait for nothing else.
pub fn unary(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let op = match node.op {
        Opcode::Sqrt => by_precision(node.ty, Op::Sqrtss, Op::Sqrtsd),
        _ => by_precision(node.ty, Op::Cvtsd2ss, Op::Cvtss2sd),
    };
    modify(selector, Inst::new(op, Size::Quad, Shape::RegRm), field::BOTH, inst, node.first());
}

pub fn convert(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let from = selector.function.ty(node.first());
    let (op, int) = match node.op {
        Opcode::FloatToSint => (by_precision(from, Op::Cvttss2si, Op::Cvttsd2si), node.ty),
        _ => (by_precision(node.ty, Op::Cvtsi2ss, Op::Cvtsi2sd), from),
    };
    let (result, source) = (selector.register(inst), Source::of(selector, node.first(), Size::of(from)));
    compute(selector, Inst::new(op, Size::of(int), Shape::RegRm), result, source);
}

pub fn bitcast(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let result = selector.register(inst);
    if let Some(load) = selector.fold_load(node.first()) {
        let memory = address(selector, load.first(), load.offset());
        return compute(selector, moves::load(node.ty, UNCHOSEN, memory.address), result, Source::Memory(memory));
    }
    let operand = selector.register(node.first());
    let (op, shape, from, to) = match node.ty.is_float() {
        true => (Op::MovToFloat, Shape::RegRm, field::RM, field::REG),
        false => (Op::MovFromFloat, Shape::RmReg, field::REG, field::RM),
    };
    selector.reads(from, operand);
    selector.writes(to, result);
    selector.emit(Inst::new(op, Size::of(node.ty), shape));
}
