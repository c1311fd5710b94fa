//! Finds a loop's counters, the test that ends it, and the values that are affine in a counter.
//!
//! A 32-bit value is described by a 64-bit expression with the same low bits, in which its counter never wraps. Its
//! extension equals that expression while the expression fits 32 bits. Bounds prove that, or else a guard must.

use super::bounds::{Approach, Bounds, Relation};
use super::linear::{Linear, Reading};
use super::shape::Shape;
use smallvec::SmallVec;
use tinsmith_ir::analysis::Incoming;
use tinsmith_ir::{Flags, Function, Graph, IntCondition, Node, Opcode, Type, Value};

pub const MOST_COUNTERS: usize = 8;
const FEWEST_GUARDED_TURNS: usize = 8;
const DEEPEST_EXPRESSION: u32 = 8;
/// With no larger steps and factors, the description of a 32-bit value cannot overflow within 2^32 turns.
const LARGEST_FACTOR: u64 = 1 << 14;

/// A parameter of the header that grows by a constant in each turn.
#[derive(Clone, Copy)]
pub struct Counter {
    pub param: Value,
    pub initial: Value,
    pub next: Value,
    pub step: i64,
    /// How `initial` is extended.
    pub reading: Reading,
    bounds: Bounds,
}

/// `scale * counter + rest`
#[derive(Clone, Copy)]
pub struct Affine {
    /// A position among the counters, which means nothing if `scale` is 0.
    pub counter: usize,
    pub scale: i64,
    pub rest: Linear,
    /// For a 32-bit value.
    pub bounds: Bounds,
    /// Whether it takes an extension to compute.
    pub is_extended: bool,
    /// An extension that it describes only if a guard finds no wrapping.
    pub unproven: Option<Value>,
}

impl Affine {
    fn invariant(rest: Linear, bounds: Bounds) -> Self {
        Self { counter: 0, scale: 0, rest, bounds, is_extended: false, unproven: None }
    }

    /// `self + factor * other`
    fn plus(&self, other: &Self, factor: i64) -> Option<Self> {
        let has_two_counters = self.scale != 0 && other.scale != 0 && self.counter != other.counter;
        if has_two_counters || self.unproven.zip(other.unproven).is_some_and(|(one, other)| one != other) {
            return None;
        }
        Some(Self {
            counter: if self.scale == 0 { other.counter } else { self.counter },
            scale: self.scale.wrapping_add(other.scale.wrapping_mul(factor)),
            rest: self.rest.plus(&other.rest, factor)?,
            bounds: self.bounds.plus(other.bounds.times(factor)),
            is_extended: self.is_extended || other.is_extended,
            unproven: self.unproven.or(other.unproven),
        })
    }
}

/// The loop goes on only while `tested`, which moves toward `limit`, is in a relation to it.
#[derive(Clone, Copy)]
pub struct Test {
    /// The edge that stays in the loop, from the header or from the block that closes the loop.
    pub stay: Incoming,
    pub condition: IntCondition,
    pub tested: Value,
    pub limit: Value,
    pub step: i64,
}

impl Test {
    /// Whether the loop ends when the limit is reached, and not only when it is passed.
    pub fn is_strict(&self) -> bool {
        !matches!(self.condition.unsigned(), IntCondition::Ule | IntCondition::Uge)
    }
}

pub struct Induction<'a> {
    pub shape: &'a Shape<'a>,
    pub approach: Approach,
    pub counters: SmallVec<[Counter; MOST_COUNTERS]>,
    /// One whose limit no turn changes.
    pub test: Option<Test>,
}

impl<'a> Induction<'a> {
    /// `None` for a loop without counters.
    pub fn of(function: &mut Function, shape: &'a Shape<'a>) -> Option<Self> {
        let counters: SmallVec<_> = counters(function, shape).collect();
        if counters.is_empty() {
            return None;
        }
        let mut induction = Self { shape, approach: Approach::to(function, shape), counters, test: None };
        let tests = [shape.back.from, shape.header].map(|block| induction.test_in(function, block));
        induction.test = tests.into_iter().flatten().find(|test| shape.is_invariant(function, test.limit));
        induction.bound_counters(function, induction.test.or(tests[0]).or(tests[1]));
        Some(induction)
    }

    fn test_in(&self, function: &mut Function, from: tinsmith_ir::Block) -> Option<Test> {
        let mut staying = function.edges(from).filter(|&edge| self.shape.contains(function.target(edge)));
        let stay = Incoming { from, edge: staying.next().filter(|_| staying.next().is_none())? };
        let relation = Relation::along(function, stay)?;
        let moving = |relation: Relation| {
            Some((relation, self.step(&self.low_bits(function, relation.left)?))).filter(|&(_, step)| step != 0)
        };
        let (Relation { condition, left: tested, right: limit }, step) =
            moving(relation).or_else(|| moving(relation.swapped()))?;
        let approaches = match condition.unsigned() {
            IntCondition::Ult | IntCondition::Ule => step > 0,
            IntCondition::Ugt | IntCondition::Uge => step < 0,
            IntCondition::Ne => step.unsigned_abs().is_power_of_two() && self.shape.is_invariant(function, limit),
            _ => false,
        };
        (approaches && step.unsigned_abs() <= LARGEST_FACTOR).then_some(Test { stay, condition, tested, limit, step })
    }

    /// A test, the position of the counter that it compares, and the constant that it adds first.
    pub fn tested_counter(&self, function: &Function, test: Option<Test>) -> Option<(Test, usize, i64)> {
        let test = test?;
        let offsets = self.counters.iter().map(|counter| added_constant(function, test.tested, counter.param));
        offsets.enumerate().find_map(|(position, offset)| Some((test, position, offset?)))
    }

    /// Even a limit that changes keeps a counter from wrapping.
    fn bound_counters(&mut self, function: &Function, test: Option<Test>) {
        let mut last_turn = i64::MAX;
        if let Some((test, position, offset)) = self.tested_counter(function, test)
            && function.ty(test.tested) == Type::I32
        {
            let readings: &[Reading] = match test.condition {
                IntCondition::Ne => &[Reading::Signed, Reading::Unsigned],
                signed if signed.is_signed() => &[Reading::Signed],
                _ => &[Reading::Unsigned],
            };
            let counter = self.counters[position];
            let proof = readings.iter().find_map(|&reading| {
                Some((reading, self.bounds_by_test(function, &test, Counter { reading, ..counter }, offset)?))
            });
            let (reading, bounds) = proof.unwrap_or((readings[0], Bounds::NONE));
            self.counters[position] = Counter { reading, bounds, ..counter };
            last_turn = proof.map_or(last_turn, |_| (bounds.high - bounds.low).max(0) / counter.step.abs());
        }
        for counter in self.counters.iter_mut().filter(|counter| function.ty(counter.param) == Type::I32) {
            let initial = self.approach.bounds(function, counter.initial, counter.reading);
            counter.bounds = counter.bounds.within(initial.plus(Bounds::new(0, last_turn).times(counter.step)));
            if function[counter.next].flags.has(Flags::NO_WRAP) && initial.fits(Reading::Signed) {
                counter.bounds = counter.bounds.within(Bounds::of(Reading::Signed));
            }
        }
    }

    /// Each turn but the first follows one that passed the test, which bounds the counter unless the test saw it wrap.
    fn bounds_by_test(&self, function: &Function, test: &Test, counter: Counter, offset: i64) -> Option<Bounds> {
        // Seen in the direction of travel, the counter rises.
        let direction = counter.step.signum();
        let forward = |value| self.approach.bounds(function, value, counter.reading).times(direction);
        let (initial, limit, ahead) = (forward(counter.initial), forward(test.limit), offset * direction);
        if test.condition == IntCondition::Ne && (counter.step != direction || initial.high + ahead > limit.low) {
            return None;
        }
        let highest = limit.high - i64::from(test.is_strict()) - ahead + counter.step.abs();
        let bounds = Bounds::new(initial.low, initial.high.max(highest)).times(direction);
        bounds.plus(Bounds::exactly(offset)).fits(counter.reading).then_some(bounds)
    }

    /// Whether the first test is known not to find its value past the limit.
    pub fn starts_before_limit(&self, function: &Function) -> bool {
        let Some((test, position, offset)) = self.tested_counter(function, self.test) else { return false };
        let (counter, direction) = (self.counters[position], test.step.signum());
        if offset == direction && test.is_strict() && self.approach.shows(test.condition, counter.initial, test.limit) {
            return test.condition != IntCondition::Ne;
        }
        let forward = |value| self.approach.bounds(function, value, counter.reading).times(direction);
        let ahead = offset.wrapping_mul(direction);
        match function.ty(test.tested) {
            Type::I32 => ahead >= 0 && forward(counter.initial).high + ahead <= forward(test.limit).low,
            _ => {
                let is_first_below = |limit: u64| limit as i64 > 0;
                (function.as_int(counter.initial), offset, direction) == (Some(0), 1, 1)
                    && (function.as_int(test.limit).is_some_and(is_first_below)
                        || test.condition == IntCondition::Ult
                            && self.approach.shows(IntCondition::Ne, test.limit, counter.initial))
            }
        }
    }

    /// The number of the last turn, from 0, if constants decide it and it is at most `most`.
    pub fn constant_last_turn(&self, function: &Function, most: usize) -> Option<usize> {
        let test = self.test?;
        let tested = self.low_bits(function, test.tested).filter(|tested| tested.unproven.is_none())?;
        let first = self.initial(function, &tested)?.distance_from(&Linear::constant(0))?;
        let (ty, limit) = (function.ty(test.tested), function.as_int(test.limit)?);
        let compare = Node::icmp(test.condition, test.tested, test.limit);
        (0..=most).find(|&turn| {
            let bits = first.wrapping_add(test.step * turn as i64) as u64 & ty.mask();
            tinsmith_ir::eval::evaluate(&compare, ty, [bits, limit, 0]).is_ok_and(|holds| holds == 0)
        })
    }

    /// Whether it is known to end too soon for guards to pay.
    pub fn is_short(&self, function: &Function) -> bool {
        self.constant_last_turn(function, FEWEST_GUARDED_TURNS).is_some()
    }

    /// How much a value grows in each turn.
    pub fn step(&self, affine: &Affine) -> i64 {
        affine.scale.wrapping_mul(self.counters[affine.counter].step)
    }

    /// A value in the first turn.
    pub fn initial(&self, function: &Function, affine: &Affine) -> Option<Linear> {
        let counter = &self.counters[affine.counter];
        affine.rest.plus(&linear(function, counter.initial, counter.reading), affine.scale)
    }

    /// The address that a load or a store accesses, with its offset.
    pub fn address(&self, function: &Function, access: Value) -> Option<Affine> {
        let address = self.affine(function, function[access].first())?;
        Some(Affine { rest: address.rest.offset(function[access].offset().into()), ..address })
    }

    /// Like [`Self::affine`], but also takes the low bits of a wider value, as the test of a widened counter does.
    pub fn low_bits(&self, function: &Function, value: Value) -> Option<Affine> {
        let narrowed = function.as_op(value, Opcode::Trunc).filter(|narrowed| narrowed.ty == Type::I32);
        self.affine(function, narrowed.map_or(value, |narrowed| narrowed.first()))
    }

    pub fn affine(&self, function: &Function, value: Value) -> Option<Affine> {
        self.affine_at_depth(function, value, DEEPEST_EXPRESSION)
    }

    fn affine_at_depth(&self, function: &Function, value: Value, depth: u32) -> Option<Affine> {
        let node = &function[value];
        if !matches!(node.ty, Type::I32 | Type::I64) {
            return None;
        }
        if self.shape.is_invariant(function, value) {
            let is_narrow = node.ty == Type::I32;
            let bounds = if is_narrow { self.approach.bounds(function, value, Reading::Signed) } else { Bounds::NONE };
            return Some(Affine::invariant(linear(function, value, Reading::Signed), bounds));
        }
        let operand = |value| self.affine_at_depth(function, value, depth.checked_sub(1)?);
        let zero = Affine::invariant(Linear::constant(0), Bounds::exactly(0));
        let (left, right, factor) = match node.op {
            Opcode::Param => {
                let counter = self.counters.iter().position(|counter| counter.param == value)?;
                return Some(Affine { counter, scale: 1, bounds: self.counters[counter].bounds, ..zero });
            }
            Opcode::Sext | Opcode::Zext => {
                let narrow = operand(node.first()).filter(|narrow| narrow.scale != 0)?;
                let unproven = (!narrow.bounds.fits(Reading::of_extension(node.op))).then_some(value);
                return Some(Affine { is_extended: true, unproven, ..narrow });
            }
            Opcode::Iadd | Opcode::Isub => {
                let right = operand(node.second())?;
                (operand(node.first())?, right, if node.op == Opcode::Iadd { 1 } else { -1 })
            }
            Opcode::Ineg => (zero, operand(node.first())?, -1),
            Opcode::Imul | Opcode::Shl => {
                let constant = function.as_signed(node.second())?;
                let factor = if node.op == Opcode::Imul { constant } else { 1 << (constant as u32 % node.ty.bits()) };
                (zero, operand(node.first())?, factor)
            }
            _ => return None,
        };
        let mut sum = left.plus(&right, factor)?;
        if node.ty == Type::I64 {
            return Some(sum);
        }
        if node.flags.has(Flags::NO_WRAP) && left.bounds.fits(Reading::Signed) && right.bounds.fits(Reading::Signed) {
            sum.bounds = sum.bounds.within(Bounds::of(Reading::Signed));
        }
        let factors = [factor.unsigned_abs(), sum.scale.unsigned_abs(), sum.rest.largest_factor()];
        (factors.into_iter().all(|factor| factor <= LARGEST_FACTOR) && sum.rest.constant.unsigned_abs() >> 32 == 0)
            .then_some(sum)
    }
}

/// A loop's counters, with nothing known of their bounds.
pub fn counters(function: &Function, shape: &Shape<'_>) -> impl Iterator<Item = Counter> {
    let values = function.args(shape.entry.edge).iter().zip(function.args(shape.back.edge));
    let counters = function.params(shape.header).iter().zip(values).filter_map(move |(&param, (&initial, &next))| {
        let step =
            added_constant(function, next, param).filter(|step| (1..=LARGEST_FACTOR).contains(&step.unsigned_abs()))?;
        let counter = Counter { param, initial, next, step, reading: Reading::Signed, bounds: Bounds::NONE };
        matches!(function.ty(param), Type::I32 | Type::I64).then_some(counter)
    });
    counters.take(MOST_COUNTERS)
}

/// A value that no turn changes.
pub fn linear(function: &Function, value: Value, reading: Reading) -> Linear {
    let node = &function[value];
    match node.op {
        Opcode::Iconst if reading == Reading::Signed => Linear::constant(node.ty.signed(node.bits())),
        Opcode::Iconst => Linear::constant(node.bits() as i64),
        _ => Linear::of(value, reading),
    }
}

/// `c`, if `value` is `base + c`.
fn added_constant(function: &Function, value: Value, base: Value) -> Option<i64> {
    if value == base {
        return Some(0);
    }
    function.as_signed(function.as_op(value, Opcode::Iadd).filter(|sum| sum.first() == base)?.second())
}
