//! Turns a script's arguments into values, and matches results against its patterns.

use crate::runtime::Value;
use wasmparser::ValType;
use wast::core::{AbstractHeapType, HeapType, NanPattern, V128Pattern, WastArgCore, WastRetCore};
use wast::token::{F32, F64};

pub fn argument(argument: &WastArgCore<'_>) -> Option<Value> {
    let (ty, bits) = match argument {
        WastArgCore::I32(number) => (ValType::I32, number.cast_unsigned().into()),
        WastArgCore::I64(number) => (ValType::I64, number.cast_unsigned().into()),
        WastArgCore::F32(number) => (ValType::F32, number.bits.into()),
        WastArgCore::F64(number) => (ValType::F64, number.bits.into()),
        WastArgCore::V128(vector) => (ValType::V128, u128::from_le_bytes(vector.to_le_bytes())),
        WastArgCore::RefNull(ty) => (reference_type(ty)?, 0),
        WastArgCore::RefExtern(number) => (ValType::EXTERNREF, external_reference(*number)),
        WastArgCore::RefHost(_) => return None,
    };
    Some(Value { ty, bits })
}

pub fn matches(value: Value, pattern: &WastRetCore<'_>) -> bool {
    let is = |ty: ValType, bits: u128| value == Value { ty, bits };
    match pattern {
        WastRetCore::I32(number) => is(ValType::I32, number.cast_unsigned().into()),
        WastRetCore::I64(number) => is(ValType::I64, number.cast_unsigned().into()),
        WastRetCore::F32(pattern) => value.ty == ValType::F32 && single_matches(value.bits, pattern),
        WastRetCore::F64(pattern) => value.ty == ValType::F64 && double_matches(value.bits, pattern),
        WastRetCore::V128(pattern) => value.ty == ValType::V128 && vector_matches(value.bits, pattern),
        WastRetCore::RefNull(None) => value.ty.is_reference_type() && value.bits == 0,
        WastRetCore::RefNull(Some(ty)) => reference_type(ty).is_some_and(|ty| is(ty, 0)),
        WastRetCore::RefExtern(Some(number)) => is(ValType::EXTERNREF, external_reference(*number)),
        WastRetCore::RefExtern(None) => value.ty == ValType::EXTERNREF && value.bits != 0,
        WastRetCore::RefFunc(None) => value.ty == ValType::FUNCREF && value.bits != 0,
        WastRetCore::Either(patterns) => patterns.iter().any(|pattern| matches(value, pattern)),
        _ => false,
    }
}

/// Any bits will do but those of null.
fn external_reference(number: u32) -> u128 {
    u128::from(number) + 1
}

fn reference_type(ty: &HeapType<'_>) -> Option<ValType> {
    match ty {
        HeapType::Abstract { ty: AbstractHeapType::Func, .. } => Some(ValType::FUNCREF),
        HeapType::Abstract { ty: AbstractHeapType::Extern, .. } => Some(ValType::EXTERNREF),
        _ => None,
    }
}

fn vector_matches(bits: u128, pattern: &V128Pattern) -> bool {
    let are = |bytes: &[u8]| bits.to_le_bytes() == bytes;
    match pattern {
        V128Pattern::I8x16(lanes) => are(lanes.map(i8::to_le_bytes).as_flattened()),
        V128Pattern::I16x8(lanes) => are(lanes.map(i16::to_le_bytes).as_flattened()),
        V128Pattern::I32x4(lanes) => are(lanes.map(i32::to_le_bytes).as_flattened()),
        V128Pattern::I64x2(lanes) => are(lanes.map(i64::to_le_bytes).as_flattened()),
        V128Pattern::F32x4(lanes) => (0..4).all(|lane| single_matches(bits >> (32 * lane), &lanes[lane])),
        V128Pattern::F64x2(lanes) => (0..2).all(|lane| double_matches(bits >> (64 * lane), &lanes[lane])),
    }
}

fn single_matches(bits: u128, pattern: &NanPattern<F32>) -> bool {
    float_matches((bits as u32).into(), pattern, |float| float.bits.into(), 1 << 31, 0x7fc0_0000)
}

fn double_matches(bits: u128, pattern: &NanPattern<F64>) -> bool {
    float_matches(bits as u64, pattern, |float| float.bits, 1 << 63, 0x7ff8 << 48)
}

fn float_matches<F>(bits: u64, pattern: &NanPattern<F>, bits_of: fn(&F) -> u64, sign: u64, canonical_nan: u64) -> bool {
    match pattern {
        NanPattern::Value(float) => bits == bits_of(float),
        NanPattern::CanonicalNan => bits & !sign == canonical_nan,
        NanPattern::ArithmeticNan => bits & canonical_nan == canonical_nan,
    }
}
