//! Declares and builds the operations and context fields of dialects. Each goes by its full name, such as "vm.hash".

use crate::arguments::{array, string};
use crate::control::build_with_results;
use crate::error::{Outcome, TinsmithError};
use crate::function::{build, change};
use crate::instructions::values;
use crate::module::{TinsmithModule, edit};
use crate::types::{self, TinsmithSignature, TinsmithSymbol, TinsmithType, TinsmithValue};
use std::ffi::c_char;
use tinsmith::{
    ContextField, Effects, FieldId, FunctionBuilder, Literal, LiteralKind, Operation, Passing, Symbol, Value,
};

/// What an operation does besides computing its results, joined by `|`. 0 is a pure operation.
pub type TinsmithEffects = u32;
/// It reads memory.
pub const TINSMITH_EFFECT_READS: TinsmithEffects = 1;
/// It writes memory.
pub const TINSMITH_EFFECT_WRITES: TinsmithEffects = 2;
/// It is undefined for some operands, so it runs only where the program would run it.
pub const TINSMITH_EFFECT_MAY_TRAP: TinsmithEffects = 4;
/// It keeps its place. An operation that is defined to trap needs this.
pub const TINSMITH_EFFECT_OBSERVABLE: TinsmithEffects = 8;
/// It may do whatever a call may. This is always safe.
pub const TINSMITH_EFFECT_ALL: TinsmithEffects = 15;

const EFFECTS: [(TinsmithEffects, Effects); 4] = [
    (TINSMITH_EFFECT_READS, Effects::READS),
    (TINSMITH_EFFECT_WRITES, Effects::WRITES),
    (TINSMITH_EFFECT_MAY_TRAP, Effects::MAY_TRAP),
    (TINSMITH_EFFECT_OBSERVABLE, Effects::OBSERVABLE),
];

/// What kind of constant an immediate is.
pub type TinsmithImmediateKind = u32;
/// A 64-bit integer.
pub const TINSMITH_IMMEDIATE_INT: TinsmithImmediateKind = 0;
/// A double.
pub const TINSMITH_IMMEDIATE_FLOAT: TinsmithImmediateKind = 1;
/// A function, or data that is not thread-local.
pub const TINSMITH_IMMEDIATE_SYMBOL: TinsmithImmediateKind = 2;

/// A constant that a use of an operation states. Only the field of its kind counts.
#[derive(Default)]
#[repr(C)]
pub struct TinsmithImmediate {
    /// Its kind.
    pub kind: TinsmithImmediateKind,
    /// The value of an integer.
    pub integer: i64,
    /// The value of a double.
    pub real: f64,
    /// The value of a symbol.
    pub symbol: TinsmithSymbol,
}

fn literal_kind(&kind: &TinsmithImmediateKind) -> Outcome<LiteralKind> {
    match kind {
        TINSMITH_IMMEDIATE_INT => Ok(LiteralKind::Int),
        TINSMITH_IMMEDIATE_FLOAT => Ok(LiteralKind::Float),
        TINSMITH_IMMEDIATE_SYMBOL => Ok(LiteralKind::Symbol),
        _ => Err(TinsmithError::misuse(format!("{kind} is not a kind of immediate"))),
    }
}

impl TinsmithImmediate {
    pub(crate) fn of(&literal: &Literal) -> Self {
        match literal {
            Literal::Int(integer) => Self { kind: TINSMITH_IMMEDIATE_INT, integer, ..Self::default() },
            Literal::Float(real) => Self { kind: TINSMITH_IMMEDIATE_FLOAT, real, ..Self::default() },
            Literal::Symbol(Symbol(symbol)) => Self { kind: TINSMITH_IMMEDIATE_SYMBOL, symbol, ..Self::default() },
        }
    }

    fn read(&self) -> Outcome<Literal> {
        Ok(match literal_kind(&self.kind)? {
            LiteralKind::Int => Literal::Int(self.integer),
            LiteralKind::Float => Literal::Float(self.real),
            LiteralKind::Symbol => Literal::Symbol(Symbol(self.symbol)),
        })
    }
}

fn effects_of(given: TinsmithEffects) -> Outcome<Effects> {
    if given & !TINSMITH_EFFECT_ALL != 0 {
        return Err(TinsmithError::misuse(format!("{given:#x} is not a set of effects")));
    }
    Ok(EFFECTS.iter().filter(|each| given & each.0 != 0).fold(Effects::NONE, |all, each| all.with(each.1)))
}

/// The dialect's name, and the name within it.
unsafe fn split_name<'a>(name: *const c_char) -> Outcome<(&'a str, &'a str)> {
    // SAFETY: the pointer is null or valid.
    let name = unsafe { string(name, "name") }?;
    name.split_once('.').ok_or_else(|| TinsmithError::misuse(format!("`{name}` lacks its dialect, as in `vm.{name}`")))
}

fn undeclared(what: &str, name: &str) -> TinsmithError {
    TinsmithError::misuse(format!("the module declares no {what} `{name}`"))
}

unsafe fn find_field(builder: &mut FunctionBuilder<'_>, name: *const c_char) -> Outcome<FieldId> {
    // SAFETY: the pointer is null or valid.
    let name = unsafe { string(name, "name") }?;
    builder.module().declarations.dialects.find_field(name).ok_or_else(|| undeclared("field", name))
}

/// Declares an operation, with the kinds of its immediates. Its signature has plain types only.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_module_declare_operation(
    module: *mut TinsmithModule,
    name: *const c_char,
    immediates: *const TinsmithImmediateKind,
    immediate_count: usize,
    signature: *const TinsmithSignature,
    effects: TinsmithEffects,
) -> *mut TinsmithError {
    // SAFETY: each pointer is null or valid.
    edit(module, |module| unsafe {
        let ((dialect, name), signature) = (split_name(name)?, types::signature(signature)?);
        let mut parts = signature.params.iter().chain(&signature.results);
        if signature.fixed_params.is_some() || parts.any(|each| each.passing != Passing::Plain) {
            return Err(TinsmithError::misuse("an operation's signature has no marks, aggregates or `...`"));
        }
        let [params, results] =
            [&signature.params, &signature.results].map(|side| side.iter().map(|each| each.ty).collect::<Vec<_>>());
        let kinds = array(immediates, immediate_count, "immediates")?.iter().map(literal_kind);
        let operation = Operation::new(dialect, name, &params, &results).with_effects(effects_of(effects)?);
        Ok(_ = module.declare_operation(operation.with_immediates(&kinds.collect::<Outcome<Vec<_>>>()?))?)
    })
}

/// Declares a context field. A stable one never changes while compiled code runs. Any other is in an alias region.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_module_declare_field(
    module: *mut TinsmithModule,
    name: *const c_char,
    ty: TinsmithType,
    is_stable: bool,
    region: u8,
) -> *mut TinsmithError {
    edit(module, |module| {
        // SAFETY: the pointer is null or valid.
        let ((dialect, name), ty) = (unsafe { split_name(name) }?, types::value_type(ty)?);
        let field = match (is_stable, region) {
            (true, 0) => ContextField::stable(dialect, name, ty),
            (true, _) => return Err(TinsmithError::misuse("a stable field has no region")),
            (false, _) => ContextField::mutable(dialect, name, ty, region),
        };
        Ok(_ = module.declare_field(field)?)
    })
}

/// Adds a declared operation, and gives its first result. `results` takes the first `result_count`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_build_dialect(
    module: *mut TinsmithModule,
    name: *const c_char,
    immediates: *const TinsmithImmediate,
    immediate_count: usize,
    operands: *const TinsmithValue,
    operand_count: usize,
    results: *mut TinsmithValue,
    result_count: usize,
) -> TinsmithValue {
    // SAFETY: each pointer is null or valid.
    unsafe {
        build_with_results(module, results, result_count, |builder| {
            let name = string(name, "name")?;
            let id = builder.module().declarations.dialects.find_operation(name);
            let id = id.ok_or_else(|| undeclared("operation", name))?;
            let immediates = array(immediates, immediate_count, "immediates")?.iter().map(TinsmithImmediate::read);
            let immediates: Vec<_> = immediates.collect::<Outcome<_>>()?;
            Ok(builder.dialect(id, &immediates, &values(operands, operand_count, "operands")?))
        })
    }
}

/// Reads a declared field of the context at an address.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_build_get_field(
    module: *mut TinsmithModule,
    name: *const c_char,
    context: TinsmithValue,
) -> TinsmithValue {
    // SAFETY: the pointer is null or valid.
    build(module, |builder| unsafe { find_field(builder, name) }.map(|id| builder.get_field(id, Value(context))))
}

/// Writes a declared field that is not stable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_build_set_field(
    module: *mut TinsmithModule,
    name: *const c_char,
    context: TinsmithValue,
    value: TinsmithValue,
) {
    change(module, |builder| {
        // SAFETY: the pointer is null or valid.
        unsafe { find_field(builder, name) }.map(|id| builder.set_field(id, Value(context), Value(value)))
    });
}
