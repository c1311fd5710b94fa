//! What comparisons ask.

use crate::named::named;

macro_rules! conditions {
    ($(#[$doc:meta])* $name:ident { $($(#[$row_doc:meta])* $row:ident = $text:literal { swapped: $swapped:ident, negated: $negated:ident },)* }) => {
        named! { $(#[$doc])* $name { $($(#[$row_doc])* $row = $text,)* } }

        impl $name {
            /// The condition that gives the same answer for exchanged operands.
            #[inline]
            pub const fn swapped(self) -> Self {
                match self { $(Self::$row => Self::$swapped,)* }
            }

            /// The condition that gives the opposite answer.
            #[inline]
            pub const fn negated(self) -> Self {
                match self { $(Self::$row => Self::$negated,)* }
            }
        }
    };
}

conditions! {
    /// A relation between two integers.
    IntCondition {
        /// Equal.
        Eq = "eq" { swapped: Eq, negated: Ne },
        /// Not equal.
        Ne = "ne" { swapped: Ne, negated: Eq },
        /// Signed less than.
        Slt = "slt" { swapped: Sgt, negated: Sge },
        /// Signed less than or equal.
        Sle = "sle" { swapped: Sge, negated: Sgt },
        /// Signed greater than.
        Sgt = "sgt" { swapped: Slt, negated: Sle },
        /// Signed greater than or equal.
        Sge = "sge" { swapped: Sle, negated: Slt },
        /// Unsigned less than.
        Ult = "ult" { swapped: Ugt, negated: Uge },
        /// Unsigned less than or equal.
        Ule = "ule" { swapped: Uge, negated: Ugt },
        /// Unsigned greater than.
        Ugt = "ugt" { swapped: Ult, negated: Ule },
        /// Unsigned greater than or equal.
        Uge = "uge" { swapped: Ule, negated: Ult },
    }
}

impl IntCondition {
    /// Whether the operands are read as signed.
    #[inline]
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::Slt | Self::Sle | Self::Sgt | Self::Sge)
    }

    /// Whether this is `eq` or `ne`.
    #[inline]
    pub const fn is_equality(self) -> bool {
        matches!(self, Self::Eq | Self::Ne)
    }

    /// The same relation between unsigned numbers.
    #[inline]
    pub const fn unsigned(self) -> Self {
        match self {
            Self::Slt => Self::Ult,
            Self::Sle => Self::Ule,
            Self::Sgt => Self::Ugt,
            Self::Sge => Self::Uge,
            other => other,
        }
    }
}

conditions! {
    /// A relation between two floats. With a NaN operand, only `ne`, `unordered` and the `not_` forms hold.
    FloatCondition {
        /// Equal.
        Eq = "eq" { swapped: Eq, negated: Ne },
        /// Not equal.
        Ne = "ne" { swapped: Ne, negated: Eq },
        /// Less than.
        Lt = "lt" { swapped: Gt, negated: NotLt },
        /// Less than or equal.
        Le = "le" { swapped: Ge, negated: NotLe },
        /// Greater than.
        Gt = "gt" { swapped: Lt, negated: NotGt },
        /// Greater than or equal.
        Ge = "ge" { swapped: Le, negated: NotGe },
        /// The opposite of `lt`.
        NotLt = "not_lt" { swapped: NotGt, negated: Lt },
        /// The opposite of `le`.
        NotLe = "not_le" { swapped: NotGe, negated: Le },
        /// The opposite of `gt`.
        NotGt = "not_gt" { swapped: NotLt, negated: Gt },
        /// The opposite of `ge`.
        NotGe = "not_ge" { swapped: NotLe, negated: Ge },
        /// Neither is a NaN.
        Ordered = "ordered" { swapped: Ordered, negated: Unordered },
        /// At least one is a NaN.
        Unordered = "unordered" { swapped: Unordered, negated: Ordered },
    }
}
