//! Replaces pseudo-instructions and frame objects by real instructions and addresses.

use crate::instructions::{Condition, Extension, Format, Inst, Op, Size, Tail, field};
use crate::registers::{SCRATCH, SECOND_SCRATCH, SP, ZERO, x};
use crate::{Arm64, atomic_loops, frame, immediates, moves};
use tinsmith_ir::Type;
use tinsmith_machine::Register;
use tinsmith_machine::frame::{Frame, PROBE_INTERVAL, STACK_ALIGNMENT};
use tinsmith_machine::output::{Referent, RelocationKind};
use tinsmith_machine::stream::{Label, Stream};

#[inline]
pub fn expand(stream: &mut Stream<Arm64>, inst: Inst, frame: &Frame) {
    let inst = frame::resolved(frame, inst);
    match (inst.op.row().format, inst.tail) {
        (Format::Access { .. } | Format::Pair, Tail::Immediate(offset)) => access(stream, inst, offset),
        (Format::Pseudo, _) => replace(stream, inst, frame),
        _ => stream.inst(inst),
    }
}

fn replace(stream: &mut Stream<Arm64>, inst: Inst, frame: &Frame) {
    use RelocationKind::*;
    let [to, first, second, _] = inst.registers;
    let linked = |op, kind, referent, offset| Inst::new(op, Size::Double, Tail::Linked(kind, referent, offset));
    match (inst.op, inst.tail) {
        (Op::Nothing, _) => {}
        (Op::Constant, Tail::Immediate(bits)) => constant(stream, to, bits as u64),
        (Op::FloatConstant, Tail::Immediate(bits)) => {
            constant(stream, SCRATCH, bits as u64);
            stream.inst(Inst::new(Op::MovToFloat, inst.size, Tail::None).on([to, SCRATCH]));
        }
        (Op::VectorConstant, Tail::Immediate(bits)) => {
            let lane = if bits as u32 == (bits >> 32) as u32 { Type::I32 } else { Type::I64 };
            constant(stream, SCRATCH, bits as u64 & lane.mask());
            stream.inst(Inst::on_lanes(Op::DupInt, lane, 0).on([to, SCRATCH]));
        }
        // A literal is not aligned well enough for the offset of a vector's load.
        (Op::LoadLiteral, _) if inst.size == Size::Vector => {
            replace(stream, Inst { op: Op::Address, ..inst }.on([SCRATCH]), frame);
            stream.inst(moves::load(Type::I8x16, Tail::Immediate(0)).on([to, SCRATCH]));
        }
        (Op::LoadLiteral, Tail::Linked(_, literal, offset)) => {
            stream.inst(linked(Op::Adrp, Arm64Page, literal, offset).on([SCRATCH]));
            stream.inst(linked(Op::LdrFloat, Arm64LoadLow, literal, offset).on([to, SCRATCH]));
        }
        (Op::Address, Tail::Immediate(offset)) => add_constant(stream, to, first, offset),
        (Op::Address, Tail::Linked(_, referent, offset)) => {
            stream.inst(linked(Op::Adrp, Arm64Page, referent, offset).on([to]));
            stream.inst(linked(Op::Add, Arm64AddLow, referent, offset).on([to, to]));
        }
        (Op::FarAddress, Tail::Linked(_, symbol, offset)) => {
            load_word(stream, [to, to], [Arm64GotPage, Arm64GotLow], symbol);
            add_constant(stream, to, to, offset.into());
        }
        (Op::ThreadOffset, Tail::Linked(Arm64ThreadOffsetHigh, symbol, offset)) => {
            stream.inst(linked(Op::Movz, Arm64ThreadOffsetHigh, symbol, offset).on([to]));
            stream.inst(linked(Op::Movk, Arm64ThreadOffsetLow, symbol, offset).on([to]));
        }
        (Op::ThreadOffset, Tail::Linked(Arm64GotThreadOffsetPage, symbol, offset)) => {
            load_word(stream, [to, to], [Arm64GotThreadOffsetPage, Arm64GotThreadOffsetLow], symbol);
            add_constant(stream, to, to, offset.into());
        }
        // The linker rewrites these four, and counts on their registers.
        (Op::ThreadOffset, Tail::Linked(Arm64DescriptorPage, symbol, offset)) => {
            load_word(stream, [x(1), x(0)], [Arm64DescriptorPage, Arm64DescriptorLoadLow], symbol);
            stream.inst(linked(Op::Add, Arm64DescriptorAddLow, symbol, 0).on([x(0), x(0)]));
            stream.inst(linked(Op::Blr, Arm64DescriptorCall, symbol, 0).on([ZERO, x(1)]));
            add_constant(stream, x(0), x(0), offset.into());
        }
        (Op::CopyLoop, Tail::Immediate(length)) => copy_loop(stream, [first, second], to, length),
        (Op::UpdateLoop | Op::CompareExchangeLoop, _) => atomic_loops::update(stream, inst),
        (Op::Release, _) => add_constant(stream, SP, first, -i64::from(frame.outgoing_size)),
        (Op::Allocate, Tail::Immediate(alignment)) => allocate(stream, to, first, alignment as u32, frame),
        _ => unreachable!("{inst:?} has no expansion"),
    }
}

/// Loads a word that the linker makes for a symbol, by way of its page.
fn load_word(stream: &mut Stream<Arm64>, [to, page]: [Register; 2], kinds: [RelocationKind; 2], symbol: Referent) {
    let [high, low] = kinds.map(|kind| Tail::Linked(kind, symbol, 0));
    stream.inst(Inst::new(Op::Adrp, Size::Double, high).on([page]));
    stream.inst(moves::load(Type::I64, low).on([to, page]));
}

/// Whether a load or a store has room for an offset.
#[inline]
pub fn reaches(inst: &Inst, offset: i64) -> bool {
    match inst.op.row().format {
        Format::Pair => immediates::pair_offset(offset, inst.scale()).is_some(),
        _ => immediates::scaled_offset(offset, inst.scale()).or(immediates::unscaled_offset(offset)).is_some(),
    }
}

/// A load or a store at any offset.
#[inline]
pub fn access(stream: &mut Stream<Arm64>, mut inst: Inst, offset: i64) {
    if !reaches(&inst, offset) {
        let low = Some(offset & 0xfff).filter(|&low| reaches(&inst, low)).unwrap_or(0);
        add_constant(stream, SCRATCH, inst.register(field::N), offset - low);
        (inst.registers[usize::from(field::N)], inst.tail) = (SCRATCH, Tail::Immediate(low));
    }
    stream.inst(inst);
}

/// `to = from + value`, where either may be the stack pointer, which then changes in one step.
pub fn add_constant(stream: &mut Stream<Arm64>, to: Register, from: Register, value: i64) {
    let (op, amount) = (if value < 0 { Op::Sub } else { Op::Add }, value.abs());
    let step = |amount, from| Inst::new(op, Size::Double, Tail::Immediate(amount)).on([to, from]);
    match amount {
        0 if to == from => {}
        0 => stream.inst(Inst::plain(Op::MovStack).on([to, from])),
        _ if immediates::arithmetic(amount).is_some() => stream.inst(step(amount, from)),
        ..0x100_0000 if to != SP => {
            stream.inst(step(amount & !0xfff, from));
            stream.inst(step(amount & 0xfff, to));
        }
        _ => {
            constant(stream, SCRATCH, amount as u64);
            stream.inst(Inst::new(op, Size::Double, Tail::Extended(Extension::NONE, 0)).on([to, from, SCRATCH]));
        }
    }
}

fn constant(stream: &mut Stream<Arm64>, to: Register, bits: u64) {
    constant_steps(bits).for_each(|step| stream.inst(step.on([to])));
}

/// The fewest instructions that make a constant: one fills the register, and `movk` mends each 16 bits that differ.
pub fn constant_steps(bits: u64) -> impl Iterator<Item = Inst> {
    // Writing 32 bits clears the rest.
    let size = if bits >> 32 == 0 { Size::Word } else { Size::Double };
    let differences =
        move |other: u64| (0..size.bits()).step_by(16).filter(move |shift| ((bits ^ other) >> shift) as u16 != 0);
    let half = move |op, bits: u64, shift| Inst::new(op, size, Tail::Half { bits: (bits >> shift) as u16, shift });
    let (zeros, ones) = (differences(0).count(), differences(u64::MAX).count());
    let patterns = [bits, (bits >> 32) * 0x1_0000_0001, u64::from(bits as u32) * 0x1_0000_0001];
    let is_shorter = |&pattern: &u64| {
        1 + differences(pattern).count() < zeros.min(ones) && immediates::logical(pattern, size).is_some()
    };
    let (first, made) = match patterns.into_iter().filter(|_| zeros.min(ones) > 1).find(is_shorter) {
        Some(pattern) => (Inst::new(Op::Orr, size, Tail::Immediate(pattern as i64)), pattern),
        None => {
            let (op, filler) = if ones < zeros { (Op::Movn, u64::MAX) } else { (Op::Movz, 0) };
            let shift = differences(filler).next().unwrap_or(0);
            (half(op, bits ^ filler, shift), filler ^ ((bits ^ filler) & 0xffff << shift))
        }
    };
    std::iter::once(first).chain(differences(made).map(move |shift| half(Op::Movk, bits, shift)))
}

/// There is no instruction for a long copy, and a program may have no C library.
fn copy_loop(stream: &mut Stream<Arm64>, [to, from]: [Register; 2], carrier: Register, length: i64) {
    let again = stream.new_label();
    constant(stream, SCRATCH, length as u64);
    stream.place(again);
    add_constant(stream, SCRATCH, SCRATCH, -16);
    stream.inst(Inst::new(Op::LdrVector, Size::Vector, Tail::REGISTER).on([carrier, from, SCRATCH]));
    stream.inst(Inst::new(Op::StrVector, Size::Vector, Tail::REGISTER).on([carrier, to, SCRATCH]));
    branch(stream, Inst::plain(Op::Cbnz).on([SCRATCH]), again);
}

/// The new memory starts where the outgoing arguments ended, and those move below it.
fn allocate(stream: &mut Stream<Arm64>, result: Register, size: Register, alignment: u32, frame: &Frame) {
    let (goal, outgoing) = (SECOND_SCRATCH, i64::from(frame.outgoing_size));
    let mask = Tail::Immediate(-i64::from(alignment.max(STACK_ALIGNMENT)));
    add_constant(stream, goal, SP, outgoing);
    stream.inst(Inst::new(Op::Sub, Size::Double, Tail::REGISTER).on([goal, goal, size]));
    stream.inst(Inst::new(Op::And, Size::Double, mask).on([result, goal]));
    add_constant(stream, goal, result, -outgoing);
    lower_stack_pointer(stream, goal);
}

/// Moves the stack pointer down to the address in `goal`, touching each page on the way.
pub fn lower_stack_pointer(stream: &mut Stream<Arm64>, goal: Register) {
    let (again, touch) = (stream.new_label(), moves::load(Type::I32, Tail::Immediate(0)).on([ZERO, SP]));
    stream.place(again);
    stream.inst(touch);
    add_constant(stream, SP, SP, -i64::from(PROBE_INTERVAL));
    stream.inst(Inst::new(Op::Cmp, Size::Double, Tail::Extended(Extension::NONE, 0)).on([ZERO, SP, goal]));
    branch(stream, Inst::plain(Op::Branch).when(Condition::Higher), again);
    add_constant(stream, SP, goal, 0);
    stream.inst(touch);
}

pub fn branch(stream: &mut Stream<Arm64>, inst: Inst, to: Label) {
    stream.branch(inst, to);
}

pub fn jump(stream: &mut Stream<Arm64>, to: Label) {
    stream.branch(Inst::plain(Op::Jump), to);
}
