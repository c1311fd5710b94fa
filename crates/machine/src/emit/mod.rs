//! Writes a function's stream as bytes or as text.

mod bytes;
mod text;

pub use bytes::Encoder;
pub use text::Printer;

use crate::assembly::Names;
use crate::body::Body;
use crate::literals::Literals;
use crate::output::{AssemblyCode, MachineCode};
use crate::stream::{Label, Stream};
use crate::{Syntax, Target};
use tinsmith_ir::{Block, Function};

/// What the encoder has settled on for a branch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reach {
    /// Bytes from the start of the branch to its label.
    pub distance: i64,
    /// The bytes that the branch takes.
    pub size: u8,
}

/// A function that is ready to be written.
pub(crate) struct Finished<'a, T: Target> {
    pub function: &'a Function,
    pub stream: &'a Stream<T>,
    pub body: &'a Body<T>,
    pub literals: &'a Literals,
    /// The labels that debug information refers to.
    pub points: &'a [u32],
}

impl<T: Target> Finished<'_, T> {
    /// Where the entries of a jump table lead.
    fn table_labels(&self, owner: Block, edges: &[u32]) -> impl Iterator<Item = Label> {
        edges.iter().map(move |&edge| Label(self.body.successors(owner)[edge as usize].block.0))
    }
}

/// Writes a stream that has no jump tables as bytes and as text, so that a test can compare the two.
pub fn both_ways<T: Target>(
    stream: &Stream<T>,
    function: &Function,
    literals: &Literals,
    names: &Names,
    syntax: Syntax,
) -> (MachineCode, AssemblyCode) {
    let finished = Finished { function, stream, body: &Body::default(), literals, points: &[] };
    (Encoder::default().encode(&finished), Printer::new(names, syntax, function.symbol).print(&finished))
}
