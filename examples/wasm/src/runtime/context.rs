//! The context: what compiled code knows of its instance. Every function takes its address first.
//!
//! The fields lie *before* that address. An instance that defines a memory has the memory right behind it, so one
//! register serves as both the context and the memory's base.

use crate::module::Module;

/// What a function reference points to.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Callee {
    pub code: *const u8,
    pub context: *mut u8,
    /// Equal for equal types within a store.
    pub type_id: u32,
}

/// The offset of each field of one module's context.
pub struct Layout {
    /// The address of the [`Instance`](super::Instance).
    pub instance: i32,
    /// The address below which the stack has no room for a function of the host.
    pub stack_limit: i32,
    /// The address of the [`Memory`](super::memory::Memory), and that of its bytes.
    pub memory: i32,
    pub memory_base: i32,
    /// The value of each global, or its address if it is imported.
    pub globals: Vec<i32>,
    pub tables: Vec<TableFields>,
    /// The [`Callee`] of each function that escapes.
    pub functions: Vec<Option<i32>>,
    pub size: usize,
}

pub struct TableFields {
    /// The address of the [`Table`](super::table::Table).
    pub table: i32,
    /// The address of its elements, if it cannot grow.
    pub start: i32,
}

impl Layout {
    /// Validation limits each kind to a million, so the offsets fit.
    pub fn new(module: &Module) -> Self {
        let mut size = 0;
        let mut field = |bytes: usize| {
            size += bytes;
            -(size as i32)
        };
        const ADDRESS: usize = size_of::<usize>();
        Self {
            globals: module.globals.iter().map(|_| field(size_of::<u128>())).collect(),
            tables: module
                .tables
                .iter()
                .map(|_| TableFields { table: field(ADDRESS), start: field(ADDRESS) })
                .collect(),
            memory_base: field(ADDRESS),
            memory: field(ADDRESS),
            instance: field(ADDRESS),
            stack_limit: field(ADDRESS),
            functions: module.functions.iter().map(|each| each.escapes.then(|| field(size_of::<Callee>()))).collect(),
            size,
        }
    }
}
