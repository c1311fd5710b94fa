//! Counts the instructions that programs execute under QEMU, as Tinsmith compiles them and as QBE does.

use clap::Parser;
use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use tempfile::TempDir;
use tinsmith::{Emit, Options, Source, Target};
use tinsmith_testing::{Toolchain, output_of};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Counts executed instructions under QEMU, for Tinsmith's code at -O2 and for QBE's, and prints a Markdown table.
#[derive(Parser)]
struct Arguments {
    /// A folder of NAME.tar.xz. Each has TARGET/*.ssa, and in quick.out the output for the argument `quick`
    corpus: PathBuf,
    /// The targets, in place of all but this machine's own
    #[arg(short, long, value_delimiter = ',')]
    targets: Vec<Target>,
    /// The programs, in place of all
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
    /// QBE's executable
    #[arg(long, default_value = "qbe")]
    qbe: PathBuf,
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// The files in a folder whose names end in `suffix`, in order, each with the rest of its name.
fn files(folder: &Path, suffix: &str) -> Result<Vec<(String, PathBuf)>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).map_err(|error| format!("cannot read `{}`: {error}", folder.display()))? {
        let entry = entry?;
        found.extend(entry.file_name().to_string_lossy().strip_suffix(suffix).map(|name| (name.into(), entry.path())));
    }
    found.sort();
    Ok(found)
}

fn run(Arguments { corpus, mut targets, only, qbe }: Arguments) -> Result<()> {
    if targets.is_empty() {
        targets.extend(Target::all().filter(|&target| target != Target::default()));
    }
    if targets.contains(&Target::default()) {
        return Err(format!("{} runs here without QEMU, so it cannot be counted", Target::default()).into());
    }
    let mut archives = files(&corpus, ".tar.xz")?;
    archives.retain(|(name, _)| only.is_empty() || only.contains(name));
    if archives.is_empty() {
        return Err(format!("`{}` has no such programs", corpus.display()).into());
    }
    output_of(Command::new(&qbe).arg("-h"))?;
    let work = TempDir::new()?;
    fs::write(work.path().join("plugin.c"), include_str!("plugin.c"))?;
    output_of(Command::new("cc").args(["-O2", "-shared", "-fPIC", "plugin.c", "-o", "plugin.so"]).current_dir(&work))?;

    println!("| Target | Program | Tinsmith, millions | QBE, millions | Ratio |\n|---|---|--:|--:|--:|");
    for target in targets {
        let mut logarithms = Vec::new();
        for (name, archive) in &archives {
            let program = Program::unpack(archive, target, work.path())?;
            let ours = program.count(&program.by_tinsmith()?).map_err(|error| format!("{name}: {error}"))?;
            match program.by_qbe(&qbe).and_then(|files| program.count(&files)) {
                Ok(theirs) => {
                    println!("| {target} | {name} | {:.1} | {:.1} | {:.2} |", ours / 1e6, theirs / 1e6, ours / theirs);
                    logarithms.push((ours / theirs).ln());
                }
                Err(error) => {
                    eprintln!("QBE fails on {name} for {target}: {error}");
                    println!("| {target} | {name} | {:.1} | fails | |", ours / 1e6);
                }
            }
        }
        if !logarithms.is_empty() {
            let mean = (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp();
            println!("| {target} | **geometric mean** | | | **{mean:.2}** |");
        }
    }
    Ok(())
}

/// A program of the corpus, for one target.
struct Program {
    folder: TempDir,
    target: Target,
    sources: Vec<PathBuf>,
    plugin: PathBuf,
}

impl Program {
    fn unpack(archive: &Path, target: Target, work: &Path) -> Result<Self> {
        let folder = TempDir::new_in(work)?;
        output_of(Command::new("tar").arg("-xf").arg(std::path::absolute(archive)?).current_dir(&folder))?;
        let sources = files(&folder.path().join(target.to_string()), ".ssa")?.into_iter().map(|file| file.1).collect();
        Ok(Self { folder, target, sources, plugin: work.join("plugin.so") })
    }

    /// Compiles each file on its own, as QBE has to.
    fn by_tinsmith(&self) -> Result<Vec<PathBuf>> {
        let options = Options { target: self.target, emit: Emit::Object, ..Options::default() };
        let compile = |source: &PathBuf| {
            let module = tinsmith::read([Source::new(source.display().to_string(), fs::read(source)?)])?;
            fs::write(source.with_extension("o"), tinsmith::compile(module, &options)?.bytes)?;
            Ok(source.with_extension("o"))
        };
        self.sources.iter().map(compile).collect()
    }

    fn by_qbe(&self, qbe: &Path) -> Result<Vec<PathBuf>> {
        let compile = |source: &PathBuf| {
            let text = output_of(Command::new(qbe).args(["-t", &self.target.to_string()]).arg(source))?;
            fs::write(source.with_extension("s"), text)?;
            Ok(source.with_extension("s"))
        };
        self.sources.iter().map(compile).collect()
    }

    /// Links the files and runs the result, whose output has to be right.
    fn count(&self, files: &[PathBuf]) -> Result<f64> {
        let (toolchain, executable) = (Toolchain::of(self.target), self.folder.path().join("program"));
        output_of(toolchain.compiler().args(files).args(["-static", "-fno-pie", "-lm", "-o"]).arg(&executable))?;
        let flags = ["-plugin", &self.plugin.to_string_lossy()];
        let printed = output_of(toolchain.launcher(&flags, &executable).arg("quick").current_dir(&self.folder))?;
        let expected = fs::read(self.folder.path().join("quick.out"))?;
        let count = printed.strip_prefix(&*expected).and_then(|rest| String::from_utf8_lossy(rest).parse::<u64>().ok());
        Ok(count.ok_or("the output is wrong")? as f64)
    }
}
