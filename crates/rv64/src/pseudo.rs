//! Replaces pseudo-instructions, frame objects and large offsets by real instructions and addresses.

use crate::instructions::{Base, Condition, Format, Inst, Op, is_small, low_part};
use crate::registers::{SCRATCH, SP, T1, T2, T3, ZERO};
use crate::{Rv64, atomic_loops, frame, moves};
use tinsmith_machine::frame::{Frame, FrameObject, PROBE_INTERVAL, STACK_ALIGNMENT};
use tinsmith_machine::stream::{Label, Stream};
use tinsmith_machine::{Class, Register};

/// The bytes that one round of a copy's loop moves.
pub const COPY_STEP: u32 = 32;
/// A call touches no stack, so caller and callee may each leave only half of the interval untouched.
pub const PROBE_STEP: u32 = PROBE_INTERVAL / 2;

#[inline]
pub fn expand(stream: &mut Stream<Rv64>, mut inst: Inst, frame: &Frame) {
    if let Base::Frame(object) = inst.base {
        (inst.rs1, inst.immediate) = frame::address(frame, object, inst.immediate);
        inst.base = Base::Register;
    }
    let Inst { rd, rs1, rs2, rs3, condition, immediate, .. } = inst;
    match inst.op {
        Op::Nothing => {}
        Op::Constant => constant(stream, rd, immediate),
        // There is no conditional move. Processors turn a branch over one instruction into one.
        Op::MoveIf => {
            let done = stream.new_label();
            branch(stream, condition.negated(), [rs1, rs2], done);
            stream.inst(Inst { immediate, ..moves::copy(rd, rs3) });
            stream.place(done);
        }
        Op::FarAddress => {
            stream.inst(Inst::immediate(Op::Ld, rd, rd, 0).at(inst.base, 0));
            add_constant(stream, rd, rd, immediate);
        }
        Op::CompareExchangeLoopW | Op::CompareExchangeLoopD => atomic_loops::compare_exchange(stream, inst),
        Op::CopyLoop => copy_loop(stream, immediate),
        Op::Allocate => allocate(stream, rd, immediate as u32, frame),
        Op::Release => add_constant(stream, SP, rs1, -i64::from(frame.outgoing_size)),
        Op::Jalr if rd == ZERO => stream.inst(inst),
        _ if inst.base != Base::Register => {
            let has_own_register = inst.op.row().format != Format::Store && rd.class() == Class::Int;
            stream.inst(Inst { rs1: if has_own_register { rd } else { SCRATCH }, ..inst });
        }
        _ => with_any_offset(stream, inst),
    }
}

fn constant(stream: &mut Stream<Rv64>, to: Register, number: i64) {
    let insts = moves::sequence(to, number).expect("any other number is a literal");
    insts.into_iter().for_each(|inst| stream.inst(inst));
}

/// Appends an instruction. If it is a load, a store or an `addi`, its offset may have any size.
#[inline]
fn with_any_offset(stream: &mut Stream<Rv64>, inst: Inst) {
    if is_small(inst.immediate) {
        return stream.inst(inst);
    }
    let step = inst.immediate.clamp(-2048, 2047);
    if is_small(inst.immediate - step) {
        stream.inst(Inst::immediate(Op::Addi, SCRATCH, inst.rs1, step));
        return stream.inst(Inst { rs1: SCRATCH, immediate: inst.immediate - step, ..inst });
    }
    let immediate = low_part(inst.immediate);
    constant(stream, SCRATCH, inst.immediate - immediate);
    if inst.op == Op::Addi && immediate == 0 {
        return stream.inst(Inst::registers(Op::Add, inst.rd, inst.rs1, SCRATCH));
    }
    stream.inst(Inst::registers(Op::Add, SCRATCH, SCRATCH, inst.rs1));
    stream.inst(Inst { rs1: SCRATCH, immediate, ..inst });
}

/// `to = from + offset`, where `from` is not the scratch register.
pub fn add_constant(stream: &mut Stream<Rv64>, to: Register, from: Register, offset: i64) {
    if to != from || offset != 0 {
        with_any_offset(stream, Inst::immediate(Op::Addi, to, from, offset));
    }
}

/// No instruction copies a run of bytes, and a program may have no `memcpy`.
fn copy_loop(stream: &mut Stream<Rv64>, length: i64) {
    let (to, from, end, again) = (T1, T2, T3, stream.new_label());
    add_constant(stream, end, from, length);
    stream.place(again);
    for offset in (0..COPY_STEP.into()).step_by(8) {
        stream.inst(Inst::immediate(Op::Ld, SCRATCH, from, offset));
        stream.inst(Inst::store(Op::Sd, SCRATCH, to, offset));
    }
    add_constant(stream, from, from, COPY_STEP.into());
    add_constant(stream, to, to, COPY_STEP.into());
    branch(stream, Condition::NotEqual, [from, end], again);
}

/// The new memory starts where the outgoing arguments ended, and those move below it.
fn allocate(stream: &mut Stream<Rv64>, size: Register, alignment: u32, frame: &Frame) {
    let (_, height) = frame::address(frame, FrameObject::Allocation, 0);
    stream.inst(Inst::registers(Op::Sub, size, SP, size));
    add_constant(stream, size, size, height);
    let alignment = alignment.max(STACK_ALIGNMENT);
    if is_small(-i64::from(alignment)) {
        stream.inst(Inst::immediate(Op::Andi, size, size, -i64::from(alignment)));
    } else {
        stream.inst(Inst::immediate(Op::Srli, size, size, alignment.ilog2().into()));
        stream.inst(Inst::immediate(Op::Slli, size, size, alignment.ilog2().into()));
    }
    add_constant(stream, size, size, -height);
    lower_stack_pointer(stream, size);
    add_constant(stream, size, size, height);
}

/// Moves the stack pointer down to the address in `goal`, touching each page on the way.
pub fn lower_stack_pointer(stream: &mut Stream<Rv64>, goal: Register) {
    let (again, touch) = (stream.new_label(), Inst::immediate(Op::Lb, ZERO, SP, 0));
    stream.place(again);
    stream.inst(touch);
    add_constant(stream, SP, SP, -i64::from(PROBE_STEP));
    branch(stream, Condition::Below, [goal, SP], again);
    stream.inst(moves::copy(SP, goal));
    stream.inst(touch);
}

pub fn branch(stream: &mut Stream<Rv64>, condition: Condition, [left, right]: [Register; 2], to: Label) {
    stream.branch(Inst::registers(Op::Branch, ZERO, left, right).when(condition), to);
}

pub fn jump(stream: &mut Stream<Rv64>, to: Label) {
    stream.branch(Inst::plain(Op::Jump), to);
}
