//! The loops of atomic updates, from an exclusive load to an exclusive store, which may fail.

use crate::instructions::{Condition, Extension, Inst, Op, Size, Tail};
use crate::registers::{SCRATCH, SECOND_SCRATCH, ZERO};
use crate::{Arm64, pseudo};
use tinsmith_ir::{AtomicUpdate, Opcode, Type};
use tinsmith_machine::Register;
use tinsmith_machine::stream::Stream;

/// Expands `UpdateLoop` or `CompareExchangeLoop`.
pub fn update(stream: &mut Stream<Arm64>, inst: Inst) {
    let Tail::Atomic { ty, update, order } = inst.tail else { unreachable!("{inst:?} is not atomic") };
    let [old, address, operand, replacement] = inst.registers;
    let (again, done, status) = (stream.new_label(), stream.new_label(), SECOND_SCRATCH);
    stream.place(again);
    stream.inst(Inst::ordered(if order.acquires() { Op::Ldaxr } else { Op::Ldxr }, ty).on([old, address]));
    let new = if inst.op == Op::CompareExchangeLoop {
        compare(stream, ty, false, [old, operand]);
        pseudo::branch(stream, Inst::plain(Op::Branch).when(Condition::NotEqual), done);
        replacement
    } else {
        updated(stream, update, ty, [old, operand])
    };
    stream.inst(Inst::ordered(if order.releases() { Op::Stlxr } else { Op::Stxr }, ty).on([new, address, status]));
    pseudo::branch(stream, Inst::new(Op::Cbnz, Size::Word, Tail::None).on([status]), again);
    stream.place(done);
}

/// Gives the register with what is to be written.
fn updated(stream: &mut Stream<Arm64>, update: AtomicUpdate, ty: Type, [old, operand]: [Register; 2]) -> Register {
    let Some(opcode) = update.opcode() else { return operand };
    let with_register = |op| Inst::new(op, Size::of(ty), Tail::REGISTER);
    let step = match (opcode, opcode.chooses_by()) {
        (_, Some(condition)) => {
            compare(stream, ty, matches!(opcode, Opcode::Smin | Opcode::Smax), [old, operand]);
            Inst::new(Op::Csel, Size::of(ty), Tail::None).when(Condition::of(condition))
        }
        (Opcode::Iadd, _) => with_register(Op::Add),
        (Opcode::Isub, _) => with_register(Op::Sub),
        (Opcode::And, _) => with_register(Op::And),
        (Opcode::Or, _) => with_register(Op::Orr),
        _ => with_register(Op::Eor),
    };
    stream.inst(step.on([SCRATCH, old, operand]));
    if update == AtomicUpdate::Nand {
        stream.inst(with_register(Op::Mvn).on([SCRATCH, ZERO, SCRATCH]));
    }
    SCRATCH
}

/// A narrow `old` has zeros above it, and a narrow `operand` anything.
fn compare(stream: &mut Stream<Arm64>, ty: Type, is_signed: bool, [mut old, operand]: [Register; 2]) {
    let is_narrow = ty.bytes() < 4;
    if is_narrow && is_signed {
        stream.inst(
            Inst::new(if ty == Type::I8 { Op::Sxtb } else { Op::Sxth }, Size::Word, Tail::None).on([SCRATCH, old]),
        );
        old = SCRATCH;
    }
    let tail = if is_narrow { Tail::Extended(Extension { from: ty, is_signed }, 0) } else { Tail::REGISTER };
    stream.inst(Inst::new(Op::Cmp, Size::of(ty), tail).on([ZERO, old, operand]));
}
