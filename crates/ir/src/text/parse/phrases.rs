//! Reads the small parts of the text form: numbers, strings, names, types, lists and attributes.

use super::lexer::{Kind, Lexer, Parsed, Token};
use crate::verify::declarations::check_alignment;
use crate::{Function, Node, Section, SourceError, Type};
use std::borrow::Cow;

/// A number whose type is not known yet.
#[derive(Clone, Copy)]
pub struct Number<'a> {
    is_negative: bool,
    /// Whether it was written as `bits(...)`.
    is_raw: bool,
    pub digits: Token<'a>,
}

impl Number<'_> {
    #[inline]
    fn magnitude(&self) -> Parsed<u128> {
        const DIGITS_IN_U64: usize = 19;
        let add_digit = |sum: u64, digit: &u8| digit.is_ascii_digit().then(|| 10 * sum + u64::from(digit - b'0'));
        let short = Some(self.digits.text).filter(|text| text.len() <= DIGITS_IN_U64);
        short
            .and_then(|text| text.iter().try_fold(0, add_digit))
            .map_or_else(|| self.any_magnitude(), |sum| Ok(sum.into()))
    }

    fn any_magnitude(&self) -> Parsed<u128> {
        let text = self.digits.as_str();
        let (digits, radix) = text.strip_prefix("0x").map_or((text, 10), |digits| (digits, 16));
        u128::from_str_radix(digits, radix).map_err(|error| match error.kind() {
            std::num::IntErrorKind::PosOverflow => self.too_large(),
            _ => self.digits.error(format!("`{text}` is not an integer")),
        })
    }

    fn too_large(&self) -> SourceError {
        self.digits.error("the number is too large")
    }

    #[inline]
    fn integer(&self) -> Parsed<i128> {
        let magnitude = i128::try_from(self.magnitude()?).map_err(|_| self.too_large())?;
        Ok(if self.is_negative { -magnitude } else { magnitude })
    }

    /// As [`Self::bits`], for a type that may be `i128`.
    pub fn all_bits(&self, ty: Type) -> Parsed<u128> {
        if ty != Type::I128 {
            return self.bits(ty).map(u128::from);
        }
        match self.magnitude()? {
            magnitude if !self.is_negative => Ok(magnitude),
            magnitude if magnitude <= 1 << 127 => Ok(magnitude.wrapping_neg()),
            _ => Err(self.too_large()),
        }
    }

    /// The number as a constant of any type.
    #[inline]
    pub fn node(&self, function: &mut Function, ty: Type) -> Parsed<Node> {
        match ty {
            Type::I128 => self.all_bits(ty).map(|bits| function.i128_node(bits)),
            _ => self.bits(ty.lane()).map(|bits| Node::constant(ty, bits)),
        }
    }

    /// The number's bits in a type. An integer may be written as signed or as unsigned.
    pub fn bits(&self, ty: Type) -> Parsed<u64> {
        if ty.is_float() && !self.is_raw {
            let text = self.digits.as_str();
            let bits = match ty {
                Type::F32 => text.parse().map(|value: f32| value.to_bits().into()),
                _ => text.parse().map(f64::to_bits),
            };
            let bits = bits.map_err(|_| self.digits.error(format!("`{text}` is not a decimal float")))?;
            return Ok(if self.is_negative { bits ^ ty.sign_bit() } else { bits });
        }
        let value = self.integer()?;
        let fits = (-i128::from(ty.sign_bit())..=ty.mask().into()).contains(&value);
        if fits { Ok(value as u64 & ty.mask()) } else { Err(self.digits.error(format!("{value} does not fit `{ty}`"))) }
    }
}

/// An error for a word that is not among the known ones.
pub fn unknown<'a>(word: Token, what: &str, known: impl IntoIterator<Item = &'a str>) -> SourceError {
    word.error(format!("unknown {what} `{}`", word.as_str())).suggesting(word.as_str(), known)
}

impl<'a> Lexer<'a> {
    #[inline]
    pub fn number(&mut self) -> Parsed<Number<'a>> {
        match self.token.kind {
            Kind::Number => Ok(Number { is_negative: false, is_raw: false, digits: self.advance() }),
            _ => self.marked_number(),
        }
    }

    /// A number that does not start with a digit.
    fn marked_number(&mut self) -> Parsed<Number<'a>> {
        if self.eat("bits") {
            let digits = self.parenthesized(|lexer| lexer.take(Kind::Number, "a number"))?;
            return Ok(Number { is_negative: false, is_raw: true, digits });
        }
        let is_negative = self.eat("-");
        let is_named = self.is_at("inf") || self.is_at("nan");
        let digits = if is_named { self.advance() } else { self.take(Kind::Number, "a number")? };
        Ok(Number { is_negative, is_raw: false, digits })
    }

    pub fn integer<T: TryFrom<i128>>(&mut self) -> Parsed<T> {
        let number = self.number()?;
        let value = number.integer()?;
        T::try_from(value).map_err(|_| number.digits.error(format!("{value} is out of range here")))
    }

    /// `+8`, `-8` or nothing.
    pub fn offset<T: TryFrom<i128> + Default>(&mut self) -> Parsed<T> {
        if self.eat("+") || self.is_at("-") { self.integer() } else { Ok(T::default()) }
    }

    /// Appends the bytes of a string.
    pub fn string(&mut self, bytes: &mut Vec<u8>) -> Parsed {
        let token = self.take(Kind::String, "a string")?;
        let mut rest = &token.text[1..];
        let hex = |digit: u8| char::from(digit).to_digit(16).map(|value| value as u8);
        bytes.reserve(rest.len());
        loop {
            let (byte, length) = match *rest {
                [] => return Err(token.error("the string does not end on its line")),
                [b'"', ..] => return Ok(()),
                [b'\\', b'n', ..] => (b'\n', 2),
                [b'\\', b'r', ..] => (b'\r', 2),
                [b'\\', b't', ..] => (b'\t', 2),
                [b'\\', byte @ (b'"' | b'\\'), ..] => (byte, 2),
                [b'\\', b'x', high, low, ..] if let (Some(high), Some(low)) = (hex(high), hex(low)) => {
                    (high << 4 | low, 4)
                }
                [b'\\', ..] => {
                    let start = token.span().end - rest.len();
                    let hint = r#"the escapes are \n, \r, \t, \", \\ and \x with two hex digits"#;
                    return Err(SourceError::new(start..start + 1, "unknown escape").with_hint(hint));
                }
                [byte, ..] => (byte, 1),
            };
            bytes.push(byte);
            rest = &rest[length..];
        }
    }

    pub fn utf8_string(&mut self) -> Parsed<String> {
        let (token, mut bytes) = (self.token, Vec::new());
        self.string(&mut bytes)?;
        String::from_utf8(bytes).map_err(|_| token.error("the name is not UTF-8"))
    }

    /// A word, or a string.
    pub fn symbol_name(&mut self) -> Parsed<Cow<'a, str>> {
        match self.token.kind {
            Kind::String => self.utf8_string().map(Cow::Owned),
            _ => Ok(self.take(Kind::Word, "a name")?.as_str().into()),
        }
    }

    /// One of a few words.
    #[inline]
    pub fn choice<T: Copy>(&mut self, what: &str, all: &[T], name: impl Fn(T) -> &'static str) -> Parsed<T> {
        if self.token.kind != Kind::Word {
            return Err(self.unexpected(&format!("a {what}")));
        }
        let word = self.advance();
        let found = all.iter().copied().find(|&each| name(each).as_bytes() == word.text);
        found.ok_or_else(|| unknown(word, what, all.iter().map(|&each| name(each))))
    }

    pub fn ty(&mut self) -> Parsed<Type> {
        // Nearly every line of printed text has one of these.
        let ty = match self.token.text {
            b"i32" => Type::I32,
            b"i64" => Type::I64,
            b"ptr" => Type::Ptr,
            _ => return self.choice("type", &Type::ALL, Type::name),
        };
        self.advance();
        Ok(ty)
    }

    /// `:i32` or nothing.
    pub fn annotation(&mut self) -> Parsed<Option<Type>> {
        if self.eat(":") { self.ty().map(Some) } else { Ok(None) }
    }

    pub fn parenthesized<T>(&mut self, inside: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect("(")?;
        let result = inside(self)?;
        self.expect(")").map(|()| result)
    }

    /// Whether a list in brackets has another item. Takes the comma before it, or the closing bracket.
    #[inline]
    pub fn has_item(&mut self, close: &str, is_first: &mut bool) -> Parsed<bool> {
        if !std::mem::take(is_first) && !self.eat(",") && !self.is_at(close) {
            return Err(self.unexpected(&format!("`,` or `{close}`")));
        }
        Ok(!self.eat(close))
    }

    /// Items with commas between them, in brackets.
    pub fn list(&mut self, open: &str, close: &str, mut item: impl FnMut(&mut Self) -> Parsed) -> Parsed {
        self.expect(open)?;
        let mut is_first = true;
        while self.has_item(close, &mut is_first)? {
            item(self)?;
        }
        Ok(())
    }

    /// A list in braces, in which line breaks do not matter.
    pub fn braced(&mut self, mut item: impl FnMut(&mut Self) -> Parsed) -> Parsed {
        let outer = std::mem::replace(&mut self.ignores_lines, true);
        self.expect("{")?;
        while !self.is_at("}") {
            item(self)?;
            if !self.eat(",") && !self.is_at("}") {
                return Err(self.unexpected("`,` or `}`"));
            }
        }
        self.ignores_lines = outer;
        self.expect("}")
    }

    /// Attributes in square brackets, if there are any. `read` gets each name, and takes what follows it.
    #[inline]
    pub fn attributes(&mut self, known: &[&'static str], mut read: impl FnMut(&mut Self, &str) -> Parsed) -> Parsed {
        if !self.is_at("[") {
            return Ok(());
        }
        self.list("[", "]", |lexer| lexer.attribute_name([known, &[]]).and_then(|word| read(lexer, word.as_str())))
    }

    /// A name from either list.
    pub fn attribute_name(&mut self, known: [&[&str]; 2]) -> Parsed<Token<'a>> {
        let word = self.take(Kind::Word, "an attribute")?;
        if !known.iter().copied().flatten().any(|name| name.as_bytes() == word.text) {
            let error = word.error(format!("`{}` is not an attribute here", word.as_str()));
            return Err(error.with_hint(format!("the attributes here are: {}", known.concat().join(", "))));
        }
        Ok(word)
    }

    /// What follows `align`.
    pub fn alignment(&mut self) -> Parsed<u32> {
        self.parenthesized(|lexer| {
            let (token, alignment) = (lexer.token, lexer.integer()?);
            check_alignment(alignment).map(|()| alignment as u32).map_err(|message| token.error(message))
        })
    }

    /// `[align(16)]`, or nothing.
    pub fn alignment_or(&mut self, mut alignment: u32) -> Parsed<u32> {
        self.attributes(&["align"], |lexer, _| lexer.alignment().map(|stated| alignment = stated))?;
        Ok(alignment)
    }

    /// What follows `section`.
    pub fn section(&mut self) -> Parsed<Section> {
        self.parenthesized(|lexer| {
            let name = lexer.utf8_string()?;
            Ok(Section { name, flags: if lexer.eat(",") { Some(lexer.utf8_string()?) } else { None } })
        })
    }
}
