//! Debug information changes no code, and other tools find nothing wrong with it.

use crate::agreement::seeds;
use crate::annotate::program;
use crate::sessions::{MIXED, PASCAL, read};
use crate::{Program, options, source};
use object::{Object, ObjectSection, SectionKind};
use std::process::Command;
use tinsmith::{Emit, Level, Module, Options, Source, Target};
use tinsmith_target_testing::is_installed;
use tinsmith_testing::{generate, output_of, runnable_targets};

const MACHINES: [Target; 3] = [Target::X64, Target::Arm64, Target::Rv64];

fn code(module: Module, options: &Options) -> Vec<Vec<u8>> {
    let bytes = tinsmith::compile(module, options).unwrap().bytes;
    let file = object::File::parse(&*bytes).unwrap();
    assert_eq!(file.section_by_name(".debug_rnglists").is_some(), options.debug);
    file.sections().filter(|it| it.kind() == SectionKind::Text).map(|it| it.data().unwrap().to_vec()).collect()
}

/// Compares the code of a module that is compiled with debug information with that of one that is not.
fn assert_same_code(what: &str, with: &Module, without: &Module, target: Target, level: Level) {
    let debug = Options { verify: false, ..options(target, level, Emit::Object) };
    let is_same = code(with.clone(), &debug) == code(without.clone(), &Options { debug: false, ..debug });
    assert!(is_same, "the code of {what} differs on {target} at {level:?}");
}

#[test]
fn debug_information_does_not_change_the_code() {
    for seed in seeds(0..24) {
        let (target, level) =
            (MACHINES[seed as usize % 3], [Level::O2, Level::O0, Level::O3, Level::O1][seed as usize % 4]);
        let described = program(seed);
        assert_same_code(&format!("seed {seed}"), &described, &described, target, level);
        let text = tinsmith::compile(generate(seed), &options(target, Level::O0, Emit::Ir)).unwrap().bytes;
        let sources = || [Source::new("plain.tin", text.clone())];
        let (with, without) = (tinsmith::read_with_lines(sources()).unwrap(), tinsmith::read(sources()).unwrap());
        assert_same_code(&format!("the text of seed {seed}"), &with, &without, target, level);
    }
    for (text, target) in [PASCAL, MIXED].into_iter().flat_map(|text| MACHINES.map(|target| (text, target))) {
        let (with, without) = (read("text.tin", text), tinsmith::read([source("text.tin", text)]).unwrap());
        for level in [Level::O0, Level::O2] {
            assert_same_code(text, &with, &without, target, level);
        }
    }
}

#[test]
fn what_is_always_inlined_has_the_same_unoptimized_code_too() {
    let text = "source here = \"a.c\"
        debug type int = signed int 4
        debug function Twice [at(here, 1)]
        debug parameter x: int [in(Twice)]
        debug local unused: int [in(Twice)]
        function twice(x:i32) -> i32 [inline(always)] {
            slot room = 4
            debug function Twice
            debug variable x = x
            debug variable unused = &room
            sum = iadd x, x
            return sum
        }
        debug function Described [at(here, 9)]
        export function described(a:i32) -> i32 {
            debug function Described
            b = call @twice(a)
            return b
        }
        export function plain(a:i32) -> i32 {
            b = call @twice(a)
            return b
        }";
    let (with, without) = (read("a.tin", text), tinsmith::read([source("a.tin", text)]).unwrap());
    MACHINES.into_iter().for_each(|target| assert_same_code(text, &with, &without, target, Level::O0));
}

#[test]
fn the_tables_do_not_depend_on_the_number_of_threads() {
    let on =
        |threads| tinsmith::compile(program(1), &Options { threads, ..options(Target::X64, Level::O2, Emit::Object) });
    assert!(on(1).unwrap().bytes == on(3).unwrap().bytes);
}

#[test]
fn a_function_without_locations_has_those_of_what_is_inlined() {
    let text = "dbgfile \"a.c\"
        function w $inner(w %x) {\n@start\ndbgloc 7\n%y =w mul %x, %x\nret %y\n}
        export function w $main(w %x) {\n@start\n%y =w call $inner(w %x)\nret %y\n}";
    let module = tinsmith::read_with_lines([Source::new("a.ssa", text)]).unwrap();
    let program = Program::build(module, &options(Target::default(), Level::O2, Emit::Assembly), &[], &[]);
    let dump = output_of(Command::new("readelf").arg("--debug-dump=info").arg(&program.path)).unwrap();
    assert!(String::from_utf8_lossy(&dump).contains("DW_TAG_inlined_subroutine"));
}

/// The rarely taken edge of line 4 needs a move, which is laid out after the return.
#[test]
fn the_moves_of_an_edge_have_the_line_of_its_branch() {
    let text = "export function f(a:i64, b:i64, c:i64) -> i64 {
        sum = imul a, c
        wanted = icmp eq sum, 77
        brnz wanted, done(b) weight 1, more weight 1000
    more:
        product = imul sum, sum
        jump done(product)
    done(result:i64):
        mixed = imul result, b
        store a, mixed
        store a+16, c
        store a+32, b
        return result
    }";
    let module = tinsmith::read_with_lines([Source::new("edge.tin", text)]).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("edge.o");
    tinsmith::compile(module, &options(Target::X64, Level::O2, Emit::Object)).unwrap().save(&path).unwrap();
    let dump = output_of(Command::new("readelf").arg("--debug-dump=decodedline").arg(&path)).unwrap();
    let dump = String::from_utf8_lossy(&dump);
    let lines: Vec<u32> = dump.lines().filter_map(|row| row.split_whitespace().nth(1)?.parse().ok()).collect();
    assert!(lines.ends_with(&[13, 4]), "{dump}");
}

#[test]
fn llvm_and_readelf_find_nothing_wrong() {
    let mixed = MIXED.replace("declare function in_c(i32) -> i32", "function in_c(x:i32) -> i32 {\n return x\n}");
    let linked = tinsmith::read_with_lines([source("pascal.tin", PASCAL), source("mixed.tin", &mixed)]).unwrap();
    let is_ready = is_installed("checking DWARF", ["llvm-dwarfdump", "readelf"]);
    for target in runnable_targets("checking DWARF").into_iter().filter(|_| is_ready) {
        let fixed = [Level::O0, Level::O2].map(|level| (linked.clone(), level));
        for (module, level) in fixed.into_iter().chain(seeds(2..3).map(|seed| (program(seed), Level::O3))) {
            for emit in [Emit::Object, Emit::Assembly] {
                let program = Program::build(module.clone(), &options(target, level, emit), &[], &[]);
                let verdict = Command::new("llvm-dwarfdump").arg("--verify").arg(&program.path).output().unwrap();
                let verdict = String::from_utf8_lossy(&verdict.stdout);
                assert!(verdict.ends_with("No errors.\n") && !verdict.contains("warning"), "{target}: {verdict}");
                let dump =
                    Command::new("readelf").args(["--wide", "--debug-dump"]).arg(&program.path).output().unwrap();
                assert_eq!(String::from_utf8_lossy(&dump.stderr), "", "{target} at {level:?}");
            }
        }
    }
}
