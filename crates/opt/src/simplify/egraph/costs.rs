//! What the function costs with one member of a class in place of another.
//!
//! A node costs its operation, times the frequency of the place that it can be hoisted to. Counts of uses tell which
//! nodes run, so one that is computed anyway is free, and one that is shared is not saved.

use tinsmith_ir::analysis::Flow;
use tinsmith_ir::{Block, Effects, Function, IdVec, Node, Opcode, Value};

const MULTIPLICATION_COST: f32 = 2.5;
/// How many loops a node is taken to leave at most.
const MOST_LEVELS: usize = 6;
/// A member that changes more counts of uses than this is not extracted.
const MOST_CHANGES: usize = 64;

/// Whether an instruction is a node of the graph, and so runs only if its value is used.
pub fn is_pure(node: &Node) -> bool {
    node.effects() == Effects::NONE && !node.operands().is_empty() && node.op != Opcode::Result
}

#[derive(Clone, Copy, Default)]
struct Account {
    /// By instructions that run.
    uses: i32,
    /// Where a node that has been priced can be computed, and how often it then runs.
    place: Block,
    frequency: f32,
}

#[derive(Default)]
pub struct Costs {
    accounts: IdVec<Value, Account>,
    pending: Vec<(Value, i32)>,
    applied: Vec<(Value, i32)>,
}

impl Costs {
    pub fn reset(&mut self, function: &Function, flow: Flow<'_>) {
        self.accounts.reset(function.value_count(), Account::default());
        for inst in flow.dominators.preorder().iter().flat_map(|&block| function.insts(block)) {
            if !is_pure(&function[inst]) {
                function.for_each_use(inst, |value| self.pending.push((value, 1)));
                self.settle(function, usize::MAX);
            }
        }
    }

    pub fn is_used(&self, value: Value) -> bool {
        self.accounts[value].uses > 0
    }

    pub fn frequency(&self, value: Value) -> f32 {
        self.accounts[value].frequency
    }

    /// Prices the nodes that were made since the last call.
    pub fn price_new(&mut self, function: &Function, flow: Flow<'_>) {
        while self.accounts.len() < function.value_count() {
            let value = self.accounts.push(Account::default());
            self.price(function, flow, value);
        }
    }

    /// Finds the place of a node whose operands have theirs.
    pub fn price(&mut self, function: &Function, Flow { loops, dominators, frequencies, .. }: Flow<'_>, value: Value) {
        let Some(mut place) = function.block_of(value) else { return };
        let mut frequency = frequencies.of_block(place);
        for _ in 0..MOST_LEVELS {
            let Some(id) = loops.innermost(place).filter(|&id| loops[id].reducible) else { break };
            let is_inside = |&operand: &Value| {
                let place = self.accounts[operand].place.some().or(function.block_of(operand));
                place.is_some_and(|place| loops.contains(id, place))
            };
            match dominators.immediate(loops[id].header) {
                Some(before)
                    if frequencies.entries(id) < frequency && !function[value].operands().iter().any(is_inside) =>
                {
                    (place, frequency) = (before, frequencies.entries(id));
                }
                _ => break,
            }
        }
        self.accounts[value] = Account { place, frequency, ..self.accounts[value] };
    }

    /// What it saves to use `member` in place of `inst`.
    pub fn gain(&mut self, function: &Function, inst: Value, member: Value) -> f32 {
        // The member goes first, so that what the two share stays in use.
        self.pending.extend([(inst, -self.accounts[inst].uses), (member, 1)]);
        let added = self.settle(function, MOST_CHANGES);
        self.applied.iter().for_each(|&(value, change)| self.accounts[value].uses -= change);
        added.map_or(f32::NEG_INFINITY, |added| -added)
    }

    /// Gives `member` the uses of `inst`, which was `node`.
    pub fn transfer(&mut self, function: &Function, inst: Value, node: Node, member: Value) {
        self.pending.extend(node.operands().iter().map(|&operand| (operand, -1)));
        self.pending.push((member, std::mem::take(&mut self.accounts[inst].uses)));
        self.settle(function, usize::MAX);
    }

    /// Applies the pending changes, last first, and those that follow as nodes come into use or go out of it. Returns
    /// the cost that this adds.
    fn settle(&mut self, function: &Function, most_changes: usize) -> Option<f32> {
        let mut added = 0.0;
        self.applied.clear();
        while let Some((value, change)) = self.pending.pop() {
            if self.applied.len() == most_changes {
                self.pending.clear();
                return None;
            }
            self.applied.push((value, change));
            let (node, account) = (&function[value], &mut self.accounts[value]);
            let was_used = account.uses > 0;
            account.uses += change;
            if was_used != (account.uses > 0) && is_pure(node) {
                let operation = if node.op == Opcode::Imul { MULTIPLICATION_COST } else { 1.0 };
                added += change.signum() as f32 * operation * account.frequency;
                self.pending.extend(node.operands().iter().map(|&operand| (operand, change.signum())));
            }
        }
        Some(added)
    }

    pub fn remove_unused(&self, function: &mut Function, flow: Flow<'_>) {
        for &block in flow.dominators.preorder() {
            let mut cursor = function.first(block);
            while let Some(inst) = cursor {
                cursor = function.next(inst);
                if is_pure(&function[inst]) && !self.is_used(inst) {
                    function.remove(inst);
                }
            }
        }
    }
}
