//! The programs that link and run code for each target.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use tinsmith::Target;

/// A C compiler and an emulator. The machine's own target needs only `cc`.
pub struct Toolchain {
    /// The GNU name of the architecture, unless it is this machine's.
    foreign: Option<&'static str>,
}

impl Toolchain {
    /// The tools for a target, under Debian's names.
    pub fn of(target: Target) -> Self {
        let architecture = match target {
            Target::X64 => "x86_64",
            Target::Arm64 => "aarch64",
            Target::Rv64 => "riscv64",
        };
        Self { foreign: (target != Target::default()).then_some(architecture) }
    }

    /// The C compiler, which also assembles and links.
    pub fn compiler(&self) -> Command {
        Command::new(self.foreign.map_or("cc".into(), |architecture| format!("{architecture}-linux-gnu-gcc")))
    }

    /// A command that runs an executable, under the emulator and with these flags for it if the target is foreign.
    pub fn launcher(&self, emulator_flags: &[&str], executable: &Path) -> Command {
        let Some(architecture) = self.foreign else { return Command::new(executable) };
        let mut command = Command::new(format!("qemu-{architecture}"));
        command.args(["-L", &format!("/usr/{architecture}-linux-gnu")]).args(emulator_flags).arg(executable);
        command
    }
}

/// Runs a command, and gives its output. The error names the program, and holds its complaint.
pub fn output_of(command: &mut Command) -> io::Result<Vec<u8>> {
    let name = command.get_program().display().to_string();
    let output = command.stdin(Stdio::null()).output();
    let output = output.map_err(|error| io::Error::new(error.kind(), format!("cannot run `{name}`: {error}")))?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        return Err(io::Error::other(format!("`{name}` ends with {}: {}", output.status, complaint.trim_end())));
    }
    Ok(output.stdout)
}

/// The targets whose tools are installed. It says that `test` skips each other one.
///
/// # Panics
/// If a tool is missing and the variable `CI` is `true`.
pub fn runnable_targets(test: &str) -> Vec<Target> {
    let is_runnable = |&target: &Target| {
        let toolchain = Toolchain::of(target);
        let mut tools = vec![toolchain.compiler()];
        tools.extend(toolchain.foreign.map(|_| toolchain.launcher(&[], Path::new(""))));
        let probe = |tool: &Command| output_of(Command::new(tool.get_program()).arg("--version")).err();
        let Some(error) = tools.iter().find_map(probe) else { return true };
        assert!(std::env::var("CI").ok().as_deref() != Some("true"), "{test} needs {target}'s tools: {error}");
        // The test harness would hide what `eprintln!` writes.
        writeln!(io::stderr(), "skipped: {test} for {target}: {error}").expect("stderr is open");
        false
    };
    Target::all().filter(is_runnable).collect()
}
