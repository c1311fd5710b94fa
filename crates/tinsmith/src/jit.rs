//! Compiles a module into this process.

use crate::compile::compile_to_image;
use crate::{Error, Image, Imports, LastRewrite, Module, Options, Output, Statistics};
use std::ops::Deref;
use std::time::Duration;

/// A module that is compiled and ready to call. Dropping it frees its code and data.
///
/// ```
/// use tinsmith::{Imports, Jit, Options, Source};
///
/// let text = "export function square(x:i64) -> i64 {\n y = imul x, x\n return y\n}";
/// let module = tinsmith::read([Source::new("square.tin", text)])?;
/// let jit = Jit::compile(module, &Options::default(), &Imports::new())?;
/// // SAFETY: this is the function's type, and `jit` outlives the call.
/// let square: extern "C" fn(i64) -> i64 = unsafe { std::mem::transmute(jit.address("square").unwrap()) };
/// assert_eq!(square(7), 49);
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
        let (image, Output { dumps, pass_times, statistics, last_rewrite, .. }) =
            compile_to_image(module, &options, imports)?;
        Ok(Self { image, dumps, pass_times, statistics, last_rewrite })
    }
}

impl Deref for Jit {
    type Target = Image;

    fn deref(&self) -> &Image {
        &self.image
    }
}
