//! The outputs that are for people: graphs, and the page of stages.

use crate::option_checks::first_missing;
use crate::{Declarations, Error, Function, Module, Options, Symbol};
use tinsmith_view::{Content, FunctionHistory, Snapshot};
pub(crate) use tinsmith_view::{Stage, explain_assembly, locate_by_value};

/// A column of the page that holds text, in the language that the stage is named after.
pub(crate) fn text_stage(name: &'static str, text: String) -> Stage {
    Stage { name: name.into(), content: Content::Text { language: name, text } }
}

/// A column of the page that holds a function as it is now.
pub(crate) fn function_stage(name: &str, declarations: &Declarations, function: &Function) -> Stage {
    Stage { name: name.into(), content: Content::Ir(Snapshot::new(declarations, function)) }
}

fn dropped(name: &str) -> Error {
    Error::Choice(format!("`{name}` is dropped because nothing calls it, or every call is inlined; -O0 keeps it"))
}

/// The graphs of the chosen functions of an optimized module.
pub(crate) fn graphs(module: &Module, options: &Options) -> Result<Vec<u8>, Error> {
    let name = |symbol: Symbol| module.declarations.symbols[symbol].name();
    if let Some(name) = first_missing(options, || module.functions.iter().map(|function| name(function.symbol))) {
        return Err(dropped(name));
    }
    let chosen = module.functions.iter().filter(|function| options.shows(name(function.symbol)));
    Ok(tinsmith_view::dot_of(&module.declarations, chosen).into_bytes())
}

/// The page for the stages that were recorded. One function's are in the order of the passes.
pub(crate) fn page(
    declarations: &Declarations,
    options: &Options,
    mut stages: Vec<(Symbol, Stage)>,
) -> Result<Vec<u8>, Error> {
    stages.sort_by_key(|&(symbol, _)| declarations.symbols[symbol].name());
    let mut histories: Vec<FunctionHistory> = Vec::new();
    for (symbol, stage) in stages {
        let name = declarations.symbols[symbol].name();
        match histories.last_mut() {
            Some(history) if history.name == name => history.stages.push(stage),
            _ => histories.push(FunctionHistory { name: name.into(), stages: vec![stage] }),
        }
    }
    if let Some(name) = first_missing(options, || histories.iter().map(|history| history.name.as_str())) {
        return Err(dropped(name));
    }
    let title = format!("Tinsmith -{:?} {}", options.level, options.target);
    Ok(tinsmith_view::html(&title, &histories).into_bytes())
}
