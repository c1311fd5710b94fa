//! Joins each overflow test with the arithmetic that it asks about, so that one instruction does both.
//!
//! ```text
//! o = sadd_overflows a, b;  ...;  s = iadd a, b    →    o = sadd_overflows a, b;  s = result o, 1
//! ```
//!
//! The two are apart until here, so that the optimizer sees plain arithmetic. A test that finds no partner still works.

use rustc_hash::FxHashMap;
use tinsmith_ir::analysis::Analyses;
use tinsmith_ir::{Function, Node, Opcode, Value};

/// How far in front of its test the arithmetic may stand.
const LONGEST_DESCENT: usize = 8;

/// An operand, or the bits of a constant one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Operand {
    Value(Value),
    Number(u64),
}

/// What an instruction computes, whichever way the optimizer has written it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Computation(Opcode, [Operand; 3]);

impl Computation {
    fn of(function: &Function, op: Opcode, node: Node) -> Option<Self> {
        use Opcode::*;
        if !matches!(op, Iadd | Isub | Imul | Ineg | Shl | IaddCarry | IsubBorrow) || !node.ty.is_int() {
            return None;
        }
        let mut operands = [Operand::Number(0); 3];
        for (operand, &value) in operands.iter_mut().zip(node.operands()) {
            let value = function.resolve(value);
            *operand = function.as_int(value).map_or(Operand::Value(value), Operand::Number);
        }
        let (ty, [first, second, carry]) = (function.ty(node.first()), operands);
        let (op, mut pair) = match (op, first, second) {
            _ if !ty.is_int() => return None,
            // Two numbers do not tell their type.
            (_, Operand::Number(_), Operand::Number(_)) => return None,
            (Isub, _, Operand::Number(bits)) => (Iadd, [first, Operand::Number(bits.wrapping_neg() & ty.mask())]),
            (Shl, _, Operand::Number(count)) => (Imul, [first, Operand::Number(1 << (count % u64::from(ty.bits())))]),
            (Ineg, ..) => (Isub, [second, first]),
            _ => (op, [first, second]),
        };
        if matches!(op, Iadd | Imul | IaddCarry) {
            pair.sort_unstable();
        }
        Some(Self(op, [pair[0], pair[1], carry]))
    }
}

/// Pairs all the tests of a function. No test moves, and every value keeps its id.
pub fn pair_tests(function: &mut Function) {
    let mut analyses = Analyses::default();
    let (_, dominators) = analyses.dominators(function);
    let mut unpaired: FxHashMap<Computation, Value> = FxHashMap::default();
    for &block in dominators.preorder() {
        let mut cursor = function.first(block);
        while let Some(inst) = cursor {
            cursor = function.next(inst);
            let node = function[inst];
            let Some(computation) = Computation::of(function, node.op.tested().unwrap_or(node.op), node) else {
                continue;
            };
            if node.op.tested().is_some() {
                match earlier_partner(function, inst, computation) {
                    Some(partner) => join(function, inst, partner),
                    None => _ = unpaired.insert(computation, inst),
                }
            } else if let Some(&test) = unpaired.get(&computation)
                && function.block_of(test).is_some_and(|home| dominators.dominates(home, block))
            {
                unpaired.remove(&computation);
                join(function, test, inst);
            }
        }
    }
    function.values().for_each(|inst| repeat_comparison(function, inst));
}

/// A borrow whose difference nothing needs is a comparison. Repeating that in front of the subtraction that takes the
/// borrow costs less than keeping it in a register.
fn repeat_comparison(function: &mut Function, inst: Value) {
    let node = function[inst];
    if !matches!(node.op, Opcode::IsubBorrow | Opcode::IsubBorrows) || function.block_of(inst).is_none() {
        return;
    }
    let borrow = function.resolve(node.third());
    let is_comparison = function[borrow].op == Opcode::UsubOverflows && function.later_results(borrow).next().is_none();
    // Legalization has yet to pass the comparison, so it also comes to a copy further down the same block.
    if is_comparison && function.block_of(borrow) == function.block_of(inst) && function.previous(inst) != Some(borrow)
    {
        function[inst] = node.with_operand(2, function.insert_before(inst, function[borrow]));
    }
}

/// Pairs the high half of a product with its low half, if that comes next.
pub fn pair_halves(function: &mut Function, high: Value) {
    let product = Computation::of(function, Opcode::Imul, function[high]);
    let is_low_half =
        |&inst: &Value| product.is_some() && Computation::of(function, function[inst].op, function[inst]) == product;
    if let Some(low) = function.next(high).filter(is_low_half) {
        join(function, high, low);
    }
}

/// The arithmetic shortly before a test, if nothing uses it on the way there.
fn earlier_partner(function: &Function, test: Value, computation: Computation) -> Option<Value> {
    let earlier = || std::iter::successors(Some(test), |&inst| function.previous(inst)).take(LONGEST_DESCENT + 1);
    let partner =
        earlier().find(|&inst| Computation::of(function, function[inst].op, function[inst]) == Some(computation))?;
    let is_user = |inst| function.operands(inst).iter().any(|&operand| function.resolve(operand) == partner);
    (!earlier().take_while(|&inst| inst != partner).any(is_user)).then_some(partner)
}

fn join(function: &mut Function, test: Value, arithmetic: Value) {
    let next = function.next(test).expect("a block ends with a terminator");
    if next != arithmetic {
        function.move_before(next, arithmetic);
    }
    function[arithmetic] = Node::result(function.ty(arithmetic), test, 1);
}
