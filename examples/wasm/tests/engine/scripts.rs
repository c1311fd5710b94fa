//! The `wast` command.

use crate::Folder;

#[test]
fn the_scripts_pass() {
    let scripts = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/scripts");
    let count = |file: std::fs::DirEntry| std::fs::read_to_string(file.path()).unwrap().matches("(assert_").count();
    Folder::with(&[]).expect_passes(scripts, std::fs::read_dir(scripts).unwrap().flatten().map(count).sum());
}

#[test]
fn each_wrong_assertion_fails() {
    let module = r#"(module (func (export "one") (result f32) (f32.const 1)) (func (export "trap") unreachable))"#;
    let wrong = [
        r#"(assert_return (invoke "one") (f32.const 2))"#,
        r#"(assert_return (invoke "one") (i32.const 0x3f800000))"#,
        r#"(assert_return (invoke "one") (f32.const nan:arithmetic))"#,
        r#"(assert_return (invoke "one"))"#,
        r#"(assert_return (invoke "one" (i32.const 0)) (f32.const 1))"#,
        r#"(assert_return (invoke "trap"))"#,
        r#"(assert_trap (invoke "one") "unreachable")"#,
        r#"(assert_trap (invoke "trap") "integer overflow")"#,
        r#"(assert_trap (invoke "missing") "")"#,
        r#"(assert_exhaustion (invoke "trap") "call stack exhausted")"#,
        r#"(assert_invalid (module) "type mismatch")"#,
        r#"(assert_invalid (module quote "(func") "type mismatch")"#,
        r#"(assert_malformed (module quote "(func)") "unknown operator")"#,
        r#"(assert_unlinkable (module (import "a" "b" (func))) "incompatible import type")"#,
        r#"(invoke "trap")"#,
        r#"(module (func (result i32)))"#,
        r#"(assert_return (invoke "one") (f32.const 1))"#,
    ];
    let script = format!("{module}\n{}", wrong.join("\n"));
    let outcome = Folder::with(&[("a.wast", &script)]).engine(&["wast", "."]);
    let mut lines = outcome.stdout.lines();
    assert_eq!(lines.next_back().unwrap(), format!("0 passed, {} failed", wrong.len()));
    assert!(
        lines.zip(2..).all(|(line, number)| line.starts_with(&format!("./a.wast:{number}: "))),
        "{}",
        outcome.stdout
    );
    assert_eq!(outcome.status, Some(1));
}

#[test]
fn every_script_below_the_folder_counts() {
    let script = "\u{feff}(module (func (export \"f\")))\r\n(assert_return (invoke \"f\"))\r\n";
    let files = [("a.wast", script), ("deep/er/b.wast", script), ("broken.wast", "\n(module"), ("notes/c.txt", "(")];
    let folder = Folder::with(&files);
    let output = folder.engine(&["wast", "."]).stdout;
    assert!(output.starts_with("./broken.wast:2: ") && output.ends_with("\n2 passed, 1 failed\n"), "{output}");
    for nothing in ["notes", "missing"] {
        let outcome = folder.engine(&["wast", nothing]);
        assert!(outcome.stdout.starts_with(nothing) && outcome.status == Some(1), "{}", outcome.stdout);
    }
}

#[test]
fn deep_nesting_needs_no_stack() {
    const DEPTH: usize = 20_000;
    let body = format!("{} {}", "block local.get 0 br_if 0 ".repeat(DEPTH), "end ".repeat(DEPTH));
    let script =
        format!(r#"(module (func (export "f") (param i32) {body})) (assert_return (invoke "f" (i32.const 0)))"#);
    Folder::with(&[("a.wast", &script)]).expect_passes(".", 1);
}

#[test]
fn a_huge_frame_leaves_the_host_its_stack() {
    // Each depth of `descend` puts the end of `huge`'s frame a little lower, and then calls the host from there.
    let (loads, sums) = ("(v128.load (i32.const 0)) (call $keep) ".repeat(4400), "i32x4.add ".repeat(4399));
    let script = format!(
        r#"(module (memory 1) (table 1 funcref)
            (func $keep (param v128) (result v128) (v128.store (i32.const 0) (i32x4.neg (local.get 0))) (local.get 0))
            (func $huge {loads} (drop (table.grow (ref.null func) (i32.const 0))) {sums} (drop (call $keep)))
            (func $descend (param i32)
                (if (local.get 0) (then (call $descend (i32.sub (local.get 0) (i32.const 1)))) (else (call $huge))))
            (func (export "f") (local i32)
                (loop (call $descend (local.get 0)) (local.set 0 (i32.add (local.get 0) (i32.const 1))) (br 0))))
        (assert_exhaustion (invoke "f") "call stack exhausted")"#
    );
    let folder = Folder::with(&[("a.wast", &script)]);
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", "ulimit -s 512 && exec \"$0\" wast -O0 a.wast", env!("CARGO_BIN_EXE_tinsmith-wasm")]);
    assert_eq!(shell.current_dir(&folder.0).output().unwrap().stdout, b"1 passed, 0 failed\n");
}
