//! Takes a module through the compiler for WebAssembly or JavaScript.

use crate::optimize::{optimize_module, runs_passes};
use crate::watch::{Report, Watcher};
use crate::{Error, Function, Module, Observer, Options, Target, VectorSupport, workers};
use tinsmith_web::lower::{self, Legalizer};
use tinsmith_web::{Format, Program, Settings, WebError, Writer};

pub(crate) use lower::narrow_pointers;

fn format_of(target: Target) -> Format {
    if target == Target::Js { Format::Js } else { Format::Wasm }
}

pub(crate) fn vector_support(target: Target) -> VectorSupport {
    format_of(target).vector_support()
}

pub(crate) fn compile(module: &mut Module, options: &Options, report: &mut Report) -> Result<Vec<u8>, Error> {
    let Options { single_threaded, builtins, stack_size, target, .. } = *options;
    let format = format_of(target);
    let settings = Settings { format, single_threaded, builtins, stack_size };
    let refuse = |cause: WebError| Error::Web { target, cause };
    let signatures = report.time(options, "lower-abi", || lower::prepare(module, format)).map_err(refuse)?;
    let lower_abi = |function: &mut Function, watcher: &mut Watcher<'_>| {
        watcher.show_function("input", function);
        watcher.begin("lower-abi");
        signatures.lower(function, watcher.declarations);
        watcher.changed(function);
    };
    let is_lowered_early = runs_passes(module, options);
    optimize_module(module, options, report, lower_abi)?;

    let take = |kept: &mut Function| std::mem::replace(kept, Function::new(kept.symbol, kept.signature));
    let functions = module.functions.iter_mut().map(take).collect();
    let lowered = for_each(module, options, report, functions, |legalizer: &mut Legalizer, watcher, mut function| {
        watcher.guard(function.symbol, |watcher| {
            if !is_lowered_early {
                function.erase_pointers();
                lower_abi(&mut function, watcher);
            }
            legalizer.run(function, watcher.declarations, settings, watcher).map_err(refuse)
        })
    })?;
    let program = report.time(options, "lay-out", || Program::new(module, &lowered, settings)).map_err(refuse)?;
    let jobs = module.functions.iter().map(|function| function.symbol).zip(lowered).collect();
    let code = for_each(module, options, report, jobs, |writer: &mut Writer, watcher, (symbol, lowered)| {
        watcher.guard(symbol, |watcher| {
            watcher.begin("emit");
            let code = writer.function(&lowered, &program).map_err(refuse)?;
            if format == Format::Js {
                watcher.show("assembly", || String::from_utf8_lossy(&code).into());
            }
            Ok(code)
        })
    })?;
    report.time(options, "write", || program.write(&code)).map_err(refuse)
}

/// Does a job for each function, on the threads that the options allow.
fn for_each<Job: Send, State: Default + Send, Done: Send>(
    module: &Module,
    options: &Options,
    report: &mut Report,
    jobs: Vec<Job>,
    work: impl Fn(&mut State, &mut Watcher<'_>, Job) -> Result<Done, Error> + Sync,
) -> Result<Vec<Done>, Error> {
    let new_state = || (State::default(), Watcher::new(options, &module.declarations));
    let (results, states) = workers::run(options.threads, jobs, new_state, |(state, watcher), job| {
        work(state, watcher, job).inspect_err(|_| *state = State::default())
    });
    states.into_iter().for_each(|(_, watcher)| report.merge(watcher.report));
    results.into_iter().collect()
}
