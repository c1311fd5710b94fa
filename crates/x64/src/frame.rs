//! The prologue, the epilogue, and the addresses of what is between them.
//!
//! ```text
//! higher   incoming arguments        ← the canonical frame address, a multiple of 16
//!          return address
//!          rbp, if it is kept        ← rbp
//!          saved registers
//!          locals
//! lower    outgoing arguments        ← rsp
//! ```

use crate::X64;
use crate::abi::va_list;
use crate::instructions::{Address, Base, Condition, Inst, Op, Size};
use crate::pseudo;
use crate::registers::{DWARF_RETURN_ADDRESS, FLOAT_ARGUMENTS, INT_ARGUMENTS, R11, RAX, RBP, RSP, dwarf_number};
use smallvec::SmallVec;
use tinsmith_machine::Register;
use tinsmith_machine::frame::{Frame, FrameObject, FramePosition, PROBE_INTERVAL, STACK_ALIGNMENT};
use tinsmith_machine::output::Unwind;
use tinsmith_machine::stream::Stream;

pub const UNWIND_AT_ENTRY: [Unwind; 2] =
    [frame_address(RSP, 8), Unwind::Saved { register: DWARF_RETURN_ADDRESS, offset: -8 }];

const fn frame_address(register: Register, offset: u32) -> Unwind {
    Unwind::FrameAddress { register: dwarf_number(register), offset: offset as i32 }
}

/// How far below the canonical frame address each part of a frame ends.
struct Depths {
    pushed: u32,
    locals_top: u32,
    total: u32,
}

impl Depths {
    #[inline]
    fn of(frame: &Frame) -> Self {
        let pushed = 8 * (1 + u32::from(frame.has_frame_pointer) + frame.saved_count);
        let aligned =
            |depth: u32, is_needed: bool| if is_needed { depth.next_multiple_of(STACK_ALIGNMENT) } else { depth };
        let locals_top = aligned(pushed, frame.has_aligned_locals);
        let bottom = aligned(locals_top + frame.locals_size, frame.has_calls || frame.has_allocations);
        Self { pushed, locals_top, total: bottom + frame.outgoing_size }
    }
}

/// The registers that the prologue pushes, each with its depth.
fn pushed(frame: &Frame) -> impl Iterator<Item = (Register, u32)> {
    frame.has_frame_pointer.then_some(RBP).into_iter().chain(frame.saved_registers()).zip((16..).step_by(8))
}

fn saved_at(register: Register, depth: u32) -> Unwind {
    Unwind::Saved { register: dwarf_number(register), offset: -(depth as i32) }
}

pub fn prologue(stream: &mut Stream<X64>, frame: &Frame) {
    for (register, depth) in pushed(frame) {
        stream.inst(Inst::unary(Op::Push, Size::Quad, register));
        if !frame.has_frame_pointer || register == RBP {
            stream.unwind(frame_address(RSP, depth));
        }
        stream.unwind(saved_at(register, depth));
        if frame.has_frame_pointer && register == RBP {
            stream.inst(Inst::reg_rm(Op::Mov, Size::Quad, RBP, RSP));
            stream.unwind(frame_address(RBP, depth));
        }
    }
    let depths = Depths::of(frame);
    let size = depths.total - depths.pushed;
    if size >= PROBE_INTERVAL || frame.outgoing_alignment > STACK_ALIGNMENT {
        stream.inst(Inst::reg_rm(Op::Lea, Size::Quad, R11, Address::at(Base::Register(RSP), -(size as i32))));
        if !frame.has_frame_pointer {
            stream.unwind(frame_address(R11, depths.total));
        }
        pseudo::lower_stack_pointer(stream, R11, frame.outgoing_alignment);
    } else if size > 0 {
        stream.inst(Inst::rm_immediate(Op::Sub, Size::Quad, RSP, size.into()));
    }
    if size > 0 && !frame.has_frame_pointer {
        stream.unwind(frame_address(RSP, depths.total));
    }
    save_argument_registers(stream, frame);
}

/// A variadic function saves the registers that its fixed parameters leave. `al` is zero if none holds a float.
fn save_argument_registers(stream: &mut Stream<X64>, frame: &Frame) {
    let Some((usage, slot)) = frame.variadic else { return };
    let at = |offset: u32| address(frame, FrameObject::Slot(slot), offset as i32);
    for (&register, index) in INT_ARGUMENTS.iter().zip(0..).skip(usage.int_registers.into()) {
        stream.inst(Inst::rm_reg(Op::Mov, Size::Quad, at(va_list::INT_STEP * index), register));
    }
    let done = stream.new_label();
    stream.inst(Inst::rm_reg(Op::Test, Size::Byte, RAX, RAX));
    pseudo::branch(stream, Condition::Equal, done);
    for (&register, index) in FLOAT_ARGUMENTS.iter().zip(0..).skip(usage.float_registers.into()) {
        stream.inst(Inst::rm_reg(
            Op::Movups,
            Size::Vector,
            at(va_list::INTS_END + va_list::FLOAT_STEP * index),
            register,
        ));
    }
    stream.place(done);
}

pub fn epilogue(stream: &mut Stream<X64>, frame: &Frame) {
    let depths = Depths::of(frame);
    let size = depths.total - depths.pushed;
    if frame.has_frame_pointer && frame.saved.is_empty() && (size > 0 || frame.is_dynamic()) {
        stream.inst(Inst::plain(Op::Leave));
        return stream.unwind(UNWIND_AT_ENTRY[0]);
    }
    if frame.is_dynamic() {
        stream.inst(Inst::reg_rm(
            Op::Lea,
            Size::Quad,
            RSP,
            Address::at(Base::Register(RBP), 16 - depths.pushed as i32),
        ));
    } else if size > 0 {
        stream.inst(Inst::rm_immediate(Op::Add, Size::Quad, RSP, size.into()));
        if !frame.has_frame_pointer {
            stream.unwind(frame_address(RSP, depths.pushed));
        }
    }
    for (register, depth) in pushed(frame).collect::<SmallVec<[_; 8]>>().into_iter().rev() {
        stream.inst(Inst::unary(Op::Pop, Size::Quad, register));
        if !frame.has_frame_pointer || register == RBP {
            stream.unwind(frame_address(RSP, depth - 8));
        }
    }
}

pub fn rules(frame: &Frame, mut add: impl FnMut(Unwind)) {
    add(if frame.has_frame_pointer { frame_address(RBP, 16) } else { frame_address(RSP, Depths::of(frame).total) });
    pushed(frame).for_each(|(register, depth)| add(saved_at(register, depth)));
}

/// The address of a byte of a frame object.
#[inline]
pub fn address(frame: &Frame, object: FrameObject, offset: i32) -> Address {
    let depths = Depths::of(frame);
    let depth = match frame.position(object) {
        FramePosition::AboveStackPointer(height) => {
            return Address::at(Base::Register(RSP), offset.wrapping_add(height as i32));
        }
        FramePosition::BelowLocalsTop(depth) => depths.locals_top + depth,
        FramePosition::Incoming => 0,
    };
    let (base, base_depth) = if frame.has_frame_pointer { (RBP, 16) } else { (RSP, depths.total) };
    Address::at(Base::Register(base), offset.wrapping_add(base_depth.wrapping_sub(depth) as i32))
}

/// The distance of one of the locals from the canonical frame address.
pub fn offset(frame: &Frame, object: FrameObject) -> i32 {
    let base_depth = if frame.has_frame_pointer { 16 } else { Depths::of(frame).total };
    address(frame, object, 0).offset - base_depth as i32
}
