//! The table of instructions.

use crate::keywords::Word;
use tinsmith_ir::{FloatCondition, IntCondition, Node, Opcode, Type, Value};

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

/// An instruction with a result.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Operation {
    Plain(Recipe),
    /// An extension from a type.
    Extend(Opcode, Type),
    Cast,
    Copy,
    Allocate {
        alignment: u8,
    },
    Phi,
}

/// An instruction that becomes one node. Most do, and as data they share one path through the parser.
#[derive(Clone, Copy)]
pub struct Recipe {
    /// The node for an integer result, without its operands.
    pub node: Node,
    /// Its opcode for a float result.
    pub float_op: Opcode,
    /// The types of the operands.
    pub first: Type,
    pub second: Option<Type>,
    /// What makes the result of a node that is narrower.
    pub extension: Opcode,
}

/// In a [`Recipe`], stands for the type of the instruction's result.
pub const RESULT: Type = Type::Void;
const UNREAD: Value = Value::NONE;

const fn recipe(node: Node, first: Type, second: Option<Type>) -> Recipe {
    Recipe { node, float_op: node.op, first, second, extension: Opcode::Zext }
}

const fn arithmetic(int: Opcode, float: Opcode) -> Operation {
    Operation::Plain(Recipe { float_op: float, ..recipe(Node::unary(int, RESULT, UNREAD), RESULT, Some(RESULT)) })
}

const fn binary(op: Opcode) -> Operation {
    arithmetic(op, op)
}

const fn shift(op: Opcode) -> Operation {
    Operation::Plain(recipe(Node::unary(op, RESULT, UNREAD), RESULT, Some(Type::I32)))
}

const fn compare_ints(condition: IntCondition, of: Type) -> Operation {
    Operation::Plain(recipe(Node::icmp(condition, UNREAD, UNREAD), of, Some(of)))
}

const fn compare_floats(condition: FloatCondition, of: Type) -> Operation {
    Operation::Plain(recipe(Node::fcmp(condition, UNREAD, UNREAD), of, Some(of)))
}

const fn convert(op: Opcode, from: Type) -> Operation {
    Operation::Plain(recipe(Node::unary(op, RESULT, UNREAD), from, None))
}

const fn load_extended(extension: Opcode, from: Type) -> Operation {
    Operation::Plain(Recipe { extension, ..recipe(Node::load(from, UNREAD, 0), Type::I64, None) })
}

const LOAD: Operation = load_extended(Opcode::Zext, RESULT);
const NEGATE: Operation = Operation::Plain(Recipe {
    float_op: Opcode::Fneg,
    ..recipe(Node::unary(Opcode::Ineg, RESULT, UNREAD), RESULT, None)
});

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
        ("add", Gives(Any, arithmetic(Iadd, Fadd))),
        ("sub", Gives(Any, arithmetic(Isub, Fsub))),
        ("mul", Gives(Any, arithmetic(Imul, Fmul))),
        ("div", Gives(Any, arithmetic(Sdiv, Fdiv))),
        ("neg", Gives(Any, NEGATE)),
        ("udiv", Gives(Int, binary(Udiv))),
        ("rem", Gives(Int, binary(Srem))),
        ("urem", Gives(Int, binary(Urem))),
        ("and", Gives(Int, binary(And))),
        ("or", Gives(Int, binary(Or))),
        ("xor", Gives(Int, binary(Xor))),
        ("shl", Gives(Int, shift(Shl))),
        ("shr", Gives(Int, shift(Ushr))),
        ("sar", Gives(Int, shift(Sshr))),
        ("ceqw", Gives(Int, compare_ints(IntCondition::Eq, I32))),
        ("cnew", Gives(Int, compare_ints(IntCondition::Ne, I32))),
        ("csltw", Gives(Int, compare_ints(IntCondition::Slt, I32))),
        ("cslew", Gives(Int, compare_ints(IntCondition::Sle, I32))),
        ("csgtw", Gives(Int, compare_ints(IntCondition::Sgt, I32))),
        ("csgew", Gives(Int, compare_ints(IntCondition::Sge, I32))),
        ("cultw", Gives(Int, compare_ints(IntCondition::Ult, I32))),
        ("culew", Gives(Int, compare_ints(IntCondition::Ule, I32))),
        ("cugtw", Gives(Int, compare_ints(IntCondition::Ugt, I32))),
        ("cugew", Gives(Int, compare_ints(IntCondition::Uge, I32))),
        ("ceql", Gives(Int, compare_ints(IntCondition::Eq, I64))),
        ("cnel", Gives(Int, compare_ints(IntCondition::Ne, I64))),
        ("csltl", Gives(Int, compare_ints(IntCondition::Slt, I64))),
        ("cslel", Gives(Int, compare_ints(IntCondition::Sle, I64))),
        ("csgtl", Gives(Int, compare_ints(IntCondition::Sgt, I64))),
        ("csgel", Gives(Int, compare_ints(IntCondition::Sge, I64))),
        ("cultl", Gives(Int, compare_ints(IntCondition::Ult, I64))),
        ("culel", Gives(Int, compare_ints(IntCondition::Ule, I64))),
        ("cugtl", Gives(Int, compare_ints(IntCondition::Ugt, I64))),
        ("cugel", Gives(Int, compare_ints(IntCondition::Uge, I64))),
        ("ceqs", Gives(Int, compare_floats(FloatCondition::Eq, F32))),
        ("cnes", Gives(Int, compare_floats(FloatCondition::Ne, F32))),
        ("clts", Gives(Int, compare_floats(FloatCondition::Lt, F32))),
        ("cles", Gives(Int, compare_floats(FloatCondition::Le, F32))),
        ("cgts", Gives(Int, compare_floats(FloatCondition::Gt, F32))),
        ("cges", Gives(Int, compare_floats(FloatCondition::Ge, F32))),
        ("cos", Gives(Int, compare_floats(FloatCondition::Ordered, F32))),
        ("cuos", Gives(Int, compare_floats(FloatCondition::Unordered, F32))),
        ("ceqd", Gives(Int, compare_floats(FloatCondition::Eq, F64))),
        ("cned", Gives(Int, compare_floats(FloatCondition::Ne, F64))),
        ("cltd", Gives(Int, compare_floats(FloatCondition::Lt, F64))),
        ("cled", Gives(Int, compare_floats(FloatCondition::Le, F64))),
        ("cgtd", Gives(Int, compare_floats(FloatCondition::Gt, F64))),
        ("cged", Gives(Int, compare_floats(FloatCondition::Ge, F64))),
        ("cod", Gives(Int, compare_floats(FloatCondition::Ordered, F64))),
        ("cuod", Gives(Int, compare_floats(FloatCondition::Unordered, F64))),
        ("extsb", Gives(Int, Extend(Sext, I8))),
        ("extub", Gives(Int, Extend(Zext, I8))),
        ("extsh", Gives(Int, Extend(Sext, I16))),
        ("extuh", Gives(Int, Extend(Zext, I16))),
        ("extsw", Gives(Only(I64), Extend(Sext, I32))),
        ("extuw", Gives(Only(I64), Extend(Zext, I32))),
        ("exts", Gives(Only(F64), convert(Fpromote, F32))),
        ("truncd", Gives(Only(F32), convert(Fdemote, F64))),
        ("stosi", Gives(Int, convert(FloatToSint, F32))),
        ("stoui", Gives(Int, convert(FloatToUint, F32))),
        ("dtosi", Gives(Int, convert(FloatToSint, F64))),
        ("dtoui", Gives(Int, convert(FloatToUint, F64))),
        ("swtof", Gives(Float, convert(SintToFloat, I32))),
        ("uwtof", Gives(Float, convert(UintToFloat, I32))),
        ("sltof", Gives(Float, convert(SintToFloat, I64))),
        ("ultof", Gives(Float, convert(UintToFloat, I64))),
        ("cast", Gives(Any, Cast)),
        ("copy", Gives(Any, Operation::Copy)),
        ("load", Gives(Any, LOAD)),
        ("loadl", Gives(Any, LOAD)),
        ("loads", Gives(Any, LOAD)),
        ("loadd", Gives(Any, LOAD)),
        ("loadsb", Gives(Int, load_extended(Sext, I8))),
        ("loadub", Gives(Int, load_extended(Zext, I8))),
        ("loadsh", Gives(Int, load_extended(Sext, I16))),
        ("loaduh", Gives(Int, load_extended(Zext, I16))),
        ("loadsw", Gives(Int, load_extended(Sext, I32))),
        ("loaduw", Gives(Int, load_extended(Zext, I32))),
        ("loadw", Gives(Int, load_extended(Sext, I32))),
        ("alloc1", Gives(Only(I64), Allocate { alignment: 4 })),
        ("alloc2", Gives(Only(I64), Allocate { alignment: 4 })),
        ("alloc4", Gives(Only(I64), Allocate { alignment: 4 })),
        ("alloc8", Gives(Only(I64), Allocate { alignment: 8 })),
        ("alloc16", Gives(Only(I64), Allocate { alignment: 16 })),
        ("vaarg", Gives(Any, convert(VaArg, I64))),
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

/// An open-addressed hash table of the rows, which is built at compile time.
static TABLE: [(Word, u8); TABLE_SIZE] = {
    let (mut table, mut row) = ([(Word::NONE, u8::MAX); TABLE_SIZE], 0);
    while row < MNEMONICS.len() {
        let word = Word::of(MNEMONICS[row].0.as_bytes());
        let mut bucket = word.bucket(TABLE_SIZE.ilog2());
        while table[bucket].0.0 != Word::NONE.0 {
            bucket = (bucket + 1) % TABLE_SIZE;
        }
        table[bucket] = (word, row as u8);
        row += 1;
    }
    table
};

const TABLE_SIZE: usize = 512;

/// The instruction that a word names.
#[inline]
pub fn find(word: Word) -> Option<&'static Form> {
    let mut bucket = word.bucket(TABLE_SIZE.ilog2());
    while TABLE[bucket].0 != word && TABLE[bucket].0 != Word::NONE {
        bucket = (bucket + 1) % TABLE_SIZE;
    }
    MNEMONICS.get(usize::from(TABLE[bucket].1)).map(|row| &row.1)
}

/// Every mnemonic.
pub fn names<'a>() -> impl Iterator<Item = &'a str> {
    MNEMONICS.iter().map(|row| row.0)
}
