//! Takes a module through the compiler.

use crate::features::{self, for_target};
use crate::optimize::{optimize_and_then, optimize_module, runs_passes};
use crate::watch::{Report, Watcher};
use crate::{
    Declarations, Emit, Error, Function, LastRewrite, Level, LinkerError, Module, Observer, Options, RegisterAllocator,
    Section, Statistics, Symbol, dialects, linker, option_checks, text, verify, views, web, whole_program,
};
use std::sync::OnceLock;
use std::time::Duration;
use tinsmith_machine::assembly::Names;
use tinsmith_machine::frame::Frame;
use tinsmith_machine::output::MachineCode;
use tinsmith_machine::{GenerateError, Generator, Settings, Unit, abi};

const TLS_GET_ADDR: &str = "__tls_get_addr";

type Linked = Result<Output, LinkerError>;

/// What a compile gives.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Output {
    /// What [`Options::emit`] asks for.
    pub bytes: Vec<u8>,
    /// Whether they are an executable or a shared library, whose file needs the permission to run.
    pub is_executable: bool,
    /// What the linker printed although it succeeded.
    pub linker_warnings: String,
    /// What [`Options::dump`] asks for.
    pub dumps: String,
    /// The time of each pass, if [`Options::time_passes`] is set.
    pub pass_times: Vec<(&'static str, Duration)>,
    /// What the peephole pass did, if [`Options::statistics`] is set.
    pub statistics: Option<Statistics>,
    /// Where the optimizer stopped, if [`Options::rewrite_limit`] is set.
    pub last_rewrite: Option<LastRewrite>,
}

/// Compiles a module.
///
/// ```
/// use tinsmith::{Emit, Options, Source, Target};
///
/// let text = "export function square(x:i64) -> i64 {\n y = imul x, x\n return y\n}";
/// let module = tinsmith::read([Source::new("square.tin", text)])?;
/// let options = Options { target: Target::Arm64, ..Options::default() };
/// assert!(String::from_utf8_lossy(&tinsmith::compile(module.clone(), &options)?.bytes).contains("mul"));
/// assert!(tinsmith::compile(module, &Options { emit: Emit::Object, ..options })?.bytes.starts_with(b"\x7fELF"));
/// # Ok::<(), tinsmith::Error>(())
/// ```
pub fn compile(module: Module, options: &Options) -> Result<Output, Error> {
    compile_shielding_link(module, options, |link| link())
}

/// As [`compile`], but `shield` runs the link, if there is one. Only that step has temporary files, so a command
/// holds back interrupts there.
pub fn compile_shielding_link(
    mut module: Module,
    options: &Options,
    shield: fn(&dyn Fn() -> Linked) -> Linked,
) -> Result<Output, Error> {
    option_checks::check_target(options)?;
    if options.emit == Emit::SharedLibrary && !options.pic {
        return compile_shielding_link(module, &Options { pic: true, ..options.clone() }, shield);
    }
    linker::check(options)?;
    let mut report = Report::default();
    admit(&mut module, options, &mut report)?;
    lower_interface(&mut module, options)?;
    let bytes = match options.emit {
        Emit::Assembly | Emit::Object if !options.target.is_machine() => {
            web::compile(&mut module, options, &mut report)?
        }
        Emit::Assembly => for_target!(options.target, assembly(&mut module, options, &mut report))?,
        Emit::Object => for_target!(options.target, object(&mut module, options, &mut report))?,
        Emit::StaticLibrary => for_target!(options.target, archive(&mut module, options, &mut report))?,
        Emit::Executable | Emit::SharedLibrary => {
            let object = for_target!(options.target, object(&mut module, options, &mut report))?;
            let link = || shield(&|| linker::link(&object, options));
            let Output { bytes, linker_warnings, .. } = report.time(options, "link", link)?;
            return Ok(Output { is_executable: true, linker_warnings, ..into_output(bytes, report) });
        }
        Emit::Html => {
            match options.target.is_machine() {
                true => _ = for_target!(options.target, machine_code(&mut module, options, &mut report))?,
                false => _ = web::compile(&mut module, options, &mut report)?,
            }
            views::page(&module.declarations, options, std::mem::take(&mut report.stages))?
        }
        Emit::Ir | Emit::Dot => {
            if !options.target.is_machine() && options.level > Level::O0 {
                web::narrow_pointers(&mut module);
            }
            optimize_module(&mut module, options, &mut report, |function, watcher| {
                watcher.show_function("input", function)
            })?;
            report.time(options, "print", || match options.emit {
                Emit::Dot => views::graphs(&module, options),
                _ => Ok(text::print_module(&module).into_bytes()),
            })?
        }
    };
    Ok(into_output(bytes, report))
}

/// What every compile starts with.
pub(crate) fn admit(module: &mut Module, options: &Options, report: &mut Report) -> Result<(), Error> {
    features::check(options)?;
    if options.verify {
        verify::module(module)?;
    }
    crate::describe::prepare(module, options)?;
    dialects::lower(module, options, report)?;
    if options.checked {
        report.time(options, "guard-arithmetic", || {
            crate::guard_arithmetic(module, options.checked_handler.as_deref())
        })?;
    }
    if options.trap_divisions {
        report.time(options, "trap-divisions", || tinsmith_expand::guards::trap_divisions(module));
    }
    Ok(())
}

/// What follows [`admit`], and changes the module's signatures and exports.
pub(crate) fn lower_interface(module: &mut Module, options: &Options) -> Result<(), Error> {
    // Unoptimized IR is shown as it was written.
    if options.level > Level::O0 || !matches!(options.emit, Emit::Ir | Emit::Dot) {
        tinsmith_expand::i128::split(module)?;
    }
    if options.whole_program {
        whole_program::hide_exports(module, options)?;
    }
    option_checks::check_choice(module, options)
}

pub(crate) fn into_output(bytes: Vec<u8>, mut report: Report) -> Output {
    report.dumps.sort_by_key(|dump| dump.0);
    Output {
        bytes,
        dumps: report.dumps.into_iter().map(|dump| dump.1).collect(),
        pass_times: report.times,
        statistics: report.statistics,
        last_rewrite: report.last_rewrite,
        ..Output::default()
    }
}

fn assembly<T: tinsmith_machine::Target>(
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

fn object<T: tinsmith_machine::Target>(
    module: &mut Module,
    options: &Options,
    report: &mut Report,
) -> Result<Vec<u8>, Error> {
    let code = machine_code::<T>(module, options, report)?;
    Ok(report.time(options, "write", || tinsmith_object::write_elf(module, &T::DESCRIPTION, &code))?)
}

fn archive<T: tinsmith_machine::Target>(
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
    let (names_for_dumps, is_lowered_early) = (OnceLock::new(), runs_passes(module, options));
    let outcome = optimize_and_then(module, options, report, lower_abi, |generator, kept, optimizer, watcher| {
        let (generator, declarations): (&mut Generator<T>, _) = (generator, watcher.declarations);
        let mut function = std::mem::replace(kept, Function::new(kept.symbol, kept.signature));
        kept.section = function.section.take().or_else(|| own_section(kept.symbol, declarations, options));
        if !is_lowered_early {
            function.erase_pointers();
            lower_abi(&mut function, watcher);
        }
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
