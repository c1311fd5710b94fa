//! The instructions: one row for each mnemonic, which the encoder and the printer read.

mod operands;

pub use operands::*;

/// A relation between two registers. There are no flags: a branch compares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Equal,
    NotEqual,
    Less,
    GreaterOrEqual,
    Below,
    AboveOrEqual,
}

impl Condition {
    /// Each is beside its opposite.
    pub const ALL: &[Self] =
        &[Self::Equal, Self::NotEqual, Self::Less, Self::GreaterOrEqual, Self::Below, Self::AboveOrEqual];

    pub fn name(self) -> &'static str {
        ["eq", "ne", "lt", "ge", "ltu", "geu"][self as usize]
    }

    /// Its number in the encoding.
    #[inline]
    pub fn code(self) -> u32 {
        [0, 1, 4, 5, 6, 7][self as usize]
    }

    #[inline]
    pub fn negated(self) -> Self {
        Self::ALL[self as usize ^ 1]
    }
}

/// The `aq` bit of an atomic instruction.
pub const ACQUIRE: i64 = 2;
/// The `rl` bit.
pub const RELEASE: i64 = 1;

/// Which operands a mnemonic has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// `rd, rs1, rs2`
    Registers,
    /// `rd, rs1, rs2, rs3`
    Fused,
    /// `rd, rs1`
    Unary,
    /// `rd, rs1`, rounding toward zero.
    Truncating,
    /// `rd, rs1, immediate`, in 12 bits.
    Immediate,
    /// `rd, rs1, immediate`, below `width`.
    Shift { width: u8 },
    /// `rd, immediate`, which has only bits 12 and up.
    Upper,
    /// `rd, immediate(rs1)`
    Load,
    /// `rs2, immediate(rs1)`
    Store,
    /// `rd, rs2, (rs1)`, or without `rs2`. The immediate has the bits [`ACQUIRE`] and [`RELEASE`].
    Atomic { has_operand: bool },
    /// Jumps to `rs1 + immediate`, and leaves the return address in `rd`.
    Indirect,
    /// A jump to a label. `is_conditional` compares `rs1` with `rs2`.
    ToLabel { is_conditional: bool },
    /// No operands.
    Plain,
    /// `pseudo.rs` replaces it.
    Pseudo,
}

/// The two-byte forms of a mnemonic, with their fixed bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Short {
    No,
    /// It has no other form.
    Always,
    /// `c.addi`, `c.li`, `c.mv` and two additions to `sp`.
    AddImmediate,
    /// `c.add` and `c.mv`.
    Add,
    /// `c.lui`
    Lui,
    /// `c.jr` and `c.jalr`.
    Jump,
    /// Changes any register by a six-bit immediate.
    AnyInPlace(u16),
    /// Changes one of eight registers by a six-bit immediate.
    InPlace(u16),
    /// Changes one of eight registers by another.
    Pair {
        bits: u16,
        is_commutative: bool,
    },
    /// Accesses this many bytes, through `sp` or with two of eight registers.
    Access {
        bits: u16,
        bytes: u8,
    },
}

pub struct Row {
    pub name: &'static str,
    pub format: Format,
    /// The encoding with every operand zero.
    pub bits: u32,
    pub short: Short,
}

macro_rules! instructions {
    ($($(#[$doc:meta])* $op:ident = $name:literal { format: $format:expr $(, bits: $bits:expr)? $(, short: $short:expr)? },)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Op { $($(#[$doc])* $op,)* }

        impl Op {
            #[cfg(test)]
            pub const ALL: &[Self] = &[$(Self::$op,)*];
        }

        const ROWS: &[Row] = {
            use Format::*;
            use Short::*;
            const fn commutative(bits: u16) -> Short { Pair { bits, is_commutative: true } }
            const fn ordered(bits: u16) -> Short { Pair { bits, is_commutative: false } }
            &[$(Row { name: $name, format: $format, bits: [$($bits,)? 0][0], short: [$($short,)? No][0] },)*]
        };
    };
}

instructions! {
    Add = "add" { format: Registers, bits: 0x0000_0033, short: Add },
    Sub = "sub" { format: Registers, bits: 0x4000_0033, short: ordered(0x8c01) },
    Sll = "sll" { format: Registers, bits: 0x0000_1033 },
    Slt = "slt" { format: Registers, bits: 0x0000_2033 },
    Sltu = "sltu" { format: Registers, bits: 0x0000_3033 },
    Xor = "xor" { format: Registers, bits: 0x0000_4033, short: commutative(0x8c21) },
    Srl = "srl" { format: Registers, bits: 0x0000_5033 },
    Sra = "sra" { format: Registers, bits: 0x4000_5033 },
    Or = "or" { format: Registers, bits: 0x0000_6033, short: commutative(0x8c41) },
    And = "and" { format: Registers, bits: 0x0000_7033, short: commutative(0x8c61) },
    Addw = "addw" { format: Registers, bits: 0x0000_003b, short: commutative(0x9c21) },
    Subw = "subw" { format: Registers, bits: 0x4000_003b, short: ordered(0x9c01) },
    Sllw = "sllw" { format: Registers, bits: 0x0000_103b },
    Srlw = "srlw" { format: Registers, bits: 0x0000_503b },
    Sraw = "sraw" { format: Registers, bits: 0x4000_503b },
    Mul = "mul" { format: Registers, bits: 0x0200_0033 },
    Mulh = "mulh" { format: Registers, bits: 0x0200_1033 },
    Mulhu = "mulhu" { format: Registers, bits: 0x0200_3033 },
    Div = "div" { format: Registers, bits: 0x0200_4033 },
    Divu = "divu" { format: Registers, bits: 0x0200_5033 },
    Rem = "rem" { format: Registers, bits: 0x0200_6033 },
    Remu = "remu" { format: Registers, bits: 0x0200_7033 },
    Mulw = "mulw" { format: Registers, bits: 0x0200_003b },
    Divw = "divw" { format: Registers, bits: 0x0200_403b },
    Divuw = "divuw" { format: Registers, bits: 0x0200_503b },
    Remw = "remw" { format: Registers, bits: 0x0200_603b },
    Remuw = "remuw" { format: Registers, bits: 0x0200_703b },
    Addi = "addi" { format: Immediate, bits: 0x0000_0013, short: AddImmediate },
    Slti = "slti" { format: Immediate, bits: 0x0000_2013 },
    Sltiu = "sltiu" { format: Immediate, bits: 0x0000_3013 },
    Xori = "xori" { format: Immediate, bits: 0x0000_4013 },
    Ori = "ori" { format: Immediate, bits: 0x0000_6013 },
    Andi = "andi" { format: Immediate, bits: 0x0000_7013, short: InPlace(0x8801) },
    Addiw = "addiw" { format: Immediate, bits: 0x0000_001b, short: AnyInPlace(0x2001) },
    Slli = "slli" { format: Shift { width: 64 }, bits: 0x0000_1013, short: AnyInPlace(0x0002) },
    Srli = "srli" { format: Shift { width: 64 }, bits: 0x0000_5013, short: InPlace(0x8001) },
    Srai = "srai" { format: Shift { width: 64 }, bits: 0x4000_5013, short: InPlace(0x8401) },
    Slliw = "slliw" { format: Shift { width: 32 }, bits: 0x0000_101b },
    Srliw = "srliw" { format: Shift { width: 32 }, bits: 0x0000_501b },
    Sraiw = "sraiw" { format: Shift { width: 32 }, bits: 0x4000_501b },
    Lui = "lui" { format: Upper, bits: 0x0000_0037, short: Lui },
    Auipc = "auipc" { format: Upper, bits: 0x0000_0017 },
    Lb = "lb" { format: Load, bits: 0x0000_0003 },
    Lh = "lh" { format: Load, bits: 0x0000_1003 },
    Lw = "lw" { format: Load, bits: 0x0000_2003, short: Access { bits: 0x4000, bytes: 4 } },
    Ld = "ld" { format: Load, bits: 0x0000_3003, short: Access { bits: 0x6000, bytes: 8 } },
    Lbu = "lbu" { format: Load, bits: 0x0000_4003 },
    Lhu = "lhu" { format: Load, bits: 0x0000_5003 },
    Lwu = "lwu" { format: Load, bits: 0x0000_6003 },
    Sb = "sb" { format: Store, bits: 0x0000_0023 },
    Sh = "sh" { format: Store, bits: 0x0000_1023 },
    Sw = "sw" { format: Store, bits: 0x0000_2023, short: Access { bits: 0xc000, bytes: 4 } },
    Sd = "sd" { format: Store, bits: 0x0000_3023, short: Access { bits: 0xe000, bytes: 8 } },
    LrW = "lr.w" { format: Atomic { has_operand: false }, bits: 0x1000_202f },
    LrD = "lr.d" { format: Atomic { has_operand: false }, bits: 0x1000_302f },
    ScW = "sc.w" { format: Atomic { has_operand: true }, bits: 0x1800_202f },
    ScD = "sc.d" { format: Atomic { has_operand: true }, bits: 0x1800_302f },
    AmoswapW = "amoswap.w" { format: Atomic { has_operand: true }, bits: 0x0800_202f },
    AmoswapD = "amoswap.d" { format: Atomic { has_operand: true }, bits: 0x0800_302f },
    AmoaddW = "amoadd.w" { format: Atomic { has_operand: true }, bits: 0x0000_202f },
    AmoaddD = "amoadd.d" { format: Atomic { has_operand: true }, bits: 0x0000_302f },
    AmoxorW = "amoxor.w" { format: Atomic { has_operand: true }, bits: 0x2000_202f },
    AmoxorD = "amoxor.d" { format: Atomic { has_operand: true }, bits: 0x2000_302f },
    AmoandW = "amoand.w" { format: Atomic { has_operand: true }, bits: 0x6000_202f },
    AmoandD = "amoand.d" { format: Atomic { has_operand: true }, bits: 0x6000_302f },
    AmoorW = "amoor.w" { format: Atomic { has_operand: true }, bits: 0x4000_202f },
    AmoorD = "amoor.d" { format: Atomic { has_operand: true }, bits: 0x4000_302f },
    AmominW = "amomin.w" { format: Atomic { has_operand: true }, bits: 0x8000_202f },
    AmominD = "amomin.d" { format: Atomic { has_operand: true }, bits: 0x8000_302f },
    AmomaxW = "amomax.w" { format: Atomic { has_operand: true }, bits: 0xa000_202f },
    AmomaxD = "amomax.d" { format: Atomic { has_operand: true }, bits: 0xa000_302f },
    AmominuW = "amominu.w" { format: Atomic { has_operand: true }, bits: 0xc000_202f },
    AmominuD = "amominu.d" { format: Atomic { has_operand: true }, bits: 0xc000_302f },
    AmomaxuW = "amomaxu.w" { format: Atomic { has_operand: true }, bits: 0xe000_202f },
    AmomaxuD = "amomaxu.d" { format: Atomic { has_operand: true }, bits: 0xe000_302f },
    FenceAcquire = "fence r, rw" { format: Plain, bits: 0x0230_000f },
    FenceRelease = "fence rw, w" { format: Plain, bits: 0x0310_000f },
    FenceAll = "fence rw, rw" { format: Plain, bits: 0x0330_000f },
    FenceTso = "fence.tso" { format: Plain, bits: 0x8330_000f },
    /// A call, a return or a jump through a register.
    Jalr = "jalr" { format: Indirect, bits: 0x0000_0067, short: Jump },
    Jump = "j" { format: ToLabel { is_conditional: false }, bits: 0x0000_006f },
    Branch = "b" { format: ToLabel { is_conditional: true }, bits: 0x0000_0063 },
    Unimp = "unimp" { format: Plain, bits: 0x0000, short: Always },

    Flw = "flw" { format: Load, bits: 0x0000_2007 },
    Fld = "fld" { format: Load, bits: 0x0000_3007, short: Access { bits: 0x2000, bytes: 8 } },
    Fsw = "fsw" { format: Store, bits: 0x0000_2027 },
    Fsd = "fsd" { format: Store, bits: 0x0000_3027, short: Access { bits: 0xa000, bytes: 8 } },
    FaddS = "fadd.s" { format: Registers, bits: 0x0000_7053 },
    FaddD = "fadd.d" { format: Registers, bits: 0x0200_7053 },
    FsubS = "fsub.s" { format: Registers, bits: 0x0800_7053 },
    FsubD = "fsub.d" { format: Registers, bits: 0x0a00_7053 },
    FmulS = "fmul.s" { format: Registers, bits: 0x1000_7053 },
    FmulD = "fmul.d" { format: Registers, bits: 0x1200_7053 },
    FdivS = "fdiv.s" { format: Registers, bits: 0x1800_7053 },
    FdivD = "fdiv.d" { format: Registers, bits: 0x1a00_7053 },
    FmaddS = "fmadd.s" { format: Fused, bits: 0x0000_7043 },
    FmaddD = "fmadd.d" { format: Fused, bits: 0x0200_7043 },
    FmsubS = "fmsub.s" { format: Fused, bits: 0x0000_7047 },
    FmsubD = "fmsub.d" { format: Fused, bits: 0x0200_7047 },
    FnmsubS = "fnmsub.s" { format: Fused, bits: 0x0000_704b },
    FnmsubD = "fnmsub.d" { format: Fused, bits: 0x0200_704b },
    FsqrtS = "fsqrt.s" { format: Unary, bits: 0x5800_7053 },
    FsqrtD = "fsqrt.d" { format: Unary, bits: 0x5a00_7053 },
    FminS = "fmin.s" { format: Registers, bits: 0x2800_0053 },
    FminD = "fmin.d" { format: Registers, bits: 0x2a00_0053 },
    FmaxS = "fmax.s" { format: Registers, bits: 0x2800_1053 },
    FmaxD = "fmax.d" { format: Registers, bits: 0x2a00_1053 },
    FsgnjS = "fsgnj.s" { format: Registers, bits: 0x2000_0053 },
    /// With one register twice, a copy.
    FsgnjD = "fsgnj.d" { format: Registers, bits: 0x2200_0053 },
    /// With one register twice, a negation.
    FsgnjnS = "fsgnjn.s" { format: Registers, bits: 0x2000_1053 },
    FsgnjnD = "fsgnjn.d" { format: Registers, bits: 0x2200_1053 },
    /// With one register twice, its magnitude.
    FsgnjxS = "fsgnjx.s" { format: Registers, bits: 0x2000_2053 },
    FsgnjxD = "fsgnjx.d" { format: Registers, bits: 0x2200_2053 },
    FleS = "fle.s" { format: Registers, bits: 0xa000_0053 },
    FleD = "fle.d" { format: Registers, bits: 0xa200_0053 },
    FltS = "flt.s" { format: Registers, bits: 0xa000_1053 },
    FltD = "flt.d" { format: Registers, bits: 0xa200_1053 },
    FeqS = "feq.s" { format: Registers, bits: 0xa000_2053 },
    FeqD = "feq.d" { format: Registers, bits: 0xa200_2053 },
    FcvtSD = "fcvt.s.d" { format: Unary, bits: 0x4010_7053 },
    FcvtDS = "fcvt.d.s" { format: Unary, bits: 0x4200_0053 },
    FcvtWS = "fcvt.w.s" { format: Truncating, bits: 0xc000_1053 },
    FcvtWuS = "fcvt.wu.s" { format: Truncating, bits: 0xc010_1053 },
    FcvtLS = "fcvt.l.s" { format: Truncating, bits: 0xc020_1053 },
    FcvtLuS = "fcvt.lu.s" { format: Truncating, bits: 0xc030_1053 },
    FcvtWD = "fcvt.w.d" { format: Truncating, bits: 0xc200_1053 },
    FcvtWuD = "fcvt.wu.d" { format: Truncating, bits: 0xc210_1053 },
    FcvtLD = "fcvt.l.d" { format: Truncating, bits: 0xc220_1053 },
    FcvtLuD = "fcvt.lu.d" { format: Truncating, bits: 0xc230_1053 },
    FcvtSW = "fcvt.s.w" { format: Unary, bits: 0xd000_7053 },
    FcvtSWu = "fcvt.s.wu" { format: Unary, bits: 0xd010_7053 },
    FcvtSL = "fcvt.s.l" { format: Unary, bits: 0xd020_7053 },
    FcvtSLu = "fcvt.s.lu" { format: Unary, bits: 0xd030_7053 },
    FcvtDW = "fcvt.d.w" { format: Unary, bits: 0xd200_0053 },
    FcvtDWu = "fcvt.d.wu" { format: Unary, bits: 0xd210_0053 },
    FcvtDL = "fcvt.d.l" { format: Unary, bits: 0xd220_7053 },
    FcvtDLu = "fcvt.d.lu" { format: Unary, bits: 0xd230_7053 },
    FmvXW = "fmv.x.w" { format: Unary, bits: 0xe000_0053 },
    FmvXD = "fmv.x.d" { format: Unary, bits: 0xe200_0053 },
    FmvWX = "fmv.w.x" { format: Unary, bits: 0xf000_0053 },
    FmvDX = "fmv.d.x" { format: Unary, bits: 0xf200_0053 },

    /// Does nothing, and takes no room.
    Nothing = "" { format: Pseudo },
    /// `rd` becomes the immediate, which a short sequence can make.
    Constant = "" { format: Pseudo },
    /// If the condition holds for `rs1` and `rs2`, `rd` becomes `rs3` plus the immediate.
    MoveIf = "" { format: Pseudo },
    /// `rd` becomes a symbol's address from the global offset table, plus the immediate.
    FarAddress = "" { format: Pseudo },
    /// Copies as many bytes as the immediate says to `t1` from `t2`, and destroys those and `t3`.
    CopyLoop = "" { format: Pseudo },
    /// Writes `rs3` to the word at `rs1` if that holds `rs2`. `rd` gets the old value. The immediate is a `MemoryOrder`.
    CompareExchangeLoopW = "" { format: Pseudo },
    CompareExchangeLoopD = "" { format: Pseudo },
    /// Moves the stack pointer down by the size in `rd`, which becomes the address of the new memory.
    Allocate = "" { format: Pseudo },
    /// Moves the stack pointer back to where it was after the allocation whose address is in the register.
    Release = "" { format: Pseudo },
}

impl Op {
    #[inline]
    pub fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }
}
