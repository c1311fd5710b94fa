//! What the interpreter reports, and its C library. The file tests and generated programs cover the instructions.

use tinsmith_interp::{Interpreter, Options};
use tinsmith_ir::text::parse;

const PRELUDE: &str = r#"
source main_c = "main.c"
declare function printf(ptr, ...) -> i32
declare function malloc(i64) -> ptr
declare function free(ptr)
declare function exit(i32)
declare function puts(ptr) -> i32
declare function missing()
data text [read_only] { "text\x00" }
data decimal { "%ld \x00" }
function leak() -> ptr {
    slot local = 8
    return &local
}
"#;

/// What a `main` with this body prints, and then its status or its error.
fn run_with(options: Options, rest: &str, body: &str) -> String {
    let source = format!(
        "{PRELUDE}{rest}\nfunction main(count:i32, args:ptr) -> i32 {{\nslot buffer = 200\n{body}\nreturn 0\n}}"
    );
    let module = parse(source.as_bytes()).unwrap_or_else(|error| panic!("{error}: {}", &source[error.span.clone()]));
    let mut output = Vec::new();
    let status = Interpreter::new(&module, options, &mut output).unwrap().run_main(&["name", "first"]);
    String::from_utf8(output).unwrap() + &status.map_or_else(|error| error.to_string(), |status| format!("={status}"))
}

fn run(rest: &str, body: &str) -> String {
    run_with(Options { fuel: Some(100_000), ..Options::default() }, rest, body)
}

#[test]
fn undefined_behaviour_is_reported() {
    for (body, expected) in [
        ("x:i32 = load &buffer+197", "out-of-bounds access: 4 bytes at offset 197 of stack memory, which has 200"),
        ("x:i8 = load @text-1", "out-of-bounds access: 1 bytes at offset -1 of `text`, which has 5"),
        ("x:i8 = load 0", "out-of-bounds access: no object is at the address 0x0"),
        ("atomic_store release &buffer+2, count", "an atomic access of 4 bytes is not aligned"),
        ("fill &buffer+1, 0, 200", "out-of-bounds access: 200 bytes at offset 1 of stack memory, which has 200"),
        ("store @text, count", "a write to `text`, which is read-only"),
        ("p = call @leak()\nstore p, count", "use of stack memory after its function has returned"),
        (
            "p = call @leak()\njump l(5000)\nl(n:i32):\ncall @leak()\nm = isub n, 1\nbrnz m, l(m), e\ne:\nstore p, m",
            "use of memory that was freed, or whose function has returned",
        ),
        ("p = call @malloc(4)\ncall @free(p)\nstore p, count", "use of memory after it was freed"),
        ("p = call @malloc(4)\ncall @free(p)\ncall @free(p)", "the address was freed already"),
        ("p = call @malloc(1)\nstore p, 1:i8\ncall @puts(p)", "out-of-bounds access: 2 bytes at offset 0 of heap"),
        ("copy &buffer, &buffer+1, 2", "a copy of 2 bytes between spans that overlap"),
        ("x = imul count, 0x40000000 [no_wrap]", "an operation marked `no_wrap` overflows"),
        ("x = srem count, 0", "division by zero"),
        ("x:i8 = sdiv -128, -1", "signed division overflows"),
        ("call @missing()", "`missing` is not defined"),
        ("call_indirect @text(): ()", "a call of the address"),
        ("call @printf(@decimal)", "the format needs more arguments"),
        ("p = alloca -1", "the program is over the interpreter's limit on the stack"),
        ("jump l\nl:\nbrnz count, l, e\ne:", "the program ran out of fuel"),
    ] {
        let report = run("", body);
        assert!(report.starts_with(expected), "{body}: {report}");
    }
}

#[test]
fn a_trap_shows_its_callers_and_their_places() {
    let report = run("function inner() {\ntrap [at(main_c, 3, 5)]\n}", "call @inner() [at(main_c, 9)]");
    let expected = "the program ran `trap`
    in `inner` at main.c:3:5: trap
    in `main` at main.c:9: call @inner()";
    assert_eq!(report, expected);
}

#[test]
fn deep_recursion_needs_no_stack_of_ours() {
    let down = "function down(n:i32) -> i32 {\nbrnz n, more, done\nmore:\nm = isub n, 1\nr = call @down(m)\ns = iadd r, 1\nreturn s\ndone:\nreturn 0\n}";
    assert_eq!(run_with(Options::default(), down, "n = call @down(300000)\ncall @exit(n)"), "=300000");
}

#[test]
fn noise_shows_what_is_unspecified() {
    for value in [
        "x:i64 = load &buffer",
        "x:i64 = bitcast &buffer",
        "f:f64 = fdiv 0.0, 0.0\nx:i64 = bitcast f",
        "x:i64 = float_to_sint 1e30:f64",
    ] {
        let body = format!("{value}\ncall @printf(@decimal, x)");
        let [one, again, other] = [1, 1, 2].map(|noise| run_with(Options { noise, ..Options::default() }, "", &body));
        assert!(one == again && one != other, "{value}");
    }
}

#[test]
fn printf_converts_as_c_does() {
    for (template, args, expected) in [
        ("%d|%5u|%-4x|%04X|%#o|%#x", "-1:i32, 7:i32, 255:i32, 171:i32, 8:i32, 0:i32", "-1|    7|ff  |00AB|010|0"),
        ("%hhd|%hu|%lld|%+.3d|% d|%.0d|", "255:i32, -1:i32, -5:i64, 7:i32, 7:i32, 0:i32", "-1|65535|-5|+007| 7||"),
        ("%c%%|%6s|%.2s|%*d|%p", "65:i32, @text, @text, -3:i32, 1:i32, 0:ptr", "A%|  text|te|1  |(nil)"),
        ("%f|%.0f|%08.2f|%#.0f", "1.5:f64, 2.5:f64, -3.14159:f64, 1.0:f64", "1.500000|2|-0003.14|1."),
        (
            "%e|%.1E|%g|%g|%g",
            "0.0:f64, 12345.0:f64, 1e5:f64, 1e6:f64, 1e-5:f64",
            "0.000000e+00|1.2E+04|100000|1e+06|1e-05",
        ),
        ("%g|%.3g|%#g|%05f", "0.0001:f64, 999.9:f64, 1.0:f64, 1e999:f64", "0.0001|1e+03|1.00000|  inf"),
        (
            "%a|%a|%.1A|%a",
            "1.0:f64, -0.1:f64, 1.99:f64, 5e-324:f64",
            "0x1p+0|-0x1.999999999999ap-4|0X2.0P+0|0x0.0000000000001p-1022",
        ),
    ] {
        let printed = run(&format!("data format {{ \"{template}\\x00\" }}"), &format!("call @printf(@format, {args})"));
        assert_eq!(printed, format!("{expected}=0"));
    }
}

#[test]
fn strings_sorting_and_maths_work() {
    let rest = r#"
        declare function snprintf(ptr, i64, ptr, ...) -> i32
        declare function strcat(ptr, ptr) -> ptr
        declare function strrchr(ptr, i32) -> ptr
        declare function strncmp(ptr, ptr, i64) -> i32
        declare function qsort(ptr, i64, i64, ptr)
        declare function powf(f32, f32) -> f32
        function compare(a:ptr, b:ptr) -> i32 {
            order = call @strncmp(a, b, 1)
            return order
        }"#;
    let body = "power = call @powf(2, 10)
        number:i64 = float_to_sint power
        length = call @snprintf(&buffer, 4, @decimal, number)
        call @strcat(&buffer, @text)
        call @puts(&buffer)
        call @qsort(&buffer, 7, 1, @compare)
        call @puts(&buffer)
        last = call @strrchr(&buffer, 116)
        call @puts(last)
        call @exit(length)";
    assert_eq!(run(rest, body), "102text\n012ettx\ntx\n=5");
}

#[test]
fn a_program_starts_jumps_and_ends_as_in_c() {
    let rest = r#"
        declare function atexit(ptr) -> i32
        declare function setjmp(ptr) -> i32
        declare function longjmp(ptr, i32)
        declare function pthread_create(ptr, ptr, ptr, ptr) -> i32
        data counter [thread_local] { i64 1 }
        data first [section(".init_array")] { ptr @count }
        data last [section(".fini_array")] { ptr @count }
        function count() {
            address = thread_addr @counter
            old:i64 = load address
            call @printf(@decimal, old)
            new = iadd old, 1
            store address, new
            return
        }
        function leave(context:ptr) {
            call @longjmp(context, 7)
            trap
        }"#;
    let body = "call @atexit(@count)
        call @pthread_create(&buffer, 0, @count, 0)
        arg:ptr = load args+8
        call @puts(arg)
        code = call @setjmp(&buffer)
        brnz code, done, again
    again:
        call @leave(&buffer)
        trap
    done:
        call @exit(code)";
    assert_eq!(run(rest, body), "1 1 first\n2 3 =7");
}
