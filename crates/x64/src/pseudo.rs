//! Replaces pseudo-instructions and frame objects by real instructions and addresses.

use crate::instructions::{Address, Base, Condition, Format, Inst, Op, Rm, Size};
use crate::registers::{RDI, RDX, RSP};
use crate::{X64, atomic_loops, frame};
use tinsmith_ir::Symbol;
use tinsmith_machine::Register;
use tinsmith_machine::frame::{Frame, FrameObject, PROBE_INTERVAL, STACK_ALIGNMENT};
use tinsmith_machine::stream::{Label, Stream};

#[inline(always)]
pub fn expand(stream: &mut Stream<X64>, inst: Inst, frame: &Frame) {
    let has_helpers = matches!(inst.op, Op::Cmov | Op::Cvtsi2ss | Op::Cvtsi2sd);
    if has_helpers || matches!(inst.op.row().format, Format::Pseudo) || frame.vector_bytes == 32 {
        sequence(stream, inst, frame);
    } else {
        resolve_frame_object(stream.draft(inst), frame);
    }
}

#[inline]
fn resolve_frame_object(inst: &mut Inst, frame: &Frame) {
    if let Rm::Memory(address) = &mut inst.rm
        && let Base::Frame(object) = address.base
    {
        Address { base: address.base, offset: address.offset, .. } = frame::address(frame, object, address.offset);
    }
}

#[inline(never)]
fn sequence(stream: &mut Stream<X64>, mut inst: Inst, frame: &Frame) {
    resolve_frame_object(&mut inst, frame);
    if frame.vector_bytes == 32 {
        inst = in_one_encoding(inst, frame);
        // Other code may be in the older encoding, which waits for the upper halves unless they are known to be zero.
        let is_to_symbol = matches!(inst.op.row().format, Format::ToSymbol { .. });
        if is_to_symbol || matches!(inst.op, Op::CallIndirect | Op::JumpOut | Op::FindThreadData | Op::Ret) {
            stream.inst(Inst::plain(Op::Vzeroupper));
        }
    }
    let Inst { size, reg, rm, condition, immediate, .. } = inst;
    match inst.op {
        Op::Nothing | Op::Barrier => {}
        Op::UpdateLoop => atomic_loops::update(stream, inst),
        // Writing a byte waits for the register's old value, so that is cleared first, in a way that keeps the flags.
        Op::SetWhole => {
            stream.inst(Inst::rm_immediate(Op::Mov, Size::Long, reg, 0));
            stream.inst(Inst::unary(Op::Set, Size::Byte, reg).when(condition));
        }
        Op::Cmov if condition == Condition::FloatNotEqual => {
            stream.inst(inst.when(Condition::NotEqual));
            stream.inst(inst.when(Condition::Parity));
        }
        Op::FloatCmov => {
            let done = stream.new_label();
            branch(stream, condition.negated(), done);
            stream.inst(in_one_encoding(Inst::reg_rm(Op::Movaps, size, reg, rm), frame));
            stream.place(done);
        }
        Op::FloatMinimum | Op::FloatMaximum => float_extreme(stream, inst, frame),
        Op::UnsignedDivide => {
            stream.inst(Inst::reg_rm(Op::Xor, Size::Long, RDX, RDX));
            stream.inst(Inst::unary(Op::Div, size, rm));
        }
        Op::SignedDivide => {
            stream.inst(Inst::plain(if size == Size::Quad { Op::Cqo } else { Op::Cdq }));
            stream.inst(Inst::unary(Op::Idiv, size, rm));
        }
        Op::FarAddress => {
            stream.inst(Inst::reg_rm(Op::Mov, Size::Quad, reg, rm));
            if immediate != 0 {
                stream.inst(Inst::reg_rm(Op::Lea, Size::Quad, reg, Address::at(Base::Register(reg), immediate as i32)));
            }
        }
        Op::FindThreadData => {
            stream.inst(Inst::plain(Op::TlsArgumentPrefix));
            stream.inst(Inst::reg_rm(Op::Lea, Size::Quad, RDI, rm));
            stream.inst(Inst::plain(Op::TlsCallPrefix));
            stream.inst(Inst::unary(Op::Call, Size::Quad, Address::at(Base::Symbol(Symbol(immediate as u32)), 0)));
        }
        Op::Allocate => allocate(stream, reg, immediate as u32, frame),
        Op::Release => stream.inst(Inst::reg_rm(
            Op::Lea,
            Size::Quad,
            RSP,
            Address::at(Base::Register(reg), -(frame.outgoing_size as i32)),
        )),
        // A conversion into a float register keeps the register's upper half, and so would wait for it.
        Op::Cvtsi2ss | Op::Cvtsi2sd => {
            stream.inst(in_one_encoding(Inst::reg_rm(Op::Xorps, Size::Quad, reg, reg), frame));
            stream.inst(inst);
        }
        _ => stream.inst(inst),
    }
}

/// `minsd` gives its second operand for a NaN and for two zeros, so those cases go other ways.
fn float_extreme(stream: &mut Stream<X64>, inst: Inst, frame: &Frame) {
    let is_minimum = inst.op == Op::FloatMinimum;
    let [compare, add, minimum, maximum] = match inst.size {
        Size::Long => [Op::Ucomiss, Op::Addss, Op::Minss, Op::Maxss],
        _ => [Op::Ucomisd, Op::Addsd, Op::Minsd, Op::Maxsd],
    };
    let with = |op| in_one_encoding(Inst { op, ..inst }, frame);
    let [different, unordered, done] = [(); 3].map(|()| stream.new_label());
    stream.inst(with(compare));
    branch(stream, Condition::NotEqual, different);
    branch(stream, Condition::Parity, unordered);
    stream.inst(with(if is_minimum { Op::Orps } else { Op::Andps }));
    jump(stream, done);
    stream.place(unordered);
    stream.inst(with(add));
    jump(stream, done);
    stream.place(different);
    stream.inst(with(if is_minimum { minimum } else { maximum }));
    stream.place(done);
}

/// A function with 32-byte vectors has only VEX forms, since a change between the two encodings stalls.
fn in_one_encoding(inst: Inst, frame: &Frame) -> Inst {
    if frame.vector_bytes == 32 && inst.op.is_sse() && !inst.is_vex {
        Inst { extra: inst.reg, ..inst.vex() }
    } else {
        inst
    }
}

/// The new memory starts where the outgoing arguments ended, and those move below it.
fn allocate(stream: &mut Stream<X64>, size: Register, alignment: u32, frame: &Frame) {
    let start = frame::address(frame, FrameObject::Allocation, 0);
    stream.inst(Inst::unary(Op::Neg, Size::Quad, size));
    stream.inst(Inst::reg_rm(Op::Lea, Size::Quad, size, Address { index: Some(size), ..start }));
    stream.inst(Inst::rm_immediate(Op::And, Size::Quad, size, -i64::from(alignment.max(frame.outgoing_alignment))));
    if frame.outgoing_size > 0 {
        stream.inst(Inst::rm_immediate(Op::Sub, Size::Quad, size, frame.outgoing_size.into()));
    }
    lower_stack_pointer(stream, size, STACK_ALIGNMENT);
    stream.inst(Inst::reg_rm(Op::Lea, Size::Quad, size, start));
}

/// Moves the stack pointer down to the address in `goal`, rounded down, touching each page on the way.
pub fn lower_stack_pointer(stream: &mut Stream<X64>, goal: Register, alignment: u32) {
    if alignment > STACK_ALIGNMENT {
        stream.inst(Inst::rm_immediate(Op::And, Size::Quad, goal, -i64::from(alignment)));
    }
    let (again, top) = (stream.new_label(), Address::at(Base::Register(RSP), 0));
    stream.place(again);
    stream.inst(Inst::rm_reg(Op::Test, Size::Long, top, goal));
    stream.inst(Inst::rm_immediate(Op::Sub, Size::Quad, RSP, PROBE_INTERVAL.into()));
    stream.inst(Inst::reg_rm(Op::Cmp, Size::Quad, RSP, goal));
    branch(stream, Condition::Above, again);
    stream.inst(Inst::reg_rm(Op::Mov, Size::Quad, RSP, goal));
    stream.inst(Inst::rm_reg(Op::Test, Size::Long, top, goal));
}

pub fn branch(stream: &mut Stream<X64>, condition: Condition, to: Label) {
    let when = |condition| Inst::plain(Op::Branch).when(condition);
    match condition {
        Condition::FloatNotEqual => {
            stream.branch(when(Condition::NotEqual), to);
            stream.branch(when(Condition::Parity), to);
        }
        Condition::FloatEqual => {
            let unordered = stream.new_label();
            stream.branch(when(Condition::Parity), unordered);
            stream.branch(when(Condition::Equal), to);
            stream.place(unordered);
        }
        _ => stream.branch(when(condition), to),
    }
}

pub fn jump(stream: &mut Stream<X64>, to: Label) {
    stream.branch(Inst::plain(Op::Jump), to);
}
