//! Starts and ends a module as the C library does a program: constructors, `main`, exit handlers, destructors.

use crate::{Image, JitError};
use std::convert::Infallible;
use std::ffi::{CString, c_char, c_int, c_void};
use std::mem::transmute;
use std::ptr::{null, null_mut};
use tinsmith_ir::IdVec;
use tinsmith_object::Layout;
use tinsmith_object::sections::{SectionId, SectionKind};

type Strings = *const *const c_char;

unsafe extern "C" {
    static environ: Strings;
    #[allow(improper_ctypes, reason = "the image is only passed back")]
    fn __cxa_atexit(function: unsafe extern "C" fn(*const Image), image: *const Image, object: *mut c_void) -> c_int;
}

/// The addresses of the words that point to a module's constructors and destructors, in the order that they run.
pub struct Lifecycle {
    constructors: Vec<u64>,
    destructors: Vec<u64>,
}

impl Lifecycle {
    pub fn new(layout: &Layout, addresses: &IdVec<SectionId, u64>) -> Self {
        let words = |kind: SectionKind| {
            let mut sections: Vec<_> = layout.sections.entries().filter(|(_, section)| section.kind == kind).collect();
            // `.init_array.101` comes before `.init_array.200`, and both before `.init_array`.
            sections.sort_by_key(|(_, section)| {
                section.name.rsplit('.').next().and_then(|priority| priority.parse().ok()).unwrap_or(u64::MAX)
            });
            const WORD: u64 = size_of::<usize>() as u64;
            sections.into_iter().flat_map(move |(section, _)| {
                (0..layout.extents[section].size / WORD).map(move |index| addresses[section] + index * WORD)
            })
        };
        Self {
            constructors: words(SectionKind::EarlyConstructors).chain(words(SectionKind::Constructors)).collect(),
            destructors: words(SectionKind::Destructors).rev().collect(),
        }
    }
}

/// Calls a function as `main` is called. One that takes fewer arguments or returns nothing does not mind.
unsafe fn call(function: u64, arguments: &[*const c_char]) -> c_int {
    // SAFETY: the caller vouches for the function.
    unsafe {
        let function = transmute::<u64, unsafe extern "C" fn(c_int, Strings, Strings) -> c_int>(function);
        function(arguments.len() as c_int - 1, arguments.as_ptr(), environ)
    }
}

unsafe fn call_each(words: &[u64], arguments: &[*const c_char]) {
    for &word in words {
        // SAFETY: the word is in the image, and the caller vouches for the function that it points to.
        unsafe { call((word as *const u64).read_unaligned(), arguments) };
    }
}

impl Image {
    /// Calls the functions in `.preinit_array` and `.init_array`.
    ///
    /// # Safety
    /// They can do whatever a C function can.
    pub unsafe fn run_constructors(&self) {
        // SAFETY: the caller vouches for them.
        unsafe { call_each(&self.lifecycle.constructors, &[null()]) }
    }

    /// Calls the functions in `.fini_array`.
    ///
    /// # Safety
    /// They can do whatever a C function can.
    pub unsafe fn run_destructors(&self) {
        // SAFETY: the caller vouches for them.
        unsafe { call_each(&self.lifecycle.destructors, &[null()]) }
    }

    /// Hands the process over to the module: runs its constructors and `main`, and exits with what that returns.
    /// `arguments` starts with the program's name.
    ///
    /// # Safety
    /// The module can do whatever a C program can.
    pub unsafe fn run_main(&self, arguments: Vec<CString>) -> Result<Infallible, JitError> {
        unsafe extern "C" fn at_exit(image: *const Image) {
            // SAFETY: `run_main` never returns, so its borrow of the image holds.
            unsafe { (*image).run_destructors() }
        }

        let main = self.export("main").filter(|&main| self.callee_type(main).is_ok()).ok_or(JitError::NoMain)?;
        let main = self.address_of(main);
        let arguments: Vec<_> = arguments.into_iter().map(|it| it.into_raw().cast_const()).chain([null()]).collect();
        // SAFETY: the caller vouches for the module.
        unsafe {
            // The first handler to be registered is the last to run.
            __cxa_atexit(at_exit, self, null_mut());
            call_each(&self.lifecycle.constructors, &arguments);
            *libc::__errno_location() = 0;
            libc::exit(call(main, &arguments))
        }
    }
}
