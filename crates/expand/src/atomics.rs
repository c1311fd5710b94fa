//! Does an atomic update in a loop around an `atomic_cas` of 32 or 64 bits, for a target that has no other way.
//!
//! An `i8` or an `i16` is changed within the aligned 32 bits that hold it.

use crate::blocks::Detour;
use tinsmith_ir::Opcode::{And, AtomicCas, AtomicLoad, Shl, Ushr, Xor, Zext};
use tinsmith_ir::{AtomicUpdate, Editor, Function, IntCondition, MemoryOrder, Node, Type, Value};

/// Expands an `atomic_rmw` or a narrow `atomic_cas`, and splits its block.
pub fn by_compare_exchange(function: &mut Function, inst: Value) {
    let (node, order) = (function[inst], function[inst].memory_order());
    let word = if node.ty == Type::I64 { Type::I64 } else { Type::I32 };
    let detour = Detour::replacing(function, inst);
    let editor = &mut detour.editor(function, detour.start);
    let (mut address, mut shift) = (node.first(), None);
    if node.ty != word {
        let offset = editor.binary_constant(And, address, 3);
        (address, shift) = (editor.binary_constant(And, address, !3), Some(editor.binary_constant(Shl, offset, 3)));
    }
    // A comparison can fail at once, and this load is then all that happens.
    let first_order = match order {
        _ if node.op != AtomicCas || !order.acquires() => MemoryOrder::Relaxed,
        MemoryOrder::SeqCst => order,
        _ => MemoryOrder::Acquire,
    };
    let first = editor.insert(Node::atomic(AtomicLoad, word, first_order, &[address]));

    let again = detour.new_block(function);
    let expected = function.add_param(again, word);
    detour.jump(function, detour.start, again, &[first]);
    let editor = &mut detour.editor(function, again);
    let lowered = shift.map_or(expected, |shift| editor.binary(Ushr, expected, shift));
    let old = editor.convert(lowered, node.ty, Zext);
    let (attempt, mut new) = if node.op == AtomicCas {
        let (is_equal, attempt) =
            (editor.insert(Node::icmp(IntCondition::Eq, old, node.second())), detour.new_block(function));
        detour.branch(function, again, is_equal, (attempt, &[]), (detour.rest, &[old]));
        (attempt, node.third())
    } else {
        (again, updated(editor, node.atomic_update(), old, node.second()))
    };

    let editor = &mut detour.editor(function, attempt);
    if let Some(shift) = shift {
        let changes = editor.binary(Xor, old, new);
        let changes = editor.unary(Zext, word, changes);
        let placed = editor.binary(Shl, changes, shift);
        new = editor.binary(Xor, expected, placed);
    }
    let found = editor.insert(Node::atomic(AtomicCas, word, order, &[address, expected, new]));
    let has_failed = editor.insert(Node::icmp(IntCondition::Ne, found, expected));
    detour.branch(function, attempt, has_failed, (again, &[found]), (detour.rest, &[old]));
}

/// What an update writes in place of `old`.
pub fn updated(editor: &mut Editor<'_>, update: AtomicUpdate, old: Value, operand: Value) -> Value {
    let Some(op) = update.opcode() else { return operand };
    let node = Node::binary(op, editor.function.ty(old), old, operand);
    let new = editor.compose(node).unwrap_or_else(|| editor.insert(node));
    if update == AtomicUpdate::Nand { editor.binary_constant(Xor, new, u64::MAX) } else { new }
}
