//! Operands and temporaries: what they stand for, and whether they are in SSA form.

use super::Body;
use super::sums::Sum;
use crate::types::describe;
use crate::{Reader, Result, Span, fail, keywords};
use tinsmith_graph::define_id;
use tinsmith_ir::{AbiType, Block, Node, Opcode, Passing, SourceError, Symbol, Type, Value, Variable};

define_id! {
    /// A `%name` of the function.
    pub Temporary = "temporary"
}

pub struct TemporaryData {
    /// [`Type::Void`] until it is assigned.
    pub ty: Type,
    /// What was assigned last, and in which block. A sum that is put off has no value until it is read.
    pub value: Value,
    pub block: Block,
    pub sum: Sum,
    /// Set if it is assigned twice, or read where its assignment does not dominate.
    variable: Variable,
}

/// A read in another block than the assignment's, which is in SSA form only if that block dominates.
pub struct DistantUse {
    temporary: Temporary,
    block: Block,
}

/// An operand before its context gives it a type.
#[derive(Clone, Copy)]
pub enum Operand {
    Temporary(Temporary),
    Bits(u64),
    Symbol(Symbol),
    ThreadLocal(Symbol),
}

impl Reader<'_> {
    /// `%name`
    #[inline(always)]
    pub(super) fn temporary(&mut self) -> Result<Temporary> {
        let name = self.scanner.name(b'%', "a temporary such as `%x`")?;
        let (value, block, sum, variable) = Default::default();
        let fresh = TemporaryData { ty: Type::Void, value, block, sum, variable };
        Ok(self.body.temporaries.intern(name, fresh))
    }

    pub(super) fn operand(&mut self) -> Result<Operand> {
        if self.scanner.peek() == b'%' {
            return self.temporary().map(Operand::Temporary);
        }
        match self.scanner.number()? {
            Some(bits) => Ok(Operand::Bits(bits)),
            None => self.symbol_operand(),
        }
    }

    /// `[extern] [thread] $name`. The backend decides for itself what goes through the GOT.
    fn symbol_operand(&mut self) -> Result<Operand> {
        let mut thread_local = false;
        while self.scanner.peek() != b'$' {
            match self.scanner.word() {
                keywords::THREAD => thread_local = true,
                keywords::EXTERN => {}
                _ => return Err(self.scanner.expected_instead("an operand")),
            }
        }
        let symbol = self.symbol(thread_local)?;
        Ok(if thread_local { Operand::ThreadLocal(symbol) } else { Operand::Symbol(symbol) })
    }

    /// The next operand, as a value of this type.
    pub(super) fn value(&mut self, ty: Type) -> Result<Value> {
        self.value_inline(ty)
    }

    /// As [`Self::value`], for the busiest callers.
    #[inline(always)]
    pub(super) fn value_inline(&mut self, ty: Type) -> Result<Value> {
        if self.scanner.peek() != b'%' {
            return self.constant_value(ty);
        }
        let temporary = self.temporary()?;
        self.body.read(temporary, ty, self.scanner.span())
    }

    pub(super) fn constant_value(&mut self, ty: Type) -> Result<Value> {
        if let Some(bits) = self.scanner.number()? {
            return Ok(self.body.function.constant(ty, bits));
        }
        let operand = self.symbol_operand()?;
        self.body.value_of(operand, ty, self.scanner.span())
    }

    /// A comma, and the operand after it.
    #[inline(always)]
    pub(super) fn next_value(&mut self, ty: Type) -> Result<Value> {
        self.operand_comma()?;
        self.value(ty)
    }

    #[inline(always)]
    pub(super) fn operand_comma(&mut self) -> Result<()> {
        if self.scanner.eat(b',') { Ok(()) } else { Err(self.scanner.expected("`,` and another operand")) }
    }
}

impl Body<'_> {
    /// The value of an operand in a context of type `ty`, which may be narrower than a word.
    pub(super) fn value_of(&mut self, operand: Operand, ty: Type, span: Span) -> Result<Value> {
        let address = match operand {
            Operand::Temporary(temporary) => return self.read(temporary, ty, span),
            Operand::Bits(bits) => return Ok(self.function.constant(ty, bits)),
            Operand::Symbol(symbol) => self.function.intern(Node::symbol_addr(Type::I64, symbol, 0)),
            Operand::ThreadLocal(symbol) => self.emit(Node::thread_addr(Type::I64, symbol, 0)),
        };
        let bits = self.convert(Opcode::Trunc, address, ty.as_int());
        Ok(self.convert(Opcode::Bitcast, bits, ty))
    }

    /// Applies a conversion, unless the value has the type already.
    #[inline(always)]
    pub(super) fn convert(&mut self, op: Opcode, value: Value, ty: Type) -> Value {
        if self.function.ty(value) == ty { value } else { self.emit_unary(op, value, ty) }
    }

    fn emit_unary(&mut self, op: Opcode, value: Value, ty: Type) -> Value {
        self.emit(Node::unary(op, ty, value))
    }

    /// Makes a word of a sub-word parameter or result.
    pub(super) fn widen(&mut self, value: Value, abi_type: AbiType) -> Value {
        match abi_type.passing {
            Passing::Signed => self.convert(Opcode::Sext, value, Type::I32),
            Passing::Unsigned => self.convert(Opcode::Zext, value, Type::I32),
            _ => value,
        }
    }

    #[inline(always)]
    pub(super) fn note_read(&mut self, temporary: Temporary) {
        let assigned_in = self.temporaries[temporary].block;
        if assigned_in != self.block && assigned_in != Block::ENTRY {
            self.distant_uses.push(DistantUse { temporary, block: self.block });
        }
    }

    #[inline(always)]
    pub(super) fn read(&mut self, temporary: Temporary, ty: Type, span: Span) -> Result<Value> {
        self.note_read(temporary);
        let data = &self.temporaries[temporary];
        if data.ty == ty && data.variable == Variable::NONE && data.value != Value::NONE {
            return Ok(data.value);
        }
        self.read_converted(temporary, ty, span)
    }

    /// Reads a temporary that has another type than its context, is not in SSA form, or is a sum that was put off.
    fn read_converted(&mut self, temporary: Temporary, ty: Type, span: Span) -> Result<Value> {
        let TemporaryData { ty: held, variable, .. } = self.temporaries[temporary];
        if held == Type::Void {
            // Only the first reading comes here, and its code is thrown away.
            self.make_variable(temporary);
            return Ok(self.function.constant(ty, 0));
        }
        if held != ty && !(held.is_int() && ty.is_int() && held > ty) {
            return Err(self.wrong_type(temporary, ty, span));
        }
        let value = match variable.some().filter(|_| self.has_variables) {
            Some(variable) => self.emit(Node::get_variable(held, variable)),
            None => self.compute_sum(temporary),
        };
        Ok(self.convert(Opcode::Trunc, value, ty))
    }

    #[cold]
    fn wrong_type(&self, temporary: Temporary, needed: Type, span: Span) -> Box<SourceError> {
        let (name, held) = (self.temporaries.name(temporary), self.temporaries[temporary].ty);
        let message = format!("`{name}` is {}, but {} is needed here", describe(held), describe(needed));
        let hint = match (held, needed) {
            (Type::I32, Type::I64) => "widen it with `extsw` or `extuw`",
            (Type::F32, Type::F64) => "widen it with `exts`",
            (Type::F64, Type::F32) => "narrow it with `truncd`",
            _ => "convert it, or take its bits with `cast`",
        };
        SourceError::new(span, message).with_hint(hint).into()
    }

    /// Assigns a temporary. One that is assigned both words and longs is a word.
    #[inline(always)]
    pub(super) fn assign(&mut self, temporary: Temporary, value: Value, span: Span) -> Result<()> {
        let data = &mut self.temporaries[temporary];
        if data.ty == Type::Void {
            (data.ty, data.value, data.block) = (self.function.ty(value), value, self.block);
            return Ok(());
        }
        self.assign_again(temporary, value, span)
    }

    /// Assigns a temporary that is not in SSA form, or any temporary in the second reading.
    fn assign_again(&mut self, temporary: Temporary, mut value: Value, span: Span) -> Result<()> {
        let (held, ty) = (self.temporaries[temporary].ty, self.function.ty(value));
        if held != ty && !(held.is_int() && ty.is_int()) {
            let (name, first, second) = (self.temporaries.name(temporary), describe(held), describe(ty));
            return fail(span, format!("`{name}` is assigned {second} here, but {first} earlier"));
        }
        if !self.has_variables {
            self.make_variable(temporary);
        }
        if let Some(variable) = self.temporaries[temporary].variable.some() {
            value = self.convert(Opcode::Trunc, value, held.min(ty));
            self.emit(Node::set_variable(variable, value));
        }
        let data = &mut self.temporaries[temporary];
        (data.ty, data.value, data.block, data.sum) = (held.min(ty), value, self.block, Sum::NONE);
        Ok(())
    }

    fn make_variable(&mut self, temporary: Temporary) {
        let variable = &mut self.temporaries[temporary].variable;
        if *variable == Variable::NONE {
            *variable = Variable(self.variable_count);
            self.variable_count += 1;
        }
    }

    /// After the first reading, finds the remaining temporaries that are not in SSA form.
    pub(super) fn find_variables(&mut self) -> Result<()> {
        for index in 0..self.distant_uses.len() {
            let DistantUse { temporary, block } = self.distant_uses[index];
            let data = &self.temporaries[temporary];
            if data.ty == Type::Void {
                let span = self.temporaries.first_mention(temporary);
                return Err(self.temporaries.missing(span, "is never assigned", |data| data.ty != Type::Void));
            }
            let (cfg, dominators) = self.analyses.dominators(&self.function);
            if cfg.is_reachable(block) && !dominators.dominates(data.block, block) {
                self.make_variable(temporary);
            }
        }
        Ok(())
    }
}
