//! Copies instructions, within a function or from another one.

use crate::debug::import::{self, Copied};
use tinsmith_ir::{Block, Case, Edge, Function, Graph, Id, IdVec, Location, Node, Opcode, Slot, Value};

/// What each value and block of the original has become. Others stand for themselves.
#[derive(Default)]
pub struct Copier {
    values: IdVec<Value, Value>,
    blocks: IdVec<Block, Block>,
    mapped_values: Vec<Value>,
    mapped_blocks: Vec<Block>,
    /// Whether the latest copy was of another function, whose mappings are too many to list.
    is_foreign: bool,
    slots: IdVec<Slot, Slot>,
    locations: IdVec<Location, Location>,
    /// The copies of the list in hand.
    list: Vec<Value>,
}

impl Copier {
    /// Forgets all mappings, to copy within a function.
    pub fn start(&mut self, function: &Function) {
        if std::mem::take(&mut self.is_foreign) {
            self.values.clear();
            self.blocks.clear();
        }
        self.mapped_values.drain(..).for_each(|value| self.values[value] = Value::NONE);
        self.mapped_blocks.drain(..).for_each(|block| self.blocks[block] = Block::NONE);
        self.values.grow(function.value_count(), Value::NONE);
        self.blocks.grow(function.block_count(), Block::NONE);
    }

    /// Forgets all mappings, to copy from `source` into another function.
    fn start_from(&mut self, source: &Function) {
        self.is_foreign = true;
        self.mapped_values.clear();
        self.mapped_blocks.clear();
        self.values.reset(source.value_count(), Value::NONE);
        self.blocks.reset(source.block_count(), Block::NONE);
        self.slots.reset(source.slots.len(), Slot::NONE);
        self.locations.reset(source.locations.len(), Location::NONE);
    }

    #[inline]
    pub fn map_value(&mut self, original: Value, copy: Value) {
        self.values[original] = copy;
        if !self.is_foreign {
            self.mapped_values.push(original);
        }
    }

    /// The copy of a value of the same function.
    #[inline]
    pub fn value(&self, original: Value) -> Value {
        self.values.get(original).and_then(|copy| copy.some()).unwrap_or(original)
    }

    /// The copy of a block.
    #[inline]
    pub fn block(&self, original: Block) -> Block {
        self.blocks.get(original).and_then(|copy| copy.some()).unwrap_or(original)
    }

    /// Makes an empty block with the same parameters, and maps them. Without `source`, the original is in `into`.
    #[inline(always)]
    pub fn copy_header(&mut self, source: Option<&Function>, into: &mut Function, original: Block) -> Block {
        let copy = into.create_block();
        for position in 0..source.unwrap_or(into).params(original).len() {
            let param = source.unwrap_or(into).params(original)[position];
            let copied = into.add_param(copy, source.unwrap_or(into).ty(param));
            self.map_value(param, copied);
        }
        if source.unwrap_or(into).is_cold(original) {
            into.set_cold(copy);
        }
        copy
    }

    /// Edges to `original` lead to `copy` in what is copied from now on.
    pub fn map_block(&mut self, original: Block, copy: Block) {
        self.blocks[original] = copy;
        if !self.is_foreign {
            self.mapped_blocks.push(original);
        }
    }

    /// Appends copies of a block's instructions to another block. The values that they use have been copied.
    #[inline(always)]
    pub fn copy_insts(&mut self, source: Option<&Function>, into: &mut Function, original: Block, copy: Block) {
        let mut cursor = source.unwrap_or(into).first(original);
        while let Some(inst) = cursor {
            cursor = source.unwrap_or(into).next(inst);
            let node = self.copy_node(source, into, inst, original);
            let location = self.location(source, into, inst);
            let copied = into.append(copy, node, location);
            self.map_value(inst, copied);
        }
    }

    /// Another function's locations are copied at their first use, so that those of folded code do not pile up.
    #[inline]
    fn location(&mut self, source: Option<&Function>, into: &mut Function, inst: Value) -> Location {
        let original = source.unwrap_or(into).location(inst);
        let Some(source) = source.filter(|_| original != Location::NONE) else { return original };
        if self.locations[original] == Location::NONE {
            self.locations[original] = into.locations.push(source.locations[original]);
        }
        self.locations[original]
    }

    #[inline(always)]
    fn copy_node(&mut self, source: Option<&Function>, into: &mut Function, inst: Value, block: Block) -> Node {
        // It stands in for missing operands, and must not be taken for a constant.
        self.values[inst] = inst;
        let mut node = source.unwrap_or(into)[inst];
        node = node.map_leading_operands(inst, |operand| self.operand(source, into, operand));
        if !node.has_more_uses() {
            return node;
        }
        if node.op.has_list() {
            self.copy_list(source, into, |from| from.operands(inst));
            return match node.op {
                Opcode::Return => into.return_node(&self.list),
                op if op.is_dialect() => into.dialect_node(node, &self.list),
                _ => into.call_node(node.op, node.ty, node.signature(), &self.list).with_flags(node.flags),
            };
        }
        if !node.op.is_terminator() {
            return node.with_operand(2, self.operand(source, into, node.third()));
        }
        let first = Edge::new(into.edge_count());
        for edge in source.unwrap_or(into).edges(block) {
            let from = source.unwrap_or(into);
            let (target, weight) = (self.block(from.target(edge)), from.weight(edge));
            self.copy_list(source, into, |from| from.args(edge));
            let copy = into.create_edge(target, &self.list);
            into.set_weight(copy, weight);
        }
        match node.op {
            Opcode::Jump => Function::jump_along(first),
            Opcode::Brnz => Function::brnz_along(node.first(), first),
            _ => {
                let cases: Vec<Case> = source.unwrap_or(into).cases(block).into();
                into.switch_node(node.first(), first, &cases)
            }
        }
    }

    #[inline(always)]
    fn copy_list(&mut self, source: Option<&Function>, into: &mut Function, list: impl Fn(&Function) -> &[Value]) {
        self.list.clear();
        for index in 0..list(source.unwrap_or(into)).len() {
            let original = list(source.unwrap_or(into))[index];
            let copy = self.operand(source, into, original);
            self.list.push(copy);
        }
    }

    #[inline(always)]
    fn operand(&mut self, source: Option<&Function>, into: &mut Function, original: Value) -> Value {
        match source {
            Some(source) => self.values[original].some().unwrap_or_else(|| self.copy_constant(source, into, original)),
            None => self.value(original),
        }
    }

    /// Another function's constants are copied at their first use.
    fn copy_constant(&mut self, source: &Function, into: &mut Function, original: Value) -> Value {
        let mut node = source[original];
        if node.op == Opcode::SlotAddr {
            if self.slots[node.slot()] == Slot::NONE {
                self.slots[node.slot()] = into.slots.push(source.slots[node.slot()]);
            }
            node = Node::slot_addr(node.ty, self.slots[node.slot()], node.offset());
        }
        let copy = into.intern(node);
        self.map_value(original, copy);
        copy
    }

    /// Copies blocks of another function, listed with each after its dominators.
    pub fn copy_body(&mut self, source: &Function, into: &mut Function, blocks: impl Iterator<Item = Block> + Clone) {
        self.start_from(source);
        for block in blocks.clone() {
            let copy = self.copy_header(Some(source), into, block);
            self.map_block(block, copy);
        }
        blocks.for_each(|block| self.copy_insts(Some(source), into, block, self.block(block)));
    }

    /// Makes `into` a copy with nothing unreachable or removed, and with its blocks numbered in `order`.
    pub fn compact(&mut self, source: &Function, order: &[Block], into: &mut Function) {
        into.reset(source.symbol, source.signature);
        (into.section, into.inlining) = (source.section.clone(), source.inlining);
        self.copy_body(source, into, order.iter().copied());
        import::compacted(source, into, &self.copied());
    }

    /// What the other function's values, slots and locations have become.
    pub fn copied(&self) -> Copied<'_> {
        Copied { values: &self.values, slots: &self.slots, locations: &self.locations }
    }
}
