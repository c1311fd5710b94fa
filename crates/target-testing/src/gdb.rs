//! Runs a script in GDB: on the program itself if it is for this machine, and otherwise through QEMU's stub.

use crate::is_installed;
use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

const GDB: &str = "gdb-multiarch";
/// GDB prints this line after each command.
const SEPARATOR: &str = "@@end of answer@@\n";

/// GDB for one architecture.
///
/// ```no_run
/// use tinsmith_target_testing::Gdb;
///
/// let Some(gdb) = Gdb::new("my test", "aarch64") else { return };
/// gdb.check("program".as_ref(), "
///     (gdb) break main.pas:12
///     (gdb) continue
///     Breakpoint 1, Draw (n=3) at main.pas:12
///     (gdb) print color
///     = Red
/// ");
/// ```
pub struct Gdb {
    /// The architecture, unless it is this machine's.
    foreign: Option<String>,
}

impl Gdb {
    /// The debugger for an architecture, by its GNU name. If a tool is missing, it says that `test` is skipped.
    ///
    /// # Panics
    /// If a tool is missing and the variable `CI` is `true`.
    pub fn new(test: &str, architecture: &str) -> Option<Self> {
        let foreign = (architecture != std::env::consts::ARCH).then(|| architecture.to_owned());
        let tools = std::iter::once(GDB.to_owned()).chain(foreign.iter().map(|name| format!("qemu-{name}")));
        is_installed(&format!("{test} for {architecture}"), tools).then_some(Self { foreign })
    }

    /// What GDB answers to each command, errors included. The program waits at its first instruction, so `continue`
    /// starts it. Its own output is dropped, and its directory is GDB's.
    ///
    /// # Panics
    /// If GDB or QEMU cannot be run.
    pub fn run(&self, executable: &Path, commands: &[&str]) -> Vec<String> {
        let (scratch, executable) = (tempfile::tempdir().unwrap(), executable.canonicalize().unwrap());
        let (socket, log) = (scratch.path().join("stub"), scratch.path().join("log"));
        let settings =
            ["debuginfod enabled off", "auto-load off", "width 0", "confirm off", "print inferior-events off"];
        let mut gdb = Command::new(GDB);
        gdb.args(["-nx", "-batch"]).args(settings.iter().flat_map(|setting| ["-iex".into(), format!("set {setting}")]));
        let mut emulator = self.foreign.as_ref().map(|name| {
            let root = format!("/usr/{name}-linux-gnu");
            let mut command = Command::new(format!("qemu-{name}"));
            // With SVE, GDB does not find the float registers that a callee has saved.
            command.envs((name == "aarch64").then_some(("QEMU_CPU", "neoverse-n1")));
            command.args(["-L", &root, "-g"]).args([&socket, &executable]).stdin(Stdio::null()).stdout(Stdio::null());
            let mut emulator = command.stderr(Stdio::null()).spawn().expect("QEMU runs");
            while !socket.exists() {
                assert!(emulator.try_wait().unwrap().is_none(), "QEMU ends before it listens");
                std::thread::sleep(Duration::from_millis(5));
            }
            gdb.args(["-iex", &format!("set sysroot {root}"), "-iex", "set remotetimeout 120"]);
            gdb.args(["-ex", &format!("target remote {}", socket.display())]);
            emulator
        });
        if emulator.is_none() {
            gdb.args(["-ex", "starti > /dev/null"]);
        }
        let end_answer = format!("echo {}", SEPARATOR.replace('\n', "\\n"));
        gdb.args(["-ex", &end_answer]).args(commands.iter().flat_map(|command| ["-ex", command, "-ex", &end_answer]));
        let output = File::create(&log).unwrap();
        gdb.args(["-ex", "kill"]).arg(&executable).current_dir(executable.parent().unwrap());
        let status = gdb.stdin(Stdio::null()).stdout(output.try_clone().unwrap()).stderr(output).status();
        if let Some(emulator) = &mut emulator {
            emulator.kill().and_then(|()| emulator.wait()).unwrap();
        }
        let (status, log) = (status.expect("GDB runs"), String::from_utf8_lossy(&fs::read(log).unwrap()).into_owned());
        let answers: Vec<String> = log.split(SEPARATOR).skip(1).map(Into::into).collect();
        assert!(answers.len() == commands.len() + 1, "GDB ends early, with {status}:\n{log}");
        answers[..commands.len()].into()
    }

    /// Runs a session, and compares the answers with those that it expects.
    ///
    /// A line that starts with `(gdb)` is a command. Each other line must occur within a line of that command's answer,
    /// in order, with `…` standing for any text. One that starts with `!` must occur nowhere in it.
    ///
    /// # Panics
    /// With the whole transcript, if an answer differs.
    pub fn check(&self, executable: &Path, session: &str) {
        let steps: Vec<(&str, &str)> =
            session.split("(gdb) ").skip(1).map(|step| step.split_once('\n').unwrap_or((step, ""))).collect();
        let answers = self.run(executable, &steps.iter().map(|step| step.0).collect::<Vec<_>>());
        let (mut transcript, mut has_failed) = (String::new(), false);
        for ((command, expected), answer) in steps.iter().zip(&answers) {
            transcript += &format!("(gdb) {command}\n{answer}");
            let mut lines = answer.lines();
            for pattern in expected.lines().map(str::trim).filter(|line| !line.is_empty()) {
                let holds = match pattern.strip_prefix('!') {
                    Some(banned) => !answer.lines().any(|line| matches(line, banned)),
                    None => lines.any(|line| matches(line, pattern)),
                };
                if !holds {
                    transcript += &format!(">>> expected: {pattern}\n");
                    has_failed = true;
                }
            }
        }
        let architecture = self.foreign.as_deref().unwrap_or(std::env::consts::ARCH);
        assert!(!has_failed, "GDB's answers differ for {} on {architecture}:\n{transcript}", executable.display());
    }
}

fn matches(line: &str, pattern: &str) -> bool {
    pattern.split('…').try_fold(line, |rest, part| Some(rest.split_once(part)?.1)).is_some()
}
