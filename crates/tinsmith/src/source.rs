//! Reads texts in either language into one module.

use crate::{Diagnostic, Error, Module, workers};
use tinsmith_qbe::Parts;

/// A smaller part of a text is not worth a thread.
const LEAST_PART_SIZE: usize = 32 << 10;

/// A language that Tinsmith reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// QBE's intermediate language.
    Qbe,
    /// The text form of Tinsmith's IR.
    Tin,
}

/// A text to read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// What errors call it.
    pub name: String,
    /// Its contents, which need not be UTF-8.
    pub text: Vec<u8>,
    /// What it is written in.
    pub language: Language,
}

impl Source {
    /// A source whose name gives its language: `.tin` is Tinsmith's, and anything else QBE's.
    pub fn new(name: impl Into<String>, text: impl Into<Vec<u8>>) -> Self {
        let name = name.into();
        let language = if name.to_ascii_lowercase().ends_with(".tin") { Language::Tin } else { Language::Qbe };
        Self { name, text: text.into(), language }
    }
}

/// Reads sources into one module. Each keeps its own local names and types, and sees what the others export.
///
/// ```
/// use tinsmith::Source;
///
/// let module = tinsmith::read([
///     Source::new("main.ssa", "export function w $main() {\n@start\n%x =w loadw $status\nret %x\n}"),
///     Source::new("status.tin", "export data status { i32 0 }"),
/// ])?;
/// assert_eq!((module.functions.len(), module.data.len()), (1, 1));
/// # Ok::<(), tinsmith::Error>(())
/// ```
pub fn read(sources: impl IntoIterator<Item = Source>) -> Result<Module, Error> {
    read_on_threads(sources, 1)
}

/// As [`read`], with the same module or error. Up to this many threads share each large file of QBE IL.
pub fn read_on_threads(sources: impl IntoIterator<Item = Source>, threads: usize) -> Result<Module, Error> {
    read_all(sources, false, threads)
}

/// As [`read`], but an instruction whose front end gave it no location is located on its own line of its source.
pub fn read_with_lines(sources: impl IntoIterator<Item = Source>) -> Result<Module, Error> {
    read_all(sources, true, 1)
}

fn read_all(sources: impl IntoIterator<Item = Source>, with_lines: bool, threads: usize) -> Result<Module, Error> {
    let (mut names, mut modules) = (Vec::new(), Vec::new());
    for Source { name, text, language } in sources {
        let path = with_lines.then_some(name.as_str());
        let module = match language {
            Language::Qbe => {
                read_in_parts(&text, threads).map_or_else(|| tinsmith_qbe::read_with_lines(&text, path), Ok)
            }
            Language::Tin => tinsmith_ir::text::parse_with_lines(&text, path),
        };
        modules.push(module.map_err(|error| Box::new(Diagnostic::new(&name, &text, error)))?);
        names.push(name);
    }
    Module::link_all(modules).map_err(|cause| Error::Link { file: names.swap_remove(cause.module), cause })
}

fn read_in_parts(text: &[u8], threads: usize) -> Option<Module> {
    let parts = Parts::new(text, threads.min(text.len() / LEAST_PART_SIZE))?;
    Parts::join(workers::run(threads, (0..parts.count()).collect(), || (), |(), index| parts.read(index)).0)
}
