//! The instructions: one row for each mnemonic, which the encoder and both printers read.

mod operands;

pub use operands::*;

use tinsmith_ir::Type;

/// The width of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Size {
    Byte,
    Word,
    Long,
    Quad,
    Vector,
    /// 32 bytes.
    WideVector,
}

impl Size {
    #[inline]
    pub fn of(ty: Type) -> Self {
        match ty {
            Type::I8 => Self::Byte,
            Type::I16 => Self::Word,
            Type::I32 | Type::F32 => Self::Long,
            _ if ty.is_vector() => Self::of_vector(ty.bytes()),
            _ => Self::Quad,
        }
    }

    #[inline]
    pub fn of_vector(bytes: u32) -> Self {
        if bytes == 16 { Self::Vector } else { Self::WideVector }
    }

    /// The size in which registers of this type are worked on. Narrower writes would depend on the old contents.
    #[inline]
    pub fn in_register(ty: Type) -> Self {
        Self::of(ty).max(Self::Long)
    }

    pub fn bytes(self) -> u32 {
        1 << self as u32
    }
}

tinsmith_machine::conditions! {
    Overflow = "o", NoOverflow = "no",
    Below = "b" for Ult, AboveOrEqual = "ae" for Uge,
    Equal = "e" for Eq, NotEqual = "ne" for Ne,
    BelowOrEqual = "be" for Ule, Above = "a" for Ugt,
    Sign = "s", NoSign = "ns",
    Parity = "p", NoParity = "np",
    Less = "l" for Slt, GreaterOrEqual = "ge" for Sge,
    LessOrEqual = "le" for Sle, Greater = "g" for Sgt,
    // A NaN sets the zero flag too, so float equality takes two tests. These are expanded before encoding.
    FloatEqual = "", FloatNotEqual = "",
}

/// How a mnemonic is encoded. A `digit` fills the register field of the ModRM byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// `add` and its kin, in any shape of two operands.
    Arithmetic { digit: u8 },
    /// `mov`, in any shape of two operands.
    Move,
    /// `test`, with a register or an immediate.
    Test,
    /// A shift by an immediate, or with no second operand by `cl`.
    Shift { digit: u8 },
    /// One operand, in the group of opcode F7.
    Unary { digit: u8 },
    /// Two operands of one size.
    Binary { opcode: &'static [u8] },
    /// Changes memory by a register, atomically. `xchg` does so with no `lock` prefix.
    Atomic { opcode: &'static [u8], has_prefix: bool },
    /// A register from a narrower operand.
    Extend { opcode: &'static [u8], from: Size },
    /// A register from an operand times an immediate.
    MultiplyImmediate,
    /// Two operands, with the condition added to the opcode.
    ConditionalMove,
    /// One byte-sized operand, with the condition added to the opcode.
    SetFromCondition,
    /// A register whose number is added to the opcode. `is_wide` if it takes 64 bits with no prefix.
    InOpcode { opcode: &'static [u8], is_wide: bool },
    /// A call or a jump through an operand.
    Indirect { digit: u8 },
    /// A call or a jump to a symbol.
    ToSymbol { opcode: u8 },
    /// A jump to a label. `is_conditional` adds the condition to the opcode.
    ToLabel { is_conditional: bool },
    /// An SSE operation whose memory operand has the size `memory`. Stores have the opcode after that of loads.
    Sse { prefix: Option<u8>, opcode: u8, memory: Size },
    /// An SSE operation with an integer operand of the instruction's size. Without `memory`, that is the one which can be in memory.
    SseWithInt { prefix: u8, opcode: u8, memory: Option<Size> },
    /// An operation on vectors, or one from a later extension.
    Extended(Encoding),
    /// These bytes, and no operands.
    Bytes(&'static [u8]),
    /// `pseudo.rs` replaces it.
    Pseudo,
}

/// The parts of an instruction in [`Format::Extended`]. It has an immediate byte if its shape says so.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding {
    pub prefix: Option<u8>,
    pub opcode: &'static [u8],
    pub digit: Option<u8>,
    /// Where the register of the VEX prefix stands among the operands, if there is one.
    pub extra: Option<u8>,
    /// The W bit, unless that tells 64 bits from 32.
    pub is_wide: Option<bool>,
    /// The size of the operand that can be in memory, where that is not the instruction's.
    pub source: Option<Size>,
    /// Whether it is on vector registers, so that its VEX form has a `v` before its name.
    pub is_sse: bool,
    /// Whether `reg` is a 32-bit integer register all the same.
    pub has_int_reg: bool,
}

/// An SSE operation on two vectors.
const fn lanewise(prefix: Option<u8>, opcode: &'static [u8]) -> Encoding {
    Encoding {
        prefix,
        opcode,
        digit: None,
        extra: Some(1),
        is_wide: Some(false),
        source: None,
        is_sse: true,
        has_int_reg: false,
    }
}

const fn on_integers(prefix: Option<u8>, opcode: &'static [u8], extra: Option<u8>) -> Encoding {
    Encoding { extra, is_wide: None, is_sse: false, ..lanewise(prefix, opcode) }
}

/// What an instruction does with the condition flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlagUse {
    Keeps,
    Reads,
    Destroys,
    /// Sets the zero and sign flags by its result.
    Reports,
    /// Reads them, and then destroys them.
    Updates,
}

pub struct Row {
    /// The mnemonic in Intel syntax.
    pub name: &'static str,
    /// The mnemonic in AT&T syntax, before its size suffix.
    pub att_name: &'static str,
    pub format: Format,
    pub flags: FlagUse,
}

macro_rules! instructions {
    ($($(#[$doc:meta])* $op:ident = $name:literal $(| $att_name:literal)? { format: $format:expr, flags: $flags:ident },)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Op { $($(#[$doc])* $op,)* }

        impl Op {
            #[cfg(test)]
            pub const ALL: &[Self] = &[$(Self::$op,)*];
        }

        const ROWS: &[Row] = {
            use Format::*;
            use Size::*;
            const fn single(opcode: u8) -> Format { Sse { prefix: Some(0xf3), opcode, memory: Long } }
            const fn double(opcode: u8) -> Format { Sse { prefix: Some(0xf2), opcode, memory: Quad } }
            const fn packed(opcode: u8) -> Format { Sse { prefix: None, opcode, memory: Vector } }
            const fn singles(opcode: &'static [u8]) -> Format { Extended(lanewise(None, opcode)) }
            /// Integers and doubles share a prefix.
            const fn lanes(opcode: &'static [u8]) -> Format { Extended(lanewise(Some(0x66), opcode)) }
            const fn unary(prefix: Option<u8>, opcode: &'static [u8]) -> Format {
                Extended(Encoding { extra: None, ..lanewise(prefix, opcode) })
            }
            /// The operand that can be in memory is at most 16 bytes, even beside a wide vector.
            const fn with_half(opcode: &'static [u8]) -> Format { converted(Some(0x66), opcode) }
            const fn rounding(opcode: &'static [u8], source: Size) -> Format {
                Extended(Encoding { source: Some(source), ..lanewise(Some(0x66), opcode) })
            }
            const fn converted(prefix: Option<u8>, opcode: &'static [u8]) -> Format {
                Extended(Encoding { extra: None, source: Some(Vector), ..lanewise(prefix, opcode) })
            }
            const fn to_integer(prefix: Option<u8>, opcode: &'static [u8]) -> Format {
                Extended(Encoding { extra: None, has_int_reg: true, ..lanewise(prefix, opcode) })
            }
            /// The operand that can be in memory is a register of the size `scalar`, which gives or takes one lane.
            const fn one_lane(opcode: &'static [u8], scalar: Size, extra: Option<u8>) -> Format {
                let (is_wide, source) = (Some(matches!(scalar, Quad)), Some(scalar));
                Extended(Encoding { extra, is_wide, source, ..lanewise(Some(0x66), opcode) })
            }
            const fn count(opcode: &'static [u8]) -> Format { Extended(on_integers(Some(0xf3), opcode, None)) }
            /// The register in the VEX prefix is a count.
            const fn counted(prefix: Option<u8>, opcode: &'static [u8]) -> Format {
                Extended(on_integers(prefix, opcode, Some(2)))
            }
            const fn fused(opcode: &'static [u8], is_double: bool, source: Option<Size>) -> Format {
                Extended(Encoding { is_wide: Some(is_double), source, ..lanewise(Some(0x66), opcode) })
            }
            const fn shift_by_register(opcode: &'static [u8]) -> Format {
                Extended(Encoding { source: Some(Vector), ..lanewise(Some(0x66), opcode) })
            }
            const fn shift_by_immediate(opcode: &'static [u8], digit: u8) -> Format {
                Extended(Encoding { digit: Some(digit), extra: Some(0), ..lanewise(Some(0x66), opcode) })
            }
            &[$(Row { name: $name, att_name: [$($att_name,)? $name][0], format: $format, flags: FlagUse::$flags },)*]
        };
    };
}

instructions! {
    Add = "add" { format: Arithmetic { digit: 0 }, flags: Reports },
    Or = "or" { format: Arithmetic { digit: 1 }, flags: Reports },
    Adc = "adc" { format: Arithmetic { digit: 2 }, flags: Updates },
    Sbb = "sbb" { format: Arithmetic { digit: 3 }, flags: Updates },
    And = "and" { format: Arithmetic { digit: 4 }, flags: Reports },
    Sub = "sub" { format: Arithmetic { digit: 5 }, flags: Reports },
    Xor = "xor" { format: Arithmetic { digit: 6 }, flags: Reports },
    Cmp = "cmp" { format: Arithmetic { digit: 7 }, flags: Destroys },
    Mov = "mov" { format: Move, flags: Keeps },
    Test = "test" { format: Test, flags: Destroys },
    Rol = "rol" { format: Shift { digit: 0 }, flags: Destroys },
    Ror = "ror" { format: Shift { digit: 1 }, flags: Destroys },
    Shl = "shl" { format: Shift { digit: 4 }, flags: Destroys },
    Shr = "shr" { format: Shift { digit: 5 }, flags: Destroys },
    Sar = "sar" { format: Shift { digit: 7 }, flags: Destroys },
    Not = "not" { format: Unary { digit: 2 }, flags: Keeps },
    Neg = "neg" { format: Unary { digit: 3 }, flags: Reports },
    MulWide = "mul" { format: Unary { digit: 4 }, flags: Destroys },
    ImulWide = "imul" { format: Unary { digit: 5 }, flags: Destroys },
    Div = "div" { format: Unary { digit: 6 }, flags: Destroys },
    Idiv = "idiv" { format: Unary { digit: 7 }, flags: Destroys },
    Imul = "imul" { format: Binary { opcode: &[0x0f, 0xaf] }, flags: Destroys },
    ImulImmediate = "imul" { format: MultiplyImmediate, flags: Destroys },
    Lea = "lea" { format: Binary { opcode: &[0x8d] }, flags: Keeps },
    Bt = "bt" { format: Binary { opcode: &[0x0f, 0xa3] }, flags: Destroys },
    Bsf = "bsf" { format: Binary { opcode: &[0x0f, 0xbc] }, flags: Destroys },
    Bsr = "bsr" { format: Binary { opcode: &[0x0f, 0xbd] }, flags: Destroys },
    Popcnt = "popcnt" { format: count(&[0x0f, 0xb8]), flags: Destroys },
    Tzcnt = "tzcnt" { format: count(&[0x0f, 0xbc]), flags: Destroys },
    Lzcnt = "lzcnt" { format: count(&[0x0f, 0xbd]), flags: Destroys },
    MovzxByte = "movzx" | "movzb" { format: Extend { opcode: &[0x0f, 0xb6], from: Byte }, flags: Keeps },
    MovzxWord = "movzx" | "movzw" { format: Extend { opcode: &[0x0f, 0xb7], from: Word }, flags: Keeps },
    MovsxByte = "movsx" | "movsb" { format: Extend { opcode: &[0x0f, 0xbe], from: Byte }, flags: Keeps },
    MovsxWord = "movsx" | "movsw" { format: Extend { opcode: &[0x0f, 0xbf], from: Word }, flags: Keeps },
    MovsxLong = "movsxd" | "movsl" { format: Extend { opcode: &[0x63], from: Long }, flags: Keeps },
    Xchg = "xchg" { format: Atomic { opcode: &[0x87], has_prefix: false }, flags: Keeps },
    LockXadd = "lock xadd" { format: Atomic { opcode: &[0x0f, 0xc1], has_prefix: true }, flags: Destroys },
    LockCmpxchg = "lock cmpxchg" { format: Atomic { opcode: &[0x0f, 0xb1], has_prefix: true }, flags: Destroys },
    LockOr = "lock or" { format: Atomic { opcode: &[0x09], has_prefix: true }, flags: Destroys },
    LockAnd = "lock and" { format: Atomic { opcode: &[0x21], has_prefix: true }, flags: Destroys },
    LockXor = "lock xor" { format: Atomic { opcode: &[0x31], has_prefix: true }, flags: Destroys },
    Mfence = "mfence" { format: Bytes(&[0x0f, 0xae, 0xf0]), flags: Keeps },
    Cmov = "cmov" { format: ConditionalMove, flags: Reads },
    Set = "set" { format: SetFromCondition, flags: Reads },
    Push = "push" { format: InOpcode { opcode: &[0x50], is_wide: true }, flags: Keeps },
    Pop = "pop" { format: InOpcode { opcode: &[0x58], is_wide: true }, flags: Keeps },
    Bswap = "bswap" { format: InOpcode { opcode: &[0x0f, 0xc8], is_wide: false }, flags: Keeps },
    CallIndirect = "call" { format: Indirect { digit: 2 }, flags: Destroys },
    /// A sibling call through an operand.
    JumpOut = "jmp" { format: Indirect { digit: 4 }, flags: Keeps },
    JumpIndirect = "jmp" { format: Indirect { digit: 4 }, flags: Keeps },
    Call = "call" { format: ToSymbol { opcode: 0xe8 }, flags: Destroys },
    JumpToSymbol = "jmp" { format: ToSymbol { opcode: 0xe9 }, flags: Destroys },
    Jump = "jmp" { format: ToLabel { is_conditional: false }, flags: Keeps },
    Branch = "j" { format: ToLabel { is_conditional: true }, flags: Reads },
    Ret = "ret" { format: Bytes(&[0xc3]), flags: Keeps },
    Leave = "leave" { format: Bytes(&[0xc9]), flags: Keeps },
    Ud2 = "ud2" { format: Bytes(&[0x0f, 0x0b]), flags: Keeps },
    Cdq = "cdq" | "cltd" { format: Bytes(&[0x99]), flags: Keeps },
    Cqo = "cqo" | "cqto" { format: Bytes(&[0x48, 0x99]), flags: Keeps },
    RepMovsb = "rep movsb" { format: Bytes(&[0xf3, 0xa4]), flags: Keeps },
    RepStosb = "rep stosb" { format: Bytes(&[0xf3, 0xaa]), flags: Keeps },
    /// The linker recognizes a general-dynamic access by the prefixes of its two instructions.
    TlsArgumentPrefix = ".byte 0x66" { format: Bytes(&[0x66]), flags: Keeps },
    TlsCallPrefix = ".byte 0x66, 0x66, 0x48" { format: Bytes(&[0x66, 0x66, 0x48]), flags: Keeps },

    Movss = "movss" { format: single(0x10), flags: Keeps },
    Movsd = "movsd" { format: double(0x10), flags: Keeps },
    Movups = "movups" { format: packed(0x10), flags: Keeps },
    Movaps = "movaps" { format: packed(0x28), flags: Keeps },
    Sqrtss = "sqrtss" { format: single(0x51), flags: Keeps },
    Sqrtsd = "sqrtsd" { format: double(0x51), flags: Keeps },
    Andps = "andps" { format: packed(0x54), flags: Keeps },
    Orps = "orps" { format: packed(0x56), flags: Keeps },
    Xorps = "xorps" { format: packed(0x57), flags: Keeps },
    Addss = "addss" { format: single(0x58), flags: Keeps },
    Addsd = "addsd" { format: double(0x58), flags: Keeps },
    Mulss = "mulss" { format: single(0x59), flags: Keeps },
    Mulsd = "mulsd" { format: double(0x59), flags: Keeps },
    Cvtss2sd = "cvtss2sd" { format: single(0x5a), flags: Keeps },
    Cvtsd2ss = "cvtsd2ss" { format: double(0x5a), flags: Keeps },
    Subss = "subss" { format: single(0x5c), flags: Keeps },
    Subsd = "subsd" { format: double(0x5c), flags: Keeps },
    Minss = "minss" { format: single(0x5d), flags: Keeps },
    Minsd = "minsd" { format: double(0x5d), flags: Keeps },
    Divss = "divss" { format: single(0x5e), flags: Keeps },
    Divsd = "divsd" { format: double(0x5e), flags: Keeps },
    Maxss = "maxss" { format: single(0x5f), flags: Keeps },
    Maxsd = "maxsd" { format: double(0x5f), flags: Keeps },
    Roundss = "roundss" { format: rounding(&[0x0f, 0x3a, 0x0a], Long), flags: Keeps },
    Roundsd = "roundsd" { format: rounding(&[0x0f, 0x3a, 0x0b], Quad), flags: Keeps },
    Ucomiss = "ucomiss" { format: Sse { prefix: None, opcode: 0x2e, memory: Long }, flags: Destroys },
    Ucomisd = "ucomisd" { format: Sse { prefix: Some(0x66), opcode: 0x2e, memory: Quad }, flags: Destroys },
    Cvtsi2ss = "cvtsi2ss" { format: SseWithInt { prefix: 0xf3, opcode: 0x2a, memory: None }, flags: Keeps },
    Cvtsi2sd = "cvtsi2sd" { format: SseWithInt { prefix: 0xf2, opcode: 0x2a, memory: None }, flags: Keeps },
    Cvttss2si = "cvttss2si" { format: SseWithInt { prefix: 0xf3, opcode: 0x2c, memory: Some(Long) }, flags: Keeps },
    Cvttsd2si = "cvttsd2si" { format: SseWithInt { prefix: 0xf2, opcode: 0x2c, memory: Some(Quad) }, flags: Keeps },
    /// `movd` or `movq`, by its size.
    MovToFloat = "mov" { format: SseWithInt { prefix: 0x66, opcode: 0x6e, memory: None }, flags: Keeps },
    /// `movd` or `movq`, by its size.
    MovFromFloat = "mov" { format: SseWithInt { prefix: 0x66, opcode: 0x7e, memory: None }, flags: Keeps },

    Paddb = "paddb" { format: lanes(&[0x0f, 0xfc]), flags: Keeps },
    Paddw = "paddw" { format: lanes(&[0x0f, 0xfd]), flags: Keeps },
    Paddd = "paddd" { format: lanes(&[0x0f, 0xfe]), flags: Keeps },
    Paddq = "paddq" { format: lanes(&[0x0f, 0xd4]), flags: Keeps },
    Psubb = "psubb" { format: lanes(&[0x0f, 0xf8]), flags: Keeps },
    Psubw = "psubw" { format: lanes(&[0x0f, 0xf9]), flags: Keeps },
    Psubd = "psubd" { format: lanes(&[0x0f, 0xfa]), flags: Keeps },
    Psubq = "psubq" { format: lanes(&[0x0f, 0xfb]), flags: Keeps },
    Pmullw = "pmullw" { format: lanes(&[0x0f, 0xd5]), flags: Keeps },
    Pmulhw = "pmulhw" { format: lanes(&[0x0f, 0xe5]), flags: Keeps },
    Pmulhuw = "pmulhuw" { format: lanes(&[0x0f, 0xe4]), flags: Keeps },
    Pmuludq = "pmuludq" { format: lanes(&[0x0f, 0xf4]), flags: Keeps },
    Pand = "pand" { format: lanes(&[0x0f, 0xdb]), flags: Keeps },
    Pandn = "pandn" { format: lanes(&[0x0f, 0xdf]), flags: Keeps },
    Por = "por" { format: lanes(&[0x0f, 0xeb]), flags: Keeps },
    Pxor = "pxor" { format: lanes(&[0x0f, 0xef]), flags: Keeps },
    Pcmpeqb = "pcmpeqb" { format: lanes(&[0x0f, 0x74]), flags: Keeps },
    Pcmpeqw = "pcmpeqw" { format: lanes(&[0x0f, 0x75]), flags: Keeps },
    Pcmpeqd = "pcmpeqd" { format: lanes(&[0x0f, 0x76]), flags: Keeps },
    Pcmpgtb = "pcmpgtb" { format: lanes(&[0x0f, 0x64]), flags: Keeps },
    Pcmpgtw = "pcmpgtw" { format: lanes(&[0x0f, 0x65]), flags: Keeps },
    Pcmpgtd = "pcmpgtd" { format: lanes(&[0x0f, 0x66]), flags: Keeps },
    Pminub = "pminub" { format: lanes(&[0x0f, 0xda]), flags: Keeps },
    Pmaxub = "pmaxub" { format: lanes(&[0x0f, 0xde]), flags: Keeps },
    Pminsw = "pminsw" { format: lanes(&[0x0f, 0xea]), flags: Keeps },
    Pmaxsw = "pmaxsw" { format: lanes(&[0x0f, 0xee]), flags: Keeps },
    Punpcklbw = "punpcklbw" { format: lanes(&[0x0f, 0x60]), flags: Keeps },
    Punpcklwd = "punpcklwd" { format: lanes(&[0x0f, 0x61]), flags: Keeps },
    Punpckldq = "punpckldq" { format: lanes(&[0x0f, 0x62]), flags: Keeps },
    Punpckhbw = "punpckhbw" { format: lanes(&[0x0f, 0x68]), flags: Keeps },
    Punpckhwd = "punpckhwd" { format: lanes(&[0x0f, 0x69]), flags: Keeps },
    Punpckhdq = "punpckhdq" { format: lanes(&[0x0f, 0x6a]), flags: Keeps },
    Packuswb = "packuswb" { format: lanes(&[0x0f, 0x67]), flags: Keeps },
    Packssdw = "packssdw" { format: lanes(&[0x0f, 0x6b]), flags: Keeps },
    Packsswb = "packsswb" { format: lanes(&[0x0f, 0x63]), flags: Keeps },
    Punpcklqdq = "punpcklqdq" { format: lanes(&[0x0f, 0x6c]), flags: Keeps },
    Punpckhqdq = "punpckhqdq" { format: lanes(&[0x0f, 0x6d]), flags: Keeps },
    Paddsb = "paddsb" { format: lanes(&[0x0f, 0xec]), flags: Keeps },
    Paddsw = "paddsw" { format: lanes(&[0x0f, 0xed]), flags: Keeps },
    Paddusb = "paddusb" { format: lanes(&[0x0f, 0xdc]), flags: Keeps },
    Paddusw = "paddusw" { format: lanes(&[0x0f, 0xdd]), flags: Keeps },
    Psubsb = "psubsb" { format: lanes(&[0x0f, 0xe8]), flags: Keeps },
    Psubsw = "psubsw" { format: lanes(&[0x0f, 0xe9]), flags: Keeps },
    Psubusb = "psubusb" { format: lanes(&[0x0f, 0xd8]), flags: Keeps },
    Psubusw = "psubusw" { format: lanes(&[0x0f, 0xd9]), flags: Keeps },
    Pavgb = "pavgb" { format: lanes(&[0x0f, 0xe0]), flags: Keeps },
    Pavgw = "pavgw" { format: lanes(&[0x0f, 0xe3]), flags: Keeps },
    Pmaddwd = "pmaddwd" { format: lanes(&[0x0f, 0xf5]), flags: Keeps },
    Addps = "addps" { format: singles(&[0x0f, 0x58]), flags: Keeps },
    Addpd = "addpd" { format: lanes(&[0x0f, 0x58]), flags: Keeps },
    Mulps = "mulps" { format: singles(&[0x0f, 0x59]), flags: Keeps },
    Mulpd = "mulpd" { format: lanes(&[0x0f, 0x59]), flags: Keeps },
    Subps = "subps" { format: singles(&[0x0f, 0x5c]), flags: Keeps },
    Subpd = "subpd" { format: lanes(&[0x0f, 0x5c]), flags: Keeps },
    Minps = "minps" { format: singles(&[0x0f, 0x5d]), flags: Keeps },
    Minpd = "minpd" { format: lanes(&[0x0f, 0x5d]), flags: Keeps },
    Divps = "divps" { format: singles(&[0x0f, 0x5e]), flags: Keeps },
    Divpd = "divpd" { format: lanes(&[0x0f, 0x5e]), flags: Keeps },
    Maxps = "maxps" { format: singles(&[0x0f, 0x5f]), flags: Keeps },
    Maxpd = "maxpd" { format: lanes(&[0x0f, 0x5f]), flags: Keeps },
    Cmpps = "cmpps" { format: singles(&[0x0f, 0xc2]), flags: Keeps },
    Cmppd = "cmppd" { format: lanes(&[0x0f, 0xc2]), flags: Keeps },
    Shufps = "shufps" { format: singles(&[0x0f, 0xc6]), flags: Keeps },
    Sqrtps = "sqrtps" { format: unary(None, &[0x0f, 0x51]), flags: Keeps },
    Sqrtpd = "sqrtpd" { format: unary(Some(0x66), &[0x0f, 0x51]), flags: Keeps },
    Cvtdq2ps = "cvtdq2ps" { format: unary(None, &[0x0f, 0x5b]), flags: Keeps },
    Cvttps2dq = "cvttps2dq" { format: unary(Some(0xf3), &[0x0f, 0x5b]), flags: Keeps },
    Pshufd = "pshufd" { format: unary(Some(0x66), &[0x0f, 0x70]), flags: Keeps },
    Pshuflw = "pshuflw" { format: unary(Some(0xf2), &[0x0f, 0x70]), flags: Keeps },
    Pshufhw = "pshufhw" { format: unary(Some(0xf3), &[0x0f, 0x70]), flags: Keeps },
    Cvtps2pd = "cvtps2pd" { format: converted(None, &[0x0f, 0x5a]), flags: Keeps },
    Cvtpd2ps = "cvtpd2ps" { format: converted(Some(0x66), &[0x0f, 0x5a]), flags: Keeps },
    Cvtdq2pd = "cvtdq2pd" { format: converted(Some(0xf3), &[0x0f, 0xe6]), flags: Keeps },
    Pmovmskb = "pmovmskb" { format: to_integer(Some(0x66), &[0x0f, 0xd7]), flags: Keeps },
    Movmskps = "movmskps" { format: to_integer(None, &[0x0f, 0x50]), flags: Keeps },
    Movmskpd = "movmskpd" { format: to_integer(Some(0x66), &[0x0f, 0x50]), flags: Keeps },
    Pextrw = "pextrw" { format: to_integer(Some(0x66), &[0x0f, 0xc5]), flags: Keeps },
    Pinsrw = "pinsrw" { format: one_lane(&[0x0f, 0xc4], Long, Some(1)), flags: Keeps },
    Psllw = "psllw" { format: shift_by_register(&[0x0f, 0xf1]), flags: Keeps },
    PsllwImmediate = "psllw" { format: shift_by_immediate(&[0x0f, 0x71], 6), flags: Keeps },
    Pslld = "pslld" { format: shift_by_register(&[0x0f, 0xf2]), flags: Keeps },
    PslldImmediate = "pslld" { format: shift_by_immediate(&[0x0f, 0x72], 6), flags: Keeps },
    Psllq = "psllq" { format: shift_by_register(&[0x0f, 0xf3]), flags: Keeps },
    PsllqImmediate = "psllq" { format: shift_by_immediate(&[0x0f, 0x73], 6), flags: Keeps },
    Psrlw = "psrlw" { format: shift_by_register(&[0x0f, 0xd1]), flags: Keeps },
    PsrlwImmediate = "psrlw" { format: shift_by_immediate(&[0x0f, 0x71], 2), flags: Keeps },
    Psrld = "psrld" { format: shift_by_register(&[0x0f, 0xd2]), flags: Keeps },
    PsrldImmediate = "psrld" { format: shift_by_immediate(&[0x0f, 0x72], 2), flags: Keeps },
    Psrlq = "psrlq" { format: shift_by_register(&[0x0f, 0xd3]), flags: Keeps },
    PsrlqImmediate = "psrlq" { format: shift_by_immediate(&[0x0f, 0x73], 2), flags: Keeps },
    Psraw = "psraw" { format: shift_by_register(&[0x0f, 0xe1]), flags: Keeps },
    PsrawImmediate = "psraw" { format: shift_by_immediate(&[0x0f, 0x71], 4), flags: Keeps },
    Psrad = "psrad" { format: shift_by_register(&[0x0f, 0xe2]), flags: Keeps },
    PsradImmediate = "psrad" { format: shift_by_immediate(&[0x0f, 0x72], 4), flags: Keeps },
    Psrldq = "psrldq" { format: shift_by_immediate(&[0x0f, 0x73], 3), flags: Keeps },
    Pslldq = "pslldq" { format: shift_by_immediate(&[0x0f, 0x73], 7), flags: Keeps },

    // SSSE3.
    Pshufb = "pshufb" { format: lanes(&[0x0f, 0x38, 0x00]), flags: Keeps },
    Pmaddubsw = "pmaddubsw" { format: lanes(&[0x0f, 0x38, 0x04]), flags: Keeps },
    Pmulhrsw = "pmulhrsw" { format: lanes(&[0x0f, 0x38, 0x0b]), flags: Keeps },
    Palignr = "palignr" { format: lanes(&[0x0f, 0x3a, 0x0f]), flags: Keeps },
    Pabsb = "pabsb" { format: unary(Some(0x66), &[0x0f, 0x38, 0x1c]), flags: Keeps },
    Pabsw = "pabsw" { format: unary(Some(0x66), &[0x0f, 0x38, 0x1d]), flags: Keeps },
    Pabsd = "pabsd" { format: unary(Some(0x66), &[0x0f, 0x38, 0x1e]), flags: Keeps },

    // SSE4.1, and `pcmpgtq` of SSE4.2.
    Pblendw = "pblendw" { format: lanes(&[0x0f, 0x3a, 0x0e]), flags: Keeps },
    Roundps = "roundps" { format: unary(Some(0x66), &[0x0f, 0x3a, 0x08]), flags: Keeps },
    Roundpd = "roundpd" { format: unary(Some(0x66), &[0x0f, 0x3a, 0x09]), flags: Keeps },
    Insertps = "insertps" { format: one_lane(&[0x0f, 0x3a, 0x21], Vector, Some(1)), flags: Keeps },
    Pinsrb = "pinsrb" { format: one_lane(&[0x0f, 0x3a, 0x20], Long, Some(1)), flags: Keeps },
    Pinsrd = "pinsrd" { format: one_lane(&[0x0f, 0x3a, 0x22], Long, Some(1)), flags: Keeps },
    Pinsrq = "pinsrq" { format: one_lane(&[0x0f, 0x3a, 0x22], Quad, Some(1)), flags: Keeps },
    Pextrb = "pextrb" { format: one_lane(&[0x0f, 0x3a, 0x14], Long, None), flags: Keeps },
    Pextrd = "pextrd" { format: one_lane(&[0x0f, 0x3a, 0x16], Long, None), flags: Keeps },
    Pextrq = "pextrq" { format: one_lane(&[0x0f, 0x3a, 0x16], Quad, None), flags: Keeps },
    Pmulld = "pmulld" { format: lanes(&[0x0f, 0x38, 0x40]), flags: Keeps },
    Pmuldq = "pmuldq" { format: lanes(&[0x0f, 0x38, 0x28]), flags: Keeps },
    Pcmpeqq = "pcmpeqq" { format: lanes(&[0x0f, 0x38, 0x29]), flags: Keeps },
    Pcmpgtq = "pcmpgtq" { format: lanes(&[0x0f, 0x38, 0x37]), flags: Keeps },
    Pminsb = "pminsb" { format: lanes(&[0x0f, 0x38, 0x38]), flags: Keeps },
    Pminsd = "pminsd" { format: lanes(&[0x0f, 0x38, 0x39]), flags: Keeps },
    Pminuw = "pminuw" { format: lanes(&[0x0f, 0x38, 0x3a]), flags: Keeps },
    Pminud = "pminud" { format: lanes(&[0x0f, 0x38, 0x3b]), flags: Keeps },
    Pmaxsb = "pmaxsb" { format: lanes(&[0x0f, 0x38, 0x3c]), flags: Keeps },
    Pmaxsd = "pmaxsd" { format: lanes(&[0x0f, 0x38, 0x3d]), flags: Keeps },
    Pmaxuw = "pmaxuw" { format: lanes(&[0x0f, 0x38, 0x3e]), flags: Keeps },
    Pmaxud = "pmaxud" { format: lanes(&[0x0f, 0x38, 0x3f]), flags: Keeps },
    Packusdw = "packusdw" { format: lanes(&[0x0f, 0x38, 0x2b]), flags: Keeps },
    Pmovsxbw = "pmovsxbw" { format: with_half(&[0x0f, 0x38, 0x20]), flags: Keeps },
    Pmovsxwd = "pmovsxwd" { format: with_half(&[0x0f, 0x38, 0x23]), flags: Keeps },
    Pmovsxdq = "pmovsxdq" { format: with_half(&[0x0f, 0x38, 0x25]), flags: Keeps },
    Pmovzxbw = "pmovzxbw" { format: with_half(&[0x0f, 0x38, 0x30]), flags: Keeps },
    Pmovzxwd = "pmovzxwd" { format: with_half(&[0x0f, 0x38, 0x33]), flags: Keeps },
    Pmovzxdq = "pmovzxdq" { format: with_half(&[0x0f, 0x38, 0x35]), flags: Keeps },

    // AVX2 has only VEX forms.
    Pbroadcastb = "pbroadcastb" { format: with_half(&[0x0f, 0x38, 0x78]), flags: Keeps },
    Pbroadcastw = "pbroadcastw" { format: with_half(&[0x0f, 0x38, 0x79]), flags: Keeps },
    Pbroadcastd = "pbroadcastd" { format: with_half(&[0x0f, 0x38, 0x58]), flags: Keeps },
    Pbroadcastq = "pbroadcastq" { format: with_half(&[0x0f, 0x38, 0x59]), flags: Keeps },
    Extracti128 = "extracti128" { format: with_half(&[0x0f, 0x3a, 0x39]), flags: Keeps },
    Permq = "permq" { format: Extended(Encoding { extra: None, is_wide: Some(true), ..lanewise(Some(0x66), &[0x0f, 0x3a, 0x00]) }), flags: Keeps },
    Vzeroupper = "vzeroupper" { format: Bytes(&[0xc5, 0xf8, 0x77]), flags: Keeps },

    // FMA, BMI1 and BMI2 have only VEX forms.
    Fmaddss = "fmadd231ss" { format: fused(&[0x0f, 0x38, 0xb9], false, Some(Long)), flags: Keeps },
    Fmaddsd = "fmadd231sd" { format: fused(&[0x0f, 0x38, 0xb9], true, Some(Quad)), flags: Keeps },
    Fmaddps = "fmadd231ps" { format: fused(&[0x0f, 0x38, 0xb8], false, None), flags: Keeps },
    Fmaddpd = "fmadd231pd" { format: fused(&[0x0f, 0x38, 0xb8], true, None), flags: Keeps },
    Fmsubss = "fmsub231ss" { format: fused(&[0x0f, 0x38, 0xbb], false, Some(Long)), flags: Keeps },
    Fmsubsd = "fmsub231sd" { format: fused(&[0x0f, 0x38, 0xbb], true, Some(Quad)), flags: Keeps },
    Fmsubps = "fmsub231ps" { format: fused(&[0x0f, 0x38, 0xba], false, None), flags: Keeps },
    Fmsubpd = "fmsub231pd" { format: fused(&[0x0f, 0x38, 0xba], true, None), flags: Keeps },
    Fnmaddss = "fnmadd231ss" { format: fused(&[0x0f, 0x38, 0xbd], false, Some(Long)), flags: Keeps },
    Fnmaddsd = "fnmadd231sd" { format: fused(&[0x0f, 0x38, 0xbd], true, Some(Quad)), flags: Keeps },
    Fnmaddps = "fnmadd231ps" { format: fused(&[0x0f, 0x38, 0xbc], false, None), flags: Keeps },
    Fnmaddpd = "fnmadd231pd" { format: fused(&[0x0f, 0x38, 0xbc], true, None), flags: Keeps },
    Andn = "andn" { format: Extended(on_integers(None, &[0x0f, 0x38, 0xf2], Some(1))), flags: Destroys },
    Blsr = "blsr" {
        format: Extended(Encoding { digit: Some(1), ..on_integers(None, &[0x0f, 0x38, 0xf3], Some(0)) }), flags: Destroys
    },
    Bzhi = "bzhi" { format: counted(None, &[0x0f, 0x38, 0xf5]), flags: Destroys },
    Shlx = "shlx" { format: counted(Some(0x66), &[0x0f, 0x38, 0xf7]), flags: Keeps },
    Shrx = "shrx" { format: counted(Some(0xf2), &[0x0f, 0x38, 0xf7]), flags: Keeps },
    Sarx = "sarx" { format: counted(Some(0xf3), &[0x0f, 0x38, 0xf7]), flags: Keeps },
    Rorx = "rorx" { format: Extended(on_integers(Some(0xf2), &[0x0f, 0x3a, 0xf0], None)), flags: Keeps },

    /// Does nothing, and takes no room.
    Nothing = "" { format: Pseudo, flags: Keeps },
    /// Takes no room, but no peephole pattern looks past it.
    Barrier = "" { format: Pseudo, flags: Keeps },
    /// Changes memory by `extra`, as the `AtomicUpdate` in the immediate says. `rax` gets the old value and `reg` the new.
    UpdateLoop = "" { format: Pseudo, flags: Destroys },
    /// The register becomes 1 if the condition holds, and otherwise 0.
    SetWhole = "" { format: Pseudo, flags: Reads },
    /// A `cmov` for floats.
    FloatCmov = "" { format: Pseudo, flags: Reads },
    /// The IR's `fmin`, for floats of the instruction's size.
    FloatMinimum = "" { format: Pseudo, flags: Destroys },
    /// The IR's `fmax`.
    FloatMaximum = "" { format: Pseudo, flags: Destroys },
    /// `div` with its upper half cleared first.
    UnsignedDivide = "" { format: Pseudo, flags: Destroys },
    /// `idiv` with its upper half filled first.
    SignedDivide = "" { format: Pseudo, flags: Destroys },
    /// The register becomes a symbol's address from the global offset table, plus the immediate.
    FarAddress = "" { format: Pseudo, flags: Keeps },
    /// `rax` becomes the address of thread-local data, by a call to the symbol whose number is the immediate.
    FindThreadData = "" { format: Pseudo, flags: Destroys },
    /// Moves the stack pointer down by the size in the register, which becomes the address of the new memory.
    Allocate = "" { format: Pseudo, flags: Destroys },
    /// Moves the stack pointer back to where it was after the allocation whose address is in the register.
    Release = "" { format: Pseudo, flags: Destroys },
}

impl Op {
    #[inline]
    pub fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    /// Whether it works on vector registers, and so has a VEX form with a `v` before its name.
    #[inline]
    pub fn is_sse(self) -> bool {
        use Format::*;
        matches!(self.row().format, Sse { .. } | SseWithInt { .. } | Extended(Encoding { is_sse: true, .. }))
    }

    /// Where [`Inst::extra`] stands among the operands of the VEX form, if that has one.
    pub fn extra_position(self) -> Option<u8> {
        match (self, self.row().format) {
            (_, Format::Extended(encoding)) => encoding.extra,
            (Self::Movss | Self::Movsd | Self::Movups | Self::Movaps | Self::Ucomiss | Self::Ucomisd, _) => None,
            (Self::Cvtsi2ss | Self::Cvtsi2sd, _) | (_, Format::Sse { .. }) => Some(1),
            _ => None,
        }
    }
}
