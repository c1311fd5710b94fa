//! Measures each contender on each program of a corpus. There is one method for each table.

use crate::contender::{Contender, Family};
use crate::corpus::{self, Program};
use crate::meter::{Meter, Reading, sum_after};
use crate::table::Table;
use crate::{Arguments, Result, checked};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{Write, stderr};
use std::path::{Path, PathBuf, absolute};
use std::process::Command;
use tinsmith::Target;
use tinsmith_testing::{Toolchain, output_of};

/// Starting takes so little time that it needs this many times the rounds of a compile.
const STARTUP_ROUNDS: u16 = 50;

pub struct Bench<'a> {
    programs: Vec<Program>,
    contenders: Vec<Contender>,
    compile_meter: Meter,
    pub run_meter: Meter,
    arguments: &'a Arguments,
    work: &'a Path,
}

impl<'a> Bench<'a> {
    pub fn new(corpus: &Path, arguments: &'a Arguments, work: &'a Path) -> Result<Self> {
        let Arguments { target, count, .. } = *arguments;
        let native_meter = || if count { Meter::Valgrind(None) } else { Meter::Time };
        Ok(Self {
            programs: corpus::programs(&absolute(corpus)?, target, &arguments.only)?,
            contenders: arguments.tools.contenders(target)?,
            compile_meter: native_meter(),
            run_meter: if target == Target::default() { native_meter() } else { Meter::qemu(target, work)? },
            arguments,
            work,
        })
    }

    pub fn compile_costs(&self) -> Result<Table> {
        let (meter, columns) = (&self.compile_meter, self.columns(|_| true));
        let table =
            self.tabulate(meter.unit(), &columns, rounds(meter, self.arguments.rounds), |program, contender| {
                let record = self.folder(program, contender)?.join(meter.unit());
                if contender.reads_c() && record.exists() {
                    return Ok(fs::read_to_string(record)?.parse()?);
                }
                let readings = self.compile(program, contender, meter)?;
                let cost = if contender.family == Family::Cranelift && meter.is_time() {
                    readings.iter().map(|reading| sum_after("_ms=", &reading.errors)).sum::<Result<f64>>()?
                } else {
                    let total: f64 = readings.iter().map(|reading| reading.cost).sum();
                    // Noise can put a tiny program below an empty one.
                    (total - self.startup_cost(contender)? * readings.len() as f64).max(total / 10.0)
                };
                fs::write(record, cost.to_string())?;
                Ok(cost)
            })?;
        let pairs = [("-O0", "Cranelift -O0"), ("-O1", "Cranelift"), ("-O2", "Cranelift"), ("-O2", "LLVM")];
        Ok(table.comparing(&pairs).comparing(&[("-O2 text", "QBE")]))
    }

    pub fn run_costs(&self) -> Result<Table> {
        let (meter, columns) = (&self.run_meter, self.columns(has_own_code));
        let table =
            self.tabulate(meter.unit(), &columns, rounds(meter, self.arguments.runs), |program, contender| {
                self.run_cost(program, &self.executable(program, contender)?)
            })?;
        Ok(table.comparing(&[("-O1", "Cranelift"), ("-O2", "QBE"), ("-O2", "GCC"), ("-O2", "LLVM")]))
    }

    /// The argument of a run, and the file with its output. Counting is slow, and needs no long run to be steady.
    fn workload(&self) -> (Option<&'static str>, &'static str) {
        if self.run_meter.is_time() { (None, "full.out") } else { (Some("quick"), "quick.out") }
    }

    fn run_cost(&self, program: &Program, executable: &Path) -> Result<f64> {
        let (argument, expected) = self.workload();
        let reading = self.run_meter.read(Command::new(executable).args(argument), self.work)?;
        let is_right = reading.output == corpus::read(&program.folder.join(expected))?;
        Ok(is_right.then_some(reading.cost).ok_or("the output is wrong")?)
    }

    pub fn checking_costs(&self) -> Result<Table> {
        if self.arguments.target != Target::default() {
            return Err("checked arithmetic is measured only on this machine's target".into());
        }
        let mut table = Table::new(self.run_meter.unit(), checked::COLUMNS);
        for program in &self.programs {
            let executables = checked::build(program, self.workload().0, self.work)?;
            let mut samples = vec![Vec::new(); executables.len()];
            for _ in 0..rounds(&self.run_meter, self.arguments.runs) {
                for (executable, samples) in executables.iter().zip(&mut samples) {
                    samples.push(self.run_cost(program, executable)?);
                }
            }
            table.rows.push((program.name.clone(), samples.into_iter().map(median).collect()));
        }
        Ok(table.comparing(&[("IL checked", "IL"), ("Signed checked", "Signed")]))
    }

    pub fn allocator_costs(&self) -> Result<Table> {
        let usual = *self.columns(|contender| contender.name == "-O2").first().ok_or("`-O2` is left out")?;
        let with = |name| Contender { name, flags: format!("{} --regalloc {name}", usual.flags), ..usual.clone() };
        let (meter, columns) = (&self.run_meter, [&with("linear"), &with("coloring")]);
        let table =
            self.tabulate(meter.unit(), &columns, rounds(meter, self.arguments.runs), |program, contender| {
                self.run_cost(program, &self.executable(program, contender)?)
            })?;
        Ok(table.comparing(&[("coloring", "linear")]))
    }

    pub fn code_sizes(&self) -> Result<Table> {
        let table = self.tabulate("kB", &self.columns(has_own_code), 1, |program, contender| {
            let listing = output_of(Command::new("size").arg("-A").arg(self.executable(program, contender)?))?;
            Ok(sum_after("\n.text ", &String::from_utf8(listing)?)? / 1e3)
        })?;
        Ok(table.comparing(&[("-O2", "LLVM")]))
    }

    pub fn thread_gains(&self) -> Result<Table> {
        let columns = self.columns(|contender| contender.family == Family::Tinsmith);
        self.tabulate("Speed on two threads", &columns, self.arguments.rounds, |program, contender| {
            let elapsed = |contender: &Contender| -> Result<f64> {
                Ok(self.compile(program, contender, &Meter::Time)?.iter().map(|it| it.elapsed_milliseconds).sum())
            };
            let parallel = Contender { flags: format!("{} -j2", contender.flags), ..contender.clone() };
            Ok(elapsed(contender)? / elapsed(&parallel)?)
        })
    }

    pub fn peak_memory(&self) -> Result<Table> {
        let table = self.tabulate("MB", &self.columns(|contender| !contender.reads_c()), 1, |program, contender| {
            let readings = self.compile(program, contender, &Meter::Time)?;
            Ok(readings.iter().map(|reading| reading.peak_megabytes).fold(0.0, f64::max))
        })?;
        Ok(table.comparing(&[("-O2", "Cranelift")]))
    }

    pub fn startup_costs(&self) -> Result<Table> {
        let (meter, columns) = (&self.compile_meter, self.columns(|contender| !contender.reads_c()));
        let mut table = Table::new(meter.unit(), columns.iter().map(|contender| contender.name));
        let count = rounds(meter, self.arguments.rounds.saturating_mul(STARTUP_ROUNDS));
        table.rows.push(("empty file".into(), medians("an empty file", &columns, count, |it| self.startup_cost(it))?));
        Ok(table.comparing(&[("-O2 text", "QBE")]))
    }

    fn columns(&self, is_wanted: impl Fn(&Contender) -> bool) -> Vec<&Contender> {
        self.contenders.iter().filter(|contender| is_wanted(contender)).collect()
    }

    fn tabulate(
        &self,
        unit: &str,
        columns: &[&Contender],
        rounds: u16,
        measure: impl Fn(&Program, &Contender) -> Result<f64>,
    ) -> Result<Table> {
        let mut table = Table::new(unit, columns.iter().map(|contender| contender.name));
        for program in &self.programs {
            let cells = medians(&program.name, columns, rounds, |contender| measure(program, contender))?;
            table.rows.push((program.name.clone(), cells));
        }
        Ok(table)
    }

    /// Where a contender's files go. In the cache, the name changes with the compiler and with what it is given.
    fn folder(&self, program: &Program, contender: &Contender) -> Result<PathBuf> {
        let mut folder = self.work.join(&program.name).join(contender.name);
        if let Some(cache) = self.arguments.cache.as_ref().filter(|_| contender.reads_c()) {
            let mut hasher = DefaultHasher::new();
            (fs::metadata(&contender.executable)?.modified()?, &contender.flags).hash(&mut hasher);
            program.c.iter().try_for_each(|source| corpus::read(source).map(|text| text.hash(&mut hasher)))?;
            folder = absolute(cache)?.join(format!("{}-{}-{:016x}", program.name, contender.name, hasher.finish()));
        }
        fs::create_dir_all(&folder)?;
        Ok(folder)
    }

    /// Each source, with what it compiles to.
    fn units<'p>(&self, program: &'p Program, contender: &Contender) -> Result<Vec<(&'p Path, PathBuf)>> {
        let (folder, extension) = (self.folder(program, contender)?, if contender.writes_text { "s" } else { "o" });
        let sources = if contender.reads_c() { &program.c } else { &program.il };
        if sources.is_empty() {
            return Err("there are no sources".into());
        }
        Ok(sources
            .iter()
            .zip(0..)
            .map(|(source, index)| (&**source, folder.join(format!("{index}.{extension}"))))
            .collect())
    }

    /// Compiles each file on its own, as QBE has to.
    fn compile(&self, program: &Program, contender: &Contender, meter: &Meter) -> Result<Vec<Reading>> {
        let units = self.units(program, contender)?;
        units.iter().map(|(source, output)| meter.read(&contender.prepare(source, output)?, self.work)).collect()
    }

    fn startup_cost(&self, contender: &Contender) -> Result<f64> {
        let source = self.work.join(if contender.reads_c() { "empty.c" } else { "empty.ssa" });
        fs::write(&source, "")?;
        Ok(self.compile_meter.read(&contender.prepare(&source, &self.work.join("empty"))?, self.work)?.cost)
    }

    /// Builds a program, unless that has been done.
    fn executable(&self, program: &Program, contender: &Contender) -> Result<PathBuf> {
        let (folder, target) = (self.folder(program, contender)?, self.arguments.target);
        let executable = folder.join("program");
        if executable.exists() {
            return Ok(executable);
        }
        if !folder.join(self.compile_meter.unit()).exists() {
            self.compile(program, contender, &Meter::Time)?;
        }
        let mut linker = Toolchain::of(target).compiler();
        linker.args(self.units(program, contender)?.iter().map(|unit| &unit.1)).args(["-lm", "-o"]).arg(&executable);
        if target != Target::default() {
            linker.args(["-static", "-fno-pie"]);
        } else if contender.family == Family::Qbe {
            linker.arg("-no-pie");
        }
        output_of(&mut linker)?;
        Ok(executable)
    }
}

/// Our assembly text holds the same code as our object.
fn has_own_code(contender: &Contender) -> bool {
    contender.family != Family::Tinsmith || !contender.writes_text
}

/// A count is the same each time.
fn rounds(meter: &Meter, timed: u16) -> u16 {
    if meter.is_time() { timed } else { 1 }
}

/// The contenders take turns, so that the machine's drift falls on all alike. A peer that fails gets no figure.
pub fn medians(
    subject: &str,
    contenders: &[&Contender],
    rounds: u16,
    measure: impl Fn(&Contender) -> Result<f64>,
) -> Result<Vec<Option<f64>>> {
    let mut samples = vec![Vec::new(); contenders.len()];
    for _ in 0..rounds {
        for (contender, samples) in contenders.iter().zip(&mut samples) {
            match measure(contender).map_err(|error| format!("{} fails on {subject}: {error}", contender.name)) {
                Ok(sample) => samples.push(sample),
                Err(message) if contender.family == Family::Tinsmith => return Err(message.into()),
                Err(message) => _ = writeln!(stderr(), "{message}"),
            }
        }
    }
    Ok(samples.into_iter().map(median).collect())
}

fn median(mut samples: Vec<f64>) -> Option<f64> {
    samples.sort_by(f64::total_cmp);
    samples.get(samples.len() / 2).copied()
}
