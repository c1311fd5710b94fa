//! `tinsmith run`: runs the user's program in this process.

#![allow(unsafe_code)]

use crate::arguments::RunArguments;
use crate::failure::Failure;
use crate::{build, files, print_findings, print_last_rewrite};
use std::ffi::{CString, OsStr};
use std::io::{Write, stderr, stdout};
use std::os::unix::ffi::OsStrExt;
use tinsmith::interpreter::{self, Interpreter};
use tinsmith::{Error, Imports, Jit, Options};

/// What `main` gets: the name of the first file, and the words after `--`.
fn command_line(arguments: &RunArguments) -> impl Iterator<Item = &[u8]> {
    let name = arguments.files.first().map_or(OsStr::new("-"), |file| file.as_os_str());
    std::iter::once(name.as_bytes()).chain(arguments.arguments.iter().map(|word| word.as_bytes()))
}

/// Returns the program's exit status.
pub fn interpret(arguments: &RunArguments) -> Result<i32, Failure> {
    let mut module = tinsmith::read_with_lines(files::read_sources(&arguments.sources())?)?;
    tinsmith_typeless::add_to(&mut module).and_then(|()| module.lower_dialects()).map_err(Error::from)?;
    let options = arguments.tuning.options();
    if options.checked {
        tinsmith::guard_arithmetic(&mut module, options.checked_handler.as_deref()).map_err(Error::from)?;
    }
    let (mut output, mut errors) = (stdout(), stderr());
    let mut interpreter = Interpreter::new(&module, interpreter::Options::default(), &mut output)?;
    interpreter.set_error_output(&mut errors);
    let status = interpreter.run_main(&command_line(arguments).collect::<Vec<_>>());
    stdout().flush().map_err(|cause| Failure::Write { name: "<stdout>".into(), cause })?;
    Ok(status?)
}

/// Hands the process over to the program, and returns only if that cannot start.
pub fn natively(arguments: &RunArguments) -> Result<i32, Failure> {
    let options = Options { perf_map: arguments.perf_map, ..arguments.tuning.options() };
    let (jit, reading_time) = build(&arguments.sources(), &arguments.tuning, options, |module, options| {
        let mut imports = Imports::new();
        for name in &arguments.libraries {
            // SAFETY: the user asks for the library's code to run.
            unsafe { imports.open_library(name) }?;
        }
        Jit::compile(module, options, &imports)
    })?;
    print_findings(&jit.dumps, jit.statistics.as_ref(), reading_time, &jit.pass_times);
    print_last_rewrite(jit.last_rewrite.as_ref());
    let words = command_line(arguments).map(|word| CString::new(word).expect("a command line holds C strings"));
    // SAFETY: the user asks for the program to run.
    let Err(error) = unsafe { jit.run_main(words.collect()) };
    Err(Error::from(error).into())
}
