//! The table of operations, and the kinds that each can give.

use crate::kinds::Kinds;
use crate::{NAME, VALUE};
use tinsmith::Type::{F64, I32, I64};
use tinsmith::{Effects, Operation, Type};

const PURE: Effects = Effects::NONE;
const TRAPS: Effects = Effects::MAY_TRAP.with(Effects::OBSERVABLE);

macro_rules! operations {
    ($($(#[$doc:meta])* $op:ident = $name:literal ($($param:ident),*) -> $result:ident, $effects:ident;)*) => {
        /// An operation on typeless values. Each means what it does in Python, with integers of 64 bits.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Op {
            $($(#[$doc])* $op,)*
        }

        impl Op {
            /// Every operation.
            pub const ALL: &[Self] = &[$(Self::$op,)*];
        }

        const ROWS: &[Row] =
            &[$(Row { full_name: concat!("typeless.", $name), params: &[$($param),*], result: $result, effects: $effects },)*];
    };
}

struct Row {
    full_name: &'static str,
    params: &'static [Type],
    result: Type,
    effects: Effects,
}

operations! {
    /// None.
    None = "none" () -> VALUE, PURE;
    /// Stands for a variable that is not assigned yet, and adds no kind to it. What it gives if it is used is unspecified.
    Unset = "unset" () -> VALUE, PURE;
    /// Whether an `i32` is not zero.
    FromBool = "from_bool" (I32) -> VALUE, PURE;
    /// An `i64` as an integer.
    FromInt = "from_int" (I64) -> VALUE, PURE;
    /// An `f64` as a float.
    FromFloat = "from_float" (F64) -> VALUE, PURE;
    /// The value with these bits and this number of a kind.
    FromWords = "from_words" (I64, I64) -> VALUE, TRAPS;

    /// The `i32` 0 for none, false and zero, and otherwise 1.
    Truth = "truth" (VALUE) -> I32, PURE;
    /// A boolean or an integer as an `i64`.
    AsInt = "as_int" (VALUE) -> I64, TRAPS;
    /// A number as an `f64`.
    AsFloat = "as_float" (VALUE) -> F64, TRAPS;
    /// The bits of a value.
    Bits = "bits" (VALUE) -> I64, PURE;
    /// The number of a value's kind.
    Kind = "kind" (VALUE) -> I64, PURE;

    /// `a + b`
    Add = "add" (VALUE, VALUE) -> VALUE, TRAPS;
    /// `a - b`
    Subtract = "subtract" (VALUE, VALUE) -> VALUE, TRAPS;
    /// `a * b`
    Multiply = "multiply" (VALUE, VALUE) -> VALUE, TRAPS;
    /// `a / b`, a float that is rounded once.
    Divide = "divide" (VALUE, VALUE) -> VALUE, TRAPS;
    /// `a // b`, rounded down.
    FloorDivide = "floor_divide" (VALUE, VALUE) -> VALUE, TRAPS;
    /// `a % b`, with the sign of `b`.
    Modulo = "modulo" (VALUE, VALUE) -> VALUE, TRAPS;
    /// `a ** b`, a float if `b` is negative.
    Power = "power" (VALUE, VALUE) -> VALUE, TRAPS;
    /// `a & b`
    And = "and" (VALUE, VALUE) -> VALUE, TRAPS;
    /// `a | b`
    Or = "or" (VALUE, VALUE) -> VALUE, TRAPS;
    /// `a ^ b`
    Xor = "xor" (VALUE, VALUE) -> VALUE, TRAPS;
    /// `a << b`
    ShiftLeft = "shift_left" (VALUE, VALUE) -> VALUE, TRAPS;
    /// `a >> b`
    ShiftRight = "shift_right" (VALUE, VALUE) -> VALUE, TRAPS;

    /// `-a`
    Negate = "negate" (VALUE) -> VALUE, TRAPS;
    /// `+a`, which makes an integer of a boolean.
    Plus = "plus" (VALUE) -> VALUE, TRAPS;
    /// `abs(a)`
    Absolute = "absolute" (VALUE) -> VALUE, TRAPS;
    /// `~a`
    Invert = "invert" (VALUE) -> VALUE, TRAPS;
    /// `not a`
    Not = "not" (VALUE) -> VALUE, PURE;
    /// `int(a)`, rounded toward zero.
    ToInt = "to_int" (VALUE) -> VALUE, TRAPS;
    /// `float(a)`
    ToFloat = "to_float" (VALUE) -> VALUE, TRAPS;

    /// `a == b`. Like every comparison, it is exact between an integer and a float.
    Equal = "equal" (VALUE, VALUE) -> VALUE, PURE;
    /// `a != b`
    NotEqual = "not_equal" (VALUE, VALUE) -> VALUE, PURE;
    /// `a < b`
    Less = "less" (VALUE, VALUE) -> VALUE, TRAPS;
    /// `a <= b`
    LessOrEqual = "less_or_equal" (VALUE, VALUE) -> VALUE, TRAPS;
    /// `a > b`
    Greater = "greater" (VALUE, VALUE) -> VALUE, TRAPS;
    /// `a >= b`
    GreaterOrEqual = "greater_or_equal" (VALUE, VALUE) -> VALUE, TRAPS;
}

impl Op {
    /// Its name within the dialect.
    pub fn name(self) -> &'static str {
        &self.full_name()[NAME.len() + 1..]
    }

    /// The operation with this name within the dialect.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|op| op.name() == name)
    }

    /// The types of its operands.
    pub fn params(self) -> &'static [Type] {
        ROWS[self as usize].params
    }

    /// The type of its result.
    pub fn result(self) -> Type {
        ROWS[self as usize].result
    }

    /// How a module declares it.
    pub fn descriptor(self) -> Operation {
        Operation::new(NAME, self.name(), self.params(), &[self.result()]).with_effects(ROWS[self as usize].effects)
    }

    pub(crate) fn full_name(self) -> &'static str {
        ROWS[self as usize].full_name
    }

    /// The kinds of a typeless result. `is_natural` says that the second operand is known not to be negative.
    pub(crate) fn result_kinds(self, left: Kinds, right: Kinds, is_natural: bool) -> Kinds {
        let both = |kinds| left.may_be(kinds) && right.may_be(kinds);
        let either = |kinds| left.may_be(kinds) || right.may_be(kinds);
        let int = Kinds::INT.when(both(Kinds::INTEGRAL));
        let float = Kinds::FLOAT.when(both(Kinds::NUMBER) && either(Kinds::FLOAT));
        match self {
            Self::Unset | Self::Truth | Self::AsInt | Self::AsFloat | Self::Bits | Self::Kind => Kinds::EMPTY,
            Self::None => Kinds::NONE,
            Self::FromInt | Self::ToInt | Self::Invert => Kinds::INT,
            Self::FromFloat | Self::ToFloat | Self::Divide => Kinds::FLOAT,
            Self::FromWords => Kinds::ANY,
            Self::Add | Self::Subtract | Self::Multiply | Self::FloorDivide | Self::Modulo => int | float,
            Self::Power => {
                int | float | Kinds::FLOAT.when(both(Kinds::INTEGRAL) && right.may_be(Kinds::INT) && !is_natural)
            }
            Self::And | Self::Or | Self::Xor => Kinds::BOOL.when(both(Kinds::BOOL)) | int.when(either(Kinds::INT)),
            Self::ShiftLeft | Self::ShiftRight => Kinds::INT,
            Self::Negate | Self::Plus | Self::Absolute => {
                Kinds::INT.when(left.may_be(Kinds::INTEGRAL)) | left & Kinds::FLOAT
            }
            Self::FromBool | Self::Not | Self::Equal | Self::NotEqual => Kinds::BOOL,
            Self::Less | Self::LessOrEqual | Self::Greater | Self::GreaterOrEqual => Kinds::BOOL,
        }
    }
}
