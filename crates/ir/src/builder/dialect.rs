//! The builder's dialect operations and context fields.

use super::{BuildError, FunctionBuilder, Results};
use crate::{FieldId, Function, Literal, Node, Opcode, OperationId, Type, Value, Variable};
use smallvec::SmallVec;

impl FunctionBuilder<'_> {
    /// The function so far, for a lowering to see what its operands are.
    pub fn function(&self) -> &Function {
        &self.function
    }

    /// The first misuse so far, which [`Self::finalize`] would return.
    pub fn error(&self) -> Option<&BuildError> {
        self.error.as_ref()
    }

    /// The type of a variable, if the function has it.
    pub fn type_of_variable(&self, variable: Variable) -> Option<Type> {
        self.variables.get(variable).copied()
    }

    /// Lowers each operation and each access to a field as it is added, which is the quickest way to machine code.
    /// The module needs their dialects by then, [`Dialect::prepare`](crate::Dialect::prepare) sees none of them, and
    /// [`Self::dialect`] may change the current block.
    pub fn lower_at_once(&mut self) {
        self.lowering_depth.get_or_insert(0);
    }

    /// Adds an operation of a dialect.
    ///
    /// ```
    /// use tinsmith_ir::{FunctionBuilder, Literal, LiteralKind, Module, Operation, Type, text};
    ///
    /// let mut module = Module::new();
    /// let grow = Operation::new("wasm", "grow", &[Type::I32], &[Type::I32]).with_immediates(&[LiteralKind::Int]);
    /// let grow = module.declare_operation(grow)?;
    /// let mut builder = FunctionBuilder::new(&mut module, "grow_second_memory");
    /// let pages = builder.add_param(Type::I32);
    /// builder.add_result(Type::I32);
    /// let entry = builder.create_block();
    /// builder.switch_to_block(entry);
    /// let old_pages = builder.dialect(grow, &[Literal::Int(1)], &[pages])[0];
    /// builder.return_(&[old_pages]);
    /// builder.finalize()?;
    /// assert!(text::print_module(&module).contains("v1:i32 = dialect wasm.grow<1>(v0)"));
    /// # Ok::<(), tinsmith_ir::BuildError>(())
    /// ```
    pub fn dialect(&mut self, id: OperationId, immediates: &[Literal], operands: &[Value]) -> Results {
        if self.error.is_some() {
            return Results::default();
        }
        let checker = self.checker();
        let checked = checker.operation(id).and_then(|each| checker.check_instance(each, immediates, operands));
        let results = checked.and_then(|()| match self.lowering_depth {
            Some(_) => self.lower_operation(id, immediates, operands),
            None => Ok(self.add_operation(id, immediates, operands)),
        });
        results.map_err(|message| self.fail("dialect", message)).unwrap_or_default()
    }

    fn add_operation(&mut self, id: OperationId, immediates: &[Literal], operands: &[Value]) -> Results {
        let dialects = &self.module.declarations.dialects;
        let (node, types) = (dialects.node(id), SmallVec::<[Type; 8]>::from_slice(&dialects.operations()[id].results));
        let constants = immediates.iter().map(|immediate| self.add(immediate.node()));
        let list: SmallVec<[Value; 8]> = constants.chain(operands.iter().copied()).collect();
        let node = self.function.dialect_node(node, &list);
        let inst = self.place(node);
        let result = |(index, &ty)| if index == 0 { inst } else { self.place(Node::result(ty, inst, index)) };
        (0..).zip(&types).map(result).collect()
    }

    /// Reads a field of the context at an address. If that is a parameter of the function, the field may be read
    /// early, so it must be there whenever the function is called.
    pub fn get_field(&mut self, field: FieldId, context: Value) -> Value {
        self.access_field(Opcode::GetField, field, &[context])
    }

    /// Writes a mutable field of the context at an address.
    pub fn set_field(&mut self, field: FieldId, context: Value, value: Value) {
        self.access_field(Opcode::SetField, field, &[context, value]);
    }

    fn access_field(&mut self, op: Opcode, id: FieldId, operands: &[Value]) -> Value {
        let node = self.checker().check_field_access(op, id, operands).map(|field| {
            Node::of_dialect(op, if op == Opcode::GetField { field.ty } else { Type::Void }, id.0, field.effects(op))
        });
        let node = node.and_then(|node| match self.lowering_depth {
            Some(_) => self.function.lowered_access(&self.module.declarations.dialects, node, operands),
            None => Ok(self.function.dialect_node(node, operands)),
        });
        match node {
            Ok(node) => self.place(node),
            Err(message) => self.fail(op.name(), message),
        }
    }
}
