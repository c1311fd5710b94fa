//! Floating-point arithmetic and conversions.

use super::Selector;
use super::operands::{ALWAYS_ZERO, Operation, address, low_bits};
use crate::instructions::{Condition, Op, field};
use crate::moves;
use tinsmith_ir::{Node, Opcode, Type, Value};
use tinsmith_machine::select::by_precision;
use tinsmith_machine::{Class, Virtual};

pub fn binary(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let op = match node.op {
        Opcode::Fadd => by_precision(node.ty, Op::FaddS, Op::FaddD),
        Opcode::Fsub => by_precision(node.ty, Op::FsubS, Op::FsubD),
        Opcode::Fmul => by_precision(node.ty, Op::FmulS, Op::FmulD),
        Opcode::Copysign => by_precision(node.ty, Op::FsgnjS, Op::FsgnjD),
        _ => by_precision(node.ty, Op::FdivS, Op::FdivD),
    };
    Operation::binary(op, selector.register(node.first()), selector.register(node.second())).define(selector, inst);
}

/// `fmin` and `fmax` order the zeros, but pass over a NaN. A sum keeps it.
pub fn extreme(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let [result, left, right] = [inst, node.first(), node.second()].map(|value| selector.register(value));
    let choice = if node.op == Opcode::Fmin { (Op::FminS, Op::FminD) } else { (Op::FmaxS, Op::FmaxD) };
    let [chosen, sum] = [choice, (Op::FaddS, Op::FaddD)].map(|(single, double)| {
        let register = selector.temporary(Class::Float);
        Operation::binary(by_precision(node.ty, single, double), left, right).write(selector, register);
        register
    });
    let [left, right] = [left, right].map(|float| is_number(node.ty, float).compute(selector));
    let are_numbers = Operation::binary(Op::And, left, right).compute(selector);
    selector.reads(field::RD, chosen);
    selector.reads(field::RS3, sum);
    let move_if = Operation::binary(Op::MoveIf, are_numbers, ALWAYS_ZERO).read(selector);
    selector.overwrites_first(result);
    selector.emit(move_if.when(Condition::Equal));
}

fn is_number(ty: Type, float: Virtual) -> Operation {
    Operation::binary(by_precision(ty, Op::FeqS, Op::FeqD), float, float)
}

pub fn fused(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let (operands, negated) = selector.fused_operands(node);
    let (single, double) = [(Op::FmaddS, Op::FmaddD), (Op::FnmsubS, Op::FnmsubD), (Op::FmsubS, Op::FmsubD)][negated];
    let [left, right, addend] = operands.map(|value| selector.register(value));
    selector.reads(field::RS3, addend);
    Operation::binary(by_precision(node.ty, single, double), left, right).define(selector, inst);
}

pub fn change_sign(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let op = match node.op {
        Opcode::Fneg => by_precision(node.ty, Op::FsgnjnS, Op::FsgnjnD),
        _ => by_precision(node.ty, Op::FsgnjxS, Op::FsgnjxD),
    };
    let operand = selector.register(node.first());
    Operation::binary(op, operand, operand).define(selector, inst);
}

pub fn unary(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let op = match node.op {
        Opcode::Sqrt => by_precision(node.ty, Op::FsqrtS, Op::FsqrtD),
        _ => by_precision(node.ty, Op::FcvtSD, Op::FcvtDS),
    };
    Operation::unary(op, selector.register(node.first())).define(selector, inst);
}

pub fn convert(selector: &mut Selector<'_>, inst: Value, node: Node) {
    conversion(selector, node).define(selector, inst);
}

/// The conversions saturate, but give the highest integer for a NaN.
pub fn saturate(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let converted = conversion(selector, node).compute(selector);
    let flag = is_number(selector.function.ty(node.first()), selector.register(node.first())).compute(selector);
    let mask = Operation::binary(Op::Sub, ALWAYS_ZERO, flag).compute(selector);
    Operation::binary(Op::And, converted, mask).define(selector, inst);
}

fn conversion(selector: &mut Selector<'_>, node: Node) -> Operation {
    let from = selector.function.ty(node.first());
    let (float, int) = if from.is_float() { (from, node.ty) } else { (node.ty, from) };
    let (single, double) = match (node.op, int) {
        (Opcode::FloatToSint | Opcode::FloatToSintSat, Type::I32) => (Op::FcvtWS, Op::FcvtWD),
        (Opcode::FloatToSint | Opcode::FloatToSintSat, _) => (Op::FcvtLS, Op::FcvtLD),
        (Opcode::FloatToUint | Opcode::FloatToUintSat, Type::I32) => (Op::FcvtWuS, Op::FcvtWuD),
        (Opcode::FloatToUint | Opcode::FloatToUintSat, _) => (Op::FcvtLuS, Op::FcvtLuD),
        (Opcode::SintToFloat, Type::I32) => (Op::FcvtSW, Op::FcvtDW),
        (Opcode::SintToFloat, _) => (Op::FcvtSL, Op::FcvtDL),
        (_, Type::I32) => (Op::FcvtSWu, Op::FcvtDWu),
        _ => (Op::FcvtSLu, Op::FcvtDLu),
    };
    Operation::unary(by_precision(float, single, double), low_bits(selector, node.first()))
}

pub fn bitcast(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let op = match node.ty {
        Type::F32 => Op::FmvWX,
        Type::F64 => Op::FmvDX,
        Type::I32 => Op::FmvXW,
        _ => Op::FmvXD,
    };
    match selector.fold_load(node.first()) {
        Some(load) => Operation::at(moves::load_op(node.ty), address(selector, load.first(), load.offset())),
        None => Operation::unary(op, low_bits(selector, node.first())),
    }
    .define(selector, inst);
}
