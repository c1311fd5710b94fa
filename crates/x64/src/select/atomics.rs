//! Atomic instructions. Every load acquires, every store releases, and every locked instruction is a full fence.

use super::Selector;
use super::memory::{store_value, write_register};
use super::operands::{Memory, Source, address, compute, in_place};
use crate::instructions::{Inst, Op, Size, UNCHOSEN, field};
use crate::moves;
use crate::registers::RAX;
use tinsmith_ir::{AtomicUpdate, MemoryOrder, Node, Value};
use tinsmith_machine::{Class, Constraint, Role, Virtual};

pub fn load(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let (result, memory) = (selector.register(inst), address(selector, node.first(), 0));
    compute(selector, moves::load(node.ty, UNCHOSEN, memory.address), result, Source::Memory(memory));
    selector.emit(Inst::plain(Op::Barrier));
}

/// Only a later load can pass a store, which matters to `seq_cst` alone.
pub fn store(selector: &mut Selector<'_>, node: Node) {
    let memory = address(selector, node.first(), 0);
    if node.memory_order() != MemoryOrder::SeqCst {
        return store_value(selector, memory, node.second());
    }
    let (size, value) = (Size::of(selector.function.ty(node.second())), selector.register(node.second()));
    let old = selector.temporary(Class::Int);
    exchange(selector, Op::Xchg, size, memory, [old, value]);
}

pub fn update(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let (update, size) = (node.atomic_update(), Size::of(node.ty));
    let mut operand = selector.register(node.second());
    let op = match update {
        AtomicUpdate::Exchange => Op::Xchg,
        AtomicUpdate::Add | AtomicUpdate::Sub => Op::LockXadd,
        AtomicUpdate::And if !selector.is_wanted(inst) => Op::LockAnd,
        AtomicUpdate::Or if !selector.is_wanted(inst) => Op::LockOr,
        AtomicUpdate::Xor if !selector.is_wanted(inst) => Op::LockXor,
        _ => return update_in_loop(selector, inst, node),
    };
    if update == AtomicUpdate::Sub {
        let negated = selector.temporary(Class::Int);
        in_place(selector, Inst::unary(Op::Neg, Size::in_register(node.ty), UNCHOSEN), field::RM, negated, operand);
        operand = negated;
    }
    let memory = address(selector, node.first(), 0);
    if !matches!(op, Op::Xchg | Op::LockXadd) {
        return write_register(selector, op, size, memory, operand);
    }
    let old = selector.register(inst);
    exchange(selector, op, size, memory, [old, operand]);
}

fn exchange(selector: &mut Selector<'_>, op: Op, size: Size, memory: Memory, [old, operand]: [Virtual; 2]) {
    selector.reads(field::REG, operand);
    let rm = memory.read(selector);
    selector.overwrites_first(old);
    selector.emit(Inst::rm_reg(op, size, rm, UNCHOSEN));
}

fn update_in_loop(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let [old, address, operand] = [inst, node.first(), node.second()].map(|value| selector.register(value));
    let (rm, new) = (Memory::based(address, 0).read(selector), selector.temporary(Class::Int));
    selector.reads(field::EXTRA, operand);
    selector.fixed(RAX, old, Role::EarlyDef);
    selector.operand(field::REG, new, Role::EarlyDef, Constraint::Register);
    let update = Inst::rm_reg(Op::UpdateLoop, Size::of(node.ty), rm, UNCHOSEN);
    selector.emit(Inst { immediate: node.atomic_update() as i64, ..update });
}

pub fn compare_exchange(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let [old, address, expected, new] =
        [inst, node.first(), node.second(), node.third()].map(|value| selector.register(value));
    selector.fixed(RAX, expected, Role::Use);
    selector.reads(field::REG, new);
    let rm = Memory::based(address, 0).read(selector);
    selector.fixed(RAX, old, Role::Def);
    selector.emit(Inst::rm_reg(Op::LockCmpxchg, Size::of(node.ty), rm, UNCHOSEN));
}

pub fn fence(selector: &mut Selector<'_>, node: Node) {
    selector.emit(Inst::plain(if node.memory_order() == MemoryOrder::SeqCst { Op::Mfence } else { Op::Barrier }));
}
