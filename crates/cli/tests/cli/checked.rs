//! `--checked`.

use crate::Folder;

const LEVELS: [&str; 4] = ["-O0", "-O1", "-O2", "-O3"];
const ABORTED: i32 = 134;

/// Prints a line, and then does an operation on line 6 whose result nothing uses. `one` is 1 when it runs.
fn program(ty: &str, left: &str, right: &str, operation: &str) -> String {
    format!(
        "export function main(count:i32) -> i32 {{
            call @puts(@greeting)
            one:{ty} = select count, 1, 0
            a = imul one, {left}
            b = imul one, {right}
            _ = {operation}
            return 0
        }}
        declare function puts(ptr) -> i32
        data greeting {{ \"hello\\x00\" }}"
    )
}

fn outcome(folder: &Folder, command: &str) -> (i32, String, String) {
    let outcome = folder.run(&format!("ulimit -c 0; {command} 2>errors || exit $?"));
    (outcome.status, outcome.stdout, String::from_utf8(folder.read("errors")).unwrap())
}

#[test]
fn every_signed_operation_is_guarded_at_every_level() {
    let failures = [
        ("i32", "2147483647", "1", "iadd a, b [no_wrap]", "signed addition overflows"),
        ("i8", "-128", "1", "isub a, b [no_wrap]", "signed subtraction overflows"),
        ("i64", "4294967296", "2147483648", "imul a, b [no_wrap]", "signed multiplication overflows"),
        ("i16", "-32768", "-1", "sdiv a, b", "signed division overflows"),
        ("i64", "-9223372036854775808", "-1", "srem a, -1", "signed remainder overflows"),
        ("i32", "1", "0", "sdiv a, b", "division by zero"),
        ("i32", "1", "0", "srem a, 0", "remainder by zero"),
        ("i32x4", "2147483647", "1", "iadd a, b [no_wrap]", "signed addition overflows"),
    ];
    for (ty, left, right, operation, message) in failures {
        let folder = Folder::new().with("main.tin", program(ty, left, right, operation));
        for level in LEVELS {
            let expected = (ABORTED, "hello\n".into(), format!("main.tin:6: error: {message}\n"));
            assert_eq!(outcome(&folder, &format!("tinsmith run --checked --verify {level} main.tin")), expected);
        }
    }
}

#[test]
fn what_fits_and_what_may_wrap_go_on() {
    for (left, operation) in
        [("2147483646", "iadd a, b [no_wrap]"), ("2147483647", "iadd a, b"), ("-2147483648", "sdiv a, b")]
    {
        let folder = Folder::new().with("main.tin", program("i32", left, "1", operation));
        for level in LEVELS {
            assert_eq!(folder.stdout(&format!("tinsmith run --checked {level} main.tin")), "hello\n");
        }
    }
}

#[test]
fn an_executable_and_the_interpreter_report_the_front_ends_own_line() {
    // The program's own `abort` is not the C library's.
    let text = "dbgfile \"sum%s.x\"\nfunction $abort() {\n@start\nret\n}\nexport function w $main(w %count) {\n@start
        call $abort()\n%big =w add %count, 2147483647\n%zero =w sub %count, 1\ndbgloc 41\n%x =w div %big, %zero\nret %x\n}";
    let folder = Folder::new().with("main.ssa", text);
    let message = "sum%s.x:41: error: division by zero\n";
    let linked = outcome(&folder, "tinsmith --checked --emit exe -o main main.ssa; ./main");
    assert_eq!(linked, (ABORTED, String::new(), message.into()));
    let (status, _, errors) = outcome(&folder, "tinsmith run --checked --interpret main.ssa");
    assert!(status == 1 && errors.starts_with(message), "{errors}");
}

#[test]
fn a_front_end_supplies_its_own_handler() {
    let handler = "declare function printf(ptr, ...) -> i32\ndeclare function exit(i32)\ndata format { \"%s %d %s\\x00\" }
        export function failed(file:ptr, line:i32, operation:ptr) {
            call @printf(@format, file, line, operation)\nstatus = iadd line, 1 [no_wrap]\ncall @exit(status)\nreturn\n}";
    let folder = Folder::new().with("main.tin", program("i32", "7", "0", "sdiv a, b")).with("handler.tin", handler);
    for flags in ["-O0", "-O2 --whole-program"] {
        let (status, output, _) = outcome(&folder, &format!("tinsmith run --checked-handler failed {flags} *.tin"));
        assert_eq!((status, &*output), (7, "hello\nmain.tin 6 division by zero"));
    }
    assert!(!folder.stdout("tinsmith --checked-handler elsewhere main.tin").contains("fprintf"));
    folder.assert_refused("tinsmith --checked-handler main main.tin", "`main` is already a function");
}

#[test]
fn only_a_proof_removes_a_guard() {
    let text = "export function count(n:i32) -> i32 {
            i:i32 = 0\njump test
        test:\nmore = icmp slt i, n\nbrnz more, body, done
        body:\ncall @work()\ni = iadd i, STEP [no_wrap]\njump test
        done:\nlow = and n, 255\nsquare = imul low, low [no_wrap]\nhalf = sdiv square, 2\nreturn half\n}
        declare function work()";
    let guards = |step| {
        let folder = Folder::new().with("count.tin", text.replace("STEP", step));
        folder.stdout("tinsmith --checked -O1 --emit ir count.tin").matches("_overflows").count()
    };
    assert_eq!((guards("1"), guards("2")), (0, 1));

    let pure = "function next(x:i32) -> i32 [pure, inline(never)] {\ny = iadd x, 2147483647 [no_wrap]\nreturn y\n}
        export function main(count:i32) -> i32 {\ncall @next(count)\nreturn 0\n}";
    assert_eq!(outcome(&Folder::new().with("pure.tin", pure), "tinsmith run --checked pure.tin").0, ABORTED);
}
