//! The targets `wasm32` and `js`.

use crate::{Folder, many_functions};

#[test]
fn the_extension_chooses_the_target() {
    let folder = Folder::new();
    folder.stdout("for name in a.wasm a.js a.mjs; do tinsmith -o $name next.ssa; done");
    assert!(folder.read("a.wasm").starts_with(b"\0asm"));
    assert!(folder.read("a.js").starts_with(b"export function next("));
    folder.stdout("cmp a.js a.mjs; tinsmith -t js next.ssa | cmp a.js");
    folder.stdout("tinsmith -t wasm32-unknown-unknown -c next.ssa | cmp a.wasm");
    assert!(folder.stdout("tinsmith -t js --emit html next.ssa").contains("export function next("));
}

#[test]
fn threads_do_not_change_the_output() {
    let folder = Folder::new().with("many.ssa", many_functions(1500));
    folder.stdout("for t in wasm32 js; do cmp <(tinsmith -t $t -j1 many.ssa) <(tinsmith -t $t -j3 many.ssa); done");
}

#[test]
fn what_the_web_cannot_do_is_named() {
    let function = |body: &str| format!("export function f(p:ptr) {{\n{body}\nreturn\n}}\n");
    let aggregate = "type %t = struct {i64}\ndeclare function g(ptr by_value %t)\n";
    let folder = Folder::new()
        .with("local.ssa", "export thread data $counter = { w 0 }")
        .with(
            "errno.tin",
            "declare symbol errno [thread_local]\n".to_string() + &function("q = thread_addr @errno\nstore p, q"),
        )
        .with("atomic.tin", function("atomic_store seq_cst p, 1:i32"))
        .with("jump.tin", "declare function _setjmp(ptr) -> i32\n".to_string() + &function("call @_setjmp(p)"))
        .with("tail.tin", format!("{aggregate}export function f(p:ptr) {{\ntail_call @g(p)\n}}"))
        .with("huge.tin", "export data a { zeros 2000000000 }\nexport data b { zeros 2000000000 }");
    for target in ["wasm32", "js"] {
        let refused =
            |arguments: &str, wanted| folder.assert_refused(&format!("tinsmith -t {target} {arguments}"), wanted);
        refused("local.ssa", "there are no threads for the thread-local data `counter`");
        refused("errno.tin", "`errno`, in the function `f`");
        refused("atomic.tin", "`atomic_store`, in the function `f`");
        refused("jump.tin", "the function `f` uses `_setjmp`");
        refused("tail.tin", "a tail call that passes an aggregate");
        refused("huge.tin", "the stack with the data takes 4000001024 bytes");
        for option in ["--pic", "-g", "--stats", "--emit exe", "--emit shared", "--omit-frame-pointer"] {
            folder.assert_refused(
                &format!("tinsmith -t {target} {option} next.ssa"),
                &format!("`{option}` is for machine code"),
            );
        }
        folder.stdout(&format!("tinsmith -t {target} --single-threaded -o out local.ssa atomic.tin"));
    }
    folder.assert_refused("tinsmith --stack-size 100 next.ssa", "`--stack-size` is for wasm32 and js");
}
