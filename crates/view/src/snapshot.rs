//! A function's text, divided into blocks, with the edges and loops between them.

use smallvec::{SmallVec, smallvec};
use std::borrow::Cow;
use tinsmith_ir::analysis::{Analyses, Loop};
use tinsmith_ir::text::{Numbering, print_function};
use tinsmith_ir::{Block, Declarations, Function, Graph, IdVec, Opcode};

/// A function as it is at one moment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot {
    pub(crate) text: String,
    /// The reachable blocks, in the order of the text.
    pub(crate) blocks: Vec<BlockView>,
    /// Positions in `blocks`. A loop's blocks are together, and its header is the first of them.
    pub(crate) loop_order: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct BlockView {
    pub id: Block,
    pub edges: SmallVec<[EdgeView; 2]>,
    /// How many loops are around it.
    pub loop_depth: usize,
    /// The kind of loop that starts here, if one does.
    pub heads: Option<&'static str>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct EdgeView {
    /// A position among the blocks.
    pub target: usize,
    /// When it is taken. Empty for a jump.
    pub label: Cow<'static, str>,
    pub colour: &'static str,
    /// Whether it closes a cycle.
    pub is_back: bool,
}

impl Snapshot {
    /// Records a valid function. Values and blocks keep their ids, so they can be followed from pass to pass.
    pub fn new(declarations: &Declarations, function: &Function) -> Self {
        Self::numbered(declarations, function, Numbering::Internal)
    }

    pub(crate) fn numbered(declarations: &Declarations, function: &Function, numbering: Numbering) -> Self {
        let mut analyses = Analyses::default();
        let (cfg, loops) = analyses.loops(function);
        let order = numbering.blocks(function, cfg);
        let mut positions = IdVec::filled(function.block_count(), 0);
        order.iter().enumerate().for_each(|(position, &block)| positions[block] = position);
        let view = |&block: &Block| {
            let edges = function.edges(block).zip(conditions(function, block)).map(|(edge, (mut label, colour))| {
                if function.weight(edge) != 0 {
                    crate::put!(label.to_mut(), " (weight {})", function.weight(edge));
                }
                let target = function.target(edge);
                EdgeView { target: positions[target], label, colour, is_back: cfg.is_back_edge(block, target) }
            });
            let kind = |id: Loop| if loops[id].reducible { "loop" } else { "irreducible loop" };
            let (loop_depth, heads) = (loops.depth(block) as usize, loops.headed_by(block).map(kind));
            BlockView { id: block, edges: edges.collect(), loop_depth, heads }
        };
        let blocks = order.iter().map(view).collect();
        let text = print_function(declarations, function, numbering);
        Self { text, blocks, loop_order: loops.order().iter().map(|&block| positions[block]).collect() }
    }

    /// The lines before the first block, which are the signature and the slots, and then those of each block.
    pub(crate) fn paragraphs(&self) -> (&str, Vec<&str>) {
        let text = &self.text;
        let line_starts = memchr::memchr_iter(b'\n', text.as_bytes()).map(|end| end + 1);
        // Each label starts one, and the closing brace ends the last.
        let starts: Vec<usize> = line_starts.filter(|&start| text[start..].starts_with(['b', '}'])).collect();
        (&text[..starts[0]], starts.array_windows().map(|&[start, end]| &text[start..end]).collect())
    }
}

/// For each edge of a block, when it is taken and the colour that says so.
fn conditions(function: &Function, block: Block) -> SmallVec<[(Cow<'static, str>, &'static str); 2]> {
    const PLAIN: &str = "#6e7781";
    match function[function.terminator(block)].op {
        Opcode::Brnz => [("nonzero".into(), "#1a7f37"), ("zero".into(), "#cf222e")].into(),
        Opcode::Switch => {
            let mut labels = vec![Vec::new(); function.edges(block).len()];
            labels[0].push("default".into());
            for case in function.cases(block) {
                let (low, high) = (case.low, case.high);
                labels[case.edge as usize].push(if low == high { low.to_string() } else { format!("{low}..{high}") });
            }
            labels.iter().map(|cases| (cases.join(" | ").into(), "#0969da")).collect()
        }
        _ => smallvec![("".into(), PLAIN)],
    }
}
