//! Expands the operations that AArch64 lacks. It has the unsigned conversions that x86-64 does not.

use crate::abi::va_list;
use tinsmith_expand::variadic;
use tinsmith_ir::{Editor, Node, Opcode, Type, Value};

#[inline]
pub fn expand(editor: &mut Editor<'_>, node: Node) -> Option<Value> {
    match node.op {
        Opcode::VaArg => Some(variadic::next_argument(editor, node.first(), node.ty, list_fields(node.ty))),
        Opcode::VaArgPair => Some(variadic::next_pair(editor, node.first(), true, list_fields(Type::I64))),
        _ => None,
    }
}

fn list_fields(ty: Type) -> variadic::Fields {
    let (offset_field, base_field, step) = match ty.is_float() {
        true => (va_list::FLOAT_OFFSET, va_list::FLOATS_TOP, va_list::FLOAT_STEP),
        false => (va_list::INT_OFFSET, va_list::INTS_TOP, va_list::INT_STEP),
    };
    variadic::Fields { offset_field, base_field, stack_field: va_list::STACK_AREA, step, end: 0 }
}
