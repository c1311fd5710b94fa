//! The Rust functions that compiled code calls: imports from the host, and the operations that are not worth inlining.

use super::memory::Memory;
use super::store::Failure;
use super::table::{Reference, Table};
use super::{Instance, span};
use crate::error::{Error, HOST_ERROR, Trap};
use std::rc::Rc;
use wasmparser::FuncType;

type Body = dyn Fn(&mut [u8], &mut [u128]) -> Result<(), Error>;

pub struct HostFunction {
    pub(super) ty: FuncType,
    body: Box<Body>,
}

impl HostFunction {
    /// `body` gets the caller's memory and the arguments, which it replaces with the results. None is a reference.
    pub fn new(ty: FuncType, body: impl Fn(&mut [u8], &mut [u128]) -> Result<(), Error> + 'static) -> Self {
        assert!(!ty.results().iter().any(|result| result.is_reference_type()));
        Self { ty, body: Box::new(body) }
    }
}

/// The context of a host function that an instance has imported.
#[repr(C)]
pub struct HostCall {
    pub stack_limit: usize,
    pub(super) function: Rc<HostFunction>,
    pub(super) memory: Option<Rc<Memory>>,
    pub(super) failure: Failure,
}

/// Each function with the name that compiled code calls it by.
pub(super) fn symbols() -> impl Iterator<Item = (&'static str, *const u8)> {
    macro_rules! named {
        ($($function:ident),*) => { [$((concat!("wasm.", stringify!($function)), $function as *const u8)),*] };
    }
    named! {
        call_host, memory_grow, memory_copy, memory_fill, memory_init, data_drop,
        table_grow, table_fill, table_copy, table_init, elem_drop, uninitialized_element
    }
    .into_iter()
}

/// After an error, this leaves compiled code. It is the last thing that its caller does.
fn finish(failure: &Failure, outcome: Result<(), impl Into<Error>>) {
    if outcome.map_err(|error| failure.set(Some(error.into()))).is_err() {
        // SAFETY: only the store calls compiled code, within `catch_traps`, and nothing here is left to drop.
        unsafe { tinsmith::raise_trap(HOST_ERROR) }
    }
}

unsafe extern "C" fn call_host(call: &HostCall, slots: *mut u128, count: usize) {
    // SAFETY: the trampoline has this many slots, and no other code runs meanwhile.
    let (memory, slots) = unsafe {
        (
            call.memory.as_ref().map_or(&mut [][..], |memory| memory.bytes()),
            std::slice::from_raw_parts_mut(slots, count),
        )
    };
    finish(&call.failure, (call.function.body)(memory, slots));
}

extern "C" fn memory_grow(instance: &Instance, pages: u32) -> u32 {
    instance.memory().grow(pages).unwrap_or(u32::MAX)
}

extern "C" fn memory_copy(instance: &Instance, to: u32, from: u32, count: u32) {
    // SAFETY: no other code runs meanwhile.
    let bytes = unsafe { instance.memory().bytes() };
    let spans = span(to, count, bytes.len()).zip(span(from, count, bytes.len()));
    let copied = spans.map(|(to, from)| bytes.copy_within(from, to.start));
    finish(&instance.failure, copied.ok_or(Trap::MemoryOutOfBounds));
}

extern "C" fn memory_fill(instance: &Instance, to: u32, value: u32, count: u32) {
    // SAFETY: no other code runs meanwhile.
    let bytes = unsafe { instance.memory().bytes() };
    let filled = span(to, count, bytes.len()).map(|to| bytes[to].fill(value as u8));
    finish(&instance.failure, filled.ok_or(Trap::MemoryOutOfBounds));
}

extern "C" fn memory_init(instance: &Instance, segment: u32, to: u32, from: u32, count: u32) {
    finish(&instance.failure, instance.memory().init(to, instance.data(segment), from, count));
}

extern "C" fn data_drop(instance: &Instance, segment: u32) {
    instance.dropped_data[segment as usize].set(true);
}

fn table(instance: &Instance, index: u32) -> &Table {
    &instance.tables[index as usize]
}

extern "C" fn table_grow(instance: &Instance, index: u32, value: Reference, count: u32) -> u32 {
    table(instance, index).grow(value, count).unwrap_or(u32::MAX)
}

extern "C" fn table_fill(instance: &Instance, index: u32, to: u32, value: Reference, count: u32) {
    finish(&instance.failure, table(instance, index).fill(to, value, count));
}

extern "C" fn table_copy(instance: &Instance, index: u32, source: u32, to: u32, from: u32, count: u32) {
    finish(&instance.failure, table(instance, index).copy(to, table(instance, source), from, count));
}

extern "C" fn table_init(instance: &Instance, index: u32, segment: u32, to: u32, from: u32, count: u32) {
    let outcome = table(instance, index).init(to, &instance.elements.borrow()[segment as usize], from, count);
    finish(&instance.failure, outcome);
}

extern "C" fn elem_drop(instance: &Instance, segment: u32) {
    instance.elements.borrow_mut()[segment as usize] = Vec::new();
}

extern "C" fn uninitialized_element(instance: &Instance, index: u32) {
    finish(&instance.failure, Err(Trap::UninitializedElement(index)));
}
