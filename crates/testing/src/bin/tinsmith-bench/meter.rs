//! Runs a command, and says what it cost.

use crate::Result;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;
use tinsmith::Target;
use tinsmith_testing::{Toolchain, output_of};
use wait4::Wait4;

/// A way to measure.
pub enum Meter {
    /// Milliseconds of the processor.
    Time,
    /// Millions of instructions, in the functions that match a pattern if there is one.
    Valgrind(Option<&'static str>),
    /// Millions of a foreign target's instructions, by this plugin.
    Qemu(Target, PathBuf),
}

/// What a command printed and used.
pub struct Reading {
    /// In the meter's unit.
    pub cost: f64,
    pub elapsed_milliseconds: f64,
    pub peak_megabytes: f64,
    pub output: Vec<u8>,
    pub errors: String,
}

impl Meter {
    /// Builds the plugin in `work`.
    pub fn qemu(target: Target, work: &Path) -> Result<Self> {
        fs::write(work.join("plugin.c"), include_str!("plugin.c"))?;
        output_of(
            Command::new("cc").args(["-O2", "-shared", "-fPIC", "plugin.c", "-o", "plugin.so"]).current_dir(work),
        )?;
        Ok(Self::Qemu(target, work.join("plugin.so")))
    }

    pub fn is_time(&self) -> bool {
        matches!(self, Self::Time)
    }

    pub fn unit(&self) -> &'static str {
        if self.is_time() { "ms" } else { "million instructions" }
    }

    /// Runs the program and arguments of `command` in the folder `work`. It has to succeed.
    pub fn read(&self, command: &Command, work: &Path) -> Result<Reading> {
        let program = Path::new(command.get_program());
        let (output, errors) = (work.join("stdout"), work.join("stderr"));
        let mut launcher = self.launcher(program);
        launcher.args(command.get_args()).current_dir(work).stdin(Stdio::null());
        launcher.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        launcher.stdout(File::create(&output)?).stderr(File::create(&errors)?);
        let start = Instant::now();
        let child =
            launcher.spawn().map_err(|error| format!("cannot run `{}`: {error}", launcher.get_program().display()));
        let ended = child?.wait4()?;
        let elapsed_milliseconds = start.elapsed().as_secs_f64() * 1e3;
        let errors = String::from_utf8_lossy(&fs::read(errors)?).into_owned();
        if !ended.status.success() {
            return Err(format!("`{}` ends with {}: {}", program.display(), ended.status, errors.trim_end()).into());
        }
        let cost = match self {
            Self::Time => (ended.rusage.utime + ended.rusage.stime).as_secs_f64() * 1e3,
            Self::Valgrind(_) | Self::Qemu(..) => sum_after("Collected :", &errors)? / 1e6,
        };
        let peak_megabytes = ended.rusage.maxrss as f64 / 1e6;
        Ok(Reading { cost, elapsed_milliseconds, peak_megabytes, output: fs::read(output)?, errors })
    }

    fn launcher(&self, program: &Path) -> Command {
        match self {
            Self::Time => Command::new(program),
            Self::Valgrind(pattern) => {
                let mut command = Command::new("valgrind");
                command.args(["--tool=callgrind", "--callgrind-out-file=profile", "--trace-children=yes"]);
                command.args(pattern.map(|pattern| format!("--toggle-collect={pattern}"))).arg(program);
                command
            }
            Self::Qemu(target, plugin) => {
                Toolchain::of(*target).launcher(&["-plugin", &plugin.to_string_lossy()], program)
            }
        }
    }
}

/// The sum of the numbers that follow `label`, of which there has to be one.
pub fn sum_after(label: &str, text: &str) -> Result<f64> {
    let numbers = text.split(label).skip(1).filter_map(|rest| rest.split_whitespace().next()?.parse::<f64>().ok());
    Ok(numbers.reduce(|sum, number| sum + number).ok_or_else(|| format!("no number follows `{label}` in: {text}"))?)
}

#[test]
fn labelled_numbers_are_added() {
    assert_eq!(sum_after("_ms=", "translate_ms=1.5 codegen_ms=2 functions=7\n").unwrap(), 3.5);
    assert!(sum_after("_ms=", "functions=7").is_err());
}
