//! Counts what each way into and out of the library costs, for one instruction of IR.

use crate::bindings::Binding;
use crate::meter::Meter;
use crate::table::{Table, geometric_mean};
use crate::{Result, corpus};
use std::hint::black_box;
use std::io::{Write, stdout};
use std::path::{Path, PathBuf, absolute};
use std::process::Command;
use tinsmith::interpreter::{self, Interpreter};
use tinsmith::{
    Emit, FunctionBuilder, Imports, Jit, Level, Module, Options, RegisterAllocator, Source, Target, Type, text, verify,
};

/// The interpreter stops after this many instructions of each program.
const FUEL: u64 = 200_000;

#[derive(Clone, Copy)]
enum Interface {
    QbeReader,
    TinReader,
    Builder,
    Printer,
    Verifier,
    Compiler(Level, Target, Emit),
    /// An x86-64 object, with a change to the default options.
    With(fn(&mut Options)),
    Jit,
    Interpreter,
}

const INTERFACES: &[(&str, Interface)] = &[
    ("Read QBE IL", Interface::QbeReader),
    ("Read `.tin`", Interface::TinReader),
    ("Builder", Interface::Builder),
    ("Print `.tin`", Interface::Printer),
    ("Verifier", Interface::Verifier),
    ("-O0, x86-64 object", Interface::Compiler(Level::O0, Target::X64, Emit::Object)),
    ("-O1, x86-64 object", Interface::Compiler(Level::O1, Target::X64, Emit::Object)),
    ("-O2, x86-64 object", Interface::Compiler(Level::O2, Target::X64, Emit::Object)),
    ("-O3, x86-64 object", Interface::Compiler(Level::O3, Target::X64, Emit::Object)),
    ("-O2, x86-64 text", Interface::Compiler(Level::O2, Target::X64, Emit::Assembly)),
    ("-O2, AArch64 object", Interface::Compiler(Level::O2, Target::Arm64, Emit::Object)),
    ("-O2, AArch64 text", Interface::Compiler(Level::O2, Target::Arm64, Emit::Assembly)),
    ("-O2, RISC-V object", Interface::Compiler(Level::O2, Target::Rv64, Emit::Object)),
    ("-O2, RISC-V text", Interface::Compiler(Level::O2, Target::Rv64, Emit::Assembly)),
    ("-O2, WebAssembly", Interface::Compiler(Level::O2, Target::Wasm32, Emit::Object)),
    ("-O2, JavaScript", Interface::Compiler(Level::O2, Target::Js, Emit::Assembly)),
    ("-O2, Graphviz", Interface::Compiler(Level::O2, Target::X64, Emit::Dot)),
    ("-O2, viewer's page", Interface::Compiler(Level::O2, Target::X64, Emit::Html)),
    ("-O0, -g", Interface::With(|options| (options.level, options.debug) = (Level::O0, true))),
    ("-O2, -g", Interface::With(|options| options.debug = true)),
    ("-O2, --checked", Interface::With(|options| options.checked = true)),
    ("-O2, coloring", Interface::With(|options| options.register_allocator = RegisterAllocator::Coloring)),
    ("-O2, JIT", Interface::Jit),
    ("Interpreter", Interface::Interpreter),
];

/// A column for each input, and the costliest interface first.
pub fn costs(inputs: &[PathBuf], python: Option<&Path>, work: &Path) -> Result<Table> {
    let mut table = Table::new("Instructions", inputs.iter().map(|input| corpus::name_of(input)));
    let inputs =
        inputs.iter().zip(0..).map(|(path, number)| Input::new(path, number, work)).collect::<Result<Vec<_>>>()?;
    let mut add_row = |name: &str, cost: &dyn Fn(&Input) -> Result<Option<f64>>| {
        inputs.iter().map(cost).collect::<Result<_>>().map(|cells| table.rows.push((name.into(), cells)))
    };
    for &(name, _) in INTERFACES {
        add_row(name, &|input| {
            let mut command = Command::new(std::env::current_exe()?);
            command.arg(format!("--exercise={name}")).arg("--inputs").args(&input.texts);
            let reading = Meter::Valgrind(Some("*interfaces::counted*")).read(&command, work)?;
            let instructions: f64 = String::from_utf8(reading.output)?.trim().parse()?;
            Ok((instructions > 0.0).then(|| reading.cost * 1e6 / instructions))
        })?;
    }
    for binding in Binding::all(python, work)? {
        add_row(binding.name, &|input| binding.cost(input.size, work).map(Some))?;
    }
    add_row("Read WebAssembly", &|input| Ok(input.translation.map(|cost| cost / input.size)))?;
    table.rows.sort_by_key(|row| std::cmp::Reverse(geometric_mean(&row.1).map(|mean| mean as u64)));
    Ok(table)
}

/// One column.
struct Input {
    /// Files of QBE IL or `.tin`.
    texts: Vec<PathBuf>,
    /// Their instructions.
    size: f64,
    /// If they come from WebAssembly, what it costs the engine to decode, validate and translate that.
    translation: Option<f64>,
}

impl Input {
    fn new(path: &Path, number: u32, work: &Path) -> Result<Self> {
        let path = absolute(path)?;
        let texts = if path.is_dir() { corpus::files(&path, &["ssa", "tin", "wasm"])? } else { vec![path] };
        let mut input = Self { texts, size: 0.0, translation: None };
        for file in &mut input.texts {
            if corpus::has_extension(file, "wasm") {
                let mut engine = Command::new(std::env::current_exe()?.with_file_name("tinsmith-wasm"));
                engine.args(["show", "-O0"]).arg(&file);
                let reading = Meter::Valgrind(Some("tinsmith_wasm::compile::translate")).read(&engine, work)?;
                *input.translation.get_or_insert(0.0) += reading.cost * 1e6;
                *file = work.join(format!("{number}-{}.tin", corpus::name_of(file)));
                std::fs::write(&file, reading.output)?;
            }
            input.size += instruction_count(&tinsmith::read([source_in(file)?])?) as f64;
        }
        Ok(input)
    }
}

fn source_in(file: &Path) -> Result<Source> {
    Ok(Source::new(file.display().to_string(), corpus::read(file)?))
}

/// Uses an interface on each file, and prints how many instructions of IR went through it.
pub fn exercise(name: &str, inputs: &[PathBuf]) -> Result<()> {
    let &(_, interface) = INTERFACES.iter().find(|it| it.0 == name).ok_or("there is no such interface")?;
    let instructions = inputs.iter().map(|file| interface.use_on(file)).sum::<Result<usize>>()?;
    Ok(writeln!(stdout(), "{instructions}")?)
}

/// Valgrind counts only what runs within this function.
#[inline(never)]
fn counted<T>(work: impl FnOnce() -> T) -> T {
    black_box(work())
}

impl Interface {
    fn use_on(self, file: &Path) -> Result<usize> {
        let source = source_in(file)?;
        let module = tinsmith::read([source.clone()])?;
        let size = instruction_count(&module);
        match self {
            Self::QbeReader if !corpus::has_extension(file, "ssa") => return Ok(0),
            Self::QbeReader => _ = counted(|| tinsmith::read([source]))?,
            Self::TinReader => {
                let text = text::print_module(&module);
                counted(|| text::parse(text.as_bytes()))?;
            }
            Self::Builder => return Ok(instruction_count(&counted(|| build(size))?)),
            Self::Printer => _ = counted(|| text::print_module(&module)),
            Self::Verifier => counted(|| verify::module(&module))?,
            Self::Compiler(level, target, emit) => {
                counted(|| {
                    tinsmith::compile(module, &Options { level, target, emit, threads: 1, ..Options::default() })
                })?;
            }
            Self::With(change) => {
                let mut options = Options { emit: Emit::Object, target: Target::X64, threads: 1, ..Options::default() };
                change(&mut options);
                let module = if options.debug { tinsmith::read_with_lines([source])? } else { module };
                counted(|| tinsmith::compile(module, &options))?;
            }
            Self::Jit => {
                // The code never runs, so any address will do for what it imports.
                let mut imports = Imports::new();
                for symbol in module.declarations.symbols.iter().filter(|symbol| !symbol.is_defined()) {
                    imports.bind(symbol.name(), std::ptr::dangling());
                }
                counted(|| Jit::compile(module, &Options { threads: 1, ..Options::default() }, &imports))?;
            }
            Self::Interpreter if module.declarations.find_symbol("main").is_none() => return Ok(0),
            Self::Interpreter => {
                let (options, mut output) =
                    (interpreter::Options { fuel: Some(FUEL), ..Default::default() }, Vec::new());
                let mut interpreter = Interpreter::new(&module, options, &mut output)?;
                // However the program ends, what it has run counts.
                _ = counted(|| interpreter.run_main(&["program"]));
                return Ok(interpreter.instructions_run() as usize);
            }
        }
        Ok(size)
    }
}

fn instruction_count(module: &Module) -> usize {
    module.functions.iter().flat_map(|function| function.blocks().map(|block| function.insts(block).count())).sum()
}

/// A function of about `size` instructions: a chain of branches, each around an update of a variable.
fn build(size: usize) -> Result<Module> {
    let mut module = Module::new();
    let mut builder = FunctionBuilder::new(&mut module, "chain");
    let (address, total) = (builder.add_param(Type::Ptr), builder.create_variable(Type::I32));
    let (entry, one) = (builder.create_block(), builder.iconst_i32(1));
    builder.switch_to_block(entry);
    builder.set_variable(total, one);
    for offset in (0..size as i32).step_by(6) {
        let (update, join) = (builder.create_block(), builder.create_block());
        let (loaded, before) = (builder.load(Type::I32, address, offset), builder.get_variable(total));
        builder.brnz(loaded, update, &[], join, &[]);
        builder.switch_to_block(update);
        let product = builder.imul(before, loaded);
        let sum = builder.iadd(product, one);
        builder.set_variable(total, sum);
        builder.store(address, offset, sum);
        builder.jump(join, &[]);
        builder.switch_to_block(join);
    }
    builder.return_(&[]);
    builder.finalize()?;
    Ok(module)
}
