//! The two ways to take the steps of a composed opcode: as new instructions, and on numbers.

use super::meaning;
use crate::eval::{self, Fault};
use crate::{Editor, IntCondition, Node, Opcode, Type, Value};
use smallvec::SmallVec;

pub(super) trait Steps {
    fn ty(&self, value: Value) -> Type;
    /// A constant with the low bits of `bits` in each lane.
    fn constant(&mut self, ty: Type, bits: u128) -> Value;
    fn add(&mut self, node: Node) -> Value;

    /// An operation whose result has the type of its first operand.
    fn apply(&mut self, op: Opcode, operands: &[Value]) -> Value {
        self.add(Node::new(op, self.ty(operands[0]), operands))
    }

    /// The first choice where two integers are in the relation, and the second elsewhere.
    fn choose(&mut self, condition: IntCondition, [left, right]: [Value; 2], [first, second]: [Value; 2]) -> Value {
        let ty = self.ty(first);
        let (test, choice) = match ty.is_vector() {
            true => (Node::icmp_mask(ty, condition, left, right), Opcode::Bitselect),
            false => (Node::icmp(condition, left, right), Opcode::Select),
        };
        let holds = self.add(test);
        self.add(Node::new(choice, ty, &[holds, first, second]))
    }
}

impl Editor<'_> {
    /// Inserts the steps that a node stands for, if its opcode [is composed](Opcode::is_composed).
    pub fn compose(&mut self, node: Node) -> Option<Value> {
        Some(meaning(node.op)?(self, node.ty, node.fields))
    }
}

impl Steps for Editor<'_> {
    fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    fn constant(&mut self, ty: Type, bits: u128) -> Value {
        if ty == Type::I128 { self.function.constant_i128(bits) } else { self.function.constant(ty, bits as u64) }
    }

    fn add(&mut self, node: Node) -> Value {
        self.insert(node)
    }
}

/// The result of a composed opcode on scalars.
#[inline(never)]
pub(crate) fn evaluate(node: &Node, operands: [u128; 3]) -> Result<u128, Fault> {
    let meaning = meaning(node.op).ok_or(Fault::NotPure)?;
    let mut numbers = Numbers::default();
    let operands = operands.map(|bits| numbers.constant(node.ty, bits));
    let result = meaning(&mut numbers, node.ty, operands);
    numbers.0[result.0 as usize].1
}

/// The type and the outcome of each step so far.
#[derive(Default)]
struct Numbers(SmallVec<[(Type, Result<u128, Fault>); 8]>);

impl Numbers {
    fn push(&mut self, ty: Type, outcome: Result<u128, Fault>) -> Value {
        self.0.push((ty, outcome));
        Value(self.0.len() as u32 - 1)
    }

    fn compute(&self, node: &Node) -> Result<u128, Fault> {
        let (from, mut operands) = (self.ty(node.first()), [0; 3]);
        for (bits, operand) in operands.iter_mut().zip(node.operands()) {
            *bits = self.0[operand.0 as usize].1?;
        }
        if from == Type::I128 || node.ty == Type::I128 {
            return eval::evaluate_i128(node, from, operands);
        }
        eval::evaluate(node, from, operands.map(|bits| bits as u64)).map(u128::from)
    }
}

impl Steps for Numbers {
    fn ty(&self, value: Value) -> Type {
        self.0[value.0 as usize].0
    }

    fn constant(&mut self, ty: Type, bits: u128) -> Value {
        self.push(ty, Ok(bits & u128::MAX >> (128 - ty.bits())))
    }

    fn add(&mut self, node: Node) -> Value {
        self.push(node.ty, self.compute(&node))
    }
}
