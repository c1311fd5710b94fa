//! A module that is ready to run.

use crate::link::{Linked, link};
use crate::memory::Pages;
use crate::program::Lifecycle;
use crate::thread_data::ThreadData;
use crate::unwind::RegisteredTable;
use crate::{Imports, JitError};
use libloading::os::unix::Library;
use rustc_hash::FxHashMap;
use std::ffi::c_void;
use std::sync::Arc;
use tinsmith_ir::{Definition, Module};
use tinsmith_machine::output::{Description, MachineCode};
use tinsmith_object::Layout;

/// Where an exported symbol is.
#[derive(Clone, Copy)]
pub(crate) enum Export {
    Function(u64),
    Data(u64),
    /// At an offset in each thread's data.
    ThreadData(u64),
}

/// A module's code and data in this process. Dropping it frees them, so none of the code may be running then, or be
/// called later, as it is once it is given to `atexit`.
pub struct Image {
    pub(crate) exports: FxHashMap<Box<str>, Export>,
    pub(crate) lifecycle: Lifecycle,
    /// Comes before the pages, so that it is dropped first.
    _unwind_table: Option<RegisteredTable>,
    thread_data: Option<Box<ThreadData>>,
    _pages: Pages,
    _libraries: Vec<Arc<Library>>,
}

impl Image {
    /// Maps and links a module, and runs none of it. `functions` is parallel to `module.functions`.
    pub fn load(
        module: &Module,
        description: &Description,
        functions: &[MachineCode],
        imports: &Imports,
    ) -> Result<Self, JitError> {
        let mut layout = Layout::new(module, description, functions)?;
        let unwind_section = layout.add_unwind_table()?;
        let Linked { pages, thread_data, sections } =
            link(&layout, &module.declarations, description.architecture, imports)?;

        let symbols = module.declarations.symbols.entries();
        let exports = symbols.filter(|(_, symbol)| symbol.is_shared()).filter_map(|(id, symbol)| {
            let place = layout.places[id];
            let address = sections[place.section.some()?] + place.offset;
            let export = match symbol.definition {
                Definition::Function(_) => Export::Function(address),
                _ if symbol.thread_local => Export::ThreadData(address),
                _ => Export::Data(address),
            };
            Some((symbol.name().into(), export))
        });
        let (exports, lifecycle) = (exports.collect(), Lifecycle::new(&layout, &sections));
        // SAFETY: the table is whole, a zero follows it, and the image keeps its pages.
        let table = unwind_section.map(|section| unsafe { RegisteredTable::new(sections[section]) }).transpose()?;
        let libraries = imports.libraries.clone();
        Ok(Self { exports, lifecycle, _unwind_table: table, thread_data, _pages: pages, _libraries: libraries })
    }

    /// The address of an exported function or data; of thread-local data, in the calling thread.
    pub fn address(&self, name: &str) -> Option<*mut c_void> {
        let address = match *self.exports.get(name)? {
            Export::Function(address) | Export::Data(address) => address,
            Export::ThreadData(offset) => self.thread_data.as_ref()?.start() + offset,
        };
        Some(address as *mut c_void)
    }
}
