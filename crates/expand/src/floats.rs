//! Roundings and saturating conversions, for a processor that has no instruction for them. None of them branches.

use tinsmith_ir::FloatCondition::{self, Ge, Gt, Lt, NotGt, Unordered};
use tinsmith_ir::Opcode::{And, Bitcast, Ceil, Copysign, Fabs, Fadd, Floor, Fsub, Ftrunc};
use tinsmith_ir::{Editor, Node, Opcode, Type, Value, eval};

/// `floor`, `ceil`, `ftrunc` or `nearest` of a scalar or a vector.
///
/// From `2^precision` on a float has no fraction, so adding that number and taking it away rounds to nearest. The
/// other roundings then step back where that went the wrong way.
pub fn round(editor: &mut Editor<'_>, node: Node) -> Value {
    let (value, ty) = (node.first(), node.ty);
    let first_whole = 1.0 / if ty.lane() == Type::F32 { f32::EPSILON.into() } else { f64::EPSILON };
    let (magnitude, limit) = (editor.unary(Fabs, ty, value), number(editor, ty, first_whole));
    let bias = number_if(editor, Lt, [magnitude, limit], first_whole);
    let raised = editor.binary(Fadd, magnitude, bias);
    let nearest = editor.binary(Fsub, raised, bias);
    let mut step = |op, condition, [rounded, exact]: [Value; 2]| {
        let rounded = if exact == value { editor.binary(Copysign, rounded, value) } else { rounded };
        let one = number_if(editor, condition, [rounded, exact], 1.0);
        editor.binary(op, rounded, one)
    };
    let rounded = match node.op {
        Floor => return step(Fsub, Gt, [nearest, value]),
        Ceil => step(Fadd, Lt, [nearest, value]),
        Ftrunc => step(Fsub, Gt, [nearest, magnitude]),
        _ => nearest,
    };
    editor.binary(Copysign, rounded, value)
}

fn number(editor: &mut Editor<'_>, ty: Type, number: f64) -> Value {
    editor.function.constant(ty, eval::float_bits(ty.lane(), number))
}

/// `chosen` where two floats are in the relation, and zero elsewhere.
fn number_if(editor: &mut Editor<'_>, condition: FloatCondition, [left, right]: [Value; 2], chosen: f64) -> Value {
    let ty = editor.function.ty(left);
    if ty.is_vector() {
        let mask = editor.insert(Node::fcmp_mask(ty, condition, left, right));
        let bits = editor.binary_constant(And, mask, eval::float_bits(ty.lane(), chosen));
        return editor.unary(Bitcast, ty, bits);
    }
    let holds = editor.insert(Node::fcmp(condition, left, right));
    // A `select` of floats may be a branch, and whether a number was rounded up cannot be predicted.
    if chosen == 1.0 {
        return editor.unary(Opcode::SintToFloat, ty, holds);
    }
    let [if_true, if_false] = [chosen, 0.0].map(|each| number(editor, ty, each));
    editor.select(holds, if_true, if_false)
}

/// A scalar `float_to_sint_sat` or `float_to_uint_sat`: the plain conversion, replaced where that is out of range.
pub fn saturate(editor: &mut Editor<'_>, node: Node) -> Value {
    let (float, ty) = (node.first(), node.ty);
    let (from, half) = (editor.function.ty(float), ty.sign_bit() as f64);
    let is_signed = node.op == Opcode::FloatToSintSat;
    let plain = editor.unary(if is_signed { Opcode::FloatToSint } else { Opcode::FloatToUint }, ty, float);
    let mut replace = |so_far, condition, bound: Option<f64>, bits| {
        let bound = bound.map_or(float, |bound| number(editor, from, bound));
        let (holds, constant) =
            (editor.insert(Node::fcmp(condition, float, bound)), editor.function.constant(ty, bits));
        editor.select(holds, constant, so_far)
    };
    if is_signed {
        let capped = replace(plain, Ge, Some(half), ty.sign_bit() - 1);
        let bounded = replace(capped, Lt, Some(-half), ty.sign_bit());
        replace(bounded, Unordered, None, 0)
    } else {
        let capped = replace(plain, Ge, Some(2.0 * half), u64::MAX);
        replace(capped, NotGt, Some(0.0), 0)
    }
}
