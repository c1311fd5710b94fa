//! Atomic operations as plain ones, for memory that only one thread can reach.

use crate::atomics::updated;
use tinsmith_ir::{Editor, IntCondition, Node, Opcode, Value};

/// Does an atomic access with a `load` and a `store`, and gives its result if it has one. A `fence` becomes nothing.
pub fn expand(editor: &mut Editor<'_>, node: Node) -> Option<Value> {
    let (address, operand) = (node.first(), node.second());
    let old = (node.ty.is_int()).then(|| editor.insert(Node::load(node.ty, address, 0).with_flags(node.flags)));
    let new = match (node.op, old) {
        (Opcode::AtomicStore, _) => operand,
        (Opcode::AtomicCas, Some(old)) => {
            let is_expected = editor.insert(Node::icmp(IntCondition::Eq, old, operand));
            editor.select(is_expected, node.third(), old)
        }
        (Opcode::AtomicRmw, Some(old)) => updated(editor, node.atomic_update(), old, operand),
        _ => return old,
    };
    editor.insert(Node::store(address, 0, new).with_flags(node.flags));
    old
}
