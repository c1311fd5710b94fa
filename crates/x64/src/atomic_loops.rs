//! The loop of an atomic update that has no instruction.

use crate::instructions::{Condition, Inst, Op, Size};
use crate::registers::RAX;
use crate::{X64, pseudo};
use tinsmith_ir::{AtomicUpdate, Opcode};
use tinsmith_machine::stream::Stream;

/// Computes the new value from the old one in `rax`, until memory still holds that.
pub fn update(stream: &mut Stream<X64>, inst: Inst) {
    let Inst { size, reg: new, extra: operand, rm: memory, .. } = inst;
    let (update, whole, again) = (AtomicUpdate::ALL[inst.immediate as usize], size.max(Size::Long), stream.new_label());
    stream.inst(Inst::reg_rm(Op::Mov, size, RAX, memory));
    stream.place(again);
    stream.inst(Inst::reg_rm(Op::Mov, whole, new, operand));
    match (update, update.opcode().and_then(Opcode::chooses_by)) {
        (_, Some(condition)) => {
            stream.inst(Inst::reg_rm(Op::Cmp, size, RAX, operand));
            stream.inst(Inst::reg_rm(Op::Cmov, whole, new, RAX).when(Condition::of(condition)));
        }
        (AtomicUpdate::Or, _) => stream.inst(Inst::reg_rm(Op::Or, whole, new, RAX)),
        (AtomicUpdate::Xor, _) => stream.inst(Inst::reg_rm(Op::Xor, whole, new, RAX)),
        _ => stream.inst(Inst::reg_rm(Op::And, whole, new, RAX)),
    }
    if update == AtomicUpdate::Nand {
        stream.inst(Inst::unary(Op::Not, whole, new));
    }
    stream.inst(Inst::rm_reg(Op::LockCmpxchg, size, memory, new));
    pseudo::branch(stream, Condition::NotEqual, again);
}
