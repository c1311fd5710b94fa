//! Decides the order of a function's lines, and the numbers of its values and blocks.
//!
//! A constant is in no block. It is printed before its first use if one block holds all its uses, and otherwise at the
//! top of the entry block.

use super::{Numbering, dialect};
use crate::{Block, Declarations, Function, Graph, IdVec, Opcode, Value};
use tinsmith_graph::{BitSet, Cfg};

#[derive(Clone, Copy)]
pub enum Line {
    Label(Block),
    Instruction(Value),
}

pub fn lines(declarations: &Declarations, function: &Function, numbering: Numbering) -> Vec<Line> {
    if function.block_count() == 0 {
        return Vec::new();
    }
    let mut lines = Vec::with_capacity(function.value_count() + function.block_count());
    let mut first_users = IdVec::filled(function.value_count(), Block::NONE);
    let mut shared = BitSet::new(function.value_count());
    let mut constants = Vec::new();
    let mut cfg = Cfg::default();
    cfg.compute(&function.guarded());
    for block in numbering.blocks(function, &cfg) {
        lines.push(Line::Label(block));
        // The bound ends a list that a faulty pass has tied in a loop.
        for inst in function.insts(block).take(function.value_count()) {
            for_each_constant(declarations, function, inst, |constant| match first_users[constant].some() {
                None => {
                    first_users[constant] = block;
                    constants.push(constant);
                    lines.push(Line::Instruction(constant));
                }
                Some(first) if first != block => _ = shared.insert(constant),
                Some(_) => {}
            });
            lines.push(Line::Instruction(inst));
        }
    }
    constants.retain(|&constant| shared.contains(constant));
    if !constants.is_empty() {
        lines.retain(|line| !matches!(*line, Line::Instruction(value) if shared.contains(value)));
        lines.splice(1..1, constants.into_iter().map(Line::Instruction));
    }
    lines
}

/// Whether the instruction is a call whose callee is printed in place, as `@name`.
pub fn names_callee(function: &Function, inst: Value) -> bool {
    function[inst].op.is_direct_call()
        && function.has_value(function.operands(inst)[0])
        && function.callee(inst).is_some()
}

fn for_each_constant(declarations: &Declarations, function: &Function, inst: Value, mut visit: impl FnMut(Value)) {
    if function.is_intact(inst) {
        let mut in_place = match function[inst].op {
            Opcode::Dialect => dialect::immediates(declarations, function, inst).len(),
            _ => usize::from(names_callee(function, inst)),
        };
        function.for_each_use(inst, |value| {
            if in_place > 0 {
                in_place -= 1;
            } else if function.has_value(value) && function[value].op.is_constant() {
                visit(value);
            }
        });
    }
}

/// The printed number of each value and block that has a line.
pub struct Numbers {
    pub values: IdVec<Value, Value>,
    pub blocks: IdVec<Block, Block>,
}

impl Numbers {
    pub fn in_order(function: &Function, lines: &[Line]) -> Self {
        let mut values = IdVec::filled(function.value_count(), Value::NONE);
        let mut blocks = IdVec::filled(function.block_count(), Block::NONE);
        let (mut value_count, mut block_count) = (0, 0);
        let mut number = |value: Value| {
            values[value] = Value(value_count);
            value_count += 1;
        };
        for &line in lines {
            match line {
                Line::Label(block) => {
                    blocks[block] = Block(block_count);
                    block_count += 1;
                    function.params(block).iter().copied().for_each(&mut number);
                }
                Line::Instruction(inst) if function.ty(inst) != crate::Type::Void => number(inst),
                Line::Instruction(_) => {}
            }
        }
        Self { values, blocks }
    }
}
