//! Sets options by their names on the command line, for bindings to other languages.

use crate::options::{parse_cpu, parse_level, parse_syntax};
use crate::{Error, Options};
use std::fmt::Display;

type Outcome = Result<(), String>;
type Setter = fn(&mut Options, &str) -> Outcome;

const SETTERS: &[(&str, Setter)] = &[
    ("level", |options, text| put(&mut options.level, parse_level(text))),
    ("target", |options, text| put(&mut options.target, text.parse())),
    ("emit", |options, text| put(&mut options.emit, text.parse())),
    ("syntax", |options, text| put(&mut options.syntax, parse_syntax(text))),
    ("cpu", |options, text| put(&mut options.cpu, parse_cpu(text))),
    ("regalloc", |options, text| put(&mut options.register_allocator, text.parse())),
    ("jobs", |options, text| put(&mut options.threads, text.parse())),
    ("pic", |options, text| put(&mut options.pic, text.parse())),
    ("debug", |options, text| put(&mut options.debug, text.parse())),
    ("perf-map", |options, text| put(&mut options.perf_map, text.parse())),
    ("function-sections", |options, text| put(&mut options.function_sections, text.parse())),
    ("fp-contract", |options, text| put(&mut options.fp_contract, text.parse())),
    ("checked", |options, text| put(&mut options.checked, text.parse())),
    ("checked-handler", |options, text| put(&mut options.checked_handler, text.parse().map(Some))),
    ("trap-divisions", |options, text| put(&mut options.trap_divisions, text.parse())),
    ("whole-program", |options, text| put(&mut options.whole_program, text.parse())),
    ("keep-visible", |options, text| add(&mut options.keep_visible, text)),
    ("builtins", |options, text| put(&mut options.builtins, text.parse())),
    ("sibling-calls", |options, text| put(&mut options.sibling_calls, text.parse())),
    ("omit-frame-pointer", |options, text| put(&mut options.omit_frame_pointer, text.parse())),
    ("verify", |options, text| put(&mut options.verify, text.parse())),
    ("single-threaded", |options, text| put(&mut options.single_threaded, text.parse())),
    ("stack-size", |options, text| put(&mut options.stack_size, text.parse().map(Some))),
    ("library", |options, text| add(&mut options.linking.libraries, text)),
    ("library-folder", |options, text| add(&mut options.linking.library_folders, text)),
    ("link-file", |options, text| add(&mut options.linking.files, text)),
    ("link-arg", |options, text| add(&mut options.linking.arguments, text)),
    ("linker", |options, text| put(&mut options.linking.linker, text.parse().map(Some))),
];

fn put<T>(place: &mut T, value: Result<T, impl Display>) -> Outcome {
    value.map(|value| *place = value).map_err(|error| error.to_string())
}

fn add<T: for<'a> From<&'a str>>(list: &mut Vec<T>, text: &str) -> Outcome {
    list.push(text.into());
    Ok(())
}

impl Options {
    /// The names that [`Self::set`] takes.
    pub fn names() -> impl Iterator<Item = &'static str> {
        SETTERS.iter().map(|setter| setter.0)
    }

    /// Sets an option from text. A switch takes `true` or `false`, and a list gains one item.
    ///
    /// ```
    /// let mut options = tinsmith::Options::default();
    /// options.set("target", "arm64")?;
    /// options.set("pic", "true")?;
    /// assert!(options.pic && options.target == tinsmith::Target::Arm64);
    /// assert!(options.set("levle", "3").unwrap_err().to_string().contains("did you mean `level`"));
    /// # Ok::<(), tinsmith::Error>(())
    /// ```
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), Error> {
        let Some((_, set)) = SETTERS.iter().find(|setter| setter.0 == name) else {
            return Err(Error::bad_choice(format!("there is no option `{name}`"), name, Self::names()));
        };
        set(self, value).map_err(|cause| Error::Choice(format!("the option `{name}` cannot be `{value}`: {cause}")))
    }
}
