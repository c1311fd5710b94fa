//! Merges stores to adjacent bytes into one.
//!
//! ```text
//! store p, 1:i8; store p+1, 2:i8                 →   store p, 0x201:i16
//! store p, trunc (x >> 8); store p+1, trunc x    →   store p, bswap (trunc x)
//! store p, load q; store p+8, load q+8           →   store p, load q:i64x2     if both loads come first
//! ```
//!
//! The stores have one base, and nothing between them touches memory.

use crate::debug::note_dropped_store;
use crate::pipeline::Context;
use crate::simplify::bytes;
use smallvec::SmallVec;
use tinsmith_ir::{Declarations, Editor, Effects, Function, Node, Opcode, Type, Value};

const LONGEST_RUN: usize = 32;

#[derive(Clone, Copy)]
struct Store {
    inst: Value,
    /// Its place in the run.
    turn: usize,
    start: i64,
    end: i64,
    value: Value,
}

struct Merger<'a> {
    declarations: &'a Declarations,
    run: SmallVec<[Store; LONGEST_RUN]>,
    /// The loads since the last write before the run, in order.
    loads: SmallVec<[Value; LONGEST_RUN]>,
    has_vectors: bool,
    changed: bool,
}

pub fn run(Context { function, unit, analyses, .. }: &mut Context<'_>) -> bool {
    let has_vectors = unit.settings.vectors.bytes >= Type::I64x2.bytes();
    let mut merger = Merger {
        declarations: unit.declarations,
        run: SmallVec::new(),
        loads: SmallVec::new(),
        has_vectors,
        changed: false,
    };
    for &block in analyses.cfg(function).reverse_postorder() {
        let mut cursor = function.first(block);
        while let Some(inst) = cursor {
            cursor = function.next(inst);
            if function[inst].effects() != Effects::NONE {
                merger.visit(function, inst);
            }
        }
    }
    merger.changed
}

impl Merger<'_> {
    #[inline]
    fn visit(&mut self, function: &mut Function, inst: Value) {
        let node = function[inst];
        let is_plain = |op| node.op == op && !node.effects().any(Effects::OBSERVABLE);
        if !is_plain(Opcode::Store) || function.ty(node.second()).is_vector() {
            self.flush(function);
            if is_plain(Opcode::Load) && self.loads.len() < LONGEST_RUN {
                self.loads.push(inst)
            } else {
                self.loads.clear()
            }
            return;
        }
        let (start, value) = (i64::from(node.offset()), node.second());
        let end = start + i64::from(function.ty(value).bytes());
        let is_apart =
            |other: &Store| function[other.inst].first() == node.first() && (other.end <= start || end <= other.start);
        if self.run.len() == LONGEST_RUN || !self.run.iter().all(is_apart) {
            self.flush(function);
        }
        self.run.push(Store { inst, turn: self.run.len(), start, end, value });
    }

    #[inline]
    fn flush(&mut self, function: &mut Function) {
        if self.run.len() > 1 {
            self.merge_run(function);
        }
        if !self.run.is_empty() {
            self.run.clear();
            self.loads.clear();
        }
    }

    fn merge_run(&mut self, function: &mut Function) {
        self.run.sort_unstable_by_key(|store| store.start);
        let mut rest = &self.run[..];
        while let [first, _, ..] = *rest {
            let adjacent = 1 + rest.windows(2).take_while(|pair| pair[0].end == pair[1].start).count();
            let types = [Type::I64x2, Type::I64, Type::I32, Type::I16];
            let merged = types[usize::from(!self.has_vectors)..].iter().find_map(|&ty| {
                let last =
                    rest[..adjacent].iter().position(|store| store.end == first.start + i64::from(ty.bytes()))?;
                (last > 0 && self.merge(function, &rest[..=last], ty)).then_some(last + 1)
            });
            self.changed |= merged.is_some();
            rest = &rest[merged.unwrap_or(1)..];
        }
    }

    fn merge(&self, function: &mut Function, stores: &[Store], ty: Type) -> bool {
        let latest = stores.iter().max_by_key(|store| store.turn).expect("there are stores to merge").inst;
        let earliest = stores.iter().min_by_key(|store| store.turn).map_or(latest, |store| store.inst);
        let mut editor = Editor::before(function, latest);
        let value = constant(&mut editor, stores, ty).or_else(|| self.wide_load(editor.function, stores, ty));
        let Some(value) = value.or_else(|| reassembled(&mut editor, stores, ty)) else { return false };
        editor.store(editor.function[latest].first(), stores[0].start as i32, value);
        note_dropped_store(function, self.declarations, earliest, latest);
        stores.iter().for_each(|store| function.remove(store.inst));
        true
    }

    /// Only two halves are merged, since a wide load stalls on narrow stores that are still under way.
    fn wide_load(&self, function: &mut Function, stores: &[Store], ty: Type) -> Option<Value> {
        let &[low, high] = stores else { return None };
        let is_loaded = |store: Store| self.loads.contains(&store.value);
        let (first, second) = (function[low.value], function[high.value]);
        let is_adjacent = first.first() == second.first()
            && i64::from(second.offset()) - i64::from(first.offset()) == high.start - low.start;
        let latest = *self.loads.iter().rfind(|&&load| load == low.value || load == high.value)?;
        (is_loaded(low) && is_loaded(high) && is_adjacent)
            .then(|| function.insert_before(latest, Node::load(ty, first.first(), first.offset())))
    }
}

fn constant(editor: &mut Editor<'_>, stores: &[Store], ty: Type) -> Option<Value> {
    let bits = stores.iter().try_fold(0u128, |bits, store| {
        let node =
            Some(editor.function[store.value]).filter(|node| matches!(node.op, Opcode::Iconst | Opcode::Fconst))?;
        Some(bits | u128::from(node.bits()) << (8 * (store.start - stores[0].start)))
    })?;
    if ty.is_vector() {
        let zero = editor.function.constant(Type::I64, 0);
        return (bits == 0).then(|| editor.unary(Opcode::Splat, ty, zero));
    }
    // A long constant takes an instruction of its own.
    (stores.len() > 2 || i32::try_from(ty.signed(bits as u64)).is_ok())
        .then(|| editor.function.constant(ty, bits as u64))
}

/// The value whose bytes the stores write, in order or reversed.
fn reassembled(editor: &mut Editor<'_>, stores: &[Store], ty: Type) -> Option<Value> {
    stores.iter().all(|store| editor.function[store.value].op == Opcode::Trunc && !ty.is_vector()).then_some(())?;
    let bytes_of =
        |store: &Store| bytes::of(editor.function, store.value).into_iter().take((store.end - store.start) as usize);
    let bytes: SmallVec<[(Value, u8); 8]> = stores.iter().flat_map(bytes_of).collect::<Option<_>>()?;
    let whole = bytes[0].0;
    let positions: SmallVec<[i64; 8]> =
        bytes.iter().map(|&(value, index)| (value == whole).then_some(index.into())).collect::<Option<_>>()?;
    let (lowest, is_swapped) = bytes::as_run(&positions)?;
    let shifted = editor.binary_constant(Opcode::Ushr, whole, 8 * lowest as u64);
    let value = editor.convert(shifted, ty, Opcode::Zext);
    Some(if is_swapped { editor.unary(Opcode::Bswap, ty, value) } else { value })
}
