//! Finds the shifts, masks and extensions that together move one field of bits, which AArch64 does in one instruction.

use super::Selector;
use super::operands::{compute_values, constant_shift, extension};
use crate::instructions::{Inst, Op, Shift, Size, Tail, field};
use tinsmith_ir::{Node, Opcode, Type, Value};

/// `width` bits of `source` that move from `low` to the bottom, or from the bottom to `low`, as `op` says.
#[derive(Clone, Copy)]
struct Move {
    op: Op,
    source: Value,
    low: u8,
    width: u8,
}

/// Emits one instruction for `node` and what it works on, if they move a field.
#[inline]
pub fn select(selector: &mut Selector<'_>, inst: Value, node: Node) -> bool {
    if node.op == Opcode::Or {
        return merge(selector, inst, node).is_some();
    }
    let Some(Move { op, source, low, width }) = field_move(selector, node) else { return false };
    let size = if low + width > 32 { Size::Double } else { Size::of(node.ty) };
    compute_values(selector, Inst::new(op, size, Tail::Field { low, width }), inst, &[source]);
    true
}

#[inline]
fn field_move(selector: &Selector<'_>, node: Node) -> Option<Move> {
    match node.op {
        Opcode::And => masked_shift(selector, node),
        Opcode::Shl => shifted_up(selector, node),
        Opcode::Ushr | Opcode::Sshr => shifted_down(selector, node),
        Opcode::Sext | Opcode::Zext => extended_shift(selector, node),
        _ => None,
    }
}

#[inline]
fn foldable_shift(selector: &Selector<'_>, value: Value) -> Option<(Shift, Value, u8)> {
    constant_shift(selector, selector.function[value]).filter(|_| selector.is_nearby(value))
}

/// How many ones a mask has, if they are all at its bottom.
fn low_ones(mask: u64) -> Option<u8> {
    (mask != 0 && mask & mask.wrapping_add(1) == 0).then_some(mask.count_ones() as u8)
}

/// A value that is the low bits of another: that one, how many they are, and whether their sign fills the rest.
fn low_bits(selector: &Selector<'_>, value: Value) -> Option<(Value, u8, bool)> {
    let masked = || {
        let and = selector.foldable(value, Opcode::And)?;
        Some((and.first(), low_ones(selector.function.as_int(and.second())?)?, false))
    };
    extension(selector, value).map(|(source, how)| (source, how.from.bits() as u8, how.is_signed)).or_else(masked)
}

/// `(x >> low) & mask` or `(x << low) & mask`
fn masked_shift(selector: &Selector<'_>, and: Node) -> Option<Move> {
    let mask = selector.function.as_int(and.second())?;
    let (shift, source, low) = foldable_shift(selector, and.first())?;
    let room = and.ty.bits() as u8 - low;
    match shift {
        Shift::Left => Some(Move { op: Op::Ubfiz, source, low, width: low_ones(mask >> low)? }),
        Shift::Right => Some(Move { op: Op::Ubfx, source, low, width: low_ones(mask)?.min(room) }),
        _ => low_ones(mask).filter(|&width| width <= room).map(|width| Move { op: Op::Ubfx, source, low, width }),
    }
}

/// `low_bits(x) << low`
fn shifted_up(selector: &Selector<'_>, node: Node) -> Option<Move> {
    let (_, operand, low) = constant_shift(selector, node)?;
    let (source, width, is_signed) = low_bits(selector, operand)?;
    let width = width.min(node.ty.bits() as u8 - low);
    Some(Move { op: if is_signed { Op::Sbfiz } else { Op::Ubfiz }, source, low, width })
}

/// `(x << up) >> down` or `low_bits(x) >> down`
fn shifted_down(selector: &Selector<'_>, node: Node) -> Option<Move> {
    let (shift, operand, down) = constant_shift(selector, node)?;
    let (bits, is_signed) = (node.ty.bits() as u8, shift == Shift::SignedRight);
    let (extract, insert) = if is_signed { (Op::Sbfx, Op::Sbfiz) } else { (Op::Ubfx, Op::Ubfiz) };
    if let Some((Shift::Left, source, up)) = foldable_shift(selector, operand) {
        let op = if down >= up { extract } else { insert };
        return Some(Move { op, source, low: down.abs_diff(up), width: bits - down.max(up) });
    }
    let (source, width, has_sign) = low_bits(selector, operand)?;
    (down < width && has_sign == is_signed).then(|| Move { op: extract, source, low: down, width: width - down })
}

/// `extend(trunc(x >> low))`
fn extended_shift(selector: &Selector<'_>, node: Node) -> Option<Move> {
    let cut = selector.foldable(node.first(), Opcode::Trunc)?;
    let (shift, source, low) = foldable_shift(selector, cut.first())?;
    let (width, is_signed) = (cut.ty.bits() as u8, node.op == Opcode::Sext);
    // A sign that fills a whole register would not leave a word's upper half clear.
    let room = if is_signed && node.ty != Type::I64 { 32 } else { selector.function.ty(source).bits() as u8 };
    let op = if is_signed { Op::Sbfx } else { Op::Ubfx };
    (shift != Shift::Left && low + width <= room).then_some(Move { op, source, low, width })
}

/// `(kept & !mask) | field`, where the field fills the mask.
fn merge(selector: &mut Selector<'_>, inst: Value, or: Node) -> Option<()> {
    let function = selector.function;
    let parts = |rest: Value, field: Value| {
        let and = selector.foldable(rest, Opcode::And)?;
        let mask = !function.as_int(and.second())? & or.ty.mask();
        let whole = |(source, width, is_signed): (Value, u8, bool)| {
            (!is_signed).then_some(Move { op: Op::Ubfx, source, low: 0, width })
        };
        let moved = field_move(selector, function[field]).or_else(|| whole(low_bits(selector, field)?))?;
        let (op, start) = match moved.op {
            Op::Ubfiz => (Op::Bfi, moved.low),
            Op::Ubfx => (Op::Bfxil, 0),
            _ => return None,
        };
        let fills_mask = mask == u64::MAX >> (64 - moved.width) << start;
        let fits = moved.low + moved.width <= Size::of(or.ty).bits();
        (fills_mask && fits && selector.has_one_use(field) && selector.is_nearby(field))
            .then_some((and.first(), Move { op, ..moved }))
    };
    let (kept, moved) = parts(or.first(), or.second()).or_else(|| parts(or.second(), or.first()))?;
    let [result, kept, source] = [inst, kept, moved.source].map(|value| selector.register(value));
    selector.reads(field::D, kept);
    selector.reads(field::N, source);
    selector.overwrites_first(result);
    selector.emit(Inst::new(moved.op, Size::of(or.ty), Tail::Field { low: moved.low, width: moved.width }));
    Some(())
}
