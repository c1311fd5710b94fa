//! Tinsmith as a library for C. `include/tinsmith.h` is generated from these files, and `docs/c-api.md` is the manual.
//!
//! Every function runs inside a guard from `error`, so no panic reaches C.

#![allow(unsafe_code)]
#![allow(clippy::missing_safety_doc, reason = "the header states the one rule: a pointer is null or valid")]
#![allow(clippy::unit_arg, reason = "a body that ends in a call with no result reads best as `Ok(call)`")]

mod arguments;
mod handles;

// The header follows the order of these, and the blank lines keep rustfmt from sorting them.
pub mod error;
pub mod types;

pub mod module;

pub mod function;

pub mod instructions;

pub mod control;

pub mod dialect;

pub mod lowering;

pub mod source_types;

pub mod debug;

pub mod compile;

pub mod engine;

pub mod traps;

use std::ffi::c_char;

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// How many handles have been made and not freed, for finding leaks.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_handle_count() -> usize {
    handles::count()
}
