//! The compilers that are compared, and their command lines.

use crate::Result;
use std::path::{Path, PathBuf};
use std::process::Command;
use tinsmith::Target;
use tinsmith_testing::output_of;

/// C that was preprocessed without `__GNUC__` defines the `_Float` types itself.
const C_FLAGS: &str = "-O2 -c -w -D_Float32=Float32_ -D_Float64=Float64_ -D_Float128=Float128_ -D_Float32x=Float32x_ -D_Float64x=Float64x_";

/// Where the compilers are. A peer that is neither named nor on the path is left out.
#[derive(clap::Args)]
#[command(next_help_heading = "Compilers")]
pub struct Tools {
    /// Tinsmith, in place of the one beside this command
    #[arg(long, value_name = "PATH")]
    tinsmith: Option<PathBuf>,
    /// QBE, in place of `qbe`
    #[arg(long, value_name = "PATH")]
    qbe: Option<PathBuf>,
    /// A Cranelift driver, in place of `clif-peer`
    #[arg(long, value_name = "PATH")]
    cranelift: Option<PathBuf>,
    /// GCC, in place of `gcc`
    #[arg(long, value_name = "PATH")]
    gcc: Option<PathBuf>,
    /// Clang, in place of `clang`
    #[arg(long, value_name = "PATH")]
    clang: Option<PathBuf>,
    /// The columns to leave out, such as `GCC,LLVM`
    #[arg(long, value_delimiter = ',', value_name = "COLUMNS", allow_hyphen_values = true)]
    without: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    Tinsmith,
    Qbe,
    Cranelift,
    Gcc,
    Llvm,
}

/// A compiler with its flags: one column of a table.
#[derive(Clone)]
pub struct Contender {
    pub name: &'static str,
    pub family: Family,
    pub executable: PathBuf,
    pub flags: String,
    /// Whether it writes assembly, and not an object.
    pub writes_text: bool,
}

impl Tools {
    /// Only Tinsmith and QBE compile for another machine.
    pub fn contenders(&self, target: Target) -> Result<Vec<Contender>> {
        let (tinsmith, qbe) = (self.locate_tinsmith()?, locate(self.qbe.as_deref(), "qbe")?);
        let cranelift = locate(self.cranelift.as_deref(), "clif-peer")?;
        let (gcc, clang) = (locate(self.gcc.as_deref(), "gcc")?, locate(self.clang.as_deref(), "clang")?);
        let ours = |flags| format!("-t {target} -j1 {flags}");
        let all = [
            ("-O0", Family::Tinsmith, &tinsmith, ours("-O0 -c")),
            ("-O1", Family::Tinsmith, &tinsmith, ours("-O1 -c")),
            ("-O2", Family::Tinsmith, &tinsmith, ours("-O2 -c")),
            ("-O3", Family::Tinsmith, &tinsmith, ours("-O3 -c")),
            ("-O2 text", Family::Tinsmith, &tinsmith, ours("-O2")),
            ("QBE", Family::Qbe, &qbe, format!("-t {target}")),
            ("Cranelift -O0", Family::Cranelift, &cranelift, "-O0".into()),
            ("Cranelift", Family::Cranelift, &cranelift, "-O2".into()),
            ("GCC", Family::Gcc, &gcc, C_FLAGS.into()),
            ("LLVM", Family::Llvm, &clang, C_FLAGS.into()),
        ];
        let has_target = |family| target == Target::default() || matches!(family, Family::Tinsmith | Family::Qbe);
        Ok(self.chosen(&all)?.into_iter().filter(|contender| has_target(contender.family)).collect())
    }

    /// Those that make a module for Node of a whole program.
    pub fn web_contenders(&self) -> Result<Vec<Contender>> {
        let (tinsmith, clang) = (self.locate_tinsmith()?, locate(self.clang.as_deref(), "clang")?);
        let linked = C_FLAGS.replace(" -c ", " --target=wasm32 -nostdlib ")
            + " -Wl,--no-entry,--allow-undefined,--export=__main_argc_argv,--export=__heap_base";
        self.chosen(&[
            ("wasm32", Family::Tinsmith, &tinsmith, "-t wasm32 -O2".into()),
            ("js", Family::Tinsmith, &tinsmith, "-t js -O2".into()),
            ("Clang", Family::Llvm, &clang, linked.clone()),
            ("Clang with SIMD", Family::Llvm, &clang, linked + " -msimd128"),
        ])
    }

    fn locate_tinsmith(&self) -> Result<Option<PathBuf>> {
        locate(Some(&self.tinsmith.clone().unwrap_or(std::env::current_exe()?.with_file_name("tinsmith"))), "tinsmith")
    }

    /// The columns that are installed and wanted.
    fn chosen(&self, all: &[(&'static str, Family, &Option<PathBuf>, String)]) -> Result<Vec<Contender>> {
        if let Some(unknown) = self.without.iter().find(|name| all.iter().all(|row| row.0 != *name)) {
            return Err(format!("no column is named `{unknown}`").into());
        }
        let wanted = all.iter().filter(|row| !self.without.iter().any(|unwanted| unwanted == row.0));
        let installed = wanted.cloned().filter_map(|(name, family, executable, flags)| {
            let writes_text = family == Family::Qbe || name.ends_with("text") || name == "js";
            Some(Contender { name, family, executable: executable.clone()?, flags, writes_text })
        });
        Ok(installed.collect())
    }
}

/// The whole path of the executable that is named, which has to exist, or else of the usual one.
fn locate(named: Option<&Path>, usual: &str) -> Result<Option<PathBuf>> {
    match named {
        Some(path) => Ok(Some(which::which(path).map_err(|_| format!("`{}` is not a program", path.display()))?)),
        None => Ok(which::which(usual).ok()),
    }
}

impl Contender {
    /// Those that compile C are slow, so their results are kept.
    pub fn reads_c(&self) -> bool {
        matches!(self.family, Family::Gcc | Family::Llvm)
    }

    /// The command to measure. For LLVM, this first runs the C front end, so that the measure leaves it out.
    pub fn prepare(&self, source: &Path, output: &Path) -> Result<Command> {
        let command = |source: &Path, output: &Path| {
            let mut command = Command::new(&self.executable);
            command.args(self.flags.split(' ')).arg("-o").args([output, source]);
            command
        };
        if self.family != Family::Llvm {
            return Ok(command(source, output));
        }
        let bitcode = output.with_extension("bc");
        output_of(command(source, &bitcode).args(["-Xclang", "-disable-llvm-passes", "-emit-llvm"]))?;
        Ok(command(&bitcode, output))
    }
}
