//! Reads C's strings and arrays, and writes its out-parameters. Each pointer is null or valid.

use crate::error::{Outcome, TinsmithError};
use std::ffi::{CStr, CString, c_char};
use std::mem::MaybeUninit;

fn is_null(parameter: &str) -> TinsmithError {
    TinsmithError::misuse(format!("`{parameter}` is null"))
}

pub unsafe fn string<'a>(text: *const c_char, parameter: &str) -> Outcome<&'a str> {
    // SAFETY: one that is not null ends with a zero.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }).ok_or_else(|| is_null(parameter))?;
    text.to_str().map_err(|_| TinsmithError::misuse(format!("`{parameter}` is not UTF-8")))
}

pub unsafe fn array<'a, T>(items: *const T, count: usize, parameter: &str) -> Outcome<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if items.is_null() => Err(is_null(parameter)),
        _ if count > isize::MAX as usize / size_of::<T>() => {
            Err(TinsmithError::misuse(format!("`{parameter}` is too long")))
        }
        // SAFETY: one that is not null has this many items.
        _ => Ok(unsafe { std::slice::from_raw_parts(items, count) }),
    }
}

pub unsafe fn record<'a, T>(record: *const T, parameter: &str) -> Outcome<&'a T> {
    // SAFETY: it is null or valid.
    unsafe { record.as_ref() }.ok_or_else(|| is_null(parameter))
}

/// A place for a result, checked before the work is done.
pub unsafe fn place<'a, T>(place: *mut T, parameter: &str) -> Outcome<&'a mut MaybeUninit<T>> {
    // SAFETY: it is null or writable.
    unsafe { place.cast::<MaybeUninit<T>>().as_mut() }.ok_or_else(|| is_null(parameter))
}

/// Writes a result that the caller need not ask for.
pub unsafe fn give<T>(place: *mut T, value: T) {
    if !place.is_null() {
        // SAFETY: it is writable.
        unsafe { place.write(value) };
    }
}

/// Text for C, which can hold no zero.
pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}
