//! Tests of the Pascal compiler, and of the tutorial about it.

mod debugger;
mod errors;
mod programs;
mod tutorial;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use tinsmith::Target;
use tinsmith_testing::Toolchain;

fn program(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("programs").join(name)
}

/// Compiles a source into an executable in a folder.
fn compile(source: &Path, folder: &Path, target: Target, flags: &[&str]) -> PathBuf {
    let executable = folder.join("a.out");
    let mut command = Command::new(env!("CARGO_BIN_EXE_pascal"));
    command.current_dir(source.parent().unwrap()).arg(source.file_name().unwrap());
    let outcome = command.args(["-t", &target.to_string()]).args(flags).arg("-o").arg(&executable).output().unwrap();
    assert!(outcome.status.success() && outcome.stderr.is_empty(), "{}", String::from_utf8_lossy(&outcome.stderr));
    executable
}

fn run(executable: &Path, target: Target) -> Output {
    Toolchain::of(target).launcher(&[], executable).output().unwrap()
}
