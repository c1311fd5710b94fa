//! Runs the system's tools.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::process::{Command, Stdio};

/// Runs a command, and gives its output. The error names the program, and holds its complaint.
pub fn output_of(command: &mut Command) -> io::Result<Vec<u8>> {
    let name = command.get_program().display().to_string();
    let output = command.stdin(Stdio::null()).output();
    let output = output.map_err(|error| io::Error::new(error.kind(), format!("cannot run `{name}`: {error}")))?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        return Err(io::Error::other(format!("`{name}` ends with {}: {}", output.status, complaint.trim_end())));
    }
    Ok(output.stdout)
}

/// Whether all of these programs can be run. If not, it says that `test` is skipped.
///
/// # Panics
/// If one is missing and the variable `CI` is `true`.
pub fn is_installed(test: &str, programs: impl IntoIterator<Item: AsRef<OsStr>>) -> bool {
    let probe = |program| output_of(Command::new(program).arg("--version")).err();
    let Some(error) = programs.into_iter().find_map(probe) else { return true };
    assert!(std::env::var("CI").ok().as_deref() != Some("true"), "CI does not skip {test}: {error}");
    // The test harness would hide what `eprintln!` writes.
    writeln!(io::stderr(), "skipped: {test}: {error}").expect("stderr is open");
    false
}
