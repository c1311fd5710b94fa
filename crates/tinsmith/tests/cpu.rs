//! What `cpu` and `fp_contract` change, and what they must not.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::mem::transmute;
use tinsmith::options::{host_cpu, parse_cpu};
use tinsmith::{Cpu, Imports, Jit, Module, Options, Source, Target};

fn module(text: &str) -> Module {
    tinsmith::read([Source::new("test.tin", text)]).unwrap()
}

/// A function of three values of one type, whose body computes `result`.
fn of_three(ty: &str, body: &str) -> Module {
    module(&format!("export function run(a:{ty}, b:{ty}, c:{ty}) -> {ty} {{\n{body}\nreturn result\n}}"))
}

fn assembly(module: Module, options: &Options) -> String {
    String::from_utf8(tinsmith::compile(module, options).unwrap().bytes).unwrap()
}

fn for_cpu(name: &str) -> Options {
    Options { target: Target::X64, cpu: parse_cpu(name).unwrap(), ..Options::default() }
}

/// The bits of a float with many zeros or ones among its digits, and often an extreme exponent.
fn awkward_float(random: &mut fastrand::Rng, precision: u32, exponent_bits: u32) -> u64 {
    let highest = (1 << exponent_bits) - 1;
    let middle = [0, highest / 4, highest / 2, highest / 2, 3 * highest / 4, highest][random.usize(..6)];
    let spread = [0, 2, 70, 300][random.usize(..4)];
    let exponent = (middle + random.i64(-spread..=spread)).clamp(0, highest) as u64;
    let digits = [random.u64(..) << random.u32(..64), random.u64(..) >> random.u32(..64), 0][random.usize(..3)];
    let fraction = (if random.u8(..4) == 0 { !digits } else { digits }) & ((1 << precision) - 1);
    (random.u64(..2) << exponent_bits | exponent) << precision | fraction
}

macro_rules! fma_rounds_once {
    ($test:ident, $float:ident, $exponent_bits:literal) => {
        #[test]
        fn $test() {
            for cpu in [Cpu::default(), host_cpu()] {
                let module = of_three(stringify!($float), "result = fma a, b, c");
                let jit = Jit::compile(module, &Options { cpu, ..Options::default() }, &Imports::new()).unwrap();
                type Fma = extern "C" fn($float, $float, $float) -> $float;
                // SAFETY: this is the function's type, and `jit` outlives the calls.
                let fma = unsafe { transmute::<*mut c_void, Fma>(jit.address("run").unwrap()) };
                let mut random = fastrand::Rng::with_seed(1);
                for _ in 0..1_000_000 {
                    let [a, b, other] = [(); 3].map(|()| {
                        $float::from_bits(awkward_float(&mut random, $float::MANTISSA_DIGITS - 1, $exponent_bits) as _)
                    });
                    let c = [other, other, -(a * b), (-(a * b)).next_up()][random.usize(..4)];
                    let (found, exact) = (fma(a, b, c), a.mul_add(b, c));
                    let is_same = found.to_bits() == exact.to_bits() || found.is_nan() && exact.is_nan();
                    assert!(is_same, "{a:e} * {b:e} + {c:e} is {exact:e}, not {found:e}");
                }
            }
        }
    };
}

fma_rounds_once!(fma_of_singles_rounds_once, f32, 8);
fma_rounds_once!(fma_of_doubles_rounds_once, f64, 11);

#[test]
fn plain_operations_fuse_only_when_asked() {
    let sums = [
        ("fadd c, product", ["vfmadd", "fmadd", "fmadd"], 0.1f64.mul_add(10.0, 1.0)),
        ("fsub product, c", ["vfmsub", "fnmsub", "fmsub"], 0.1f64.mul_add(10.0, -1.0)),
        ("fsub c, product", ["vfnmadd", "fmsub", "fnmsub"], 0.1f64.mul_add(-10.0, 1.0)),
    ];
    for (sum, mnemonics, fused) in sums {
        let module = || of_three("f64", &format!("product = fmul a, b\nresult = {sum}"));
        for (target, mnemonic) in [Target::X64, Target::Arm64, Target::Rv64].into_iter().zip(mnemonics) {
            for fp_contract in [false, true] {
                let text = assembly(module(), &Options { target, fp_contract, ..for_cpu("haswell") });
                assert_eq!(text.contains(&format!("\t{mnemonic}")), fp_contract, "{text}");
            }
        }
        assert!(assembly(module(), &Options { fp_contract: true, ..for_cpu("baseline") }).contains("\tmulsd"));
        if host_cpu().fma {
            let options = Options { cpu: host_cpu(), fp_contract: true, ..Options::default() };
            let jit = Jit::compile(module(), &options, &Imports::new()).unwrap();
            // SAFETY: this is the function's type, and `jit` outlives the call.
            let run =
                unsafe { transmute::<*mut c_void, extern "C" fn(f64, f64, f64) -> f64>(jit.address("run").unwrap()) };
            assert_eq!(run(0.1, 10.0, 1.0), fused);
        }
    }
}

#[test]
fn optional_instructions_need_their_processor() {
    for (body, mnemonic) in [
        ("result = shl a, b", "shlx"),
        ("result = ushr a, b", "shrx"),
        ("result = sshr a, b", "sarx"),
        ("result = rotl a, 5", "rorx"),
        ("bit:i64 = shl 1, b\nmask = isub bit, 1\nresult = and a, mask", "bzhi"),
        ("mask = xor b, -1\nresult = and a, mask", "andn"),
        ("less = isub a, 1\nresult = and a, less", "blsr"),
        ("result = clz a", "lzcnt"),
        ("result = ctz a", "tzcnt"),
        ("result = popcnt a", "popcnt"),
        ("lanes:i64x4 = splat a\nresult = reduce_add lanes", "vpbroadcastq"),
    ] {
        for (cpu, has_it) in [("baseline", false), ("x86-64-v3", true)] {
            let text = assembly(of_three("i64", body), &for_cpu(cpu));
            assert_eq!(text.contains(&format!("\t{mnemonic} ")), has_it, "{text}");
        }
    }
}

#[test]
fn wide_vectors_never_meet_the_older_encoding() {
    let text = "
        declare function other(f64) -> f64
        export function run(to:ptr, count:i32, next:ptr) -> f64 {
            float:f64 = sint_to_float count
            root = sqrt float
            lanes:f64x4 = splat root
            result = call @other(root)
            store to, lanes
            last = call_indirect next(result): (f64) -> f64
            return last
        }";
    let text = assembly(module(text), &for_cpu("x86-64-v3"));
    let lines: Vec<&str> = text.lines().map(str::trim).filter(|line| !line.starts_with('.')).collect();
    let leaves = |line: &str| ["call", "jmp", "ret"].iter().any(|word| line.starts_with(word));
    assert!(lines.iter().filter(|line| leaves(line)).count() >= 2, "{text}");
    for pair in lines.windows(2) {
        assert!(!leaves(pair[1]) || pair[0] == "vzeroupper", "{text}");
        assert!(!pair[1].contains("mm") || pair[1].starts_with('v'), "{text}");
    }
}
