//! Makes vectors fit the target's registers, and expands the operations on them that it lacks.
//!
//! A vector that is too wide is cut into halves, or into lanes where there are no vector registers. An absent operation
//! runs lane by lane. For the others, a target picks among the public functions here, which keep to whole vectors.

use super::vector_parts::{Cut, lane_by_lane, lanewise, split_all};
use super::{fused, shifts};
use crate::{Cpu, Target};
use tinsmith_ir::analysis::Analyses;
use tinsmith_ir::{Editor, Function, IntCondition, Node, Opcode, Type, Value, VectorCost, VectorSupport, eval};

pub(super) fn run<T: Target>(function: &mut Function, cpu: Cpu) {
    let (support, mut analyses) = (T::vector_support(cpu), Analyses::default());
    let order = analyses.cfg(function).reverse_postorder();
    for (bytes, cut) in [(32, Cut::Halves), (16, Cut::Lanes)] {
        if support.bytes < bytes && function.values().any(|value| function.ty(value).bytes() == bytes) {
            split_all(function, order, bytes, cut);
        }
    }
    for &block in order {
        let mut cursor = function.first(block);
        while let Some(inst) = cursor {
            cursor = function.next(inst);
            function.resolve_uses(inst);
            let node = function[inst];
            let Some(ty) = VectorSupport::type_of(function, &node) else { continue };
            let (previous, mut editor) = (function.previous(inst), Editor::before(function, inst));
            let expansion = match node.op {
                Opcode::Fmuladd => {
                    Some(fused::settle(&mut editor, node, support.cost(Opcode::Fma, ty) != VectorCost::Absent))
                }
                op if support.cost(op, ty) == VectorCost::Absent => Some(lane_by_lane(&mut editor, node, ty)),
                Opcode::Select => Some(select(&mut editor, node)),
                Opcode::Rotl | Opcode::Rotr => Some(shifts::rotate(&mut editor, node)),
                _ => T::legalize_vector(&mut editor, node, cpu),
            };
            if let Some(value) = expansion {
                function.replace(inst, value);
                // The target may lack some of the new operations too.
                cursor = previous.map_or(function.first(block), |previous| function.next(previous));
            }
        }
    }
    function.resolve_all();
}

fn cast(editor: &mut Editor<'_>, vector: Value, lane: Type) -> Value {
    let from = editor.function.ty(vector);
    lane.vector_of(from.bytes()).filter(|&to| to != from).map_or(vector, |to| editor.unary(Opcode::Bitcast, to, vector))
}

fn select(editor: &mut Editor<'_>, node: Node) -> Value {
    let (holds, ty) = (editor.compare_constant(IntCondition::Ne, node.first(), 0), node.ty.as_int());
    let holds = editor.convert(holds, ty.lane(), Opcode::Zext);
    let lane = editor.unary(Opcode::Ineg, ty.lane(), holds);
    let mask = editor.unary(Opcode::Splat, ty, lane);
    editor.insert(Node::new(Opcode::Bitselect, node.ty, &[mask, node.second(), node.third()]))
}

/// `smin a, b` → `bitselect (a < b), a, b`, and likewise for the other three.
pub fn choose(editor: &mut Editor<'_>, node: Node) -> Option<Value> {
    let mask = editor.insert(Node::icmp_mask(node.ty, node.op.chooses_by()?, node.first(), node.second()));
    Some(editor.insert(Node::new(Opcode::Bitselect, node.ty, &[mask, node.first(), node.second()])))
}

/// Joins the lanes within each 64 bits by shifts, and then those words as scalars.
pub fn reduce(editor: &mut Editor<'_>, node: Node) -> Option<Value> {
    let (step, mut vector) = (node.op.reduced_by()?, node.first());
    let ty = editor.function.ty(vector);
    for shift in [32, 16, 8].into_iter().filter(|&shift| shift >= node.ty.bits()) {
        let words = cast(editor, vector, Type::I64);
        let upper = editor.binary_constant(Opcode::Ushr, words, shift.into());
        let upper = cast(editor, upper, node.ty);
        vector = editor.binary(step, vector, upper);
    }
    let mut joined = None;
    for lane in (0..ty.lanes() as u8).step_by(8 / node.ty.bytes() as usize) {
        let word = editor.insert(Node::extract_lane(ty, vector, lane));
        joined = Some(joined.map_or(word, |so_far| lanewise(editor, Node::binary(step, node.ty, so_far, word))));
    }
    joined
}

/// A high product, from the whole products of each half.
pub fn multiply_high(editor: &mut Editor<'_>, node: Node) -> Option<Value> {
    use Opcode::*;
    let wide = node.ty.widened()?;
    let halves = if node.op == Smulhi { [SextLow, SextHigh] } else { [ZextLow, ZextHigh] }.map(|extension| {
        let [left, right] = [node.first(), node.second()].map(|operand| editor.unary(extension, wide, operand));
        let product = editor.binary(Imul, left, right);
        editor.binary_constant(Ushr, product, node.ty.lane().bits().into())
    });
    Some(editor.insert(Node::new(Narrow, node.ty, &halves)))
}

/// `smulhi a, b` → `umulhi a, b`, less each operand where the other is negative.
pub fn multiply_high_signed(editor: &mut Editor<'_>, node: Node) -> Value {
    let (left, right) = (node.first(), node.second());
    let unsigned = editor.binary(Opcode::Umulhi, left, right);
    [(left, right), (right, left)].into_iter().fold(unsigned, |product, (one, other)| {
        let sign = editor.binary_constant(Opcode::Sshr, one, u64::from(node.ty.lane().bits() - 1));
        let excess = editor.binary(Opcode::And, sign, other);
        editor.binary(Opcode::Isub, product, excess)
    })
}

/// Multiplies the even bytes and the odd bytes as 16-bit lanes.
pub fn multiply_bytes(editor: &mut Editor<'_>, node: Node) -> Value {
    let [left, right] = [node.first(), node.second()].map(|operand| cast(editor, operand, Type::I16));
    let even = editor.binary(Opcode::Imul, left, right);
    let even = editor.binary_constant(Opcode::And, even, 0xff);
    let lowered = editor.binary_constant(Opcode::Ushr, left, 8);
    let raised = editor.binary_constant(Opcode::And, right, 0xff00);
    let odd = editor.binary(Opcode::Imul, lowered, raised);
    let both = editor.binary(Opcode::Or, even, odd);
    cast(editor, both, Type::I8)
}

/// `shl` or `ushr` on bytes: shifts 16-bit lanes, and clears what crosses into a neighbour.
pub fn shift_bytes(editor: &mut Editor<'_>, node: Node) -> Value {
    let count = match editor.function.as_int(node.second()) {
        Some(count) => editor.function.constant(Type::I32, count % 8),
        None => editor.binary_constant(Opcode::And, node.second(), 7),
    };
    let pairs = cast(editor, node.first(), Type::I16);
    let shifted = editor.binary(node.op, pairs, count);
    let (shifted, kept) = (cast(editor, shifted, Type::I8), shifted_constant(editor, node, u64::MAX));
    editor.binary(Opcode::And, shifted, kept)
}

/// `sshr x, n` → `((x >> n) ^ s) - s`, where `s` is the sign bit after the same shift with zeros.
pub fn shift_with_sign(editor: &mut Editor<'_>, mut node: Node) -> Value {
    node.op = Opcode::Ushr;
    let (shifted, sign) = (editor.insert(node), shifted_constant(editor, node, node.ty.sign_bit()));
    let flipped = editor.binary(Opcode::Xor, shifted, sign);
    editor.binary(Opcode::Isub, flipped, sign)
}

/// What a shift gives for a vector with `bits` in every lane.
fn shifted_constant(editor: &mut Editor<'_>, shift: Node, bits: u64) -> Value {
    let (lane, bits) = (shift.ty.lane(), bits & shift.ty.mask());
    let scalar = shift.with_type(lane).with_operand(0, editor.function.constant(lane, bits));
    match editor.function.as_int(shift.second()).and_then(|count| eval::evaluate(&scalar, lane, [bits, count, 0]).ok())
    {
        Some(bits) => editor.function.constant(shift.ty, bits),
        None => {
            let scalar = editor.insert(scalar);
            editor.unary(Opcode::Splat, shift.ty, scalar)
        }
    }
}

/// `uint_to_float` on 32-bit lanes. Each half converts exactly, so only their sum is rounded.
pub fn unsigned_to_float(editor: &mut Editor<'_>, node: Node) -> Value {
    let halves = [(Opcode::Ushr, 16), (Opcode::And, 0xffff)];
    let [high, low] = halves.map(|(op, bits)| {
        let half = editor.binary_constant(op, node.first(), bits);
        editor.unary(Opcode::SintToFloat, node.ty, half)
    });
    let high = editor.binary_constant(Opcode::Fmul, high, eval::float_bits(Type::F32, 65536.0));
    editor.binary(Opcode::Fadd, high, low)
}
