//! Atomic instructions. `ldar` never passes an earlier `stlr`, so `seq_cst` needs nothing more than those.

use super::Selector;
use super::memory::{store_value, write_register};
use super::operands::{Memory, address, compute, read, register_or_zero};
use crate::instructions::{Inst, Op, Size, Tail, field};
use crate::moves;
use tinsmith_ir::{Flags, MemoryOrder, Node, Opcode, Value};
use tinsmith_machine::{Constraint, Role};

pub fn load(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let (load, memory) = if node.memory_order() == MemoryOrder::Relaxed {
        (moves::load(node.ty, Tail::None), address(selector, node.first(), 0, None))
    } else {
        let load = Inst::ordered(Op::Ldar, node.ty);
        (load, Memory { tail: load.tail, ..Memory::based(selector.register(node.first()), 0) })
    };
    let result = selector.register(inst);
    compute(selector, Inst { tail: memory.tail, is_volatile: true, ..load }, result, &memory.registers);
}

pub fn store(selector: &mut Selector<'_>, node: Node) {
    if node.memory_order() == MemoryOrder::Relaxed {
        let memory = address(selector, node.first(), 0, None);
        return store_value(selector, memory, node.second(), Flags::VOLATILE);
    }
    let store = Inst::ordered(Op::Stlr, selector.function.ty(node.second()));
    let (base, value) = (selector.register(node.first()), register_or_zero(selector, node.second()));
    write_register(selector, store, Memory { tail: store.tail, ..Memory::based(base, 0) }, value);
}

/// `atomic_rmw` or `atomic_cas`. The loop is one instruction here, so that no spill comes between its load and store.
pub fn update(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let mut inputs = [super::operands::ZERO; 3];
    inputs.iter_mut().zip(node.operands()).for_each(|(input, &value)| *input = selector.register(value));
    let old = selector.register(inst);
    read(selector, &inputs);
    selector.operand(field::D, old, Role::EarlyDef, Constraint::Register);
    let op = if node.op == Opcode::AtomicCas { Op::CompareExchangeLoop } else { Op::UpdateLoop };
    let tail = Tail::Atomic { ty: node.ty, update: node.atomic_update(), order: node.memory_order() };
    selector.emit(Inst::new(op, Size::of(node.ty), tail));
}

pub fn fence(selector: &mut Selector<'_>, node: Node) {
    selector.emit(Inst::plain(if node.memory_order().releases() { Op::DmbAll } else { Op::DmbLoads }));
}
