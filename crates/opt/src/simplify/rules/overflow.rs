//! Rules for overflow tests, and for arithmetic with a carry.

use super::Rewriter;
use tinsmith_ir::Opcode::*;
use tinsmith_ir::{IntCondition, Node, Opcode, Type, Value};

/// How many operations deep [`signed_bounds`] looks.
const DEEPEST_SEARCH: u32 = 3;

/// The lowest and the highest that a number can be.
type Bounds = (i128, i128);

/// `sadd_overflows x, y` → `0`, where known bits and dominating branches bound the operands
pub fn cannot_overflow(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let (op, ty, operands) = (node.op.tested()?, rewriter.ty(node.first()), [node.first(), node.second()]);
    let fits = match node.op {
        UsubOverflows => rewriter.decide(IntCondition::Uge, operands[0], operands[1]) == Some(true),
        UaddOverflows | UmulOverflows => {
            let [left, right] = operands.map(|operand| u128::from(rewriter.range(operand).unsigned.1));
            (if op == Iadd { left + right } else { left * right }) <= ty.mask().into()
        }
        _ => is_within(combine(op, operands.map(|operand| signed_bounds(rewriter, operand, DEEPEST_SEARCH))), ty),
    };
    fits.then(|| rewriter.constant(Type::I32, 0))
}

/// `iadd_carry x, y, 0` → `x + y`, and `iadd_carries x, y, 0` → `uadd_overflows x, y`
pub fn drop_clear_carry(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    rewriter.as_int(node.third()).filter(|&carry| carry == 0)?;
    let op = match node.op {
        IaddCarry => Iadd,
        IsubBorrow => Isub,
        IaddCarries => UaddOverflows,
        _ => UsubOverflows,
    };
    Some(rewriter.make(Node::binary(op, node.ty, node.first(), node.second())))
}

/// `isub_borrows x, x, z` → `z != 0`, which compares two pairs of words whose high halves are the same
pub fn pass_borrow_through(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    (node.op == IsubBorrows && node.first() == node.second())
        .then(|| rewriter.compare_constant(IntCondition::Ne, node.third(), 0))
}

fn is_within((low, high): Bounds, ty: Type) -> bool {
    let half = i128::from(ty.sign_bit());
    -half <= low && high < half
}

/// The bounds of an exact sum, difference or product.
fn combine(op: Opcode, [left, right]: [Bounds; 2]) -> Bounds {
    match op {
        Iadd => (left.0 + right.0, left.1 + right.1),
        Isub => (left.0 - right.1, left.1 - right.0),
        _ => {
            let corners = [left.0 * right.0, left.0 * right.1, left.1 * right.0, left.1 * right.1];
            corners.into_iter().fold((i128::MAX, i128::MIN), |(low, high), each| (low.min(each), high.max(each)))
        }
    }
}

/// What is known of a value, narrowed by how it is computed and by the values that branches have compared it with.
/// It does not rely on `no_wrap`, which is the very promise that a test checks.
fn signed_bounds(rewriter: &Rewriter<'_>, value: Value, depth: u32) -> Bounds {
    let (node, known) = (rewriter.function[value], rewriter.range(value).signed);
    let mut bounds = (known.0.into(), known.1.into());
    if depth == 0 {
        return bounds;
    }
    let of = |operand| signed_bounds(rewriter, operand, depth - 1);
    let constant = || rewriter.function.as_signed(node.second()).map(i128::from);
    let computed = match node.op {
        Sext => Some(of(node.first())),
        Iadd | Isub | Imul => Some(combine(node.op, [of(node.first()), of(node.second())])),
        Sshr => constant().map(|count| count as u32 % node.ty.bits()).map(|count| {
            let (low, high) = of(node.first());
            (low >> count, high >> count)
        }),
        Srem => constant().map(|divisor| (1 - divisor.abs(), divisor.abs() - 1)),
        _ => None,
    };
    if let Some((low, high)) = computed.filter(|&computed| is_within(computed, node.ty)) {
        bounds = (low.max(bounds.0), high.min(bounds.1));
    }
    for (condition, other) in rewriter.relations(value) {
        let (low, high) = signed_bounds(rewriter, other, 0);
        match condition {
            IntCondition::Slt => bounds.1 = bounds.1.min(high - 1),
            IntCondition::Sle => bounds.1 = bounds.1.min(high),
            IntCondition::Sgt => bounds.0 = bounds.0.max(low + 1),
            IntCondition::Sge => bounds.0 = bounds.0.max(low),
            _ => {}
        }
    }
    bounds
}
