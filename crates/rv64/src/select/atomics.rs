//! Atomic instructions, with the fences of the psABI's mapping. Updates of 8 and 16 bits do not come here.

use super::Selector;
use super::memory::store_value;
use super::operands::{ALWAYS_ZERO, Operation, address, by_width, low_bits, read, whole};
use crate::instructions::{ACQUIRE, Inst, Op, RELEASE, field};
use crate::moves;
use tinsmith_ir::{AtomicUpdate, MemoryOrder, Node, Value};
use tinsmith_machine::{Constraint, Role};

pub fn load(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let load = Operation::at(moves::load_op(node.ty), address(selector, node.first(), 0));
    fence_if(selector, node.memory_order() == MemoryOrder::SeqCst, Op::FenceAll);
    load.define(selector, inst);
    fence_if(selector, node.memory_order().acquires(), Op::FenceAcquire);
}

pub fn store(selector: &mut Selector<'_>, node: Node) {
    let memory = address(selector, node.first(), 0);
    fence_if(selector, node.memory_order().releases(), Op::FenceRelease);
    store_value(selector, memory, node.second());
    fence_if(selector, node.memory_order() == MemoryOrder::SeqCst, Op::FenceAll);
}

fn fence_if(selector: &mut Selector<'_>, is_needed: bool, op: Op) {
    if is_needed {
        selector.emit(Inst::plain(op));
    }
}

pub fn update(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let (word, double_word) = match node.atomic_update() {
        AtomicUpdate::Exchange => (Op::AmoswapW, Op::AmoswapD),
        AtomicUpdate::Add | AtomicUpdate::Sub => (Op::AmoaddW, Op::AmoaddD),
        AtomicUpdate::And => (Op::AmoandW, Op::AmoandD),
        AtomicUpdate::Or => (Op::AmoorW, Op::AmoorD),
        AtomicUpdate::Xor => (Op::AmoxorW, Op::AmoxorD),
        AtomicUpdate::Smin => (Op::AmominW, Op::AmominD),
        AtomicUpdate::Smax => (Op::AmomaxW, Op::AmomaxD),
        AtomicUpdate::Umin => (Op::AmominuW, Op::AmominuD),
        AtomicUpdate::Umax => (Op::AmomaxuW, Op::AmomaxuD),
        AtomicUpdate::Nand => unreachable!("`nand` does not reach instruction selection"),
    };
    let (address, mut operand) = (selector.register(node.first()), low_bits(selector, node.second()));
    if node.atomic_update() == AtomicUpdate::Sub {
        operand = Operation::binary(Op::Sub, ALWAYS_ZERO, operand).compute(selector);
    }
    let mut update = Operation::binary(by_width(node.ty, word, double_word), address, operand);
    let order = node.memory_order();
    update.inst.immediate = (i64::from(order.acquires()) * ACQUIRE) | (i64::from(order.releases()) * RELEASE);
    update.define(selector, inst);
}

/// The loop is one instruction here, so that no spill comes between its load and its store.
pub fn compare_exchange(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let (old, address) = (selector.register(inst), selector.register(node.first()));
    let (expected, new) = (whole(selector, node.second()), low_bits(selector, node.third()));
    [(field::RS1, address), (field::RS2, expected), (field::RS3, new)]
        .into_iter()
        .for_each(|(field, register)| read(selector, field, register));
    selector.operand(field::RD, old, Role::EarlyDef, Constraint::Register);
    let op = by_width(node.ty, Op::CompareExchangeLoopW, Op::CompareExchangeLoopD);
    selector.emit(Inst { immediate: node.memory_order() as i64, ..Inst::plain(op) });
}

pub fn fence(selector: &mut Selector<'_>, node: Node) {
    selector.emit(Inst::plain(match node.memory_order() {
        MemoryOrder::Acquire => Op::FenceAcquire,
        MemoryOrder::Release => Op::FenceRelease,
        MemoryOrder::AcqRel => Op::FenceTso,
        _ => Op::FenceAll,
    }));
}
