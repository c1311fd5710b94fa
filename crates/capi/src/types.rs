//! Types, signatures and ids, as numbers that keep their meaning between versions.

use crate::arguments::{array, record};
use crate::error::{Outcome, TinsmithError};
use tinsmith::{AbiType, AggregateId, Passing, Signature, Type};

/// A value of the function that is being built.
pub type TinsmithValue = u32;
/// A block of the function that is being built.
pub type TinsmithBlock = u32;
/// A stack slot of the function that is being built.
pub type TinsmithSlot = u32;
/// A variable of the function that is being built.
pub type TinsmithVariable = u32;
/// A global name of a module.
pub type TinsmithSymbol = u32;
/// What stands for a value, a block, a slot, a variable or a symbol that could not be made.
pub const TINSMITH_NONE: u32 = 0xffffffff;

/// The type of a value. In a signature it may have one of the marks below, or come from `tinsmith_module_add_aggregate`.
pub type TinsmithType = u32;
/// No type: there is no result, or its type follows from the operands.
pub const TINSMITH_VOID: TinsmithType = 0;
/// `i8`
pub const TINSMITH_I8: TinsmithType = 1;
/// `i16`
pub const TINSMITH_I16: TinsmithType = 2;
/// `i32`
pub const TINSMITH_I32: TinsmithType = 3;
/// `i64`
pub const TINSMITH_I64: TinsmithType = 4;
/// `i128`
pub const TINSMITH_I128: TinsmithType = 5;
/// `f32`
pub const TINSMITH_F32: TinsmithType = 6;
/// `f64`
pub const TINSMITH_F64: TinsmithType = 7;
/// `ptr`
pub const TINSMITH_PTR: TinsmithType = 8;
/// `i8x16`
pub const TINSMITH_I8X16: TinsmithType = 9;
/// `i16x8`
pub const TINSMITH_I16X8: TinsmithType = 10;
/// `i32x4`
pub const TINSMITH_I32X4: TinsmithType = 11;
/// `i64x2`
pub const TINSMITH_I64X2: TinsmithType = 12;
/// `f32x4`
pub const TINSMITH_F32X4: TinsmithType = 13;
/// `f64x2`
pub const TINSMITH_F64X2: TinsmithType = 14;
/// `i8x32`
pub const TINSMITH_I8X32: TinsmithType = 15;
/// `i16x16`
pub const TINSMITH_I16X16: TinsmithType = 16;
/// `i32x8`
pub const TINSMITH_I32X8: TinsmithType = 17;
/// `i64x4`
pub const TINSMITH_I64X4: TinsmithType = 18;
/// `f32x8`
pub const TINSMITH_F32X8: TinsmithType = 19;
/// `f64x4`
pub const TINSMITH_F64X4: TinsmithType = 20;
/// A mark for a narrow integer that C sees as signed.
pub const TINSMITH_SIGNED: TinsmithType = 0x100;
/// A mark for a narrow integer that C sees as unsigned.
pub const TINSMITH_UNSIGNED: TinsmithType = 0x200;
/// A mark for a closure's environment.
pub const TINSMITH_ENV: TinsmithType = 0x400;

const FIRST_AGGREGATE: TinsmithType = 0x1000;

/// Each type at its number.
#[rustfmt::skip]
const TYPES: [Type; Type::ALL.len() + 1] = {
    use Type::*;
    [
        Void, I8, I16, I32, I64, I128, F32, F64, Ptr,
        I8x16, I16x8, I32x4, I64x2, F32x4, F64x2, I8x32, I16x16, I32x8, I64x4, F32x8, F64x4,
    ]
};

/// The parameters and results of a function, or the arguments and results of a call.
#[repr(C)]
pub struct TinsmithSignature {
    /// The parameters. A variadic call lists its variable arguments too.
    pub params: *const TinsmithType,
    /// How many there are.
    pub param_count: usize,
    /// The results.
    pub results: *const TinsmithType,
    /// How many there are.
    pub result_count: usize,
    /// Whether there is a `...`.
    pub is_variadic: bool,
    /// In a variadic call, how many of the last parameters are variable arguments.
    pub variable_count: usize,
}

pub(crate) fn number_of(ty: Type) -> TinsmithType {
    TYPES.iter().position(|&each| each == ty).unwrap_or(0) as u32
}

pub(crate) fn number_of_aggregate(id: AggregateId) -> TinsmithType {
    FIRST_AGGREGATE + id.0
}

pub(crate) fn aggregate(number: TinsmithType) -> Option<AggregateId> {
    number.checked_sub(FIRST_AGGREGATE).map(AggregateId)
}

pub(crate) fn value_type(number: TinsmithType) -> Outcome<Type> {
    let ty = TYPES.get(number as usize).copied().filter(|&ty| ty != Type::Void);
    ty.ok_or_else(|| TinsmithError::misuse(format!("{number} is not the type of a value")))
}

fn abi_type(&number: &TinsmithType) -> Outcome<AbiType> {
    let (number, passing) = match (aggregate(number), number & !0xff) {
        (Some(id), _) => (TINSMITH_PTR, Passing::Aggregate(id)),
        (_, TINSMITH_SIGNED) => (number & 0xff, Passing::Signed),
        (_, TINSMITH_UNSIGNED) => (number & 0xff, Passing::Unsigned),
        (_, TINSMITH_ENV) => (number & 0xff, Passing::Env),
        _ => (number, Passing::Plain),
    };
    Ok(AbiType { ty: value_type(number)?, passing })
}

pub(crate) unsafe fn signature(signature: *const TinsmithSignature) -> Outcome<Signature> {
    // SAFETY: each pointer is null or valid.
    let (given, params, results) = unsafe {
        let given = record(signature, "signature")?;
        (given, array(given.params, given.param_count, "params")?, array(given.results, given.result_count, "results")?)
    };
    let fixed =
        params.len().checked_sub(given.variable_count).filter(|_| given.is_variadic || given.variable_count == 0);
    let fixed = fixed.ok_or_else(|| TinsmithError::misuse("the signature cannot have that many variable arguments"))?;
    let [params, results] = [params, results].map(|types| types.iter().map(abi_type).collect::<Outcome<Vec<_>>>());
    Ok(Signature { params: params?, results: results?, fixed_params: given.is_variadic.then_some(fixed as u32) })
}
