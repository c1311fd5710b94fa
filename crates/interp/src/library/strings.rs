//! `<string.h>`, `<ctype.h>` and the conversions of `<stdlib.h>`.

use super::General;
use crate::memory::{Kind, Memory};
use crate::{Interpreter, Outcome};

pub fn routine(name: &str) -> Option<General> {
    Some(match name {
        "memcpy" => |cx, args| cx.memory.copy(args[0], args[1], args[2]).map(|()| args[0]),
        "memmove" => |cx, args| cx.memory.move_bytes(args[0], args[1], args[2]).map(|()| args[0]),
        "memset" => |cx, args| {
            cx.memory.bytes_mut(args[0], args[2])?.fill(args[1] as u8);
            Ok(args[0])
        },
        "memcmp" => |cx, args| Ok(compare(cx.memory.bytes(args[0], args[2])?, cx.memory.bytes(args[1], args[2])?)),
        "memchr" => |cx, args| {
            let skipped = cx.memory.bytes_until(args[0], args[1] as u8, args[2])?.len();
            Ok(found(args[0], Some(skipped).filter(|&skipped| skipped as u64 != args[2])))
        },
        "strlen" => |cx, args| Ok(cx.memory.string(args[0])?.len() as u64),
        "strnlen" => |cx, args| Ok(cx.memory.bytes_until(args[0], 0, args[1])?.len() as u64),
        "strcmp" => |cx, args| Ok(compare(cx.memory.string(args[0])?, cx.memory.string(args[1])?)),
        "strncmp" => |cx, args| {
            Ok(compare(cx.memory.bytes_until(args[0], 0, args[2])?, cx.memory.bytes_until(args[1], 0, args[2])?))
        },
        "strcpy" => |cx, args| cx.copy_string(args[0], args[1], u64::MAX).map(|()| args[0]),
        "strncpy" => |cx, args| {
            let length = cx.memory.bytes_until(args[1], 0, args[2])?.len();
            cx.memory.bytes_mut(args[0], args[2])?[length..].fill(0);
            cx.memory.copy(args[0], args[1], length as u64).map(|()| args[0])
        },
        "strcat" => |cx, args| cx.copy_string(end_of(&cx.memory, args[0])?, args[1], u64::MAX).map(|()| args[0]),
        "strncat" => |cx, args| cx.copy_string(end_of(&cx.memory, args[0])?, args[1], args[2]).map(|()| args[0]),
        "strdup" => |cx, args| {
            let text = cx.memory.string(args[0])?.to_vec();
            cx.memory.allocate_string(Kind::Heap, &text)
        },
        "strchr" => |cx, args| {
            Ok(found(args[0], with_zero(&cx.memory, args[0])?.iter().position(|&byte| byte == args[1] as u8)))
        },
        "strrchr" => |cx, args| {
            Ok(found(args[0], with_zero(&cx.memory, args[0])?.iter().rposition(|&byte| byte == args[1] as u8)))
        },
        "strstr" => |cx, args| {
            let (text, pattern) = (cx.memory.string(args[0])?, cx.memory.string(args[1])?);
            Ok(found(args[0], (0..=text.len()).find(|&start| text[start..].starts_with(pattern))))
        },
        "strspn" => |cx, args| span(&cx.memory, args[0], args[1], true),
        "strcspn" => |cx, args| span(&cx.memory, args[0], args[1], false),
        "atoi" | "atol" | "atoll" => |cx, args| cx.memory.string(args[0]).map(leading_integer),
        "abs" => |_, args| Ok((args[0] as i32).unsigned_abs().into()),
        "labs" | "llabs" => |_, args| Ok((args[0] as i64).unsigned_abs()),
        "toupper" => |_, args| Ok(u8::try_from(args[0]).map_or(args[0], |byte| byte.to_ascii_uppercase().into())),
        "tolower" => |_, args| Ok(u8::try_from(args[0]).map_or(args[0], |byte| byte.to_ascii_lowercase().into())),
        _ => return None,
    })
}

/// The difference of the first bytes that differ, where a zero follows each text.
fn compare(left: &[u8], right: &[u8]) -> u64 {
    let mut pairs = left.iter().chain(&[0]).zip(right.iter().chain(&[0]));
    pairs.find(|(left, right)| left != right).map_or(0, |(&left, &right)| u64::from(left).wrapping_sub(right.into()))
}

/// The address of a match, or null.
fn found(start: u64, position: Option<usize>) -> u64 {
    position.map_or(0, |position| start + position as u64)
}

fn end_of(memory: &Memory, string: u64) -> Outcome<u64> {
    memory.string(string).map(|text| string + text.len() as u64)
}

fn with_zero(memory: &Memory, string: u64) -> Outcome<&[u8]> {
    memory.bytes(string, memory.string(string)?.len() as u64 + 1)
}

fn span(memory: &Memory, string: u64, set: u64, is_inside: bool) -> Outcome<u64> {
    let set = memory.string(set)?;
    Ok(memory.string(string)?.iter().take_while(|byte| set.contains(byte) == is_inside).count() as u64)
}

fn leading_integer(text: &[u8]) -> u64 {
    let (is_negative, rest) = match text.trim_ascii_start() {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        rest => (false, rest),
    };
    let digits = rest.iter().take_while(|byte| byte.is_ascii_digit());
    let magnitude = digits.fold(0u64, |total, digit| total.wrapping_mul(10).wrapping_add((digit - b'0').into()));
    if is_negative { magnitude.wrapping_neg() } else { magnitude }
}

impl Interpreter<'_> {
    /// Copies at most `limit` bytes of a string, and a zero.
    fn copy_string(&mut self, to: u64, from: u64, limit: u64) -> Outcome {
        let length = self.memory.bytes_until(from, 0, limit)?.len() as u64;
        self.memory.copy(to, from, length)?;
        self.memory.write(to + length, &[0])
    }
}
