//! Cuts the text into tokens, and hands them out one by one. Keywords and names ignore case.

use crate::Result;
use std::ops::Range;
use tinsmith::{FileId, SourceError, SourceLocation};

const KEYWORDS: &str = "and array begin case const div do downto else end for function if in mod nil not of or \
                        procedure program record repeat set then to type until var while";
const MARKS: &str = ":= .. <= >= <> + - * / = < > ( ) [ ] , ; : . ^";
/// The parser recurses as deep as the program nests.
const DEEPEST_NESTING: u32 = 150;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Name,
    /// A keyword or a mark.
    Fixed,
    Integer,
    Real,
    /// Text in single quotes.
    Quoted,
    End,
}

#[derive(Clone, Copy)]
pub struct Token<'s> {
    pub kind: Kind,
    pub text: &'s str,
    pub location: SourceLocation,
    start: usize,
}

impl Token<'_> {
    pub fn is(&self, text: &str) -> bool {
        self.text.eq_ignore_ascii_case(text)
    }

    pub fn error(&self, message: impl ToString) -> SourceError {
        SourceError::new(self.start..self.start + self.text.len(), message.to_string())
    }

    /// What a quoted token stands for.
    pub fn contents(&self) -> String {
        self.text[1..self.text.len() - 1].replace("''", "'")
    }
}

pub struct Tokens<'s> {
    all: Vec<Token<'s>>,
    position: usize,
    depth: u32,
}

impl<'s> Tokens<'s> {
    pub fn new(file: FileId, source: &'s str) -> Result<Self> {
        let (mut all, mut rest) = (Vec::new(), source.trim_start_matches('\u{feff}'));
        let mut location = SourceLocation { file, line: 1, column: 1 };
        while !rest.is_empty() {
            let start = source.len() - rest.len();
            let first = start..start + rest.ceil_char_boundary(1);
            let (kind, length) = scan(rest).map_err(|message| SourceError::new(first, message))?;
            let text;
            (text, rest) = rest.split_at(length);
            all.extend(kind.map(|kind| Token { kind, text, location, start }));
            for character in text.chars() {
                location.line += u32::from(character == '\n');
                location.column = if character == '\n' { 1 } else { location.column + 1 };
            }
        }
        all.push(Token { kind: Kind::End, text: "", location, start: source.trim_end().len() });
        Ok(Self { all, position: 0, depth: 0 })
    }

    pub fn peek(&self) -> Token<'s> {
        self.all[self.position]
    }

    pub fn take(&mut self) -> Token<'s> {
        let token = self.peek();
        self.position += usize::from(token.kind != Kind::End);
        token
    }

    /// Takes the next token if it is one of these.
    pub fn take_any(&mut self, texts: &[&str]) -> Option<Token<'s>> {
        texts.iter().any(|text| self.peek().is(text)).then(|| self.take())
    }

    pub fn eat(&mut self, text: &str) -> bool {
        self.take_any(&[text]).is_some()
    }

    pub fn expect(&mut self, text: &str) -> Result<Token<'s>> {
        self.take_any(&[text]).ok_or_else(|| self.unexpected(&format!("`{text}`")))
    }

    pub fn name(&mut self) -> Result<Token<'s>> {
        if self.peek().kind == Kind::Name { Ok(self.take()) } else { Err(self.unexpected("a name")) }
    }

    /// `a, b, c`
    pub fn names(&mut self) -> Result<Vec<Token<'s>>> {
        let mut names = vec![self.name()?];
        while self.eat(",") {
            names.push(self.name()?);
        }
        Ok(names)
    }

    pub fn unexpected(&self, wanted: &str) -> SourceError {
        match self.peek() {
            token if token.kind == Kind::End => token.error(format!("expected {wanted}, but the file ends")),
            token => token.error(format!("expected {wanted}, but found `{}`", token.text)),
        }
    }

    /// The bytes from a token to the last that was taken.
    pub fn span_from(&self, first: Token<'_>) -> Range<usize> {
        let last = self.all[self.position - 1];
        first.start..last.start + last.text.len()
    }

    /// Starts something that can hold more of its kind, until [`Self::ascend`].
    pub fn descend(&mut self) -> Result {
        self.depth += 1;
        match self.depth {
            ..=DEEPEST_NESTING => Ok(()),
            _ => Err(self.peek().error(format!("this is nested more than {DEEPEST_NESTING} deep"))),
        }
    }

    pub fn ascend(&mut self) {
        self.depth -= 1;
    }
}

/// The kind and the length of what a text starts with. Spaces and comments have no kind.
fn scan(text: &str) -> std::result::Result<(Option<Kind>, usize), String> {
    let run = |from: usize, belongs: fn(&u8) -> bool| from + text.bytes().skip(from).take_while(belongs).count();
    let comment = |end: &str| Ok((None, text[end.len()..].find(end).ok_or("this comment never ends")? + 2 * end.len()));
    match text.as_bytes() {
        [first, ..] if first.is_ascii_whitespace() => Ok((None, run(0, u8::is_ascii_whitespace))),
        [b'{', ..] => comment("}"),
        [b'(', b'*', ..] => comment("*)"),
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
            let length = run(0, |byte| byte.is_ascii_alphanumeric() || *byte == b'_');
            let is_keyword = KEYWORDS.split(' ').any(|keyword| keyword.eq_ignore_ascii_case(&text[..length]));
            Ok((Some(if is_keyword { Kind::Fixed } else { Kind::Name }), length))
        }
        [b'0'..=b'9', ..] => {
            let whole = run(0, u8::is_ascii_digit);
            let mantissa = match text.as_bytes()[whole..] {
                [b'.', b'0'..=b'9', ..] => run(whole + 1, u8::is_ascii_digit),
                _ => whole,
            };
            let length = match text.as_bytes()[mantissa..] {
                [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => {
                    run(mantissa + 2, u8::is_ascii_digit)
                }
                _ => mantissa,
            };
            Ok((Some(if length == whole { Kind::Integer } else { Kind::Real }), length))
        }
        [b'\'', ..] => {
            // Two quotes within a string look like the end of one and the start of the next.
            let mut end = 0;
            while text[end..].starts_with('\'') {
                end = run(end + 1, |byte| !matches!(byte, b'\'' | b'\n'));
                text[end..].strip_prefix('\'').ok_or("this string does not end on its line")?;
                end += 1;
            }
            Ok((Some(Kind::Quoted), end))
        }
        _ => {
            let mark = MARKS.split(' ').find(|mark| text.starts_with(mark));
            // The number tells apart what looks like a space or like nothing.
            let stray =
                || format!("the character U+{:04X} means nothing here", text.chars().next().map_or(0, u32::from));
            Ok((Some(Kind::Fixed), mark.ok_or_else(stray)?.len()))
        }
    }
}
