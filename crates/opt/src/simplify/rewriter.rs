//! What the rules work with: they ask it about values, and make new ones through it.

use super::facts::{Facts, Range};
use super::{Relation, known_bits, rules, vectors};
use crate::Unit;
use crate::fuel::Fuel;
use hashbrown::HashTable;
use tinsmith_ir::analysis::Dominators;
use tinsmith_ir::{Block, Edge, Function, Graph, IdVec, IntCondition, Node, Opcode, Type, Value, eval};

/// How deep rules may make nodes that other rules rewrite.
const DEEPEST_REWRITE: u32 = 12;

#[derive(Default)]
pub struct Scratch {
    /// For each value, the bits that are known to be zero.
    zero_bits: IdVec<Value, u64>,
    pub rule_counts: Vec<u64>,
}

pub struct Rewriter<'a> {
    pub function: &'a mut Function,
    pub unit: &'a Unit<'a>,
    pub dominators: &'a Dominators,
    /// The instruction in hand. New ones go in front of it.
    pub at: Value,
    pub changed: bool,
    block: Block,
    facts: &'a mut Facts,
    scratch: &'a mut Scratch,
    pub fuel: &'a mut Fuel,
    /// The latest instruction with each node.
    numbered: HashTable<Value>,
    depth: u32,
}

impl<'a> Rewriter<'a> {
    pub fn new(
        function: &'a mut Function,
        unit: &'a Unit<'a>,
        dominators: &'a Dominators,
        facts: &'a mut Facts,
        scratch: &'a mut Scratch,
        fuel: &'a mut Fuel,
    ) -> Self {
        scratch.zero_bits.reset(function.value_count(), 0);
        scratch.rule_counts.resize(rules::NAMES.len(), 0);
        let numbered = HashTable::with_capacity(function.value_count() / 2);
        Self {
            function,
            unit,
            dominators,
            at: Value::NONE,
            changed: false,
            block: Block::ENTRY,
            facts,
            scratch,
            fuel,
            numbered,
            depth: 0,
        }
    }

    /// Starts on a block. With one way in, the branch that leads here tells something.
    #[inline]
    pub fn enter(&mut self, block: Block, incoming: &[(Block, Edge)]) {
        self.block = block;
        let subtree = self.dominators.subtree(block);
        self.facts.forget_before(subtree.start);
        if let [(from, edge)] = *incoming
            && let Some(branch) = self.function.as_op(self.function.terminator(from), Opcode::Brnz)
        {
            let mut relation = self.relation_for_nonzero(branch.first());
            if edge != self.function.edges(from).at(0) {
                relation.condition = relation.condition.negated();
            }
            self.facts.assume(self.function, relation, subtree.end);
        }
    }

    /// Takes a value to be zero from the instruction in hand on.
    pub fn assume_zero(&mut self, value: Value) {
        let mut relation = self.relation_for_nonzero(value);
        relation.condition = relation.condition.negated();
        self.facts.assume(self.function, relation, self.dominators.subtree(self.block).end);
    }

    /// Gives the `brnz` or `trap_if` in hand its plainest condition, and returns that.
    #[inline]
    pub fn simplify_condition(&mut self) -> Value {
        let node = self.function[self.at];
        let (tested, is_negated) = self.tested_value(node.first());
        // The edges keep their order, which is the layout that the front end has in mind.
        let tested = if is_negated { self.compare_constant(IntCondition::Eq, tested, 0) } else { tested };
        if tested != node.first() {
            self.function[self.at] = node.with_operand(0, tested);
            self.changed = true;
        }
        tested
    }

    #[inline]
    fn relation_for_nonzero(&mut self, value: Value) -> Relation {
        match self.function.as_op(value, Opcode::Icmp) {
            Some(compare) => {
                Relation { condition: compare.int_condition(), left: compare.first(), right: compare.second() }
            }
            None => Relation { condition: IntCondition::Ne, left: value, right: self.constant(self.ty(value), 0) },
        }
    }

    /// Simplifies an instruction that has no effect beyond perhaps a trap.
    #[inline]
    pub fn visit(&mut self, inst: Value) {
        let value = self.reduce(self.function[inst], Some(inst));
        if value != inst {
            self.replace(inst, value);
        }
    }

    #[inline]
    pub fn replace(&mut self, inst: Value, value: Value) {
        self.function.replace(inst, value);
        self.changed = true;
    }

    /// The simplest value for a node, in front of the instruction in hand if it is new.
    pub fn make(&mut self, node: Node) -> Value {
        self.depth += 1;
        let value = self.reduce(node, None);
        self.depth -= 1;
        value
    }

    fn reduce(&mut self, node: Node, existing: Option<Value>) -> Value {
        let node = self.in_canonical_order(node);
        if let Some(value) = self.fold(node) {
            return value;
        }
        // The rules and known bits are about scalars.
        let is_scalar = !node.ty.is_vector();
        if (!is_scalar || node.op.leaves_vector())
            && let Some(value) = vectors::simplify(self, node)
        {
            return value;
        }
        if is_scalar && self.depth < DEEPEST_REWRITE && self.fuel.is_left() {
            let number = self.fuel.reserve();
            let fired = rules::apply(self, node);
            self.fuel.settle(number, fired.map(|(rule, _)| rules::NAMES[rule]));
            if let Some((rule, value)) = fired {
                self.scratch.rule_counts[rule] += 1;
                return value;
            }
        }
        let possible = if is_scalar { known_bits::possible_bits(self, node) } else { u64::MAX };
        if possible == 0 {
            return self.constant(node.ty, 0);
        }
        let (function, hash) = (&mut *self.function, node.hash_code());
        // A branch repeats its comparison for less than it costs to keep the answer.
        let is_available =
            |block| block == self.block || node.op != Opcode::Icmp && self.dominators.dominates(block, self.block);
        let earlier = self.numbered.find_mut(hash, |&other| function[other] == node);
        if let Some(&mut earlier) = earlier
            && function.block_of(earlier).is_some_and(is_available)
        {
            return earlier;
        }
        let inst = existing.unwrap_or_else(|| function.insert_before(self.at, node));
        self.changed |= std::mem::replace(&mut function[inst], node) != node;
        match earlier {
            Some(entry) => *entry = inst,
            None => _ = self.numbered.insert_unique(hash, inst, |&other| function[other].hash_code()),
        }
        self.set_possible_bits(inst, possible);
        inst
    }

    /// Puts an integer constant on the right, and otherwise keeps the order that the front end chose.
    #[inline]
    fn in_canonical_order(&self, node: Node) -> Node {
        let is_number = |value: Value| matches!(self.function[value].op, Opcode::Iconst | Opcode::Fconst);
        let is_backward = || is_number(node.first()) && !is_number(node.second());
        match node.op {
            Opcode::Icmp if is_backward() => Node::icmp(node.int_condition().swapped(), node.second(), node.first()),
            op if op.row().commutative && is_backward() => {
                node.with_operand(0, node.second()).with_operand(1, node.first())
            }
            _ => node,
        }
    }

    #[inline]
    fn fold(&mut self, node: Node) -> Option<Value> {
        let mut operands = [0; 3];
        for (bits, &operand) in operands.iter_mut().zip(node.operands()) {
            let constant = &self.function[operand];
            *bits = matches!(constant.op, Opcode::Iconst | Opcode::Fconst).then(|| constant.bits())?;
        }
        let bits = Self::folded(&node, self.ty(*node.operands().first()?), operands)?;
        Some(self.constant(node.ty, bits))
    }

    /// The result of a scalar operation, unless that is a NaN whose bits are up to the target.
    #[inline]
    pub fn folded(node: &Node, operand_type: Type, operands: [u64; 3]) -> Option<u64> {
        let is_certain =
            |&bits: &u64| node.op.keeps_nan_bits() || !node.ty.is_float() || !eval::float_value(node.ty, bits).is_nan();
        eval::evaluate(node, operand_type, operands).ok().filter(is_certain)
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    #[inline]
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.function.constant(ty, bits)
    }

    #[inline]
    pub fn as_int(&self, value: Value) -> Option<u64> {
        self.function.as_int(value)
    }

    #[inline]
    pub fn as_op(&self, value: Value, op: Opcode) -> Option<Node> {
        self.function.as_op(value, op)
    }

    /// `x` and `c`, if the value is `op(x, c)` with a constant `c`.
    #[inline]
    pub fn with_constant(&self, value: Value, op: Opcode) -> Option<(Value, u64)> {
        let node = self.as_op(value, op)?;
        Some((node.first(), self.as_int(node.second())?))
    }

    pub fn unary(&mut self, op: Opcode, ty: Type, operand: Value) -> Value {
        self.make(Node::unary(op, ty, operand))
    }

    pub fn binary(&mut self, op: Opcode, left: Value, right: Value) -> Value {
        self.make(Node::binary(op, self.ty(left), left, right))
    }

    pub fn binary_constant(&mut self, op: Opcode, left: Value, right: u64) -> Value {
        let right = self.constant(self.ty(left), right);
        self.binary(op, left, right)
    }

    pub fn compare_constant(&mut self, condition: IntCondition, left: Value, right: u64) -> Value {
        let right = self.constant(self.ty(left), right);
        self.make(Node::icmp(condition, left, right))
    }

    /// An integer in another width: cut off, or extended by `extension`.
    pub fn resize(&mut self, value: Value, ty: Type, extension: Opcode) -> Value {
        match self.ty(value).bytes().cmp(&ty.bytes()) {
            std::cmp::Ordering::Less => self.unary(extension, ty, value),
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.unary(Opcode::Trunc, ty, value),
        }
    }

    /// The bits of a value that may be one.
    #[inline]
    pub fn possible_bits(&self, value: Value) -> u64 {
        let node = &self.function[value];
        if node.op == Opcode::Iconst {
            node.bits()
        } else {
            node.ty.mask() & !self.scratch.zero_bits.get(value).unwrap_or(&0)
        }
    }

    #[inline]
    pub fn set_possible_bits(&mut self, value: Value, bits: u64) {
        self.scratch.zero_bits.grow(self.function.value_count(), 0);
        self.scratch.zero_bits[value] = !bits;
    }

    /// The bounds of an integer here.
    #[inline]
    pub fn range(&self, value: Value) -> Range {
        self.facts.range(self.function, value, self.possible_bits(value))
    }

    #[inline]
    pub fn is_non_negative(&self, value: Value) -> bool {
        self.range(value).is_non_negative()
    }

    /// How dominating branches say that a value compares with others.
    pub fn relations(&self, value: Value) -> impl Iterator<Item = (IntCondition, Value)> {
        self.facts.about(value).map(|relation| (relation.condition, relation.right))
    }

    /// The answer to a comparison here, if it is known.
    #[inline]
    pub fn decide(&self, condition: IntCondition, left: Value, right: Value) -> Option<bool> {
        let relation = Relation { condition, left, right };
        self.facts.implied(relation).or_else(|| self.range(left).compare(condition, self.range(right)))
    }

    #[inline]
    pub fn is_nonzero(&mut self, value: Value) -> Option<bool> {
        let Relation { condition, left, right } = self.relation_for_nonzero(value);
        if self.function[value].op == Opcode::SlotAddr { Some(true) } else { self.decide(condition, left, right) }
    }

    /// The plainest value that is zero exactly when this one is, or else exactly when it is not.
    #[inline]
    pub fn tested_value(&self, mut value: Value) -> (Value, bool) {
        let mut is_negated = false;
        loop {
            let node = &self.function[value];
            match node.op {
                Opcode::Icmp if node.int_condition().is_equality() && self.as_int(node.second()) == Some(0) => {
                    is_negated ^= node.int_condition() == IntCondition::Eq;
                }
                Opcode::Zext | Opcode::Sext => {}
                Opcode::Trunc if self.possible_bits(node.first()) <= node.ty.mask() => {}
                _ => return (value, is_negated),
            }
            value = node.first();
        }
    }
}
