//! Tells when the condition flags that an overflow test leaves are still there for the instruction in hand.
//!
//! The register allocator's moves leave the flags alone, so only the instructions of the IR in between matter.

use super::Selector;
use crate::{Target, Virtual};
use tinsmith_ir::{IntCondition, Opcode, Value};

/// How many instructions the flags may outlive.
const LONGEST_WAIT: usize = 8;
/// Every target adds a number below this without its flags.
const SMALL_STEP: u64 = 1 << 12;

impl<T: Target> Selector<'_, T> {
    /// If `condition` is an overflow test or its opposite, and the flags still hold its answer: the test's opcode, and
    /// whether it is the opposite. The test is then sure to be selected.
    #[inline]
    pub fn pending_flags(&mut self, condition: Value) -> Option<(Opcode, bool)> {
        let (function, node) = (self.function, &self.function[condition]);
        let is_opposite = node.op == Opcode::Icmp
            && function[node.first()].op.tested().is_some()
            && node.int_condition() == IntCondition::Eq
            && function.as_int(node.second()) == Some(0)
            && self.has_one_use(condition);
        let test = if is_opposite { node.first() } else { condition };
        function[test].op.tested()?;
        let earlier = std::iter::successors(function.previous(self.root), |&inst| function.previous(inst));
        let mut setters = earlier.filter(|&inst| inst == test || inst != condition).take(LONGEST_WAIT);
        setters.find(|&inst| !self.keeps_flags(inst, condition)).filter(|&setter| setter == test)?;
        self.output.values[test].is_required = true;
        Some((function[test].op, is_opposite))
    }

    /// Whether no target changes the flags that hold `condition` for an instruction, with all that it may fold.
    fn keeps_flags(&self, inst: Value, condition: Value) -> bool {
        use Opcode::*;
        let node = &self.function[inst];
        match node.op {
            Load | Result | Trunc | Zext | Sext => true,
            Store => !matches!(self.function[node.second()].op, Iadd | Isub | And | Or | Xor),
            _ if node.ty.is_vector() => false,
            Iadd => self.function.as_signed(node.second()).is_some_and(|step| step.unsigned_abs() < SMALL_STEP),
            // One that asks about the test itself would take its opposite for a comparison, and set the flags anew.
            Select | TrapIf => node.first() == condition,
            _ => false,
        }
    }

    /// The register for the arithmetic that legalization has paired with an instruction, if anything needs that.
    pub fn paired_result(&mut self, inst: Value) -> Option<Virtual> {
        let result = self.function.later_results(inst).next().filter(|&result| self.is_wanted(result))?;
        Some(self.register(result))
    }
}
