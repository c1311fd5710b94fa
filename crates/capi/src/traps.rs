//! Catching traps, and finding where an address or an error is.

use crate::arguments::{c_string, place};
use crate::error::{Outcome, TINSMITH_ERROR_ENGINE, TINSMITH_ERROR_TRAP, TinsmithError, free, guard, guard_or};
use crate::handles::{self, Object};
use std::ffi::{CString, c_char, c_void};
use tinsmith::{CodeLocation, Diagnostic, TrapCode};

/// Why code traps.
pub type TinsmithTrapCode = u32;
/// It does not.
pub const TINSMITH_NO_TRAP: TinsmithTrapCode = 0;
/// Control reached a place that it should not.
pub const TINSMITH_TRAP_UNREACHABLE: TinsmithTrapCode = 1;
/// The stack is exhausted.
pub const TINSMITH_TRAP_STACK_OVERFLOW: TinsmithTrapCode = 2;
/// An access is outside its memory.
pub const TINSMITH_TRAP_OUT_OF_BOUNDS: TinsmithTrapCode = 3;
/// An access is through a null reference.
pub const TINSMITH_TRAP_NULL_REFERENCE: TinsmithTrapCode = 4;
/// An address is not aligned as it has to be.
pub const TINSMITH_TRAP_MISALIGNED: TinsmithTrapCode = 5;
/// An integer is divided by zero.
pub const TINSMITH_TRAP_DIVISION_BY_ZERO: TinsmithTrapCode = 6;
/// A result does not fit its integer type.
pub const TINSMITH_TRAP_INTEGER_OVERFLOW: TinsmithTrapCode = 7;
/// A NaN is converted to an integer.
pub const TINSMITH_TRAP_INVALID_CONVERSION: TinsmithTrapCode = 8;
/// A callee has another signature than the call.
pub const TINSMITH_TRAP_BAD_SIGNATURE: TinsmithTrapCode = 9;
/// The embedder asks the code to stop.
pub const TINSMITH_TRAP_INTERRUPT: TinsmithTrapCode = 10;
/// The first of the embedder's own 65,536 codes.
pub const TINSMITH_TRAP_USER: TinsmithTrapCode = 257;

/// A place in a text or in compiled code.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct TinsmithLocation {
    /// The function, or null.
    pub function: *const c_char,
    /// The source file, or null.
    pub file: *const c_char,
    /// The line from 1, or 0.
    pub line: u32,
    /// The column from 1, or 0.
    pub column: u32,
    /// The code of the trap there, or `TINSMITH_NO_TRAP`.
    pub trap: TinsmithTrapCode,
}

/// Owns a `TinsmithLocation` and its strings.
pub struct TinsmithPlace {
    pub(crate) record: TinsmithLocation,
    _strings: [Option<CString>; 2],
}

// SAFETY: the record points only into the strings, which never change.
unsafe impl Send for TinsmithPlace {}
// SAFETY: likewise.
unsafe impl Sync for TinsmithPlace {}

impl Object for TinsmithPlace {
    const NOUN: &str = "place";
}

impl TinsmithPlace {
    fn new(function: Option<&str>, file: Option<&str>, [line, column]: [u32; 2], trap: Option<TrapCode>) -> Self {
        let strings = [function, file].map(|text| text.map(c_string));
        let [function, file] =
            strings.each_ref().map(|text| text.as_ref().map_or(std::ptr::null(), |text| text.as_ptr()));
        Self { record: TinsmithLocation { function, file, line, column, trap: number_of(trap) }, _strings: strings }
    }

    pub(crate) fn in_text(diagnostic: &Diagnostic) -> Self {
        Self::new(None, Some(&diagnostic.file), [diagnostic.line as u32, diagnostic.column as u32], None)
    }

    fn in_code(location: Option<&CodeLocation>, trap: Option<TrapCode>) -> Self {
        let position = location.and_then(|location| location.position.as_ref());
        let (function, file) = (location.map(|location| &*location.function), position.map(|position| &*position.file));
        Self::new(function, file, position.map_or([0; 2], |position| [position.line, position.column]), trap)
    }
}

fn number_of(code: Option<TrapCode>) -> TinsmithTrapCode {
    code.map_or(TINSMITH_NO_TRAP, |code| code.number() + 1)
}

pub(crate) fn trap_code(number: TinsmithTrapCode) -> Outcome<TrapCode> {
    let code = number.checked_sub(1).and_then(TrapCode::from_number);
    code.ok_or_else(|| TinsmithError::misuse(format!("{number} is not a trap code")))
}

/// Calls `call(data)`, and returns an error if compiled code that it reaches traps or overflows the stack. A trap leaves
/// the frames in between as `longjmp` does. Calls may nest, and may be made on any number of threads.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_catch_traps(
    call: Option<unsafe extern "C" fn(data: *mut c_void)>,
    data: *mut c_void,
) -> *mut TinsmithError {
    guard(|| {
        let call = call.ok_or_else(|| TinsmithError::misuse("`call` is null"))?;
        // SAFETY: the closure owns nothing, and the caller vouches for the rest.
        unsafe { tinsmith::catch_traps(|| call(data)) }.map_err(|trap| {
            let place = TinsmithPlace::in_code(trap.location.as_ref(), Some(trap.code));
            TinsmithError::new(TINSMITH_ERROR_TRAP, trap).at(place)
        })
    })
}

/// Ends this thread's innermost `tinsmith_catch_traps` with a code. It returns only if there is none, or no such code.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_raise_trap(code: TinsmithTrapCode) -> *mut TinsmithError {
    if let Some(code) = trap_code(code).ok().filter(|_| tinsmith::is_catching_traps()) {
        // SAFETY: nothing here has a destructor.
        unsafe { tinsmith::raise_trap(code) }
    }
    guard(|| Err(TinsmithError::misuse(format!("nothing catches the trap `{}`", trap_code(code)?))))
}

/// The address below which this thread's stack has little room left for the host, or 0 if that is not known.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_stack_limit() -> usize {
    guard_or(0, || Ok(tinsmith::stack_limit()))
}

/// The code of the compiled instruction at an address, or `TINSMITH_NO_TRAP`. A signal handler may call this.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_trap_code_at(address: usize) -> TinsmithTrapCode {
    guard_or(TINSMITH_NO_TRAP, || Ok(number_of(tinsmith::trap_code_at(address))))
}

/// Finds the function and the source position of an address in compiled code.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_locate(address: usize, found: *mut *mut TinsmithPlace) -> *mut TinsmithError {
    guard(|| {
        // SAFETY: it is null or writable.
        let out = unsafe { place(found, "found") }?;
        let elsewhere = || TinsmithError::new(TINSMITH_ERROR_ENGINE, format!("{address:#x} is not in compiled code"));
        let location = tinsmith::locate(address).ok_or_else(elsewhere)?;
        out.write(handles::create(TinsmithPlace::in_code(Some(&location), location.trap)));
        Ok(())
    })
}

/// What a place holds. It lasts as long as the place. A bad handle gives null.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_place_location(place: *const TinsmithPlace) -> *const TinsmithLocation {
    guard_or(std::ptr::null(), || Ok(std::ptr::from_ref(&handles::get(place)?.record)))
}

/// Frees a place.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_place_free(place: *mut TinsmithPlace) {
    free(place);
}
