//! Random programs that trap do so where the interpreter does, and leave the same memory behind.

use crate::{Guarded, LEVELS, ROUNDS, module};
use fastrand::Rng;
use std::fmt::Write;
use tinsmith::interpreter::{self, Cause, Interpreter};
use tinsmith::{Imports, Jit, Options, catch_traps};

const MEMORY_SIZE: usize = 128;
const VALUES: [&str; 4] = ["a", "b", "c", "i"];

/// The address and the type of an access that may reach past the memory's end.
fn place(random: &mut Rng, text: &mut String, previous: &mut (u32, &'static str)) -> (String, &'static str, u32) {
    let (ty, size) = random.choice([("i8", 1), ("i16", 2), ("i32", 4), ("i64", 8), ("i64", 8), ("i64x2", 16)]).unwrap();
    // Only x86 is sure to write nothing of a store that crosses into a forbidden page.
    let alignment = cfg_select! { target_arch = "x86_64" => 1, target_arch = "riscv64" => size.min(8), _ => size };
    if random.u8(..3) == 0 {
        let index = random.choice(VALUES).unwrap();
        writeln!(text, "index = and {index}, 48\nat = ptr_add memory, index").unwrap();
        *previous = (random.u32(..90), "at");
    } else if random.u8(..4) == 0 {
        *previous = (random.u32(..132), "memory");
    }
    let offset = previous.0 / alignment * alignment;
    previous.0 = offset + random.choice([0, size]).unwrap();
    (format!("{}+{offset}", previous.1), ty, size)
}

fn statement(random: &mut Rng, text: &mut String, line: u32, previous: &mut (u32, &'static str)) {
    let [x, y, z] = [&VALUES[..3], &VALUES, &VALUES].map(|values| *random.choice(values).unwrap());
    let ((address, ty, size), at) = (place(random, text, previous), format!("at(file, {line})"));
    let (loaded, part) = (format!("loaded{line}"), format!("part{line}"));
    let load = format!("{loaded}:{ty} = load {address} [traps, {at}]");
    let narrow = match size {
        8 => format!("{part} = iadd {y}, 0"),
        16 => format!("{part}:{ty} = splat {y}"),
        _ => format!("{part}:{ty} = trunc {y}"),
    };
    let widen = match size {
        8 => format!("{x} = iadd {y}, {loaded}"),
        16 => format!("{x} = reduce_add {loaded}"),
        _ => format!("{x} = {} {loaded}", random.choice(["sext", "zext"]).unwrap()),
    };
    let condition = random.choice(["eq", "ugt", "slt"]).unwrap();
    let lines = match random.u8(..12) {
        0 => load,
        1 | 2 => format!("{load}\n{widen}"),
        3..6 => format!("{narrow}\nstore {address}, {part} [traps, {at}]"),
        6 => format!("store {address}, {line}:{ty} [traps, {at}]"),
        7 => format!("{narrow}\n{load}\nsum{line} = iadd {loaded}, {part}\nstore {address}, sum{line} [traps, {at}]"),
        8 => format!("store memory+{}, {y}", 8 * random.u8(..4)),
        9 => format!(
            "t = and {y}, 63\nfails = icmp {condition} t, {}\ntrap_if fails, user({line}) [{at}]",
            random.choice([2, 58]).unwrap()
        ),
        10 if size < 16 => {
            format!("{load}\nfails = icmp eq {loaded}, {}\ntrap_if fails, user({line}) [{at}]", random.u8(..9))
        }
        _ => {
            format!("t = and {z}, 15\n{x} = {} {y}, t [traps, {at}]", random.choice(["sdiv", "urem", "srem"]).unwrap())
        }
    };
    writeln!(text, "{lines}").unwrap();
}

fn program(random: &mut Rng) -> String {
    let mut text = format!(
        "source file = \"file\"
        data bytes {{ zeros {MEMORY_SIZE} }}
        function peek(at:i64) -> i8 {{\n p = ptr_add @bytes, at\n byte:i8 = load p\n return byte\n}}
        function start(a:i64, b:i64) -> i64 {{\n x = call @run(@bytes, a, b)\n return x\n}}
        export function run(memory:ptr, first:i64, second:i64) -> i64 {{
        a = first\nb = second\nc:i64 = 5\ni:i64 = 0\nat = memory\n"
    );
    let (mut line, mut previous) = (0, (0, "memory"));
    for ending in
        ["jump loop\nloop:", "i = iadd i, 16\nmore = icmp ult i, 64\nbrnz more, loop, done\ndone:", "return c\n}"]
    {
        for _ in 0..random.u32(..6) {
            line += 1;
            statement(random, &mut text, line, &mut previous);
        }
        writeln!(text, "{ending}").unwrap();
    }
    text
}

#[test]
fn the_first_trap_is_reported_with_every_earlier_store_and_no_later_one() {
    let (guarded, mut endings) = (Guarded::new(), [0; 2]);
    let memory = (guarded.end() - MEMORY_SIZE) as *mut [u8; MEMORY_SIZE];
    for seed in 0..std::env::var("TRAP_SEEDS").map_or(ROUNDS as u64, |count| count.parse().unwrap()) {
        let mut random = Rng::with_seed(seed);
        let text = program(&mut random);
        let module = module(&text);
        let compile = |level| Options {
            level,
            verify: true,
            register_limit: (seed % 3 == 0).then_some(4),
            ..Options::for_host()
        };
        let compiled = LEVELS.map(|level| Jit::compile(module.clone(), &compile(level), &Imports::new()).unwrap());
        for [a, b] in [[(); 2]; 4].map(|pair| pair.map(|()| random.u64(..) >> random.choice([0, 58]).unwrap())) {
            let mut output = Vec::new();
            let mut interpreter = Interpreter::new(&module, interpreter::Options::default(), &mut output).unwrap();
            let ending =
                interpreter.call("start", &[a, b]).map(|results| results[0]).map_err(|error| match error.cause {
                    Cause::Trap(code) => (code, error.backtrace[0].source.as_ref().unwrap().1),
                    _ => panic!("{error} in\n{text}"),
                });
            let bytes = std::array::from_fn(|at| interpreter.call("peek", &[at as u64]).unwrap()[0] as u8);
            endings[usize::from(ending.is_ok())] += 1;
            for (jit, level) in compiled.iter().zip(LEVELS) {
                let run: unsafe extern "C" fn(*mut [u8; MEMORY_SIZE], u64, u64) -> u64 = jit.function("run").unwrap();
                // SAFETY: the program reaches only the memory and the forbidden page after it.
                let (native, left) = unsafe {
                    memory.write([0; MEMORY_SIZE]);
                    (catch_traps(|| run(memory, a, b)), memory.read())
                };
                let native = native.map_err(|trap| (trap.code, trap.location.unwrap().position.unwrap().line));
                assert_eq!((native, left), (ending, bytes), "seed {seed} at {level:?} with {a}, {b}:\n{text}");
            }
        }
    }
    assert!(endings.iter().all(|&count| count > ROUNDS / 3), "{endings:?}");
}
