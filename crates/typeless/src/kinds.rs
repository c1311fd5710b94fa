//! What a typeless value can be: at run time, and as far as inference knows.

use std::ops::{BitAnd, BitOr};

/// The type that a typeless value has at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// No value.
    None,
    /// False or true, which count as 0 and 1 in arithmetic.
    Bool,
    /// A signed 64-bit integer.
    Int,
    /// An IEEE 754 double.
    Float,
}

impl Kind {
    /// Every kind, in the order of their numbers.
    pub const ALL: [Self; 4] = [Self::None, Self::Bool, Self::Int, Self::Float];
}

/// A typeless value, as the host sees it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dynamic {
    /// No value.
    None,
    /// False or true.
    Bool(bool),
    /// An integer.
    Int(i64),
    /// A float.
    Float(f64),
}

impl Dynamic {
    /// Its kind.
    pub const fn kind(self) -> Kind {
        match self {
            Self::None => Kind::None,
            Self::Bool(_) => Kind::Bool,
            Self::Int(_) => Kind::Int,
            Self::Float(_) => Kind::Float,
        }
    }

    /// Its bits and the number of its kind, as compiled code passes them.
    pub const fn to_words(self) -> [u64; 2] {
        let bits = match self {
            Self::None => 0,
            Self::Bool(value) => value as u64,
            Self::Int(value) => value as u64,
            Self::Float(value) => value.to_bits(),
        };
        [bits, self.kind() as u64]
    }

    /// The value with these bits and this number of a kind, if there is such a kind.
    pub fn from_words([bits, kind]: [u64; 2]) -> Option<Self> {
        Some(match Kind::ALL.get(usize::try_from(kind).ok()?)? {
            Kind::None => Self::None,
            Kind::Bool => Self::Bool(bits != 0),
            Kind::Int => Self::Int(bits as i64),
            Kind::Float => Self::Float(f64::from_bits(bits)),
        })
    }
}

/// The kinds that a value may have. With none, it is never computed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Kinds(pub u8);

impl Kinds {
    pub const EMPTY: Self = Self(0);
    pub const NONE: Self = Self::of(Kind::None);
    pub const BOOL: Self = Self::of(Kind::Bool);
    pub const INT: Self = Self::of(Kind::Int);
    pub const FLOAT: Self = Self::of(Kind::Float);
    pub const INTEGRAL: Self = Self(Self::BOOL.0 | Self::INT.0);
    pub const NUMBER: Self = Self(Self::INTEGRAL.0 | Self::FLOAT.0);
    pub const ANY: Self = Self(Self::NUMBER.0 | Self::NONE.0);
    /// An `i128` from outside the dialect, which need not be a typeless value at all.
    pub const FOREIGN: Self = Self(Self::ANY.0 + 1);

    pub const fn of(kind: Kind) -> Self {
        Self(1 << kind as u8)
    }

    /// Whether any of `other` is among these.
    pub const fn may_be(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// These kinds if a condition holds, and otherwise none.
    pub const fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::EMPTY }
    }

    /// The one kind, unless there are several. A value that is never computed passes for none.
    pub fn only(self) -> Option<Kind> {
        Kind::ALL.into_iter().find(|&kind| self == Self::of(kind) || self == Self::EMPTY)
    }

    /// Whether the value has to stay one `i128`, because nothing shows that it is typeless.
    pub const fn stays_whole(self) -> bool {
        self.may_be(Self::FOREIGN) && !self.may_be(Self::NUMBER)
    }

    /// The kinds of the value once it is taken apart.
    pub const fn in_parts(self) -> Self {
        if self.may_be(Self::FOREIGN) { Self::ANY } else { self }
    }

    /// The one form for all sets whose values are held in the same way.
    pub const fn canonical(self) -> Self {
        if self.stays_whole() { Self::FOREIGN } else { self.in_parts() }
    }
}

impl BitOr for Kinds {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Kinds {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}
