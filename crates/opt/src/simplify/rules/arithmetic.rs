//! Rules for sums and products. They move constants outward, where they merge and end up in addresses.

use super::Rewriter;
use crate::slots::offset_address;
use tinsmith_ir::Opcode::{Iadd, Imul, Ineg, Isub, Param, Shl, SlotAddr, SymbolAddr};
use tinsmith_ir::{Block, Node, Value};

/// `x` and `c` of `x + c`, unless `x` is a block's parameter. That sum is most often the parameter's next value, and
/// reaching past it would keep both alive.
#[inline]
pub fn movable_constant(rewriter: &Rewriter<'_>, value: Value) -> Option<(Value, u64)> {
    let is_variable =
        |base| rewriter.as_op(base, Param).is_some() && rewriter.function.block_of(base) != Some(Block::ENTRY);
    rewriter.with_constant(value, Iadd).filter(|&(base, _)| !is_variable(base))
}

/// The operands of a commutative node, in both orders.
#[inline]
pub fn both_orders(node: Node) -> [(Value, Value); 2] {
    [(node.first(), node.second()), (node.second(), node.first())]
}

/// `x + 0` → `x`
pub fn add_zero(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    (rewriter.as_int(node.second())? == 0).then_some(node.first())
}

/// `(x + a) + b` → `x + (a + b)`
pub fn merge_added_constants(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let (b, (x, a)) = (rewriter.as_int(node.second())?, rewriter.with_constant(node.first(), Iadd)?);
    Some(rewriter.binary_constant(Iadd, x, a.wrapping_add(b)))
}

/// `symbol + c` → one constant
pub fn offset_constant_address(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let address =
        Some(rewriter.function[node.first()]).filter(|address| matches!(address.op, SymbolAddr | SlotAddr))?;
    let sum = offset_address(address, rewriter.function.as_signed(node.second())?)?;
    Some(rewriter.function.intern(sum))
}

/// `x + -y` → `x - y`
pub fn add_negation(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let (x, y) =
        both_orders(node).into_iter().find_map(|(x, other)| Some((x, rewriter.as_op(other, Ineg)?.first())))?;
    Some(rewriter.binary(Isub, x, y))
}

/// `(x - y) + y` → `x`
pub fn add_back_subtrahend(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    both_orders(node)
        .into_iter()
        .find_map(|(difference, y)| Some(rewriter.as_op(difference, Isub).filter(|sub| sub.second() == y)?.first()))
}

/// `(x + c) + y` → `(x + y) + c`
pub fn add_constant_last(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let (left, right, c) = match movable_constant(rewriter, node.first()) {
        Some((x, c)) => (x, node.second(), c),
        None => movable_constant(rewriter, node.second()).map(|(y, c)| (node.first(), y, c))?,
    };
    let sum = rewriter.binary(Iadd, left, right);
    Some(rewriter.binary_constant(Iadd, sum, c))
}

/// `x - x` → `0`
pub fn subtract_itself(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    (node.first() == node.second()).then(|| rewriter.constant(node.ty, 0))
}

/// `x - c` → `x + -c`
pub fn subtract_constant(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let c = rewriter.as_int(node.second())?;
    let sum = Node::binary(Iadd, node.ty, node.first(), rewriter.constant(node.ty, c.wrapping_neg()));
    // The lowest number is its own negation, so adding it overflows where subtracting it does not.
    Some(rewriter.make(if c == node.ty.sign_bit() { sum } else { sum.with_flags(node.flags) }))
}

/// `0 - x` → `-x`
pub fn subtract_from_zero(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    (rewriter.as_int(node.first())? == 0).then(|| rewriter.unary(Ineg, node.ty, node.second()))
}

/// `x - -y` → `x + y`
pub fn subtract_negation(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let y = rewriter.as_op(node.second(), Ineg)?.first();
    Some(rewriter.binary(Iadd, node.first(), y))
}

/// `(x + y) - y` → `x`
pub fn subtract_addend(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    both_orders(rewriter.as_op(node.first(), Iadd)?).into_iter().find_map(|(x, y)| (y == node.second()).then_some(x))
}

/// `(x + a) - (y + b)` → `(x - y) + (a - b)`, and `a - (y + b)` → `(a - b) - y`
pub fn subtract_constant_last(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let (y, b) = movable_constant(rewriter, node.second())?;
    if let Some(a) = rewriter.as_int(node.first()) {
        let merged = rewriter.constant(node.ty, a.wrapping_sub(b));
        return Some(rewriter.binary(Isub, merged, y));
    }
    let (x, a) = movable_constant(rewriter, node.first())?;
    let difference = rewriter.binary(Isub, x, y);
    Some(rewriter.binary_constant(Iadd, difference, a.wrapping_sub(b)))
}

/// `- -x` → `x`
pub fn negate_twice(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    Some(rewriter.as_op(node.first(), Ineg)?.first())
}

/// `-(x - y)` → `y - x`
pub fn negate_difference(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let difference = rewriter.as_op(node.first(), Isub)?;
    Some(rewriter.binary(Isub, difference.second(), difference.first()))
}

/// `x * 8` → `x << 3`, and `x * -1` → `-x`
pub fn multiply_by_simple_constant(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    match rewriter.as_int(node.second())? {
        1 => Some(node.first()),
        c if c == node.ty.mask() => Some(rewriter.unary(Ineg, node.ty, node.first())),
        c => c.is_power_of_two().then(|| rewriter.binary_constant(Shl, node.first(), c.ilog2().into())),
    }
}

/// `(x * a) * b` → `x * (a * b)`
pub fn merge_factors(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let (b, (x, a)) = (rewriter.as_int(node.second())?, rewriter.with_constant(node.first(), Imul)?);
    Some(rewriter.binary_constant(Imul, x, a.wrapping_mul(b)))
}

/// `(x + a) * b` → `x * b + a * b`
pub fn distribute_factor(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    distribute(rewriter, node, rewriter.as_int(node.second())?)
}

/// Distributes a node that multiplies its first operand by `factor`, if the new constant fits an instruction.
pub fn distribute(rewriter: &mut Rewriter<'_>, node: Node, factor: u64) -> Option<Value> {
    let (x, a) = movable_constant(rewriter, node.first())?;
    let product = a.wrapping_mul(factor);
    i16::try_from(node.ty.signed(product)).ok()?;
    let scaled = rewriter.binary(node.op, x, node.second());
    Some(rewriter.binary_constant(Iadd, scaled, product))
}
