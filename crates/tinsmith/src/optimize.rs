//! Runs the optimizer over a module or one function.

use crate::crew::{Crew, Worker};
use crate::features::for_target;
use crate::watch::{Report, Watcher};
use crate::{Emit, Error, Function, FunctionId, Inlining, Level, Module, Observer, Options, Target, describe};
use std::any::Any;
use tinsmith_ir::{Opcode, Type, VectorSupport};
use tinsmith_opt::{Addressing, Optimizer, Schedule, Settings, Unit};

/// The last rewrite that was made under [`Options::rewrite_limit`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LastRewrite {
    /// Its number, from 1. This is below the limit if the optimizer had nothing more to do.
    pub number: u64,
    /// The pass, or the rule.
    pub name: &'static str,
    /// The function that it worked on.
    pub function: String,
}

impl std::fmt::Display for LastRewrite {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "rewrite {}, `{}` on the function `{}`", self.number, self.name, self.function)
    }
}

/// Optimizes a module, and tells whether it changed. Local definitions that nothing reaches are dropped, which changes
/// function and data ids. After an error, the module's functions are lost.
///
/// Each `ptr` becomes an `i64`, so WebAssembly and JavaScript refuse the result if it loads or stores one.
///
/// ```
/// use tinsmith::{Level, text};
///
/// let mut module = text::parse(b"export function f(x:i32) -> i32 {\n y = udiv x, 8\n return y\n}")?;
/// assert!(tinsmith::optimize(&mut module, Level::O2)?);
/// assert!(text::print_module(&module).contains("ushr"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn optimize(module: &mut Module, level: Level) -> Result<bool, Error> {
    describe::keep(module)?;
    module.declarations.has_wide_pointers |= level > Level::O0 && module.functions.iter().any(accesses_pointers);
    let had_i128 = level > Level::O0 && tinsmith_expand::i128::split(module)?;
    let options = Options { level, emit: Emit::Ir, ..Options::default() };
    Ok(had_i128 | optimize_module(module, &options, &mut Report::default(), |_, _| {})?)
}

/// Optimizes one function of a module without looking at the others, and tells whether it changed. If it has an
/// `i128`, those of the whole module become pairs of `i64` first.
pub fn optimize_function(module: &mut Module, id: FunctionId, level: Level) -> Result<bool, Error> {
    if module.functions[id].has_locals() {
        describe::keep(module)?;
    }
    module.declarations.has_wide_pointers |= level > Level::O0 && accesses_pointers(&module.functions[id]);
    let had_i128 = level > Level::O0 && module.functions[id].has_i128() && tinsmith_expand::i128::split(module)?;
    let Module { declarations, functions, data } = module;
    let (function, options) = (&mut functions[id], Options { level, ..Options::default() });
    let unit = Unit { declarations, data, schedule: None, settings: settings(&options) };
    Watcher::new(&options, declarations).guard(function.symbol, |watcher| {
        Ok(level > Level::O0
            && had_i128 | function.erase_pointers() | Optimizer::default().run(id, function, &unit, watcher))
    })
}

fn accesses_pointers(function: &Function) -> bool {
    function.blocks().flat_map(|block| function.insts(block)).any(|inst| match function[inst].op {
        Opcode::Load | Opcode::AtomicLoad | Opcode::AtomicRmw | Opcode::AtomicCas => function.ty(inst) == Type::Ptr,
        Opcode::Store | Opcode::AtomicStore => function.ty(function[inst].second()) == Type::Ptr,
        _ => false,
    })
}

fn vector_support(options: &Options) -> VectorSupport {
    fn of<T: tinsmith_machine::Target>(options: &Options) -> Result<VectorSupport, Error> {
        Ok(T::vector_support(options.cpu))
    }
    match options.target.is_machine() {
        true => for_target!(options.target, of(options)).unwrap_or(VectorSupport::NONE),
        false => crate::web::vector_support(options.target),
    }
}

pub(crate) fn settings(options: &Options) -> Settings {
    Settings {
        level: options.level,
        vectors: vector_support(options),
        addressing: match options.target {
            Target::X64 => Addressing::ScaledIndex,
            Target::Arm64 => Addressing::IndexOrOffset,
            Target::Rv64 => Addressing::Offset,
            Target::Wasm32 | Target::Js => Addressing::Narrow,
        },
        is_for_engine: !options.target.is_machine(),
        builtins: options.builtins,
        sibling_calls: options.sibling_calls,
        rewrite_limit: options.rewrite_limit,
    }
}

/// Whether any pass runs. At `-O0` that takes a function that is always inlined, and an output other than IR.
pub(crate) fn runs_passes(module: &Module, options: &Options) -> bool {
    let is_forced = |function: &Function| function.inlining == Inlining::Always;
    options.level > Level::O0 || !matches!(options.emit, Emit::Ir | Emit::Dot) && module.functions.iter().any(is_forced)
}

/// `prepare` gets each function first, with `ptr` erased. Nothing happens unless [`runs_passes`].
pub(crate) fn optimize_module(
    module: &mut Module,
    options: &Options,
    report: &mut Report,
    prepare: impl Fn(&mut Function, &mut Watcher<'_>) + Sync,
) -> Result<bool, Error> {
    if !runs_passes(module, options) {
        return Ok(false);
    }
    let outcome = optimize_and_then(module, options, report, prepare, |(): &mut (), function, optimizer, watcher| {
        watcher.begin("compact");
        optimizer.compact(function);
        Ok(())
    });
    Ok(outcome?.changed)
}

/// What [`optimize_and_then`] gives.
pub(crate) struct Outcome<Done> {
    pub changed: bool,
    /// One for each function that remains.
    pub results: Vec<Done>,
}

/// As [`optimize_module`], and `then` gets each function that remains while the optimizer still has its analyses.
/// Each thread has a `State` for it. `prepare` is called only if [`runs_passes`].
pub(crate) fn optimize_and_then<State: Default + Any + Send, Done: Send>(
    module: &mut Module,
    options: &Options,
    report: &mut Report,
    prepare: impl Fn(&mut Function, &mut Watcher<'_>) + Sync,
    then: impl Fn(&mut State, &mut Function, &mut Optimizer, &mut Watcher<'_>) -> Result<Done, Error> + Sync,
) -> Result<Outcome<Done>, Error> {
    let (mut changed, runs_passes) = (false, runs_passes(module, options));
    // The viewer, the dumps and a debugger show an unoptimized module whole.
    let is_shown = options.emit == Emit::Html || !options.dump.is_empty() || module.declarations.debug.has_variables();
    let drop_unreachable = |module: &mut Module, report: &mut Report| {
        (options.level > Level::O0 || !is_shown)
            && report.time(options, "drop-unreachable", || tinsmith_opt::drop_unreachable(module))
    };
    changed |= drop_unreachable(module, report);
    let crew = Crew::new(module, options);
    let mut schedule = None;
    if runs_passes {
        if options.level > Level::O1 {
            changed |= report.time(options, "constant-data", || tinsmith_opt::mark_unwritten_data(module));
        }
        let schedule = schedule.insert(report.time(options, "schedule", || Schedule::new(module)));
        changed |= run_early(module, schedule, &crew, report, prepare)?;
        schedule.give_back(module);
        changed |= drop_unreachable(module, report);
    }
    let Module { declarations, functions, data } = module;
    let unit = Unit { declarations, data, schedule: schedule.as_ref(), settings: settings(options) };
    let results = crew.run(declarations, report, functions.iter_mut().collect(), |worker, function| {
        let Worker { optimizer, state, watcher } = worker;
        watcher.guard(function.symbol, |watcher| {
            optimizer.analyses().forget();
            let changed = options.level > Level::O0 && {
                watcher.show_function("compact", function);
                watcher.note_rewrites(optimizer, |optimizer, watcher| optimizer.run_late(function, &unit, watcher))
            };
            Ok((changed, then(state, function, optimizer, watcher)?))
        })
    })?;
    crew.dismiss();
    changed |= results.iter().any(|result| result.0);
    Ok(Outcome { changed, results: results.into_iter().map(|result| result.1).collect() })
}

/// Runs the early passes, callees first, and leaves the functions with the schedule.
fn run_early(
    module: &mut Module,
    schedule: &Schedule,
    crew: &Crew<'_>,
    report: &mut Report,
    prepare: impl Fn(&mut Function, &mut Watcher<'_>) + Sync,
) -> Result<bool, Error> {
    let Module { declarations, functions, data } = module;
    let unit = Unit { declarations, data, schedule: Some(schedule), settings: settings(crew.options) };
    let jobs = schedule.order().iter().map(|&id| (id, std::mem::take(&mut functions[id]))).collect();
    let changes = crew.run::<(), _, _>(declarations, report, jobs, |worker, (id, mut function)| {
        let Worker { optimizer, watcher, .. } = worker;
        let result = watcher.guard(function.symbol, |watcher| {
            let had_pointers = function.erase_pointers();
            prepare(&mut function, watcher);
            if unit.settings.level == Level::O0 {
                optimizer.inline_forced(id, function, &unit, schedule, watcher);
                return Ok(true);
            }
            let changed = watcher
                .note_rewrites(optimizer, |optimizer, watcher| optimizer.run_early(id, &mut function, &unit, watcher));
            watcher.begin("compact");
            optimizer.finish_early(id, function, &unit, schedule);
            Ok(had_pointers | changed)
        });
        result.inspect_err(|_| schedule.abandon(id))
    })?;
    Ok(changes.contains(&true))
}
