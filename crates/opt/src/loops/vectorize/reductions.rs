//! Recognizes the integer parameters that gather one value from each turn, in any order.

use crate::loops::shape::Shape;
use smallvec::SmallVec;
use tinsmith_ir::{Function, IntCondition, Node, Opcode, Value};

#[derive(Clone, Copy)]
pub struct Reduction {
    pub param: Value,
    pub initial: Value,
    pub next: Value,
    /// What joins two partial results.
    pub op: Opcode,
    /// What joins all the lanes of a vector.
    pub across_lanes: Opcode,
}

impl Reduction {
    /// All that depends on the parameter has to be the parameter joined with something that does not.
    pub fn of(function: &Function, shape: &Shape<'_>, position: usize) -> Option<Self> {
        let param = Some(function.params(shape.header)[position]).filter(|&param| function.ty(param).is_int())?;
        let carried = function.args(shape.back.edge);
        let (mut dependent, mut joining): (SmallVec<[Value; 8]>, _) = (smallvec::smallvec![param], None);
        for inst in function.insts(shape.header) {
            let node = function[inst];
            let depends = |operand: &Value| dependent.contains(operand);
            let count = node.operands().iter().filter(|operand| depends(operand)).count();
            let op = match node.op {
                _ if count == 0 => continue,
                _ if node.operands().iter().any(|each| depends(each) && function[*each].op == Opcode::Icmp) => {
                    Some(extreme(function, &node).filter(|_| count == 2 && depends(&node.first()))?)
                }
                Opcode::Icmp => None,
                Opcode::Select if count == 2 && !depends(&node.first()) => None,
                Opcode::Iadd | Opcode::And | Opcode::Or | Opcode::Xor if count == 1 => Some(node.op),
                Opcode::Isub if !depends(&node.second()) => Some(Opcode::Iadd),
                _ => return None,
            };
            if op.is_some_and(|op| *joining.get_or_insert(op) != op) {
                return None;
            }
            dependent.push(inst);
        }
        let is_private = carried.iter().enumerate().all(|(each, arg)| dependent.contains(arg) == (each == position));
        let (initial, next) = (function.args(shape.entry.edge)[position], carried[position]);
        let across_lanes =
            Opcode::ALL.iter().copied().find(|op| op.reduced_by().is_some_and(|op| Some(op) == joining))?;
        (is_private && function[next].op != Opcode::Icmp).then_some(Self {
            param,
            initial,
            next,
            op: joining?,
            across_lanes,
        })
    }

    /// Whether joining a value twice changes nothing, so that every lane can start from the initial one.
    pub fn is_idempotent(&self) -> bool {
        !matches!(self.op, Opcode::Iadd | Opcode::Xor)
    }
}

/// The operation, if a node is the `select` of a minimum or a maximum.
pub fn extreme(function: &Function, node: &Node) -> Option<Opcode> {
    let compare = function.as_op(node.first(), Opcode::Icmp).filter(|_| node.op == Opcode::Select)?;
    let condition = match (node.second(), node.third()) {
        chosen if chosen == (compare.first(), compare.second()) => compare.int_condition(),
        chosen if chosen == (compare.second(), compare.first()) => compare.int_condition().swapped(),
        _ => return None,
    };
    match condition {
        IntCondition::Slt | IntCondition::Sle => Some(Opcode::Smin),
        IntCondition::Sgt | IntCondition::Sge => Some(Opcode::Smax),
        IntCondition::Ult | IntCondition::Ule => Some(Opcode::Umin),
        IntCondition::Ugt | IntCondition::Uge => Some(Opcode::Umax),
        IntCondition::Eq | IntCondition::Ne => None,
    }
}
