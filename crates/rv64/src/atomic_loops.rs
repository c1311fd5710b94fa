//! The loop of `atomic_cas`, from a reserving load to a conditional store, which may fail.

use crate::instructions::{ACQUIRE, Condition, Inst, Op, RELEASE};
use crate::registers::{SCRATCH, ZERO};
use crate::{Rv64, pseudo};
use tinsmith_ir::MemoryOrder;
use tinsmith_machine::stream::Stream;

pub fn compare_exchange(stream: &mut Stream<Rv64>, inst: Inst) {
    let Inst { rd: old, rs1: address, rs2: expected, rs3: new, .. } = inst;
    let (order, again, done) = (MemoryOrder::ALL[inst.immediate as usize], stream.new_label(), stream.new_label());
    let (load, store) = if inst.op == Op::CompareExchangeLoopW { (Op::LrW, Op::ScW) } else { (Op::LrD, Op::ScD) };
    let load_bits =
        if order == MemoryOrder::SeqCst { ACQUIRE | RELEASE } else { i64::from(order.acquires()) * ACQUIRE };
    stream.place(again);
    stream.inst(Inst::immediate(load, old, address, load_bits));
    pseudo::branch(stream, Condition::NotEqual, [old, expected], done);
    stream.inst(Inst {
        immediate: i64::from(order.releases()) * RELEASE,
        ..Inst::registers(store, SCRATCH, address, new)
    });
    pseudo::branch(stream, Condition::NotEqual, [SCRATCH, ZERO], again);
    stream.place(done);
}
