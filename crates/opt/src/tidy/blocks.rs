//! Merges straight chains of blocks, and leads edges past blocks that only jump.
//!
//! ```text
//! brnz c, a, b   a: jump z   →   brnz c, z, b
//! ```

use smallvec::SmallVec;
use tinsmith_graph::BitSet;
use tinsmith_ir::analysis::Cfg;
use tinsmith_ir::{Block, Edge, Function, Graph, Opcode, Value};

/// Skipping a block repeats its arguments on each edge, so one with more stays.
const MOST_REPEATED_ARGUMENTS: usize = 8;

/// The edge of a block that ends in a `jump`.
fn jump_of(function: &Function, block: Block) -> Option<Edge> {
    function.last(block).filter(|&last| function[last].op == Opcode::Jump).map(|_| function.edges(block).at(0))
}

/// Finds the blocks that only jump, and whose parameters nothing beyond the jump can see.
pub fn find_transparent(function: &Function, cfg: &Cfg, transparent: &mut BitSet<Block>) {
    transparent.reset(function.block_count());
    for &block in &cfg.reverse_postorder()[1..] {
        let Some(edge) = jump_of(function, block).filter(|_| function.first(block) == function.last(block)) else {
            continue;
        };
        let target = function.target(edge);
        let has_other_way_in =
            || cfg.incoming(target).iter().any(|other| other.edge != edge && !cfg.is_back_edge(other.from, target));
        let is_small = function.args(edge).len().max(function.params(block).len()) <= MOST_REPEATED_ARGUMENTS;
        if is_small && !function.is_cold(block) && (function.params(block).is_empty() || has_other_way_in()) {
            transparent.insert(block);
        }
    }
}

pub fn merge_chains(function: &mut Function, cfg: &Cfg) {
    for &block in cfg.reverse_postorder() {
        while let Some(next) = jump_of(function, block).map(|edge| function.target(edge))
            && cfg.incoming(next).len() == 1
            && function.params(next).is_empty()
            && let Some(first) = function.first(next)
        {
            function.remove(function.terminator(block));
            function.move_tail(first, block);
            if function.is_cold(next) {
                function.set_cold(block);
            }
        }
    }
}

pub fn skip_empty(function: &mut Function, cfg: &Cfg, transparent: &BitSet<Block>) {
    // Later blocks go first, so that one step takes an edge past a whole chain.
    for &block in cfg.reverse_postorder().iter().rev() {
        for edge in function.edges(block) {
            let empty = function.target(edge);
            if transparent.contains(empty)
                && function.first(empty) == function.last(empty)
                && let Some(onward) = jump_of(function, empty).filter(|&onward| function.target(onward) != empty)
            {
                let passed = |&arg: &Value| match function.params(empty).iter().position(|&param| param == arg) {
                    Some(position) => function.args(edge)[position],
                    None => arg,
                };
                let args: SmallVec<[Value; MOST_REPEATED_ARGUMENTS]> =
                    function.args(onward).iter().map(passed).collect();
                function.redirect(edge, function.target(onward), &args);
            }
        }
        let mut edges = function.edges(block);
        if edges.len() > 1
            && let Some(first) = edges.next()
            && edges.all(|edge| {
                function.target(edge) == function.target(first) && function.args(edge) == function.args(first)
            })
        {
            function.set_terminator(block, Function::jump_along(first));
        }
    }
}
