//! Physical registers, and sets of them.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign, Sub, SubAssign};

/// A bank of registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Integers and addresses.
    Int,
    /// Floats and vectors.
    Float,
}

impl Class {
    /// Every register of the bank.
    #[inline]
    pub const fn registers(self) -> RegisterSet {
        RegisterSet((u32::MAX as u64) << (32 * self as u32))
    }
}

/// A physical register.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Register(u8);

impl Register {
    pub(crate) const COUNT: usize = 64;

    /// The integer register with this hardware number.
    pub const fn int(number: u8) -> Self {
        Self(number)
    }

    /// The float register with this hardware number.
    pub const fn float(number: u8) -> Self {
        Self(32 + number)
    }

    /// Its number within its bank.
    #[inline]
    pub const fn number(self) -> u8 {
        self.0 % 32
    }

    /// Its bank.
    #[inline]
    pub const fn class(self) -> Class {
        if self.0 < 32 { Class::Int } else { Class::Float }
    }

    /// Its number among the registers of both banks, below 64.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize % Self::COUNT
    }
}

impl fmt::Debug for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.class() == Class::Int { "int" } else { "float" }, self.number())
    }
}

/// A set of registers. It iterates from the lowest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegisterSet(u64);

impl RegisterSet {
    /// No register.
    pub const EMPTY: Self = Self(0);

    /// Every register.
    pub const ALL: Self = Self(u64::MAX);

    /// These registers.
    pub const fn of(mut registers: &[Register]) -> Self {
        let mut bits = 0;
        while let [first, rest @ ..] = registers {
            bits |= 1 << first.0;
            registers = rest;
        }
        Self(bits)
    }

    /// The registers from `first` to `last`.
    pub const fn range(first: Register, last: Register) -> Self {
        Self(u64::MAX << first.0 & u64::MAX >> (63 - last.0))
    }

    /// The registers of both sets.
    #[inline]
    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// The registers that are not in `other`.
    #[inline]
    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// Whether the register is in the set.
    #[inline]
    pub const fn contains(self, register: Register) -> bool {
        self.0 >> register.index() & 1 != 0
    }

    /// Whether the set has no register.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// How many registers it has.
    #[inline]
    pub const fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// The lowest register.
    #[inline]
    pub fn lowest(self) -> Option<Register> {
        (self.0 != 0).then(|| Register(self.0.trailing_zeros() as u8))
    }

    /// The highest register.
    #[inline]
    pub fn highest(self) -> Option<Register> {
        self.0.checked_ilog2().map(|index| Register(index as u8))
    }

    /// The registers, lowest first.
    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = Register> {
        std::iter::from_fn(move || self.lowest().inspect(|_| self.0 &= self.0 - 1))
    }
}

impl From<Register> for RegisterSet {
    #[inline]
    fn from(register: Register) -> Self {
        Self(1 << register.index())
    }
}

impl FromIterator<Register> for RegisterSet {
    fn from_iter<I: IntoIterator<Item = Register>>(registers: I) -> Self {
        registers.into_iter().fold(Self::EMPTY, |set, register| set | register)
    }
}

impl<T: Into<Self>> BitOr<T> for RegisterSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: T) -> Self {
        self.union(other.into())
    }
}

impl<T: Into<Self>> Sub<T> for RegisterSet {
    type Output = Self;

    #[inline]
    fn sub(self, other: T) -> Self {
        self.without(other.into())
    }
}

impl BitAnd for RegisterSet {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl<T: Into<Self>> BitOrAssign<T> for RegisterSet {
    #[inline]
    fn bitor_assign(&mut self, other: T) {
        *self = *self | other;
    }
}

impl<T: Into<Self>> SubAssign<T> for RegisterSet {
    #[inline]
    fn sub_assign(&mut self, other: T) {
        *self = *self - other;
    }
}

/// The registers that one function may use.
#[derive(Clone, Copy, Debug)]
pub struct Registers {
    /// Those that the allocator may choose. A fixed operand can name any other too.
    pub allocatable: RegisterSet,
    /// Those that calls preserve, and that the function has to save before it uses them.
    pub preserved: RegisterSet,
}

impl Registers {
    #[inline]
    pub(crate) fn of_class(&self, class: Class) -> RegisterSet {
        self.allocatable & class.registers()
    }
}
