//! Operations on `i8` and `i16`, for targets whose registers leave a narrow integer's upper bits unspecified.

use tinsmith_ir::{Editor, Node, Opcode, Type, Value};

/// Does an `i8` or `i16` operation in 32 bits, where the upper bits matter.
#[inline]
pub fn widen(editor: &mut Editor<'_>, node: Node) -> Option<Value> {
    if !matches!(node.ty, Type::I8 | Type::I16) {
        return None;
    }
    let extension = match node.op {
        Opcode::Sdiv | Opcode::Srem | Opcode::Sshr | Opcode::Smulhi => Opcode::Sext,
        Opcode::Udiv | Opcode::Urem | Opcode::Ushr | Opcode::Umulhi => Opcode::Zext,
        Opcode::Shl | Opcode::Rotl | Opcode::Rotr | Opcode::Bswap => Opcode::Zext,
        Opcode::Clz | Opcode::Ctz | Opcode::Popcnt => Opcode::Zext,
        _ => return None,
    };
    let width = u64::from(node.ty.bits());
    let left = editor.convert(node.first(), Type::I32, extension);
    let count = |editor: &mut Editor<'_>| match editor.function.as_int(node.second()) {
        Some(count) => editor.function.constant(Type::I32, count % width),
        None => editor.binary_constant(Opcode::And, node.second(), width - 1),
    };
    let wide = match node.op {
        Opcode::Shl | Opcode::Ushr | Opcode::Sshr => {
            let count = count(editor);
            editor.binary(node.op, left, count)
        }
        Opcode::Rotl | Opcode::Rotr => {
            // With the value repeated in all 32 bits, any rotation of the whole rotates each copy.
            let repeated = editor.binary_constant(Opcode::Imul, left, Type::I32.mask() / node.ty.mask());
            editor.binary(node.op, repeated, node.second())
        }
        Opcode::Bswap => {
            let swapped = editor.unary(Opcode::Bswap, Type::I32, left);
            editor.binary_constant(Opcode::Ushr, swapped, 32 - width)
        }
        Opcode::Clz => {
            let count = editor.unary(Opcode::Clz, Type::I32, left);
            editor.binary_constant(Opcode::Isub, count, 32 - width)
        }
        Opcode::Ctz => {
            let bounded = editor.binary_constant(Opcode::Or, left, 1 << width);
            editor.unary(Opcode::Ctz, Type::I32, bounded)
        }
        Opcode::Popcnt => editor.unary(Opcode::Popcnt, Type::I32, left),
        Opcode::Smulhi | Opcode::Umulhi => {
            let right = editor.convert(node.second(), Type::I32, extension);
            let product = editor.binary(Opcode::Imul, left, right);
            editor.binary_constant(Opcode::Ushr, product, width)
        }
        _ => {
            let right = editor.convert(node.second(), Type::I32, extension);
            editor.binary(node.op, left, right)
        }
    };
    Some(editor.unary(Opcode::Trunc, node.ty, wide))
}
