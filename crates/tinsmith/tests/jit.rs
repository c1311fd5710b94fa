//! The JIT as a library.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::mem::transmute;
use tinsmith::{Imports, Jit, Options, Source};

fn compile(text: &str, imports: &Imports) -> Result<Jit, tinsmith::Error> {
    Jit::compile(tinsmith::read([Source::new("test.tin", text)])?, &Options::default(), imports)
}

type Unary = extern "C-unwind" fn(i64) -> i64;

fn unary(jit: &Jit, name: &str) -> Unary {
    // SAFETY: each test asks for a function of this type, and keeps its module.
    unsafe { transmute::<*mut c_void, Unary>(jit.address(name).unwrap()) }
}

const CALLS_HOST: &str = "
    declare function host(i64) -> i64
    declare symbol increment
    export function twice(x:i64) -> i64 {
        once = call @host(x)
        twice = call @host(once)
        amount:i64 = load @increment
        sum = iadd twice, amount
        return sum
    }";

fn with_host(host: Unary) -> Jit {
    static INCREMENT: i64 = 1000;
    compile(
        CALLS_HOST,
        Imports::new().bind("host", host as *const c_void).bind("increment", (&raw const INCREMENT).cast()),
    )
    .unwrap()
}

#[test]
fn uses_the_functions_and_data_of_the_host() {
    extern "C-unwind" fn triple(x: i64) -> i64 {
        3 * x
    }
    let jit = with_host(triple);
    assert_eq!(unary(&jit, "twice")(2), 1018);
    assert_eq!(jit.address("host"), None);
    let error = compile(CALLS_HOST, &Imports::new()).err().unwrap();
    assert_eq!(error.to_string(), "no input or library defines `host`, `increment`");
}

#[test]
fn a_panic_unwinds_through_the_code() {
    extern "C-unwind" fn fail(x: i64) -> i64 {
        std::panic::resume_unwind(Box::new(x))
    }
    let jit = with_host(fail);
    let twice = unary(&jit, "twice");
    assert_eq!(std::panic::catch_unwind(|| twice(7)).unwrap_err().downcast_ref(), Some(&7i64));
}

const COUNTER: &str = "
    export data count [thread_local] { i64 5 }
    export function add(x:i64) -> i64 {
        address = thread_addr @count
        old:i64 = load address
        new = iadd old, x
        store address, new
        return new
    }
    function start() {
        call @add(100)
        return
    }
    function finish() {
        call @add(-100)
        return
    }
    data constructor [section(\".init_array\")] { ptr @start }
    data destructor [section(\".fini_array\")] { ptr @finish }";

#[test]
fn constructors_run_on_request_and_threads_have_their_own_data() {
    let jit = compile(COUNTER, &Imports::new()).unwrap();
    // SAFETY: the data is an `i64`.
    let count = || unsafe { *jit.address("count").unwrap().cast::<i64>() };
    assert_eq!(unary(&jit, "add")(1), 6);
    // SAFETY: it only adds to the counter.
    unsafe { jit.run_constructors() };
    std::thread::scope(|scope| _ = scope.spawn(|| assert_eq!((unary(&jit, "add")(2), count()), (7, 7))));
    assert_eq!(count(), 106);
    // SAFETY: it only adds to the counter.
    unsafe { jit.run_destructors() };
    assert_eq!(count(), 6);
}

#[test]
fn dropping_a_module_frees_what_it_holds() {
    // More rounds than the C library has keys for thread-local data, and more zeros than an address space holds.
    let zeros: String = (0..100).map(|number| format!("\nexport data zeros{number} {{ zeros 2000000000 }}")).collect();
    let text = format!("{COUNTER}{zeros}");
    for _ in 0..1100 {
        assert_eq!(unary(&compile(&text, &Imports::new()).unwrap(), "add")(1), 6);
    }
}
