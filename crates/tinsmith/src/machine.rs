//! Takes a module through the compiler for a machine target.

use crate::optimize::optimize_and_then;
use crate::watch::{Report, Watcher};
use crate::{
    Declarations, Error, Function, Level, Module, Observer, Options, RegisterAllocator, Section, Statistics, Symbol,
    linker,
};
use std::sync::OnceLock;
use tinsmith_machine::assembly::Names;
use tinsmith_machine::frame::Frame;
use tinsmith_machine::output::MachineCode;
use tinsmith_machine::{GenerateError, Generator, Settings, Unit, abi};

const TLS_GET_ADDR: &str = "__tls_get_addr";

pub(crate) fn assembly<T: tinsmith_machine::Target>(
    module: &mut Module,
    options: &Options,
    report: &mut Report,
) -> Result<Vec<u8>, Error> {
    // Before any definition is dropped, which would leave its name looking like an import.
    tinsmith_object::check_assembly(module)?;
    declare_runtime(module, options);
    let names = Names::new(&module.declarations);
    let code = generate::<T, _>(module, options, report, |generator, function| {
        generator.print(function, &names, options.syntax)
    })?;
    Ok(report.time(options, "write", || tinsmith_object::write_assembly(module, &T::DESCRIPTION, &names, &code)))
}

pub(crate) fn object<T: tinsmith_machine::Target>(
    module: &mut Module,
    options: &Options,
    report: &mut Report,
) -> Result<Vec<u8>, Error> {
    let code = machine_code::<T>(module, options, report)?;
    Ok(report.time(options, "write", || tinsmith_object::write_elf(module, &T::DESCRIPTION, &code))?)
}

pub(crate) fn archive<T: tinsmith_machine::Target>(
    module: &mut Module,
    options: &Options,
    report: &mut Report,
) -> Result<Vec<u8>, Error> {
    let object = object::<T>(module, options, report)?;
    report.time(options, "archive", || linker::archive(object, T::DESCRIPTION.architecture, &options.linking))
}

pub(crate) fn machine_code<T: tinsmith_machine::Target>(
    module: &mut Module,
    options: &Options,
    report: &mut Report,
) -> Result<Vec<MachineCode>, Error> {
    declare_runtime(module, options);
    generate::<T, _>(module, options, report, Generator::encode)
}

/// Declares what generated code may call without the IR naming it.
fn declare_runtime(module: &mut Module, options: &Options) {
    if options.pic && module.declarations.symbols.iter().any(|symbol| symbol.thread_local) {
        module.declarations.symbol(TLS_GET_ADDR);
    }
}

/// Optimizes a module and generates the code of each function, whose body is then gone. `write` takes the code from
/// the generator.
fn generate<T: tinsmith_machine::Target, Code: Send>(
    module: &mut Module,
    options: &Options,
    report: &mut Report,
    write: impl Fn(&mut Generator<T>, &Function) -> Code + Sync,
) -> Result<Vec<Code>, Error> {
    let tls_get_addr = module.declarations.find_symbol(TLS_GET_ADDR).unwrap_or_default();
    let mut layouts = report.time(options, "lower-abi", || abi::lower_signatures::<T>(&mut module.declarations));
    abi::prepare_tail_calls(module, &mut layouts).map_err(Error::Unsupported)?;
    let lower_abi = |function: &mut Function, watcher: &mut Watcher<'_>| {
        watcher.show_function("input", function);
        watcher.begin("lower-abi");
        abi::lower(function, watcher.declarations, &layouts);
        watcher.changed(function);
    };
    report.statistics = options.statistics.then(Statistics::default);
    let names_for_dumps = OnceLock::new();
    let outcome = optimize_and_then(module, options, report, lower_abi, |generator, kept, optimizer, watcher| {
        let (generator, declarations): (&mut Generator<T>, _) = (generator, watcher.declarations);
        let mut function = kept.take_body();
        let unit = Unit { declarations, layouts: &layouts, settings: settings(options), tls_get_addr };
        generator
            .generate(&mut function, optimizer.analyses(), &unit, watcher)
            .map_err(|error| explain(error, watcher))?;
        if options.statistics {
            watcher.report.statistics.get_or_insert_default().add(&generator.take_statistics());
        }
        watcher.begin("emit");
        let names = || names_for_dumps.get_or_init(|| Names::new(declarations));
        watcher.show_assembly(&function, || generator.print(&function, names(), options.syntax).code);
        Ok(write(generator, &function))
    });
    for function in module.functions.iter_mut().filter(|function| function.section.is_none()) {
        function.section = own_section(function.symbol, &module.declarations, options);
    }
    Ok(outcome?.results)
}

/// The section of a function that names none, under [`Options::function_sections`].
fn own_section(function: Symbol, declarations: &Declarations, options: &Options) -> Option<Section> {
    let name = options.function_sections.then(|| format!(".text.{}", declarations.symbols[function].name()))?;
    // The assembler keeps sections and symbols in one table.
    let is_free = |name: &str| declarations.find_symbol(name).is_none();
    (is_free(&name) && is_free(&format!(".rodata{name}"))).then_some(Section { name, flags: None })
}

fn settings(options: &Options) -> Settings {
    let Options { level, pic, omit_frame_pointer, verify, register_limit, cpu, syntax, .. } = *options;
    Settings {
        optimize: level > Level::O0,
        sibling_calls: level > Level::O1 && options.sibling_calls,
        coloring: options.register_allocator == RegisterAllocator::Coloring,
        pic,
        fp_contract: options.fp_contract,
        omit_frame_pointer,
        verify,
        register_limit,
        cpu,
        syntax,
    }
}

fn explain(error: GenerateError, watcher: &Watcher<'_>) -> Error {
    match error {
        GenerateError::FrameTooLarge(size) => Error::Unsupported(format!(
            "the function `{}` needs {size} bytes of stack, and the limit is {}",
            watcher.function_name(),
            Frame::MAX_SIZE
        )),
        GenerateError::Allocation(error) => watcher.internal_error(error),
    }
}
