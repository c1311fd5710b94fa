//! Adding, linking, redefining and freeing modules.

use crate::{LEVELS, ROUNDS, Unary, adder, call, engine_with, module};
use std::sync::atomic::{AtomicBool, Ordering};
use tinsmith::{Engine, Level, Source};

const BASE: &str = "
    export data total { i64 100 }
    export data own [thread_local] { i64 7 }
    export function step(x:i64) -> i64 {
        y = iadd x, 1
        return y
    }
    export function step_twice(x:i64) -> i64 {
        y = call @step(x)
        z = call @step(y)
        return z
    }
    export data table [read_only] { ptr @step }";

const USER: &str = "
    declare symbol total
    declare symbol table
    declare symbol own [thread_local]
    declare function step(i64) -> i64
    export function user(x:i64) -> i64 {
        pointer:ptr = load @table
        is_other = icmp ne pointer, @step
        trap_if is_other
        total:i64 = load @total
        address = thread_addr @own
        own:i64 = load address
        store address, x
        sum = iadd total, own
        stepped = call @step(sum)
        return stepped
    }";

#[test]
fn a_module_sees_those_before_it() {
    let (engine, _) = engine_with(Level::O2, BASE);
    engine.add(module(USER)).unwrap();
    assert_eq!([call(&engine, "user", 20), call(&engine, "user", 30)], [108, 121]);
    // SAFETY: the data is an `i64`.
    assert_eq!(unsafe { *engine.address("own").unwrap().cast::<i64>() }, 30);
    std::thread::scope(|scope| _ = scope.spawn(|| assert_eq!(call(&engine, "user", 0), 108)));
    let il = "export function l $from_il(l %x) {\n@start\n%y =l call $step_twice(l %x)\nret %y\n}";
    engine.add(tinsmith::read([Source::new("user.ssa", il)]).unwrap()).unwrap();
    assert_eq!(call(&engine, "from_il", 1), 3);
}

#[test]
fn a_module_that_does_not_fit_changes_nothing() {
    let (engine, base) = engine_with(Level::O1, BASE);
    engine.bind("bound", std::ptr::dangling());
    let calling =
        |declaration: &str, call: &str| format!("{declaration}\nexport function new() {{\n{call}\nreturn\n}}");
    for (text, message) in [
        (calling("declare function absent()", "call @absent()"), "no input or library defines `absent`"),
        (calling("declare function step(f32)", "call @step(1)"), "`step` is `(i64) -> i64`, but is used as `(f32)`"),
        (calling("declare function total()", "call @total()"), "`total` is data, not a function"),
        (
            calling("declare symbol own", "store @own, 1:i8"),
            "`own` is thread-local in some uses or definitions, and not in others",
        ),
        (calling("export data step { i8 1 }", ""), "`step` is defined already"),
        (calling("export data bound { i8 1 }", ""), "`bound` is defined already"),
    ] {
        assert_eq!(engine.add(module(&text)).unwrap_err().to_string(), message);
        assert_eq!(engine.address("new"), None);
    }
    engine.with_imports(|imports| _ = imports.hide_process());
    assert!(engine.add(module(&calling("declare function abort()", "call @abort()"))).is_err());
    engine.free(base).unwrap();
}

#[test]
fn pointers_have_their_signatures_checked() {
    let text = "
        export function mix(a:i8, b:f64, c:ptr, d:i16 unsigned) -> i8 signed {\n return a\n}
        export function loose() -> i8 {\n return 1\n}
        export function many(x:i32, ...) {\n return\n}
        export data number { i32 1 }
        function local() {\n return\n}";
    let (engine, _) = engine_with(Level::O2, text);
    let mix: unsafe extern "C" fn(i8, f64, *const u8, u16) -> i8 = engine.function("mix").unwrap();
    // SAFETY: it returns its first argument.
    assert_eq!(unsafe { mix(-3, 0.0, std::ptr::null(), 9) }, -3);
    assert!(engine.function::<unsafe extern "C" fn(u8, f64, usize, u16) -> i8>("mix").is_ok());
    assert!(engine.function::<unsafe extern "C" fn(i8, f64, usize, i16) -> i8>("mix").is_err());
    assert!(engine.function::<unsafe extern "C" fn(i8, f32, usize, u16) -> i8>("mix").is_err());
    assert!(engine.function::<unsafe extern "C" fn(i8, f64, usize, u16)>("mix").is_err());
    assert_eq!(engine.function::<unsafe extern "C" fn() -> i8>("loose").is_err(), cfg!(target_arch = "riscv64"));
    let message = |name| engine.function::<unsafe extern "C" fn(i32)>(name).unwrap_err().to_string();
    assert_eq!(message("many"), "`many` is `(i32, ...)`, but is used as `(i32)`");
    assert_eq!(message("number"), "`number` is data, not a function");
    assert_eq!(message("local"), "no module exports `local`");
}

#[test]
fn wide_integers_cross_checked_pointers() {
    extern "C" fn halve(x: i128) -> i128 {
        x / 2
    }
    let (engine, _) = engine_with(Level::O2, "");
    engine.bind_function("halve", halve as extern "C" fn(i128) -> i128);
    let text = "declare function halve(i128) -> i128
        export function f(unused:i32, x:i128) -> i128 {\n y = call @halve(x)\n y = sdiv y, 3\n return y\n}";
    engine.add(module(text)).unwrap();
    let f: unsafe extern "C" fn(i32, i128) -> i128 = engine.function("f").unwrap();
    // SAFETY: it only divides.
    assert_eq!(unsafe { f(0, -6 << 80) }, -1 << 80);
    let error = engine.function::<unsafe extern "C" fn(i32, i64, i64) -> i128>("f").unwrap_err();
    assert_eq!(error.to_string(), "`f` is `(i32, i128) -> i128`, but is used as `(i32, i64, i64) -> i128`");
}

#[test]
fn aggregates_are_compared_by_their_layout() {
    let text = "type %pair = struct {i32, f32}\nexport function first(p:ptr by_value %pair) -> i32 {\nx:i32 = load p\nreturn x\n}";
    let (engine, _) = engine_with(Level::O2, text);
    let user = |fields| {
        module(&format!(
            "type %unrelated = struct {{i8}}\ntype %mine = struct {{{fields}}}
            declare function first(ptr by_value %mine) -> i32
            export function user(p:ptr) {{\ncall @first(p)\nreturn\n}}"
        ))
    };
    assert!(engine.add(user("f32, f32")).unwrap_err().to_string().contains("8 bytes {i32, f32} by value"));
    engine.add(user("i32, f32")).unwrap();
}

#[test]
fn a_redefinition_reaches_every_caller_until_it_is_freed() {
    for level in LEVELS {
        let (engine, _) = engine_with(level, BASE);
        engine.add(module(USER)).unwrap();
        let early: Unary = engine.function("step").unwrap();
        // SAFETY: it only adds.
        let results = || [unsafe { early(0) }, call(&engine, "step_twice", 0), call(&engine, "user", 7)];
        let [ten, hundred] = [10, 100].map(|number| engine.redefine(adder("step", number)).unwrap());
        assert_eq!(results(), [100, 200, 207]);
        // SAFETY: it only adds.
        assert_eq!(unsafe { engine.image(ten).unwrap().function::<Unary>("step").unwrap()(0) }, 10);
        engine.free(ten).unwrap();
        assert_eq!(results(), [100, 200, 207]);
        engine.free(hundred).unwrap();
        assert_eq!(results(), [1, 2, 108]);
    }
}

#[test]
fn a_loop_of_tail_calls_goes_on_in_its_redefinition() {
    extern "C" fn upgrade(engine: *const Engine) {
        // SAFETY: the test passes its engine.
        unsafe { &*engine }.redefine(module("export function serve(e:ptr, n:i64) -> i64 {\n return n\n}")).unwrap();
    }
    for level in LEVELS {
        for ending in ["tail_call @serve(engine, less)", "x = call @serve(engine, less)\n return x"] {
            let (engine, _) = engine_with(level, "");
            engine.bind_function("upgrade", upgrade as extern "C" fn(*const Engine));
            let text = format!(
                "declare function upgrade(ptr)
                export function serve(engine:ptr, count:i64) -> i64 {{
                    brnz count, more, done
                more:
                    call @upgrade(engine)
                    less = isub count, 1
                    {ending}
                done:
                    return -1
                }}"
            );
            engine.add(module(&text)).unwrap();
            let serve: unsafe extern "C" fn(*const Engine, i64) -> i64 = engine.function("serve").unwrap();
            // SAFETY: no definition is freed.
            assert_eq!(unsafe { serve(&engine, 3) }, 2, "{level:?}: {ending}");
        }
    }
}

#[test]
fn a_redefinition_keeps_the_promise_that_callers_rely_on() {
    let text = |promise: &str| format!("export function f(x:i64) -> i64 {promise} {{\n trap\n}}");
    for (old, new, is_allowed) in [
        ("[pure]", "", false),
        ("[pure]", "[read_only]", false),
        ("[no_return]", "[pure]", false),
        ("[no_return]", "[no_return]", true),
        ("[read_only]", "[pure]", true),
        ("", "[pure]", true),
    ] {
        let (engine, _) = engine_with(Level::O2, &text(old));
        match engine.redefine(module(&text(new))) {
            Ok(_) => assert!(is_allowed, "{old} to {new}"),
            Err(error) => assert!(!is_allowed && error.to_string().ends_with("which callers rely on")),
        }
    }
}

#[test]
fn a_library_outlives_the_engine_that_opened_it() {
    let opener = Engine::default();
    // SAFETY: it is a part of the C library.
    opener.with_imports(|imports| unsafe { imports.open_library("libresolv.so.2") }.map(drop)).unwrap();
    let (user, _) = engine_with(
        Level::O2,
        "declare function ns_get32(ptr) -> i64
        export function read(p:ptr) -> i64 {\n x = call @ns_get32(p)\n return x\n}",
    );
    drop(opener);
    assert_eq!(call(&user, "read", [0u8, 0, 1, 2].as_ptr().expose_provenance() as i64), 0x102);
}

#[test]
fn only_like_replaces_like() {
    let fixed = "export function inlined(x:i64) -> i64 [inline(always)] {\n return x\n}";
    let (engine, _) = engine_with(Level::O2, &format!("{BASE}\n{fixed}"));
    let message = |module| engine.redefine(module).unwrap_err().to_string();
    assert!(message(module("export function step(x:i32) -> i32 {\n return x\n}")).contains("is `(i64) -> i64`"));
    for module in [adder("total", 1), adder("inlined", 1), module("export data step { i8 0 }")] {
        assert!(message(module).contains("cannot be redefined"));
    }
    assert_eq!(call(&engine, "step", 0), 1);
}

#[test]
fn weak_definitions_give_way() {
    let weak = |mut module: tinsmith::Module| {
        module.declarations.symbols.iter_mut().for_each(|symbol| symbol.linkage = tinsmith::Linkage::Weak);
        module
    };
    let engine = Engine::default();
    for (module, expected) in
        [(weak(adder("f", 1)), 1), (weak(adder("f", 2)), 1), (adder("f", 3), 3), (weak(adder("f", 4)), 3)]
    {
        engine.add(module).unwrap();
        assert_eq!(call(&engine, "f", 0), expected);
    }
}

#[test]
fn modules_share_weak_data() {
    for (level, linkage) in LEVELS.into_iter().flat_map(|level| [(level, "weak"), (level, "weak hidden")]) {
        let counter = |name: &str| {
            format!(
                "{linkage} data total {{ i64 0 }}
                {linkage} data own [thread_local] {{ i64 0 }}
                export function {name}(x:i64) -> i64 {{
                    address = thread_addr @own
                    total:i64 = load @total
                    own:i64 = load address
                    store @total, x
                    store address, x
                    sum = iadd total, own
                    return sum
                }}"
            )
        };
        let (engine, first) = engine_with(level, &counter("first"));
        engine.add(module(&counter("second"))).unwrap();
        assert_eq!([call(&engine, "first", 5), call(&engine, "second", 7), call(&engine, "first", 0)], [0, 10, 14]);
        assert!(engine.free(first).is_err(), "{linkage}");
    }
}

#[test]
fn a_module_is_freed_once_nothing_needs_it() {
    let (engine, base) = engine_with(Level::O2, BASE);
    let user = engine.add(module(USER)).unwrap();
    assert!(
        engine.free(base).unwrap_err().to_string().starts_with("the module cannot be freed, since another uses its")
    );
    assert!(Engine::default().free(user).is_err());
    assert_eq!(call(&engine, "user", 0), 108);
    let code = engine.image(base).unwrap().address("step").unwrap().addr();
    assert_eq!(tinsmith::locate(code).unwrap().function, "step");
    engine.free_together(&[user, base, user]).unwrap();
    assert_eq!(engine.address("step"), None);
    assert_eq!(engine.free(base).unwrap_err().to_string(), "the module is freed already, or belongs to another engine");
    engine.add(adder("step", 5)).unwrap();
    assert_eq!(call(&engine, "step", 0), 5);
}

#[test]
fn threads_compile_redefine_and_call_at_once() {
    let ((engine, _), is_done) = (engine_with(Level::O2, BASE), AtomicBool::new(false));
    let (engine, step_twice): (&Engine, Unary) = (&engine, engine.function("step_twice").unwrap());
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                // SAFETY: it only adds, and no definition of `step` is freed.
                assert!((2..=4).contains(&unsafe { step_twice(0) }));
                std::thread::yield_now();
            }
        });
        let compile = |thread| {
            scope.spawn(move || {
                for round in 0..ROUNDS / 3 {
                    let name = format!("f{thread}");
                    let id = engine.add(adder(&name, round)).unwrap();
                    engine.redefine(adder("step", 1 + round % 2)).unwrap();
                    assert_eq!(call(engine, &name, thread), thread + round);
                    engine.free(id).unwrap();
                }
            })
        };
        let outcomes = [0, 1, 2, 3].map(compile).map(|thread| thread.join().is_ok());
        is_done.store(true, Ordering::Relaxed);
        assert_eq!(outcomes, [true; 4]);
    });
}

#[test]
fn no_page_is_writable_and_executable() {
    let (engine, _) = engine_with(Level::O2, BASE);
    engine.add(module("export data large { zeros 100000 }\nexport function f() {\n return\n}")).unwrap();
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    assert!(maps.contains("r-x") && !maps.contains("rwx"), "{maps}");
}
