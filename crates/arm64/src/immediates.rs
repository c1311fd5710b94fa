//! Which constants fit in an instruction. Every instruction has 32 bits, so each kind has its own compressed form.

use crate::instructions::Size;

/// The field of `add` and its kin: 12 bits, which may be shifted up by 12.
#[inline]
pub fn arithmetic(value: i64) -> Option<u32> {
    match value {
        0..0x1000 => Some(value as u32),
        _ if value & !0xff_f000 == 0 => Some(1 << 12 | value as u32 >> 12),
        _ => None,
    }
}

/// The field of `and` and its kin: one rotated run of ones, repeated to fill the register.
#[inline]
pub fn logical(value: u64, size: Size) -> Option<u32> {
    let value = if size == Size::Word { u64::from(value as u32) * 0x1_0000_0001 } else { value };
    if value == 0 || value == u64::MAX {
        return None;
    }
    let rotation = (value & (value + 1)).trailing_zeros();
    let aligned = value.rotate_right(rotation);
    let (ones, period) = (aligned.trailing_ones(), aligned.trailing_ones() + aligned.leading_zeros());
    let (turn, length) = (rotation.wrapping_neg() & (period - 1), ((2 * period).wrapping_neg() | (ones - 1)) & 0x3f);
    (value.rotate_right(period) == value).then_some((period >> 6) << 12 | turn << 6 | length)
}

/// The field of `fmov`: a sign, 3 bits of exponent and 4 of fraction.
pub fn float(value: f64) -> Option<u32> {
    let bits = value.to_bits();
    let fits = bits << 16 == 0 && matches!(bits >> 54 & 0x1ff, 0x100 | 0xff);
    fits.then_some((bits >> 63 << 7 | bits >> 48 & 0x7f) as u32)
}

/// The field of a load or a store of `1 << scale` bytes: 12 bits that count whole elements.
#[inline]
pub fn scaled_offset(offset: i64, scale: u8) -> Option<u32> {
    (offset & !(0xfff << scale) == 0).then_some((offset >> scale) as u32)
}

/// The other field of a load or a store: 9 signed bits that count bytes.
#[inline]
pub fn unscaled_offset(offset: i64) -> Option<u32> {
    signed(offset, 9)
}

/// The field of `ldp` and `stp`: 7 signed bits that count whole elements.
#[inline]
pub fn pair_offset(offset: i64, scale: u8) -> Option<u32> {
    signed(offset >> scale, 7).filter(|_| offset.trailing_zeros() >= scale.into())
}

/// A signed field of this many bits.
#[inline]
pub fn signed(value: i64, bits: u8) -> Option<u32> {
    matches!(value >> (bits - 1), 0 | -1).then_some(value as u32 & ((1 << bits) - 1))
}
