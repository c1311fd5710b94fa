//! Splits text into tokens, one token ahead of the parser.
//!
//! A line break is a token, except after `,` or `(`, and where the parser says that lines do not matter.

use crate::SourceError;
use crate::text::{is_word_byte, starts_word};
use std::ops::Range;

pub type Parsed<T = ()> = Result<T, SourceError>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Word,
    Number,
    String,
    /// One or more line breaks.
    LineEnd,
    End,
    /// Any other character, or one of `->`, `..` and `...`.
    Mark,
}

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a [u8],
    pub start: usize,
}

impl<'a> Token<'a> {
    pub fn span(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    /// The text of a word or a number, which is ASCII.
    pub fn as_str(&self) -> &'a str {
        str::from_utf8(self.text).unwrap_or_default()
    }

    #[cold]
    pub fn error(&self, message: impl Into<String>) -> SourceError {
        SourceError::new(self.span(), message)
    }
}

#[derive(Clone)]
pub struct Lexer<'a> {
    source: &'a [u8],
    /// The next token.
    pub token: Token<'a>,
    /// The text after it.
    rest: &'a [u8],
    previous_end: usize,
    pub ignores_lines: bool,
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a [u8]) -> Self {
        let start = crate::text::start_of(source);
        let token = Token { kind: Kind::LineEnd, text: &[], start };
        let mut lexer = Self { source, token, rest: &source[start..], previous_end: start, ignores_lines: false };
        lexer.advance();
        lexer
    }

    /// From `start` to the end of the last token that was taken.
    pub fn span_from(&self, start: usize) -> Range<usize> {
        start..self.previous_end.max(start)
    }

    /// Takes the next token.
    #[inline(always)]
    pub fn advance(&mut self) -> Token<'a> {
        let taken = self.token;
        self.find_next();
        taken
    }

    /// Most tokens are words, line ends or these marks, and follow at most one space.
    fn find_next(&mut self) {
        self.previous_end = self.token.span().end;
        let rest = self.rest.strip_prefix(b" ").unwrap_or(self.rest);
        match rest {
            [b'a'..=b'z', after @ ..] => self.set_token(Kind::Word, rest, 1 + length_while(after, is_word_byte)),
            [b'(' | b')' | b',' | b':' | b'=' | b'[' | b']', ..] => self.set_token(Kind::Mark, rest, 1),
            [b'\n', ..] if !self.skips_lines() => self.set_token(Kind::LineEnd, rest, 1),
            _ => self.find_any(rest),
        }
    }

    #[inline(never)]
    fn find_any(&mut self, mut rest: &'a [u8]) {
        let (kind, length) = loop {
            rest = match rest {
                [b' ', after @ ..] => &after[length_while(after, |byte| byte == b' ')..],
                [b'\n', ..] if !self.skips_lines() => break (Kind::LineEnd, 1),
                [b'\n' | b'\t' | b'\r', after @ ..] => after,
                [b'/', b'/', ..] => &rest[memchr::memchr(b'\n', rest).unwrap_or(rest.len())..],
                [] => break (Kind::End, 0),
                _ => break token_at(rest),
            }
        };
        self.set_token(kind, rest, length);
    }

    /// `rest` is the source from the token on.
    #[inline]
    fn set_token(&mut self, kind: Kind, rest: &'a [u8], length: usize) {
        let (text, after) = rest.split_at(length);
        (self.token, self.rest) = (Token { kind, text, start: self.source.len() - rest.len() }, after);
    }

    #[inline]
    fn skips_lines(&self) -> bool {
        self.ignores_lines || self.token.kind == Kind::LineEnd || matches!(self.token.text, b"," | b"(")
    }

    /// Moves to the next `}` that starts a line, or to the end of the text. Tells how many lines that skips.
    pub fn skip_body(&mut self) -> usize {
        let body = &self.source[self.token.start..];
        let starts_line = |&brace: &usize| {
            body[..brace].iter().rfind(|byte| !matches!(byte, b' ' | b'\t' | b'\r')).is_none_or(|&byte| byte == b'\n')
        };
        let length = memchr::memchr_iter(b'}', body).find(starts_line).unwrap_or(body.len());
        let position = self.token.start + length;
        (self.token, self.rest) = (Token { kind: Kind::LineEnd, text: &[], start: position }, &self.source[position..]);
        self.advance();
        memchr::memchr_iter(b'\n', &body[..length]).count()
    }

    #[inline]
    pub fn is_at(&self, text: &str) -> bool {
        self.token.text == text.as_bytes()
    }

    #[inline]
    pub fn is_at_line_end(&self) -> bool {
        matches!(self.token.kind, Kind::LineEnd | Kind::End)
    }

    /// Takes the next token if it is this word or mark.
    #[inline]
    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.is_at(text);
        if found {
            self.advance();
        }
        found
    }

    #[inline]
    pub fn expect(&mut self, text: &str) -> Parsed {
        if self.eat(text) { Ok(()) } else { Err(self.unexpected(&format!("`{text}`"))) }
    }

    #[inline]
    pub fn take(&mut self, kind: Kind, expected: &str) -> Parsed<Token<'a>> {
        if self.token.kind == kind { Ok(self.advance()) } else { Err(self.unexpected(expected)) }
    }

    #[inline]
    pub fn end_line(&mut self) -> Parsed {
        if self.token.kind != Kind::End {
            self.take(Kind::LineEnd, "the end of the line")?;
        }
        Ok(())
    }

    #[cold]
    pub fn unexpected(&self, expected: &str) -> SourceError {
        let (span, found) = match self.token.kind {
            Kind::LineEnd => (self.span_from(self.previous_end), "the end of the line".into()),
            Kind::End => (self.span_from(self.previous_end), "the end of the file".into()),
            Kind::String => (self.token.span(), "a string".into()),
            _ => (self.token.span(), format!("`{}`", String::from_utf8_lossy(self.token.text).escape_debug())),
        };
        SourceError::new(span, format!("expected {expected}, found {found}"))
    }
}

#[inline]
fn token_at(text: &[u8]) -> (Kind, usize) {
    match text {
        [b'0'..=b'9', ..] => (Kind::Number, number_length(text)),
        _ if starts_word(text) => (Kind::Word, length_while(text, is_word_byte)),
        [b'"', ..] => (Kind::String, string_length(text)),
        [b'.', b'.', b'.', ..] => (Kind::Mark, 3),
        [b'.', b'.', ..] | [b'-', b'>', ..] => (Kind::Mark, 2),
        [0x80..=0xff, ..] => (Kind::Mark, length_while(text, |byte| !byte.is_ascii())),
        _ => (Kind::Mark, 1),
    }
}

#[inline]
fn length_while(text: &[u8], accepts: impl Fn(u8) -> bool) -> usize {
    text.iter().position(|&byte| !accepts(byte)).unwrap_or(text.len())
}

fn number_length(text: &[u8]) -> usize {
    let mut length = length_while(text, |byte| byte.is_ascii_digit());
    loop {
        length += length_while(&text[length..], |byte| byte.is_ascii_alphanumeric());
        match text[length - 1..] {
            [_, b'.', b'0'..=b'9', ..] => length += 1,
            [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] if !text.starts_with(b"0x") => length += 1,
            _ => return length,
        }
    }
}

/// A string that is not closed ends with its line.
fn string_length(text: &[u8]) -> usize {
    let mut length = 1;
    loop {
        length += length_while(&text[length..], |byte| !matches!(byte, b'"' | b'\\' | b'\n'));
        match text[length..] {
            [] | [b'\n', ..] => return length,
            [b'"', ..] => return length + 1,
            [b'\\', b'"' | b'\\', ..] => length += 2,
            _ => length += 1,
        }
    }
}
