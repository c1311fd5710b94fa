//! Where a thread's stack ends, and the second stack on which its overflow is handled.

use crate::memory::{Pages, page_size};
use std::cell::OnceCell;
use std::mem::zeroed;
use std::ops::Range;
use std::ptr::{null, null_mut};
use tinsmith_object::layout::Extent;

const SIGNAL_STACK_SIZE: u64 = 64 << 10;
/// The room that is kept for host functions, or a quarter of a smaller stack.
const HOST_RESERVE: usize = 64 << 10;

/// A stack for signal handlers, above a guard page.
struct SignalStack(Pages);

impl SignalStack {
    /// Gives this thread one, unless it has one of another's.
    fn install() -> Option<Self> {
        if current_signal_stack().ss_flags & libc::SS_DISABLE == 0 {
            return None;
        }
        let mut pages = Pages::new(Extent { size: page_size() + SIGNAL_STACK_SIZE, alignment: 1 }).ok()?;
        pages.protect(0, page_size(), libc::PROT_NONE).ok()?;
        let stack = Self(pages);
        let description = libc::stack_t { ss_sp: stack.start(), ss_flags: 0, ss_size: SIGNAL_STACK_SIZE as usize };
        // SAFETY: the pages stay mapped until the stack is taken back.
        unsafe { libc::sigaltstack(&description, null_mut()) };
        Some(stack)
    }

    fn start(&self) -> *mut libc::c_void {
        (self.0.address() + page_size()) as *mut _
    }
}

impl Drop for SignalStack {
    fn drop(&mut self) {
        let current = current_signal_stack();
        if current.ss_sp == self.start() {
            // SAFETY: it only takes the stack away.
            unsafe { libc::sigaltstack(&libc::stack_t { ss_flags: libc::SS_DISABLE, ..current }, null_mut()) };
        }
    }
}

fn current_signal_stack() -> libc::stack_t {
    // SAFETY: zeros are a valid record, which the call fills in.
    unsafe {
        let mut current = zeroed();
        libc::sigaltstack(null(), &mut current);
        current
    }
}

fn find_bounds() -> Range<usize> {
    let (mut start, mut size) = (null_mut(), 0);
    // SAFETY: the attributes are used only if the first call has filled them in.
    unsafe {
        let mut attributes = zeroed();
        if libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) == 0 {
            libc::pthread_attr_getstack(&attributes, &mut start, &mut size);
            libc::pthread_attr_destroy(&mut attributes);
        }
    }
    start.addr()..start.addr() + size
}

thread_local! {
    static BOUNDS: OnceCell<Range<usize>> = const { OnceCell::new() };
    static SIGNAL_STACK: Option<SignalStack> = SignalStack::install();
}

/// The address below which this thread's stack has little room left, or 0 if the thread is on a stack of the program's
/// own making.
///
/// [`catch_traps`](crate::catch_traps) starts no call below it. An overflow inside a host function cannot be caught,
/// so code that calls the host from any depth first compares the address of a slot with this, in a function that is
/// not inlined. A slot of its own could lie far above its stack pointer.
#[inline]
pub fn stack_limit() -> usize {
    let bounds = BOUNDS.with(|bounds| bounds.get_or_init(find_bounds).clone());
    let is_inside = bounds.contains(&std::ptr::from_ref(&bounds).addr());
    if is_inside { bounds.start + HOST_RESERVE.min(bounds.len() / 4) } else { 0 }
}

/// Makes this thread ready for an overflow, and gives its [`stack_limit`].
#[inline]
pub fn prepare() -> usize {
    // A thread that is running its destructors does without.
    _ = SIGNAL_STACK.try_with(|_| ());
    stack_limit()
}
