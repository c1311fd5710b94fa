//! The `run` and `show` commands.

use crate::{Folder, LEVELS};
use std::path::Path;
use std::process::Command;
use tinsmith_target_testing::{is_installed, output_of};
use tinsmith_testing::follow_transcript;

const CLANG: &str = "clang-19";
const LIBRARY: &str = "/usr/lib/wasm32-wasi/libc.a";

#[test]
fn a_c_program_reaches_its_folder_and_nothing_else() {
    let missing_library = (!Path::new(LIBRARY).exists()).then_some(LIBRARY);
    if !is_installed("a C program under WASI", [CLANG, "wasm-ld-19"].into_iter().chain(missing_library)) {
        return;
    }
    let folder =
        Folder::with(&[("system.c", include_str!("../programs/system.c")), ("secret", "x"), ("input", "typed")]);
    let mut clang = Command::new(CLANG);
    clang.args(["--target=wasm32-wasi", "-O2", "-msimd128", "-mbulk-memory", "system.c", "-o", "system.wasm"]);
    output_of(clang.current_dir(&folder.0)).unwrap();
    for level in LEVELS {
        let inner = folder.0.path().join(format!("box{level}"));
        std::fs::create_dir(&inner).unwrap();
        std::os::unix::fs::symlink("..", inner.join("out")).unwrap();
        let grant = format!("--dir=box{level}::box");
        let outcome = folder.engine(&["run", level, &grant, "--env=GREETING=hi", "system.wasm", "-O9", "a b"]);
        assert_eq!((&*outcome.stdout, &*outcome.stderr, outcome.status), ("-O9|a b|hi|typed|1.50\n", "", Some(7)));
        assert_eq!(std::fs::read(inner.join("kept")).unwrap(), b"hello W");
        assert!(folder.0.path().join("secret").exists() && !folder.0.path().join("new").exists());
    }
}

#[test]
fn each_failure_names_its_cause() {
    let exit = r#"(import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))"#;
    let recursion = r#"(import "wasi_snapshot_preview1" "sched_yield" (func $yield (result i32)))
        (func $start (export "_start") (drop (call $yield)) (call $start))"#;
    let cases = [
        (r#"(func (export "_start") unreachable)"#, 134, "trap: unreachable\n"),
        (recursion, 134, "trap: call stack exhausted\n"),
        (&format!(r#"{exit} (func (export "_start") (call $exit (i32.const 256)))"#), 255, ""),
        ("", 1, "error: the module exports no function `_start`"),
        (r#"(import "env" "fd_close" (func))"#, 1, "error: unknown import `env.fd_close`"),
        (r#"(import "wasi_snapshot_preview1" "fd_close" (func))"#, 1, "error: incompatible import type"),
        ("(func (result i32))", 1, "error: invalid module: type mismatch"),
        ("(table 0xffffffff funcref)", 1, "error: cannot allocate an instance: a table of 4294967295 elements"),
        ("(func nonsense)", 1, "error: unknown operator"),
    ];
    for (fields, status, message) in cases {
        let outcome = Folder::with(&[("a.wat", &format!("(module {fields})"))]).engine(&["run", "a.wat"]);
        assert!(outcome.stderr.starts_with(message) && outcome.status == Some(status), "{fields}: {}", outcome.stderr);
    }
    assert!(Folder::with(&[]).engine(&["run", "a.wasm"]).stderr.starts_with("error: a.wasm: "));
}

#[test]
fn a_global_is_read_once_across_stores_to_memory() {
    let module = r#"(module (memory 1) (global $g (mut i64) (i64.const 0))
        (func (export "f") (param i32) (result i64) (i64.store (local.get 0) (global.get $g)) (global.get $g)))"#;
    let folder = Folder::with(&[("a.wat", module)]);
    let loads = ["-O0", "-O1"].map(|level| folder.engine(&["show", level, "a.wat"]).stdout.matches("= load").count());
    assert_eq!(loads, [2, 1]);
}

#[test]
fn the_commands_print_what_the_manual_shows() {
    let (folder, page) = (Folder::with(&[]), include_str!("../../../../docs/wasm-engine.md"));
    std::os::unix::fs::symlink(concat!(env!("CARGO_MANIFEST_DIR"), "/.."), folder.0.path().join("examples")).unwrap();
    assert_eq!(follow_transcript(page, folder.0.path(), env!("CARGO_BIN_EXE_tinsmith-wasm").as_ref()), 2);
}

#[test]
fn a_closed_pipe_ends_the_command_with_a_status() {
    let folder = Folder::with(&[("a.wat", r#"(module (func (export "_start") unreachable))"#)]);
    for (action, status) in [("show", 1), ("run", 134), ("wast", 0)] {
        let [stdout, stderr] = [(); 2].map(|()| std::io::pipe().unwrap().1);
        let mut command = Command::new(env!("CARGO_BIN_EXE_tinsmith-wasm"));
        command.args([action, "a.wat"]).current_dir(&folder.0).stdout(stdout).stderr(stderr);
        assert_eq!(command.status().unwrap().code(), Some(status), "{action}");
    }
}
