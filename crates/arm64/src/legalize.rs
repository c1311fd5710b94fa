//! Expands the operations that AArch64 lacks. It has the unsigned conversions that x86-64 does not.

use crate::abi::va_list;
use tinsmith_ir::{Editor, Node, Opcode, Type, Value};
use tinsmith_machine::legalize::variadic;

#[inline]
pub fn expand(editor: &mut Editor<'_>, node: Node) -> Option<Value> {
    (node.op == Opcode::VaArg).then(|| next_argument(editor, node.first(), node.ty))
}

fn next_argument(editor: &mut Editor<'_>, list: Value, ty: Type) -> Value {
    let (offset_field, base_field, step) = match ty.is_float() {
        true => (va_list::FLOAT_OFFSET, va_list::FLOATS_TOP, va_list::FLOAT_STEP),
        false => (va_list::INT_OFFSET, va_list::INTS_TOP, va_list::INT_STEP),
    };
    let fields = variadic::Fields { offset_field, base_field, stack_field: va_list::STACK_AREA, step, end: 0 };
    variadic::next_argument(editor, list, ty, fields)
}
