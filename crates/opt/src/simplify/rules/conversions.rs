//! Rules for changes of type, and the few for floats that change no result.

use super::{Rewriter, without_operand_outside};
use tinsmith_ir::Opcode::{And, Bitcast, Fmul, Fneg, Iadd, Isub, Load, Or, Sext, SintToFloat, Trunc, Xor, Zext};
use tinsmith_ir::{Flags, Node, Value, eval};

/// `sext (zext x)` → `zext x`
pub fn extend_twice(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let inner = Some(rewriter.function[node.first()]).filter(|inner| inner.op == Zext || inner.op == node.op)?;
    Some(rewriter.unary(inner.op, node.ty, inner.first()))
}

/// `sext x` → `zext x` where `x` is not negative
pub fn extend_non_negative(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    (node.op == Sext && rewriter.is_non_negative(node.first())).then(|| rewriter.unary(Zext, node.ty, node.first()))
}

/// `zext (trunc x)` → `x & mask`
pub fn extend_truncation(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let narrow = rewriter
        .as_op(node.first(), Trunc)
        .filter(|narrow| node.op == Zext && rewriter.ty(narrow.first()).bytes() >= node.ty.bytes())?;
    let resized = rewriter.resize(narrow.first(), node.ty, Zext);
    Some(rewriter.binary_constant(And, resized, narrow.ty.mask()))
}

/// `sext (x + c)` → `sext x + c` where the sum does not wrap
pub fn extend_unwrapped_sum(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let sum = rewriter.as_op(node.first(), Iadd).filter(|sum| node.op == Sext && sum.flags.has(Flags::NO_WRAP))?;
    let c = rewriter.function.as_signed(sum.second())?;
    let wide = rewriter.unary(Sext, node.ty, sum.first());
    Some(rewriter.binary_constant(Iadd, wide, c as u64))
}

/// `trunc (zext x)` → `x`, resized if need be
pub fn truncate_resized(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let inner = Some(rewriter.function[node.first()]).filter(|inner| matches!(inner.op, Sext | Zext | Trunc))?;
    Some(rewriter.resize(inner.first(), node.ty, inner.op))
}

/// `trunc (x & 255)` → `trunc x`, and `trunc (x | y << 8)` → `trunc x`
pub fn truncate_away_operand(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let kept = node.ty.mask();
    let masked = rewriter.with_constant(node.first(), And).filter(|&(_, mask)| mask & kept == kept).map(|(x, _)| x);
    let x = masked.or_else(|| without_operand_outside(rewriter, node.first(), kept))?;
    Some(rewriter.unary(Trunc, node.ty, x))
}

/// `trunc (zext (load p) + y)` → `load p + trunc y`, which can then update memory in place
pub fn narrow_update(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let wide = Some(rewriter.function[node.first()]).filter(|wide| matches!(wide.op, Iadd | Isub | And | Or | Xor))?;
    let extension = Some(rewriter.function[wide.first()]).filter(|extension| matches!(extension.op, Sext | Zext))?;
    rewriter.as_op(extension.first(), Load).filter(|load| load.ty == node.ty)?;
    let other = rewriter.unary(Trunc, node.ty, wide.second());
    Some(rewriter.binary(wide.op, extension.first(), other))
}

/// `bitcast (bitcast x)` → `x`
pub fn cast_back(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    Some(rewriter.as_op(node.first(), Bitcast)?.first())
}

/// `uint_to_float x` → `sint_to_float x` where `x` is not negative
pub fn convert_non_negative(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    rewriter.is_non_negative(node.first()).then(|| rewriter.unary(SintToFloat, node.ty, node.first()))
}

/// `- -x` → `x`
pub fn negate_float_twice(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    Some(rewriter.as_op(node.first(), Fneg)?.first())
}

/// `x / 4.0` → `x * 0.25`
pub fn divide_float_by_power_of_two(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let divisor = eval::float_value(node.ty, rewriter.as_op(node.second(), tinsmith_ir::Opcode::Fconst)?.bits());
    let has_no_fraction = divisor.to_bits().trailing_zeros() >= f64::MANTISSA_DIGITS - 1;
    let is_moderate = (divisor as f32).is_normal() && (divisor.recip() as f32).is_normal();
    (has_no_fraction && is_moderate)
        .then(|| rewriter.binary_constant(Fmul, node.first(), eval::float_bits(node.ty, divisor.recip())))
}
