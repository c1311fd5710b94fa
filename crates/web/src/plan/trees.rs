//! Decides which values are computed where they are used, as parts of expressions, and which are dead.
//!
//! A value joins the expression of its one user if that is in the same block, and if no effect changes its order. The
//! operands of an expression can then be evaluated in any order. Arguments on edges are never expressions.

use tinsmith_ir::{Block, Declarations, Effects, Function, IdVec, Node, Opcode, Value};

/// How a value gets to its users.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// It is not computed.
    #[default]
    Dead,
    /// It is part of its user's expression.
    Inline,
    /// It is a statement or a parameter, whose value goes to a local if it is used.
    Statement,
}

/// What a format can do within one expression.
#[derive(Clone, Copy)]
pub struct Rules {
    /// How deeply operations nest. This bounds the recursion of the writers.
    pub depth: u8,
    /// The operations whose operands must have no effects.
    pub takes_no_effects: fn(Opcode) -> bool,
}

#[derive(Clone, Copy, Default)]
pub struct Use {
    pub role: Role,
    pub count: u32,
    /// Where it is computed: for part of an expression, at that statement. A block's parameters have its start.
    pub position: u32,
    /// The position of the nearest enclosing statement or operation with effects.
    anchor: u32,
    depth: u8,
    bars_effects: bool,
    /// An instruction of its block that has it as an operand.
    user: Value,
}

#[derive(Default)]
pub struct Trees {
    pub uses: IdVec<Value, Use>,
    /// Where each block starts. Positions rise along the order of the blocks.
    pub starts: IdVec<Block, u32>,
}

impl Trees {
    /// In `order`, each block follows its dominators.
    pub fn compute(&mut self, function: &Function, declarations: &Declarations, order: &[Block], rules: Rules) {
        self.uses.reset(function.value_count(), Use::default());
        self.starts.reset(function.blocks().len(), 0);
        let mut position = 0;
        for &block in order {
            self.starts[block] = position;
            for &param in function.params(block) {
                (self.uses[param].role, self.uses[param].position) = (Role::Statement, position);
            }
            for inst in function.insts(block) {
                // All results of a call arrive at once.
                if function[inst].op != Opcode::Result {
                    position += 1;
                    function.for_each_use(inst, |value| self.uses[value].count += 1);
                }
                self.uses[inst].position = position;
            }
            position += 1;
        }
        order.iter().rev().for_each(|&block| self.form(function, declarations, block, rules));
    }

    fn form(&mut self, function: &Function, declarations: &Declarations, block: Block, rules: Rules) {
        let has_several_results =
            |node: &Node| node.op.is_call() && declarations.signatures[node.signature()].results.len() > 1;
        // The positions of the nearest later instruction with any effect, and with one that a load cannot pass.
        let (mut next_effect, mut next_barrier, mut has_results) = (u32::MAX, u32::MAX, false);
        for inst in function.insts_reversed(block) {
            let (node, mut own) = (&function[inst], self.uses[inst]);
            if node.op == Opcode::Result {
                self.uses[inst].role = if own.count > 0 { Role::Statement } else { Role::Dead };
                has_results |= own.count > 0;
                continue;
            }
            let (effects, has_results) = (node.effects(), std::mem::take(&mut has_results));
            let is_barrier = effects.is_needed();
            if own.count == 0 && !is_barrier && !has_results {
                function.for_each_use(inst, |value| self.uses[value].count -= 1);
                continue;
            }
            let is_single = own.count == 1 && node.op != Opcode::Alloca && !has_several_results(node);
            let user = own.user.some().filter(|_| is_single).map(|user| self.uses[user]).filter(|user| {
                user.depth < rules.depth
                    && match is_barrier {
                        true => !user.bars_effects && next_effect >= user.anchor,
                        false => effects == Effects::NONE || next_barrier >= user.anchor,
                    }
            });
            if effects != Effects::NONE {
                next_effect = own.position;
                next_barrier = if is_barrier { own.position } else { next_barrier };
            }
            (own.role, own.anchor, own.bars_effects) =
                (Role::Statement, own.position, (rules.takes_no_effects)(node.op));
            if let Some(user) = user {
                (own.role, own.position, own.depth) = (Role::Inline, user.position, user.depth + 1);
                if !is_barrier {
                    (own.anchor, own.bars_effects) = (user.anchor, own.bars_effects || user.bars_effects);
                }
            }
            self.uses[inst] = own;
            for &operand in function.operands(inst) {
                if function.block_of(operand) == Some(block) {
                    self.uses[operand].user = inst;
                }
            }
        }
    }

    /// Whether a value is kept in a local.
    pub fn needs_local(&self, value: Value) -> bool {
        self.uses[value].role == Role::Statement && self.uses[value].count > 0
    }
}
