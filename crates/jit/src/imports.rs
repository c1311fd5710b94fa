//! Finds the symbols that a module uses and does not define.

use crate::{FunctionType, HostFunction, JitError, thread_data};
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
    bound: FxHashMap<String, (usize, Option<FunctionType>)>,
    hides_process: bool,
    libraries: Vec<Arc<Library>>,
}

impl Imports {
    /// Only what every program gets.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes a name stand for a function or data of the host.
    pub fn bind(&mut self, name: &str, address: *const c_void) -> &mut Self {
        self.bound.insert(name.into(), (address.expose_provenance(), None));
        self
    }

    /// Makes a name stand for a function of the host. A module that declares it with another signature is refused.
    pub fn bind_function<F: HostFunction>(&mut self, name: &str, function: F) -> &mut Self {
        self.bind_typed(name, function.address(), FunctionType::of::<F>())
    }

    /// As [`Self::bind_function`], for a type that is known only when the program runs.
    pub fn bind_typed(&mut self, name: &str, address: *const c_void, ty: FunctionType) -> &mut Self {
        self.bound.insert(name.into(), (address.expose_provenance(), Some(ty)));
        self
    }

    /// Looks for no name in this process or the maths library, so that code reaches only what is bound or opened.
    pub fn hide_process(&mut self) -> &mut Self {
        self.hides_process = true;
        self
    }

    pub(crate) fn is_bound(&self, name: &str) -> bool {
        self.bound.contains_key(name)
    }

    pub(crate) fn function_type(&self, name: &str) -> Option<&FunctionType> {
        self.bound.get(name)?.1.as_ref()
    }

    /// Adds a shared library: `z` for `libz.so` as with `-l`, a file name such as `libz.so.1`, or a path. It joins
    /// this process for good, so modules with other imports may come to use it too.
    ///
    /// # Safety
    /// The library's constructors run now, and its destructors when the process exits.
    pub unsafe fn open_library(&mut self, name: &str) -> Result<&mut Self, JitError> {
        if !ALWAYS_THERE.contains(&name) {
            let file = if name.contains('/') || name.contains(".so") { name.into() } else { format!("lib{name}.so") };
            // SAFETY: the caller vouches for the library.
            let library = unsafe { Library::open(Some(&file), RTLD_NOW | RTLD_GLOBAL | libc::RTLD_NODELETE) };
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
        let in_process = || look_in(&Library::this()).or_else(|| look_in(maths()?));
        let address = (self.bound.get(name).map(|bound| bound.0))
            .or_else(|| supplied(name).filter(|_| !self.hides_process || name == "__tls_get_addr"))
            .or_else(|| self.libraries.iter().find_map(|library| look_in(library)))
            .or_else(|| (!self.hides_process).then(in_process)?)?;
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
