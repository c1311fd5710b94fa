//! Numbers and strings.

use super::{Scanner, float};
use crate::{Result, fail};

impl Scanner<'_> {
    #[inline]
    pub fn is_at_integer(&self) -> bool {
        matches!(self.next, b'-' | b'0'..=b'9')
    }

    /// The bits of a decimal integer.
    #[inline(always)]
    pub fn integer(&mut self) -> Result<u64> {
        /// Any number of this many digits fits in 64 bits.
        const SAFE_DIGITS: usize = u64::MAX.ilog10() as usize;
        let is_negative = self.next == b'-';
        let first_digit = self.position + usize::from(is_negative);
        let (mut end, mut magnitude) = (first_digit, 0u64);
        while let Some(digit @ b'0'..=b'9') = self.text.get(end) {
            magnitude = magnitude.wrapping_mul(10).wrapping_add((digit - b'0').into());
            end += 1;
        }
        if !(1..=SAFE_DIGITS).contains(&(end - first_digit)) {
            self.check_digits(first_digit, end)?;
        }
        self.take(end);
        Ok(if is_negative { magnitude.wrapping_neg() } else { magnitude })
    }

    fn check_digits(&self, start: usize, end: usize) -> Result<()> {
        match self.show(&(start..end)).parse::<u64>() {
            Ok(_) => Ok(()),
            Err(_) if start == end => Err(self.expected("a number")),
            Err(_) => fail(self.position..end, "this number does not fit in 64 bits"),
        }
    }

    /// An integer from 0 to `limit`.
    pub fn count(&mut self, what: &str, limit: u64) -> Result<u64> {
        match (self.next, self.integer()?) {
            (b'-', 1..) => fail(self.span(), format!("{what} cannot be negative")),
            (_, count) if count > limit => fail(self.span(), format!("{what} is larger than the limit of {limit}")),
            (_, count) => Ok(count),
        }
    }

    /// The bits of an integer or a float, if one is next.
    #[inline(always)]
    pub fn number(&mut self) -> Result<Option<u64>> {
        match self.next {
            _ if self.is_at_integer() => self.integer().map(Some),
            b's' => self.float("s_", float::parse_single).map(Some),
            b'd' => self.float("d_", float::parse_double).map(Some),
            _ => Ok(None),
        }
    }

    fn float(&mut self, prefix: &str, parse: fn(&str) -> Option<u64>) -> Result<u64> {
        self.take(self.end_of(self.position, |byte| byte.is_ascii_alphanumeric() || b"_.+-".contains(&byte)));
        let literal = self.show(&self.span());
        match literal.strip_prefix(prefix).and_then(parse) {
            Some(bits) => Ok(bits),
            None => fail(self.span(), format!("expected a constant such as `{prefix}1.5`, found `{literal}`")),
        }
    }

    /// A string that assembly text and object files can hold as a name.
    pub fn quoted_name(&mut self, what: &str) -> Result<String> {
        match String::from_utf8(self.one_line(what)?) {
            Ok(name) if name.is_empty() => fail(self.span(), format!("{what} cannot be empty")),
            Ok(name) => Ok(name),
            Err(_) => fail(self.span(), format!("{what} must be UTF-8")),
        }
    }

    /// A string that is not a name, in which U+FFFD stands for what is not UTF-8.
    pub fn line_of_text(&mut self, what: &str) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.one_line(what)?).into())
    }

    fn one_line(&mut self, what: &str) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.string(&mut bytes)?;
        if bytes.contains(&0) || bytes.contains(&b'\n') {
            return fail(self.span(), format!("{what} cannot hold a NUL or a newline"));
        }
        Ok(bytes)
    }

    /// Appends the bytes of a string.
    pub fn string(&mut self, bytes: &mut Vec<u8>) -> Result<()> {
        if self.next != b'"' {
            return Err(self.expected("a string"));
        }
        let mut rest = &self.text[self.position + 1..];
        loop {
            let (byte, length) = match *rest {
                [b'"', ..] => break,
                [] | [b'\\'] => return fail(self.position..self.position + 1, "this string has no closing quote"),
                [b'\r', b'\n', ..] => (b'\n', 2),
                [b'\\', ..] => escape(rest),
                [byte, ..] => (byte, 1),
            };
            bytes.push(byte);
            rest = &rest[length..];
        }
        self.take(self.text.len() - rest.len() + 1);
        Ok(())
    }
}

/// The value and the length of the escape at the start of a text, as GNU as reads it.
fn escape(text: &[u8]) -> (u8, usize) {
    let number = |start: usize, radix: u8, most_digits| {
        let digits = text[start..].iter().take(most_digits).map_while(|&byte| char::from(byte).to_digit(radix.into()));
        digits.fold((0u8, start), |(sum, end), digit| (sum.wrapping_mul(radix).wrapping_add(digit as u8), end + 1))
    };
    let byte = match text[1] {
        b'0'..=b'7' => return number(1, 8, 3),
        b'x' | b'X' => return number(2, 16, usize::MAX),
        b'\r' if text.get(2) == Some(&b'\n') => return (b'\n', 3),
        b'b' => 0x08,
        b'f' => 0x0c,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'v' => 0x0b,
        other => other,
    };
    (byte, 2)
}
