//! Thread-local data.
//!
//! Position-independent code asks `__tls_get_addr` for each thread-local address, and gets [`address`] under that name.
//! A thread's copy of a module's data is made when it first asks. It lasts through the thread's destructors, until
//! the module is dropped or a later thread takes over the same `pthread_t`.

use crate::host::THREAD_OFFSET_BIAS;
use crate::memory::Pages;
use libc::{c_int, c_void, dl_phdr_info, pid_t, pthread_key_t, pthread_t};
use rustc_hash::FxHashMap;
use std::io;
use std::sync::{Mutex, PoisonError};
use tinsmith_object::layout::Extent;

/// Which variable is meant. It starts as the C library's own `tls_index` does.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Descriptor {
    /// The dynamic loader's number for the shared object that has the variable.
    shared_object: u64,
    offset: u64,
    /// The address of the [`ThreadData`] that has the variable, or 0 if a shared object has it.
    owner: u64,
}

impl Descriptor {
    pub fn own(owner: &ThreadData, offset: u64) -> Self {
        Self { shared_object: 0, offset, owner: std::ptr::from_ref(owner).expose_provenance() as u64 }
    }

    /// For the variable of a shared object that this thread has at `address`, if there is one.
    pub fn foreign(address: u64) -> Option<Self> {
        unsafe extern "C" fn visit(info: *mut dl_phdr_info, _size: usize, search: *mut c_void) -> c_int {
            // SAFETY: the loader passes a valid record, and our own argument.
            let (info, search) = unsafe { (&*info, &mut *search.cast::<Descriptor>()) };
            // SAFETY: the record gives the number of headers.
            let headers = unsafe { std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) };
            let offset = search.offset.wrapping_sub(info.dlpi_tls_data.addr() as u64);
            let is_inside = headers.iter().any(|header| header.p_type == libc::PT_TLS && offset < header.p_memsz);
            if is_inside {
                (search.shared_object, search.offset) =
                    (info.dlpi_tls_modid as u64, offset.wrapping_sub(THREAD_OFFSET_BIAS));
            }
            is_inside.into()
        }
        let mut search = Self { shared_object: 0, offset: address, owner: 0 };
        // SAFETY: `visit` takes its argument for a descriptor.
        (unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) } != 0).then_some(search)
    }

    pub fn words(&self) -> [u64; 3] {
        [self.shared_object, self.offset, self.owner]
    }
}

/// The calling thread's address for a variable.
///
/// # Safety
/// The descriptor's owner is alive.
pub unsafe extern "C" fn address(descriptor: &Descriptor) -> u64 {
    unsafe extern "C" {
        fn __tls_get_addr(descriptor: &Descriptor) -> u64;
    }
    // SAFETY: the owner is alive, and a descriptor without one is the C library's kind.
    unsafe {
        match (descriptor.owner as *const ThreadData).as_ref() {
            Some(owner) => owner.start() + descriptor.offset,
            None => __tls_get_addr(descriptor),
        }
    }
}

/// The thread-local data of one module.
pub struct ThreadData {
    /// What each copy starts with. Zeros follow.
    pub initial: Vec<u8>,
    extent: Extent,
    /// Holds the address of each thread's copy, for speed. The C library clears it while the thread's destructors run.
    key: pthread_key_t,
    copies: Mutex<FxHashMap<pthread_t, (pid_t, Pages)>>,
}

impl ThreadData {
    pub fn new(extent: Extent) -> io::Result<Self> {
        let mut key = 0;
        // SAFETY: `key` is a place for the result.
        match unsafe { libc::pthread_key_create(&mut key, None) } {
            0 => Ok(Self { initial: Vec::new(), extent, key, copies: Mutex::default() }),
            error => Err(io::Error::from_raw_os_error(error)),
        }
    }

    /// The address of the calling thread's copy.
    #[inline]
    pub fn start(&self) -> u64 {
        // SAFETY: the key lives as long as `self`.
        match unsafe { libc::pthread_getspecific(self.key) }.addr() {
            0 => self.find_copy(),
            start => start as u64,
        }
    }

    #[cold]
    fn find_copy(&self) -> u64 {
        // SAFETY: they take no arguments.
        let (handle, thread) = unsafe { (libc::pthread_self(), libc::gettid()) };
        let mut copies = self.copies.lock().unwrap_or_else(PoisonError::into_inner);
        if copies.get(&handle).is_none_or(|&(user, _)| user != thread) {
            let mut pages = Pages::new(self.extent).expect("no memory is left for a thread's data");
            // SAFETY: the pages are new.
            unsafe { pages.bytes()[..self.initial.len()].copy_from_slice(&self.initial) };
            copies.insert(handle, (thread, pages));
        }
        let start = copies[&handle].1.address();
        // SAFETY: the key lives as long as `self`.
        unsafe { libc::pthread_setspecific(self.key, start as *const c_void) };
        start
    }
}

impl Drop for ThreadData {
    fn drop(&mut self) {
        // SAFETY: nothing uses the key after this.
        unsafe { libc::pthread_key_delete(self.key) };
    }
}
