//! Removes what other passes leave behind: needless parameters, dead code and empty blocks.

mod blocks;
mod values;

use crate::pipeline::Context;
use tinsmith_graph::BitSet;
use tinsmith_ir::{Block, IdVec, Value};

#[derive(Default)]
pub struct Scratch {
    /// A byte for each value, since marking one is then a plain store.
    live: IdVec<Value, bool>,
    /// The values that were not live when the sweep came by.
    passed: BitSet<Value>,
    unneeded: Vec<Value>,
    work: Vec<Value>,
    /// For each parameter, its position in its block.
    positions: IdVec<Value, u32>,
    kept: Vec<bool>,
    transparent: BitSet<Block>,
}

pub fn run(context: &mut Context<'_>) -> bool {
    let Context { function, unit, analyses, scratch, .. } = context;
    let cfg = analyses.cfg(function);
    let has_forwards = values::forward_constant_params(function, cfg);
    values::remove_dead(function, unit.declarations, cfg, &mut scratch.tidy, has_forwards) | blocks(context)
}

/// Removes dead code, and resolves the uses of forwarded values.
pub fn values(Context { function, unit, analyses, scratch, .. }: &mut Context<'_>) -> bool {
    values::remove_dead(function, unit.declarations, analyses.cfg(function), &mut scratch.tidy, true)
}

/// Tidies the graph alone.
pub fn blocks(Context { function, analyses, scratch, .. }: &mut Context<'_>) -> bool {
    let (revision, cfg) = (function.revision(), analyses.cfg(function));
    blocks::find_transparent(function, cfg, &mut scratch.tidy.transparent);
    blocks::merge_chains(function, cfg);
    blocks::skip_empty(function, cfg, &scratch.tidy.transparent);
    function.revision() != revision
}
