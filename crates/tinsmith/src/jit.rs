//! Compiles a module into this process.

use crate::compile::{admit, into_output, lower_interface};
use crate::features::for_target;
use crate::machine::machine_code;
use crate::watch::Report;
use crate::{Error, LastRewrite, Module, Options, Output, Statistics};
use std::ops::Deref;
use std::time::Duration;
use tinsmith_jit::{Compiled, SymbolTypes};

/// ```
/// use tinsmith::{Imports, Jit, Options, text};
///
/// static LIMIT: i32 = 9;
/// let mut imports = Imports::new();
/// imports.bind("limit", (&raw const LIMIT).cast()).hide_process();
/// let text = b"declare symbol limit\n export function get() -> i32 {\n x:i32 = load @limit\n return x\n}";
/// let jit = Jit::compile(text::parse(text)?, &Options::for_host(), &imports)?;
/// // SAFETY: it reads `LIMIT`.
/// assert_eq!(unsafe { jit.function::<unsafe extern "C" fn() -> i32>("get")?() }, 9);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub use tinsmith_jit::Imports;
/// ```
/// use tinsmith::{Engine, TrapCode, catch_traps, text};
///
/// let engine = Engine::default();
/// engine.add(text::parse(b"export function get(p:ptr) -> i32 {\n x:i32 = load p [traps]\n return x\n}")?)?;
/// let get: unsafe extern "C" fn(*const i32) -> i32 = engine.function("get")?;
/// // SAFETY: the load is defined to trap, and the closures own nothing.
/// unsafe {
///     assert_eq!(catch_traps(|| get(&7)), Ok(7));
///     assert_eq!(catch_traps(|| get(std::ptr::null())).unwrap_err().code, TrapCode::OutOfBounds);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub use tinsmith_jit::catch_traps;
pub use tinsmith_jit::{
    CodeLocation, CompiledFunction, FunctionType, HostFunction, HostResult, HostValue, Image, JitError, ModuleId,
    SourcePosition, Trap, is_catching_traps, locate, raise_trap, stack_limit, trap_code_at,
};

/// One module that is compiled and ready to call. Dropping it frees its code and data. An [`Engine`](crate::Engine)
/// holds many.
///
/// ```
/// use tinsmith::{Imports, Jit, Options, Source};
///
/// let text = "export function square(x:i64) -> i64 {\n y = imul x, x\n return y\n}";
/// let module = tinsmith::read([Source::new("square.tin", text)])?;
/// let jit = Jit::compile(module, &Options::default(), &Imports::new())?;
/// let square: unsafe extern "C" fn(i64) -> i64 = jit.function("square")?;
/// // SAFETY: the code only multiplies, and `jit` outlives the call.
/// assert_eq!(unsafe { square(7) }, 49);
/// # Ok::<(), tinsmith::Error>(())
/// ```
pub struct Jit {
    image: Image,
    /// What [`Options::dump`] asks for.
    pub dumps: String,
    /// The time of each pass, if [`Options::time_passes`] is set.
    pub pass_times: Vec<(&'static str, Duration)>,
    /// What the peephole pass did, if [`Options::statistics`] is set.
    pub statistics: Option<Statistics>,
    /// Where the optimizer stopped, if [`Options::rewrite_limit`] is set.
    pub last_rewrite: Option<LastRewrite>,
}

impl Jit {
    /// Compiles, maps and links a module, and runs none of it. `imports` has the symbols that it does not define.
    pub fn compile(module: Module, options: &Options, imports: &Imports) -> Result<Self, Error> {
        let options = Options { pic: true, ..options.clone() };
        let (compiled, mut report) = compile_for_process(module, &options)?;
        let image = report.time(&options, "load", || Image::load(compiled, imports))?;
        let Output { dumps, pass_times, statistics, last_rewrite, .. } = into_output(Vec::new(), report);
        Ok(Self { image, dumps, pass_times, statistics, last_rewrite })
    }
}

impl Deref for Jit {
    type Target = Image;

    fn deref(&self) -> &Image {
        &self.image
    }
}

/// Compiles a module to be loaded into this process.
pub(crate) fn compile_for_process(mut module: Module, options: &Options) -> Result<(Compiled, Report), Error> {
    let mut report = Report::default();
    admit(&mut module, options, &mut report)?;
    let types = SymbolTypes::new(&module.declarations);
    lower_interface(&mut module, options)?;
    Ok((for_target!(options.target, loadable(module, types, options, &mut report))?, report))
}

fn loadable<T: tinsmith_machine::Target>(
    mut module: Module,
    types: SymbolTypes,
    options: &Options,
    report: &mut Report,
) -> Result<Compiled, Error> {
    let functions = machine_code::<T>(&mut module, options, report)?;
    Ok(Compiled { module, description: T::DESCRIPTION, functions, types, gdb: options.debug, perf: options.perf_map })
}
