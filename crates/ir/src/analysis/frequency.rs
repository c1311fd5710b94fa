//! Estimates how often each block and edge runs, for one call of the function.
//!
//! Each edge gets a weight from the front end or from what it looks like. One sweep then shares out each block's
//! frequency. A loop multiplies what enters it, and its exits are scaled to add up to what entered.

use crate::{Block, Edge, Function, Graph, IdVec, IntCondition, Opcode, Type};
use tinsmith_graph::{BitSet, Cfg, Loop, Loops};

const TURNS_PER_LOOP: f32 = 6.0;
const LOWEST: f32 = 1e-9;
const HIGHEST: f32 = 1e15;
/// An edge that leaves more loops than this at once is not counted as an exit of the outer ones.
const DEEPEST_EXIT: usize = 8;

// Weights, beside 1 for an edge of which nothing is known.
const COLD: f32 = 1.0 / 2048.0;
const LOOP_EXIT: f32 = 1.0 / 12.0;
const LOOP_ENTRY: f32 = 1.5;
const EQUAL: f32 = 0.6;
const NEGATIVE: f32 = 0.4;
const CALLS: f32 = 0.6;

#[derive(Clone, Copy, Default)]
struct LoopFlow {
    entering: f32,
    leaving: f32,
}

/// The estimated frequencies of a function. The entry's is 1.
#[derive(Default)]
pub struct Frequencies {
    blocks: IdVec<Block, f32>,
    edges: IdVec<Edge, f32>,
    loops: IdVec<Loop, LoopFlow>,
    cold: BitSet<Block>,
    calling: BitSet<Block>,
}

impl Frequencies {
    /// How often a reachable block runs.
    #[inline]
    pub fn of_block(&self, block: Block) -> f32 {
        self.blocks[block]
    }

    /// How often an edge of a reachable block is taken.
    #[inline]
    pub fn of_edge(&self, edge: Edge) -> f32 {
        self.edges[edge]
    }

    /// How often a loop is entered.
    #[inline]
    pub fn entries(&self, id: Loop) -> f32 {
        self.loops[id].entering
    }

    /// Whether a block is marked cold, or leads only to cold blocks and traps.
    #[inline]
    pub fn is_cold(&self, block: Block) -> bool {
        self.cold.contains(block)
    }

    pub(super) fn make_even(&mut self, function: &Function, loops: &Loops) {
        self.blocks.reset(function.block_count(), 1.0);
        self.edges.reset(function.edge_count(), 1.0);
        self.loops.reset(loops.ids().len(), LoopFlow { entering: 1.0, leaving: 1.0 });
        self.cold.reset(function.block_count());
    }

    pub(super) fn compute(&mut self, function: &Function, cfg: &Cfg, loops: &Loops) {
        self.blocks.reset(function.block_count(), 0.0);
        self.edges.reset(function.edge_count(), 0.0);
        self.loops.reset(loops.ids().len(), LoopFlow::default());
        self.classify_blocks(function, cfg);
        for &block in loops.order() {
            let mut frequency = if block == Block::ENTRY { 1.0 } else { self.arriving(cfg, loops, block) };
            if let Some(id) = loops.headed_by(block) {
                self.loops[id].entering = frequency;
                frequency *= TURNS_PER_LOOP;
            }
            self.blocks[block] = frequency.clamp(LOWEST, HIGHEST);
            self.share_out(function, loops, block);
        }
    }

    fn classify_blocks(&mut self, function: &Function, cfg: &Cfg) {
        self.cold.reset(function.block_count());
        self.calling.reset(function.block_count());

        for &block in cfg.reverse_postorder().iter().rev() {
            let returns = function[function.terminator(block)].op.returns();
            let ends_cold = !returns && function.edges(block).all(|edge| self.cold.contains(function.target(edge)));
            if ends_cold || function.is_cold(block) {
                self.cold.insert(block);
            }
            if cfg.incoming(block).len() == 1 && function.insts(block).any(|inst| function[inst].op.is_call()) {
                self.calling.insert(block);
            }
        }
    }

    fn arriving(&self, cfg: &Cfg, loops: &Loops, block: Block) -> f32 {
        let scaled = |from, edge: Edge| match loops_left(loops, from, block).last() {
            Some(id) if self.loops[id].leaving > 0.0 => {
                self.edges[edge] / self.loops[id].leaving * self.loops[id].entering
            }
            _ => self.edges[edge],
        };
        cfg.incoming(block).iter().map(|incoming| scaled(incoming.from, incoming.edge)).sum()
    }

    fn share_out(&mut self, function: &Function, loops: &Loops, block: Block) {
        let edges = function.edges(block);
        let mut total = 0.0;
        for (position, edge) in edges.enumerate() {
            self.edges[edge] = if edges.len() == 1 { 1.0 } else { self.weight(function, loops, block, position) };
            total += self.edges[edge];
        }
        for edge in edges {
            self.edges[edge] *= self.blocks[block] / total;
            for id in loops_left(loops, block, function.target(edge)) {
                self.loops[id].leaving += self.edges[edge];
            }
        }
    }

    fn weight(&self, function: &Function, loops: &Loops, block: Block, position: usize) -> f32 {
        let edge = function.edges(block).at(position);
        let target = function.target(edge);
        if function.weight(edge) != 0 {
            return function.weight(edge) as f32;
        }
        if self.cold.contains(target) {
            return COLD;
        }
        if loops_left(loops, block, target).next().is_some() {
            return LOOP_EXIT;
        }
        let branch = function[function.terminator(block)];
        if branch.op != Opcode::Brnz {
            return 1.0;
        }
        let by_target = match loops.headed_by(target) {
            Some(id) if !loops.contains(id, block) => LOOP_ENTRY,

            _ if self.calling.contains(target) => CALLS,
            _ => 1.0,
        };
        by_target * weight_by_condition(function, branch.first(), position == 0)
    }
}

/// Variables are seldom equal, negative or null. A test for another constant, such as a tag, says nothing.
fn weight_by_condition(function: &Function, condition: crate::Value, holds: bool) -> f32 {
    let Some(compare) = function.as_op(condition, Opcode::Icmp) else {
        return if !holds && function.ty(condition) == Type::I64 { EQUAL } else { 1.0 };
    };
    let relation = if holds { compare.int_condition() } else { compare.int_condition().negated() };
    match (relation, function.as_signed(compare.second())) {
        (IntCondition::Eq, Some(0)) if function.ty(compare.first()) == Type::I64 => EQUAL,
        (IntCondition::Eq, None | Some(-1)) => EQUAL,

        (IntCondition::Slt | IntCondition::Sle, Some(-1..=1)) => NEGATIVE,
        _ => 1.0,
    }
}

/// The loops that an edge leaves, innermost first.
fn loops_left(loops: &Loops, from: Block, to: Block) -> impl Iterator<Item = Loop> {
    let around = std::iter::successors(loops.innermost(from), |&id| loops[id].parent.some());
    around.take_while(move |&id| !loops.contains(id, to)).take(DEEPEST_EXIT)
}
