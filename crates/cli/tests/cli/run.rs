//! `tinsmith run`.

use crate::Folder;

fn run(text: &str, arguments: &str) -> (i32, String) {
    let folder = Folder::new().with("main.tin", text);
    let [unoptimized, optimized] = ["-O0", "-O2"].map(|level| {
        let outcome = folder.run(&format!("GREETING=hello tinsmith run {level} main.tin {arguments} || exit $?"));
        (outcome.status, outcome.stdout)
    });
    assert_eq!(unoptimized, optimized);
    optimized
}

#[test]
fn runs_the_examples() {
    let folder = Folder::new();
    assert!(folder.stdout("tinsmith run $EXAMPLES/hello.ssa").ends_with("fibonacci(30) = 832040\n"));
    assert_eq!(folder.stdout("tinsmith run $EXAMPLES/primes.tin"), "78498 primes below 1000000\n");
}

#[test]
fn works_under_a_limit_on_memory() {
    let folder = Folder::new();
    for limit in ["-d 16000", "-v 64000"] {
        assert!(folder.stdout(&format!("ulimit {limit}; tinsmith next.ssa")).contains("next:"));
        assert!(folder.stdout(&format!("ulimit {limit}; tinsmith run $EXAMPLES/hello.ssa")).ends_with("832040\n"));
    }
}

#[test]
fn typeless_values_are_built_in() {
    let text = "
        declare operation typeless.from_float(f64) -> i128
        declare operation typeless.to_int(i128) -> i128
        declare operation typeless.as_int(i128) -> i64
        export function main() -> i32 {
            float = dialect typeless.from_float(7.9)
            int = dialect typeless.to_int(float)
            wide = dialect typeless.as_int(int)
            status:i32 = trunc wide
            return status
        }";
    assert_eq!([run(text, "").0, run(text, "--interpret").0], [7, 7]);
}

#[test]
fn the_interpreter_points_to_the_input_where_a_front_end_gives_no_location() {
    let folder = Folder::new()
        .with("main.ssa", "export function w $main() {\n@start\n\n call $stop()\n ret 0\n}")
        .with("stop.tin", "// Stops.\nexport function stop() {\n    trap\n}");
    let stderr = folder.run("tinsmith run --interpret main.ssa stop.tin").stderr;
    assert!(stderr.contains("in `stop` at stop.tin:3: trap\n    in `main` at main.ssa:4: call"), "{stderr}");
}

#[test]
fn the_interpreter_runs_a_program_or_says_where_it_stops() {
    let text = "dbgfile \"main.x\"\ndata $format = { b \"%d\", b 0 }
        export function w $main(w %count) {\n@start
            call $printf(l $format, ..., w %count)\ndbgloc 4, 2\n%count =w sub %count, 1\n%x =w div 12, %count\nret %x\n}";
    let folder = Folder::new().with("main.ssa", text);
    let outcome = folder.run("tinsmith run --interpret main.ssa -- a b");
    assert_eq!((outcome.status, &*outcome.stdout), (6, "3"));
    let outcome = folder.run("tinsmith run --interpret main.ssa");
    assert_eq!((outcome.status, &*outcome.stdout), (1, "1"));
    assert!(outcome.stderr.starts_with("error: division by zero\n    in `main` at main.x:4:2"), "{outcome:?}");
}

#[test]
fn main_gets_its_arguments_and_gives_the_status() {
    let text = r#"
        declare function printf(ptr, ...) -> i32
        declare function getenv(ptr) -> ptr
        declare function cbrt(f64) -> f64
        declare symbol environ
        data format { "%s %s %p %s %d %g\x00" }
        data name { "GREETING\x00" }
        export function main(count:i32, words:ptr, environment:ptr) -> i32 {
            first:ptr = load words
            last:ptr = load words+16
            end:ptr = load words+24
            greeting = call @getenv(@name)
            global:ptr = load @environ
            same = icmp eq global, environment
            root = call @cbrt(8.0)
            call @printf(@format, first, last, end, greeting, same, root)
            return count
        }"#;
    assert_eq!(run(text, "-lm -- -O1 --help"), (3, "main.tin --help (nil) hello 1 2".into()));
}

#[test]
fn constructors_and_destructors_run_in_order() {
    let mut text = String::from("declare function putchar(i32) -> i32\ndeclare function atexit(ptr) -> i32\n");
    let sections = [".fini_array.9", ".init_array", ".fini_array", ".init_array.10", ".init_array.9", ".preinit_array"];
    for (letter, section) in "hdgcba".bytes().zip(sections) {
        text += &format!("function print{letter}() {{\ncall @putchar({letter})\nreturn\n}}\n");
        text += &format!("data entry{letter} [section(\"{section}\")] {{ ptr @print{letter} }}\n");
    }
    text += "function handler() {\ncall @putchar(102)\nreturn\n}\n";
    text += "export function main() -> i32 {\ncall @atexit(@handler)\ncall @putchar(101)\nreturn 0\n}";
    assert_eq!(run(&text, ""), (0, "abcdefgh".into()));
}

#[test]
fn each_thread_has_its_own_data() {
    let text = r#"
        thread data $counter = align 8192 { w 40, l $format }
        thread data $zeros = { z 100000 }
        data $key = { w 0 }
        data $format = { b "%d %d %d %d;", b 0 }
        function $report() {
        @start
            %count =w loadw thread $counter
            %field =l add thread $counter, 4
            %format =l loadl %field
            %zero =w loadw thread $zeros
            %misaligned =l and thread $counter, 8191
            %error =w loadw thread $errno
            call $printf(l %format, ..., w %count, w %zero, w %misaligned, w %error)
            ret
        }
        function $work(l %step) {
        @start
            call $report()
            %count =w loadw thread $counter
            %count =w add %count, %step
            storew %count, thread $counter
            storew %step, thread $zeros
            call $close(w -1)
            %key =w loadw $key
            call $pthread_setspecific(w %key, l 1)
            ret
        }
        function $spawn(l %step) {
        @start
            %handle =l alloc8 8
            call $pthread_create(l %handle, l 0, l $work, l %step)
            %thread =l loadl %handle
            call $pthread_join(l %thread, l 0)
            ret
        }
        export function w $main() {
        @start
            call $pthread_key_create(l $key, l $report)
            call $work(l 1)
            call $spawn(l 2)
            call $spawn(l 3)
            call $report()
            ret 0
        }"#;
    let output = Folder::new().with("main.ssa", text).stdout("tinsmith run main.ssa");
    assert_eq!(output, "40 0 0 0;40 0 0 0;42 2 0 9;40 0 0 0;43 3 0 9;41 1 0 9;");
}

#[test]
fn reaches_the_libraries_that_it_is_given() {
    let library = "int answer = 30; __thread int own = 10; int two(void) { return 2; }";
    let text = "data $table = { l $two }
        export function w $main() {\n@start
            %a =w loadw $answer\n%b =w loadw thread $own\n%f =l loadl $table\n%c =w call %f()
            %same =w ceql %f, $two\n%a =w add %a, %b\n%a =w add %a, %c\n%a =w mul %a, %same\nret %a\n}";
    let folder = Folder::new().with("extra.c", library).with("main.ssa", text);
    folder.stdout("cc -shared -fPIC -o libextra.so extra.c");
    assert_eq!(folder.run("LD_LIBRARY_PATH=. tinsmith run -lextra main.ssa").status, 42);
    assert_eq!(folder.run("tinsmith run main.ssa -l ./libextra.so -l pthread").status, 42);
    folder.assert_refused("tinsmith run main.ssa", "no input or library defines `two`, `answer`, `own`");
    folder.assert_refused("tinsmith run -lmissing main.ssa", "cannot load the library `missing`: libmissing.so: ");
}

#[test]
fn a_section_has_a_start_and_a_stop() {
    let text = "section \"table\" \"a\" data $a = { l 1 }\nsection \"table\" \"a\" data $b = { l 2, l 3 }
        export function w $main() {\n@start\n%size =l sub $__stop_table, $__start_table\nret %size\n}";
    assert_eq!(Folder::new().with("main.ssa", text).run("tinsmith run main.ssa").status, 24);
}

#[test]
fn no_page_is_writable_and_executable() {
    let text = r#"
        declare function system(ptr) -> i32
        data command { "cut -d' ' -f2 /proc/$PPID/maps | grep x | sort -u\x00" }
        export function main() -> i32 {
            call @system(@command)
            return 0
        }"#;
    let (status, permissions) = run(text, "");
    assert!(status == 0 && permissions.contains("r-xp") && !permissions.contains('w'), "{permissions}");

    const SEGMENTATION_FAULT: i32 = 128 + 11;
    let write_to = |name| format!("export function main() -> i32 {{\nstore @{name}, 0:i8 [volatile]\nreturn 0\n}}\n");
    assert_eq!(run(&write_to("main"), "").0, SEGMENTATION_FAULT);
    assert_eq!(run(&(write_to("table") + "data table [read_only] { ptr @main }"), "").0, SEGMENTATION_FAULT);
}

#[test]
fn what_cannot_run_is_a_clear_error() {
    let folder = Folder::new();
    folder.assert_refused("tinsmith run next.ssa", "exports no function `main`");
    for (text, wanted) in [
        ("export data $main = { w 0 }", "exports no function `main`"),
        ("export data $x = { b $x }", "the address of `x` does not fit"),
        ("section \"s\" \"awx\" data $x = { b 0 }", "`s` is both writable and executable"),
        ("export function l $main() {\n@start\nret thread $puts\n}", "`puts` is thread-local in some uses"),
    ] {
        folder.assert_refused(&format!("tinsmith run <<'END'\n{text}\nEND"), wanted);
    }
}
