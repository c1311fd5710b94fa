//! Cuts a text into parts that threads can read at the same time, to the same module as one reading gives.
//!
//! The cuts are guessed from the usual layout: a function ends with `}` at the start of a line, and each `type` and
//! `dbgfile` starts one. Reading checks the guesses. If one is wrong, or the text has a mistake, there is no module, and
//! the caller reads the text whole.

use crate::scanner::{Scanner, word_map};
use crate::{Reader, Span, check_text};
use memchr::memmem;
use tinsmith_ir::{FunctionId, Id, Module, Value};

/// A text that is cut into parts.
pub struct Parts<'a> {
    text: &'a [u8],
    word_map: Vec<u8>,
    /// Where each part starts, and where the last one ends.
    cuts: Vec<usize>,
    /// Where each `type` and `dbgfile` seems to start.
    context: Vec<usize>,
}

/// The definitions of one part.
pub struct Part {
    module: Module,
    call_sites: Vec<(FunctionId, Value, Span)>,
}

impl<'a> Parts<'a> {
    /// Cuts a text into at most `count` parts of about one size, if there can be more than one.
    pub fn new(text: &'a [u8], count: usize) -> Option<Self> {
        let (size, mut cuts) = (text.len().div_ceil(count.max(1)), vec![0]);
        while let Some(&start) = cuts.last().filter(|&&start| start < text.len()) {
            cuts.push(end_of_function(text, start + size).unwrap_or(text.len()));
        }
        if cuts.len() <= 2 || check_text(text).is_err() {
            return None;
        }
        let word_map = word_map::build(text);
        let first_token = Scanner::new(text, &word_map).position();
        let mut context = Vec::new();
        for line in [&b"\ntype"[..], b"\ndbgfile"] {
            context.extend(text[first_token..].starts_with(&line[1..]).then_some(first_token));
            context.extend(memmem::find_iter(text, line).map(|newline| newline + 1));
        }
        context.sort_unstable();
        Some(Self { text, word_map, cuts, context })
    }

    /// How many parts there are.
    pub fn count(&self) -> usize {
        self.cuts.len() - 1
    }

    /// Reads one part, after each `type` and `dbgfile` that comes before it.
    pub fn read(&self, index: usize) -> Option<Part> {
        let (start, end) = (self.cuts[index], self.cuts[index + 1]);
        let context_before = |limit| &self.context[..self.context.partition_point(|&position| position < limit)];
        let mut reader = Reader::new(self.text, &self.word_map);
        let start = start.max(reader.scanner.position());
        for &position in context_before(start) {
            reader.scanner.move_to(position);
            reader.definition().ok()?;
        }
        reader.scanner.move_to(start);
        let stays_within = reader.definitions(end).ok()? <= end;
        let Reader { module, call_sites, context, .. } = reader;
        (stays_within && context == context_before(end)).then_some(Part { module, call_sites })
    }

    /// Joins what [`Self::read`] gives for each part, in order.
    pub fn join(parts: impl IntoIterator<Item = Option<Part>>) -> Option<Module> {
        let mut parts = parts.into_iter();
        let Part { mut module, mut call_sites } = parts.next()??;
        for part in parts {
            let (part, earlier) = (part?, module.functions.len());
            let moved =
                |(caller, call, span): (FunctionId, _, _)| (FunctionId::new(earlier + caller.index()), call, span);
            call_sites.extend(part.call_sites.into_iter().map(moved));
            module = module.continued_by(part.module)?;
        }
        module.bind_calls(call_sites.into_iter().map(|(caller, call, _)| (caller, call))).ok()?;
        Some(module)
    }
}

/// The end of the next line that starts with `}`.
fn end_of_function(text: &[u8], from: usize) -> Option<usize> {
    let brace = from + memmem::find(text.get(from..)?, b"\n}")? + 1;
    Some(brace + memchr::memchr(b'\n', &text[brace..])? + 1)
}
