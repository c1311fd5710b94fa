//! The `pascal` command.

// These panic on a closed pipe.
#![deny(clippy::print_stdout, clippy::print_stderr)]

use clap::Parser;
use std::error::Error;
use std::io::{Write, stderr};
use std::path::PathBuf;
use std::process::ExitCode;
use tinsmith::options::parse_level;
use tinsmith::{Emit, Level, Options, Target};

/// Compiles a Pascal program.
#[derive(Parser)]
#[command(name = "pascal")]
struct Arguments {
    /// The program
    file: PathBuf,
    /// The file to write
    #[arg(short, default_value = "a.out")]
    output: PathBuf,
    /// What to write: exe, obj, asm, ir, dot or html
    #[arg(long, default_value = "exe")]
    emit: Emit,
    /// The machine: amd64_sysv, arm64 or rv64
    #[arg(short, default_value_t)]
    target: Target,
    /// How hard to optimize: 0, 1, 2 or 3
    #[arg(short = 'O', value_parser = parse_level, default_value = "0")]
    level: Level,
    /// Add debug information
    #[arg(short = 'g')]
    debug: bool,
    /// Leave integer overflow and division by zero undefined
    #[arg(long)]
    unchecked: bool,
}

fn main() -> ExitCode {
    match compile(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let diagnostic = error.downcast_ref::<tinsmith::Diagnostic>();
            _ = writeln!(
                stderr(),
                "{}",
                diagnostic.map_or_else(|| format!("error: {error}"), |each| each.render(false))
            );
            ExitCode::FAILURE
        }
    }
}

fn compile(Arguments { file, output, emit, target, level, debug, unchecked }: Arguments) -> Result<(), Box<dyn Error>> {
    let path = file.to_string_lossy();
    let text = std::fs::read_to_string(&file).map_err(|cause| format!("cannot read `{path}`: {cause}"))?;
    if output.canonicalize().is_ok_and(|output| file.canonicalize().is_ok_and(|file| file == output)) {
        return Err(format!("the output `{path}` is also the input").into());
    }
    let module = tinsmith_pascal::translate(&path, &text).map_err(|diagnostic| *diagnostic)?;
    let checked_handler = Some(tinsmith_pascal::FAILURE_HANDLER.into());
    let options = Options { emit, target, level, debug, checked: !unchecked, checked_handler, ..Options::default() };
    let compiled = tinsmith::compile(module, &options)?;
    Ok(compiled.save(&output).map_err(|cause| format!("cannot write `{}`: {cause}", output.display()))?)
}
