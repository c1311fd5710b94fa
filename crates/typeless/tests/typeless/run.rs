//! Calls the entries of modules in the interpreter, natively, under QEMU, and in Node as JavaScript and as WebAssembly.

use crate::reference::Outcome;
use std::collections::BTreeSet;
use std::fmt::Write;
use std::process::Command;
use tinsmith::interpreter::{Cause, Interpreter};
use tinsmith::{Emit, Imports, Jit, Level, Module, Options, Target, TrapCode, catch_traps, compile, text};
use tinsmith_target_testing::{is_installed, output_of};
use tinsmith_testing::Toolchain;
use tinsmith_typeless::{Dynamic, Kind, Reason, specialize};

/// A call of an entry, with up to two typeless arguments.
pub struct Call {
    entry: String,
    args: Vec<Argument>,
    expected: Outcome,
}

#[derive(Clone, Copy, Debug)]
enum Argument {
    Flag(u64),
    Word(u64),
    Float(f64),
}

#[derive(Default)]
pub struct Trial {
    pub module: Module,
    pub calls: Vec<Call>,
    /// The base, the exponent and the result of each power of floats.
    pub powers: Vec<[f64; 3]>,
}

impl Trial {
    /// Adds a call, through an entry that knows the kinds of the arguments that come with `true`.
    pub fn expect(&mut self, function: &str, args: &[(Dynamic, bool)], expected: Outcome) {
        let kinds: Vec<_> = args.iter().map(|&(value, is_known)| is_known.then_some(value.kind())).collect();
        let entry = kinds
            .iter()
            .fold(format!("{function}_of"), |name, kind| format!("{name}_{}", kind.map_or(4, |kind| kind as u8)));
        if self.module.declarations.find_symbol(&entry).is_none() {
            specialize(&mut self.module, function, &kinds, &entry).unwrap();
        }
        let passed = |(&(value, _), kind): (&(Dynamic, bool), _)| match (value.to_words(), kind) {
            (_, Some(Kind::None)) => vec![],
            ([bits, _], Some(Kind::Bool)) => vec![Argument::Flag(bits)],
            ([bits, _], Some(Kind::Int)) => vec![Argument::Word(bits)],
            ([bits, _], Some(Kind::Float)) => vec![Argument::Float(f64::from_bits(bits))],
            (words, None) => words.map(Argument::Word).into(),
        };
        self.calls.push(Call { entry, args: args.iter().zip(kinds).flat_map(passed).collect(), expected });
    }

    fn judge(&self, way: &str, call: &Call, actual: Outcome) {
        // Unlike `==`, this tells the zeros apart and takes any NaN for another.
        if format!("{actual:?}") != format!("{:?}", call.expected) {
            let Call { entry, args, expected } = call;
            let shown = if self.module.functions.len() < 40 { text::print_module(&self.module) } else { String::new() };
            panic!("{shown}\n{way}: {entry}{args:?} gives {actual:?}, not {expected:?}");
        }
    }

    pub fn interpret(&self) {
        let mut module = text::parse(text::print_module(&self.module).as_bytes()).unwrap();
        tinsmith_typeless::add_to(&mut module).unwrap();
        module.lower_dialects().unwrap();
        let (options, mut output) = (tinsmith::interpreter::Options { noise: 1, ..Default::default() }, Vec::new());
        let mut interpreter = Interpreter::new(&module, options, &mut output).unwrap();
        for call in &self.calls {
            let args: Vec<u64> = call.args.iter().map(|arg| arg.bits()).collect();
            let actual = match interpreter.call(&call.entry, &args).map_err(|error| error.cause) {
                Ok(words) => Ok(Dynamic::from_words([words[0], words[1]]).unwrap()),
                Err(Cause::Trap(code)) => Err(Reason::of(code).unwrap()),
                Err(cause) => panic!("{}: {cause}", call.entry),
            };
            self.judge("interpreted", call, actual);
        }
    }

    #[allow(unsafe_code)]
    pub fn run_natively(&self, level: Level) {
        #[repr(C)]
        struct Words([u64; 2]);
        type Entry = extern "C" fn(u64, u64, u64, u64, f64, f64) -> Words;
        extern "C" fn pow(base: f64, exponent: f64) -> f64 {
            base.powf(exponent)
        }
        let mut imports = Imports::new();
        imports.bind_function("pow", pow as extern "C" fn(f64, f64) -> f64);
        let jit = Jit::compile(self.module.clone(), &Options { level, verify: true, ..Options::for_host() }, &imports)
            .unwrap();
        for call in &self.calls {
            let (words, floats) = call.registers();
            // SAFETY: every target passes these in registers of their class, so those that are not needed do no harm.
            let outcome = unsafe {
                let entry = std::mem::transmute::<*mut _, Entry>(jit.address(&call.entry).unwrap());
                catch_traps(|| {
                    entry(words[0], words[1], words[2], words[3], f64::from_bits(floats[0]), f64::from_bits(floats[1]))
                })
            };
            let actual = outcome.map(|words| Dynamic::from_words(words.0).unwrap());
            self.judge(&format!("{level:?}"), call, actual.map_err(|trap| Reason::of(trap.code).unwrap()));
        }
    }

    /// Runs an object for a target, under QEMU if that is foreign. Outside the JIT a trap does not tell its reason.
    pub fn run_as_program(&self, target: Target, level: Level) {
        let (directory, toolchain) = (tempfile::tempdir().unwrap(), Toolchain::of(target));
        let write = |name: &str, bytes: &[u8]| std::fs::write(directory.path().join(name), bytes).unwrap();
        let options = Options { level, target, emit: Emit::Object, verify: true, ..Options::default() };
        write("entries.o", &compile(self.module.clone(), &options).unwrap().bytes);
        let entries = Vec::from_iter(self.calls.iter().map(|call| &*call.entry).collect::<BTreeSet<_>>());
        let (driver, names) = (include_str!("driver.c"), entries.join(", "));
        write("main.c", format!("{driver}Entry {names};\nEntry *const entries[] = {{{names}}};\n").as_bytes());
        let line = |call: &Call| {
            let (([a, b, c, d], [x, y]), entry) = (call.registers(), entries.binary_search(&&*call.entry).unwrap());
            format!("{entry} {a} {b} {c} {d} {x} {y}\n")
        };
        write("calls", self.calls.iter().map(line).collect::<String>().as_bytes());
        output_of(toolchain.compiler().args(["main.c", "entries.o", "-lm"]).current_dir(&directory)).unwrap();
        let mut program = toolchain.launcher(&[], &directory.path().join("a.out"));
        let printed = String::from_utf8(output_of(program.arg("calls").current_dir(&directory)).unwrap()).unwrap();
        assert_eq!(printed.lines().count(), self.calls.len());
        for (call, line) in self.calls.iter().zip(printed.lines()) {
            let way = format!("{target} {level:?}");
            match line.split_once(' ') {
                Some((bits, kind)) => {
                    let value = Dynamic::from_words([bits, kind].map(|word| word.parse().unwrap()));
                    self.judge(&way, call, Ok(value.unwrap()));
                }
                None => assert!(call.expected.is_err(), "{way}: {}{:?} traps", call.entry, call.args),
            }
        }
    }
}

impl Call {
    /// The bits of its integer arguments and of its floats, filled up with zeros.
    fn registers(&self) -> ([u64; 4], [u64; 2]) {
        let of_class = |is_float, position| {
            let mut args = self.args.iter().filter(|arg| matches!(arg, Argument::Float(_)) == is_float);
            args.nth(position).map_or(0, |arg| arg.bits())
        };
        (std::array::from_fn(|at| of_class(false, at)), std::array::from_fn(|at| of_class(true, at)))
    }
}

impl Argument {
    fn bits(self) -> u64 {
        match self {
            Self::Flag(bits) | Self::Word(bits) => bits,
            Self::Float(float) => float.to_bits(),
        }
    }
}

/// Runs each trial at its level on both targets, in one process.
pub fn run_in_node(trials: &[(&Trial, Level)]) {
    if !is_installed("typeless values in Node", ["node"]) {
        return;
    }
    let (directory, mut script) = (tempfile::tempdir().unwrap(), String::from(include_str!("driver.mjs")));
    let runs = || {
        trials.iter().flat_map(|&(trial, level)| {
            [(Target::Js, "mjs"), (Target::Wasm32, "wasm")].map(|form| (trial, level, form))
        })
    };
    for (number, (trial, level, (target, extension))) in runs().enumerate() {
        let options = Options { level, target, verify: true, ..Options::default() };
        std::fs::write(
            directory.path().join(format!("{number}.{extension}")),
            compile(trial.module.clone(), &options).unwrap().bytes,
        )
        .unwrap();
        let powers: Vec<_> = trial.powers.iter().map(|power| power.map(|float| float.to_bits().to_string())).collect();
        writeln!(script, "await load('./{number}.{extension}', {powers:?});").unwrap();
        for call in &trial.calls {
            let arg = |arg: &Argument| match *arg {
                Argument::Flag(bits) => format!(", {bits}"),
                Argument::Word(bits) => format!(", {}n", bits as i64),
                Argument::Float(float) => format!(", float({}n)", float.to_bits()),
            };
            writeln!(script, "call('{}'{});", call.entry, call.args.iter().map(arg).collect::<String>()).unwrap();
        }
    }
    std::fs::write(directory.path().join("main.mjs"), script + "finish();").unwrap();
    let printed =
        String::from_utf8(output_of(Command::new("node").arg("main.mjs").current_dir(&directory)).unwrap()).unwrap();
    let mut lines = printed.lines();
    for (trial, level, (target, _)) in runs() {
        for call in &trial.calls {
            let actual = match lines.next().unwrap().split_once(' ').unwrap() {
                ("trap", code) => Err(Reason::of(TrapCode::from_number(code.parse().unwrap()).unwrap()).unwrap()),
                (bits, kind) => {
                    Ok(Dynamic::from_words([bits, kind].map(|word| word.parse::<i64>().unwrap() as u64)).unwrap())
                }
            };
            trial.judge(&format!("{target} {level:?}"), call, actual);
        }
    }
}
