//! Calls of the program's routines, and the standard ones.

use super::expressions::no_result;
use super::{Body, Operand};
use crate::Result;
use crate::scopes::Parameter;
use crate::tokens::{Kind as TokenKind, Token};
use crate::types::{Kind, Ty};
use tinsmith::{Type, Value};

impl Body<'_, '_> {
    /// Reads the arguments after a routine's name, and calls it. A function gives its result.
    pub(super) fn call(&mut self, name: Token<'_>, routine: usize) -> Result<Option<Operand>> {
        let routine = self.context.scopes.routines[routine].clone();
        let count = routine.params.len();
        let miscounted =
            || name.error(format!("`{}` takes {count} argument{}", name.text, if count == 1 { "" } else { "s" }));
        let mut arguments = Vec::from_iter((routine.level > 0).then(|| self.frame_record(routine.level)));
        for (position, &param) in routine.params.iter().enumerate() {
            self.context.tokens.take_any(&[if position == 0 { "(" } else { "," }]).ok_or_else(miscounted)?;
            arguments.push(self.argument(param)?);
        }
        if self.context.tokens.peek().is(if count == 0 { "(" } else { "," }) {
            return Err(miscounted());
        } else if count > 0 {
            self.context.tokens.expect(")")?;
        }
        let results = self.builder.call(routine.symbol, &arguments);
        Ok(routine.result.map(|result| Operand { value: results[0], ty: self.context.scopes.variables[result].ty }))
    }

    /// An array or a record is given by its address either way. Its signature says whether the callee gets a copy.
    fn argument(&mut self, Parameter { variable, is_var }: Parameter) -> Result<Value> {
        let ty = self.context.scopes.variables[variable].ty;
        if !is_var {
            return self.expression_for(ty);
        }
        let (first, place) = (self.context.tokens.peek(), self.place()?);
        let wanted = || format!("a variable of type `{}`", self.context.types[ty].name);
        if place.ty == ty { Ok(place.address) } else { Err(self.context.mismatch(first, &wanted(), place.ty)) }
    }

    pub(super) fn standard_function(&mut self, name: Token<'_>, function: &str) -> Result<Operand> {
        if matches!(function, "write" | "writeln" | "new" | "dispose") {
            return Err(no_result(name));
        }
        let (_, first) = (self.context.tokens.expect("(")?, self.context.tokens.peek());
        let (value, ty) = match function {
            "sqrt" => (self.expression_for(Ty::REAL).map(|real| self.builder.sqrt(real))?, Ty::REAL),
            "trunc" => (self.expression_for(Ty::REAL).map(|real| self.truncate(real))?, Ty::INTEGER),
            "chr" => {
                let code = self.expression_for(Ty::INTEGER)?;
                (self.check_range(code, (0, 255), "value out of range"), Ty::CHAR)
            }
            _ => {
                let Operand { value, ty } = self.expression()?;
                let base = self.context.types.base(ty);
                let (low, high) = self.require_ordinal(first, base)?;
                match function {
                    "succ" => (self.step(value, 1, high), base),
                    "pred" => (self.step(value, -1, low), base),
                    _ => (value, Ty::INTEGER),
                }
            }
        };
        self.context.tokens.expect(")")?;
        Ok(Operand { value, ty })
    }

    fn truncate(&mut self, real: Value) -> Value {
        let [below, above] =
            [f64::from(i32::MIN) - 1.0, f64::from(i32::MAX) + 1.0].map(|it| self.builder.fconst_f64(it));
        let (is_over, is_under) = (self.builder.fcmp_lt(below, real), self.builder.fcmp_lt(real, above));
        let fits = self.builder.and(is_over, is_under);
        self.check(fits, "value out of range");
        self.builder.float_to_sint(Type::I32, real)
    }

    fn step(&mut self, value: Value, step: i64, end: i64) -> Value {
        let (step, end) = (self.integer(step), self.integer(end));
        let has_next = self.builder.icmp_ne(value, end);
        self.check(has_next, "value out of range");
        self.builder.iadd(value, step)
    }

    pub(super) fn standard_procedure(&mut self, name: Token<'_>, procedure: &str) -> Result {
        match procedure {
            "write" | "writeln" => self.write(if procedure == "writeln" { "\n" } else { "" }),
            "new" | "dispose" => self.manage_heap(procedure == "new"),
            _ => Err(name.error(format!("`{}` is a function, so its result must be used", name.text))),
        }
    }

    /// `new(pointer)` gives it a cleared target, and `dispose(pointer)` frees that and leaves `nil`.
    fn manage_heap(&mut self, is_new: bool) -> Result {
        let (_, first, place) = (self.context.tokens.expect("(")?, self.context.tokens.peek(), self.place()?);
        let Kind::Pointer(Some(target)) = self.context.types[place.ty].kind else {
            return Err(self.context.mismatch(first, "a pointer", place.ty));
        };
        let address = if is_new {
            let arguments =
                [1, self.context.types[target].size.max(1)].map(|each| self.builder.iconst_i64(each.into()));
            let address = self.call_runtime("calloc", &arguments)[0];
            self.check_not_nil(address, "out of memory");
            address
        } else {
            let address = self.load(place).value;
            self.call_runtime("free", &[address]);
            self.builder.iconst(Type::Ptr, 0)
        };
        self.store(place, address);
        self.context.tokens.expect(")").map(drop)
    }

    /// `('text', value, value:width, real:width:decimals)` is one call of `printf`.
    fn write(&mut self, end: &str) -> Result {
        let (mut format, mut arguments) = (String::new(), Vec::new());
        while self.context.tokens.eat(if format.is_empty() { "(" } else { "," }) {
            let (mut conversion, value) = self.printable()?;
            let width = if self.context.tokens.eat(":") { self.expression_for(Ty::INTEGER)? } else { self.integer(0) };
            arguments.push(width);
            if conversion == "%*g" && self.context.tokens.eat(":") {
                arguments.push(self.expression_for(Ty::INTEGER)?);
                conversion = "%*.*f";
            }
            arguments.push(value);
            format += conversion;
        }
        if !format.is_empty() {
            self.context.tokens.expect(")")?;
        }
        arguments.insert(0, self.builder.string(format + end));
        self.call_runtime("printf", &arguments);
        Ok(())
    }

    /// Reads a value to write, and gives its conversion and its argument for `printf`.
    fn printable(&mut self) -> Result<(&'static str, Value)> {
        let first = self.context.tokens.peek();
        if first.kind == TokenKind::Quoted && first.contents().len() != 1 {
            return Ok(("%*s", self.builder.string(self.context.tokens.take().contents())));
        }
        let Operand { value, ty } = self.expression()?;
        match &self.context.types[self.context.types.base(ty)].kind {
            Kind::Integer => Ok(("%*d", value)),
            Kind::Char => Ok(("%*c", value)),
            Kind::Real => Ok(("%*g", value)),
            Kind::Enumeration(names) => {
                // The names stand at equal distances, each followed by zeros.
                let stride = names.iter().map(String::len).max().unwrap_or(0) + 1;
                let table =
                    self.builder.string(names.iter().map(|name| format!("{name:\0<stride$}")).collect::<String>());
                let (position, stride) = (self.builder.zext(Type::I64, value), self.builder.iconst_i64(stride as i64));
                let offset = self.builder.imul(position, stride);
                Ok(("%*s", self.builder.ptr_add(table, offset)))
            }
            _ => Err(self.context.mismatch(first, "a number, a character or an enumeration", ty)),
        }
    }
}
