//! Shows on a terminal that a long compile is still going.

use crate::failure::print_to_stderr;
use std::io::{IsTerminal, stderr};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

const DELAY: Duration = Duration::from_secs(1);
const INTERVAL: Duration = Duration::from_millis(200);
const CLEAR_LINE: &str = "\r\x1b[K";

/// Runs `work`. From a second after `start` until it ends, a terminal shows what is being done and for how long.
pub fn show<T>(activity: &str, start: Instant, work: impl FnOnce() -> T) -> T {
    if !stderr().is_terminal() || std::env::var_os("TERM").is_some_and(|terminal| terminal == "dumb") {
        return work();
    }
    std::thread::scope(|scope| {
        let (_working, finished) = channel::<()>();
        scope.spawn(move || {
            let is_still_working = |wait| finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
            if !is_still_working(DELAY.saturating_sub(start.elapsed())) {
                return;
            }
            loop {
                print_to_stderr(&format!("{CLEAR_LINE}{activity}: {:.1} s", start.elapsed().as_secs_f32()));
                if !is_still_working(INTERVAL) {
                    return print_to_stderr(CLEAR_LINE);
                }
            }
        });
        work()
    })
}
