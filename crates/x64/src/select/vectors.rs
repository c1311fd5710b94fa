//! Operations on vectors. Those that `vector_support` expands do not come here.

use super::Selector;
use super::bits::reduced_count;
use super::floats::rounding_mode;
use super::operands::Source;
use super::vector_steps::Steps;
use crate::instructions::Op::*;
use crate::instructions::{Op, Size};
use crate::vector_support::Level;
use tinsmith_ir::{FloatCondition, IntCondition, Node, Opcode, Type, Value};
use tinsmith_machine::Virtual;
use tinsmith_machine::select::by_precision;

// What a shuffle takes for each of four places, two bits each and the last place first.
const EVEN: Option<u8> = Some(0b10_00_10_00);
const ODD: Option<u8> = Some(0b11_01_11_01);
const ODD_TWICE: Option<u8> = Some(0b11_11_01_01);
const MIDDLE_EXCHANGED: Option<u8> = Some(0b11_01_10_00);

pub fn operation(selector: &mut Selector<'_>, inst: Value, node: Node) {
    // A constant is made where it is used.
    if selector.function.as_lanes(inst).is_some() {
        return;
    }
    let result = Steps::new(selector, node.ty).operation(node);
    selector.redirect_result(result, inst);
}

/// The instruction for lanes of 1, 2, 4 or 8 bytes, from a list that ends with the widest lane that has one.
pub fn by_lane<const COUNT: usize>(ty: Type, ops: [Op; COUNT]) -> Op {
    ops[ty.lane().bytes().ilog2() as usize]
}

/// The number of a condition in `cmpps`, if it has one.
fn predicate(condition: FloatCondition) -> Option<u8> {
    use FloatCondition::*;
    [Eq, Lt, Le, Unordered, Ne, NotLt, NotLe, Ordered]
        .iter()
        .position(|&each| each == condition)
        .map(|number| number as u8)
}

impl Steps<'_, '_> {
    fn operation(&mut self, node: Node) -> Virtual {
        let (ty, lane) = (node.ty, node.ty.lane());
        let op = match node.op {
            Opcode::Iadd => by_lane(ty, [Paddb, Paddw, Paddd, Paddq]),
            Opcode::Isub => by_lane(ty, [Psubb, Psubw, Psubd, Psubq]),
            Opcode::Imul if lane == Type::I16 => Pmullw,
            Opcode::Imul if lane == Type::I32 && self.level >= Level::Sse41 => Pmulld,
            Opcode::Smulhi if lane == Type::I16 => Pmulhw,
            Opcode::Umulhi if lane == Type::I16 => Pmulhuw,
            Opcode::And => Pand,
            Opcode::Or => Por,
            Opcode::Xor => Pxor,
            Opcode::Smin => by_lane(ty, [Pminsb, Pminsw, Pminsd]),
            Opcode::Smax => by_lane(ty, [Pmaxsb, Pmaxsw, Pmaxsd]),
            Opcode::Umin => by_lane(ty, [Pminub, Pminuw, Pminud]),
            Opcode::Umax => by_lane(ty, [Pmaxub, Pmaxuw, Pmaxud]),
            Opcode::SaddSat => by_lane(ty, [Paddsb, Paddsw]),
            Opcode::UaddSat => by_lane(ty, [Paddusb, Paddusw]),
            Opcode::SsubSat => by_lane(ty, [Psubsb, Psubsw]),
            Opcode::UsubSat => by_lane(ty, [Psubusb, Psubusw]),
            Opcode::Uavg => by_lane(ty, [Pavgb, Pavgw]),
            Opcode::SdotPairs if lane == Type::I32 => Pmaddwd,
            Opcode::Fadd => by_precision(ty, Addps, Addpd),
            Opcode::Fsub => by_precision(ty, Subps, Subpd),
            Opcode::Fmul => by_precision(ty, Mulps, Mulpd),
            Opcode::Fdiv => by_precision(ty, Divps, Divpd),
            _ => return self.irregular(node),
        };
        self.of_node(op, node)
    }

    fn irregular(&mut self, node: Node) -> Virtual {
        match node.op {
            Opcode::Imul if node.ty.lane() == Type::I64 => self.multiply_quads(node),
            Opcode::Imul | Opcode::Smulhi | Opcode::Umulhi => self.multiply_longs(node),
            Opcode::Shl | Opcode::Ushr | Opcode::Sshr => self.shift_lanes(node),
            Opcode::Splat => self.splat(node.first()),
            Opcode::InsertLane => self.insert_lane(node),
            Opcode::FromWords => self.join_words(node),
            Opcode::Shuffle => self.shuffle(node),
            Opcode::SintToFloat => self.signed_to_floats(node),
            Opcode::FloatToSint | Opcode::FloatToUint | Opcode::FloatToSintSat | Opcode::FloatToUintSat => {
                self.singles_to_ints(node)
            }
            Opcode::FpromoteLow | Opcode::FpromoteHigh => self.promote(node),
            Opcode::Fnarrow => self.demote(node),
            // Only the square of the lowest number overflows, and nothing else gives that number.
            Opcode::SmulFixed => {
                let product = self.of_node(Pmulhrsw, node);
                let overflows = self.with_constant(Pcmpeqw, product, node.ty, node.ty.sign_bit());
                self.binary(Pxor, product, overflows)
            }
            Opcode::NarrowSat | Opcode::NarrowUsat => {
                let ops = if node.op == Opcode::NarrowSat { [Packsswb, Packssdw] } else { [Packuswb, Packusdw] };
                let packed = self.of_node(by_lane(node.ty, ops), node);
                self.in_order(packed)
            }
            Opcode::SextLow | Opcode::SextHigh | Opcode::ZextLow | Opcode::ZextHigh => self.widen(node),
            Opcode::Narrow => self.narrow(node),
            Opcode::IcmpMask => match self.compare_ints(node) {
                (mask, true) => self.with_constant(Pxor, mask, node.ty, u64::MAX),
                (mask, false) => mask,
            },
            Opcode::FcmpMask => self.compare_floats(node),
            Opcode::Bitselect => self.bitselect(node),
            _ => self.on_one_operand(node),
        }
    }

    fn on_one_operand(&mut self, node: Node) -> Virtual {
        let (ty, operand) = (node.ty, self.register(node.first()));
        match node.op {
            Opcode::Ineg => {
                let zero = self.constant(ty, 0);
                self.binary(by_lane(ty, [Psubb, Psubw, Psubd, Psubq]), zero, operand)
            }
            Opcode::Fneg => self.with_constant(Xorps, operand, ty, ty.sign_bit()),
            Opcode::Fabs => self.with_constant(Andps, operand, ty, !ty.sign_bit()),
            Opcode::Sqrt => self.unary(by_precision(ty, Sqrtps, Sqrtpd), operand, None),
            Opcode::Floor | Opcode::Ceil | Opcode::Ftrunc | Opcode::Nearest => {
                self.unary(by_precision(ty, Roundps, Roundpd), operand, Some(rounding_mode(node.op) as u8))
            }
            Opcode::Iabs => self.unary(by_lane(ty, [Pabsb, Pabsw, Pabsd]), operand, None),
            // The other factor is 1. The instruction takes unsigned bytes first and signed ones second.
            Opcode::SdotPairs | Opcode::UdotPairs => {
                let ones = self.constant(ty, 0x0101);
                let (unsigned, signed) = if node.op == Opcode::SdotPairs { (ones, operand) } else { (operand, ones) };
                self.binary(Pmaddubsw, unsigned, signed)
            }
            _ => unreachable!("`{}` on `{ty}` does not reach instruction selection", node.op.name()),
        }
    }

    /// One half of each product of 32-bit lanes, from the whole products of the even lanes and of the odd ones.
    fn multiply_longs(&mut self, node: Node) -> Virtual {
        let op = if node.op == Opcode::Smulhi { Pmuldq } else { Pmuludq };
        let [(left, odd_left), (right, odd_right)] = [node.first(), node.second()].map(|value| {
            let is_uniform = matches!(self.selector.function[value].op, Opcode::Vconst | Opcode::Splat);
            let register = self.register(value);
            (register, if is_uniform { register } else { self.unary(Pshufd, register, ODD_TWICE) })
        });
        let (even, odd) = (self.binary(op, left, right), self.binary(op, odd_left, odd_right));
        let halves = if node.op == Opcode::Imul { EVEN } else { ODD };
        let grouped = self.binary_with(Shufps, even, Source::Register(odd), halves);
        self.unary(Pshufd, grouped, MIDDLE_EXCHANGED)
    }

    /// `a * b` is `low(a) * low(b) + ((high(a) * low(b) + low(a) * high(b)) << 32)`.
    fn multiply_quads(&mut self, node: Node) -> Virtual {
        let operands = [node.first(), node.second()].map(|value| self.selector.function[value]);
        let (left, right) = (self.register(node.first()), self.register(node.second()));
        let is_signed_long = |operand: &Node| match operand.op {
            Opcode::Vconst => i32::try_from(operand.bits() as i64).is_ok(),
            op => matches!(op, Opcode::SextLow | Opcode::SextHigh),
        };
        if self.level >= Level::Sse41 && operands.iter().all(is_signed_long) {
            return self.binary(Pmuldq, left, right);
        }
        let mut crossed = None;
        for (operand, own, other) in [(operands[0], left, right), (operands[1], right, left)] {
            let is_small_constant = operand.op == Opcode::Vconst && operand.bits() >> 32 == 0;
            if !is_small_constant && !matches!(operand.op, Opcode::ZextLow | Opcode::ZextHigh) {
                let high = self.unary(Pshufd, own, ODD_TWICE);
                let product = self.binary(Pmuludq, high, other);
                crossed = Some(crossed.map_or(product, |earlier| self.binary(Paddq, earlier, product)));
            }
        }
        let (raised, low) = (crossed.map(|sum| self.shift(PsllqImmediate, sum, 32)), self.binary(Pmuludq, left, right));
        raised.map_or(low, |raised| self.binary(Paddq, low, raised))
    }

    fn shift_lanes(&mut self, node: Node) -> Virtual {
        let (by_register, by_immediate) = match (node.op, node.ty.lane()) {
            (Opcode::Shl, Type::I16) => (Psllw, PsllwImmediate),
            (Opcode::Shl, Type::I32) => (Pslld, PslldImmediate),
            (Opcode::Shl, _) => (Psllq, PsllqImmediate),
            (Opcode::Ushr, Type::I16) => (Psrlw, PsrlwImmediate),
            (Opcode::Ushr, Type::I32) => (Psrld, PsrldImmediate),
            (Opcode::Ushr, _) => (Psrlq, PsrlqImmediate),
            (_, Type::I16) => (Psraw, PsrawImmediate),
            _ => (Psrad, PsradImmediate),
        };
        let (operand, highest) = (self.register(node.first()), node.ty.lane().bits() as u8 - 1);
        if let Some(count) = self.selector.function.as_int(node.second()) {
            return self.shift(by_immediate, operand, count as u8 & highest);
        }
        let reduced = reduced_count(self.selector, node.second(), node.ty.lane().bits());
        let count = self.moved_in(reduced, Size::Long);
        self.with_scalar(by_register, operand, count, None)
    }

    fn widen(&mut self, node: Node) -> Virtual {
        let (from, operand) = (self.selector.function.ty(node.first()), self.register(node.first()));
        let is_low = matches!(node.op, Opcode::SextLow | Opcode::ZextLow);
        let is_signed = matches!(node.op, Opcode::SextLow | Opcode::SextHigh);
        if self.level >= Level::Sse41 && (is_low || from.bytes() == 32) {
            let half = if is_low { operand } else { self.upper_half(operand) };
            let ops = if is_signed { [Pmovsxbw, Pmovsxwd, Pmovsxdq] } else { [Pmovzxbw, Pmovzxwd, Pmovzxdq] };
            return self.unary(by_lane(from, ops), half, None);
        }
        let zero = self.constant(from, 0);
        let upper =
            if is_signed { self.binary(by_lane(from, [Pcmpgtb, Pcmpgtw, Pcmpgtd]), zero, operand) } else { zero };
        let ops = if is_low { [Punpcklbw, Punpcklwd, Punpckldq] } else { [Punpckhbw, Punpckhwd, Punpckhdq] };
        self.binary(by_lane(from, ops), operand, upper)
    }

    /// The instructions that pack saturate, so each lane is first brought within range.
    fn narrow(&mut self, node: Node) -> Virtual {
        let (from, lane) = (self.selector.function.ty(node.first()), node.ty.lane());
        let (op, immediate) = match lane {
            Type::I8 => (Packuswb, None),
            Type::I16 => (if self.level >= Level::Sse41 { Packusdw } else { Packssdw }, None),
            _ => (Shufps, EVEN),
        };
        let [low, high] = [node.first(), node.second()].map(|value| {
            let operand = self.register(value);
            match op {
                Shufps => operand,
                Packssdw => {
                    let raised = self.shift(PslldImmediate, operand, 16);
                    self.shift(PsradImmediate, raised, 16)
                }
                _ => self.with_constant(Pand, operand, from, lane.mask()),
            }
        });
        let packed = self.binary_with(op, low, Source::Register(high), immediate);
        self.in_order(packed)
    }

    /// Each 16 bytes are packed on their own.
    fn in_order(&mut self, packed: Virtual) -> Virtual {
        if self.ty.bytes() == 32 { self.unary(Permq, packed, MIDDLE_EXCHANGED) } else { packed }
    }

    /// The mask of a comparison, and whether it is that of the opposite one. Only `eq` and `sgt` exist.
    fn compare_ints(&mut self, node: Node) -> (Virtual, bool) {
        use IntCondition::*;
        let (ty, mut operands) = (node.ty, [node.first(), node.second()]);
        let is_negated = matches!(node.int_condition(), Ne | Sle | Sge | Ule | Uge);
        let condition = if is_negated { node.int_condition().negated() } else { node.int_condition() };
        if matches!(condition, Slt | Ult) {
            operands.reverse();
        }
        let [left, right] = operands.map(|value| match self.selector.function.as_op(value, Opcode::Vconst) {
            _ if !matches!(condition, Ult | Ugt) => self.register(value),
            Some(constant) => self.constant(ty, constant.bits() ^ ty.sign_bit()),
            None => {
                let operand = self.register(value);
                self.with_constant(Pxor, operand, ty, ty.sign_bit())
            }
        });
        let ops =
            if condition == Eq { [Pcmpeqb, Pcmpeqw, Pcmpeqd, Pcmpeqq] } else { [Pcmpgtb, Pcmpgtw, Pcmpgtd, Pcmpgtq] };
        (self.binary(by_lane(ty, ops), left, right), is_negated)
    }

    fn compare_floats(&mut self, node: Node) -> Virtual {
        let (mut left, mut right, mut condition) = (node.first(), node.second(), node.float_condition());
        if predicate(condition).is_none() {
            (left, right, condition) = (right, left, condition.swapped());
        }
        let op = by_precision(self.selector.function.ty(left), Cmpps, Cmppd);
        let (left, right) = (self.register(left), self.source(right));
        self.binary_with(op, left, right, predicate(condition))
    }

    /// The mask of a condition that the instruction has.
    pub(super) fn float_mask(&mut self, ty: Type, condition: FloatCondition, [left, right]: [Virtual; 2]) -> Virtual {
        self.binary_with(by_precision(ty, Cmpps, Cmppd), left, Source::Register(right), predicate(condition))
    }

    fn bitselect(&mut self, node: Node) -> Virtual {
        let (compare, choices) = (self.selector.function[node.first()], [node.second(), node.third()]);
        let [ones, zeros] = choices.map(|value| self.register(value));
        let condition = match [compare.first(), compare.second()] {
            _ if compare.op != Opcode::FcmpMask => None,
            compared if compared == choices => Some(compare.float_condition()),
            compared => (compared == [choices[1], choices[0]]).then(|| compare.float_condition().swapped()),
        };
        // `a < b ? a : b` is exactly `minps a, b`, NaNs and zeros included.
        match condition {
            Some(FloatCondition::Lt) => return self.binary(by_precision(node.ty, Minps, Minpd), ones, zeros),
            Some(FloatCondition::Gt) => return self.binary(by_precision(node.ty, Maxps, Maxpd), ones, zeros),
            _ => {}
        }
        let (mask, is_negated) = match self.selector.foldable(node.first(), Opcode::IcmpMask) {
            Some(compare) => self.compare_ints(compare),
            None => (self.register(node.first()), false),
        };
        if is_negated { self.blend(mask, zeros, ones) } else { self.blend(mask, ones, zeros) }
    }

    pub(super) fn blend(&mut self, mask: Virtual, ones: Virtual, zeros: Virtual) -> Virtual {
        let (chosen, others) = (self.binary(Pand, ones, mask), self.binary(Pandn, mask, zeros));
        self.binary(Por, chosen, others)
    }
}
