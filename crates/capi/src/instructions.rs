//! Builds constants, operations and accesses. An operation goes by its name in the opcode table.

use crate::arguments::{array, c_string, string};
use crate::error::{Outcome, TinsmithError};
use crate::function::{build, change};
use crate::module::TinsmithModule;
use crate::traps::{TINSMITH_NO_TRAP, TinsmithTrapCode, trap_code};
use crate::types::{TINSMITH_VOID, TinsmithSlot, TinsmithSymbol, TinsmithType, TinsmithValue, value_type};
use std::ffi::{CString, c_char};
use std::sync::LazyLock;
use tinsmith::{Access, Opcode, Slot, Symbol, Type, Value, Values};

/// How a load or a store touches memory. A null pointer stands for all zeros.
#[repr(C)]
pub struct TinsmithAccess {
    /// Bytes added to the address.
    pub offset: i32,
    /// The alias region.
    pub region: u8,
    /// Whether it happens exactly as written.
    pub is_volatile: bool,
    /// `TINSMITH_TRAP_OUT_OF_BOUNDS` or `TINSMITH_TRAP_NULL_REFERENCE`, if a fault is a trap.
    pub trap: TinsmithTrapCode,
}

pub(crate) unsafe fn values(values: *const TinsmithValue, count: usize, parameter: &str) -> Outcome<Values> {
    // SAFETY: the pointer is null or valid.
    Ok(unsafe { array(values, count, parameter) }?.iter().copied().map(Value).collect())
}

/// The name of the opcode at a position from 0, or null past the last. It lasts forever.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_opcode_name(position: usize) -> *const c_char {
    static NAMES: LazyLock<Vec<CString>> = LazyLock::new(|| Opcode::ALL.iter().map(|op| c_string(op.name())).collect());
    NAMES.get(position).map_or(std::ptr::null(), |name| name.as_ptr())
}

/// Adds an operation by its name and the words that go with it: "iadd", "iadd no_wrap", "sdiv traps", "icmp slt",
/// "extract_lane 2", "copy 24", "alloca 16", "atomic_rmw add seq_cst". `ty` is the result's type, or `TINSMITH_VOID`
/// where the operands decide it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_build_op(
    module: *mut TinsmithModule,
    operation: *const c_char,
    ty: TinsmithType,
    operands: *const TinsmithValue,
    count: usize,
) -> TinsmithValue {
    // SAFETY: each pointer is null or valid.
    build(module, |builder| unsafe {
        let ty = (ty != TINSMITH_VOID).then(|| value_type(ty)).transpose()?;
        Ok(builder.named_operation(string(operation, "operation")?, ty, &values(operands, count, "operands")?))
    })
}

/// As `tinsmith_build_op`, with one operand.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_build_unary(
    module: *mut TinsmithModule,
    operation: *const c_char,
    ty: TinsmithType,
    operand: TinsmithValue,
) -> TinsmithValue {
    // SAFETY: the name is null or valid.
    unsafe { tinsmith_build_op(module, operation, ty, &operand, 1) }
}

/// As `tinsmith_build_op`, with two operands that decide the type.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_build_binary(
    module: *mut TinsmithModule,
    operation: *const c_char,
    left: TinsmithValue,
    right: TinsmithValue,
) -> TinsmithValue {
    // SAFETY: the name is null or valid.
    unsafe { tinsmith_build_op(module, operation, TINSMITH_VOID, [left, right].as_ptr(), 2) }
}

/// An integer or `ptr` constant with the low bits of `value`.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_build_int(module: *mut TinsmithModule, ty: TinsmithType, value: i64) -> TinsmithValue {
    build(module, |builder| Ok(builder.iconst(value_type(ty)?, value)))
}

/// The `f32` or `f64` constant nearest to `value`.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_build_float(module: *mut TinsmithModule, ty: TinsmithType, value: f64) -> TinsmithValue {
    build(module, |builder| match value_type(ty)? {
        Type::F32 => Ok(builder.fconst_f32(value as f32)),
        Type::F64 => Ok(builder.fconst_f64(value)),
        other => Err(TinsmithError::misuse(format!("`{other}` is not a float type"))),
    })
}

/// A constant of up to 128 bits, with exactly the low bits of `high` and `low` together.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_build_bits(
    module: *mut TinsmithModule,
    ty: TinsmithType,
    low: u64,
    high: u64,
) -> TinsmithValue {
    let bits = u128::from(high) << 64 | u128::from(low);
    build(module, |builder| match value_type(ty)? {
        Type::I128 => Ok(builder.iconst_i128(bits as i128)),
        ty if ty.is_vector() => Ok(builder.vector_constant(ty, bits)),
        ty => Ok(builder.constant(ty, low)),
    })
}

/// The address of a read-only copy of `length` bytes and a zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_build_string(
    module: *mut TinsmithModule,
    text: *const c_char,
    length: usize,
) -> TinsmithValue {
    // SAFETY: the pointer is null or valid.
    build(module, |builder| Ok(builder.string(unsafe { array(text.cast::<u8>(), length, "text") }?)))
}

/// The address of a function or of data, plus an offset. Of thread-local data, it is that of this thread's copy.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_build_symbol_addr(
    module: *mut TinsmithModule,
    symbol: TinsmithSymbol,
    offset: i32,
) -> TinsmithValue {
    build(module, |builder| {
        let is_thread_local =
            builder.module().declarations.symbols.get(Symbol(symbol)).is_some_and(|data| data.thread_local);
        Ok(if is_thread_local {
            builder.thread_addr(Symbol(symbol), offset)
        } else {
            builder.symbol_addr(Symbol(symbol), offset)
        })
    })
}

/// The address of a slot, plus an offset.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_build_slot_addr(
    module: *mut TinsmithModule,
    slot: TinsmithSlot,
    offset: i32,
) -> TinsmithValue {
    build(module, |builder| Ok(builder.slot_addr(Slot(slot), offset)))
}

unsafe fn read_access(access: *const TinsmithAccess) -> Outcome<(Access, Option<tinsmith::TrapCode>)> {
    // SAFETY: the pointer is null or valid.
    let Some(&TinsmithAccess { offset, region, is_volatile, trap }) = (unsafe { access.as_ref() }) else {
        return Ok(Default::default());
    };
    Ok((
        Access { offset, region, volatile: is_volatile },
        (trap != TINSMITH_NO_TRAP).then(|| trap_code(trap)).transpose()?,
    ))
}

/// Reads memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_build_load(
    module: *mut TinsmithModule,
    ty: TinsmithType,
    address: TinsmithValue,
    access: *const TinsmithAccess,
) -> TinsmithValue {
    // SAFETY: the pointer is null or valid.
    build(module, |builder| match unsafe { read_access(access) }? {
        (access, Some(code)) => Ok(builder.load_trapping(value_type(ty)?, Value(address), access, code)),
        (access, None) => Ok(builder.load(value_type(ty)?, Value(address), access)),
    })
}

/// Writes memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_build_store(
    module: *mut TinsmithModule,
    address: TinsmithValue,
    value: TinsmithValue,
    access: *const TinsmithAccess,
) {
    // SAFETY: the pointer is null or valid.
    change(module, |builder| match unsafe { read_access(access) }? {
        (access, Some(code)) => Ok(builder.store_trapping(Value(address), access, Value(value), code)),
        (access, None) => Ok(builder.store(Value(address), access, Value(value))),
    });
}
