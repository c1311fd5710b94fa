//! The way in from the C library, and the calls to it that the standard library has no safe form of.

#![allow(unsafe_code)]

use libc::{SIG_IGN, SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGXFSZ, c_char, c_int, sighandler_t};
use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicI32, Ordering};

// With its own copy of the unwinder the command does not load `libgcc_s.so`, which takes an eighth of its start-up.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle")]
unsafe extern "C" {}

/// Stands in for Rust's own start-up, which reads `/proc/self/maps` and takes over signals that a program under `run`
/// expects to find as they were.
#[cfg_attr(not(test), unsafe(no_mangle))]
#[cfg_attr(test, expect(dead_code))]
unsafe extern "C" fn main(count: c_int, words: *const *const c_char) -> ! {
    crate::heap::grow_in_large_steps();
    // SAFETY: the C library passes this many strings.
    let word = |index| OsStr::from_bytes(unsafe { CStr::from_ptr(*words.add(index)) }.to_bytes()).into();
    let status = crate::execute((0..count as usize).map(word));
    // SAFETY: all output is flushed, and nothing needs tidying up.
    unsafe { libc::_exit(status) }
}

/// Connects to make's jobserver. Call it before opening a file, which could take the number of a closed descriptor.
pub fn jobserver() -> Result<jobserver::Client, jobserver::FromEnvError> {
    // SAFETY: the process has opened nothing yet, so any descriptor that the environment names is inherited.
    unsafe { jobserver::Client::from_env_ext(true) }.client
}

/// Runs `work` to its end, and only then lets an interrupt take effect.
pub fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    static PENDING: AtomicI32 = AtomicI32::new(0);
    extern "C" fn defer(signal: c_int) {
        PENDING.store(signal, Ordering::Relaxed);
    }

    let defer = defer as extern "C" fn(c_int) as sighandler_t;
    let actions = [(SIGINT, defer), (SIGTERM, defer), (SIGHUP, defer), (SIGQUIT, defer)];
    // SAFETY: the handler only stores to an atomic.
    let install = |(signal, action)| (signal, unsafe { libc::signal(signal, action) });
    let earlier = actions.map(install);
    // What is ignored, as under `nohup`, has to stay so for the programs that `work` starts.
    earlier.into_iter().filter(|&(_, action)| action == SIG_IGN).for_each(|ignored| _ = install(ignored));
    let result = work();
    _ = earlier.map(install);
    if let signal @ 1.. = PENDING.swap(0, Ordering::Relaxed) {
        // SAFETY: it takes no pointer.
        unsafe { libc::raise(signal) };
    }
    result
}

/// Makes a write to a closed pipe, or past the limit on file size, fail as one to a full disk does.
pub fn fail_writes_without_signals() {
    for signal in [SIGPIPE, SIGXFSZ] {
        // SAFETY: it installs no handler.
        unsafe { libc::signal(signal, SIG_IGN) };
    }
}
