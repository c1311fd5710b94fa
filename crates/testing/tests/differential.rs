//! Every level agrees with the interpreter, on generated programs and on the files in `tests/ir`.

use std::fs;
use tinsmith::{Emit, Level, Target, text};
use tinsmith_testing::{Behaviour, Checker, Trial, Way, file_trial, generate, runnable_targets};

/// Checks the trials for each target.
fn assert_all_pass<Trials: Iterator<Item = Trial>>(test: &str, trials: impl Fn(Target) -> Trials) {
    for target in runnable_targets(test) {
        Checker::assert_all_pass(target, trials(target).collect());
    }
}

#[test]
fn generated_programs_agree() {
    assert_all_pass("generated programs", |target| {
        (0..100).map(move |seed| Trial::of_seed(seed, target, Emit::Object).unwrap())
    });
}

#[test]
fn generated_programs_agree_through_assembly() {
    assert_all_pass("generated programs through assembly", |target| {
        (100..110).map(move |seed| Trial::of_seed(seed, target, Emit::Assembly).unwrap())
    });
}

#[test]
fn files_do_what_they_say() {
    assert_all_pass("the file tests", |target| {
        fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/ir")).unwrap().map(move |entry| {
            let path = entry.unwrap().path();
            let name = format!("tests/ir/{}", path.file_name().unwrap().display());
            file_trial(&name, &fs::read_to_string(path).unwrap(), target).unwrap_or_else(|error| panic!("{error}"))
        })
    });
}

#[test]
fn branches_reach_across_a_mebibyte() {
    // Each branch is taken once, and not taken once.
    let filler = "copy &to, &from, 120\ncount = iadd count, 1\n".repeat(22_000);
    let source = format!(
        "export function main() -> i32 {{\nslot from = 120\nslot to = 120\ncount:i32 = 0\nround:i32 = 0\njump top\n\
         top:\nbrnz round, body, bottom\nbody:\n{filler}jump bottom\n\
         bottom:\nround = iadd round, 1\nagain = icmp ult round, 2\nbrnz again, top, done\ndone:\nreturn count\n}}"
    );
    assert_all_pass("far branches", |target| {
        let way = |emit| Way(tinsmith::Options { target, emit, level: Level::O0, ..Default::default() });
        let (module, ways) = (text::parse(source.as_bytes()).unwrap(), [Emit::Object, Emit::Assembly].map(way));
        assert!(ways[0].compile(module.clone()).unwrap().len() > 1 << 20, "{target}");
        std::iter::once(Trial::against_interpreter("far".into(), module, ways.into()).unwrap())
    });
}

#[test]
fn a_file_that_says_something_false_fails() {
    let function = "export function next(x:i8) -> i8 {\ny = iadd x, 1\nreturn y\n}\n// run: next(127) -> -128\n";
    assert!(file_trial("true", function, Target::default()).is_ok());
    for claim in [
        "run: next(1) -> 3",
        "run: next() -> 1",
        "prints: 2",
        "check: ir -O1 next lacks iadd",
        "check: amd64_sysv -O1 next has div",
    ] {
        assert!(file_trial("false", &format!("{function}// {claim}"), Target::default()).is_err(), "{claim}");
    }
}

#[test]
fn crashes_hangs_and_link_errors_are_told_apart_within_one_batch() {
    let native = Way(tinsmith::Options { emit: Emit::Object, ..Default::default() });
    let programs = [
        ("trap", Some("dies of signal")),
        ("return 0", None),
        ("jump spin\nspin:\njump spin", Some("hangs")),
        ("return 3", Some("prints \"\" and exits with 3")),
        ("call @exit(0)\ntrap", None),
        ("call @nowhere(0)\ntrap", Some("does not link")),
    ];
    let trial = |(body, _): &(&str, _)| {
        let source = format!(
            "declare function exit(i32)\ndeclare function nowhere(i32)\nexport function main() -> i32 {{\n{body}\n}}"
        );
        let (module, expected) =
            (text::parse(source.as_bytes()).unwrap(), Behaviour { output: String::new(), status: Ok(0) });
        Trial { name: body.to_string(), module, expected, ways: vec![native.clone()] }
    };
    let failures = Checker::new(Target::default()).unwrap().check(programs.iter().map(trial).collect()).unwrap();
    for (body, expected) in programs {
        let found = failures.iter().find(|failure| failure.name == body).map(|failure| failure.actual.to_string());
        assert!(
            found.is_some() == expected.is_some()
                && found.iter().zip(expected).all(|(found, expected)| found.starts_with(expected)),
            "{body}: {found:?}"
        );
    }
}

#[test]
fn a_wrong_operation_changes_most_checksums() {
    let is_noticed = |seed: &u64| {
        let (right, printed) =
            (tinsmith_testing::reference_behaviour(&generate(*seed)), text::print_module(&generate(*seed)));
        let wrong = text::parse(printed.replace(" sext ", " zext ").as_bytes()).unwrap();
        tinsmith_testing::reference_behaviour(&wrong) != right
    };
    assert!((0..50).filter(is_noticed).count() > 40);
}
