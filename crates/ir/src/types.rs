//! The types of values.

use std::fmt;

/// The type of a value. Integers have no sign: operations do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Type {
    /// The type of an instruction with no result.
    Void,
    /// An 8-bit integer.
    I8,
    /// A 16-bit integer.
    I16,
    /// A 32-bit integer.
    I32,
    /// A 64-bit integer.
    I64,
    /// An IEEE 754 single.
    F32,
    /// An IEEE 754 double.
    F64,
    /// An address. It becomes `i64` before optimization, and an `i64` may stand wherever a `ptr` is asked for.
    Ptr,
}

impl Type {
    /// Every type that a value can have.
    pub const ALL: [Self; 7] = [Self::I8, Self::I16, Self::I32, Self::I64, Self::F32, Self::F64, Self::Ptr];

    /// The integer type of 1, 2, 4 or 8 bytes.
    #[inline]
    pub const fn int_of_bytes(bytes: u32) -> Option<Self> {
        match bytes {
            1 => Some(Self::I8),
            2 => Some(Self::I16),
            4 => Some(Self::I32),
            8 => Some(Self::I64),
            _ => None,
        }
    }

    /// The size in memory.
    #[inline]
    pub const fn bytes(self) -> u32 {
        match self {
            Self::Void => 0,
            Self::I8 => 1,
            Self::I16 => 2,
            Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 | Self::Ptr => 8,
        }
    }

    /// The width.
    #[inline]
    pub const fn bits(self) -> u32 {
        self.bytes() * 8
    }

    /// Whether this is `i8`, `i16`, `i32` or `i64`.
    #[inline]
    pub const fn is_int(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// Whether this is `f32` or `f64`.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// The integer type of the same width.
    #[inline]
    pub const fn as_int(self) -> Self {
        match self {
            Self::F32 => Self::I32,
            Self::F64 | Self::Ptr => Self::I64,
            other => other,
        }
    }

    /// `i64` in place of `ptr`.
    #[inline]
    pub const fn erased(self) -> Self {
        if matches!(self, Self::Ptr) { Self::I64 } else { self }
    }

    /// All of the type's bits. Constants are kept with the other bits clear.
    #[inline]
    pub const fn mask(self) -> u64 {
        match self {
            Self::Void => 0,
            Self::I8 => 0xff,
            Self::I16 => 0xffff,
            Self::I32 | Self::F32 => 0xffff_ffff,
            Self::I64 | Self::F64 | Self::Ptr => u64::MAX,
        }
    }

    /// The highest of the type's bits.
    #[inline]
    pub const fn sign_bit(self) -> u64 {
        self.mask() ^ (self.mask() >> 1)
    }

    /// Reads the type's bits as a signed number.
    #[inline]
    pub const fn signed(self, bits: u64) -> i64 {
        let unused = 64 - self.bits();
        (bits.wrapping_shl(unused) as i64).wrapping_shr(unused)
    }

    /// The name in the text form.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Void => "void",
            Self::I8 => "i8",
            Self::I16 => "i16",
            Self::I32 => "i32",
            Self::I64 => "i64",
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::Ptr => "ptr",
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
