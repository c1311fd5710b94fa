//! Plans homes by graph coloring, after Chaitin and Briggs.
//!
//! 1. Build the interference graph over all computed values.
//! 2. Coalesce the two ends of each copy, hottest first, where Briggs's or George's test shows that this is harmless.
//! 3. Simplify: take out a node with fewer neighbours than colors. If there is none, take out the one with the least
//!    weight for its degree.
//! 4. Select: put the nodes back in reverse, and give each the cheapest color that is left, if one is.
//!
//! A node without a color lives in its slot. The scan finds registers around its uses, so there is no second round.

use super::interference::Interference;
use super::{Homes, Input};
use crate::{Register, RegisterSet, Role, Virtual};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use tinsmith_graph::{Groups, IdVec};

/// The graph can be quadratic. With more edges than these allow, the function is left to the default planner.
const EDGES_PER_POSITION: usize = 64;
const EDGES_FOR_FREE: usize = 100_000;
/// Coalescing stops when it has walked this many edges for each that the graph may have.
const COALESCING_STEPS_PER_EDGE: usize = 8;

#[derive(Clone, Copy, Default)]
struct Node {
    /// What its definitions and uses would cost in memory.
    weight: f32,
    /// What it would cost to keep it in a register that calls destroy.
    call_cost: f32,
    /// How many colors are worth having for it.
    color_count: usize,
    /// How many of its neighbours are still in the graph.
    degree: usize,
    is_removed: bool,
    /// The register that an instruction wants it in.
    wish: Option<Register>,
    color: Option<Register>,
}

impl Node {
    fn is_significant(&self) -> bool {
        self.degree >= self.color_count
    }

    /// As ordered bits.
    fn spill_price(&self) -> u32 {
        (self.weight / self.degree.max(1) as f32).to_bits()
    }

    fn colors(&self, Input { program, registers, .. }: Input<'_>, value: Virtual) -> RegisterSet {
        let all = registers.of_class(program.values[value].class);
        if self.call_cost >= self.weight { all - program.call_clobbers } else { all }
    }
}

#[derive(Default)]
pub struct Coloring {
    graph: Interference,
    nodes: IdVec<Virtual, Node>,
    /// The leaders of the graph's nodes.
    leaders: Vec<Virtual>,
    /// Each copy's frequency as ordered bits, and its two ends.
    copies: Vec<(u32, Virtual, Virtual)>,
    /// For each node, those that copies still join it to, hottest first.
    partners: Groups<Virtual, Virtual>,
    partner_pairs: Vec<(Virtual, Virtual)>,
    neighbours: Vec<Virtual>,
    other_neighbours: Vec<Virtual>,
    trivial: Vec<Virtual>,
    spill_candidates: BinaryHeap<Reverse<(u32, Virtual)>>,
    removed: Vec<Virtual>,
}

impl Coloring {
    /// Gives the computed values their homes, unless the function is past the budget.
    pub(super) fn plan(&mut self, input: Input<'_>, homes: &mut Homes) -> bool {
        let Input { program, liveness, .. } = input;
        let is_node = |&value: &Virtual| {
            !program.values[value].is_constant() && !liveness.lifetimes[value].hull.range().is_empty()
        };
        self.leaders.clear();
        self.leaders.extend(program.values.ids().filter(is_node));
        let most_edges = EDGES_FOR_FREE + EDGES_PER_POSITION * program.position_count();
        if self.leaders.iter().any(|&value| liveness.lifetimes[value].rough)
            || !self.graph.build(program, liveness, &self.leaders, most_edges)
        {
            return false;
        }
        self.weigh(input, homes);
        self.find_copies(input);
        self.copies.retain(|(_, to, from)| is_node(to) && is_node(from));
        self.coalesce(input, COALESCING_STEPS_PER_EDGE * most_edges);
        self.simplify();
        while let Some(leader) = self.removed.pop() {
            self.select(input, homes, leader);
        }
        self.count_room(input, homes);
        true
    }

    fn weigh(&mut self, input: Input<'_>, homes: &Homes) {
        let Input { program, liveness, .. } = input;
        self.nodes.reset(program.values.len(), Node::default());
        for &value in &self.leaders {
            let node = &mut self.nodes[value];
            node.weight = input.weights_of(value).map(|(_, weight)| weight).sum();
            node.call_cost = homes.costs.displacements(liveness.spans(value).iter().copied()).by_calls;
            node.color_count = node.colors(input, value).len();
            node.degree = self.graph.degree(value);
            node.wish = input.wish_of(value);
        }
    }

    /// An edge copies its arguments, and an instruction that overwrites its first operand copies that.
    fn find_copies(&mut self, Input { program, .. }: Input<'_>) {
        self.copies.clear();
        for (edge, data) in program.edges.entries() {
            self.copies.extend(program.bindings(edge).map(|(param, arg)| (data.frequency.to_bits(), param, arg)));
        }
        for (block, data) in program.blocks.entries() {
            for (_, &instruction) in program.instructions_of(block) {
                let operands = &program.operands[instruction.operands()];
                for result in operands {
                    let sources = match result.role {
                        Role::TiedDef => &operands[..1],
                        Role::CommutativeDef => &operands[..2],
                        _ => continue,
                    };
                    self.copies.extend(sources.iter().map(|each| (data.frequency.to_bits(), result.value, each.value)));
                }
            }
        }
        self.copies.sort_by_key(|copy| Reverse(copy.0));
    }

    fn coalesce(&mut self, input: Input<'_>, mut steps_left: usize) {
        for index in 0..self.copies.len() {
            let (_, to, from) = self.copies[index];
            let (first, second) = (self.graph.leader(to), self.graph.leader(from));
            if first != second && steps_left > 0 {
                let steps = self.graph.list_neighbours(first, &mut self.neighbours)
                    + self.graph.list_neighbours(second, &mut self.other_neighbours);
                steps_left = steps_left.saturating_sub(steps);
                self.merge_if_harmless(input, first, second);
            }
        }
        let graph = &self.graph;
        self.leaders.retain(|&value| graph.leader(value) == value);
        self.partner_pairs.clear();
        let ends = self.copies.iter().map(|&(_, to, from)| (graph.leader(to), graph.leader(from)));
        self.partner_pairs.extend(ends.filter(|(to, from)| to != from).flat_map(|(to, from)| [(to, from), (from, to)]));
        self.partners.rebuild(self.nodes.len(), &self.partner_pairs);
    }

    /// Needs the neighbours of both nodes, with those of `second` listed last.
    fn merge_if_harmless(&mut self, input: Input<'_>, first: Virtual, second: Virtual) {
        let Self { graph, nodes, neighbours, other_neighbours, .. } = self;
        if graph.is_listed(first) {
            return;
        }
        let (a, b) = (nodes[first], nodes[second]);
        let mut merged =
            Node { weight: a.weight + b.weight, call_cost: a.call_cost + b.call_cost, wish: a.wish.or(b.wish), ..a };
        merged.color_count = merged.colors(input, first).len();
        let is_significant = |node: &&Virtual| nodes[**node].is_significant();
        let of_first = neighbours.iter().filter(is_significant).count();
        let of_second = other_neighbours.iter().filter(is_significant).count();
        let of_both = neighbours.iter().filter(is_significant).filter(|&&node| graph.is_listed(node)).count();
        let passes_briggs = of_first + of_second - of_both < merged.color_count;
        let passes_george = of_both == of_first && merged.color_count >= b.color_count
            || of_both == of_second && merged.color_count >= a.color_count;
        if !passes_briggs && !passes_george {
            return;
        }
        merged.degree = a.degree + b.degree;
        for &shared in neighbours.iter().filter(|&&node| graph.is_listed(node)) {
            nodes[shared].degree -= 1;
            merged.degree -= 1;
        }
        nodes[first] = merged;
        graph.merge(first, second);
    }

    fn simplify(&mut self) {
        self.spill_candidates.clear();
        for &leader in &self.leaders {
            match &self.nodes[leader] {
                node if node.is_significant() => self.spill_candidates.push(Reverse((node.spill_price(), leader))),
                _ => self.trivial.push(leader),
            }
        }
        // The heaviest are taken out last, and so choose first.
        self.trivial.sort_by_key(|&leader| Reverse(self.nodes[leader].weight.to_bits()));
        while let Some(leader) = self.trivial.pop().or_else(|| self.cheapest_to_spill()) {
            self.nodes[leader].is_removed = true;
            self.removed.push(leader);
            self.graph.list_neighbours(leader, &mut self.neighbours);
            for &neighbour in &self.neighbours {
                let node = &mut self.nodes[neighbour];
                if !node.is_removed && node.degree == node.color_count {
                    self.trivial.push(neighbour);
                }
                node.degree -= 1;
            }
        }
    }

    /// Prices only rise, so an entry that is out of date goes back in line.
    fn cheapest_to_spill(&mut self) -> Option<Virtual> {
        loop {
            let Reverse((price, leader)) = self.spill_candidates.pop()?;
            match &self.nodes[leader] {
                node if node.is_removed => {}
                node if node.spill_price() == price => return Some(leader),
                node => self.spill_candidates.push(Reverse((node.spill_price(), leader))),
            }
        }
    }

    fn select(&mut self, input: Input<'_>, homes: &mut Homes, leader: Virtual) {
        let Input { registers, liveness, .. } = input;
        let node = self.nodes[leader];
        self.graph.list_neighbours(leader, &mut self.neighbours);
        let neighbours = || self.neighbours.iter().map(|&neighbour| &self.nodes[neighbour]);
        let free = node.colors(input, leader) - neighbours().filter_map(|each| each.color).collect::<RegisterSet>();
        let waiting = neighbours().filter(|each| each.color.is_none());
        let unwished = free - waiting.filter_map(|each| each.wish).collect::<RegisterSet>();

        let spans = || {
            self.graph.members(leader).flat_map(|value| liveness.spans(value).iter().map(move |&span| (value, span)))
        };
        let displacements = homes.costs.displacements(spans().map(|(_, span)| span));
        let cost = |register| homes.price(input, &displacements, register);
        // Among colors of equal cost, one that saves a move wins.
        let partners = || self.partners[leader].iter().map(|&partner| &self.nodes[partner]);
        let liked =
            partners().filter_map(|each| each.color).chain(node.wish).chain(partners().filter_map(|each| each.wish));
        let choices = liked.filter(|&register| free.contains(register)).chain(unwished.iter()).chain(free.iter());
        let best = choices.map(|register| (register, cost(register))).min_by(|a, b| a.1.total_cmp(&b.1));
        if let Some((register, _)) = best.filter(|&(_, cost)| cost < node.weight) {
            self.nodes[leader].color = Some(register);
            homes.opened |= registers.preserved & register.into();
            spans().for_each(|(value, span)| homes.add_home(value, span, register));
        }
    }

    /// Tells the planner of constants what room is left. It has allowed for the short-lived values already.
    fn count_room(&self, Input { liveness, bundles, .. }: Input<'_>, homes: &mut Homes) {
        for index in 0..homes.costs.candidates.len() {
            for value in bundles.members(homes.costs.candidates[index]) {
                if let Some(register) = self.nodes[self.graph.leader(value)].color {
                    liveness.spans(value).iter().for_each(|&span| homes.costs.occupy(register.class(), span));
                }
            }
        }
    }
}
