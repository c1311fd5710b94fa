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

/// The types that a result may have, with a bit for each.
#[derive(Clone, Copy)]
pub struct Results(u32);

const fn only(ty: Type) -> Results {
    Results(1 << ty as u8)
}

const INT: Results = Results(only(Type::I32).0 | only(Type::I64).0);
const FLOAT: Results = Results(only(Type::F32).0 | only(Type::F64).0);
const ANY: Results = Results(INT.0 | FLOAT.0);

impl Results {
    #[inline]
    pub fn allow(self, ty: Type) -> bool {
        self.0 & only(ty).0 != 0
    }
}

/// An instruction with a result.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Operation {
    Plain(Recipe),
    /// Plain, unless it adds longs.
    Add(Recipe),
    /// A load of a type, and its extension.
    Load(Opcode, Type),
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
}

/// In an [`Operation`], stands for the type of the instruction's result.
pub const RESULT: Type = Type::Void;
const UNREAD: Value = Value::NONE;

const fn recipe(node: Node, first: Type, second: Option<Type>) -> Recipe {
    Recipe { node, float_op: node.op, first, second }
}

const fn for_ints_and_floats(int: Opcode, float: Opcode) -> Recipe {
    Recipe { float_op: float, ..recipe(Node::unary(int, RESULT, UNREAD), RESULT, Some(RESULT)) }
}

const fn arithmetic(int: Opcode, float: Opcode) -> Operation {
    Operation::Plain(for_ints_and_floats(int, float))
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

const LOAD: Operation = Operation::Load(Opcode::Zext, RESULT);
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

const MNEMONICS: &[(&str, Form)] = {
    use {Form::*, Opcode::*, Operation::*, Statement::*, Type::*};
    &[
        ("add", Gives(ANY, Add(for_ints_and_floats(Iadd, Fadd)))),
        ("sub", Gives(ANY, arithmetic(Isub, Fsub))),
        ("mul", Gives(ANY, arithmetic(Imul, Fmul))),
        ("div", Gives(ANY, arithmetic(Sdiv, Fdiv))),
        ("neg", Gives(ANY, NEGATE)),
        ("udiv", Gives(INT, binary(Udiv))),
        ("rem", Gives(INT, binary(Srem))),
        ("urem", Gives(INT, binary(Urem))),
        ("and", Gives(INT, binary(And))),
        ("or", Gives(INT, binary(Or))),
        ("xor", Gives(INT, binary(Xor))),
        ("shl", Gives(INT, shift(Shl))),
        ("shr", Gives(INT, shift(Ushr))),
        ("sar", Gives(INT, shift(Sshr))),
        ("ceqw", Gives(INT, compare_ints(IntCondition::Eq, I32))),
        ("cnew", Gives(INT, compare_ints(IntCondition::Ne, I32))),
        ("csltw", Gives(INT, compare_ints(IntCondition::Slt, I32))),
        ("cslew", Gives(INT, compare_ints(IntCondition::Sle, I32))),
        ("csgtw", Gives(INT, compare_ints(IntCondition::Sgt, I32))),
        ("csgew", Gives(INT, compare_ints(IntCondition::Sge, I32))),
        ("cultw", Gives(INT, compare_ints(IntCondition::Ult, I32))),
        ("culew", Gives(INT, compare_ints(IntCondition::Ule, I32))),
        ("cugtw", Gives(INT, compare_ints(IntCondition::Ugt, I32))),
        ("cugew", Gives(INT, compare_ints(IntCondition::Uge, I32))),
        ("ceql", Gives(INT, compare_ints(IntCondition::Eq, I64))),
        ("cnel", Gives(INT, compare_ints(IntCondition::Ne, I64))),
        ("csltl", Gives(INT, compare_ints(IntCondition::Slt, I64))),
        ("cslel", Gives(INT, compare_ints(IntCondition::Sle, I64))),
        ("csgtl", Gives(INT, compare_ints(IntCondition::Sgt, I64))),
        ("csgel", Gives(INT, compare_ints(IntCondition::Sge, I64))),
        ("cultl", Gives(INT, compare_ints(IntCondition::Ult, I64))),
        ("culel", Gives(INT, compare_ints(IntCondition::Ule, I64))),
        ("cugtl", Gives(INT, compare_ints(IntCondition::Ugt, I64))),
        ("cugel", Gives(INT, compare_ints(IntCondition::Uge, I64))),
        ("ceqs", Gives(INT, compare_floats(FloatCondition::Eq, F32))),
        ("cnes", Gives(INT, compare_floats(FloatCondition::Ne, F32))),
        ("clts", Gives(INT, compare_floats(FloatCondition::Lt, F32))),
        ("cles", Gives(INT, compare_floats(FloatCondition::Le, F32))),
        ("cgts", Gives(INT, compare_floats(FloatCondition::Gt, F32))),
        ("cges", Gives(INT, compare_floats(FloatCondition::Ge, F32))),
        ("cos", Gives(INT, compare_floats(FloatCondition::Ordered, F32))),
        ("cuos", Gives(INT, compare_floats(FloatCondition::Unordered, F32))),
        ("ceqd", Gives(INT, compare_floats(FloatCondition::Eq, F64))),
        ("cned", Gives(INT, compare_floats(FloatCondition::Ne, F64))),
        ("cltd", Gives(INT, compare_floats(FloatCondition::Lt, F64))),
        ("cled", Gives(INT, compare_floats(FloatCondition::Le, F64))),
        ("cgtd", Gives(INT, compare_floats(FloatCondition::Gt, F64))),
        ("cged", Gives(INT, compare_floats(FloatCondition::Ge, F64))),
        ("cod", Gives(INT, compare_floats(FloatCondition::Ordered, F64))),
        ("cuod", Gives(INT, compare_floats(FloatCondition::Unordered, F64))),
        ("extsb", Gives(INT, Extend(Sext, I8))),
        ("extub", Gives(INT, Extend(Zext, I8))),
        ("extsh", Gives(INT, Extend(Sext, I16))),
        ("extuh", Gives(INT, Extend(Zext, I16))),
        ("extsw", Gives(only(I64), Extend(Sext, I32))),
        ("extuw", Gives(only(I64), Extend(Zext, I32))),
        ("exts", Gives(only(F64), convert(Fpromote, F32))),
        ("truncd", Gives(only(F32), convert(Fdemote, F64))),
        ("stosi", Gives(INT, convert(FloatToSint, F32))),
        ("stoui", Gives(INT, convert(FloatToUint, F32))),
        ("dtosi", Gives(INT, convert(FloatToSint, F64))),
        ("dtoui", Gives(INT, convert(FloatToUint, F64))),
        ("swtof", Gives(FLOAT, convert(SintToFloat, I32))),
        ("uwtof", Gives(FLOAT, convert(UintToFloat, I32))),
        ("sltof", Gives(FLOAT, convert(SintToFloat, I64))),
        ("ultof", Gives(FLOAT, convert(UintToFloat, I64))),
        ("cast", Gives(ANY, Cast)),
        ("copy", Gives(ANY, Operation::Copy)),
        ("load", Gives(ANY, LOAD)),
        ("loadl", Gives(ANY, LOAD)),
        ("loads", Gives(ANY, LOAD)),
        ("loadd", Gives(ANY, LOAD)),
        ("loadsb", Gives(INT, Operation::Load(Sext, I8))),
        ("loadub", Gives(INT, Operation::Load(Zext, I8))),
        ("loadsh", Gives(INT, Operation::Load(Sext, I16))),
        ("loaduh", Gives(INT, Operation::Load(Zext, I16))),
        ("loadsw", Gives(INT, Operation::Load(Sext, I32))),
        ("loaduw", Gives(INT, Operation::Load(Zext, I32))),
        ("loadw", Gives(INT, Operation::Load(Sext, I32))),
        ("alloc1", Gives(only(I64), Allocate { alignment: 4 })),
        ("alloc2", Gives(only(I64), Allocate { alignment: 4 })),
        ("alloc4", Gives(only(I64), Allocate { alignment: 4 })),
        ("alloc8", Gives(only(I64), Allocate { alignment: 8 })),
        ("alloc16", Gives(only(I64), Allocate { alignment: 16 })),
        ("vaarg", Gives(ANY, convert(VaArg, I64))),
        ("phi", Gives(ANY, Phi)),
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
