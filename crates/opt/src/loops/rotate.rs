//! Moves a loop's test to its end, by giving the way in a copy of the header.
//!
//! ```text
//! while (c) { body }   →   if (c) { do { body } while (c) }
//! ```
//!
//! The body then runs whenever the loop is entered, so its loads can be hoisted, and the first test often folds.

use crate::duplicate;
use crate::pipeline::Context;
use tinsmith_ir::analysis::{Cfg, Loop, Loops};
use tinsmith_ir::{Function, Graph, Opcode};

const LONGEST_COPIED_HEADER: usize = 10;
/// Repairing a value costs a parameter in each loop around it.
const DEEPEST_LOOP: u32 = 8;

pub fn run(context: &mut Context<'_>) -> bool {
    let Context { function, analyses, scratch, .. } = context;
    let (cfg, loops) = analyses.loops(function);
    let mut chosen: Vec<Loop> = loops.ids().filter(|&id| should_rotate(function, cfg, loops, id)).collect();
    // Later loops go first, so that the copy of an edge from one header to another leads to that one's copy.
    chosen.sort_unstable_by_key(|&id| std::cmp::Reverse(loops.position(loops[id].header)));
    for &id in &chosen {
        let header = loops[id].header;
        let copy = scratch.duplicator.duplicate(function, &mut scratch.copier, header);
        let entries = cfg.incoming(header).iter().filter(|each| !loops.contains(id, each.from));
        entries.for_each(|each| function.set_target(each.edge, copy));
    }
    duplicate::repair(context);
    !chosen.is_empty()
}

fn should_rotate(function: &Function, cfg: &Cfg, loops: &Loops, id: Loop) -> bool {
    let header = loops[id].header;
    let exits = |block| function.edges(block).any(|edge| !loops.contains(id, function.target(edge)));
    let is_short = function.insts(header).nth(LONGEST_COPIED_HEADER).is_none();
    loops[id].reducible
        && loops[id].depth <= DEEPEST_LOOP
        && function[function.terminator(header)].op == Opcode::Brnz
        && exits(header)
        && is_short
        && function.insts(header).all(|inst| !function[inst].op.is_call())
        && !cfg.incoming(header).iter().any(|latch| loops.contains(id, latch.from) && exits(latch.from))
}
