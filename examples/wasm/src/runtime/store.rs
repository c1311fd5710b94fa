//! The store: it compiles modules, owns the instances that may refer to each other, and calls into them.

use super::context::{Callee, Layout};
use super::{Extern, Instance, Value, host};
use crate::compile::{self, Translation, TypeIds, trampolines};
use crate::error::{Error, Trap};
use crate::module::Module;
use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;
use tinsmith::{BuildError, Imports, Jit, Options};
use wasmparser::FuncType;

/// Where a function of the host leaves its error before it traps.
pub(super) type Failure = Rc<Cell<Option<Error>>>;

/// A module with its machine code.
pub struct Compiled {
    pub(super) module: Module,
    pub(super) layout: Layout,
    /// The index and the code of each defined function that escapes.
    pub(super) addresses: Vec<(u32, *const u8)>,
    type_ids: Vec<u32>,
    _code: Jit,
}

impl Compiled {
    pub(super) fn type_id_of(&self, function: u32) -> u32 {
        self.type_ids[self.module.functions[function as usize].type_index as usize]
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Direction {
    Entry,
    Exit,
}

pub struct Store {
    options: Options,
    imports: Imports,
    type_ids: TypeIds,
    trampolines: HashMap<(Direction, FuncType), Jit>,
    instances: Vec<Rc<Instance>>,
    pub(super) failure: Failure,
}

impl Store {
    pub fn new(options: Options) -> Self {
        let mut imports = Imports::new();
        host::symbols().for_each(|(name, address)| _ = imports.bind(name, address.cast()));
        imports.hide_process();
        let (type_ids, trampolines, instances, failure) = Default::default();
        Self { options: compile::adapt(&options), imports, type_ids, trampolines, instances, failure }
    }

    /// Validates and compiles a module in binary form.
    pub fn compile(&mut self, bytes: &[u8]) -> Result<Compiled, Error> {
        let Translation { ir, module, layout, type_ids, exported } = compile::translate(bytes, &mut self.type_ids)?;
        let code = Jit::compile(ir, &self.options, &self.imports)?;
        let addresses = exported.iter().map(|(index, name)| (*index, address(&code, name))).collect();
        Ok(Compiled { module, layout, addresses, type_ids, _code: code })
    }

    /// Links a module, copies its segments and calls its start function. `find` gives each import by its two names.
    pub fn instantiate(
        &mut self,
        compiled: Compiled,
        find: impl Fn(&str, &str) -> Option<Extern>,
    ) -> Result<Rc<Instance>, Error> {
        let instance = Instance::link(self, compiled, find)?;
        // Even if it traps below, it may have put its functions into another's table.
        self.instances.push(instance.clone());
        instance.initialize()?;
        if let Some(Extern::Function(callee, ty)) = instance.start_function() {
            self.call(callee, &ty, &[])?;
        }
        Ok(instance)
    }

    /// A function reference among the arguments is null or comes from this store.
    pub fn call_export(&mut self, instance: &Instance, name: &str, args: &[Value]) -> Result<Vec<Value>, Error> {
        match instance.export(name) {
            Some(Extern::Function(callee, ty)) if args.iter().map(|arg| &arg.ty).eq(ty.params()) => {
                self.call(callee, &ty, args)
            }
            Some(Extern::Function(_, ty)) => Err(Error::Usage(format!("`{name}` is `{ty}`, but is given {args:?}"))),
            _ => Err(Error::Usage(format!("the module exports no function `{name}`"))),
        }
    }

    fn call(&mut self, callee: Callee, ty: &FuncType, args: &[Value]) -> Result<Vec<Value>, Error> {
        let entry = self.trampoline(Direction::Entry, ty, trampolines::entry)?;
        let mut slots: Vec<_> = args.iter().map(|arg| arg.bits).collect();
        slots.resize(trampolines::slot_count(ty), 0);
        // SAFETY: that is the trampoline's type, the slots suit the callee, and validated code stays in its store.
        let outcome = unsafe {
            let entry = std::mem::transmute::<*const u8, extern "C" fn(&Callee, *mut u128)>(entry);
            tinsmith::catch_traps(|| entry(&callee, slots.as_mut_ptr()))
        };
        outcome.map_err(|trap| self.failure.take().unwrap_or(Trap::from(trap.code).into()))?;
        Ok(ty.results().iter().zip(slots).map(|(&ty, bits)| Value { ty, bits }).collect())
    }

    /// The code through which compiled code calls a host function of this type.
    pub(super) fn exit_trampoline(&mut self, ty: &FuncType) -> Result<*const u8, Error> {
        self.trampoline(Direction::Exit, ty, trampolines::exit)
    }

    fn trampoline(
        &mut self,
        direction: Direction,
        ty: &FuncType,
        build: fn(&FuncType) -> Result<tinsmith::Module, BuildError>,
    ) -> Result<*const u8, Error> {
        let key = (direction, ty.clone());
        if !self.trampolines.contains_key(&key) {
            self.trampolines.insert(key.clone(), Jit::compile(build(ty)?, &self.options, &self.imports)?);
        }
        Ok(address(&self.trampolines[&key], trampolines::NAME))
    }
}

fn address(code: &Jit, name: &str) -> *const u8 {
    code.address(name).expect("the function is exported").cast()
}
