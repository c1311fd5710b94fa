//! What a module says of a dialect's operations and context fields.

use crate::{Effects, Node, Opcode, Symbol, Type};
use std::fmt;
use tinsmith_graph::define_id;

define_id! {
    /// An operation that a module declares.
    pub OperationId = "operation"
}

define_id! {
    /// A context field that a module declares.
    pub FieldId = "field"
}

/// The descriptor of a dialect's operation.
///
/// ```
/// use tinsmith_ir::{Effects, LiteralKind, Operation, Type};
///
/// let rotate = Operation::new("bits", "rotate", &[Type::I32], &[Type::I32])
///     .with_immediates(&[LiteralKind::Int])
///     .with_effects(Effects::NONE);
/// assert_eq!(rotate.to_string(), "bits.rotate");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operation {
    /// The name of its dialect: letters, digits, `_` and `$`, not starting with a digit.
    pub dialect: String,
    /// Its name within the dialect: letters, digits, `_`, `$` and `.`.
    pub name: String,
    /// The constants that each use of it states.
    pub immediates: Vec<LiteralKind>,
    /// The types of its operands.
    pub params: Vec<Type>,
    /// The types of its results.
    pub results: Vec<Type>,
    /// What it does besides computing its results.
    pub effects: Effects,
}

impl Operation {
    /// An operation with no immediates, which may have any effect.
    pub fn new(dialect: &str, name: &str, params: &[Type], results: &[Type]) -> Self {
        let (dialect, name, params, results) = (dialect.into(), name.into(), params.into(), results.into());
        Self { dialect, name, immediates: Vec::new(), params, results, effects: Effects::ALL }
    }

    /// This operation with immediates.
    pub fn with_immediates(self, immediates: &[LiteralKind]) -> Self {
        Self { immediates: immediates.into(), ..self }
    }

    /// This operation with only these effects.
    pub fn with_effects(self, effects: Effects) -> Self {
        Self { effects, ..self }
    }
}

/// Writes the full name.
impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.dialect, self.name)
    }
}

/// What kind of constant an immediate is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LiteralKind {
    /// [`Literal::Int`].
    Int,
    /// [`Literal::Float`].
    Float,
    /// [`Literal::Symbol`].
    Symbol,
}

impl LiteralKind {
    /// Every kind.
    pub const ALL: [Self; 3] = [Self::Int, Self::Float, Self::Symbol];

    /// The name in the text form.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Int => "int",
            Self::Float => "float",
            Self::Symbol => "symbol",
        }
    }
}

/// The value of an immediate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Literal {
    /// A 64-bit integer.
    Int(i64),
    /// A double, with exactly these bits.
    Float(f64),
    /// A function, or data that is not thread-local.
    Symbol(Symbol),
}

impl Literal {
    /// Its kind.
    #[inline]
    pub const fn kind(self) -> LiteralKind {
        match self {
            Self::Int(_) => LiteralKind::Int,
            Self::Float(_) => LiteralKind::Float,
            Self::Symbol(_) => LiteralKind::Symbol,
        }
    }

    /// The constant that holds it among an instruction's operands.
    #[inline]
    pub(crate) const fn node(self) -> Node {
        match self {
            Self::Int(value) => Node::constant(Type::I64, value as u64),
            Self::Float(value) => Node::constant(Type::F64, value.to_bits()),
            Self::Symbol(symbol) => Node::symbol_addr(Type::I64, symbol, 0),
        }
    }

    /// The immediate that a constant holds, if it is one.
    #[inline]
    pub fn of(node: &Node) -> Option<Self> {
        match (node.op, node.ty) {
            (Opcode::Iconst, Type::I64) => Some(Self::Int(node.bits() as i64)),
            (Opcode::Fconst, Type::F64) => Some(Self::Float(f64::from_bits(node.bits()))),
            (Opcode::SymbolAddr, _) if node.offset() == 0 => Some(Self::Symbol(node.symbol())),
            _ => None,
        }
    }
}

/// When a context field can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mutability {
    /// Never while compiled code that has the context's address is running.
    Stable,
    /// In a call, by `set_field`, and by a store to this alias region or to region 0.
    Mutable {
        /// Its alias region: see [`Node::region`].
        region: u8,
    },
}

/// A typed value behind a host pointer, at an offset that its dialect gives when it is lowered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ContextField {
    /// The name of its dialect.
    pub dialect: String,
    /// Its name within the dialect.
    pub name: String,
    /// The type of its value.
    pub ty: Type,
    /// When it can change.
    pub mutability: Mutability,
}

impl ContextField {
    /// A field that never changes while compiled code runs.
    pub fn stable(dialect: &str, name: &str, ty: Type) -> Self {
        Self { dialect: dialect.into(), name: name.into(), ty, mutability: Mutability::Stable }
    }

    /// A field that keeps its value across stores to other alias regions, but not across calls.
    pub fn mutable(dialect: &str, name: &str, ty: Type, region: u8) -> Self {
        Self { mutability: Mutability::Mutable { region }, ..Self::stable(dialect, name, ty) }
    }

    /// The effects of `get_field` or `set_field` on it.
    pub(crate) fn effects(&self, op: Opcode) -> Effects {
        if self.mutability == Mutability::Stable { Effects::MAY_TRAP } else { op.row().effects }
    }
}

/// Writes the full name.
impl fmt::Display for ContextField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.dialect, self.name)
    }
}
