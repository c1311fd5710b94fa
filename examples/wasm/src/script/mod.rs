//! Runs the scripts of WebAssembly's test suite, and counts their assertions.

mod values;

use crate::error::Error;
use crate::runtime::{Extern, Instance, Store, Value};
use std::collections::HashMap;
use std::fmt::Display;
use std::io::Write;
use std::path::Path;
use std::rc::Rc;
use tinsmith::Options;
use wast::lexer::Lexer;
use wast::parser::{self, ParseBuffer};
use wast::token::Id;
use wast::{QuoteWat, Wast, WastArg, WastDirective, WastExecute, WastInvoke, WastRet};

/// What every script can import.
const SPECTEST: &str = r#"(module
    (func (export "print"))
    (func (export "print_i32") (param i32))
    (func (export "print_i64") (param i64))
    (func (export "print_f32") (param f32))
    (func (export "print_f64") (param f64))
    (func (export "print_i32_f32") (param i32 f32))
    (func (export "print_f64_f64") (param f64 f64))
    (global (export "global_i32") i32 (i32.const 666))
    (global (export "global_i64") i64 (i64.const 666))
    (global (export "global_f32") f32 (f32.const 666.6))
    (global (export "global_f64") f64 (f64.const 666.6))
    (table (export "table") 10 20 funcref)
    (memory (export "memory") 1 2))
(register "spectest")"#;

/// Any other command that fails counts as a failed assertion, and so does a script that cannot be read.
#[derive(Default)]
pub struct Tally {
    pub passed: u64,
    pub failed: u64,
}

impl Tally {
    pub fn fail(&mut self, place: impl Display, message: impl Display) {
        self.failed += 1;
        report(format_args!("{place}: {message}"));
    }

    pub fn summarize(&self) {
        report(format_args!("{} passed, {} failed", self.passed, self.failed));
    }
}

/// If nobody reads on, the exit status still tells the outcome.
fn report(line: impl Display) {
    _ = writeln!(std::io::stdout(), "{line}");
}

/// Runs one script in a store of its own, and prints each failure.
pub fn run(path: &Path, options: &Options, tally: &mut Tally) {
    let text = match std::fs::read_to_string(path) {
        Ok(text) => text,
        Err(error) => return tally.fail(path.display(), error),
    };
    let (named, registered, latest) = Default::default();
    let mut script = Script { store: Store::new(options.clone()), named, registered, latest };
    script.run(Path::new("spectest"), SPECTEST, tally);
    script.latest = None;
    script.run(path, &text, tally);
}

/// Reads text with a byte-order mark, and names with any characters.
pub fn tokens(text: &str) -> Result<ParseBuffer<'_>, wast::Error> {
    let mut lexer = Lexer::new(without_mark(text));
    lexer.allow_confusing_unicode(true);
    ParseBuffer::new_with_lexer(lexer)
}

fn without_mark(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

struct Script {
    store: Store,
    named: HashMap<String, Rc<Instance>>,
    registered: HashMap<String, Rc<Instance>>,
    latest: Option<Rc<Instance>>,
}

impl Script {
    fn run(&mut self, path: &Path, text: &str, tally: &mut Tally) {
        let place =
            |span: wast::token::Span| format!("{}:{}", path.display(), span.linecol_in(without_mark(text)).0 + 1);
        let outcome = tokens(text).and_then(|tokens| {
            for directive in parser::parse::<Wast<'_>>(&tokens)?.directives {
                use WastDirective::{Invoke, Module, Register};
                let (span, asserts) = (directive.span(), !matches!(directive, Module(_) | Register { .. } | Invoke(_)));
                match self.obey(directive) {
                    Ok(()) => tally.passed += u64::from(asserts),
                    Err(Error::Text(error)) => tally.fail(place(span), error.message()),
                    Err(error) => tally.fail(place(span), error),
                }
            }
            Ok(())
        });
        outcome.unwrap_or_else(|error| tally.fail(place(error.span()), error.message()));
    }

    fn obey(&mut self, directive: WastDirective<'_>) -> Result<(), Error> {
        let is_trap = |error: &Error| matches!(error, Error::Trap(_));
        match directive {
            WastDirective::Module(module) => {
                let name = module.name().map(|name| name.name().to_owned());
                // If it fails, later commands must not reach an earlier module.
                self.latest = None;
                name.iter().for_each(|name| drop(self.named.remove(name)));
                let instance = self.instantiate(module)?;
                self.named.extend(name.map(|name| (name, instance.clone())));
                self.latest = Some(instance);
                Ok(())
            }
            WastDirective::Register { name, module, .. } => {
                self.registered.insert(name.into(), self.instance(module)?.clone());
                Ok(())
            }
            WastDirective::Invoke(call) => self.invoke(call).map(drop),
            WastDirective::AssertReturn { exec, results, .. } => expect_results(&self.execute(exec)?, &results),
            WastDirective::AssertTrap { exec, message, .. } => expect_error(self.execute(exec), is_trap, message),
            WastDirective::AssertExhaustion { call, message, .. } => expect_error(self.invoke(call), is_trap, message),
            WastDirective::AssertUnlinkable { module, message, .. } => {
                expect_error(self.instantiate(QuoteWat::Wat(module)), |error| matches!(error, Error::Link(_)), message)
            }
            WastDirective::AssertMalformed { mut module, message, .. } => {
                module.encode().map_or(Ok(()), |bytes| self.expect_refusal(&bytes, message))
            }
            WastDirective::AssertInvalid { mut module, message, .. } => self.expect_refusal(&module.encode()?, message),
            _ => Err(Error::Usage("this command is not part of WebAssembly 2.0".into())),
        }
    }

    /// The words of the error are the validator's own.
    fn expect_refusal(&mut self, bytes: &[u8], message: &str) -> Result<(), Error> {
        match self.store.compile(bytes) {
            Err(Error::Invalid(_)) => Ok(()),
            outcome => expect_error(outcome, |_| false, message),
        }
    }

    fn instantiate(&mut self, mut module: QuoteWat<'_>) -> Result<Rc<Instance>, Error> {
        let module = self.store.compile(&module.encode()?)?;
        self.store.instantiate(module, |module, name| self.registered.get(module)?.export(name))
    }

    fn instance(&self, name: Option<Id<'_>>) -> Result<&Rc<Instance>, Error> {
        let instance = name.map_or(self.latest.as_ref(), |name| self.named.get(name.name()));
        instance.ok_or_else(|| Error::Usage("there is no such module".into()))
    }

    fn execute(&mut self, action: WastExecute<'_>) -> Result<Vec<Value>, Error> {
        match action {
            WastExecute::Invoke(call) => self.invoke(call),
            WastExecute::Wat(module) => self.instantiate(QuoteWat::Wat(module)).map(|_| Vec::new()),
            WastExecute::Get { module, global, .. } => match self.instance(module)?.export(global) {
                Some(Extern::Global(global)) => Ok(vec![global.get()]),
                _ => Err(Error::Usage(format!("the module exports no global `{global}`"))),
            },
        }
    }

    fn invoke(&mut self, call: WastInvoke<'_>) -> Result<Vec<Value>, Error> {
        let value = |arg: &WastArg<'_>| match arg {
            WastArg::Core(arg) => values::argument(arg),
            _ => None,
        };
        let args: Option<Vec<_>> = call.args.iter().map(value).collect();
        let args = args.ok_or_else(|| Error::Usage("an argument is not a value of WebAssembly 2.0".into()))?;
        let instance = self.instance(call.module)?.clone();
        self.store.call_export(&instance, call.name, &args)
    }
}

fn expect_results(results: &[Value], patterns: &[WastRet<'_>]) -> Result<(), Error> {
    let matches = |(&value, pattern): (&Value, &WastRet<'_>)| match pattern {
        WastRet::Core(pattern) => values::matches(value, pattern),
        _ => false,
    };
    if results.len() == patterns.len() && results.iter().zip(patterns).all(matches) {
        return Ok(());
    }
    Err(Error::Usage(format!("expected {patterns:x?}, but got {results:?}")))
}

/// As in the reference interpreter, the error's text has to start with the script's.
fn expect_error<T>(outcome: Result<T, Error>, is_kind: impl Fn(&Error) -> bool, message: &str) -> Result<(), Error> {
    match outcome {
        Err(error) if is_kind(&error) && error.to_string().starts_with(message) => Ok(()),
        Err(error) => Err(Error::Usage(format!("expected `{message}`, but got `{error}`"))),
        Ok(_) => Err(Error::Usage(format!("expected `{message}`, but nothing failed"))),
    }
}
