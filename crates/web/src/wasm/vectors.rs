//! WebAssembly's 128-bit vectors: what each operation costs, which are expanded, and the instructions of the others.

use super::body::Body;
use super::instructions::float_comparison;
use crate::lower::compare_with_themselves;
use tinsmith_expand::vectors;
use tinsmith_ir::Type::{F32, F64, I8, I16, I32, I64};
use tinsmith_ir::{Editor, FloatCondition, IntCondition, Node, Opcode, Type, Value, VectorCost, VectorSupport};
use wasm_encoder::Instruction::{self, *};

pub const SUPPORT: VectorSupport = VectorSupport { bytes: 16, costs };

fn costs(op: Opcode, ty: Type) -> VectorCost {
    use Opcode::*;
    match op {
        _ if instruction(op, ty).is_some() => VectorCost::Cheap,
        Load | Store | Select | Bitcast | Bitselect | LaneIndices | FromWords | ExtractLane | InsertLane | Narrow
        | Fnarrow | FpromoteHigh | Bswap | Shuffle | IcmpMask | FcmpMask => VectorCost::Cheap,
        Smulhi | Umulhi if ty.lane() == I64 => VectorCost::Absent,
        Rotl | Rotr | Smin | Smax | Umin | Umax | Imul | Smulhi | Umulhi | Popcnt | SaddSat | SsubSat | UaddSat
        | UsubSat | Uavg | SmulFixed | NarrowSat | NarrowUsat | SdotPairs | UdotPairs | Copysign => VectorCost::Costly,
        _ if op.reduced_by().is_some() => VectorCost::Costly,
        _ => VectorCost::Absent,
    }
}

/// Expands what has no instruction into other operations on whole vectors.
pub fn pick(editor: &mut Editor<'_>, inst: Value) -> Option<Value> {
    let node = editor.function[inst];
    let ty = VectorSupport::type_of(editor.function, &node)?;
    match node.op {
        Opcode::Shuffle => vectors::look_up_in_each(editor, node),
        Opcode::FcmpMask if matches!(node.float_condition(), FloatCondition::Ordered | FloatCondition::Unordered) => {
            Some(compare_with_themselves(editor, node))
        }
        Opcode::IcmpMask if int_comparison(node.int_condition(), ty).is_none() => {
            let [left, right] = [node.first(), node.second()]
                .map(|operand| editor.binary_constant(Opcode::Xor, operand, ty.sign_bit()));
            let mut signed = IntCondition::ALL.iter().filter(|condition| condition.is_signed());
            let condition = signed.find(|condition| condition.unsigned() == node.int_condition())?;
            Some(editor.insert(Node::icmp_mask(ty, *condition, left, right)))
        }
        op if costs(op, ty) == VectorCost::Costly => vectors::expand(editor, node),
        _ => None,
    }
}

/// The one for the lanes of a type, from a row for `i8`, `i16`, `i32` and `i64` or for `f32` and `f64`.
fn for_lanes<const N: usize>(ty: Type, row: [Instruction<'static>; N]) -> Option<Instruction<'static>> {
    let narrowest = if ty.lane().is_float() { 4 } else { 1 };
    row.into_iter().nth((ty.lane().bytes() / narrowest).ilog2() as usize)
}

/// The instruction that takes the operands in their order. `ty` is the first vector among them, or else the result.
fn instruction(op: Opcode, ty: Type) -> Option<Instruction<'static>> {
    match (op, ty.lane()) {
        (Opcode::Iadd, _) => for_lanes(ty, [I8x16Add, I16x8Add, I32x4Add, I64x2Add]),
        (Opcode::Isub, _) => for_lanes(ty, [I8x16Sub, I16x8Sub, I32x4Sub, I64x2Sub]),
        (Opcode::Imul, I16) => Some(I16x8Mul),
        (Opcode::Imul, I32) => Some(I32x4Mul),
        (Opcode::Imul, I64) => Some(I64x2Mul),
        (Opcode::Ineg, _) => for_lanes(ty, [I8x16Neg, I16x8Neg, I32x4Neg, I64x2Neg]),
        (Opcode::Iabs, _) => for_lanes(ty, [I8x16Abs, I16x8Abs, I32x4Abs, I64x2Abs]),
        (Opcode::And, _) => Some(V128And),
        (Opcode::Or, _) => Some(V128Or),
        (Opcode::Xor, _) => Some(V128Xor),
        (Opcode::Shl, _) => for_lanes(ty, [I8x16Shl, I16x8Shl, I32x4Shl, I64x2Shl]),
        (Opcode::Ushr, _) => for_lanes(ty, [I8x16ShrU, I16x8ShrU, I32x4ShrU, I64x2ShrU]),
        (Opcode::Sshr, _) => for_lanes(ty, [I8x16ShrS, I16x8ShrS, I32x4ShrS, I64x2ShrS]),
        (Opcode::Popcnt, I8) => Some(I8x16Popcnt),
        (Opcode::Smin, _) => for_lanes(ty, [I8x16MinS, I16x8MinS, I32x4MinS]),
        (Opcode::Smax, _) => for_lanes(ty, [I8x16MaxS, I16x8MaxS, I32x4MaxS]),
        (Opcode::Umin, _) => for_lanes(ty, [I8x16MinU, I16x8MinU, I32x4MinU]),
        (Opcode::Umax, _) => for_lanes(ty, [I8x16MaxU, I16x8MaxU, I32x4MaxU]),
        (Opcode::SaddSat, _) => for_lanes(ty, [I8x16AddSatS, I16x8AddSatS]),
        (Opcode::UaddSat, _) => for_lanes(ty, [I8x16AddSatU, I16x8AddSatU]),
        (Opcode::SsubSat, _) => for_lanes(ty, [I8x16SubSatS, I16x8SubSatS]),
        (Opcode::UsubSat, _) => for_lanes(ty, [I8x16SubSatU, I16x8SubSatU]),
        (Opcode::Uavg, _) => for_lanes(ty, [I8x16AvgrU, I16x8AvgrU]),
        (Opcode::SmulFixed, I16) => Some(I16x8Q15MulrSatS),
        (Opcode::SdotPairs, I16) => Some(I32x4DotI16x8S),
        (Opcode::NarrowSat, I16) => Some(I8x16NarrowI16x8S),
        (Opcode::NarrowSat, I32) => Some(I16x8NarrowI32x4S),
        (Opcode::NarrowUsat, I16) => Some(I8x16NarrowI16x8U),
        (Opcode::NarrowUsat, I32) => Some(I16x8NarrowI32x4U),
        (Opcode::SextLow, _) => for_lanes(ty, [I16x8ExtendLowI8x16S, I32x4ExtendLowI16x8S, I64x2ExtendLowI32x4S]),
        (Opcode::SextHigh, _) => for_lanes(ty, [I16x8ExtendHighI8x16S, I32x4ExtendHighI16x8S, I64x2ExtendHighI32x4S]),
        (Opcode::ZextLow, _) => for_lanes(ty, [I16x8ExtendLowI8x16U, I32x4ExtendLowI16x8U, I64x2ExtendLowI32x4U]),
        (Opcode::ZextHigh, _) => for_lanes(ty, [I16x8ExtendHighI8x16U, I32x4ExtendHighI16x8U, I64x2ExtendHighI32x4U]),
        (Opcode::SignBits, _) => for_lanes(ty.as_int(), [I8x16Bitmask, I16x8Bitmask, I32x4Bitmask, I64x2Bitmask]),
        (Opcode::AnyTrue, _) => Some(V128AnyTrue),
        (Opcode::Splat, F32 | F64) => for_lanes(ty, [F32x4Splat, F64x2Splat]),
        (Opcode::Splat, _) => for_lanes(ty, [I8x16Splat, I16x8Splat, I32x4Splat, I64x2Splat]),
        (Opcode::Fadd, _) => for_lanes(ty, [F32x4Add, F64x2Add]),
        (Opcode::Fsub, _) => for_lanes(ty, [F32x4Sub, F64x2Sub]),
        (Opcode::Fmul, _) => for_lanes(ty, [F32x4Mul, F64x2Mul]),
        (Opcode::Fdiv, _) => for_lanes(ty, [F32x4Div, F64x2Div]),
        (Opcode::Fneg, _) => for_lanes(ty, [F32x4Neg, F64x2Neg]),
        (Opcode::Fabs, _) => for_lanes(ty, [F32x4Abs, F64x2Abs]),
        (Opcode::Sqrt, _) => for_lanes(ty, [F32x4Sqrt, F64x2Sqrt]),
        (Opcode::Fmin, _) => for_lanes(ty, [F32x4Min, F64x2Min]),
        (Opcode::Fmax, _) => for_lanes(ty, [F32x4Max, F64x2Max]),
        (Opcode::Floor, _) => for_lanes(ty, [F32x4Floor, F64x2Floor]),
        (Opcode::Ceil, _) => for_lanes(ty, [F32x4Ceil, F64x2Ceil]),
        (Opcode::Ftrunc, _) => for_lanes(ty, [F32x4Trunc, F64x2Trunc]),
        (Opcode::Nearest, _) => for_lanes(ty, [F32x4Nearest, F64x2Nearest]),
        (Opcode::FpromoteLow, _) => Some(F64x2PromoteLowF32x4),
        (Opcode::FloatToSint | Opcode::FloatToSintSat, F32) => Some(I32x4TruncSatF32x4S),
        (Opcode::FloatToUint | Opcode::FloatToUintSat, F32) => Some(I32x4TruncSatF32x4U),
        (Opcode::SintToFloat, I32) => Some(F32x4ConvertI32x4S),
        (Opcode::UintToFloat, I32) => Some(F32x4ConvertI32x4U),
        _ => None,
    }
}

fn int_comparison(condition: IntCondition, ty: Type) -> Option<Instruction<'static>> {
    match condition {
        IntCondition::Eq => for_lanes(ty, [I8x16Eq, I16x8Eq, I32x4Eq, I64x2Eq]),
        IntCondition::Ne => for_lanes(ty, [I8x16Ne, I16x8Ne, I32x4Ne, I64x2Ne]),
        IntCondition::Slt => for_lanes(ty, [I8x16LtS, I16x8LtS, I32x4LtS, I64x2LtS]),
        IntCondition::Sle => for_lanes(ty, [I8x16LeS, I16x8LeS, I32x4LeS, I64x2LeS]),
        IntCondition::Sgt => for_lanes(ty, [I8x16GtS, I16x8GtS, I32x4GtS, I64x2GtS]),
        IntCondition::Sge => for_lanes(ty, [I8x16GeS, I16x8GeS, I32x4GeS, I64x2GeS]),
        IntCondition::Ult => for_lanes(ty, [I8x16LtU, I16x8LtU, I32x4LtU]),
        IntCondition::Ule => for_lanes(ty, [I8x16LeU, I16x8LeU, I32x4LeU]),
        IntCondition::Ugt => for_lanes(ty, [I8x16GtU, I16x8GtU, I32x4GtU]),
        IntCondition::Uge => for_lanes(ty, [I8x16GeU, I16x8GeU, I32x4GeU]),
    }
}

fn extract_lane(ty: Type, lane: u8) -> Option<Instruction<'static>> {
    match ty.lane() {
        F32 | F64 => for_lanes(ty, [F32x4ExtractLane(lane), F64x2ExtractLane(lane)]),
        _ => {
            for_lanes(ty, [I8x16ExtractLaneU, I16x8ExtractLaneU, I32x4ExtractLane, I64x2ExtractLane].map(|at| at(lane)))
        }
    }
}

fn insert_lane(ty: Type, lane: u8) -> Option<Instruction<'static>> {
    match ty.lane() {
        F32 | F64 => for_lanes(ty, [F32x4ReplaceLane(lane), F64x2ReplaceLane(lane)]),
        _ => for_lanes(ty, [I8x16ReplaceLane, I16x8ReplaceLane, I32x4ReplaceLane, I64x2ReplaceLane].map(|at| at(lane))),
    }
}

/// The shuffle that fills each byte from the position that `source` gives.
fn shuffle(source: impl Fn(u8) -> u8) -> Instruction<'static> {
    I8x16Shuffle(std::array::from_fn(|byte| source(byte as u8)))
}

impl Body<'_> {
    /// Computes an operation that takes or gives a vector.
    pub fn vector(&mut self, value: Value) {
        let (function, node) = (self.plan.function, self.plan.function[value]);
        if let Some(lanes) = function.as_lanes(value) {
            return self.write(V128Const(i128::from_le_bytes(std::array::from_fn(|byte| lanes.0[byte]))));
        }
        let ty = VectorSupport::type_of(function, &node).unwrap_or(node.ty);
        let width = ty.lane().bytes() as u8;
        let last = match node.op {
            Opcode::Shuffle => return self.shuffle(node),
            Opcode::Bitcast => return self.push(node.first()),
            Opcode::Bitselect => {
                self.push_all(&[node.second(), node.third(), node.first()]);
                Some(V128Bitselect)
            }
            Opcode::FromWords => {
                self.push(node.first());
                self.write(I64x2Splat);
                self.push(node.second());
                Some(I64x2ReplaceLane(1))
            }
            Opcode::Fnarrow => {
                for &operand in node.operands() {
                    self.push(operand);
                    self.write(F32x4DemoteF64x2Zero);
                }
                Some(shuffle(|byte| byte + byte / 8 * 8))
            }
            Opcode::FpromoteHigh | Opcode::Bswap => {
                self.push(node.first());
                self.write(V128Const(0));
                if node.op == Opcode::Bswap {
                    return self.write(shuffle(|byte| byte ^ (width - 1)));
                }
                self.write(shuffle(|byte| byte | 8));
                Some(F64x2PromoteLowF32x4)
            }
            op => {
                self.push_all(node.operands());
                match op {
                    Opcode::ExtractLane => extract_lane(ty, node.lane()),
                    Opcode::InsertLane => insert_lane(ty, node.lane()),
                    Opcode::Narrow => Some(shuffle(|byte| byte + byte / (width / 2) * (width / 2))),
                    Opcode::IcmpMask => int_comparison(node.int_condition(), ty),
                    Opcode::FcmpMask => match float_comparison(node.float_condition(), ty) {
                        (comparison, false) => Some(comparison),
                        (opposite, true) => {
                            self.write(opposite);
                            Some(V128Not)
                        }
                    },
                    _ => instruction(op, ty),
                }
            }
        };
        self.write(last.unwrap_or_else(|| panic!("`{}` on `{ty}` is not expanded", node.op.name())));
    }

    /// Indices that are not constant look up in the first operand alone, since the second is then zero.
    fn shuffle(&mut self, node: Node) {
        let Some(indices) = self.plan.function.as_lanes(node.third()) else {
            self.push_all(&[node.first(), node.third()]);
            return self.write(I8x16Swizzle);
        };
        self.push_all(&[node.first(), node.second()]);
        self.write(shuffle(|byte| indices.0[usize::from(byte)] % 32));
        let kept = i128::from_le_bytes(std::array::from_fn(|byte| if indices.0[byte] < 32 { 0xff } else { 0 }));
        if kept != -1 {
            self.code().v128_const(kept).v128_and();
        }
    }
}
