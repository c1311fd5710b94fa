//! Runs WebAssembly and JavaScript in Node, many programs in one process. `host.mjs` gives them their C functions.

use crate::Behaviour;
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};
use tempfile::TempDir;
use tinsmith::Target;
use tinsmith_target_testing::is_installed;

/// WebAssembly and JavaScript, if Node is installed. Otherwise it says that `test` is skipped.
///
/// # Panics
/// If Node is missing and the variable `CI` is `true`.
pub fn web_targets(test: &str) -> Vec<Target> {
    if is_installed(test, ["node"]) { vec![Target::Wasm32, Target::Js] } else { Vec::new() }
}

/// A directory in which one thread runs modules in Node.
pub struct Node {
    directory: TempDir,
    /// What Node needs to be told so that it has tail calls, which are on by default from version 20.
    flags: &'static [&'static str],
    /// The arguments of `main`, after the program's name.
    pub arguments: Vec<String>,
    /// How long a program may run before it counts as hung.
    pub seconds: u32,
}

impl Node {
    /// Fails if Node cannot be run.
    pub fn new() -> io::Result<Self> {
        let is_old = crate::output_of(Command::new("node").arg("--version"))?.starts_with(b"v1");
        let flags: &[&str] = if is_old { &["--experimental-wasm-return_call"] } else { &[] };
        let node = Self { directory: TempDir::new()?, flags, arguments: Vec::new(), seconds: 20 };
        fs::write(node.directory.path().join("host.mjs"), include_str!("host.mjs"))?;
        Ok(node)
    }

    /// The extension of a target's modules.
    pub fn extension(target: Target) -> &'static str {
        if target == Target::Js { "mjs" } else { "wasm" }
    }

    /// A command that runs a script.
    pub fn command(&self, script: &Path) -> Command {
        let mut command = Command::new("node");
        command.args(self.flags).arg(script);
        command
    }

    /// A command that runs the `main` of each module. [`Self::behaviours`] reads what it prints.
    pub fn host(&self, modules: &[impl AsRef<Path>]) -> Command {
        let mut command = self.command(&self.directory.path().join("host.mjs"));
        command.arg(self.seconds.to_string()).args(modules.iter().map(AsRef::as_ref)).arg("--").args(&self.arguments);
        command
    }

    /// What each program did that came to an end.
    pub fn behaviours(printed: &[u8]) -> Vec<Behaviour> {
        let printed = String::from_utf8_lossy(printed);
        let fields: Vec<&str> = printed.split('\x1e').collect();
        let behaviour = |&[output, ending]: &[&str; 2]| Behaviour {
            output: output.into(),
            status: ending.parse().map_err(|_| ending.into()),
        };
        fields.as_chunks().0.iter().map(behaviour).collect()
    }

    /// What each module does. When one takes the process down, another process goes on with the next.
    pub fn run<'a>(&self, target: Target, modules: impl Iterator<Item = &'a [u8]>) -> io::Result<Vec<Behaviour>> {
        let mut paths = Vec::new();
        for module in modules {
            paths.push(self.directory.path().join(format!("{}.{}", paths.len(), Self::extension(target))));
            fs::write(&paths[paths.len() - 1], module)?;
        }
        let (mut behaviours, output) = (Vec::new(), self.directory.path().join("output"));
        while behaviours.len() < paths.len() {
            let mut command = self.host(&paths[behaviours.len()..]);
            let ending = command.stdin(Stdio::null()).stdout(File::create(&output)?).stderr(Stdio::null()).status()?;
            behaviours.extend(Self::behaviours(&fs::read(&output)?));
            if behaviours.len() < paths.len() {
                behaviours.push(Behaviour::failed(format!("takes Node down with {ending}")));
            }
        }
        Ok(behaviours)
    }
}
