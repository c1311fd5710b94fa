//! A function's storage: its nodes, and the lists that order them in blocks.
//!
//! Nothing here checks its arguments; the builder and the verifier do. There are no use lists: a replaced value
//! forwards to its replacement, and the pass that replaced it resolves the uses.

mod control;
mod dialect;
mod guarded;
mod pool;
mod uses;

pub use control::Case;

use crate::{
    Block, Declarations, Edge, FileId, Id, IdRange, IdVec, Node, Opcode, Section, SignatureId, Symbol, Type, Value,
};
use control::EdgeData;
use hashbrown::HashTable;
use pool::{List, Pool};
use tinsmith_graph::define_id;

define_id! {
    /// Memory in a function's frame.
    pub Slot = "slot"
}

define_id! {
    /// A name that is assigned many times, until SSA construction replaces it with values.
    pub Variable = "variable"
}

define_id! {
    /// A place in the source, as an index into its function's table.
    pub Location = "location"
}

/// The size and alignment of a stack slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotData {
    /// The size in bytes.
    pub size: u32,
    /// A power of two.
    pub alignment: u32,
}

/// A place in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SourceLocation {
    /// The file.
    pub file: FileId,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1, or 0 if it is unknown.
    pub column: u32,
}

/// Whether calls to a function are replaced by its body.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Inlining {
    /// Where the optimizer finds that it pays.
    #[default]
    Auto,
    /// Wherever it is possible.
    Always,
    /// Nowhere.
    Never,
}

/// Where a node stands.
#[derive(Clone, Copy, Debug, Default)]
struct Place {
    block: Block,
    previous: Value,
    next: Value,
    location: Location,
}

/// A node and its place are side by side, since a walk over a block reads both.
#[derive(Clone, Copy, Debug)]
struct Record {
    node: Node,
    place: Place,
}

#[derive(Clone, Copy, Debug, Default)]
struct BlockData {
    params: List,
    first: Value,
    last: Value,
    cold: bool,
}

/// The definition of a function. It starts in [`Block::ENTRY`]; blocks that this does not reach count for nothing.
///
/// ```
/// use tinsmith_ir::{Block, Opcode, text};
///
/// let module = text::parse(b"function twice(x:i32) -> i32 {\n y = iadd x, x\n return y\n}")?;
/// let function = module.functions.first().unwrap();
/// let opcodes: Vec<_> = function.insts(Block::ENTRY).map(|inst| function[inst].op).collect();
/// assert_eq!(opcodes, [Opcode::Iadd, Opcode::Return]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Function {
    /// Its name.
    pub symbol: Symbol,
    /// Its parameters and results.
    pub signature: SignatureId,
    /// The section for its code, if not the usual one.
    pub section: Option<Section>,
    /// Whether it is inlined.
    pub inlining: Inlining,
    /// Its stack slots.
    pub slots: IdVec<Slot, SlotData>,
    /// The places in the source that its instructions come from.
    pub locations: IdVec<Location, SourceLocation>,
    /// What ties it to the source program, if it is described.
    pub debug: Option<Box<crate::debug::Body>>,
    records: IdVec<Value, Record>,
    blocks: IdVec<Block, BlockData>,
    edges: IdVec<Edge, EdgeData>,
    cases: Vec<Case>,
    pool: Pool,
    constants: HashTable<Value>,
    revision: u32,
    has_i128: bool,
    /// Whether a tail call was ever made for it.
    has_tail_calls: bool,
    may_use_dialects: bool,
}

impl Function {
    /// The largest total size of a function's slots, in bytes.
    pub const MAX_FRAME_SIZE: u64 = 1 << 30;
    const USUAL_CONSTANT_COUNT: usize = 56;

    /// A function with no blocks.
    pub fn new(symbol: Symbol, signature: SignatureId) -> Self {
        Self { symbol, signature, ..Self::default() }
    }

    /// Moves all out but its name, its signature and its section.
    pub fn take_body(&mut self) -> Self {
        let rest = Self { section: self.section.take(), ..Self::new(self.symbol, self.signature) };
        std::mem::replace(self, rest)
    }

    /// Becomes a function with no blocks, keeping its allocations.
    pub fn reset(&mut self, symbol: Symbol, signature: SignatureId) {
        (self.symbol, self.signature, self.section, self.inlining) = (symbol, signature, None, Inlining::Auto);
        self.slots.clear();
        self.locations.clear();
        self.debug = None;
        self.has_i128 = false;
        self.records.clear();
        self.blocks.clear();
        self.edges.clear();
        self.cases.clear();
        self.has_tail_calls = false;
        self.pool.clear();
        self.constants.clear();
        self.may_use_dialects = false;
        // A hash table's capacity is paid for in every later `clear` and `clone`.
        self.constants.shrink_to(Self::USUAL_CONSTANT_COUNT, |_| 0);
        self.revision += 1;
    }

    /// Makes room for this many more values.
    pub fn reserve(&mut self, count: usize) {
        self.records.reserve(count);
    }

    /// One more than the highest value number, removed values included.
    #[inline]
    pub fn value_count(&self) -> usize {
        self.records.len()
    }

    /// Every value that was ever created, removed ones included.
    #[inline]
    pub fn values(&self) -> IdRange<Value> {
        self.records.ids()
    }

    /// The type of a value.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.records[value].node.ty
    }

    /// The bits of an integer constant, extended with zeros.
    #[inline]
    pub fn as_int(&self, value: Value) -> Option<u64> {
        let node = &self.records[value].node;
        (node.op == Opcode::Iconst).then(|| node.bits())
    }

    /// An integer constant, read as signed.
    #[inline]
    pub fn as_signed(&self, value: Value) -> Option<i64> {
        self.as_int(value).map(|bits| self.ty(value).signed(bits))
    }

    /// The node of a value, if it has this opcode.
    #[inline]
    pub fn as_op(&self, value: Value, op: Opcode) -> Option<Node> {
        let node = &self.records[value].node;
        (node.op == op).then_some(Node { op, ..*node })
    }

    /// The one value for a constant node.
    #[inline(always)]
    pub fn intern(&mut self, node: Node) -> Value {
        debug_assert!(node.op.is_constant());
        let hash = node.hash_code();
        match self.constants.find(hash, |&value| self.records[value].node == node) {
            Some(&value) => value,
            None => self.add_constant(node, hash),
        }
    }

    fn add_constant(&mut self, node: Node, hash: u64) -> Value {
        let value = self.create(node, Place::default());
        self.constants.insert_unique(hash, value, |&value| self.records[value].node.hash_code());
        value
    }

    /// The integer or float constant with the low bits of `bits`. An `i128` extends them with their sign.
    #[inline]
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.intern(Node::constant(ty, bits))
    }

    /// The constants that were ever created, in no particular order.
    pub fn constants(&self) -> impl Iterator<Item = Value> {
        self.constants.iter().copied()
    }

    /// Changes every constant node, and forwards those that become equal. Call [`Self::resolve_all`] if it says so.
    pub fn map_constants(&mut self, mut change: impl FnMut(Node) -> Node) -> bool {
        let mut constants: Vec<Value> = self.constants.drain().collect();
        constants.sort_unstable();
        let mut merged = false;
        for value in constants {
            let node = change(self.records[value].node);
            if let Some(&same) = self.constants.find(node.hash_code(), |&other| self.records[other].node == node) {
                self.records[value].node = Node::unary(Opcode::Forward, node.ty, same);
                merged = true;
            } else {
                self.records[value].node = node;
                self.constants.insert_unique(node.hash_code(), value, |&value| self.records[value].node.hash_code());
            }
        }
        merged
    }

    #[inline(always)]
    fn create(&mut self, node: Node, place: Place) -> Value {
        self.has_i128 |= node.ty == Type::I128;
        self.records.push(Record { node, place })
    }

    /// Whether the function may have a value of type `i128`.
    #[inline]
    pub fn has_i128(&self) -> bool {
        self.has_i128
    }

    /// Notes that no instruction gives or takes an `i128` any more.
    pub fn forget_i128(&mut self) {
        self.has_i128 = false;
    }

    /// Makes every `ptr` an `i64`, so that rules and selectors are written once. Tells whether there was any.
    pub fn erase_pointers(&mut self) -> bool {
        if !self.records.iter().any(|Record { node, .. }| node.ty == Type::Ptr || node.op == Opcode::PtrAdd) {
            return false;
        }
        let mut has_replaced = self.map_constants(|node| node.with_type(node.ty.erased()));
        self.records.iter_mut().for_each(|Record { node, .. }| node.ty = node.ty.erased());
        for value in self.values() {
            let node = self.records[value].node;
            if node.op == Opcode::PtrAdd {
                self.records[value].node.op = Opcode::Iadd;
            } else if node.op == Opcode::Bitcast && node.ty == self.ty(node.first()) && self.block_of(value).is_some() {
                self.replace(value, node.first());
                has_replaced = true;
            }
        }
        if has_replaced {
            self.resolve_all();
        }
        true
    }

    /// Adds an instruction at the end of a block.
    #[inline(always)]
    pub fn append(&mut self, block: Block, node: Node, location: Location) -> Value {
        let inst = self.records.next_id();
        let previous = std::mem::replace(&mut self.blocks[block].last, inst);
        self.set_next(block, previous, inst);
        self.create(node, Place { block, previous, next: Value::NONE, location });
        self.revision += u32::from(node.op.is_terminator());
        inst
    }

    /// Adds an instruction in front of another, with the same location.
    #[inline]
    pub fn insert_before(&mut self, next: Value, node: Node) -> Value {
        let place = Place { next, ..self.records[next].place };
        let inst = self.create(node, place);
        self.link(inst, place.block, place.previous, next);
        inst
    }

    /// Moves an instruction in front of another. If the function has locals it takes that one's location too, since its
    /// own tells what they hold somewhere else.
    #[inline]
    pub fn move_before(&mut self, next: Value, inst: Value) {
        self.remove(inst);
        let Place { block, previous, location, .. } = self.records[next].place;
        let location = if self.has_locals() { location } else { self.records[inst].place.location };
        self.records[inst].place = Place { block, previous, next, location };
        self.link(inst, block, previous, next);
    }

    #[inline]
    fn link(&mut self, inst: Value, block: Block, previous: Value, next: Value) {
        self.set_next(block, previous, inst);
        self.set_previous(block, next, inst);
    }

    #[inline]
    fn set_next(&mut self, block: Block, inst: Value, next: Value) {
        match inst.some() {
            Some(inst) => self.records[inst].place.next = next,
            None => self.blocks[block].first = next,
        }
    }

    #[inline]
    fn set_previous(&mut self, block: Block, inst: Value, previous: Value) {
        match inst.some() {
            Some(inst) => self.records[inst].place.previous = previous,
            None => self.blocks[block].last = previous,
        }
    }

    /// Takes an instruction out of its block. [`Self::next`] still leads from it to what followed.
    #[inline]
    pub fn remove(&mut self, inst: Value) {
        let Place { block, previous, next, .. } = self.records[inst].place;
        self.set_next(block, previous, next);
        self.set_previous(block, next, previous);
        self.records[inst].place.block = Block::NONE;
    }

    /// Removes an instruction, and forwards its value to `replacement`.
    #[inline]
    pub fn replace(&mut self, inst: Value, replacement: Value) {
        self.remove(inst);
        self.forward(inst, replacement);
    }

    /// Makes an integer instruction compute `same` plus zero, for a later pass to fold. Unlike [`Self::replace`], this
    /// leaves no uses to resolve.
    pub fn redefine_as(&mut self, inst: Value, same: Value) {
        let zero = self.constant(self.ty(same), 0);
        self.records[inst].node = Node::binary(Opcode::Iadd, self.ty(same), same, zero);
    }

    /// Forwards a parameter, or an instruction that is in no block, to `replacement`.
    #[inline]
    pub fn forward(&mut self, value: Value, replacement: Value) {
        debug_assert_ne!(value, self.resolve(replacement));
        self.records[value].node = Node::unary(Opcode::Forward, self.ty(value), replacement);
    }

    /// A call node. `operands` are the callee and then the arguments, and `ty` is the type of the first result.
    #[inline]
    pub fn call_node(&mut self, op: Opcode, ty: Type, signature: SignatureId, operands: &[Value]) -> Node {
        self.has_tail_calls |= op.is_tail_call();
        self.pool.add(operands).into_node(op, ty).with_signature(signature)
    }

    /// The guaranteed tail calls. Asking costs nothing in a function that has never had one.
    #[inline]
    pub fn tail_calls(&self) -> impl Iterator<Item = Value> {
        let blocks = if self.has_tail_calls { self.blocks() } else { IdRange::default() };
        blocks.filter_map(|block| self.last(block)).filter(|&last| self.records[last].node.op.is_tail_call())
    }

    /// A `return` node.
    #[inline]
    pub fn return_node(&mut self, results: &[Value]) -> Node {
        self.pool.add(results).into_node(Opcode::Return, Type::Void)
    }

    /// The symbol that a call names, if its callee is one.
    #[inline]
    pub fn callee(&self, call: Value) -> Option<Symbol> {
        let address = self.as_op(self.operands(call)[0], Opcode::SymbolAddr)?;
        (address.offset() == 0).then(|| address.symbol())
    }

    /// Whether an instruction is a call to `setjmp` or its kin.
    #[inline]
    pub fn returns_twice(&self, inst: Value, declarations: &Declarations) -> bool {
        self.records[inst].node.op.is_call()
            && self.callee(inst).is_some_and(|callee| declarations.symbols[callee].returns_twice)
    }

    /// Whether a callee may need this function's frame: for its memory, its variable arguments or a `longjmp`.
    pub fn keeps_frame_for_callees(&self, declarations: &Declarations) -> bool {
        let returns_twice =
            |node: &Node| node.op == Opcode::SymbolAddr && declarations.symbols[node.symbol()].returns_twice;
        self.slots.iter().any(|slot| slot.size > 0)
            || self
                .records
                .iter()
                .any(|Record { node, .. }| matches!(node.op, Opcode::Alloca | Opcode::VaStart) || returns_twice(node))
    }

    /// An instruction's results after the first. Unused ones may be missing: see [`Node::result_index`].
    #[inline]
    pub fn later_results(&self, inst: Value) -> impl Iterator<Item = Value> {
        let following = std::iter::successors(self.next(inst), |&value| self.next(value));
        following.take_while(|&value| self.records[value].node.op == Opcode::Result)
    }

    /// The block of a parameter or an instruction. Constants and removed instructions are in none.
    #[inline]
    pub fn block_of(&self, value: Value) -> Option<Block> {
        self.records[value].place.block.some()
    }

    /// The id for a place in the source. A run of equal places shares one.
    #[inline]
    pub fn add_location(&mut self, location: SourceLocation) -> Location {
        self.add_location_in(location, Default::default())
    }

    /// Changes where an instruction comes from.
    #[inline]
    pub fn set_location(&mut self, inst: Value, location: Location) {
        self.records[inst].place.location = location;
    }

    /// Where an instruction comes from, or [`Location::NONE`].
    #[inline]
    pub fn location(&self, inst: Value) -> Location {
        self.records[inst].place.location
    }

    /// The instruction after this one in its block.
    #[inline]
    pub fn next(&self, inst: Value) -> Option<Value> {
        self.records[inst].place.next.some()
    }

    /// The instruction before this one in its block.
    #[inline]
    pub fn previous(&self, inst: Value) -> Option<Value> {
        self.records[inst].place.previous.some()
    }

    /// The first instruction of a block.
    #[inline]
    pub fn first(&self, block: Block) -> Option<Value> {
        self.blocks[block].first.some()
    }

    /// The last instruction of a block.
    #[inline]
    pub fn last(&self, block: Block) -> Option<Value> {
        self.blocks[block].last.some()
    }

    /// The instructions of a block, in order.
    #[inline]
    pub fn insts(&self, block: Block) -> impl Iterator<Item = Value> {
        let mut cursor = self.first(block);
        std::iter::from_fn(move || cursor.inspect(|&inst| cursor = self.next(inst)))
    }

    /// The instructions of a block, last first.
    #[inline]
    pub fn insts_reversed(&self, block: Block) -> impl Iterator<Item = Value> {
        let mut cursor = self.last(block);
        std::iter::from_fn(move || cursor.inspect(|&inst| cursor = self.previous(inst)))
    }
}

impl std::ops::Index<Value> for Function {
    type Output = Node;

    #[inline]
    fn index(&self, value: Value) -> &Node {
        &self.records[value].node
    }
}

/// Changes an instruction in place. Change constants through [`Function::map_constants`], and a terminator's opcode
/// through [`Function::set_terminator`].
impl std::ops::IndexMut<Value> for Function {
    #[inline]
    fn index_mut(&mut self, value: Value) -> &mut Node {
        debug_assert!(value.index() < self.records.len() && !self.records[value].node.op.is_constant());
        &mut self.records[value].node
    }
}
