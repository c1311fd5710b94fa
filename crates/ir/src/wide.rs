//! Constants of the type `i128`.
//!
//! A node has room for 64 bits of a constant. If the high half is more than their sign, the node names an `i64`
//! constant that holds it.

use crate::{Function, Node, Opcode, Type, Value};

impl Function {
    /// The node of an `i128` constant.
    pub fn i128_node(&mut self, bits: u128) -> Node {
        let low = Node::constant(Type::I128, bits as u64);
        if bits as i64 as u128 == bits {
            return low;
        }
        low.with_operand(2, Value(self.constant(Type::I64, (bits >> 64) as u64).0 + 1))
    }

    /// An `i128` constant.
    pub fn constant_i128(&mut self, bits: u128) -> Value {
        let node = self.i128_node(bits);
        self.intern(node)
    }

    /// The bits of an `i128` constant. [`Self::as_int`] gives only their low half.
    pub fn as_i128(&self, value: Value) -> Option<u128> {
        self.bits_of_i128(&self[value])
    }

    pub(crate) fn bits_of_i128(&self, node: &Node) -> Option<u128> {
        (node.op == Opcode::Iconst && node.ty == Type::I128).then_some(())?;
        let Some(high) = node.third().0.checked_sub(1).map(Value) else { return Some(node.bits() as i64 as u128) };
        let high = self.has_value(high).then(|| self.as_int(self.resolve(high)))??;
        Some(u128::from(high) << 64 | u128::from(node.bits()))
    }

    /// Whether an instruction gives an `i128`, or has one among its operands.
    pub fn involves_i128(&self, inst: Value) -> bool {
        self.ty(inst) == Type::I128 || self.operands(inst).iter().any(|&operand| self.ty(operand) == Type::I128)
    }
}
