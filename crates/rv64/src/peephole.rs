//! The patterns that improve a block once its registers are known. RISC-V has no flags, pairs or stepping accesses.

use crate::instructions::{Base, Inst, Op};
use tinsmith_machine::peephole::Pattern;

type Window<'a> = tinsmith_machine::peephole::Window<'a, Inst>;

const LOADS: &[u8] =
    &[Op::Lb as u8, Op::Lh as u8, Op::Lw as u8, Op::Ld as u8, Op::Lbu as u8, Op::Lhu as u8, Op::Lwu as u8];

pub const PATTERNS: &[Pattern<Inst>] =
    &[Pattern { name: "load-from-address", opcodes: LOADS, apply: load_from_address }];

/// `lla a, symbol; ld a, 8(a)` → `ld a, symbol+8`
fn load_from_address(window: &mut Window<'_>) -> Option<()> {
    let (address, load) = (window.before(1)?, window.current());
    let is_load = load.base == Base::Register;
    let is_address = address.op == Op::Addi && matches!(address.base, Base::Symbol(_) | Base::Frame(_));
    let is_near = i16::try_from(load.immediate).is_ok();
    (is_load && is_address && is_near && load.rs1 == address.rd && load.rd == address.rd)
        .then(|| window.remove_before(1).replace(load.at(address.base, address.immediate + load.immediate)))?
}
