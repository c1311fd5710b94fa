//! Drops stores of a symbol's address to a slot that nothing reads, for code that is not optimized.
//!
//! QBE always drops them, and Hare's runtime for RISC-V has one whose symbol is defined nowhere.

use tinsmith_ir::{Flags, Function, IdVec, Opcode, Slot, Value};

/// The slot that an instruction stores to, if it is such a store.
#[inline]
fn written_slot(function: &Function, inst: Value) -> Option<Slot> {
    let store = function.as_op(inst, Opcode::Store).filter(|store| !store.flags.has(Flags::VOLATILE))?;
    function.as_op(store.second(), Opcode::SymbolAddr).and(function.block_of(inst))?;
    Some(function.as_op(store.first(), Opcode::SlotAddr)?.slot())
}

pub(crate) fn drop_stored_symbols(function: &mut Function) {
    let stores: Vec<(Value, Slot)> =
        function.values().filter_map(|inst| Some((inst, written_slot(function, inst)?))).collect();
    if stores.is_empty() || function.has_locals() {
        return;
    }
    let mut is_read = IdVec::filled(function.slots.len(), false);
    for inst in function.blocks().flat_map(|block| function.insts(block)) {
        let mut note =
            |value| function.as_op(value, Opcode::SlotAddr).into_iter().for_each(|it| is_read[it.slot()] = true);
        match function.as_op(inst, Opcode::Store) {
            Some(store) => note(store.second()),
            None => function.for_each_use(inst, note),
        }
    }
    stores.into_iter().filter(|&(_, slot)| !is_read[slot]).for_each(|(store, _)| function.remove(store));
}
