//! The minimum, the maximum and the magnitude of scalar integers, as a comparison and a `select`.

use tinsmith_ir::{Editor, IntCondition, Node, Opcode, Value};

/// `smin a, b` → `a < b ? a : b`, and `iabs a` → `a < 0 ? -a : a`
pub fn expand(editor: &mut Editor<'_>, node: Node) -> Value {
    let first = node.first();
    let Some(condition) = node.op.chooses_by() else {
        let negated = editor.unary(Opcode::Ineg, node.ty, first);
        let is_negative = editor.compare_constant(IntCondition::Slt, first, 0);
        return editor.select(is_negative, negated, first);
    };
    let is_first = editor.insert(Node::icmp(condition, first, node.second()));
    editor.select(is_first, first, node.second())
}
