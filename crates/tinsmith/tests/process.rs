//! What the JIT does to its process: signal handlers, forks and memory.
//!
//! This is one test, so that no other thread holds a lock across a fork or allocates while memory is measured.

#![allow(unsafe_code)]

use libc::{SIGSEGV, c_int};
use tinsmith::{Engine, FunctionBuilder, Module, TrapCode, Type, catch_traps, text};

type Unary = unsafe extern "C" fn(i64) -> i64;

fn adder(name: &str, number: i64) -> Module {
    let mut module = Module::new();
    let mut builder = FunctionBuilder::new(&mut module, name);
    let (x, entry) = (builder.add_param(Type::I64), builder.create_block());
    builder.add_result(Type::I64);
    builder.export();
    builder.switch_to_block(entry);
    let number = builder.iconst_i64(number);
    let sum = builder.iadd(x, number);
    builder.return_(&[sum]);
    builder.finalize().unwrap();
    module
}

fn call(engine: &Engine, name: &str, argument: i64) -> i64 {
    // SAFETY: the function adds, or faults in a child.
    unsafe { engine.function::<Unary>(name).unwrap()(argument) }
}

/// The exit status of a child, or the negated number of the signal that ended it.
fn in_child(run: impl FnOnce() -> c_int) -> c_int {
    // SAFETY: no other thread is at work.
    unsafe {
        let (child, mut status) = (libc::fork(), 0);
        if child == 0 {
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            libc::_exit(std::panic::catch_unwind(std::panic::AssertUnwindSafe(run)).unwrap_or(101));
        }
        assert_eq!(libc::waitpid(child, &mut status, 0), child);
        if libc::WIFSIGNALED(status) { -libc::WTERMSIG(status) } else { libc::WEXITSTATUS(status) }
    }
}

fn other_faults_go_to_the_earlier_handler() {
    extern "C" fn handler(signal: c_int) {
        // SAFETY: it ends the process.
        unsafe { libc::_exit(signal) }
    }
    let engine = Engine::default();
    for (name, attribute) in [("marked", "[traps]"), ("plain", "")] {
        let text = format!("export function {name}(p:i64) -> i64 {{\n x:i64 = load p {attribute}\n return x\n}}");
        engine.add(text::parse(text.as_bytes()).unwrap()).unwrap();
    }
    // SAFETY: each runs in a child, and is meant to end it.
    let faults: [&dyn Fn(); 4] = [
        &|| _ = call(&engine, "marked", 8),
        &|| _ = unsafe { catch_traps(|| call(&engine, "plain", 8)) },
        &|| _ = unsafe { catch_traps(|| libc::strlen(std::hint::black_box(std::ptr::without_provenance(8)))) },
        &|| _ = unsafe { catch_traps(|| libc::raise(SIGSEGV)) },
    ];
    for fault in faults {
        for (action, ending) in [(handler as *const () as usize, SIGSEGV), (libc::SIG_DFL, -SIGSEGV)] {
            let status = in_child(|| {
                // SAFETY: the handler has the right form, and the call owns nothing.
                let trap = unsafe {
                    libc::signal(SIGSEGV, action);
                    catch_traps(|| call(&engine, "marked", 8))
                };
                assert_eq!(trap.unwrap_err().code, TrapCode::OutOfBounds);
                fault();
                0
            });
            assert_eq!(status, ending);
        }
    }
}

fn a_child_leaves_its_parents_code_alone() {
    let (engine, mut pipe) = (Engine::default(), [0; 2]);
    engine.add(adder("shared", 1)).unwrap();
    // SAFETY: the child waits on the pipe until the parent has compiled, and then compiles too.
    unsafe {
        assert_eq!(libc::pipe(pipe.as_mut_ptr()), 0);
        let (child, mut status) = (libc::fork(), 0);
        if child == 0 {
            libc::read(pipe[0], [0u8].as_mut_ptr().cast(), 1);
            let is_added = engine.redefine(adder("shared", 30)).is_ok();
            libc::_exit(if is_added { call(&engine, "shared", 0) as c_int } else { 0 });
        }
        engine.add(adder("own", 2)).unwrap();
        libc::write(pipe[1], [0u8].as_ptr().cast(), 1);
        libc::waitpid(child, &mut status, 0);
        assert_eq!(libc::WEXITSTATUS(status), 30);
    }
    assert_eq!([call(&engine, "shared", 0), call(&engine, "own", 0)], [1, 2]);
}

/// The bytes that the C library has handed out, the bytes that are mapped, and the open files.
fn holdings() -> [usize; 3] {
    let size = |line: &str| {
        let [start, end] = [0, 1].map(|at| usize::from_str_radix(line.split(['-', ' ']).nth(at).unwrap(), 16).unwrap());
        end - start
    };
    let mapped = std::fs::read_to_string("/proc/self/maps").unwrap().lines().map(size).sum();
    // SAFETY: it takes no argument.
    [unsafe { libc::mallinfo2() }.uordblks, mapped, std::fs::read_dir("/proc/self/fd").unwrap().count()]
}

fn memory_stays_flat() {
    // An emulator runs the other targets' tests.
    let (engine, rounds) = (Engine::default(), if cfg!(target_arch = "x86_64") { 100_000 } else { 300 });
    let run = |rounds: std::ops::Range<i64>| {
        for round in rounds {
            let name = format!("function{round:06}");
            let id = engine.add(adder(&name, round)).unwrap();
            // SAFETY: the call owns nothing.
            assert_eq!(unsafe { catch_traps(|| call(&engine, &name, 1)) }, Ok(round + 1));
            engine.free(id).unwrap();
        }
        holdings()
    };
    let (before, after) = (run(0..100), run(100..100 + rounds));
    println!("heap, mapped bytes and files: {before:?}, and after {rounds} rounds {after:?}");
    assert!(after[0] <= before[0] + (16 << 10) && after[1] <= before[1] + (256 << 10) && after[2] == before[2]);
}

#[test]
fn the_process_is_left_in_order() {
    // It comes first, while no call has installed a handler.
    other_faults_go_to_the_earlier_handler();
    a_child_leaves_its_parents_code_alone();
    memory_stays_flat();
}
