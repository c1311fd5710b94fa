//! Keywords, each packed into an integer so that matching one is a single comparison.

/// A bare word of the text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Word(pub u64);

impl Word {
    /// Where the text has something other than a word.
    pub const NONE: Self = Self(0);
    /// Any word that is longer than every keyword.
    pub const TOO_LONG: Self = Self(u64::MAX);

    /// The most bytes that a word holds.
    pub const LONGEST: usize = 8;

    #[inline]
    pub const fn of(text: &[u8]) -> Self {
        if text.len() > Self::LONGEST {
            return Self::TOO_LONG;
        }
        let mut bytes = [0; Self::LONGEST];
        bytes.split_at_mut(text.len()).0.copy_from_slice(text);
        Self(u64::from_le_bytes(bytes))
    }

    /// The word of the first `length` of [`Self::LONGEST`] bytes.
    #[inline(always)]
    pub fn from_prefix(bytes: &[u8], length: usize) -> Self {
        const MASKS: [u64; 9] = {
            let (mut masks, mut length) = ([0; 9], 1);
            while length < masks.len() {
                masks[length] = masks[length - 1] << 8 | 0xff;
                length += 1;
            }
            masks
        };
        Self(Self::of(bytes).0 & MASKS[length])
    }

    /// Where the search for it starts in a hash table of 2^`bits` buckets.
    #[inline]
    pub const fn bucket(self, bits: u32) -> usize {
        (self.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - bits)) as usize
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
