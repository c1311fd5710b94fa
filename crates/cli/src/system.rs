//! The calls to the operating system that the standard library has no safe form of.

#![allow(unsafe_code)]

use libc::{SIG_IGN, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ, c_int, sighandler_t};
use std::sync::atomic::{AtomicI32, Ordering};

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
    let result = work();
    _ = earlier.map(install);
    if let signal @ 1.. = PENDING.swap(0, Ordering::Relaxed) {
        // SAFETY: it takes no pointer.
        unsafe { libc::raise(signal) };
    }
    result
}

/// Makes a write past the limit on file size fail as one to a full disk does.
pub fn report_file_size_limit() {
    // SAFETY: it installs no handler.
    unsafe { libc::signal(SIGXFSZ, SIG_IGN) };
}
