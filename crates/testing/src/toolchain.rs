//! The programs that link and run code for each target.

use std::path::Path;
use std::process::Command;
use tinsmith::Target;
use tinsmith_target_testing::is_installed;

/// A C compiler and an emulator. The machine's own target needs only `cc`.
pub struct Toolchain {
    target: Target,
    /// The GNU name of the architecture, unless it is this machine's.
    foreign: Option<&'static str>,
}

impl Toolchain {
    /// The tools for a target, under Debian's names.
    pub fn of(target: Target) -> Self {
        Self { target, foreign: (target != Target::default()).then_some(target.gnu_name()) }
    }

    /// The C compiler, which also assembles and links.
    pub fn compiler(&self) -> Command {
        Command::new(self.target.c_compiler())
    }

    /// A command that runs an executable, under the emulator and with these flags for it if the target is foreign.
    pub fn launcher(&self, emulator_flags: &[&str], executable: &Path) -> Command {
        let Some(architecture) = self.foreign else { return Command::new(executable) };
        let mut command = Command::new(format!("qemu-{architecture}"));
        command.args(["-L", &format!("/usr/{architecture}-linux-gnu")]).args(emulator_flags).arg(executable);
        command
    }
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
        is_installed(&format!("{test} for {target}"), tools.iter().map(Command::get_program))
    };
    Target::all().filter(is_runnable).collect()
}
