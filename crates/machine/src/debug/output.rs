//! What is known of a compiled function's source, in terms that belong to no debug format.

use smallvec::SmallVec;
use tinsmith_ir::debug::{Call, CallData, Local, LocalData, Scope};
use tinsmith_ir::{IdVec, Opcode, SourceLocation, Symbol};

/// The debug information of one compiled function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DebugCode {
    /// The function of the source program.
    pub scope: Scope,
    /// Its inlined calls.
    pub calls: IdVec<Call, CallData>,
    /// Its locals.
    pub locals: IdVec<Local, LocalData>,
    /// Where each local is, in the order of the code.
    pub spans: IdVec<Local, Vec<Span>>,
    /// Places in the code, from its start to its end: offsets in bytes, and the numbers of labels in assembly text.
    pub points: Vec<u32>,
    /// Each change of line or scope. The first is at the first point.
    pub rows: Vec<Row>,
    /// The distance of the frame record from the canonical frame address, if there is one.
    pub record: Option<i32>,
    /// Whether the code is optimized.
    pub is_optimized: bool,
    /// The stretches, each from one point to another, in which memory may lack a store of the source program.
    pub stale: Vec<(u32, u32)>,
    /// If there are any, the symbols that the function refers to.
    pub symbols: Vec<Symbol>,
}

impl DebugCode {
    /// The end of the code.
    pub fn end(&self) -> Mark {
        Mark::at(self.points.len() as u32 - 1)
    }
}

/// A place in a function's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    /// A position in [`DebugCode::points`].
    pub point: u32,
    /// Whether it is one byte further on. A debugger looks there for the caller of the function that it is in.
    pub is_inside: bool,
}

impl Mark {
    /// The place of a point itself.
    pub const fn at(point: u32) -> Self {
        Self { point, is_inside: false }
    }
}

/// What holds from a point on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    /// A position in [`DebugCode::points`].
    pub point: u32,
    /// The place in the source.
    pub at: SourceLocation,
    /// The innermost scope.
    pub scope: Scope,
    /// The innermost inlined call, or [`Call::NONE`].
    pub call: Call,
    /// Whether this is where a breakpoint on the function belongs.
    pub is_prologue_end: bool,
}

/// Where a local is throughout a stretch of code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    /// The start of the stretch.
    pub start: Mark,
    /// Its end.
    pub end: Mark,
    /// The parts of the local that are known, lowest first.
    pub pieces: SmallVec<[Piece; 1]>,
}

impl Span {
    /// Spans of one piece that reach from the first point to `end`, but for some gaps, which are in order.
    pub fn around(gaps: impl Iterator<Item = (u32, u32)> + Clone, end: u32, piece: Piece) -> Vec<Self> {
        let starts = std::iter::once(0).chain(gaps.clone().map(|gap| gap.1));
        let ends = gaps.map(|gap| gap.0).chain([end]);
        let span = |(start, end)| Self { start: Mark::at(start), end: Mark::at(end), pieces: [piece][..].into() };
        starts.zip(ends).filter(|(start, end)| start < end).map(span).collect()
    }
}

/// Where some bytes of a local are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    /// The first of the bytes.
    pub offset: u16,
    /// How many there are, or [`Self::WHOLE`].
    pub size: u8,
    /// Where they are.
    pub site: Site,
    /// If they are computed from what is there: an operation whose low bits need only the low bits of that, and its
    /// second operand.
    pub step: Option<(Opcode, u64)>,
}

impl Piece {
    /// The size of a piece that is all of its local.
    pub const WHOLE: u8 = 0;

    /// All of a local, at one site.
    pub const fn whole(site: Site) -> Self {
        Self { offset: 0, size: Self::WHOLE, site, step: None }
    }
}

/// Where bytes are, or what they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Site {
    /// In the low bytes of the register with this DWARF number.
    Register(u8),
    /// In memory, at this distance from the canonical frame address.
    Frame(i32),
    /// Nowhere: they are these bits.
    Bits(u64),
    /// Nowhere: they are the address of a symbol, plus an offset.
    SymbolAddress(Symbol, i32),
    /// Nowhere: they are the canonical frame address, plus an offset.
    FrameAddress(i32),
}
