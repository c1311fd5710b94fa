//! Folds operations on constant vectors, and looks through casts and through lanes that were just put in.

use super::Rewriter;
use tinsmith_ir::eval::{self, Lanes};
use tinsmith_ir::{Node, Opcode, Type, Value};

/// How many insertions are looked through for a lane.
const DEEPEST_INSERTION: usize = 16;

/// A simpler value for a node that takes or gives a vector.
#[cold]
pub fn simplify(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    fold(rewriter, node).or_else(|| match node.op {
        Opcode::Bitcast => merge_casts(rewriter, node),
        Opcode::ExtractLane => find_lane(rewriter, node),
        Opcode::Select => {
            rewriter.is_nonzero(node.first()).map(|holds| if holds { node.second() } else { node.third() })
        }
        _ => None,
    })
}

fn fold(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let (mut types, mut operands) = ([Type::I8; 3], [Lanes::default(); 3]);
    for (position, &operand) in node.operands().iter().enumerate() {
        (types[position], operands[position]) = (rewriter.ty(operand), rewriter.function.as_lanes(operand)?);
    }
    (!node.operands().is_empty()).then_some(())?;
    let lanes =
        eval::evaluate_lanes(&node, types, operands, |lane, ty, bits| Rewriter::folded(lane, ty, bits).ok_or(()));
    match rewriter.function.node_of_lanes(node.ty, lanes.ok()?)? {
        constant if constant.op.is_constant() => Some(rewriter.function.intern(constant)),
        words => (words != node).then(|| rewriter.make(words)),
    }
}

/// `bitcast (bitcast x)` → `x` or `bitcast x`
fn merge_casts(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let source = rewriter.as_op(node.first(), Opcode::Bitcast)?.first();
    Some(if rewriter.ty(source) == node.ty { source } else { rewriter.unary(Opcode::Bitcast, node.ty, source) })
}

/// `extract_lane (splat x), n` → `x`, and likewise after `insert_lane` and `from_words`
fn find_lane(rewriter: &mut Rewriter<'_>, node: Node) -> Option<Value> {
    let mut vector = rewriter.function[node.first()];
    for _ in 0..DEEPEST_INSERTION {
        match vector.op {
            Opcode::Splat => return Some(vector.first()),
            Opcode::FromWords if node.ty == Type::I64 => return Some(vector.operands()[usize::from(node.lane())]),
            Opcode::InsertLane if vector.lane() == node.lane() => return Some(vector.second()),
            Opcode::InsertLane => vector = rewriter.function[vector.first()],
            _ => break,
        }
    }
    None
}
