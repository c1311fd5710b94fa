//! The table of opcodes. The verifier, the printer, the parser and the builder all read it.

mod row;

pub use row::{Effects, Immediate, OpcodeRow, TypeRule};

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
    /// A vector with one number in every lane.
    Vconst = "vconst" { result: Vector, immediate: Bits },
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
    Iadd = "iadd" { operands: &[IntLanes, SAME], result: SAME, immediate: Wrapping, commutative: true },
    /// Subtraction.
    Isub = "isub" { operands: &[IntLanes, SAME], result: SAME, immediate: Wrapping },
    /// The low half of the product.
    Imul = "imul" { operands: &[IntLanes, SAME], result: SAME, immediate: Wrapping, commutative: true },
    /// The high half of the signed product.
    Smulhi = "smulhi" { operands: &[IntLanes, SAME], result: SAME, commutative: true },
    /// The high half of the unsigned product.
    Umulhi = "umulhi" { operands: &[IntLanes, SAME], result: SAME, commutative: true },
    /// Signed division, rounding toward zero. Undefined for a zero divisor and on overflow.
    Sdiv = "sdiv" { operands: &[IntLanes, SAME], result: SAME, effects: MAY_TRAP },
    /// Unsigned division. Undefined for a zero divisor.
    Udiv = "udiv" { operands: &[IntLanes, SAME], result: SAME, effects: MAY_TRAP },
    /// The remainder of `sdiv`, with the sign of the dividend. Undefined where `sdiv` is.
    Srem = "srem" { operands: &[IntLanes, SAME], result: SAME, effects: MAY_TRAP },
    /// The remainder of `udiv`. Undefined for a zero divisor.
    Urem = "urem" { operands: &[IntLanes, SAME], result: SAME, effects: MAY_TRAP },
    /// Negation.
    Ineg = "ineg" { operands: &[IntLanes], result: SAME },
    /// The magnitude of a signed number. The lowest number stays as it is.
    Iabs = "iabs" { operands: &[IntLanes], result: SAME },
    /// `a + b`, plus one if the third operand is not zero.
    IaddCarry = "iadd_carry" { operands: &[Int, SAME, I32], result: SAME },
    /// `a - b`, less one if the third operand is not zero.
    IsubBorrow = "isub_borrow" { operands: &[Int, SAME, I32], result: SAME },
    /// 1 if the signed sum does not fit, and otherwise 0.
    SaddOverflows = "sadd_overflows" { operands: &[Int, SAME], result: I32, commutative: true },
    /// 1 if the unsigned sum does not fit, and otherwise 0.
    UaddOverflows = "uadd_overflows" { operands: &[Int, SAME], result: I32, commutative: true },
    /// 1 if the signed difference does not fit, and otherwise 0.
    SsubOverflows = "ssub_overflows" { operands: &[Int, SAME], result: I32 },
    /// 1 if the unsigned difference is negative, and otherwise 0.
    UsubOverflows = "usub_overflows" { operands: &[Int, SAME], result: I32 },
    /// 1 if the signed product does not fit, and otherwise 0.
    SmulOverflows = "smul_overflows" { operands: &[Int, SAME], result: I32, commutative: true },
    /// 1 if the unsigned product does not fit, and otherwise 0.
    UmulOverflows = "umul_overflows" { operands: &[Int, SAME], result: I32, commutative: true },
    /// The carry out of `iadd_carry`: 1 if its unsigned sum does not fit, and otherwise 0.
    IaddCarries = "iadd_carries" { operands: &[Int, SAME, I32], result: I32 },
    /// The borrow out of `isub_borrow`: 1 if its unsigned difference is negative, and otherwise 0.
    IsubBorrows = "isub_borrows" { operands: &[Int, SAME, I32], result: I32 },
    /// Bitwise and.
    And = "and" { operands: &[IntLanes, SAME], result: SAME, commutative: true },
    /// Bitwise or.
    Or = "or" { operands: &[IntLanes, SAME], result: SAME, commutative: true },
    /// Bitwise exclusive or.
    Xor = "xor" { operands: &[IntLanes, SAME], result: SAME, commutative: true },
    /// Shift left. Every shift and rotation takes its count modulo the width.
    Shl = "shl" { operands: &[IntLanes, Int], result: SAME },
    /// Shift right, filling with zeros.
    Ushr = "ushr" { operands: &[IntLanes, Int], result: SAME },
    /// Shift right, filling with the sign.
    Sshr = "sshr" { operands: &[IntLanes, Int], result: SAME },
    /// Rotation to the left.
    Rotl = "rotl" { operands: &[IntLanes, Int], result: SAME },
    /// Rotation to the right.
    Rotr = "rotr" { operands: &[IntLanes, Int], result: SAME },
    /// Reverses the order of the bytes.
    Bswap = "bswap" { operands: &[IntLanes], result: SAME },
    /// How many zeros are above the highest one. For zero, that is the width.
    Clz = "clz" { operands: &[Int], result: SAME },
    /// How many zeros are below the lowest one. For zero, that is the width.
    Ctz = "ctz" { operands: &[Int], result: SAME },
    /// How many bits are one.
    Popcnt = "popcnt" { operands: &[IntLanes], result: SAME },
    /// An address plus a number of bytes.
    PtrAdd = "ptr_add" { operands: &[Address, I64], result: SAME },

    /// Floating-point addition.
    Fadd = "fadd" { operands: &[FloatLanes, SAME], result: SAME, commutative: true },
    /// Floating-point subtraction.
    Fsub = "fsub" { operands: &[FloatLanes, SAME], result: SAME },
    /// Floating-point multiplication.
    Fmul = "fmul" { operands: &[FloatLanes, SAME], result: SAME, commutative: true },
    /// Floating-point division.
    Fdiv = "fdiv" { operands: &[FloatLanes, SAME], result: SAME },
    /// `a * b + c`, rounded once.
    Fma = "fma" { operands: &[FloatLanes, SAME, SAME], result: SAME },
    /// `a * b + c`, rounded once or twice, whichever is faster.
    Fmuladd = "fmuladd" { operands: &[FloatLanes, SAME, SAME], result: SAME },
    /// Flips the sign bit.
    Fneg = "fneg" { operands: &[FloatLanes], result: SAME },
    /// Clears the sign bit.
    Fabs = "fabs" { operands: &[FloatLanes], result: SAME },
    /// Square root.
    Sqrt = "sqrt" { operands: &[FloatLanes], result: SAME },
    /// The lesser float. It is a NaN if either is, and -0 counts as less than +0.
    Fmin = "fmin" { operands: &[FloatLanes, SAME], result: SAME, commutative: true },
    /// The greater float. It is a NaN if either is, and -0 counts as less than +0.
    Fmax = "fmax" { operands: &[FloatLanes, SAME], result: SAME, commutative: true },
    /// The first operand with the sign bit of the second.
    Copysign = "copysign" { operands: &[FloatLanes, SAME], result: SAME },
    /// Rounds down to a whole number.
    Floor = "floor" { operands: &[FloatLanes], result: SAME },
    /// Rounds up to a whole number.
    Ceil = "ceil" { operands: &[FloatLanes], result: SAME },
    /// Rounds toward zero to a whole number.
    Ftrunc = "ftrunc" { operands: &[FloatLanes], result: SAME },
    /// Rounds to the nearest whole number, and a tie to the even one.
    Nearest = "nearest" { operands: &[FloatLanes], result: SAME },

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
    FloatToSint = "float_to_sint" { operands: &[FloatLanes], result: ToWord },
    /// Float to unsigned integer, rounding toward zero. Out of range, the result is any value.
    FloatToUint = "float_to_uint" { operands: &[FloatLanes], result: ToWord },
    /// Float to signed integer, rounding toward zero. Out of range it gives the nearest integer, and for a NaN 0.
    FloatToSintSat = "float_to_sint_sat" { operands: &[FloatLanes], result: ToWord },
    /// Float to unsigned integer, rounding toward zero. Out of range it gives the nearest integer, and for a NaN 0.
    FloatToUintSat = "float_to_uint_sat" { operands: &[FloatLanes], result: ToWord },
    /// Signed integer to the nearest float.
    SintToFloat = "sint_to_float" { operands: &[WordLanes], result: ToFloat },
    /// Unsigned integer to the nearest float.
    UintToFloat = "uint_to_float" { operands: &[WordLanes], result: ToFloat },
    /// The same bits as another type.
    Bitcast = "bitcast" { operands: &[Any], result: SameWidth },

    /// A vector with the operand in every lane.
    Splat = "splat" { operands: &[Scalar], result: Repeated },
    /// A vector with 0, 1, 2 and so on in its lanes.
    LaneIndices = "lane_indices" { result: IntVector },
    /// The vector with these low and high 64 bits. Of two constants, it is a constant whose lanes may differ.
    FromWords = "from_words" { operands: &[I64, I64], result: Vector128 },
    /// The bytes that the third operand names, among the 32 of the first two. An index past those gives a zero.
    Shuffle = "shuffle" { operands: &[Vector128, SAME, I8x16], result: SAME },
    /// One lane.
    ExtractLane = "extract_lane" { operands: &[Vector], result: LaneOfFirst, immediate: Lane },
    /// The vector with the second operand in one lane.
    InsertLane = "insert_lane" { operands: &[Vector, LaneOfFirst], result: SAME, immediate: Lane },
    /// The low half of the lanes, each widened with its sign.
    SextLow = "sext_low" { operands: &[IntVector], result: Widened },
    /// The high half of the lanes, each widened with its sign.
    SextHigh = "sext_high" { operands: &[IntVector], result: Widened },
    /// The low half of the lanes, each widened with zeros.
    ZextLow = "zext_low" { operands: &[IntVector], result: Widened },
    /// The high half of the lanes, each widened with zeros.
    ZextHigh = "zext_high" { operands: &[IntVector], result: Widened },
    /// The lanes of the first operand and then of the second, each cut to its low half.
    Narrow = "narrow" { operands: &[IntVector, SAME], result: Narrowed },
    /// The signed minimum of two integers, or of each pair of lanes.
    Smin = "smin" { operands: &[IntLanes, SAME], result: SAME, commutative: true },
    /// The signed maximum of two integers, or of each pair of lanes.
    Smax = "smax" { operands: &[IntLanes, SAME], result: SAME, commutative: true },
    /// The unsigned minimum of two integers, or of each pair of lanes.
    Umin = "umin" { operands: &[IntLanes, SAME], result: SAME, commutative: true },
    /// The unsigned maximum of two integers, or of each pair of lanes.
    Umax = "umax" { operands: &[IntLanes, SAME], result: SAME, commutative: true },
    /// As `narrow`, with each signed lane first brought into the signed range of the result's.
    NarrowSat = "narrow_sat" { operands: &[IntVector, SAME], result: Narrowed },
    /// As `narrow`, with each signed lane first brought into the unsigned range of the result's.
    NarrowUsat = "narrow_usat" { operands: &[IntVector, SAME], result: Narrowed },
    /// The low half of the `f32` lanes, as `f64`.
    FpromoteLow = "fpromote_low" { operands: &[FloatVector], result: Widened },
    /// The high half of the `f32` lanes, as `f64`.
    FpromoteHigh = "fpromote_high" { operands: &[FloatVector], result: Widened },
    /// The `f64` lanes of the first operand and then of the second, each rounded to the nearest `f32`.
    Fnarrow = "fnarrow" { operands: &[FloatVector, SAME], result: Narrowed },
    /// Signed addition, which stops at the ends of the range.
    SaddSat = "sadd_sat" { operands: &[IntVector, SAME], result: SAME, commutative: true },
    /// Unsigned addition, which stops at the highest number.
    UaddSat = "uadd_sat" { operands: &[IntVector, SAME], result: SAME, commutative: true },
    /// Signed subtraction, which stops at the ends of the range.
    SsubSat = "ssub_sat" { operands: &[IntVector, SAME], result: SAME },
    /// Unsigned subtraction, which stops at zero.
    UsubSat = "usub_sat" { operands: &[IntVector, SAME], result: SAME },
    /// Half the unsigned sum, rounded up.
    Uavg = "uavg" { operands: &[IntVector, SAME], result: SAME, commutative: true },
    /// The product of signed fractions from -1 to below 1, such as Q15 numbers, rounded and kept within that range.
    SmulFixed = "smul_fixed" { operands: &[IntVector, SAME], result: SAME, commutative: true },
    /// The sum of each two neighbouring signed products, in lanes twice as wide.
    SdotPairs = "sdot_pairs" { operands: &[IntVector, SAME], result: Widened, commutative: true },
    /// The sum of each two neighbouring unsigned products, in lanes twice as wide.
    UdotPairs = "udot_pairs" { operands: &[IntVector, SAME], result: Widened, commutative: true },
    /// All ones in each lane where two integers are in the relation, and zeros in the others.
    IcmpMask = "icmp_mask" { operands: &[IntVector, SAME], result: Mask, immediate: IntCondition },
    /// All ones in each lane where two floats are in the relation, and zeros in the others.
    FcmpMask = "fcmp_mask" { operands: &[FloatVector, SAME], result: Mask, immediate: FloatCondition },
    /// The bits of the second operand where the first has ones, and of the third where it has zeros.
    Bitselect = "bitselect" { operands: &[IntVector, SameShape, SameAs(1)], result: SameAs(1) },
    /// 1 if any lane is not zero, and otherwise 0.
    AnyTrue = "any_true" { operands: &[IntVector], result: I32 },
    /// The highest bit of each lane, with lane 0's in the lowest place.
    SignBits = "sign_bits" { operands: &[IntVector], result: I32 },
    /// The sum of all lanes.
    ReduceAdd = "reduce_add" { operands: &[IntVector], result: LaneOfFirst },
    /// The bitwise and of all lanes.
    ReduceAnd = "reduce_and" { operands: &[IntVector], result: LaneOfFirst },
    /// The bitwise or of all lanes.
    ReduceOr = "reduce_or" { operands: &[IntVector], result: LaneOfFirst },
    /// The bitwise exclusive or of all lanes.
    ReduceXor = "reduce_xor" { operands: &[IntVector], result: LaneOfFirst },
    /// The signed minimum of all lanes.
    ReduceSmin = "reduce_smin" { operands: &[IntVector], result: LaneOfFirst },
    /// The signed maximum of all lanes.
    ReduceSmax = "reduce_smax" { operands: &[IntVector], result: LaneOfFirst },
    /// The unsigned minimum of all lanes.
    ReduceUmin = "reduce_umin" { operands: &[IntVector], result: LaneOfFirst },
    /// The unsigned maximum of all lanes.
    ReduceUmax = "reduce_umax" { operands: &[IntVector], result: LaneOfFirst },

    /// Reads from an address plus an offset, which need not be aligned.
    Load = "load" { operands: &[Address], result: Any, immediate: Access, effects: LOADS },
    /// Writes the second operand to an address plus an offset, which need not be aligned.
    Store = "store" { operands: &[Address, Any], immediate: Access, effects: STORES },
    /// Copies bytes to the first address from the second. The two spans are the same or do not overlap.
    Copy = "copy" { operands: &[Address, Address], immediate: Length, effects: LOADS.with(STORES) },
    /// Copies as many bytes as the third operand says to the first address from the second. The spans may overlap.
    Move = "move" { operands: &[Address, Address, I64], effects: LOADS.with(STORES) },
    /// Writes the second operand to as many bytes at an address as the third says.
    Fill = "fill" { operands: &[Address, I8, I64], effects: STORES },
    /// Reads in one step. The address of every atomic access is a multiple of its size.
    AtomicLoad = "atomic_load" { operands: &[Address], result: IntOrPtr, immediate: Atomic, effects: Effects::ALL },
    /// Writes in one step.
    AtomicStore = "atomic_store" { operands: &[Address, IntOrPtr], immediate: Atomic, effects: Effects::ALL },
    /// Reads, updates and writes in one step, and gives the old value.
    AtomicRmw = "atomic_rmw" { operands: &[Address, IntOrPtr], result: SameAs(1), immediate: Atomic, effects: Effects::ALL },
    /// Writes the third operand if memory holds the second, in one step, and gives the old value.
    AtomicCas = "atomic_cas" {
        operands: &[Address, IntOrPtr, SameAs(1)], result: SameAs(1), immediate: Atomic, effects: Effects::ALL
    },
    /// Orders the accesses before it and after it.
    Fence = "fence" { immediate: Atomic, effects: Effects::ALL },
    /// Fresh stack memory of a size in bytes, which lasts until the function returns.
    Alloca = "alloca" { operands: &[I64], result: Address, immediate: Alignment, effects: OBSERVABLE },
    /// Frees all that this call of the function has allocated since the `alloca` that gave the address.
    Release = "release" { operands: &[Address], effects: Effects::ALL },
    /// The address of this thread's copy of thread-local data, plus an offset.
    ThreadAddr = "thread_addr" { result: Address, immediate: SymbolOffset },
    /// Initializes the `va_list` at an address with the function's variable arguments.
    VaStart = "va_start" { operands: &[Address], effects: STORES },
    /// Takes the next argument from the `va_list` at an address.
    VaArg = "va_arg" { operands: &[Address], result: Scalar, effects: LOADS.with(STORES) },
    /// As `va_arg`, for a by-value aggregate of two `i64` that is aligned to 16 bytes. It gives the address.
    VaArgPair = "va_arg_pair" { operands: &[Address], result: Address, effects: LOADS.with(STORES) },
    /// Traps if the operand is not zero.
    TrapIf = "trap_if" { operands: &[Int], immediate: TrapCode, effects: OBSERVABLE.with(Effects::READS) },
    /// Calls a symbol, with the signature that it was declared or defined with.
    Call = "call" { result: BySignature, immediate: Call, effects: Effects::ALL },
    /// Calls any address, with any signature.
    CallIndirect = "call_indirect" { result: BySignature, immediate: Call, effects: Effects::ALL },
    /// An operation of a dialect, with the effects that its descriptor gives.
    Dialect = "dialect" { result: BySignature, immediate: Declared, effects: Effects::ALL },
    /// Reads a field of the context at an address.
    GetField = "get_field" { result: BySignature, immediate: Declared, effects: LOADS },
    /// Writes the second operand to a mutable field of the context at an address.
    SetField = "set_field" { immediate: Declared, effects: STORES },

    // Terminators come last.

    /// Takes its one edge.
    Jump = "jump" { immediate: Edges, effects: OBSERVABLE },
    /// Takes the first edge if the operand is not zero, and otherwise the second.
    Brnz = "brnz" { operands: &[Int], immediate: Edges, effects: OBSERVABLE },
    /// Takes the edge of the case that holds the operand, and the first edge if none does.
    Switch = "switch" { operands: &[Int], immediate: Edges, effects: OBSERVABLE },
    /// Leaves the function with its results.
    Return = "return" { immediate: List, effects: OBSERVABLE.with(Effects::READS) },
    /// Leaves the function, and then calls a symbol whose results become the function's.
    TailCall = "tail_call" { immediate: Call, effects: Effects::ALL },
    /// Leaves the function, and then calls any address.
    TailCallIndirect = "tail_call_indirect" { immediate: Call, effects: Effects::ALL },
    /// Raises a signal, which ends the program unless the embedder catches it.
    Trap = "trap" { immediate: TrapCode, effects: OBSERVABLE.with(Effects::READS) },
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

    /// Whether this is a call of any kind, a tail call included.
    #[inline]
    pub const fn is_call(self) -> bool {
        matches!(self, Self::Call | Self::CallIndirect) || self.is_tail_call()
    }

    /// Whether this is `tail_call` or `tail_call_indirect`, which end their block and have no result.
    #[inline]
    pub const fn is_tail_call(self) -> bool {
        matches!(self, Self::TailCall | Self::TailCallIndirect)
    }

    /// Whether this is `call` or `tail_call`, which name a function and agree with its signature.
    #[inline]
    pub const fn is_direct_call(self) -> bool {
        matches!(self, Self::Call | Self::TailCall)
    }

    /// The opcode for a kind of call.
    pub const fn call(is_direct: bool, is_tail: bool) -> Self {
        match (is_direct, is_tail) {
            (true, false) => Self::Call,
            (false, false) => Self::CallIndirect,
            (true, true) => Self::TailCall,
            (false, true) => Self::TailCallIndirect,
        }
    }

    /// Whether this leaves the function for its caller, at once or through a tail call.
    #[inline]
    pub const fn returns(self) -> bool {
        matches!(self, Self::Return) || self.is_tail_call()
    }

    /// Whether this is a division or a remainder of integers.
    #[inline]
    pub const fn is_division(self) -> bool {
        matches!(self, Self::Sdiv | Self::Udiv | Self::Srem | Self::Urem)
    }

    /// Whether lowering a dialect replaces it.
    #[inline]
    pub const fn is_dialect(self) -> bool {
        matches!(self, Self::Dialect | Self::GetField | Self::SetField)
    }

    /// Whether this is a shift or a rotation, whose count is a scalar.
    #[inline]
    pub const fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::Ushr | Self::Sshr | Self::Rotl | Self::Rotr)
    }

    /// For an overflow test, the arithmetic that it asks about.
    #[inline]
    pub const fn tested(self) -> Option<Self> {
        Some(match self {
            Self::SaddOverflows | Self::UaddOverflows => Self::Iadd,
            Self::SsubOverflows | Self::UsubOverflows => Self::Isub,
            Self::SmulOverflows | Self::UmulOverflows => Self::Imul,
            Self::IaddCarries => Self::IaddCarry,
            Self::IsubBorrows => Self::IsubBorrow,
            _ => return None,
        })
    }

    /// Whether it only moves or flips the bits of a float, so that a NaN that it gives is specified.
    pub const fn keeps_nan_bits(self) -> bool {
        matches!(self, Self::Select | Self::Bitcast | Self::Fneg | Self::Fabs | Self::Copysign)
    }

    /// Whether this gives a scalar from a vector.
    #[inline]
    pub const fn leaves_vector(self) -> bool {
        matches!(self, Self::ExtractLane | Self::AnyTrue | Self::SignBits) || self.reduced_by().is_some()
    }

    /// For a reduction, the operation that joins two lanes.
    pub const fn reduced_by(self) -> Option<Self> {
        Some(match self {
            Self::ReduceAdd => Self::Iadd,
            Self::ReduceAnd => Self::And,
            Self::ReduceOr => Self::Or,
            Self::ReduceXor => Self::Xor,
            Self::ReduceSmin => Self::Smin,
            Self::ReduceSmax => Self::Smax,
            Self::ReduceUmin => Self::Umin,
            Self::ReduceUmax => Self::Umax,
            _ => return None,
        })
    }

    /// For a minimum or a maximum, the relation in which the first operand is chosen.
    pub const fn chooses_by(self) -> Option<crate::IntCondition> {
        Some(match self {
            Self::Smin => crate::IntCondition::Slt,
            Self::Smax => crate::IntCondition::Sgt,
            Self::Umin => crate::IntCondition::Ult,
            Self::Umax => crate::IntCondition::Ugt,
            _ => return None,
        })
    }

    /// Whether the operands are a list in the function's pool.
    #[inline]
    pub const fn has_list(self) -> bool {
        self.is_call() || matches!(self, Self::Dialect | Self::GetField | Self::SetField | Self::Return)
    }
}
