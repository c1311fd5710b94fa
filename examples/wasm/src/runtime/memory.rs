//! Linear memories, which guard pages keep in bounds.
//!
//! ```text
//! │ context │ accessible bytes │ inaccessible, up to 8 GiB and one page │
//!           └ base
//! ```
//!
//! A 32-bit index plus a 32-bit offset cannot leave the reservation, so code checks nothing and the memory never moves.

use crate::error::{Error, Trap};
use crate::runtime::span;
use rustix::mm::{self, MapFlags, MprotectFlags, ProtFlags};
use std::cell::Cell;
use std::io;
use std::rc::Rc;
use wasmparser::MemoryType;

/// The size of a WebAssembly page, which is a multiple of every host's.
pub const PAGE: usize = 1 << 16;
const MOST_PAGES: u64 = 1 << 16;
const RESERVATION: usize = (8 << 30) + PAGE;

/// Zeroed pages in front of a base address, and reserved ones behind it.
pub struct Mapping {
    base: *mut u8,
    before: usize,
    after: usize,
}

impl Mapping {
    /// Room for a context alone.
    pub fn for_context(size: usize) -> Result<Rc<Self>, Error> {
        Self::new(size, 0).map_err(Error::Allocation)
    }

    /// Room for a memory, and for the context of the instance that defines it.
    pub fn for_memory(context_size: usize) -> Result<Rc<Self>, Error> {
        Self::new(context_size, RESERVATION).map_err(Error::Allocation)
    }

    fn new(before: usize, after: usize) -> io::Result<Rc<Self>> {
        let before = before.next_multiple_of(PAGE);
        let flags = MapFlags::PRIVATE | MapFlags::NORESERVE;
        // SAFETY: the system chooses fresh addresses, and `before` is within them.
        unsafe {
            let start = mm::mmap_anonymous(std::ptr::null_mut(), before + after, ProtFlags::empty(), flags)?;
            let mapping = Self { base: start.cast::<u8>().add(before), before, after };
            mm::mprotect(start, before, MprotectFlags::READ | MprotectFlags::WRITE)?;
            Ok(Rc::new(mapping))
        }
    }

    pub fn base(&self) -> *mut u8 {
        self.base
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: these are the pages that `new` mapped.
        _ = unsafe { mm::munmap(self.base.sub(self.before).cast(), self.before + self.after) };
    }
}

#[repr(C)]
pub struct Memory {
    /// In bytes. Compiled code reads it.
    pub length: Cell<usize>,
    pub ty: MemoryType,
    mapping: Rc<Mapping>,
}

impl Memory {
    /// `mapping` comes from [`Mapping::for_memory`], and holds no other memory.
    pub fn new(ty: MemoryType, mapping: Rc<Mapping>) -> Result<Rc<Self>, Error> {
        let memory = Self { length: Cell::new(0), ty, mapping };
        memory.resize(ty.initial).map_err(Error::Allocation)?;
        Ok(Rc::new(memory))
    }

    pub fn base(&self) -> *mut u8 {
        self.mapping.base
    }

    pub fn pages(&self) -> u64 {
        (self.length.get() / PAGE) as u64
    }

    /// Gives the number of pages before.
    pub fn grow(&self, pages: u32) -> Option<u32> {
        let (old, new) = (self.pages(), self.pages() + u64::from(pages));
        (new <= self.ty.maximum.unwrap_or(MOST_PAGES) && self.resize(new).is_ok()).then_some(old as u32)
    }

    fn resize(&self, pages: u64) -> io::Result<()> {
        let (old, new) = (self.length.get(), pages as usize * PAGE);
        assert!(old <= new && new < self.mapping.after);
        // QEMU refuses to protect no pages.
        if new == old {
            return Ok(());
        }
        // SAFETY: the pages are within the mapping.
        unsafe { mm::mprotect(self.base().add(old).cast(), new - old, MprotectFlags::READ | MprotectFlags::WRITE)? };
        self.length.set(new);
        Ok(())
    }

    /// # Safety
    /// Nothing else touches the bytes while the slice lives.
    #[allow(clippy::mut_from_ref, reason = "instances share a memory")]
    pub unsafe fn bytes(&self) -> &mut [u8] {
        // SAFETY: this many bytes are accessible.
        unsafe { std::slice::from_raw_parts_mut(self.base(), self.length.get()) }
    }

    /// `memory.init`
    pub fn init(&self, to: u32, data: &[u8], from: u32, count: u32) -> Result<(), Trap> {
        let spans = span(to, count, self.length.get()).zip(span(from, count, data.len()));
        let (to, from) = spans.ok_or(Trap::MemoryOutOfBounds)?;
        // SAFETY: no other code runs meanwhile.
        unsafe { self.bytes()[to].copy_from_slice(&data[from]) };
        Ok(())
    }
}
