//! One sweep in dominator order that folds, rewrites and numbers values, and decides branches.
//!
//! Each instruction sees operands that are already simplified. It tries the `rules`, which ask `known_bits` and the
//! branch `facts`; a load asks `memory`. What remains is looked up among the equal instructions that dominate it.
//! Blocks that no taken edge reaches are skipped, and dead code is left for `tidy`.

pub mod bytes;
mod dialect;
pub mod egraph;
mod facts;
mod known_bits;
mod memory;
mod rewriter;
mod rules;
mod traps;
mod vectors;

use crate::pipeline::Context;
use facts::Facts;
use memory::Memory;
use rewriter::Rewriter;
use tinsmith_graph::{BitSet, define_id};
use tinsmith_ir::analysis::Cfg;
use tinsmith_ir::{Block, Edge, Effects, Function, Graph, IdVec, IntCondition, Opcode, Value};

define_id! {
    /// An edge that the sweep has found can be taken.
    Arrival = "arrival"
}

#[derive(Clone, Copy)]
struct ArrivalData {
    from: Block,
    edge: Edge,
    /// An earlier one to the same block.
    next: Arrival,
}

#[derive(Default)]
pub struct Scratch {
    rewriter: rewriter::Scratch,
    egraph: egraph::Graph,
    facts: Facts,
    memory: Memory,
    operations: dialect::Numbered,
    arrivals: IdVec<Arrival, ArrivalData>,
    latest_arrival: IdVec<Block, Arrival>,
    visited: BitSet<Block>,
    /// The arrivals at the block in hand.
    incoming: Vec<(Block, Edge)>,
    kept: Vec<bool>,
}

impl Scratch {
    pub fn rule_counts(&self) -> impl Iterator<Item = (&'static str, u64)> {
        let counts = self.rewriter.rule_counts.iter().copied().chain(std::iter::repeat(0));
        rules::NAMES.iter().copied().zip(counts).chain(self.egraph.rule_counts())
    }
}

pub fn run(Context { function, unit, analyses, scratch, fuel, .. }: &mut Context<'_>) -> bool {
    let (cfg, dominators) = analyses.dominators(function);
    let aliases = scratch.aliases.analyze(function, unit.declarations, dominators.preorder());
    let Scratch { rewriter, facts, memory, operations, arrivals, latest_arrival, visited, incoming, kept, .. } =
        &mut scratch.simplify;
    arrivals.clear();
    latest_arrival.reset(function.block_count(), Arrival::NONE);
    visited.reset(function.block_count());
    facts.reset();
    operations.reset();
    memory.reset(function);
    let mut rewriter = Rewriter::new(function, unit, dominators, facts, rewriter, fuel);
    for &block in dominators.preorder() {
        incoming.clear();
        let arrived = std::iter::successors(arrivals.get(latest_arrival[block]), |arrival| arrivals.get(arrival.next));
        incoming.extend(arrived.map(|arrival| (arrival.from, arrival.edge)));
        let is_later = |from: Block| dominators.subtree(from).start >= dominators.subtree(block).start;
        let is_complete = !cfg.incoming(block).iter().any(|each| is_later(each.from));
        if incoming.is_empty()
            && block != Block::ENTRY
            && !may_be_entered_later(&rewriter, cfg, visited, block, is_later)
        {
            continue;
        }
        visited.insert(block);
        let known = if is_complete { &incoming[..] } else { &[] };
        rewriter.enter(block, known);
        merge_params(&mut rewriter, block, known, kept);
        memory.enter(known);
        let mut cursor = rewriter.function.first(block);
        while let Some(inst) = cursor {
            cursor = rewriter.function.next(inst);
            rewriter.function.resolve_uses(inst);
            rewriter.at = inst;
            let op = rewriter.function[inst].op;
            match op {
                Opcode::Load => memory.load(&mut rewriter, aliases, inst),
                Opcode::Store => memory.store(&mut rewriter, aliases, inst),
                Opcode::Or if let Some(value) = memory.merge_loads(&mut rewriter, inst) => {
                    rewriter.replace(inst, value)
                }
                Opcode::Brnz | Opcode::Switch => decide_branch(&mut rewriter, block),
                Opcode::TrapIf => {
                    traps::decide(&mut rewriter, block);
                    cursor = rewriter.function.next(inst);
                    if rewriter.function.block_of(inst).is_some() {
                        memory.before_trap();
                    }
                }
                Opcode::Jump | Opcode::Return | Opcode::Trap | Opcode::Result => {}
                _ if rewriter.function[inst].effects().is_needed() => memory.other_effect(&rewriter, aliases, inst),
                Opcode::Dialect | Opcode::GetField => {
                    if rewriter.function[inst].effects() != Effects::NONE {
                        memory.other_effect(&rewriter, aliases, inst);
                    }
                    cursor = operations.visit(&mut rewriter, block);
                }
                _ => rewriter.visit(inst),
            }
        }
        memory.leave(block);
        for edge in rewriter.function.edges(block) {
            let next = &mut latest_arrival[rewriter.function.target(edge)];
            *next = arrivals.push(ArrivalData { from: block, edge, next: *next });
        }
    }
    rewriter.changed
}

/// In an irreducible loop, the only taken edge to a block may be one that the sweep has not seen yet.
fn may_be_entered_later(
    rewriter: &Rewriter<'_>,
    cfg: &Cfg,
    visited: &BitSet<Block>,
    block: Block,
    is_later: impl Fn(Block) -> bool,
) -> bool {
    let dominators = rewriter.dominators;
    dominators.immediate(block).is_some_and(|above| visited.contains(above))
        && cfg.incoming(block).iter().any(|each| is_later(each.from) && !dominators.dominates(block, each.from))
}

/// Replaces each parameter that gets one value on all taken edges, and finds the known bits of the others.
#[inline]
fn merge_params(rewriter: &mut Rewriter<'_>, block: Block, incoming: &[(Block, Edge)], kept: &mut Vec<bool>) {
    let [(_, first_edge), ..] = *incoming else { return };
    kept.clear();
    for position in 0..rewriter.function.params(block).len() {
        let function = &*rewriter.function;
        let (param, first) = (function.params(block)[position], function.args(first_edge)[position]);
        let args = incoming.iter().map(|&(_, edge)| function.args(edge)[position]);
        kept.push(args.clone().any(|arg| arg != first));
        if kept[position] {
            let bits = args.fold(0, |bits, arg| bits | rewriter.possible_bits(arg));
            rewriter.set_possible_bits(param, bits);
        } else {
            rewriter.function.forward(param, first);
        }
    }
    if kept.contains(&false) {
        rewriter.function.retain_params(block, |position| kept[position]);
        incoming.iter().for_each(|&(_, edge)| rewriter.function.retain_args(edge, |position| kept[position]));
        rewriter.changed = true;
    }
}

fn decide_branch(rewriter: &mut Rewriter<'_>, block: Block) {
    let branch = rewriter.at;
    let operand = rewriter.function[branch].first();
    let known = match rewriter.function[branch].op {
        Opcode::Brnz => {
            let condition = rewriter.simplify_condition();
            rewriter.is_nonzero(condition).map(u64::from)
        }
        _ => rewriter.function.as_int(operand).or_else(|| rewriter.range(operand).only_value()),
    };
    if let Some(bits) = known {
        let edge = rewriter.function.edge_taken(block, bits);
        rewriter.function.set_terminator(block, Function::jump_along(edge));
        rewriter.changed = true;
    }
}

/// A comparison that is known to hold.
#[derive(Clone, Copy)]
struct Relation {
    condition: IntCondition,
    left: Value,
    right: Value,
}
