//! The commands end with a status, and no panic, when they cannot write.

use std::fs::File;
use std::process::{Command, Stdio};

const CHECK: &str = env!("CARGO_BIN_EXE_tinsmith-check");

fn closed_pipe() -> Stdio {
    std::io::pipe().unwrap().1.into()
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    for arguments in [&["1", "--print"][..], &["0..0"]] {
        let output = Command::new(CHECK).args(arguments).stdout(closed_pipe()).output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(1), &b""[..]), "{arguments:?}");
    }
    for (command, arguments) in
        [(CHECK, ["--file", "missing"]), (env!("CARGO_BIN_EXE_tinsmith-bench"), ["--", "missing"])]
    {
        let status = Command::new(command).args(arguments).stdout(closed_pipe()).stderr(closed_pipe()).status();
        assert_eq!(status.unwrap().code(), Some(1), "{command}");
    }
}

#[test]
fn a_full_disk_is_an_error() {
    let output =
        Command::new(CHECK).args(["1", "--print"]).stdout(File::create("/dev/full").unwrap()).output().unwrap();
    assert!(output.status.code() == Some(1) && output.stderr.starts_with(b"error: "), "{output:?}");
}
