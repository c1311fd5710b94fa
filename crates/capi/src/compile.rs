//! Options, and compiling to a buffer.

use crate::arguments::{place, string};
use crate::error::{Outcome, TinsmithError, free, guard, guard_or};
use crate::handles::{self, Object, lock};
use crate::module::{TinsmithModule, finished};
use std::ffi::c_char;
use std::ptr::{null, null_mut};
use std::sync::Mutex;
use tinsmith::Options;

/// How to compile.
pub struct TinsmithOptions {
    options: Mutex<Options>,
}

impl Object for TinsmithOptions {
    const NOUN: &str = "option set";
}

/// Bytes that the library has made.
pub struct TinsmithBuffer {
    /// A zero follows them.
    bytes: Vec<u8>,
}

impl Object for TinsmithBuffer {
    const NOUN: &str = "buffer";
}

impl TinsmithBuffer {
    pub(crate) fn create(mut bytes: Vec<u8>) -> *mut Self {
        bytes.push(0);
        handles::create(Self { bytes })
    }
}

/// A copy of the options, unless the handle is null.
pub(crate) fn optional(options: *const TinsmithOptions) -> Outcome<Option<Options>> {
    (!options.is_null()).then(|| Ok(lock(&handles::get(options)?.options).clone())).transpose()
}

/// The default options: assembly at level 2 for this kind of machine, with no optional instructions, on one thread.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_options_new() -> *mut TinsmithOptions {
    guard_or(null_mut(), || Ok(handles::create(TinsmithOptions { options: Mutex::default() })))
}

/// Sets an option, such as "level" to "3", "target" to "arm64", "emit" to "obj" or "pic" to "true".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_options_set(
    options: *mut TinsmithOptions,
    name: *const c_char,
    value: *const c_char,
) -> *mut TinsmithError {
    guard(|| {
        // SAFETY: each pointer is null or valid.
        let (name, value) = unsafe { (string(name, "name")?, string(value, "value")?) };
        lock(&handles::get(options)?.options).set(name, value).map_err(TinsmithError::misuse)
    })
}

/// Frees options.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_options_free(options: *mut TinsmithOptions) {
    free(options);
}

/// Compiles a module, which stays as it is, to what the option "emit" asks for. Null options are the default ones.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_compile(
    module: *const TinsmithModule,
    options: *const TinsmithOptions,
    buffer: *mut *mut TinsmithBuffer,
) -> *mut TinsmithError {
    guard(|| {
        // SAFETY: it is null or writable.
        let out = unsafe { place(buffer, "buffer") }?;
        out.write(TinsmithBuffer::create(
            tinsmith::compile(finished(module)?, &optional(options)?.unwrap_or_default())?.bytes,
        ));
        Ok(())
    })
}

/// A buffer's bytes, which a zero follows. They last as long as it does. A bad handle gives null.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_buffer_data(buffer: *const TinsmithBuffer) -> *const c_char {
    guard_or(null(), || Ok(handles::get(buffer)?.bytes.as_ptr().cast()))
}

/// How many bytes a buffer has, without that zero. A bad handle gives 0.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_buffer_size(buffer: *const TinsmithBuffer) -> usize {
    guard_or(0, || Ok(handles::get(buffer)?.bytes.len() - 1))
}

/// Frees a buffer.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_buffer_free(buffer: *mut TinsmithBuffer) {
    free(buffer);
}
