//! Puts a loop that does several turns at a time in front of a counted loop of one block.
//!
//! ```text
//! preheader ─ checks pass ─→ setup → body ⟲ → finish ─ no turn is left ─→ exit
//!     └─ else ─→ old loop ⟲ → exit              └─ else ─→ old loop
//! ```

use super::guards::Checks;
use super::shape::{Shape, at_end, branch, jump, new_block};
use crate::duplicate::Duplicator;
use tinsmith_ir::{Block, Edge, Function, Graph, IntCondition, Node, Opcode, Value, Values};

/// Those of going on and of leaving, which mark the old loop as brief.
const REMAINDER_WEIGHTS: [u32; 2] = [2, 1];

/// The caller fills the blocks, and gives `setup` and `body` their terminators.
pub struct Batches {
    pub setup: Block,
    pub body: Block,
    pub finish: Block,
    /// How many turns the new loop does, which is not 0.
    pub covered: Value,
    turns: Value,
}

impl Batches {
    /// `size` is a power of two.
    pub fn open(mut checks: Checks<'_>, shape: &Shape<'_>, size: u32) -> Self {
        let turns = checks.editor.binary_constant(Opcode::Iadd, checks.last_turn, 1);
        checks.require_constant(IntCondition::Uge, turns, size.into());
        let function = &mut *checks.editor.function;
        let [setup, body, finish] = [(); 3].map(|()| new_block(function, shape.header));
        // Memory is not as in any one turn.
        for terminator in [setup, body, finish].map(|block| function.terminator(block)) {
            function.mark_stale(Some(terminator).filter(|_| function.debug.is_some()), terminator);
        }
        let covered = at_end(function, setup).binary_constant(Opcode::And, turns, u64::from(size).wrapping_neg());
        let initial: Values = function.args(shape.entry.edge).into();
        checks.decide(shape, (setup, &[]), (shape.header, &initial));
        Self { setup, body, finish, covered, turns }
    }

    /// `finals` has what each value of the old loop is in the last covered turn, for all that are used after it.
    pub fn close(
        &self,
        function: &mut Function,
        duplicator: &mut Duplicator,
        shape: &Shape<'_>,
        exit: Edge,
        finals: &[(Value, Value)],
    ) {
        let final_value = |&arg: &Value| finals.iter().find(|each| each.0 == arg).map_or(arg, |each| each.1);
        let [resumed, left]: [Values; 2] =
            [shape.back.edge, exit].map(|edge| function.args(edge).iter().map(final_value).collect());
        let done = new_block(function, shape.header);
        jump(function, done, (function.target(exit), &left));
        let is_done = at_end(function, self.finish).insert(Node::icmp(IntCondition::Eq, self.covered, self.turns));
        let passed: Values = finals.iter().map(|each| each.1).collect();
        branch(function, self.finish, is_done, (done, &passed), (shape.header, &resumed));
        // As arguments, the definitions are repaired too if they come from another loop that has been copied.
        for &(value, _) in finals {
            duplicator.redefine(shape.header, value, done, function.add_param(done, function.ty(value)));
        }
        function.set_weight(shape.back.edge, REMAINDER_WEIGHTS[0]);
        function.set_weight(exit, REMAINDER_WEIGHTS[1]);
    }
}
