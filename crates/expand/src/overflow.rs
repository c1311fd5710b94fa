//! Overflow tests and arithmetic with a carry, for a processor without flags.

use tinsmith_ir::IntCondition::{Ne, Sgt, Slt, Ult};
use tinsmith_ir::Opcode::{self, *};
use tinsmith_ir::{Editor, IntCondition, Node, Type, Value};

/// Expands the overflow test `inst`, and replaces the result that [`pairing`](crate::pairing) has given it, if any.
pub fn test(editor: &mut Editor<'_>, inst: Value) -> Value {
    let node = editor.function[inst];
    let ty = editor.function.ty(node.first());
    let (overflows, result) = match node.op {
        IaddCarries | IsubBorrows => test_with_carry(editor, node),
        SmulOverflows | UmulOverflows if ty == Type::I64 => test_by_high_half(editor, node),
        SaddOverflows | SsubOverflows if ty == Type::I64 => test_by_direction(editor, node),
        UaddOverflows => {
            let sum = editor.binary(Iadd, node.first(), node.second());
            (compare(editor, Ult, sum, node.first()), sum)
        }
        UsubOverflows => {
            (compare(editor, Ult, node.first(), node.second()), editor.binary(Isub, node.first(), node.second()))
        }
        _ => test_in_wider_type(editor, node, ty),
    };
    let paired = editor.function.later_results(inst).next();
    if let Some(paired) = paired {
        editor.function.replace(paired, result);
    }
    overflows
}

/// `iadd_carry` or `isub_borrow`.
pub fn with_carry(editor: &mut Editor<'_>, node: Node) -> Value {
    let (op, carry) = (if node.op == IaddCarry { Iadd } else { Isub }, carry_in(editor, node));
    let partial = editor.binary(op, node.first(), node.second());
    editor.binary(op, partial, carry)
}

fn compare(editor: &mut Editor<'_>, condition: IntCondition, left: Value, right: Value) -> Value {
    editor.insert(Node::icmp(condition, left, right))
}

/// The third operand as 0 or 1, in the type of the others.
fn carry_in(editor: &mut Editor<'_>, node: Node) -> Value {
    let is_flag = |value: Value| editor.function[value].op == Icmp || editor.function[value].op.tested().is_some();
    let carry = editor.function.resolve(node.third());
    let is_boolean = match editor.function.as_op(carry, Or) {
        Some(either) => is_flag(either.first()) && is_flag(either.second()),
        None => is_flag(carry),
    };
    let flag = if is_boolean { carry } else { editor.compare_constant(Ne, carry, 0) };
    editor.convert(flag, editor.function.ty(node.first()), Zext)
}

/// At most one of the two steps wraps.
fn test_with_carry(editor: &mut Editor<'_>, node: Node) -> (Value, Value) {
    let (left, right, carry) = (node.first(), node.second(), carry_in(editor, node));
    let op = if node.op == IaddCarries { Iadd } else { Isub };
    let partial = editor.binary(op, left, right);
    let result = editor.binary(op, partial, carry);
    let steps = if op == Iadd { [(partial, left), (result, partial)] } else { [(left, right), (partial, carry)] };
    let [first, second] = steps.map(|(lower, higher)| compare(editor, Ult, lower, higher));
    (editor.binary(Or, first, second), result)
}

/// A product fits if its high half only extends its low one.
fn test_by_high_half(editor: &mut Editor<'_>, node: Node) -> (Value, Value) {
    let low = editor.binary(Imul, node.first(), node.second());
    let (op, extension) = match node.op {
        SmulOverflows => (Smulhi, editor.binary_constant(Sshr, low, 63)),
        _ => (Umulhi, editor.function.constant(Type::I64, 0)),
    };
    let high = editor.binary(op, node.first(), node.second());
    (compare(editor, Ne, high, extension), low)
}

/// A result that fits is below the first operand exactly when the second moves it down.
fn test_by_direction(editor: &mut Editor<'_>, node: Node) -> (Value, Value) {
    let (left, right, is_sum) = (node.first(), node.second(), node.op == SaddOverflows);
    let result = editor.binary(if is_sum { Iadd } else { Isub }, left, right);
    let overflows = match editor.function.as_signed(right) {
        Some(step) => compare(editor, if (step >= 0) == is_sum { Slt } else { Sgt }, result, left),
        None => {
            let has_fallen = compare(editor, Slt, result, left);
            let should_fall = editor.compare_constant(if is_sum { Slt } else { Sgt }, right, 0);
            compare(editor, Ne, has_fallen, should_fall)
        }
    };
    (overflows, result)
}

/// Computes the exact result, and sees whether cutting it off changes it.
fn test_in_wider_type(editor: &mut Editor<'_>, node: Node, ty: Type) -> (Value, Value) {
    let wide = if ty == Type::I32 { Type::I64 } else { Type::I32 };
    let (op, extension): (Opcode, _) =
        (node.op.tested().expect("the node is a test"), if node.op == UmulOverflows { Zext } else { Sext });
    let [left, right] = [node.first(), node.second()].map(|operand| match editor.function.as_int(operand) {
        Some(bits) => editor.function.constant(wide, if extension == Sext { ty.signed(bits) as u64 } else { bits }),
        None => editor.unary(extension, wide, operand),
    });
    let exact = editor.binary(op, left, right);
    let result = editor.unary(Trunc, ty, exact);
    let extended = editor.unary(extension, wide, result);
    (compare(editor, Ne, exact, extended), result)
}
