//! The part of the C library that interpreted programs can call. Each file has a table from names to closures.

mod format;
mod maths;
mod output;
mod process;
mod strings;

use crate::{Interpreter, Outcome};
use std::io::Write;
use tinsmith_ir::{Type, eval};

/// The bits of a call's arguments. One that is missing is zero.
#[derive(Clone, Copy)]
pub struct Args<'a>(pub &'a [u64]);

impl<'a> Args<'a> {
    fn after(self, count: usize) -> &'a [u64] {
        self.0.get(count..).unwrap_or_default()
    }
}

impl std::ops::Index<usize> for Args<'_> {
    type Output = u64;

    fn index(&self, position: usize) -> &u64 {
        self.0.get(position).unwrap_or(&0)
    }
}

type General = fn(&mut Interpreter, Args) -> Outcome<u64>;

/// A function of the library.
#[derive(Clone, Copy)]
pub enum Routine {
    General(General),
    /// A function of one or two floats of a type.
    Maths(fn(f64, f64) -> f64, Type),
}

impl Routine {
    pub fn call(self, interpreter: &mut Interpreter, args: Args) -> Outcome<u64> {
        match self {
            Self::General(routine) => routine(interpreter, args),
            Self::Maths(routine, ty) => {
                Ok(eval::float_bits(ty, routine(eval::float_value(ty, args[0]), eval::float_value(ty, args[1]))))
            }
        }
    }
}

pub fn routine(name: &str) -> Option<Routine> {
    let general = output::routine(name).or_else(|| strings::routine(name)).or_else(|| process::routine(name));
    general.map(Routine::General).or_else(|| maths::routine(name))
}

/// The value of one of the library's variables.
pub fn variable(name: &str) -> Option<u64> {
    match name {
        "stdout" => Some(output::STDOUT),
        "stderr" => Some(output::STDERR),
        _ => None,
    }
}

/// What the library remembers.
pub struct State<'a> {
    output: &'a mut dyn Write,
    pub errors: Option<&'a mut dyn Write>,
    pub exit_handlers: Vec<u64>,
    thread_results: Vec<u64>,
}

impl<'a> State<'a> {
    pub fn new(output: &'a mut dyn Write) -> Self {
        Self { output, errors: None, exit_handlers: Vec::new(), thread_results: Vec::new() }
    }
}
