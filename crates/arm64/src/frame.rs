//! The prologue, the epilogue, and the addresses of what is between them.
//!
//! ```text
//! higher   incoming arguments        ← the canonical frame address, a multiple of 16
//!          locals, the largest first
//!          saved registers
//!          x30, if there are calls
//!          x29, if it is kept        ← x29
//! lower    outgoing arguments        ← sp
//! ```
//!
//! Offsets reach much farther up than down, so the frame record is below the locals.

use crate::abi::va_list;
use crate::instructions::{Inst, Op, Size, Tail, field};
use crate::registers::{FLOAT_ARGUMENTS, FRAME_POINTER, INT_ARGUMENTS, LINK, SECOND_SCRATCH, SP, dwarf_number};
use crate::{Arm64, immediates, moves, pseudo};
use smallvec::SmallVec;
use tinsmith_ir::Type;
use tinsmith_machine::Register;
use tinsmith_machine::frame::{Frame, FrameObject, FramePosition, PROBE_INTERVAL, STACK_ALIGNMENT};
use tinsmith_machine::output::Unwind;
use tinsmith_machine::select::whole_type;
use tinsmith_machine::stream::Stream;

pub const UNWIND_AT_ENTRY: [Unwind; 1] = [frame_address(SP, 0)];
/// A call does not touch the stack, so a caller's last step down and its callee's first one share the interval.
const LARGEST_UNPROBED_STEP: u32 = PROBE_INTERVAL / 2;

const fn frame_address(register: Register, offset: u32) -> Unwind {
    Unwind::FrameAddress { register: dwarf_number(register), offset: offset as i32 }
}

/// How far above the lowest saved register each part of a frame starts.
struct Heights {
    locals: u32,
    incoming: u32,
}

impl Heights {
    #[inline]
    fn of(frame: &Frame) -> Self {
        let saved =
            8 * (u32::from(frame.has_frame_pointer) + u32::from(frame.saves_link_register()) + frame.saved_count);
        let locals = if frame.has_aligned_locals { saved.next_multiple_of(STACK_ALIGNMENT) } else { saved };
        Self { locals, incoming: (locals + frame.locals_size).next_multiple_of(STACK_ALIGNMENT) }
    }
}

/// The registers that the prologue saves, each with its height.
fn pushed(frame: &Frame) -> impl Iterator<Item = (Register, u32)> {
    let record =
        frame.has_frame_pointer.then_some(FRAME_POINTER).into_iter().chain(frame.saves_link_register().then_some(LINK));
    record.chain(frame.saved_registers()).zip((0..).step_by(8))
}

fn saved_at(register: Register, depth: u32) -> Unwind {
    Unwind::Saved { register: dwarf_number(register), offset: -(depth as i32) }
}

/// The loads or the stores of the saved registers, two at a time where they can be. The first also moves the stack
/// pointer, if `moving` reaches.
fn transfers(frame: &Frame, access: fn(Type, Tail) -> Inst, moving: Tail) -> (SmallVec<[Inst; 12]>, bool) {
    let (mut all, mut registers) = (SmallVec::<[Inst; 12]>::new(), pushed(frame).peekable());
    while let Some((first, height)) = registers.next() {
        let single = access(whole_type(first), Tail::Immediate(height.into())).on([first, SP]);
        let second = registers.next_if(|(second, _)| second.class() == first.class());
        all.push(second.and_then(|(second, _)| moves::paired(single, second)).unwrap_or(single));
    }
    let size = i64::from(Heights::of(frame).incoming);
    let reaches = |first: &&mut Inst| match first.op {
        Op::Ldr | Op::Str | Op::LdrFloat | Op::StrFloat => immediates::unscaled_offset(size).is_some(),
        _ => pseudo::reaches(first, size),
    };
    let is_moving = all.first_mut().filter(reaches).map(|first| first.tail = moving).is_some();
    (all, is_moving)
}

pub fn prologue(stream: &mut Stream<Arm64>, frame: &Frame) {
    let size = Heights::of(frame).incoming;
    let (stores, is_moving) = transfers(frame, moves::store, Tail::Before(-(size as i32)));
    if !is_moving {
        descend(stream, size, Some(size));
    }
    for store in stores {
        stream.inst(store);
        if let Tail::Before(_) = store.tail {
            stream.unwind(frame_address(SP, size));
        }
    }
    pushed(frame).for_each(|(register, height)| stream.unwind(saved_at(register, size - height)));
    if frame.has_frame_pointer {
        pseudo::add_constant(stream, FRAME_POINTER, SP, 0);
        stream.unwind(frame_address(FRAME_POINTER, size));
    }
    descend(stream, frame.outgoing_size, (!frame.has_frame_pointer).then_some(size + frame.outgoing_size));
    save_argument_registers(stream, frame);
}

/// Moves the stack pointer down. If the frame is found from it, it is then `depth` below the canonical frame address.
fn descend(stream: &mut Stream<Arm64>, size: u32, depth: Option<u32>) {
    if size > LARGEST_UNPROBED_STEP {
        pseudo::add_constant(stream, SECOND_SCRATCH, SP, -i64::from(size));
        depth.into_iter().for_each(|depth| stream.unwind(frame_address(SECOND_SCRATCH, depth)));
        pseudo::lower_stack_pointer(stream, SECOND_SCRATCH);
    } else {
        pseudo::add_constant(stream, SP, SP, -i64::from(size));
    }
    depth.filter(|_| size > 0).into_iter().for_each(|depth| stream.unwind(frame_address(SP, depth)));
}

/// A variadic function saves the registers that its fixed parameters leave, from the pair that holds the first.
fn save_argument_registers(stream: &mut Stream<Arm64>, frame: &Frame) {
    let Some((usage, slot)) = frame.variadic else { return };
    let banks = [
        (Op::Stp, INT_ARGUMENTS, usage.int_registers, 0, va_list::INT_STEP),
        (Op::StpVector, FLOAT_ARGUMENTS, usage.float_registers, va_list::INTS_END, va_list::FLOAT_STEP),
    ];
    for (op, registers, taken, start, step) in banks {
        for index in (usize::from(taken & !1)..registers.len()).step_by(2) {
            let place = Tail::Frame(FrameObject::Slot(slot), (start + step * index as u32) as i32);
            let store = Inst::new(op, Size::Double, place).on([registers[index], SP, SP, registers[index + 1]]);
            pseudo::expand(stream, store, frame);
        }
    }
}

/// A signal may overwrite what is below the stack pointer, so the rules forget the saved registers before it rises.
pub fn epilogue(stream: &mut Stream<Arm64>, frame: &Frame) {
    let size = Heights::of(frame).incoming;
    if frame.is_dynamic() {
        pseudo::add_constant(stream, SP, FRAME_POINTER, 0);
    } else {
        pseudo::add_constant(stream, SP, SP, frame.outgoing_size.into());
    }
    if frame.has_frame_pointer || frame.outgoing_size > 0 {
        stream.unwind(frame_address(SP, size));
    }
    let (loads, is_moving) = transfers(frame, moves::load, Tail::After(size as i32));
    loads.into_iter().rev().for_each(|load| stream.inst(load));
    pushed(frame).for_each(|(register, _)| stream.unwind(Unwind::Restored { register: dwarf_number(register) }));
    if !is_moving {
        pseudo::add_constant(stream, SP, SP, size.into());
    }
    if size > 0 {
        stream.unwind(UNWIND_AT_ENTRY[0]);
    }
}

pub fn rules(frame: &Frame, mut add: impl FnMut(Unwind)) {
    let (size, (base, height)) = (Heights::of(frame).incoming, base(frame));
    add(frame_address(base, height + size));
    pushed(frame).for_each(|(register, height)| add(saved_at(register, size - height)));
}

/// The register that the frame is found from, and how far above it the lowest saved register is.
#[inline]
fn base(frame: &Frame) -> (Register, u32) {
    if frame.has_frame_pointer { (FRAME_POINTER, 0) } else { (SP, frame.outgoing_size) }
}

/// The instruction with a base register and an offset in place of its frame object, if it has one.
#[inline]
pub fn resolved(frame: &Frame, mut inst: Inst) -> Inst {
    let Tail::Frame(object, offset) = inst.tail else { return inst };
    let (heights, (base, bottom)) = (Heights::of(frame), base(frame));
    let (base, height) = match frame.position(object) {
        FramePosition::AboveStackPointer(height) => (SP, height),
        FramePosition::BelowLocalsTop(_) => (base, bottom + heights.locals + frame.height(object)),
        FramePosition::Incoming => (base, bottom + heights.incoming),
    };
    (inst.registers[usize::from(field::N)], inst.tail) = (base, Tail::Immediate(i64::from(height) + i64::from(offset)));
    inst
}

/// The distance of one of the locals from the canonical frame address.
pub fn offset(frame: &Frame, object: FrameObject) -> i32 {
    let heights = Heights::of(frame);
    (heights.locals + frame.height(object)) as i32 - heights.incoming as i32
}
