//! The columns of the opcode table: rules for types, kinds of immediate, and effects.

use std::ops::BitOr;

/// What an instruction does besides computing its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effects(u8);

impl Effects {
    /// Depends on its operands alone, so it can be merged, moved and dropped.
    pub const NONE: Self = Self(0);
    /// Reads memory.
    pub const READS: Self = Self(1);
    /// Writes memory.
    pub const WRITES: Self = Self(2);
    /// Faults on some operands, so it never runs where the program would not have run it. It may vanish if unused.
    pub const MAY_TRAP: Self = Self(4);
    /// Matters in some other way, so it is never dropped, merged or reordered with another of its kind.
    pub const OBSERVABLE: Self = Self(8);
    /// Anything may happen.
    pub const ALL: Self = Self(15);

    /// Each effect, with its name in the text form.
    pub const NAMED: [(&'static str, Self); 4] = [
        ("reads", Self::READS),
        ("writes", Self::WRITES),
        ("may_trap", Self::MAY_TRAP),
        ("observable", Self::OBSERVABLE),
    ];

    pub(crate) const fn bits(self) -> u8 {
        self.0
    }

    pub(crate) const fn from_bits(bits: u8) -> Self {
        Self(bits)
    }

    /// The effects of both.
    pub const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether any effect of `other` is among these.
    #[inline]
    pub const fn any(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Whether the instruction must stay although nothing uses its result.
    #[inline]
    pub const fn is_needed(self) -> bool {
        self.any(Self::WRITES.with(Self::OBSERVABLE))
    }
}

impl BitOr for Effects {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        self.with(other)
    }
}

/// Which types an operand or a result may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeRule {
    /// There is no result.
    Nothing,
    /// Any type.
    Any,
    /// Any type but a vector.
    Scalar,
    /// Any vector.
    Vector,
    /// A vector of integers.
    IntVector,
    /// A vector of floats.
    FloatVector,
    /// Any 128-bit vector.
    Vector128,
    /// An integer type, or a vector of integers.
    IntLanes,
    /// `f32` or `f64`, or a vector of either.
    FloatLanes,
    /// `i32`, `i64` or `i128`, or a vector of the first two.
    WordLanes,
    /// `i32`, `i64` or `i128` after a scalar, and after a vector the integer vector of its shape.
    ToWord,
    /// `f32` or `f64` after a scalar, and after a vector the float vector of its shape.
    ToFloat,
    /// The type of the first operand's lanes.
    LaneOfFirst,
    /// A vector with as many lanes as the first operand, each as wide.
    SameShape,
    /// The integer vector of the first operand's shape.
    Mask,
    /// A vector whose lanes have the first operand's type.
    Repeated,
    /// The first operand's vector with half as many lanes, twice as wide.
    Widened,
    /// The first operand's vector with twice as many lanes, half as wide.
    Narrowed,
    /// Any integer type.
    Int,
    /// An integer type or `ptr`.
    IntOrPtr,
    /// `f32` or `f64`.
    Float,
    /// `ptr` or `i64`.
    Address,
    /// Exactly `i8`.
    I8,
    /// Exactly `i8x16`.
    I8x16,
    /// Exactly `i32`.
    I32,
    /// Exactly `i64`.
    I64,
    /// Exactly `f32`.
    F32,
    /// Exactly `f64`.
    F64,
    /// The type of the operand at this position.
    SameAs(usize),
    /// An integer type wider than the first operand's.
    Wider,
    /// An integer type narrower than the first operand's.
    Narrower,
    /// Another type of the first operand's width.
    SameWidth,
    /// As a signature says: the call's, or for `return` the function's.
    BySignature,
}

/// What a node holds besides its operands. [`Node`](crate::Node) has a constructor and an accessor for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Immediate {
    /// Nothing.
    Empty,
    /// The bits of a constant.
    Bits,
    /// A symbol and a byte offset.
    SymbolOffset,
    /// A stack slot and a byte offset.
    SlotOffset,
    /// The [`Flags::NO_WRAP`](crate::Flags::NO_WRAP) flag.
    Wrapping,
    /// An [`IntCondition`](crate::IntCondition).
    IntCondition,
    /// A [`FloatCondition`](crate::FloatCondition).
    FloatCondition,
    /// A byte offset, an alias region and the [`Flags::VOLATILE`](crate::Flags::VOLATILE) flag.
    Access,
    /// A [`TrapCode`](crate::TrapCode).
    TrapCode,
    /// The position of a lane.
    Lane,
    /// A [`MemoryOrder`](crate::MemoryOrder), and for `atomic_rmw` an [`AtomicUpdate`](crate::AtomicUpdate).
    Atomic,
    /// A number of bytes.
    Length,
    /// A power of two.
    Alignment,
    /// A signature. The operands are a list: the callee, then the arguments.
    Call,
    /// The operands are a list.
    List,
    /// An operation or a field of a dialect, and its effects. The operands are a list.
    Declared,
    /// The position of a result.
    ResultIndex,
    /// A [`Variable`](crate::Variable).
    Variable,
    /// The edges out of the block, and for `switch` its cases.
    Edges,
}

/// One row of the opcode table.
///
/// ```
/// use tinsmith_ir::{Effects, Opcode};
///
/// let row = Opcode::Udiv.row();
/// assert_eq!((row.name, row.operands.len(), row.effects), ("udiv", 2, Effects::MAY_TRAP));
/// ```
#[derive(Debug)]
pub struct OpcodeRow {
    /// The name in the text form.
    pub name: &'static str,
    /// One rule for each operand. Empty where the operands are a list.
    pub operands: &'static [TypeRule],
    /// The rule for the result.
    pub result: TypeRule,
    /// What else the node holds.
    pub immediate: Immediate,
    /// The effects. [`Node::effects`](crate::Node::effects) adds those of flags.
    pub effects: Effects,
    /// Whether the two operands can be exchanged.
    pub commutative: bool,
}
