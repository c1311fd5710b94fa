//! Runs a target's code.
//!
//! Many programs are linked with `driver.c` into one executable, and run in one child process. When a program takes
//! the process down, another process goes on with the next.

use crate::{Behaviour, Toolchain, output_of};
use std::fs::{self, File};
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use tempfile::TempDir;
use tinsmith::{Data, DataItem, Emit, Linkage, Module, Section, Target};

/// A compiled module that came through [`prepare`].
pub struct Compiled {
    pub bytes: Vec<u8>,
    pub emit: Emit,
}

/// Makes a module fit to be linked with others: it exports nothing, and lists its `main` for the driver.
pub fn prepare(module: &mut Module) {
    let main = DataItem::Address { symbol: module.declarations.symbol("main"), offset: 0, size: 8 };
    let section = Some(Section { name: "programs".into(), flags: Some("aw".into()) });
    let entry = module.declarations.symbol("entry.for.driver");
    module.push_data(Data { section, ..Data::new(entry, vec![main]) });
    module.declarations.symbols.iter_mut().for_each(|symbol| symbol.linkage = Linkage::Local);
}

/// A directory in which one thread links and runs programs.
pub struct Runner {
    toolchain: Toolchain,
    directory: TempDir,
}

impl Runner {
    pub fn new(target: Target) -> io::Result<Self> {
        let runner = Self { toolchain: Toolchain::of(target), directory: TempDir::new()? };
        fs::write(runner.path("driver.c"), include_str!("driver.c"))?;
        runner.compile_c("driver.c", &["-c".into()])?.map_err(io::Error::other)?;
        Ok(runner)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// Runs the C compiler, and gives its complaint if it fails.
    fn compile_c(&self, first_input: &str, args: &[String]) -> io::Result<Result<(), String>> {
        match output_of(self.toolchain.compiler().arg(first_input).args(args).current_dir(&self.directory)) {
            Err(error) if error.kind() != io::ErrorKind::Other => Err(error),
            outcome => Ok(outcome.map(drop).map_err(|complaint| complaint.to_string())),
        }
    }

    /// What each program does.
    pub fn run(&self, programs: &[Compiled]) -> io::Result<Vec<Behaviour>> {
        if programs.is_empty() {
            return Ok(Vec::new());
        }
        let mut args = Vec::new();
        for (position, program) in programs.iter().enumerate() {
            args.push(format!("{position}.{}", if program.emit == Emit::Assembly { "s" } else { "o" }));
            fs::write(self.path(&args[position]), &program.bytes)?;
        }
        args.extend(["-lm", "-o", "programs"].map(String::from));
        match self.compile_c("driver.o", &args)? {
            Ok(()) => self.run_executable(programs.len()),
            Err(complaint) if programs.len() == 1 => Ok(vec![Behaviour::failed(format!("does not link: {complaint}"))]),
            Err(_) => {
                let (first, second) = programs.split_at(programs.len() / 2);
                Ok([self.run(first)?, self.run(second)?].concat())
            }
        }
    }

    fn run_executable(&self, count: usize) -> io::Result<Vec<Behaviour>> {
        let mut behaviours = Vec::new();
        while behaviours.len() < count {
            let mut command = self.toolchain.launcher(&[], &self.path("programs"));
            command.arg(behaviours.len().to_string()).stdout(File::create(self.path("output"))?).stderr(Stdio::null());
            let ending = command.stdin(Stdio::null()).status()?;
            let printed = fs::read(self.path("output"))?;
            let printed = String::from_utf8_lossy(&printed);
            let mut fields = printed.split('\x1e');
            while let Some(output) = fields.next().filter(|_| behaviours.len() < count) {
                let status = fields.next().and_then(|status| status.parse().ok()).map_or_else(|| status_of(ending), Ok);
                behaviours.push(Behaviour { output: output.into(), status });
            }
        }
        Ok(behaviours)
    }
}

fn status_of(ending: ExitStatus) -> Result<u8, String> {
    const SIGALRM: i32 = 14;
    const SIGPROF: i32 = 27;
    match ending.signal() {
        Some(SIGALRM | SIGPROF) => Err("hangs".into()),
        _ => ending.code().map(|code| code as u8).ok_or_else(|| format!("dies of {ending}")),
    }
}
