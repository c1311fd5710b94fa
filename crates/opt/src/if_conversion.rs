//! Replaces a branch around a few cheap instructions by `select`.
//!
//! ```text
//! brnz c, a, join(x)      a: y = x + 1; jump join(y)     →     y = x + 1; jump join(select c, y, x)
//! ```
//!
//! A branch stays if the front end has weighed it, or if one side is cold: it will be predicted well.

use crate::pipeline::Context;
use smallvec::SmallVec;
use tinsmith_ir::analysis::Cfg;
use tinsmith_ir::{Block, Edge, Editor, Effects, FloatCondition, Function, Graph, Opcode, Value};

/// For the instructions of both sides and the selects together.
const HIGHEST_COST: u32 = 6;
const SELECT_COST: u32 = 2;

/// One side of a branch: the block that only it reaches, if there is one, and the edge on to the join.
#[derive(Clone, Copy)]
struct Side {
    block: Option<Block>,
    onward: Edge,
    cost: u32,
}

pub fn run(Context { function, analyses, .. }: &mut Context<'_>) -> bool {
    let (revision, cfg) = (function.revision(), analyses.cfg(function));
    // Inner branches go first, and may leave a side short enough for the branch around them.
    for &block in cfg.reverse_postorder().iter().rev() {
        convert(function, cfg, block);
    }
    function.revision() != revision
}

fn convert(function: &mut Function, cfg: &Cfg, block: Block) -> Option<()> {
    let branch = function.terminator(block);
    let condition = function.as_op(branch, Opcode::Brnz)?.first();
    let edges = function.edges(block);
    let (yes, no) = (side(function, cfg, edges.at(0))?, side(function, cfg, edges.at(1))?);
    let join = Some(function.target(yes.onward)).filter(|&join| join == function.target(no.onward))?;
    let mut cost = yes.cost + no.cost;
    for (&if_true, &if_false) in function.args(yes.onward).iter().zip(function.args(no.onward)).filter(|(a, b)| a != b)
    {
        let is_float = function.ty(if_true).is_float();
        cost += SELECT_COST;
        if cost > HIGHEST_COST
            || function.ty(if_true).is_vector()
            || is_float && !is_minimum_or_maximum(function, condition, if_true, if_false)
        {
            return None;
        }
    }
    (cost <= HIGHEST_COST).then_some(())?;
    for side in [yes.block, no.block].into_iter().flatten() {
        while let Some(inst) = function.first(side).filter(|&inst| inst != function.terminator(side)) {
            function[inst].flags = Default::default();
            function.move_before(branch, inst);
        }
    }
    let pairs: SmallVec<[_; 8]> =
        function.args(yes.onward).iter().copied().zip(function.args(no.onward).iter().copied()).collect();
    let mut editor = Editor::before(function, branch);
    let args: SmallVec<[_; 8]> =
        pairs.into_iter().map(|(a, b)| if a == b { a } else { editor.select(condition, a, b) }).collect();
    let jump = function.jump_node(join, &args);
    function.set_terminator(block, jump);
    Some(())
}

fn side(function: &Function, cfg: &Cfg, edge: Edge) -> Option<Side> {
    let target = function.target(edge);
    if function.weight(edge) != 0 || function.is_cold(target) {
        return None;
    }
    let mut side = Side { block: None, onward: edge, cost: 0 };
    if cfg.incoming(target).len() == 1 && function.params(target).is_empty() {
        for inst in function.insts(target) {
            let node = function[inst];
            side.cost += match node.op {
                Opcode::Jump => {
                    return Some(Side { block: Some(target), onward: function.edges(target).at(0), ..side });
                }
                Opcode::Trunc | Opcode::Zext => 0,
                Opcode::Imul | Opcode::Select => 2,
                Opcode::Smulhi | Opcode::Umulhi | Opcode::ThreadAddr => return None,
                _ if node.effects() != Effects::NONE || !node.ty.is_int() || side.cost > HIGHEST_COST => return None,
                _ => 1,
            };
        }
    }
    Some(side)
}

/// Other choices between floats take a branch on some targets anyway.
fn is_minimum_or_maximum(function: &Function, condition: Value, if_true: Value, if_false: Value) -> bool {
    function.as_op(condition, Opcode::Fcmp).is_some_and(|compare| {
        let operands = [compare.first(), compare.second()];
        matches!(compare.float_condition(), FloatCondition::Lt | FloatCondition::Gt)
            && (operands == [if_true, if_false] || operands == [if_false, if_true])
    })
}
