//! The table of opcodes. The verifier, the printer, the parser and the builder all read it.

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
    /// Any integer type.
    Int,
    /// An integer type or `ptr`.
    IntOrPtr,
    /// `f32` or `f64`.
    Float,
    /// `ptr` or `i64`.
    Address,
    /// Exactly `i32`.
    I32,
    /// Exactly `i64`.
    I64,
    /// `i32` or `i64`.
    Word,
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
    /// A number of bytes.
    Length,
    /// A power of two.
    Alignment,
    /// A signature. The operands are a list: the callee, then the arguments.
    Call,
    /// The operands are a list.
    List,
    /// The position of a result.
    ResultIndex,
    /// A [`Variable`](crate::Variable).
    Variable,
    /// The edges out of the block, and for `switch` its cases.
    Edges,
}

/// One row of the opcode table.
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

const PURE: OpcodeRow = OpcodeRow {
    name: "",
    operands: &[],
    result: TypeRule::Nothing,
    immediate: Immediate::Empty,
    effects: Effects::NONE,
    commutative: false,
};

macro_rules! opcodes {
    ($($(#[$doc:meta])* $opcode:ident = $name:literal { $($field:ident: $value:expr),* },)*) => {
        /// An operation.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Opcode {
            $($(#[$doc])* $opcode,)*
        }

        impl Opcode {
            /// Every opcode, in the order of the table.
            pub const ALL: &[Self] = &[$(Self::$opcode,)*];
        }

        #[allow(clippy::needless_update)]
        const ROWS: &[OpcodeRow] = {
            use Immediate::*;
            use TypeRule::*;
            const SAME: TypeRule = SameAs(0);
            const MAY_TRAP: Effects = Effects::MAY_TRAP;
            const LOADS: Effects = Effects::READS.with(MAY_TRAP);
            const STORES: Effects = Effects::WRITES.with(MAY_TRAP);
            const OBSERVABLE: Effects = Effects::OBSERVABLE;
            &[$(OpcodeRow { name: $name, $($field: $value,)* ..PURE },)*]
        };
    };
}

opcodes! {
    // Constants come first. They are in no block, and each exists once in its function.

    /// An integer, or an address given as a number.
    Iconst = "iconst" { result: IntOrPtr, immediate: Bits },
    /// A float.
    Fconst = "fconst" { result: Float, immediate: Bits },
    /// The address of a function or of data, plus an offset.
    SymbolAddr = "symbol_addr" { result: Address, immediate: SymbolOffset },
    /// The address of a stack slot, plus an offset.
    SlotAddr = "slot_addr" { result: Address, immediate: SlotOffset },

    /// A parameter of a block. The entry block's are the function's.
    Param = "param" { result: Any },
    /// A result after the first of the operand, which it directly follows.
    Result = "result" { operands: &[Any], result: Any, immediate: ResultIndex },
    /// A value that was replaced by its operand. None is in use between passes.
    Forward = "forward" { operands: &[Any], result: SAME },
    /// The value of a variable. SSA construction removes it.
    GetVariable = "get_variable" { result: Any, immediate: Variable },
    /// Assigns a variable. SSA construction removes it.
    SetVariable = "set_variable" { operands: &[Any], immediate: Variable, effects: OBSERVABLE },

    /// Addition.
    Iadd = "iadd" { operands: &[Int, SAME], result: SAME, immediate: Wrapping, commutative: true },
    /// Subtraction.
    Isub = "isub" { operands: &[Int, SAME], result: SAME, immediate: Wrapping },
    /// The low half of the product.
    Imul = "imul" { operands: &[Int, SAME], result: SAME, immediate: Wrapping, commutative: true },
    /// The high half of the signed product.
    Smulhi = "smulhi" { operands: &[Int, SAME], result: SAME, commutative: true },
    /// The high half of the unsigned product.
    Umulhi = "umulhi" { operands: &[Int, SAME], result: SAME, commutative: true },
    /// Signed division, rounding toward zero. Undefined for a zero divisor and on overflow.
    Sdiv = "sdiv" { operands: &[Int, SAME], result: SAME, effects: MAY_TRAP },
    /// Unsigned division. Undefined for a zero divisor.
    Udiv = "udiv" { operands: &[Int, SAME], result: SAME, effects: MAY_TRAP },
    /// The remainder of `sdiv`, with the sign of the dividend. Undefined where `sdiv` is.
    Srem = "srem" { operands: &[Int, SAME], result: SAME, effects: MAY_TRAP },
    /// The remainder of `udiv`. Undefined for a zero divisor.
    Urem = "urem" { operands: &[Int, SAME], result: SAME, effects: MAY_TRAP },
    /// Negation.
    Ineg = "ineg" { operands: &[Int], result: SAME },
    /// Bitwise and.
    And = "and" { operands: &[Int, SAME], result: SAME, commutative: true },
    /// Bitwise or.
    Or = "or" { operands: &[Int, SAME], result: SAME, commutative: true },
    /// Bitwise exclusive or.
    Xor = "xor" { operands: &[Int, SAME], result: SAME, commutative: true },
    /// Shift left. Every shift and rotation takes its count modulo the width.
    Shl = "shl" { operands: &[Int, Int], result: SAME },
    /// Shift right, filling with zeros.
    Ushr = "ushr" { operands: &[Int, Int], result: SAME },
    /// Shift right, filling with the sign.
    Sshr = "sshr" { operands: &[Int, Int], result: SAME },
    /// Rotation to the left.
    Rotl = "rotl" { operands: &[Int, Int], result: SAME },
    /// Rotation to the right.
    Rotr = "rotr" { operands: &[Int, Int], result: SAME },
    /// Reverses the order of the bytes.
    Bswap = "bswap" { operands: &[Int], result: SAME },
    /// An address plus a number of bytes.
    PtrAdd = "ptr_add" { operands: &[Address, I64], result: SAME },

    /// Floating-point addition.
    Fadd = "fadd" { operands: &[Float, SAME], result: SAME, commutative: true },
    /// Floating-point subtraction.
    Fsub = "fsub" { operands: &[Float, SAME], result: SAME },
    /// Floating-point multiplication.
    Fmul = "fmul" { operands: &[Float, SAME], result: SAME, commutative: true },
    /// Floating-point division.
    Fdiv = "fdiv" { operands: &[Float, SAME], result: SAME },
    /// Flips the sign bit.
    Fneg = "fneg" { operands: &[Float], result: SAME },
    /// Clears the sign bit.
    Fabs = "fabs" { operands: &[Float], result: SAME },
    /// Square root.
    Sqrt = "sqrt" { operands: &[Float], result: SAME },

    /// 1 if two integers or addresses are in the relation, and otherwise 0.
    Icmp = "icmp" { operands: &[IntOrPtr, SAME], result: I32, immediate: IntCondition },
    /// 1 if two floats are in the relation, and otherwise 0.
    Fcmp = "fcmp" { operands: &[Float, SAME], result: I32, immediate: FloatCondition },
    /// The second operand if the first is not zero, and otherwise the third.
    Select = "select" { operands: &[Int, Any, SameAs(1)], result: SameAs(1) },

    /// Widens an integer, filling with its sign.
    Sext = "sext" { operands: &[Int], result: Wider },
    /// Widens an integer, filling with zeros.
    Zext = "zext" { operands: &[Int], result: Wider },
    /// Keeps the low bits of an integer.
    Trunc = "trunc" { operands: &[Int], result: Narrower },
    /// Widens a float.
    Fpromote = "fpromote" { operands: &[F32], result: F64 },
    /// Narrows a float, rounding to nearest.
    Fdemote = "fdemote" { operands: &[F64], result: F32 },
    /// Float to signed integer, rounding toward zero. Out of range, the result is any value.
    FloatToSint = "float_to_sint" { operands: &[Float], result: Word },
    /// Float to unsigned integer, rounding toward zero. Out of range, the result is any value.
    FloatToUint = "float_to_uint" { operands: &[Float], result: Word },
    /// Signed integer to the nearest float.
    SintToFloat = "sint_to_float" { operands: &[Word], result: Float },
    /// Unsigned integer to the nearest float.
    UintToFloat = "uint_to_float" { operands: &[Word], result: Float },
    /// The same bits as another type.
    Bitcast = "bitcast" { operands: &[Any], result: SameWidth },

    /// Reads from an address plus an offset, which need not be aligned.
    Load = "load" { operands: &[Address], result: Any, immediate: Access, effects: LOADS },
    /// Writes the second operand to an address plus an offset, which need not be aligned.
    Store = "store" { operands: &[Address, Any], immediate: Access, effects: STORES },
    /// Copies bytes to the first address from the second. The two spans are the same or do not overlap.
    Copy = "copy" { operands: &[Address, Address], immediate: Length, effects: LOADS.with(STORES) },
    /// Fresh stack memory of a size in bytes, which lasts until the function returns.
    Alloca = "alloca" { operands: &[I64], result: Address, immediate: Alignment, effects: OBSERVABLE },
    /// The address of this thread's copy of thread-local data, plus an offset.
    ThreadAddr = "thread_addr" { result: Address, immediate: SymbolOffset },
    /// Initializes the `va_list` at an address with the function's variable arguments.
    VaStart = "va_start" { operands: &[Address], effects: STORES },
    /// Takes the next argument from the `va_list` at an address.
    VaArg = "va_arg" { operands: &[Address], result: Any, effects: LOADS.with(STORES) },
    /// Calls a symbol, with the signature that it was declared or defined with.
    Call = "call" { result: BySignature, immediate: Call, effects: Effects::ALL },
    /// Calls any address, with any signature.
    CallIndirect = "call_indirect" { result: BySignature, immediate: Call, effects: Effects::ALL },

    // Terminators come last.

    /// Takes its one edge.
    Jump = "jump" { immediate: Edges, effects: OBSERVABLE },
    /// Takes the first edge if the operand is not zero, and otherwise the second.
    Brnz = "brnz" { operands: &[Int], immediate: Edges, effects: OBSERVABLE },
    /// Takes the edge of the case that holds the operand, and the first edge if none does.
    Switch = "switch" { operands: &[Int], immediate: Edges, effects: OBSERVABLE },
    /// Leaves the function with its results.
    Return = "return" { immediate: List, effects: OBSERVABLE.with(Effects::READS) },
    /// Ends the program with a signal.
    Trap = "trap" { effects: OBSERVABLE.with(Effects::READS) },
}

impl Opcode {
    /// The opcode's row of the table.
    #[inline]
    pub const fn row(self) -> &'static OpcodeRow {
        &ROWS[self as usize]
    }

    /// The name in the text form.
    pub const fn name(self) -> &'static str {
        self.row().name
    }

    /// Whether nodes with this opcode are in no block, and so are available everywhere.
    #[inline]
    pub const fn is_constant(self) -> bool {
        self as u8 <= Self::SlotAddr as u8
    }

    /// Whether this opcode ends a block.
    #[inline]
    pub const fn is_terminator(self) -> bool {
        self as u8 >= Self::Jump as u8
    }

    /// Whether this is `call` or `call_indirect`.
    #[inline]
    pub const fn is_call(self) -> bool {
        matches!(self, Self::Call | Self::CallIndirect)
    }

    /// Whether the operands are a list in the function's pool.
    #[inline]
    pub const fn has_list(self) -> bool {
        matches!(self, Self::Call | Self::CallIndirect | Self::Return)
    }
}
