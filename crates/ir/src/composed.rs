//! Opcodes whose meaning is a few steps of simpler ones.
//!
//! The steps are all that such an opcode needs. The constant folder and the interpreter compute them, and a target
//! without the instruction gets them in its place. They stay within the result's type, so they serve integers of every
//! width and vectors alike.

mod steps;

pub(crate) use steps::evaluate;

use crate::IntCondition::{Sgt, Slt, Ugt, Ult};
use crate::Opcode::{self, *};
use crate::{Type, Value};
use steps::Steps;

/// Takes steps from the result's type and the operands, and gives the result.
type Meaning = fn(&mut dyn Steps, Type, [Value; 3]) -> Value;

#[inline]
fn meaning(op: Opcode) -> Option<Meaning> {
    Some(match op {
        Smin => |steps, _, [a, b, _]| steps.choose(Slt, [a, b], [a, b]),
        Smax => |steps, _, [a, b, _]| steps.choose(Sgt, [a, b], [a, b]),
        Umin => |steps, _, [a, b, _]| steps.choose(Ult, [a, b], [a, b]),
        Umax => |steps, _, [a, b, _]| steps.choose(Ugt, [a, b], [a, b]),
        Iabs => |steps, ty, [a, ..]| {
            let (negated, zero) = (steps.apply(Ineg, &[a]), steps.constant(ty, 0));
            steps.choose(Slt, [a, zero], [negated, a])
        },
        _ => return None,
    })
}

impl Opcode {
    /// Whether it is a few steps of simpler opcodes, which [`Editor::compose`](crate::Editor::compose) inserts.
    #[inline]
    pub fn is_composed(self) -> bool {
        meaning(self).is_some()
    }
}
