//! How the driver watches passes: to time them, to dump and verify their results, and to name the one that fails.

use crate::Function;

/// Hears of each pass over a function.
pub trait Observer {
    /// A pass starts, and the one before it is over.
    fn begin(&mut self, pass: &'static str);
    /// The pass that began last may have changed the function, and has left it valid.
    fn changed(&mut self, function: &Function);
    /// The function is final, and its instructions are selected next. Only their locations may be changed.
    fn finished(&mut self, _: &mut Function) {}
}

/// Watches nothing.
impl Observer for () {
    fn begin(&mut self, _: &'static str) {}

    fn changed(&mut self, _: &Function) {}
}
