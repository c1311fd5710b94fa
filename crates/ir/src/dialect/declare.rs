//! Checked ways to give a module dialects, operations and context fields, one at a time or from another module.

use super::{ContextField, Dialect, Dialects, FieldId, Operation, OperationId};
use crate::text::{is_word_byte, starts_word};
use crate::verify::require;
use crate::{BuildError, IdVec, Module, Signature, Type, verify};
use std::sync::Arc;

fn in_no_definition(message: String) -> BuildError {
    BuildError { definition: None, message, instruction: None }
}

impl Module {
    /// Gives the module the code that validates and lowers a dialect, in place of any with the same name. What the
    /// module's functions already use of it is validated.
    pub fn add_dialect(&mut self, dialect: Arc<dyn Dialect>) -> Result<(), BuildError> {
        check_dialect_name(dialect.name()).map_err(in_no_definition)?;
        let implementations = &mut self.declarations.dialects.implementations;
        implementations.retain(|other| other.name() != dialect.name());
        implementations.push(dialect);
        let mut users = self.functions.iter().filter(|function| function.may_use_dialects());
        users.try_for_each(|function| verify::function(&self.declarations, function))
    }

    /// Declares an operation, for [`FunctionBuilder::dialect`](crate::FunctionBuilder::dialect). Declaring it again in
    /// the same way gives the same id.
    pub fn declare_operation(&mut self, operation: Operation) -> Result<OperationId, BuildError> {
        self.declarations.dialects.add_operation(Arc::new(operation)).map_err(in_no_definition)
    }

    /// Declares a context field, for [`FunctionBuilder::get_field`](crate::FunctionBuilder::get_field). Declaring it
    /// again in the same way gives the same id.
    pub fn declare_field(&mut self, field: ContextField) -> Result<FieldId, BuildError> {
        self.declarations.dialects.add_field(field).map_err(in_no_definition)
    }
}

/// What the ids of another module's operations and fields have become.
pub(crate) type Renumbering = (IdVec<OperationId, OperationId>, IdVec<FieldId, FieldId>);

impl Dialects {
    fn add_operation(&mut self, operation: Arc<Operation>) -> Result<OperationId, String> {
        check_names(&operation.dialect, &operation.name)?;
        let mut types = operation.params.iter().chain(&operation.results);
        require!(types.all(|&ty| ty != Type::Void), "an operand or a result of `{operation}` cannot be `void`");
        let limit = Signature::MAX_RESULTS;
        require!(operation.results.len() <= limit, "the results of `{operation}` are over the limit of {limit}");
        let id = *(self.operation_ids.entry(operation.to_string()))
            .or_insert_with(|| self.operations.push(operation.clone()));
        require!(self.operations[id] == operation, "the operation `{operation}` is declared in two ways");
        Ok(id)
    }

    fn add_field(&mut self, field: ContextField) -> Result<FieldId, String> {
        check_names(&field.dialect, &field.name)?;
        require!(field.ty != Type::Void, "the field `{field}` cannot be `void`");
        let id = *self.field_ids.entry(field.to_string()).or_insert_with(|| self.fields.push(field.clone()));
        require!(self.fields[id] == field, "the field `{field}` is declared in two ways");
        Ok(id)
    }

    /// Adds all of another module's. Where both have the code of a dialect, this one's stays.
    pub(crate) fn merge(&mut self, other: &Self) -> Result<Renumbering, String> {
        for dialect in &other.implementations {
            if self.find(dialect.name()).is_none() {
                self.implementations.push(dialect.clone());
            }
        }
        let operations = other.operations.iter().map(|operation| self.add_operation(operation.clone()));
        let operations = operations.collect::<Result<_, _>>()?;
        Ok((operations, other.fields.iter().map(|field| self.add_field(field.clone())).collect::<Result<_, _>>()?))
    }
}

fn check_dialect_name(name: &str) -> Result<(), String> {
    let is_valid = starts_word(name.as_bytes()) && name.bytes().all(|byte| is_word_byte(byte) && byte != b'.');
    require!(is_valid, "{name:?} cannot name a dialect: use letters, digits, `_` and `$`, and start with no digit");
    Ok(())
}

fn check_names(dialect: &str, name: &str) -> Result<(), String> {
    check_dialect_name(dialect)?;
    let is_valid = !name.is_empty() && name.bytes().all(is_word_byte);
    require!(is_valid, "{name:?} cannot be a name in the dialect `{dialect}`: use letters, digits, `_`, `$` and `.`");
    Ok(())
}
