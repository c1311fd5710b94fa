//! Instances: how they are linked and initialized, and what they export.

use super::context::Callee;
use super::host::HostCall;
use super::memory::{Mapping, Memory};
use super::store::{Compiled, Failure, Store};
use super::table::{Reference, Table};
use super::{Extern, Global};
use crate::error::{Error, Trap};
use crate::module::{Import, Initializer};
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use tinsmith::stack_limit;
use wasmparser::{ExternalKind, TypeRef};

/// Other instances may point into it, so it lives as long as its store.
pub struct Instance {
    compiled: Compiled,
    /// Its base is the context.
    mapping: Rc<Mapping>,
    pub(super) memory: Option<Rc<Memory>>,
    pub(super) tables: Vec<Rc<Table>>,
    globals: Vec<Global>,
    /// The contexts of the host functions that it imports.
    host_calls: Vec<Rc<HostCall>>,
    /// A segment that is dropped is empty.
    pub(super) elements: RefCell<Vec<Vec<Reference>>>,
    pub(super) dropped_data: Vec<Cell<bool>>,
    pub(super) failure: Failure,
}

impl Instance {
    /// Allocates an instance and fills its context. `find` gives each import by its two names.
    pub(super) fn link(
        store: &mut Store,
        compiled: Compiled,
        find: impl Fn(&str, &str) -> Option<Extern>,
    ) -> Result<Rc<Self>, Error> {
        let Compiled { module, layout, .. } = &compiled;
        let imports = module.imports.iter().map(|import| {
            let problem = |what| Error::Link(format!("{what} `{}.{}`", import.module, import.name));
            let found = find(&import.module, &import.name).ok_or_else(|| problem("unknown import"))?;
            Some(found)
                .filter(|found| suits(&compiled, import, found))
                .ok_or_else(|| problem("incompatible import type"))
        });
        let imports: Vec<_> = imports.collect::<Result<_, _>>()?;

        let own_memory = module.memory.as_ref().filter(|memory| !memory.is_imported);
        let mapping = if own_memory.is_some() { Mapping::for_memory } else { Mapping::for_context }(layout.size)?;
        let mut instance = Self {
            memory: own_memory.map(|memory| Memory::new(memory.ty, mapping.clone())).transpose()?,
            mapping,
            tables: Vec::new(),
            globals: Vec::new(),
            host_calls: Vec::new(),
            elements: RefCell::default(),
            dropped_data: vec![Cell::new(false); module.data.len()],
            failure: store.failure.clone(),
            compiled,
        };
        instance.add_imports(store, imports)?;
        instance.add_definitions()?;
        let instance = Rc::new(instance);
        instance.set_field(instance.compiled.layout.instance, Rc::as_ptr(&instance));
        // An instance cannot leave its thread.
        instance.set_field(instance.compiled.layout.stack_limit, stack_limit());
        Ok(instance)
    }

    fn add_imports(&mut self, store: &mut Store, imports: Vec<Extern>) -> Result<(), Error> {
        for import in &imports {
            match import {
                Extern::Table(table) => self.tables.push(table.clone()),
                Extern::Memory(memory) => self.memory = Some(memory.clone()),
                Extern::Global(global) => {
                    self.set_field(self.compiled.layout.globals[self.globals.len()], global.address);
                    self.globals.push(global.clone());
                }
                Extern::Function(..) | Extern::Host(_) => {}
            }
        }
        // A host function sees the memory of the instance that imports it, which is known only now.
        let mut index = 0;
        for import in imports {
            let callee = match import {
                Extern::Function(callee, _) => callee,
                Extern::Host(function) => {
                    let (code, type_id) = (store.exit_trampoline(&function.ty)?, self.compiled.type_id_of(index));
                    let (memory, failure) = (self.memory.clone(), self.failure.clone());
                    let call = Rc::new(HostCall { stack_limit: stack_limit(), function, memory, failure });
                    self.host_calls.push(call.clone());
                    Callee { code, context: Rc::as_ptr(&call).cast_mut().cast(), type_id }
                }
                _ => continue,
            };
            self.set_callee(index, callee);
            index += 1;
        }
        Ok(())
    }

    fn add_definitions(&mut self) -> Result<(), Error> {
        let Compiled { module, layout, addresses, .. } = &self.compiled;
        for &(index, code) in addresses {
            self.set_callee(
                index,
                Callee { code, context: self.mapping.base(), type_id: self.compiled.type_id_of(index) },
            );
        }
        for (global, &offset) in module.globals.iter().zip(&layout.globals) {
            let Some(initializer) = global.initializer else { continue };
            self.set_field(offset, self.evaluate(initializer));
            self.globals.push(Global { ty: global.ty, address: self.field(offset), _owner: self.mapping.clone() });
        }
        for table in module.tables.iter().filter(|table| !table.is_imported) {
            self.tables.push(Table::new(table.ty)?);
        }
        for (table, fields) in self.tables.iter().zip(&layout.tables) {
            self.set_field(fields.table, Rc::as_ptr(table));
            self.set_field(fields.start, table.start.get());
        }
        if let Some(memory) = &self.memory {
            self.set_field(layout.memory, Rc::as_ptr(memory));
            self.set_field(layout.memory_base, memory.base());
        }
        let references = |items: &[Initializer]| items.iter().map(|&item| self.evaluate(item) as Reference).collect();
        self.elements.replace(module.elements.iter().map(|segment| references(&segment.items)).collect());
        Ok(())
    }

    /// Copies the active segments. What precedes a trap stays written.
    pub(super) fn initialize(&self) -> Result<(), Trap> {
        let module = &self.compiled.module;
        for (segment, items) in module.elements.iter().zip(self.elements.borrow_mut().iter_mut()) {
            let Some((table, offset)) = segment.destination else { continue };
            self.tables[table as usize].init(self.evaluate(offset) as u32, items, 0, items.len() as u32)?;
            *items = Vec::new();
        }
        for (segment, is_dropped) in module.data.iter().zip(&self.dropped_data) {
            let Some((_, offset)) = segment.destination else { continue };
            self.memory().init(self.evaluate(offset) as u32, &segment.items, 0, segment.items.len() as u32)?;
            is_dropped.set(true);
        }
        Ok(())
    }

    pub fn export(&self, name: &str) -> Option<Extern> {
        let &(kind, index) = self.compiled.module.exports.get(name)?;
        match kind {
            ExternalKind::Func => Some(self.function(index)),
            ExternalKind::Table => Some(Extern::Table(self.tables[index as usize].clone())),
            ExternalKind::Memory => self.memory.clone().map(Extern::Memory),
            ExternalKind::Global => Some(Extern::Global(self.globals[index as usize].clone())),
            _ => None,
        }
    }

    pub(super) fn start_function(&self) -> Option<Extern> {
        self.compiled.module.start.map(|index| self.function(index))
    }

    pub(super) fn memory(&self) -> &Memory {
        self.memory.as_ref().expect("a valid module that uses a memory has one")
    }

    pub(super) fn data(&self, segment: u32) -> &[u8] {
        let segment = segment as usize;
        if self.dropped_data[segment].get() { &[] } else { &self.compiled.module.data[segment].items }
    }

    fn function(&self, index: u32) -> Extern {
        // SAFETY: linking has written the record of each function that escapes.
        let callee = unsafe { self.field::<Callee>(self.callee_offset(index)).read() };
        Extern::Function(callee, self.compiled.module.function_type(index).clone())
    }

    fn evaluate(&self, initializer: Initializer) -> u128 {
        match initializer {
            Initializer::Bits(bits) => bits,
            Initializer::Global(index) => self.globals[index as usize].get().bits,
            Initializer::Function(index) => self.field::<Callee>(self.callee_offset(index)).expose_provenance() as u128,
        }
    }

    fn callee_offset(&self, function: u32) -> i32 {
        self.compiled.layout.functions[function as usize].expect("the function escapes")
    }

    fn set_callee(&self, function: u32, callee: Callee) {
        self.set_field(self.callee_offset(function), callee);
    }

    fn field<T>(&self, offset: i32) -> *mut T {
        self.mapping.base().wrapping_offset(offset as isize).cast()
    }

    fn set_field<T>(&self, offset: i32, value: T) {
        // SAFETY: each offset comes from the layout, which has left room for the value and aligned it.
        unsafe { self.field::<T>(offset).write(value) }
    }
}

fn suits(compiled: &Compiled, import: &Import, found: &Extern) -> bool {
    let are_within = |(size, most): (u64, Option<u64>), least: u64, limit: Option<u64>| {
        size >= least && limit.is_none_or(|limit| most.is_some_and(|most| most <= limit))
    };
    match (import.ty, found) {
        (TypeRef::Func(index), Extern::Function(_, ty)) => compiled.module.types[index as usize] == *ty,
        (TypeRef::Func(index), Extern::Host(function)) => compiled.module.types[index as usize] == function.ty,
        (TypeRef::Table(ty), Extern::Table(table)) => {
            ty.element_type == table.ty.element_type
                && are_within((table.length.get().into(), table.ty.maximum), ty.initial, ty.maximum)
        }
        (TypeRef::Memory(ty), Extern::Memory(memory)) => {
            are_within((memory.pages(), memory.ty.maximum), ty.initial, ty.maximum)
        }
        (TypeRef::Global(ty), Extern::Global(global)) => ty == global.ty,
        _ => false,
    }
}
