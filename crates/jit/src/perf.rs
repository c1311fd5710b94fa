//! Names compiled functions for `perf report`, in the file where it looks for them.

use crate::JitError;
use crate::code_map::CodeMap;
use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;

/// Appends a line for each function.
pub fn record(map: &CodeMap) -> Result<(), JitError> {
    let mut lines = String::new();
    for function in &map.functions {
        let name = map.declarations.symbols[function.symbol].name().replace(char::is_control, "\u{fffd}");
        lines += &format!("{:x} {:x} {name}\n", function.start, function.size);
    }
    let path = format!("/tmp/perf-{}.map", std::process::id());
    // Anyone can make a link at that path.
    let file = OpenOptions::new().append(true).create(true).mode(0o600).custom_flags(libc::O_NOFOLLOW).open(&path);
    file.and_then(|mut file| file.write_all(lines.as_bytes())).map_err(|cause| JitError::PerfMap { path, cause })
}
