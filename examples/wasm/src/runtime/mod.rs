//! What exists while WebAssembly runs.

pub mod context;
pub mod host;
mod instance;
pub mod memory;
mod store;
pub mod table;

pub use host::HostFunction;
pub use instance::Instance;
pub use store::Store;

use context::Callee;
use memory::{Mapping, Memory};
use std::fmt;
use std::ops::Range;
use std::rc::Rc;
use table::Table;
use wasmparser::{FuncType, GlobalType, ValType};

/// A value of any type, with zeros above its bits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Value {
    pub ty: ValType,
    pub bits: u128,
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:#x}", self.ty, self.bits)
    }
}

/// What a module can import.
pub enum Extern {
    Function(Callee, FuncType),
    Host(Rc<HostFunction>),
    Table(Rc<Table>),
    Memory(Rc<Memory>),
    Global(Global),
}

#[derive(Clone)]
pub struct Global {
    ty: GlobalType,
    /// In the context of the instance that defines it.
    address: *mut u128,
    _owner: Rc<Mapping>,
}

impl Global {
    pub fn get(&self) -> Value {
        // SAFETY: `_owner` keeps the context mapped.
        Value { ty: self.ty.content_type, bits: unsafe { self.address.read() } }
    }
}

/// The positions of `count` items from `start` on, if they are among `length`.
pub fn span(start: u32, count: u32, length: usize) -> Option<Range<usize>> {
    let end = start as usize + count as usize;
    (end <= length).then_some(start as usize..end)
}
