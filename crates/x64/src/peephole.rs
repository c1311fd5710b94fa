//! Improves a block once its registers are known.

use crate::instructions::{Address, Base, Condition, FlagUse, Inst, Op, Rm, Shape, Size};
use tinsmith_machine::body::Located;

pub fn run(block: &mut [Located<Inst>]) {
    // Walking backward, this is what the next reader of the flags tests, if there is one before they change.
    let mut tested = None;
    for index in (0..block.len()).rev() {
        let previous = index.checked_sub(1).map(|index| block[index].inst);
        let inst = &mut block[index].inst;
        let better = match (inst.op, tested, previous) {
            (Op::Lea, None, _) => add_in_place(inst),
            (Op::Mov, None, _) => clear_by_xor(inst),
            (Op::Test, Some(condition), Some(previous)) => drop_test(&previous, inst, condition),
            _ => None,
        };
        *inst = better.unwrap_or(*inst);
        tested = match inst.op.row().flags {
            FlagUse::Keeps => tested,
            // With two readers, neither may count on being the only one.
            FlagUse::Reads => Some(if tested.is_some() { Condition::Parity } else { inst.condition }),
            FlagUse::Destroys | FlagUse::Reports => None,
        };
    }
}

/// `lea a, [a + b]` → `add a, b`
fn add_in_place(inst: &Inst) -> Option<Inst> {
    let Rm::Memory(Address { base: Base::Register(base), index, scale: 0, offset }) = inst.rm else { return None };
    match (index, offset) {
        (None, _) if base == inst.reg => Some(Inst::rm_immediate(Op::Add, inst.size, base, offset.into())),
        (Some(index), 0) if base == inst.reg => Some(Inst::reg_rm(Op::Add, inst.size, base, index)),
        (Some(index), 0) if index == inst.reg => Some(Inst::reg_rm(Op::Add, inst.size, index, base)),
        _ => None,
    }
}

/// `mov a, 0` → `xor a, a`
fn clear_by_xor(inst: &Inst) -> Option<Inst> {
    let (Shape::RmImmediate, Rm::Register(register), 0) = (inst.shape, inst.rm, inst.immediate) else { return None };
    Some(Inst::reg_rm(Op::Xor, Size::Long, register, register))
}

/// `sub a, b; test a, a; je` → `sub a, b; je`
fn drop_test(previous: &Inst, test: &Inst, condition: Condition) -> Option<Inst> {
    let previous = if previous.op == Op::Lea { &add_in_place(previous)? } else { previous };
    let result = if previous.shape == Shape::RegRm { previous.reg.into() } else { previous.rm };
    let is_self_test = test.shape == Shape::RmReg && test.rm == test.reg.into();
    let is_by_result =
        matches!(condition, Condition::Equal | Condition::NotEqual | Condition::Sign | Condition::NoSign);
    let is_reported = previous.op.row().flags == FlagUse::Reports && previous.size == test.size && result == test.rm;
    (is_self_test && is_by_result && is_reported).then_some(Inst::plain(Op::FlagsAreSet))
}
