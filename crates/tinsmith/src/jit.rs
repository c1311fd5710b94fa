//! Compiles a module into this process.

use crate::compile::{compile_for_process, into_output};
use crate::{Error, Image, Imports, LastRewrite, Module, Options, Output, Statistics};
use std::ops::Deref;
use std::time::Duration;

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
