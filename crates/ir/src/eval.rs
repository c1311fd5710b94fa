//! What each opcode without effects computes. The constant folder and the interpreter share it.
//!
//! A scalar is its bits in a `u64`, with the bits beyond its type clear. A vector is [`Lanes`]. An opcode that
//! is not here is in `composed.rs`.

mod vectors;
mod wide;

pub use crate::lanes::Lanes;
pub use vectors::evaluate_lanes;
pub use wide::evaluate_i128;

use crate::{Flags, FloatCondition, IntCondition, Node, Opcode, Type, composed};
use std::cmp::Ordering;

/// Why an operation has no single result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// The divisor is zero.
    #[error("division by zero")]
    DivisionByZero,
    /// The lowest signed number was divided by -1.
    #[error("signed division overflows")]
    DivisionOverflow,
    /// The result of an operation marked `no_wrap` does not fit.
    #[error("an operation marked `no_wrap` overflows")]
    Wrapped,
    /// A float is not within the range of the integer type.
    #[error("the float does not fit the integer type")]
    OutOfRange,
    /// The opcode needs more than its operands.
    #[error("the operation does not depend on its operands alone")]
    NotPure,
}

/// The result of `node` for these operands, of which the first has the type `operand_type`.
///
/// ```
/// use tinsmith_ir::eval::{Fault, evaluate};
/// use tinsmith_ir::{Node, Opcode, Type};
///
/// let division = Node::new(Opcode::Sdiv, Type::I8, &[]);
/// assert_eq!(evaluate(&division, Type::I8, [0xf8, 2, 0]), Ok(0xfc));
/// assert_eq!(evaluate(&division, Type::I8, [1, 0, 0]), Err(Fault::DivisionByZero));
/// ```
#[inline]
pub fn evaluate(node: &Node, operand_type: Type, [a, b, c]: [u64; 3]) -> Result<u64, Fault> {
    let ty = node.ty;
    let (signed_a, signed_b) = (operand_type.signed(a), operand_type.signed(b));
    let (wide_a, wide_b) = (i128::from(signed_a), i128::from(signed_b));
    let count = b as u32 & ty.bits().wrapping_sub(1);
    let bits = match node.op {
        Opcode::Iconst | Opcode::Fconst => node.bits(),
        Opcode::Iadd => wrap(node, wide_a + wide_b)?,
        Opcode::Isub => wrap(node, wide_a - wide_b)?,
        Opcode::Imul => wrap(node, wide_a * wide_b)?,
        Opcode::PtrAdd => a.wrapping_add(b),
        Opcode::Smulhi => ((wide_a * wide_b) >> ty.bits()) as u64,
        Opcode::Umulhi => ((u128::from(a) * u128::from(b)) >> ty.bits()) as u64,
        Opcode::Sdiv | Opcode::Udiv | Opcode::Srem | Opcode::Urem if b == 0 => return Err(Fault::DivisionByZero),
        Opcode::Sdiv | Opcode::Srem if a == ty.sign_bit() && signed_b == -1 => return Err(Fault::DivisionOverflow),
        Opcode::Sdiv => (signed_a / signed_b) as u64,
        Opcode::Udiv => a / b,
        Opcode::Srem => (signed_a % signed_b) as u64,
        Opcode::Urem => a % b,
        Opcode::Ineg => a.wrapping_neg(),
        Opcode::IaddCarry => a.wrapping_add(b).wrapping_add((c != 0).into()),
        Opcode::IsubBorrow => a.wrapping_sub(b).wrapping_sub((c != 0).into()),
        Opcode::SaddOverflows => (!fits_signed(operand_type, wide_a + wide_b)).into(),
        Opcode::SsubOverflows => (!fits_signed(operand_type, wide_a - wide_b)).into(),
        Opcode::SmulOverflows => (!fits_signed(operand_type, wide_a * wide_b)).into(),
        Opcode::UaddOverflows => (b > operand_type.mask() - a).into(),
        Opcode::UsubOverflows => (a < b).into(),
        Opcode::UmulOverflows => (u128::from(a) * u128::from(b) > operand_type.mask().into()).into(),
        Opcode::IaddCarries => (u128::from(a) + u128::from(b) + u128::from(c != 0) > operand_type.mask().into()).into(),
        Opcode::IsubBorrows => (a < b || a == b && c != 0).into(),
        Opcode::And => a & b,
        Opcode::Or => a | b,
        Opcode::Xor => a ^ b,
        Opcode::Shl => a << count,
        Opcode::Ushr => a >> count,
        Opcode::Sshr => (signed_a >> count) as u64,
        Opcode::Rotl => a << count | a.unbounded_shr(ty.bits() - count),
        Opcode::Rotr => a >> count | a.unbounded_shl(ty.bits() - count),
        Opcode::Bswap => a.swap_bytes() >> (64 - ty.bits()),
        Opcode::Clz => (a.leading_zeros() - (64 - ty.bits())).into(),
        Opcode::Ctz => a.trailing_zeros().min(ty.bits()).into(),
        Opcode::Popcnt => a.count_ones().into(),
        Opcode::Fma | Opcode::Fmuladd if ty == Type::F32 => {
            let [a, b, c] = [a, b, c].map(|bits| f32::from_bits(bits as u32));
            a.mul_add(b, c).to_bits().into()
        }
        Opcode::Fma | Opcode::Fmuladd => f64::from_bits(a).mul_add(f64::from_bits(b), f64::from_bits(c)).to_bits(),
        // A double has more than twice a single's digits, so rounding through one changes no result.
        Opcode::Fadd => float_bits(ty, float_value(ty, a) + float_value(ty, b)),
        Opcode::Fsub => float_bits(ty, float_value(ty, a) - float_value(ty, b)),
        Opcode::Fmul => float_bits(ty, float_value(ty, a) * float_value(ty, b)),
        Opcode::Fdiv => float_bits(ty, float_value(ty, a) / float_value(ty, b)),
        Opcode::Sqrt => float_bits(ty, float_value(ty, a).sqrt()),
        Opcode::Fmin | Opcode::Fmax => match float_value(ty, a).partial_cmp(&float_value(ty, b)) {
            None => float_bits(ty, float_value(ty, a) + float_value(ty, b)),
            Some(Ordering::Equal) if node.op == Opcode::Fmin => a | b,
            Some(Ordering::Equal) => a & b,
            Some(order) if order.is_lt() == (node.op == Opcode::Fmin) => a,
            Some(_) => b,
        },
        Opcode::Floor => round(ty, a, f64::floor),
        Opcode::Ceil => round(ty, a, f64::ceil),
        Opcode::Ftrunc => round(ty, a, f64::trunc),
        Opcode::Nearest => round(ty, a, f64::round_ties_even),
        Opcode::Copysign => a & !ty.sign_bit() | b & ty.sign_bit(),
        Opcode::Fneg => a ^ ty.sign_bit(),
        Opcode::Fabs => a & !ty.sign_bit(),
        Opcode::Icmp => compare_ints(node.int_condition(), operand_type, a, b).into(),
        Opcode::Fcmp => {
            compare_floats(node.float_condition(), float_value(operand_type, a), float_value(operand_type, b)).into()
        }
        Opcode::Select if a != 0 => b,
        Opcode::Select => c,
        Opcode::Sext => signed_a as u64,
        Opcode::Zext | Opcode::Trunc | Opcode::Bitcast => a,
        Opcode::Fpromote | Opcode::Fdemote => float_bits(ty, float_value(operand_type, a)),
        Opcode::FloatToSint => truncate(float_value(operand_type, a), -(ty.sign_bit() as f64), ty.sign_bit() as f64)?,
        Opcode::FloatToUint => truncate(float_value(operand_type, a), 0.0, 2.0 * ty.sign_bit() as f64)?,
        Opcode::FloatToSintSat => {
            let highest = (ty.sign_bit() - 1) as i64;
            (float_value(operand_type, a) as i64).clamp(!highest, highest) as u64
        }
        Opcode::FloatToUintSat => (float_value(operand_type, a) as u64).min(ty.mask()),
        Opcode::SintToFloat => int_to_float(ty, wide_a),
        Opcode::UintToFloat => int_to_float(ty, a.into()),
        _ => composed::evaluate(node, [a, b, c].map(u128::from))? as u64,
    };
    Ok(bits & ty.mask())
}

fn fits_signed(ty: Type, exact: i128) -> bool {
    i128::from(ty.signed(exact as u64)) == exact
}

/// A NaN comes out quiet.
fn round(ty: Type, bits: u64, to_whole: fn(f64) -> f64) -> u64 {
    let value = float_value(ty, bits);
    float_bits(ty, if value.is_nan() { value + value } else { to_whole(value) })
}

fn wrap(node: &Node, exact: i128) -> Result<u64, Fault> {
    if fits_signed(node.ty, exact) || !node.flags.has(Flags::NO_WRAP) { Ok(exact as u64) } else { Err(Fault::Wrapped) }
}

fn truncate(value: f64, lowest: f64, limit: f64) -> Result<u64, Fault> {
    if (lowest..limit).contains(&value.trunc()) { Ok(value as i128 as u64) } else { Err(Fault::OutOfRange) }
}

fn int_to_float(ty: Type, value: i128) -> u64 {
    if ty == Type::F32 { (value as f32).to_bits().into() } else { (value as f64).to_bits() }
}

/// The number that the bits of an `f32` or an `f64` stand for.
pub fn float_value(ty: Type, bits: u64) -> f64 {
    if ty == Type::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

/// The bits of the `f32` or `f64` nearest to a number.
pub fn float_bits(ty: Type, value: f64) -> u64 {
    if ty == Type::F32 { (value as f32).to_bits().into() } else { value.to_bits() }
}

/// Whether two integers of a type are in the relation.
#[inline]
pub fn compare_ints(condition: IntCondition, ty: Type, a: u64, b: u64) -> bool {
    match condition {
        IntCondition::Eq => a == b,
        IntCondition::Ne => a != b,
        IntCondition::Slt => ty.signed(a) < ty.signed(b),
        IntCondition::Sle => ty.signed(a) <= ty.signed(b),
        IntCondition::Sgt => ty.signed(a) > ty.signed(b),
        IntCondition::Sge => ty.signed(a) >= ty.signed(b),
        IntCondition::Ult => a < b,
        IntCondition::Ule => a <= b,
        IntCondition::Ugt => a > b,
        IntCondition::Uge => a >= b,
    }
}

fn compare_floats(condition: FloatCondition, a: f64, b: f64) -> bool {
    match condition {
        FloatCondition::Eq => a == b,
        FloatCondition::Lt => a < b,
        FloatCondition::Le => a <= b,
        FloatCondition::Gt => a > b,
        FloatCondition::Ge => a >= b,
        FloatCondition::Unordered => a.is_nan() || b.is_nan(),
        opposite => !compare_floats(opposite.negated(), a, b),
    }
}
