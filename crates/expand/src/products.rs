//! The high half of a product of scalars, for a target that can only give the low half.

use crate::vectors::multiply_high_signed;
use tinsmith_ir::Opcode::{And, Iadd, Imul, Sext, Smulhi, Trunc, Ushr, Zext};
use tinsmith_ir::{Editor, Node, Type, Value};

/// `smulhi` or `umulhi`: from one product of twice the width, or for `i64` from the four products of the halves.
pub fn high(editor: &mut Editor<'_>, node: Node) -> Value {
    let operands = [node.first(), node.second()];
    if node.ty != Type::I64 {
        let [left, right] =
            operands.map(|each| editor.unary(if node.op == Smulhi { Sext } else { Zext }, Type::I64, each));
        let product = editor.binary(Imul, left, right);
        let high = editor.binary_constant(Ushr, product, node.ty.bits().into());
        return editor.unary(Trunc, node.ty, high);
    }
    if node.op == Smulhi {
        return multiply_high_signed(editor, node);
    }
    let [[left_low, left_high], [right_low, right_high]] = operands.map(|each| halves(editor, each));
    let lowest = editor.binary(Imul, left_low, right_low);
    let carried = editor.binary_constant(Ushr, lowest, 32);
    let first = multiply_and_add(editor, left_high, right_low, carried);
    let [kept, carried] = halves(editor, first);
    let second = multiply_and_add(editor, left_low, right_high, kept);
    let also_carried = editor.binary_constant(Ushr, second, 32);
    let highest = multiply_and_add(editor, left_high, right_high, carried);
    editor.binary(Iadd, highest, also_carried)
}

fn halves(editor: &mut Editor<'_>, value: Value) -> [Value; 2] {
    [editor.binary_constant(And, value, u32::MAX.into()), editor.binary_constant(Ushr, value, 32)]
}

/// With three operands of 32 bits, this cannot overflow.
fn multiply_and_add(editor: &mut Editor<'_>, left: Value, right: Value, addend: Value) -> Value {
    let product = editor.binary(Imul, left, right);
    editor.binary(Iadd, product, addend)
}
