//! Arithmetic, on integers if both operands are integers or booleans, and otherwise on floats.

use super::{Lowering, Outcome, Parts};
use crate::kinds::Kinds;
use crate::runtime::Routine;
use crate::{Op, Reason};
use tinsmith::{IntCondition, Type, Value};

/// Every integer up to this magnitude is a float too.
pub const LARGEST_EXACT: i64 = 1 << f64::MANTISSA_DIGITS;
/// A power with a constant exponent up to this is a chain of products.
const LARGEST_CHAINED_EXPONENT: i64 = 4;

impl Lowering<'_, '_> {
    /// An operation with one operand has it on both sides.
    pub(super) fn arithmetic(&mut self, op: Op, left: Parts, right: Parts) -> Outcome {
        let is_bitwise = matches!(op, Op::And | Op::Or | Op::Xor | Op::ShiftLeft | Op::ShiftRight | Op::Invert);
        for operand in &[left, right][..op.params().len()] {
            self.require(*operand, if is_bitwise { Kinds::INTEGRAL } else { Kinds::NUMBER });
        }
        let on_integers = |this: &mut Self| {
            let int = this.on_integers(op, left.int(), right.int());
            this.integer(int)
        };
        let on_floats = |this: &mut Self| {
            let (left, right) = (this.float_of(left), this.float_of(right));
            let float = this.on_floats(op, left, right);
            this.float(float)
        };
        match op {
            Op::Divide => {
                let quotient = self.divide(left, right);
                self.float(quotient)
            }
            Op::ToInt if left.kinds.may_be(Kinds::FLOAT) => {
                let is_float = self.is(left, Kinds::FLOAT);
                let truncate = |this: &mut Self| [this.builder.float_to_sint_trapping(Type::I64, left.float())];
                let [int] = self.choose(is_float, truncate, |_| [left.int()], false);
                self.integer(int)
            }
            Op::And | Op::Or | Op::Xor => {
                let [int_kind, int, float] = on_integers(self);
                let is_int = self.either_is(left, right, Kinds::INT);
                [self.builder.select(is_int, int_kind, left.kind()), int, float]
            }
            // Its operands are such that it has trapped.
            _ if self.result == Kinds::EMPTY => left.values,
            _ if self.result == Kinds::INT => on_integers(self),
            _ if self.result == Kinds::FLOAT => on_floats(self),
            _ => {
                let mut needs_floats = self.either_is(left, right, Kinds::FLOAT);
                if op == Op::Power {
                    let is_negative = self.compare_with(IntCondition::Slt, right.int(), 0);
                    needs_floats = self.builder.or(needs_floats, is_negative);
                }
                self.choose(needs_floats, on_floats, on_integers, false)
            }
        }
    }

    fn on_integers(&mut self, op: Op, left: Value, right: Value) -> Value {
        let [zero, ones, last_bit] = [0, -1, 63].map(|number| self.builder.iconst_i64(number));
        let builder = &mut *self.builder;
        let (result, overflows) = match op {
            Op::Add => builder.sadd_overflow(left, right),
            Op::Subtract => builder.ssub_overflow(left, right),
            Op::Multiply => builder.smul_overflow(left, right),
            Op::Negate => builder.ssub_overflow(zero, left),
            Op::Absolute => {
                let ((negated, overflows), is_negative) =
                    (builder.ssub_overflow(zero, left), builder.icmp_slt(left, zero));
                (builder.select(is_negative, negated, left), overflows)
            }
            Op::And => return builder.and(left, right),
            Op::Or => return builder.or(left, right),
            Op::Xor => return builder.xor(left, right),
            Op::Invert => return builder.xor(left, ones),
            Op::FloorDivide | Op::Modulo => return self.floor_divide(op, left, right),
            Op::Power => return self.power(left, right),
            Op::ShiftLeft | Op::ShiftRight => {
                let (is_negative, is_long) = (builder.icmp_slt(right, zero), builder.icmp_sgt(right, last_bit));
                builder.trap_if(is_negative, Reason::NegativeShift.code());
                if op == Op::ShiftRight {
                    let count = builder.select(is_long, last_bit, right);
                    return builder.sshr(left, count);
                }
                let shifted = builder.shl(left, right);
                let restored = builder.sshr(shifted, right);
                let restored = builder.select(is_long, zero, restored);
                (shifted, builder.icmp_ne(restored, left))
            }
            _ => return left,
        };
        builder.trap_if(overflows, Reason::IntegerOverflow.code());
        result
    }

    /// Negative operands are rare, and a branch around their correction keeps it off the critical path.
    fn floor_divide(&mut self, op: Op, left: Value, right: Value) -> Value {
        let is_modulo = op == Op::Modulo;
        if let Some(divisor @ 1..) = self.builder.function().as_signed(right)
            && divisor.count_ones() == 1
        {
            let operand = self.builder.iconst_i64(if is_modulo { divisor - 1 } else { divisor.ilog2().into() });
            return if is_modulo { self.builder.and(left, operand) } else { self.builder.sshr(left, operand) };
        }
        let unsigned = |this: &mut Self| {
            // The mask shows that a constant divisor needs only a short reciprocal.
            let mask = this.builder.iconst_i64(i64::MAX);
            let left = this.builder.and(left, mask);
            [if is_modulo { this.builder.urem_trapping(left, right) } else { this.builder.udiv_trapping(left, right) }]
        };
        let signs = self.builder.or(left, right);
        let are_natural = self.compare_with(IntCondition::Sge, signs, 0);
        self.choose(are_natural, unsigned, |this| [this.floor_divide_signed(is_modulo, left, right)], true)[0]
    }

    /// A quotient that is rounded toward zero is one too high if its remainder and the divisor differ in sign.
    fn floor_divide_signed(&mut self, is_modulo: bool, left: Value, right: Value) -> Value {
        let builder = &mut *self.builder;
        let (remainder, zero, last_bit) =
            (builder.srem_trapping(left, right), builder.iconst_i64(0), builder.iconst_i64(63));
        let signs = builder.xor(remainder, right);
        let signs = builder.select(remainder, signs, zero);
        let ones_if_high = builder.sshr(signs, last_bit);
        let (truncated, correction) = match is_modulo {
            true => (remainder, builder.and(ones_if_high, right)),
            false => (builder.sdiv_trapping(left, right), ones_if_high),
        };
        builder.iadd(truncated, correction)
    }

    fn power(&mut self, base: Value, exponent: Value) -> Value {
        match self.builder.function().as_signed(exponent) {
            Some(count @ 1..=LARGEST_CHAINED_EXPONENT) => {
                (1..count).fold(base, |product, _| self.on_integers(Op::Multiply, product, base))
            }
            _ => self.call(Routine::PowerOfIntegers, [base, exponent])[0],
        }
    }

    fn on_floats(&mut self, op: Op, left: Value, right: Value) -> Value {
        match op {
            Op::Add => self.builder.fadd(left, right),
            Op::Subtract => self.builder.fsub(left, right),
            Op::Multiply => self.builder.fmul(left, right),
            Op::Negate => self.builder.fneg(left),
            Op::Absolute => self.builder.fabs(left),
            Op::FloorDivide => self.call(Routine::FloorDivideFloats, [left, right])[0],
            Op::Modulo => self.call(Routine::FloorDivideFloats, [left, right])[1],
            Op::Power => self.call(Routine::PowerOfFloats, [left, right])[0],
            _ => left,
        }
    }

    /// Two integers that floats do not hold exactly would be rounded twice.
    fn divide(&mut self, left: Parts, right: Parts) -> Value {
        let truth = self.truth(right);
        self.builder.trap_unless(truth, Reason::DivisionByZero.code());
        let quickly = |this: &mut Self| {
            let (left, right) = (this.float_of(left), this.float_of(right));
            [this.builder.fdiv(left, right)]
        };
        if !Routine::DivideIntegers.serves(Op::Divide, left.kinds, right.kinds, Kinds::FLOAT) {
            return quickly(self)[0];
        }
        let bias = self.builder.iconst_i64(LARGEST_EXACT);
        let [biased_left, biased_right] = [left, right].map(|operand| self.builder.iadd(operand.int(), bias));
        let both = self.builder.or(biased_left, biased_right);
        let (are_small, has_float) =
            (self.compare_with(IntCondition::Ult, both, 2 * LARGEST_EXACT), self.either_is(left, right, Kinds::FLOAT));
        let is_quick = self.builder.or(are_small, has_float);
        self.choose(is_quick, quickly, |this| [this.call(Routine::DivideIntegers, [left.int(), right.int()])[0]], true)
            [0]
    }
}
