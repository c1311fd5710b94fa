//! Threads change nothing but the time, and stay within make's jobserver.

use crate::{Folder, many_functions};
use tinsmith_target_testing::is_installed;

#[test]
fn the_output_is_the_same_for_any_number_of_threads() {
    let folder = Folder::new().with("many.ssa", many_functions(2000));
    for flags in ["-O0 -c", "-O2 -c", "-O2", "-O2 --emit ir"] {
        let sums =
            folder.stdout(&format!("for jobs in 1 2 7; do tinsmith {flags} -j$jobs many.ssa | cksum; done | uniq"));
        assert_eq!(sums.lines().count(), 1, "{flags}");
    }
}

#[test]
fn threads_fit_under_a_limit_on_memory() {
    let folder = Folder::new().with("many.ssa", many_functions(2000));
    assert_eq!(folder.stdout("ulimit -v 90000; tinsmith -j4 many.ssa"), folder.stdout("tinsmith -j1 many.ssa"));
}

/// Prints a `+` for each thread that is started.
const COUNTER: &str = r#"
    #include <dlfcn.h>
    #include <unistd.h>
    int pthread_create(void *a, void *b, void *c, void *d) {
        write(1, "+", 1);
        return ((int (*)(void *, void *, void *, void *))dlsym(RTLD_NEXT, "pthread_create"))(a, b, c, d);
    }"#;

#[test]
fn takes_only_the_tokens_that_are_free_and_gives_them_back() {
    let folder = Folder::new().with("many.ssa", many_functions(2000)).with("counter.c", COUNTER);
    folder.stdout("cc -D_GNU_SOURCE -shared -fPIC -o counter.so counter.c");
    let compile = "LD_PRELOAD=./counter.so tinsmith -o out.o";
    let alone = |jobs| folder.stdout(&format!("{compile} -j{jobs} many.ssa"));
    assert!(alone(1).is_empty() && alone(3).len() < alone(5).len());
    assert_eq!(folder.stdout(&format!("{compile} -j5 next.ssa")), "");

    // Make fails if a token is missing at its end.
    let under_make = |jobs, recipe: &str| folder.stdout(&format!("echo 'all:; @{recipe}' | make -j{jobs} -f -"));
    if is_installed("the jobserver of make", ["make"]) {
        assert_eq!(under_make(3, &format!("+{compile} -j5 many.ssa")), alone(3));
        assert_eq!(under_make(9, &format!("+{compile} -j5 many.ssa")), alone(5));
    }

    let no_tokens = "mkfifo tokens; exec 3<> tokens; MAKEFLAGS='-j2 --jobserver-auth=fifo:tokens'";
    assert_eq!(folder.stdout(&format!("{no_tokens} {compile} -j5 many.ssa")), "");
    assert_eq!(folder.stdout(&format!("MAKEFLAGS='-j2 --jobserver-auth=80,81' {compile} many.ssa")), "");
}
