//! The types of values.

use std::fmt;

/// The type of a value. Integers have no sign: operations do.
///
/// ```
/// use tinsmith_ir::Type;
///
/// assert_eq!((Type::I16x8.lane(), Type::I16x8.lanes(), Type::I16x8.bytes()), (Type::I16, 8, 16));
/// assert_eq!(Type::I8.signed(0xff), -1);
/// ```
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
    /// A 128-bit integer. It becomes a pair of `i64` before optimization.
    I128,
    /// An IEEE 754 single.
    F32,
    /// An IEEE 754 double.
    F64,
    /// An address. It becomes `i64` before optimization, and an `i64` may stand wherever a `ptr` is asked for.
    Ptr,
    /// 16 lanes of `i8`.
    I8x16,
    /// 8 lanes of `i16`.
    I16x8,
    /// 4 lanes of `i32`.
    I32x4,
    /// 2 lanes of `i64`.
    I64x2,
    /// 4 lanes of `f32`.
    F32x4,
    /// 2 lanes of `f64`.
    F64x2,
    /// 32 lanes of `i8`.
    I8x32,
    /// 16 lanes of `i16`.
    I16x16,
    /// 8 lanes of `i32`.
    I32x8,
    /// 4 lanes of `i64`.
    I64x4,
    /// 8 lanes of `f32`.
    F32x8,
    /// 4 lanes of `f64`.
    F64x4,
}

impl Type {
    /// Every type that a value can have: the scalars, then the vectors.
    #[rustfmt::skip]
    pub const ALL: [Self; 20] = [
        Self::I8, Self::I16, Self::I32, Self::I64, Self::I128, Self::F32, Self::F64, Self::Ptr,
        Self::I8x16, Self::I16x8, Self::I32x4, Self::I64x2, Self::F32x4, Self::F64x2,
        Self::I8x32, Self::I16x16, Self::I32x8, Self::I64x4, Self::F32x8, Self::F64x4,
    ];
    /// Every type that is not a vector.
    pub const SCALARS: &[Self] = Self::ALL.split_at(8).0;
    /// The 128-bit vectors, then the 256-bit ones.
    pub const VECTORS: &[Self] = Self::ALL.split_at(8).1;

    /// Whether this is a vector.
    #[inline]
    pub const fn is_vector(self) -> bool {
        self as u8 >= Self::I8x16 as u8
    }

    /// The type of a vector's lanes. A scalar is its own one lane.
    #[inline]
    pub const fn lane(self) -> Self {
        match self {
            Self::I8x16 | Self::I8x32 => Self::I8,
            Self::I16x8 | Self::I16x16 => Self::I16,
            Self::I32x4 | Self::I32x8 => Self::I32,
            Self::I64x2 | Self::I64x4 => Self::I64,
            Self::F32x4 | Self::F32x8 => Self::F32,
            Self::F64x2 | Self::F64x4 => Self::F64,
            scalar => scalar,
        }
    }

    /// How many lanes there are.
    #[inline]
    pub const fn lanes(self) -> u32 {
        if self.is_vector() { self.bytes() / self.lane().bytes() } else { 1 }
    }

    /// The vector of 16 or 32 bytes that has this type's lanes.
    pub fn vector_of(self, bytes: u32) -> Option<Self> {
        Self::VECTORS.iter().copied().find(|vector| vector.lane() == self.lane().erased() && vector.bytes() == bytes)
    }

    /// The vector of the same size with integer lanes twice as wide.
    pub fn widened(self) -> Option<Self> {
        Self::int_of_bytes(self.lane().bytes() * 2)?.vector_of(self.bytes())
    }

    /// The vector of the same size with integer lanes half as wide.
    pub fn narrowed(self) -> Option<Self> {
        Self::int_of_bytes(self.lane().bytes() / 2)?.vector_of(self.bytes())
    }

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
            Self::I128 => 16,
            Self::I8x16 | Self::I16x8 | Self::I32x4 | Self::I64x2 | Self::F32x4 | Self::F64x2 => 16,
            Self::I8x32 | Self::I16x16 | Self::I32x8 | Self::I64x4 | Self::F32x8 | Self::F64x4 => 32,
        }
    }

    /// The width.
    #[inline]
    pub const fn bits(self) -> u32 {
        self.bytes() * 8
    }

    /// Whether this is `i8`, `i16`, `i32`, `i64` or `i128`.
    #[inline]
    pub const fn is_int(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64 | Self::I128)
    }

    /// Whether this is `f32` or `f64`.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// The integer type of the same width, lane by lane.
    #[inline]
    pub const fn as_int(self) -> Self {
        match self {
            Self::F32 => Self::I32,
            Self::F64 | Self::Ptr => Self::I64,
            Self::F32x4 => Self::I32x4,
            Self::F64x2 => Self::I64x2,
            Self::F32x8 => Self::I32x8,
            Self::F64x4 => Self::I64x4,
            other => other,
        }
    }

    /// `i64` in place of `ptr`.
    #[inline]
    pub const fn erased(self) -> Self {
        if matches!(self, Self::Ptr) { Self::I64 } else { self }
    }

    /// All the bits of one lane. Constants are kept with the other bits clear. Here and in the next two methods,
    /// `i128` counts as `i64`.
    #[inline]
    pub const fn mask(self) -> u64 {
        // A `match` would compile to a jump that is hard to predict.
        const MASKS: [u64; Type::ALL.len() + 1] = {
            let (mut masks, mut index) = ([0; _], 0);
            while index < Type::ALL.len() {
                let ty = Type::ALL[index];
                masks[ty as usize] = !u64::MAX.unbounded_shl(ty.lane().bits());
                index += 1;
            }
            masks
        };
        MASKS[self as usize]
    }

    /// The highest bit of one lane.
    #[inline]
    pub const fn sign_bit(self) -> u64 {
        self.mask() ^ (self.mask() >> 1)
    }

    /// Reads the bits of one lane as a signed number.
    #[inline]
    pub const fn signed(self, bits: u64) -> i64 {
        let unused = self.mask().leading_zeros();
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
            Self::I128 => "i128",
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::Ptr => "ptr",
            Self::I8x16 => "i8x16",
            Self::I16x8 => "i16x8",
            Self::I32x4 => "i32x4",
            Self::I64x2 => "i64x2",
            Self::F32x4 => "f32x4",
            Self::F64x2 => "f64x2",
            Self::I8x32 => "i8x32",
            Self::I16x16 => "i16x16",
            Self::I32x8 => "i32x8",
            Self::I64x4 => "i64x4",
            Self::F32x8 => "f32x8",
            Self::F64x4 => "f64x4",
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
