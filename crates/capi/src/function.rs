//! Starts and ends a function, and makes its blocks, slots and variables.
//!
//! As in Rust, building returns no errors. The first is kept, and `tinsmith_function_end` returns it.

use crate::arguments::string;
use crate::error::{Outcome, TinsmithError, contain, guard, guard_or};
use crate::handles::{self, lock};
use crate::module::{Attributes, INLININGS, LINKAGES, PROMISES, TinsmithAttributes, TinsmithModule};
use crate::types::{
    self, TINSMITH_NONE, TINSMITH_VOID, TinsmithBlock, TinsmithSignature, TinsmithSlot, TinsmithSymbol, TinsmithType,
    TinsmithValue, TinsmithVariable,
};
use std::ffi::c_char;
use std::sync::Mutex;
use tinsmith::{Block, FunctionBuilder, Module, SourceLocation, Value, Variable};

/// A module, and the function that is being added to it.
pub(crate) struct Draft {
    /// Borrows the module.
    builder: Option<FunctionBuilder<'static>>,
    /// The builder of a lowering, which stands for that one while the lowering runs.
    lent: Option<&'static mut FunctionBuilder<'static>>,
    /// From a box.
    module: *mut Module,
    params: Vec<Value>,
    /// The first misuse that the builder itself cannot see.
    error: Option<TinsmithError>,
}

// SAFETY: it owns what the pointer leads to.
unsafe impl Send for Draft where FunctionBuilder<'static>: Send {}

impl Draft {
    pub fn new(module: Module) -> Self {
        Self { builder: None, lent: None, module: Box::into_raw(Box::new(module)), params: Vec::new(), error: None }
    }

    pub fn module(&mut self) -> &mut Module {
        let own = self.module;
        // SAFETY: without a builder, nothing borrows it.
        self.builder().map_or_else(|| unsafe { &mut *own }, FunctionBuilder::module)
    }

    fn builder(&mut self) -> Option<&mut FunctionBuilder<'static>> {
        self.builder.as_mut().or(self.lent.as_deref_mut())
    }

    pub fn finished(&mut self) -> Outcome<&Module> {
        self.check_idle().map(|()| &*self.module())
    }

    fn check_idle(&mut self) -> Outcome {
        match self.builder {
            _ if self.lent.is_some() => Err(TinsmithError::misuse("a lowering can only add to the function in hand")),
            Some(_) => Err(TinsmithError::misuse("a function is being built: call `tinsmith_function_end` first")),
            None => self.error.take().map_or(Ok(()), Err),
        }
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        self.builder = None;
        // SAFETY: it is from a box, and nothing borrows it.
        drop(unsafe { Box::from_raw(self.module) });
    }
}

fn no_function() -> TinsmithError {
    TinsmithError::misuse("no function is being built: call `tinsmith_function_begin` first")
}

/// The body of a function that builds. It keeps the first error, and then gives `failure`.
pub(crate) fn build_or<T>(
    module: *mut TinsmithModule,
    failure: T,
    run: impl FnOnce(&mut FunctionBuilder<'_>) -> Outcome<T>,
) -> T {
    let Ok(module) = handles::get(module) else { return failure };
    let mut draft = lock(&module.draft);
    if draft.error.is_some() || draft.builder().is_some_and(|builder| builder.has_failed()) {
        return failure;
    }
    contain(|| run(draft.builder().ok_or_else(no_function)?)).map_err(|new| draft.error = Some(new)).unwrap_or(failure)
}

/// Gives C a handle that builds with a lowering's builder, until `run` returns. The error is its first misuse.
pub(crate) fn lend<T>(builder: &mut FunctionBuilder<'_>, run: impl FnOnce(*mut TinsmithModule) -> T) -> Outcome<T> {
    let handle = handles::create(TinsmithModule { draft: Mutex::new(Draft::new(Module::new())) });
    let module = handles::get(handle)?;
    // SAFETY: the builder is taken back below, under the lock that every use of it holds.
    lock(&module.draft).lent = Some(unsafe { &mut *std::ptr::from_mut(builder).cast() });
    let result = contain(|| Ok(run(handle)));
    handles::free(handle);
    let mut draft = lock(&module.draft);
    draft.lent = None;
    draft.error.take().map_or(result, Err)
}

/// The body of a function that builds a value.
pub(crate) fn build(
    module: *mut TinsmithModule,
    run: impl FnOnce(&mut FunctionBuilder<'_>) -> Outcome<Value>,
) -> TinsmithValue {
    build_or(module, Value::NONE, run).0
}

/// The body of a function that builds and gives nothing.
pub(crate) fn change(module: *mut TinsmithModule, run: impl FnOnce(&mut FunctionBuilder<'_>) -> Outcome) {
    build_or(module, (), run);
}

/// Starts a function, in its entry block. Until `tinsmith_function_end`, the `tinsmith_build_` calls on the module add to
/// it. They return no errors: after the first misuse they do nothing. `symbol` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_function_begin(
    module: *mut TinsmithModule,
    name: *const c_char,
    signature: *const TinsmithSignature,
    attributes: TinsmithAttributes,
    symbol: *mut TinsmithSymbol,
) -> *mut TinsmithError {
    // SAFETY: each pointer is null or valid, and the module is reached only through the builder while that lasts.
    guard(|| unsafe {
        let (name, signature, module) = (string(name, "name")?, types::signature(signature)?, handles::get(module)?);
        let (attributes, mut draft) =
            (Attributes::new(attributes, LINKAGES | PROMISES | INLININGS)?, lock(&module.draft));
        draft.check_idle()?;
        let mut builder = FunctionBuilder::new(&mut *draft.module, name);
        builder.set_linkage(attributes.linkage());
        builder.promise(attributes.behaviour());
        builder.set_inlining(attributes.inlining());
        draft.params = builder.add_signature(&signature);
        let entry = builder.create_block();
        builder.switch_to_block(entry);
        crate::arguments::give(symbol, builder.symbol().0);
        draft.builder = Some(builder);
        Ok(())
    })
}

/// Verifies the function and adds it to the module, or returns the first misuse and drops the function.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_function_end(module: *mut TinsmithModule) -> *mut TinsmithError {
    guard(|| {
        let module = handles::get(module)?;
        let mut draft = lock(&module.draft);
        let builder = draft.builder.take();
        draft.check_idle()?;
        builder.ok_or_else(no_function)?.finalize()?;
        Ok(())
    })
}

/// The function's parameter at a position, from 0.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_build_param(module: *mut TinsmithModule, position: usize) -> TinsmithValue {
    let param = guard_or(None, || Ok(lock(&handles::get(module)?.draft).params.get(position).copied()));
    build(module, |_| param.ok_or_else(|| TinsmithError::misuse(format!("the function has no parameter {position}"))))
}

/// The type of a value, or `TINSMITH_VOID` if the function has no such value.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_build_type_of(module: *mut TinsmithModule, value: TinsmithValue) -> TinsmithType {
    build_or(module, TINSMITH_VOID, |builder| Ok(types::number_of(builder.type_of(Value(value)))))
}

/// Adds an empty block. A cold one rarely runs.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_build_block(module: *mut TinsmithModule, is_cold: bool) -> TinsmithBlock {
    build_or(module, TINSMITH_NONE, |builder| {
        let block = builder.create_block();
        if is_cold {
            builder.set_cold(block);
        }
        Ok(block.0)
    })
}

/// Gives a block one more parameter.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_build_block_param(
    module: *mut TinsmithModule,
    block: TinsmithBlock,
    ty: TinsmithType,
) -> TinsmithValue {
    build(module, |builder| Ok(builder.add_block_param(Block(block), types::value_type(ty)?)))
}

/// Makes a block the one that instructions are added to.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_build_in(module: *mut TinsmithModule, block: TinsmithBlock) {
    change(module, |builder| Ok(builder.switch_to_block(Block(block))));
}

/// The block that instructions are added to.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_build_current_block(module: *mut TinsmithModule) -> TinsmithBlock {
    build_or(module, TINSMITH_NONE, |builder| Ok(builder.current_block().map_or(TINSMITH_NONE, |block| block.0)))
}

/// Whether that block has its terminator.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_build_is_terminated(module: *mut TinsmithModule) -> bool {
    build_or(module, false, |builder| Ok(builder.is_terminated()))
}

/// Says where in the source the instructions that follow come from. A null `file` says nowhere.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_build_at(module: *mut TinsmithModule, file: *const c_char, line: u32, column: u32) {
    change(module, |builder| {
        // SAFETY: the pointer is valid.
        let path = (!file.is_null()).then(|| unsafe { string(file, "file") }).transpose()?;
        let location = path.map(|path| SourceLocation { file: builder.module().declarations.file(path), line, column });
        builder.set_location(location);
        Ok(())
    });
}

/// Adds memory to the function's frame. `alignment` is a power of two.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_build_slot(module: *mut TinsmithModule, size: u32, alignment: u32) -> TinsmithSlot {
    build_or(module, TINSMITH_NONE, |builder| Ok(builder.create_slot(size, alignment).0))
}

/// Adds a variable, which can be assigned many times and is zero at first.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_build_variable(module: *mut TinsmithModule, ty: TinsmithType) -> TinsmithVariable {
    build_or(module, TINSMITH_NONE, |builder| Ok(builder.create_variable(types::value_type(ty)?).0))
}

/// The value that a variable has here.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_build_get(module: *mut TinsmithModule, variable: TinsmithVariable) -> TinsmithValue {
    build(module, |builder| Ok(builder.get_variable(Variable(variable))))
}

/// Assigns a variable.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_build_set(module: *mut TinsmithModule, variable: TinsmithVariable, value: TinsmithValue) {
    change(module, |builder| Ok(builder.set_variable(Variable(variable), Value(value))));
}
