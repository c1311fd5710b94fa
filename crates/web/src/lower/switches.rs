//! Brings a `switch` into the form that a format's own can take: on an `i32`, with one edge for each destination.
//!
//! WebAssembly has only tables from 0. JavaScript lists any values, so only long ranges need comparisons there.

use super::operations::extend_operands;
use crate::Format;
use rustc_hash::FxHashMap;
use tinsmith_expand::switches;
use tinsmith_ir::{Block, Case, Editor, Function, Graph, Opcode, Type, Value};

/// JavaScript lists each value of a range up to this long.
const LONGEST_LISTED_RANGE: u64 = 32;

pub fn lower(function: &mut Function, block: Block, format: Format) {
    merge_equal_edges(function, block);
    let is_short = |case: &Case| case.high - case.low < LONGEST_LISTED_RANGE;
    if format == Format::Js && function.cases(block).iter().all(is_short) {
        return;
    }
    let earlier_blocks = function.block_count();
    switches::lower(function, block);
    for block in function.blocks().skip(earlier_blocks).chain([block]) {
        let inst = function.terminator(block);
        let mut editor = Editor::before(function, inst);
        function[inst] = match editor.function[inst] {
            node if node.op == Opcode::Switch => {
                node.with_operand(0, editor.convert(node.first(), Type::I32, Opcode::Zext))
            }
            node => extend_operands(&mut editor, node),
        };
    }
}

/// Also drops the cases that lead where the default does, and the edges that no case takes.
fn merge_equal_edges(function: &mut Function, block: Block) {
    let (edges, mut cases) = (function.edges(block), function.cases(block).to_vec());
    let (mut positions, mut kept) = (FxHashMap::<(Block, &[Value]), u32>::default(), Vec::new());
    let mut merged = vec![None; edges.len()];
    for old in std::iter::once(&mut 0).chain(cases.iter_mut().map(|case| &mut case.edge)) {
        let edge = edges.at(*old as usize);
        *old = *merged[*old as usize].get_or_insert_with(|| {
            *positions.entry((function.target(edge), function.args(edge))).or_insert_with(|| {
                kept.push((function.target(edge), function.args(edge).to_vec()));
                kept.len() as u32 - 1
            })
        });
    }
    cases.retain(|case| case.edge != 0);
    let copies: Vec<_> = kept.iter().map(|(target, args)| function.create_edge(*target, args)).collect();
    let switch = function.switch_node(function[function.terminator(block)].first(), copies[0], &cases);
    function.set_terminator(block, switch);
}
