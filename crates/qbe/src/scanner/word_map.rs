//! Marks the bytes that can be part of a word, one bit each, in one vectorized sweep over the text.
//!
//! The end of a word is then a count of trailing ones, with no loop whose exit the processor has to guess.

use wide::u8x16;

const CHUNK: usize = 16;

/// How many of the bits that one load gives are sure to be at or after a position.
const BITS_PER_LOAD: usize = 56;

/// The map of a text: letters, digits, `_`, `.` and `$` are ones. Enough zeros follow for a load at its end.
pub fn build(text: &[u8]) -> Vec<u8> {
    let (chunks, rest) = text.as_chunks();
    let mut last = [0; CHUNK];
    last[..rest.len()].copy_from_slice(rest);
    let mut map = Vec::with_capacity(chunks.len() + 5);
    map.extend(chunks.iter().map(classify));
    map.extend([classify(&last), [0; 2], [0; 2], [0; 2], [0; 2]]);
    map.into_flattened()
}

#[inline]
fn classify(chunk: &[u8; CHUNK]) -> [u8; 2] {
    let is_between = |bytes: u8x16, low: u8, high: u8| {
        let distance = bytes - u8x16::splat(low);
        distance.min(u8x16::splat(high - low)).simd_eq(distance)
    };
    let bytes = u8x16::from_array(*chunk);
    let is = |byte| bytes.simd_eq(u8x16::splat(byte));
    let is_letter = is_between(bytes | u8x16::splat(b'a' - b'A'), b'a', b'z');
    let is_word = is_letter | is_between(bytes, b'0', b'9') | is(b'_') | is(b'.') | is(b'$');
    (is_word.to_bitmask() as u16).to_le_bytes()
}

/// The length of the word at a position, which is exact up to [`BITS_PER_LOAD`].
#[inline(always)]
pub fn short_length(map: &[u8], position: usize) -> usize {
    let bytes = map[position / 8..position / 8 + 8].try_into().expect("the range has 8 bytes");
    (!u64::from_le_bytes(bytes) >> (position % 8) | 1 << BITS_PER_LOAD).trailing_zeros() as usize
}

/// The end of the word at a position.
pub fn word_end(map: &[u8], mut position: usize) -> usize {
    loop {
        let length = short_length(map, position);
        position += length;
        if length < BITS_PER_LOAD {
            return position;
        }
    }
}
