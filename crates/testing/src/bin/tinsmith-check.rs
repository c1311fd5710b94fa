//! Compares compiled code with the interpreter, for a range of seeds or for files.

// These panic on a closed pipe.
#![deny(clippy::print_stdout, clippy::print_stderr)]

use clap::Parser;
use std::error::Error;
use std::io::{IsTerminal, Write, stderr, stdout};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{fs, io, panic, thread};
use tinsmith::{Emit, Source, Target, text};
use tinsmith_testing::{Checker, Failure, Node, Trial, Way, bisect, cases_in, exit_status, generate};

/// How many seeds share a link.
const BATCH: u64 = 40;
/// A batch takes about a second, so one that takes this long has hung the compiler.
const PATIENCE: Duration = Duration::from_secs(600);

/// Generates programs, and compares each level and target with the interpreter.
#[derive(Parser)]
struct Arguments {
    /// A range of seeds, such as 0..100000 or 5000.., or a single seed
    #[arg(default_value = "0..1000", value_parser = parse_seeds)]
    seeds: Range<u64>,
    /// Check this program in place of generated ones. Its `main` takes nothing
    #[arg(long, conflicts_with = "seeds")]
    file: Option<PathBuf>,
    /// Check the programs of this folder against the output beside them, for wasm32 or js
    #[arg(long, conflicts_with_all = ["seeds", "file"])]
    folder: Option<PathBuf>,
    /// Give this argument to the folder's programs
    #[arg(long, requires = "folder")]
    argument: Option<String>,
    /// Check only so many of the folder's programs
    #[arg(long, requires = "folder", value_name = "N")]
    first: Option<usize>,
    /// Print the first seed's program, and check nothing
    #[arg(long)]
    print: bool,
    /// The target to run code for
    #[arg(short, long, default_value_t)]
    target: Target,
    /// Go through assembly text and the system's assembler
    #[arg(long)]
    assembly: bool,
    /// Run only each level's native code, with all registers and no verifier
    #[arg(long)]
    fast: bool,
    /// How many threads to check on
    #[arg(short, long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    jobs: u16,
    /// Stop after this many failures
    #[arg(long, default_value_t = 5)]
    max_failures: u64,
    /// Write failing programs as they are, without reducing them
    #[arg(long)]
    no_reduce: bool,
    /// The directory for failing programs
    #[arg(short, long, default_value = "target/failures")]
    output: PathBuf,
}

fn parse_seeds(text: &str) -> Result<Range<u64>, std::num::ParseIntError> {
    Ok(match text.split_once("..") {
        Some((start, "")) => start.parse()?..u64::MAX,
        Some((start, end)) => start.parse()?..end.parse()?,
        None => text.parse().map(|seed: u64| seed..seed.saturating_add(1))?,
    })
}

/// What the threads share.
struct Session {
    arguments: Arguments,
    seeds_left: Mutex<Range<u64>>,
    /// The batches that are being checked, and since when.
    under_way: Mutex<Vec<(Range<u64>, Instant)>>,
    checked: AtomicU64,
    failed: AtomicU64,
}

fn main() -> ExitCode {
    exit_status(run(Arguments::parse()))
}

fn run(arguments: Arguments) -> Result<ExitCode, Box<dyn Error>> {
    if arguments.print {
        stdout().write_all(text::print_module(&generate(arguments.seeds.start)).as_bytes())?;
        return Ok(ExitCode::SUCCESS);
    }
    // The compiler's panics are reported as failures, and a reduction repeats one hundreds of times.
    let report_panic = panic::take_hook();
    let last_location = Mutex::new(String::new());
    panic::set_hook(Box::new(move |info| {
        let location = info.location().map(ToString::to_string).unwrap_or_default();
        if std::mem::replace(&mut *last_location.lock().unwrap(), location.clone()) != location {
            report_panic(info);
        }
    }));
    let (under_way, checked, failed) = Default::default();
    let session = Session { seeds_left: arguments.seeds.clone().into(), arguments, under_way, checked, failed };
    let outcome = match (&session.arguments.file, &session.arguments.folder) {
        (Some(path), _) => session.check_file(path),
        (_, Some(folder)) => session.check_folder(folder),
        _ => session.check_seeds().map_err(Into::into),
    };
    let (checked, failed) = (session.checked.load(Relaxed), session.failed.load(Relaxed));
    outcome.and(writeln!(stdout(), "{checked} programs checked, {failed} failed").map_err(Into::into))?;
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Session {
    fn native_form(&self) -> Emit {
        if self.arguments.assembly { Emit::Assembly } else { Emit::Object }
    }

    fn check_file(&self, path: &Path) -> Result<(), Box<dyn Error>> {
        let text = fs::read(path).map_err(|cause| format!("cannot read `{}`: {cause}", path.display()))?;
        let module = tinsmith::read([Source::new(path.display().to_string(), text)])?;
        let name = format!("{}-failure", path.file_stem().unwrap_or_default().display());
        let ways = (0..8).flat_map(|variant| Way::all(self.arguments.target, self.native_form(), variant)).collect();
        let checker = Checker::new(self.arguments.target)?;
        let failures = checker.check(vec![Trial::against_interpreter(name, module, ways)?])?;
        self.checked.store(1, Relaxed);
        Ok(self.report(&checker, failures)?)
    }

    fn check_folder(&self, folder: &Path) -> Result<(), Box<dyn Error>> {
        let Arguments { target, argument, first, .. } = &self.arguments;
        if target.is_machine() {
            return Err("--folder needs `-t wasm32` or `-t js`".into());
        }
        let mut node = Node::new()?;
        (node.arguments, node.seconds) = (argument.iter().cloned().collect(), PATIENCE.as_secs() as u32);
        let (checker, mut cases) = (Checker::in_node(node, *target), cases_in(folder, argument.as_deref())?);
        cases.truncate(first.unwrap_or(usize::MAX));
        for batch in cases.chunks(BATCH as usize) {
            let trials = batch.iter().map(|case| case.trial(Way::all(*target, Emit::Assembly, 0)));
            let failures = checker.check(trials.collect::<Result<_, _>>()?)?;
            failures.iter().try_for_each(|failure| writeln!(stdout(), "{failure}\n"))?;
            self.checked.fetch_add(batch.len() as u64, Relaxed);
            self.failed.fetch_add(failures.len() as u64, Relaxed);
        }
        Ok(())
    }

    fn check_seeds(&self) -> io::Result<()> {
        thread::scope(|scope| {
            let stop = |_: &io::Error| *self.seeds_left.lock().unwrap() = 0..0;
            let workers: Vec<_> =
                (0..self.arguments.jobs).map(|_| scope.spawn(move || self.work().inspect_err(stop))).collect();
            while !workers.iter().all(|worker| worker.is_finished()) {
                thread::sleep(Duration::from_millis(100));
                self.watch();
            }
            workers.into_iter().try_for_each(|worker| worker.join().unwrap_or_else(|panic| panic::resume_unwind(panic)))
        })
    }

    /// Shows progress on a terminal, and ends the process if the compiler hangs.
    fn watch(&self) {
        if stderr().is_terminal() {
            _ = write!(stderr(), "{} checked\r", self.checked.load(Relaxed));
        }
        if let Some((seeds, _)) = self.under_way.lock().unwrap().iter().find(|(_, start)| start.elapsed() > PATIENCE) {
            _ = writeln!(stderr(), "error: the compiler hangs on one of the seeds {seeds:?}");
            std::process::exit(1);
        }
    }

    fn next_batch(&self) -> Option<Range<u64>> {
        let mut left = self.seeds_left.lock().unwrap();
        let batch = left.start..left.end.min(left.start.saturating_add(BATCH));
        left.start = batch.end;
        (!batch.is_empty() && self.failed.load(Relaxed) < self.arguments.max_failures).then_some(batch)
    }

    fn work(&self) -> io::Result<()> {
        let target = self.arguments.target;
        let checker = Checker::new(target)?;
        while let Some(seeds) = self.next_batch() {
            self.under_way.lock().unwrap().push((seeds.clone(), Instant::now()));
            let trials = seeds.clone().map(|seed| Trial::of_seed(seed, target, self.native_form()));
            let trials =
                trials.map(|trial| trial.map(|trial| if self.arguments.fast { trial.in_fewer_ways() } else { trial }));
            let failures = trials.collect::<io::Result<_>>().and_then(|trials| checker.check(trials));
            self.under_way.lock().unwrap().retain(|(others, _)| *others != seeds);
            let failures = failures?;
            self.checked.fetch_add(seeds.end - seeds.start, Relaxed);
            self.report(&checker, failures)?;
        }
        Ok(())
    }

    fn report(&self, checker: &Checker, failures: Vec<Failure>) -> io::Result<()> {
        for mut failure in failures {
            if self.failed.fetch_add(1, Relaxed) >= self.arguments.max_failures {
                continue;
            }
            writeln!(stdout(), "{failure}")?;
            let path = self.arguments.output.join(format!("{}.tin", failure.name));
            fs::create_dir_all(&self.arguments.output)?;
            // Written first as it is, in case the reduction is interrupted.
            fs::write(&path, failure.to_file_test())?;
            if !self.arguments.no_reduce {
                failure = checker.reduce(failure);
                fs::write(&path, failure.to_file_test())?;
            }
            match bisect(checker, &failure)? {
                Some(rewrite) => writeln!(stdout(), "it fails from {rewrite}")?,
                None => writeln!(stdout(), "it fails without any rewrite, or does not compile")?,
            }
            writeln!(stdout(), "written to {}\n", path.display())?;
        }
        Ok(())
    }
}
