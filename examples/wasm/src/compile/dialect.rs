//! Memories and tables as a dialect. The translator says what it wants, and only this file knows how they are stored.

use super::fields::{DIALECT, Fields, TableField};
use super::trampolines::check_stack;
use super::{LENGTHS, TABLE_ELEMENTS};
use crate::error::{TABLE_OUT_OF_BOUNDS, UNDEFINED_ELEMENT};
use crate::runtime::context::Callee;
use crate::runtime::memory::{Memory, PAGE};
use crate::runtime::table::{Reference, Table};
use std::collections::HashMap;
use std::mem::offset_of;
use tinsmith::Type::{I32, I64, Ptr};
use tinsmith::{
    Access, BuildError, ContextField, Dialect, FunctionBuilder, Id, Instance, Literal, LiteralKind, Operation,
    OperationId, Results, Signature, TrapCode, Type, Value,
};

/// `memory.copy` and `memory.fill` of a constant length up to this are inline.
const LONGEST_INLINE: u64 = 128;

macro_rules! operations {
    ($($op:ident = $name:literal <$($immediate:ident),*> ($($param:ident),*) $(-> $result:ident)?;)*) => {
        /// An operation of the dialect. Each takes the context before its other operands.
        #[derive(Clone, Copy)]
        pub enum Op {
            $($op),*
        }

        impl Op {
            const ALL: &[Self] = &[$(Self::$op),*];

            fn descriptor(self) -> Operation {
                match self {
                    $(Self::$op => {
                        let immediates = [$(stringify!($immediate)),*].map(|_: &str| LiteralKind::Int);
                        Operation::new(DIALECT, $name, &[Ptr, $($param),*], &[$($result)?]).with_immediates(&immediates)
                    })*
                }
            }
        }
    };
}

operations! {
    Address = "address" <> (I32) -> Ptr;
    MemorySize = "memory_size" <> () -> I32;
    MemoryGrow = "memory_grow" <> (I32) -> I32;
    MemoryCopy = "memory_copy" <> (I32, I32, I32);
    MemoryFill = "memory_fill" <> (I32, I32, I32);
    MemoryInit = "memory_init" <segment> (I32, I32, I32);
    DataDrop = "data_drop" <segment> ();
    TableSize = "table_size" <table> () -> I32;
    TableGet = "table_get" <table> (I32) -> Ptr;
    TableSet = "table_set" <table> (I32, Ptr);
    TableGrow = "table_grow" <table> (Ptr, I32) -> I32;
    TableFill = "table_fill" <table> (I32, Ptr, I32);
    TableCopy = "table_copy" <table, source> (I32, I32, I32);
    TableInit = "table_init" <table, segment> (I32, I32, I32);
    ElemDrop = "elem_drop" <segment> ();
    TableCallee = "table_callee" <table, type_id> (I32) -> Ptr;
}

impl Op {
    /// They are the module's only operations, so their ids count up with them.
    pub fn declare_all(ir: &mut tinsmith::Module) -> Result<(), BuildError> {
        Self::ALL.iter().try_for_each(|op| ir.declare_operation(op.descriptor()).map(drop))
    }

    pub fn id(self) -> OperationId {
        OperationId::new(self as usize)
    }
}

pub struct Wasm {
    pub fields: Fields,
    pub offsets: HashMap<String, i32>,
}

impl Dialect for Wasm {
    fn name(&self) -> &str {
        DIALECT
    }

    fn field_offset(&self, field: &ContextField) -> Option<i32> {
        self.offsets.get(&field.name).copied()
    }

    fn lower(&self, builder: &mut FunctionBuilder, instance: &Instance) -> Result<Results, String> {
        let (context, operands) = (instance.operands[0], &instance.operands[1..]);
        let mut lowering = Lowering { builder, fields: &self.fields, context };
        let immediate = |position: usize| integer(instance.immediates[position]);
        let result = match (Op::ALL[instance.id.index()], operands) {
            (Op::Address, &[index]) => Some(lowering.address(index)),
            (Op::MemorySize, _) => Some(lowering.memory_size()),
            (Op::MemoryCopy, &[to, from, count]) if lowering.is_short(count) => {
                let (from, length) = lowering.checked_span(from, count);
                let (to, _) = lowering.checked_span(to, count);
                lowering.builder.move_bytes(to, from, length);
                None
            }
            (Op::MemoryFill, &[to, byte, count]) if lowering.is_short(count) => {
                let (to, length) = lowering.checked_span(to, count);
                lowering.builder.fill(to, byte, length);
                None
            }
            (Op::TableSize, _) => Some(lowering.table_size(immediate(0))),
            (Op::TableGet, &[index]) => Some(lowering.table_get(immediate(0), index, TABLE_OUT_OF_BOUNDS)),
            (Op::TableSet, &[index, value]) => {
                let element = lowering.element(immediate(0), index, TABLE_OUT_OF_BOUNDS);
                lowering.builder.store(element, in_region(0, TABLE_ELEMENTS), value);
                None
            }
            (Op::TableCallee, &[index]) => Some(lowering.table_callee(immediate(0), immediate(1), index)?),
            _ => {
                let immediates = instance.immediates.iter().map(|&each| lowering.builder.iconst(I32, integer(each)));
                let args: Vec<_> = immediates.chain(operands.iter().copied()).collect();
                return lowering.call_runtime(&instance.operation.name, &args, &instance.operation.results);
            }
        };
        Ok(result.map(Results::from).unwrap_or_default())
    }
}

struct Lowering<'a, 'm> {
    builder: &'a mut FunctionBuilder<'m>,
    fields: &'a Fields,
    context: Value,
}

impl Lowering<'_, '_> {
    /// Nothing is checked: an access past the end hits a guard page.
    fn address(&mut self, index: Value) -> Value {
        let base = self.fields.memory_base.map_or(self.context, |field| self.builder.get_field(field, self.context));
        let offset = self.builder.zext(I64, index);
        self.builder.ptr_add(base, offset)
    }

    fn memory_length(&mut self) -> Value {
        let memory = self.builder.get_field(self.fields.memory, self.context);
        self.builder.load(I64, memory, in_region(offset_of!(Memory, length), LENGTHS))
    }

    fn memory_size(&mut self) -> Value {
        let (length, shift) = (self.memory_length(), self.builder.iconst(I32, PAGE.ilog2().into()));
        let pages = self.builder.ushr(length, shift);
        self.builder.trunc(I32, pages)
    }

    fn is_short(&self, count: Value) -> bool {
        self.builder.function().as_int(count).is_some_and(|count| count <= LONGEST_INLINE)
    }

    /// The address and the length of some bytes. They are checked first, because a trap must leave all unwritten.
    fn checked_span(&mut self, index: Value, count: Value) -> (Value, Value) {
        let length = self.builder.constant(I64, self.builder.function().as_int(count).unwrap_or_default());
        let (start, limit) = (self.builder.zext(I64, index), self.memory_length());
        let end = self.builder.iadd(start, length);
        let is_outside = self.builder.icmp_ugt(end, limit);
        self.builder.trap_if(is_outside, TrapCode::OutOfBounds);
        (self.address(index), length)
    }

    fn table_member(&mut self, table: tinsmith::FieldId, ty: Type, offset: usize) -> Value {
        let table = self.builder.get_field(table, self.context);
        self.builder.load(ty, table, in_region(offset, LENGTHS))
    }

    fn table_size(&mut self, table: i64) -> Value {
        match self.fields.tables[table as usize] {
            TableField::Fixed(_, length) => self.builder.iconst(I32, length.into()),
            TableField::Growing(table) => self.table_member(table, I32, offset_of!(Table, length)),
        }
    }

    /// The address of an element, or a trap.
    fn element(&mut self, table: i64, index: Value, trap: TrapCode) -> Value {
        let length = self.table_size(table);
        let is_outside = self.builder.icmp_uge(index, length);
        self.builder.trap_if(is_outside, trap);
        let start = match self.fields.tables[table as usize] {
            TableField::Fixed(start, _) => self.builder.get_field(start, self.context),
            TableField::Growing(table) => self.table_member(table, Ptr, offset_of!(Table, start)),
        };
        let (index, shift) =
            (self.builder.zext(I64, index), self.builder.iconst(I32, size_of::<Reference>().ilog2().into()));
        let offset = self.builder.shl(index, shift);
        self.builder.ptr_add(start, offset)
    }

    fn table_get(&mut self, table: i64, index: Value, trap: TrapCode) -> Value {
        let element = self.element(table, index, trap);
        self.builder.load(Ptr, element, in_region(0, TABLE_ELEMENTS))
    }

    /// The [`Callee`] of a `call_indirect`, or a trap.
    fn table_callee(&mut self, table: i64, type_id: i64, index: Value) -> Result<Value, String> {
        let callee = self.table_get(table, index, UNDEFINED_ELEMENT);
        let (null, missing, present) =
            (self.builder.iconst(Ptr, 0), self.builder.create_block(), self.builder.create_block());
        let is_null = self.builder.icmp_eq(callee, null);
        self.builder.brnz(is_null, missing, &[], present, &[]);

        // This trap names the index, which a trap code cannot.
        self.builder.switch_to_block(missing);
        self.call_runtime("uninitialized_element", &[index], &[])?;
        self.builder.trap();

        self.builder.switch_to_block(present);
        let found = self.builder.load(I32, callee, in_region(offset_of!(Callee, type_id), TABLE_ELEMENTS));
        let wanted = self.builder.iconst(I32, type_id);
        let differs = self.builder.icmp_ne(found, wanted);
        self.builder.trap_if(differs, TrapCode::BadSignature);
        Ok(callee)
    }

    /// Calls a function of [`crate::runtime::host`], which takes the instance first.
    fn call_runtime(&mut self, name: &str, args: &[Value], results: &[Type]) -> Result<Results, String> {
        let limit = self.builder.get_field(self.fields.stack_limit, self.context);
        check_stack(self.builder, limit).map_err(|error| error.to_string())?;
        let args = [&[self.builder.get_field(self.fields.instance, self.context)], args].concat();
        let params: Vec<_> = args.iter().map(|&arg| self.builder.type_of(arg)).collect();
        let callee = self.builder.module().declare_function(&format!("wasm.{name}"), &Signature::new(&params, results));
        Ok(self.builder.call(callee.map_err(|error| error.to_string())?, &args))
    }
}

pub fn in_region(offset: usize, region: u8) -> Access {
    Access { offset: offset as i32, region, ..Access::default() }
}

fn integer(literal: Literal) -> i64 {
    let Literal::Int(value) = literal else { unreachable!("the descriptors have only integers") };
    value
}
