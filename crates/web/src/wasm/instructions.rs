//! The WebAssembly instruction for each operation on scalars that has one.

use crate::Class;
use tinsmith_ir::{FloatCondition, IntCondition, Opcode, Type};
use wasm_encoder::Instruction::{self, *};
use wasm_encoder::{InstructionSink, MemArg, MemArgTarget};

/// One of two instructions: the first for 32 bits, and the second for 64.
fn by_width(ty: Type, narrow: Instruction<'static>, wide: Instruction<'static>) -> Instruction<'static> {
    if ty.bytes() == 8 { wide } else { narrow }
}

/// Whether an opcode has an instruction for a result of this type.
pub fn has(op: Opcode, ty: Type) -> bool {
    arithmetic(op, ty, ty).is_some()
}

/// The instruction that takes the operands in their order. `from` is the type of the first.
pub fn arithmetic(op: Opcode, from: Type, to: Type) -> Option<Instruction<'static>> {
    let (narrow, wide) = match op {
        Opcode::Iadd => (I32Add, I64Add),
        Opcode::Isub => (I32Sub, I64Sub),
        Opcode::Imul => (I32Mul, I64Mul),
        Opcode::Sdiv => (I32DivS, I64DivS),
        Opcode::Udiv => (I32DivU, I64DivU),
        Opcode::Srem => (I32RemS, I64RemS),
        Opcode::Urem => (I32RemU, I64RemU),
        Opcode::And => (I32And, I64And),
        Opcode::Or => (I32Or, I64Or),
        Opcode::Xor => (I32Xor, I64Xor),
        Opcode::Shl => (I32Shl, I64Shl),
        Opcode::Ushr => (I32ShrU, I64ShrU),
        Opcode::Sshr => (I32ShrS, I64ShrS),
        Opcode::Rotl => (I32Rotl, I64Rotl),
        Opcode::Rotr => (I32Rotr, I64Rotr),
        Opcode::Clz => (I32Clz, I64Clz),
        Opcode::Ctz => (I32Ctz, I64Ctz),
        Opcode::Popcnt => (I32Popcnt, I64Popcnt),
        Opcode::Fadd => (F32Add, F64Add),
        Opcode::Fsub => (F32Sub, F64Sub),
        Opcode::Fmul => (F32Mul, F64Mul),
        Opcode::Fdiv => (F32Div, F64Div),
        Opcode::Fneg => (F32Neg, F64Neg),
        Opcode::Fabs => (F32Abs, F64Abs),
        Opcode::Sqrt => (F32Sqrt, F64Sqrt),
        Opcode::Fmin => (F32Min, F64Min),
        Opcode::Fmax => (F32Max, F64Max),
        Opcode::Copysign => (F32Copysign, F64Copysign),
        Opcode::Floor => (F32Floor, F64Floor),
        Opcode::Ceil => (F32Ceil, F64Ceil),
        Opcode::Ftrunc => (F32Trunc, F64Trunc),
        Opcode::Nearest => (F32Nearest, F64Nearest),
        Opcode::Fpromote | Opcode::Fdemote => (F32DemoteF64, F64PromoteF32),
        // The plain conversions of WebAssembly would trap out of range.
        Opcode::FloatToSint | Opcode::FloatToSintSat => {
            (by_width(from, I32TruncSatF32S, I32TruncSatF64S), by_width(from, I64TruncSatF32S, I64TruncSatF64S))
        }
        Opcode::FloatToUint | Opcode::FloatToUintSat => {
            (by_width(from, I32TruncSatF32U, I32TruncSatF64U), by_width(from, I64TruncSatF32U, I64TruncSatF64U))
        }
        Opcode::SintToFloat => {
            (by_width(from, F32ConvertI32S, F32ConvertI64S), by_width(from, F64ConvertI32S, F64ConvertI64S))
        }
        Opcode::UintToFloat => {
            (by_width(from, F32ConvertI32U, F32ConvertI64U), by_width(from, F64ConvertI32U, F64ConvertI64U))
        }
        Opcode::Bitcast if to.is_float() => (F32ReinterpretI32, F64ReinterpretI64),
        Opcode::Bitcast => (I32ReinterpretF32, I64ReinterpretF64),
        _ => return None,
    };
    Some(by_width(to, narrow, wide))
}

pub fn int_comparison(condition: IntCondition, ty: Type) -> Instruction<'static> {
    let (narrow, wide) = match condition {
        IntCondition::Eq => (I32Eq, I64Eq),
        IntCondition::Ne => (I32Ne, I64Ne),
        IntCondition::Slt => (I32LtS, I64LtS),
        IntCondition::Sle => (I32LeS, I64LeS),
        IntCondition::Sgt => (I32GtS, I64GtS),
        IntCondition::Sge => (I32GeS, I64GeS),
        IntCondition::Ult => (I32LtU, I64LtU),
        IntCondition::Ule => (I32LeU, I64LeU),
        IntCondition::Ugt => (I32GtU, I64GtU),
        IntCondition::Uge => (I32GeU, I64GeU),
    };
    by_width(ty, narrow, wide)
}

/// A comparison of floats or of their vectors, and whether its result has to be inverted.
pub fn float_comparison(condition: FloatCondition, ty: Type) -> (Instruction<'static>, bool) {
    let [narrow, wide, narrow_lanes, wide_lanes] = match condition {
        FloatCondition::Eq => [F32Eq, F64Eq, F32x4Eq, F64x2Eq],
        FloatCondition::Ne => [F32Ne, F64Ne, F32x4Ne, F64x2Ne],
        FloatCondition::Lt => [F32Lt, F64Lt, F32x4Lt, F64x2Lt],
        FloatCondition::Le => [F32Le, F64Le, F32x4Le, F64x2Le],
        FloatCondition::Gt => [F32Gt, F64Gt, F32x4Gt, F64x2Gt],
        FloatCondition::Ge => [F32Ge, F64Ge, F32x4Ge, F64x2Ge],
        FloatCondition::Ordered | FloatCondition::Unordered => unreachable!("these are expanded"),
        opposite => return (float_comparison(opposite.negated(), ty).0, true),
    };
    (if ty.is_vector() { by_width(ty.lane(), narrow_lanes, wide_lanes) } else { by_width(ty, narrow, wide) }, false)
}

/// The alignment is a hint, and an access that lacks it still works.
pub fn access(offset: u64, alignment: u32) -> MemArg {
    MemArg { offset, align: alignment.ilog2(), target: MemArgTarget::Memory(0), ordering: None }
}

/// A narrow integer is extended to 32 bits.
pub fn load(code: &mut InstructionSink<'_>, ty: Type, is_signed: bool, access: MemArg) {
    match (ty, Class::of(ty)) {
        (Type::I8, _) if is_signed => code.i32_load8_s(access),
        (Type::I8, _) => code.i32_load8_u(access),
        (Type::I16, _) if is_signed => code.i32_load16_s(access),
        (Type::I16, _) => code.i32_load16_u(access),
        (_, Class::I32) => code.i32_load(access),
        (_, Class::I64) => code.i64_load(access),
        (_, Class::F32) => code.f32_load(access),
        (_, Class::F64) => code.f64_load(access),
        (_, Class::Vector) => code.v128_load(access),
    };
}

pub fn store(code: &mut InstructionSink<'_>, ty: Type, access: MemArg) {
    match (ty, Class::of(ty)) {
        (Type::I8, _) => code.i32_store8(access),
        (Type::I16, _) => code.i32_store16(access),
        (_, Class::I32) => code.i32_store(access),
        (_, Class::I64) => code.i64_store(access),
        (_, Class::F32) => code.f32_store(access),
        (_, Class::F64) => code.f64_store(access),
        (_, Class::Vector) => code.v128_store(access),
    };
}
