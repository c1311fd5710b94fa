//! Builds an operation from its name, for bindings to other languages. An opcode with operands alone needs nothing here.

use super::FunctionBuilder;
use crate::verify::counted;
use crate::verify::declarations::check_alignment;
use crate::{
    AtomicUpdate, Flags, FloatCondition, Immediate, IntCondition, MemoryOrder, Node, Opcode, SourceError, Type, Value,
};
use rustc_hash::FxHashMap;
use std::str::{FromStr, SplitAsciiWhitespace};
use std::sync::LazyLock;

/// The words after an opcode's name.
struct Words<'a>(SplitAsciiWhitespace<'a>);

impl Words<'_> {
    fn choice<T: Copy>(&mut self, what: &str, all: &[T], name: impl Fn(T) -> &'static str) -> Result<T, String> {
        let word = self.0.next();
        all.iter().copied().find(|&each| Some(name(each)) == word).ok_or_else(|| {
            format!("it needs {what}: {}", all.iter().map(|&each| name(each)).collect::<Vec<_>>().join(", "))
        })
    }

    fn number<T: FromStr>(&mut self, what: &str) -> Result<T, String> {
        self.0.next().and_then(|word| word.parse().ok()).ok_or_else(|| format!("it needs {what}"))
    }

    fn eat(&mut self, word: &str) -> bool {
        self.0.clone().next() == Some(word) && self.0.next().is_some()
    }
}

fn opcode_named(name: &str) -> Result<Opcode, String> {
    static OPCODES: LazyLock<FxHashMap<&str, Opcode>> =
        LazyLock::new(|| Opcode::ALL.iter().map(|&op| (op.name(), op)).collect());
    OPCODES.get(name).copied().ok_or_else(|| {
        let hint = SourceError::new(0..0, "").suggesting(name, Opcode::ALL.iter().map(|op| op.name())).hint;
        format!("there is no such opcode{}", hint.map_or_else(String::new, |hint| format!("; {hint}")))
    })
}

impl FunctionBuilder<'_> {
    /// Adds an operation by its name in the text form and the words that go with it: `"iadd"`, `"iadd no_wrap"`,
    /// `"sdiv traps"`, `"icmp slt"`, `"extract_lane 2"`, `"copy 24"`, `"alloca 16"`, `"atomic_rmw add seq_cst"`. Without
    /// `ty`, the result's type follows from the operands. Constants, accesses, calls and branches have methods of their own.
    ///
    /// ```
    /// use tinsmith_ir::{FunctionBuilder, Module, Signature, Type};
    ///
    /// let mut module = Module::new();
    /// let mut builder = FunctionBuilder::new(&mut module, "is_less");
    /// let params = builder.add_signature(&Signature::new(&[Type::F64; 2], &[Type::I32]));
    /// let entry = builder.create_block();
    /// builder.switch_to_block(entry);
    /// let is_less = builder.named_operation("fcmp lt", None, &params);
    /// builder.return_(&[is_less]);
    /// builder.finalize()?;
    /// # Ok::<(), tinsmith_ir::BuildError>(())
    /// ```
    pub fn named_operation(&mut self, phrase: &str, ty: Option<Type>, operands: &[Value]) -> Value {
        self.read_operation(phrase, ty, operands).unwrap_or_else(|message| self.fail(phrase, message))
    }

    fn read_operation(&mut self, phrase: &str, ty: Option<Type>, operands: &[Value]) -> Result<Value, String> {
        let mut words = Words(phrase.split_ascii_whitespace());
        let op = opcode_named(words.0.next().unwrap_or_default())?;
        let (row, mut node) = (op.row(), Node::new(op, Type::Void, &[]));
        match row.immediate {
            _ if matches!(op, Opcode::Param | Opcode::Forward) => return Err("it cannot be built".into()),
            Immediate::Empty => {}
            Immediate::Wrapping => node.flags = if words.eat("no_wrap") { Flags::NO_WRAP } else { Flags::NONE },
            Immediate::IntCondition => {
                node.detail = words.choice("a condition", IntCondition::ALL, IntCondition::name)? as u8
            }
            Immediate::FloatCondition => {
                node.detail = words.choice("a condition", FloatCondition::ALL, FloatCondition::name)? as u8
            }
            Immediate::Lane => node.detail = words.number("the position of a lane")?,
            Immediate::Length => node = node.with_operand(2, Value(words.number("a length")?)),
            Immediate::Alignment => {
                let alignment = words.number("an alignment")?;
                node.detail = check_alignment(alignment).map(|()| alignment.trailing_zeros() as u8)?;
            }
            Immediate::Atomic => {
                let update =
                    (op == Opcode::AtomicRmw).then(|| words.choice("an update", AtomicUpdate::ALL, AtomicUpdate::name));
                let (update, order) =
                    (update.transpose()?, words.choice("an ordering", MemoryOrder::ALL, MemoryOrder::name)?);
                node = match update {
                    Some(update) => Node::atomic_rmw(Type::Void, update, order, Value(0), Value(0)),
                    None => Node::atomic(op, Type::Void, order, &[]),
                };
            }
            _ => return Err("it needs more than operands, and has a function of its own".into()),
        }
        let traps = words.eat("traps");
        if let Some(word) = words.0.next() {
            return Err(format!("`{word}` means nothing here"));
        }
        if operands.len() != row.operands.len() {
            return Err(format!("it takes {}, not {}", counted(row.operands.len(), "operand"), operands.len()));
        }
        node.operands_mut().copy_from_slice(operands);
        let types: [Type; 3] =
            std::array::from_fn(|at| operands.get(at).map_or(Type::Void, |&each| self.type_of(each)));
        let implied = || if op == Opcode::Alloca { Some(Type::Ptr) } else { row.result.implied(&types) };
        node.ty = ty.or_else(implied).ok_or("it needs the type of its result")?;
        Ok(match op {
            _ if !traps => self.add(node),
            _ if op.is_division() && node.ty == types[0] => self.trapping_division(op, node.first(), node.second()),
            Opcode::FloatToSint => self.float_to_sint_trapping(node.ty, node.first()),
            Opcode::FloatToUint => self.float_to_uint_trapping(node.ty, node.first()),
            _ => return Err("it cannot trap".into()),
        })
    }
}
