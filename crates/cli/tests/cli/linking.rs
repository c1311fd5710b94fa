//! The output works with the system's linker, unwinder and debugger, in every form.

use crate::Folder;
use std::path::Path;
use std::process::Command;
use tinsmith::Target;
use tinsmith_target_testing::is_installed;
use tinsmith_testing::{Toolchain, runnable_targets};

/// The flags for each form of output, each ending in a file that starts with `out.`.
const FORMS: [&str; 3] = ["-o out.o", "-o out.s", "--syntax intel -o out.s"];

/// Compiles `main.ssa` in each form at two levels, and checks what a script then prints.
#[track_caller]
fn assert_each_form(folder: &Folder, flags: &str, script: &str, wanted: &str) {
    assert_forms(folder, &FORMS, flags, script, wanted);
}

/// Shell commands after which `cc` is that of `$target`, with these flags, and `run` starts programs.
pub fn prelude(target: Target, flags: &str) -> String {
    let words = |command: Command| {
        let words = std::iter::once(command.get_program()).chain(command.get_args());
        words.map(|word| format!("{} ", word.display())).collect::<String>()
    };
    let toolchain = Toolchain::of(target);
    let (compiler, launcher) = (words(toolchain.compiler()), words(toolchain.launcher(&[], Path::new(""))));
    format!("target={target}; cc() {{ command {compiler} \"$@\" {flags}; }}; run() {{ {launcher} \"$@\"; }}")
}

/// As [`assert_each_form`], on each target and after its [`prelude`].
#[track_caller]
fn assert_each_target(folder: &Folder, flags: &str, script: &str, wanted: &str) {
    for target in runnable_targets("linking") {
        // GNU ld 2.40 takes a local-exec access on RISC-V for a relocation of the text, in GCC's code too.
        let excuse = if target == Target::Rv64 && !flags.contains("--pic") { "-Wl,-z,notext" } else { "" };
        let script = format!("{}; {script}", prelude(target, excuse));
        assert_forms(
            folder,
            if target == Target::X64 { &FORMS } else { &FORMS[..2] },
            &format!("-t {target} {flags}"),
            &script,
            wanted,
        );
    }
}

#[track_caller]
fn assert_forms(folder: &Folder, forms: &[&str], flags: &str, script: &str, wanted: &str) {
    for (form, level) in forms.iter().flat_map(|form| [(form, "-O0"), (form, "-O2")]) {
        let script = format!("rm -f out.*; tinsmith {level} {flags} {form} main.ssa; {script}");
        assert_eq!(folder.stdout(&script), wanted, "{script}");
    }
}

/// Uses functions, data and thread-local data: its own, exported or not, and another module's.
const USES_EVERYTHING: &str = "
    data $private = { w 1 }
    export data $public = { w 2 }
    export common data $merged = align 4 { z 4 }
    thread data $.Lprivate_thread = { w 4 }
    export thread data $public_thread = { w 8 }
    data $table = { l $foreign, l $get }
    export function w $get(l %address) {
    @start
        %value =w loadw %address
        storew 0, %address
        ret %value
    }
    export function w $total() {
    @start
        %second =l add $table, 8
        %get =l loadl %second
        %foreign =l loadl $table
        %a =w call %get(l $private)
        %b =w call $get(l $public)
        %c =w call $get(l thread $.Lprivate_thread)
        %d =w call $get(l thread $public_thread)
        %e =w call $get(l %foreign)
        %f =w call $get(l extern thread $foreign_thread)
        %g =w call $get(l $merged)
        %h =w call $abs(w -128)
        %a =w add %a, %b\n%a =w add %a, %c\n%a =w add %a, %d\n%a =w add %a, %e
        %a =w add %a, %f\n%a =w add %a, %g\n%a =w add %a, %h
        ret %a
    }";

const HOST: &str = r#"
    #include <dlfcn.h>
    #include <pthread.h>
    #include <stdio.h>
    int foreign = 16, merged = 64;
    __thread int foreign_thread = 32;
    void *print(void *total) { printf("%d ", ((int (*)(void))total)()); return 0; }
    int main(int count, char **words) {
        void *total = dlsym(dlopen(words[1], RTLD_NOW), "total");
        pthread_t thread;
        print(total);
        print(total);
        pthread_create(&thread, 0, print, total);
        return pthread_join(thread, 0);
    }"#;

const CC: &str = "cc -Wa,--fatal-warnings -Wl,--fatal-warnings,-z,text -rdynamic";

#[test]
fn links_as_a_position_independent_executable() {
    let folder = Folder::new().with("main.ssa", USES_EVERYTHING).with("host.c", HOST);
    let script = format!("{CC} -pie host.c out.*; run ./a.out; readelf -lW a.out | grep -c 'GNU_STACK.* RW '");
    assert_each_target(&folder, "", &script, "255 128 172 1\n");
    assert_each_target(&folder, "--pic", &script, "255 128 172 1\n");
}

#[test]
fn links_as_a_shared_object_that_loads_late() {
    let folder = Folder::new().with("main.ssa", USES_EVERYTHING).with("host.c", HOST);
    let script = format!("{CC} host.c; {CC} -shared -o lib.so out.*; run ./a.out ./lib.so");
    assert_each_target(&folder, "--pic", &script, "255 128 172 ");
}

#[test]
fn links_into_a_static_program_with_data_above_two_gibibytes() {
    let main = "export function w $main() {\n@start\n%x =w loadw $far\nret %x\n}";
    let start = ".globl _start, far\n_start: call main; mov %eax, %edi; mov $60, %eax; syscall\n.data\nfar: .long 7\n";
    let folder = Folder::new().with("main.ssa", main).with("start.s", start);
    let flags = "-static -nostdlib -Wl,-z,noexecstack,-Ttext=0x8000000,-Tdata=0x80000000";
    assert_each_form(&folder, "", &format!("cc {flags} start.s out.*; ./a.out || echo $?"), "7\n");
}

/// A `main` that hands `$catcher` a function which leads to `$thrower`.
fn frames_to_unwind() -> String {
    // Enough values live across the call to use every saved register, an early exit, and a frame of varying size.
    let loads: String = (0..8).map(|index| format!("%v{index} =l call $plus_one(l {index})\n")).collect();
    let sums: String = (0..8).map(|index| format!("%sum =l xor %sum, %v{index}\n")).collect();
    let function = |name, allocation, callee| {
        format!(
            "export function l ${name}(l %n) {{\n@start\njnz %n, @more, @early\n@early\nret 0\n@more\n{loads}\
             %room =l alloc16 {allocation}\n%sum =l call ${callee}(l %n, l %room)\n{sums}ret %sum\n}}\n"
        )
    };
    let main = "export function w $main() {\n@start\ncall $catcher(l $outer)\nret 0\n}\n";
    function("inner", "%n", "thrower") + &function("outer", "16", "inner") + main
}

#[test]
fn ending_a_thread_unwinds_every_kind_of_frame() {
    let large_and_variadic = "
        export function l $thrower(l %n, ...) {
        @start
            %list =l alloc8 70000
            vastart %list
            %n =l call $leave(l %list)
            ret %n
        }";
    let host = r#"
        #include <pthread.h>
        #include <stdio.h>
        __attribute__((noipa)) long plus_one(long x) { return x + 1; }
        long leave(void) { pthread_exit(0); }
        static inline void print(long *number) { printf("%ld ", *number); }
        #define KEEP(name, number) __attribute__((cleanup(print))) long name = plus_one(number)
        void catcher(long (*outer)(long)) { KEEP(a, 10); KEEP(b, 20); KEEP(c, 30); KEEP(d, 40); outer(100); }"#;
    let folder = Folder::new().with("main.ssa", frames_to_unwind() + large_and_variadic).with("host.c", host);
    for flags in ["", "--omit-frame-pointer"] {
        assert_each_target(&folder, flags, &format!("{CC} -O2 -fexceptions host.c out.*; run ./a.out"), "41 31 21 11 ");
    }
}

#[test]
fn frame_records_form_a_chain() {
    let host = r#"
        #define _GNU_SOURCE
        #include <dlfcn.h>
        #include <stdio.h>
        #include <stdlib.h>
        #if defined __x86_64__
        #define PASS_FRAME_POINTER "mov %rbp, %rdi; jmp report"
        #elif defined __aarch64__
        #define PASS_FRAME_POINTER "mov x0, x29; b report"
        #else
        #define PASS_FRAME_POINTER "mv a0, s0; j report"
        #endif
        __asm__(".text; .globl thrower; thrower: " PASS_FRAME_POINTER);
        long plus_one(long x) { return x + 1; }
        void catcher(long (*outer)(long)) { outer(100); }
        __attribute__((used)) static void report(void **record) {
            Dl_info caller;
            for (int depth = 0; depth < 2 && dladdr(record[1], &caller); depth++, record = record[0])
                printf("%s ", caller.dli_sname);
            exit(0);
        }"#;
    let folder = Folder::new().with("main.ssa", frames_to_unwind()).with("host.c", host);
    assert_each_target(&folder, "", &format!("{CC} host.c out.*; run ./a.out"), "outer catcher ");
}

#[test]
fn an_exception_passes_through_and_finds_its_registers() {
    if !is_installed("a C++ exception", ["c++"]) {
        return;
    }
    let host = r#"
        #include <cstdio>
        extern "C" __attribute__((noipa)) long plus_one(long x) { return x + 1; }
        extern "C" long thrower(long n) { throw n; }
        extern "C" void catcher(long (*outer)(long)) {
            long a = plus_one(10), b = plus_one(20), c = plus_one(30), d = plus_one(40), e = plus_one(50);
            try { outer(100); } catch (long n) { printf("%ld %ld %ld %ld %ld %ld", n, a, b, c, d, e); }
        }"#;
    let folder = Folder::new().with("main.ssa", frames_to_unwind()).with("host.cc", host);
    folder.stdout("c++ -O2 -shared -fPIC -o host.so host.cc");
    let wanted = "100 11 21 31 41 51";
    for flags in ["", "--omit-frame-pointer"] {
        assert_each_form(&folder, flags, &format!("{CC} out.* ./host.so; ./a.out"), wanted);
        assert_eq!(folder.stdout(&format!("tinsmith run {flags} -l ./host.so main.ssa")), wanted);
    }
}

#[test]
fn lines_reach_the_debugger() {
    if !is_installed("line numbers in GDB", ["gdb"]) {
        return;
    }
    let text = r#"
        dbgfile "first \"file\".x"
        section ".text.apart" export function w $inner() {
        @start
            dbgloc 7, 3
            call $getpid()
            dbgloc 9
            call $abort()
            ret 0
        }
        dbgfile "/source/second.x"
        data $target = { l $inner }
        export function w $main() {
        @start
            dbgloc 20, 1
            call $getpid(l $target)
            dbgloc 22, 1
            %function =l loadl $target
            call %function()
            dbgloc 24, 1
            ret 0
        }"#;
    let folder = Folder::new().with("main.ssa", text);
    let script = format!(
        "{CC} out.*
        gdb -nx -batch -ex run -ex backtrace a.out 2>&1 | grep -oE '(inner|main) \\(\\) at .*'
        objdump -d a.out | awk '/call.*<(abort|getpid)@plt>/ {{ print $1 }}' | tr -d : | addr2line -s -e a.out | sort"
    );
    let wanted = "inner () at first \"file\".x:9\nmain () at /source/second.x:22\n\
                  first \"file\".x:7\nfirst \"file\".x:9\nsecond.x:20\n";
    assert_each_form(&folder, "", &script, wanted);

    // Hare's reader skips every row that is not a copy.
    let copied = "awk '/Line by/ { line = $NF } /Copy/ { print line }' | grep -xE '7|9|20|22' | sort -nu";
    assert_each_form(&folder, "", &format!("{CC} out.*; readelf -wl a.out | {copied}"), "7\n9\n20\n22\n");
}

#[test]
fn symbols_may_be_named_like_anything() {
    let names = [
        "rax", "RAX", "al", "si", "r8d", "xmm0", "st", "fs", "rip", "cr0", "k1", "byte", "ptr", "offset", "flat",
        "short", "and", "mod", "shl", "eq", "not", "ret", "a b", "a,b", "a(b", "a[b", "a+1", "1f", "0", "$x", "a$b",
        "a;b#c/*", "a\\\"b", "a\\\\b", "a:b", "a#b", "a/*b", "a'b", "a%b", "a)b", "a=b", "a}", " a", "a ", "(a)", "-",
        "*a", "{a", "é", ".L0", ".L_0", ".x", "a0", "zero", "x0", "sp", "lsl",
    ];
    let use_each = |names: &[&str], thread: &str| -> String {
        let one = |name| {
            format!("%x =w loadw {thread} $\"{name}\"\n%n =w add %n, %x\ncall $getpid(l {thread} $\"{name}\")\n")
        };
        names.iter().map(one).collect()
    };
    let call_each = |names: &[&str]| -> String {
        let one = |name| format!("%x =w call $\"{name}\"()\n%n =w add %n, %x\ncall $getpid(l $\"{name}\")\n");
        names.iter().map(one).collect()
    };
    type Define = fn(&str) -> String;
    let kinds: [(Define, String); 3] = [
        (|name| format!("data $\"{name}\" = {{ w 1 }}\n"), use_each(&names, "")),
        (|name| format!("thread data $\"{name}\" = {{ w 1 }}\n"), use_each(&names, "thread")),
        (|name| format!("function w $\"{name}\"() {{\n@start\nret 1\n}}\n"), call_each(&names)),
    ];
    for (define, uses) in kinds {
        let main = format!("export function w $main() {{\n@start\n%n =w copy 0\n{uses}ret %n\n}}\n");
        let definitions = |linkage: &str| names.map(|name| format!("{linkage} {}", define(name))).concat();
        for (here, elsewhere) in
            [(definitions(""), None), (definitions("export"), None), (String::new(), Some("export"))]
        {
            let other = elsewhere.map(definitions).unwrap_or_default();
            let folder = Folder::new().with("main.ssa", here + &main).with("other.ssa", other);
            let script =
                format!("tinsmith -t $target -o other.o other.ssa; {CC} out.* other.o; run ./a.out || echo $?");
            for flags in ["", "--pic"] {
                assert_each_target(&folder, flags, &script, &format!("{}\n", names.len()));
            }
        }
    }
}

#[test]
fn a_name_that_assembly_cannot_hold_is_refused_there_only() {
    let folder = Folder::new().with("main.ssa", "export data $.text = { w 1 }");
    folder.assert_refused("tinsmith main.ssa", "assembly text cannot name the symbol \".text\"");
    assert!(folder.stdout("tinsmith -o out.o main.ssa; nm out.o").ends_with(" D .text\n"));
}

#[test]
fn an_aarch64_object_marks_its_code_and_has_no_address_in_a_byte() {
    let text = r#"
        section ".text.mixed" export function $first() {
@start
ret
}
        section ".text.mixed" export data $table = { l 1 }"#;
    let folder = Folder::new().with("main.ssa", text).with("byte.ssa", "export data $small = { b $other }");
    let script = "tinsmith -t arm64 -o out.o main.ssa; readelf -sW out.o | sed -nE 's/.*: 0*([0-9a-f]+) +0 NOTYPE.* [$]/\\1 $/p'";
    assert_eq!(folder.stdout(script), "0 $x\n8 $d\n");
    folder.assert_refused("tinsmith -t arm64 -o out.o byte.ssa", "`small` holds an address in a single byte");
}
