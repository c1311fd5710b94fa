//! What is known of the bits above a value, on a target where writing 32 bits of a register clears the rest.

use tinsmith_ir::{Function, Opcode, Type, Value};

/// A truncation only stops looking at the upper bits, and many instructions have cleared them already.
#[inline]
pub fn same_register(function: &Function, value: Value) -> Option<Value> {
    let node = &function[value];
    match node.op {
        Opcode::Trunc => Some(node.first()),
        Opcode::Bitcast if node.ty.is_vector() => Some(node.first()),
        Opcode::Zext if are_clear(function, node.first()) => Some(node.first()),
        _ => None,
    }
}

/// Whether the register of a value has only zeros above it.
#[inline]
pub fn are_clear(function: &Function, value: Value) -> bool {
    use Opcode::*;
    let node = &function[value];
    if node.op == Trunc {
        let wide = &function[node.first()];
        let leaves_only_these = |count| count == u64::from(wide.ty.bits() - node.ty.bits());
        return wide.op == Icmp || wide.op == Ushr && function.as_int(wide.second()).is_some_and(leaves_only_these);
    }
    let is_arithmetic = matches!(
        node.op,
        Iadd | Isub | Imul | Sdiv | Udiv | Srem | Urem | Smulhi | Umulhi | Ineg | And | Or | Xor | Shl | Ushr | Sshr
    );
    let is_computed =
        is_arithmetic || matches!(node.op, Rotl | Rotr | Bswap | Icmp | Fcmp | Select | Sext | FloatToSint);
    let is_tested = node.op.tested().is_some() || node.op == Result && function[node.first()].op.tested().is_some();
    matches!(node.op, Load | Zext) || node.ty == Type::I32 && is_tested || node.ty == Type::I32 && is_computed
}
