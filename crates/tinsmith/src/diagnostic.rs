//! Shows a mistake with its file, line, column and source line.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use std::fmt;
use std::ops::Range;
use tinsmith_ir::SourceError;

/// The most bytes of a line that are kept from the start of the mistake on.
const CONTEXT: usize = 80;
/// The most characters that are shown at each end of a message, which may hold a name of any length.
const MESSAGE_END: usize = 200;

/// A mistake in a source, with all that it takes to show it.
///
/// ```
/// use tinsmith::{Error, Source};
///
/// let source = Source::new("bad.tin", "function f() {\n    retrun\n}");
/// let Err(Error::Source(diagnostic)) = tinsmith::read([source]) else { panic!() };
/// assert_eq!((diagnostic.line, diagnostic.column), (2, 5));
/// assert!(diagnostic.render(false).contains("did you mean `return`"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// The name of the source.
    pub file: String,
    /// The line, from 1.
    pub line: usize,
    /// The column in characters, from 1.
    pub column: usize,
    /// What is wrong.
    pub message: String,
    /// A few words about the marked text.
    pub hint: Option<String>,
    excerpt: String,
    marked: Range<usize>,
}

impl Diagnostic {
    /// Finds an error's place in its text. The text may be any bytes.
    pub fn new(file: &str, text: &[u8], error: SourceError) -> Self {
        let skipped = crate::text::start_of(text);
        let (before, after) = text[skipped..].split_at(error.span.start.clamp(skipped, text.len()) - skipped);
        let is_break = |&byte: &u8| byte == b'\n';
        let line = before.iter().filter(|byte| is_break(byte)).count() + 1;
        let before = &before[before.iter().rposition(is_break).map_or(0, |at| at + 1)..];
        let after = &after[..after.iter().position(is_break).unwrap_or(after.len())];
        let after = after.strip_suffix(b"\r").unwrap_or(after);

        let last = character_start(after, CONTEXT);
        let (marked, rest) = after[..last].split_at(character_start(after, error.span.len().min(last)));
        let mut excerpt = String::from_utf8_lossy(before).into_owned();
        let column = excerpt.chars().count() + 1;
        let start = excerpt.len();
        excerpt += &String::from_utf8_lossy(marked);
        let marked = start..excerpt.len();
        excerpt += &String::from_utf8_lossy(rest);
        // The space keeps a place for a mark at the end of the line.
        excerpt += if last < after.len() { "..." } else { " " };
        let (message, hint) = (shorten(&error.message), error.hint.as_deref().map(shorten));
        Self { file: file.into(), line, column, message, hint, excerpt, marked }
    }

    /// The report, starting with `error:`, and with a terminal's colours if `colour` is set.
    pub fn render(&self, colour: bool) -> String {
        let mark = AnnotationKind::Primary.span(self.marked.clone()).label(self.hint.as_deref());
        let snippet = Snippet::source(&self.excerpt).path(&self.file).line_start(self.line).annotation(mark);
        let report = Level::ERROR.primary_title(&self.message).element(snippet);
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&[report]).lines().map(str::trim_end).collect::<Vec<_>>().join("\n")
    }
}

/// `position`, or the start of the UTF-8 character that it is inside of, or the end of the text.
fn character_start(text: &[u8], position: usize) -> usize {
    let starts = |&at: &usize| text.get(at).is_none_or(|byte| byte & 0xc0 != 0x80);
    (position.saturating_sub(3)..=position).rev().find(starts).unwrap_or(position).min(text.len())
}

fn shorten(message: &str) -> String {
    let head = message.char_indices().nth(MESSAGE_END);
    match head.zip(message.char_indices().nth_back(MESSAGE_END)) {
        Some(((head, _), (tail, _))) if head < tail => format!("{}...{}", &message[..head], &message[tail..]),
        _ => message.into(),
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}: {}", self.file, self.line, self.column, self.message)
    }
}

impl std::error::Error for Diagnostic {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shows_the_line_and_the_hint() {
        let text = "\u{feff}\r\n\r\n\r\n\r\n    %n =w add %cuont, 1\r\nret";
        let start = text.find("%cuont").unwrap();
        let error =
            SourceError::new(start..start + 6, "`%cuont` is never assigned").with_hint("did you mean `%count`?");
        let wanted = "\
error: `%cuont` is never assigned
 --> loop.ssa:5:15
  |
5 |     %n =w add %cuont, 1
  |               ^^^^^^ did you mean `%count`?";
        assert_eq!(Diagnostic::new("loop.ssa", text.as_bytes(), error).render(false), wanted);
    }

    #[test]
    fn a_long_line_is_cut_and_keeps_its_column() {
        let text = format!("{0}!{0}", "é".repeat(1_000_000));
        let report = Diagnostic::new("a", text.as_bytes(), SourceError::new(2_000_000..2_000_001, &text)).render(false);
        assert!(report.contains("a:1:1000001") && report.contains("é!é") && report.len() < 2000, "{report}");
        assert!(!report.contains('\u{fffd}'));
    }

    #[test]
    fn any_bytes_and_any_span_render() {
        let mut random = fastrand::Rng::with_seed(1);
        let pieces: [&[u8]; 10] =
            [b"a", b" ", b"\t", b"\r", b"\x1b", b"\xff", b"\x80", b"\0", "語".as_bytes(), b"\xcc\x81"];
        for _ in 0..3000 {
            let mut text = Vec::new();
            for _ in 0..random.u8(..) {
                text.extend(if random.u8(..60) == 0 { b"\n" } else { random.choice(pieces).unwrap() });
            }
            let start = random.usize(..text.len() + 2);
            let diagnostic = Diagnostic::new("a", &text, SourceError::new(start..start + random.usize(..200), "wrong"));
            let report = diagnostic.render(false);
            assert!(report.contains(&format!("a:{}:{}", diagnostic.line, diagnostic.column)), "{report}");
            assert!(report.contains('^') && !report.contains('\x1b'), "{report}");
        }
    }
}
