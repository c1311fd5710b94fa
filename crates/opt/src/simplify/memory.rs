//! Forwards stored and loaded values to later loads, and drops stores that change nothing or are overwritten.
//!
//! It keeps a short list of what memory is known to hold. A join keeps what all its predecessors agree on, and a loop
//! header starts with nothing.

use super::{Rewriter, bytes};
use crate::alias::{Access, Aliases};
use crate::{constant_data, debug};
use smallvec::SmallVec;
use std::ops::Range;
use tinsmith_ir::{Block, Definition, Edge, Effects, Flags, Function, Graph, IdVec, Node, Opcode, Value};

/// Past this many, the oldest is forgotten.
const MOST_KNOWN: usize = 24;

#[derive(Clone, Copy)]
struct Known {
    access: Access,
    value: Value,
    /// Whether the value is a load of these very bytes.
    is_loaded: bool,
    /// The store that put it there, if that is in this block and nothing can have read it since.
    unread_store: Value,
}

#[derive(Default)]
pub struct Memory {
    known: Vec<Known>,
    /// What is known at the end of each block, in `saved`.
    exits: IdVec<Block, Range<u32>>,
    saved: Vec<Known>,
}

impl Memory {
    pub fn reset(&mut self, function: &Function) {
        self.saved.clear();
        self.exits.reset(function.block_count(), 0..0);
    }

    #[inline]
    pub fn enter(&mut self, incoming: &[(Block, Edge)]) {
        self.known.clear();
        let exit = |from: Block| &self.saved[self.exits[from].start as usize..self.exits[from].end as usize];
        let [(first, _), ref others @ ..] = *incoming else { return };
        self.known.extend_from_slice(exit(first));
        for &(from, _) in others {
            let is_same = |a: &Known, b: &Known| {
                (a.value, a.access.base, a.access.offset) == (b.value, b.access.base, b.access.offset)
            };
            self.known.retain(|known| exit(from).iter().any(|other| is_same(known, other)));
        }
    }

    #[inline]
    pub fn leave(&mut self, block: Block) {
        let start = self.saved.len() as u32;
        self.saved.extend(self.known.iter().map(|&known| Known { unread_store: Value::NONE, ..known }));
        self.exits[block] = start..self.saved.len() as u32;
    }

    #[inline]
    fn remember(&mut self, known: Known) {
        if self.known.len() == MOST_KNOWN {
            self.known.remove(0);
        }
        self.known.push(known);
    }

    #[inline]
    pub fn load(&mut self, rewriter: &mut Rewriter<'_>, aliases: Aliases<'_>, inst: Value) {
        let node = fold_offset(rewriter, inst);
        if node.flags.has(Flags::VOLATILE) {
            return self.known.clear();
        }
        if node.flags.has(Flags::STABLE) {
            return rewriter.visit(inst);
        }
        let access = Access::of(rewriter.function, &node);
        // Nothing is cut out of a vector.
        let suits = |known: &Known| known.access.size <= 8 || rewriter.ty(known.value) == node.ty;
        if let Some(known) = self.known.iter().rev().find(|known| known.access.covers(&access) && suits(known)) {
            let value = extract(rewriter, known.value, (access.offset - known.access.offset) as u64, node);
            return rewriter.replace(inst, value);
        }
        if let Some(constant) = read_only_constant(rewriter, node) {
            let constant = rewriter.function.intern(constant);
            return rewriter.replace(inst, constant);
        }
        self.note_read(|other| node.is_trapping_access() || aliases.may_overlap(other, &access));
        self.remember(Known { access, value: inst, is_loaded: true, unread_store: Value::NONE });
    }

    /// `p[0] | p[1] << 8` → one load, swapped if need be, where memory still holds what the narrow loads found.
    pub fn merge_loads(&mut self, rewriter: &mut Rewriter<'_>, or: Value) -> Option<Value> {
        let node = rewriter.function[or];
        let (ty, bytes) = bytes::low_bytes(rewriter, node.ty, node.first(), node.second())?;
        let load_of = |value| {
            rewriter
                .as_op(value, Opcode::Load)
                .filter(|load| !load.is_trapping_access())
                .filter(|_| self.known.iter().any(|known| known.value == value && known.is_loaded))
        };
        let first = load_of(bytes[0]?.0)?;
        let offset_of = |&(value, index): &(Value, u8)| {
            load_of(value)
                .filter(|load| (load.first(), load.region()) == (first.first(), first.region()))
                .map(|load| i64::from(load.offset()) + i64::from(index))
        };
        let offsets: SmallVec<[i64; 8]> = bytes.iter().flatten().map(offset_of).collect::<Option<_>>()?;
        let (offset, is_swapped) = bytes::as_run(&offsets)?;
        let wide = first.with_type(ty).with_flags(Flags::NONE).with_offset(offset.try_into().ok()?);
        let value = rewriter.function.insert_before(or, wide);
        self.note_read(|_| true);
        self.remember(Known {
            access: Access::of(rewriter.function, &wide),
            value,
            is_loaded: true,
            unread_store: Value::NONE,
        });
        let value = if is_swapped { rewriter.unary(Opcode::Bswap, ty, value) } else { value };
        Some(rewriter.resize(value, node.ty, Opcode::Zext))
    }

    /// Whoever catches a trap sees all that was stored before it.
    pub fn before_trap(&mut self) {
        self.note_read(|_| true);
    }

    #[inline]
    fn note_read(&mut self, may_read: impl Fn(&Access) -> bool) {
        for known in self.known.iter_mut().filter(|known| known.unread_store != Value::NONE && may_read(&known.access))
        {
            known.unread_store = Value::NONE;
        }
    }

    #[inline]
    pub fn store(&mut self, rewriter: &mut Rewriter<'_>, aliases: Aliases<'_>, inst: Value) {
        let node = fold_offset(rewriter, inst);
        if node.flags.has(Flags::VOLATILE) {
            return self.known.clear();
        }
        let (access, value) = (Access::of(rewriter.function, &node), node.second());
        // That bytes can be read does not show that they can be written.
        let may_trap = node.is_trapping_access() && rewriter.function[value].op == Opcode::Load;
        if !may_trap && self.known.iter().any(|known| known.value == value && known.access.covers(&access)) {
            rewriter.function.remove(inst);
            rewriter.changed = true;
            return;
        }
        if node.is_trapping_access() {
            self.before_trap();
        }
        self.known.retain(|known| {
            if known.unread_store != Value::NONE && access.covers(&known.access) {
                debug::note_dropped_store(rewriter.function, rewriter.unit.declarations, known.unread_store, inst);
                rewriter.function.remove(known.unread_store);
                rewriter.changed = true;
            }
            !aliases.may_overlap(&known.access, &access)
        });
        let unread_store = if node.is_trapping_access() { Value::NONE } else { inst };
        self.remember(Known { access, value, is_loaded: false, unread_store });
    }

    pub fn other_effect(&mut self, rewriter: &Rewriter<'_>, aliases: Aliases<'_>, inst: Value) {
        let node = rewriter.function[inst];
        self.note_read(|_| true);
        if node.op == Opcode::Copy {
            let written = Access::span(rewriter.function, node.first(), node.length());
            self.known.retain(|known| !aliases.may_overlap(&known.access, &written));
        } else if node.effects().any(Effects::WRITES) {
            self.known.retain(|known| !aliases.is_visible_to_calls(&known.access));
        }
    }
}

/// `load (p + 8)` → `load p, 8`, so that accesses to one object have one base.
#[inline]
fn fold_offset(rewriter: &mut Rewriter<'_>, inst: Value) -> Node {
    let node = rewriter.function[inst];
    let address = rewriter.function[node.first()];
    let added = match address.op {
        Opcode::Iadd => rewriter.function.as_signed(address.second()),
        Opcode::SlotAddr | Opcode::SymbolAddr if address.offset() != 0 => Some(address.offset().into()),
        _ => None,
    };
    let Some(offset) = added.and_then(|added| node.offset().checked_add(added.try_into().ok()?)) else { return node };
    let base =
        if address.op == Opcode::Iadd { address.first() } else { rewriter.function.intern(address.with_offset(0)) };
    rewriter.function[inst] = node.with_operand(0, base).with_offset(offset);
    rewriter.changed = true;
    rewriter.function[inst]
}

#[inline]
fn read_only_constant(rewriter: &Rewriter<'_>, load: Node) -> Option<Node> {
    let address = rewriter.as_op(load.first(), Opcode::SymbolAddr)?;
    let Definition::Data(id) = rewriter.unit.declarations.symbols[address.symbol()].final_definition() else {
        return None;
    };
    let data = Some(&rewriter.unit.data[id]).filter(|data| data.read_only)?;
    constant_data::read(data, i64::from(address.offset()) + i64::from(load.offset()), load.ty)
}

/// What a load finds some bytes into a value.
fn extract(rewriter: &mut Rewriter<'_>, mut value: Value, offset: u64, load: Node) -> Value {
    let ty = rewriter.ty(value);
    if ty == load.ty {
        return value;
    }
    if ty.is_float() {
        value = rewriter.unary(Opcode::Bitcast, ty.as_int(), value);
    }
    let shifted = rewriter.binary_constant(Opcode::Ushr, value, 8 * offset);
    let bits = rewriter.resize(shifted, load.ty.as_int(), Opcode::Zext);
    if load.ty.is_float() { rewriter.unary(Opcode::Bitcast, load.ty, bits) } else { bits }
}
