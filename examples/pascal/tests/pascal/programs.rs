//! Programs print what they should, and stop where they break a rule.

use crate::{compile, program, run};
use std::fs;
use tinsmith::interpreter::{Interpreter, Options};
use tinsmith::{Target, text};
use tinsmith_testing::runnable_targets;

const PROGRAMS: [&str; 2] = ["weather", "tour"];

#[test]
fn programs_print_their_output_on_every_target() {
    let folder = tempfile::tempdir().unwrap();
    for target in runnable_targets("the Pascal programs") {
        for name in PROGRAMS {
            for flags in [&["-O0", "-g"][..], &["-O2", "-g"], &["-O3", "--unchecked"]] {
                let outcome = run(&compile(&program(&format!("{name}.pas")), folder.path(), target, flags), target);
                let wanted = fs::read_to_string(program(&format!("{name}.out"))).unwrap();
                assert_eq!(String::from_utf8_lossy(&outcome.stdout), wanted, "{name} on {target} with {flags:?}");
                assert!(outcome.status.success());
            }
        }
    }
}

/// The interpreter stops at anything undefined. The text has CRLF and a byte-order mark, and the IR goes through `.tin`.
#[test]
fn the_ir_is_fully_defined() {
    for name in PROGRAMS {
        let source = fs::read_to_string(program(&format!("{name}.pas"))).unwrap();
        let module = tinsmith_pascal::translate(name, &format!("\u{feff}{}", source.replace('\n', "\r\n"))).unwrap();
        let module = text::parse(text::print_module(&module).as_bytes()).unwrap();
        let mut output = Vec::new();
        let options = Options { noise: 1, ..Options::default() };
        assert_eq!(Interpreter::new(&module, options, &mut output).unwrap().run_main(&[name]).unwrap(), 0);
        assert_eq!(output, fs::read(program(&format!("{name}.out"))).unwrap());
    }
}

#[test]
fn numbers_have_signs_and_exponents() {
    let source = "program P(input, output); var r: real;
        begin writeln(+1 - 3, ' ', 1 / (-r), ' ', 1.5e3, ' ', 25E-2, ' ', trunc(-2147483648.5)) end.";
    let (module, mut output) = (tinsmith_pascal::translate("p.pas", source).unwrap(), Vec::new());
    Interpreter::new(&module, Options::default(), &mut output).unwrap().run_main(&["p"]).unwrap();
    assert_eq!(String::from_utf8_lossy(&output), "-2 -inf 1500 0.25 -2147483648\n");
}

#[test]
fn a_failed_check_names_its_line_and_its_cause() {
    let cases = [
        ("i := maxint; i := i + 1", "signed addition overflows"),
        ("i := -maxint - 1; i := -i", "signed subtraction overflows"),
        ("i := 65536; i := i * i", "signed multiplication overflows"),
        ("i := 1 div i", "division by zero"),
        ("a[i + 1899] := 1", "index out of range"),
        ("y := i + 2101", "value out of range"),
        ("for y := 2100 to 2101 do", "value out of range"),
        ("i := ord(succ(true))", "value out of range"),
        ("i := trunc(1.0 / i)", "value out of range"),
        ("i := trunc(-2147483649.0)", "value out of range"),
        ("s := [i]", "set element out of range"),
        ("s := [i + 65]", "set element out of range"),
        ("p^ := 1", "nil has no target"),
        ("case i of 1: end", "no case matches"),
    ];
    let (folder, target) = (tempfile::tempdir().unwrap(), Target::default());
    let source = folder.path().join("100% wrong.pas");
    for ((statements, cause), level) in cases.iter().flat_map(|case| [(case, "-O0"), (case, "-O2")]) {
        let variables = "i: integer; y: 1900..2100; a: array[1900..2100] of integer; s: set of 1..9; p: ^integer";
        fs::write(&source, format!("program P; var {variables};\nbegin write('before');\n{statements}\nend.")).unwrap();
        let outcome = run(&compile(&source, folder.path(), target, &[level]), target);
        assert_eq!(String::from_utf8_lossy(&outcome.stderr), format!("100% wrong.pas:3: error: {cause}\n"));
        assert_eq!((&outcome.stdout[..], outcome.status.code()), (&b"before"[..], Some(1)), "{statements}");
    }
}
