//! The `.tin` text form, which `docs/ir.md` describes.

mod parse;
mod print;

pub use parse::parse;
pub use print::{Numbering, print_function, print_instruction, print_module, print_signature};

/// Whether a byte can be part of a name that has no quotes.
const fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$')
}

/// Whether a name that has no quotes can start with these bytes.
fn starts_word(text: &[u8]) -> bool {
    !text.starts_with(b"..") && text.first().is_some_and(|&byte| is_word_byte(byte) && !byte.is_ascii_digit())
}
