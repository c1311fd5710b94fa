//! How each operation on vectors is done with NEON, which also tells what it costs.

use tinsmith_expand::vectors;
use tinsmith_ir::Opcode::*;
use tinsmith_ir::Type::{I8, I64};
use tinsmith_ir::VectorCost::{Absent, Cheap, Costly};
use tinsmith_ir::{Editor, Function, Node, Opcode, Type, Value, VectorCost, VectorSupport};

pub const NEON: VectorSupport = VectorSupport { bytes: 16, costs };

fn costs(op: Opcode, ty: Type) -> VectorCost {
    match (op, ty.lane()) {
        (Imul | Smulhi | Umulhi | SmulFixed, I64) => Absent,
        (Smin | Smax | Umin | Umax | Copysign, _) => Cheap,
        (Smulhi | Umulhi | SdotPairs | UdotPairs, _) => Costly,
        (_, lane) if is_expanded(op, lane) => Costly,
        (Load | Store | Bitcast | Splat | LaneIndices | FromWords | Shuffle | ExtractLane | InsertLane, _) => Cheap,
        (Iadd | Isub | Imul | Ineg | Iabs | And | Or | Xor | Shl | Ushr | Sshr | Popcnt, _) => Cheap,
        (SaddSat | UaddSat | SsubSat | UsubSat | Uavg | SmulFixed | IcmpMask | FcmpMask | Bitselect, _) => Cheap,
        (SextLow | SextHigh | ZextLow | ZextHigh | Narrow | NarrowSat | NarrowUsat, _) => Cheap,
        (ReduceAdd | ReduceSmin | ReduceSmax | ReduceUmin | ReduceUmax, _) => Cheap,
        (Fadd | Fsub | Fmul | Fdiv | Fma | Fmuladd | Fneg | Fabs | Sqrt | Fmin | Fmax, _) => Cheap,
        (Floor | Ceil | Ftrunc | Nearest | FpromoteLow | FpromoteHigh | Fnarrow, _) => Cheap,
        (FloatToSint | FloatToUint | FloatToSintSat | FloatToUintSat | SintToFloat | UintToFloat, _) => Cheap,
        _ => Absent,
    }
}

fn is_expanded(op: Opcode, lane: Type) -> bool {
    match op {
        Rotl | Rotr | Select | Copysign | AnyTrue | SignBits | ReduceAnd | ReduceOr | ReduceXor => true,
        Popcnt => lane != I8,
        SmulFixed => lane == I8,
        _ => lane == I64 && (op == Uavg || op.chooses_by().is_some() || op.reduced_by().is_some()),
    }
}

/// Has the last word where the operands decide.
pub fn expand(editor: &mut Editor<'_>, inst: Value) -> Option<Value> {
    let node = editor.function[inst];
    match node.op {
        Shuffle => vectors::look_up_in_each(editor, node),
        Imul => widened_factors(editor.function, node).map(|_| inst),
        op => is_expanded(op, VectorSupport::type_of(editor.function, &node)?.lane())
            .then(|| vectors::expand(editor, node))?,
    }
}

/// If both factors of a product are widened in one way, that way and what they are widened from.
pub fn widened_factors(function: &Function, product: Node) -> Option<(Opcode, [Value; 2])> {
    let [left, right] = [product.first(), product.second()].map(|factor| function[factor]);
    let is_widening = matches!(left.op, SextLow | SextHigh | ZextLow | ZextHigh) && left.op == right.op;
    is_widening.then_some((left.op, [left.first(), right.first()]))
}
