//! Constants, most of them at the edges where rules and encodings change.

use super::Choose;
use fastrand::Rng;
use tinsmith::{Type, eval};

/// The bits of a constant of a type.
pub fn bits(random: &mut Rng, ty: Type) -> u64 {
    if ty.is_float() { float(random, ty) } else { integer(random, ty) & ty.mask() }
}

fn integer(random: &mut Rng, ty: Type) -> u64 {
    let power = 1u64 << random.u32(..ty.bits());
    let near = |random: &mut Rng, edge: u64| edge.wrapping_add_signed(random.i64(-1..=1));
    let magnitude = match random.u32(..12) {
        0..3 => random.u64(0..4),
        3..5 => random.u64(0..70),
        5 => power,
        6 => near(random, power),
        7 => near(random, ty.sign_bit()),
        // The limits of immediate fields.
        8 => {
            let width = random.pick(&[7, 8, 11, 12, 15, 16, 24, 31, 32]);
            near(random, 1 << width)
        }
        9 => (power - 1).rotate_left(random.u32(..64)),
        10 => u64::from(random.u8(..)) * random.pick(&[1, 0x0101_0101_0101_0101, 0x0001_0000_0001_0000]),
        _ => random.u64(..),
    };
    if random.one_in(5) { magnitude.wrapping_neg() } else { magnitude }
}

fn float(random: &mut Rng, ty: Type) -> u64 {
    let number = |value: f64| eval::float_bits(ty, value);
    let magnitude = match random.u32(..16) {
        0..4 => number(random.pick(&[0.0, 0.0, 1.0, 1.0, 2.0, 0.5, 0.1, 3.0])),
        4..9 => number(f64::from(random.u32(..4000)) / 16.0),
        9..11 => number(f64::from(random.u32(..)) / 977.0),
        // Where integers stop fitting, and where floats stop holding every integer.
        11..13 => number((1u128 << random.pick(&[23, 24, 31, 32, 52, 53, 63, 64, 100, 127])) as f64)
            .wrapping_add_signed(random.i64(-1..=1)),
        13 => {
            random.pick(&[1, number(f64::INFINITY) - 1, number(f64::INFINITY), number(f64::INFINITY) | ty.mask() >> 2])
        }
        _ => random.u64(..) & ty.mask(),
    };
    if random.one_in(3) { magnitude ^ ty.sign_bit() } else { magnitude }
}
