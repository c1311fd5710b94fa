//! Reads the inputs, and writes the output whole or not at all.

use crate::failure::Failure;
use crate::system;
use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use tinsmith::{Output, Source};

/// Reads each file. `-` is standard input.
pub fn read_sources(paths: &[PathBuf]) -> Result<Vec<Source>, Failure> {
    paths.iter().map(|path| read_source(path)).collect()
}

fn read_source(path: &Path) -> Result<Source, Failure> {
    let (name, text) = if path == "-" {
        let mut text = Vec::new();
        ("<stdin>".into(), io::stdin().read_to_end(&mut text).map(|_| text))
    } else {
        (path.display().to_string(), fs::read(path))
    };
    match text {
        Ok(text) => Ok(Source::new(name, text)),
        Err(cause) => Err(Failure::Read { name, cause }),
    }
}

/// Whether writing to `output` would destroy one of the inputs.
pub fn is_an_input(output: &Path, inputs: &[PathBuf]) -> bool {
    let identity = |path: &Path| fs::metadata(path).ok().filter(|it| it.is_file()).map(|it| (it.dev(), it.ino()));
    identity(output).is_some_and(|output| inputs.iter().any(|input| identity(input) == Some(output)))
}

/// Writes to standard output.
pub fn print(bytes: &[u8]) -> Result<(), Failure> {
    system::fail_writes_without_signals();
    let result = io::stdout().write_all(bytes).and_then(|()| io::stdout().flush());
    result.map_err(|cause| Failure::Write { name: "<stdout>".into(), cause })
}

/// Writes a file. An interrupt waits for a regular one, so that no temporary file stays behind.
pub fn save(output: &Output, path: &Path) -> Result<(), Failure> {
    system::fail_writes_without_signals();
    let may_block = fs::metadata(path).is_ok_and(|metadata| !metadata.is_file());
    let result = if may_block { output.save(path) } else { system::uninterrupted(|| output.save(path)) };
    result.map_err(|cause| Failure::Write { name: path.display().to_string(), cause })
}
