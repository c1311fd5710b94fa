//! Why typeless code traps.

use std::fmt;
use tinsmith::TrapCode;

/// Why an operation has no result.
///
/// ```
/// use tinsmith::TrapCode;
/// use tinsmith_typeless::Reason;
///
/// assert_eq!(Reason::of(TrapCode::DivisionByZero), Some(Reason::DivisionByZero));
/// assert_eq!(Reason::of(TrapCode::StackOverflow), None);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// An integer result does not fit 64 bits.
    IntegerOverflow,
    /// A divisor is zero, or zero is raised to a negative power.
    DivisionByZero,
    /// A NaN is converted to an integer.
    NanToInteger,
    /// An operand has a kind that the operation does not take.
    WrongType,
    /// The count of a shift is negative.
    NegativeShift,
    /// A power of finite floats is too large for a float.
    FloatOverflow,
    /// A negative number is raised to a fractional power.
    ComplexResult,
}

impl Reason {
    /// Every reason.
    pub const ALL: [Self; 7] = [
        Self::IntegerOverflow,
        Self::DivisionByZero,
        Self::NanToInteger,
        Self::WrongType,
        Self::NegativeShift,
        Self::FloatOverflow,
        Self::ComplexResult,
    ];

    /// The code of its traps. A front end's own codes stay below 60000.
    pub const fn code(self) -> TrapCode {
        match self {
            Self::IntegerOverflow => TrapCode::IntegerOverflow,
            Self::DivisionByZero => TrapCode::DivisionByZero,
            Self::NanToInteger => TrapCode::InvalidConversion,
            Self::WrongType => TrapCode::User(60000),
            Self::NegativeShift => TrapCode::User(60001),
            Self::FloatOverflow => TrapCode::User(60002),
            Self::ComplexResult => TrapCode::User(60003),
        }
    }

    /// The reason for a trap, if typeless code can raise it.
    pub fn of(code: TrapCode) -> Option<Self> {
        Self::ALL.into_iter().find(|reason| reason.code() == code)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::IntegerOverflow => "the integer does not fit 64 bits",
            Self::DivisionByZero => "division by zero",
            Self::NanToInteger => "a NaN cannot be converted to an integer",
            Self::WrongType => "an operand has a type that the operation does not take",
            Self::NegativeShift => "the count of a shift is negative",
            Self::FloatOverflow => "the power is too large for a float",
            Self::ComplexResult => "the power is a complex number",
        })
    }
}
