//! The fixed addresses of functions that can be redefined.
//!
//! A gate jumps to the address in the word one page after it. So its code never changes, and redirecting it is one
//! store. Gates are made a page at a time, and are reused but never unmapped.

use crate::host;
use crate::memory::{Pages, page_size};
use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};
use tinsmith_object::layout::Extent;

static FREE_GATES: Mutex<Vec<u64>> = Mutex::new(Vec::new());

/// A jump that can be redirected while other threads take it.
pub struct Gate {
    pub address: u64,
}

impl Gate {
    /// A gate that leads nowhere yet.
    pub fn new() -> io::Result<Self> {
        let mut free = FREE_GATES.lock().unwrap_or_else(PoisonError::into_inner);
        if free.is_empty() {
            free.extend(new_page()?);
        }
        Ok(Self { address: free.pop().expect("a page holds gates") })
    }

    pub fn lead_to(&self, code: u64) {
        // SAFETY: the word is aligned, always mapped, and written only here.
        unsafe { AtomicU64::from_ptr((self.address + page_size()) as *mut u64) }.store(code, Ordering::Release);
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.lead_to(0);
        FREE_GATES.lock().unwrap_or_else(PoisonError::into_inner).push(self.address);
    }
}

fn new_page() -> io::Result<impl Iterator<Item = u64>> {
    let (size, code) = (page_size(), host::gate_code(page_size() as u32));
    let mut pages = Pages::new(Extent { size: 2 * size, alignment: size })?;
    // SAFETY: the pages are new.
    unsafe { pages.bytes()[..size as usize].as_chunks_mut().0.fill(code) };
    pages.protect(0, size, libc::PROT_READ | libc::PROT_EXEC)?;
    let start = std::mem::ManuallyDrop::new(pages).address();
    host::flush_instruction_cache(start, size);
    Ok((start..start + size).step_by(code.len()))
}
