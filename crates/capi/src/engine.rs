//! The JIT.

use crate::arguments::{array, give, place, string};
use crate::compile::{TinsmithOptions, optional};
use crate::error::{Outcome, TinsmithError, free, guard};
use crate::handles::{self, Object};
use crate::module::{TinsmithModule, finished};
use crate::types::{self, TinsmithSignature};
use std::ffi::{c_char, c_void};
use tinsmith::{Declarations, Engine, FunctionType, JitError, ModuleId};

/// Compiles modules into this process, one after another. Each sees the exports of those before it.
pub struct TinsmithEngine {
    engine: Engine,
}

impl Object for TinsmithEngine {
    const NOUN: &str = "engine";
}

/// A module's code in an engine. No two have the same number, and none has 0.
pub type TinsmithCode = u64;

/// Any function. Cast it to its own type.
pub type TinsmithFunction = Option<unsafe extern "C" fn()>;

fn with_engine(engine: *const TinsmithEngine, run: impl FnOnce(&Engine) -> Outcome) -> *mut TinsmithError {
    guard(|| run(&handles::get(engine)?.engine))
}

/// The type of a signature, unless the pointer is null.
unsafe fn function_type(signature: *const TinsmithSignature) -> Outcome<Option<FunctionType>> {
    // SAFETY: the pointer is valid.
    let signature = (!signature.is_null()).then(|| unsafe { types::signature(signature) }).transpose()?;
    Ok(signature.map(|signature| FunctionType::new(&signature, &Declarations::default())))
}

/// Makes an engine. Null options are the default ones, with every instruction that this processor has.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_engine_new(
    options: *const TinsmithOptions,
    engine: *mut *mut TinsmithEngine,
) -> *mut TinsmithError {
    guard(|| {
        // SAFETY: it is null or writable.
        let out = unsafe { place(engine, "engine") }?;
        out.write(handles::create(TinsmithEngine { engine: optional(options)?.map(Engine::new).unwrap_or_default() }));
        Ok(())
    })
}

/// Frees an engine with all its code, none of which may be running or be called later.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_engine_free(engine: *mut TinsmithEngine) {
    free(engine);
}

/// Makes a name stand for data of the host, in modules that are added from now on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_engine_bind_data(
    engine: *mut TinsmithEngine,
    name: *const c_char,
    address: *const c_void,
) -> *mut TinsmithError {
    // SAFETY: the name is null or valid.
    with_engine(engine, |engine| unsafe { string(name, "name") }.map(|name| engine.bind(name, address)))
}

/// Makes a name stand for a function of the host. Unless `signature` is null, a module that declares another is refused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_engine_bind_function(
    engine: *mut TinsmithEngine,
    name: *const c_char,
    function: TinsmithFunction,
    signature: *const TinsmithSignature,
) -> *mut TinsmithError {
    with_engine(engine, |engine| {
        // SAFETY: each pointer is null or valid.
        let (name, ty) = unsafe { (string(name, "name")?, function_type(signature)?) };
        let address = function.ok_or_else(|| TinsmithError::misuse("`function` is null"))? as *const c_void;
        match ty {
            Some(ty) => engine.with_imports(|imports| _ = imports.bind_typed(name, address, ty)),
            None => engine.bind(name, address),
        }
        Ok(())
    })
}

/// Also looks for names in a shared library: "z" for `libz.so`, a file name, or a path. Its constructors run now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_engine_open_library(
    engine: *mut TinsmithEngine,
    name: *const c_char,
) -> *mut TinsmithError {
    // SAFETY: the name is null or valid, and the caller vouches for the library.
    with_engine(engine, |engine| unsafe {
        let name = string(name, "name")?;
        Ok(engine.with_imports(|imports| imports.open_library(name).map(drop))?)
    })
}

/// Looks for no name in this process, so that code reaches only what is bound, opened or added.
#[unsafe(no_mangle)]
pub extern "C" fn tinsmith_engine_hide_process(engine: *mut TinsmithEngine) -> *mut TinsmithError {
    with_engine(engine, |engine| engine.with_imports(|imports| Ok(_ = imports.hide_process())))
}

/// Compiles and links a module, which stays as it is, and runs none of it. Null options are the engine's. `code` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_engine_add(
    engine: *mut TinsmithEngine,
    module: *const TinsmithModule,
    options: *const TinsmithOptions,
    code: *mut TinsmithCode,
) -> *mut TinsmithError {
    with_engine(engine, |engine| {
        let id = engine.add_with(finished(module)?, optional(options)?.as_ref().unwrap_or(engine.options()))?;
        // SAFETY: it is null or writable.
        Ok(unsafe { give(code, id.0) })
    })
}

/// As `tinsmith_engine_add`, but the module's functions replace those of the same names for every caller.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_engine_redefine(
    engine: *mut TinsmithEngine,
    module: *const TinsmithModule,
    options: *const TinsmithOptions,
    code: *mut TinsmithCode,
) -> *mut TinsmithError {
    with_engine(engine, |engine| {
        let id = engine.redefine_with(finished(module)?, optional(options)?.as_ref().unwrap_or(engine.options()))?;
        // SAFETY: it is null or writable.
        Ok(unsafe { give(code, id.0) })
    })
}

/// Finds an exported function. Unless `signature` is null, the function must have it. A signature here has no aggregates.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_engine_function(
    engine: *const TinsmithEngine,
    name: *const c_char,
    signature: *const TinsmithSignature,
    function: *mut TinsmithFunction,
) -> *mut TinsmithError {
    // SAFETY: each pointer is null or valid, and any address is a valid pointer to a function.
    with_engine(engine, |engine| unsafe {
        let (name, out) = (string(name, "name")?, place(function, "function")?);
        let address = match function_type(signature)? {
            Some(ty) => engine.checked_address(name, &ty)?,
            None => find(engine, name)?,
        };
        out.write(std::mem::transmute::<*const c_void, TinsmithFunction>(address));
        Ok(())
    })
}

fn find(engine: &Engine, name: &str) -> Outcome<*mut c_void> {
    Ok(engine.address(name).ok_or_else(|| JitError::NoSuchExport(name.into()))?)
}

/// Finds exported data. Of thread-local data, the address is that of this thread's copy.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_engine_data(
    engine: *const TinsmithEngine,
    name: *const c_char,
    address: *mut *mut c_void,
) -> *mut TinsmithError {
    // SAFETY: each pointer is null or valid.
    with_engine(engine, |engine| unsafe {
        place(address, "address")?.write(find(engine, string(name, "name")?)?);
        Ok(())
    })
}

/// Calls the functions in a module's `.init_array`, or with `destructors` those in its `.fini_array`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_engine_run_constructors(
    engine: *const TinsmithEngine,
    code: TinsmithCode,
    destructors: bool,
) -> *mut TinsmithError {
    with_engine(engine, |engine| {
        let image = engine.image(ModuleId(code))?;
        // SAFETY: the caller vouches for them.
        Ok(unsafe { if destructors { image.run_destructors() } else { image.run_constructors() } })
    })
}

/// Frees the code of modules, unless another uses a name that only they define. None of it may be running, or be called
/// later. A function that they redefined gets its earlier definition back.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tinsmith_engine_free_code(
    engine: *mut TinsmithEngine,
    codes: *const TinsmithCode,
    count: usize,
) -> *mut TinsmithError {
    with_engine(engine, |engine| {
        // SAFETY: the pointer is null or valid.
        let ids: Vec<_> = unsafe { array(codes, count, "codes") }?.iter().copied().map(ModuleId).collect();
        Ok(engine.free_together(&ids)?)
    })
}
