//! The values that an expression is tried on.

use fastrand::Rng;
use tinsmith_ir::{Function, Type, eval};

const FLOATS: [f64; 12] = [0.0, 1.0, 2.0, 0.25, 3.0, 0.1, 1e30, 1e-40, 1e-310, f64::MAX, f64::INFINITY, f64::NAN];

/// A value at which something is likely to change.
pub fn edge_value(ty: Type, random: &mut Rng) -> u64 {
    if ty.is_float() {
        return eval::float_bits(ty, FLOATS[random.usize(..FLOATS.len())]) ^ (ty.sign_bit() * random.u64(..2));
    }
    let (width, near) = (u64::from(ty.bits()), random.i64(-1..=1));
    let bits = match random.u8(..12) {
        0..4 => near as u64,
        4 => random.u64(2..9),
        5 => ty.sign_bit().wrapping_add_signed(near),
        6 => (width >> random.u8(..2)).wrapping_add_signed(near),
        7 => (1u64 << random.u64(..width)).wrapping_add_signed(near),
        8 => (1u64 << random.u64(..width)).wrapping_neg(),
        9 => u64::MAX >> (8 * random.u8(..8)),
        10 => random.u64(..width),
        _ => random.u64(..),
    };
    bits & ty.mask()
}

/// The integer constants of a function, in the order of its nodes.
pub fn constants(function: &Function) -> Vec<u64> {
    function.values().filter_map(|value| function.as_int(value)).collect()
}

/// An edge value, or a neighbour of a constant or of its highest multiple below a limit, where a division fails first.
pub fn sample(ty: Type, constants: &[u64], random: &mut Rng) -> u64 {
    let Some(&constant) = random.choice(constants).filter(|_| ty.is_int() && random.bool()) else {
        return edge_value(ty, random);
    };
    let limits = [ty.mask(), ty.sign_bit(), constants[random.usize(..constants.len())] & ty.mask()];
    let step = if random.bool() { constant } else { ty.signed(constant).unsigned_abs() }.max(1);
    let centre = limits.get(random.usize(..=limits.len())).map_or(constant, |limit| limit / step * step);
    let near = centre.wrapping_add_signed(random.i64(-1..=1));
    (if random.u8(..3) == 0 { near.wrapping_neg() } else { near }) & ty.mask()
}
