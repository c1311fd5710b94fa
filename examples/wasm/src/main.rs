//! A WebAssembly 2.0 engine that uses nothing of Tinsmith but its public API.
//!
//! | Module | Its job |
//! |---|---|
//! | [`module`] | Decodes and validates sections |
//! | [`compile`] | Translates function bodies to IR, with memories and tables as a dialect |
//! | [`runtime`] | Instances, memories and tables, and calls into compiled code |
//! | [`wasi`], [`script`] | The hosts behind the commands `run` and `wast` |

// These panic on a closed pipe.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod compile;
mod error;
mod module;
#[allow(unsafe_code, reason = "it calls compiled code, and shares memory with it")]
mod runtime;
mod script;
mod wasi;

use cap_std::fs::Dir;
use clap::{Parser, Subcommand};
use error::Error;
use runtime::Store;
use rustix::time::{ClockId, clock_gettime};
use std::ffi::OsString;
use std::io::{ErrorKind, Write, stderr, stdout};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;
use tinsmith::options::{parse_cpu, parse_level};
use tinsmith::{Cpu, Level, Options};
use walkdir::WalkDir;

/// The status of a program that aborts.
const TRAPPED: u8 = 134;

/// A WebAssembly 2.0 engine built on Tinsmith.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// How hard to optimize: 0 to 3
    #[arg(short = 'O', global = true, default_value = "2", value_parser = parse_level)]
    level: Level,
    /// The instructions that code may use: baseline, native, or a processor's name
    #[arg(long, global = true, default_value = "native", value_parser = parse_cpu)]
    cpu: Cpu,
    /// The most threads to compile on
    #[arg(short = 'j', global = true, default_value = "1")]
    threads: std::num::NonZero<usize>,
    /// Verify the IR after every pass, and each register allocation
    #[arg(long, global = true)]
    verify: bool,
    /// Name the compiled functions in /tmp/perf-PID.map, for `perf report`
    #[arg(long, global = true)]
    perf_map: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Run every .wast script below some folders, and count the assertions
    Wast {
        #[arg(required = true, value_name = "FOLDER")]
        paths: Vec<PathBuf>,
    },
    /// Run a WASI program
    Run(Run),
    /// Print what the compiler makes of a module
    Show {
        file: PathBuf,
        /// ir, asm, dot or html
        #[arg(long, default_value = "ir")]
        emit: tinsmith::Emit,
    },
}

#[derive(clap::Args)]
struct Run {
    /// Let the program reach the files below a folder, which it knows by the same name or by NAME
    #[arg(long = "dir", value_name = "FOLDER[::NAME]")]
    folders: Vec<String>,
    /// Give the program an environment variable. It inherits none
    #[arg(long = "env", value_name = "NAME=VALUE")]
    environment: Vec<OsString>,
    /// Print the processor time of compiling and of running on standard error
    #[arg(long)]
    time: bool,
    /// The module, in binary or text form, and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "FILE")]
    command: Vec<OsString>,
}

fn main() -> ExitCode {
    let Arguments { command, level, cpu, threads, verify, perf_map } = Arguments::parse();
    let options = Options { level, cpu, threads: threads.get(), verify, perf_map, ..Options::default() };
    let outcome = match command {
        Command::Wast { paths } => Ok(run_scripts(&paths, &options)),
        Command::Run(run) => run_program(run, options),
        Command::Show { file, emit } => show(&file, &Options { emit, ..options }),
    };
    match outcome {
        Ok(status) => status,
        Err(Error::Exit(status)) => ExitCode::from(status.try_into().unwrap_or(u8::MAX)),
        Err(Error::File(_, error)) if error.kind() == ErrorKind::BrokenPipe => ExitCode::FAILURE,
        Err(Error::Trap(error)) => {
            _ = writeln!(stderr(), "trap: {error}");
            ExitCode::from(TRAPPED)
        }
        Err(error) => {
            _ = writeln!(stderr(), "error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run_scripts(paths: &[PathBuf], options: &Options) -> ExitCode {
    let mut tally = script::Tally::default();
    for path in paths {
        let is_script = |entry: &walkdir::DirEntry| {
            !entry.file_type().is_dir() && (entry.depth() == 0 || entry.path().extension() == Some("wast".as_ref()))
        };
        let entries = WalkDir::new(path).follow_links(true).sort_by_file_name();
        let scripts: Vec<_> = entries.into_iter().filter(|entry| entry.as_ref().map_or(true, is_script)).collect();
        if scripts.is_empty() {
            tally.fail(path.display(), "there is no .wast file below this folder");
        }
        for entry in scripts {
            match entry {
                Ok(entry) => script::run(entry.path(), options, &mut tally),
                Err(error) => tally.fail(path.display(), error),
            }
        }
    }
    tally.summarize();
    ExitCode::from(u8::from(tally.failed > 0))
}

fn run_program(Run { folders, environment, time, command }: Run, options: Options) -> Result<ExitCode, Error> {
    let bytes = read_module(command[0].as_ref())?;
    let strings = |list: Vec<OsString>| list.into_iter().map(OsString::into_vec).collect();
    let mut wasi = wasi::Wasi::new(strings(command), strings(environment));
    for folder in &folders {
        let (path, name) = folder.split_once("::").unwrap_or((folder, folder));
        let folder = Dir::open_ambient_dir(path, cap_std::ambient_authority());
        wasi.grant(folder.map_err(|error| Error::File(path.into(), error))?, name);
    }
    let mut store = Store::new(options);
    let module = timed(time, "compile", || store.compile(&bytes))?;
    timed(time, "run", || {
        let instance = store.instantiate(module, wasi::imports(wasi))?;
        store.call_export(&instance, "_start", &[]).map(|_| ExitCode::SUCCESS)
    })
}

fn timed<T>(prints: bool, name: &str, work: impl FnOnce() -> T) -> T {
    let now = || Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap_or_default();
    let (start, result) = (now(), work());
    if prints {
        _ = writeln!(stderr(), "{name}_ms={:.3}", (now() - start).as_secs_f64() * 1e3);
    }
    result
}

fn show(file: &Path, options: &Options) -> Result<ExitCode, Error> {
    let translation = compile::translate(&read_module(file)?, &mut compile::TypeIds::default())?;
    let output = tinsmith::compile(translation.ir, &compile::adapt(options))?;
    stdout().write_all(&output.bytes).map_err(|error| Error::File("standard output".into(), error))?;
    Ok(ExitCode::SUCCESS)
}

/// The binary form of a module that is in either form.
fn read_module(path: &Path) -> Result<Vec<u8>, Error> {
    let bytes = std::fs::read(path).map_err(|error| Error::File(path.into(), error))?;
    let Some(text) = str::from_utf8(&bytes).ok().filter(|text| !text.starts_with('\0')) else { return Ok(bytes) };
    let encoded = script::tokens(text).and_then(|tokens| wast::parser::parse::<wast::Wat<'_>>(&tokens)?.encode());
    encoded.map_err(|mut error| {
        error.set_path(path);
        Error::Text(error)
    })
}
