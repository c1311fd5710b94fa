//! The flags that steer the optimizer and the register allocator.

use crate::Folder;

const MAIN: &str = "export data $base = { w 40 }\nexport function w $main() {\n@start\n\t%x =w loadw $base\n\
                    \t%y =w call $next(w %x)\n\t%z =w call $abs(w %y)\n\tret %z\n}\n";

#[test]
fn a_whole_program_shows_only_main_and_what_is_named() {
    let folder = Folder::new().with("main.ssa", MAIN);
    let visible = |flags: &str| {
        folder.stdout(&format!("tinsmith {flags} -o all.o main.ssa next.ssa; nm -gj --defined-only all.o"))
    };
    assert_eq!(visible(""), "base\nmain\nnext\n");
    assert_eq!(visible("--whole-program --keep-visible next"), "main\nnext\n");
    assert_eq!(visible("--whole-program --keep-visible base --keep-visible next"), "base\nmain\nnext\n");
    for level in ["-O0", "-O3"] {
        assert_eq!(visible(&format!("{level} --whole-program")), "main\n");
        assert_eq!(folder.run("cc -o all all.o; ./all").status, 41);
        assert_eq!(folder.run(&format!("tinsmith run {level} --whole-program main.ssa next.ssa")).status, 41);
    }
    assert!(!folder.stdout("tinsmith --whole-program main.ssa next.ssa").contains("next"));
    assert!(folder.stdout("tinsmith --whole-program --keep-visible next next.ssa").contains(".globl next"));
}

#[test]
fn a_whole_program_needs_something_to_show() {
    let folder = Folder::new().with("main.ssa", MAIN);
    folder.assert_refused("tinsmith --whole-program next.ssa", "must export `main`");
    folder.assert_refused("tinsmith --whole-program --keep-visible nexd next.ssa", "did you mean `next`?");
    folder.assert_refused("tinsmith --whole-program --keep-visible abs main.ssa", "nothing exports it");
    folder.assert_refused("tinsmith --keep-visible next next.ssa", "--whole-program");
}

#[test]
fn without_builtins_a_call_stays_a_call() {
    let root = "export function d $root(d %x) {\n@start\n\t%y =d call $fabs(d %x)\n\tret %y\n}\n";
    let folder = Folder::new().with("root.ssa", root);
    assert!(!folder.stdout("tinsmith --emit ir root.ssa").contains("call"));
    assert!(folder.stdout("tinsmith --no-builtins --emit ir root.ssa").contains("call"));
}

#[test]
fn the_rewrite_limit_names_the_last_rewrite() {
    let twice = "export function w $twice(w %x) {\n@start\n\t%y =w mul %x, 2\n\tret %y\n}\n";
    let folder = Folder::new().with("twice.ssa", twice);
    let stop_at = |limit: u64| folder.run(&format!("tinsmith --rewrite-limit {limit} --emit ir twice.ssa"));
    assert_eq!(stop_at(0).stderr, "");
    let (limit, outcome) =
        (1..100).map(|limit| (limit, stop_at(limit))).find(|each| each.1.stdout.contains("shl")).unwrap();
    let wanted = format!("stopped after rewrite {limit}, `multiply_by_simple_constant` on the function `twice`\n");
    assert_eq!(outcome.stderr, wanted);
    assert_eq!(stop_at(1000).stderr, stop_at(2000).stderr);
}

#[test]
fn either_allocator_gives_the_same_results() {
    let folder = Folder::new();
    let wanted = folder.stdout("tinsmith run --regalloc linear $EXAMPLES/primes.tin");
    assert_eq!(folder.stdout("tinsmith run --regalloc coloring --verify $EXAMPLES/primes.tin"), wanted);
    let assembly = |flags: &str| folder.stdout(&format!("tinsmith -O0 {flags} $EXAMPLES/primes.tin"));
    assert_ne!(assembly("--regalloc coloring"), assembly(""));
    folder.assert_refused("tinsmith --regalloc greedy next.ssa", "linear, coloring");
}

#[test]
fn coloring_gives_way_when_the_graph_is_too_large() {
    let loads = (0..2000).map(|number| format!("v{number}:i64 = load p+{} [volatile]\n", 8 * number));
    let stores = (0..2000).map(|number| format!("store p, v{number} [volatile]\n"));
    let body: String = loads.chain(stores).collect();
    let folder = Folder::new().with("crowd.tin", format!("export function crowd(p:ptr) {{\n{body}return\n}}"));
    assert!(folder.stdout("tinsmith --regalloc coloring --verify crowd.tin") == folder.stdout("tinsmith crowd.tin"));
}
