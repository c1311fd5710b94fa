//! Both targets agree with the interpreter, on generated programs and on the files in `tests/ir`.

use crate::{assert_all_pass, assert_script_passes, compile};
use std::fs;
use tinsmith::analysis::Analyses;
use tinsmith::{Emit, Function, Level, Options, Target};
use tinsmith_testing::{Trial, file_trial, generate};

#[test]
fn generated_programs_agree() {
    assert_all_pass("generated programs in Node", |target| {
        (0..30).map(|seed| Trial::of_seed(seed, target, Emit::Assembly).unwrap()).collect()
    });
}

#[test]
fn some_generated_programs_are_irreducible() {
    let is_irreducible = |function: &Function| {
        let mut analyses = Analyses::default();
        let (_, loops) = analyses.loops(function);
        loops.ids().any(|id| !loops[id].reducible)
    };
    assert!((0..30).filter(|&seed| generate(seed).functions.iter().any(is_irreducible)).count() >= 3);
}

#[test]
fn files_do_what_they_say() {
    assert_all_pass("the file tests in Node", |target| {
        let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/ir")).unwrap();
        let trial = |path: std::path::PathBuf| {
            let name = format!("tests/ir/{}", path.file_name().unwrap().display());
            let mut trial = file_trial(&name, &fs::read_to_string(path).unwrap(), target).unwrap();
            // The later ways repeat the four levels.
            trial.ways.truncate(4);
            if trial.module.declarations.symbols.iter().any(|symbol| symbol.returns_twice) {
                assert!(trial.ways[0].compile(trial.module).unwrap_err().contains("no call can return twice"));
                return None;
            }
            Some(trial)
        };
        files.filter_map(|entry| trial(entry.unwrap().path())).collect()
    });
}

#[test]
fn a_float_that_is_copied_as_an_integer_needs_no_bigint() {
    let program = "export function twice(p:ptr, q:ptr) {
        bits:i64 = load p+8
        store q, 0:i32
        x:f64 = bitcast bits
        sum = fadd x, x
        result:i64 = bitcast sum
        store p, result
        return
    }";
    let options = Options { target: Target::Js, level: Level::O0, ..Options::default() };
    let code = String::from_utf8(compile("twice.tin", program, &options).unwrap()).unwrap();
    assert!(!code.contains("Big"), "{code}");
    let script = "const m = load({}), at = m.__heap_base.valueOf();
        m.memory.grow(1);
        const floats = new Float64Array(m.memory.buffer, at, 2);
        floats[1] = 1.5;
        m.twice(at, at + 12);
        assert.deepEqual([...floats], [3, 0]);";
    assert_script_passes("twice.tin", program, script);
}
