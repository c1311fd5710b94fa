//! Runs the optimizer over a module or one function.

use crate::scratch::Reuse;
use crate::watch::{Report, Watcher};
use crate::{Error, Function, FunctionId, Level, Module, Observer, Options, Target, workers};
use tinsmith_ir::VectorSupport;
use tinsmith_machine::Target as _;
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
pub fn optimize(module: &mut Module, level: Level) -> Result<bool, Error> {
    let had_i128 = level > Level::O0 && tinsmith_expand::i128::split(module)?;
    Ok(had_i128 | optimize_module(module, &Options { level, ..Options::default() }, &mut Report::default(), |_, _| {})?)
}

/// Optimizes one function of a module without looking at the others, and tells whether it changed. If it has an
/// `i128`, those of the whole module become pairs of `i64` first.
pub fn optimize_function(module: &mut Module, id: FunctionId, level: Level) -> Result<bool, Error> {
    let had_i128 = level > Level::O0 && module.functions[id].has_i128() && tinsmith_expand::i128::split(module)?;
    let Module { declarations, functions, data } = module;
    let (function, options) = (&mut functions[id], Options { level, ..Options::default() });
    let unit = Unit { declarations, data, schedule: None, settings: settings(&options) };
    Watcher::new(&options, declarations).guard(function.symbol, |watcher| {
        Ok(level > Level::O0
            && had_i128 | function.erase_pointers() | Optimizer::default().run(id, function, &unit, watcher))
    })
}

fn vector_support(options: &Options) -> VectorSupport {
    match options.target {
        Target::X64 => tinsmith_x64::X64::vector_support(options.cpu),
        Target::Arm64 => tinsmith_arm64::Arm64::vector_support(options.cpu),
        Target::Rv64 => tinsmith_rv64::Rv64::vector_support(options.cpu),
        Target::Wasm32 => tinsmith_web::Format::Wasm.vector_support(),
        Target::Js => tinsmith_web::Format::Js.vector_support(),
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

/// `prepare` gets each function first, with `ptr` erased.
pub(crate) fn optimize_module(
    module: &mut Module,
    options: &Options,
    report: &mut Report,
    prepare: impl Fn(&mut Function, &mut Watcher<'_>) + Sync,
) -> Result<bool, Error> {
    if options.level == Level::O0 {
        return Ok(false);
    }
    let mut changed = report.time(options, "drop-unreachable", || tinsmith_opt::drop_unreachable(module));
    if options.level > Level::O1 {
        changed |= report.time(options, "constant-data", || tinsmith_opt::mark_unwritten_data(module));
    }
    let reuse = Reuse::of(module, options);
    let schedule = report.time(options, "schedule", || Schedule::new(module));
    let Module { declarations, functions, data } = &mut *module;
    let unit = Unit { declarations, data, schedule: Some(&schedule), settings: settings(options) };
    let jobs = schedule.order().iter().map(|&id| (id, std::mem::take(&mut functions[id]))).collect();
    // Rewrites are counted in one order.
    let threads = if options.rewrite_limit.is_some() { 1 } else { options.threads };
    let new_state = || (reuse.take::<Optimizer>(), Watcher::new(options, declarations));
    let (results, states) = workers::run(threads, jobs, new_state, |(optimizer, watcher), (id, mut function)| {
        let result = watcher.guard(function.symbol, |watcher| {
            let had_pointers = function.erase_pointers();
            prepare(&mut function, watcher);
            let (earlier, _) = optimizer.rewrites();
            let changed = had_pointers | optimizer.run(id, &mut function, &unit, watcher);
            let (number, name) = optimizer.rewrites();
            if options.rewrite_limit.is_some() && number > earlier {
                watcher.report.last_rewrite =
                    Some(LastRewrite { number, name, function: watcher.function_name().into() });
            }
            watcher.begin("summarize");
            optimizer.finish(id, function, declarations, &schedule);
            Ok(changed)
        });
        result.inspect_err(|_| {
            schedule.abandon(id);
            *optimizer = Box::default();
        })
    });
    for (optimizer, watcher) in states {
        reuse.keep(optimizer);
        report.merge(watcher.report);
    }
    for result in results {
        changed |= result?;
    }
    *functions = schedule.into_functions();
    Ok(changed | report.time(options, "drop-unreachable", || tinsmith_opt::drop_unreachable(module)))
}
