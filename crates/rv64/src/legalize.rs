//! Expands the operations that RV64GC lacks.

use crate::abi::va_list;
use tinsmith_expand::variadic;
use tinsmith_ir::{Editor, Node, Opcode, Type, Value};

#[inline]
pub fn expand(editor: &mut Editor<'_>, node: Node) -> Option<Value> {
    match node.op {
        Opcode::VaArg => Some(next_argument(editor, node.first(), node.ty)),
        Opcode::VaArgPair => Some(next_pair(editor, node.first())),
        _ => None,
    }
}

fn next_argument(editor: &mut Editor<'_>, list: Value, ty: Type) -> Value {
    let address = editor.load(Type::I64, list, 0);
    let advanced = editor.binary_constant(Opcode::Iadd, address, va_list::STEP.into());
    editor.store(list, 0, advanced);
    editor.load(ty, address, 0)
}

fn next_pair(editor: &mut Editor<'_>, list: Value) -> Value {
    let next = editor.load(Type::I64, list, 0);
    let address = variadic::align_for_pair(editor, next);
    let advanced = editor.binary_constant(Opcode::Iadd, address, (2 * va_list::STEP).into());
    editor.store(list, 0, advanced);
    address
}
