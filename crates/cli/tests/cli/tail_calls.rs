//! Tail calls take no stack, and those that cannot be made are refused.

use crate::Folder;
use crate::shipping::assert_each_target;

/// Goes round three functions until `n` is zero, by name and by address, with and without arguments on the stack.
fn ring(turns: u32) -> String {
    let [params, args] = [":i64", ""].map(|ty| (0..10).map(|index| format!(", a{index}{ty}")).collect::<String>());
    format!(
        "data next {{ ptr @wide }}
        function narrow(n:i64) -> i32 {{
            tail_call @indirect(n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 1.5)
        }}
        function indirect(n:i64{params}, x:f64) -> i32 {{
            slot large = 100000
            store &large, n [volatile]
            callee:ptr = load @next [volatile]
            tail_call_indirect callee(n{args}): (i64{types}) -> i32
        }}
        function wide(n:i64{params}) -> i32 {{
        entry:
            brnz n, more, done
        more:
            room = alloca 100000
            store room, n [volatile]
            less = isub n, 1
            tail_call @narrow(less)
        done:
            status:i32 = trunc a9
            return status
        }}
        export function main() -> i32 {{
            status = call @narrow({turns})
            return status
        }}",
        types = ", i64".repeat(10)
    )
}

#[test]
fn the_stack_does_not_grow() {
    let folder = Folder::new().with("long.tin", ring(1_000_000)).with("short.tin", ring(6000));
    let script = "ulimit -s 4096; for flags in -O0 -O2 '-O1 --omit-frame-pointer --pic'; do
        tinsmith $flags --verify --emit exe -o a.out long.tin; run ./a.out || echo -n $?; done";
    assert_each_target(&folder, script, "999");
    assert_eq!(folder.stdout("tinsmith run --interpret short.tin || echo $?"), "9\n");
}

#[test]
fn what_cannot_be_guaranteed_is_refused() {
    let many = format!("declare function many(i64{})\n", ", i64".repeat(9));
    let call = "tail_call @many(0, 1, 2, 3, 4, 5, 6, 7, 8, 9)\n}\n";
    let big = "type %big = struct {i64[9]}\ndeclare function take(ptr by_value %big)\n";
    let cases = [
        (format!("{many}export function f() {{\n{call}"), "the tail call in `f` to `many` needs 16 bytes"),
        (format!("{many}data p {{ ptr @f }}\nfunction f() {{\n{call}"), "`f` receives 0"),
        (format!("{many}function g() {{\n{call}export function f() {{\ntail_call @g()\n}}"), "in `f` to `g` needs"),
        (format!("{big}export function f(p:ptr) {{\ntail_call @take(p)\n}}"), "passes a large aggregate by value"),
        (format!("{many}function f() -> i32 {{\n{call}"), "needs the function's own results"),
        (format!("{many}function f(...) {{\n{call}"), "a function with `...` cannot make a tail call"),
        (format!("{many}function f() {{\nx = {call}"), "gives 0 results"),
    ];
    for (text, wanted) in cases {
        for level in ["-O0", "-O2"] {
            Folder::new().with("f.tin", &text).assert_refused(&format!("tinsmith -t arm64 {level} f.tin"), wanted);
        }
    }
}

#[test]
fn the_interpreter_sees_a_slot_that_is_gone_and_a_broken_promise() {
    let main = |body: &str| format!("export function main() -> i32 {{\nslot cell = 8\n{body}\n}}\n");
    let reader = "function read(p:ptr) -> i32 [no_return] {\nx:i32 = load p\nreturn x\n}\n";
    let cases = [
        (main("tail_call @read(&cell)") + reader, "returned"),
        (main("tail_call @puts(&cell)") + "declare function puts(ptr) -> i32", "returned"),
        (main("x = call @read(&cell)\nreturn x") + reader, "`read` is `no_return`, but has returned"),
        (main("jump_indirect 5, done\ndone:\nreturn 0"), "trap"),
        (main("x = block_addr done\njump done\ndone:\nreturn 0"), "no `jump_indirect` in `main` lists `done`"),
    ];
    for (text, wanted) in cases {
        Folder::new().with("f.tin", text).assert_refused("tinsmith run --interpret f.tin", wanted);
    }
}
