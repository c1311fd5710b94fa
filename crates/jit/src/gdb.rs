//! Hands a module's object file to GDB and LLDB, through the list that they look for by name.

use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};

const REGISTER: u32 = 1;
const UNREGISTER: u32 = 2;

#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    object: *const u8,
    size: u64,
}

#[repr(C)]
struct List {
    version: u32,
    action: u32,
    changed: *mut Entry,
    first: *mut Entry,
}

// The symbols are weak, so that a program can also link another JIT that defines them.
std::arch::global_asm!(
    ".pushsection .text.__jit_debug_register_code, \"ax\"",
    ".weak __jit_debug_register_code",
    ".type __jit_debug_register_code, %function",
    ".balign 4",
    "__jit_debug_register_code: ret",
    ".size __jit_debug_register_code, . - __jit_debug_register_code",
    ".popsection",
    ".pushsection .data.__jit_debug_descriptor, \"aw\"",
    ".weak __jit_debug_descriptor",
    ".type __jit_debug_descriptor, %object",
    ".balign 8",
    "__jit_debug_descriptor: .4byte 1, 0, 0, 0, 0, 0",
    ".size __jit_debug_descriptor, 24",
    ".popsection",
);

unsafe extern "C" {
    static mut __jit_debug_descriptor: List;
    /// The debugger has a breakpoint here.
    fn __jit_debug_register_code();
}

static LIST_LOCK: Mutex<()> = Mutex::new(());

/// An object file that a debugger sees, until this is dropped.
pub struct RegisteredObject {
    entry: *mut Entry,
    _object: Vec<u8>,
}

// SAFETY: the entry is touched only under the lock.
unsafe impl Send for RegisteredObject {}
// SAFETY: a shared reference gives access to nothing.
unsafe impl Sync for RegisteredObject {}

impl RegisteredObject {
    /// Registers a relocatable ELF object whose first sections are loaded at `addresses`.
    pub fn new(mut object: Vec<u8>, addresses: impl Iterator<Item = u64>) -> Self {
        set_section_addresses(&mut object, addresses);
        let _guard = LIST_LOCK.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the lock is held, and every entry of the list is alive.
        unsafe {
            let next = __jit_debug_descriptor.first;
            let entry = Entry { next, previous: null_mut(), object: object.as_ptr(), size: object.len() as u64 };
            let entry = Box::into_raw(Box::new(entry));
            next.as_mut().into_iter().for_each(|next| next.previous = entry);
            __jit_debug_descriptor.first = entry;
            announce(REGISTER, entry);
            Self { entry, _object: object }
        }
    }
}

impl Drop for RegisteredObject {
    fn drop(&mut self) {
        let _guard = LIST_LOCK.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the lock is held, and every entry of the list is alive.
        unsafe {
            let Entry { next, previous, .. } = *self.entry;
            next.as_mut().into_iter().for_each(|next| next.previous = previous);
            match previous.as_mut() {
                Some(previous) => previous.next = next,
                None => __jit_debug_descriptor.first = next,
            }
            announce(UNREGISTER, self.entry);
            drop(Box::from_raw(self.entry));
        }
    }
}

unsafe fn announce(action: u32, entry: *mut Entry) {
    // SAFETY: the caller holds the lock.
    unsafe {
        (__jit_debug_descriptor.action, __jit_debug_descriptor.changed) = (action, entry);
        __jit_debug_register_code();
    }
}

/// A debugger applies the object's relocations itself, from these addresses.
fn set_section_addresses(object: &mut [u8], addresses: impl Iterator<Item = u64>) {
    const HEADERS_OFFSET_FIELD: usize = 0x28;
    const HEADER_SIZE: usize = 64;
    const ADDRESS_FIELD: usize = 16;
    let start = u64::from_le_bytes(*object[HEADERS_OFFSET_FIELD..].first_chunk().expect("an object has a header"));
    // The first header stands for no section.
    for (header, address) in object[start as usize..].chunks_mut(HEADER_SIZE).skip(1).zip(addresses) {
        header[ADDRESS_FIELD..][..size_of::<u64>()].copy_from_slice(&address.to_le_bytes());
    }
}
