//! What each operation on vectors costs with SSE2, and with AVX2, and which are expanded before selection.

use tinsmith_ir::Type::{I8, I16, I32, I64};
use tinsmith_ir::VectorCost::{Absent, Cheap, Costly};
use tinsmith_ir::{Editor, Node, Opcode, Type, Value, VectorCost, VectorSupport};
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

pub fn expand(editor: &mut Editor<'_>, node: Node, cpu: Cpu) -> Option<Value> {
    use Opcode::*;
    match (node.op, node.ty.lane()) {
        (Imul, I8) => Some(vectors::multiply_bytes(editor, node)),
        (Smulhi | Umulhi, I8) => vectors::multiply_high(editor, node),
        (Smulhi, I32) if !cpu.avx2 => Some(vectors::multiply_high_signed(editor, node)),
        (Shl | Ushr, I8) => Some(vectors::shift_bytes(editor, node)),
        (Sshr, I8 | I64) => Some(vectors::shift_with_sign(editor, node)),
        (UintToFloat, _) => Some(vectors::unsigned_to_float(editor, node)),
        (Smin | Smax | Umin | Umax, _) if of(cpu).cost(node.op, node.ty) != Cheap => vectors::choose(editor, node),
        _ => vectors::reduce(editor, node),
    }
}
