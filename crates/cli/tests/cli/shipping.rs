//! Executables, libraries, and the kinds of symbols in them.

use crate::Folder;
use crate::linking::prelude;
use tinsmith_testing::runnable_targets;

/// Checks what a script prints on each target. In it, `tinsmith` and `cc` are for the target.
#[track_caller]
pub fn assert_each_target(folder: &Folder, script: &str, wanted: &str) {
    for target in runnable_targets("shipping") {
        let tools = prelude(target, "");
        let script = format!("{tools}; tinsmith() {{ command tinsmith -t {target} \"$@\"; }}; {script}");
        assert_eq!(folder.stdout(&script), wanted, "{script}");
    }
}

const MAIN: &str = r#"
    declare function printf(ptr, ...) -> i32
    declare function next(i32) -> i32
    declare function cbrt(f64) -> f64
    data format [read_only] { "%d %g\n\x00" }
    export function main() -> i32 {
        number = call @next(41)
        root = call @cbrt(27.0)
        call @printf(@format, number, root)
        return 0
    }"#;

const C_MAIN: &str = "#include <stdio.h>\nint next(int); int main(void) { printf(\"%d\\n\", next(41)); }";

#[test]
fn one_command_makes_a_program() {
    let folder = Folder::new().with("main.tin", MAIN).with("main.c", C_MAIN);
    let script = "
        tinsmith --emit exe -o whole main.tin next.ssa; run ./whole
        tinsmith -o next.o next.ssa; tinsmith --emit exe -o parts main.tin next.o; run ./parts
        tinsmith --emit exe -o mixed main.c next.ssa --link-arg -static; run ./mixed
        tinsmith -o main.o main.tin; tinsmith --emit exe -o objects main.o next.o < next.ssa; run ./objects";
    assert_each_target(&folder, script, "42 3\n42 3\n42\n42 3\n");
}

#[test]
fn c_and_tinsmith_link_to_both_kinds_of_library() {
    let folder = Folder::new().with("main.tin", MAIN).with("main.c", C_MAIN);
    let script = "
        mkdir -p static shared; tinsmith -o static/libnext.a next.ssa; tinsmith -o shared/libnext.so next.ssa
        for kind in static shared; do
            cc main.c -L$kind -lnext -Wl,-rpath,$PWD/$kind; run ./a.out
            tinsmith --emit exe -o a.out main.tin -L $kind -l next --link-arg -Wl,-rpath,$PWD/$kind; run ./a.out
        done";
    assert_each_target(&folder, script, "42\n42 3\n42\n42 3\n");
}

#[test]
fn an_archive_takes_objects_and_archives_and_indexes_them() {
    let other = "export data a_name { i32 1 }\nweak data weak_name { i32 1 }\ndata local_name { i32 1 }";
    let folder = Folder::new().with("main.tin", MAIN).with("other.tin", other);
    let script = "
        tinsmith -o a_long_name_for_a_member.o other.tin; tinsmith -o libnext.a next.ssa
        tinsmith -o all.a main.tin a_long_name_for_a_member.o libnext.a
        tinsmith --emit static main.tin a_long_name_for_a_member.o libnext.a | cmp - all.a
        nm -s all.a | grep ' in ' | sort; cc all.a -lm; run ./a.out";
    let index = "a_name in a_long_name_for_a_member.o\nmain in module.o\nnext in module.o\n\
                 weak_name in a_long_name_for_a_member.o\n42 3\n";
    assert_each_target(&folder, script, index);
    folder.assert_refused("echo text > bad.o; tinsmith -o x.a bad.o", "`bad.o` cannot go into a static library");
    folder.assert_refused("tinsmith -t rv64 -o r.o next.ssa; tinsmith -t arm64 -o x.a r.o", "for another target");
    folder.assert_refused("head -c 200 all.a > cut.a; tinsmith -o x.a cut.a", "`cut.a` cannot go into");
}

#[test]
fn a_shared_library_loads_late_with_thread_local_data_and_hides_its_insides() {
    let library = "
        export data shown [thread_local] { i32 100 }
        hidden data unseen [thread_local] { i32 20 }
        data own [thread_local] { zeros 4 }
        hidden function bump(address:ptr) -> i32 [inline(never)] {
            old:i32 = load address
            new = iadd old, 1
            store address, new
            return new
        }
        export function count() -> i32 {
            a = thread_addr @shown
            b = thread_addr @unseen
            c = thread_addr @own
            x = call @bump(a)
            y = call @bump(b)
            z = call @bump(c)
            x = iadd x, y
            x = iadd x, z
            return x
        }";
    let host = r#"
        #include <dlfcn.h>
        #include <pthread.h>
        #include <stdio.h>
        int bump(void) { return -1; }
        void *print(void *count) { printf("%d ", ((int (*)(void))count)()); return 0; }
        int main(void) {
            void *library = dlopen("./library.so", RTLD_NOW), *count = dlsym(library, "count");
            pthread_t thread;
            print(count), print(count);
            pthread_create(&thread, 0, print, count), pthread_join(thread, 0);
            printf("%d %d %d\n", *(int *)dlsym(library, "shown"), !dlsym(library, "unseen"), !dlsym(library, "bump"));
        }"#;
    let folder = Folder::new().with("library.tin", library).with("host.c", host);
    let script = "cc -rdynamic host.c
        for level in 0 2; do tinsmith -O$level -o library.so library.tin; run ./a.out; done
        tinsmith --pic -o library.s library.tin; cc -shared -o library.so library.s; run ./a.out";
    assert_each_target(&folder, script, &"123 126 123 102 1 1\n".repeat(3));
}

#[test]
fn env_reaches_a_library_that_is_bound_lazily() {
    let library = "export function l $fixed(env %e) {\n@start\nret %e\n}
        export function l $variadic(env %e, ...) {\n@start\nret %e\n}";
    let main = "function l $last(l %e) {\n@start\n%r =l call $fixed(env %e)\nret %r\n}
        export data $keeps_last = { l $last }
        export function w $main() {
        @start
            %a =l call $last(l 2)
            %b =l call $variadic(env 40, ...)
            %sum =l add %a, %b
            ret %sum
        }";
    let script = "tinsmith -o libenv.so library.ssa
        for level in 0 2; do
            tinsmith -O$level -o main.o main.ssa; cc main.o -L. -lenv -Wl,-z,lazy,-rpath,$PWD; run ./a.out || echo $?
            readelf -rW a.out | grep -cE '_SLOT.*(fixed|variadic)' || true
        done";
    assert_each_target(&Folder::new().with("library.ssa", library).with("main.ssa", main), script, "42\n0\n42\n0\n");
}

/// Has a default for each of `scale` and `base`, and uses `extra` if it exists.
const DEFAULTS: &str = "
    declare weak function extra() -> i32
    weak data base [read_only] { i32 1 }
    data hook { ptr @extra }
    weak function scale(x:i32) -> i32 {
        return x
    }
    export function main() -> i32 {
    entry:
        base:i32 = load @base
        total = call @scale(base)
        hook:ptr = load @hook
        same = icmp eq hook, @extra
        total = imul total, same
        exists = icmp ne @extra, 0
        brnz exists, more, done
    more:
        added = call @extra()
        total = iadd total, added
        jump done
    done:
        return total
    }";

const OVERRIDES: &str = "
    export data base { i32 3 }
    export function scale(x:i32) -> i32 {
        x = imul x, 10
        return x
    }
    weak function extra() -> i32 {
        return 7
    }";

#[test]
fn a_weak_definition_yields_and_a_weak_reference_may_be_null() {
    let folder = Folder::new().with("main.tin", DEFAULTS).with("strong.tin", OVERRIDES);
    let script = "tinsmith -o strong.o strong.tin
        for flags in '-O0 -o main.o' '-O2 -o main.o' '--pic -o main.o' '-o main.s'; do
            tinsmith $flags main.tin
            for other in '' strong.o; do cc ${flags##* } $other; run ./a.out || echo -n \"$? \"; done
        done";
    assert_each_target(&folder, script, &"1 37 ".repeat(4));
}

#[test]
fn files_of_one_module_follow_the_linkers_rules_for_weak_symbols() {
    let folder = Folder::new().with("main.tin", DEFAULTS).with("strong.tin", OVERRIDES);
    let folder = folder.with("later.tin", "weak function extra() -> i32 {\nreturn 9\n}");
    for way in ["run", "run --interpret", "run --whole-program"] {
        let script = format!(
            "for files in main.tin 'main.tin strong.tin later.tin' 'later.tin strong.tin main.tin'; do
                 tinsmith {way} $files || echo -n \"$? \"
             done"
        );
        assert_eq!(folder.stdout(&script), "1 37 39 ", "{way}");
    }
    folder.assert_refused("tinsmith main.tin strong.tin strong.tin", "exported by two files");
}

#[test]
fn objects_and_assembly_give_each_symbol_its_binding_and_section() {
    let kinds = "
        hidden data a { i32 1 }
        weak data b [read_only] { i32 1 }
        weak hidden data c { zeros 4 }
        hidden data d [common] { zeros 4 }
        weak data e [common] { zeros 4 }
        declare weak symbol f
        data g [read_only] { ptr @f }
        export data keeps_g { ptr @g }";
    let script = "
        tinsmith -O0 -o kinds.tin main.tin; tinsmith -O0 -o direct.o kinds.tin
        tinsmith -O0 -o kinds.s kinds.tin; cc -c kinds.s
        for object in direct.o kinds.o; do
            objdump -t $object | grep ' [a-g]$' | cut -c18- | sed -E 's/\\s+[0-9a-f]{16}//; s/\\s+/ /g; s/^ //' | sort
        done";
    let table = "O *COM* .hidden d\ng O .data .hidden a\nl O .data.rel.ro g\nw *UND* f\n\
                 w O .bss .hidden c\nw O .bss e\nw O .rodata b\n";
    assert_each_target(&Folder::new().with("main.tin", kinds), &format!("export LC_ALL=C; {script}"), &table.repeat(2));
}

#[test]
fn a_section_for_each_function_lets_the_linker_drop_it() {
    let unused = "export function unused(x:f64) -> f64 {\nx = fmul x, 1.2345\nx = call @nowhere(x)\nreturn x\n}\n\
                  declare function nowhere(f64) -> f64";
    let folder = Folder::new().with("main.tin", MAIN).with("unused.tin", unused);
    let script = "
        tinsmith --function-sections --emit exe -o a.out main.tin next.ssa unused.tin; run ./a.out
        tinsmith --function-sections -o all.s main.tin next.ssa unused.tin; cc -Wl,--gc-sections all.s -lm; run ./a.out
        tinsmith --function-sections -o next.o next.ssa; readelf -SW next.o | grep -o ' \\.text\\S*'";
    assert_each_target(&folder, script, "42 3\n42 3\n .text.next\n");
    folder.assert_refused("tinsmith --emit exe -o a.out main.tin next.ssa unused.tin", "nowhere");
}

#[test]
fn names_of_files_stay_text() {
    let script = r#"
        for name in '-o' '@x' '$(touch hit) a;b,c' '=x'; do
            mkdir -- "$name"; tinsmith -o "./$name.o" next.ssa; tinsmith -o "./$name/lib${name#=}.a" next.ssa
            tinsmith --emit exe -o "$name.exe" -- main.tin "$name.o"; "./$name.exe"
            tinsmith --emit exe -o a.out main.tin -L="$name" --library="${name#=}"; ./a.out
        done; test ! -e hit"#;
    assert_eq!(Folder::new().with("main.tin", MAIN).stdout(script), "42 3\n".repeat(8));
}

#[test]
fn a_failed_link_names_its_cause_and_leaves_the_output_alone() {
    let folder = Folder::new().with("main.tin", MAIN).with("out", "old");
    let refuse = |flags: &str, wanted| folder.assert_refused(&format!("tinsmith -o out main.tin {flags}"), wanted);
    refuse("--emit exe", "undefined reference to `next'");
    refuse("--emit exe next.ssa -l no_such_library", "no_such_library");
    refuse("--emit exe missing.o", "missing.o");
    refuse("--emit static missing.o", "cannot read `missing.o`");
    refuse("--emit exe --linker no-such-cc", "the linker `no-such-cc` is not installed");
    refuse("--emit exe --linker true", "cannot read what the linker `true` wrote");
    refuse("--emit exe -l ''", "a library needs a name");
    refuse("--emit static -lm", "only `--emit exe` and `--emit shared` take libraries");
    refuse("extra.o", "`extra.o` goes only into");
    let without_tools =
        "tinsmith=$(command -v tinsmith); PATH=/nowhere $tinsmith -t rv64 -o out --emit shared main.tin";
    folder.assert_refused(without_tools, "apt install gcc-riscv64-linux-gnu");
    assert_eq!(folder.read("out"), b"old");
}

#[test]
fn an_interrupt_during_the_link_leaves_no_temporary_folder() {
    let linker = "#!/bin/sh\nkill -TERM $PPID $$\nexec cc \"$@\"\n";
    let folder = Folder::new().with("main.tin", MAIN).with("linker", linker);
    let link =
        "chmod +x linker; mkdir -p room; TMPDIR=room tinsmith --emit exe --linker ./linker -o a main.tin next.ssa";
    assert_eq!(folder.run(&format!("{link} || echo $?; ls -A room")).stdout, "143\n");
    assert_eq!(folder.stdout(&format!("trap '' TERM; {link}; ls -A room; ./a")), "42 3\n");
}

#[test]
fn c_that_is_linked_in_gets_debug_information_too() {
    let folder = Folder::new().with("main.c", C_MAIN);
    let script = "tinsmith -g --emit exe -o a main.c next.ssa; readelf --debug-dump=info a | grep -c 'AT_name.*main.c'";
    assert_eq!(folder.stdout(script), "1\n");
}

#[test]
fn a_program_replaces_a_plain_file_and_a_running_one() {
    let waits = "declare function getchar() -> i32\nexport function main() -> i32 {\ncall @getchar()\nreturn 0\n}";
    let folder = Folder::new().with("main.tin", waits).with("out", "old");
    let script = "umask 027; tinsmith --emit exe -o out main.tin; stat -c %a out; cp out first
        tinsmith --emit exe -o out main.tin | ./out; cmp out first";
    assert_eq!(folder.stdout(script), "750\n");
}
