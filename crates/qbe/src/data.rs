//! Data definitions.

use crate::definitions::LinkageFlags;
use crate::types::extended_type;
use crate::{Reader, Result, fail, keywords};
use tinsmith_ir::{Data, DataItem, Definition, Type};

/// Padding up to this size joins the bytes before it, so that a table of structs is one item.
const LARGEST_PADDING: u64 = 16;

impl Reader<'_> {
    /// What follows `data`.
    pub(crate) fn data(&mut self, flags: LinkageFlags) -> Result<()> {
        self.scanner.skip_lines();
        let mut data = Data::new(self.defined_symbol(&flags)?, Vec::new());
        let span = self.scanner.span();
        self.scanner.expect_across_lines(b'=')?;
        data.alignment = self.alignment_and_brace()?.unwrap_or(data.alignment);
        (data.common, data.section) = (flags.common, flags.section);
        while !self.scanner.eat(b'}') {
            self.data_field(&mut data.items)?;
            self.scanner.end_list_item(b'}')?;
        }
        if data.size() > Data::MAX_SIZE {
            let name = self.scanner.show(&span);
            return fail(span, format!("`{name}` is larger than the limit of {} bytes", Data::MAX_SIZE));
        }
        if data.common && !data.is_zeros() {
            return fail(span, "`common` data can hold only `z` items");
        }
        match self.module.declarations.symbols[data.symbol].definition {
            Definition::Data(earlier) => self.module.data[earlier].merge_common(&data),
            _ => _ = self.module.push_data(data),
        }
        Ok(())
    }

    /// A letter and the items after it.
    fn data_field(&mut self, items: &mut Vec<DataItem>) -> Result<()> {
        let letter = self.scanner.word();
        let ty = extended_type(letter);
        if ty.is_none() && letter != keywords::ZEROS {
            return Err(self.scanner.expected_instead("a field's type: b, h, w, l, s, d or z"));
        }
        self.scanner.skip_lines();
        loop {
            match ty {
                Some(ty) => self.data_item(ty, items)?,
                None => push_zeros(items, self.scanner.count("the size of a `z` field", Data::MAX_SIZE)?),
            }
            if matches!(self.scanner.skip_lines(), b',' | b'}') {
                return Ok(());
            }
        }
    }

    fn data_item(&mut self, ty: Type, items: &mut Vec<DataItem>) -> Result<()> {
        if let Some(bits) = self.scanner.number()? {
            last_bytes(items).extend_from_slice(&bits.to_le_bytes()[..ty.bytes() as usize]);
        } else if self.scanner.peek() == b'"' {
            self.scanner.string(last_bytes(items))?;
            if ty != Type::I8 {
                return fail(self.scanner.span(), "only a `b` field can hold a string");
            }
            items.pop_if(|item| item.size() == 0);
        } else if self.scanner.peek() == b'$' {
            let symbol = self.symbol(false)?;
            let offset = if self.scanner.eat(b'+') { self.scanner.integer()? as i64 } else { 0 };
            items.push(DataItem::Address { symbol, offset, size: ty.bytes() as u8 });
        } else {
            return Err(self.scanner.expected("a number, a string or a global name"));
        }
        Ok(())
    }
}

/// The run of bytes at the end, which is started if there is none.
fn last_bytes(items: &mut Vec<DataItem>) -> &mut Vec<u8> {
    if !matches!(items.last(), Some(DataItem::Bytes(_))) {
        items.push(DataItem::Bytes(Vec::new()));
    }
    let Some(DataItem::Bytes(bytes)) = items.last_mut() else { unreachable!("the last item holds bytes") };
    bytes
}

fn push_zeros(items: &mut Vec<DataItem>, count: u64) {
    match items.last_mut() {
        _ if count == 0 => {}
        Some(DataItem::Zeros(earlier)) => *earlier += count,
        Some(DataItem::Bytes(bytes)) if count <= LARGEST_PADDING => bytes.resize(bytes.len() + count as usize, 0),
        _ => items.push(DataItem::Zeros(count)),
    }
}
