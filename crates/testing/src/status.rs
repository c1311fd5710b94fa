//! How the commands of this crate end.

use std::error::Error;
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

/// Prints a command's error, and gives its exit status. A reader that has closed its pipe needs no message.
pub fn exit_status(outcome: Result<ExitCode, Box<dyn Error>>) -> ExitCode {
    outcome.unwrap_or_else(|error| {
        if error.downcast_ref::<io::Error>().is_none_or(|error| error.kind() != ErrorKind::BrokenPipe) {
            _ = writeln!(io::stderr(), "error: {error}");
        }
        ExitCode::FAILURE
    })
}
