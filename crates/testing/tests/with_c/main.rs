//! Code that a C program drives: atomics from many threads, long spans, and vectors in signatures.

use std::fs;
use tempfile::TempDir;
use tinsmith::{Emit, Level, Options, Source};
use tinsmith_testing::{Toolchain, output_of, runnable_targets};

/// The driver prints what it finds wrong, and then `done`.
fn assert_driver_is_content(name: &str, code: &str, driver: &str) {
    let module = tinsmith::read([Source::new(name, code)]).unwrap();
    for target in runnable_targets(name) {
        let (directory, toolchain) = (TempDir::new().unwrap(), Toolchain::of(target));
        let compile_c =
            |args: &str| output_of(toolchain.compiler().args(args.split(' ')).current_dir(&directory)).unwrap();
        fs::write(directory.path().join("driver.c"), driver).unwrap();
        compile_c("-O1 -Wall -Werror -c driver.c");
        for (level, register_limit) in [(Level::O0, Some(4)), (Level::O2, None)] {
            let options =
                Options { target, level, register_limit, emit: Emit::Object, verify: true, ..Options::default() };
            fs::write(directory.path().join("code.o"), tinsmith::compile(module.clone(), &options).unwrap().bytes)
                .unwrap();
            compile_c("driver.o code.o -pthread -o program");
            let output = toolchain.launcher(&[], &directory.path().join("program")).output().unwrap();
            assert_eq!(String::from_utf8_lossy(&output.stdout), "done\n", "{target} {level:?}: {}", output.status);
        }
    }
}

#[test]
fn threads_lose_no_update_and_see_stores_in_order() {
    let for_width = |bits: u32| include_str!("updates.tin").replace("BITS", &bits.to_string());
    let code = [8, 16, 32, 64].map(for_width).concat() + include_str!("orderings.tin");
    assert_driver_is_content("threads.tin", &code, include_str!("threads.c"));
}

#[test]
fn spans_of_every_length_and_overlap_agree_with_the_c_library() {
    let mut code = String::from(
        "export function move_any(to:ptr, from:ptr, length:i64) {\nmove to, from, length\nreturn\n}\n\
         export function fill_any(to:ptr, byte:i8, length:i64) {\nfill to, byte, length\nreturn\n}\n",
    );
    // The same operations with each length as a constant.
    for (name, source) in [("move", "source:ptr"), ("fill", "source:i8")] {
        let cases: String = (0..140).map(|length| format!(", {length}: of{length}")).collect();
        let blocks: String =
            (0..140).map(|length| format!("of{length}:\n{name} to, source, {length}\nreturn\n")).collect();
        code += &format!(
            "export function {name}_known(to:ptr, {source}, length:i64) {{\nswitch length, default: other{cases}\n\
             {blocks}other:\n{name} to, source, length\nreturn\n}}\n"
        );
    }
    assert_driver_is_content("spans.tin", &code, include_str!("spans.c"));
}

#[test]
fn vectors_travel_as_the_c_compiler_passes_them() {
    assert_driver_is_content("vectors.tin", include_str!("vectors.tin"), include_str!("vectors.c"));
}
