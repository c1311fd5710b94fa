//! Decides the order of a function's lines, and the numbers of its values and blocks.
//!
//! A constant is in no block. It is printed before its first use if one block holds all its uses, and otherwise at the
//! top of the entry block.

use super::{Numbering, dialect};
use crate::{Block, Declarations, Function, Graph, IdVec, Value};
use tinsmith_graph::BitSet;

#[derive(Clone, Copy)]
pub enum Line {
    Label(Block),
    Instruction(Value),
}

pub fn lines(declarations: &Declarations, function: &Function, numbering: Numbering) -> Vec<Line> {
    if function.block_count() == 0 {
        return Vec::new();
    }
    let blocks = numbering.blocks(function, &function.guarded_cfg());
    // The bound ends a list that a faulty pass has tied in a loop.
    let insts = |block| function.insts(block).take(function.value_count());
    let mut placed = BitSet::new(function.value_count());
    let mut first_users = IdVec::filled(function.value_count(), Block::NONE);
    let mut constants = Vec::new();
    for &block in &blocks {
        for inst in insts(block) {
            for_each_constant(declarations, function, inst, |constant| match first_users[constant].some() {
                None => {
                    first_users[constant] = block;
                    constants.push(constant);
                }
                Some(first) if first != block => _ = placed.insert(constant),
                Some(_) => {}
            });
        }
    }
    constants.retain(|&constant| placed.contains(constant));
    let mut lines = Vec::new();
    for &block in &blocks {
        lines.push(Line::Label(block));
        lines.extend(constants.drain(..).map(Line::Instruction));
        for inst in insts(block) {
            for_each_constant(declarations, function, inst, |constant| {
                lines.extend(placed.insert(constant).then_some(Line::Instruction(constant)));
            });
            lines.push(Line::Instruction(inst));
        }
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
        let mut in_place =
            usize::from(names_callee(function, inst)) + dialect::immediates(declarations, function, inst).len();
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
