//! The instructions: one row for each mnemonic, which the encoder and the printer read.

mod operands;

pub use operands::*;

use tinsmith_ir::Type;
use tinsmith_machine::Class;

/// The width of a register operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Size {
    Word,
    Double,
    Vector,
}

impl Size {
    /// The size in which registers of this type are worked on. No operation is narrower than a word.
    #[inline]
    pub fn of(ty: Type) -> Self {
        if ty.bytes() > 4 { Self::Double } else { Self::Word }
    }

    #[inline]
    pub fn bits(self) -> u8 {
        32 << self as u8
    }
}

tinsmith_machine::conditions! {
    Equal = "eq" for Eq, NotEqual = "ne" for Ne,
    HigherOrSame = "hs" for Uge, Lower = "lo" for Ult,
    Minus = "mi", Plus = "pl",
    Overflow = "vs", NoOverflow = "vc",
    Higher = "hi" for Ugt, LowerOrSame = "ls" for Ule,
    GreaterOrEqual = "ge" for Sge, Less = "lt" for Slt,
    Greater = "gt" for Sgt, LessOrEqual = "le" for Sle,
}

impl Condition {
    /// Values of the flags N, Z, C and V, from the highest bit, under which it holds.
    pub fn satisfying_flags(self) -> u8 {
        match self {
            Self::Minus | Self::Less => 0b1000,
            Self::Equal | Self::LessOrEqual => 0b0100,
            Self::HigherOrSame | Self::Higher => 0b0010,
            Self::Overflow => 0b0001,
            _ => 0,
        }
    }
}

/// How what follows the registers is encoded and printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Nothing follows.
    Plain,
    /// This text follows, which the bits include.
    Text(&'static str),
    /// `add` and its kin: an immediate, a shifted or extended register, or the low bits of an address.
    Arithmetic,
    /// `and` and its kin: a shifted register, or with `has_immediate` a pattern of bits.
    Logical { has_immediate: bool },
    /// 16 bits for one place in the register.
    MoveWide,
    /// A field that moves to the bottom of the result.
    Extract,
    /// A field that the bottom of the input moves to.
    Insert,
    /// A count.
    ShiftLeft,
    /// A count.
    ShiftRight,
    /// A count. The input is encoded twice.
    Rotate,
    /// A condition.
    Select,
    /// A condition, which is encoded as its opposite.
    Set,
    /// A register or 5 bits, the flags to set if the condition fails, and the condition.
    ConditionalCompare,
    /// The address of `1 << scale` bytes, or without a scale of as many as the register has.
    Access { scale: Option<u8> },
    /// The address in `N` alone, of as many bytes as the logarithm in the tail says. One or two add to the name.
    Ordered,
    /// The address of two registers.
    Pair,
    /// A float.
    FloatImmediate,
    /// Nothing follows. The input is encoded twice, and the registers are printed as vectors of bytes.
    WholeCopy,
    /// An operation on vectors, whose tail is [`Tail::Lanes`].
    Lanes(LaneField),
    /// A symbol, or the page that it is in.
    Linked,
    /// A label, at a distance in instructions that has `bits` bits. A bit's number or a condition may come first.
    ToLabel { bits: u8 },
    /// `pseudo.rs` replaces it.
    Pseudo,
}

/// How an operation on vectors encodes the width of its lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaneField {
    /// It works on bytes.
    Absent,
    /// For integers of up to `1 << widest` bytes.
    Int {
        widest: u8,
    },
    /// For integers of 2 or 4 bytes.
    Middle,
    Float,
    /// It works on singles, and doubles as the wider lanes.
    Singles,
    /// It works on bytes, from a position on.
    Window,
    /// Together with a count to shift left by.
    Left {
        widest: u8,
    },
    /// Together with a count to shift right by, which is at least 1.
    Right,
    /// Together with the position of a lane.
    Position,
}

/// How a register of an operation on vectors is printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    /// `v0.4s`
    Whole,
    /// `v0.2d`, for lanes twice as wide.
    Wider,
    /// `{v0.16b}`
    Table,
    /// `v0.2s`
    LowHalf,
    /// `s0`, or `w0` for an integer register.
    Scalar,
    /// `v0.s[3]`
    Lane,
    /// `v0.s[0]`
    FirstLane,
}

/// What an instruction does with the condition flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlagUse {
    Keeps,
    Reads,
    Writes,
    /// Reads them, and then writes them.
    Updates,
}

/// A register operand of a row.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    pub field: u8,
    pub class: Class,
    /// Its size, where that is not the instruction's.
    pub size: Option<Size>,
    pub view: View,
    pub is_read: bool,
    pub is_written: bool,
}

impl Slot {
    const fn input(field: u8) -> Self {
        Self { field, class: Class::Int, size: None, view: View::Scalar, is_read: true, is_written: false }
    }

    const fn output(field: u8) -> Self {
        Self { is_read: false, is_written: true, ..Self::input(field) }
    }

    const fn float(self) -> Self {
        Self { class: Class::Float, ..self }
    }

    const fn viewed(self, view: View) -> Self {
        Self { view, ..self.float() }
    }

    const fn sized(self, size: Size) -> Self {
        Self { size: Some(size), ..self }
    }
}

pub struct Row {
    pub name: &'static str,
    pub format: Format,
    /// The instruction for words, with zeros for its operands.
    pub bits: u32,
    /// The bits that flip for double words.
    pub wide: u32,
    /// The registers, in the order of the text. Those of an address or a flexible operand are not among them.
    pub slots: &'static [Slot],
    pub flags: FlagUse,
}

const USUAL: Row = Row { name: "", format: Format::Plain, bits: 0, wide: 1 << 31, slots: &[], flags: FlagUse::Keeps };

macro_rules! instructions {
    ($($(#[$doc:meta])* $op:ident = $name:literal [$($slot:expr),*] { $($field:ident: $value:expr),* },)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Op { $($(#[$doc])* $op,)* }

        impl Op {
            #[cfg(test)]
            pub const ALL: &[Self] = &[$(Self::$op,)*];
        }

        #[allow(clippy::needless_update)]
        const ROWS: &[Row] = {
            use {FlagUse::*, Format::*, Size::*};
            // As in the manual: the destination, the inputs, and what a store or a branch reads in its place.
            const D: Slot = Slot::output(field::D);
            const N: Slot = Slot::input(field::N);
            const M: Slot = Slot::input(field::M);
            const A: Slot = Slot::input(field::A);
            const T: Slot = Slot::input(field::D);
            /// The second register of a loaded pair.
            const D2: Slot = Slot::output(field::A);
            /// A destination that keeps some of its bits.
            const KEPT: Slot = Slot { is_read: true, ..D };
            const FD: Slot = D.float();
            const FN: Slot = N.float();
            const FM: Slot = M.float();
            const FT: Slot = T.float();
            const WN: Slot = N.sized(Word);
            const WM: Slot = M.sized(Word);
            const XD: Slot = D.sized(Double);
            const XN: Slot = N.sized(Double);
            const FA: Slot = A.float();
            const VD: Slot = D.viewed(View::Whole);
            const VN: Slot = N.viewed(View::Whole);
            const VM: Slot = M.viewed(View::Whole);
            const VKEPT: Slot = KEPT.viewed(View::Whole);
            const WIDER: Slot = D.viewed(View::Wider);
            const LOW_N: Slot = N.viewed(View::LowHalf);
            const LOW_M: Slot = M.viewed(View::LowHalf);
            const LOW_D: Slot = D.viewed(View::LowHalf);
            const WIDER_N: Slot = N.viewed(View::Wider);
            const TABLE: Slot = N.viewed(View::Table);
            /// Where an exclusive store says that it has failed.
            const STATUS: Slot = Slot::output(field::M).sized(Word);
            const SINGLES: Format = Lanes(LaneField::Singles);
            const BYTES: Format = Lanes(LaneField::Absent);
            const INTS: Format = Lanes(LaneField::Int { widest: 3 });
            const NARROW_INTS: Format = Lanes(LaneField::Int { widest: 2 });
            const FLOATS: Format = Lanes(LaneField::Float);
            const WIDENING: Format = Lanes(LaneField::Left { widest: 2 });
            const POSITION: Format = Lanes(LaneField::Position);
            const PRECISION: u32 = 1 << 22;
            const BOTH: u32 = 1 << 31 | 1 << 22;
            const WHOLE: Format = Access { scale: None };
            const BYTE: Format = Access { scale: Some(0) };
            const HALF: Format = Access { scale: Some(1) };
            const MASK: Format = Logical { has_immediate: true };
            const INVERTED: Format = Logical { has_immediate: false };
            &[$(Row { name: $name, slots: &[$($slot),*], $($field: $value,)* ..USUAL },)*]
        };
    };
}

instructions! {
    Add = "add" [D, N] { format: Arithmetic, bits: 0x0000_0000 },
    Sub = "sub" [D, N] { format: Arithmetic, bits: 0x4000_0000 },
    Adds = "adds" [D, N] { format: Arithmetic, bits: 0x2000_0000, flags: Writes },
    Subs = "subs" [D, N] { format: Arithmetic, bits: 0x6000_0000, flags: Writes },
    Adc = "adc" [D, N, M] { bits: 0x1a00_0000, flags: Reads },
    Adcs = "adcs" [D, N, M] { bits: 0x3a00_0000, flags: Updates },
    Sbc = "sbc" [D, N, M] { bits: 0x5a00_0000, flags: Reads },
    Sbcs = "sbcs" [D, N, M] { bits: 0x7a00_0000, flags: Updates },
    Cmn = "cmn" [N] { format: Arithmetic, bits: 0x2000_001f, flags: Writes },
    Cmp = "cmp" [N] { format: Arithmetic, bits: 0x6000_001f, flags: Writes },
    Neg = "neg" [D] { format: Arithmetic, bits: 0x4000_03e0 },
    And = "and" [D, N] { format: MASK, bits: 0x0000_0000 },
    Orr = "orr" [D, N] { format: MASK, bits: 0x2000_0000 },
    Eor = "eor" [D, N] { format: MASK, bits: 0x4000_0000 },
    Tst = "tst" [N] { format: MASK, bits: 0x6000_001f, flags: Writes },
    Bic = "bic" [D, N] { format: INVERTED, bits: 0x0020_0000 },
    Orn = "orn" [D, N] { format: INVERTED, bits: 0x2020_0000 },
    Eon = "eon" [D, N] { format: INVERTED, bits: 0x4020_0000 },
    Mvn = "mvn" [D] { format: INVERTED, bits: 0x2020_03e0 },
    Mov = "mov" [D, M] { bits: 0x2a00_03e0 },
    /// A `mov` to or from the stack pointer.
    MovStack = "mov" [XD, XN] { bits: 0x9100_0000, wide: 0 },
    Movn = "movn" [D] { format: MoveWide, bits: 0x1280_0000 },
    Movz = "movz" [D] { format: MoveWide, bits: 0x5280_0000 },
    Movk = "movk" [KEPT] { format: MoveWide, bits: 0x7280_0000 },
    Sbfx = "sbfx" [D, N] { format: Extract, bits: 0x1300_0000, wide: BOTH },
    Bfxil = "bfxil" [KEPT, N] { format: Extract, bits: 0x3300_0000, wide: BOTH },
    Ubfx = "ubfx" [D, N] { format: Extract, bits: 0x5300_0000, wide: BOTH },
    Sbfiz = "sbfiz" [D, N] { format: Insert, bits: 0x1300_0000, wide: BOTH },
    Bfi = "bfi" [KEPT, N] { format: Insert, bits: 0x3300_0000, wide: BOTH },
    Ubfiz = "ubfiz" [D, N] { format: Insert, bits: 0x5300_0000, wide: BOTH },
    Lsl = "lsl" [D, N] { format: ShiftLeft, bits: 0x5300_0000, wide: BOTH },
    Lsr = "lsr" [D, N] { format: ShiftRight, bits: 0x5300_0000, wide: BOTH },
    Asr = "asr" [D, N] { format: ShiftRight, bits: 0x1300_0000, wide: BOTH },
    Ror = "ror" [D, N] { format: Rotate, bits: 0x1380_0000, wide: BOTH },
    Lslv = "lsl" [D, N, M] { bits: 0x1ac0_2000 },
    Lsrv = "lsr" [D, N, M] { bits: 0x1ac0_2400 },
    Asrv = "asr" [D, N, M] { bits: 0x1ac0_2800 },
    Rorv = "ror" [D, N, M] { bits: 0x1ac0_2c00 },
    Sxtb = "sxtb" [D, WN] { bits: 0x1300_1c00, wide: BOTH },
    Sxth = "sxth" [D, WN] { bits: 0x1300_3c00, wide: BOTH },
    Sxtw = "sxtw" [XD, WN] { bits: 0x9340_7c00, wide: 0 },
    Rev = "rev" [D, N] { bits: 0x5ac0_0800, wide: 1 << 31 | 1 << 10 },
    Rbit = "rbit" [D, N] { bits: 0x5ac0_0000 },
    Clz = "clz" [D, N] { bits: 0x5ac0_1000 },
    Mul = "mul" [D, N, M] { bits: 0x1b00_7c00 },
    Madd = "madd" [D, N, M, A] { bits: 0x1b00_0000 },
    Msub = "msub" [D, N, M, A] { bits: 0x1b00_8000 },
    Smull = "smull" [XD, WN, WM] { bits: 0x9b20_7c00, wide: 0 },
    Umull = "umull" [XD, WN, WM] { bits: 0x9ba0_7c00, wide: 0 },
    Smaddl = "smaddl" [XD, WN, WM, A.sized(Double)] { bits: 0x9b20_0000, wide: 0 },
    Umaddl = "umaddl" [XD, WN, WM, A.sized(Double)] { bits: 0x9ba0_0000, wide: 0 },
    Smulh = "smulh" [XD, XN, M.sized(Double)] { bits: 0x9b40_7c00, wide: 0 },
    Umulh = "umulh" [XD, XN, M.sized(Double)] { bits: 0x9bc0_7c00, wide: 0 },
    Udiv = "udiv" [D, N, M] { bits: 0x1ac0_0800 },
    Sdiv = "sdiv" [D, N, M] { bits: 0x1ac0_0c00 },
    Csel = "csel" [D, N, M] { format: Select, bits: 0x1a80_0000, flags: Reads },
    Csinc = "csinc" [D, N, M] { format: Select, bits: 0x1a80_0400, flags: Reads },
    Csinv = "csinv" [D, N, M] { format: Select, bits: 0x5a80_0000, flags: Reads },
    Csneg = "csneg" [D, N, M] { format: Select, bits: 0x5a80_0400, flags: Reads },
    Cset = "cset" [D] { format: Set, bits: 0x1a9f_07e0, flags: Reads },
    Csetm = "csetm" [D] { format: Set, bits: 0x5a9f_03e0, flags: Reads },
    Ccmn = "ccmn" [N] { format: ConditionalCompare, bits: 0x3a40_0000, flags: Updates },
    Ccmp = "ccmp" [N] { format: ConditionalCompare, bits: 0x7a40_0000, flags: Updates },
    Ldrb = "ldrb" [D.sized(Word)] { format: BYTE, bits: 0x3940_0000, wide: 0 },
    Ldrh = "ldrh" [D.sized(Word)] { format: HALF, bits: 0x7940_0000, wide: 0 },
    Ldr = "ldr" [D] { format: WHOLE, bits: 0xb940_0000, wide: 1 << 30 },
    Ldrsb = "ldrsb" [D] { format: BYTE, bits: 0x39c0_0000, wide: 1 << 22 },
    Ldrsh = "ldrsh" [D] { format: HALF, bits: 0x79c0_0000, wide: 1 << 22 },
    Ldrsw = "ldrsw" [XD] { format: Access { scale: Some(2) }, bits: 0xb980_0000, wide: 0 },
    Strb = "strb" [T.sized(Word)] { format: BYTE, bits: 0x3900_0000, wide: 0 },
    Strh = "strh" [T.sized(Word)] { format: HALF, bits: 0x7900_0000, wide: 0 },
    Str = "str" [T] { format: WHOLE, bits: 0xb900_0000, wide: 1 << 30 },
    Ldp = "ldp" [D, D2] { format: Pair, bits: 0x2940_0000 },
    Stp = "stp" [T, A] { format: Pair, bits: 0x2900_0000 },
    Ldar = "ldar" [D] { format: Ordered, bits: 0x08df_fc00, wide: 1 << 30 },
    Ldxr = "ldxr" [D] { format: Ordered, bits: 0x085f_7c00, wide: 1 << 30 },
    Ldaxr = "ldaxr" [D] { format: Ordered, bits: 0x085f_fc00, wide: 1 << 30 },
    Stlr = "stlr" [T] { format: Ordered, bits: 0x089f_fc00, wide: 1 << 30 },
    Stxr = "stxr" [STATUS, T] { format: Ordered, bits: 0x0800_7c00, wide: 1 << 30 },
    Stlxr = "stlxr" [STATUS, T] { format: Ordered, bits: 0x0800_fc00, wide: 1 << 30 },
    DmbAll = "dmb" [] { format: Text("ish"), bits: 0xd503_3bbf, wide: 0 },
    DmbLoads = "dmb" [] { format: Text("ishld"), bits: 0xd503_39bf, wide: 0 },
    Adrp = "adrp" [XD] { format: Linked, bits: 0x9000_0000, wide: 0 },
    /// The register becomes the address of this instruction.
    AdrHere = "adr" [XD] { format: Text("."), bits: 0x1000_0000, wide: 0 },
    ReadThreadPointer = "mrs" [XD] { format: Text("tpidr_el0"), bits: 0xd53b_d040, wide: 0 },
    Blr = "blr" [XN] { bits: 0xd63f_0000, wide: 0, flags: Writes },
    Br = "br" [XN] { bits: 0xd61f_0000, wide: 0 },
    Bl = "bl" [] { format: Linked, bits: 0x9400_0000, wide: 0, flags: Writes },
    JumpToSymbol = "b" [] { format: Linked, bits: 0x1400_0000, wide: 0 },
    Jump = "b" [] { format: ToLabel { bits: 26 }, bits: 0x1400_0000, wide: 0 },
    Branch = "b." [] { format: ToLabel { bits: 19 }, bits: 0x5400_0000, wide: 0, flags: Reads },
    Cbz = "cbz" [T] { format: ToLabel { bits: 19 }, bits: 0x3400_0000 },
    Cbnz = "cbnz" [T] { format: ToLabel { bits: 19 }, bits: 0x3500_0000 },
    /// Its size is that of the smallest register that has the bit.
    Tbz = "tbz" [T] { format: ToLabel { bits: 14 }, bits: 0x3600_0000 },
    Tbnz = "tbnz" [T] { format: ToLabel { bits: 14 }, bits: 0x3700_0000 },
    Ret = "ret" [] { bits: 0xd65f_03c0, wide: 0 },
    Brk = "brk" [] { format: Text("#1000"), bits: 0xd420_7d00, wide: 0 },
    Nop = "nop" [] { bits: 0xd503_201f, wide: 0 },

    LdrFloat = "ldr" [FD] { format: WHOLE, bits: 0xbd40_0000, wide: 1 << 30 },
    StrFloat = "str" [FT] { format: WHOLE, bits: 0xbd00_0000, wide: 1 << 30 },
    LdpFloat = "ldp" [FD, D2.float()] { format: Pair, bits: 0x2d40_0000, wide: 1 << 30 },
    StpFloat = "stp" [FT, A.float()] { format: Pair, bits: 0x2d00_0000, wide: 1 << 30 },
    LdrVector = "ldr" [FD.sized(Vector)] { format: WHOLE, bits: 0x3dc0_0000, wide: 0 },
    StrVector = "str" [FT.sized(Vector)] { format: WHOLE, bits: 0x3d80_0000, wide: 0 },
    LdpVector = "ldp" [FD.sized(Vector), D2.float().sized(Vector)] { format: Pair, bits: 0xad40_0000, wide: 0 },
    StpVector = "stp" [FT.sized(Vector), A.float().sized(Vector)] { format: Pair, bits: 0xad00_0000, wide: 0 },
    MovVector = "mov" [FD, FN] { format: WholeCopy, bits: 0x4ea0_1c00, wide: 0 },
    ClearFloat = "movi" [FD.sized(Double)] { format: Text("#0"), bits: 0x2f00_e400, wide: 0 },
    FmovImmediate = "fmov" [FD] { format: FloatImmediate, bits: 0x1e20_1000, wide: PRECISION },
    MovToFloat = "fmov" [FD, N] { bits: 0x1e27_0000, wide: BOTH },
    MovFromFloat = "fmov" [D, FN] { bits: 0x1e26_0000, wide: BOTH },
    Fabs = "fabs" [FD, FN] { bits: 0x1e20_c000, wide: PRECISION },
    Fneg = "fneg" [FD, FN] { bits: 0x1e21_4000, wide: PRECISION },
    Fsqrt = "fsqrt" [FD, FN] { bits: 0x1e21_c000, wide: PRECISION },
    Frintn = "frintn" [FD, FN] { bits: 0x1e24_4000, wide: PRECISION },
    Frintp = "frintp" [FD, FN] { bits: 0x1e24_c000, wide: PRECISION },
    Frintm = "frintm" [FD, FN] { bits: 0x1e25_4000, wide: PRECISION },
    Frintz = "frintz" [FD, FN] { bits: 0x1e25_c000, wide: PRECISION },
    Fmax = "fmax" [FD, FN, FM] { bits: 0x1e20_4800, wide: PRECISION },
    Fmin = "fmin" [FD, FN, FM] { bits: 0x1e20_5800, wide: PRECISION },
    Fmul = "fmul" [FD, FN, FM] { bits: 0x1e20_0800, wide: PRECISION },
    Fdiv = "fdiv" [FD, FN, FM] { bits: 0x1e20_1800, wide: PRECISION },
    Fadd = "fadd" [FD, FN, FM] { bits: 0x1e20_2800, wide: PRECISION },
    Fsub = "fsub" [FD, FN, FM] { bits: 0x1e20_3800, wide: PRECISION },
    Fmadd = "fmadd" [FD, FN, FM, FA] { bits: 0x1f00_0000, wide: PRECISION },
    Fmsub = "fmsub" [FD, FN, FM, FA] { bits: 0x1f00_8000, wide: PRECISION },
    Fnmsub = "fnmsub" [FD, FN, FM, FA] { bits: 0x1f20_8000, wide: PRECISION },
    Fcsel = "fcsel" [FD, FN, FM] { format: Select, bits: 0x1e20_0c00, wide: PRECISION, flags: Reads },
    Fcmp = "fcmp" [FN, FM] { bits: 0x1e20_2000, wide: PRECISION, flags: Writes },
    FcmpZero = "fcmp" [FN] { format: Text("#0.0"), bits: 0x1e20_2008, wide: PRECISION, flags: Writes },
    Promote = "fcvt" [FD.sized(Double), FN.sized(Word)] { bits: 0x1e22_c000, wide: 0 },
    Demote = "fcvt" [FD.sized(Word), FN.sized(Double)] { bits: 0x1e62_4000, wide: 0 },
    // The size of a conversion is that of its integer.
    SignedToSingle = "scvtf" [FD.sized(Word), N] { bits: 0x1e22_0000 },
    SignedToDouble = "scvtf" [FD.sized(Double), N] { bits: 0x1e62_0000 },
    UnsignedToSingle = "ucvtf" [FD.sized(Word), N] { bits: 0x1e23_0000 },
    UnsignedToDouble = "ucvtf" [FD.sized(Double), N] { bits: 0x1e63_0000 },
    SingleToSigned = "fcvtzs" [D, FN.sized(Word)] { bits: 0x1e38_0000 },
    DoubleToSigned = "fcvtzs" [D, FN.sized(Double)] { bits: 0x1e78_0000 },
    SingleToUnsigned = "fcvtzu" [D, FN.sized(Word)] { bits: 0x1e39_0000 },
    DoubleToUnsigned = "fcvtzu" [D, FN.sized(Double)] { bits: 0x1e79_0000 },

    AndLanes = "and" [VD, VN, VM] { format: BYTES, bits: 0x4e20_1c00, wide: 0 },
    OrrLanes = "orr" [VD, VN, VM] { format: BYTES, bits: 0x4ea0_1c00, wide: 0 },
    EorLanes = "eor" [VD, VN, VM] { format: BYTES, bits: 0x6e20_1c00, wide: 0 },
    MvnLanes = "mvn" [VD, VN] { format: BYTES, bits: 0x6e20_5800, wide: 0 },
    Cnt = "cnt" [VD, VN] { format: BYTES, bits: 0x4e20_5800, wide: 0 },
    Bsl = "bsl" [VKEPT, VN, VM] { format: BYTES, bits: 0x6e60_1c00, wide: 0 },
    Bit = "bit" [VKEPT, VN, VM] { format: BYTES, bits: 0x6ea0_1c00, wide: 0 },
    AddLanes = "add" [VD, VN, VM] { format: INTS, bits: 0x4e20_8400, wide: 0 },
    SubLanes = "sub" [VD, VN, VM] { format: INTS, bits: 0x6e20_8400, wide: 0 },
    Cmeq = "cmeq" [VD, VN, VM] { format: INTS, bits: 0x6e20_8c00, wide: 0 },
    Cmgt = "cmgt" [VD, VN, VM] { format: INTS, bits: 0x4e20_3400, wide: 0 },
    Cmge = "cmge" [VD, VN, VM] { format: INTS, bits: 0x4e20_3c00, wide: 0 },
    Cmhi = "cmhi" [VD, VN, VM] { format: INTS, bits: 0x6e20_3400, wide: 0 },
    Cmhs = "cmhs" [VD, VN, VM] { format: INTS, bits: 0x6e20_3c00, wide: 0 },
    Sshl = "sshl" [VD, VN, VM] { format: INTS, bits: 0x4e20_4400, wide: 0 },
    Ushl = "ushl" [VD, VN, VM] { format: INTS, bits: 0x6e20_4400, wide: 0 },
    Uzp1 = "uzp1" [VD, VN, VM] { format: INTS, bits: 0x4e00_1800, wide: 0 },
    Uzp2 = "uzp2" [VD, VN, VM] { format: INTS, bits: 0x4e00_5800, wide: 0 },
    Zip1 = "zip1" [VD, VN, VM] { format: INTS, bits: 0x4e00_3800, wide: 0 },
    Zip2 = "zip2" [VD, VN, VM] { format: INTS, bits: 0x4e00_7800, wide: 0 },
    Trn1 = "trn1" [VD, VN, VM] { format: INTS, bits: 0x4e00_2800, wide: 0 },
    Trn2 = "trn2" [VD, VN, VM] { format: INTS, bits: 0x4e00_6800, wide: 0 },
    Ext = "ext" [VD, VN, VM] { format: Lanes(LaneField::Window), bits: 0x6e00_0000, wide: 0 },
    Tbl = "tbl" [VD, TABLE, VM] { format: BYTES, bits: 0x4e00_0000, wide: 0 },
    Tbx = "tbx" [VKEPT, TABLE, VM] { format: BYTES, bits: 0x4e00_1000, wide: 0 },
    Rev16 = "rev16" [VD, VN] { format: BYTES, bits: 0x4e20_1800, wide: 0 },
    Rev32 = "rev32" [VD, VN] { format: Lanes(LaneField::Int { widest: 1 }), bits: 0x6e20_0800, wide: 0 },
    Rev64 = "rev64" [VD, VN] { format: NARROW_INTS, bits: 0x4e20_0800, wide: 0 },
    Sqadd = "sqadd" [VD, VN, VM] { format: INTS, bits: 0x4e20_0c00, wide: 0 },
    Uqadd = "uqadd" [VD, VN, VM] { format: INTS, bits: 0x6e20_0c00, wide: 0 },
    Sqsub = "sqsub" [VD, VN, VM] { format: INTS, bits: 0x4e20_2c00, wide: 0 },
    Uqsub = "uqsub" [VD, VN, VM] { format: INTS, bits: 0x6e20_2c00, wide: 0 },
    Addp = "addp" [VD, VN, VM] { format: INTS, bits: 0x4e20_bc00, wide: 0 },
    Urhadd = "urhadd" [VD, VN, VM] { format: NARROW_INTS, bits: 0x6e20_1400, wide: 0 },
    Sqrdmulh = "sqrdmulh" [VD, VN, VM] { format: Lanes(LaneField::Middle), bits: 0x6e20_b400, wide: 0 },
    Saddlp = "saddlp" [WIDER, VN] { format: NARROW_INTS, bits: 0x4e20_2800, wide: 0 },
    Uaddlp = "uaddlp" [WIDER, VN] { format: NARROW_INTS, bits: 0x6e20_2800, wide: 0 },
    Sqxtn = "sqxtn" [LOW_D, WIDER_N] { format: NARROW_INTS, bits: 0x0e21_4800, wide: 0 },
    Sqxtun = "sqxtun" [LOW_D, WIDER_N] { format: NARROW_INTS, bits: 0x2e21_2800, wide: 0 },
    Sqxtn2 = "sqxtn2" [VKEPT, WIDER_N] { format: NARROW_INTS, bits: 0x4e21_4800, wide: 0 },
    Sqxtun2 = "sqxtun2" [VKEPT, WIDER_N] { format: NARROW_INTS, bits: 0x6e21_2800, wide: 0 },
    Abs = "abs" [VD, VN] { format: INTS, bits: 0x4e20_b800, wide: 0 },
    NegLanes = "neg" [VD, VN] { format: INTS, bits: 0x6e20_b800, wide: 0 },
    MulLanes = "mul" [VD, VN, VM] { format: NARROW_INTS, bits: 0x4e20_9c00, wide: 0 },
    Smax = "smax" [VD, VN, VM] { format: NARROW_INTS, bits: 0x4e20_6400, wide: 0 },
    Smin = "smin" [VD, VN, VM] { format: NARROW_INTS, bits: 0x4e20_6c00, wide: 0 },
    Umax = "umax" [VD, VN, VM] { format: NARROW_INTS, bits: 0x6e20_6400, wide: 0 },
    Umin = "umin" [VD, VN, VM] { format: NARROW_INTS, bits: 0x6e20_6c00, wide: 0 },
    Mla = "mla" [VKEPT, VN, VM] { format: NARROW_INTS, bits: 0x4e20_9400, wide: 0 },
    SmullLanes = "smull" [WIDER, LOW_N, LOW_M] { format: NARROW_INTS, bits: 0x0e20_c000, wide: 0 },
    UmullLanes = "umull" [WIDER, LOW_N, LOW_M] { format: NARROW_INTS, bits: 0x2e20_c000, wide: 0 },
    Smull2 = "smull2" [WIDER, VN, VM] { format: NARROW_INTS, bits: 0x4e20_c000, wide: 0 },
    Umull2 = "umull2" [WIDER, VN, VM] { format: NARROW_INTS, bits: 0x6e20_c000, wide: 0 },
    Addv = "addv" [FD, VN] { format: NARROW_INTS, bits: 0x4e31_b800, wide: 0 },
    Smaxv = "smaxv" [FD, VN] { format: NARROW_INTS, bits: 0x4e30_a800, wide: 0 },
    Sminv = "sminv" [FD, VN] { format: NARROW_INTS, bits: 0x4e31_a800, wide: 0 },
    Umaxv = "umaxv" [FD, VN] { format: NARROW_INTS, bits: 0x6e30_a800, wide: 0 },
    Uminv = "uminv" [FD, VN] { format: NARROW_INTS, bits: 0x6e31_a800, wide: 0 },
    Shl = "shl" [VD, VN] { format: Lanes(LaneField::Left { widest: 3 }), bits: 0x4f00_5400, wide: 0 },
    Sshr = "sshr" [VD, VN] { format: Lanes(LaneField::Right), bits: 0x4f00_0400, wide: 0 },
    Ushr = "ushr" [VD, VN] { format: Lanes(LaneField::Right), bits: 0x6f00_0400, wide: 0 },
    Sshll = "sshll" [WIDER, LOW_N] { format: WIDENING, bits: 0x0f00_a400, wide: 0 },
    Ushll = "ushll" [WIDER, LOW_N] { format: WIDENING, bits: 0x2f00_a400, wide: 0 },
    Sshll2 = "sshll2" [WIDER, VN] { format: WIDENING, bits: 0x4f00_a400, wide: 0 },
    Ushll2 = "ushll2" [WIDER, VN] { format: WIDENING, bits: 0x6f00_a400, wide: 0 },
    FaddLanes = "fadd" [VD, VN, VM] { format: FLOATS, bits: 0x4e20_d400, wide: 0 },
    FsubLanes = "fsub" [VD, VN, VM] { format: FLOATS, bits: 0x4ea0_d400, wide: 0 },
    FmulLanes = "fmul" [VD, VN, VM] { format: FLOATS, bits: 0x6e20_dc00, wide: 0 },
    FdivLanes = "fdiv" [VD, VN, VM] { format: FLOATS, bits: 0x6e20_fc00, wide: 0 },
    Fcmeq = "fcmeq" [VD, VN, VM] { format: FLOATS, bits: 0x4e20_e400, wide: 0 },
    Fcmge = "fcmge" [VD, VN, VM] { format: FLOATS, bits: 0x6e20_e400, wide: 0 },
    Fcmgt = "fcmgt" [VD, VN, VM] { format: FLOATS, bits: 0x6ea0_e400, wide: 0 },
    Fmla = "fmla" [VKEPT, VN, VM] { format: FLOATS, bits: 0x4e20_cc00, wide: 0 },
    Fmls = "fmls" [VKEPT, VN, VM] { format: FLOATS, bits: 0x4ea0_cc00, wide: 0 },
    FnegLanes = "fneg" [VD, VN] { format: FLOATS, bits: 0x6ea0_f800, wide: 0 },
    FabsLanes = "fabs" [VD, VN] { format: FLOATS, bits: 0x4ea0_f800, wide: 0 },
    FsqrtLanes = "fsqrt" [VD, VN] { format: FLOATS, bits: 0x6ea1_f800, wide: 0 },
    FminLanes = "fmin" [VD, VN, VM] { format: FLOATS, bits: 0x4ea0_f400, wide: 0 },
    FmaxLanes = "fmax" [VD, VN, VM] { format: FLOATS, bits: 0x4e20_f400, wide: 0 },
    FrintnLanes = "frintn" [VD, VN] { format: FLOATS, bits: 0x4e21_8800, wide: 0 },
    FrintmLanes = "frintm" [VD, VN] { format: FLOATS, bits: 0x4e21_9800, wide: 0 },
    FrintpLanes = "frintp" [VD, VN] { format: FLOATS, bits: 0x4ea1_8800, wide: 0 },
    FrintzLanes = "frintz" [VD, VN] { format: FLOATS, bits: 0x4ea1_9800, wide: 0 },
    Fcvtl = "fcvtl" [WIDER, LOW_N] { format: SINGLES, bits: 0x0e61_7800, wide: 0 },
    Fcvtl2 = "fcvtl2" [WIDER, VN] { format: SINGLES, bits: 0x4e61_7800, wide: 0 },
    Fcvtn = "fcvtn" [LOW_D, WIDER_N] { format: SINGLES, bits: 0x0e61_6800, wide: 0 },
    Fcvtn2 = "fcvtn2" [VKEPT, WIDER_N] { format: SINGLES, bits: 0x4e61_6800, wide: 0 },
    Scvtf = "scvtf" [VD, VN] { format: FLOATS, bits: 0x4e21_d800, wide: 0 },
    Ucvtf = "ucvtf" [VD, VN] { format: FLOATS, bits: 0x6e21_d800, wide: 0 },
    Fcvtzs = "fcvtzs" [VD, VN] { format: FLOATS, bits: 0x4ea1_b800, wide: 0 },
    Fcvtzu = "fcvtzu" [VD, VN] { format: FLOATS, bits: 0x6ea1_b800, wide: 0 },
    DupInt = "dup" [VD, N] { format: POSITION, bits: 0x4e00_0c00, wide: 0 },
    DupLane = "dup" [VD, N.viewed(View::Lane)] { format: POSITION, bits: 0x4e00_0400, wide: 0 },
    ExtractFloat = "dup" [FD, N.viewed(View::Lane)] { format: POSITION, bits: 0x5e00_0400, wide: 0 },
    ExtractInt = "umov" [D, N.viewed(View::Lane)] { format: POSITION, bits: 0x0e00_3c00, wide: 0 },
    InsertInt = "ins" [KEPT.viewed(View::Lane), N] { format: POSITION, bits: 0x4e00_1c00, wide: 0 },
    InsertFloat = "ins" [KEPT.viewed(View::Lane), N.viewed(View::FirstLane)] { format: POSITION, bits: 0x6e00_0400, wide: 0 },

    /// Does nothing, and takes no room.
    Nothing = "" [] { format: Pseudo },
    /// The register becomes the immediate.
    Constant = "" [D] { format: Pseudo },
    /// The register becomes the immediate's bits, by way of an integer register.
    FloatConstant = "" [FD] { format: Pseudo },
    /// Each half of the register becomes the immediate, by way of an integer register.
    VectorConstant = "" [FD] { format: Pseudo },
    /// The register becomes the literal that the tail names.
    LoadLiteral = "" [FD] { format: Pseudo },
    /// The register becomes the address in the tail, which is a place in the frame or an address near the code.
    Address = "" [XD] { format: Pseudo },
    /// The register becomes a symbol's address from the global offset table, plus the offset.
    FarAddress = "" [XD] { format: Pseudo },
    /// The register becomes the distance from the thread pointer to the data in the tail, by its relocation's model.
    ThreadOffset = "" [XD] { format: Pseudo, flags: Writes },
    /// Copies the immediate's number of bytes, a multiple of 16, to the first address from the second.
    CopyLoop = "" [FD, XN, M] { format: Pseudo },
    /// Changes the memory at the address by the last register, and gives the old value.
    UpdateLoop = "" [D, XN, M] { format: Pseudo, flags: Writes },
    /// Writes the last register to the address if that holds the one before it, and gives the old value.
    CompareExchangeLoop = "" [D, XN, M, A] { format: Pseudo, flags: Writes },
    /// Moves the stack pointer down by a size, and gives the address of the new memory. The immediate aligns it.
    Allocate = "" [XD, XN] { format: Pseudo, flags: Writes },
    /// Moves the stack pointer back to where it was after the allocation whose address is in the register.
    Release = "" [XN] { format: Pseudo },
}

impl Op {
    #[inline]
    pub fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }
}
