//! Floating-point arithmetic and conversions.

use super::operands::{compute_values, operate};
use super::{Selector, memory};
use crate::instructions::{Inst, Op, Size, Tail};
use crate::moves;
use tinsmith_ir::{Node, Opcode, Type, Value};

fn by_precision(ty: Type, single: Op, double: Op) -> Op {
    if ty == Type::F32 { single } else { double }
}

pub fn binary(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let op = match node.op {
        Opcode::Fadd => Op::Fadd,
        Opcode::Fsub => Op::Fsub,
        Opcode::Fmul => Op::Fmul,
        _ => Op::Fdiv,
    };
    operate(selector, op, inst, node.operands());
}

pub fn fused(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let (operands, negated) = selector.fused_operands(node);
    operate(selector, [Op::Fmadd, Op::Fmsub, Op::Fnmsub][negated], inst, &operands);
}

/// Changes of sign are among these, since they have instructions of their own.
pub fn unary(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let op = match node.op {
        Opcode::Fneg => Op::Fneg,
        Opcode::Fabs => Op::Fabs,
        Opcode::Sqrt => Op::Fsqrt,
        _ => by_precision(node.ty, Op::Demote, Op::Promote),
    };
    operate(selector, op, inst, node.operands());
}

pub fn convert(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let from = selector.function.ty(node.first());
    let (op, int) = match node.op {
        Opcode::FloatToSint => (by_precision(from, Op::SingleToSigned, Op::DoubleToSigned), node.ty),
        Opcode::FloatToUint => (by_precision(from, Op::SingleToUnsigned, Op::DoubleToUnsigned), node.ty),
        Opcode::SintToFloat => (by_precision(node.ty, Op::SignedToSingle, Op::SignedToDouble), from),
        _ => (by_precision(node.ty, Op::UnsignedToSingle, Op::UnsignedToDouble), from),
    };
    compute_values(selector, Inst::new(op, Size::of(int), Tail::None), inst, node.operands());
}

pub fn bitcast(selector: &mut Selector<'_>, inst: Value, node: Node) {
    match selector.fold_load(node.first()) {
        Some(load) => memory::load_with(selector, moves::load(node.ty, Tail::None), inst, load),
        None => {
            operate(selector, if node.ty.is_float() { Op::MovToFloat } else { Op::MovFromFloat }, inst, node.operands())
        }
    }
}
