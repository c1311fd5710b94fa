//! Rules for `and`, `or` and `xor`.

use super::{Rewriter, both_orders};
use crate::simplify::bytes;
use tinsmith_ir::Opcode::{And, Bswap, Fcmp, Icmp, Ineg, Isub, Or, Rotl, Rotr, Shl, Ushr, Xor, Zext};
use tinsmith_ir::{Node, Value};

/// `x & x` → `x`, and `x ^ x` → `0`
pub fn combine_with_itself(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    (node.first() == node.second()).then(|| if node.op == Xor { rewriter.constant(node.ty, 0) } else { node.first() })
}

/// `x | 0` → `x`, and `x | c` → `c` where `x` has no other bits
pub fn combine_with_extreme(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    match (node.op, rewriter.as_int(node.second())?) {
        (Or | Xor, 0) => Some(node.first()),
        (Or, c) => (rewriter.possible_bits(node.first()) & !c == 0).then_some(node.second()),
        _ => None,
    }
}

/// `(x & a) & b` → `x & (a & b)`
pub fn merge_bit_constants(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    rewriter.as_int(node.second())?;
    let inner = rewriter.as_op(node.first(), node.op).filter(|inner| rewriter.as_int(inner.second()).is_some())?;
    let merged = rewriter.binary(node.op, inner.second(), node.second());
    Some(rewriter.binary(node.op, inner.first(), merged))
}

/// `x & c` → `x` where `x` has no other bits
pub fn drop_needless_mask(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let mask = rewriter.as_int(node.second()).filter(|_| node.op == And)?;
    (rewriter.possible_bits(node.first()) & !mask == 0).then_some(node.first())
}

/// `x` of `x | y` or `x ^ y`, if `y` has none of these bits.
pub fn without_operand_outside(rewriter: &Rewriter<'_>, value: Value, bits: u64) -> Option<Value> {
    let node = Some(rewriter.function[value]).filter(|node| matches!(node.op, Or | Xor))?;
    both_orders(node).into_iter().find_map(|(x, y)| (rewriter.possible_bits(y) & bits == 0).then_some(x))
}

/// `(x | y) & c` → `x & c` where `y` has no bit of `c`
pub fn mask_out_operand(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let mask = rewriter.as_int(node.second()).filter(|_| node.op == And)?;
    let x = without_operand_outside(rewriter, node.first(), mask)?;
    Some(rewriter.binary(And, x, node.second()))
}

/// The opposite of a comparison.
pub fn opposite(rewriter: &mut Rewriter<'_>, value: Value) -> Option<Value> {
    let node = rewriter.function[value];
    match node.op {
        Icmp => Some(rewriter.make(Node::icmp(node.int_condition().negated(), node.first(), node.second()))),
        Fcmp => Some(rewriter.make(Node::fcmp(node.float_condition().negated(), node.first(), node.second()))),
        _ => None,
    }
}

/// `(x < y) ^ 1` → `x >= y`
pub fn invert_comparison(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    rewriter.as_int(node.second()).filter(|&c| node.op == Xor && c == 1)?;
    opposite(rewriter, node.first())
}

/// `x >> 24 | x >> 8 & 0xff00 | (x & 0xff00) << 8 | x << 24` → `bswap x`
pub fn recognize_byte_swap(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let (ty, bytes) = (node.op == Or).then(|| bytes::low_bytes(rewriter, node.ty, node.first(), node.second()))??;
    let (x, highest) = bytes[0].filter(|&(_, index)| u32::from(index) == ty.bytes() - 1)?;
    bytes.iter().flatten().copied().eq((0..=highest).rev().map(|index| (x, index))).then_some(())?;
    let low = rewriter.resize(x, ty, Zext);
    let swapped = rewriter.unary(Bswap, ty, low);
    Some(rewriter.resize(swapped, node.ty, Zext))
}

/// `x << n | x >> (32 - n)` → `rotl x, n`
pub fn recognize_rotation(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let shifts = |(left, right)| Some((rewriter.as_op(left, Shl)?, rewriter.as_op(right, Ushr)?));
    let (left, right) =
        both_orders(node).into_iter().find_map(shifts).filter(|(left, right)| left.first() == right.first())?;
    let width = u64::from(node.ty.bits());
    // Where the count can be zero, both shifts give `x`, which only `or` combines to `x`.
    let is_complement = |count: Value, other: Value| match rewriter.function[count] {
        negation if negation.op == Ineg => negation.first() == other,
        sub => sub.op == Isub && sub.second() == other && rewriter.as_int(sub.first()).is_some_and(|c| c % width == 0),
    };
    let (op, count) = match (node.op, rewriter.as_int(left.second()), rewriter.as_int(right.second())) {
        (Or | Xor, Some(a), Some(b)) if a % width + b % width == width => (Rotl, left.second()),
        (Or, ..) if is_complement(right.second(), left.second()) => (Rotl, left.second()),
        (Or, ..) if is_complement(left.second(), right.second()) => (Rotr, right.second()),
        _ => return None,
    };
    Some(rewriter.binary(op, left.first(), count))
}
