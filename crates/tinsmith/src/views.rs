//! The outputs that are for people: graphs, and the page of stages.

use crate::{Declarations, Error, Module, Options, Symbol};
use tinsmith_view::{FunctionHistory, Stage};

/// Refuses a name in [`Options::functions`] that is not a function of the module.
pub(crate) fn check_choice(module: &Module, options: &Options) -> Result<(), Error> {
    let names = || module.functions.iter().map(|function| module.declarations.symbols[function.symbol].name());
    let Some(name) = first_missing(options, names) else { return Ok(()) };
    Err(Error::bad_choice(format!("no function is named `{name}`"), name, names()))
}

/// The first chosen function that is not among `names`.
fn first_missing<'a, 'b, Names: Iterator<Item = &'b str>>(
    options: &'a Options,
    names: impl Fn() -> Names,
) -> Option<&'a str> {
    options.functions.iter().map(String::as_str).find(|&chosen| names().all(|name| name != chosen))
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
