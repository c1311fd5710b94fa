//! Refuses options that do not fit the target or the module.

use crate::{Emit, Error, Module, Options, Target};

/// Refuses the options that mean nothing for the target.
pub(crate) fn check_target(options: &Options) -> Result<(), Error> {
    let usual = Options::default();
    let for_machines = [
        (options.emit == Emit::Executable, "`--emit exe`"),
        (options.emit == Emit::StaticLibrary, "`--emit static`"),
        (options.emit == Emit::SharedLibrary, "`--emit shared`"),
        (options.emit == Emit::Object && options.target == Target::Js, "`--emit obj`"),
        (options.linking != usual.linking, "linking with other files"),
        (options.pic, "`--pic`"),
        (options.debug, "`-g`"),
        (options.function_sections, "`--function-sections`"),
        (options.syntax != usual.syntax, "`--syntax`"),
        (options.cpu != usual.cpu, "`--cpu`"),
        (options.register_allocator != usual.register_allocator, "`--regalloc`"),
        (options.register_limit.is_some(), "`--register-limit`"),
        (options.omit_frame_pointer, "`--omit-frame-pointer`"),
        (options.statistics, "`--stats`"),
    ];
    let for_web = [(options.single_threaded, "`--single-threaded`"), (options.stack_size.is_some(), "`--stack-size`")];
    let (misfits, others) = match options.target.is_machine() {
        true => (&for_web[..], "wasm32 and js"),
        false => (&for_machines[..], "machine code"),
    };
    match misfits.iter().find(|misfit| misfit.0) {
        Some((_, what)) => {
            Err(Error::Unsupported(format!("{what} is for {others}, not for the target {}", options.target)))
        }
        None => Ok(()),
    }
}

/// Refuses a name in [`Options::functions`] that is not a function of the module.
pub(crate) fn check_choice(module: &Module, options: &Options) -> Result<(), Error> {
    let names = || module.functions.iter().map(|function| module.declarations.symbols[function.symbol].name());
    let Some(name) = first_missing(options, names) else { return Ok(()) };
    Err(Error::bad_choice(format!("no function is named `{name}`"), name, names()))
}

/// The first chosen function that is not among `names`.
pub(crate) fn first_missing<'a, 'b, Names: Iterator<Item = &'b str>>(
    options: &'a Options,
    names: impl Fn() -> Names,
) -> Option<&'a str> {
    options.functions.iter().map(String::as_str).find(|&chosen| names().all(|name| name != chosen))
}
