//! Improves a block once its registers are known.

use crate::instructions::{Base, Format, Inst, Op};
use tinsmith_machine::body::Located;

pub fn run(block: &mut [Located<Inst>]) {
    for index in 1..block.len() {
        if let Some(load) = load_from_address(&block[index - 1].inst, &block[index].inst) {
            (block[index - 1].inst, block[index].inst) = (Inst::plain(Op::Nothing), load);
        }
    }
}

/// `lla a, symbol; ld a, 8(a)` → `ld a, symbol+8`
fn load_from_address(address: &Inst, load: &Inst) -> Option<Inst> {
    let is_load = load.op.row().format == Format::Load && load.base == Base::Register;
    let is_address = address.op == Op::Addi && matches!(address.base, Base::Symbol(_) | Base::Frame(_));
    let is_near = i16::try_from(load.immediate).is_ok();
    (is_load && is_address && is_near && load.rs1 == address.rd && load.rd == address.rd)
        .then(|| load.at(address.base, address.immediate + load.immediate))
}
