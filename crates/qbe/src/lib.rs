//! Reads QBE's intermediate language, version 1.3, into Tinsmith's IR.
//!
//! ```
//! let module = tinsmith_qbe::read(b"export function w $next(w %x) {\n@start\n%y =w add %x, 1\nret %y\n}")?;
//! assert_eq!(module.functions.len(), 1);
//! # Ok::<(), tinsmith_ir::SourceError>(())
//! ```
//!
//! There are no tokens and no syntax tree: the parser asks the scanner for what it expects next, and appends nodes to
//! the IR as it goes. `docs/from-qbe.md` describes the language and how it maps to the IR.

mod data;
mod definitions;
mod function;
mod keywords;
mod names;
mod parts;
mod scanner;
mod types;

pub use parts::{Part, Parts};

use function::Body;
use names::Names;
use scanner::Scanner;
use std::ops::Range;
use tinsmith_ir::{AggregateId, FileId, FunctionId, Lines, Module, SourceError, Value};

/// The largest text, in bytes. It keeps every id within 32 bits.
pub const MAX_TEXT_SIZE: usize = 1 << 31;

/// Reads one file of QBE IL. The module passes the verifier; the error is the first mistake that is found.
pub fn read(text: &[u8]) -> std::result::Result<Module, SourceError> {
    read_with_lines(text, None)
}

/// As [`read`]. Given the text's path, it locates instructions on their own lines: all of them if the text has no
/// `dbgloc`, and otherwise those that no `dbgfile` precedes.
pub fn read_with_lines(text: &[u8], path: Option<&str>) -> std::result::Result<Module, SourceError> {
    check_text(text)?;
    let word_map = scanner::word_map::build(text);
    let mut reader = Reader::new(text, &word_map);
    reader.lines = path.map(|path| Lines::new(&mut reader.module.declarations, path, text));
    reader.has_dbgloc = path.is_some() && memchr::memmem::find(text, b"dbgloc").is_some();
    reader.definitions(text.len()).and_then(|_| reader.finish()).map_err(|error| *error)
}

fn check_text(text: &[u8]) -> std::result::Result<(), SourceError> {
    if text.len() > MAX_TEXT_SIZE {
        return Err(SourceError::new(0..0, format!("the file is larger than the limit of {MAX_TEXT_SIZE} bytes")));
    }
    SourceError::check_line_endings(text)
}

/// The error is boxed so that a success is returned in registers.
type Result<T> = std::result::Result<T, Box<SourceError>>;

/// Bytes of the text.
type Span = Range<usize>;

#[cold]
fn fail<T>(span: Span, message: impl Into<String>) -> Result<T> {
    Err(SourceError::new(span, message).into())
}

/// The state of reading one file. Each part of the grammar adds its methods in its own file.
#[derive(Default)]
struct Reader<'a> {
    scanner: Scanner<'a>,
    module: Module,
    types: Names<'a, types::TypeName, AggregateId>,
    /// What the latest `dbgfile` selected.
    source_file: Option<FileId>,
    /// The text's own lines, if instructions are to be located on them.
    lines: Option<Lines>,
    has_dbgloc: bool,
    /// Where the callee of each call is named.
    call_sites: Vec<(FunctionId, Value, Span)>,
    /// Where each `type` and `dbgfile` starts. Only these change what the text after them means.
    context: Vec<usize>,
    body: Body<'a>,
}

impl<'a> Reader<'a> {
    fn new(text: &'a [u8], word_map: &'a [u8]) -> Self {
        Self {
            scanner: Scanner::new(text, word_map),
            types: Names::new(text),
            body: Body::new(text),
            ..Self::default()
        }
    }
}
