//! Tells whether two accesses can touch the same bytes.
//!
//! An address is a base value plus an offset, which stays within the base's object. A base that is a sum may add the
//! distance to another object, but only if its own object has escaped: otherwise nothing can know that distance.

use tinsmith_graph::BitSet;
use tinsmith_ir::{Block, Declarations, Definition, Function, Node, Opcode, Slot, Symbol, Type, Value};

/// How many additions are followed to find an address's object.
const DEEPEST_SUM: u32 = 3;

/// What an address is computed from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Object {
    Slot(Slot),
    Symbol(Symbol),
    /// Something that existed before this call of the function.
    Older,
    /// Anything but a slot that does not escape.
    Escaped,
    Unknown,
}

/// The bytes that an instruction reads or writes.
#[derive(Clone, Copy)]
pub struct Access {
    pub base: Value,
    pub offset: i32,
    pub size: u32,
    pub region: u8,
    /// Whether the base is a sum.
    is_indexed: bool,
    object: Object,
}

impl Access {
    /// What a load or a store touches.
    #[inline]
    pub fn of(function: &Function, node: &Node) -> Self {
        let ty = accessed_type(function, node);
        Self { offset: node.offset(), region: node.region(), ..Self::span(function, node.first(), ty.bytes()) }
    }

    /// Some bytes from an address on.
    #[inline]
    pub fn span(function: &Function, base: Value, size: u32) -> Self {
        let is_indexed = function[base].op == Opcode::Iadd;
        Self { base, offset: 0, size, region: 0, is_indexed, object: object(function, base) }
    }

    #[inline]
    fn end(&self) -> i64 {
        i64::from(self.offset) + i64::from(self.size)
    }

    /// Whether all of `other` is among these bytes.
    #[inline]
    pub fn covers(&self, other: &Self) -> bool {
        self.base == other.base && self.offset <= other.offset && other.end() <= self.end()
    }
}

/// What an address is computed from.
#[inline]
pub fn object(function: &Function, address: Value) -> Object {
    object_of(function, address, DEEPEST_SUM)
}

/// The type that a load or a store moves.
#[inline]
pub fn accessed_type(function: &Function, node: &Node) -> Type {
    if node.op == Opcode::Load { node.ty } else { function.ty(node.second()) }
}

#[inline]
fn object_of(function: &Function, value: Value, depth: u32) -> Object {
    let node = &function[value];
    match node.op {
        Opcode::SlotAddr => Object::Slot(node.slot()),
        Opcode::SymbolAddr | Opcode::ThreadAddr => Object::Symbol(node.symbol()),
        Opcode::Param if function.block_of(value) == Some(Block::ENTRY) => Object::Older,
        Opcode::Iadd if depth > 0 => object_of_sum(function, node, depth - 1),
        Opcode::Iadd | Opcode::Isub | Opcode::Select | Opcode::Or | Opcode::Forward => Object::Unknown,
        _ => Object::Escaped,
    }
}

fn object_of_sum(function: &Function, sum: &Node, depth: u32) -> Object {
    match (object_of(function, sum.first(), depth), object_of(function, sum.second(), depth)) {
        (Object::Older | Object::Escaped, Object::Older | Object::Escaped) => Object::Escaped,
        (object, Object::Older | Object::Escaped) | (Object::Older | Object::Escaped, object) => object,
        _ => Object::Unknown,
    }
}

/// The slots whose address goes anywhere but into accesses. In a function that calls `setjmp` they all count, because
/// any call may lead back to an earlier load.
#[derive(Default)]
pub struct Escapes {
    slots: BitSet<Slot>,
    /// Set by slot promotion when it has seen every remaining slot escape, which saves looking again.
    pub is_hopeless: bool,
}

/// Answers for one function, while no pass gives the address of a slot new kinds of uses.
#[derive(Clone, Copy)]
pub struct Aliases<'a> {
    escapes: &'a Escapes,
    declarations: &'a Declarations,
}

impl Escapes {
    pub fn analyze<'a>(
        &'a mut self,
        function: &Function,
        declarations: &'a Declarations,
        blocks: &[Block],
    ) -> Aliases<'a> {
        self.slots.reset(function.slots.len());
        let mut all_escape = self.is_hopeless;
        let mut insts = blocks.iter().flat_map(|&block| function.insts(block));
        while !all_escape && let Some(inst) = insts.next() {
            self.visit(function, inst);
            all_escape = function.returns_twice(inst, declarations);
        }
        if all_escape {
            function.slots.ids().for_each(|slot| _ = self.slots.insert(slot));
        }
        self.aliases(declarations)
    }

    #[inline]
    fn visit(&mut self, function: &Function, inst: Value) {
        let node = &function[inst];
        let mut escape = |value: Value| {
            if matches!(function[value].op, Opcode::SlotAddr | Opcode::Iadd)
                && let Object::Slot(slot) = object(function, value)
            {
                self.slots.insert(slot);
            }
        };
        match node.op {
            Opcode::Load | Opcode::Copy | Opcode::Icmp => {}
            Opcode::Store => escape(node.second()),
            Opcode::Iadd if matches!(object(function, inst), Object::Slot(_)) => {}
            _ => function.for_each_use_or_itself(inst, escape),
        }
    }

    /// The answers of the latest analysis.
    pub fn aliases<'a>(&'a self, declarations: &'a Declarations) -> Aliases<'a> {
        Aliases { escapes: self, declarations }
    }
}

impl Aliases<'_> {
    #[inline]
    pub fn may_overlap(&self, a: &Access, b: &Access) -> bool {
        if a.base == b.base {
            return i64::from(a.offset) < b.end() && i64::from(b.offset) < a.end();
        }
        if a.region != b.region && a.region != 0 && b.region != 0 {
            return false;
        }
        match (self.reach(a), self.reach(b)) {
            (Object::Unknown, _) | (_, Object::Unknown) => true,
            (Object::Slot(slot), other) | (other, Object::Slot(slot)) => {
                other == Object::Slot(slot) || other == Object::Escaped && self.escapes.slots.contains(slot)
            }
            // Another module may give one object two names.
            (Object::Symbol(a), Object::Symbol(b)) => {
                let is_foreign = |each| self.declarations.symbols[each].final_definition() == Definition::Undefined;
                a == b || is_foreign(a) && is_foreign(b)
            }
            _ => true,
        }
    }

    /// What an access may land in.
    #[inline]
    fn reach(&self, access: &Access) -> Object {
        match access.object {
            Object::Slot(slot) if access.is_indexed && self.escapes.slots.contains(slot) => Object::Escaped,
            Object::Symbol(_) if access.is_indexed => Object::Escaped,
            object => object,
        }
    }

    /// Whether a call can read or write the bytes.
    #[inline]
    pub fn is_visible_to_calls(&self, access: &Access) -> bool {
        !matches!(access.object, Object::Slot(slot) if !self.escapes.slots.contains(slot))
    }
}
