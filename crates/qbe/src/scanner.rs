//! A cursor over the text, which reads names, numbers and strings.
//!
//! Every method that reads something first skips the spaces before it. Newlines end instructions, so they are skipped
//! only on request.

use crate::keywords::Word;
use crate::{Result, Span, fail, float};
use std::borrow::Cow;
use tinsmith_ir::SourceError;

/// What [`Scanner::peek`] gives at the end of the text, so that the last line needs no newline.
const END_OF_LINE: u8 = b'\n';

const NAME_BYTES: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0u8);
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$');
        byte += 1;
    }
    table
};

#[derive(Clone, Copy, Default)]
pub struct Scanner<'a> {
    text: &'a [u8],
    position: usize,
    /// Where the latest token starts.
    start: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
        let position = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        Self { text, position, start: position }
    }

    /// The bytes of the token that was just read.
    #[inline]
    pub fn span(&self) -> Span {
        self.start..self.position
    }

    /// Some of the text, for a message.
    pub fn show(&self, span: &Span) -> Cow<'a, str> {
        String::from_utf8_lossy(&self.text[span.clone()])
    }

    pub fn is_at_end(&self) -> bool {
        self.position == self.text.len()
    }

    #[inline]
    fn rest(&self) -> &'a [u8] {
        &self.text[self.position..]
    }

    /// The first byte of the next token.
    #[inline]
    pub fn peek(&mut self) -> u8 {
        loop {
            match self.text.get(self.position) {
                Some(b' ' | b'\t' | b'\r') => self.position += 1,
                Some(&byte) => return byte,
                None => return END_OF_LINE,
            }
        }
    }

    /// Skips newlines and comments too, and gives the first byte of the next token.
    #[inline]
    pub fn skip_lines(&mut self) -> u8 {
        loop {
            match self.peek() {
                b'\n' if !self.is_at_end() => self.position += 1,
                b'#' => self.advance_while(|byte| byte != b'\n'),
                byte => return byte,
            }
        }
    }

    #[inline]
    fn advance_while(&mut self, accept: impl Fn(u8) -> bool) {
        let mut position = self.position;
        while self.text.get(position).is_some_and(|&byte| accept(byte)) {
            position += 1;
        }
        self.position = position;
    }

    #[inline]
    pub fn is_at_line_end(&mut self) -> bool {
        matches!(self.peek(), END_OF_LINE | b'#')
    }

    #[inline]
    pub fn expect_line_end(&mut self) -> Result<()> {
        if self.is_at_line_end() { Ok(()) } else { Err(self.expected("the end of the line")) }
    }

    /// Takes a punctuation mark if it is next.
    #[inline]
    pub fn eat(&mut self, mark: u8) -> bool {
        let found = self.peek() == mark;
        self.start = self.position;
        self.position += usize::from(found);
        found
    }

    #[inline]
    pub fn expect(&mut self, mark: u8) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.expected_mark(mark)) }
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
            return Err(self.expected(&format!("`,` or `{}`", char::from(close))));
        }
        self.skip_lines();
        Ok(())
    }

    /// The next word, or [`Word::NONE`] if something else is next.
    #[inline]
    pub fn word(&mut self) -> Word {
        self.peek();
        self.start = self.position;
        self.advance_while(|byte| NAME_BYTES[usize::from(byte)]);
        Word::of(&self.text[self.span()])
    }

    /// Takes a keyword if it is next.
    #[inline]
    pub fn eat_word(&mut self, keyword: Word) -> bool {
        let found = self.word() == keyword;
        if !found {
            self.unread();
        }
        found
    }

    /// Goes back to the start of the token that was just read.
    #[inline]
    pub fn unread(&mut self) {
        self.position = self.start;
    }

    /// A name, with its sigil. `what` describes it if it is missing.
    #[inline]
    pub fn name(&mut self, sigil: u8, what: &str) -> Result<&'a [u8]> {
        if !self.eat(sigil) {
            return Err(self.expected(what));
        }
        self.advance_while(|byte| NAME_BYTES[usize::from(byte)]);
        match &self.text[self.span()] {
            [_] => fail(self.span(), format!("a name must follow `{}`", char::from(sigil))),
            name => Ok(name),
        }
    }

    /// A global name, plain or quoted, without its sigil.
    pub fn global_name(&mut self) -> Result<Cow<'a, str>> {
        self.peek();
        if !self.rest().starts_with(b"$\"") {
            let name = &self.name(b'$', "a global name such as `$main`")?[1..];
            return Ok(str::from_utf8(name).expect("plain names are ASCII").into());
        }
        let start = self.position;
        self.position += 1;
        let name = self.quoted_name("a symbol's name")?;
        self.start = start;
        Ok(name.into())
    }

    /// A string that assembly text and object files can hold as a name.
    pub fn quoted_name(&mut self, what: &str) -> Result<String> {
        let name = self.line_of_text(what)?;
        if name.is_empty() { fail(self.span(), format!("{what} cannot be empty")) } else { Ok(name) }
    }

    /// A string of UTF-8 with no NUL and no newline.
    pub fn line_of_text(&mut self, what: &str) -> Result<String> {
        let mut bytes = Vec::new();
        self.string(&mut bytes)?;
        if bytes.contains(&0) || bytes.contains(&b'\n') {
            return fail(self.span(), format!("{what} cannot hold a NUL or a newline"));
        }
        String::from_utf8(bytes).or_else(|_| fail(self.span(), format!("{what} must be UTF-8")))
    }

    /// Appends the bytes of a string.
    pub fn string(&mut self, bytes: &mut Vec<u8>) -> Result<()> {
        if !self.eat(b'"') {
            return Err(self.expected("a string"));
        }
        loop {
            let Some(&byte) = self.rest().first() else {
                return fail(self.start..self.start + 1, "this string has no closing quote");
            };
            self.position += 1;
            match byte {
                b'"' => return Ok(()),
                b'\\' => bytes.extend(self.escape()),
                b'\r' if self.rest().starts_with(b"\n") => {}
                _ => bytes.push(byte),
            }
        }
    }

    /// What follows a backslash, as GNU as reads it.
    fn escape(&mut self) -> Option<u8> {
        let byte = *self.rest().first()?;
        if matches!(byte, b'0'..=b'7') {
            return Some(self.escaped_digits(8, 3));
        }
        self.position += 1;
        Some(match byte {
            b'x' | b'X' => self.escaped_digits(16, usize::MAX),
            b'b' => 0x08,
            b'f' => 0x0c,
            b'n' => b'\n',
            b'r' => b'\r',
            b't' => b'\t',
            b'v' => 0x0b,
            b'\r' if self.rest().starts_with(b"\n") => return None,
            other => other,
        })
    }

    fn escaped_digits(&mut self, radix: u8, most: usize) -> u8 {
        let mut value = 0u8;
        for digit in self.rest().iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix.into())) {
            value = value.wrapping_mul(radix).wrapping_add(digit as u8);
            self.position += 1;
        }
        value
    }

    #[inline]
    pub fn is_at_integer(&mut self) -> bool {
        matches!(self.peek(), b'-' | b'0'..=b'9')
    }

    /// The bits of a decimal integer.
    #[inline]
    pub fn integer(&mut self) -> Result<u64> {
        let negative = self.eat(b'-');
        let first_digit = self.position;
        self.advance_while(|byte| byte.is_ascii_digit());
        let digits = &self.text[first_digit..self.position];
        if digits.is_empty() {
            self.unread();
            return Err(self.expected("a number"));
        }
        match digits.iter().try_fold(0u64, |sum, digit| sum.checked_mul(10)?.checked_add((digit - b'0').into())) {
            Some(magnitude) => Ok(if negative { magnitude.wrapping_neg() } else { magnitude }),
            None => fail(self.span(), "this number does not fit in 64 bits"),
        }
    }

    /// An integer from 0 to `limit`.
    pub fn count(&mut self, what: &str, limit: u64) -> Result<u64> {
        match self.integer()? {
            count if count <= limit => Ok(count),
            _ if self.text[self.start] == b'-' => fail(self.span(), format!("{what} cannot be negative")),
            _ => fail(self.span(), format!("{what} is larger than the limit of {limit}")),
        }
    }

    /// The bits of an integer or a float, if one is next.
    #[inline]
    pub fn number(&mut self) -> Result<Option<u64>> {
        if self.is_at_integer() {
            return self.integer().map(Some);
        }
        match self.rest() {
            [b's', b'_', ..] => self.float(float::parse_single).map(Some),
            [b'd', b'_', ..] => self.float(float::parse_double).map(Some),
            _ => Ok(None),
        }
    }

    fn float(&mut self, parse: fn(&str) -> Option<u64>) -> Result<u64> {
        self.start = self.position;
        self.position += "d_".len();
        self.advance_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'+' | b'-'));
        let literal = self.show(&self.span());
        match parse(&literal["d_".len()..]) {
            Some(bits) => Ok(bits),
            None => fail(self.span(), format!("`{literal}` is not a floating-point number")),
        }
    }

    #[cold]
    fn expected_mark(&self, mark: u8) -> Box<SourceError> {
        self.expected(&format!("`{}`", char::from(mark)))
    }

    /// The error for a word that was just read in place of `what`.
    #[cold]
    pub fn expected_instead(&self, what: &str) -> Box<SourceError> {
        Self { position: self.start, ..*self }.expected(what)
    }

    /// The error for finding the next token in place of `what`.
    #[cold]
    pub fn expected(mut self, what: &str) -> Box<SourceError> {
        let is_line_end = self.is_at_line_end();
        self.start = self.position;
        let (span, found) = if self.is_at_end() {
            let end = self.text.trim_ascii_end().len();
            (end..end, "the end of the file".into())
        } else if is_line_end {
            let end = self.text[..self.position].trim_ascii_end().len();
            (end..end, "the end of the line".into())
        } else {
            let first = self.rest()[0];
            self.position += 1;
            if NAME_BYTES[usize::from(first)] || b"%@:-".contains(&first) {
                self.advance_while(|byte| NAME_BYTES[usize::from(byte)]);
            } else if !first.is_ascii() {
                self.advance_while(|byte| !byte.is_ascii());
            }
            let token = self.show(&self.span());
            (self.span(), if first == b'"' { "a string".into() } else { format!("`{}`", token.escape_debug()) })
        };
        SourceError::new(span, format!("expected {what}, found {found}")).into()
    }
}
