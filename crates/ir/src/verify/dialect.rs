//! The rules for dialect operations and for accesses to context fields.

use super::instruction::suits;
use super::{Checker, counted, require};
use crate::{ContextField, FieldId, Flags, Literal, Mutability, Node, Opcode, Operation, OperationId, Type, Value};
use smallvec::SmallVec;

impl<'a> Checker<'a> {
    pub fn operation(&self, id: OperationId) -> Result<&'a Operation, String> {
        let operation = self.declarations.dialects.operations().get(id);
        operation.map(|operation| &**operation).ok_or_else(|| format!("`{id}` is not in this module"))
    }

    fn field(&self, id: FieldId) -> Result<&'a ContextField, String> {
        self.declarations.dialects.fields().get(id).ok_or_else(|| format!("`{id}` is not in this module"))
    }

    pub(super) fn check_dialect(&self, inst: Value, node: &Node) -> Result<(), String> {
        let operands = self.function.operands(inst);
        let (first, effects) = if node.op == Opcode::Dialect {
            let operation = self.operation(node.operation())?;
            let (constants, operands) = operands.split_at(operation.immediates.len().min(operands.len()));
            let immediates = constants.iter().map(|&constant| Literal::of(&self.function[constant]));
            let immediates: Option<SmallVec<[Literal; 4]>> = immediates.collect();
            let immediates = immediates.ok_or_else(|| format!("an immediate of `{operation}` is not a constant"))?;
            self.check_instance(operation, &immediates, operands)?;
            (operation.results.first().copied(), operation.effects)
        } else {
            let field = self.check_field_access(node.op, node.field(), operands)?;
            ((node.op == Opcode::GetField).then_some(field.ty), field.effects(node.op))
        };
        let first = first.unwrap_or(Type::Void);
        require!(suits(node.ty, first), "the result is declared as `{first}`, not `{}`", node.ty);
        require!(node.flags == Flags::DECLARED_EFFECTS && node.effects() == effects, "its effects are not as declared");
        require!(self.function.may_use_dialects(), "the node does not come from `dialect_node`");
        Ok(())
    }

    /// Checks a use of an operation against its descriptor, and then asks its dialect.
    pub fn check_instance(
        &self,
        operation: &Operation,
        immediates: &[Literal],
        operands: &[Value],
    ) -> Result<(), String> {
        let (count, needed) = (immediates.len(), operation.immediates.len());
        require!(count == needed, "`{operation}` takes {}, not {count}", counted(needed, "immediate"));
        for (given, needed) in immediates.iter().map(|each| each.kind()).zip(&operation.immediates) {
            let (given, needed) = (given.name(), needed.name());
            require!(given == needed, "an immediate is `{given}`, but `{operation}` takes `{needed}` there");
        }
        self.check_operands(operands, &operation.params, operation)?;
        let Some(dialect) = self.declarations.dialects.find(&operation.dialect) else { return Ok(()) };
        dialect.validate(operation, immediates).map_err(|reason| format!("`{operation}` is not valid: {reason}"))
    }

    pub fn check_field_access(&self, op: Opcode, id: FieldId, operands: &[Value]) -> Result<&'a ContextField, String> {
        let (field, is_set) = (self.field(id)?, op == Opcode::SetField);
        require!(!is_set || field.mutability != Mutability::Stable, "`{field}` is stable, so it cannot be set");
        self.check_operands(operands, &[Type::Ptr, field.ty][..1 + usize::from(is_set)], field)?;
        Ok(field)
    }

    #[inline]
    fn check_operands(&self, values: &[Value], types: &[Type], user: &dyn std::fmt::Display) -> Result<(), String> {
        require!(
            values.len() == types.len(),
            "`{user}` takes {}, not {}",
            counted(types.len(), "operand"),
            values.len()
        );
        for (&value, &needed) in values.iter().zip(types) {
            require!(self.function.has_value(value), "`{value}` is not in this function");
            let ty = self.function.ty(value);
            require!(suits(ty, needed), "`{}` is `{ty}`, but `{user}` takes `{needed}` there", self.names.value(value));
        }
        Ok(())
    }

    /// Checks the type of a later result of an operation.
    pub(super) fn check_dialect_result(&self, of: &Node, result: &Node) -> Result<(), String> {
        let (operation, index) = (self.operation(of.operation())?, result.result_index());
        let results = &operation.results;
        require!(index < results.len(), "`{operation}` gives only {}", counted(results.len(), "result"));
        require!(suits(result.ty, results[index]), "`{operation}` gives `{}`, not `{}`", results[index], result.ty);
        Ok(())
    }
}
