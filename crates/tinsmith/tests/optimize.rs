//! What the optimizer's entry points report, and what they leave behind.

use tinsmith::{Error, FunctionId, Level, Module, Options, Source, Target, compile, optimize, optimize_function, text};

const FOLDABLE: &str = "export function w $f(w %x) {\n@start\n%a =w add 10, 20\n%b =w mul %a, %x\nret %b\n}";

fn read(source: &str) -> Module {
    tinsmith::read([Source::new("test.ssa", source)]).unwrap()
}

#[test]
fn only_a_run_that_changes_something_says_so() {
    type Run = fn(&mut Module, Level) -> Result<bool, Error>;
    let runs: [Run; 2] = [optimize, |module, level| optimize_function(module, FunctionId(0), level)];
    for run in runs {
        for level in [Level::O1, Level::O2, Level::O3] {
            let mut module = read(FOLDABLE);
            assert!(!run(&mut module, Level::O0).unwrap());
            assert_eq!(text::print_module(&module), text::print_module(&read(FOLDABLE)));
            assert!(run(&mut module, level).unwrap(), "{level:?}");
            let optimized = text::print_module(&module);
            assert!(!run(&mut module, level).unwrap(), "{level:?}");
            assert_eq!(text::print_module(&module), optimized);
        }
    }
}

#[test]
fn dropping_a_definition_is_a_change() {
    let mut module = read("data $unused = { w 1 }");
    assert!(optimize(&mut module, Level::O1).unwrap());
    assert!(!optimize(&mut module, Level::O1).unwrap());
}

#[test]
fn inlined_code_that_folds_away_leaves_no_locations() {
    let mut source = "dbgfile \"a.c\"\nfunction w $f0(w %x) {\n@start\ndbgloc 1\n%y =w add %x, 1\nret %y\n}".to_owned();
    for depth in 1..=12 {
        let (linkage, call) = (if depth == 12 { "export" } else { "" }, format!("%x =w call $f{}(w %x)", depth - 1));
        source += &format!("\n{linkage} function w $f{depth}(w %x) {{\n@start\ndbgloc 2\n{call}\n{call}\nret %x\n}}");
    }
    let mut module = read(&source);
    optimize(&mut module, Level::O2).unwrap();
    let function = module.functions.last().unwrap();
    assert!((1..=function.value_count()).contains(&function.locations.len()), "{}", function.locations.len());
}

#[test]
fn copies_of_huge_arguments_meet_the_frame_limit_and_not_the_verifier() {
    let passing = |args: &str| {
        let source =
            format!("type :t = {{ b 600000000 }}\nexport function $f(l %p) {{\n@start\ncall $g({args})\nret\n}}");
        compile(read(&source), &Options { target: Target::Arm64, verify: true, ..Options::default() })
    };
    passing(":t %p, :t %p").unwrap();
    let error = passing(":t %p, :t %p, :t %p, :t %p").unwrap_err().to_string();
    assert!(error.contains("bytes of stack"), "{error}");
}

#[test]
fn the_web_refuses_pointers_that_optimizing_has_widened() {
    let for_web = |stored: &str| {
        let source = format!("export function set(p:ptr, x:{stored}) {{\nstore p, x\nreturn\n}}");
        let (mut module, mut linked) = (tinsmith::text::parse(source.as_bytes()).unwrap(), tinsmith::Module::new());
        optimize(&mut module, Level::O2).unwrap();
        linked.link(module).unwrap();
        compile(linked, &Options { target: Target::Wasm32, ..Options::default() })
    };
    for_web("i32").unwrap();
    assert!(for_web("ptr").unwrap_err().to_string().contains("`ptr` 8 bytes wide"));
}

#[test]
fn a_function_that_loses_its_last_call_is_neither_counted_nor_shown_as_assembly() {
    let source = |condition: &str| {
        format!(
            "function square(x:i32) -> i32 [inline(never)] {{\ny = imul x, x\nreturn y\n}}
             function decide() -> i32 {{\nreturn {condition}\n}}
             export function f(x:i32) -> i32 {{\nc = call @decide()\nbrnz c, call_it, done
             call_it:\ny = call @square(x)\nreturn y\ndone:\nreturn x\n}}"
        )
    };
    let options = Options { statistics: true, dump: "R".into(), ..Options::default() };
    let seen = |source: &str, options: &Options| compile(text::parse(source.as_bytes()).unwrap(), options).unwrap();
    let (dropped, alone) =
        (seen(&source("0"), &options), seen("export function f(x:i32) -> i32 {\nreturn x\n}", &options));
    assert_eq!((dropped.statistics, dropped.dumps), (alone.statistics, alone.dumps));

    let for_page = Options { emit: tinsmith::Emit::Html, ..Options::default() };
    let page = |condition| String::from_utf8(seen(&source(condition), &for_page).bytes).unwrap();
    assert_eq!(["0", "1"].map(|condition| page(condition).matches(r#""name":"assembly""#).count()), [1, 2]);
}
