//! What each operation on vectors computes. One that is not here works lane by lane.

use super::Lanes;
use crate::{Node, Opcode, Type};

/// The result of a `node` that takes or gives a vector. `scalar` does the work of [`evaluate`](crate::eval::evaluate)
/// for one lane.
pub fn evaluate_lanes<E>(
    node: &Node,
    types: [Type; 3],
    operands: [Lanes; 3],
    mut scalar: impl FnMut(&Node, Type, [u64; 3]) -> Result<u64, E>,
) -> Result<Lanes, E> {
    use Opcode::*;
    let (from, to, count) = (types[0].lane(), node.ty.lane(), node.ty.lanes() as usize);
    // A scalar operand stands for itself in every lane.
    let get = |operand: usize, position: usize| {
        operands[operand].get(types[operand], if types[operand].is_vector() { position } else { 0 })
    };
    let positions = 0..types[0].lanes() as usize;
    let signed = |bits| i128::from(from.signed(bits));
    let clamp_signed = |exact: i128| exact.clamp(-i128::from(to.sign_bit()), i128::from(to.sign_bit() - 1)) as u64;
    let clamp_unsigned = |exact: i128| exact.clamp(0, to.mask().into()) as u64;
    let mut on_lane = |op, ty, operands| scalar(&Node { op, ty, ..*node }, from, operands);
    let mut results = [0; 32];
    for (at, result) in results.iter_mut().enumerate().take(count) {
        let [a, b, c] = [0, 1, 2].map(|operand| get(operand, at % types[operand].lanes() as usize));
        let narrowed = if at < count / 2 { a } else { b };
        let pair = || (2 * at..2 * at + 2).map(|position| (get(0, position), get(1, position)));
        *result = match node.op {
            Bitcast => return Ok(operands[0]),
            FromWords => return Ok(Lanes::from_fn(Type::I64x2, |position| [a, b][position])),
            Shuffle => return Ok(shuffle(operands)),
            Splat | ZextLow => a,
            LaneIndices => at as u64,
            ExtractLane => get(0, node.lane().into()),
            InsertLane if at == node.lane().into() => b,
            InsertLane => a,
            ZextHigh => get(0, count + at),
            SextLow => signed(a) as u64,
            SextHigh => signed(get(0, count + at)) as u64,
            FpromoteLow => on_lane(Fpromote, to, [a, 0, 0])?,
            FpromoteHigh => on_lane(Fpromote, to, [get(0, count + at), 0, 0])?,
            Narrow => narrowed,
            NarrowSat => clamp_signed(signed(narrowed)),
            NarrowUsat => clamp_unsigned(signed(narrowed)),
            Fnarrow => on_lane(Fdemote, to, [narrowed, 0, 0])?,
            SaddSat => clamp_signed(signed(a) + signed(b)),
            SsubSat => clamp_signed(signed(a) - signed(b)),
            UaddSat => clamp_unsigned(i128::from(a) + i128::from(b)),
            UsubSat => a.saturating_sub(b),
            Uavg => (u128::from(a) + u128::from(b)).div_ceil(2) as u64,
            SmulFixed => clamp_signed((signed(a) * signed(b) + (1 << (to.bits() - 2))) >> (to.bits() - 1)),
            SdotPairs => pair().map(|(a, b)| signed(a) * signed(b)).sum::<i128>() as u64,
            UdotPairs => pair().fold(0, |sum: u64, (a, b)| sum.wrapping_add(a * b)),
            IcmpMask => on_lane(Icmp, Type::I32, [a, b, c])?.wrapping_neg(),
            FcmpMask => on_lane(Fcmp, Type::I32, [a, b, c])?.wrapping_neg(),
            Bitselect => a & b | !a & c,
            AnyTrue => positions.clone().any(|position| get(0, position) != 0).into(),
            SignBits => positions.clone().map(|position| u64::from(signed(get(0, position)) < 0) << position).sum(),
            op => match op.reduced_by() {
                Some(step) => positions
                    .clone()
                    .skip(1)
                    .try_fold(a, |so_far, position| on_lane(step, from, [so_far, get(0, position), 0]))?,
                None => on_lane(op, to, [a, b, c])?,
            },
        };
    }
    Ok(Lanes::from_fn(node.ty, |position| results[position]))
}

fn shuffle([first, second, indices]: [Lanes; 3]) -> Lanes {
    Lanes::from_fn(Type::I8x16, |position| match usize::from(indices.0[position]) {
        index @ ..16 => first.0[index].into(),
        index @ ..32 => second.0[index - 16].into(),
        _ => 0,
    })
}
