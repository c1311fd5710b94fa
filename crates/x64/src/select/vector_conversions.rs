//! Conversions of vectors to and from floats.

use super::vector_steps::Steps;
use crate::instructions::Op::*;
use tinsmith_ir::{FloatCondition, Node, Opcode, Type, eval};
use tinsmith_machine::Virtual;

/// The lowest number that no `i32` holds.
const HALF_RANGE: f64 = (1u64 << 31) as f64;

impl Steps<'_, '_> {
    /// Doubles come here only from the low 32-bit lanes.
    pub(super) fn signed_to_floats(&mut self, node: Node) -> Virtual {
        let (op, operand) = match node.ty.lane() {
            Type::F32 => (Cvtdq2ps, node.first()),
            _ => (Cvtdq2pd, self.selector.function[node.first()].first()),
        };
        let operand = self.register(operand);
        self.unary(op, operand, None)
    }

    /// `cvttps2dq` gives just the sign bit for a NaN and for what is out of range.
    pub(super) fn singles_to_ints(&mut self, node: Node) -> Virtual {
        let (ty, mut floats) = (self.selector.function.ty(node.first()), self.register(node.first()));
        let number = |steps: &mut Self, number| steps.constant(ty, eval::float_bits(Type::F32, number));
        if node.op == Opcode::FloatToUintSat {
            // For a NaN this gives its second operand.
            floats = self.with_constant(Maxps, floats, ty, 0);
        }
        let small = self.unary(Cvttps2dq, floats, None);
        if node.op == Opcode::FloatToSint {
            return small;
        }
        let half = number(self, HALF_RANGE);
        if node.op == Opcode::FloatToSintSat {
            let is_large = self.float_mask(ty, FloatCondition::Le, [half, floats]);
            let (capped, is_number) =
                (self.binary(Pxor, small, is_large), self.float_mask(ty, FloatCondition::Ordered, [floats; 2]));
            return self.binary(Pand, capped, is_number);
        }
        let reduced = self.binary(Subps, floats, half);
        let (large, is_large) = (self.unary(Cvttps2dq, reduced, None), self.shift(PsradImmediate, small, 31));
        let low_bits = self.binary(Pand, large, is_large);
        let unsigned = self.binary(Por, small, low_bits);
        if node.op == Opcode::FloatToUint {
            return unsigned;
        }
        let is_past = self.float_mask(ty, FloatCondition::Le, [half, reduced]);
        self.binary(Por, unsigned, is_past)
    }

    pub(super) fn promote(&mut self, node: Node) -> Virtual {
        let mut half = self.register(node.first());
        if node.op == Opcode::FpromoteHigh {
            half = if self.ty.bytes() == 32 { self.upper_half(half) } else { self.binary(Punpckhqdq, half, half) };
        }
        self.unary(Cvtps2pd, half, None)
    }

    /// Each conversion clears the upper half.
    pub(super) fn demote(&mut self, node: Node) -> Virtual {
        let convert = |steps: &mut Self, doubles| {
            let doubles = steps.register(doubles);
            steps.unary(Cvtpd2ps, doubles, None)
        };
        let low = convert(self, node.first());
        if self.selector.function.is_repeated(node.second(), 0) {
            return low;
        }
        let high = convert(self, node.second());
        self.binary(Punpcklqdq, low, high)
    }
}
