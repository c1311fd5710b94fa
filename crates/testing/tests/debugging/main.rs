//! Debugs compiled programs with GDB on every target, and checks their debug and unwind tables.

mod agreement;
mod annotate;
mod sessions;
mod tables;
mod unwinding;

use std::fs;
use std::path::PathBuf;
use tempfile::TempDir;
use tinsmith::{Emit, Level, Module, Options, Source, Target};
use tinsmith_target_testing::Gdb;
use tinsmith_testing::{Toolchain, output_of, runnable_targets};

/// A text whose instructions are located on its own lines. `HERE` stands for the number of its line.
fn source(name: &str, text: &str) -> Source {
    let lines: Vec<String> = text.lines().zip(1..).map(|(line, at)| line.replace("HERE", &at.to_string())).collect();
    Source::new(name, lines.join("\n"))
}

/// Replaces each `<<name>>` of a session by the number of the line that ends with the comment `// name`.
fn with_lines(session: &str, texts: &[&str]) -> String {
    let lines = texts.iter().flat_map(|text| text.lines().zip(1..));
    let marks = lines.filter_map(|(line, at): (&str, u32)| Some((line.rsplit_once(" // ")?.1, at)));
    marks.fold(session.into(), |session, (name, at)| session.replace(&format!("<<{name}>>"), &at.to_string()))
}

fn options(target: Target, level: Level, emit: Emit) -> Options {
    Options { target, level, emit, debug: true, verify: true, ..Options::default() }
}

/// Each target that can be debugged here.
fn debuggers(test: &str) -> Vec<(Target, Gdb)> {
    let debugger = |target: Target| Some((target, Gdb::new(test, target.gnu_name())?));
    runnable_targets(test).into_iter().filter_map(debugger).collect()
}

/// A linked program, in a directory of its own.
struct Program {
    path: PathBuf,
    _directory: TempDir,
}

impl Program {
    /// Compiles a module, and links it with files that the C compiler compiles, each given as its name and its text.
    fn build(module: Module, options: &Options, others: &[(&str, &str)], flags: &[&str]) -> Self {
        let directory = TempDir::new().unwrap();
        let ours = if options.emit == Emit::Assembly { "ours.s" } else { "ours.o" };
        fs::write(directory.path().join(ours), tinsmith::compile(module, options).unwrap().bytes).unwrap();
        let mut compiler = Toolchain::of(options.target).compiler();
        for (name, text) in others {
            fs::write(directory.path().join(name), text).unwrap();
            compiler.args(["-g", name]);
        }
        let name = format!("program-{:?}-{:?}", options.level, options.emit);
        output_of(compiler.args([ours, "-o", &name, "-lm"]).args(flags).current_dir(&directory)).unwrap();
        Self { path: directory.path().join(name), _directory: directory }
    }
}
