//! Turns `move` and `fill` into loads, stores and a loop, so that a program needs no C library.
//!
//! A span of `n` bytes, where `size <= n <= 2 * size`, is its first `size` bytes and its last. All of those are loaded
//! before any is stored, so overlap does no harm. Past the largest size, a loop does what lies between the two ends.

use crate::blocks::Detour;
use smallvec::SmallVec;
use tinsmith_ir::IntCondition::{Uge, Ugt, Ult};
use tinsmith_ir::Opcode::{And, Iadd, Imul, Isub, Or, Splat, Ushr, Zext};
use tinsmith_ir::{Block, Editor, Function, IntCondition, Node, Opcode, Type, Value};

/// Some bytes that move together, as `count` values of one type.
#[derive(Clone, Copy)]
struct Chunk {
    ty: Type,
    count: u32,
}

impl Chunk {
    fn size(self) -> u64 {
        (self.ty.bytes() * self.count).into()
    }
}

#[derive(Clone, Copy)]
struct Span {
    node: Node,
    length: Value,
    shortest_kept: Option<u64>,
}

/// Expands a `move` or a `fill`, and splits its block. With `has_vectors` it uses `i8x16`, and otherwise `i64`.
///
/// From `shortest_kept` bytes on the instruction stays, for the target to select, unless its spans overlap.
pub fn expand(function: &mut Function, inst: Value, has_vectors: bool, shortest_kept: Option<u64>) {
    let span = Span { node: function[inst], length: function[inst].third(), shortest_kept };
    let types = &[Type::I8x16, Type::I64, Type::I32][usize::from(!has_vectors)..];
    let largest = Chunk { ty: types[0], count: 2 };
    let chunks = std::iter::once(largest).chain(types.iter().map(|&ty| Chunk { ty, count: 1 }));
    let known = function.as_int(span.length);
    let detour = Detour::replacing(function, inst);
    let mut block = detour.start;
    for chunk in chunks {
        let fitting = match known {
            Some(length) if length < chunk.size() => continue,
            Some(_) => block,
            None => span.fork(function, &detour, &mut block, Uge, chunk.size()),
        };
        span.both_ends(function, &detour, fitting, chunk, chunk.count > 1);
        if known.is_some() {
            return;
        }
    }
    // The first, the middle and the last of up to three bytes.
    let nonempty = span.fork(function, &detour, &mut block, Ugt, 0);
    let editor = &mut detour.editor(function, nonempty);
    let byte = Chunk { ty: Type::I8, count: 1 };
    let [middle, last] = [Ushr, Isub].map(|op| Some(editor.binary_constant(op, span.length, 1)));
    for (offset, values) in [None, middle, last].map(|offset| (offset, span.read(editor, byte, offset))) {
        span.write(editor, offset, &values);
    }
}

impl Span {
    /// Gives a new block for a length in the relation to `bound`, and makes `block` a new one for the other lengths.
    fn fork(
        self,
        function: &mut Function,
        detour: &Detour,
        block: &mut Block,
        condition: IntCondition,
        bound: u64,
    ) -> Block {
        let holds = detour.editor(function, *block).compare_constant(condition, self.length, bound);
        let [taken, other] = [(); 2].map(|()| detour.new_block(function));
        detour.branch(function, std::mem::replace(block, other), holds, (taken, &[]), (other, &[]));
        taken
    }

    fn both_ends(self, function: &mut Function, detour: &Detour, mut block: Block, chunk: Chunk, has_loop: bool) {
        let editor = &mut detour.editor(function, block);
        let known = editor.function.as_int(self.length);
        let last = match known {
            Some(length) => editor.function.constant(Type::I64, length - chunk.size()),
            None => editor.binary_constant(Isub, self.length, chunk.size()),
        };
        let head = self.read(editor, chunk, None);
        let tail = if self.node.op == Opcode::Fill { head.clone() } else { self.read(editor, chunk, Some(last)) };
        if has_loop && known.is_none_or(|length| length > 2 * chunk.size()) {
            let mut long = match known {
                Some(_) => std::mem::replace(&mut block, detour.new_block(function)),
                None => self.fork(function, detour, &mut block, Ugt, 2 * chunk.size()),
            };
            if let Some(shortest) = self.shortest_kept.filter(|&shortest| known.is_none_or(|length| length >= shortest))
            {
                self.keep(function, detour, &mut long, shortest);
            }
            let (body, editor) = (detour.new_block(function), &mut detour.editor(function, long));
            let [start, step] = self.direction(editor, chunk, last);
            let limit = editor.binary_constant(Isub, last, 1);
            detour.jump(function, long, body, &[start]);
            let offset = function.add_param(body, Type::I64);
            let editor = &mut detour.editor(function, body);
            let values =
                if self.node.op == Opcode::Fill { head.clone() } else { self.read(editor, chunk, Some(offset)) };
            self.write(editor, Some(offset), &values);
            // In either direction, the loop goes on while `0 < next < last`.
            let next = editor.binary(Iadd, offset, step);
            let below = editor.binary_constant(Isub, next, 1);
            let is_inside = editor.insert(Node::icmp(Ult, below, limit));
            detour.branch(function, body, is_inside, (body, &[next]), (block, &[]));
        }
        let editor = &mut detour.editor(function, block);
        self.write(editor, Some(last), &tail);
        self.write(editor, None, &head);
    }

    /// Leaves the instruction itself for what it suits, and makes `block` a new one for the rest.
    fn keep(self, function: &mut Function, detour: &Detour, block: &mut Block, shortest: u64) {
        let mut kept = self.fork(function, detour, block, Uge, shortest);
        if self.node.op == Opcode::Move {
            let (editor, [to, from]) = (&mut detour.editor(function, kept), [self.node.first(), self.node.second()]);
            let [starts_within, ends_within] =
                [(to, from), (from, to)].map(|(one, other)| self.is_within(editor, one, other));
            let overlaps = editor.binary(Or, starts_within, ends_within);
            let apart = detour.new_block(function);
            detour.branch(function, std::mem::replace(&mut kept, apart), overlaps, (*block, &[]), (apart, &[]));
        }
        detour.editor(function, kept).insert(self.node);
    }

    /// Whether an address is in the span that begins at `start`.
    fn is_within(self, editor: &mut Editor<'_>, address: Value, start: Value) -> Value {
        let distance = editor.binary(Isub, address, start);
        editor.insert(Node::icmp(Ult, distance, self.length))
    }

    /// The loop's first offset, which aligns its stores, and its step. It runs backward if the destination starts
    /// within the source.
    fn direction(self, editor: &mut Editor<'_>, chunk: Chunk, last: Value) -> [Value; 2] {
        let (to, low_bits) = (self.node.first(), u64::from(chunk.ty.bytes()) - 1);
        let [forward, backward] =
            [chunk.size(), chunk.size().wrapping_neg()].map(|step| editor.function.constant(Type::I64, step));
        let excess = editor.binary_constant(And, to, low_bits);
        let lowest = editor.binary(Isub, forward, excess);
        if self.node.op == Opcode::Fill {
            return [lowest, forward];
        }
        let tail = editor.binary(Iadd, to, last);
        let below_tail = editor.binary_constant(Isub, tail, chunk.size() - low_bits);
        let aligned = editor.binary_constant(And, below_tail, !low_bits);
        let (highest, is_backward) = (editor.binary(Isub, aligned, to), self.is_within(editor, to, self.node.second()));
        [editor.select(is_backward, highest, lowest), editor.select(is_backward, backward, forward)]
    }

    /// What is to be written at an offset.
    fn read(self, editor: &mut Editor<'_>, Chunk { ty, count }: Chunk, offset: Option<Value>) -> SmallVec<[Value; 2]> {
        let source = self.node.second();
        if self.node.op == Opcode::Fill {
            return SmallVec::from_elem(repeat(editor, source, ty), count as usize);
        }
        let address = offset.map_or(source, |offset| editor.binary(Iadd, source, offset));
        (0..count).map(|index| editor.load(ty, address, (index * ty.bytes()) as i32)).collect()
    }

    fn write(self, editor: &mut Editor<'_>, offset: Option<Value>, values: &[Value]) {
        let address = offset.map_or(self.node.first(), |offset| editor.binary(Iadd, self.node.first(), offset));
        for (index, &value) in (0..).zip(values) {
            editor.store(address, index * editor.function.ty(value).bytes() as i32, value);
        }
    }
}

/// A value with `byte` in each of its bytes.
fn repeat(editor: &mut Editor<'_>, byte: Value, ty: Type) -> Value {
    match editor.function.as_int(byte) {
        Some(bits) => editor.function.constant(ty, bits * (u64::MAX / 0xff)),
        None if ty == Type::I8 => byte,
        None if ty.is_vector() => editor.unary(Splat, ty, byte),
        None => {
            let wide = editor.unary(Zext, ty, byte);
            editor.binary_constant(Imul, wide, u64::MAX / 0xff)
        }
    }
}
