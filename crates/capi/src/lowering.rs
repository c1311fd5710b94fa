//! Dialects whose validation and lowering are functions in C.

use crate::arguments::{c_string, record, string};
use crate::dialect::TinsmithImmediate;
use crate::error::TinsmithError;
use crate::function::lend;
use crate::module::{TinsmithModule, edit, lend_module};
use crate::types::{self, TINSMITH_NONE, TinsmithSignature, TinsmithValue};
use std::ffi::{CStr, c_char, c_void};
use std::sync::Arc;
use tinsmith::{ContextField, Dialect, FunctionBuilder, Instance, Literal, Module, Operation, Results, Value};

/// One use of an operation. It lasts until the callback returns.
#[repr(C)]
pub struct TinsmithInstance {
    /// The operation's full name.
    pub name: *const c_char,
    /// Its operands' and results' types. A text may declare any, so check them before relying on them.
    pub signature: TinsmithSignature,
    /// The immediates.
    pub immediates: *const TinsmithImmediate,
    /// How many there are.
    pub immediate_count: usize,
}

/// What an embedder supplies for its operations and context fields. Each callback may be null. A callback that returns
/// text gives null on success, and otherwise the reason, which is copied.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct TinsmithDialect {
    /// The part of its operations' names before the first dot.
    pub name: *const c_char,
    /// What each callback is given. It has to last as long as any module that has the dialect.
    pub data: *mut c_void,
    /// Checks a use of an operation. It must not use the module.
    pub validate: Option<unsafe extern "C" fn(data: *mut c_void, instance: *const TinsmithInstance) -> *const c_char>,
    /// Builds what an operation stands for, with `tinsmith_build_` calls on `builder` and on no other handle of the
    /// module. `builder` is freed afterward. `operands` and `results` are as long as the instance's signature says.
    pub lower: Option<
        unsafe extern "C" fn(
            data: *mut c_void,
            builder: *mut TinsmithModule,
            instance: *const TinsmithInstance,
            operands: *const TinsmithValue,
            results: *mut TinsmithValue,
        ) -> *const c_char,
    >,
    /// Writes how many bytes after the context's address the field with a full name is, or returns false. It must not
    /// use the module.
    pub field_offset: Option<unsafe extern "C" fn(data: *mut c_void, name: *const c_char, offset: *mut i32) -> bool>,
    /// Sees the whole module once, before any operation is lowered, and may add to it. `module` is a handle of its own,
    /// which is freed afterward. It must not be compiled.
    pub prepare: Option<unsafe extern "C" fn(data: *mut c_void, module: *mut TinsmithModule) -> *const c_char>,
}

struct Foreign {
    name: String,
    callbacks: TinsmithDialect,
}

// SAFETY: the header says that callbacks run on any thread that uses the module.
unsafe impl Send for Foreign {}
// SAFETY: likewise.
unsafe impl Sync for Foreign {}

/// Shows a use to a callback, and reads the reason that it may give.
unsafe fn ask(
    operation: &Operation,
    immediates: &[Literal],
    callback: impl FnOnce(&TinsmithInstance) -> *const c_char,
) -> Result<(), String> {
    let name = c_string(&operation.to_string());
    let [params, results] = [&operation.params, &operation.results]
        .map(|side| side.iter().copied().map(types::number_of).collect::<Vec<_>>());
    let immediates: Vec<_> = immediates.iter().map(TinsmithImmediate::of).collect();
    let reason = callback(&TinsmithInstance {
        name: name.as_ptr(),
        signature: TinsmithSignature {
            params: params.as_ptr(),
            param_count: params.len(),
            results: results.as_ptr(),
            result_count: results.len(),
            is_variadic: false,
            variable_count: 0,
        },
        immediates: immediates.as_ptr(),
        immediate_count: immediates.len(),
    });
    // SAFETY: the embedder vouches for what its callback gives.
    unsafe { outcome_of(reason) }
}

unsafe fn outcome_of(reason: *const c_char) -> Result<(), String> {
    // SAFETY: a reason ends with a zero.
    if reason.is_null() { Ok(()) } else { Err(unsafe { CStr::from_ptr(reason) }.to_string_lossy().into()) }
}

impl Dialect for Foreign {
    fn name(&self) -> &str {
        &self.name
    }

    fn validate(&self, operation: &Operation, immediates: &[Literal]) -> Result<(), String> {
        let Some(validate) = self.callbacks.validate else { return Ok(()) };
        // SAFETY: the embedder vouches for the callback.
        unsafe { ask(operation, immediates, |instance| validate(self.callbacks.data, instance)) }
    }

    fn prepare(&self, module: &mut Module) -> Result<(), String> {
        let Some(prepare) = self.callbacks.prepare else { return Ok(()) };
        // SAFETY: the embedder vouches for the callback.
        let outcome = lend_module(module, |handle| unsafe { outcome_of(prepare(self.callbacks.data, handle)) });
        outcome.map_err(TinsmithError::into_message)?
    }

    fn lower(&self, builder: &mut FunctionBuilder, instance: &Instance) -> Result<Results, String> {
        let lower = self.callbacks.lower.ok_or("its dialect has no lowering")?;
        let operands: Vec<_> = instance.operands.iter().map(|operand| operand.0).collect();
        let mut results = vec![TINSMITH_NONE; instance.operation.results.len()];
        // SAFETY: the embedder vouches for the callback, and the arrays are as long as the signature says.
        let outcome = lend(builder, |handle| unsafe {
            ask(instance.operation, instance.immediates, |shown| {
                lower(self.callbacks.data, handle, shown, operands.as_ptr(), results.as_mut_ptr())
            })
        });
        outcome.map_err(TinsmithError::into_message)??;
        Ok(results.into_iter().take_while(|&result| result != TINSMITH_NONE).map(Value).collect())
    }

    fn field_offset(&self, field: &ContextField) -> Option<i32> {
        let (name, mut offset) = (c_string(&field.to_string()), 0);
        // SAFETY: the embedder vouches for the callback.
        unsafe { self.callbacks.field_offset?(self.callbacks.data, name.as_ptr(), &mut offset) }.then_some(offset)
    }
}

/// Gives a module the code of a dialect, in place of any with the same name, and validates what it already uses of it.
/// The callbacks run on whichever threads build or compile the module.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_module_add_dialect(
    module: *mut TinsmithModule,
    dialect: *const TinsmithDialect,
) -> *mut TinsmithError {
    // SAFETY: each pointer is null or valid.
    edit(module, |module| unsafe {
        let callbacks = *record(dialect, "dialect")?;
        Ok(module.add_dialect(Arc::new(Foreign { name: string(callbacks.name, "name")?.into(), callbacks }))?)
    })
}
