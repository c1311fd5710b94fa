//! The table of instructions.

use crate::keywords::Word;
use tinsmith_ir::{FloatCondition, IntCondition, Opcode, Type};

/// How an instruction is written. These enums have plain tags, which are quicker to match than packed ones.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Form {
    /// `%result =type mnemonic operands`
    Gives(Results, Operation),
    /// `mnemonic operands`
    Does(Statement),
    /// Either of the two.
    Call,
}

/// The types that a result may have.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Results {
    Any,
    Int,
    Float,
    Only(Type),
}

/// An instruction with a result. A [`Type`] here is that of the operands, or of the memory that is read.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Operation {
    Arithmetic { int: Opcode, float: Opcode },
    Negate,
    Binary(Opcode),
    Shift(Opcode),
    CompareInts(IntCondition, Type),
    CompareFloats(FloatCondition, Type),
    Extend(Opcode, Type),
    Convert(Opcode, Type),
    Cast,
    Copy,
    Load,
    LoadExtended(Opcode, Type),
    Allocate { alignment: u8 },
    VaArg,
    Phi,
}

/// An instruction with no result.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Statement {
    Store(Type),
    Blit,
    VaStart,
    Locate,
    Jump,
    Branch,
    Return,
    Halt,
}

impl Results {
    #[inline]
    pub fn allow(self, ty: Type) -> bool {
        match self {
            Self::Any => true,
            Self::Int => ty.is_int(),
            Self::Float => ty.is_float(),
            Self::Only(only) => ty == only,
        }
    }
}

const MNEMONICS: &[(&str, Form)] = {
    use {Form::*, Opcode::*, Operation::*, Results::*, Statement::*, Type::*};
    &[
        ("add", Gives(Any, Arithmetic { int: Iadd, float: Fadd })),
        ("sub", Gives(Any, Arithmetic { int: Isub, float: Fsub })),
        ("mul", Gives(Any, Arithmetic { int: Imul, float: Fmul })),
        ("div", Gives(Any, Arithmetic { int: Sdiv, float: Fdiv })),
        ("neg", Gives(Any, Negate)),
        ("udiv", Gives(Int, Binary(Udiv))),
        ("rem", Gives(Int, Binary(Srem))),
        ("urem", Gives(Int, Binary(Urem))),
        ("and", Gives(Int, Binary(And))),
        ("or", Gives(Int, Binary(Or))),
        ("xor", Gives(Int, Binary(Xor))),
        ("shl", Gives(Int, Shift(Shl))),
        ("shr", Gives(Int, Shift(Ushr))),
        ("sar", Gives(Int, Shift(Sshr))),
        ("ceqw", Gives(Int, CompareInts(IntCondition::Eq, I32))),
        ("cnew", Gives(Int, CompareInts(IntCondition::Ne, I32))),
        ("csltw", Gives(Int, CompareInts(IntCondition::Slt, I32))),
        ("cslew", Gives(Int, CompareInts(IntCondition::Sle, I32))),
        ("csgtw", Gives(Int, CompareInts(IntCondition::Sgt, I32))),
        ("csgew", Gives(Int, CompareInts(IntCondition::Sge, I32))),
        ("cultw", Gives(Int, CompareInts(IntCondition::Ult, I32))),
        ("culew", Gives(Int, CompareInts(IntCondition::Ule, I32))),
        ("cugtw", Gives(Int, CompareInts(IntCondition::Ugt, I32))),
        ("cugew", Gives(Int, CompareInts(IntCondition::Uge, I32))),
        ("ceql", Gives(Int, CompareInts(IntCondition::Eq, I64))),
        ("cnel", Gives(Int, CompareInts(IntCondition::Ne, I64))),
        ("csltl", Gives(Int, CompareInts(IntCondition::Slt, I64))),
        ("cslel", Gives(Int, CompareInts(IntCondition::Sle, I64))),
        ("csgtl", Gives(Int, CompareInts(IntCondition::Sgt, I64))),
        ("csgel", Gives(Int, CompareInts(IntCondition::Sge, I64))),
        ("cultl", Gives(Int, CompareInts(IntCondition::Ult, I64))),
        ("culel", Gives(Int, CompareInts(IntCondition::Ule, I64))),
        ("cugtl", Gives(Int, CompareInts(IntCondition::Ugt, I64))),
        ("cugel", Gives(Int, CompareInts(IntCondition::Uge, I64))),
        ("ceqs", Gives(Int, CompareFloats(FloatCondition::Eq, F32))),
        ("cnes", Gives(Int, CompareFloats(FloatCondition::Ne, F32))),
        ("clts", Gives(Int, CompareFloats(FloatCondition::Lt, F32))),
        ("cles", Gives(Int, CompareFloats(FloatCondition::Le, F32))),
        ("cgts", Gives(Int, CompareFloats(FloatCondition::Gt, F32))),
        ("cges", Gives(Int, CompareFloats(FloatCondition::Ge, F32))),
        ("cos", Gives(Int, CompareFloats(FloatCondition::Ordered, F32))),
        ("cuos", Gives(Int, CompareFloats(FloatCondition::Unordered, F32))),
        ("ceqd", Gives(Int, CompareFloats(FloatCondition::Eq, F64))),
        ("cned", Gives(Int, CompareFloats(FloatCondition::Ne, F64))),
        ("cltd", Gives(Int, CompareFloats(FloatCondition::Lt, F64))),
        ("cled", Gives(Int, CompareFloats(FloatCondition::Le, F64))),
        ("cgtd", Gives(Int, CompareFloats(FloatCondition::Gt, F64))),
        ("cged", Gives(Int, CompareFloats(FloatCondition::Ge, F64))),
        ("cod", Gives(Int, CompareFloats(FloatCondition::Ordered, F64))),
        ("cuod", Gives(Int, CompareFloats(FloatCondition::Unordered, F64))),
        ("extsb", Gives(Int, Extend(Sext, I8))),
        ("extub", Gives(Int, Extend(Zext, I8))),
        ("extsh", Gives(Int, Extend(Sext, I16))),
        ("extuh", Gives(Int, Extend(Zext, I16))),
        ("extsw", Gives(Only(I64), Extend(Sext, I32))),
        ("extuw", Gives(Only(I64), Extend(Zext, I32))),
        ("exts", Gives(Only(F64), Convert(Fpromote, F32))),
        ("truncd", Gives(Only(F32), Convert(Fdemote, F64))),
        ("stosi", Gives(Int, Convert(FloatToSint, F32))),
        ("stoui", Gives(Int, Convert(FloatToUint, F32))),
        ("dtosi", Gives(Int, Convert(FloatToSint, F64))),
        ("dtoui", Gives(Int, Convert(FloatToUint, F64))),
        ("swtof", Gives(Float, Convert(SintToFloat, I32))),
        ("uwtof", Gives(Float, Convert(UintToFloat, I32))),
        ("sltof", Gives(Float, Convert(SintToFloat, I64))),
        ("ultof", Gives(Float, Convert(UintToFloat, I64))),
        ("cast", Gives(Any, Cast)),
        ("copy", Gives(Any, Operation::Copy)),
        ("load", Gives(Any, Operation::Load)),
        ("loadl", Gives(Any, Operation::Load)),
        ("loads", Gives(Any, Operation::Load)),
        ("loadd", Gives(Any, Operation::Load)),
        ("loadsb", Gives(Int, LoadExtended(Sext, I8))),
        ("loadub", Gives(Int, LoadExtended(Zext, I8))),
        ("loadsh", Gives(Int, LoadExtended(Sext, I16))),
        ("loaduh", Gives(Int, LoadExtended(Zext, I16))),
        ("loadsw", Gives(Int, LoadExtended(Sext, I32))),
        ("loaduw", Gives(Int, LoadExtended(Zext, I32))),
        ("loadw", Gives(Int, LoadExtended(Sext, I32))),
        ("alloc1", Gives(Only(I64), Allocate { alignment: 4 })),
        ("alloc2", Gives(Only(I64), Allocate { alignment: 4 })),
        ("alloc4", Gives(Only(I64), Allocate { alignment: 4 })),
        ("alloc8", Gives(Only(I64), Allocate { alignment: 8 })),
        ("alloc16", Gives(Only(I64), Allocate { alignment: 16 })),
        ("vaarg", Gives(Any, Operation::VaArg)),
        ("phi", Gives(Any, Phi)),
        ("call", Form::Call),
        ("storeb", Does(Statement::Store(I8))),
        ("storeh", Does(Statement::Store(I16))),
        ("storew", Does(Statement::Store(I32))),
        ("storel", Does(Statement::Store(I64))),
        ("stores", Does(Statement::Store(F32))),
        ("stored", Does(Statement::Store(F64))),
        ("blit", Does(Blit)),
        ("vastart", Does(Statement::VaStart)),
        ("dbgloc", Does(Locate)),
        ("jmp", Does(Statement::Jump)),
        ("jnz", Does(Branch)),
        ("ret", Does(Statement::Return)),
        ("hlt", Does(Halt)),
    ]
};

/// An open-addressed hash table of the mnemonics, which is built at compile time.
static TABLE: [Option<(Word, Form)>; TABLE_SIZE] = {
    let (mut table, mut row) = ([None; TABLE_SIZE], 0);
    while row < MNEMONICS.len() {
        let word = Word::of(MNEMONICS[row].0.as_bytes());
        let mut bucket = word.bucket(TABLE_SIZE.ilog2());
        while table[bucket].is_some() {
            bucket = (bucket + 1) % TABLE_SIZE;
        }
        table[bucket] = Some((word, MNEMONICS[row].1));
        row += 1;
    }
    table
};

const TABLE_SIZE: usize = 512;

/// The instruction that a word names.
#[inline]
pub fn find(word: Word) -> Option<Form> {
    let mut bucket = word.bucket(TABLE_SIZE.ilog2());
    loop {
        match TABLE[bucket]? {
            (mnemonic, form) if mnemonic == word => return Some(form),
            _ => bucket = (bucket + 1) % TABLE_SIZE,
        }
    }
}

/// Every mnemonic.
pub fn names<'a>() -> impl Iterator<Item = &'a str> {
    MNEMONICS.iter().map(|row| row.0)
}
