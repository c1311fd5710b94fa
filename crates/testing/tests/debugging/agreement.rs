//! In generated programs, a variable shows what it holds in the source program, or nothing.

use crate::annotate::{Truth, Values, program, trace};
use crate::unwinding::{STEPPER, step_through};
use crate::{Program, debuggers, options};
use std::ops::Range;
use tinsmith::{Emit, Level, Options, Target};

/// These seeds, or as many as `DEBUG_SEEDS` says, as in `100..200`.
pub fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("DEBUG_SEEDS") else { return usual };
    let (start, end) = text.split_once("..").expect("DEBUG_SEEDS is a range");
    start.parse().unwrap()..end.parse().unwrap()
}

/// Writes a seed's program to a file, and gives its path.
fn saved(seed: u64) -> String {
    let path = format!("{}/debugging-{seed}.tin", env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(&path, tinsmith::text::print_module(&program(seed))).unwrap();
    path
}

#[test]
fn the_optimizer_keeps_bindings_true() {
    let (mut shown, mut stops, mut failures) = (0, 0, Vec::new());
    for seed in seeds(0..16) {
        let module = program(seed);
        let Some(truth) = Truth::of(&module) else { continue };
        let level = if seed % 2 == 0 { Level::O2 } else { Level::O3 };
        let text = tinsmith::compile(module, &options(Target::X64, level, Emit::Ir)).unwrap().bytes;
        let optimized = tinsmith::text::parse(&text).unwrap();
        let traced = trace(&optimized, 0).unwrap_or_default();
        match traced.iter().map(|(line, values)| truth.confirm(*line, values)).sum::<Result<usize, String>>() {
            Ok(count) => (shown, stops) = (shown + count, stops + traced.len()),
            Err(message) => failures.push(format!("{} at {level:?}: {message}", saved(seed))),
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(shown > 2 * stops && stops > 1000, "only {shown} values are known at {stops} stops");
}

#[test]
fn gdb_shows_the_right_value_or_none_at_every_instruction() {
    const STEPS: usize = 400;
    let mut failures = Vec::new();
    for (target, gdb) in debuggers("values in GDB") {
        let mut shown = 0;
        for seed in seeds(0..3) {
            let mut module = program(seed);
            let Some(truth) = Truth::of(&module).map(Truth::with_line_ends) else { continue };
            let main = module.declarations.symbol("main");
            let level = [Level::O2, Level::O0, Level::O2, Level::O3, Level::O2, Level::O1][seed as usize % 6];
            let (register_limit, omit_frame_pointer) = ((seed % 4 == 2).then_some(5), seed % 3 == 2);
            let emit = if seed % 5 == 2 { Emit::Assembly } else { Emit::Object };
            let options = Options { register_limit, omit_frame_pointer, ..options(target, level, emit) };
            crate::unwinding::make_steppable(&mut module, main);
            let program = Program::build(module, &options, &[("stepper.c", STEPPER)], &[]);
            let steps = step_through(&gdb, target, &program, STEPS, "backtrace -full -frame-info location 4");
            match steps.iter().flat_map(|step| frames(step)).map(|(line, values)| truth.confirm(line, &values)).sum() {
                Ok::<usize, _>(count) => shown += count,
                Err(message) => failures.push(format!("{} at {level:?} on {target}: {message}", saved(seed))),
            }
        }
        assert!(shown > 2 * STEPS || !failures.is_empty(), "only {shown} values are shown on {target}");
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// The line and the variables of each of our frames in a backtrace.
fn frames(backtrace: &str) -> impl Iterator<Item = (u32, Values)> {
    backtrace.split('#').filter_map(|frame| {
        let mut lines = frame.lines();
        let line = lines.next()?.rsplit_once("generated.tin:")?.1.parse().unwrap();
        let mut values = Values::default();
        for (name, value) in lines.filter_map(|line| line.trim().strip_prefix('v')?.split_once(" = ")) {
            let number = value.split(' ').next().filter(|&number| number != "<optimized");
            values[name.parse::<usize>().unwrap()] = number.map(|number| number.parse().expect(backtrace));
        }
        Some((line, values))
    })
}
