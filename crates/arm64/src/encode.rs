//! Turns instructions into bytes, choosing the same encodings as GNU as.

use crate::immediates;
use crate::instructions::{Extension, Format, Inst, LaneField, Op, Size, Tail, field};
use crate::registers::{SCRATCH, SECOND_SCRATCH, ZERO};
use smallvec::{SmallVec, smallvec};
use tinsmith_ir::Type;
use tinsmith_machine::emit::{Encoder, Reach};

/// The lowest bit of each register field.
const POSITIONS: [u32; 4] = [0, 5, 16, 10];
const INSTRUCTION: u8 = 4;
/// The size of a jump that computes its target.
const FAR_JUMP: u8 = 5 * INSTRUCTION;

#[inline]
pub fn instruction(inst: &Inst, encoder: &mut Encoder) {
    if let Tail::Linked(kind, referent, offset) = inst.tail {
        encoder.relocate(kind, referent, offset.into());
    }
    encoder.code.extend_from_slice(&word(inst).to_le_bytes());
}

/// All of an instruction but its relocation or its distance to a label.
fn word(inst: &Inst) -> u32 {
    let row = inst.op.row();
    let register = |field: u8| u32::from(inst.register(field).number()) << POSITIONS[usize::from(field)];
    let mut bits = row.slots.iter().fold(row.bits, |bits, slot| bits | register(slot.field));
    bits ^= if inst.size == Size::Double { row.wide } else { 0 };
    bits |= if inst.tail.has_register() { register(field::M) } else { 0 };
    let (top, condition) = (u32::from(inst.size.bits() - 1), inst.condition as u32);
    let bit_field = |rotation: u32, highest: u32| (rotation & top) << 16 | highest << 10;
    let shifted = |shift, count| (shift as u32) << 22 | u32::from(count) << 10;
    let repeated_input = register(field::N) << (POSITIONS[2] - POSITIONS[1]);
    bits | match (row.format, inst.tail) {
        (Format::Access { .. }, tail) => return access(bits | register(field::N), tail, inst.scale()),
        (Format::Pair, tail) => return pair(bits | register(field::N), tail, inst.scale()),
        (Format::Ordered, Tail::Immediate(scale)) => (scale as u32) << 30 | register(field::N),
        (Format::Arithmetic, Tail::Immediate(value)) => 0x1100_0000 | fitted(immediates::arithmetic(value)) << 10,
        (Format::Arithmetic, Tail::Linked(..)) => 0x1100_0000,
        (Format::Arithmetic, Tail::Shifted(shift, count)) => 0x0b00_0000 | shifted(shift as u8, count),
        (Format::Arithmetic, Tail::Extended(extension, count)) => {
            0x0b20_0000 | extension.number() << 13 | u32::from(count) << 10
        }
        (Format::Logical { has_immediate: true }, Tail::Immediate(value)) => {
            0x1200_0000 | fitted(immediates::logical(value as u64, inst.size)) << 10
        }
        (Format::Logical { .. }, Tail::Shifted(shift, count)) => 0x0a00_0000 | shifted(shift as u8, count),
        (Format::MoveWide, Tail::Half { bits, shift }) => u32::from(shift / 16) << 21 | u32::from(bits) << 5,
        // The linker leaves the place alone, and only `movz` takes the upper half.
        (Format::MoveWide, Tail::Linked(..)) => u32::from(inst.op == Op::Movz) << 21,
        (Format::Extract, Tail::Field { low, width }) => bit_field(low.into(), (low + width - 1).into()),
        (Format::Insert, Tail::Field { low, width }) => bit_field(low.wrapping_neg().into(), (width - 1).into()),
        (Format::ShiftLeft, Tail::Immediate(count)) => bit_field(-count as u32, top - count as u32),
        (Format::ShiftRight, Tail::Immediate(count)) => bit_field(count as u32, top),
        (Format::Rotate, Tail::Immediate(count)) => repeated_input | (count as u32) << 10,
        (Format::Select, _) => condition << 12,
        (Format::Set, _) => (inst.condition.negated() as u32) << 12,
        (Format::ConditionalCompare, Tail::Conditional { immediate, flags }) => {
            immediate.map_or(0, |value| u32::from(value) << 16 | 1 << 11) | condition << 12 | u32::from(flags)
        }
        (Format::FloatImmediate, Tail::Immediate(bits)) => fitted(immediates::float(f64::from_bits(bits as u64))) << 13,
        (Format::Lanes(field), Tail::Lanes { width, number }) => {
            u32::from(inst.op == Op::ExtractInt && width == 3) << 30 | lanes(field, width.into(), number.into())
        }
        (Format::WholeCopy, _) => repeated_input,
        (Format::ToLabel { .. }, Tail::Immediate(bit)) => (bit as u32 % 32) << 19,
        (Format::ToLabel { .. }, _) if inst.op == Op::Branch => condition,
        (Format::Plain | Format::Text(_) | Format::Linked | Format::ToLabel { .. }, _) => 0,
        _ => unreachable!("{inst:?} has no encoding"),
    }
}

fn lanes(field: LaneField, width: u32, number: u32) -> u32 {
    match field {
        LaneField::Absent | LaneField::Singles => 0,
        LaneField::Window => number << 11,
        LaneField::Int { .. } | LaneField::Middle => width << 22,
        LaneField::Float => (width - 2) << 22,
        LaneField::Left { .. } => ((8 << width) + number) << 16,
        LaneField::Right => ((16 << width) - number) << 16,
        LaneField::Position => (2 * number + 1) << width << 16,
    }
}

#[inline]
fn fitted(field: Option<u32>) -> u32 {
    field.expect("an immediate is chosen only if it fits")
}

/// A row has the bits of the form with a scaled offset.
#[inline]
fn access(bits: u32, tail: Tail, scale: u8) -> u32 {
    let other_form = bits & !(1 << 24);
    let unscaled = |offset: i64, mode: u32| other_form | fitted(immediates::unscaled_offset(offset)) << 12 | mode << 10;
    let indexed = |by: Extension, count| other_form | 0x20_0800 | by.number() << 13 | u32::from(count != 0) << 12;
    match tail {
        Tail::Immediate(offset) => {
            immediates::scaled_offset(offset, scale).map_or_else(|| unscaled(offset, 0), |field| bits | field << 10)
        }
        Tail::After(offset) => unscaled(offset.into(), 1),
        Tail::Before(offset) => unscaled(offset.into(), 3),
        Tail::Shifted(_, count) => indexed(Extension::NONE, count),
        Tail::Extended(extension, count) => indexed(extension, count),
        Tail::Linked(..) => bits,
        _ => unreachable!("{tail:?} is no address"),
    }
}

fn pair(bits: u32, tail: Tail, scale: u8) -> u32 {
    let (offset, mode) = match tail {
        Tail::Immediate(offset) => (offset, 0),
        Tail::Before(offset) => (offset.into(), 1 << 23),
        Tail::After(offset) => (offset.into(), 3 << 23),
        _ => unreachable!("{tail:?} is no address of a pair"),
    };
    (bits ^ mode) | fitted(immediates::pair_offset(offset, scale)) << 15
}

/// The field of a branch with its distance, if it reaches that far.
#[inline]
fn distance_field(op: Op, distance: i64) -> Option<u32> {
    let Format::ToLabel { bits } = op.row().format else { return Some(0) };
    immediates::signed(distance >> 2, bits).map(|field| if op == Op::Jump { field } else { field << 5 })
}

#[inline]
pub fn branch_size(inst: &Inst, distance: i64) -> u8 {
    let skip = if inst.op == Op::Jump { 0 } else { INSTRUCTION };
    match distance_field(inst.op, distance) {
        Some(_) => INSTRUCTION,
        None if distance_field(Op::Jump, distance - i64::from(skip)).is_some() => skip + INSTRUCTION,
        None => skip + FAR_JUMP,
    }
}

/// The instructions of a branch, each with the distance that it goes. One that does not reach is its opposite, which
/// skips a jump.
#[inline]
pub fn branch_steps(inst: &Inst, Reach { mut distance, mut size }: Reach) -> SmallVec<[(Inst, i64); 2]> {
    if size == INSTRUCTION {
        return smallvec![(*inst, distance)];
    }
    let mut steps = SmallVec::new();
    if inst.op != Op::Jump {
        steps.push((inst.negated(), size.into()));
        (distance, size) = (distance - i64::from(INSTRUCTION), size - INSTRUCTION);
    }
    if size == INSTRUCTION {
        steps.push((Inst::plain(Op::Jump), distance));
        return steps;
    }
    let half = |op, shift| Inst::new(op, Size::Word, Tail::Half { bits: (distance >> shift) as u16, shift });
    let signed_word = Tail::Extended(Extension { from: Type::I32, is_signed: true }, 0);
    let far_jump = [
        Inst::plain(Op::AdrHere).on([SCRATCH]),
        half(Op::Movz, 0).on([SECOND_SCRATCH]),
        half(Op::Movk, 16).on([SECOND_SCRATCH]),
        Inst::new(Op::Add, Size::Double, signed_word).on([SCRATCH, SCRATCH, SECOND_SCRATCH]),
        Inst::plain(Op::Br).on([ZERO, SCRATCH]),
    ];
    steps.extend(far_jump.map(|inst| (inst, 0)));
    steps
}

pub fn branch(inst: &Inst, distance: i64, size: u8, code: &mut Vec<u8>) {
    for (step, distance) in branch_steps(inst, Reach { distance, size }) {
        code.extend_from_slice(&(word(&step) | fitted(distance_field(step.op, distance))).to_le_bytes());
    }
}

pub fn padding(size: u8, code: &mut Vec<u8>) {
    (0..size / INSTRUCTION).for_each(|_| code.extend_from_slice(&word(&Inst::plain(Op::Nop)).to_le_bytes()));
}
