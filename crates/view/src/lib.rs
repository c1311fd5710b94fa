//! Shows what the compiler sees and does.
//!
//! [`dot`] draws functions for Graphviz, and [`svg`] as a picture. [`html`] writes a page that follows functions from
//! stage to stage. In all, the names and strings of the user's program stay text.

mod assembly;
mod dot;
mod html;
mod snapshot;
mod svg;

pub use assembly::{explain_assembly, locate_by_value};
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

fn put_number(out: &mut String, number: usize) {
    *out += itoa::Buffer::new().format(number);
}

/// As [`str::lines`], and quicker on short lines.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    let unended = (!text.is_empty() && !text.ends_with('\n')).then_some(text.len());
    let ends = memchr::memchr_iter(b'\n', text.as_bytes()).chain(unended);
    ends.scan(0, |start, end| Some(&text[std::mem::replace(start, end + 1)..end]))
}
