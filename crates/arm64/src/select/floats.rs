//! Floating-point arithmetic and conversions.

use super::operands::{compute_values, operate, read};
use super::{Selector, memory};
use crate::instructions::{Inst, Op, Size, Tail, field};
use crate::moves;
use tinsmith_ir::{Node, Opcode, Type, Value};
use tinsmith_machine::select::{Constant, by_precision};

pub fn binary(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let op = match node.op {
        Opcode::Fadd => Op::Fadd,
        Opcode::Fsub => Op::Fsub,
        Opcode::Fmul => Op::Fmul,
        Opcode::Fmin => Op::Fmin,
        Opcode::Fmax => Op::Fmax,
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
        Opcode::Floor => Op::Frintm,
        Opcode::Ceil => Op::Frintp,
        Opcode::Ftrunc => Op::Frintz,
        Opcode::Nearest => Op::Frintn,
        _ => by_precision(node.ty, Op::Demote, Op::Promote),
    };
    operate(selector, op, inst, node.operands());
}

/// Only vectors have an instruction that inserts the bits under a mask.
pub fn copy_sign(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let [result, magnitude, sign] = [inst, node.first(), node.second()].map(|value| selector.register(value));
    let mask = selector.constant(Constant::Bits(node.ty, node.ty.sign_bit()));
    selector.reads(field::D, magnitude);
    read(selector, &[sign, mask]);
    selector.overwrites_first(result);
    selector.emit(Inst::on_lanes(Op::Bit, Type::I8, 0));
}

/// The conversions to integers saturate.
pub fn convert(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let from = selector.function.ty(node.first());
    let (op, int) = match node.op {
        Opcode::FloatToSint | Opcode::FloatToSintSat => {
            (by_precision(from, Op::SingleToSigned, Op::DoubleToSigned), node.ty)
        }
        Opcode::FloatToUint | Opcode::FloatToUintSat => {
            (by_precision(from, Op::SingleToUnsigned, Op::DoubleToUnsigned), node.ty)
        }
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
