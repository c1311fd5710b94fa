//! Expands the operations that x86-64 lacks.

use crate::abi::va_list;
use tinsmith_expand::variadic;
use tinsmith_ir::{Editor, IntCondition, Node, Opcode, Type, Value, eval};

#[inline]
pub fn expand(editor: &mut Editor<'_>, node: Node) -> Option<Value> {
    match node.op {
        Opcode::FloatToUint if node.ty.is_int() => Some(float_to_unsigned(editor, node.first(), node.ty)),
        Opcode::UintToFloat => Some(unsigned_to_float(editor, node.first(), node.ty)),
        Opcode::VaArg => Some(variadic::next_argument(editor, node.first(), node.ty, list_fields(node.ty))),
        Opcode::VaArgPair => Some(variadic::next_pair(editor, node.first(), false, list_fields(Type::I64))),
        _ => None,
    }
}

/// The signed conversion gives just the sign bit for what is out of its range, which then selects `x - 2^63`.
fn float_to_unsigned(editor: &mut Editor<'_>, float: Value, ty: Type) -> Value {
    let small = editor.unary(Opcode::FloatToSint, Type::I64, float);
    if ty == Type::I32 {
        return editor.unary(Opcode::Trunc, ty, small);
    }
    let limit = eval::float_bits(editor.function.ty(float), Type::I64.sign_bit() as f64);
    let reduced = editor.binary_constant(Opcode::Fsub, float, limit);
    let large = editor.unary(Opcode::FloatToSint, Type::I64, reduced);
    let is_large = editor.binary_constant(Opcode::Sshr, small, 63);
    let low_bits = editor.binary(Opcode::And, large, is_large);
    editor.binary(Opcode::Or, small, low_bits)
}

/// A number with its top bit set is halved, keeping its lowest bit for the rounding, and the float is doubled.
fn unsigned_to_float(editor: &mut Editor<'_>, int: Value, ty: Type) -> Value {
    if editor.function.ty(int) == Type::I32 {
        let wide = editor.unary(Opcode::Zext, Type::I64, int);
        return editor.unary(Opcode::SintToFloat, ty, wide);
    }
    let half = editor.binary_constant(Opcode::Ushr, int, 1);
    let lowest = editor.binary_constant(Opcode::And, int, 1);
    let half = editor.binary(Opcode::Or, half, lowest);
    let is_large = editor.compare_constant(IntCondition::Slt, int, 0);
    let in_range = editor.select(is_large, half, int);
    let float = editor.unary(Opcode::SintToFloat, ty, in_range);
    let doubled = editor.binary(Opcode::Fadd, float, float);
    editor.select(is_large, doubled, float)
}

fn list_fields(ty: Type) -> variadic::Fields {
    let (offset_field, step, end) = match ty.is_float() {
        true => (va_list::FLOAT_OFFSET, va_list::FLOAT_STEP, va_list::FLOATS_END),
        false => (va_list::INT_OFFSET, va_list::INT_STEP, va_list::INTS_END),
    };
    let (base_field, stack_field) = (va_list::SAVE_AREA, va_list::STACK_AREA);
    variadic::Fields { offset_field, base_field, stack_field, step, end }
}
