//! Compiles programs in several ways, and compares what each way does with what it must.

use crate::behaviour::interpret;
use crate::native::{self, Compiled, Runner};
use crate::{Behaviour, Node, reduce, reference_behaviour};
use std::{fmt, io, panic};
use tinsmith::options::{host_cpu, parse_cpu};
use tinsmith::{Cpu, Emit, Level, Module, Options, RegisterAllocator, Syntax, Target, text};

/// Each has one more set of vector instructions.
const OLDER_CPUS: [&str; 3] = ["core2", "penryn", "nehalem"];

/// One way to compile and run a program. With [`Emit::Ir`], the optimized IR is read back and interpreted.
#[derive(Clone, Debug)]
pub struct Way(pub Options);

impl Way {
    /// Every level, interpreted and native, and then native with few registers. `variant` picks the lesser options.
    /// WebAssembly and JavaScript have one way for each level.
    pub fn all(target: Target, native_form: Emit, variant: u64) -> Vec<Self> {
        const LEVELS: [Level; 4] = [Level::O0, Level::O1, Level::O2, Level::O3];
        if !target.is_machine() {
            let way =
                |level| Self(Options { target, level, verify: true, single_threaded: true, ..Options::default() });
            return LEVELS.map(way).into();
        }
        let (mut random, cpus) = (fastrand::Rng::with_seed(variant), Self::cpus());
        let mut way = |level, emit, is_cramped: bool| {
            let is_native = emit != Emit::Ir;
            Self(Options {
                pic: is_native && random.u8(..4) == 0,
                omit_frame_pointer: is_native && random.u8(..4) == 0,
                cpu: cpus[[0, cpus.len() - 1, random.usize(..cpus.len())][random.usize(..3)]],
                syntax: if emit == Emit::Assembly && random.bool() { Syntax::Intel } else { Syntax::Att },
                register_limit: is_cramped.then(|| random.u8(4..8)),
                register_allocator: if is_native && random.u8(..3) == 0 {
                    RegisterAllocator::Coloring
                } else {
                    RegisterAllocator::Linear
                },
                checked: random.u8(..4) == 0,
                verify: true,
                target,
                level,
                emit,
                ..Options::default()
            })
        };
        let mut ways: Vec<Self> = LEVELS[1..].iter().map(|&level| way(level, Emit::Ir, false)).collect();
        ways.extend(LEVELS.map(|level| way(level, native_form, false)));
        ways.extend([Level::O0, LEVELS[1 + (variant % 3) as usize]].map(|level| way(level, native_form, true)));
        ways
    }

    /// The baseline, the older processors whose vector instructions this one has, and this one.
    pub fn cpus() -> Vec<Cpu> {
        let older = OLDER_CPUS.iter().filter(|_| host_cpu().sse42).flat_map(|name| parse_cpu(name));
        [Cpu::default()].into_iter().chain(older).chain([host_cpu()]).collect()
    }

    /// The compiler's output, or its error or panic.
    pub fn compile(&self, mut module: Module) -> Result<Vec<u8>, String> {
        crate::dialect::add_to(&mut module).map_err(|error| format!("does not compile: {error}"))?;
        match panic::catch_unwind(|| tinsmith::compile(module, &self.0)) {
            Ok(result) => result.map(|output| output.bytes).map_err(|error| format!("does not compile: {error}")),
            Err(payload) => {
                let message = payload.downcast_ref::<String>().map(String::as_str);
                Err(format!("does not compile: {}", message.or(payload.downcast_ref().copied()).unwrap_or("a panic")))
            }
        }
    }
}

impl fmt::Display for Way {
    /// Writes the flags that make `tinsmith` compile in this way.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let options = &self.0;
        write!(f, "-t {} -{:?} --verify", options.target, options.level)?;
        let flags = [
            (options.emit == Emit::Ir, " --emit ir"),
            (options.emit == Emit::Object, " -c"),
            (options.pic, " --pic"),
            (options.checked, " --checked"),
            (options.single_threaded, " --single-threaded"),
            (options.omit_frame_pointer, " --omit-frame-pointer"),
            (options.register_allocator == RegisterAllocator::Coloring, " --regalloc coloring"),
            (options.syntax == Syntax::Intel, " --syntax intel"),
        ];
        flags.iter().filter(|flag| flag.0).try_for_each(|flag| f.write_str(flag.1))?;
        if options.cpu != Cpu::default() {
            let older = OLDER_CPUS.iter().find(|name| parse_cpu(name) == Ok(options.cpu));
            write!(f, " --cpu {}", older.unwrap_or(&"native"))?;
        }
        options.register_limit.iter().try_for_each(|limit| write!(f, " --register-limit {limit}"))
    }
}

/// A program, what it must do, and the ways to try it.
pub struct Trial {
    /// What reports call it.
    pub name: String,
    /// A module with a `main` that takes nothing.
    pub module: Module,
    /// What it must do.
    pub expected: Behaviour,
    /// How to compile and run it.
    pub ways: Vec<Way>,
}

/// The first way in which a program does not do what it must.
pub struct Failure {
    /// The name of the trial.
    pub name: String,
    /// The program.
    pub module: Module,
    /// How it was compiled and run.
    pub way: Way,
    /// What it must do.
    pub expected: Behaviour,
    /// What it does.
    pub actual: Behaviour,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, way, expected, actual, .. } = self;
        write!(f, "{name}, with {way}\nexpected: {expected}\nfound: {actual}")
    }
}

impl Failure {
    /// A file test that shows the failure.
    pub fn to_file_test(&self) -> String {
        let report: String = self.to_string().lines().map(|line| format!("// {line}\n")).collect();
        let expectations: String = self.expected.output.lines().map(|line| format!("// prints: {line}\n")).collect();
        format!("{report}{expectations}\n{}", text::print_module(&self.module))
    }
}

/// Runs trials for one target, on one thread.
pub struct Checker(Engine);

enum Engine {
    Machine(Runner),
    Node(Node, Target),
}

impl Checker {
    /// Fails if the target's C compiler does, or Node.
    pub fn new(target: Target) -> io::Result<Self> {
        Ok(if target.is_machine() {
            Self(Engine::Machine(Runner::new(target)?))
        } else {
            Self::in_node(Node::new()?, target)
        })
    }

    /// A checker for WebAssembly or JavaScript.
    pub fn in_node(node: Node, target: Target) -> Self {
        Self(Engine::Node(node, target))
    }

    /// Runs trials for a test.
    ///
    /// # Panics
    /// If there are none, or if any fails.
    pub fn assert_all_pass(target: Target, trials: Vec<Trial>) {
        assert!(!trials.is_empty());
        let failures = Self::new(target).and_then(|checker| checker.check(trials)).expect("the trials can be run");
        let reports: Vec<String> = failures.iter().map(ToString::to_string).collect();
        assert!(reports.is_empty(), "{}", reports.join("\n\n"));
    }

    /// Runs all the trials with one link.
    pub fn check(&self, trials: Vec<Trial>) -> io::Result<Vec<Failure>> {
        let (mut settled, mut compiled) = (Vec::new(), Vec::new());
        for trial in &trials {
            for way in &trial.ways {
                let (mut module, emit) = (trial.module.clone(), way.0.emit);
                if emit != Emit::Ir && way.0.target.is_machine() {
                    native::prepare(&mut module);
                }
                settled.push(match way.compile(module) {
                    Err(reason) => Some(Behaviour::failed(reason)),
                    Ok(bytes) if emit == Emit::Ir => Some(interpret_optimized(&bytes)),
                    Ok(bytes) => {
                        compiled.push(Compiled { bytes, emit });
                        None
                    }
                });
            }
        }
        let native = match &self.0 {
            Engine::Machine(runner) => runner.run(&compiled)?,
            Engine::Node(node, target) => node.run(*target, compiled.iter().map(|each| &each.bytes[..]))?,
        };
        let mut native = native.into_iter();
        let mut behaviours = settled.into_iter().filter_map(|behaviour| behaviour.or_else(|| native.next()));
        let judge = |Trial { name, module, expected, ways }| {
            let results: Vec<(Way, Behaviour)> = ways.into_iter().zip(&mut behaviours).collect();
            let (way, actual) = results.into_iter().find(|(_, actual)| *actual != expected)?;
            Some(Failure { name, module, way, expected, actual })
        };
        Ok(trials.into_iter().filter_map(judge).collect())
    }

    /// A smaller program that is still defined, and still fails in the same way.
    pub fn reduce(&self, mut failure: Failure) -> Failure {
        let compiles = |behaviour: &Behaviour| !behaviour.to_string().starts_with("does not compile");
        reduce(failure.module.clone(), |module| {
            let Ok(expected) = reference_behaviour(module) else { return false };
            let trial =
                Trial { name: failure.name.clone(), module: module.clone(), expected, ways: vec![failure.way.clone()] };
            let smaller = self.check(vec![trial]).ok().and_then(|mut failures| failures.pop());
            let smaller = smaller.filter(|smaller| compiles(&smaller.actual) == compiles(&failure.actual));
            smaller.map(|smaller| failure = smaller).is_some()
        });
        failure
    }
}

fn interpret_optimized(text: &[u8]) -> Behaviour {
    let options = tinsmith_interp::Options { noise: 0x6a09_e667_f3bc_c908, tolerates_wrapping: true, fuel: None };
    match text::parse(text) {
        Ok(module) => interpret(&module, options),
        Err(error) => Behaviour::failed(format!("its optimized IR does not parse back: {error}")),
    }
}

impl Trial {
    /// A trial of a program against the interpreter. It fails if the program is not fully defined.
    pub fn against_interpreter(name: String, module: Module, ways: Vec<Way>) -> io::Result<Self> {
        let expected = reference_behaviour(&module).map_err(|reason| io::Error::other(format!("{name}: {reason}")))?;
        Ok(Self { name, module, expected, ways })
    }

    /// Keeps one native run for each level, without the verifier.
    pub fn in_fewer_ways(mut self) -> Self {
        self.ways.retain(|way| way.0.emit != Emit::Ir && way.0.register_limit.is_none());
        self.ways.iter_mut().for_each(|way| way.0.verify = false);
        self
    }

    /// The trial of a seed's program.
    pub fn of_seed(seed: u64, target: Target, native_form: Emit) -> io::Result<Self> {
        Self::against_interpreter(format!("seed-{seed}"), crate::generate(seed), Way::all(target, native_form, seed))
    }
}
