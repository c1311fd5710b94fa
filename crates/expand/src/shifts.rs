//! Rotations and byte swaps as shifts, for a target that has no instruction for them.

use tinsmith_ir::{Editor, Node, Opcode, Value};

/// `rotl x, n` → `(x << n) | (x >> -n)`, since counts are taken modulo the width.
pub fn rotate(editor: &mut Editor<'_>, node: Node) -> Value {
    let (value, count) = (node.first(), node.second());
    let count_type = editor.function.ty(count);
    let opposite = match editor.function.as_int(count) {
        Some(count) => editor.function.constant(count_type, count.wrapping_neg() % u64::from(node.ty.lane().bits())),
        None => editor.unary(Opcode::Ineg, count_type, count),
    };
    let (left, right) = if node.op == Opcode::Rotl { (count, opposite) } else { (opposite, count) };
    let (high, low) = (editor.binary(Opcode::Shl, value, left), editor.binary(Opcode::Ushr, value, right));
    editor.binary(Opcode::Or, high, low)
}

/// Exchanges neighbouring bytes, then neighbouring pairs, and so on up to the two halves.
pub fn swap_bytes(editor: &mut Editor<'_>, mut value: Value) -> Value {
    let ty = editor.function.ty(value);
    let half = u64::from(ty.bits() / 2);
    for width in [8, 16, 32].into_iter().filter(|&width| width <= half) {
        let even_groups = ty.mask() / ((1 << width) + 1);
        let keep_even = |editor: &mut Editor<'_>, value| match width < half {
            true => editor.binary_constant(Opcode::And, value, even_groups),
            false => value,
        };
        let even = keep_even(editor, value);
        let raised = editor.binary_constant(Opcode::Shl, even, width);
        let odd = editor.binary_constant(Opcode::Ushr, value, width);
        let lowered = keep_even(editor, odd);
        value = editor.binary(Opcode::Or, raised, lowered);
    }
    value
}
