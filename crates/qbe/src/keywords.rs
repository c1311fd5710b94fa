//! Keywords, each packed into an integer so that matching one is a single comparison.

/// A bare word of the text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Word(pub u64);

impl Word {
    /// Where the text has something other than a word.
    pub const NONE: Self = Self(0);
    /// Any word that is longer than every keyword.
    const TOO_LONG: Self = Self(u64::MAX);

    #[inline]
    pub const fn of(text: &[u8]) -> Self {
        if text.len() > size_of::<u64>() {
            return Self::TOO_LONG;
        }
        let (mut packed, mut index) = (0, 0);
        while index < text.len() {
            packed = packed << 8 | text[index] as u64;
            index += 1;
        }
        Self(packed)
    }
}

macro_rules! keywords {
    ($($name:ident = $text:literal,)*) => { $(pub const $name: Word = Word::of($text.as_bytes());)* };
}

keywords! {
    ALIGN = "align",
    COMMON = "common",
    DATA = "data",
    DBGFILE = "dbgfile",
    ELLIPSIS = "...",
    ENV = "env",
    EXPORT = "export",
    EXTERN = "extern",
    FUNCTION = "function",
    SECTION = "section",
    THREAD = "thread",
    TYPE = "type",

    BYTE = "b",
    HALF = "h",
    WORD = "w",
    LONG = "l",
    SINGLE = "s",
    DOUBLE = "d",
    SIGNED_BYTE = "sb",
    UNSIGNED_BYTE = "ub",
    SIGNED_HALF = "sh",
    UNSIGNED_HALF = "uh",
    ZEROS = "z",
}

/// The words that can begin a definition.
pub const DEFINITION_STARTS: [&str; 8] =
    ["function", "data", "type", "export", "thread", "section", "common", "dbgfile"];
