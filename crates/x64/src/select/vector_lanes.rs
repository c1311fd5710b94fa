//! Moves lanes and bytes: between scalars and vectors, and within vectors.

use super::Selector;
use super::operands::{Source, compute};
use super::vector_steps::Steps;
use super::vectors::by_lane;
use crate::instructions::Op::*;
use crate::instructions::{Inst, Op, Shape, Size, field};
use crate::vector_support::Level;
use tinsmith_expand::vectors::Picks;
use tinsmith_ir::eval::Lanes;
use tinsmith_ir::{Node, Type, Value};
use tinsmith_machine::Virtual;

const BYTES: Type = Type::I8x16;
/// What a shuffle of four places takes to leave each where it is.
const IN_PLACE: u8 = 0b11_10_01_00;

pub fn extract_lane(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let (ty, width) = (selector.function.ty(node.first()), node.ty.bytes() as u8);
    let (mut vector, offset) = (selector.register(node.first()), node.lane() * width);
    if offset >= 16 {
        vector = Steps::new(selector, ty).upper_half(vector);
    }
    let (mut steps, offset) = (Steps::new(selector, BYTES), offset % 16);
    if offset != 0 && (node.ty == Type::I16 || node.ty.is_int() && steps.level >= Level::Sse41) {
        let op = by_lane(ty, [Pextrb, Pextrw, Pextrd, Pextrq]);
        let shape = if op == Pextrw { Shape::RegRmImmediate } else { Shape::RmRegImmediate };
        let extract = Inst { shape, ..steps.inst(op, Some(offset / width)) };
        return to_scalar(selector, extract, inst, vector);
    }
    if offset != 0 {
        vector = steps.shift(Psrldq, vector, offset);
    }
    let (op, shape) = if node.ty.is_float() { (Movaps, Shape::RegRm) } else { (MovFromFloat, Shape::RmReg) };
    to_scalar(selector, Inst::new(op, Size::in_register(node.ty), shape), inst, vector);
}

pub fn sign_bits(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let (ty, vector) = (selector.function.ty(node.first()), selector.register(node.first()));
    let op = match ty.lane() {
        Type::I8 => Pmovmskb,
        Type::I32 => Movmskps,
        _ => Movmskpd,
    };
    let gather = Steps::new(selector, ty).inst(op, None);
    to_scalar(selector, gather, inst, vector);
}

fn to_scalar(selector: &mut Selector<'_>, inst: Inst, result: Value, vector: Virtual) {
    let (from, to) = if matches!(inst.shape, Shape::RegRm | Shape::RegRmImmediate) {
        (field::RM, field::REG)
    } else {
        (field::REG, field::RM)
    };
    let result = selector.register(result);
    selector.reads(from, vector);
    selector.writes(to, result);
    selector.emit(inst);
}

impl Steps<'_, '_> {
    /// A vector register with a scalar in its lowest lane.
    fn in_lowest_lane(&mut self, scalar: Value) -> Virtual {
        let (ty, register) = (self.selector.function.ty(scalar), self.register(scalar));
        if ty.is_float() { register } else { self.moved_in(register, Size::in_register(ty)) }
    }

    pub(super) fn splat(&mut self, scalar: Value) -> Virtual {
        let (lane, mut low) = (self.ty.lane(), self.in_lowest_lane(scalar));
        if self.has_avx2 {
            return self.unary(by_lane(lane, [Pbroadcastb, Pbroadcastw, Pbroadcastd, Pbroadcastq]), low, None);
        }
        for &op in [Punpcklbw, Punpcklwd].iter().skip(lane.bytes().ilog2() as usize) {
            low = self.binary(op, low, low);
        }
        self.unary(Pshufd, low, Some(if lane.bytes() == 8 { 0b01_00_01_00 } else { 0 }))
    }

    pub(super) fn join_words(&mut self, node: Node) -> Virtual {
        let low = match Source::of(self.selector, node.first(), Size::Quad) {
            Source::Register(word) => self.moved_in(word, Size::Quad),
            memory => {
                let (load, low) = (self.inst(Movsd, None), self.selector.temporary_for(self.ty));
                compute(self.selector, load, low, memory);
                low
            }
        };
        if self.selector.function.as_int(node.second()) == Some(0) {
            return low;
        }
        let high = self.in_lowest_lane(node.second());
        self.binary(Punpcklqdq, low, high)
    }

    pub(super) fn insert_lane(&mut self, node: Node) -> Virtual {
        let (old, lane, position) = (self.register(node.first()), self.ty.lane(), node.lane());
        let is_short = self.ty.bytes() == 16;
        if is_short && (lane == Type::I16 || self.level >= Level::Sse41 && lane != Type::F64) {
            let new = self.register(node.second());
            return match lane {
                Type::F32 => self.with_scalar(Insertps, old, new, Some(position << 4)),
                _ => self.with_scalar(by_lane(lane, [Pinsrb, Pinsrw, Pinsrd, Pinsrq]), old, new, Some(position)),
            };
        }
        if self.ty.lanes() == 2 && position == 1 {
            let new = self.in_lowest_lane(node.second());
            return self.with_scalar(Punpcklqdq, old, new, None);
        }
        let new = self.splat(node.second());
        if self.ty.lanes() == 2 {
            return self.binary_with(Shufps, new, Source::Register(old), Some(IN_PLACE));
        }
        let mask = self.literal(Lanes::from_fn(self.ty, |each| if each == position.into() { u64::MAX } else { 0 }));
        self.blend(mask, new, old)
    }

    /// With indices that vary, the second operand is zero.
    pub(super) fn shuffle(&mut self, node: Node) -> Virtual {
        let Some(picks) = Picks::of(self.selector.function, node) else {
            // `pshufb` gives a zero where the index has its top bit set, and otherwise looks at four bits.
            let [table, indices] = [node.first(), node.third()].map(|value| self.register(value));
            let indices = self.with_constant(Paddusb, indices, BYTES, 0x70);
            return self.binary(Pshufb, table, indices);
        };
        if let Some(result) = self.shuffle_by_pattern(picks) {
            return result;
        }
        let mut result = None;
        for source in picks.sources() {
            let part = self.picked_from(source, picks.indices_into(source));
            result = Some(result.map_or(part, |earlier| self.binary(Por, earlier, part)));
        }
        result.expect("a pattern covers the shuffle that gives only zeros")
    }

    fn shuffle_by_pattern(&mut self, picks: Picks) -> Option<Virtual> {
        let places = |width, first: usize| (0..4).map(|at| (picks.lane(width, first + at) as u8 % 4) << (2 * at)).sum();
        if let Some([source, _]) = picks.inputs_for(4, |lane| picks.lane(4, lane)) {
            let source = self.input(source);
            return Some(self.unary(Pshufd, source, Some(places(4, 0))));
        }
        let interleavings =
            [[Punpcklbw, Punpcklwd, Punpckldq, Punpcklqdq], [Punpckhbw, Punpckhwd, Punpckhdq, Punpckhqdq]];
        for (is_high, ops) in [false, true].into_iter().zip(interleavings) {
            if let Some((op, inputs)) =
                (0..4).find_map(|power| Some((ops[power], picks.interleaved(1 << power, is_high)?)))
            {
                return Some(self.on_inputs(op, inputs, None));
            }
        }
        if let Some(inputs) = picks.inputs_for(4, |lane| picks.lane(4, lane) + lane / 2 * 4) {
            return Some(self.on_inputs(Shufps, inputs, Some(places(4, 0))));
        }
        let is_second = |lane: usize| usize::from(picks.0[2 * lane].0 != picks.0[0].0);
        if let Some(inputs) =
            picks.inputs_for(2, |lane| lane + 8 * is_second(lane)).filter(|_| self.level >= Level::Sse41)
        {
            return Some(self.on_inputs(
                Pblendw,
                inputs,
                Some((0..8).map(|lane| (is_second(lane) as u8) << lane).sum()),
            ));
        }
        if self.level >= Level::Ssse3 {
            let ([low, high], start) = picks.window()?;
            return Some(self.on_inputs(Palignr, [high, low], Some(start)));
        }
        let [source, _] = picks.inputs_for(2, |lane| picks.lane(2, lane) % 4 + lane / 4 * 4)?;
        let source = self.input(source);
        let low_done = self.unary(Pshuflw, source, Some(places(2, 0)));
        Some(self.unary(Pshufhw, low_done, Some(places(2, 4))))
    }

    fn input(&mut self, source: Value) -> Virtual {
        if source == Value::NONE { self.constant(BYTES, 0) } else { self.register(source) }
    }

    fn on_inputs(&mut self, op: Op, inputs: [Value; 2], immediate: Option<u8>) -> Virtual {
        let [left, right] = inputs.map(|source| self.input(source));
        self.binary_with(op, left, Source::Register(right), immediate)
    }

    /// The bytes of `source` at these indices, and zeros for those past its end. Without `pshufb`, all bytes that move
    /// by one distance take a shift and a mask.
    fn picked_from(&mut self, source: Value, indices: Lanes) -> Virtual {
        let (source, mut result) = (self.register(source), None);
        if self.level >= Level::Ssse3 {
            let indices = self.literal(indices);
            return self.binary(Pshufb, source, indices);
        }
        for distance in -15..16i8 {
            let moves_so = |byte: usize| indices.0[byte] < 16 && indices.0[byte] as i8 - byte as i8 == distance;
            if (0..16).any(moves_so) {
                let op = if distance < 0 { Pslldq } else { Psrldq };
                let moved = if distance == 0 { source } else { self.shift(op, source, distance.unsigned_abs()) };
                let mask = self.literal(Lanes::from_fn(BYTES, |byte| if moves_so(byte) { u64::MAX } else { 0 }));
                let part = self.binary(Pand, moved, mask);
                result = Some(result.map_or(part, |earlier| self.binary(Por, earlier, part)));
            }
        }
        result.expect("a source gives a byte")
    }
}
