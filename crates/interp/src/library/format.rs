//! `printf`'s conversions, as glibc writes them.

use crate::memory::Memory;
use crate::{Cause, Outcome};
use tinsmith_ir::Type;

const MAX_WIDTH: u64 = 1 << 24;
/// Every digit of a double after this many is zero.
const EXACT_DIGITS: usize = 1100;

/// What stands between a `%` and its letter.
struct Specification<'a> {
    flags: &'a [u8],
    is_left_aligned: bool,
    width: usize,
    precision: Option<usize>,
    integer_type: Type,
}

/// A converted value. Padding with zeros goes between the two parts.
struct Converted {
    prefix: String,
    body: Vec<u8>,
    takes_zeros: bool,
}

pub fn format(memory: &Memory, template: u64, args: &[u64]) -> Outcome<Vec<u8>> {
    let (mut rest, mut args, mut text) = (memory.string(template)?, args.iter().copied(), Vec::new());
    let mut next_arg = || args.next().ok_or_else(|| Cause::Misuse("the format needs more arguments".into()));
    loop {
        text.extend_from_slice(take_while(&mut rest, |byte| byte != b'%'));
        if rest.split_off_first().is_none() {
            return Ok(text);
        }
        let specification = Specification::read(&mut rest, &mut next_arg)?;
        let plain = |body: &[u8]| Converted { prefix: String::new(), body: body.into(), takes_zeros: false };
        let converted = match rest.split_off_first().copied().unwrap_or(b'?') {
            b'%' => plain(b"%"),
            b'c' => plain(&[next_arg()? as u8]),
            b's' => plain(memory.bytes_until(
                next_arg()?,
                0,
                specification.precision.map_or(u64::MAX, |limit| limit as u64),
            )?),
            b'p' => match next_arg()? {
                0 => plain(b"(nil)"),
                address => plain(format!("{address:#x}").as_bytes()),
            },
            letter if b"diuoxX".contains(&letter) => specification.integer(letter, next_arg()?),
            letter if b"fFeEgGaA".contains(&letter) => specification.float(letter, f64::from_bits(next_arg()?)),
            letter => {
                return Err(Cause::Misuse(format!("the interpreter has no conversion `%{}`", letter.escape_ascii())));
            }
        };
        specification.pad(&converted, &mut text);
    }
}

fn take_while<'a>(text: &mut &'a [u8], accepts: impl Fn(u8) -> bool) -> &'a [u8] {
    let length = text.iter().take_while(|&&byte| accepts(byte)).count();
    text.split_off(..length).unwrap_or_default()
}

/// Digits, or a `*` that stands for an argument.
fn read_count(text: &mut &[u8], next_arg: &mut impl FnMut() -> Outcome<u64>) -> Outcome<i64> {
    let count = match text.strip_prefix(b"*") {
        Some(rest) => {
            *text = rest;
            Type::I32.signed(next_arg()?)
        }
        None => {
            let digits = take_while(text, |byte| byte.is_ascii_digit());
            digits.iter().fold(0i64, |count, digit| count.saturating_mul(10).saturating_add((digit - b'0').into()))
        }
    };
    if count.unsigned_abs() > MAX_WIDTH { Err(Cause::Limit("widths and precisions (2^24)")) } else { Ok(count) }
}

impl<'a> Specification<'a> {
    fn read(text: &mut &'a [u8], next_arg: &mut impl FnMut() -> Outcome<u64>) -> Outcome<Self> {
        let flags = take_while(text, |byte| b"-+ #0'".contains(&byte));
        let width = read_count(text, next_arg)?;
        let has_precision = !take_while(text, |byte| byte == b'.').is_empty();
        let precision = if has_precision { usize::try_from(read_count(text, next_arg)?).ok() } else { None };
        let integer_type = match take_while(text, |byte| b"hlzjt".contains(&byte)) {
            b"" => Type::I32,
            b"h" => Type::I16,
            b"hh" => Type::I8,
            _ => Type::I64,
        };
        let is_left_aligned = width < 0 || flags.contains(&b'-');
        Ok(Self { flags, is_left_aligned, width: width.unsigned_abs() as usize, precision, integer_type })
    }

    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        match () {
            () if is_negative => "-",
            () if self.has(b'+') => "+",
            () if self.has(b' ') => " ",
            () => "",
        }
    }

    fn pad(&self, Converted { prefix, body, takes_zeros }: &Converted, text: &mut Vec<u8>) {
        let room = self.width.saturating_sub(prefix.len() + body.len());
        let (before, zeros, after) = match () {
            () if self.is_left_aligned => (0, 0, room),
            () if *takes_zeros && self.has(b'0') => (0, room, 0),
            () => (room, 0, 0),
        };
        text.extend([&b" ".repeat(before), prefix.as_bytes(), &b"0".repeat(zeros), body, &b" ".repeat(after)].concat());
    }

    fn integer(&self, letter: u8, bits: u64) -> Converted {
        let (signed, unsigned) = (self.integer_type.signed(bits), bits & self.integer_type.mask());
        let marks_base = self.has(b'#') && unsigned != 0;
        let (prefix, digits) = match letter {
            b'd' | b'i' => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
            b'u' => ("", unsigned.to_string()),
            b'o' => ("", format!("{unsigned:o}")),
            b'x' => (if marks_base { "0x" } else { "" }, format!("{unsigned:x}")),
            _ => (if marks_base { "0X" } else { "" }, format!("{unsigned:X}")),
        };
        let digits = digits.trim_start_matches('0');
        let marks_octal = letter == b'o' && self.has(b'#');
        let zeros = self.precision.unwrap_or(1).saturating_sub(digits.len()).max(marks_octal.into());
        Converted {
            prefix: prefix.into(),
            body: ("0".repeat(zeros) + digits).into(),
            takes_zeros: self.precision.is_none(),
        }
    }

    fn float(&self, letter: u8, value: f64) -> Converted {
        let (mut prefix, magnitude) = (self.sign(value.is_sign_negative()).to_string(), value.abs());
        let precision = self.precision.unwrap_or(6);
        let (mut digits, exponent) = match letter.to_ascii_lowercase() {
            _ if value.is_nan() => ("nan".into(), String::new()),
            _ if value.is_infinite() => ("inf".into(), String::new()),
            b'f' => (fixed(magnitude, precision), String::new()),
            b'e' => scientific(magnitude, precision),
            b'g' => self.shortest(magnitude, precision.max(1)),
            _ => {
                prefix += "0x";
                hexadecimal(magnitude, self.precision)
            }
        };
        if value.is_finite() && self.has(b'#') && !digits.contains('.') {
            digits.push('.');
        }
        let mut body = (digits + &exponent).into_bytes();
        if letter.is_ascii_uppercase() {
            prefix.make_ascii_uppercase();
            body.make_ascii_uppercase();
        }
        Converted { prefix, body, takes_zeros: value.is_finite() }
    }

    fn shortest(&self, value: f64, significant: usize) -> (String, String) {
        let (digits, suffix) = scientific(value, significant - 1);
        let exponent: isize = suffix[1..].parse().unwrap_or(0);
        let (digits, suffix) = match (significant - 1).checked_sub_signed(exponent) {
            Some(decimals) if exponent >= -4 => (fixed(value, decimals), String::new()),
            _ => (digits, suffix),
        };
        (if self.has(b'#') { digits } else { without_trailing_zeros(digits) }, suffix)
    }
}

fn without_trailing_zeros(digits: String) -> String {
    if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.').into() } else { digits }
}

fn fixed(value: f64, decimals: usize) -> String {
    format!("{value:.*}", decimals.min(EXACT_DIGITS)) + &"0".repeat(decimals.saturating_sub(EXACT_DIGITS))
}

/// The digits, and the exponent from its `e` on.
fn scientific(value: f64, decimals: usize) -> (String, String) {
    let text = format!("{value:.*e}", decimals.min(EXACT_DIGITS));
    let (digits, exponent) = text.split_once('e').unwrap_or_default();
    let zeros = "0".repeat(decimals.saturating_sub(EXACT_DIGITS));
    (format!("{digits}{zeros}"), format!("e{:+03}", exponent.parse().unwrap_or(0)))
}

/// The digits, and the exponent from its `p` on.
fn hexadecimal(value: f64, precision: Option<usize>) -> (String, String) {
    const DIGITS: usize = 13;
    let (biased, fraction) = ((value.to_bits() >> 52) as i64, value.to_bits() % (1 << 52));
    let kept = precision.unwrap_or(DIGITS).min(DIGITS);
    let significand = (u64::from(biased != 0) << 52 | fraction) as f64;
    let rounded = (significand / (1u64 << (4 * (DIGITS - kept))) as f64).round_ties_even() as u64;
    let mut digits = format!("{rounded:0width$x}", width = kept + 1) + &"0".repeat(precision.unwrap_or(kept) - kept);
    if kept > 0 {
        digits.insert(1, '.');
    }
    let exponent = if value == 0.0 { 0 } else { biased.max(1) - 1023 };
    (if precision.is_none() { without_trailing_zeros(digits) } else { digits }, format!("p{exponent:+}"))
}
