//! Traps come back as errors.

use crate::{Guarded, LEVELS, Unary, engine_with, module};
use std::cell::Cell;
use tinsmith::{Engine, Level, SourcePosition, Trap, TrapCode, catch_traps, raise_trap};

fn try_call(engine: &Engine, name: &str, argument: i64) -> Result<i64, Trap> {
    let function: Unary = engine.function(name).unwrap();
    // SAFETY: the closure owns nothing, and nor do the tests' host functions.
    unsafe { catch_traps(|| function(argument)) }
}

const TRAPPING: &str = "
    source file = \"lib.src\"
    function divide(a:i64, b:i64) -> i64 {
        quotient = sdiv a, b [traps, at(file, 3, 7)]
        return quotient
    }
    export function lowest_over(x:i64) -> i64 {
        quotient = call @divide(0x8000000000000000, x) [at(file, 20, 1)]
        return quotient
    }
    export function stop(x:i64) -> i64 {
        trap user(65535) [at(file, 5)]
    }
    export function read(p:i64) -> i64 {
        byte:i8 = load p+1 [traps(null_reference), at(file, 9, 2)]
        wide:i64 = sext byte [at(file, 10, 1)]
        return wide
    }
    export data constant [read_only] { i64 1 }
    export function rewrite(p:i64) -> i64 {
        old:i64 = load p [traps]
        store p, old [traps]
        return old
    }";

#[test]
fn a_trap_has_its_code_and_its_position() {
    for level in LEVELS {
        let ((engine, _), memory) = (engine_with(level, TRAPPING), Guarded::new());
        let message = |name, argument| try_call(&engine, name, argument).unwrap_err().to_string();
        assert_eq!(try_call(&engine, "lowest_over", 2), Ok(i64::MIN / 2));
        assert!(message("lowest_over", 0).starts_with("trap `division_by_zero` in `"));
        assert!(message("lowest_over", -1).starts_with("trap `integer_overflow` in `"));
        assert!(message("lowest_over", -1).ends_with(" at lib.src:3:7"));
        assert_eq!(message("stop", 0), "trap `user(65535)` in `stop` at lib.src:5");
        assert_eq!(
            message("rewrite", engine.address("constant").unwrap().addr() as i64),
            "trap `out_of_bounds` in `rewrite`"
        );
        assert_eq!(try_call(&engine, "read", memory.end() as i64 - 2), Ok(0));
        for address in [0, memory.end()] {
            let Trap { code, location, accessed } = try_call(&engine, "read", address as i64).unwrap_err();
            assert_eq!((code, accessed), (TrapCode::NullReference, Some(address + 1)));
            assert_eq!(location.unwrap().position, Some(SourcePosition { file: "lib.src".into(), line: 9, column: 2 }));
        }
    }
}

#[test]
fn an_address_leads_to_its_trap() {
    let (engine, id) = engine_with(Level::O2, TRAPPING);
    let start = engine.image(id).unwrap().address("read").unwrap().addr();
    let location = tinsmith::locate(start).unwrap();
    assert_eq!((&*location.function, location.offset, location.trap), ("read", 0, Some(TrapCode::NullReference)));
    assert_eq!(tinsmith::trap_code_at(start), Some(TrapCode::NullReference));
    assert_eq!(tinsmith::trap_code_at(start + 5), None);
    assert_eq!(tinsmith::locate(try_call as *const () as usize), None);
}

const RECURSING: &str = "
    declare function host(i64) -> i64
    export function small(x:i64) -> i64 {
        y = call @small(x)
        z = udiv y, x
        return z
    }
    export function large(x:i64) -> i64 {
        slot buffer = 100000
        y = call @large(&buffer)
        z = udiv y, x
        return z
    }
    export function allocates(x:i64) -> i64 {
        p = alloca 1000000000000
        store p, x [volatile]
        return x
    }
    export function through_host(x:i64) -> i64 {
        y = call @host(x)
        is_negative = icmp slt y, 0
        trap_if is_negative, user(1)
        z = iadd y, 1
        return z
    }";

thread_local! {
    static THROUGH_HOST: Cell<Option<Unary>> = const { Cell::new(None) };
}

/// Nests `depth` more calls, the innermost of which raises a trap. Gives the number of the code that it catches.
extern "C-unwind" fn nest(depth: i64) -> i64 {
    let through_host = THROUGH_HOST.get().unwrap();
    // SAFETY: nothing here has a destructor.
    unsafe {
        match depth {
            0 => raise_trap(TrapCode::Interrupt),
            -1 => std::panic::resume_unwind(Box::new("from the host")),
            -2 => -1,
            _ => {
                catch_traps(|| through_host(depth - 1)).unwrap_or_else(|trap| 1_000_000 * i64::from(trap.code.number()))
            }
        }
    }
}

fn recursing(level: Level) -> Engine {
    let (engine, _) = engine_with(level, "");
    engine.bind_function("host", nest as extern "C-unwind" fn(i64) -> i64);
    engine.add(module(RECURSING)).unwrap();
    THROUGH_HOST.set(engine.function("through_host").ok());
    engine
}

#[test]
fn a_trap_ends_the_innermost_call() {
    let engine = recursing(Level::O2);
    assert_eq!(try_call(&engine, "through_host", 0).unwrap_err().to_string(), "trap `interrupt`");
    assert_eq!(try_call(&engine, "through_host", 3), Ok(1_000_000 * i64::from(TrapCode::Interrupt.number()) + 3));
    let endless = try_call(&engine, "through_host", i64::MAX).unwrap();
    assert_eq!(endless / 1_000_000, TrapCode::StackOverflow.number().into());
    let panic = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| try_call(&engine, "through_host", -1)));
    assert_eq!(panic.unwrap_err().downcast_ref(), Some(&"from the host"));
    assert!(!tinsmith::is_catching_traps());
    assert_eq!(try_call(&engine, "through_host", -2).unwrap_err().code, TrapCode::User(1));
}

#[test]
fn every_thread_survives_its_stack_overflowing() {
    extern "C" fn on_bare_thread(engine: *mut libc::c_void) -> *mut libc::c_void {
        // SAFETY: the test passes its engine, and waits.
        overflow(unsafe { &*engine.cast() });
        engine
    }
    fn overflow(engine: &Engine) {
        for name in ["small", "large", "allocates", "small"] {
            let trap = try_call(engine, name, 1).unwrap_err();
            assert_eq!((trap.code, &*trap.location.unwrap().function), (TrapCode::StackOverflow, name));
        }
    }
    for level in [Level::O0, Level::O2] {
        let engine = recursing(level);
        std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(|| overflow(&engine))));
        // A thread that Rust did not start has no stack for signals.
        let (mut thread, argument) = (0, std::ptr::from_ref(&engine).cast_mut().cast());
        // SAFETY: the function takes an engine.
        unsafe {
            assert_eq!(libc::pthread_create(&mut thread, std::ptr::null(), on_bare_thread, argument), 0);
            assert_eq!(libc::pthread_join(thread, std::ptr::null_mut()), 0);
        }
    }
}
