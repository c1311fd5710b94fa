//! Comparisons, and what tests them. A branch or a `select` compares two registers itself.

use super::Selector;
use super::arithmetic::extension;
use super::operands::{ALWAYS_ZERO, Operation, immediate, low_bits, number, read, whole};
use crate::instructions::{Condition, Inst, Op, field, is_small};
use crate::upper_bits::used_bits;
use tinsmith_ir::{FloatCondition, IntCondition, Node, Opcode, Type, Value};
use tinsmith_machine::Virtual;
use tinsmith_machine::select::by_precision;

/// A relation between two registers.
#[derive(Clone, Copy)]
struct Test {
    condition: Condition,
    registers: [Virtual; 2],
}

impl Test {
    /// Half of the relations are the others with their operands exchanged.
    fn new(condition: IntCondition, left: Virtual, right: Virtual) -> Self {
        let condition = match condition {
            IntCondition::Eq => Condition::Equal,
            IntCondition::Ne => Condition::NotEqual,
            IntCondition::Slt => Condition::Less,
            IntCondition::Sge => Condition::GreaterOrEqual,
            IntCondition::Ult => Condition::Below,
            IntCondition::Uge => Condition::AboveOrEqual,
            _ => return Self::new(condition.swapped(), right, left),
        };
        Self { condition, registers: [left, right] }
    }

    fn negated_if(self, is_negated: bool) -> Self {
        Self { condition: if is_negated { self.condition.negated() } else { self.condition }, ..self }
    }

    /// Makes the registers operands of the next instruction.
    fn read(self, selector: &mut Selector<'_>, op: Op) -> Inst {
        Operation::binary(op, self.registers[0], self.registers[1]).read(selector).when(self.condition)
    }
}

/// Returns the test that holds if `value` is not zero.
fn test(selector: &mut Selector<'_>, value: Value) -> Test {
    let node = selector.function[value];
    let is_only_use = selector.has_one_use(value);
    match node.op {
        // If the result is in a register anyway, testing that is as short.
        Opcode::Icmp if selector.is_only_a_condition(value) => compare(selector, node, is_only_use),
        Opcode::Fcmp if is_only_use && selector.is_nearby(value) => {
            let (operation, is_negated) = compare_floats(selector, node);
            Test::new(IntCondition::Ne, operation.compute(selector), ALWAYS_ZERO).negated_if(is_negated)
        }
        _ => test_for_zero(selector, value, true),
    }
}

/// An `icmp` with any constant on the right.
struct Comparison {
    condition: IntCondition,
    left: Value,
    right: Value,
    /// The right operand as a register would hold it for this comparison.
    constant: Option<i64>,
}

impl Comparison {
    fn of(selector: &Selector<'_>, node: Node) -> Self {
        let function = selector.function;
        let (left, right, condition) = selector.oriented(node);
        // Sign-extension keeps the unsigned order too.
        let is_signed = condition.is_signed() || function.ty(left) == Type::I32;
        let constant =
            if is_signed { function.as_signed(right) } else { function.as_int(right).map(|bits| bits as i64) };
        let (condition, constant) = match (condition, constant) {
            (IntCondition::Slt, Some(1)) => (IntCondition::Sle, Some(0)),
            (IntCondition::Sge, Some(1)) => (IntCondition::Sgt, Some(0)),
            (IntCondition::Sgt, Some(-1)) => (IntCondition::Sge, Some(0)),
            (IntCondition::Sle, Some(-1)) => (IntCondition::Slt, Some(0)),
            (IntCondition::Ult, Some(1)) | (IntCondition::Ule, Some(0)) => (IntCondition::Eq, Some(0)),
            (IntCondition::Uge, Some(1)) | (IntCondition::Ugt, Some(0)) => (IntCondition::Ne, Some(0)),
            other => other,
        };
        Self { condition, left, right, constant }
    }

    fn left(&self, selector: &mut Selector<'_>, may_load: bool) -> Virtual {
        comparable(selector, self.left, self.condition.is_signed(), may_load)
    }

    fn right(&self, selector: &mut Selector<'_>, may_load: bool) -> Virtual {
        match self.constant {
            Some(constant) if constant == 0 || selector.function.ty(self.right).bytes() < 4 => {
                number(selector, constant)
            }
            _ => comparable(selector, self.right, self.condition.is_signed(), may_load),
        }
    }
}

/// Comparisons read all 64 bits, so an `i8` or an `i16` is extended first.
fn comparable(selector: &mut Selector<'_>, value: Value, is_signed: bool, may_load: bool) -> Virtual {
    let width = selector.function.ty(value).bits();
    if width >= 32 || used_bits(selector.function, value) <= width - u32::from(is_signed) {
        return whole(selector, value);
    }
    extension(selector, value, is_signed, may_load).compute(selector)
}

/// `may_load` tells whether this is the only place where the comparison is made.
fn compare(selector: &mut Selector<'_>, node: Node, may_load: bool) -> Test {
    let comparison = Comparison::of(selector, node);
    if comparison.constant == Some(0) && comparison.condition.is_equality() {
        return test_for_zero(selector, comparison.left, may_load).negated_if(comparison.condition == IntCondition::Eq);
    }
    Test::new(comparison.condition, comparison.left(selector, may_load), comparison.right(selector, may_load))
}

/// Returns the test that holds if `value` is not zero.
fn test_for_zero(selector: &mut Selector<'_>, mut value: Value, may_load: bool) -> Test {
    while let Some(extension) = selector.foldable(value, Opcode::Zext) {
        value = extension.first();
    }
    let and = selector.foldable(value, Opcode::And).filter(|_| may_load);
    let mask = and.and_then(|and| Some((and.first(), selector.function.as_int(and.second())?)));
    let (condition, register) = match mask {
        Some((bits, mask)) if is_small(mask as i64) => {
            (IntCondition::Ne, Operation::immediate(Op::Andi, low_bits(selector, bits), mask as i64).compute(selector))
        }
        // A shift brings one bit to the sign, or drops all but the low ones, with no mask to build.
        Some((bits, mask)) if mask.is_power_of_two() || mask.wrapping_add(1).is_power_of_two() => {
            let raised = Operation::immediate(Op::Slli, low_bits(selector, bits), mask.leading_zeros());
            (if mask.is_power_of_two() { IntCondition::Slt } else { IntCondition::Ne }, raised.compute(selector))
        }
        _ => (IntCondition::Ne, comparable(selector, value, false, false)),
    };
    Test::new(condition, register, ALWAYS_ZERO)
}

/// The operation that gives 0 or 1, and whether that is the opposite of the answer. A NaN makes each give 0.
fn compare_floats(selector: &mut Selector<'_>, node: Node) -> (Operation, bool) {
    use FloatCondition::*;
    let is_negated = matches!(node.float_condition(), Ne | NotLt | NotLe | NotGt | NotGe | Unordered);
    let condition = if is_negated { node.float_condition().negated() } else { node.float_condition() };
    let (ty, left, right) =
        (selector.function.ty(node.first()), selector.register(node.first()), selector.register(node.second()));
    let (equal, less, at_most) = (
        by_precision(ty, Op::FeqS, Op::FeqD),
        by_precision(ty, Op::FltS, Op::FltD),
        by_precision(ty, Op::FleS, Op::FleD),
    );
    let operation = match condition {
        Eq => Operation::binary(equal, left, right),
        Lt => Operation::binary(less, left, right),
        Le => Operation::binary(at_most, left, right),
        Gt => Operation::binary(less, right, left),
        Ge => Operation::binary(at_most, right, left),
        _ => {
            let [left, right] = [left, right].map(|float| Operation::binary(equal, float, float).compute(selector));
            Operation::binary(Op::And, left, right)
        }
    };
    (operation, is_negated)
}

pub fn comparison(selector: &mut Selector<'_>, inst: Value) {
    let node = selector.function[inst];
    let (operation, is_negated) =
        if node.op == Opcode::Fcmp { compare_floats(selector, node) } else { set(selector, node) };
    if is_negated { Operation::immediate(Op::Xori, operation.compute(selector), 1) } else { operation }
        .define(selector, inst);
}

/// As [`compare_floats`], for integers. The only instructions for it ask whether one is less than another.
fn set(selector: &mut Selector<'_>, node: Node) -> (Operation, bool) {
    use IntCondition::*;
    let comparison = Comparison::of(selector, node);
    let (condition, left) = (comparison.condition, comparison.left(selector, true));
    let small = comparison.constant.filter(|&constant| is_small(constant));
    if condition.is_equality() {
        let difference = match small {
            Some(0) => left,
            Some(constant) => Operation::immediate(Op::Xori, left, constant).compute(selector),
            None => Operation::binary(Op::Xor, left, comparison.right(selector, true)).compute(selector),
        };
        let is_zero = Operation::immediate(Op::Sltiu, difference, 1);
        return (if condition == Eq { is_zero } else { Operation::binary(Op::Sltu, ALWAYS_ZERO, difference) }, false);
    }
    let (less, less_than_constant) = if condition.is_signed() { (Op::Slt, Op::Slti) } else { (Op::Sltu, Op::Sltiu) };
    match (condition.unsigned(), small) {
        (order @ (Ult | Uge), Some(limit)) => (Operation::immediate(less_than_constant, left, limit), order == Uge),
        (Ule, Some(limit)) if limit != -1 && is_small(limit + 1) => {
            (Operation::immediate(less_than_constant, left, limit + 1), false)
        }
        (order @ (Ult | Uge), None) => (Operation::binary(less, left, comparison.right(selector, true)), order == Uge),
        (order, _) => (Operation::binary(less, comparison.right(selector, true), left), order == Ule),
    }
}

pub fn select(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let (mut if_true, mut if_false) = (node.second(), node.third());
    // The result starts as `if_false`. What replaces it needs no register if it is a small constant.
    let is_constant = |value| selector.function[value].op.is_constant();
    let is_swapped =
        immediate(selector, if_true).is_none() && (immediate(selector, if_false).is_some() || is_constant(if_true));
    if is_swapped {
        (if_true, if_false) = (if_false, if_true);
    }
    let test = test(selector, node.first()).negated_if(is_swapped);
    let (moved, added) = immediate(selector, if_true)
        .map_or_else(|| (selector.register(if_true), 0), |constant| (ALWAYS_ZERO, constant));
    let (result, if_false) = (selector.register(inst), selector.register(if_false));
    selector.reads(field::RD, if_false);
    read(selector, field::RS3, moved);
    let move_if = test.read(selector, Op::MoveIf);
    selector.overwrites_first(result);
    selector.emit(Inst { immediate: added, ..move_if });
}

pub fn branch(selector: &mut Selector<'_>, node: Node) {
    let branch = test(selector, node.first()).read(selector, Op::Branch);
    selector.emit(branch);
}

pub fn jump_through_table(selector: &mut Selector<'_>, node: Node) {
    debug_assert_eq!(selector.function.ty(node.first()), Type::I64);
    let (table, index) = (selector.jump_table(), selector.register(node.first()));
    let offset = Operation::immediate(Op::Slli, index, 2).compute(selector);
    let entry = Operation::binary(Op::Add, offset, table).compute(selector);
    let distance = Operation::immediate(Op::Lw, entry, 0).compute(selector);
    let target = Operation::binary(Op::Add, distance, table).compute(selector);
    selector.reads(field::RS1, target);
    selector.emit(Inst::plain(Op::Jalr));
}
