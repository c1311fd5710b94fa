//! Sums of multiples of values, in 64-bit arithmetic that wraps.

use tinsmith_ir::{Editor, Opcode, Type, Value};

const MOST_TERMS: usize = 4;

/// How a 32-bit value is read as a number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reading {
    Signed,
    Unsigned,
}

impl Reading {
    pub fn of_extension(op: Opcode) -> Self {
        if op == Opcode::Sext { Self::Signed } else { Self::Unsigned }
    }

    pub fn extension(self) -> Opcode {
        if self == Self::Signed { Opcode::Sext } else { Opcode::Zext }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Term {
    value: Value,
    reading: Reading,
    factor: i64,
}

const NO_TERM: Term = Term { value: Value(u32::MAX), reading: Reading::Signed, factor: 0 };

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Linear {
    /// Sorted by value, which puts the unused ones last.
    terms: [Term; MOST_TERMS],
    pub constant: i64,
}

impl Linear {
    pub fn constant(constant: i64) -> Self {
        Self { terms: [NO_TERM; MOST_TERMS], constant }
    }

    pub fn of(value: Value, reading: Reading) -> Self {
        let mut sum = Self::constant(0);
        sum.terms[0] = Term { value, reading, factor: 1 };
        sum
    }

    fn terms(&self) -> impl Iterator<Item = &Term> {
        self.terms.iter().take_while(|term| term.factor != 0)
    }

    pub fn term_count(&self) -> usize {
        self.terms().count()
    }

    pub fn largest_factor(&self) -> u64 {
        self.terms().map(|term| term.factor.unsigned_abs()).max().unwrap_or(0)
    }

    pub fn with_constant(self, constant: i64) -> Self {
        Self { constant, ..self }
    }

    pub fn offset(self, by: i64) -> Self {
        self.with_constant(self.constant.wrapping_add(by))
    }

    /// `self - other`, if that is a constant.
    pub fn distance_from(&self, other: &Self) -> Option<i64> {
        (self.terms == other.terms).then(|| self.constant.wrapping_sub(other.constant))
    }

    /// `self + factor * other`, unless that has too many terms.
    pub fn plus(self, other: &Self, factor: i64) -> Option<Self> {
        let mut sum = self.offset(other.constant.wrapping_mul(factor));
        for term in other.terms() {
            let key = |term: &Term| (term.value.0, term.reading);
            let position = sum.terms.iter().position(|each| key(each) >= key(term))?;
            if key(&sum.terms[position]) != key(term) {
                (sum.terms[MOST_TERMS - 1] == NO_TERM).then_some(())?;
                sum.terms.copy_within(position..MOST_TERMS - 1, position + 1);
                sum.terms[position] = Term { factor: 0, ..*term };
            }
            sum.terms[position].factor = sum.terms[position].factor.wrapping_add(term.factor.wrapping_mul(factor));
            if sum.terms[position].factor == 0 {
                sum.terms.copy_within(position + 1.., position);
                sum.terms[MOST_TERMS - 1] = NO_TERM;
            }
        }
        Some(sum)
    }

    /// Computes the sum as an `i64`.
    pub fn emit(&self, editor: &mut Editor<'_>) -> Value {
        let mut sum = None;
        // Subtractions come last, where alias analysis sees that they may lead from one object to another.
        for term in self.terms().filter(|term| term.factor > 0).chain(self.terms().filter(|term| term.factor < 0)) {
            let wide = editor.convert(term.value, Type::I64, term.reading.extension());
            let product = multiply(editor, wide, term.factor.wrapping_abs());
            sum = Some(match sum {
                None if term.factor > 0 => product,
                _ => {
                    let left = sum.unwrap_or_else(|| editor.function.constant(Type::I64, 0));
                    editor.binary(if term.factor > 0 { Opcode::Iadd } else { Opcode::Isub }, left, product)
                }
            });
        }
        match sum {
            Some(sum) => editor.binary_constant(Opcode::Iadd, sum, self.constant as u64),
            None => editor.function.constant(Type::I64, self.constant as u64),
        }
    }
}

pub fn multiply(editor: &mut Editor<'_>, value: Value, factor: i64) -> Value {
    match factor as u64 {
        factor if factor.is_power_of_two() => editor.binary_constant(Opcode::Shl, value, factor.ilog2().into()),
        factor => editor.binary_constant(Opcode::Imul, value, factor),
    }
}
