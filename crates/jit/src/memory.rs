//! Zeroed pages with any alignment, which cost nothing until they are touched.

use memmap2::{MmapOptions, MmapRaw};
use std::ffi::c_int;
use std::io;
use std::sync::LazyLock;
use tinsmith_object::layout::Extent;

/// A private mapping. It starts out writable.
pub struct Pages {
    mapping: MmapRaw,
    start: usize,
}

pub fn page_size() -> u64 {
    // SAFETY: it takes no pointer.
    static SIZE: LazyLock<u64> = LazyLock::new(|| unsafe { libc::sysconf(libc::_SC_PAGESIZE) as u64 });
    *SIZE
}

impl Pages {
    pub fn new(extent: Extent) -> io::Result<Self> {
        let slack = extent.alignment.saturating_sub(page_size());
        let mapping =
            MmapRaw::from(MmapOptions::new().len((extent.size + slack) as usize).no_reserve_swap().map_anon()?);
        let start = mapping.as_ptr().align_offset(extent.alignment as usize);
        Ok(Self { mapping, start })
    }

    /// The address of the first aligned byte.
    pub fn address(&self) -> u64 {
        (self.mapping.as_mut_ptr().expose_provenance() + self.start) as u64
    }

    /// The contents.
    ///
    /// # Safety
    /// No page is protected yet, and no code uses any.
    pub unsafe fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the mapping is this long, and the caller has it alone.
        unsafe { &mut std::slice::from_raw_parts_mut(self.mapping.as_mut_ptr(), self.mapping.len())[self.start..] }
    }

    /// Sets the access to `size` bytes at an offset that is a whole number of pages.
    pub fn protect(&mut self, offset: u64, size: u64, access: c_int) -> io::Result<()> {
        assert!(self.start as u64 + offset + size <= self.mapping.len() as u64);
        // SAFETY: the pages are ours, and no reference to them exists.
        let status = unsafe { libc::mprotect((self.address() + offset) as *mut _, size as usize, access) };
        if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }
}
