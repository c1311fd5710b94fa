//! The patterns that improve a block once its registers are known. RISC-V has no flags, pairs or stepping accesses.

use crate::Rv64;
use crate::instructions::{Base, Format, Inst, Op};
use crate::moves;
use crate::registers::{FLOAT_ARGUMENTS, INT_ARGUMENTS, RA, SP, T5, ZERO};
use tinsmith_machine::RegisterSet;
use tinsmith_machine::peephole::{Footprint, Inspect, Pattern};

type Window<'a> = tinsmith_machine::peephole::Window<'a, Inst>;

const COPIES: &[u16] = &[Op::Addi as u16, Op::FsgnjD as u16];
#[rustfmt::skip]
const ACCESSES: &[u16] = &[
    Op::Lb as u16, Op::Lh as u16, Op::Lw as u16, Op::Ld as u16, Op::Lbu as u16, Op::Lhu as u16, Op::Lwu as u16, Op::Flw as u16,
    Op::Fld as u16, Op::Sb as u16, Op::Sh as u16, Op::Sw as u16, Op::Sd as u16, Op::Fsw as u16, Op::Fsd as u16,
];

pub const PATTERNS: &[Pattern<Inst>] = &[
    Pattern { name: "forward-result", opcodes: COPIES, apply: forward_result },
    Pattern { name: "access-at-address", opcodes: ACCESSES, apply: access_at_address },
];

/// `add a, b, c; mv d, a` → `add d, b, c`
fn forward_result(window: &mut Window<'_>) -> Option<()> {
    let Inst { rd: to, rs1: from, .. } = Some(window.current()).filter(|it| *it == moves::copy(it.rd, it.rs1))?;
    let maker = window.before(1).filter(|maker| maker.rd == from && only_writes_rd(maker))?;
    window.is_dead(from).then(|| window.replace_before(1, Inst { rd: to, ..maker }).remove())?
}

/// `lla a, symbol; ld b, 8(a)` → `ld b, symbol+8`
fn access_at_address(window: &mut Window<'_>) -> Option<()> {
    let (address, access) = (window.before(1)?, window.current());
    let is_address = address.op == Op::Addi && matches!(address.base, Base::Symbol(_) | Base::Frame(_));
    let is_through_it = access.base == Base::Register && access.rs1 == address.rd && access.rs2 != address.rd;
    let merged = Inst { rs1: ZERO, ..access }.at(address.base, address.immediate.checked_add(access.immediate)?);
    let is_near = i16::try_from(access.immediate).is_ok();
    (is_address && is_through_it && is_near && (access.rd == address.rd || window.is_dead(address.rd)))
        .then(|| window.remove_before(1).replace(merged))?
}

/// Whether an instruction sets `rd` without reading it, and could as well set another register.
#[inline]
fn only_writes_rd(inst: &Inst) -> bool {
    inst.rd != ZERO && !matches!(inst.op, Op::Jalr | Op::MoveIf | Op::Allocate)
}

impl Inspect for Inst {
    fn footprint(&self) -> Footprint {
        let (format, zero) = (self.op.row().format, RegisterSet::from(ZERO));
        let (reads, writes) =
            (RegisterSet::of(&[self.rs1, self.rs2, self.rs3]) - zero, RegisterSet::from(self.rd) - zero);
        match self.op {
            Op::Jalr if self.rd == RA => {
                let arguments = RegisterSet::of(&INT_ARGUMENTS) | RegisterSet::of(&FLOAT_ARGUMENTS);
                Footprint::of_call::<Rv64>(arguments | T5 | SP | reads)
            }
            Op::Jalr | Op::Unimp | Op::CopyLoop | Op::Allocate | Op::Release => Footprint::ANYTHING,
            Op::CompareExchangeLoopW | Op::CompareExchangeLoopD => Footprint::ANYTHING,
            _ if matches!(format, Format::Atomic { .. } | Format::Plain) => Footprint::ANYTHING,
            Op::MoveIf => Footprint { reads: reads | writes, writes, ..Footprint::default() },
            _ => Footprint {
                reads,
                writes,
                reads_memory: format == Format::Load,
                writes_memory: format == Format::Store,
            },
        }
    }

    fn reads_flags(&self) -> bool {
        false
    }

    fn writes_flags(&self) -> bool {
        false
    }
}
