//! Finds the function, the source position and the trap code for an address in any loaded module.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, PoisonError, RwLock};
use tinsmith_ir::{Declarations, SourceLocation, Symbol, TrapCode};
use tinsmith_machine::traps::TrapSite;

/// A place in the source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourcePosition {
    /// The path of the file.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1, or 0 if it is unknown.
    pub column: u32,
}

/// What is known of an address in compiled code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodeLocation {
    /// The name of the function that holds it. Inlined code belongs to the function that it is inlined into.
    pub function: String,
    /// Bytes from the start of that function.
    pub offset: u32,
    /// Where the instruction comes from, if the front end said.
    pub position: Option<SourcePosition>,
    /// The code, if the instruction traps on purpose.
    pub trap: Option<TrapCode>,
}

impl fmt::Display for CodeLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.function)?;
        match &self.position {
            Some(SourcePosition { file, line, column: 0 }) => write!(f, " at {file}:{line}"),
            Some(SourcePosition { file, line, column }) => write!(f, " at {file}:{line}:{column}"),
            None => Ok(()),
        }
    }
}

pub(crate) struct FunctionMap {
    pub symbol: Symbol,
    pub start: u64,
    pub size: u32,
    pub lines: Vec<(u32, SourceLocation)>,
    pub traps: Vec<TrapSite>,
}

impl FunctionMap {
    fn trap_at(&self, offset: u32) -> Option<&TrapSite> {
        let next = self.traps.partition_point(|site| site.offset + site.length <= offset);
        self.traps.get(next).filter(|site| site.offset <= offset)
    }
}

/// The functions of one module.
pub(crate) struct CodeMap {
    pub declarations: Declarations,
    /// In the order of their addresses.
    pub functions: Vec<FunctionMap>,
}

/// Every loaded module that has code, by the address of its first function.
type Modules = BTreeMap<u64, Arc<CodeMap>>;

static MODULES: RwLock<Modules> = RwLock::new(BTreeMap::new());

thread_local! {
    /// Whether this thread holds the lock, which its signal handler then must not wait for.
    static IS_LOCKING: Cell<bool> = const { Cell::new(false) };
}

fn locking<T>(run: impl FnOnce() -> T) -> T {
    IS_LOCKING.set(true);
    let result = run();
    IS_LOCKING.set(false);
    result
}

/// A module that addresses are looked up in, until this is dropped.
pub(crate) struct RegisteredMap(pub Arc<CodeMap>);

impl RegisteredMap {
    pub fn new(map: CodeMap) -> Self {
        let registered = Self(Arc::new(map));
        registered.change(|modules, start| modules.insert(start, registered.0.clone()));
        registered
    }

    fn change(&self, change: impl FnOnce(&mut Modules, u64) -> Option<Arc<CodeMap>>) {
        if let Some(first) = self.0.functions.first() {
            locking(|| change(&mut MODULES.write().unwrap_or_else(PoisonError::into_inner), first.start));
        }
    }
}

impl Drop for RegisteredMap {
    fn drop(&mut self) {
        self.change(|modules, start| modules.remove(&start));
    }
}

/// Looks at the function that holds an address, and the offset into it. This allocates nothing.
fn inspect<T>(address: usize, look: impl FnOnce(&CodeMap, &FunctionMap, u32) -> T) -> Option<T> {
    if IS_LOCKING.get() {
        return None;
    }
    locking(|| {
        let (modules, address) = (MODULES.read().unwrap_or_else(PoisonError::into_inner), address as u64);
        let (_, map) = modules.range(..=address).next_back()?;
        let function = &map.functions[map.functions.partition_point(|function| function.start <= address) - 1];
        let offset = address - function.start;
        (offset < function.size.into()).then(|| look(map, function, offset as u32))
    })
}

/// Whether an address is in compiled code, and if so its trap code.
pub(crate) fn classify(address: usize) -> Option<Option<TrapCode>> {
    inspect(address, |_, function, offset| function.trap_at(offset).map(|site| site.code))
}

/// The code of the compiled instruction at an address, if it traps on purpose. A signal handler may call this.
pub fn trap_code_at(address: usize) -> Option<TrapCode> {
    classify(address).flatten()
}

/// What is known of an address, if it is in the code of a loaded module. This allocates, so it is not for signal handlers.
pub fn locate(address: usize) -> Option<CodeLocation> {
    inspect(address, |CodeMap { declarations, .. }, function, offset| {
        let (site, rows) = (function.trap_at(offset), function.lines.partition_point(|row| row.0 <= offset));
        let location = site.map_or(function.lines[..rows].last().map(|row| row.1), |site| site.location);
        let position = location.and_then(|SourceLocation { file, line, column, .. }| {
            Some(SourcePosition { file: declarations.files.get(file)?.clone(), line, column })
        });
        let function = declarations.symbols[function.symbol].name().into();
        CodeLocation { function, offset, position, trap: site.map(|site| site.code) }
    })
}
