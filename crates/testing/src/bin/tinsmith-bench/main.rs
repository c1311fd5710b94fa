//! Measures Tinsmith beside other compilers. `docs/performance.md` gives the method of each table.

// These panic on a closed pipe.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod bench;
mod bindings;
mod checked;
mod contender;
mod corpus;
mod interfaces;
mod meter;
mod plot;
mod table;
mod web;

use bench::Bench;
use clap::{Parser, ValueEnum};
use contender::Tools;
use meter::Meter;
use std::fs;
use std::io::{Write, stdout};
use std::path::PathBuf;
use std::process::ExitCode;
use table::Table;
use tempfile::TempDir;
use tinsmith::Target;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Measures Tinsmith beside the other compilers that are installed, and prints Markdown tables.
#[derive(Parser)]
struct Arguments {
    /// A folder of programs. Each is a folder with TARGET/*.ssa, c/*.c, full.out and quick.out
    #[arg(required_unless_present_any = ["inputs", "exercise"])]
    corpus: Option<PathBuf>,
    /// The tables, in place of all
    #[arg(long, value_delimiter = ',')]
    tables: Vec<Topic>,
    /// The programs, in place of all
    #[arg(long, value_delimiter = ',', value_name = "PROGRAMS")]
    only: Vec<String>,
    /// Times programs in Node, as WebAssembly and as JavaScript, in place of the other tables
    #[arg(long, conflicts_with_all = ["tables", "count", "target", "plot"])]
    web: bool,
    /// Counts instructions with valgrind, in place of timing
    #[arg(long)]
    count: bool,
    /// The target. Another machine's code runs under QEMU, which counts its instructions
    #[arg(short, long, default_value_t)]
    target: Target,
    /// How often each compile is timed
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// How often each program is timed
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    /// Keeps GCC's and LLVM's builds and compile times here, for the next time
    #[arg(long, value_name = "FOLDER")]
    cache: Option<PathBuf>,
    /// Also puts each table in this page, between `<!-- NAME -->` and `<!-- /NAME -->`
    #[arg(long, value_name = "PAGE")]
    update: Option<PathBuf>,
    /// Draws compile time against run time, as SVG
    #[arg(long, value_name = "FILE", conflicts_with_all = ["count", "tables"])]
    plot: Option<PathBuf>,
    /// Counts the cost of each interface on these, each a .ssa, .tin or .wasm file or a folder of them
    #[arg(long, value_name = "INPUT", num_args = 1..)]
    inputs: Vec<PathBuf>,
    /// With --inputs, also measures the package that this Python has
    #[arg(long, value_name = "PATH", requires = "inputs")]
    python: Option<PathBuf>,
    /// Uses one interface on the inputs. The command runs itself under valgrind with this
    #[arg(long, hide = true)]
    exercise: Option<String>,
    #[command(flatten)]
    tools: Tools,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Topic {
    Compile,
    Run,
    Size,
    Threads,
    Memory,
    Startup,
    Checked,
    Allocators,
}

fn main() -> ExitCode {
    tinsmith_testing::exit_status(run(&Arguments::parse()).map(|()| ExitCode::SUCCESS))
}

fn run(arguments: &Arguments) -> Result<()> {
    if let Some(interface) = &arguments.exercise {
        return interfaces::exercise(interface, &arguments.inputs);
    }
    let work = TempDir::new()?;
    match &arguments.corpus {
        Some(corpus) if arguments.web => publish("web", &web::run_costs(corpus, arguments, work.path())?, arguments)?,
        Some(corpus) => compare(&Bench::new(corpus, arguments, work.path())?, arguments)?,
        None => {}
    }
    if !arguments.inputs.is_empty() {
        publish(
            "interfaces",
            &interfaces::costs(&arguments.inputs, arguments.python.as_deref(), work.path())?,
            arguments,
        )?;
    }
    Ok(())
}

fn compare(bench: &Bench, arguments: &Arguments) -> Result<()> {
    let usual: &[Topic] = match bench.run_meter {
        Meter::Time => Topic::value_variants(),
        Meter::Valgrind(_) => &[Topic::Compile, Topic::Run, Topic::Startup],
        Meter::Qemu(..) => &[Topic::Run],
    };
    let mut axes = Vec::new();
    for &topic in if arguments.tables.is_empty() { usual } else { &arguments.tables } {
        let table = match topic {
            Topic::Compile => bench.compile_costs(),
            Topic::Run => bench.run_costs(),
            Topic::Size => bench.code_sizes(),
            Topic::Threads => bench.thread_gains(),
            Topic::Memory => bench.peak_memory(),
            Topic::Startup => bench.startup_costs(),
            Topic::Checked => bench.checking_costs(),
            Topic::Allocators => bench.allocator_costs(),
        }?;
        let suffix = match bench.run_meter {
            Meter::Time => String::new(),
            Meter::Valgrind(_) => "-count".into(),
            Meter::Qemu(target, _) => format!("-{target}"),
        };
        publish(&format!("{topic:?}{suffix}").to_lowercase(), &table, arguments)?;
        axes.extend(matches!(topic, Topic::Compile | Topic::Run).then_some(table));
    }
    match (&arguments.plot, &axes[..]) {
        (None, _) => Ok(()),
        (Some(path), [compile, run]) => Ok(fs::write(path, plot::draw(compile, run)?)?),
        (Some(_), _) => Err("only this machine's target can be plotted".into()),
    }
}

fn publish(name: &str, table: &Table, arguments: &Arguments) -> Result<()> {
    writeln!(stdout(), "## {name}\n\n{table}")?;
    let Some(path) = &arguments.update else { return Ok(()) };
    let page = table.placed_in(&String::from_utf8(corpus::read(path)?)?, name);
    Ok(fs::write(path, page.ok_or_else(|| format!("`{}` has no markers for `{name}`", path.display()))?)?)
}
