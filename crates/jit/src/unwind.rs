//! Tells the unwinder of code that the dynamic loader has not loaded.

use crate::JitError;
use crate::imports::loader_error;
use libloading::os::unix::Library;
use std::ffi::c_void;
use std::sync::OnceLock;

/// The unwinder of C++ exceptions, Rust panics, `backtrace` and `pthread_exit`. It is opened by name because the C
/// library does so, even in a program that has a copy of its own.
const UNWINDER: &str = "libgcc_s.so.1";

type TakesTable = unsafe extern "C" fn(*const c_void);

/// An `.eh_frame` section that the unwinder knows of, until this is dropped.
pub struct RegisteredTable {
    address: u64,
    deregister: TakesTable,
}

impl RegisteredTable {
    /// # Safety
    /// A whole table that ends with a zero is at the address, and outlives the result.
    pub unsafe fn new(address: u64) -> Result<Self, JitError> {
        static FUNCTIONS: OnceLock<Result<[TakesTable; 2], libloading::Error>> = OnceLock::new();
        // SAFETY: the library is the system's own and is never closed, and the functions have this type.
        let open = || unsafe {
            let library = std::mem::ManuallyDrop::new(Library::new(UNWINDER)?);
            Ok([*library.get::<TakesTable>("__register_frame")?, *library.get::<TakesTable>("__deregister_frame")?])
        };
        let [register, deregister] = *FUNCTIONS.get_or_init(open).as_ref().map_err(|it| loader_error(UNWINDER, it))?;
        // SAFETY: the caller vouches for the table.
        unsafe { register(address as *const c_void) };
        Ok(Self { address, deregister })
    }
}

impl Drop for RegisteredTable {
    fn drop(&mut self) {
        // SAFETY: the table is registered, and still there.
        unsafe { (self.deregister)(self.address as *const c_void) };
    }
}
