//! Builds the function of a routine: its frame, the way to its variables, and its checks.
//!
//! Every variable lives in memory, which is the simplest code to emit. Tinsmith turns that into registers.

mod calls;
mod expressions;
mod statements;

use crate::declarations::Context;
use crate::scopes::{Home, Variable};
use crate::tokens::Token;
use crate::types::{Kind, Ty};
use crate::{FAILURE_HANDLER, Result};
use tinsmith::debug::Storage;
use tinsmith::{FieldType, FunctionBuilder, Module, Results, Signature, Slot, Type, Value};

/// A value of a Pascal type. For an array or a record it is an address.
#[derive(Clone, Copy)]
struct Operand {
    value: Value,
    ty: Ty,
}

/// Memory that holds a value of a Pascal type.
#[derive(Clone, Copy)]
struct Place {
    address: Value,
    ty: Ty,
}

struct Body<'s, 'a> {
    context: &'a mut Context<'s>,
    builder: FunctionBuilder<'a>,
    record: Slot,
    /// The start of the statement in hand.
    statement: Token<'s>,
}

/// Reads `begin ... end` of the current scope, which is called `name`, into the function `symbol`.
pub fn build<'s>(
    context: &mut Context<'s>,
    module: &mut Module,
    name: Token<'s>,
    symbol: &str,
    signature: &Signature,
) -> Result {
    let mut builder = FunctionBuilder::new(module, symbol);
    let (arguments, entry) = (builder.add_signature(signature), builder.create_block());
    builder.switch_to_block(entry);
    let scope = context.scopes.current();
    builder.describe(scope.described.expect("a block is described before its body"));
    let (record, routine) = (builder.create_slot(scope.record_size, 8), scope.routine);
    builder.describe_frame_record(record);

    let mut body = Body { context, builder, record, statement: name };
    match routine {
        Some(routine) => body.prologue(routine, &arguments),
        None => body.builder.export(),
    }
    body.context.tokens.expect("begin")?;
    let end = body.statements("end")?;
    body.locate(end);
    let result = match routine.map(|routine| body.context.scopes.routines[routine].result) {
        Some(Some(result)) => Some(body.variable(result)).map(|place| body.load(place).value),
        Some(None) => None,
        None => Some(body.integer(0)),
    };
    body.builder.return_(result.as_slice());
    body.builder.finalize().map(drop).map_err(|error| name.error(error.message))
}

impl<'s> Body<'s, '_> {
    /// Stores the static link and the arguments, clears the locals, and tells the debugger where they all are.
    fn prologue(&mut self, routine: usize, mut arguments: &[Value]) {
        let routine = self.context.scopes.routines[routine].clone();
        if routine.level > 0 {
            let record = self.builder.slot_addr(self.record, 0);
            self.builder.store(record, 0, arguments[0]);
            self.builder.describe_static_link(Storage::Slot(self.record, 0));
            arguments = &arguments[1..];
        }
        for (param, &value) in routine.params.iter().zip(arguments) {
            let (Variable { name, ty, is_indirect, .. }, storage, address) = self.settle(param.variable);
            self.builder.describe_parameter(name.text, self.context.types[ty].debug, storage);
            if is_indirect { self.builder.store(address, 0, value) } else { self.store(Place { address, ty }, value) }
        }
        for local in self.context.scopes.current().locals.clone() {
            let (Variable { name, ty, size, .. }, storage, address) = self.settle(local);
            self.builder.describe_local(name.text, self.context.types[ty].debug, storage);
            let (zero, size) = (self.builder.iconst_i8(0), self.builder.iconst_i64(size.into()));
            self.builder.fill(address, zero, size);
        }
        self.builder.end_prologue();
    }

    /// Gives a variable a slot, unless it is in the frame record. Returns its home as a debugger and as the code see it.
    fn settle(&mut self, id: usize) -> (Variable<'s>, Storage, Value) {
        let variable = &mut self.context.scopes.variables[id];
        let (slot, offset) = match variable.home {
            Home::Record(offset) => (self.record, offset),
            _ => {
                let slot = self.builder.create_slot(variable.size, 8);
                variable.home = Home::Slot(slot);
                (slot, 0)
            }
        };
        let storage = if variable.is_indirect { Storage::AddressIn(slot, offset) } else { Storage::Slot(slot, offset) };
        (*variable, storage, self.builder.slot_addr(slot, offset as i32))
    }

    /// The address of the frame record of the routine at a level, found by following the static links.
    fn frame_record(&mut self, level: usize) -> Value {
        let own = self.builder.slot_addr(self.record, 0);
        (level..self.context.scopes.level()).fold(own, |record, _| self.builder.load(Type::Ptr, record, 0))
    }

    fn variable(&mut self, id: usize) -> Place {
        let Variable { ty, level, home, is_indirect, .. } = self.context.scopes.reach(id);
        let home = match home {
            Home::Global(symbol) => self.builder.symbol_addr(symbol, 0),
            Home::Slot(slot) => self.builder.slot_addr(slot, 0),
            Home::Record(offset) => {
                let record = self.frame_record(level);
                self.displace(record, offset)
            }
        };
        Place { address: if is_indirect { self.builder.load(Type::Ptr, home, 0) } else { home }, ty }
    }

    fn displace(&mut self, address: Value, bytes: u32) -> Value {
        let bytes = self.builder.iconst_i64(bytes.into());
        self.builder.ptr_add(address, bytes)
    }

    fn load(&mut self, Place { address, ty }: Place) -> Operand {
        let value = match self.context.types[ty].memory {
            FieldType::Aggregate(_) => address,
            FieldType::Scalar(Type::I8) => {
                let byte = self.builder.load(Type::I8, address, 0);
                self.builder.zext(Type::I32, byte)
            }
            FieldType::Scalar(scalar) => self.builder.load(scalar, address, 0),
        };
        Operand { value, ty }
    }

    fn store(&mut self, Place { address, ty }: Place, value: Value) {
        match self.context.types[ty].memory {
            FieldType::Aggregate(_) => self.builder.copy(address, value, self.context.types[ty].size),
            FieldType::Scalar(Type::I8) => {
                let byte = self.builder.trunc(Type::I8, value);
                self.builder.store(address, 0, byte);
            }
            FieldType::Scalar(_) => self.builder.store(address, 0, value),
        }
    }

    fn integer(&mut self, number: i64) -> Value {
        self.builder.iconst(Type::I32, number)
    }

    /// The code that follows belongs to the statement that starts here.
    fn locate(&mut self, statement: Token<'s>) {
        self.statement = statement;
        self.builder.set_location(Some(statement.location));
    }

    fn call_runtime(&mut self, name: &str, arguments: &[Value]) -> Results {
        let symbol = self.builder.module().declarations.find_symbol(name).expect("`runtime.tin` declares it");
        self.builder.call(symbol, arguments)
    }

    /// Ends the block, and the program, with a message about the statement in hand.
    fn fail(&mut self, cause: &str) {
        let location = self.statement.location;
        let path = self.builder.module().declarations.files[location.file].clone();
        let arguments = [self.builder.string(path), self.integer(location.line.into()), self.builder.string(cause)];
        self.call_runtime(FAILURE_HANDLER, &arguments);
        self.builder.trap();
    }

    fn check(&mut self, holds: Value, cause: &str) {
        let [fine, failed] = [(); 2].map(|()| self.builder.create_block());
        self.builder.brnz(holds, fine, &[], failed, &[]);
        self.builder.switch_to_block(failed);
        self.fail(cause);
        self.builder.switch_to_block(fine);
    }

    /// Checks that an ordinal is from `low` to `high`, and returns its distance from `low`.
    fn check_range(&mut self, value: Value, (low, high): (i64, i64), cause: &str) -> Value {
        let (low, width) = (self.integer(low), self.integer(high - low));
        let distance = self.builder.isub(value, low);
        let is_inside = self.builder.icmp_ule(distance, width);
        self.check(is_inside, cause);
        distance
    }

    /// Checks that a value is one of a type that agrees with its own.
    fn check_fits(&mut self, value: Value, ty: Ty) {
        match self.context.types[ty].kind {
            Kind::Subrange { low, high, .. } => _ = self.check_range(value, (low, high), "value out of range"),
            Kind::Set(Some(element)) if let Some((low, high)) = self.context.types.bounds(element) => {
                let outside = self.builder.iconst_i64(!(-1 << low & (u64::MAX >> (63 - high)) as i64));
                let (strays, none) = (self.builder.and(value, outside), self.builder.iconst_i64(0));
                let fits = self.builder.icmp_eq(strays, none);
                self.check(fits, "set element out of range");
            }
            _ => {}
        }
    }
}
