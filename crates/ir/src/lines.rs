//! Turns positions in a text into locations, for instructions whose front end gave them none.

use crate::{Declarations, FileId, SourceLocation};
use std::cell::Cell;

/// The lines of a text that a reader was given.
pub struct Lines {
    file: FileId,
    starts: Vec<usize>,
    /// The line that was found last. Readers mostly go on to the next.
    latest: Cell<usize>,
}

impl Lines {
    /// Adds the text's path to the source files, and finds its lines.
    pub fn new(declarations: &mut Declarations, path: &str, text: &[u8]) -> Self {
        let starts = std::iter::once(0).chain(memchr::memchr_iter(b'\n', text).map(|end| end + 1)).collect();
        Self { file: declarations.file(path), starts, latest: Cell::new(0) }
    }

    /// The line that holds a byte.
    #[inline]
    pub fn locate(&self, position: usize) -> SourceLocation {
        let line = match self.starts[self.latest.get()..] {
            [start, end, ..] if (start..end).contains(&position) => self.latest.get() + 1,
            _ => self.starts.partition_point(|&start| start <= position),
        };
        self.latest.set(line);
        SourceLocation { file: self.file, line: line as u32, column: 0 }
    }
}
