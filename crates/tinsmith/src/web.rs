//! Takes a module through the compiler for WebAssembly or JavaScript.

use crate::crew::Crew;
use crate::optimize::optimize_and_then;
use crate::watch::{Report, Watcher};
use crate::{Error, Function, Level, Module, Observer, Options, Target, VectorSupport};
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
    let outcome = optimize_and_then(
        module,
        options,
        report,
        lower_abi,
        |legalizer: &mut Legalizer, function, optimizer, watcher| {
            if options.level > Level::O0 {
                watcher.begin("compact");
                optimizer.compact(function);
            }
            legalizer.run(function.take_body(), watcher.declarations, settings, watcher).map_err(refuse)
        },
    );
    let lowered = outcome?.results;
    let program = report.time(options, "lay-out", || Program::new(module, &lowered, settings)).map_err(refuse)?;
    let jobs = module.functions.iter().map(|function| function.symbol).zip(lowered).collect();
    let code = Crew::new(module, options).run(&module.declarations, report, jobs, |worker, (symbol, lowered)| {
        worker.guard(symbol, |writer: &mut Writer, watcher| {
            watcher.begin("emit");
            let code = writer.function(&lowered, &program).map_err(refuse)?;
            if format == Format::Js {
                watcher.show("assembly", || String::from_utf8_lossy(&code).into());
            }
            Ok(code)
        })
    });
    let code = code.into_iter().collect::<Result<Vec<_>, _>>()?;
    report.time(options, "write", || program.write(&code)).map_err(refuse)
}
