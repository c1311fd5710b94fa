//! Rules that divide by a constant with a multiplication and shifts (Granlund and Montgomery).

use super::Rewriter;
use tinsmith_ir::Opcode::{
    And, Iadd, Imul, Ineg, Isub, Sdiv, Sext, Smulhi, Srem, Sshr, Udiv, Umulhi, Urem, Ushr, Zext,
};
use tinsmith_ir::{IntCondition, Node, Opcode, Type, Value};

/// The lowest shift `s` from `lowest` on, with its `m`, for which `x * m >> s` is `x / divisor` for all `x` below
/// `2^bits`. The divisor is below `2^63` and not a power of two.
fn reciprocal(divisor: u64, bits: u32, lowest: u32) -> (u128, u32) {
    let divisor = u128::from(divisor);
    let candidates = (lowest.max(bits)..128).map(|shift| ((1u128 << shift).div_ceil(divisor), shift));
    let mut exact = candidates.filter(|&(factor, shift)| factor * divisor - (1 << shift) <= 1 << (shift - bits));
    exact.next().expect("a shift by the bits of both the dividend and the divisor is enough")
}

/// The constant that a node divides by, if that is worth rewriting.
fn constant_divisor(rewriter: &Rewriter<'_>, node: Node) -> Option<u64> {
    let is_shift = |divisor: u64| divisor.is_power_of_two() && matches!(node.op, Udiv | Urem);
    let is_worth_it = |&divisor: &u64| divisor != 0 && (!rewriter.unit.settings.is_for_engine || is_shift(divisor));
    rewriter.as_int(node.second()).filter(is_worth_it)
}

/// `x / c` → `x * m >> s`
pub fn divide_unsigned_by_constant(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let (x, divisor) = (node.first(), constant_divisor(rewriter, node)?);
    if divisor.is_power_of_two() {
        return Some(rewriter.binary_constant(Ushr, x, divisor.ilog2().into()));
    }
    if divisor > node.ty.sign_bit() {
        let fits = rewriter.compare_constant(IntCondition::Uge, x, divisor);
        return Some(rewriter.resize(fits, node.ty, Zext));
    }
    let bits = 64 - rewriter.possible_bits(x).leading_zeros();
    let wide = rewriter.resize(x, Type::I64, Zext);
    let (factor, shift) = reciprocal(divisor, bits, 0);
    let quotient = if shift < 64 && factor << bits <= 1 << 64 {
        let product = rewriter.binary_constant(Imul, wide, factor as u64);
        rewriter.binary_constant(Ushr, product, shift.into())
    } else {
        let (factor, shift) = reciprocal(divisor, bits, 64);
        let high = rewriter.binary_constant(Umulhi, wide, factor as u64);
        if factor >> 64 == 0 {
            rewriter.binary_constant(Ushr, high, (shift - 64).into())
        } else {
            // The factor's 65th bit adds `x`. Halving the difference first keeps the sum in 64 bits.
            let difference = rewriter.binary(Isub, wide, high);
            let half = rewriter.binary_constant(Ushr, difference, 1);
            let sum = rewriter.binary(Iadd, half, high);
            rewriter.binary_constant(Ushr, sum, (shift - 65).into())
        }
    };
    Some(rewriter.resize(quotient, node.ty, Zext))
}

/// `sdiv x, y` → `udiv x, y` where neither is negative
pub fn divide_non_negative(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    as_unsigned(rewriter, node, Udiv)
}

/// `srem x, y` → `urem x, y` where neither is negative
pub fn remainder_of_non_negative(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    (node.op == Srem).then(|| as_unsigned(rewriter, node, Urem))?
}

fn as_unsigned(rewriter: &mut Rewriter<'_>, node: Node, op: Opcode) -> Option<Value> {
    node.operands()
        .iter()
        .all(|&operand| rewriter.is_non_negative(operand))
        .then(|| rewriter.binary(op, node.first(), node.second()))
}

/// `x / c` → `(x * m >> s) + (x < 0)`
pub fn divide_signed_by_constant(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let (x, divisor) = (node.first(), node.ty.signed(constant_divisor(rewriter, node)?));
    let (magnitude, width) = (divisor.unsigned_abs(), node.ty.bits());
    let quotient = if magnitude.is_power_of_two() {
        shift_toward_zero(rewriter, x, magnitude.ilog2())
    } else {
        let rounded_down = if node.ty == Type::I64 {
            let (factor, shift) = reciprocal(magnitude, 63, 64);
            let high = rewriter.binary_constant(Smulhi, x, factor as u64);
            // A factor with its top bit set was taken as `m - 2^64`.
            let high = if factor >> 63 == 0 { high } else { rewriter.binary(Iadd, high, x) };
            rewriter.binary_constant(Sshr, high, (shift - 64).into())
        } else {
            let (factor, shift) = reciprocal(magnitude, width - 1, 0);
            let wide = rewriter.resize(x, Type::I64, Sext);
            let product = rewriter.binary_constant(Imul, wide, factor as u64);
            let shifted = rewriter.binary_constant(Sshr, product, shift.into());
            rewriter.resize(shifted, node.ty, Sext)
        };
        let sign = rewriter.binary_constant(Sshr, x, (width - 1).into());
        rewriter.binary(Isub, rounded_down, sign)
    };
    Some(if divisor < 0 { rewriter.unary(Ineg, node.ty, quotient) } else { quotient })
}

/// A negative number gets `2^count - 1` added before the shift, unless the bits that go are known to be zero.
fn shift_toward_zero(rewriter: &mut Rewriter<'_>, mut x: Value, count: u32) -> Value {
    let width = rewriter.ty(x).bits();
    if rewriter.possible_bits(x).trailing_zeros() < count {
        let sign = if count == 1 { x } else { rewriter.binary_constant(Sshr, x, (width - 1).into()) };
        let bias = rewriter.binary_constant(Ushr, sign, (width - count).into());
        x = rewriter.binary(Iadd, x, bias);
    }
    rewriter.binary_constant(Sshr, x, count.into())
}

/// `x % c` → `x - x / c * c`
pub fn remainder_by_constant(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let (x, divisor) = (node.first(), constant_divisor(rewriter, node)?);
    if node.op == Urem && divisor.is_power_of_two() {
        return Some(rewriter.binary_constant(And, x, divisor - 1));
    }
    let quotient = rewriter.binary(if node.op == Urem { Udiv } else { Sdiv }, x, node.second());
    let multiple = rewriter.binary(Imul, quotient, node.second());
    Some(rewriter.binary(Isub, x, multiple))
}
