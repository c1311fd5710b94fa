//! Rules for `icmp` and `select`.

use super::{Rewriter, movable_constant, opposite};
use tinsmith_ir::IntCondition::{Eq, Ne, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
use tinsmith_ir::Opcode::{Iadd, Ineg, Isub, Select, Sext, Xor, Zext};
use tinsmith_ir::{Flags, Node, Type, Value, eval};

/// `x < y` → `1` or `0`, where known bits or a dominating branch tell
pub fn compare_known(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let answer = rewriter.decide(node.int_condition(), node.first(), node.second())?;
    Some(rewriter.constant(Type::I32, answer.into()))
}

/// `x <u 1` → `x == 0`, and `x > -1` → `x >= 0`
pub fn compare_with_neighbour_of_zero(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let condition = match (node.int_condition(), rewriter.function.as_signed(node.second())?) {
        (Ult, 1) | (Ule, 0) => Eq,
        (Uge, 1) | (Ugt, 0) => Ne,
        (Slt, 1) => Sle,
        (Sge, 1) => Sgt,
        (Sgt, -1) => Sge,
        (Sle, -1) => Slt,
        _ => return None,
    };
    Some(rewriter.compare_constant(condition, node.first(), 0))
}

/// `flag != 0` → `flag`, and `(x < y) == 0` → `x >= y`
pub fn test_boolean(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let c = rewriter.as_int(node.second()).filter(|_| rewriter.possible_bits(node.first()) == 1)?;
    match (node.int_condition(), c) {
        (Ne, 0) | (Eq, 1) => Some(rewriter.resize(node.first(), Type::I32, Zext)),
        (Eq, 0) | (Ne, 1) => opposite(rewriter, node.first()),
        _ => None,
    }
}

/// `zext x < zext y` → `x <u y`
pub fn compare_extensions(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let left = Some(rewriter.function[node.first()]).filter(|left| matches!(left.op, Sext | Zext))?;
    let right = rewriter
        .as_op(node.second(), left.op)
        .filter(|right| rewriter.ty(right.first()) == rewriter.ty(left.first()))?;
    let condition = if left.op == Zext { node.int_condition().unsigned() } else { node.int_condition() };
    Some(rewriter.make(Node::icmp(condition, left.first(), right.first())))
}

/// `zext x < c` → `x <u c` where `c` fits
pub fn compare_extension_with_constant(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let (c, extension) = (rewriter.as_int(node.second())?, rewriter.function[node.first()]);
    let narrow = rewriter.ty(*extension.operands().first()?);
    let condition = match extension.op {
        Zext if c <= narrow.mask() => node.int_condition().unsigned(),
        Sext if narrow.signed(c) == extension.ty.signed(c) => node.int_condition(),
        _ => return None,
    };
    Some(rewriter.compare_constant(condition, extension.first(), c))
}

/// `x - y == 0` → `x == y`
pub fn compare_difference_with_zero(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    rewriter.as_int(node.second()).filter(|&c| c == 0 && node.int_condition().is_equality())?;
    let difference = Some(rewriter.function[node.first()]).filter(|difference| matches!(difference.op, Isub | Xor))?;
    Some(rewriter.make(Node::icmp(node.int_condition(), difference.first(), difference.second())))
}

/// `x + a == b` → `x == b - a`, and `x + a > x` → `a > 0` where the sum does not wrap
pub fn compare_offset_value(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let (sum, condition) = (rewriter.as_op(node.first(), Iadd)?, node.int_condition());
    if sum.first() == node.second()
        && (condition.is_equality() || condition.is_signed() && sum.flags.has(Flags::NO_WRAP))
    {
        return Some(rewriter.compare_constant(condition, sum.second(), 0));
    }
    // A sum that is tested for zero sets the flags itself.
    let b = rewriter.as_int(node.second()).filter(|&b| b != 0 && condition.is_equality())?;
    let (x, a) = movable_constant(rewriter, node.first())?;
    Some(rewriter.compare_constant(condition, x, b.wrapping_sub(a)))
}

/// `(x ? a : b) == a` → `x != 0`
pub fn compare_choice_of_constants(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let (c, choice) = (rewriter.as_int(node.second())?, rewriter.as_op(node.first(), Select)?);
    let answer = |value| Some(eval::compare_ints(node.int_condition(), choice.ty, rewriter.as_int(value)?, c));
    Some(match (answer(choice.second())?, answer(choice.third())?) {
        (true, false) => rewriter.compare_constant(Ne, choice.first(), 0),
        (false, true) => rewriter.compare_constant(Eq, choice.first(), 0),
        (same, _) => rewriter.constant(Type::I32, same.into()),
    })
}

/// `1 ? x : y` → `x`, and `z ? x : x` → `x`
pub fn choose_known(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let is_first = node.second() == node.third() || rewriter.is_nonzero(node.first())?;
    Some(if is_first { node.second() } else { node.third() })
}

/// `z == 0 ? x : y` → `z ? y : x`
pub fn choose_by_plainer_test(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let (tested, is_negated) = Some(rewriter.tested_value(node.first())).filter(|found| found.0 != node.first())?;
    let (if_true, if_false) = if is_negated { (node.third(), node.second()) } else { (node.second(), node.third()) };
    Some(rewriter.make(Node::select(node.ty, tested, if_true, if_false)))
}

/// `z ? x + 1 : x` → `x + (z != 0)`, also for two constants that differ by one
pub fn choose_boolean(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let is_successor = |high: Value, low: Value| match (rewriter.as_int(high), rewriter.as_int(low)) {
        (Some(high), Some(low)) => high == low.wrapping_add(1) & node.ty.mask(),
        _ => rewriter.with_constant(high, Iadd) == Some((low, 1)),
    };
    let ways = [(Ne, node.second(), node.third()), (Eq, node.third(), node.second())];
    let (condition, _, low) = ways.into_iter().find(|&(_, high, low)| is_successor(high, low))?;
    let flag = rewriter.compare_constant(condition, node.first(), 0);
    let flag = rewriter.resize(flag, node.ty, Zext);
    Some(rewriter.binary(Iadd, low, flag))
}

/// `smin x, y` → `x < y ? x : y`, and `iabs x` → `x < 0 ? -x : x`, which is the form that other passes know
pub fn spell_out_choice(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let x = node.first();
    let (is_first, first, second) = match node.op.chooses_by() {
        Some(condition) => (rewriter.make(Node::icmp(condition, x, node.second())), x, node.second()),
        None => (rewriter.compare_constant(Slt, x, 0), rewriter.unary(Ineg, node.ty, x), x),
    };
    Some(rewriter.make(Node::select(node.ty, is_first, first, second)))
}
