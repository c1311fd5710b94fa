//! Locals, globals, references, memories and tables.

use super::dialect::{Op, in_region};
use super::function::Translator;
use super::{GLOBALS, LINEAR_MEMORY, VECTOR, ir_type};
use tinsmith::Type::{F32, F64, I8, I16, I32, I64};
use tinsmith::{Access, Opcode, TrapCode, Type, Value};
use wasmparser::{MemArg, Operator};

impl Translator<'_> {
    #[inline]
    pub fn storage(&mut self, operator: &Operator<'_>) {
        use Opcode::{Sext, Zext};
        use Operator::*;
        match *operator {
            Drop => _ = self.pop(),
            LocalGet { local_index } => {
                let value = self.builder.get_variable(self.locals[local_index as usize]);
                self.push(value);
            }
            LocalSet { local_index } => _ = self.set_local(local_index),
            LocalTee { local_index } => {
                let value = self.set_local(local_index);
                self.push(value);
            }
            GlobalGet { global_index } => self.get_global(global_index as usize),
            GlobalSet { global_index } => self.set_global(global_index as usize),
            RefFunc { function_index } => self.function_reference(function_index),

            I32Load { memarg } => self.push_load(I32, memarg),
            I64Load { memarg } => self.push_load(I64, memarg),
            F32Load { memarg } => self.push_load(F32, memarg),
            F64Load { memarg } => self.push_load(F64, memarg),
            V128Load { memarg } => self.push_load(VECTOR, memarg),
            I32Load8S { memarg } => self.load_extended(I8, Sext, I32, memarg),
            I32Load8U { memarg } => self.load_extended(I8, Zext, I32, memarg),
            I32Load16S { memarg } => self.load_extended(I16, Sext, I32, memarg),
            I32Load16U { memarg } => self.load_extended(I16, Zext, I32, memarg),
            I64Load8S { memarg } => self.load_extended(I8, Sext, I64, memarg),
            I64Load8U { memarg } => self.load_extended(I8, Zext, I64, memarg),
            I64Load16S { memarg } => self.load_extended(I16, Sext, I64, memarg),
            I64Load16U { memarg } => self.load_extended(I16, Zext, I64, memarg),
            I64Load32S { memarg } => self.load_extended(I32, Sext, I64, memarg),
            I64Load32U { memarg } => self.load_extended(I32, Zext, I64, memarg),
            I32Store { memarg } | I64Store { memarg } | F32Store { memarg } | F64Store { memarg } => self.store(memarg),
            V128Store { memarg } => self.store(memarg),
            I32Store8 { memarg } | I64Store8 { memarg } => self.store_narrow(I8, memarg),
            I32Store16 { memarg } | I64Store16 { memarg } => self.store_narrow(I16, memarg),
            I64Store32 { memarg } => self.store_narrow(I32, memarg),

            MemorySize { .. } => self.dialect(Op::MemorySize, &[], 0),
            MemoryGrow { .. } => self.dialect(Op::MemoryGrow, &[], 1),
            MemoryCopy { .. } => self.dialect(Op::MemoryCopy, &[], 3),
            MemoryFill { .. } => self.dialect(Op::MemoryFill, &[], 3),
            MemoryInit { data_index, .. } => self.dialect(Op::MemoryInit, &[data_index], 3),
            DataDrop { data_index } => self.dialect(Op::DataDrop, &[data_index], 0),
            TableSize { table } => self.dialect(Op::TableSize, &[table], 0),
            TableGet { table } => self.dialect(Op::TableGet, &[table], 1),
            TableSet { table } => self.dialect(Op::TableSet, &[table], 2),
            TableGrow { table } => self.dialect(Op::TableGrow, &[table], 2),
            TableFill { table } => self.dialect(Op::TableFill, &[table], 3),
            TableCopy { dst_table, src_table } => self.dialect(Op::TableCopy, &[dst_table, src_table], 3),
            TableInit { table, elem_index } => self.dialect(Op::TableInit, &[table, elem_index], 3),
            ElemDrop { elem_index } => self.dialect(Op::ElemDrop, &[elem_index], 0),
            _ => self.numeric(operator),
        }
    }

    #[inline]
    fn set_local(&mut self, index: u32) -> Value {
        let value = self.pop();
        self.builder.set_variable(self.locals[index as usize], value);
        value
    }

    fn get_global(&mut self, index: usize) {
        let global = &self.unit.module.globals[index];
        let mut value = self.builder.get_field(self.unit.fields.globals[index], self.context);
        if global.initializer.is_none() {
            value = self.builder.load(ir_type(global.ty.content_type), value, in_region(0, GLOBALS));
        }
        self.push(value);
    }

    fn set_global(&mut self, index: usize) {
        let (field, value) = (self.unit.fields.globals[index], self.pop());
        if self.unit.module.globals[index].initializer.is_some() {
            return self.builder.set_field(field, self.context, value);
        }
        let address = self.builder.get_field(field, self.context);
        self.builder.store(address, in_region(0, GLOBALS), value);
    }

    fn function_reference(&mut self, function: u32) {
        let offset = self.unit.layout.functions[function as usize].expect("validation makes the function escape");
        let offset = self.builder.iconst(I64, offset.into());
        let callee = self.builder.ptr_add(self.context, offset);
        self.push(callee);
    }

    /// Pops an index into the memory.
    #[inline]
    fn address(&mut self, MemArg { offset, .. }: MemArg) -> (Value, Access) {
        let operands = [self.context, self.pop()];
        let address = self.builder.dialect(Op::Address.id(), &[], &operands)[0];
        if i32::try_from(offset).is_ok() {
            return (address, in_region(offset as usize, LINEAR_MEMORY));
        }
        let offset = self.builder.constant(I64, offset);
        (self.builder.ptr_add(address, offset), in_region(0, LINEAR_MEMORY))
    }

    pub fn load(&mut self, ty: Type, memarg: MemArg) -> Value {
        let (address, access) = self.address(memarg);
        self.builder.load_trapping(ty, address, access, TrapCode::OutOfBounds)
    }

    pub fn push_load(&mut self, ty: Type, memarg: MemArg) {
        let value = self.load(ty, memarg);
        self.push(value);
    }

    fn load_extended(&mut self, narrow: Type, extension: Opcode, wide: Type, memarg: MemArg) {
        self.push_load(narrow, memarg);
        self.convert(extension, wide);
    }

    pub fn store(&mut self, memarg: MemArg) {
        let (value, (address, access)) = (self.pop(), self.address(memarg));
        self.builder.store_trapping(address, access, value, TrapCode::OutOfBounds);
    }

    fn store_narrow(&mut self, narrow: Type, memarg: MemArg) {
        self.convert(Opcode::Trunc, narrow);
        self.store(memarg);
    }
}
