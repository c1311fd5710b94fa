//! Visits and resolves the values that an instruction uses.
//!
//! Every pass does this to every instruction, and the processor cannot predict how many operands the next one has. So
//! the busiest visits always take two, and the instruction itself stands in for those that it lacks.

use super::control::edges_of;
use super::pool::List;
use super::{Function, Record};
use crate::{IdVec, Immediate, Node, Opcode, Value};
use std::hint::select_unpredictable;

#[derive(Clone, Copy)]
struct UseShape {
    /// How many operands the node itself holds.
    operands: u8,
    /// Whether it has a third operand, a list or edges.
    has_more: bool,
}

const USE_SHAPES: [UseShape; Opcode::ALL.len()] = {
    let mut shapes = [UseShape { operands: 0, has_more: false }; Opcode::ALL.len()];
    let mut index = 0;
    while index < shapes.len() {
        let (op, row) = (Opcode::ALL[index], Opcode::ALL[index].row());
        let has_more = row.operands.len() > 2 || op.has_list() || matches!(row.immediate, Immediate::Edges);
        shapes[index] = UseShape { operands: row.operands.len() as u8, has_more };
        index += 1;
    }
    shapes
};

impl Node {
    #[inline(always)]
    fn operand_or(&self, index: u8, stand_in: Value) -> Value {
        select_unpredictable(index < USE_SHAPES[self.op as usize].operands, self.fields[usize::from(index)], stand_in)
    }

    /// Whether it uses anything besides a first and a second operand.
    #[inline(always)]
    pub fn has_more_uses(&self) -> bool {
        USE_SHAPES[self.op as usize].has_more
    }

    /// This node with its first two operands changed. `change` gets `stand_in` for one that it lacks, to no effect.
    #[inline(always)]
    pub fn map_leading_operands(mut self, stand_in: Value, mut change: impl FnMut(Value) -> Value) -> Self {
        for index in [0, 1] {
            let changed = change(self.operand_or(index, stand_in));
            let field = &mut self.fields[usize::from(index)];
            *field = select_unpredictable(index < USE_SHAPES[self.op as usize].operands, changed, *field);
        }
        self
    }
}

impl Function {
    /// The operands of an instruction, without the arguments on its edges.
    #[inline]
    pub fn operands(&self, inst: Value) -> &[Value] {
        let node = &self.records[inst].node;
        if node.op.has_list() { &self.pool[List::of(node)] } else { node.operands() }
    }

    /// The operands of an instruction, without the arguments on its edges.
    #[inline]
    pub fn operands_mut(&mut self, inst: Value) -> &mut [Value] {
        let node = &mut self.records[inst].node;
        if node.op.has_list() { &mut self.pool[List::of(node)] } else { node.operands_mut() }
    }

    /// Visits the operands of an instruction, and the arguments on its edges.
    #[inline]
    pub fn for_each_use(&self, inst: Value, mut visit: impl FnMut(Value)) {
        self.operands(inst).iter().for_each(|&value| visit(value));
        self.for_each_argument(inst, visit);
    }

    /// As [`Self::for_each_use`] and quicker, but it may also visit the instruction itself.
    #[inline(always)]
    pub fn for_each_use_or_itself(&self, inst: Value, mut visit: impl FnMut(Value)) {
        self.for_each_operand_or_itself(inst, &mut visit);
        if self.records[inst].node.has_more_uses() {
            self.for_each_argument(inst, visit);
        }
    }

    /// Visits the operands of an instruction, and perhaps the instruction itself.
    #[inline(always)]
    pub fn for_each_operand_or_itself(&self, inst: Value, mut visit: impl FnMut(Value)) {
        let node = &self.records[inst].node;
        visit(node.operand_or(0, inst));
        visit(node.operand_or(1, inst));
        if node.has_more_uses() {
            let others = if node.op.has_list() { &self.pool[List::of(node)] } else { third_operand(node) };
            others.iter().for_each(|&value| visit(value));
        }
    }

    #[inline(always)]
    fn for_each_argument(&self, inst: Value, mut visit: impl FnMut(Value)) {
        for edge in edges_of(&self.records[inst].node) {
            self.args(edge).iter().for_each(|&value| visit(value));
        }
    }

    /// The value that stands for this one now.
    #[inline]
    pub fn resolve(&self, value: Value) -> Value {
        resolve(&self.records, value)
    }

    /// Resolves the operands of an instruction, and the arguments on its edges.
    #[inline(always)]
    pub fn resolve_uses(&mut self, inst: Value) {
        let node = &self.records[inst].node;
        let is_forward = |index| self.records[node.operand_or(index, inst)].node.op == Opcode::Forward;
        let has_more_uses = node.has_more_uses();
        if is_forward(0) | is_forward(1) {
            self.resolve_leading_operands(inst);
        }
        if has_more_uses {
            self.resolve_other_uses(inst);
        }
    }

    #[inline(always)]
    fn resolve_leading_operands(&mut self, inst: Value) {
        let (node, records) = (self.records[inst].node, &mut self.records);
        records[inst].node.fields = node.map_leading_operands(inst, |value| resolve_and_shorten(records, value)).fields;
    }

    #[inline]
    fn resolve_other_uses(&mut self, inst: Value) {
        let node = self.records[inst].node;
        if node.op.has_list() {
            self.resolve_list(List::of(&node));
        } else if let &[third] = third_operand(&node) {
            self.records[inst].node.fields[2] = resolve_and_shorten(&mut self.records, third);
        }
        for edge in edges_of(&node) {
            self.resolve_list(self.edges[edge].args);
        }
    }

    #[inline]
    fn resolve_list(&mut self, list: List) {
        for value in &mut self.pool[list] {
            *value = resolve_and_shorten(&mut self.records, *value);
        }
    }

    /// Resolves every use in the function.
    pub fn resolve_all(&mut self) {
        for block in self.blocks() {
            let mut cursor = self.first(block);
            while let Some(inst) = cursor {
                self.resolve_leading_operands(inst);
                if self.records[inst].node.has_more_uses() {
                    self.resolve_other_uses(inst);
                }
                cursor = self.next(inst);
            }
        }
    }
}

#[inline(always)]
fn third_operand(node: &Node) -> &[Value] {
    if USE_SHAPES[node.op as usize].operands > 2 { &node.fields[2..] } else { &[] }
}

#[inline]
fn resolve(records: &IdVec<Value, Record>, mut value: Value) -> Value {
    while records[value].node.op == Opcode::Forward {
        value = records[value].node.first();
    }
    value
}

/// Takes the first step without a branch, since most chains end there.
#[inline(always)]
fn resolve_and_shorten(records: &mut IdVec<Value, Record>, value: Value) -> Value {
    let next = select_unpredictable(records[value].node.op == Opcode::Forward, records[value].node.first(), value);
    if records[next].node.op == Opcode::Forward { shorten(records, value) } else { next }
}

/// Points each step of the chain at its end, so that no long chain is walked twice.
#[inline(never)]
fn shorten(records: &mut IdVec<Value, Record>, mut value: Value) -> Value {
    let end = resolve(records, value);
    while value != end {
        value = std::mem::replace(&mut records[value].node.fields[0], end);
    }
    end
}
