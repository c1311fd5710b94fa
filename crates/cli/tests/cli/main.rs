//! Tests of the `tinsmith` command, as a shell calls it.

mod arguments;
mod checked;
mod linking;
mod manual;
mod optimizer;
mod output;
mod run;
mod shipping;
mod tail_calls;
mod threads;
mod tools;
mod views;
mod web;

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use tempfile::TempDir;

const NEXT: &str = "export function w $next(w %x) {\n@start\n\t%y =w add %x, 1\n\tret %y\n}\n";

/// A folder to run commands in, with `next.ssa` in it.
struct Folder(TempDir);

/// How a command ended.
#[derive(Debug)]
struct Outcome {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap()).with("next.ssa", NEXT)
    }

    fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        fs::write(self.0.path().join(name), contents).unwrap();
        self
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Runs a script that finds `tinsmith` on its path and the examples in `$EXAMPLES`.
    fn run(&self, script: &str) -> Outcome {
        let binaries = Path::new(env!("CARGO_BIN_EXE_tinsmith")).parent().unwrap();
        let output = Command::new("bash")
            .args(["-e", "-o", "pipefail", "-c", script])
            .current_dir(&self.0)
            .env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()))
            .env("EXAMPLES", concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples"))
            .env_remove("CARGO_MAKEFLAGS")
            .env_remove("MAKEFLAGS")
            .env_remove("MFLAGS")
            .stdin(Stdio::null())
            .output()
            .unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Outcome {
            status: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    /// What a script prints. It must succeed, and say nothing on standard error.
    #[track_caller]
    fn stdout(&self, script: &str) -> String {
        let outcome = self.run(script);
        assert!(outcome.status == 0 && outcome.stderr.is_empty(), "{script}\n{outcome:#?}");
        outcome.stdout
    }

    /// Checks that a script ends with status 1, no output and an error that holds `wanted`.
    #[track_caller]
    fn assert_refused(&self, script: &str, wanted: &str) {
        let outcome = self.run(script);
        assert!(outcome.status == 1 && outcome.stdout.is_empty(), "{script}\n{outcome:#?}");
        assert!(outcome.stderr.starts_with("error: ") && outcome.stderr.contains(wanted), "{script}\n{outcome:#?}");
    }
}

/// A module of many functions, each of which calls the one before.
fn many_functions(count: usize) -> String {
    let function = |number: usize| {
        let callee = number.saturating_sub(1);
        format!(
            "export function w $f{number}(w %x) {{\n@start\n\tjnz %x, @more, @done\n@more\n\t%y =w sub %x, 1\n\
             \t%z =w call $f{callee}(w %y)\n\t%x =w mul %z, {number}\n@done\n\tret %x\n}}\n"
        )
    };
    (0..count).map(function).collect()
}
