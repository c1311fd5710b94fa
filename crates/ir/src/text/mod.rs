//! The `.tin` text form, which `docs/ir.md` describes.

mod parse;
mod print;

pub use parse::{parse, parse_with_lines};
pub use print::{Numbering, print_function, print_instruction, print_module, print_signature};

/// Where a text of either language starts, after any byte-order mark.
pub fn start_of(text: &[u8]) -> usize {
    const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
    if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 }
}

/// Whether a byte can be part of a name that has no quotes.
#[inline]
pub(crate) const fn is_word_byte(byte: u8) -> bool {
    const TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0u8);
        while byte.is_ascii() {
            table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$');
            byte += 1;
        }
        table
    };
    TABLE[byte as usize]
}

/// Whether a name that has no quotes can start with these bytes.
#[inline]
pub(crate) const fn starts_word(text: &[u8]) -> bool {
    match *text {
        [] | [b'0'..=b'9', ..] | [b'.', b'.', ..] => false,
        [byte, ..] => is_word_byte(byte),
    }
}
