//! Calls compiled code so that a trap comes back as an error.
//!
//! [`catch_traps`] notes where to land in a record that the thread points to. The signal handler in `signals` finds
//! the record, and has the thread go on in `landing`, which drops every frame in between.

mod landing;
mod signals;
mod stack;

pub use stack::stack_limit;

use crate::{CodeLocation, locate};
use landing::Landing;
use std::cell::Cell;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use tinsmith_ir::TrapCode;

/// Why a call ended early.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trap {
    /// The reason.
    pub code: TrapCode,
    /// The instruction, unless the host raised the trap.
    pub location: Option<CodeLocation>,
    /// The address that an access was denied at.
    pub accessed: Option<usize>,
}

impl fmt::Display for Trap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "trap `{}`", self.code)?;
        self.location.iter().try_for_each(|location| write!(f, " in {location}"))
    }
}

impl std::error::Error for Trap {}

/// A trap, as far as a signal handler can describe it.
#[derive(Clone, Copy)]
struct Fault {
    code: TrapCode,
    instruction: Option<usize>,
    accessed: Option<usize>,
}

/// One call of [`catch_traps`] that is under way.
#[derive(Default)]
struct Catcher {
    landing: Landing,
    fault: Cell<Option<Fault>>,
}

thread_local! {
    /// The innermost catcher of this thread.
    static CATCHER: Cell<*const Catcher> = const { Cell::new(std::ptr::null()) };
}

/// Runs `call`, and gives the trap if compiled code that it reaches raises one or overflows the stack.
///
/// Calls may nest, and may be made on any number of threads. A trap ends the innermost one. Any other fault goes to
/// the handler that was installed before the first call, and a panic passes through.
///
/// # Safety
/// A trap leaves every frame inside this call as `longjmp` does. So while compiled code runs, neither `call` nor a host
/// function between the two may own a value whose destructor has to run, or hold a lock.
pub unsafe fn catch_traps<T>(call: impl FnOnce() -> T) -> Result<T, Trap> {
    extern "C" fn enter<F: FnMut()>(run: *mut F) {
        // SAFETY: `land_after` passes on the pointer that it is given.
        unsafe { (*run)() }
    }
    fn run_with<F: FnMut()>(landing: &Landing, mut run: F) {
        // SAFETY: `enter` takes this argument, and does not unwind.
        unsafe { landing.land_after(enter::<F> as *const (), (&raw mut run).cast()) }
    }

    signals::install();
    let catcher = Catcher::default();
    if stack::prepare() > std::ptr::from_ref(&catcher).addr() {
        return Err(Trap { code: TrapCode::StackOverflow, location: None, accessed: None });
    }
    let (mut call, mut outcome) = (Some(call), None);
    let outer = CATCHER.replace(&catcher);
    run_with(&catcher.landing, || outcome = call.take().map(|call| catch_unwind(AssertUnwindSafe(call))));
    CATCHER.set(outer);
    match catcher.fault.get() {
        Some(Fault { code, instruction, accessed }) => {
            Err(Trap { code, location: instruction.and_then(locate), accessed })
        }
        None => Ok(outcome.expect("the call has ended").unwrap_or_else(|panic| resume_unwind(panic))),
    }
}

/// Ends this thread's innermost [`catch_traps`] with a code. It is for host functions that compiled code calls.
///
/// # Safety
/// No frame between here and there may own a value whose destructor has to run.
///
/// # Panics
/// If no call of [`catch_traps`] is under way.
pub unsafe fn raise_trap(code: TrapCode) -> ! {
    // SAFETY: a catcher outlives the thread's pointer to it.
    let catcher = unsafe { CATCHER.get().as_ref() }.unwrap_or_else(|| panic!("nothing catches the trap `{code}`"));
    catcher.fault.set(Some(Fault { code, instruction: None, accessed: None }));
    // SAFETY: its call is under way, and the caller vouches for the frames.
    unsafe { landing::land(&catcher.landing) }
}

/// Whether this thread is inside [`catch_traps`].
pub fn is_catching_traps() -> bool {
    !CATCHER.get().is_null()
}
