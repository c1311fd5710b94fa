//! Validates and translates one function in a single pass. The operand stack holds values of the IR, and locals are
//! the builder's variables.

use super::control::Frame;
use super::dialect::Op;
use super::{Unit, ir_type, ir_types};
use crate::error::Error;
use smallvec::SmallVec;
use tinsmith::{FunctionBuilder, Literal, Type, Value, Variable};
use wasmparser::{
    FuncToValidate, FuncValidatorAllocations, FunctionBody, OperatorsReader, OperatorsReaderAllocations,
    ValidatorResources,
};

/// Memory that is reused between functions.
#[derive(Default)]
pub struct Scratch {
    validator: FuncValidatorAllocations,
    reader: OperatorsReaderAllocations,
    stack: Vec<Value>,
    frames: Vec<Frame>,
    locals: Vec<Variable>,
}

pub struct Translator<'a> {
    pub builder: FunctionBuilder<'a>,
    pub unit: &'a Unit<'a>,
    pub context: Value,
    pub stack: Vec<Value>,
    pub frames: Vec<Frame>,
    pub locals: Vec<Variable>,
    /// In code that cannot be reached: how many blocks have begun there and not ended.
    pub skipped_depth: Option<u32>,
}

pub fn translate(
    ir: &mut tinsmith::Module,
    unit: &Unit<'_>,
    name: &str,
    function: FuncToValidate<ValidatorResources>,
    body: &FunctionBody<'_>,
    scratch: &mut Scratch,
) -> Result<(), Error> {
    let Scratch { validator, reader, stack, frames, locals } = std::mem::take(scratch);
    let mut builder = FunctionBuilder::new(ir, name);
    builder.lower_at_once();
    let context = builder.add_param(Type::Ptr);
    let mut translator = Translator { builder, unit, context, stack, frames, locals, skipped_depth: None };
    translator.begin(function.index);

    let (mut validator, mut declarations) = (function.into_validator(validator), body.get_locals_reader()?);
    for _ in 0..declarations.get_count() {
        let (offset, (count, ty)) = (declarations.original_position(), declarations.read()?);
        validator.define_locals(offset, count, ty)?;
        translator.locals.extend((0..count).map(|_| translator.builder.create_variable(ir_type(ty))));
    }
    let mut reader = OperatorsReader::new_with_allocs(declarations.get_binary_reader(), reader);
    while !reader.eof() {
        let (operator, offset) = reader.read_with_offset()?;
        validator.op(offset, &operator)?;
        translator.operator(&operator)?;
    }
    reader.finish()?;

    let Translator { builder, stack, frames, locals, .. } = translator;
    builder.finalize()?;
    *scratch =
        Scratch { validator: validator.into_allocations(), reader: reader.into_allocations(), stack, frames, locals };
    Ok(())
}

impl Translator<'_> {
    fn begin(&mut self, index: u32) {
        let (function, ty) = (&self.unit.module.functions[index as usize], self.unit.module.function_type(index));
        if function.escapes {
            self.builder.export();
        }
        ir_types(ty.results()).for_each(|result| self.builder.add_result(result));
        let entry = self.builder.create_block();
        self.builder.switch_to_block(entry);
        self.stack.clear();
        self.locals.clear();
        for ty in ir_types(ty.params()) {
            let (param, local) = (self.builder.add_param(ty), self.builder.create_variable(ty));
            self.builder.set_variable(local, param);
            self.locals.push(local);
        }
        self.begin_body(function.type_index);
    }

    #[inline]
    pub fn push(&mut self, value: Value) {
        self.stack.push(value);
    }

    /// Validation has counted the operands. They can be missing only after an error of the builder, which it reports.
    #[inline]
    pub fn pop(&mut self) -> Value {
        self.stack.pop().unwrap_or_default()
    }

    /// The top two values, in the order that they were pushed.
    #[inline]
    pub fn pop_pair(&mut self) -> (Value, Value) {
        let second = self.pop();
        (self.pop(), second)
    }

    /// Where the top `count` values start.
    #[inline]
    pub fn top(&self, count: usize) -> usize {
        self.stack.len().saturating_sub(count)
    }

    /// Replaces the top `count` values with the results of an operation of the dialect.
    pub fn dialect(&mut self, op: Op, immediates: &[u32], count: usize) {
        let immediates: SmallVec<[_; 2]> = immediates.iter().map(|&each| Literal::Int(each.into())).collect();
        let start = self.top(count);
        self.stack.insert(start, self.context);
        let results = self.builder.dialect(op.id(), &immediates, &self.stack[start..]);
        self.replace_from(start, &results);
    }

    #[inline]
    pub fn replace_from(&mut self, start: usize, values: &[Value]) {
        self.stack.truncate(start);
        self.stack.extend_from_slice(values);
    }
}
