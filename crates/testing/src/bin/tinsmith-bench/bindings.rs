//! Counts what the C API and the Python package cost to build a chain of branches.

use crate::Result;
use crate::meter::Meter;
use std::path::{Path, PathBuf};
use std::process::Command;
use tinsmith_testing::output_of;

const CRATES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// A command that builds as many instructions as its last argument says.
pub struct Binding {
    pub name: &'static str,
    words: Vec<PathBuf>,
}

impl Binding {
    /// The C API is the library beside this command. Python is measured if `python` names one that has the package.
    pub fn all(python: Option<&Path>, work: &Path) -> Result<Vec<Self>> {
        let (crates, program) = (Path::new(CRATES), work.join("chain"));
        let mut compiler = Command::new("cc");
        compiler.args(["-O2", "-I"]).args([crates.join("capi/include"), crates.join("capi/examples/chain.c")]);
        compiler.arg(std::env::current_exe()?.with_file_name("libtinsmith_capi.a"));
        output_of(compiler.args(["-lm", "-o"]).arg(&program))?;
        let mut all = vec![Self { name: "C API", words: vec![program] }];
        if let Some(python) = python {
            all.push(Self {
                name: "Python",
                words: vec![which::which(python)?, crates.join("python/benchmarks/chain.py")],
            });
        }
        Ok(all)
    }

    /// Machine instructions for each instruction of IR, over those of a run that builds none.
    pub fn cost(&self, size: f64, work: &Path) -> Result<f64> {
        let count = |size: f64| {
            let mut command = Command::new(&self.words[0]);
            command.args(&self.words[1..]).arg(size.to_string()).env("PYTHONHASHSEED", "0");
            Meter::Valgrind(None).read(&command, work).map(|reading| reading.cost * 1e6)
        };
        Ok((count(size)? - count(0.0)?) / size)
    }
}
