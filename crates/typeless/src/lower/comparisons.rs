//! Comparisons, which are exact between integers and floats.
//!
//! Rounding keeps the order of numbers, so two that differ as floats compare as those do. Otherwise what the rounding
//! has dropped decides.

use super::arithmetic::LARGEST_EXACT;
use super::{Lowering, Parts};
use crate::Op;
use crate::kinds::Kinds;
use tinsmith::{FloatCondition, IntCondition, Opcode, Type, Value};

fn conditions(op: Op) -> (IntCondition, FloatCondition) {
    match op {
        Op::Less => (IntCondition::Slt, FloatCondition::Lt),
        Op::LessOrEqual => (IntCondition::Sle, FloatCondition::Le),
        Op::Greater => (IntCondition::Sgt, FloatCondition::Gt),
        Op::GreaterOrEqual => (IntCondition::Sge, FloatCondition::Ge),
        Op::NotEqual => (IntCondition::Ne, FloatCondition::Ne),
        _ => (IntCondition::Eq, FloatCondition::Eq),
    }
}

impl Lowering<'_, '_> {
    /// The `i32` 1 or 0.
    pub(super) fn compare(&mut self, op: Op, left: Parts, right: Parts) -> Value {
        let condition = conditions(op).0;
        if !condition.is_equality() {
            self.require(left, Kinds::NUMBER);
            self.require(right, Kinds::NUMBER);
        }
        let as_numbers = self.compare_numbers(op, left, right);
        if !condition.is_equality() || !(left.kinds | right.kinds).may_be(Kinds::NONE) {
            return as_numbers;
        }
        let (has_none, as_kinds) =
            (self.either_is(left, right, Kinds::NONE), self.builder.icmp(condition, left.kind(), right.kind()));
        self.builder.select(has_none, as_kinds, as_numbers)
    }

    fn compare_numbers(&mut self, op: Op, left: Parts, right: Parts) -> Value {
        let (on_integers, on_floats) = conditions(op);
        if !(left.kinds | right.kinds).may_be(Kinds::FLOAT) {
            return self.builder.icmp(on_integers, left.int(), right.int());
        }
        let floats = [left, right].map(|operand| self.float_of(operand));
        let as_floats = |this: &mut Self| [this.builder.fcmp(on_floats, floats[0], floats[1])];
        // No integer that is rounded can meet a small number.
        if [left, right].iter().all(|operand| !operand.kinds.may_be(Kinds::INT))
            || self.is_small(left)
            || self.is_small(right)
        {
            return as_floats(self)[0];
        }
        let by_errors = |this: &mut Self| {
            let (left, right) = (this.rounding_error(left, floats[0]), this.rounding_error(right, floats[1]));
            [this.builder.icmp(on_integers, left, right)]
        };
        let differ = self.builder.fcmp_ne(floats[0], floats[1]);
        self.choose(differ, as_floats, by_errors, true)[0]
    }

    /// Whether a value is a constant below the integers that floats do not hold.
    fn is_small(&self, value: Parts) -> bool {
        let (function, limit) = (self.builder.function(), LARGEST_EXACT.unsigned_abs());
        let float = function.as_op(value.float(), Opcode::Fconst).map(|constant| f64::from_bits(constant.bits()));
        match value.kinds {
            Kinds::INT => function.as_signed(value.int()).is_some_and(|int| int.unsigned_abs() < limit),
            Kinds::FLOAT => float.is_some_and(|float| float.abs() < limit as f64),
            _ => false,
        }
    }

    /// A number less its float.
    fn rounding_error(&mut self, value: Parts, float: Value) -> Value {
        let is_int = self.is(value, Kinds::INT);
        let builder = &mut *self.builder;
        // The float may be 2^63, which no integer holds. Half of it fits, and the difference wraps to what it is.
        let (zero, half, limit) =
            (builder.iconst_i64(0), builder.fconst_f64(0.5), builder.fconst_f64(LARGEST_EXACT as f64));
        let (halved, magnitude) = (builder.fmul(float, half), builder.fabs(float));
        let (halved, is_large) = (builder.float_to_sint(Type::I64, halved), builder.fcmp_ge(magnitude, limit));
        let (rounded, is_rounded) = (builder.iadd(halved, halved), builder.and(is_int, is_large));
        let error = builder.isub(value.int(), rounded);
        builder.select(is_rounded, error, zero)
    }
}
