//! What each operation gives, worked out in wider arithmetic and with none of the dialect's code.

use std::cmp::Ordering;
use tinsmith_typeless::Dynamic::{self, Bool, Float, Int};
use tinsmith_typeless::{Op, Reason};

pub type Outcome = Result<Dynamic, Reason>;

/// Notes each power of floats, since the last bit of one depends on the C library.
#[derive(Default)]
pub struct Reference {
    pub powers: Vec<[f64; 3]>,
    /// Whether the system's library and the interpreter's have disagreed.
    pub is_ambiguous: bool,
}

pub fn truth(value: Dynamic) -> bool {
    float(value).is_ok_and(|number| number != 0.0)
}

fn integer(value: Dynamic) -> Result<i128, Reason> {
    match value {
        Bool(value) => Ok(value.into()),
        Int(value) => Ok(value.into()),
        _ => Err(Reason::WrongType),
    }
}

fn float(value: Dynamic) -> Result<f64, Reason> {
    if let Float(value) = value { Ok(value) } else { integer(value).map(|value| value as f64) }
}

fn fitted(value: Option<i128>) -> Outcome {
    value.and_then(|value| value.try_into().ok()).map(Int).ok_or(Reason::IntegerOverflow)
}

fn order(left: Dynamic, right: Dynamic) -> Result<Option<Ordering>, Reason> {
    let whole_and_fraction = |value| match value {
        Float(number) => {
            Ok((!number.is_nan()).then(|| (number as i128, if number.is_finite() { number.fract() } else { 0.0 })))
        }
        _ => integer(value).map(|number| Some((number, 0.0))),
    };
    match (left, right, whole_and_fraction(left)?, whole_and_fraction(right)?) {
        (Float(left), Float(right), ..) => Ok(left.partial_cmp(&right)),
        (.., left, right) => Ok(left.zip(right).and_then(|(left, right)| left.partial_cmp(&right))),
    }
}

impl Reference {
    /// An operation with one operand has it on both sides.
    pub fn apply(&mut self, op: Op, left: Dynamic, right: Dynamic) -> Outcome {
        let is_equal = || order(left, right).map_or(left == right, |order| order == Some(Ordering::Equal));
        let ordered = |holds: fn(Ordering) -> bool| Ok(Bool(order(left, right)?.is_some_and(holds)));
        match (op, left, right) {
            (Op::Not, ..) => Ok(Bool(!truth(left))),
            (Op::Equal | Op::NotEqual, ..) => Ok(Bool(is_equal() == (op == Op::Equal))),
            (Op::Less, ..) => ordered(Ordering::is_lt),
            (Op::LessOrEqual, ..) => ordered(Ordering::is_le),
            (Op::Greater, ..) => ordered(Ordering::is_gt),
            (Op::GreaterOrEqual, ..) => ordered(Ordering::is_ge),
            (Op::ToFloat, ..) => float(left).map(Float),
            (Op::ToInt, Float(number), _) if number.is_nan() => Err(Reason::NanToInteger),
            (Op::ToInt, Float(number), _) => fitted(Some(number as i128)),
            (Op::And, Bool(left), Bool(right)) => Ok(Bool(left & right)),
            (Op::Or, Bool(left), Bool(right)) => Ok(Bool(left | right)),
            (Op::Xor, Bool(left), Bool(right)) => Ok(Bool(left ^ right)),
            _ => match (integer(left), integer(right)) {
                (Ok(left), Ok(right)) if op != Op::Power || right >= 0 => on_integers(op, left, right),
                _ => self.on_floats(op, float(left)?, float(right)?).map(Float),
            },
        }
    }

    fn on_floats(&mut self, op: Op, left: f64, right: f64) -> Result<f64, Reason> {
        let rest = left % right;
        let is_high = rest != 0.0 && (rest < 0.0) != (right < 0.0);
        let quotient = (left - rest) / right - f64::from(is_high);
        Ok(match op {
            Op::Add => left + right,
            Op::Subtract => left - right,
            Op::Multiply => left * right,
            Op::Negate => -left,
            Op::Plus => left,
            Op::Absolute => left.abs(),
            Op::Divide | Op::FloorDivide | Op::Modulo if right == 0.0 => return Err(Reason::DivisionByZero),
            Op::Divide => left / right,
            Op::FloorDivide if quotient == 0.0 => 0f64.copysign(left / right),
            Op::FloorDivide => quotient.floor() + f64::from(quotient - quotient.floor() > 0.5),
            Op::Modulo if rest == 0.0 => 0f64.copysign(right),
            Op::Modulo if is_high => rest + right,
            Op::Modulo => rest,
            Op::Power => return self.power(left, right),
            _ => return Err(Reason::WrongType),
        })
    }

    fn power(&mut self, base: f64, exponent: f64) -> Result<f64, Reason> {
        let (result, are_finite) = (base.powf(exponent), base.is_finite() && exponent.is_finite());
        match () {
            () if !are_finite => Ok(result),
            () if base == 0.0 && exponent < 0.0 => Err(Reason::DivisionByZero),
            () if base < 0.0 && exponent.fract() != 0.0 => Err(Reason::ComplexResult),
            () if result.is_infinite() => Err(Reason::FloatOverflow),
            () => {
                self.is_ambiguous |= result != libm::pow(base, exponent);
                self.powers.push([base, exponent, result]);
                Ok(result)
            }
        }
    }
}

fn on_integers(op: Op, left: i128, right: i128) -> Outcome {
    let floor = || (left * right.signum()).div_euclid(right.abs());
    fitted(Some(match op {
        Op::Add => left + right,
        Op::Subtract => left - right,
        Op::Multiply => left * right,
        Op::Divide | Op::FloorDivide | Op::Modulo if right == 0 => return Err(Reason::DivisionByZero),
        Op::Divide => return Ok(Float(quotient(left, right))),
        Op::FloorDivide => floor(),
        Op::Modulo => left - floor() * right,
        Op::Power => return fitted(left.checked_pow(right.min(200 + right % 2) as u32)),
        Op::ShiftLeft | Op::ShiftRight if right < 0 => return Err(Reason::NegativeShift),
        Op::ShiftLeft => left << right.min(64),
        Op::ShiftRight => left >> right.min(64),
        Op::And => left & right,
        Op::Or => left | right,
        Op::Xor => left ^ right,
        Op::Negate => -left,
        Op::Absolute => left.abs(),
        Op::Invert => !left,
        _ => left,
    }))
}

/// A quotient of at least 64 bits, whose last says whether it is inexact, rounds as the exact one does.
fn quotient(left: i128, right: i128) -> f64 {
    let shift = left.unsigned_abs().leading_zeros().min(127);
    let (dividend, divisor) = (left.unsigned_abs() << shift, right.unsigned_abs());
    let magnitude = ((dividend / divisor) | u128::from(dividend % divisor != 0)) as f64 / (1u128 << shift) as f64;
    if (left < 0) == (right < 0) { magnitude } else { -magnitude }
}
