//! Computes, before a loop, how often it will turn and whether what its fast version assumes is true.

use super::bounds::Bounds;
use super::induction::{Induction, Test};
use super::linear::{Linear, Reading, multiply};
use super::shape::{Destination, Shape, branch, jump, new_block, weigh};
use smallvec::SmallVec;
use tinsmith_ir::{Block, Editor, Function, IntCondition, Node, Opcode, Type, Value, Values};

/// Each costs about four instructions on every entry.
const MOST_RANGES: usize = 6;
/// Those of passing and of failing a check.
const WEIGHTS: [u32; 2] = [64, 1];

/// `initial + step * turn + offset` has to fit 32 bits in every turn, for some offsets.
struct Range {
    initial: Linear,
    step: i64,
    reading: Reading,
    /// The lowest and the highest offset, where that end needs a check.
    lowest: Option<i64>,
    highest: Option<i64>,
}

/// What has to be checked. Nothing is added to the function before [`Guards::emit`].
pub struct Guards<'a> {
    induction: &'a Induction<'a>,
    test: Test,
    first_tested: Linear,
    ranges: SmallVec<[Range; MOST_RANGES]>,
}

impl<'a> Guards<'a> {
    /// `None` if nothing counts the loop's turns.
    pub fn new(function: &Function, induction: &'a Induction<'a>) -> Option<Self> {
        let test = induction.test?;
        let tested = induction.low_bits(function, test.tested)?;
        let first_tested = induction.initial(function, &tested)?;
        let mut guards = Self { induction, test, first_tested, ranges: SmallVec::new() };
        guards.assume(function, tested.unproven)?;
        Some(guards)
    }

    /// Requires that the operand of an extension does not wrap. `None` if that is one check too many.
    pub fn assume(&mut self, function: &Function, extension: Option<Value>) -> Option<()> {
        let Some(extension) = extension.map(|extension| function[extension]) else { return Some(()) };
        let narrow = self.induction.affine(function, extension.first())?;
        let (initial, step) = (self.induction.initial(function, &narrow)?, self.induction.step(&narrow));
        let (offset, initial, reading) =
            (initial.constant, initial.with_constant(0), Reading::of_extension(extension.op));
        let is_same = |range: &Range| (range.initial, range.step, range.reading) == (initial, step, reading);
        let position = self.ranges.iter().position(is_same).unwrap_or(self.ranges.len());
        if position == self.ranges.len() {
            (position < MOST_RANGES).then_some(())?;
            self.ranges.push(Range { initial, step, reading, lowest: None, highest: None });
        }
        let (range, allowed) = (&mut self.ranges[position], Bounds::of(reading));
        if narrow.bounds.low < allowed.low {
            range.lowest = Some(range.lowest.map_or(offset, |lowest| lowest.min(offset)));
        }
        if narrow.bounds.high > allowed.high {
            range.highest = range.highest.max(Some(offset));
        }
        Some(())
    }

    /// Adds the checks to the preheader.
    pub fn emit<'f>(&self, function: &'f mut Function) -> Checks<'f> {
        let editor = self.induction.shape.before(function);
        let mut checks = Checks { editor, conditions: Values::new(), last_turn: self.test.limit };
        checks.last_turn = self.count_turns(&mut checks);
        if !self.ranges.is_empty() && checks.editor.function.ty(self.test.tested) == Type::I64 {
            checks.require_constant(IntCondition::Ule, checks.last_turn, i32::MAX as u64);
        }
        for range in &self.ranges {
            let first = range.initial.emit(&mut checks.editor);
            let last = checks.in_last_turn(first, range.step);
            let (low, high) = if range.step > 0 { (first, last) } else { (last, first) };
            let allowed = Bounds::of(range.reading);
            if let Some(offset) = range.lowest {
                checks.require_constant(IntCondition::Sge, low, (allowed.low - offset) as u64);
            }
            if let Some(offset) = range.highest {
                checks.require_constant(IntCondition::Sle, high, (allowed.high - offset) as u64);
            }
        }
        checks
    }

    fn count_turns(&self, checks: &mut Checks<'_>) -> Value {
        let Test { condition, limit, step, .. } = self.test;
        let (ty, stride) = (checks.editor.function.ty(limit), step.unsigned_abs());
        let starts_before_limit = self.induction.starts_before_limit(checks.editor.function);
        let first = self.first_tested.emit(&mut checks.editor);
        let first = checks.editor.convert(first, ty, Opcode::Zext);
        let (low, high) = if step > 0 { (first, limit) } else { (limit, first) };
        let distance = checks.editor.binary(Opcode::Isub, high, low);
        let distance = checks.editor.convert(distance, Type::I64, Opcode::Zext);
        // How far past the limit the last test may find its value.
        let mut overshoot = stride - u64::from(self.test.is_strict());
        if condition == IntCondition::Ne {
            let remainder = checks.editor.binary_constant(Opcode::And, distance, overshoot);
            checks.require_constant(IntCondition::Eq, remainder, 0);
            overshoot = 0;
        } else {
            let (at_most, lowest) =
                if condition.is_signed() { (IntCondition::Sle, ty.sign_bit()) } else { (IntCondition::Ule, 0) };
            if !starts_before_limit {
                checks.require(at_most, low, high);
            }
            match (overshoot, step > 0) {
                (0, _) => {}
                (_, true) => checks.require_constant(at_most, limit, lowest.wrapping_sub(1 + overshoot)),
                (_, false) => checks.require_constant(at_most.swapped(), limit, lowest + overshoot),
            }
        }
        let rounded = checks.editor.binary_constant(Opcode::Iadd, distance, overshoot);
        checks.editor.binary_constant(Opcode::Udiv, rounded, stride)
    }
}

/// The checks in a preheader. `simplify` removes those that constants decide.
pub struct Checks<'a> {
    pub editor: Editor<'a>,
    conditions: Values,
    /// The number of the turn, from 0, in which the test ends the loop. It means nothing unless the checks pass.
    pub last_turn: Value,
}

impl Checks<'_> {
    pub fn require(&mut self, condition: IntCondition, left: Value, right: Value) {
        self.conditions.push(self.editor.insert(Node::icmp(condition, left, right)));
    }

    /// Ends the preheader with a branch on each check.
    pub fn decide(self, shape: &Shape<'_>, passed: Destination<'_>, failed: Destination<'_>) {
        let (function, mut block) = (self.editor.function, shape.entry.from);
        for condition in self.conditions {
            let next = new_block(function, block);
            branch(function, block, condition, (next, &[]), failed);
            weigh(function, block, WEIGHTS);
            block = next;
        }
        jump(function, block, passed);
    }

    /// Enters the loop if the checks pass, and otherwise a copy of it, which lacks any parameters added since.
    pub fn choose_version(self, shape: &Shape<'_>, slow_header: Block) {
        let initial: Values = self.editor.function.args(shape.entry.edge).into();
        let slow_initial = &initial[..self.editor.function.params(slow_header).len()];
        self.editor.function.set_cold(slow_header);
        self.decide(shape, (shape.header, &initial), (slow_header, slow_initial));
    }

    pub fn require_constant(&mut self, condition: IntCondition, left: Value, right: u64) {
        let right = self.editor.function.constant(self.editor.function.ty(left), right);
        self.require(condition, left, right);
    }

    /// `first + step * last_turn`
    pub fn in_last_turn(&mut self, first: Value, step: i64) -> Value {
        let travel = multiply(&mut self.editor, self.last_turn, step);
        self.editor.binary(Opcode::Iadd, first, travel)
    }
}
