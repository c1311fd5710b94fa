//! Takes a module through the compiler.

use crate::features::{self, for_target};
use crate::machine::{archive, assembly, machine_code, object};
use crate::optimize::optimize_module;
use crate::watch::Report;
use crate::{
    Emit, Error, LastRewrite, Level, LinkerError, Module, Options, Statistics, dialects, linker, option_checks, text,
    verify, views, web, whole_program,
};
use std::time::Duration;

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
    if !options.shows_ir_as_written() {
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
