//! How each operation on vectors is done at each level of processor, which also tells what it costs.

use tinsmith_expand::vectors;
use tinsmith_ir::Opcode::*;
use tinsmith_ir::Type::{F64, I8, I16, I32, I64};
use tinsmith_ir::{Editor, Opcode, Type, Value, VectorCost, VectorSupport};
use tinsmith_machine::Cpu;

/// The latest set of vector instructions that a processor has. Each includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Sse2,
    Ssse3,
    Sse41,
    Sse42,
    Avx2,
    Avx2WithFma,
}

impl Level {
    pub fn of(cpu: Cpu) -> Self {
        match cpu {
            Cpu { avx2: true, fma: true, .. } => Self::Avx2WithFma,
            Cpu { avx2: true, .. } => Self::Avx2,
            Cpu { sse42: true, .. } => Self::Sse42,
            Cpu { sse41: true, .. } => Self::Sse41,
            Cpu { ssse3: true, .. } => Self::Ssse3,
            _ => Self::Sse2,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    /// Selected as one or two instructions.
    Direct,
    /// Selected as several.
    Sequence,
    /// Expanded into other operations on whole vectors.
    Expanded,
    LaneByLane,
}

/// The vector width of a processor, and what each operation costs on it.
pub fn of(cpu: Cpu) -> VectorSupport {
    let costs: fn(Opcode, Type) -> VectorCost = match Level::of(cpu) {
        Level::Sse2 => |op, ty| cost(op, ty, Level::Sse2),
        Level::Ssse3 => |op, ty| cost(op, ty, Level::Ssse3),
        Level::Sse41 => |op, ty| cost(op, ty, Level::Sse41),
        Level::Sse42 => |op, ty| cost(op, ty, Level::Sse42),
        Level::Avx2 => |op, ty| cost(op, ty, Level::Avx2),
        Level::Avx2WithFma => |op, ty| cost(op, ty, Level::Avx2WithFma),
    };
    VectorSupport { bytes: if cpu.avx2 { 32 } else { 16 }, costs }
}

fn cost(op: Opcode, ty: Type, level: Level) -> VectorCost {
    match way(op, ty, level) {
        Way::Direct => VectorCost::Cheap,
        Way::Sequence | Way::Expanded => VectorCost::Costly,
        Way::LaneByLane => VectorCost::Absent,
    }
}

fn way(op: Opcode, ty: Type, level: Level) -> Way {
    use {Level::*, Way::*};
    let since = |needed, otherwise| if level >= needed { Direct } else { otherwise };
    match (op, ty.lane()) {
        (Smulhi | Umulhi | SmulFixed | SintToFloat | UintToFloat, I64) => LaneByLane,
        (FloatToSint | FloatToUint | FloatToSintSat | FloatToUintSat, F64) => LaneByLane,
        (Fnarrow, _) if ty.bytes() == 32 => LaneByLane,
        (Smin | Smax | Umin | Umax | UaddSat | UsubSat | NarrowSat | NarrowUsat, I64) if level < Sse42 => LaneByLane,
        (Fma, _) => since(Avx2WithFma, LaneByLane),
        (IcmpMask, I64) => since(Sse42, LaneByLane),
        (Shuffle, _) => since(Ssse3, LaneByLane),

        (Imul | Smulhi | Umulhi | Smin | Smax | SdotPairs, I16) | (Umin | Umax, I8) => Direct,
        (SaddSat | UaddSat | SsubSat | UsubSat | Uavg, I8 | I16) | (NarrowSat, I16 | I32) | (NarrowUsat, I16) => Direct,
        (SignBits, I8 | I32 | I64) => Direct,
        (Iabs, I8 | I16 | I32) | (SmulFixed, I16) => since(Ssse3, Expanded),
        (Smin | Smax | Umin | Umax, I8 | I16 | I32) | (NarrowUsat, I32) => since(Sse41, Expanded),
        (Floor | Ceil | Ftrunc | Nearest, _) => since(Sse41, Expanded),
        (Imul, I32) => since(Sse41, Sequence),

        (Imul, I64) | (Smulhi | Umulhi, I32) | (Narrow, I16 | I32) => Sequence,
        (InsertLane | FromWords | Fnarrow | FloatToUint | FloatToSintSat | FloatToUintSat, _) => Sequence,

        (Shl | Ushr | Sshr, I8) | (Sshr, I64) => Expanded,
        (Imul | Smulhi | Umulhi | Smin | Smax | Umin | Umax | Iabs | Rotl | Rotr | Popcnt | Select, _) => Expanded,
        (SaddSat | UaddSat | SsubSat | UsubSat | Uavg | SmulFixed | SdotPairs | UdotPairs, _) => Expanded,
        (NarrowSat | NarrowUsat | SignBits | AnyTrue | UintToFloat | Fmin | Fmax | Copysign, _) => Expanded,
        _ if op.reduced_by().is_some() => Expanded,

        (Load | Store | Bitcast | Splat | LaneIndices | ExtractLane | Narrow | IcmpMask | FcmpMask | Bitselect, _) => {
            Direct
        }
        (Iadd | Isub | Ineg | And | Or | Xor | Shl | Ushr | Sshr | SextLow | SextHigh | ZextLow | ZextHigh, _) => {
            Direct
        }
        (Fadd | Fsub | Fmul | Fdiv | Fmuladd | Fneg | Fabs | Sqrt, _) => Direct,
        (FloatToSint | SintToFloat | FpromoteLow | FpromoteHigh, _) => Direct,
        _ => LaneByLane,
    }
}

/// Has the last word where the operands, or a better expansion than the usual one, decide.
pub fn expand(editor: &mut Editor<'_>, inst: Value, cpu: Cpu) -> Option<Value> {
    let (node, level) = (editor.function[inst], Level::of(cpu));
    let ty = VectorSupport::type_of(editor.function, &node)?;
    let special = match (node.op, ty.lane()) {
        (Shuffle, _) if editor.function.as_lanes(node.third()).is_some() => Some(inst),
        (Shuffle, _) if level >= Level::Ssse3 => vectors::look_up_in_each(editor, node),
        (SdotPairs | UdotPairs, I8) if level >= Level::Ssse3 && editor.function.is_repeated(node.second(), 1) => {
            Some(inst)
        }
        (SintToFloat, I64) if editor.function[node.first()].op == SextLow => Some(inst),
        (SintToFloat | UintToFloat, I64) => vectors::convert_widened(editor, node),
        (NarrowSat | NarrowUsat, I64) => vectors::narrow_converted(editor, node),
        (Smulhi, I32) if level < Level::Sse41 => Some(vectors::multiply_high_signed(editor, node)),
        (Popcnt, _) if level >= Level::Ssse3 && ty == Type::I8x16 => Some(vectors::count_by_table(editor, node)),
        (SignBits, I16) => vectors::signs_of_narrowed(editor, node),
        (AnyTrue, _) => Some(vectors::any_by_signs(editor, node)),
        _ => None,
    };
    special.or_else(|| (way(node.op, ty, level) == Way::Expanded).then(|| vectors::expand(editor, node))?)
}
