//! Turns stack slots into SSA values, where every use of the slot is a load or a store at a known offset.
//!
//! A slot is cut at each offset where an access starts, and each piece becomes a variable. An access that covers
//! several pieces, or the start of one, is put together with shifts and masks:
//!
//! ```text
//! store s, a:i32; store s+4, b:i32; load s:i64   →   zext(a) | zext(b) << 32
//! ```
//!
//! A function that calls `setjmp` keeps its slots, whose values have to survive `longjmp`.

use crate::debug::bind::Assignments;
use crate::pipeline::Context;
use std::ops::Range;
use tinsmith_ir::ssa::SsaBuilder;
use tinsmith_ir::{Block, Declarations, Editor, Flags, Function, Id, IdVec, Node, Opcode, Slot, Type, Value, Variable};

/// A slot with more pieces is most likely an array that is better off in memory.
const MOST_PIECES: usize = 64;

#[derive(Clone, Copy)]
struct Access {
    inst: Value,
    slot: Slot,
    offset: u32,
    ty: Type,
}

#[derive(Clone, Default)]
struct SlotState {
    escapes: bool,
    /// Whether its address is an argument of a call.
    is_passed_on: bool,
    /// The offset and type of the latest access, which saves listing the same again.
    latest: Option<(u32, Type)>,
    pieces: Range<usize>,
}

/// Bytes of a slot. The value of its variable may be wider, with anything in the upper bytes.
#[derive(Clone, Copy)]
struct Piece {
    start: u32,
    end: u32,
    ty: Type,
}

#[derive(Default)]
pub struct Scratch {
    slots: IdVec<Slot, SlotState>,
    accesses: Vec<Access>,
    shapes: Vec<(Slot, u32, Type)>,
    pieces: IdVec<Variable, Piece>,
}

pub fn promote(Context { function, unit, analyses, scratch, .. }: &mut Context<'_>) -> bool {
    let (ssa, escapes, scratch) = (&mut scratch.ssa, &mut scratch.aliases, &mut scratch.slots);
    escapes.is_hopeless = true;
    if function.slots.iter().all(|slot| slot.size == 0) {
        return false;
    }
    let order = analyses.cfg(function).reverse_postorder();
    let changed = scratch.find_accesses(function, unit.declarations, order);
    scratch.cut_slots();
    escapes.is_hopeless = scratch.slots.iter().all(|slot| slot.is_passed_on || !slot.escapes);
    if scratch.pieces.is_empty() {
        return changed;
    }
    ssa.start(scratch.pieces.len());
    let mut assignments = Assignments::of_promotion(function, unit.declarations, scratch.pieces.len(), |slot| {
        let variables = scratch.slots[slot].pieces.clone().map(Variable::new);
        variables.map(|variable| (variable, scratch.pieces[variable].start..scratch.pieces[variable].end))
    });
    for &access in &scratch.accesses {
        let pieces = scratch.slots[access.slot].pieces.clone();
        if !pieces.is_empty() {
            rewrite(function, ssa, access, &scratch.pieces, pieces);
            assignments.iter_mut().for_each(|all| all.note(function, ssa, access.inst));
        }
    }
    ssa.finish(function, analyses);
    function.resolve_all();
    assignments.into_iter().for_each(|all| all.bind(function, Some(ssa), analyses));
    for (slot, _) in scratch.slots.entries().filter(|(_, state)| !state.pieces.is_empty()) {
        function.slots[slot].size = 0;
    }
    true
}

impl Scratch {
    /// Folds constant offsets into slot addresses on the way, and tells whether there were any.
    fn find_accesses(&mut self, function: &mut Function, declarations: &Declarations, order: &[Block]) -> bool {
        self.slots.reset(function.slots.len(), SlotState::default());
        self.accesses.clear();
        self.shapes.clear();
        let (mut folded, mut returns_twice) = (false, false);
        for &block in order {
            let mut cursor = function.first(block);
            while let Some(inst) = cursor {
                cursor = function.next(inst);
                if folded {
                    function.resolve_uses(inst);
                }
                let node = function[inst];
                let slot_address = |value| function.as_op(value, Opcode::SlotAddr);
                match node.op {
                    Opcode::Load | Opcode::Store => {
                        if let Some(address) = slot_address(node.first()) {
                            self.add_access(function, inst, address);
                        }
                        if let Some(stored) = slot_address(node.second()).filter(|_| node.op == Opcode::Store) {
                            self.slots[stored.slot()].escapes = true;
                        }
                        continue;
                    }
                    Opcode::Iadd => {
                        if let Some(address) = slot_address(node.first())
                            && let Some(sum) =
                                function.as_signed(node.second()).and_then(|added| offset_address(address, added))
                        {
                            let sum = function.intern(sum);
                            function.replace(inst, sum);
                            folded = true;
                            continue;
                        }
                    }
                    Opcode::Call | Opcode::CallIndirect => returns_twice |= function.returns_twice(inst, declarations),
                    _ => {}
                }
                function.for_each_use_or_itself(inst, |value| {
                    if let Some(address) = function.as_op(value, Opcode::SlotAddr) {
                        self.slots[address.slot()].escapes = true;
                        self.slots[address.slot()].is_passed_on |= node.op.is_call();
                    }
                });
            }
        }
        if returns_twice {
            self.shapes.clear();
        }
        folded
    }

    #[inline]
    fn add_access(&mut self, function: &Function, inst: Value, address: Node) {
        let (node, slot) = (function[inst], address.slot());
        let ty = if node.op == Opcode::Load { node.ty } else { function.ty(node.second()) };
        let offset = i64::from(address.offset()) + i64::from(node.offset());
        let is_inside = offset >= 0 && offset + i64::from(ty.bytes()) <= function.slots[slot].size.into();
        let (state, offset) = (&mut self.slots[slot], offset as u32);
        state.escapes |= !is_inside || ty.is_vector() || node.flags.has(Flags::VOLATILE);
        if state.latest.replace((offset, ty)) != Some((offset, ty)) {
            self.shapes.push((slot, offset, ty));
        }
        self.accesses.push(Access { inst, slot, offset, ty });
    }

    fn cut_slots(&mut self) {
        self.pieces.clear();
        self.shapes.retain(|shape| !self.slots[shape.0].escapes);
        self.shapes.sort_unstable();
        for shapes in self.shapes.chunk_by(|a, b| a.0 == b.0) {
            let starts = || shapes.chunk_by(|a, b| a.1 == b.1);
            if starts().nth(MOST_PIECES).is_some() {
                continue;
            }
            let (first, mut reach) = (self.pieces.len(), 0);
            let next_starts = starts().skip(1).map(|next| next[0].1).chain([u32::MAX]);
            for (same_start, next_start) in starts().zip(next_starts) {
                let start = same_start[0].1;
                reach = same_start.iter().map(|shape| start + shape.2.bytes()).fold(reach, u32::max);
                let end = reach.min(next_start);
                let float =
                    same_start.iter().map(|shape| shape.2).find(|ty| ty.is_float() && ty.bytes() == end - start);
                let ty = float.or(Type::int_of_bytes((end - start).next_power_of_two()));
                self.pieces.push(Piece { start, end, ty: ty.expect("no access is longer than 8 bytes") });
            }
            self.slots[shapes[0].0].pieces = first..self.pieces.len();
        }
    }
}

/// A `slot_addr` or `symbol_addr` some bytes on, if its offset stays small enough for any frame or image.
pub fn offset_address(address: Node, added: i64) -> Option<Node> {
    const LARGEST_OFFSET: u64 = 1 << 19;
    let offset =
        i64::from(address.offset()).checked_add(added).filter(|offset| offset.unsigned_abs() < LARGEST_OFFSET)?;
    Some(address.with_offset(offset as i32))
}

#[inline]
fn rewrite(
    function: &mut Function,
    ssa: &mut SsaBuilder,
    access: Access,
    all: &IdVec<Variable, Piece>,
    of_slot: Range<usize>,
) {
    let Access { inst, offset, ty, .. } = access;
    let (node, block) = (function[inst], function.block_of(inst).expect("an access is in a block"));
    let first = of_slot.start + (**all)[of_slot.clone()].partition_point(|piece| piece.start < offset);
    let (variable, end) = (Variable::new(first), offset + ty.bytes());
    if (all[variable].ty, all[variable].end) == (ty, end) {
        if node.op == Opcode::Load {
            return ssa.read(function, variable, block, inst);
        }
        ssa.assign(variable, block, node.second());
        return function.remove(inst);
    }
    let mut editor = Editor::before(function, inst);
    let read = |editor: &mut Editor<'_>, ssa: &mut SsaBuilder, variable| {
        let value = editor.insert(Node::get_variable(all[variable].ty, variable));
        ssa.read(editor.function, variable, block, value);
        value
    };
    let low_bytes = |count: u32| u64::MAX >> (64 - 8 * count);
    let mut loaded = None;
    for variable in (first..of_slot.end).map(Variable::new).take_while(|&variable| all[variable].start < end) {
        let piece = all[variable];
        let (shift, shared) = (u64::from(8 * (piece.start - offset)), piece.end.min(end) - piece.start);
        if node.op == Opcode::Load {
            let part = read(&mut editor, ssa, variable);
            let part = editor.convert(part, ty.as_int(), Opcode::Zext);
            let part = editor.binary_constant(Opcode::And, part, low_bytes(shared));
            let part = editor.binary_constant(Opcode::Shl, part, shift);
            loaded = Some(loaded.map_or(part, |lower| editor.binary(Opcode::Or, lower, part)));
            continue;
        }
        let part = editor.convert(node.second(), ty.as_int(), Opcode::Zext);
        let part = editor.binary_constant(Opcode::Ushr, part, shift);
        let mut part = editor.convert(part, piece.ty.as_int(), Opcode::Zext);
        if piece.end > end {
            let old = read(&mut editor, ssa, variable);
            let old = editor.convert(old, piece.ty.as_int(), Opcode::Zext);
            let upper = editor.binary_constant(Opcode::And, old, !low_bytes(shared));
            part = editor.binary(Opcode::Or, upper, part);
        }
        ssa.assign(variable, block, editor.convert(part, piece.ty, Opcode::Zext));
    }
    match loaded.map(|value| editor.convert(value, ty, Opcode::Zext)) {
        Some(value) => function.replace(inst, value),
        None => function.remove(inst),
    }
}
