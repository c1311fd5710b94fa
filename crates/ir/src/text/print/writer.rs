//! Writes the small parts of the text form: names, strings, numbers, signatures and attributes.

use crate::text::{is_word_byte, starts_word};
use crate::{AbiType, AggregateId, Declarations, Passing, Section, Signature, Symbol, Type, eval};

#[derive(Default)]
pub struct Writer {
    text: String,
    /// Whether a `[` is waiting for its `]`.
    in_attributes: bool,
}

impl Writer {
    pub fn finish(mut self) -> String {
        if self.text.ends_with("\n\n") {
            self.text.pop();
        }
        self.text
    }

    /// Makes room for this many lines of the usual length.
    pub fn reserve_lines(&mut self, count: usize) {
        self.text.reserve(32 * count);
    }

    #[inline]
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.text.push_str(text);
        self
    }

    #[inline]
    pub fn text_if(&mut self, condition: bool, text: &str) -> &mut Self {
        if condition { self.text(text) } else { self }
    }

    /// Leaves one blank line after what was written so far.
    pub fn paragraph(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    #[inline]
    pub fn number(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.text(itoa::Buffer::new().format(number))
    }

    #[inline]
    pub fn offset(&mut self, offset: i64) -> &mut Self {
        match offset {
            0 => self,
            1.. => self.text("+").number(offset),
            _ => self.number(offset),
        }
    }

    /// The shortest text that reads back as the same bits.
    pub fn constant(&mut self, ty: Type, bits: u64) -> &mut Self {
        match ty {
            _ if !ty.is_float() => self.number(ty.signed(bits)),
            _ if eval::float_value(ty, bits).is_nan() => self.text(&format!("bits({bits:#x})")),
            Type::F32 => self.text(&format!("{:?}", f32::from_bits(bits as u32))),
            _ => self.text(&format!("{:?}", f64::from_bits(bits))),
        }
    }

    pub fn string(&mut self, bytes: &[u8]) -> &mut Self {
        self.text.reserve(bytes.len() + 2);
        self.text.push('"');
        for &byte in bytes {
            match byte {
                b' '..=b'~' if byte != b'"' && byte != b'\\' => self.text.push(byte.into()),
                _ => self.text.extend(byte.escape_ascii().map(char::from)),
            }
        }
        self.text("\"")
    }

    pub fn name(&mut self, name: &str) -> &mut Self {
        let is_word = starts_word(name.as_bytes()) && name.bytes().all(is_word_byte);
        if is_word { self.text(name) } else { self.string(name.as_bytes()) }
    }

    pub fn symbol_name(&mut self, declarations: &Declarations, symbol: Symbol) -> &mut Self {
        match declarations.symbols.get(symbol) {
            Some(data) => self.name(data.name()),
            None => self.text("?").number(symbol.0),
        }
    }

    pub fn aggregate(&mut self, id: AggregateId) -> &mut Self {
        self.text("%type").number(id.0)
    }

    /// Writes the items with commas between them.
    pub fn list<T>(&mut self, items: impl IntoIterator<Item = T>, mut write: impl FnMut(&mut Self, T)) -> &mut Self {
        for (position, item) in items.into_iter().enumerate() {
            write(self.text_if(position > 0, ", "), item);
        }
        self
    }

    pub fn abi_type(&mut self, AbiType { ty, passing }: AbiType) {
        self.text(ty.name());
        match passing {
            Passing::Plain => self,
            Passing::Signed => self.text(" signed"),
            Passing::Unsigned => self.text(" unsigned"),
            Passing::Env => self.text(" env"),
            Passing::Aggregate(id) => self.text(" by_value ").aggregate(id),
        };
    }

    pub fn signature(&mut self, signature: &Signature) -> &mut Self {
        self.signature_with(signature, |out, position| out.abi_type(signature.params[position]))
    }

    /// A signature whose parameters `write_param` writes, given their positions.
    pub fn signature_with(
        &mut self,
        signature: &Signature,
        mut write_param: impl FnMut(&mut Self, usize),
    ) -> &mut Self {
        let count = signature.params.len();
        let fixed = signature.fixed_params.map_or(count, |fixed| count.min(fixed as usize));
        let ellipsis = signature.fixed_params.map(|_| None);
        let positions = (0..fixed).map(Some).chain(ellipsis).chain((fixed..count).map(Some));
        self.text("(").list(positions, |out, position| match position {
            Some(position) => write_param(out, position),
            None => _ = out.text("..."),
        });
        self.text(if signature.results.is_empty() { ")" } else { ") -> " });
        self.list(&signature.results, |out, &result| out.abi_type(result))
    }

    /// Starts one attribute. [`Self::end_attributes`] follows the last.
    #[inline]
    pub fn attribute(&mut self, name: &str) -> &mut Self {
        let separator = if std::mem::replace(&mut self.in_attributes, true) { ", " } else { " [" };
        self.text(separator).text(name)
    }

    #[inline]
    pub fn flag(&mut self, name: &str, is_set: bool) -> &mut Self {
        if is_set { self.attribute(name) } else { self }
    }

    pub fn numeric_attribute(&mut self, name: &str, number: u32) -> &mut Self {
        self.attribute(name).text("(").number(number).text(")")
    }

    pub fn section(&mut self, section: Option<&Section>) -> &mut Self {
        let Some(Section { name, flags }) = section else { return self };
        let strings = std::iter::once(name).chain(flags);
        self.attribute("section(").list(strings, |out, string| _ = out.string(string.as_bytes())).text(")")
    }

    #[inline]
    pub fn end_attributes(&mut self) -> &mut Self {
        if std::mem::take(&mut self.in_attributes) { self.text("]") } else { self }
    }
}
