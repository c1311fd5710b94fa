//! Shows on a terminal that a long compile is still going.

use crate::failure::print_to_stderr;
use std::io::{IsTerminal, stderr};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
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
        // The work goes on even if the system refuses a thread.
        _ = std::thread::Builder::new().spawn_scoped(scope, move || tick(activity, start, &finished, print_to_stderr));
        work()
    })
}

/// Redraws the line until the channel closes, and then clears it.
fn tick(activity: &str, start: Instant, finished: &Receiver<()>, mut print: impl FnMut(&str)) {
    let is_still_working = |wait| finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
    if !is_still_working(DELAY.saturating_sub(start.elapsed())) {
        return;
    }
    loop {
        print(&format!("{CLEAR_LINE}{activity}: {:.1} s", start.elapsed().as_secs_f32()));
        if !is_still_working(INTERVAL) {
            return print(CLEAR_LINE);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_long_work_is_shown_and_its_line_is_cleared() {
        let (working, finished) = channel();
        let (mut working, mut shown) = (Some(working), String::new());
        tick("compiling", Instant::now() - DELAY, &finished, |text| {
            shown += text;
            drop(working.take());
        });
        assert!(shown.contains("compiling: ") && shown.ends_with(CLEAR_LINE), "{shown:?}");
        tick("compiling", Instant::now(), &finished, |text| panic!("finished work shows {text:?}"));
    }
}
