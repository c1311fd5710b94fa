//! What each operation on vectors costs with SSE2, and with AVX2.

use tinsmith_ir::Type::{I8, I16, I32, I64};
use tinsmith_ir::VectorCost::{Absent, Cheap, Costly};
use tinsmith_ir::{Opcode, Type, VectorCost, VectorSupport};
use tinsmith_machine::Cpu;

/// The vector width of a processor, and what each operation costs on it.
pub fn vector_support(cpu: Cpu) -> VectorSupport {
    if cpu.avx2 { VectorSupport { bytes: 32, costs: with_avx2 } } else { VectorSupport { bytes: 16, costs: with_sse2 } }
}

fn with_sse2(op: Opcode, ty: Type) -> VectorCost {
    use Opcode::*;
    match (op, ty.lane()) {
        (Sdiv | Udiv | Srem | Urem | Bswap | FloatToUint, _) => Absent,
        (FloatToSint | SintToFloat | UintToFloat, I64 | Type::F64) | (Smulhi | Umulhi, I64) => Absent,
        (IcmpMask | Smin | Smax | Umin | Umax | ReduceSmin | ReduceSmax | ReduceUmin | ReduceUmax, I64) => Absent,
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
        (Smin | Smax | Umin | Umax | ReduceSmin | ReduceSmax | ReduceUmin | ReduceUmax, I64) => Costly,
        (Imul, I32) | (IcmpMask | Smin | Smax | Umin | Umax, _) => Cheap,
        _ => with_sse2(op, ty),
    }
}
