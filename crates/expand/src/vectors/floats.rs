//! Does operations on vectors of floats with simpler ones.

use super::{blend, cast};
use tinsmith_ir::FloatCondition::{self, Gt, Lt, Ordered, Unordered};
use tinsmith_ir::Opcode::*;
use tinsmith_ir::{Editor, Node, Type, Value, eval};

/// In a sum with this number, the low bits of an `f64` are a small integer in two's complement.
const INTEGER_BIAS: f64 = (3u64 << 51) as f64;

/// `sint_to_float` or `uint_to_float` of 64-bit lanes that were widened from 32.
pub fn convert_widened(editor: &mut Editor<'_>, node: Node) -> Option<Value> {
    let is_small = match editor.function[node.first()].op {
        SextLow | SextHigh => node.op == SintToFloat,
        op => matches!(op, ZextLow | ZextHigh),
    };
    (is_small && node.ty.lane() == Type::F64).then(|| {
        let biased = editor.binary_constant(Iadd, node.first(), INTEGER_BIAS.to_bits());
        let biased = cast(editor, biased, Type::F64);
        editor.binary_constant(Fsub, biased, INTEGER_BIAS.to_bits())
    })
}

/// `uint_to_float` on 32-bit lanes. Each half converts exactly, so only their sum is rounded.
pub fn unsigned_to_float(editor: &mut Editor<'_>, node: Node) -> Value {
    let halves = [(Ushr, 16), (And, 0xffff)];
    let [high, low] = halves.map(|(op, bits)| {
        let half = editor.binary_constant(op, node.first(), bits);
        editor.unary(SintToFloat, node.ty, half)
    });
    let high = editor.binary_constant(Fmul, high, eval::float_bits(Type::F32, 65536.0));
    editor.binary(Fadd, high, low)
}

/// `narrow_sat` or `narrow_usat` of doubles that `float_to_sint_sat` has converted, with no 64-bit conversion.
pub fn narrow_converted(editor: &mut Editor<'_>, node: Node) -> Option<Value> {
    let operands =
        [node.first(), node.second()].map(|operand| (operand, editor.function.as_op(operand, FloatToSintSat)));
    let suits = |&(operand, conversion): &(Value, Option<Node>)| {
        conversion.is_some() || editor.function.is_repeated(operand, 0)
    };
    (node.ty.lane() == Type::I32 && operands.iter().all(suits)).then_some(())?;
    let (low, high) = if node.op == NarrowSat { (i32::MIN.into(), i32::MAX.into()) } else { (0.0, u32::MAX.into()) };
    let halves = operands.map(|(zeros, conversion)| {
        let Some(mut floats) = conversion.map(|conversion| conversion.first()) else { return zeros };
        let ty = editor.function.ty(floats);
        // A NaN becomes the lower bound, which for a signed result is not the zero that it needs.
        if node.op == NarrowSat {
            let (is_number, bits) =
                (editor.insert(Node::fcmp_mask(ty, Ordered, floats, floats)), cast(editor, floats, Type::I64));
            let kept = editor.binary(And, bits, is_number);
            floats = cast(editor, kept, Type::F64);
        }
        for (condition, bound) in [(Gt, low), (Lt, high)] {
            let bound = editor.function.constant(ty, f64::to_bits(bound));
            floats = first_if(editor, condition, floats, bound);
        }
        let whole = editor.unary(Ftrunc, ty, floats);
        let biased = editor.binary_constant(Fadd, whole, INTEGER_BIAS.to_bits());
        cast(editor, biased, Type::I64)
    });
    Some(editor.insert(Node::new(Narrow, node.ty, &halves)))
}

/// `fmin` or `fmax`. Choosing in both orders gives both zeros, whose signs are then joined.
pub fn extreme(editor: &mut Editor<'_>, node: Node) -> Value {
    let (a, b, lane) = (node.first(), node.second(), node.ty.lane());
    let (condition, join) = if node.op == Fmin { (Lt, Or) } else { (Gt, And) };
    let [one, other] = [(a, b), (b, a)].map(|(first, second)| {
        let chosen = first_if(editor, condition, first, second);
        cast(editor, chosen, lane.as_int())
    });
    let (joined, is_nan) = (editor.binary(join, one, other), editor.insert(Node::fcmp_mask(node.ty, Unordered, a, b)));
    // All ones without the payload are the usual NaN.
    let payload_bits = if lane == Type::F32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS } - 2;
    let payload = editor.binary_constant(Ushr, is_nan, (lane.bits() - payload_bits).into());
    let filled = editor.binary(Or, joined, is_nan);
    let bits = editor.binary(Xor, filled, payload);
    cast(editor, bits, lane)
}

/// `first` where it is in the relation to `second`, and `second` elsewhere.
fn first_if(editor: &mut Editor<'_>, condition: FloatCondition, first: Value, second: Value) -> Value {
    let mask = editor.insert(Node::fcmp_mask(editor.function.ty(first), condition, first, second));
    blend(editor, mask, first, second)
}
