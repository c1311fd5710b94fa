//! Rules for shifts and rotations. After the first, a constant count is below the width and not zero.

use super::{Rewriter, distribute, without_operand_outside};
use tinsmith_ir::Opcode::{And, Rotl, Rotr, Sext, Shl, Sshr, Trunc, Ushr, Zext};
use tinsmith_ir::{Node, Type, Value};

/// `x << 0` → `x`, and `x << 33` → `x << 1`. The count also gets the type of `x`, so that equal shifts look the same.
pub fn reduce_constant_count(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let count = rewriter.as_int(node.second())?;
    match count % u64::from(node.ty.bits()) {
        0 => Some(node.first()),
        reduced if reduced == count && rewriter.ty(node.second()) == node.ty => None,
        reduced => Some(rewriter.binary_constant(node.op, node.first(), reduced)),
    }
}

/// `x << (n & 31)` → `x << n`, and likewise for a count that is only resized
pub fn drop_count_adjustment(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let (count, used) = (rewriter.function[node.second()], u64::from(node.ty.bits()) - 1);
    let keeps_used_bits = count.op == And && rewriter.as_int(count.second()).is_some_and(|mask| mask & used == used);
    (keeps_used_bits || matches!(count.op, Sext | Zext | Trunc))
        .then(|| rewriter.binary(node.op, node.first(), count.first()))
}

/// `(x << a) << b` → `x << (a + b)`
pub fn merge_shifts(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let (b, (x, a)) = (rewriter.as_int(node.second())?, rewriter.with_constant(node.first(), node.op)?);
    let width = u64::from(node.ty.bits());
    match (node.op, a % width + b) {
        (op, sum) if sum < width || matches!(op, Rotl | Rotr) => Some(rewriter.binary_constant(op, x, sum)),
        (Sshr, _) => Some(rewriter.binary_constant(Sshr, x, width - 1)),
        _ => Some(rewriter.constant(node.ty, 0)),
    }
}

/// `(x << c) >> c` → `x & mask`, or an extension of the low bits if the second shift is signed
pub fn shift_back(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let count = rewriter.as_int(node.second())?;
    let (x, _) = rewriter
        .with_constant(node.first(), if node.op == Shl { Ushr } else { Shl })
        .filter(|inner| inner.1 == count)?;
    match node.op {
        Shl => Some(rewriter.binary_constant(And, x, node.ty.mask() << count)),
        Ushr => Some(rewriter.binary_constant(And, x, node.ty.mask() >> count)),
        Sshr => {
            let narrow = Type::int_of_bytes((node.ty.bits() - count as u32) / 8).filter(|_| count % 8 == 0)?;
            let low = rewriter.unary(Trunc, narrow, x);
            Some(rewriter.unary(Sext, node.ty, low))
        }
        _ => None,
    }
}

/// `(x | y) >> c` → `x >> c` where all bits of `y` are shifted out
pub fn shift_out_operand(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let count = rewriter.as_int(node.second()).filter(|_| node.op == Ushr)?;
    let x = without_operand_outside(rewriter, node.first(), u64::MAX << count)?;
    Some(rewriter.binary(Ushr, x, node.second()))
}

/// `sshr x, n` → `ushr x, n` where `x` is not negative
pub fn shift_non_negative(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    (node.op == Sshr && rewriter.is_non_negative(node.first()))
        .then(|| rewriter.binary(Ushr, node.first(), node.second()))
}

/// `(x + a) << b` → `(x << b) + (a << b)`
pub fn distribute_shift(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    distribute(rewriter, node, 1 << rewriter.as_int(node.second()).filter(|_| node.op == Shl)?)
}
