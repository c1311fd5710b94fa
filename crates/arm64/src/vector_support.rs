//! What each operation on vectors costs with NEON, and which are expanded before selection.

use tinsmith_ir::Opcode::*;
use tinsmith_ir::VectorCost::{Absent, Cheap, Costly};
use tinsmith_ir::{Editor, Opcode, Type, Value, VectorCost, VectorSupport};
use tinsmith_machine::legalize::vectors;

pub const NEON: VectorSupport = VectorSupport { bytes: 16, costs };

fn costs(op: Opcode, ty: Type) -> VectorCost {
    match (op, ty.lane()) {
        (Iabs | Fmin | Fmax | Copysign | Floor | Ceil | Ftrunc | Nearest | FloatToSintSat | FloatToUintSat, _) => {
            Absent
        }
        (Sdiv | Udiv | Srem | Urem | Bswap, _) | (Imul | Smulhi | Umulhi, Type::I64) => Absent,
        (
            FromWords | Shuffle | NarrowSat | NarrowUsat | FpromoteLow | FpromoteHigh | Fnarrow | SaddSat | UaddSat
            | SsubSat | UsubSat | Uavg | SmulFixed | SdotPairs | UdotPairs | AnyTrue | SignBits | Popcnt,
            _,
        ) => Absent,
        (Smulhi | Umulhi | Rotl | Rotr | Select, _) => Costly,
        (_, lane) if op.reduced_by().is_some() && is_expanded(op, lane) => Costly,
        _ => Cheap,
    }
}

fn is_expanded(op: Opcode, lane: Type) -> bool {
    lane == Type::I64 || matches!(op, ReduceAnd | ReduceOr | ReduceXor)
}

pub fn expand(editor: &mut Editor<'_>, inst: Value) -> Option<Value> {
    let node = editor.function[inst];
    let joins = node.op.chooses_by().is_some() || node.op.reduced_by().is_some();
    (matches!(node.op, Rotl | Rotr | Select) || joins && is_expanded(node.op, node.ty.lane()))
        .then(|| vectors::expand(editor, node))?
}
