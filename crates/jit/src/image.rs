//! A module that is ready to run.

use crate::code_map::{CodeMap, FunctionMap, RegisteredMap};
use crate::gdb::RegisteredObject;
use crate::link::{Binding, Linked, Surroundings, link};
use crate::memory::Pages;
use crate::program::Lifecycle;
use crate::thread_data::{Descriptor, ThreadData};
use crate::unwind::RegisteredTable;
use crate::{CompiledFunction, FunctionType, Imports, JitError, SymbolTypes, perf};
use std::ffi::c_void;
use std::sync::Arc;
use tinsmith_ir::{Declarations, Definition, IdVec, Module, Symbol};
use tinsmith_machine::output::{Description, MachineCode};
use tinsmith_object::Layout;
use tinsmith_object::sections::SectionKind;

/// A compiled module, before it has addresses.
pub struct Compiled {
    /// Its names and data. Its functions' bodies are not read.
    pub module: Module,
    /// The target.
    pub description: Description,
    /// Parallel to `module.functions`.
    pub functions: Vec<MachineCode>,
    /// Its functions' types as the front end wrote them.
    pub types: SymbolTypes,
    /// Whether a debugger is told of it.
    pub gdb: bool,
    /// Whether `perf` is told of it.
    pub perf: bool,
}

/// A module's code and data in this process. Dropping it frees them, so none of the code may be running then, or be
/// called later, as it is once it is given to `atexit`.
pub struct Image {
    /// The address of each definition, or for a thread-local one its offset.
    addresses: IdVec<Symbol, u64>,
    types: SymbolTypes,
    /// The symbols that it reaches through a [`Binding`] or its imports.
    pub(crate) uses: Vec<Symbol>,
    pub(crate) lifecycle: Lifecycle,
    // What refers to the pages comes before them, so that it is dropped first.
    map: RegisteredMap,
    _debugger_object: Option<RegisteredObject>,
    _unwind_table: Option<RegisteredTable>,
    thread_data: Option<Box<ThreadData>>,
    _pages: Arc<Pages>,
}

impl Image {
    /// Maps and links a module, and runs none of it.
    pub fn load(compiled: Compiled, imports: &Imports) -> Result<Self, JitError> {
        Self::load_among(compiled, Surroundings { imports, bindings: &IdVec::default() })
    }

    pub(crate) fn load_among(compiled: Compiled, surroundings: Surroundings<'_>) -> Result<Self, JitError> {
        let Compiled { module, description, functions, types, gdb, perf } = compiled;
        let mut layout = Layout::new(&module, &description, &functions)?;
        let unwind_section = layout.add_unwind_table()?;
        // A debugger cannot write a breakpoint into a shared chunk, and `perf` would take it for a library.
        let Linked { pages, thread_data, sections, uses } =
            link(&layout, &module.declarations, description.architecture, surroundings, !gdb && !perf)?;
        let address = |place: &tinsmith_object::layout::Place| {
            sections.get(place.section).map_or(0, |start| start + place.offset)
        };
        let addresses: IdVec<Symbol, u64> = layout.places.iter().map(address).collect();
        let lifecycle = Lifecycle::new(&layout, &sections);
        // SAFETY: the table is whole, a zero follows it, and the image keeps its pages.
        let table = unwind_section.map(|section| unsafe { RegisteredTable::new(sections[section]) }).transpose()?;
        let object = gdb.then(|| tinsmith_object::write_elf(&module, &description, &functions)).transpose()?;
        let in_object = layout.sections.entries().filter(|(_, section)| section.kind != SectionKind::Common);
        let object = object.map(|object| RegisteredObject::new(object, in_object.map(|(id, _)| sections[id])));

        let describe = |(function, code): (&tinsmith_ir::Function, MachineCode)| {
            let (symbol, size) = (function.symbol, code.code.len() as u32);
            FunctionMap { symbol, start: addresses[symbol], size, lines: code.lines, traps: code.traps }
        };
        let mut functions: Vec<_> = module.functions.iter().zip(functions).map(describe).collect();
        functions.sort_unstable_by_key(|function| function.start);
        let image = Self {
            map: RegisteredMap::new(CodeMap { declarations: module.declarations, functions }),
            addresses,
            types,
            uses,
            lifecycle,
            _debugger_object: object,
            _unwind_table: table,
            thread_data,
            _pages: pages,
        };
        image.check_host_functions(surroundings)?;
        if perf {
            perf::record(&image.map.0)?;
        }
        Ok(image)
    }

    fn check_host_functions(&self, Surroundings { imports, bindings }: Surroundings<'_>) -> Result<(), JitError> {
        for &symbol in self.uses.iter().filter(|&&symbol| bindings.get(symbol).is_none_or(Option::is_none)) {
            let name = self.declarations().symbols[symbol].name();
            if let (Some(call), Some(callee)) = (self.function_type(symbol), imports.function_type(name)) {
                JitError::check_call(name, call, callee)?;
            }
        }
        Ok(())
    }

    pub(crate) fn declarations(&self) -> &Declarations {
        &self.map.0.declarations
    }

    /// The type of a function that the module defines or declares.
    pub(crate) fn function_type(&self, symbol: Symbol) -> Option<&FunctionType> {
        self.types.get(symbol)
    }

    /// The type of a definition that has to be a function.
    pub(crate) fn callee_type(&self, symbol: Symbol) -> Result<&FunctionType, JitError> {
        let data = &self.declarations().symbols[symbol];
        let ty = self.function_type(symbol).filter(|_| matches!(data.definition, Definition::Function(_)));
        ty.ok_or_else(|| JitError::NotAFunction(data.name().into()))
    }

    /// How another module reaches a definition.
    pub(crate) fn binding(&self, symbol: Symbol) -> Binding {
        match self.thread_data.as_deref().filter(|_| self.declarations().symbols[symbol].thread_local) {
            Some(owner) => Binding::ThreadData(Descriptor::own(owner, self.addresses[symbol])),
            None => Binding::Address(self.addresses[symbol]),
        }
    }

    pub(crate) fn address_of(&self, symbol: Symbol) -> u64 {
        let owner = self.thread_data.as_ref().filter(|_| self.declarations().symbols[symbol].thread_local);
        owner.map_or(0, |owner| owner.start()) + self.addresses[symbol]
    }

    pub(crate) fn export(&self, name: &str) -> Option<Symbol> {
        self.declarations().find_symbol(name).filter(|&symbol| self.declarations().symbols[symbol].is_shared())
    }

    /// The address of an exported function or data; of thread-local data, in the calling thread.
    pub fn address(&self, name: &str) -> Option<*mut c_void> {
        self.export(name).map(|symbol| self.address_of(symbol) as *mut c_void)
    }

    /// The address of an exported function, if a call of this type suits it.
    pub fn checked_address(&self, name: &str, call: &FunctionType) -> Result<*const c_void, JitError> {
        let symbol = self.export(name).ok_or_else(|| JitError::NoSuchExport(name.into()))?;
        JitError::check_call(name, call, self.callee_type(symbol)?)?;
        Ok(self.addresses[symbol] as *const c_void)
    }

    /// A pointer to an exported function, if it has the signature of `F`. It is valid while the image lives.
    pub fn function<F: CompiledFunction>(&self, name: &str) -> Result<F, JitError> {
        self.checked_address(name, &FunctionType::of::<F>()).map(F::from_address)
    }
}
