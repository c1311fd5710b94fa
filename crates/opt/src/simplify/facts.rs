//! What the branches that dominate the block in hand say about values.

use super::Relation;
use tinsmith_graph::define_id;
use tinsmith_ir::{Function, IdVec, IntCondition, Opcode, Type, Value};

/// How many of the latest facts about a value are consulted.
const MOST_CONSULTED: usize = 6;

define_id! {
    /// An entry of the stack of facts.
    FactId = "fact"
}

#[derive(Clone, Copy)]
struct Fact {
    relation: Relation,
    /// The position in the dominator tree's preorder from which it does not hold.
    until: u32,
    /// An earlier fact about the same left value.
    earlier: FactId,
}

#[derive(Default)]
pub struct Facts {
    stack: Vec<Fact>,
    /// All [`FactId::NONE`] while the stack is empty.
    latest: IdVec<Value, FactId>,
}

impl Facts {
    pub fn reset(&mut self) {
        self.forget_before(u32::MAX);
    }

    #[inline]
    pub fn forget_before(&mut self, position: u32) {
        while let Some(fact) = self.stack.pop_if(|fact| fact.until <= position) {
            self.latest[fact.relation.left] = fact.earlier;
        }
    }

    #[inline]
    pub fn assume(&mut self, function: &Function, relation: Relation, until: u32) {
        self.latest.grow(function.value_count(), FactId::NONE);
        let swapped = Relation { condition: relation.condition.swapped(), left: relation.right, right: relation.left };
        for relation in [relation, swapped] {
            if function[relation.left].op != Opcode::Iconst {
                let earlier = std::mem::replace(&mut self.latest[relation.left], FactId(self.stack.len() as u32));
                self.stack.push(Fact { relation, until, earlier });
            }
        }
    }

    #[inline]
    pub fn about(&self, value: Value) -> impl Iterator<Item = Relation> {
        let fact = |id: FactId| self.stack.get(id.0 as usize);
        let facts =
            std::iter::successors(self.latest.get(value).and_then(|&id| fact(id)), move |each| fact(each.earlier));
        facts.take(MOST_CONSULTED).map(|each| each.relation)
    }

    /// The answer that facts about the same two values give.
    #[inline]
    pub fn implied(&self, Relation { condition, left, right }: Relation) -> Option<bool> {
        let start = if left == right { EQUAL } else { ANY };
        let possible =
            self.about(left).filter(|fact| fact.right == right).fold(start, |set, fact| set & outcomes(fact.condition));
        if possible & outcomes(condition) == 0 {
            Some(false)
        } else {
            (possible & !outcomes(condition) == 0).then_some(true)
        }
    }

    #[inline]
    pub fn range(&self, function: &Function, value: Value, possible_bits: u64) -> Range {
        let ty = function.ty(value);
        let mut range = function
            .as_int(value)
            .map_or_else(|| Range::within_bits(ty, possible_bits), |bits| Range::exactly(ty, bits));
        for fact in self.about(value) {
            let other = function
                .as_int(fact.right)
                .map_or_else(|| Range::within_bits(ty, ty.mask()), |bits| Range::exactly(ty, bits));
            range.restrict(ty, fact.condition, other);
        }
        range
    }
}

// Two integers are equal, or are ordered in one of two ways as signed and in one of two ways as unsigned.
const EQUAL: u8 = 1;
const SIGNED_LESS: u8 = 0b00110;
const SIGNED_GREATER: u8 = 0b11000;
const UNSIGNED_LESS: u8 = 0b01010;
const UNSIGNED_GREATER: u8 = 0b10100;
const ANY: u8 = 0b11111;

#[inline]
fn outcomes(condition: IntCondition) -> u8 {
    match condition {
        IntCondition::Eq => EQUAL,
        IntCondition::Ne => ANY - EQUAL,
        IntCondition::Slt => SIGNED_LESS,
        IntCondition::Sle => SIGNED_LESS | EQUAL,
        IntCondition::Sgt => SIGNED_GREATER,
        IntCondition::Sge => SIGNED_GREATER | EQUAL,
        IntCondition::Ult => UNSIGNED_LESS,
        IntCondition::Ule => UNSIGNED_LESS | EQUAL,
        IntCondition::Ugt => UNSIGNED_GREATER,
        IntCondition::Uge => UNSIGNED_GREATER | EQUAL,
    }
}

/// The lowest and the highest value of an integer, read both ways. In code that never runs they may be crossed.
#[derive(Clone, Copy)]
pub struct Range {
    pub signed: (i64, i64),
    pub unsigned: (u64, u64),
}

impl Range {
    #[inline]
    fn exactly(ty: Type, bits: u64) -> Self {
        Self { signed: (ty.signed(bits), ty.signed(bits)), unsigned: (bits, bits) }
    }

    #[inline]
    fn within_bits(ty: Type, bits: u64) -> Self {
        Self { signed: (ty.signed(bits & ty.sign_bit()), (bits & !ty.sign_bit()) as i64), unsigned: (0, bits) }
    }

    #[inline]
    pub fn is_non_negative(self) -> bool {
        self.signed.0 >= 0
    }

    pub fn only_value(self) -> Option<u64> {
        (self.unsigned.0 == self.unsigned.1).then_some(self.unsigned.0)
    }

    fn restrict(&mut self, ty: Type, condition: IntCondition, other: Self) {
        let Self { signed, unsigned } = self;
        match condition {
            IntCondition::Eq if other.only_value().is_some() => *self = other,
            IntCondition::Ne if other.only_value() == Some(unsigned.0) => unsigned.0 = unsigned.0.saturating_add(1),
            IntCondition::Eq | IntCondition::Ne => {}
            IntCondition::Slt => signed.1 = signed.1.min(other.signed.1.saturating_sub(1)),
            IntCondition::Sle => signed.1 = signed.1.min(other.signed.1),
            IntCondition::Sgt => signed.0 = signed.0.max(other.signed.0.saturating_add(1)),
            IntCondition::Sge => signed.0 = signed.0.max(other.signed.0),
            IntCondition::Ult => unsigned.1 = unsigned.1.min(other.unsigned.1.saturating_sub(1)),
            IntCondition::Ule => unsigned.1 = unsigned.1.min(other.unsigned.1),
            IntCondition::Ugt => unsigned.0 = unsigned.0.max(other.unsigned.0.saturating_add(1)),
            IntCondition::Uge => unsigned.0 = unsigned.0.max(other.unsigned.0),
        }
        // With the sign bit clear, the two readings are the same number.
        if self.signed.0 >= 0 || self.unsigned.1 < ty.sign_bit() {
            let low = self.unsigned.0.max(self.signed.0.max(0) as u64);
            let high = self.unsigned.1.min(self.signed.1.max(0) as u64);
            *self = Self { signed: (low as i64, high as i64), unsigned: (low, high) };
        }
    }

    /// The answer that the bounds alone give.
    #[inline]
    pub fn compare(self, condition: IntCondition, other: Self) -> Option<bool> {
        fn is_less<T: Ord>(a: (T, T), b: (T, T)) -> Option<bool> {
            if a.1 < b.0 { Some(true) } else { (a.0 >= b.1).then_some(false) }
        }
        match condition {
            IntCondition::Slt => is_less(self.signed, other.signed),
            IntCondition::Sgt => is_less(other.signed, self.signed),
            IntCondition::Ult => is_less(self.unsigned, other.unsigned),
            IntCondition::Ugt => is_less(other.unsigned, self.unsigned),
            IntCondition::Eq if self.only_value().is_some() && self.unsigned == other.unsigned => Some(true),
            IntCondition::Eq => {
                let is_apart = self.signed.1 < other.signed.0 || other.signed.1 < self.signed.0;
                (is_apart || self.unsigned.1 < other.unsigned.0 || other.unsigned.1 < self.unsigned.0).then_some(false)
            }
            _ => self.compare(condition.negated(), other).map(|answer| !answer),
        }
    }
}
