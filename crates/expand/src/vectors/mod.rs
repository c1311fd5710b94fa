//! Makes vectors fit a target's registers, and expands the operations on them that it lacks.
//!
//! A vector that is too wide is cut into halves, or into lanes where there are no vector registers. For the rest, the
//! target picks the operations that [`expand`] does with others on whole vectors. What is then still absent runs lane
//! by lane.

mod floats;
mod integers;
mod parts;
mod shuffles;

pub use floats::{convert_widened, narrow_converted};
pub use integers::{any_by_signs, count_by_table, multiply_high_signed, signs_of_narrowed};
pub use shuffles::{Picks, look_up_in_each};

use crate::{fused, shifts};
use parts::{Cut, lane_by_lane, lanewise, split_all};
use tinsmith_ir::analysis::Analyses;
use tinsmith_ir::eval::Lanes;
use tinsmith_ir::{Editor, Function, IntCondition, Node, Opcode, Type, Value, VectorCost, VectorSupport};

/// Leaves only the vectors and operations that a target has. With [`VectorSupport::NONE`] it leaves no vector.
///
/// `pick` sees each instruction that takes or gives a vector, before those that give its operands. It answers with the
/// value that stands for it, which may be the instruction itself, or else leaves the choice to the cost. A signature
/// must not hold a vector that is too wide.
pub fn legalize(
    function: &mut Function,
    support: VectorSupport,
    mut pick: impl FnMut(&mut Editor<'_>, Value) -> Option<Value>,
) {
    let mut analyses = Analyses::default();
    let order = analyses.cfg(function).reverse_postorder();
    for (bytes, cut) in [(32, Cut::Halves), (16, Cut::Lanes)] {
        if support.bytes < bytes && function.values().any(|value| cut.applies_to(function.ty(value))) {
            split_all(function, order, cut);
        }
    }
    for &block in order.iter().rev() {
        let mut cursor = function.last(block);
        while let Some(inst) = cursor {
            function.resolve_uses(inst);
            let (node, mut editor) = (function[inst], Editor::before(function, inst));
            let cost = |op, ty| support.cost(op, ty);
            let replacement = VectorSupport::type_of(editor.function, &node).and_then(|ty| match node.op {
                op if op.is_call() || op == Opcode::Result => None,
                Opcode::Fmuladd => Some(fused::settle(&mut editor, node, cost(Opcode::Fma, ty) != VectorCost::Absent)),
                op => pick(&mut editor, inst)
                    .or_else(|| (cost(op, ty) == VectorCost::Absent).then(|| lane_by_lane(&mut editor, node, ty))),
            });
            // What is new comes next, since the target may lack some of that too.
            cursor = function.previous(inst);
            if let Some(value) = replacement.filter(|&value| value != inst) {
                function.replace(inst, value);
            }
        }
    }
    function.resolve_all();
}

/// Does an operation with simpler ones on whole vectors, if there is a way.
pub fn expand(editor: &mut Editor<'_>, node: Node) -> Option<Value> {
    use Opcode::*;
    Some(match (node.op, node.ty.lane()) {
        (Select, _) => select(editor, node),
        (Rotl | Rotr, _) => shifts::rotate(editor, node),
        (Imul, Type::I8) => integers::multiply_bytes(editor, node),
        (Smulhi | Umulhi, _) => integers::multiply_high(editor, node)?,
        (Shl | Ushr, Type::I8) => integers::shift_bytes(editor, node),
        (Sshr, _) => integers::shift_with_sign(editor, node),
        (Iabs, _) => integers::magnitude(editor, node),
        (Popcnt, _) => integers::count_ones(editor, node),
        (SaddSat | SsubSat | UaddSat | UsubSat | Uavg | SmulFixed, _) => integers::without_overflow(editor, node),
        (NarrowSat | NarrowUsat, _) => {
            let clamped = [node.first(), node.second()].map(|operand| integers::clamp(editor, node, operand));
            editor.insert(Node::new(Narrow, node.ty, &clamped))
        }
        (SdotPairs | UdotPairs, _) => integers::dot_pairs(editor, node),
        (SignBits, _) => integers::gather_signs(editor, node)?,
        (AnyTrue, _) => {
            let words = cast(editor, node.first(), Type::I32);
            let highest = editor.unary(ReduceUmax, Type::I32, words);
            editor.compare_constant(IntCondition::Ne, highest, 0)
        }
        (Fmin | Fmax, _) => floats::extreme(editor, node),
        (Floor | Ceil | Ftrunc | Nearest, _) => crate::floats::round(editor, node),
        (Copysign, _) => {
            let signs = editor.function.constant(node.ty.as_int(), node.ty.sign_bit());
            blend(editor, signs, node.second(), node.first())
        }
        (UintToFloat, Type::F32) => floats::unsigned_to_float(editor, node),
        _ => editor.compose(node).or_else(|| integers::reduce(editor, node))?,
    })
}

/// The same bits as a vector with other lanes.
fn cast(editor: &mut Editor<'_>, vector: Value, lane: Type) -> Value {
    let from = editor.function.ty(vector);
    lane.vector_of(from.bytes()).filter(|&to| to != from).map_or(vector, |to| editor.unary(Opcode::Bitcast, to, vector))
}

/// The low and the high 64 bits of a 128-bit vector.
pub fn words(editor: &mut Editor<'_>, vector: Value) -> [Value; 2] {
    let words = cast(editor, vector, Type::I64);
    [0, 1].map(|lane| editor.insert(Node::extract_lane(Type::I64x2, words, lane)))
}

/// A 128-bit vector with the bits that `lane` gives for each position.
fn literal(editor: &mut Editor<'_>, ty: Type, lane: impl FnMut(usize) -> u64) -> Value {
    let node = editor.function.node_of_lanes(ty, Lanes::from_fn(ty, lane)).expect("the vector has 128 bits");
    if node.op.is_constant() { editor.function.intern(node) } else { editor.insert(node) }
}

/// A `bitselect` on vectors or on scalars.
fn blend(editor: &mut Editor<'_>, mask: Value, ones: Value, zeros: Value) -> Value {
    lanewise(editor, Node::new(Opcode::Bitselect, editor.function.ty(ones), &[mask, ones, zeros]))
}

fn select(editor: &mut Editor<'_>, node: Node) -> Value {
    let (holds, ty) = (editor.compare_constant(IntCondition::Ne, node.first(), 0), node.ty.as_int());
    let holds = editor.convert(holds, ty.lane(), Opcode::Zext);
    let lane = editor.unary(Opcode::Ineg, ty.lane(), holds);
    let mask = editor.unary(Opcode::Splat, ty, lane);
    blend(editor, mask, node.second(), node.third())
}
