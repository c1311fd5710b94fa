//! What each operation on vectors costs with SSE2, and with AVX2, and which are expanded before selection.

use tinsmith_ir::Type::{I8, I16, I32, I64};
use tinsmith_ir::VectorCost::{Absent, Cheap, Costly};
use tinsmith_ir::{Editor, Opcode, Type, Value, VectorCost, VectorSupport};
use tinsmith_machine::Cpu;
use tinsmith_machine::legalize::vectors;

/// The vector width of a processor, and what each operation costs on it.
pub fn of(cpu: Cpu) -> VectorSupport {
    match (cpu.avx2, cpu.fma) {
        (false, _) => VectorSupport { bytes: 16, costs: with_sse2 },
        (true, false) => VectorSupport { bytes: 32, costs: with_avx2 },
        (true, true) => {
            VectorSupport { bytes: 32, costs: |op, ty| if op == Opcode::Fma { Cheap } else { with_avx2(op, ty) } }
        }
    }
}

fn with_sse2(op: Opcode, ty: Type) -> VectorCost {
    use Opcode::*;
    match (op, ty.lane()) {
        (Iabs | Fmin | Fmax | Copysign | Floor | Ceil | Ftrunc | Nearest | FloatToSintSat | FloatToUintSat, _) => {
            Absent
        }
        (Sdiv | Udiv | Srem | Urem | Bswap | FloatToUint | Fma, _) => Absent,
        (
            FromWords | Shuffle | NarrowSat | NarrowUsat | FpromoteLow | FpromoteHigh | Fnarrow | SaddSat | UaddSat
            | SsubSat | UsubSat | Uavg | SmulFixed | SdotPairs | UdotPairs | AnyTrue | SignBits | Popcnt,
            _,
        ) => Absent,
        (FloatToSint | SintToFloat | UintToFloat, I64 | Type::F64) | (Smulhi | Umulhi, I64) => Absent,
        (IcmpMask | Smin | Smax | Umin | Umax, I64) => Absent,
        (Imul | Smulhi | Umulhi | Smin | Smax, I16) | (Umin | Umax, I8) => Cheap,
        (Imul | Smulhi | Umulhi | Smin | Smax | Umin | Umax | Rotl | Rotr | UintToFloat | InsertLane | Select, _) => {
            Costly
        }
        (Shl | Ushr | Sshr, I8) | (Sshr, I64) | (Narrow, I16 | I32) => Costly,
        _ if op.reduced_by().is_some() => Costly,
        _ => Cheap,
    }
}

fn with_avx2(op: Opcode, ty: Type) -> VectorCost {
    use Opcode::*;
    match (op, ty.lane()) {
        (Smin | Smax | Umin | Umax, I64) => Costly,
        (Imul, I32) | (IcmpMask | Smin | Smax | Umin | Umax, _) => Cheap,
        _ => with_sse2(op, ty),
    }
}

pub fn expand(editor: &mut Editor<'_>, inst: Value, cpu: Cpu) -> Option<Value> {
    use Opcode::*;
    let node = editor.function[inst];
    let cost = of(cpu).cost(node.op, VectorSupport::type_of(editor.function, &node)?);
    match (node.op, node.ty.lane()) {
        _ if cost != Costly => None,
        (Smulhi, I32) if !cpu.avx2 => Some(vectors::multiply_high_signed(editor, node)),
        (Smulhi | Umulhi, I32) => None,
        _ => vectors::expand(editor, node),
    }
}
