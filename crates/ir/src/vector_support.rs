//! What a target can do with vectors. The vectorizer and legalization both ask.

use crate::{Function, Node, Opcode, Type};

/// What an operation on vectors takes on a target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum VectorCost {
    /// One or two instructions.
    Cheap,
    /// A short sequence, which still handles all lanes at once.
    Costly,
    /// It runs lane by lane, which is slower than scalar code.
    Absent,
}

/// A target's vector registers and instructions. Every operation works on every target, whatever it costs.
#[derive(Clone, Copy, Debug)]
pub struct VectorSupport {
    /// The size of the widest vector register: 0, 16 or 32.
    pub bytes: u32,
    /// The cost of an operation on a type that fits a register.
    pub costs: fn(Opcode, Type) -> VectorCost,
}

impl VectorSupport {
    /// For a target without vectors.
    pub const NONE: Self = Self { bytes: 0, costs: |_, _| VectorCost::Absent };

    /// The cost of an operation. `ty` is the type of its first vector operand, or of its result if it has none.
    pub fn cost(&self, op: Opcode, ty: Type) -> VectorCost {
        if ty.is_vector() && ty.bytes() <= self.bytes { (self.costs)(op, ty) } else { VectorCost::Absent }
    }

    /// The type that [`Self::cost`] takes for a node, if it takes or gives a vector.
    pub fn type_of(function: &Function, node: &Node) -> Option<Type> {
        node.operands().iter().map(|&operand| function.ty(operand)).chain([node.ty]).find(|ty| ty.is_vector())
    }
}

impl Default for VectorSupport {
    fn default() -> Self {
        Self::NONE
    }
}
