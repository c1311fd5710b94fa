//! Floating-point literals, in the forms that C's `strtod` takes: decimal, hexadecimal, `inf` and `nan`.

/// The widths of the fields of an IEEE 754 format.
struct Format {
    fraction_bits: i64,
    exponent_bits: i64,
}

/// The bits of the nearest single.
pub fn parse_single(text: &str) -> Option<u64> {
    let decimal = text.parse::<f32>().map(|value| value.to_bits().into());
    decimal.ok().or_else(|| parse_hexadecimal(text, &Format { fraction_bits: 23, exponent_bits: 8 }))
}

/// The bits of the nearest double.
pub fn parse_double(text: &str) -> Option<u64> {
    let decimal = text.parse::<f64>().map(f64::to_bits);
    decimal.ok().or_else(|| parse_hexadecimal(text, &Format { fraction_bits: 52, exponent_bits: 11 }))
}

fn parse_hexadecimal(text: &str, format: &Format) -> Option<u64> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text).to_ascii_lowercase();
    let number = unsigned.strip_prefix("0x")?;
    let (digits, exponent) = number.split_once('p').unwrap_or((number, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let mut exponent = parse_exponent(exponent)? - 4 * fraction.len() as i64;
    let mut significand = 0u64;
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u64::from(digit.to_digit(16)?);
        if significand.leading_zeros() >= 4 {
            significand = significand << 4 | digit;
        } else {
            // Digits this far down only break ties.
            significand |= u64::from(digit != 0);
            exponent += 4;
        }
    }
    let sign = u64::from(text.starts_with('-')) << (format.fraction_bits + format.exponent_bits);
    Some(sign | format.round(significand, exponent))
}

/// A decimal number, held within a range that no literal's digits can make up for.
fn parse_exponent(text: &str) -> Option<i64> {
    const FARTHEST: f64 = 1e15;
    let is_integer = text.bytes().all(|byte| byte.is_ascii_digit() || matches!(byte, b'+' | b'-'));
    text.parse::<f64>().ok().filter(|_| is_integer).map(|exponent| exponent.clamp(-FARTHEST, FARTHEST) as i64)
}

impl Format {
    /// The bits of the float nearest to `significand` × 2^`exponent`, with ties to even.
    fn round(&self, significand: u64, exponent: i64) -> u64 {
        let bias = (1 << (self.exponent_bits - 1)) - 1;
        let Some(top_bit) = significand.checked_ilog2() else { return 0 };
        let scale = (exponent + i64::from(top_bit)).max(1 - bias);
        if scale > bias {
            return ((1 << self.exponent_bits) - 1) << self.fraction_bits;
        }
        let dropped_bits = scale - self.fraction_bits - exponent;
        let kept = if dropped_bits <= 0 {
            significand << -dropped_bits
        } else {
            let (wide, dropped_bits) = (u128::from(significand), dropped_bits.min(65));
            let is_odd = wide >> dropped_bits & 1;
            ((wide + (1 << (dropped_bits - 1)) - 1 + is_odd) >> dropped_bits) as u64
        };
        // The leading one of `kept`, and any carry from rounding, add to the exponent.
        (((scale + bias - 1) as u64) << self.fraction_bits) + kept
    }
}
