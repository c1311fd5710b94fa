//! Turns positions in a text into locations, for instructions whose front end gave them none.

use crate::{Declarations, FileId, SourceLocation};

/// The lines of a text that a reader was given.
pub struct Lines {
    file: FileId,
    starts: Vec<usize>,
}

impl Lines {
    /// Adds the text's path to the source files, and finds its lines.
    pub fn new(declarations: &mut Declarations, path: &str, text: &[u8]) -> Self {
        let starts = std::iter::once(0).chain(memchr::memchr_iter(b'\n', text).map(|end| end + 1)).collect();
        Self { file: declarations.file(path), starts }
    }

    /// The line that holds a byte.
    pub fn locate(&self, position: usize) -> SourceLocation {
        SourceLocation {
            file: self.file,
            line: self.starts.partition_point(|&start| start <= position) as u32,
            column: 0,
        }
    }
}
