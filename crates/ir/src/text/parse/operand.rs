//! Reads operands: names, and constants that are written in place.

use super::body::BodyParser;
use super::lexer::{Kind, Parsed};
use super::phrases::Number;
use super::scope::read_symbol;
use crate::{Node, OpcodeRow, Type, Value};

/// A constant whose type comes from where it stands.
#[derive(Clone, Copy)]
pub enum Literal<'a> {
    Number(Number<'a>),
    Address(Node),
}

#[derive(Clone, Copy)]
pub enum Operand<'a> {
    Value(Value),
    Literal(Literal<'a>),
}

impl<'a> BodyParser<'a, '_> {
    pub fn operand(&mut self) -> Parsed<Operand<'a>> {
        let literal = match self.lexer.token.kind {
            Kind::Word => {
                let name = self.lexer.advance();
                return Ok(Operand::Value(self.read(name)));
            }
            _ if self.lexer.is_at("@") => Literal::Address(self.symbol_address()?),
            _ if self.lexer.is_at("&") => Literal::Address(self.slot_address()?),
            kind if kind == Kind::Number || self.lexer.is_at("-") => Literal::Number(self.lexer.number()?),
            _ => return Err(self.lexer.unexpected("an operand")),
        };
        match (self.lexer.annotation()?, literal) {
            (None, _) => Ok(Operand::Literal(literal)),
            (Some(ty), Literal::Address(node)) => Ok(Operand::Value(self.function.intern(node.with_type(ty)))),
            (ty, _) => self.value_of(Operand::Literal(literal), ty).map(Operand::Value),
        }
    }

    /// `@name+8`
    pub fn symbol_address(&mut self) -> Parsed<Node> {
        Ok(Node::symbol_addr(Type::Ptr, read_symbol(&mut self.lexer, self.declarations)?, self.lexer.offset()?))
    }

    /// `&name+8`
    pub fn slot_address(&mut self) -> Parsed<Node> {
        self.lexer.expect("&")?;
        Ok(Node::slot_addr(Type::Ptr, self.slots.read(&mut self.lexer)?, self.lexer.offset()?))
    }

    /// Operands with commas between them, added to the scratch list.
    pub fn operand_list(&mut self) -> Parsed {
        loop {
            let operand = self.operand()?;
            self.scratch.operands.push(operand);
            if !self.lexer.eat(",") {
                return Ok(());
            }
        }
    }

    /// Operands in parentheses, which replace the scratch list.
    pub fn arguments(&mut self) -> Parsed {
        self.scratch.operands.clear();
        self.lexer.expect("(")?;
        let mut is_first = true;
        while self.lexer.has_item(")", &mut is_first)? {
            let operand = self.operand()?;
            self.scratch.operands.push(operand);
        }
        Ok(())
    }

    pub fn known_type(&self, operand: Operand) -> Option<Type> {
        match operand {
            Operand::Value(value) => Some(self.function.ty(value)).filter(|&ty| ty != Type::Void),
            Operand::Literal(_) => None,
        }
    }

    /// The value of an operand, where a literal is to have the type `expected`.
    #[inline]
    pub fn value_of(&mut self, operand: Operand, expected: Option<Type>) -> Parsed<Value> {
        let node = match (operand, expected) {
            (Operand::Value(value), _) => return Ok(value),
            (Operand::Literal(Literal::Address(node)), Some(Type::I64)) => node.with_type(Type::I64),
            (Operand::Literal(Literal::Address(node)), _) => node,
            (Operand::Literal(Literal::Number(number)), Some(ty)) => number.node(self.function, ty)?,
            (Operand::Literal(Literal::Number(Number { digits, .. })), None) => {
                let hint = format!("state it, as in `{}:i32`", digits.as_str());
                return Err(digits.error("nothing says which type this number has").with_hint(hint));
            }
        };
        Ok(self.function.intern(node))
    }

    /// The type that the table gives to a literal among the scratch operands.
    pub fn expected_type(&self, row: &OpcodeRow, position: usize, result: Option<Type>) -> Option<Type> {
        let operands = &self.scratch.operands;
        // An address is a `ptr` unless something says otherwise, and so is the 0 that it is compared with.
        let of_address =
            |other: usize| matches!(operands[other], Operand::Literal(Literal::Address(_))).then_some(Type::Ptr);
        row.literal_type(position, |other| self.known_type(operands[other]), result)
            .or_else(|| row.literal_type(position, of_address, result))
    }
}
