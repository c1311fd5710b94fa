//! The JIT for programs that compile as they run.

use crate::jit::compile_for_process;
use crate::{
    CompiledFunction, Definition, Error, FunctionType, HostFunction, Image, Imports, Inlining, JitError, Linkage,
    Module, ModuleId, Options, Symbol,
};
use std::ffi::c_void;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use tinsmith_jit::{Intent, Namespace};

/// Compiles modules into this process, one after another. Each sees the exports of those before it.
///
/// Any number of threads may share an engine. They compile at once, and wait for each other only to link. Dropping the
/// engine frees all its code, so none of it may be running then, or be called later.
///
/// ```
/// use tinsmith::{Engine, text};
///
/// let engine = Engine::default();
/// engine.add(text::parse(b"export function rate() -> i64 {\n return 2\n}")?)?;
/// engine.add(text::parse(b"
///     declare function rate() -> i64
///     export function scale(x:i64) -> i64 {
///         rate = call @rate()
///         scaled = imul x, rate
///         return scaled
///     }
/// ")?)?;
/// let scale: unsafe extern "C" fn(i64) -> i64 = engine.function("scale")?;
/// // SAFETY: the code only multiplies, and the engine outlives the calls.
/// assert_eq!(unsafe { scale(21) }, 42);
///
/// let patch = engine.redefine(text::parse(b"export function rate() -> i64 {\n return 10\n}")?)?;
/// assert_eq!(unsafe { scale(21) }, 210);
/// engine.free(patch)?;
/// assert_eq!(unsafe { scale(21) }, 42);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Engine {
    options: Options,
    namespace: RwLock<Namespace>,
}

impl Default for Engine {
    /// An engine with [`Options::for_host`].
    fn default() -> Self {
        Self::new(Options::for_host())
    }
}

impl Engine {
    /// An engine that compiles with these options. Names that no module defines are looked for in this process.
    pub fn new(options: Options) -> Self {
        Self { options: Options { pic: true, ..options }, namespace: RwLock::default() }
    }

    /// The options that it compiles with.
    pub fn options(&self) -> &Options {
        &self.options
    }

    fn read(&self) -> RwLockReadGuard<'_, Namespace> {
        self.namespace.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, Namespace> {
        self.namespace.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// Changes where later modules find the names that no module defines. `change` must not use the engine.
    pub fn with_imports<T>(&self, change: impl FnOnce(&mut Imports) -> T) -> T {
        change(&mut self.write().imports)
    }

    /// Makes a name stand for a function or data of the host, in modules that are added from now on.
    pub fn bind(&self, name: &str, address: *const c_void) {
        self.write().imports.bind(name, address);
    }

    /// As [`Self::bind`], and a module that declares the function with another signature is refused.
    ///
    /// ```
    /// use tinsmith::{Engine, text};
    ///
    /// extern "C" fn half(x: f64) -> f64 {
    ///     x / 2.0
    /// }
    /// let engine = Engine::default();
    /// engine.bind_function("half", half as extern "C" fn(f64) -> f64);
    /// let wrong = text::parse(b"declare function half(i32)\n export function f() {\n call @half(1)\n return\n}")?;
    /// let error = engine.add(wrong).unwrap_err();
    /// assert_eq!(error.to_string(), "`half` is `(f64) -> f64`, but is used as `(i32)`");
    /// # Ok::<(), tinsmith::SourceError>(())
    /// ```
    pub fn bind_function<F: HostFunction>(&self, name: &str, function: F) {
        self.write().imports.bind_function(name, function);
    }

    /// Compiles and links a module, and runs none of it. An export whose name is taken is an error, unless one of the two
    /// is weak. After an error, the engine is as it was.
    pub fn add(&self, module: Module) -> Result<ModuleId, Error> {
        self.load(module, &self.options, Intent::Add)
    }

    /// As [`Self::add`], but the module's functions replace those of the same names and signatures. Every call from now
    /// on reaches the new code, through pointers that were taken earlier too. Calls under way finish in the old code,
    /// which stays until its module is freed.
    pub fn redefine(&self, module: Module) -> Result<ModuleId, Error> {
        self.load(module, &self.options, Intent::Redefine)
    }

    /// As [`Self::add`], with options for this module alone.
    pub fn add_with(&self, module: Module, options: &Options) -> Result<ModuleId, Error> {
        self.load(module, &Options { pic: true, ..options.clone() }, Intent::Add)
    }

    /// As [`Self::redefine`], with options for this module alone: a higher level for a hot function, say.
    pub fn redefine_with(&self, module: Module, options: &Options) -> Result<ModuleId, Error> {
        self.load(module, &Options { pic: true, ..options.clone() }, Intent::Redefine)
    }

    fn load(&self, mut module: Module, options: &Options, intent: Intent) -> Result<ModuleId, Error> {
        let linkages = weaken_exports(&mut module);
        let (mut compiled, _) = compile_for_process(module, options)?;
        for (symbol, original) in linkages {
            let linkage = &mut compiled.module.declarations.symbols[symbol].linkage;
            *linkage = if *linkage == Linkage::Weak { original } else { *linkage };
        }
        Ok(self.write().load(compiled, intent)?)
    }

    /// A pointer to an exported function, if it has the signature of `F`. It is valid until the last module that defines
    /// the name is freed.
    pub fn function<F: CompiledFunction>(&self, name: &str) -> Result<F, JitError> {
        self.checked_address(name, &FunctionType::of::<F>()).map(F::from_address)
    }

    /// As [`Self::function`], for a type that is known only when the program runs.
    pub fn checked_address(&self, name: &str, call: &FunctionType) -> Result<*const c_void, JitError> {
        self.read().checked_address(name, call)
    }

    /// The address of an exported function or data; of thread-local data, in the calling thread.
    pub fn address(&self, name: &str) -> Option<*mut c_void> {
        self.read().address(name)
    }

    /// Frees a module's code and data, unless another module uses a name that only this one defines. A function that it
    /// redefined gets its earlier definition back. None of its code may be running, or be called later.
    pub fn free(&self, module: ModuleId) -> Result<(), JitError> {
        self.free_together(&[module])
    }

    /// As [`Self::free`], for modules that may use each other.
    pub fn free_together(&self, modules: &[ModuleId]) -> Result<(), JitError> {
        self.write().free(modules)
    }

    /// One module by itself, to run its constructors or to reach a definition that a later one has replaced. It keeps
    /// the module's memory, but not that of the modules that it uses.
    pub fn image(&self, module: ModuleId) -> Result<Arc<Image>, JitError> {
        self.read().image(module).cloned()
    }
}

/// Makes `Weak` whatever another module's definition may stand for, so that the code assumes nothing of it and reaches
/// it at any distance. Gives the linkages that it changed. A function that is always inlined is hidden instead.
fn weaken_exports(module: &mut Module) -> Vec<(Symbol, Linkage)> {
    let mut originals = Vec::new();
    for symbol in module.declarations.symbols.ids() {
        let data = &mut module.declarations.symbols[symbol];
        let linkage = match (data.definition, data.linkage) {
            (Definition::Function(id), Linkage::Export) if module.functions[id].inlining == Inlining::Always => {
                Linkage::Hidden
            }
            (Definition::Function(_), Linkage::Export) | (_, Linkage::WeakHidden) => Linkage::Weak,
            _ => continue,
        };
        originals.push((symbol, std::mem::replace(&mut data.linkage, linkage)));
    }
    originals
}
