//! Declares the context's fields to Tinsmith, which then knows when it has to read one again.

use super::{GLOBALS, ir_type};
use crate::module::Module;
use crate::runtime::context::{Callee, Layout};
use std::collections::HashMap;
use std::mem::offset_of;
use tinsmith::{BuildError, ContextField, FieldId, Type};

pub const DIALECT: &str = "wasm";

#[derive(Clone)]
pub struct Fields {
    pub instance: FieldId,
    pub stack_limit: FieldId,
    pub memory: FieldId,
    /// None where the context's own address is the memory's.
    pub memory_base: Option<FieldId>,
    /// The value of each global, or its address if it is imported.
    pub globals: Vec<FieldId>,
    pub tables: Vec<TableField>,
    /// The code and the context of each imported function.
    pub imports: Vec<(FieldId, FieldId)>,
}

#[derive(Clone, Copy)]
pub enum TableField {
    /// The address of the elements of a table that cannot grow, and their number.
    Fixed(FieldId, u32),
    /// The address of the table.
    Growing(FieldId),
}

impl Fields {
    /// Also gives each field's offset, by its name.
    pub fn declare(
        ir: &mut tinsmith::Module,
        module: &Module,
        layout: &Layout,
    ) -> Result<(Self, HashMap<String, i32>), BuildError> {
        let mut offsets = HashMap::new();
        let mut declare = |field: ContextField, offset: i32| {
            offsets.insert(field.name.clone(), offset);
            ir.declare_field(field)
        };
        let address = |name: &str| ContextField::stable(DIALECT, name, Type::Ptr);
        let mut fields = Self {
            instance: declare(address("instance"), layout.instance)?,
            stack_limit: declare(address("stack_limit"), layout.stack_limit)?,
            memory: declare(address("memory"), layout.memory)?,
            memory_base: None,
            globals: Vec::new(),
            tables: Vec::new(),
            imports: Vec::new(),
        };
        if module.memory.as_ref().is_some_and(|memory| memory.is_imported) {
            fields.memory_base = Some(declare(address("memory_base"), layout.memory_base)?);
        }
        for (index, (global, &offset)) in module.globals.iter().zip(&layout.globals).enumerate() {
            let (name, ty) = (format!("global{index}"), ir_type(global.ty.content_type));
            let field = match global.initializer {
                None => address(&name),
                Some(_) if global.ty.mutable => ContextField::mutable(DIALECT, &name, ty, GLOBALS),
                Some(_) => ContextField::stable(DIALECT, &name, ty),
            };
            fields.globals.push(declare(field, offset)?);
        }
        for (index, (table, offsets)) in module.tables.iter().zip(&layout.tables).enumerate() {
            let field = address(&format!("table{index}"));
            fields.tables.push(match table.ty.maximum == Some(table.ty.initial) {
                true => TableField::Fixed(declare(field, offsets.start)?, table.ty.initial as u32),
                false => TableField::Growing(declare(field, offsets.table)?),
            });
        }
        let imports = module.functions.iter().take_while(|function| function.is_imported);
        for (index, (_, callee)) in imports.zip(layout.functions.iter().flatten()).enumerate() {
            let mut part = |name, offset| declare(address(&format!("import{index}.{name}")), callee + offset as i32);
            fields
                .imports
                .push((part("code", offset_of!(Callee, code))?, part("context", offset_of!(Callee, context))?));
        }
        Ok((fields, offsets))
    }
}
