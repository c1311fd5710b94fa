//! What a program does, and what the interpreter says that it must do.

use crate::dialect;
use std::fmt;
use tinsmith::Module;
use tinsmith_interp::{Interpreter, Options};

/// Far more instructions than a generated program or a file test runs.
const FUEL: u64 = 3_000_000;

/// What running a program shows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Behaviour {
    /// What it prints.
    pub output: String,
    /// The low byte of its exit status, or why it has none.
    pub status: Result<u8, String>,
}

impl Behaviour {
    /// That of a program which does not get to run.
    pub fn failed(reason: String) -> Self {
        Self { output: String::new(), status: Err(reason) }
    }
}

impl fmt::Display for Behaviour {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 2000;
        let output: String = self.output.chars().take(SHOWN).collect();
        match &self.status {
            Ok(status) => write!(f, "prints {output:?} and exits with {status}"),
            Err(reason) if output.is_empty() => f.write_str(reason),
            Err(reason) => write!(f, "prints {output:?}, and then: {reason}"),
        }
    }
}

pub fn interpret(module: &Module, options: Options) -> Behaviour {
    if module.check_lowered().is_err() {
        let mut lowered = module.clone();
        return match dialect::add_to(&mut lowered).and_then(|()| lowered.lower_dialects()) {
            Ok(()) => interpret(&lowered, options),
            Err(error) => Behaviour::failed(error.to_string()),
        };
    }
    let mut output = Vec::new();
    let interpreter = Interpreter::new(module, Options { fuel: Some(FUEL), ..options }, &mut output);
    let status = interpreter.and_then(|mut interpreter| interpreter.run_main(&["program"]));
    let status = status.map(|status| status as u8).map_err(|error| error.to_string());
    Behaviour { output: String::from_utf8_lossy(&output).into(), status }
}

/// What a program must do, or why nothing can be asked of it: it fails, or depends on something unspecified.
pub fn reference_behaviour(module: &Module) -> Result<Behaviour, String> {
    let behaviour = interpret(module, Options::default());
    behaviour.status.clone()?;
    for noise in [0x9e37_79b9_7f4a_7c15, 0x243f_6a88_85a3_08d3] {
        let other = interpret(module, Options { noise, ..Options::default() });
        if other != behaviour {
            return Err(format!("it depends on something unspecified: it {behaviour}, or it {other}"));
        }
    }
    Ok(behaviour)
}
