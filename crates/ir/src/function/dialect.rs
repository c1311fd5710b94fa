//! How a function holds dialect operations and accesses to context fields, and what lowering them needs.
//!
//! The operands of each are a list. An operation's immediates are constants at the start of it, so that whatever
//! copies, compares or links operands does the same for them.

use super::{Function, Place};
use crate::{Block, Effects, FieldId, Flags, Node, Opcode, OperationId, Type, Value};

impl Node {
    /// A `dialect`, `get_field` or `set_field` with no operands yet: see [`Function::dialect_node`].
    #[inline]
    pub(crate) const fn of_dialect(op: Opcode, ty: Type, id: u32, effects: Effects) -> Self {
        let fields = [Value(0), Value(0), Value(id)];
        Self { op, ty, flags: Flags::DECLARED_EFFECTS, detail: effects.bits(), fields }
    }

    /// The operation of a `dialect`.
    #[inline]
    pub const fn operation(&self) -> OperationId {
        OperationId(self.fields[2].0)
    }

    /// The field of a `get_field` or a `set_field`.
    #[inline]
    pub const fn field(&self) -> FieldId {
        FieldId(self.fields[2].0)
    }
}

impl Function {
    /// A `dialect`, `get_field` or `set_field` like `node`, with these immediates and operands.
    #[inline]
    pub fn dialect_node(&mut self, node: Node, operands: &[Value]) -> Node {
        self.may_use_dialects = true;
        let list = self.pool.add(operands).into_node(node.op, node.ty);
        node.with_operand(0, list.first()).with_operand(1, list.second())
    }

    /// Whether it has had a dialect operation or an access to a context field since it was last lowered.
    #[inline]
    pub fn may_use_dialects(&self) -> bool {
        self.may_use_dialects
    }

    /// Its dialect operations and accesses to context fields, in no particular order.
    pub fn dialect_insts(&self) -> impl Iterator<Item = Value> {
        let values = self.values().take(if self.may_use_dialects { usize::MAX } else { 0 });
        values.filter(|&value| self.records[value].node.op.is_dialect() && self.block_of(value).is_some())
    }

    /// Whether a value is one of the function's parameters.
    #[inline]
    pub fn is_entry_param(&self, value: Value) -> bool {
        self.records[value].node.op == Opcode::Param && self.block_of(value) == Some(Block::ENTRY)
    }

    pub(crate) fn note_lowered(&mut self) {
        self.may_use_dialects = false;
    }

    /// Empties a block, and gives what was first in it. [`Self::next`] still leads through its instructions, each of
    /// which is then [reattached](Self::reattach) or [discarded](Self::discard).
    pub(crate) fn detach_insts(&mut self, block: Block) -> Option<Value> {
        self.revision += 1;
        self.blocks[block].last = Value::NONE;
        std::mem::take(&mut self.blocks[block].first).some()
    }

    /// Puts a detached instruction at the end of a block.
    #[inline]
    pub(crate) fn reattach(&mut self, block: Block, inst: Value) {
        let previous = self.blocks[block].last;
        self.records[inst].place = Place { block, previous, next: Value::NONE, ..self.records[inst].place };
        self.link(inst, block, previous, Value::NONE);
    }

    /// Leaves a detached instruction in no block.
    #[inline]
    pub(crate) fn discard(&mut self, inst: Value) {
        self.records[inst].place.block = Block::NONE;
    }
}
