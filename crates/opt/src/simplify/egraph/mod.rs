//! An acyclic e-graph over pure integer expressions, for rewrites that pay only in some surroundings.
//!
//! Its nodes are instructions, and the rewriter's value numbering shares them. One sweep in dominator order gives each
//! instruction a class of equal values. It matches the rules of `simplify`, and the `alternatives`, against every member
//! of its operands' classes. Then it extracts the member that makes the function cheapest, as `costs` counts. The others
//! stay for later instructions to match, and go at the end.
//!
//! In `(a + b) + c - b`, the sum's class gains `(a + c) + b`, where the rule `(x + y) - y` → `x` applies.

mod alternatives;
mod costs;

use super::Rewriter;
use crate::pipeline::Context;
use alternatives::RULES;
use costs::{Costs, is_pure};
use smallvec::SmallVec;
use tinsmith_ir::analysis::Flow;
use tinsmith_ir::{IdVec, Node, Value};

/// How many members a class keeps besides the extracted one: the cheapest.
const MOST_MEMBERS: usize = 4;
/// The search stops when it has made this many nodes for one instruction, or for the function.
const MOST_NODES_PER_INSTRUCTION: usize = 32;
const NODES_PER_VALUE: usize = 4;
const NODES_FOR_FREE: usize = 4096;
/// A member must save this much for each run of the instruction, so that a tie keeps the program as it is written.
const LEAST_GAIN: f32 = 0.25;

type Class = SmallVec<[Value; MOST_MEMBERS]>;

#[derive(Clone, Copy)]
struct Candidate {
    value: Value,
    /// In [`RULES`].
    rule: usize,
    gain: f32,
}

#[derive(Default)]
pub struct Graph {
    /// For each extracted value, the other members of its class.
    classes: IdVec<Value, Class>,
    candidates: Vec<Candidate>,
    costs: Costs,
    extractions: [u64; RULES.len()],
}

pub fn run(Context { function, unit, analyses, scratch, fuel, .. }: &mut Context<'_>) -> bool {
    let flow = analyses.flow(function);
    let super::Scratch { rewriter, facts, egraph, .. } = &mut scratch.simplify;
    let most_values = NODES_FOR_FREE + (1 + NODES_PER_VALUE) * function.value_count();
    facts.reset();
    egraph.classes.clear();
    egraph.costs.reset(function, flow);
    let mut rewriter = Rewriter::new(function, unit, flow.dominators, facts, rewriter, fuel);
    for &block in flow.dominators.preorder() {
        rewriter.enter(block, &[]);
        let mut cursor = rewriter.function.first(block);
        while let Some(inst) = cursor {
            cursor = rewriter.function.next(inst);
            rewriter.function.resolve_uses(inst);
            rewriter.at = inst;
            if is_pure(&rewriter.function[inst]) && egraph.costs.is_used(inst) {
                let budget = most_values.min(rewriter.function.value_count() + MOST_NODES_PER_INSTRUCTION);
                egraph.visit(&mut rewriter, flow, budget);
            }
        }
    }
    egraph.costs.remove_unused(rewriter.function, flow);
    rewriter.changed
}

impl Graph {
    /// Each rule, and how often its result was extracted.
    pub fn rule_counts(&self) -> impl Iterator<Item = (&'static str, u64)> {
        RULES.iter().map(|rule| rule.0).zip(self.extractions)
    }

    /// Finds the class of the instruction in hand, and puts its cheapest member in its place.
    fn visit(&mut self, rewriter: &mut Rewriter<'_>, flow: Flow<'_>, most_values: usize) {
        let (inst, first_new) = (rewriter.at, rewriter.function.value_count());
        let node = rewriter.function[inst];
        self.candidates.clear();
        if node.ty.is_int() {
            self.explore(rewriter, node, most_values);
        }
        self.costs.price_new(rewriter.function, flow);
        self.costs.price(rewriter.function, flow, inst);
        for candidate in &mut self.candidates {
            candidate.gain = self.costs.gain(rewriter.function, inst, candidate.value);
        }
        self.candidates.sort_by(|a, b| b.gain.total_cmp(&a.gain));

        let mut class = Class::new();
        match self.candidates.first() {
            Some(best) if best.gain > LEAST_GAIN * self.costs.frequency(inst) && rewriter.fuel.is_left() => {
                rewriter.fuel.spend(RULES[best.rule].0);
                self.extractions[best.rule] += 1;
                class.push(rewriter.make(node));
                rewriter.replace(inst, best.value);
            }
            _ => rewriter.visit(inst),
        }
        let chosen = rewriter.function.resolve(inst);
        self.costs.price_new(rewriter.function, flow);
        if chosen != inst {
            self.costs.transfer(rewriter.function, inst, node, chosen);
        }
        // An older value has uses that the new members do not dominate.
        if !self.candidates.is_empty() && (chosen == inst || chosen.0 as usize >= first_new) {
            let others = self.candidates.iter().map(|candidate| candidate.value).filter(|&value| value != chosen);
            class.extend(others.take(MOST_MEMBERS - class.len()));
            self.classes.grow(rewriter.function.value_count(), Class::new());
            self.classes[chosen] = class;
        }
    }

    /// Tries each rule on the node, with each member of one operand's class in that operand's place.
    fn explore(&mut self, rewriter: &mut Rewriter<'_>, node: Node, most_values: usize) {
        for (side, &operand) in node.operands().iter().enumerate().take(2) {
            for &member in std::iter::once(&operand).chain(self.classes.get(operand).into_iter().flatten()) {
                for (rule, (_, apply)) in RULES.iter().enumerate() {
                    if rewriter.function.value_count() < most_values
                        && let Some(value) = apply(rewriter, node.with_operand(side, member), side)
                        && self.candidates.iter().all(|known| known.value != value)
                    {
                        self.candidates.push(Candidate { value, rule, gain: 0.0 });
                    }
                }
            }
        }
    }
}
