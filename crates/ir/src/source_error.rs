//! A mistake in a text that one of the readers was given.

use std::ops::Range;

/// What is wrong, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SourceError {
    /// The cause, in the user's own names.
    pub message: String,
    /// The bytes of the text that the message is about.
    pub span: Range<usize>,
    /// A few words to show under those bytes.
    pub hint: Option<String>,
}

impl SourceError {
    /// An error with no hint.
    pub fn new(span: Range<usize>, message: impl Into<String>) -> Self {
        Self { message: message.into(), span, hint: None }
    }

    /// Refuses a text whose lines end in a carriage return alone, because one comment would swallow all of it.
    pub fn check_line_endings(text: &[u8]) -> Result<(), Self> {
        match text.trim_ascii_end().iter().position(|byte| matches!(byte, b'\r' | b'\n')) {
            Some(at) if !text[at..].contains(&b'\n') => {
                Err(Self::new(at..at + 1, "lines end in a carriage return alone")
                    .with_hint("save the file with LF or CRLF"))
            }
            _ => Ok(()),
        }
    }

    /// This error with a hint.
    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// Suggests the known name that is most like a misspelled one, if any is close.
    pub fn suggesting<'a>(self, misspelled: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        /// Comparing two names takes the product of their lengths.
        const LONGEST: usize = 64;
        let comparable = |name: &&str| name.len().max(misspelled.len()) <= LONGEST;
        let distances = known.into_iter().filter(comparable).map(|name| (strsim::osa_distance(misspelled, name), name));
        match distances.min() {
            Some((distance, name)) if distance * 3 <= misspelled.len() => {
                self.with_hint(format!("did you mean `{name}`?"))
            }
            _ => self,
        }
    }
}
