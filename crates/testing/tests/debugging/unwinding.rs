//! The unwind tables lead back to the caller's registers from every instruction, and exceptions pass through.

use crate::sessions::read;
use crate::{Program, debuggers, options};
use std::fs;
use std::process::Command;
use tinsmith::{Emit, FunctionBuilder, Inlining, Level, Module, Options, Symbol, Target};
use tinsmith_target_testing::{Gdb, is_installed};
use tinsmith_testing::{Toolchain, output_of, runnable_targets};

pub const FRAMES: &str = include_str!("frames.tin");

/// Our code is linked after this, so it lies between `bounds`.
pub const STEPPER: &str = "
    int start(void);
    long bottom(long n) { return n; }
    void outermost(void) { start(); }
    int main(void) { outermost(); return 0; }
    void last(void) {}
    extern char etext[];
    void *bounds[] = {last, etext};
";

/// Adds `start`, which calls `first`, and hides `main`.
pub fn make_steppable(module: &mut Module, first: Symbol) {
    module
        .declarations
        .symbols
        .iter_mut()
        .filter(|it| it.name() == "main")
        .for_each(|it| it.linkage = Default::default());
    let mut builder = FunctionBuilder::new(module, "start");
    builder.export();
    builder.set_inlining(Inlining::Never);
    let entry = builder.create_block();
    builder.switch_to_block(entry);
    builder.call(first, &[]);
    builder.return_(&[]);
    builder.finalize().unwrap();
}

/// The registers that calls preserve: those that the test is free to fill, and the others.
fn preserved(target: Target) -> (Vec<String>, &'static [&'static str]) {
    let numbered = |prefix: &'static str, suffix, numbers: std::ops::Range<u8>| {
        numbers.map(move |it| format!("${prefix}{it}{suffix}"))
    };
    match target {
        Target::Arm64 => (numbered("x", "", 19..29).chain(numbered("v", ".d.u[0]", 8..16)).collect(), &["$x29"]),
        Target::Rv64 => (numbered("s", "", 1..12).chain(numbered("fs", ".double", 0..12)).collect(), &["$fp"]),
        _ => (numbered("r", "", 12..16).chain(["$rbx".into()]).collect(), &["$rbp"]),
    }
}

/// Steps through our instructions from `start` on, and gives what a command prints at each. It checks at each that
/// unwinding finds the registers of C's `outermost`.
pub fn step_through(gdb: &Gdb, target: Target, program: &Program, most_steps: usize, command: &str) -> Vec<String> {
    const END: &str = "end of step";
    let (free, others) = preserved(target);
    let fill: String =
        free.iter().zip(1001..).map(|(register, value)| format!("set var {register} = {value}\n")).collect();
    let all: Vec<&str> = free.iter().map(String::as_str).chain(others.iter().copied()).chain(["$sp", "$pc"]).collect();
    let show = format!("printf \"it has{}\\n\", (long) {}", " %lx".repeat(all.len()), all.join(", (long) "));
    let script = format!(
        "set suppress-cli-notifications on
        set trust-readonly-sections on
        tbreak *start
        continue
        select-frame function outermost
        set $end = $pc
        select-frame level 0
        {fill}
        set $steps = 0
        while $steps++ < {most_steps} && $pc != $end
            if $pc >= ((char **) &bounds)[0] && $pc < ((char **) &bounds)[1]
                {command}
                select-frame function outermost
                {show}
                echo {END}\\n
                select-frame level 0
                stepi
            else
                finish
            end
        end"
    );
    fs::write(program.path.with_file_name("steps.gdb"), script).unwrap();
    let answer = gdb.run(&program.path, &["source steps.gdb"]).remove(0);
    let mut steps: Vec<String> = answer.split(END).map(Into::into).collect();
    let rest = steps.pop().unwrap();
    assert!(!rest.contains("Error in") && steps.len() > 20, "after {} steps on {target}: {rest}", steps.len());
    let registers = |step: &str| step.lines().find(|line| line.starts_with("it has")).unwrap().to_owned();
    steps.iter().for_each(|step| assert_eq!(registers(step), registers(&steps[0]), "on {target}: {step}"));
    steps
}

fn variants(target: Target) -> [Options; 3] {
    let usual = |level, emit| Options { debug: false, ..options(target, level, emit) };
    let frameless = Options { omit_frame_pointer: true, register_limit: Some(6), ..usual(Level::O2, Emit::Object) };
    [usual(Level::O0, Emit::Object), usual(Level::O2, Emit::Assembly), frameless]
}

#[test]
fn unwinding_is_exact_at_every_instruction() {
    let mut module = read("frames.tin", FRAMES);
    let entry = module.declarations.symbol("entry");
    make_steppable(&mut module, entry);
    for (target, gdb) in debuggers("unwinding in GDB") {
        for options in variants(target) {
            let program = Program::build(module.clone(), &options, &[("stepper.c", STEPPER)], &[]);
            let steps = step_through(&gdb, target, &program, 2000, "info symbol $pc");
            assert!(steps.iter().any(|step| step.contains("sibling + ")) && steps.len() < 1000, "{steps:?}");
        }
    }
}

#[test]
fn a_cpp_exception_passes_through() {
    let host = r#"
        extern "C" long entry();
        extern "C" int printf(const char *, ...);
        extern "C" long bottom(long n) { throw n; }
        volatile long seed = 3;
        int main() {
            long a = seed, b = seed * 5, c = seed * 7, d = seed * 11;
            double e = seed * 0.5;
            try { entry(); } catch (long n) { printf("%ld %ld %ld %ld %ld %g", n, a, b, c, d, e); }
        }"#;
    for target in runnable_targets("C++ exceptions") {
        let compiler =
            Toolchain::of(target).compiler().get_program().to_str().unwrap().replace("gcc", "g++").replace("cc", "c++");
        for options in variants(target).iter().filter(|_| is_installed("C++ exceptions", [&compiler])) {
            let program =
                Program::build(read("frames.tin", FRAMES), options, &[("host.cc", host)], &["-O2", "-lstdc++"]);
            let printed = output_of(&mut Toolchain::of(target).launcher(&[], &program.path)).unwrap();
            assert_eq!(String::from_utf8_lossy(&printed), "6 3 15 21 33 1.5", "{options:?}");
        }
    }
}

#[test]
fn a_rust_panic_passes_through() {
    let host = r#"
        unsafe extern "C-unwind" { safe fn entry() -> i64; }
        #[unsafe(no_mangle)]
        extern "C-unwind" fn bottom(n: i64) -> i64 { std::panic::panic_any(n) }
        fn main() { print!("{:?}", std::panic::catch_unwind(|| entry()).unwrap_err().downcast::<i64>()) }"#;
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("host.rs"), host).unwrap();
    for options in variants(Target::default()) {
        let output = tinsmith::compile(read("frames.tin", FRAMES), &Options { emit: Emit::Object, ..options }).unwrap();
        fs::write(directory.path().join("ours.o"), output.bytes).unwrap();
        let arguments = ["--edition=2024", "-Clink-arg=ours.o", "host.rs"];
        output_of(Command::new("rustc").args(arguments).current_dir(&directory)).unwrap();
        assert_eq!(output_of(&mut Command::new(directory.path().join("host"))).unwrap(), b"Ok(6)");
    }
}
