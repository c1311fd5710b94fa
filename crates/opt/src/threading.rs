//! Sends an edge past a branch whose outcome the edge's arguments decide.
//!
//! ```text
//! a: jump c(0)       b: jump c(x < y)             a: jump no      b: brnz (x < y), yes, no
//! c(flag): brnz flag, yes, no                →
//! ```
//!
//! The edge gets its own copy of the block, so the block has to be short. A loop's header is never copied, because
//! that would give the loop a second way in.

use crate::duplicate;
use crate::pipeline::Context;
use smallvec::SmallVec;
use tinsmith_ir::analysis::Incoming;
use tinsmith_ir::{Block, Edge, Function, Graph, IntCondition, Node, Opcode, Value, eval};

const LONGEST_COPIED_BLOCK: usize = 6;
const MOST_PARAMS: usize = 8;
/// How many operations lie between a parameter and the branch.
const DEEPEST_CONDITION: u32 = 3;
/// A threaded edge may arrive at another such block.
const MOST_ROUNDS: usize = 3;

pub fn run(context: &mut Context<'_>) -> bool {
    let mut changed = false;
    for _ in 0..MOST_ROUNDS {
        let (threaded, may_go_on) = round(context);
        changed |= threaded;
        if !may_go_on {
            break;
        }
    }
    changed
}

fn round(context: &mut Context<'_>) -> (bool, bool) {
    let Context { function, analyses, scratch, .. } = context;
    let (cfg, revision) = (analyses.cfg(function), function.revision());
    let mut may_go_on = false;
    // Later blocks go first, so that a copy's edges are copies of edges that are already threaded.
    for &block in cfg.reverse_postorder().iter().rev() {
        if function.params(block).is_empty()
            || !is_candidate(function, block)
            || cfg.incoming(block).iter().any(|each| cfg.is_back_edge(each.from, block))
        {
            continue;
        }
        let mut copies: SmallVec<[(Option<Edge>, Block); 2]> = SmallVec::new();
        for &incoming in cfg.incoming(block) {
            let condition = function[function.terminator(block)].first();
            let decided = evaluate(function, block, incoming, condition, DEEPEST_CONDITION)
                .map(|bits| function.edge_taken(block, bits));
            let known = copies.iter().rev().take(MOST_PARAMS).find(|copy| decided.is_some() && copy.0 == decided);
            let copy = match known {
                Some(&(_, copy)) => copy,
                None if decided.is_some() || passes_comparison(function, block, incoming.edge) => {
                    let copy = scratch.duplicator.duplicate(function, &mut scratch.copier, block);
                    if let Some(edge) = decided {
                        let taken = function.edges(copy).at((edge.0 - function.edges(block).at(0).0) as usize);
                        function.set_terminator(copy, Function::jump_along(taken));
                        may_go_on |= is_candidate(function, function.target(taken)) && !function.args(taken).is_empty();
                    }
                    copies.push((decided, copy));
                    copy
                }
                None => continue,
            };
            function.set_target(incoming.edge, copy);
        }
    }
    let threaded = function.revision() != revision;
    duplicate::repair(context);
    if may_go_on {
        crate::tidy::run(context);
    }
    (threaded, may_go_on)
}

fn is_candidate(function: &Function, block: Block) -> bool {
    // Each copy of a `switch` would start with all of its edges.
    const MOST_EDGES: usize = 16;
    (2..=MOST_EDGES).contains(&function.edges(block).len())
        && function.params(block).len() <= MOST_PARAMS
        && function.insts(block).nth(LONGEST_COPIED_BLOCK).is_none()
        && function.insts(block).all(|inst| !function[inst].op.is_call())
}

/// Whether the block only branches on a parameter, for which the edge has a comparison.
fn passes_comparison(function: &Function, block: Block, edge: Edge) -> bool {
    let branch = function.terminator(block);
    let arg =
        argument_for(function, block, edge, function[branch].first()).filter(|_| function.first(block) == Some(branch));
    function[branch].op == Opcode::Brnz
        && arg.is_some_and(|arg| matches!(function[arg].op, Opcode::Icmp | Opcode::Fcmp))
}

fn argument_for(function: &Function, block: Block, edge: Edge, value: Value) -> Option<Value> {
    function.params(block).iter().position(|&param| param == value).map(|position| function.args(edge)[position])
}

/// What a value of the block is when control comes along an edge. For a `brnz`'s own operand, 1 stands for nonzero.
fn evaluate(function: &Function, block: Block, incoming: Incoming, value: Value, depth: u32) -> Option<u64> {
    let node = function[value];
    let arg = argument_for(function, block, incoming.edge, value);
    if arg.is_some() || function.block_of(value) != Some(block) {
        let outer = arg.unwrap_or(value);
        let is_tested = depth == DEEPEST_CONDITION && function[function.terminator(block)].op == Opcode::Brnz;
        return function
            .as_int(outer)
            .or_else(|| is_nonzero(function, incoming, outer).filter(|&nonzero| is_tested || !nonzero).map(u64::from));
    }
    let mut operands = [0; 3];
    for (bits, &operand) in operands.iter_mut().zip(node.operands()) {
        *bits = evaluate(function, block, incoming, operand, depth.checked_sub(1)?)?;
    }
    eval::evaluate(&node, function.ty(*node.operands().first()?), operands).ok()
}

/// What is known of a value from before the edge: from its kind, or from the branch that the edge leaves.
fn is_nonzero(function: &Function, Incoming { from, edge }: Incoming, value: Value) -> Option<bool> {
    if function[value].op == Opcode::SlotAddr {
        return Some(true);
    }
    let branch: Node = function.as_op(function.terminator(from), Opcode::Brnz)?;
    let is_first = function.edges(from).at(0) == edge;
    if branch.first() == value {
        return Some(is_first);
    }
    let compare = function.as_op(branch.first(), Opcode::Icmp).filter(|compare| compare.first() == value)?;
    let holds = if is_first { compare.int_condition() } else { compare.int_condition().negated() };
    let is_zero_possible = eval::compare_ints(holds, function.ty(value), 0, function.as_int(compare.second())?);
    (!is_zero_possible || holds == IntCondition::Eq).then_some(!is_zero_possible)
}
