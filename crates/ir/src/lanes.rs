//! The values of vectors, and what each operation on them computes.

use crate::{Function, Node, Opcode, Type, Value};

/// The bytes of a vector as they are in memory. A scalar is the first lane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lanes(pub [u8; 32]);

impl Lanes {
    /// A value of a type, with the bits that `lane` gives for each position.
    pub fn from_fn(ty: Type, mut lane: impl FnMut(usize) -> u64) -> Self {
        let (mut lanes, size) = (Self::default(), ty.lane().bytes() as usize);
        for (position, bytes) in lanes.0.chunks_mut(size).take(ty.lanes() as usize).enumerate() {
            bytes.copy_from_slice(&lane(position).to_le_bytes()[..size]);
        }
        lanes
    }

    /// The bits at a position, in a value of type `ty`.
    pub fn get(&self, ty: Type, position: usize) -> u64 {
        let size = ty.lane().bytes() as usize;
        self.0[position * size..][..size].iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
    }
}

impl Function {
    /// The bytes of a number, or of a vector that is written with numbers alone.
    pub fn as_lanes(&self, value: Value) -> Option<Lanes> {
        let node = self.as_op(value, Opcode::Bitcast).map_or(self[value], |cast| self[cast.first()]);
        match node.op {
            _ if !node.ty.is_vector() && node.ty.bytes() > 8 => None,
            Opcode::Iconst | Opcode::Fconst | Opcode::Vconst => Some(Lanes::from_fn(node.ty, |_| node.bits())),
            Opcode::LaneIndices => Some(Lanes::from_fn(node.ty, |position| position as u64)),
            Opcode::FromWords => {
                let words = [self.as_int(node.first())?, self.as_int(node.second())?];
                Some(Lanes::from_fn(Type::I64x2, |position| words[position]))
            }
            _ => None,
        }
    }

    /// Whether a value is a constant with these bits in each of its lanes.
    pub fn is_repeated(&self, value: Value, bits: u64) -> bool {
        self.as_lanes(value) == Some(Lanes::from_fn(self.ty(value), |_| bits))
    }

    /// The node for a constant: an instruction if its lanes differ. A 256-bit vector then has none.
    pub fn node_of_lanes(&mut self, ty: Type, lanes: Lanes) -> Option<Node> {
        let first = lanes.get(ty, 0);
        if lanes == Lanes::from_fn(ty, |_| first) {
            return Some(Node::constant(ty, first));
        }
        let words = [0, 1].map(|position| self.constant(Type::I64, lanes.get(Type::I64, position)));
        (ty.bytes() == 16).then(|| Node::new(Opcode::FromWords, ty, &words))
    }
}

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
