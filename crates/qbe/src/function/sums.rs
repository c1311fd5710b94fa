//! Puts off each sum of an address and a constant until something needs it as a value.
//!
//! ```text
//! %q =l add %p, 8
//! %x =w loadw %q      →      x:i32 = load p, 8
//! ```
//!
//! A tenth of a C front end's instructions are such sums, and most are only addresses. One that is read in another way
//! gets its node then, in the place where it was written.

use super::Body;
use super::operands::Temporary;
use crate::{Reader, Result, Span};
use tinsmith_graph::define_id;
use tinsmith_ir::{Location, Node, Opcode, Type, Value};

define_id! {
    /// A sum that has been put off.
    pub Sum = "sum"
}

/// A value plus an offset.
#[derive(Clone, Copy)]
pub struct Address {
    pub base: Value,
    pub offset: i32,
    /// The temporary that has this sum put off, if there is one.
    temporary: Temporary,
}

pub struct SumData {
    base: Value,
    offset: i32,
    /// The instruction that it follows, unless it starts its block.
    previous: Value,
    location: Location,
}

impl Reader<'_> {
    /// The next operand, as an address.
    #[inline(always)]
    pub(super) fn address(&mut self) -> Result<Address> {
        let plain = |base| Address { base, offset: 0, temporary: Temporary::NONE };
        if self.scanner.peek() != b'%' {
            return self.constant_value(Type::I64).map(plain);
        }
        let temporary = self.temporary()?;
        match self.body.sums.get(self.body.temporaries[temporary].sum) {
            Some(&SumData { base, offset, .. }) => {
                self.body.note_read(temporary);
                Ok(Address { base, offset, temporary })
            }
            None => self.body.read(temporary, Type::I64, self.scanner.span()).map(plain),
        }
    }

    /// What follows `%result =l add`.
    #[inline(always)]
    pub(super) fn long_sum(&mut self, result: Temporary, span: Span) -> Result<()> {
        let Address { base, offset, temporary } = self.address()?;
        self.operand_comma()?;
        let added = if self.scanner.is_at_integer() {
            let bits = self.scanner.integer()?;
            match self.body.put_off(result, base, offset, bits) {
                true => return Ok(()),
                false => self.body.function.constant(Type::I64, bits),
            }
        } else {
            self.value(Type::I64)?
        };
        if self.body.function.as_int(added).is_some_and(|bits| self.body.put_off(result, base, offset, bits)) {
            return Ok(());
        }
        let first = temporary.some().map_or(base, |temporary| self.body.compute_sum(temporary));
        let value = self.body.fold_or_emit(Node::binary(Opcode::Iadd, Type::I64, first, added), added);
        self.body.assign(result, value, span)
    }
}

impl Body<'_> {
    /// Assigns `base + offset + added` to a temporary without making a node, if it can.
    #[inline(always)]
    fn put_off(&mut self, temporary: Temporary, base: Value, offset: i32, added: u64) -> bool {
        let Ok(offset) = i32::try_from((added as i64).wrapping_add(offset.into())) else { return false };
        let data = &mut self.temporaries[temporary];
        if data.ty != Type::Void || self.function.as_int(base).is_some() {
            return false;
        }
        let previous = self.function.last(self.block).unwrap_or_default();
        let sum = self.sums.push(SumData { base, offset, previous, location: self.location });
        (data.ty, data.block, data.sum) = (Type::I64, self.block, sum);
        true
    }

    /// The value of a temporary, which gets its node now if it is a sum that was put off.
    pub(super) fn compute_sum(&mut self, temporary: Temporary) -> Value {
        let (data, function) = (&mut self.temporaries[temporary], &mut self.function);
        match self.sums.get(data.sum).filter(|_| data.value == Value::NONE) {
            None => {}
            Some(&SumData { base, offset: 0, .. }) => data.value = base,
            Some(&SumData { base, offset, previous, location }) => {
                let added = function.constant(Type::I64, i64::from(offset) as u64);
                let node = Node::binary(Opcode::Iadd, Type::I64, base, added);
                data.value = match previous.some().map_or(function.first(data.block), |inst| function.next(inst)) {
                    Some(next) => function.insert_before(next, node),
                    None => function.append(data.block, node, location),
                };
                function.set_location(data.value, location);
            }
        }
        data.value
    }
}
