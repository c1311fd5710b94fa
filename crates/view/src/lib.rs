//! Shows what the compiler sees and does.
//!
//! [`dot`] draws functions for Graphviz, and [`svg`] as a picture. [`html`] writes a page that follows functions from
//! stage to stage. In all, the names and strings of the user's program stay text.

mod dot;
mod html;
mod snapshot;
mod svg;

pub use dot::{dot, dot_of};
pub use html::{Content, FunctionHistory, Stage, html};
pub use snapshot::Snapshot;
pub use svg::svg;

/// Appends formatted text to a `String`, which cannot fail.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {
        std::fmt::Write::write_fmt($out, format_args!($($format)*)).expect("a string takes any text")
    };
}
use put;
