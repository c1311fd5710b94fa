//! `i128` against Rust's, the conversions that trap, and checked arithmetic in the JIT.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};
use std::sync::Mutex;
use tinsmith::{Engine, Level, Options, TrapCode, catch_traps, text};

const DRAWS: usize = 20_000;

fn engines(source: &str, options: Options) -> [Engine; 2] {
    [Level::O0, Level::O2].map(|level| {
        let engine = Engine::new(Options { level, ..options.clone() });
        engine.bind("record", record as *const _);
        engine.add(text::parse(source.as_bytes()).unwrap()).unwrap();
        engine
    })
}

/// A number of any length whose 32-bit digits are mostly extreme, which is where long division has to correct itself.
fn number(random: &mut fastrand::Rng) -> u128 {
    let mut digit = || [0, 1, 1 << 31, u32::MAX - 1, u32::MAX, random.u32(..), random.u32(..)][random.usize(..7)];
    let bits = (0..4).fold(0, |bits, _| bits << 32 | u128::from(digit()));
    if random.bool() { bits } else { bits >> random.u32(..128) }
}

/// Compares `r = {operation}` with `expected`, wherever that gives a result. Floats pass as their bits.
fn assert_agrees(operation: &str, expected: fn(u128, u128) -> Option<u128>) {
    let source = format!(
        "export function f(p:ptr) {{\na:i128 = load p\nb:i128 = load p+16\nx:f64 = load p\n\
         store p, 0:i128\n{operation}\nstore p, r\nreturn\n}}"
    );
    for engine in engines(&source, Options::default()) {
        let (function, mut random) =
            (engine.function::<unsafe extern "C" fn(*mut u128)>("f").unwrap(), fastrand::Rng::with_seed(1));
        for _ in 0..DRAWS {
            let operands = [number(&mut random), number(&mut random)];
            if let Some(result) = expected(operands[0], operands[1]) {
                let mut memory = operands;
                // SAFETY: the function touches only these two numbers, and its operation is defined for them.
                unsafe { function(memory.as_mut_ptr()) };
                assert_eq!(memory[0], result, "{operation} with {operands:x?}");
            }
        }
    }
}

#[test]
fn i128_divides_as_rust_does() {
    assert_agrees("r = udiv a, b", u128::checked_div);
    assert_agrees("r = urem a, b", u128::checked_rem);
    assert_agrees("r = sdiv a, b", |a, b| Some((a as i128).checked_div(b as i128)? as u128));
    assert_agrees("r = srem a, b", |a, b| Some((a as i128).checked_rem(b as i128)? as u128));
    assert_agrees("r = smul_overflows a, b", |a, b| Some((a as i128).checked_mul(b as i128).is_none().into()));
}

#[test]
fn i128_converts_as_rust_does() {
    assert_agrees("r:f64 = uint_to_float a", |a, _| Some((a as f64).to_bits().into()));
    assert_agrees("r:f32 = uint_to_float a", |a, _| Some((a as f32).to_bits().into()));
    assert_agrees("r:f64 = sint_to_float a", |a, _| Some((a as i128 as f64).to_bits().into()));
    assert_agrees("r:f32 = sint_to_float a", |a, _| Some((a as i128 as f32).to_bits().into()));
    assert_agrees("r:i128 = float_to_uint_sat x", |a, _| Some(f64::from_bits(a as u64) as u128));
    assert_agrees("y:f64 = sint_to_float a\nr:i128 = float_to_sint_sat y", |a, _| {
        Some(a as i128 as f64 as i128 as u128)
    });
}

#[test]
fn conversions_trap_exactly_out_of_range() {
    for (to, width) in [("i32", 32), ("i64", 64), ("i128", 128)] {
        for (op, lowest, limit) in
            [("sint", -2f64.powi(width - 1), 2f64.powi(width - 1)), ("uint", 0.0, 2f64.powi(width))]
        {
            for (from, narrowing) in [("f64", "fadd x, 0.0"), ("f32", "fdemote x")] {
                let source = format!(
                    "export function f(x:f64) {{\ny:{from} = {narrowing}\n_:{to} = float_to_{op} y [traps]\nreturn\n}}"
                );
                let rounded = |x: f64| if from == "f32" { f64::from(x as f32) } else { x };
                let near = |x: f64| {
                    [x, x.next_down(), x.next_up(), (x as f32).next_down().into(), (x as f32).next_up().into()]
                };
                for engine in engines(&source, Options::default()) {
                    let function: unsafe extern "C" fn(f64) = engine.function("f").unwrap();
                    for x in [lowest, lowest - 1.0, limit, f64::NAN].into_iter().flat_map(near) {
                        let code = if x.is_nan() { TrapCode::InvalidConversion } else { TrapCode::IntegerOverflow };
                        let expected = (!(lowest..limit).contains(&rounded(x).trunc())).then_some(code);
                        // SAFETY: the function only converts, and the closure holds nothing to drop.
                        let trap = unsafe { catch_traps(|| function(x)) }.err();
                        assert_eq!(trap.map(|trap| trap.code), expected, "{source} with {x}");
                    }
                }
            }
        }
    }
}

static FAILURES: Mutex<Vec<String>> = Mutex::new(Vec::new());

extern "C" fn record(file: *const c_char, line: u32, operation: *const c_char) {
    // SAFETY: a guard passes two C strings.
    let [file, operation] = [file, operation].map(|string| unsafe { CStr::from_ptr(string) }.to_string_lossy());
    FAILURES.lock().unwrap().push(format!("{file}:{line}: {operation}"));
}

#[test]
fn a_guard_traps_once_the_hosts_handler_returns() {
    let source = "source main = \"main.x\"
        export function f(x:i64) -> i64 {
            square = imul x, x [no_wrap, at(main, 3)]
            wide:i128 = sext square
            lowest = shl wide, 127
            _ = sdiv lowest, -1
            return square
        }";
    let options = Options { checked: true, checked_handler: Some("record".into()), ..Options::default() };
    for engine in engines(source, options) {
        let function: unsafe extern "C" fn(i64) -> i64 = engine.function("f").unwrap();
        // SAFETY: the function only computes, and the closure holds nothing to drop.
        let call = |x| unsafe { catch_traps(|| function(x)) }.map_err(|trap| trap.code);
        assert_eq!([2, 1 << 32, 3].map(call), [Ok(4), Err(TrapCode::IntegerOverflow), Err(TrapCode::IntegerOverflow)]);
        let failures = std::mem::take(&mut *FAILURES.lock().unwrap());
        assert_eq!(failures, ["main.x:3: signed multiplication overflows", "f:0: signed division overflows"]);
    }
}

#[test]
fn every_kind_of_division_can_be_made_to_trap() {
    let types = [("i8", 8), ("i16", 16), ("i32", 32), ("i64", 64), ("i128", 128), ("i32x4", 32)];
    for (operation, (ty, bits)) in ["sdiv", "srem", "udiv", "urem"].into_iter().flat_map(|op| types.map(|ty| (op, ty)))
    {
        let source = format!(
            "export function f(p:ptr) {{\na:{ty} = load p\nb:{ty} = load p+16\nr = {operation} a, b\nstore p, r\nreturn\n}}"
        );
        for engine in engines(&source, Options { trap_divisions: true, verify: true, ..Options::default() }) {
            let function = engine.function::<unsafe extern "C" fn(*mut u128)>("f").unwrap();
            // SAFETY: the function touches only these two numbers, and the closure owns nothing.
            let trap_of = |mut memory: [u128; 2]| unsafe { catch_traps(|| function(memory.as_mut_ptr())) }.err();
            let codes = [[1, 0], [1 << (bits - 1), u128::MAX], [1, u128::MAX]].map(|it| trap_of(it).map(|it| it.code));
            let overflow = operation.starts_with('s').then_some(TrapCode::IntegerOverflow);
            assert_eq!(codes, [Some(TrapCode::DivisionByZero), overflow, None], "{source}");
        }
    }
}
