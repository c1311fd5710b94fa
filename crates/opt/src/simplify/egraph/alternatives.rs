//! Rules that give an equal value which may be better or worse. They build it through the rewriter, which simplifies it.
//!
//! Each gets the side of the node that it should look into. `∘` and `•` are operations, where `•` distributes over `∘`.

use super::Rewriter;
use tinsmith_ir::Opcode::{And, Iadd, Imul, Isub, Or, Rotl, Rotr, Shl, Smax, Smin, Sshr, Umax, Umin, Ushr, Xor};
use tinsmith_ir::{Node, Opcode, Value};

type Rule = fn(&mut Rewriter<'_>, Node, usize) -> Option<Value>;

pub const RULES: [(&str, Rule); 6] = [
    ("simplify_member", simplify_member),
    ("regroup_first", regroup_first),
    ("regroup_second", regroup_second),
    ("factor_out", factor_out),
    ("merge_multiples", merge_multiples),
    ("multiply_out", multiply_out),
];

/// All the rules of `simplify`, on an operand that is not the one that was extracted.
fn simplify_member(rewriter: &mut Rewriter<'_>, node: Node, _: usize) -> Option<Value> {
    (node != rewriter.function[rewriter.at]).then(|| rewriter.make(node))
}

/// `(x ∘ y) ∘ z` → `(x ∘ z) ∘ y`
fn regroup_first(rewriter: &mut Rewriter<'_>, node: Node, side: usize) -> Option<Value> {
    let (op, [x, y, z]) = three_terms(rewriter, node, side)?;
    Some(group(rewriter, op, [x, z, y]))
}

/// `(x ∘ y) ∘ z` → `(y ∘ z) ∘ x`
fn regroup_second(rewriter: &mut Rewriter<'_>, node: Node, side: usize) -> Option<Value> {
    let (op, [x, y, z]) = three_terms(rewriter, node, side)?;
    Some(group(rewriter, op, [y, z, x]))
}

#[derive(Clone, Copy)]
struct Term {
    value: Value,
    is_subtracted: bool,
}

/// The associative operation of a node, and its two terms.
fn two_terms(node: Node) -> Option<(Opcode, [Term; 2])> {
    let op = if node.op == Isub { Iadd } else { node.op };
    let first = Term { value: node.first(), is_subtracted: false };
    let second = Term { value: node.second(), is_subtracted: node.op == Isub };
    matches!(op, Iadd | Imul | And | Or | Xor | Smin | Smax | Umin | Umax).then_some((op, [first, second]))
}

/// The terms of one side, and then the other side.
fn three_terms(rewriter: &Rewriter<'_>, node: Node, side: usize) -> Option<(Opcode, [Term; 3])> {
    let (op, outer) = two_terms(node)?;
    let (_, inner) = two_terms(rewriter.function[outer[side].value]).filter(|inner| inner.0 == op)?;
    let [x, y] = inner.map(|term| Term { is_subtracted: term.is_subtracted != outer[side].is_subtracted, ..term });
    Some((op, [x, y, outer[1 - side]]))
}

/// Combines terms from the left. At least one is not subtracted, so neither is the result.
fn group(rewriter: &mut Rewriter<'_>, op: Opcode, [first, rest @ ..]: [Term; 3]) -> Value {
    let combine = |left: Term, right: Term| Term {
        value: match (left.is_subtracted, right.is_subtracted) {
            (false, true) => rewriter.binary(Isub, left.value, right.value),
            (true, false) => rewriter.binary(Isub, right.value, left.value),
            _ => rewriter.binary(op, left.value, right.value),
        },
        is_subtracted: left.is_subtracted && right.is_subtracted,
    };
    rest.into_iter().fold(first, combine).value
}

/// Whether `(x ∘ y) • z` is `(x • z) ∘ (y • z)`.
fn distributes(scaling: Opcode, over: Opcode) -> bool {
    matches!(
        (scaling, over),
        (Imul | Shl, Iadd | Isub) | (Shl | Ushr | Sshr | Rotl | Rotr, And | Or | Xor) | (And, Or | Xor) | (Or, And)
    )
}

/// The ways to read a node as `x • z`.
fn readings(node: Node) -> impl Iterator<Item = (Value, Value)> + Clone {
    let swapped = node.op.row().commutative.then_some((node.second(), node.first()));
    std::iter::once((node.first(), node.second())).chain(swapped)
}

/// `(x • z) ∘ (y • z)` → `(x ∘ y) • z`
fn factor_out(rewriter: &mut Rewriter<'_>, node: Node, _: usize) -> Option<Value> {
    let left = Some(rewriter.function[node.first()]).filter(|left| distributes(left.op, node.op))?;
    let right = rewriter.as_op(node.second(), left.op)?;
    let (x, y, z) = readings(left).find_map(|(x, z)| Some((x, readings(right).find(|other| other.1 == z)?.0, z)))?;
    let combined = rewriter.binary(node.op, x, y);
    Some(rewriter.binary(left.op, combined, z))
}

/// `x * a + (x << b)` → `x * (a + (1 << b))`, where either may also be plain `x`
fn merge_multiples(rewriter: &mut Rewriter<'_>, node: Node, _: usize) -> Option<Value> {
    let as_multiple = |value| {
        let shifted = || rewriter.with_constant(value, Shl).map(|(x, count)| (x, 1 << (count as u32 % node.ty.bits())));
        rewriter.with_constant(value, Imul).or_else(shifted).unwrap_or((value, 1))
    };
    let [(x, a), (y, b)] = matches!(node.op, Iadd | Isub).then(|| [node.first(), node.second()].map(as_multiple))?;
    let factor = if node.op == Iadd { a.wrapping_add(b) } else { a.wrapping_sub(b) };
    (x == y).then(|| rewriter.binary_constant(Imul, x, factor))
}

/// `(x ∘ y) • z` → `(x • z) ∘ (y • z)`
fn multiply_out(rewriter: &mut Rewriter<'_>, node: Node, side: usize) -> Option<Value> {
    let (combined, z) = readings(node).nth(side)?;
    let inner = Some(rewriter.function[combined]).filter(|inner| distributes(node.op, inner.op))?;
    let [left, right] = [inner.first(), inner.second()].map(|operand| rewriter.binary(node.op, operand, z));
    Some(rewriter.binary(inner.op, left, right))
}
