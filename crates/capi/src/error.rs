//! Errors as values, and the guard that makes one of a panic.

use crate::arguments::c_string;
use crate::handles::{self, Object};
use crate::traps::{TINSMITH_NO_TRAP, TinsmithLocation, TinsmithPlace, TinsmithTrapCode};
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{null, null_mut};
use tinsmith::{BuildError, Error, JitError};

/// What kind of failure an error is.
pub type TinsmithErrorKind = u32;
/// There is no error.
pub const TINSMITH_OK: TinsmithErrorKind = 0;
/// An argument is null, stale or out of range.
pub const TINSMITH_ERROR_MISUSE: TinsmithErrorKind = 1;
/// A text has a mistake.
pub const TINSMITH_ERROR_SOURCE: TinsmithErrorKind = 2;
/// The IR breaks a rule.
pub const TINSMITH_ERROR_INVALID: TinsmithErrorKind = 3;
/// The module cannot be compiled or linked as the options ask.
pub const TINSMITH_ERROR_COMPILE: TinsmithErrorKind = 4;
/// The engine cannot load, find or free something.
pub const TINSMITH_ERROR_ENGINE: TinsmithErrorKind = 5;
/// Compiled code trapped.
pub const TINSMITH_ERROR_TRAP: TinsmithErrorKind = 6;
/// Tinsmith has a bug.
pub const TINSMITH_ERROR_INTERNAL: TinsmithErrorKind = 7;

/// Why a call failed.
pub struct TinsmithError {
    kind: TinsmithErrorKind,
    message: CString,
    place: Option<Box<TinsmithPlace>>,
}

impl Object for TinsmithError {
    const NOUN: &str = "error";
}

pub(crate) type Outcome<T = ()> = Result<T, TinsmithError>;

impl TinsmithError {
    pub(crate) fn new(kind: TinsmithErrorKind, message: impl ToString) -> Self {
        Self { kind, message: c_string(&message.to_string()), place: None }
    }

    pub(crate) fn at(self, place: TinsmithPlace) -> Self {
        Self { place: Some(Box::new(place)), ..self }
    }

    pub(crate) fn into_message(self) -> String {
        self.message.to_string_lossy().into()
    }

    pub(crate) fn misuse(message: impl ToString) -> Self {
        Self::new(TINSMITH_ERROR_MISUSE, message)
    }
}

impl From<Error> for TinsmithError {
    fn from(error: Error) -> Self {
        let kind = match &error {
            Error::Source(diagnostic) => {
                return Self::new(TINSMITH_ERROR_SOURCE, diagnostic.render(false).trim_end())
                    .at(TinsmithPlace::in_text(diagnostic));
            }
            Error::Verify(_) => TINSMITH_ERROR_INVALID,
            Error::Jit(_) => TINSMITH_ERROR_ENGINE,
            Error::Internal { .. } => TINSMITH_ERROR_INTERNAL,
            _ => TINSMITH_ERROR_COMPILE,
        };
        Self::new(kind, error)
    }
}

impl From<BuildError> for TinsmithError {
    fn from(error: BuildError) -> Self {
        Error::from(error).into()
    }
}

impl From<JitError> for TinsmithError {
    fn from(error: JitError) -> Self {
        Error::from(error).into()
    }
}

/// Runs something, and makes an error of a panic.
pub(crate) fn contain<T>(run: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(TinsmithError::new(TINSMITH_ERROR_INTERNAL, format!("internal error: {}", message.unwrap_or("a panic"))))
    })
}

/// The body of a function that returns an error.
pub(crate) fn guard(run: impl FnOnce() -> Outcome) -> *mut TinsmithError {
    contain(run).map_or_else(handles::create, |()| null_mut())
}

/// The body of a function that has no way to return an error.
pub(crate) fn guard_or<T>(failure: T, run: impl FnOnce() -> Outcome<T>) -> T {
    contain(run).unwrap_or(failure)
}

/// The body of a function that frees a handle.
pub(crate) fn free<T: Object>(handle: *const T) {
    _ = catch_unwind(AssertUnwindSafe(|| handles::free(handle)));
}

/// An error's kind. That of a null one is `TINSMITH_OK`, and that of a stale one `TINSMITH_ERROR_MISUSE`.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_error_kind(error: *const TinsmithError) -> TinsmithErrorKind {
    if error.is_null() { TINSMITH_OK } else { guard_or(TINSMITH_ERROR_MISUSE, || Ok(handles::get(error)?.kind)) }
}

/// What went wrong, in words. It is never null, and lasts as long as the error.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_error_message(error: *const TinsmithError) -> *const c_char {
    let otherwise = if error.is_null() { c"no error" } else { c"the error's handle is freed, or of another kind" };
    guard_or(otherwise.as_ptr(), || Ok(handles::get(error)?.message.as_ptr()))
}

/// Where a mistake in a text or a trap is. It is null for other errors, and lasts as long as the error.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_error_location(error: *const TinsmithError) -> *const TinsmithLocation {
    guard_or(null(), || Ok(handles::get(error)?.place.as_ref().map_or(null(), |place| &raw const place.record)))
}

/// The code of a trap, and `TINSMITH_NO_TRAP` for other errors.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_error_trap_code(error: *const TinsmithError) -> TinsmithTrapCode {
    guard_or(TINSMITH_NO_TRAP, || {
        Ok(handles::get(error)?.place.as_ref().map_or(TINSMITH_NO_TRAP, |place| place.record.trap))
    })
}

/// Frees an error.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_error_free(error: *mut TinsmithError) {
    free(error);
}
