//! What each operation on `i128` computes.

use super::{Fault, float_bits, float_value};
use crate::{Flags, Node, Opcode, Type, composed};

/// As [`evaluate`](crate::eval::evaluate), for a node whose result or first operand is an `i128`.
pub fn evaluate_i128(node: &Node, operand_type: Type, [a, b, c]: [u128; 3]) -> Result<u128, Fault> {
    use Opcode::*;
    let (signed_a, signed_b, count, carry) = (a as i128, b as i128, b as u32 % 128, u128::from(c != 0));
    let wrap = |(bits, overflows): (i128, bool)| match overflows && node.flags.has(Flags::NO_WRAP) {
        true => Err(Fault::Wrapped),
        false => Ok(bits as u128),
    };
    let float = || float_value(operand_type, a as u64);
    let truncate =
        |lowest: f64, limit: f64| (lowest..limit).contains(&float().trunc()).then_some(()).ok_or(Fault::OutOfRange);
    let half = 2f64.powi(127);
    Ok(match node.op {
        Iadd => wrap(signed_a.overflowing_add(signed_b))?,
        Isub => wrap(signed_a.overflowing_sub(signed_b))?,
        Imul => wrap(signed_a.overflowing_mul(signed_b))?,
        Umulhi => a.carrying_mul(b, 0).1,
        Smulhi => {
            let excess = [(signed_a, b), (signed_b, a)].map(|(sign, other)| if sign < 0 { other } else { 0 });
            a.carrying_mul(b, 0).1.wrapping_sub(excess[0]).wrapping_sub(excess[1])
        }
        Sdiv | Udiv | Srem | Urem if b == 0 => return Err(Fault::DivisionByZero),
        Sdiv => signed_a.checked_div(signed_b).ok_or(Fault::DivisionOverflow)? as u128,
        Srem => signed_a.checked_rem(signed_b).ok_or(Fault::DivisionOverflow)? as u128,
        Udiv => a / b,
        Urem => a % b,
        Ineg => a.wrapping_neg(),
        IaddCarry => a.wrapping_add(b).wrapping_add(carry),
        IsubBorrow => a.wrapping_sub(b).wrapping_sub(carry),
        SaddOverflows => signed_a.checked_add(signed_b).is_none().into(),
        SsubOverflows => signed_a.checked_sub(signed_b).is_none().into(),
        SmulOverflows => signed_a.checked_mul(signed_b).is_none().into(),
        UaddOverflows | IaddCarries => a.checked_add(b).and_then(|sum| sum.checked_add(carry)).is_none().into(),
        UsubOverflows | IsubBorrows => a.checked_sub(b).and_then(|rest| rest.checked_sub(carry)).is_none().into(),
        UmulOverflows => a.checked_mul(b).is_none().into(),
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Shl => a << count,
        Ushr => a >> count,
        Sshr => (signed_a >> count) as u128,
        Rotl => a.rotate_left(count),
        Rotr => a.rotate_right(count),
        Bswap => a.swap_bytes(),
        Clz => a.leading_zeros().into(),
        Ctz => a.trailing_zeros().into(),
        Popcnt => a.count_ones().into(),
        Select if a != 0 => b,
        Select => c,
        Icmp => {
            // Two small numbers in the same order give the same answer.
            let order = if node.int_condition().is_signed() { signed_a.cmp(&signed_b) } else { a.cmp(&b) };
            super::compare_ints(node.int_condition(), Type::I8, (order as i8 + 1) as u64, 1).into()
        }
        Sext => operand_type.signed(a as u64) as u128,
        Zext => a,
        Trunc => (a as u64 & node.ty.mask()).into(),
        FloatToSint => truncate(-half, half).map(|()| float() as i128 as u128)?,
        FloatToUint => truncate(0.0, 2.0 * half).map(|()| float() as u128)?,
        FloatToSintSat => float() as i128 as u128,
        FloatToUintSat => float() as u128,
        SintToFloat if node.ty == Type::F32 => (signed_a as f32).to_bits().into(),
        UintToFloat if node.ty == Type::F32 => (a as f32).to_bits().into(),
        SintToFloat => float_bits(node.ty, signed_a as f64).into(),
        UintToFloat => float_bits(node.ty, a as f64).into(),
        _ => composed::evaluate(node, [a, b, c])?,
    })
}
