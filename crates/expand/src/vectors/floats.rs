//! Does operations on vectors of floats with simpler ones.

use super::cast;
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
