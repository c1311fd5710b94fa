//! The instructions: one row for each mnemonic, which the encoder and both printers read.

use crate::registers::RAX;
use tinsmith_ir::{IntCondition, Symbol, Type};
use tinsmith_machine::Register;
use tinsmith_machine::body::Operand;
use tinsmith_machine::frame::FrameObject;

/// The width of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Size {
    Byte,
    Word,
    Long,
    Quad,
    Vector,
}

impl Size {
    #[inline]
    pub fn of(ty: Type) -> Self {
        match ty {
            Type::I8 => Self::Byte,
            Type::I16 => Self::Word,
            Type::I32 | Type::F32 => Self::Long,
            _ => Self::Quad,
        }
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
    Below = "b", AboveOrEqual = "ae",
    Equal = "e", NotEqual = "ne",
    BelowOrEqual = "be", Above = "a",
    Sign = "s", NoSign = "ns",
    Parity = "p", NoParity = "np",
    Less = "l", GreaterOrEqual = "ge",
    LessOrEqual = "le", Greater = "g",
    // A NaN sets the zero flag too, so float equality takes two tests. These are expanded before encoding.
    FloatEqual = "", FloatNotEqual = "",
}

impl Condition {
    #[inline]
    pub fn of(condition: IntCondition) -> Self {
        match condition {
            IntCondition::Eq => Self::Equal,
            IntCondition::Ne => Self::NotEqual,
            IntCondition::Slt => Self::Less,
            IntCondition::Sle => Self::LessOrEqual,
            IntCondition::Sgt => Self::Greater,
            IntCondition::Sge => Self::GreaterOrEqual,
            IntCondition::Ult => Self::Below,
            IntCondition::Ule => Self::BelowOrEqual,
            IntCondition::Ugt => Self::Above,
            IntCondition::Uge => Self::AboveOrEqual,
        }
    }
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
    /// These bytes, and no operands.
    Bytes(&'static [u8]),
    /// `expand` replaces it.
    Pseudo,
}

/// What an instruction does with the condition flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlagUse {
    Keeps,
    Reads,
    Destroys,
    /// Sets the zero and sign flags by its result.
    Reports,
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
            &[$(Row { name: $name, att_name: [$($att_name,)? $name][0], format: $format, flags: FlagUse::$flags },)*]
        };
    };
}

instructions! {
    Add = "add" { format: Arithmetic { digit: 0 }, flags: Reports },
    Or = "or" { format: Arithmetic { digit: 1 }, flags: Reports },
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
    MovzxByte = "movzx" | "movzb" { format: Extend { opcode: &[0x0f, 0xb6], from: Byte }, flags: Keeps },
    MovzxWord = "movzx" | "movzw" { format: Extend { opcode: &[0x0f, 0xb7], from: Word }, flags: Keeps },
    MovsxByte = "movsx" | "movsb" { format: Extend { opcode: &[0x0f, 0xbe], from: Byte }, flags: Keeps },
    MovsxWord = "movsx" | "movsw" { format: Extend { opcode: &[0x0f, 0xbf], from: Word }, flags: Keeps },
    MovsxLong = "movsxd" | "movsl" { format: Extend { opcode: &[0x63], from: Long }, flags: Keeps },
    Cmov = "cmov" { format: ConditionalMove, flags: Reads },
    Set = "set" { format: SetFromCondition, flags: Reads },
    Push = "push" { format: InOpcode { opcode: &[0x50], is_wide: true }, flags: Keeps },
    Pop = "pop" { format: InOpcode { opcode: &[0x58], is_wide: true }, flags: Keeps },
    Bswap = "bswap" { format: InOpcode { opcode: &[0x0f, 0xc8], is_wide: false }, flags: Keeps },
    CallIndirect = "call" { format: Indirect { digit: 2 }, flags: Destroys },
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

    /// Does nothing, and takes no room.
    Nothing = "" { format: Pseudo, flags: Keeps },
    /// The register becomes 1 if the condition holds, and otherwise 0.
    SetWhole = "" { format: Pseudo, flags: Reads },
    /// A `cmov` for floats.
    FloatCmov = "" { format: Pseudo, flags: Reads },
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
}

impl Op {
    #[inline]
    pub fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }
}

/// What an address is relative to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    /// Zero.
    None,
    Register(Register),
    /// Replaced by the frame pointer or the stack pointer before encoding.
    Frame(FrameObject),
    /// The function's literals.
    Literals,
    Symbol(Symbol),
    /// The word of the global offset table that holds the symbol's address.
    Got(Symbol),
    /// The thread's own segment, whose first word is the thread pointer.
    ThreadSegment,
    /// The symbol's offset from the thread pointer, which is in the register.
    ThreadOffset(Symbol, Register),
    /// The word of the global offset table that holds that offset.
    GotThreadOffset(Symbol),
    /// The argument of `__tls_get_addr`.
    ThreadDescriptor(Symbol),
}

/// `base + index << scale + offset`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub base: Base,
    pub index: Option<Register>,
    pub scale: u8,
    pub offset: i32,
}

impl Address {
    #[inline]
    pub const fn at(base: Base, offset: i32) -> Self {
        Self { base, index: None, scale: 0, offset }
    }
}

/// The operand that can be in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rm {
    Register(Register),
    Memory(Address),
}

impl From<Register> for Rm {
    #[inline]
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

impl From<Address> for Rm {
    #[inline]
    fn from(address: Address) -> Self {
        Self::Memory(address)
    }
}

/// Which operands an instruction has, destination first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Nothing,
    Rm,
    RegRm,
    RmReg,
    RmImmediate,
    RegRmImmediate,
}

/// Where the register that the allocator chooses for an operand goes.
pub mod field {
    pub const REG: u8 = 0;
    pub const RM: u8 = 1;
    pub const BASE: u8 = 2;
    pub const INDEX: u8 = 3;
    /// Both `REG` and `RM`.
    pub const BOTH: u8 = 4;
}

/// Stands in a register field until the allocator has chosen.
pub const UNCHOSEN: Register = RAX;

/// An instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inst {
    pub op: Op,
    pub size: Size,
    pub shape: Shape,
    pub condition: Condition,
    pub reg: Register,
    pub rm: Rm,
    pub immediate: i64,
}

impl Inst {
    /// An instruction whose registers are still to be chosen.
    #[inline]
    pub const fn new(op: Op, size: Size, shape: Shape) -> Self {
        Self { op, size, shape, condition: Condition::Equal, reg: UNCHOSEN, rm: Rm::Register(UNCHOSEN), immediate: 0 }
    }

    #[inline]
    pub const fn plain(op: Op) -> Self {
        Self::new(op, Size::Long, Shape::Nothing)
    }

    #[inline]
    pub fn unary(op: Op, size: Size, rm: impl Into<Rm>) -> Self {
        Self { rm: rm.into(), ..Self::new(op, size, Shape::Rm) }
    }

    #[inline]
    pub fn reg_rm(op: Op, size: Size, reg: Register, rm: impl Into<Rm>) -> Self {
        Self { reg, rm: rm.into(), ..Self::new(op, size, Shape::RegRm) }
    }

    #[inline]
    pub fn rm_reg(op: Op, size: Size, rm: impl Into<Rm>, reg: Register) -> Self {
        Self { reg, rm: rm.into(), ..Self::new(op, size, Shape::RmReg) }
    }

    #[inline]
    pub fn rm_immediate(op: Op, size: Size, rm: impl Into<Rm>, immediate: i64) -> Self {
        Self { rm: rm.into(), immediate, ..Self::new(op, size, Shape::RmImmediate) }
    }

    #[inline]
    pub const fn when(self, condition: Condition) -> Self {
        Self { condition, ..self }
    }

    #[inline]
    pub fn set_operand(&mut self, field: u8, operand: Operand) {
        match (operand, field, &mut self.rm) {
            (Operand::Register(register), field::REG, _) => self.reg = register,
            (Operand::Register(register), field::BOTH, rm) => (self.reg, *rm) = (register, register.into()),
            (Operand::Register(register), field::INDEX, Rm::Memory(address)) => address.index = Some(register),
            (Operand::Register(register), field::BASE, Rm::Memory(address)) => match &mut address.base {
                Base::ThreadOffset(_, base) => *base = register,
                base => *base = Base::Register(register),
            },
            (Operand::Register(register), _, rm) => *rm = register.into(),
            (Operand::Frame(object, offset), _, rm) => *rm = Address::at(Base::Frame(object), offset).into(),
            (Operand::Literal(offset), _, rm) => *rm = Address::at(Base::Literals, offset as i32).into(),
        }
    }
}
