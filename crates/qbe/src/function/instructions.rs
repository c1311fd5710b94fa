//! Translates each instruction to nodes of the IR.

use super::Stage;
use super::mnemonics::{self, Form, Operation, RESULT, Recipe, Statement};
use super::operands::Operand;
use crate::keywords::{DEFINITION_STARTS, Word};
use crate::types::describe;
use crate::{Reader, Result, fail};
use tinsmith_ir::{
    AggregateId, Block, Data, Function, Node, Opcode, Passing, SlotData, SourceError, SourceLocation, Type, Value,
};

impl Reader<'_> {
    /// `%result =type mnemonic operands`
    pub(super) fn assignment(&mut self) -> Result<()> {
        let (temporary, span) = (self.temporary()?, self.scanner.span());
        self.scanner.expect(b'=')?;
        let result = match self.plain_type() {
            Some(ty) => ty.into(),
            None => self.abi_type()?,
        };
        let type_span = self.scanner.span();
        let value = match self.mnemonic()? {
            Form::Call => self.call(Some(result))?,
            Form::Does(_) => return self.misused("has no result"),
            Form::Gives(..) if result.passing != Passing::Plain => {
                return fail(type_span, "only the result of a call can have a type other than w, l, s or d");
            }
            Form::Gives(results, _) if !results.allow(result.ty) => {
                return self.misused(&format!("cannot give {}", describe(result.ty)));
            }
            Form::Gives(_, Operation::Add(_)) if result.ty == Type::I64 => {
                self.body.stage = Stage::Instructions;
                return self.long_sum(temporary, span);
            }
            &Form::Gives(_, Operation::Load(extension, from)) => {
                let (address, loaded) = (self.address()?, if from == RESULT { result.ty } else { from });
                let value = self.body.emit(Node::load(loaded, address.base, address.offset));
                self.body.convert(extension, value, result.ty)
            }
            Form::Gives(_, Operation::Plain(recipe) | Operation::Add(recipe)) => {
                self.plain_operation(recipe, result.ty)?
            }
            Form::Gives(_, Operation::Phi) => {
                let param = self.phi(temporary, span.clone(), result.ty)?;
                return self.body.assign(temporary, param, span);
            }
            Form::Gives(_, operation) => self.special_operation(*operation, result.ty)?,
        };
        self.body.stage = Stage::Instructions;
        self.body.assign(temporary, value, span)
    }

    /// `mnemonic operands`
    pub(super) fn statement(&mut self) -> Result<()> {
        let statement = match *self.mnemonic()? {
            Form::Gives(..) => return self.misused("needs a result, such as `%x =w`, in front of it"),
            Form::Call => {
                self.body.stage = Stage::Instructions;
                return self.call(None).map(drop);
            }
            Form::Does(statement) => statement,
        };
        let node = match statement {
            Statement::Store(ty) => {
                let value = self.value(ty)?;
                self.operand_comma()?;
                let address = self.address()?;
                Node::store(address.base, address.offset, value)
            }
            Statement::Blit => {
                let (from, to) = (self.value(Type::I64)?, self.next_value(Type::I64)?);
                self.scanner.expect(b',')?;
                Node::copy(to, from, self.scanner.count("the size of a `blit`", Data::MAX_SIZE)? as u32)
            }
            Statement::VaStart if !self.body.is_variadic => {
                return self.misused(&format!("needs `...` among the parameters of `${}`", self.function_name()));
            }
            Statement::VaStart => Node::unary(Opcode::VaStart, Type::Void, self.value(Type::I64)?),
            Statement::Locate => return self.source_location(),
            Statement::Jump => self.jump()?,
            Statement::Branch => self.branch()?,
            Statement::Return => self.return_()?,
            Statement::Halt => Node::trap(),
        };
        self.body.stage = if node.op.is_terminator() { Stage::Closed } else { Stage::Instructions };
        self.body.emit(node);
        Ok(())
    }

    /// The operands of an instruction whose result has type `ty`.
    #[inline(always)]
    fn plain_operation(&mut self, recipe: &Recipe, ty: Type) -> Result<Value> {
        let actual = |given: Type| if given == RESULT { ty } else { given };
        let mut node = recipe.node.with_type(actual(recipe.node.ty));
        node.op = if ty.is_int() { node.op } else { recipe.float_op };
        let mut last = self.value_inline(actual(recipe.first))?;
        node = node.with_operand(0, last);
        if let Some(second) = recipe.second {
            self.operand_comma()?;
            last = self.value_inline(actual(second))?;
            node = node.with_operand(1, last);
        }
        let value = self.body.fold_or_emit(node, last);
        Ok(self.body.convert(Opcode::Zext, value, ty))
    }

    fn special_operation(&mut self, operation: Operation, ty: Type) -> Result<Value> {
        match operation {
            Operation::Extend(op, from) => self.extension(op, from, ty),
            Operation::Cast => {
                let from = self.value(match ty {
                    Type::I32 => Type::F32,
                    Type::I64 => Type::F64,
                    float => float.as_int(),
                })?;
                Ok(self.body.convert(Opcode::Bitcast, from, ty))
            }
            Operation::Copy => self.value(ty),
            Operation::Allocate { alignment } => self.allocation(alignment.into()),
            Operation::Plain(_) | Operation::Add(_) | Operation::Load(..) | Operation::Phi => {
                unreachable!("the caller takes these")
            }
        }
    }

    fn extension(&mut self, op: Opcode, from: Type, to: Type) -> Result<Value> {
        let (operand, span, body) = (self.operand()?, self.scanner.span(), &mut self.body);
        let node = match (operand, op, to) {
            (Operand::Bits(bits), Opcode::Sext, _) => return Ok(body.function.constant(to, from.signed(bits) as u64)),
            (Operand::Bits(bits), ..) => return Ok(body.function.constant(to, bits & from.mask())),
            (_, Opcode::Zext, Type::I32) => Node::binary(
                Opcode::And,
                to,
                body.value_of(operand, to, span)?,
                body.function.constant(to, from.mask()),
            ),
            _ => Node::unary(op, to, body.value_of(operand, from, span)?),
        };
        Ok(body.emit(node))
    }

    /// The first block runs once, so a constant size there makes a slot.
    fn allocation(&mut self, alignment: u32) -> Result<Value> {
        let size = if self.scanner.is_at_integer() {
            let limit = if self.body.block == Block::ENTRY { Function::MAX_FRAME_SIZE } else { i64::MAX as u64 };
            let size = self.scanner.count("the size of an allocation", limit)?;
            if self.body.block == Block::ENTRY {
                return self.slot(SlotData { size: size as u32, alignment });
            }
            self.body.function.constant(Type::I64, size)
        } else {
            self.value(Type::I64)?
        };
        Ok(self.body.emit(Node::alloca(Type::I64, size, alignment)))
    }

    /// The address of a new slot.
    fn slot(&mut self, data: SlotData) -> Result<Value> {
        self.body.frame_size = self.body.frame_size.next_multiple_of(data.alignment.into()) + u64::from(data.size);
        if self.body.frame_size > Function::MAX_FRAME_SIZE {
            let (name, limit) = (self.function_name(), Function::MAX_FRAME_SIZE);
            return fail(
                self.scanner.span(),
                format!("the frame of `${name}` is larger than the limit of {limit} bytes"),
            );
        }
        let slot = self.body.function.slots.push(data);
        Ok(self.body.function.intern(Node::slot_addr(Type::I64, slot, 0)))
    }

    /// The address of memory that the function can return when it has no aggregate to give.
    pub(super) fn unspecified_aggregate(&mut self, id: AggregateId) -> Result<Value> {
        let aggregate = &self.module.declarations.aggregates[id];
        let address = match self.body.unspecified_aggregate {
            Some(address) => address,
            None => self.slot(SlotData { size: aggregate.size, alignment: aggregate.alignment })?,
        };
        Ok(*self.body.unspecified_aggregate.insert(address))
    }

    /// What follows `dbgloc`.
    fn source_location(&mut self) -> Result<()> {
        let line = self.scanner.count("a line number", u32::MAX.into())? as u32;
        let column = if self.scanner.eat(b',') { self.scanner.count("a column", u32::MAX.into())? as u32 } else { 0 };
        if let Some(file) = self.source_file {
            self.body.location = self.body.function.locations.push(SourceLocation { file, line, column });
        }
        Ok(())
    }

    #[inline(always)]
    fn mnemonic(&mut self) -> Result<&'static Form> {
        let word = self.scanner.word();
        mnemonics::find(word).ok_or_else(|| self.unknown_mnemonic(word))
    }

    #[cold]
    fn unknown_mnemonic(&self, word: Word) -> Box<SourceError> {
        let span = self.scanner.span();
        let name = self.scanner.show(&span);
        if DEFINITION_STARTS.contains(&&*name) {
            return self.scanner.expected_instead(&self.closing_brace());
        }
        if word == Word::NONE {
            return self.scanner.expected("an instruction");
        }
        let error = SourceError::new(span, format!("there is no instruction `{name}`"));
        // The usual slip is to leave out the sign, as in `cltw` or `loadb`.
        let with_sign = |sign| {
            let mut candidates = (1..name.len().min(8)).map(|at| format!("{}{sign}{}", &name[..at], &name[at..]));
            candidates.find(|candidate| mnemonics::names().any(|known| known == candidate))
        };
        match (with_sign('s'), with_sign('u')) {
            (Some(signed), Some(unsigned)) => error.with_hint(format!("did you mean `{signed}` or `{unsigned}`?")),
            _ => error.suggesting(&name, mnemonics::names()),
        }
        .into()
    }

    /// The error for anything but a label after a jump, or at the start of the function.
    #[cold]
    pub(super) fn line_outside_block(&mut self) -> Result<()> {
        if self.scanner.is_at_end() {
            return Err(self.scanner.expected(&self.closing_brace()));
        }
        if self.body.labels.ids().len() == 0 {
            return Err(self.scanner.expected("a label such as `@start`"));
        }
        if self.scanner.peek() == b'%' {
            self.temporary()?;
        } else {
            self.mnemonic()?;
        }
        let error = SourceError::new(self.scanner.span(), "this instruction follows the jump that ends its block");
        Err(error.with_hint("put a label in front of it").into())
    }

    fn closing_brace(&self) -> String {
        format!("the `}}` that closes `${}`", self.function_name())
    }

    /// The error for the mnemonic that was just read.
    #[cold]
    fn misused(&self, complaint: &str) -> Result<()> {
        fail(self.scanner.span(), format!("`{}` {complaint}", self.scanner.show(&self.scanner.span())))
    }

    pub(super) fn function_name(&self) -> &str {
        self.module.declarations.symbols[self.body.function.symbol].name()
    }
}
