//! Operations of the dialect `test`, and context fields.

use super::body::Body;
use super::{Choose, VALID};
use crate::dialect::{self, NAME};
use tinsmith::{ContextField, Literal, Type, Value};

impl Body<'_> {
    pub fn dialect_statement(&mut self) {
        match (self.program.uses_dialect, self.random.bool()) {
            (true, true) => self.dialect_operation(),
            (true, false) => self.context_field(),
            (false, _) => self.assignment(),
        }
    }

    /// Uses an operation twice on the same operands, with other statements between.
    fn dialect_operation(&mut self) {
        let operation = self.random.pick(&dialect::operations());
        let area = self.area(4, |area| area.is_writable && !area.is_private);
        let immediates = vec![Literal::Int(self.random.u32(..=area.size - 4).into()); operation.immediates.len()];
        let operand = |&ty: &Type| if ty == Type::Ptr { self.address_in(area, 0) } else { self.leaf(ty) };
        let operands: Vec<Value> = operation.params.iter().map(operand).collect();
        let id = self.builder.module().declare_operation(operation).expect(VALID);
        self.use_twice(|body| body.builder.dialect(id, &immediates, &operands).to_vec());
    }

    /// Reads a field twice, with other statements between. One in memory that can be written may also be set.
    fn context_field(&mut self) {
        let (ty, prefers_stable) = (self.number_type(), self.random.bool());
        let stable = self.program.globals.iter().find(|global| prefers_stable && !global.is_writable).copied();
        let area = stable.unwrap_or_else(|| self.area(8, |area| area.is_writable && !area.is_private));
        let offset = self.random.u32(..area.size / ty.bytes()) * ty.bytes();
        let field = match stable {
            Some(_) => ContextField::stable(NAME, &format!("stable_{ty}_at_{offset}"), ty),
            None => ContextField::mutable(NAME, &format!("region{}_{ty}_at_{offset}", area.region), ty, area.region),
        };
        let field = self.builder.module().declare_field(field).expect(VALID);
        let (start, zero) = (self.address_in(area, 0), self.builder.symbol_addr(self.program.zero, 0));
        // Only a context in a register can stand in for a spill slot.
        let zero = self.builder.load(Type::I32, zero, 0);
        let zero = self.builder.zext(Type::I64, zero);
        let context = if stable.is_some() { self.builder.ptr_add(start, zero) } else { start };
        self.use_twice(|body| {
            let value = body.builder.get_field(field, context);
            if stable.is_none() && ty.is_int() && body.random.bool() {
                let new = body.leaf(ty);
                body.builder.set_field(field, context, new);
            }
            vec![value]
        });
        let first_byte = self.builder.load(Type::I8, context, 0);
        self.observe(first_byte);
    }

    fn use_twice(&mut self, mut add: impl FnMut(&mut Self) -> Vec<Value>) {
        let mut values = add(self);
        self.statements();
        values.extend(add(self));
        for value in values {
            if !self.random.one_in(4) {
                self.observe(value);
            }
        }
    }
}
