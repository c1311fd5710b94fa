//! The patterns that improve a block once its registers are known.

use crate::X64;
use crate::instructions::{Address, Base, Condition, FlagUse, Format, Inst, Op, Rm, Shape, Size};
use crate::registers::{FLOAT_ARGUMENTS, INT_ARGUMENTS, R10, RAX, RSP};
use tinsmith_machine::frame::FrameObject;
use tinsmith_machine::peephole::{Footprint, Inspect, Pattern, repeated_comparison};
use tinsmith_machine::{Register, RegisterSet};

type Window<'a> = tinsmith_machine::peephole::Window<'a, Inst>;

const COMPARISONS: &[u16] = &[Op::Cmp as u16, Op::Test as u16, Op::Ucomiss as u16, Op::Ucomisd as u16];

pub const PATTERNS: &[Pattern<Inst>] = &[
    Pattern { name: "repeated-comparison", opcodes: COMPARISONS, apply: repeated_comparison },
    Pattern { name: "forward-result", opcodes: &[Op::Mov as u16], apply: forward_result },
    Pattern { name: "add-in-place", opcodes: &[Op::Lea as u16], apply: add_in_place },
    Pattern { name: "clear-by-xor", opcodes: &[Op::Mov as u16], apply: clear_by_xor },
    Pattern { name: "drop-test", opcodes: &[Op::Test as u16], apply: drop_test },
    Pattern { name: "update-spilled", opcodes: &[Op::Mov as u16], apply: update_spilled },
];

/// `lea a, [b + c]; mov d, a` → `lea d, [b + c]`
fn forward_result(window: &mut Window<'_>) -> Option<()> {
    let Inst { size: Size::Quad, shape: Shape::RegRm, reg: to, rm: Rm::Register(from), .. } = window.current() else {
        return None;
    };
    let maker = window.before(1).filter(|maker| only_writes_reg(maker) && maker.reg == from)?;
    window.is_dead(from).then(|| window.replace_before(1, Inst { reg: to, ..maker }).remove())?
}

/// `lea a, [a + b]` → `add a, b`
fn add_in_place(window: &mut Window<'_>) -> Option<()> {
    let lea = window.current();
    let add = as_addition(&lea, lea.reg)?;
    window.are_flags_dead().then(|| window.replace(add))?
}

/// The `add` to `register` that gives what a `lea` does.
#[inline]
fn as_addition(lea: &Inst, register: Register) -> Option<Inst> {
    let Rm::Memory(Address { base: Base::Register(base), index, scale: 0, offset }) = lea.rm else { return None };
    match (index, offset) {
        (None, _) if base == register => Some(Inst::rm_immediate(Op::Add, lea.size, base, offset.into())),
        (Some(index), 0) if base == register => Some(Inst::reg_rm(Op::Add, lea.size, base, index)),
        (Some(index), 0) if index == register => Some(Inst::reg_rm(Op::Add, lea.size, index, base)),
        _ => None,
    }
}

/// `mov a, 0` → `xor a, a`
fn clear_by_xor(window: &mut Window<'_>) -> Option<()> {
    let Inst { shape: Shape::RmImmediate, rm: Rm::Register(register), immediate: 0, .. } = window.current() else {
        return None;
    };
    window.are_flags_dead().then(|| window.replace(Inst::reg_rm(Op::Xor, Size::Long, register, register)))?
}

/// `sub a, b; test a, a; je` → `sub a, b; je`
fn drop_test(window: &mut Window<'_>) -> Option<()> {
    let (test, previous) = (window.current(), window.before(1)?);
    let is_self_test = test.shape == Shape::RmReg && test.rm == test.reg.into();
    let is_reported =
        previous.op.row().flags == FlagUse::Reports && previous.size == test.size && destination(&previous) == test.rm;
    let is_by_result = |reader: &Inst| {
        matches!(reader.condition, Condition::Equal | Condition::NotEqual | Condition::Sign | Condition::NoSign)
    };
    (is_self_test && is_reported && window.are_flags_tested_only_by(is_by_result)).then(|| window.remove())?
}

/// `mov a, [slot]; add a, b; mov [slot], a` → `add [slot], b`
///
/// Only in 64 bits, since an operation on fewer would not clear the rest of the slot.
fn update_spilled(window: &mut Window<'_>) -> Option<()> {
    let spill @ Inst { shape: Shape::RmReg, rm: Rm::Memory(slot), .. } = window.current() else { return None };
    let is_spill = matches!(slot.base, Base::Frame(FrameObject::Spill(_)));
    let reload = window.before(2).filter(|it| is_spill && *it == Inst::reg_rm(Op::Mov, Size::Quad, it.reg, slot))?;
    let change =
        window.before(1).filter(|change| change.size == Size::Quad && destination(change) == spill.reg.into())?;
    let change =
        if change.op == Op::Lea && window.are_flags_dead() { as_addition(&change, reload.reg)? } else { change };
    let update = match (change.shape, change.rm) {
        (Shape::RmImmediate, _) => Inst { rm: slot.into(), ..change },
        (Shape::RegRm, Rm::Register(other)) if other != reload.reg => Inst::rm_reg(change.op, Size::Quad, slot, other),
        _ => return None,
    };
    let is_update = matches!(change.op, Op::Add | Op::Sub | Op::And | Op::Or | Op::Xor)
        && destination(&change) == reload.reg.into();
    (is_update && window.is_dead(reload.reg) && window.is_dead(spill.reg))
        .then(|| window.remove_before(1).remove_before(1).replace(update))?
}

#[inline]
fn destination(inst: &Inst) -> Rm {
    if matches!(inst.shape, Shape::RegRm | Shape::RegRmImmediate) { inst.reg.into() } else { inst.rm }
}

/// Whether an instruction fills all of `reg` without reading it.
#[inline]
fn only_writes_reg(inst: &Inst) -> bool {
    let is_plain = inst.op == Op::Lea
        || matches!(inst.op.row().format, Format::Move | Format::Extend { .. } | Format::MultiplyImmediate);
    is_plain && matches!(inst.shape, Shape::RegRm | Shape::RegRmImmediate) && inst.size >= Size::Long
}

impl Inspect for Inst {
    fn footprint(&self) -> Footprint {
        let (reg, is_in_memory) = (RegisterSet::from(self.reg), matches!(self.rm, Rm::Memory(_)) && self.op != Op::Lea);
        let rm: RegisterSet = match self.rm {
            Rm::Register(register) => register.into(),
            Rm::Memory(Address { base: Base::Register(base) | Base::ThreadOffset(_, base), index, .. }) => {
                index.into_iter().chain([base]).collect()
            }
            Rm::Memory(address) => address.index.into_iter().collect(),
        };
        let reading = |reads| Footprint { reads, reads_memory: is_in_memory, ..Footprint::default() };
        let operands = if matches!(self.shape, Shape::RegRm | Shape::RmReg) { reg | rm } else { rm };
        let changing = |reads| match destination(self) {
            Rm::Register(register) => Footprint { writes: register.into(), ..reading(reads) },
            Rm::Memory(_) => Footprint { writes_memory: true, ..reading(reads) },
        };
        let is_whole = self.size >= Size::Long && !is_in_memory;
        match (self.op, self.op.row().format, self.shape) {
            (Op::Call | Op::CallIndirect, ..) => {
                let arguments = RegisterSet::of(&INT_ARGUMENTS) | RegisterSet::of(&FLOAT_ARGUMENTS);
                Footprint::of_call::<X64>(arguments | RAX | R10 | RSP | rm)
            }
            (Op::Branch | Op::Nothing, ..) => Footprint::default(),
            (Op::Cmp | Op::Test | Op::Bt | Op::Ucomiss | Op::Ucomisd, ..) => reading(operands),
            _ if self.is_vex && self.op.extra_position() == Some(0) => {
                Footprint { writes: self.extra.into(), ..reading(rm) }
            }
            (_, Format::Extended(_), _) => changing(reg | rm | self.extra),
            _ if self.is_vex => changing(reg | rm | self.extra),
            (Op::SetWhole, ..) => Footprint { writes: reg, ..Footprint::default() },
            (Op::Mov, _, Shape::RmImmediate) if is_whole => changing(RegisterSet::EMPTY),
            _ if only_writes_reg(self) => changing(rm),
            // These have operands that they do not name.
            (_, Format::Pseudo | Format::Atomic { .. }, _) | (_, _, Shape::Nothing | Shape::Rm) => Footprint::ANYTHING,
            _ => changing(operands),
        }
    }

    #[inline]
    fn reads_flags(&self) -> bool {
        matches!(self.op.row().flags, FlagUse::Reads | FlagUse::Updates)
    }

    #[inline]
    fn writes_flags(&self) -> bool {
        matches!(self.op.row().flags, FlagUse::Destroys | FlagUse::Reports | FlagUse::Updates)
    }
}
