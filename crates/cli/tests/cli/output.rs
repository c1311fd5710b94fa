//! The output arrives whole or not at all, wherever it goes.

use crate::{Folder, many_functions};
use tinsmith_target_testing::is_installed;

#[test]
fn a_new_file_follows_the_umask_and_an_old_one_keeps_its_mode() {
    let folder = Folder::new();
    assert_eq!(folder.stdout("umask 027; tinsmith -o a.tin next.ssa; stat -c %a a.tin"), "640\n");
    assert_eq!(folder.stdout("chmod 604 a.tin; tinsmith -o a.tin next.ssa; stat -c %a a.tin"), "604\n");
    assert_eq!(folder.names(), ["a.tin", "next.ssa"]);
}

#[test]
fn writes_through_links_pipes_and_devices() {
    let folder = Folder::new();
    let wanted = folder.stdout("tinsmith --emit ir next.ssa");
    for script in [
        "mkdir inner; ln -s ../real inner/link; ln -s inner/link link; write link; test -L link; cat real",
        "echo earlier > real; write link; test -L link -a -L inner/link; cat real",
        "mkfifo pipe; cat pipe & write pipe; wait; test -p pipe",
        "write /dev/null; test -c /dev/null; write /dev/stdout",
        "exec 3<> open; write /dev/stdout > open; cat <&3",
    ] {
        let write = "write() { tinsmith --emit ir -o $1 next.ssa; }";
        assert_eq!(folder.stdout(&format!("{write}; {script}")), wanted, "{script}");
    }
}

#[test]
fn a_failed_write_leaves_nothing_behind() {
    let folder = Folder::new().with("many.ssa", many_functions(100)).with("a.tin", "earlier");
    folder.assert_refused("ulimit -f 1; tinsmith -o a.tin many.ssa", "cannot write `a.tin`: File too large");
    folder.assert_refused("tinsmith -o missing/a.tin many.ssa", "cannot write `missing/a.tin`: No such file");
    folder.assert_refused("tinsmith --emit ir -o . many.ssa", "cannot write `.`: Is a directory");
    folder.assert_refused("tinsmith --emit ir -o /dev/full many.ssa", "No space left");
    folder.assert_refused("tinsmith --emit ir many.ssa > /dev/full", "cannot write `<stdout>`: No space left");
    folder.assert_refused("tinsmith -o ./many.ssa many.ssa", "is also an input");
    assert_eq!(folder.run("tinsmith missing.ssa 2> /dev/full").status, 1);
    assert_eq!(folder.read("a.tin"), b"earlier");
    assert_eq!(folder.names(), ["a.tin", "many.ssa", "next.ssa"]);
}

#[test]
fn a_closed_pipe_ends_the_command_in_silence() {
    let outcome = Folder::new().with("many.ssa", many_functions(2000)).run("tinsmith --emit ir many.ssa | true");
    assert_eq!((outcome.status, &*outcome.stderr), (1, ""));
}

#[test]
fn an_interrupt_in_the_middle_of_writing_leaves_no_temporary_file() {
    let interrupt = "#include <signal.h>\n#include <sys/syscall.h>\n#include <unistd.h>\n\
                     ssize_t write(int file, const void *bytes, size_t size) {\n\
                     raise(SIGTERM); return syscall(SYS_write, file, bytes, size > 10 ? 10 : size); }";
    let folder = Folder::new().with("interrupt.c", interrupt);
    let wanted = folder.stdout("cc -shared -fPIC -o interrupt.so interrupt.c; tinsmith --emit ir next.ssa");
    assert_eq!(folder.run("LD_PRELOAD=./interrupt.so tinsmith -o a.tin next.ssa || echo $?").stdout, "143\n");
    assert_eq!(folder.read("a.tin"), wanted.as_bytes());
    assert_eq!(folder.names(), ["a.tin", "interrupt.c", "interrupt.so", "next.ssa"]);
}

#[test]
fn an_object_is_not_written_to_a_terminal() {
    if !is_installed("output to a terminal", ["script"]) {
        return;
    }
    let outcome = Folder::new().run("script -qec 'tinsmith -c next.ssa' /dev/null");
    assert!(outcome.status == 1 && outcome.stdout.contains("not written to a terminal"), "{outcome:?}");
}
