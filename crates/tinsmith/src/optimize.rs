//! Runs the optimizer over a module or one function.

use crate::crew::{Crew, Worker};
use crate::features::for_target;
use crate::watch::{Report, Watcher};
use crate::{Emit, Error, Function, FunctionId, Inlining, Level, Module, Observer, Options, Target, describe};
use std::any::Any;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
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

/// Whether functions depend on their callees. At `-O0` that takes one that is always inlined.
fn needs_schedule(module: &Module, options: &Options) -> bool {
    options.level > Level::O0 || module.functions.iter().any(|function| function.inlining == Inlining::Always)
}

/// Optimizes a module for an output that is IR. `prepare` gets each function first, with `ptr` erased.
pub(crate) fn optimize_module(
    module: &mut Module,
    options: &Options,
    report: &mut Report,
    prepare: impl Fn(&mut Function, &mut Watcher<'_>) + Sync,
) -> Result<bool, Error> {
    if options.shows_ir_as_written() {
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

/// As [`optimize_module`], and `then` gets each function while the optimizer still has its analyses. Each thread has
/// a `State` for it.
///
/// A function that no caller will inline goes all the way in the first round, while it is in the cache. The others wait
/// for the second, which takes only those that something still refers to. Of a function that is dropped between the
/// two, the report has only the early passes.
pub(crate) fn optimize_and_then<State: Default + Any + Send, Done: Send>(
    module: &mut Module,
    options: &Options,
    report: &mut Report,
    prepare: impl Fn(&mut Function, &mut Watcher<'_>) + Sync,
    then: impl Fn(&mut State, &mut Function, &mut Optimizer, &mut Watcher<'_>) -> Result<Done, Error> + Sync,
) -> Result<Outcome<Done>, Error> {
    let changed = AtomicBool::new(run_module_passes(module, options, report));
    let note = |has_changed| _ = changed.fetch_or(has_changed, Relaxed);
    let finish = |worker: &mut Worker<'_, (Optimizer, State)>, function: &mut Function, unit: &Unit<'_>| {
        worker.guard(function.symbol, |(optimizer, state), watcher| {
            watcher.set_aside(|watcher| {
                let run_late =
                    |optimizer: &mut Optimizer, watcher: &mut Watcher<'_>| optimizer.run_late(function, unit, watcher);
                note(watcher.note_rewrites(optimizer, run_late));
                then(state, function, optimizer, watcher)
            })
        })
    };
    let crew = Crew::<(Optimizer, State)>::new(module, options);
    let mut schedule =
        needs_schedule(module, options).then(|| report.time(options, "schedule", || Schedule::new(module)));

    let Module { declarations, functions, data } = module;
    let unit = Unit { declarations, data, schedule: schedule.as_ref(), settings: settings(options) };
    let mut results: Vec<Option<Result<(Done, Report), Error>>> = functions.iter().map(|_| None).collect();
    let mut jobs: Vec<_> = functions.ids().zip(functions.iter_mut().zip(&mut results)).collect();
    jobs.sort_by_key(|job| unit.schedule.map(|schedule| schedule.position(job.0)));
    let first_round = crew.run(declarations, report, jobs, |worker, (id, (function, result))| {
        let early = worker.guard(function.symbol, |(optimizer, _), watcher| {
            note(function.erase_pointers());
            prepare(function, watcher);
            note(
                watcher
                    .note_rewrites(optimizer, |optimizer, watcher| optimizer.run_early(id, function, &unit, watcher)),
            );
            Ok(unit.schedule.is_some_and(|schedule| {
                watcher.begin("summarize");
                optimizer.finish_early(id, function, &unit, schedule)
            }))
        });
        let is_kept = early.inspect_err(|_| unit.schedule.into_iter().for_each(|schedule| schedule.abandon(id)))?;
        *result = (!is_kept).then(|| finish(worker, function, &unit));
        Ok(())
    });
    first_round.into_iter().collect::<Result<(), Error>>()?;

    if let Some(schedule) = &mut schedule {
        let mut symbols = module.functions.iter().map(|function| function.symbol).collect::<Vec<_>>().into_iter();
        schedule.give_back(module);
        if may_drop(module, options) {
            note(report.time(options, "drop-unreachable", || schedule.drop_unreachable(module)));
        }
        let Module { declarations, functions, data } = module;
        results.retain(|_| symbols.next().is_some_and(|symbol| declarations.symbols[symbol].is_defined()));
        let unit = Unit { declarations, data, schedule: Some(schedule), settings: settings(options) };
        let jobs = functions.iter_mut().zip(&mut results).filter(|job| job.1.is_none()).collect();
        crew.run(declarations, report, jobs, |worker, (function, result): (&mut Function, &mut Option<_>)| {
            let resumed = worker.guard(function.symbol, |(optimizer, _), watcher| {
                watcher.show_function("compact", function);
                optimizer.resume(function, schedule);
                Ok(())
            });
            *result = Some(resumed.and_then(|()| finish(worker, function, &unit)));
        });
    }
    let mut keep = |(done, seen)| {
        report.merge(seen);
        done
    };
    let results = results.into_iter().flatten().map(|result| result.map(&mut keep)).collect::<Result<_, _>>()?;
    Ok(Outcome { changed: changed.into_inner(), results })
}

/// The viewer, the dumps and a debugger show an unoptimized module whole.
fn may_drop(module: &Module, options: &Options) -> bool {
    let is_shown = options.emit == Emit::Html || !options.dump.is_empty() || module.declarations.debug.has_variables();
    options.level > Level::O0 || !is_shown
}

fn run_module_passes(module: &mut Module, options: &Options, report: &mut Report) -> bool {
    let has_dropped = may_drop(module, options)
        && report.time(options, "drop-unreachable", || tinsmith_opt::drop_unreachable(module));
    has_dropped
        | (options.level > Level::O1
            && report.time(options, "constant-data", || tinsmith_opt::mark_unwritten_data(module)))
}
