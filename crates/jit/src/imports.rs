//! Finds the symbols that a module uses and does not define.

use crate::{JitError, thread_data};
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};
use rustc_hash::FxHashMap;
use std::error::Error;
use std::ffi::c_void;
use std::sync::{Arc, OnceLock};

/// The libraries that are parts of the C library. Their `.so` files are linker scripts, or do not exist.
const ALWAYS_THERE: [&str; 6] = ["c", "m", "pthread", "dl", "rt", "util"];

/// Where undefined symbols are looked for: among those that are bound, in the libraries that are opened, in this process
/// (which has the C library), and in the maths library, in that order.
#[derive(Clone, Debug, Default)]
pub struct Imports {
    bound: FxHashMap<String, usize>,
    pub(crate) libraries: Vec<Arc<Library>>,
}

impl Imports {
    /// Only what every program gets.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes a name stand for a function or data of the host.
    pub fn bind(&mut self, name: &str, address: *const c_void) -> &mut Self {
        self.bound.insert(name.into(), address.expose_provenance());
        self
    }

    /// Adds a shared library: `z` for `libz.so` as with `-l`, a file name such as `libz.so.1`, or a path.
    ///
    /// # Safety
    /// The library's constructors run now, and its destructors when nothing uses it.
    pub unsafe fn open_library(&mut self, name: &str) -> Result<&mut Self, JitError> {
        if !ALWAYS_THERE.contains(&name) {
            let file = if name.contains('/') || name.contains(".so") { name.into() } else { format!("lib{name}.so") };
            // SAFETY: the caller vouches for the library.
            let library = unsafe { Library::open(Some(&file), RTLD_NOW | RTLD_GLOBAL) };
            self.libraries.push(library.map_err(|error| loader_error(name, &error))?.into());
        }
        Ok(self)
    }

    /// The address of a symbol; of a thread-local one, in this thread.
    pub(crate) fn find(&self, name: &str) -> Option<u64> {
        static MATHS: OnceLock<Option<Library>> = OnceLock::new();
        // SAFETY: the maths library has no constructor that matters.
        let maths = || MATHS.get_or_init(|| unsafe { Library::new("libm.so.6") }.ok()).as_ref();
        // SAFETY: the symbol is taken as an address, and not used.
        let look_in = |library: &Library| Some(unsafe { library.get::<*mut c_void>(name) }.ok()?.into_raw().addr());
        let address = (self.bound.get(name).copied())
            .or_else(|| supplied(name))
            .or_else(|| self.libraries.iter().find_map(|library| look_in(library)))
            .or_else(|| look_in(&Library::this()))
            .or_else(|| look_in(maths()?))?;
        Some(address as u64)
    }
}

pub(crate) fn loader_error(name: &str, error: &libloading::Error) -> JitError {
    JitError::Library { name: name.into(), cause: error.source().unwrap_or(error).to_string() }
}

/// What the dynamic loader cannot give: the functions that glibc links into each program from `libc_nonshared.a`, and
/// the way to thread-local data that it has not loaded.
fn supplied(name: &str) -> Option<usize> {
    unsafe extern "C" {
        fn at_quick_exit(function: extern "C" fn()) -> std::ffi::c_int;
        static __dso_handle: u8;
    }
    let address = match name {
        "atexit" => libc::atexit as *const c_void,
        "at_quick_exit" => at_quick_exit as *const c_void,
        "pthread_atfork" => libc::pthread_atfork as *const c_void,
        "__dso_handle" => (&raw const __dso_handle).cast(),
        "__tls_get_addr" => thread_data::address as *const c_void,
        _ => return None,
    };
    Some(address.expose_provenance())
}
