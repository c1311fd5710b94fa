//! Traces each byte of a value through shifts, masks and `or`s, to find byte swaps and loads made a byte at a time.

use super::Rewriter;
use tinsmith_ir::{Function, Opcode, Type, Value};

/// How many nodes the tracing of one value visits at most.
const MOST_NODES: u32 = 48;

/// A byte of some value, by its position from the lowest. `None` is a zero.
pub type Byte = Option<(Value, u8)>;

/// The bytes of an `or`, if they are some number of nonzero ones and then zeros. Returns them with their type.
pub(super) fn low_bytes(rewriter: &Rewriter<'_>, ty: Type, left: Value, right: Value) -> Option<(Type, [Byte; 8])> {
    let (left_bits, right_bits) = (rewriter.possible_bits(left), rewriter.possible_bits(right));
    let bits = left_bits | right_bits;
    let narrow = [Type::I16, Type::I32, Type::I64]
        .into_iter()
        .find(|narrow| narrow.mask() == bits && left_bits & right_bits == 0)?;
    let mut budget = MOST_NODES;
    let bytes = merge(trace(rewriter.function, left, &mut budget), trace(rewriter.function, right, &mut budget))?;
    (0..ty.bytes()).all(|index| bytes[index as usize].is_some() == (index < narrow.bytes())).then_some((narrow, bytes))
}

/// Where each byte of an integer comes from.
pub fn of(function: &Function, value: Value) -> [Byte; 8] {
    trace(function, value, &mut { MOST_NODES })
}

/// The lowest position, and whether the order is reversed, if the positions count up or down by one.
pub fn as_run(positions: &[i64]) -> Option<(i64, bool)> {
    let steps_by = |step| positions.windows(2).all(|pair| pair[1] - pair[0] == step);
    if steps_by(1) { Some((positions[0], false)) } else { steps_by(-1).then(|| (positions[positions.len() - 1], true)) }
}

fn merge(mut left: [Byte; 8], right: [Byte; 8]) -> Option<[Byte; 8]> {
    for (left, right) in left.iter_mut().zip(right) {
        *left = if left.is_some() && right.is_some() { return None } else { left.or(right) };
    }
    Some(left)
}

fn trace(function: &Function, value: Value, budget: &mut u32) -> [Byte; 8] {
    let width = function.ty(value).bytes() as usize;
    let itself = || std::array::from_fn(|index| Some((value, index as u8)));
    let mut bytes = rearranged(function, value, budget).unwrap_or_else(itself);
    bytes[width..].fill(None);
    bytes
}

fn rearranged(function: &Function, value: Value, budget: &mut u32) -> Option<[Byte; 8]> {
    *budget = budget.checked_sub(1)?;
    let (node, width) = (function[value], function.ty(value).bytes() as usize);
    let count =
        || function.as_int(node.second()).filter(|count| count % 8 == 0).map(|count| count as usize / 8 % width);
    let mut moved = |from: &dyn Fn(usize) -> Option<usize>| {
        let bytes = trace(function, node.first(), budget);
        Some(std::array::from_fn(|index| *bytes.get(from(index)?)?))
    };
    match node.op {
        Opcode::Zext | Opcode::Trunc => moved(&Some),
        Opcode::Bswap => moved(&|index| (width - 1).checked_sub(index)),
        Opcode::Shl => count().and_then(|count| moved(&|index| index.checked_sub(count))),
        Opcode::Ushr => count().and_then(|count| moved(&|index| Some(index + count))),
        Opcode::Rotl => count().and_then(|count| moved(&|index| Some((index + width - count) % width))),
        Opcode::And => {
            let mask = function.as_int(node.second())?.to_le_bytes();
            mask.iter()
                .all(|&byte| byte == 0 || byte == 0xff)
                .then(|| moved(&|index| (mask[index] != 0).then_some(index)))?
        }
        Opcode::Or => merge(trace(function, node.first(), budget), trace(function, node.second(), budget)),
        _ => None,
    }
}
