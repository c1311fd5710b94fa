//! The prologue, the epilogue, and the addresses of what is between them.
//!
//! ```text
//! higher   incoming arguments        ← the canonical frame address, a multiple of 16
//!          variable arguments that came in registers
//!          ra, if it calls
//!          s0, if it is kept         ← s0
//!          saved registers
//!          locals
//! lower    outgoing arguments        ← sp
//! ```
//!
//! `s0` points at the frame record, as in QBE's code, which is where Hare's backtraces look for it.

use crate::abi::va_list;
use crate::instructions::{Inst, is_small};
use crate::registers::{INT_ARGUMENTS, RA, S0, SCRATCH, SP, dwarf_number};
use crate::{Rv64, moves, pseudo};
use tinsmith_machine::Register;
use tinsmith_machine::frame::{Frame, FrameObject, FramePosition, STACK_ALIGNMENT};
use tinsmith_machine::output::Unwind;
use tinsmith_machine::select::whole_type;
use tinsmith_machine::stream::Stream;

pub const UNWIND_AT_ENTRY: [Unwind; 1] = [frame_address(SP, 0)];

const fn frame_address(register: Register, offset: u32) -> Unwind {
    Unwind::FrameAddress { register: dwarf_number(register), offset: offset as i32 }
}

/// How far below the canonical frame address each part of a frame ends.
struct Depths {
    arguments: u32,
    record: u32,
    locals_top: u32,
    /// Where `sp` is while registers are saved and restored. Offsets have 12 bits, so a large frame takes two steps.
    first_step: u32,
    total: u32,
}

impl Depths {
    #[inline]
    fn of(frame: &Frame) -> Self {
        let arguments = frame.variadic.map_or(0, |(usage, _)| va_list::saved_bytes(usage));
        let record = arguments + 8 * (u32::from(frame.saves_link_register()) + u32::from(frame.has_frame_pointer));
        let saved = record + 8 * frame.saved_count;
        let locals_top = if frame.has_aligned_locals { saved.next_multiple_of(STACK_ALIGNMENT) } else { saved };
        let total = (locals_top + frame.locals_size).next_multiple_of(STACK_ALIGNMENT) + frame.outgoing_size;
        let first_step = if total < pseudo::PROBE_STEP { total } else { saved.next_multiple_of(STACK_ALIGNMENT) };
        Self { arguments, record, locals_top, first_step, total }
    }

    /// Whether the unwinding rules and the epilogue start from the frame pointer.
    fn rely_on_frame_pointer(&self, frame: &Frame) -> bool {
        frame.has_frame_pointer && (frame.is_dynamic() || self.first_step < self.total)
    }

    /// The offset from `sp` of what is at a depth, after the first step.
    fn height(&self, depth: u32) -> i64 {
        (self.first_step - depth).into()
    }
}

/// The registers that the prologue saves, each with its depth.
fn pushed(frame: &Frame, depths: &Depths) -> impl Iterator<Item = (Register, u32)> {
    let record = frame.saves_link_register().then_some(RA).into_iter().chain(frame.has_frame_pointer.then_some(S0));
    record.chain(frame.saved_registers()).zip((depths.arguments + 8..).step_by(8))
}

fn saved_at(register: Register, depth: u32) -> Unwind {
    Unwind::Saved { register: dwarf_number(register), offset: -(depth as i32) }
}

fn save(stream: &mut Stream<Rv64>, register: Register, height: i64) {
    stream.inst(Inst::store(moves::store_op(whole_type(register)), register, SP, height));
}

pub fn prologue(stream: &mut Stream<Rv64>, frame: &Frame) {
    let depths = Depths::of(frame);
    if depths.first_step > 0 {
        pseudo::add_constant(stream, SP, SP, -depths.height(0));
        stream.unwind(frame_address(SP, depths.first_step));
    }
    // Each register holds the caller's value until the last is saved, so one row of rules serves.
    pushed(frame, &depths).for_each(|(register, depth)| save(stream, register, depths.height(depth)));
    pushed(frame, &depths).for_each(|(register, depth)| stream.unwind(saved_at(register, depth)));
    if frame.has_frame_pointer {
        pseudo::add_constant(stream, S0, SP, depths.height(depths.record));
    }
    if depths.rely_on_frame_pointer(frame) {
        stream.unwind(frame_address(S0, depths.record));
    }
    save_argument_registers(stream, &depths);
    if depths.first_step < depths.total {
        pseudo::add_constant(stream, SCRATCH, SP, -i64::from(depths.total - depths.first_step));
        let rule = |register| (!frame.has_frame_pointer).then(|| frame_address(register, depths.total));
        rule(SCRATCH).into_iter().for_each(|rule| stream.unwind(rule));
        pseudo::lower_stack_pointer(stream, SCRATCH);
        rule(SP).into_iter().for_each(|rule| stream.unwind(rule));
    }
}

/// A variadic function saves the registers that its fixed parameters leave. No variable argument is in a float one.
fn save_argument_registers(stream: &mut Stream<Rv64>, depths: &Depths) {
    for (&register, depth) in INT_ARGUMENTS.iter().rev().zip((8..=depths.arguments).step_by(8)) {
        save(stream, register, depths.height(depth));
    }
}

pub fn epilogue(stream: &mut Stream<Rv64>, frame: &Frame) {
    let depths = Depths::of(frame);
    if depths.rely_on_frame_pointer(frame) {
        pseudo::add_constant(stream, SP, S0, -depths.height(depths.record));
        stream.unwind(frame_address(SP, depths.first_step));
    } else if depths.first_step < depths.total {
        let size = i64::from(depths.total - depths.first_step);
        pseudo::add_constant(stream, SP, SP, size);
        stream.unwind(frame_address(SP, depths.first_step));
    }
    for (register, depth) in pushed(frame, &depths) {
        let load = moves::load_op(whole_type(register));
        stream.inst(Inst::immediate(load, register, SP, depths.height(depth)));
    }
    if depths.first_step > 0 {
        pseudo::add_constant(stream, SP, SP, depths.height(0));
        stream.unwind(UNWIND_AT_ENTRY[0]);
    }
    // There is no red zone, so a signal may overwrite what was saved.
    pushed(frame, &depths)
        .for_each(|(register, _)| stream.unwind(Unwind::Restored { register: dwarf_number(register) }));
}

pub fn rules(frame: &Frame, mut add: impl FnMut(Unwind)) {
    let depths = Depths::of(frame);
    let (base, depth) = if depths.rely_on_frame_pointer(frame) { (S0, depths.record) } else { (SP, depths.total) };
    add(frame_address(base, depth));
    pushed(frame, &depths).for_each(|(register, depth)| add(saved_at(register, depth)));
}

/// The base and the offset of a byte of a frame object. `sp` is the better base, since it has compressed forms.
#[inline]
pub fn address(frame: &Frame, object: FrameObject, offset: i64) -> (Register, i64) {
    let depths = Depths::of(frame);
    let depth = match frame.position(object) {
        FramePosition::AboveStackPointer(height) => return (SP, offset + i64::from(height)),
        // With nothing to reach the top of a large frame from, its locals are upside down.
        FramePosition::BelowLocalsTop(_) if !frame.has_frame_pointer && depths.first_step < depths.total => {
            return (SP, offset + i64::from(frame.outgoing_size + frame.height(object)));
        }
        FramePosition::BelowLocalsTop(depth) => i64::from(depths.locals_top + depth) - offset,
        FramePosition::Incoming => -offset,
    };
    let height = i64::from(depths.total) - depth;
    if frame.has_frame_pointer && (frame.is_dynamic() || !is_small(height)) {
        (S0, i64::from(depths.record) - depth)
    } else {
        (SP, height)
    }
}

/// The distance of one of the locals from the canonical frame address.
pub fn offset(frame: &Frame, object: FrameObject) -> i32 {
    let (depths, (base, offset)) = (Depths::of(frame), address(frame, object, 0));
    (offset - i64::from(if base == SP { depths.total } else { depths.record })) as i32
}
