//! The `tinsmith` command: reads files, calls the library and writes what it gives.

#![cfg_attr(not(test), no_main)]

mod arguments;
mod failure;
mod files;
mod heap;
mod progress;
mod run;
mod system;
mod threads;

use arguments::{Arguments, Command, TargetChoice, Tuning};
use clap::Parser;
use failure::{Failure, print_to_stderr};
use std::ffi::OsString;
use std::io::{IsTerminal, stdout};
use std::path::PathBuf;
use std::time::{Duration, Instant};
use threads::Threads;
use tinsmith::{LastRewrite, Module, Options, Statistics, Target};

/// Does what a command line says, and returns the exit status.
fn execute(words: impl Iterator<Item = OsString>) -> i32 {
    let arguments = match Arguments::try_parse_from(words) {
        Ok(arguments) => arguments,
        // Help and the version arrive here too.
        Err(usage) => return (usage.print().is_err() || usage.use_stderr()).into(),
    };
    let status = failure::catch_panics(|| match &arguments.command {
        Some(Command::Run(arguments)) if arguments.interpret => run::interpret(arguments),
        Some(Command::Run(arguments)) => run::natively(arguments),
        None => compile(&arguments).map(|()| 0),
    });
    status.inspect_err(Failure::print).unwrap_or(1)
}

fn compile(arguments: &Arguments) -> Result<(), Failure> {
    if arguments.target == Some(TargetChoice::PrintDefault) {
        return files::print(format!("{}\n", Target::default()).as_bytes());
    }
    heap::keep_freed_memory();
    let options = arguments.options();
    match arguments.output() {
        Some(path) if files::is_an_input(path, &arguments.files) => {
            return Err(Failure::OutputIsInput(path.display().to_string()));
        }
        None if options.gives_binary() && stdout().is_terminal() => return Err(Failure::ObjectToTerminal),
        _ => {}
    }
    let sources = arguments.sources(options.emit);
    let (output, reading_time) = build(&sources, &arguments.tuning, options, |module, options| {
        tinsmith::compile_shielding_link(module, options, |link| system::uninterrupted(link))
    })?;
    print_findings(&output.dumps, output.statistics.as_ref(), reading_time, &output.pass_times);
    print_last_rewrite(output.last_rewrite.as_ref());
    print_to_stderr(&output.linker_warnings);
    match arguments.output() {
        Some(path) => files::save(&output, path),
        None if arguments.wants_output() => files::print(&output.bytes),
        None => Ok(()),
    }
}

/// Reads files into a module and hands it to `backend`, with the threads that it may use. Also gives the time of reading.
fn build<T>(
    paths: &[PathBuf],
    tuning: &Tuning,
    options: Options,
    backend: impl FnOnce(Module, &Options) -> Result<T, tinsmith::Error>,
) -> Result<(T, Duration), Failure> {
    let jobserver = system::jobserver();
    let sources = files::read_sources(paths)?;
    let size = sources.iter().map(|source| source.text.len()).sum();
    let threads = Threads::claim(tuning.jobs, &jobserver, size);
    let start = Instant::now();
    let mut module = progress::show("reading", start, || match options.checked || options.debug {
        true => tinsmith::read_with_lines(sources),
        false => tinsmith::read_on_threads(sources, threads.count),
    })?;
    tinsmith_typeless::add_to(&mut module).map_err(tinsmith::Error::from)?;
    let reading_time = start.elapsed();
    let activity = format!("compiling {} functions", module.functions.len());
    let options = Options { threads: threads.count, ..options };
    Ok((progress::show(&activity, start, || backend(module, &options))?, reading_time))
}

/// Prints what `-d`, `--stats` and `--time-passes` ask for.
fn print_findings(
    dumps: &str,
    statistics: Option<&Statistics>,
    reading_time: Duration,
    pass_times: &[(&str, Duration)],
) {
    print_to_stderr(dumps);
    if let Some(Statistics { instructions_before, instructions_after, patterns }) = statistics {
        let totals = [("instructions before", *instructions_before), ("instructions after", *instructions_after)];
        totals.iter().chain(patterns).for_each(|(name, count)| print_to_stderr(&format!("{count:10}  {name}\n")));
    }
    if pass_times.is_empty() {
        return;
    }
    let times = [&[("read", reading_time)], pass_times].concat();
    let total: Duration = times.iter().map(|&(_, time)| time).sum();
    for (name, time) in times.into_iter().chain([("total", total)]) {
        let (milliseconds, percent) = (time.as_secs_f64() * 1e3, time.div_duration_f64(total) * 1e2);
        print_to_stderr(&format!("{milliseconds:10.3} ms {percent:5.1}%  {name}\n"));
    }
}

fn print_last_rewrite(rewrite: Option<&LastRewrite>) {
    if let Some(rewrite) = rewrite {
        print_to_stderr(&format!("stopped after {rewrite}\n"));
    }
}
