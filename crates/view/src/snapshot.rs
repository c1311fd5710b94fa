//! A function's text, divided into blocks, with the edges and loops between them.

use tinsmith_ir::analysis::{Analyses, Loop};
use tinsmith_ir::text::{Numbering, print_function};
use tinsmith_ir::{Block, Declarations, Function, Graph, IdVec, Opcode};

/// A function as it is at one moment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot {
    /// The lines before the first block: the signature and the slots.
    pub(crate) header: String,
    /// The reachable blocks, in the order of the text.
    pub(crate) blocks: Vec<BlockView>,
    /// Positions in `blocks`. A loop's blocks are together, and its header is the first of them.
    pub(crate) loop_order: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct BlockView {
    /// The label's line, and then one line for each instruction.
    pub text: String,
    pub edges: Vec<EdgeView>,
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
    pub label: String,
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
        let mut paragraphs = paragraphs(&print_function(declarations, function, numbering)).into_iter();
        let header = paragraphs.next().unwrap_or_default();
        let view = |(&block, text)| {
            let edges = function.edges(block).zip(conditions(function, block)).map(|(edge, (mut label, colour))| {
                if function.weight(edge) != 0 {
                    crate::put!(&mut label, " (weight {})", function.weight(edge));
                }
                let target = function.target(edge);
                EdgeView { target: positions[target], label, colour, is_back: cfg.is_back_edge(block, target) }
            });
            let kind = |id: Loop| if loops[id].reducible { "loop" } else { "irreducible loop" };
            let (loop_depth, heads) = (loops.depth(block) as usize, loops.headed_by(block).map(kind));
            BlockView { text, edges: edges.collect(), loop_depth, heads }
        };
        let blocks = order.iter().zip(paragraphs).map(view).collect();
        Self { header, blocks, loop_order: loops.order().iter().map(|&block| positions[block]).collect() }
    }
}

impl BlockView {
    /// Such as `block3`.
    pub fn name(&self) -> &str {
        self.text.split(['(', ' ', ':']).next().unwrap_or_default()
    }
}

/// Divides a function's text at the lines that are not indented.
fn paragraphs(text: &str) -> Vec<String> {
    let mut paragraphs: Vec<String> = Vec::new();
    for line in text.split_inclusive('\n') {
        match paragraphs.last_mut() {
            Some(paragraph) if line.starts_with(' ') => paragraph.push_str(line),
            _ => paragraphs.push(line.into()),
        }
    }
    paragraphs
}

/// For each edge of a block, when it is taken and the colour that says so.
fn conditions(function: &Function, block: Block) -> Vec<(String, &'static str)> {
    const PLAIN: &str = "#6e7781";
    match function[function.terminator(block)].op {
        Opcode::Brnz => vec![("nonzero".into(), "#1a7f37"), ("zero".into(), "#cf222e")],
        Opcode::Switch => {
            let mut labels = vec![Vec::new(); function.edges(block).len()];
            labels[0].push("default".into());
            for case in function.cases(block) {
                let (low, high) = (case.low, case.high);
                labels[case.edge as usize].push(if low == high { low.to_string() } else { format!("{low}..{high}") });
            }
            labels.iter().map(|cases| (cases.join(" | "), "#0969da")).collect()
        }
        _ => vec![(String::new(), PLAIN)],
    }
}
