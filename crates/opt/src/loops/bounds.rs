//! Bounds on the 32-bit values that a loop starts with, from their definitions and the branches that lead to it.

use super::linear::Reading;
use super::shape::Shape;
use smallvec::SmallVec;
use tinsmith_ir::analysis::Incoming;
use tinsmith_ir::{Edge, Function, Graph, IntCondition, Opcode, Type, Value};

/// How many blocks before a loop are searched for branches.
const LONGEST_APPROACH: usize = 5;
const DEEPEST_DEFINITION: u32 = 4;

/// The lowest and the highest of some numbers. The ends of `i64` stand for no bound.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Bounds {
    pub low: i64,
    pub high: i64,
}

impl Bounds {
    pub const NONE: Self = Self::new(i64::MIN, i64::MAX);

    pub const fn new(low: i64, high: i64) -> Self {
        Self { low, high }
    }

    pub const fn exactly(number: i64) -> Self {
        Self::new(number, number)
    }

    /// All that 32 bits can hold.
    pub const fn of(reading: Reading) -> Self {
        match reading {
            Reading::Signed => Self::signed_in(Type::I32),
            Reading::Unsigned => Self::new(0, u32::MAX as i64),
        }
    }

    /// All that a type holds as signed numbers.
    pub const fn signed_in(ty: Type) -> Self {
        Self::new(ty.signed(ty.sign_bit()), ty.signed(ty.sign_bit() - 1))
    }

    pub fn fits(self, reading: Reading) -> bool {
        self.within(Self::of(reading)) == self
    }

    pub fn within(self, other: Self) -> Self {
        Self::new(self.low.max(other.low), self.high.min(other.high))
    }

    pub fn plus(self, other: Self) -> Self {
        Self::new(self.low.saturating_add(other.low), self.high.saturating_add(other.high))
    }

    pub fn times(self, factor: i64) -> Self {
        let (first, second) = (self.low.saturating_mul(factor), self.high.saturating_mul(factor));
        Self::new(first.min(second), first.max(second))
    }

    fn union(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }
}

/// A comparison that holds.
#[derive(Clone, Copy)]
pub struct Relation {
    pub condition: IntCondition,
    pub left: Value,
    pub right: Value,
}

impl Relation {
    /// What holds along an edge, if it is one of a `brnz`.
    pub fn along(function: &mut Function, Incoming { from, edge }: Incoming) -> Option<Self> {
        let tested = function.as_op(function.terminator(from), Opcode::Brnz)?.first();
        let (condition, left, right) = match function.as_op(tested, Opcode::Icmp) {
            Some(compare) => (compare.int_condition(), compare.first(), compare.second()),
            None => (IntCondition::Ne, tested, function.constant(function.ty(tested), 0)),
        };
        let first: Edge = function.edges(from).at(0);
        Some(Self { condition: if edge == first { condition } else { condition.negated() }, left, right })
    }

    pub fn swapped(self) -> Self {
        Self { condition: self.condition.swapped(), left: self.right, right: self.left }
    }
}

/// What is known when a loop is entered.
pub struct Approach {
    /// Each in both directions.
    relations: SmallVec<[Relation; 2 * LONGEST_APPROACH]>,
}

impl Approach {
    pub fn to(function: &mut Function, shape: &Shape<'_>) -> Self {
        let only_way_in = |each: &Incoming| match *shape.cfg.incoming(each.from) {
            [only] => Some(only),
            _ => None,
        };
        let mut relations = SmallVec::new();
        for incoming in std::iter::successors(Some(shape.entry), only_way_in).take(LONGEST_APPROACH) {
            // A block that has been given a new branch since the graph was analyzed tells nothing.
            if function.edges(incoming.from).any(|edge| edge == incoming.edge)
                && let Some(relation) = Relation::along(function, incoming)
            {
                relations.extend([relation, relation.swapped()]);
            }
        }
        Self { relations }
    }

    pub fn shows(&self, condition: IntCondition, left: Value, right: Value) -> bool {
        self.relations.iter().any(|each| (each.condition, each.left, each.right) == (condition, left, right))
    }

    /// The bounds of a 32-bit value.
    pub fn bounds(&self, function: &Function, value: Value, reading: Reading) -> Bounds {
        self.bounds_at_depth(function, value, reading, DEEPEST_DEFINITION)
    }

    fn bounds_at_depth(&self, function: &Function, value: Value, reading: Reading, depth: u32) -> Bounds {
        let (node, all) = (function[value], Bounds::of(reading));
        if node.op == Opcode::Iconst {
            let bits = node.bits();
            return Bounds::exactly(if reading == Reading::Signed { node.ty.signed(bits) } else { bits as i64 });
        }
        let Some(depth) = depth.checked_sub(1) else { return all };
        let of = |operand| self.bounds_at_depth(function, operand, reading, depth);
        let constant = node.operands().get(1).and_then(|&second| function.as_signed(second));
        let defined = match (node.op, constant) {
            (Opcode::Zext, _) => Bounds::new(0, function.ty(node.first()).mask() as i64),
            (Opcode::Sext, _) => Bounds::signed_in(function.ty(node.first())),
            (Opcode::Iadd, None) => of(node.first()).plus(of(node.second())),
            (Opcode::Isub, _) => of(node.first()).plus(of(node.second()).times(-1)),
            (Opcode::Ineg, _) => of(node.first()).times(-1),
            (Opcode::Icmp, _) => Bounds::new(0, 1),
            (Opcode::Select, _) => of(node.second()).union(of(node.third())),
            (Opcode::And, Some(mask @ 0..)) => Bounds::new(0, mask),
            (Opcode::Ushr, Some(count @ 1..32)) => Bounds::new(0, i64::from(u32::MAX >> count)),
            (Opcode::Sshr, Some(count @ 1..32)) => Bounds::new((i32::MIN >> count).into(), (i32::MAX >> count).into()),
            (Opcode::Iadd, Some(addend)) => of(node.first()).plus(Bounds::exactly(addend)),
            (Opcode::Imul, Some(factor)) => of(node.first()).times(factor),
            (Opcode::Shl, Some(count @ 0..32)) => of(node.first()).times(1 << count),
            _ => all,
        };
        let mut bounds = if defined.fits(reading) { defined } else { all };
        for relation in self.relations.iter().filter(|relation| relation.left == value) {
            let is_same_reading = relation.condition.is_signed() == (reading == Reading::Signed);
            match relation.condition.unsigned() {
                IntCondition::Ne if of(relation.right) == Bounds::exactly(bounds.low) => bounds.low += 1,
                _ if !is_same_reading => {}
                IntCondition::Ult => bounds.high = bounds.high.min(of(relation.right).high - 1),
                IntCondition::Ule => bounds.high = bounds.high.min(of(relation.right).high),
                IntCondition::Ugt => bounds.low = bounds.low.max(of(relation.right).low + 1),
                IntCondition::Uge => bounds.low = bounds.low.max(of(relation.right).low),
                _ => {}
            }
        }
        bounds
    }
}
