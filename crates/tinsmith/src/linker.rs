//! Makes an executable or a library of a module's object.
//!
//! The target's C compiler links, because it knows where the C library and the start files are. No shell runs, and
//! no path reaches it in a form that it could take for an option.

use crate::{Emit, Error, Options, Output, Target};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};
use tinsmith_machine::output::Architecture;

/// What the module's object is called in an archive and in the linker's messages.
const OBJECT_NAME: &str = "module.o";

/// What goes into an executable or a library besides the module.
///
/// ```
/// use tinsmith::{Emit, Linking, Options, Source};
///
/// let module = tinsmith::read([Source::new("main.tin", "export function main() -> i32 {\nreturn 42\n}")])?;
/// let linking = Linking { libraries: vec!["pthread".into()], ..Linking::default() };
/// let output = tinsmith::compile(module, &Options { emit: Emit::Executable, linking, ..Options::default() })?;
///
/// let folder = tempfile::tempdir()?;
/// output.save(folder.path().join("answer"))?;
/// assert_eq!(std::process::Command::new(folder.path().join("answer")).status()?.code(), Some(42));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Linking {
    /// Objects and archives. An executable or a shared library also takes shared objects, C and assembly.
    pub files: Vec<PathBuf>,
    /// Libraries by name, as for `-l`. The C and maths libraries are always there.
    pub libraries: Vec<OsString>,
    /// Folders to look for libraries in, as for `-L`.
    pub library_folders: Vec<PathBuf>,
    /// The C compiler that links, in place of [`Target::c_compiler`].
    pub linker: Option<PathBuf>,
    /// More arguments for it, as they are: `-static`, `-rdynamic`, `-Wl,-soname,libx.so.1`.
    pub arguments: Vec<OsString>,
}

/// Why an executable or a library cannot be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LinkerError {
    /// The linker is not installed.
    #[error("the linker `{linker}` is not installed; install {wanted}, or name another with `--linker`")]
    Missing {
        /// The program.
        linker: String,
        /// What provides a linker for the target.
        wanted: String,
    },
    /// The linker ran, and refused.
    #[error("linking with `{linker}` failed ({status})\n{messages}")]
    Failed {
        /// The program.
        linker: String,
        /// How it ended.
        status: std::process::ExitStatus,
        /// What it printed.
        messages: String,
    },
    /// A file or a program is out of reach.
    #[error("cannot {action}: {cause}")]
    System {
        /// What was tried.
        action: String,
        /// What the system said.
        cause: io::Error,
    },
}

fn failed_to(action: impl Into<String>) -> impl FnOnce(io::Error) -> LinkerError {
    |cause| LinkerError::System { action: action.into(), cause }
}

impl Target {
    /// The C compiler that links for this target: `cc` for this machine, and otherwise GCC's cross compiler.
    pub fn c_compiler(self) -> String {
        if self == Self::default() { "cc".into() } else { format!("{}-linux-gnu-gcc", self.gnu_name()) }
    }

    /// The architecture's name in GNU triples and in QEMU.
    pub fn gnu_name(self) -> &'static str {
        match self {
            Self::X64 => "x86_64",
            Self::Wasm32 => "wasm32",
            Self::Js => "javascript",
            Self::Arm64 => "aarch64",
            Self::Rv64 => "riscv64",
        }
    }

    fn compiler_package(self) -> String {
        let suffix = if self == Self::default() { String::new() } else { format!("-{}-linux-gnu", self.gnu_name()) };
        format!("GCC for {self} (on Debian and Ubuntu: `apt install gcc{}`)", suffix.replace('_', "-"))
    }
}

/// Refuses, before any work is done, what the kind of output has no use for.
pub(crate) fn check(options: &Options) -> Result<(), Error> {
    let Linking { files, libraries, library_folders, linker, arguments } = &options.linking;
    let is_for_linker = linker.is_some() || libraries.len() + library_folders.len() + arguments.len() > 0;
    let message = match options.emit {
        _ if libraries.iter().any(|name| name.is_empty()) => "a library needs a name".into(),
        Emit::Executable | Emit::SharedLibrary => return Ok(()),
        _ if is_for_linker => "only `--emit exe` and `--emit shared` take libraries and options for a linker".into(),
        Emit::StaticLibrary => return Ok(()),
        _ if let Some(file) = files.first() => {
            format!("`{}` goes only into `--emit exe`, `--emit static` or `--emit shared`", file.display())
        }
        _ => return Ok(()),
    };
    Err(Error::Choice(message))
}

fn read(path: &Path) -> Result<Vec<u8>, LinkerError> {
    fs::read(path).map_err(failed_to(format!("read `{}`", path.display())))
}

/// The bytes of a static library.
pub(crate) fn archive(object: Vec<u8>, architecture: Architecture, linking: &Linking) -> Result<Vec<u8>, Error> {
    let mut files = vec![(OBJECT_NAME.into(), object)];
    for path in &linking.files {
        files.push((path.display().to_string(), read(path)?));
    }
    Ok(tinsmith_object::write_archive(architecture, &files)?)
}

/// The bytes of an executable or a shared library, and the linker's warnings.
pub(crate) fn link(object: &[u8], options: &Options) -> Result<Output, LinkerError> {
    let folder = tempfile::tempdir().map_err(failed_to("create a temporary folder"))?;
    let (input, output) = (folder.path().join(OBJECT_NAME), folder.path().join("linked"));
    fs::write(&input, object).map_err(failed_to(format!("write `{}`", input.display())))?;
    let mut command = command(&input, &output, options);
    let linker = command.get_program().display().to_string();
    let outcome = command.stdin(Stdio::null()).output().map_err(|cause| match cause.kind() {
        io::ErrorKind::NotFound => {
            LinkerError::Missing { linker: linker.clone(), wanted: options.target.compiler_package() }
        }
        _ => failed_to(format!("run the linker `{linker}`"))(cause),
    })?;
    let messages = String::from_utf8_lossy(&[outcome.stdout, outcome.stderr].concat())
        .replace(&format!("{}/", folder.path().display()), "");
    if !outcome.status.success() {
        return Err(LinkerError::Failed { linker, status: outcome.status, messages: messages.trim_end().into() });
    }
    let bytes = fs::read(&output).map_err(failed_to(format!("read what the linker `{linker}` wrote")))?;
    Ok(Output { bytes, linker_warnings: messages, ..Output::default() })
}

fn command(input: &Path, output: &Path, options: &Options) -> Command {
    let Linking { files, libraries, library_folders, linker, arguments } = &options.linking;
    // A leading `-` would start an option, `@` the name of a file of options, and `=` a path in the sysroot.
    let as_path = |path: &PathBuf| Path::new(".").join(path);
    let joined = |option: &str, value: &OsStr| [option.as_ref(), value].into_iter().collect::<OsString>();
    let mut command = Command::new(linker.clone().unwrap_or_else(|| options.target.c_compiler().into()));
    if options.emit == Emit::SharedLibrary {
        command.args(["-shared", "-fPIC"]);
    }
    // For the C and assembly among the files.
    command.args(options.debug.then_some("-g"));
    command.args(options.function_sections.then_some("-Wl,--gc-sections"));
    command.arg("-o").arg(output).arg(input).args(files.iter().map(as_path));
    command.args(library_folders.iter().map(|folder| joined("-L", as_path(folder).as_os_str())));
    command.args(arguments).args(libraries.iter().map(|name| joined("-l", name)));
    command.arg("-Wl,--push-state,--as-needed,-lm,--pop-state");
    command
}
