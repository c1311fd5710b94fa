//! Reads the declarations and the uses of dialect operations and context fields.

use super::body::BodyParser;
use super::lexer::{Kind, Lexer, Parsed};
use super::phrases::unknown;
use super::scope::read_symbol;
use crate::verify::counted;
use crate::{ContextField, Effects, Literal, LiteralKind, Mutability, Node, Opcode, Operation, Type};

impl Lexer<'_> {
    /// `wasm.load`, as its dialect and the rest.
    fn full_name(&mut self) -> Parsed<(String, String)> {
        let word = self.take(Kind::Word, "a name")?;
        let parts = word.as_str().split_once('.').map(|(dialect, name)| (dialect.into(), name.into()));
        parts.ok_or_else(|| word.error("the name needs its dialect and a dot in front, as in `wasm.load`"))
    }

    /// `wasm.load<int>(ptr, i32) -> i32 [effects(reads)]`
    pub fn operation(&mut self) -> Parsed<Operation> {
        let (dialect, name) = self.full_name()?;
        let mut operation = Operation::new(&dialect, &name, &[], &[]);
        if self.is_at("<") {
            self.list("<", ">", |lexer| {
                let kind = lexer.choice("kind of immediate", &LiteralKind::ALL, LiteralKind::name);
                kind.map(|kind| operation.immediates.push(kind))
            })?;
        }
        self.list("(", ")", |lexer| lexer.ty().map(|ty| operation.params.push(ty)))?;
        while self.eat(if operation.results.is_empty() { "->" } else { "," }) {
            operation.results.push(self.ty()?);
        }
        let mut stated = None;
        self.attributes(&["effects"], |lexer, _| {
            let effects = stated.get_or_insert(Effects::NONE);
            lexer.list("(", ")", |lexer| {
                let effect = lexer.choice("kind of effect", &Effects::NAMED, |named| named.0);
                effect.map(|(_, effect)| *effects = effects.with(effect))
            })
        })?;
        Ok(operation.with_effects(stated.unwrap_or(Effects::ALL)))
    }

    /// `wasm.memory_base: ptr [stable]`
    pub fn context_field(&mut self) -> Parsed<ContextField> {
        let (dialect, name) = self.full_name()?;
        self.expect(":")?;
        let (ty, start, mut stated) = (self.ty()?, self.token, None);
        self.attributes(&["stable", "region"], |lexer, attribute| {
            let mutability = match attribute {
                "stable" => Mutability::Stable,
                _ => Mutability::Mutable { region: lexer.parenthesized(|lexer| lexer.integer())? },
            };
            stated.replace(mutability).map_or(Ok(()), |_| Err(start.error("a field is stable, or has one region")))
        })?;
        Ok(ContextField { dialect, name, ty, mutability: stated.unwrap_or(Mutability::Mutable { region: 0 }) })
    }
}

impl BodyParser<'_, '_> {
    /// What follows `dialect`, `get_field` or `set_field`. `stated` is the type that the line gives to the result.
    pub fn dialect(&mut self, op: Opcode, stated: Option<Type>) -> Parsed<Node> {
        self.scratch.values.clear();
        let node = if op == Opcode::Dialect { self.operation_use()? } else { self.field_access(op)? };
        let ty = stated.filter(|_| node.ty != Type::Void).unwrap_or(node.ty);
        Ok(self.function.dialect_node(node.with_type(ty), &self.scratch.values))
    }

    fn operation_use(&mut self) -> Parsed<Node> {
        let (word, dialects) = (self.lexer.take(Kind::Word, "an operation")?, &self.declarations.dialects);
        let Some(id) = dialects.find_operation(word.as_str()) else {
            let known: Vec<_> = dialects.operations().iter().map(ToString::to_string).collect();
            return Err(unknown(word, "operation", known.iter().map(String::as_str)));
        };
        let operation = dialects.operations()[id].clone();
        let miscounted =
            || word.error(format!("`{operation}` takes {}", counted(operation.immediates.len(), "immediate")));
        let (has_immediates, mut is_first, mut kinds) = (self.lexer.eat("<"), true, operation.immediates.iter());
        while has_immediates && self.lexer.has_item(">", &mut is_first)? {
            let immediate = match kinds.next().ok_or_else(miscounted)? {
                LiteralKind::Int => Literal::Int(self.lexer.number()?.bits(Type::I64)? as i64),
                LiteralKind::Float => Literal::Float(f64::from_bits(self.lexer.number()?.bits(Type::F64)?)),
                LiteralKind::Symbol => Literal::Symbol(read_symbol(&mut self.lexer, self.declarations)?),
            };
            self.scratch.values.push(self.function.intern(immediate.node()));
        }
        if kinds.next().is_some() {
            return Err(miscounted());
        }
        self.typed_arguments(&operation.params)?;
        Ok(self.declarations.dialects.node(id))
    }

    fn field_access(&mut self, op: Opcode) -> Parsed<Node> {
        let (word, dialects) = (self.lexer.take(Kind::Word, "a field")?, &self.declarations.dialects);
        let Some(id) = dialects.find_field(word.as_str()) else {
            let known: Vec<_> = dialects.fields().iter().map(ToString::to_string).collect();
            return Err(unknown(word, "field", known.iter().map(String::as_str)));
        };
        let (ty, effects) = (dialects.fields()[id].ty, dialects.fields()[id].effects(op));
        self.typed_arguments(&[Type::Ptr, ty])?;
        Ok(Node::of_dialect(op, if op == Opcode::GetField { ty } else { Type::Void }, id.0, effects))
    }

    /// Adds operands in parentheses to the scratch values. The verifier reports one too many.
    fn typed_arguments(&mut self, types: &[Type]) -> Parsed {
        self.arguments()?;
        for position in 0..self.scratch.operands.len() {
            let ty = types.get(position).copied().unwrap_or(Type::I64);
            let value = self.value_of(self.scratch.operands[position], Some(ty))?;
            self.scratch.values.push(value);
        }
        Ok(())
    }
}
