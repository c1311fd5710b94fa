//! A cursor over the text, which reads words, names and punctuation. `literals.rs` adds numbers and strings.
//!
//! Reading a token skips the spaces after it. Newlines end instructions, so they are skipped only on request.

mod float;
mod literals;
pub mod word_map;

use crate::keywords::Word;
use crate::names::Name;
use crate::{Result, Span};
use std::borrow::Cow;
use tinsmith_ir::SourceError;

/// What [`Scanner::peek`] gives at the end of the text too, so that the last line needs no newline.
const END_OF_LINE: u8 = b'\n';

static IS_SPACE: [bool; 256] = byte_set(b" \t\r");
static IS_WORD_OR_LONG: [bool; 256] = byte_set(b"wl");

const fn byte_set(mut bytes: &[u8]) -> [bool; 256] {
    let mut set = [false; 256];
    while let [byte, rest @ ..] = bytes {
        (set[*byte as usize], bytes) = (true, rest);
    }
    set
}

#[derive(Clone, Copy, Default)]
pub struct Scanner<'a> {
    text: &'a [u8],
    word_map: &'a [u8],
    /// Where the next token starts, and its first byte.
    position: usize,
    next: u8,
    /// Where the latest token starts and ends.
    start: usize,
    end: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a [u8], word_map: &'a [u8]) -> Self {
        let mut scanner = Self { text, word_map, ..Self::default() };
        scanner.move_to(tinsmith_ir::text::start_of(text));
        scanner
    }

    /// The bytes of the token that was just read.
    #[inline]
    pub fn span(&self) -> Span {
        self.start..self.end
    }

    /// Where the next token starts.
    pub fn position(&self) -> usize {
        self.position
    }

    /// Some of the text, for a message.
    pub fn show(&self, span: &Span) -> Cow<'a, str> {
        String::from_utf8_lossy(&self.text[span.clone()])
    }

    #[inline]
    pub fn is_at_end(&self) -> bool {
        self.position >= self.text.len()
    }

    /// The first byte of the next token.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.next
    }

    /// Moves to the first token at or after a position.
    #[inline(always)]
    pub fn move_to(&mut self, mut position: usize) {
        self.next = loop {
            match self.text.get(position) {
                Some(&byte) if IS_SPACE[usize::from(byte)] => position += 1,
                Some(&byte) => break byte,
                None => break END_OF_LINE,
            }
        };
        self.position = position;
    }

    /// Takes the next token, which ends at `end`.
    #[inline(always)]
    fn take(&mut self, end: usize) {
        (self.start, self.end) = (self.position, end);
        self.move_to(end);
    }

    /// The end of a run of bytes.
    #[inline]
    fn end_of(&self, mut position: usize, accept: impl Fn(u8) -> bool) -> usize {
        while self.text.get(position).is_some_and(|&byte| accept(byte)) {
            position += 1;
        }
        position
    }

    /// Skips newlines and comments, and gives the first byte of the next token.
    #[inline(always)]
    pub fn skip_lines(&mut self) -> u8 {
        loop {
            match self.next {
                b'\n' if !self.is_at_end() => self.move_to(self.position + 1),
                b'#' => self.move_to(self.end_of(self.position, |byte| byte != b'\n')),
                byte => return byte,
            }
        }
    }

    #[inline]
    pub fn is_at_line_end(&self) -> bool {
        matches!(self.next, END_OF_LINE | b'#')
    }

    #[inline]
    pub fn expect_line_end(&self) -> Result<()> {
        if self.is_at_line_end() { Ok(()) } else { Err(self.expected("the end of the line")) }
    }

    /// Takes a punctuation mark if it is next.
    #[inline(always)]
    pub fn eat(&mut self, mark: u8) -> bool {
        let found = self.next == mark;
        if found {
            self.take(self.position + 1);
        }
        found
    }

    #[inline(always)]
    pub fn expect(&mut self, mark: u8) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.expected_mark("", mark)) }
    }

    /// Takes a punctuation mark, which may have newlines on either side.
    pub fn expect_across_lines(&mut self, mark: u8) -> Result<()> {
        self.skip_lines();
        self.expect(mark)?;
        self.skip_lines();
        Ok(())
    }

    /// Takes the comma after an item of a list, unless the mark that closes the list is next.
    #[inline]
    pub fn end_list_item(&mut self, close: u8) -> Result<()> {
        if self.skip_lines() != close && !self.eat(b',') {
            return Err(self.expected_mark("`,` or ", close));
        }
        self.skip_lines();
        Ok(())
    }

    /// The letters, digits and such from a position on: their end, and the word that they make.
    #[inline(always)]
    fn word_at(&self, position: usize) -> (usize, Word) {
        let length = word_map::short_length(self.word_map, position);
        match self.text.get(position..position + Word::LONGEST) {
            Some(bytes) if length <= Word::LONGEST => (position + length, Word::from_prefix(bytes, length)),
            _ => self.long_or_last_word_at(position),
        }
    }

    #[inline(never)]
    fn long_or_last_word_at(&self, position: usize) -> (usize, Word) {
        let end = word_map::word_end(self.word_map, position);
        (end, self.text.get(position..end).map_or(Word::NONE, Word::of))
    }

    /// The next word, or [`Word::NONE`] if something else is next.
    #[inline(always)]
    pub fn word(&mut self) -> Word {
        let (end, word) = self.word_at(self.position);
        self.take(end);
        word
    }

    /// Takes `w` or `l` and a space, which is how nearly every type is written, and tells whether it was `l`.
    #[inline(always)]
    pub fn eat_word_or_long(&mut self) -> Option<bool> {
        let &[letter, b' '] = self.text.get(self.position..self.position + 2)? else { return None };
        // A branch on which of the two it is would often be mispredicted.
        IS_WORD_OR_LONG[usize::from(letter)].then(|| {
            (self.start, self.end) = (self.position, self.position + 1);
            self.move_to(self.position + 2);
            letter == b'l'
        })
    }

    /// Takes a keyword if it is next.
    pub fn eat_word(&mut self, keyword: Word) -> bool {
        let (end, word) = self.word_at(self.position);
        if word == keyword {
            self.take(end);
        }
        word == keyword
    }

    /// A name that starts with a sigil. `what` describes it if it is missing.
    #[inline(always)]
    pub fn name(&mut self, sigil: u8, what: &str) -> Result<Name> {
        let (end, word) = self.word_at(self.position + 1);
        if self.next != sigil || word == Word::NONE {
            return Err(self.expected(what));
        }
        self.take(end);
        Ok(Name::new(self.text, self.span(), word))
    }

    /// A global name, plain or quoted, without its sigil.
    pub fn global_name(&mut self) -> Result<Cow<'a, str>> {
        let start = self.position;
        if !self.text[start..].starts_with(b"$\"") {
            self.name(b'$', "a global name such as `$main`")?;
            return Ok(str::from_utf8(&self.text[start + 1..self.end]).expect("plain names are ASCII").into());
        }
        self.eat(b'$');
        let name = self.quoted_name("a symbol's name")?;
        self.start = start;
        Ok(name.into())
    }

    #[cold]
    fn expected_mark(&self, alternatives: &str, mark: u8) -> Box<SourceError> {
        self.expected(&format!("{alternatives}`{}`", char::from(mark)))
    }

    /// The error for the word that was just read in place of `what`.
    #[cold]
    pub fn expected_instead(&self, what: &str) -> Box<SourceError> {
        let mut before = *self;
        before.move_to(self.start);
        before.expected(what)
    }

    /// The error for finding the next token in place of `what`.
    #[cold]
    pub fn expected(&self, what: &str) -> Box<SourceError> {
        let (span, found) = if self.is_at_line_end() {
            let end = self.text[..self.position].trim_ascii_end().len();
            (end..end, format!("the end of the {}", if self.is_at_end() { "file" } else { "line" }))
        } else {
            let end = match self.next {
                b'%' | b'@' | b':' | b'-' => self.word_at(self.position + 1).0,
                byte if byte.is_ascii() => self.word_at(self.position).0.max(self.position + 1),
                _ => self.end_of(self.position, |byte| !byte.is_ascii()),
            };
            let token = self.show(&(self.position..end));
            (self.position..end, if token == "\"" { "a string".into() } else { format!("`{}`", token.escape_debug()) })
        };
        SourceError::new(span, format!("expected {what}, found {found}")).into()
    }
}
