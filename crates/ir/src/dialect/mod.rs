//! Dialects: operations and context fields that an embedder defines, and lowers into core IR.
//!
//! A module declares each [`Operation`] and [`ContextField`] that it uses, so it prints, parses, verifies and links
//! without the embedder's code. That code is a [`Dialect`], which the module needs before it is compiled.

mod declare;
mod descriptors;

pub(crate) use declare::Renumbering;
pub use descriptors::{ContextField, FieldId, Literal, LiteralKind, Mutability, Operation, OperationId};

use crate::{FunctionBuilder, IdVec, Module, Node, Opcode, Results, Type, Value};
use rustc_hash::FxHashMap;
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

/// What an embedder supplies for its operations and context fields. Give it to [`Module::add_dialect`].
///
/// ```
/// use std::sync::Arc;
/// use tinsmith_ir::{Dialect, FunctionBuilder, Instance, Results, text};
///
/// struct Maths;
///
/// impl Dialect for Maths {
///     fn name(&self) -> &str {
///         "maths"
///     }
///
///     fn lower(&self, builder: &mut FunctionBuilder, instance: &Instance) -> Result<Results, String> {
///         match (instance.operation.name.as_str(), instance.operands) {
///             ("square", &[x]) => Ok(builder.imul(x, x).into()),
///             _ => Err("there is no such operation".into()),
///         }
///     }
/// }
///
/// let mut module = text::parse(b"
///     declare operation maths.square(i32) -> i32 [effects()]
///     function area(side:i32) -> i32 {
///         area = dialect maths.square(side)
///         return area
///     }
/// ")?;
/// module.add_dialect(Arc::new(Maths))?;
/// module.lower_dialects()?;
/// assert!(text::print_module(&module).contains("imul v0, v0"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Dialect: Send + Sync {
    /// The part of its operations' names before the first dot.
    fn name(&self) -> &str;

    /// Checks a use of an operation, whose operands and immediates suit its descriptor. The builder and the verifier
    /// ask. A descriptor that comes from text may be any, so check it here before [`Self::lower`] relies on it.
    fn validate(&self, operation: &Operation, immediates: &[Literal]) -> Result<(), String> {
        _ = (operation, immediates);
        Ok(())
    }

    /// Rewrites the whole module once, before any operation is lowered.
    fn prepare(&self, module: &mut Module) -> Result<(), String> {
        _ = module;
        Ok(())
    }

    /// Adds what an operation stands for at the end of the builder's current block, and gives its results.
    ///
    /// It may add blocks, slots, variables and declarations, and use other operations and context fields. What follows
    /// the operation goes to the block that is current at the end. If that has a terminator, nothing follows, and no
    /// results are needed.
    fn lower(&self, builder: &mut FunctionBuilder, instance: &Instance) -> Result<Results, String> {
        _ = (builder, instance);
        Err("its dialect has no lowering".into())
    }

    /// How many bytes after the context's address a field is.
    fn field_offset(&self, field: &ContextField) -> Option<i32> {
        _ = field;
        None
    }
}

/// One use of an operation, as its lowering sees it.
#[derive(Clone, Copy, Debug)]
pub struct Instance<'a> {
    /// The operation's id in the module.
    pub id: OperationId,
    /// Its descriptor.
    pub operation: &'a Operation,
    /// The immediates, of the kinds that the descriptor gives.
    pub immediates: &'a [Literal],
    /// The operands, of exactly the types that the descriptor gives.
    pub operands: &'a [Value],
}

/// A module's dialects, and the operations and context fields that it declares.
#[derive(Clone, Default)]
pub struct Dialects {
    implementations: Vec<Arc<dyn Dialect>>,
    operations: IdVec<OperationId, Arc<Operation>>,
    fields: IdVec<FieldId, ContextField>,
    operation_ids: FxHashMap<String, OperationId>,
    field_ids: FxHashMap<String, FieldId>,
}

impl Dialects {
    /// Whether the module declares no operation and no context field.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.operations.is_empty() && self.fields.is_empty()
    }

    /// Whether the module has the dialect of every operation and context field that it declares.
    pub fn is_complete(&self) -> bool {
        let of_operations = self.operations.iter().map(|operation| &operation.dialect);
        of_operations.chain(self.fields.iter().map(|field| &field.dialect)).all(|name| self.find(name).is_some())
    }

    /// The dialect with this name, if the module has it.
    #[inline]
    pub fn find(&self, name: &str) -> Option<&Arc<dyn Dialect>> {
        self.implementations.iter().find(|dialect| dialect.name() == name)
    }

    /// The declared operations.
    #[inline]
    pub fn operations(&self) -> &IdVec<OperationId, Arc<Operation>> {
        &self.operations
    }

    /// The declared context fields.
    #[inline]
    pub fn fields(&self) -> &IdVec<FieldId, ContextField> {
        &self.fields
    }

    /// An instruction for an operation, which [`Function::dialect_node`](crate::Function::dialect_node) gives its
    /// immediates and operands. This is for passes: a front end has the builder.
    pub fn node(&self, id: OperationId) -> Node {
        let Operation { results, effects, .. } = &*self.operations[id];
        Node::of_dialect(Opcode::Dialect, results.first().copied().unwrap_or(Type::Void), id.0, *effects)
    }

    /// The operation with a name such as `wasm.memory_size`.
    pub fn find_operation(&self, full_name: &str) -> Option<OperationId> {
        self.operation_ids.get(full_name).copied()
    }

    /// The context field with a name such as `wasm.memory_base`.
    pub fn find_field(&self, full_name: &str) -> Option<FieldId> {
        self.field_ids.get(full_name).copied()
    }

    pub(crate) fn implementations(&self) -> &[Arc<dyn Dialect>] {
        &self.implementations
    }
}

impl fmt::Debug for Dialects {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Dialects").field("operations", &self.operations).field("fields", &self.fields).finish()
    }
}

// A module only calls its dialects, so a panic in one leaves nothing of the module's half changed.
impl UnwindSafe for Dialects {}
impl RefUnwindSafe for Dialects {}
