//! What is known of the bits of a register above its value, which saves extensions.

use crate::moves;
use tinsmith_ir::{Function, Opcode, Type, Value};

/// How many operations deep [`used_bits`] looks.
const DEEPEST_SEARCH: u32 = 4;

/// An `i32` is always sign-extended, and many values have no upper bits to clear or to fill.
#[inline]
pub fn same_register(function: &Function, value: Value) -> Option<Value> {
    let node = &function[value];
    let from = || function.ty(node.first());
    let is_same = match node.op {
        Opcode::Trunc => node.ty != Type::I32 || is_sign_extended(function, node.first()),
        Opcode::Sext => from() == Type::I32 || used_bits(function, node.first()) < from().bits(),
        Opcode::Zext => used_bits(function, node.first()) <= from().bits(),
        _ => false,
    };
    is_same.then_some(node.first())
}

/// Whether an `i64` is its own low 32 bits with their sign.
fn is_sign_extended(function: &Function, value: Value) -> bool {
    let node = &function[value];
    let is_upper_half = node.op == Opcode::Sshr && function.as_int(node.second()).is_some_and(|count| count % 64 >= 32);
    node.op == Opcode::Sext || is_upper_half || used_bits(function, value) < 32
}

/// How many of the low bits of a value's register may be set. That is all 64 for an `i32` that may be negative.
pub fn used_bits(function: &Function, value: Value) -> u32 {
    used_bits_within(function, value, DEEPEST_SEARCH)
}

fn used_bits_within(function: &Function, value: Value, depth: u32) -> u32 {
    let node = &function[value];
    let of = |operand| if depth == 0 { 64 } else { used_bits_within(function, operand, depth - 1) };
    let width = node.ty.bits();
    let count = || function.as_int(node.second()).map(|count| count as u32 % width);
    let bits = match node.op {
        Opcode::Iconst => 64 - moves::in_register(node.ty, node.bits()).leading_zeros(),
        Opcode::Load => width,
        Opcode::Trunc => of(node.first()),
        _ if width < 32 => 64,
        Opcode::Icmp | Opcode::Fcmp => 1,
        Opcode::Zext => of(node.first()).min(function.ty(node.first()).bits()),
        Opcode::Sext => Some(of(node.first())).filter(|&bits| bits < function.ty(node.first()).bits()).unwrap_or(64),
        Opcode::And => of(node.first()).min(of(node.second())),
        Opcode::Or | Opcode::Xor => of(node.first()).max(of(node.second())),
        Opcode::Select => of(node.second()).max(of(node.third())),
        Opcode::Iadd => of(node.first()).max(of(node.second())) + 1,
        Opcode::Imul => of(node.first()) + of(node.second()),
        Opcode::Udiv => of(node.first()),
        Opcode::Urem => of(node.second()),
        Opcode::Shl => count().map_or(64, |count| of(node.first()) + count),
        Opcode::Ushr => of(node.first()).min(width).saturating_sub(count().unwrap_or(0)),
        _ => 64,
    };
    if node.ty == Type::I32 && bits >= 32 { 64 } else { bits.min(64) }
}
