//! What can go wrong, and how the user hears of it.

use std::backtrace::Backtrace;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::panic::{self, UnwindSafe};
use std::sync::OnceLock;

const HOW_TO_REPORT: &str = concat!(
    "note: this is a bug in Tinsmith ",
    env!("CARGO_PKG_VERSION"),
    ", not in your program\n",
    "note: please report it to Tinsmith's maintainers, with this message, the command line and the input\n",
    "note: `--verify` may find the fault earlier, and `-O0` may avoid it",
);

/// Why the command ends with status 1.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Compile(#[from] tinsmith::Error),
    #[error(transparent)]
    Interpret(#[from] tinsmith::interpreter::Error),
    #[error("cannot read `{name}`: {cause}")]
    Read { name: String, cause: io::Error },
    #[error("cannot write `{name}`: {cause}")]
    Write { name: String, cause: io::Error },
    #[error("the output `{0}` is also an input")]
    OutputIsInput(String),
    #[error("an object file, an executable or a library is not written to a terminal; name a file with `-o`")]
    ObjectToTerminal,
    #[error("internal error: {0}")]
    Panic(String),
}

/// Where in our source the first panic was.
static PANIC_LOCATION: OnceLock<String> = OnceLock::new();

/// Runs `work`, and turns a panic into a failure.
pub fn catch_panics<T>(work: impl FnOnce() -> Result<T, Failure> + UnwindSafe) -> Result<T, Failure> {
    panic::set_hook(Box::new(|info| {
        let backtrace = std::env::var_os("TINSMITH_BACKTRACE").map(|_| format!("\n{}", Backtrace::force_capture()));
        _ = info.location().map(|location| PANIC_LOCATION.set(format!("{location}{}", backtrace.unwrap_or_default())));
    }));
    panic::catch_unwind(work).unwrap_or_else(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Err(Failure::Panic(message.unwrap_or("no cause is given").into()))
    })
}

impl Failure {
    /// The text for standard error.
    fn report(&self, colour: bool) -> String {
        match self {
            // The reader has all that it wants.
            Self::Write { cause, .. } if cause.kind() == ErrorKind::BrokenPipe => String::new(),
            Self::Compile(tinsmith::Error::Source(diagnostic)) => diagnostic.render(colour) + "\n",
            Self::Compile(tinsmith::Error::Internal { .. }) | Self::Panic(_) => {
                let location = PANIC_LOCATION.get().map(|location| format!("note: found at {location}\n"));
                format!("error: {self}\n{}{HOW_TO_REPORT}\n", location.unwrap_or_default())
            }
            _ => format!("error: {self}\n"),
        }
    }

    pub fn print(&self) {
        let colour = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        print_to_stderr(&self.report(colour));
    }
}

/// Unlike `eprint!`, this does not panic when nobody is listening.
pub fn print_to_stderr(text: &str) {
    _ = io::stderr().write_all(text.as_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_report() {
        let report = catch_panics::<()>(|| panic!("{} has no block", "v1")).unwrap_err().report(false);
        drop(panic::take_hook());
        assert!(report.starts_with("error: internal error: v1 has no block\n"), "{report}");
        assert!(report.contains("please report it") && !report.contains("panicked"), "{report}");
    }
}
