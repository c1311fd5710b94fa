//! Widens 32-bit counters, and gives each address that follows a counter the form that the target does best.
//!
//! ```text
//! load a + (sext(row + i) << 2)   →   load base + (wide_i << 2)     where the target scales an index
//!                                 →   load p;  p += 4               elsewhere
//! ```
//!
//! A counter that is then left only for the test gives way to such a pointer.

use super::induction::{self, Affine, Induction, MOST_COUNTERS};
use super::linear::{Linear, multiply};
use super::shape::at_end;
use super::{Workshop, for_each_loop};
use crate::Addressing;
use crate::pipeline::Context;
use smallvec::SmallVec;
use tinsmith_ir::{Editor, Function, Graph, IntCondition, Node, Opcode, Type, Value};

/// Each base and each pointer takes a register throughout the loop.
const MOST_STREAMS: usize = 8;

pub fn run(context: &mut Context<'_>) -> bool {
    for_each_loop(context, |Workshop { function, unit, .. }, shape| {
        let induction = Induction::of(function, shape)?;
        Plan::new(function, &induction, unit.settings.addressing, false).apply(function, &induction).then_some(())
    })
}

/// Addresses that are a constant apart.
struct Stream {
    /// With no constant.
    address: Affine,
    is_indexed: bool,
    /// Whether the accesses are as good as they can be already.
    is_settled: bool,
    accesses: SmallVec<[(Value, i32); 4]>,
}

pub struct Plan {
    streams: SmallVec<[Stream; 4]>,
    /// The extensions of a counter plus a constant.
    extensions: SmallVec<[(Value, usize, i64); 4]>,
    /// The extensions that a guard has to cover.
    pub unproven: SmallVec<[Value; 8]>,
    addressing: Addressing,
}

impl Plan {
    pub fn new(function: &Function, induction: &Induction<'_>, addressing: Addressing, may_assume: bool) -> Self {
        let mut plan =
            Self { streams: SmallVec::new(), extensions: SmallVec::new(), unproven: SmallVec::new(), addressing };
        let is_usable = |affine: &Affine| affine.scale != 0 && (may_assume || affine.unproven.is_none());
        for inst in induction.shape.insts(function) {
            let used = match function[inst].op {
                Opcode::Load | Opcode::Store => (induction.address(function, inst).filter(is_usable))
                    .filter(|address| plan.add_access(function, addressing, inst, address).is_some()),
                Opcode::Sext | Opcode::Zext if addressing != Addressing::Narrow => {
                    (induction.affine(function, inst).filter(is_usable))
                        .filter(|wide| wide.scale == 1 && wide.rest.term_count() == 0)
                        .inspect(|wide| plan.extensions.push((inst, wide.counter, wide.rest.constant)))
                }
                _ => None,
            };
            plan.unproven.extend(used.and_then(|used| used.unproven).filter(|each| !plan.unproven.contains(each)));
        }
        plan
    }

    fn add_access(&mut self, function: &Function, addressing: Addressing, inst: Value, address: &Affine) -> Option<()> {
        let (offset, rest) = (i32::try_from(address.rest.constant).ok()?, address.rest.with_constant(0));
        let is_same = |Stream { address: other, .. }: &Stream| {
            (other.counter, other.scale, other.rest) == (address.counter, address.scale, rest)
        };
        let position = self.streams.iter().position(is_same).unwrap_or(self.streams.len());
        if position == self.streams.len() {
            (position < MOST_STREAMS).then_some(())?;
            let address = Affine { rest, ..*address };
            self.streams.push(Stream { address, is_indexed: true, is_settled: true, accesses: SmallVec::new() });
        }
        let (stream, size) =
            (&mut self.streams[position], crate::alias::accessed_type(function, &function[inst]).bytes());
        let is_counter_itself = address.scale == 1 && rest.term_count() == 0;
        stream.is_indexed &= is_counter_itself
            || match addressing {
                Addressing::ScaledIndex => matches!(address.scale, 1 | 2 | 4 | 8),
                Addressing::IndexOrOffset => offset == 0 && (address.scale == 1 || address.scale == size.into()),
                Addressing::Offset | Addressing::Narrow => false,
            };
        stream.is_settled &= stream.is_indexed && !address.is_extended && rest.term_count() <= 1;
        stream.accesses.push((inst, offset));
        Some(())
    }

    /// Tells whether anything changed. Dead instructions and forwarded values are left.
    pub fn apply(&self, function: &mut Function, induction: &Induction<'_>) -> bool {
        let shape = induction.shape;
        let streams = self.streams.iter().filter(|stream| !stream.is_settled);
        if self.extensions.is_empty() && streams.clone().next().is_none() {
            return false;
        }
        let mut wide = [None; MOST_COUNTERS];
        let mut wide_counter = |function: &mut Function, position: usize| {
            *wide[position].get_or_insert_with(|| widen(function, induction, position))
        };
        let mut pointers: SmallVec<[(&Affine, Value); 4]> = SmallVec::new();
        for stream @ Stream { address, .. } in streams {
            if stream.is_indexed {
                let base = (address.rest.term_count() > 0).then(|| address.rest.emit(&mut shape.before(function)));
                let (counter, _) = wide_counter(function, address.counter);
                // One sum for each block lets later passes see that the accesses share it.
                let mut sum = None;
                for &(inst, offset) in &stream.accesses {
                    let shared = sum.filter(|&sum| function.block_of(sum) == function.block_of(inst));
                    let value = *sum.insert(shared.unwrap_or_else(|| {
                        let mut editor = Editor::before(function, inst);
                        let index = multiply(&mut editor, counter, address.scale);
                        base.map_or(index, |base| editor.binary(Opcode::Iadd, base, index))
                    }));
                    function[inst] = function[inst].with_operand(0, value).with_offset(offset);
                }
            } else if let Some(initial) = induction.initial(function, address) {
                let (pointer, next) = add_counter(function, induction, &initial, induction.step(address));
                for &(inst, offset) in &stream.accesses {
                    function[inst] = function[inst].with_operand(0, pointer).with_offset(offset);
                }
                pointers.push((address, next));
            }
        }
        pointers.iter().find_map(|&(address, next)| replace_test(function, induction, address, next, self.addressing));
        for &(extension, position, offset) in &self.extensions {
            let (counter, next) = wide_counter(function, position);
            let sum = match function[extension].first() == induction.counters[position].next {
                true => next,
                false => Editor::before(function, extension).binary_constant(Opcode::Iadd, counter, offset as u64),
            };
            function.forward(extension, sum);
        }
        for (counter, wide) in induction.counters.iter().zip(wide) {
            if let Some((param, next)) = wide.filter(|&(param, _)| param != counter.param) {
                let first = function.first(shape.header).unwrap_or(counter.next);
                let narrow = Editor::before(function, first).unary(Opcode::Trunc, Type::I32, param);
                function.forward(counter.param, narrow);
                function.move_before(counter.next, next);
                function[counter.next] = Node::unary(Opcode::Trunc, Type::I32, next);
            }
        }
        true
    }
}

/// A counter and its next value in 64 bits.
fn widen(function: &mut Function, induction: &Induction<'_>, position: usize) -> (Value, Value) {
    let counter = induction.counters[position];
    if function.ty(counter.param) == Type::I64 {
        return (counter.param, counter.next);
    }
    let initial = induction::linear(function, counter.initial, counter.reading);
    add_counter(function, induction, &initial, counter.step)
}

fn add_counter(function: &mut Function, induction: &Induction<'_>, initial: &Linear, step: i64) -> (Value, Value) {
    let shape = induction.shape;
    let initial = initial.emit(&mut shape.before(function));
    let param = shape.add_param(function, initial);
    // A comparison stays next to the branch that uses it.
    let branch = function.terminator(shape.back.from);
    let comparison = function.previous(branch).filter(|&inst| function[inst].op == Opcode::Icmp);
    let next = Editor::before(function, comparison.unwrap_or(branch)).binary_constant(Opcode::Iadd, param, step as u64);
    shape.carry(function, next);
    (param, next)
}

/// `++i < n` → `next != end`, for a pointer that follows `i`.
fn replace_test(
    function: &mut Function,
    induction: &Induction<'_>,
    address: &Affine,
    next: Value,
    addressing: Addressing,
) -> Option<()> {
    let (shape, (test, position, offset)) = (induction.shape, induction.tested_counter(function, induction.test)?);
    let counter = induction.counters[position];
    // Without another way out, the loop cannot go on for so long that the pointer comes round again.
    let is_exact = position == address.counter
        && shape.blocks.len() == 1
        && counter.step.abs() == 1
        && test.is_strict()
        && induction.starts_before_limit(function);
    if !is_exact || is_needed(function, induction, counter.param) {
        return None;
    }
    let last = induction::linear(function, test.limit, counter.reading).offset(counter.step - offset);
    let end = address.rest.plus(&last, address.scale)?.emit(&mut shape.before(function));
    let stays_if_true = function.edges(shape.header).at(0) == test.stay.edge;
    let condition = if stays_if_true { IntCondition::Ne } else { IntCondition::Eq };
    let ty = if addressing == Addressing::Narrow { Type::I32 } else { Type::I64 };
    let end = shape.before(function).convert(end, ty, Opcode::Zext);
    let mut editor = at_end(function, shape.header);
    let next = editor.convert(next, ty, Opcode::Zext);
    let compare = editor.insert(Node::icmp(condition, next, end));
    let branch = function.terminator(shape.header);
    function[branch] = function[branch].with_operand(0, compare);
    Some(())
}

/// Whether anything in a loop of one block depends on a counter, apart from the counter itself and the test.
fn is_needed(function: &Function, induction: &Induction<'_>, counter: Value) -> bool {
    let shape = induction.shape;
    let carried = function.params(shape.header).iter().zip(function.args(shape.back.edge));
    let mut needed: SmallVec<[Value; 32]> =
        carried.filter(|(param, _)| **param != counter).map(|(_, &arg)| arg).collect();
    for inst in function.insts_reversed(shape.header).skip(1) {
        let is_used = needed.contains(&inst);
        needed.retain(|value| *value != inst);
        if is_used || function[inst].effects().is_needed() {
            needed.extend(function.operands(inst).iter().copied().filter(|&each| !shape.is_invariant(function, each)));
        }
    }
    needed.contains(&counter)
}
