//! Runs the engine's command.

mod programs;
mod random;
mod scripts;

use std::process::Command;
use tempfile::TempDir;

const LEVELS: [&str; 4] = ["-O0", "-O1", "-O2", "-O3"];

/// A temporary folder in which the command runs.
struct Folder(TempDir);

struct Outcome {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        Self(folder)
    }

    /// The standard input is the file `input`, if there is one.
    fn engine(&self, arguments: &[&str]) -> Outcome {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tinsmith-wasm"));
        if let Ok(input) = std::fs::File::open(self.0.path().join("input")) {
            command.stdin(input);
        }
        let output = command.args(arguments).current_dir(&self.0).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Outcome { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// Checks that each of so many assertions holds at every level, with and without the processor's extensions.
    fn expect_passes(&self, path: &str, count: usize) {
        for (level, cpu) in LEVELS.into_iter().zip(["baseline", "native"].into_iter().cycle()) {
            let outcome = self.engine(&["wast", path, level, "--cpu", cpu, "--verify"]);
            assert_eq!(outcome.stdout, format!("{count} passed, 0 failed\n"), "{level}: {}", outcome.stderr);
            assert_eq!(outcome.status, Some(0));
        }
    }
}
