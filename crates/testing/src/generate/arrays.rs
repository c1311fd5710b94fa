//! Loops over arrays, as the loop passes look for them: affine indices that may wrap on the way, arrays that may
//! overlap, mixed widths, choices, reductions and fixed cells.

use super::Choose;
use super::body::{Body, Local};
use super::memory::{Area, Base};
use tinsmith::{FloatCondition, IntCondition, Opcode, Type, Value};

const MOST_TURNS: u32 = 70;
const LARGEST_ELEMENT: u32 = 8;
/// How many elements an access may be from the start of its array, besides its index.
const SLACK: u32 = 12;
/// It holds two arrays end to end.
const BUFFER_SIZE: u32 = 2 * (MOST_TURNS + SLACK) * LARGEST_ELEMENT;

/// An index is `counter + shift + constant`, extended. `base` makes up for whatever that is in the first turn.
#[derive(Clone, Copy)]
struct Array {
    base: Value,
    shift: Value,
    element: Type,
    is_signed: bool,
}

struct Kernel {
    counter: Value,
    arrays: Vec<Array>,
    /// Addresses that no turn changes.
    cells: Vec<Value>,
    values: Vec<Value>,
}

impl Body<'_> {
    pub fn array_loop(&mut self) {
        if self.repeats > 3 {
            return self.assignment();
        }
        self.cost += self.repeats * u64::from(MOST_TURNS);
        let buffers = [self.filled_buffer(), self.filled_buffer()];
        let (ty, is_signed) = (self.random.pick(&[Type::I32, Type::I32, Type::I64]), self.random.bool());
        let step = self.random.pick(&[1, 1, 1, 1, 1, 1, -1, 2]);
        let most_turns = self.random.pick(&[4, 9, 33, MOST_TURNS, MOST_TURNS]) / i32::unsigned_abs(step);
        let fewer = self.maybe_hidden(Type::I64, most_turns / 2);
        let all = self.constant_of(Type::I64, most_turns.into());
        let turns = self.builder.isub(all, fewer);
        let first = self.random.pick(&[0, 0, 1, 5]) + if step < 0 { 2 * MOST_TURNS } else { 0 };
        let (first, added) = (self.constant_of(ty, first.into()), self.random.pick(&[1, 1, 4]));
        let added = self.maybe_hidden(ty, added);
        let first = self.builder.iadd(first, added);
        let (travel, narrow_step) = (self.with_constant(Opcode::Imul, turns, step as u64), step as u64);
        let travel = self.convert(travel, ty);
        let end = self.builder.iadd(first, travel);
        let usual = self.number_type();
        let arrays = (0..self.random.u32(1..4)).map(|_| self.array(buffers, first, usual, step < 0)).collect();
        let cells = (0..2).map(|_| self.place_in(buffers, LARGEST_ELEMENT)).collect();
        let values = [usual, Type::I32].map(|ty| self.leaf(ty)).map(|value| self.tamed(value)).into();
        let sums: Vec<Local> = (0..self.random.pick(&[0, 0, 1, 1, 2]))
            .map(|_| {
                let ty = self.random.pick(&[usual.as_int(), Type::I32, Type::I64]);
                let initial = self.leaf(ty);
                self.new_local(initial)
            })
            .collect();
        let (counter, [header, inside, exit]) = (self.new_local(first), self.blocks());
        let last_seen = self.new_local(first);
        self.continue_in(header);
        let value = self.get(counter);
        let goes_on = self.array_test(value, end, step, is_signed);
        self.builder.brnz(goes_on, inside, &[], exit, &[]);
        self.builder.switch_to_block(inside);
        let mut kernel = Kernel { counter: self.get(counter), arrays, cells, values };
        for _ in 0..self.random.u32(u32::from(sums.is_empty())..3) {
            self.scoped(|body| body.array_statement(&mut kernel));
        }
        sums.iter().for_each(|&sum| self.reduce_into(&mut kernel, sum));
        let next = self.with_constant(Opcode::Iadd, kernel.counter, narrow_step);
        self.set(last_seen, kernel.counter);
        self.set(counter, next);
        self.builder.jump(header, &[]);
        self.builder.switch_to_block(exit);
        let shown = if most_turns.is_multiple_of(2) { counter } else { last_seen };
        for local in sums.into_iter().chain(self.random.bool().then_some(shown)) {
            let value = self.get(local);
            self.observe(value);
        }
        buffers.into_iter().for_each(|buffer| self.observe_area(buffer));
    }

    /// A number below `limit`, which the optimizer may not know.
    fn maybe_hidden(&mut self, ty: Type, limit: u32) -> Value {
        if limit <= 1 || self.random.one_in(3) {
            let number = self.random.u32(..limit.max(1));
            return self.constant_of(ty, number.into());
        }
        let (value, _) = self.bounded_integer(limit);
        self.convert(value, ty)
    }

    /// Few of its floats are NaNs.
    fn filled_buffer(&mut self) -> Area {
        let buffer = Area::new(Base::Slot(self.builder.create_slot(BUFFER_SIZE, 8)), BUFFER_SIZE);
        let seed = self.get(self.sum);
        let state = self.new_local(seed);
        self.walk(buffer, 8, (BUFFER_SIZE / 8).into(), |body, element| {
            let old = body.get(state);
            let product = body.with_constant(Opcode::Imul, old, 0x9e37_79b9_7f4a_7c15);
            let new = body.with_constant(Opcode::Iadd, product, 0x0123_4567_89ab_cdef);
            body.set(state, new);
            let (address, bits) =
                (body.address_in(element, 0), body.with_constant(Opcode::And, new, 0xbfff_ffff_bfff_ffff));
            body.builder.store(address, 0, bits);
        });
        buffer
    }

    /// An address near the start or the middle of a buffer.
    fn place_in(&mut self, buffers: [Area; 2], alignment: u32) -> Value {
        let (buffer, half) = (self.random.pick(&buffers), self.random.pick(&[0, BUFFER_SIZE / 2]));
        let (start, index) = (self.address_in(buffer, half as i32), self.maybe_hidden(Type::I64, SLACK - 4));
        let bytes = self.with_constant(Opcode::Imul, index, alignment.into());
        self.builder.ptr_add(start, bytes)
    }

    fn array(&mut self, buffers: [Area; 2], first: Value, usual: Type, falls: bool) -> Array {
        let element = if self.random.one_in(3) { self.number_type() } else { usual };
        let (ty, start) = (self.builder.type_of(first), self.place_in(buffers, element.bytes()));
        let is_signed = self.random.bool();
        // Any shift that keeps the extended index from wrapping, with some that come close.
        let room = u64::from(4 * MOST_TURNS);
        let (lowest, highest) = if is_signed { (ty.sign_bit(), ty.sign_bit() - 1) } else { (0, ty.mask()) };
        let shift = self.random.pick(&[1, 1, 1000, lowest + 1, highest - room]);
        let (shift, hidden) = (self.constant_of(ty, shift), self.maybe_hidden(ty, 2));
        let shift = self.builder.iadd(shift, hidden);
        let first_index = self.builder.iadd(first, shift);
        let first_index = self.extend(first_index, is_signed);
        let skipped = if falls { MOST_TURNS + 1 } else { 1 };
        let zero_index = self.with_constant(Opcode::Isub, first_index, skipped.into());
        let bytes = self.with_constant(Opcode::Imul, zero_index, u64::from(element.bytes()).wrapping_neg());
        Array { base: self.builder.ptr_add(start, bytes), shift, element, is_signed }
    }

    fn extend(&mut self, index: Value, is_signed: bool) -> Value {
        match self.builder.type_of(index) {
            Type::I64 => index,
            _ if is_signed => self.builder.sext(Type::I64, index),
            _ => self.builder.zext(Type::I64, index),
        }
    }

    fn array_test(&mut self, mut counter: Value, mut end: Value, step: i32, is_signed: bool) -> Value {
        let mut condition = if step > 0 { IntCondition::Slt } else { IntCondition::Sgt };
        match self.random.u32(..6) {
            0 => condition = IntCondition::Ne,
            1 => {
                condition = if step > 0 { IntCondition::Sle } else { IntCondition::Sge };
                end = self.with_constant(Opcode::Isub, end, step as u64);
            }
            2 => (counter, end) = (self.extend(counter, is_signed), self.extend(end, is_signed)),
            _ => {}
        }
        self.builder.icmp(if is_signed { condition } else { condition.unsigned() }, counter, end)
    }

    /// The address and the type of an element or a cell.
    fn element(&mut self, kernel: &Kernel) -> (Value, Type) {
        let array = self.random.pick(&kernel.arrays);
        if self.random.one_in(8) {
            return (self.random.pick(&kernel.cells), array.element);
        }
        let (index, neighbor) =
            (self.builder.iadd(kernel.counter, array.shift), self.random.pick(&[0, 0, 0, 0, 1, -1]));
        let index = self.with_constant(Opcode::Iadd, index, neighbor as u64);
        let index = self.extend(index, array.is_signed);
        let bytes = self.with_constant(Opcode::Imul, index, array.element.bytes().into());
        (self.builder.ptr_add(array.base, bytes), array.element)
    }

    fn array_statement(&mut self, kernel: &mut Kernel) {
        let (blocks, known) = (self.random.one_in(8).then(|| self.blocks()), kernel.values.len());
        if let Some([yes, join]) = blocks {
            let tested = if self.random.bool() { kernel.values[1] } else { self.lane_expression(kernel, Type::I32, 0) };
            let condition = self.with_constant(Opcode::And, tested, 1);
            self.builder.brnz(condition, yes, &[], join, &[]);
            self.builder.switch_to_block(yes);
        }
        let ((address, ty), depth) = (self.element(kernel), self.random.u32(..4));
        let value = self.lane_expression(kernel, ty, depth);
        let value = self.tamed(value);
        self.builder.store(address, 0, value);
        if let Some([_, join]) = blocks {
            kernel.values.truncate(known);
            self.continue_in(join);
        }
    }

    fn reduce_into(&mut self, kernel: &mut Kernel, sum: Local) {
        let (old, depth) = (self.get(sum), self.random.u32(..3));
        let value = self.lane_expression(kernel, sum.ty(), depth);
        let new = match self.random.pick(&[
            Opcode::Iadd,
            Opcode::Iadd,
            Opcode::Isub,
            Opcode::Xor,
            Opcode::Or,
            Opcode::Select,
        ]) {
            Opcode::Select => self.choose_between(old, value),
            op => self.builder.operation(op, None, &[old, value]),
        };
        self.set(sum, new);
    }

    /// A minimum, a maximum or something like one.
    fn choose_between(&mut self, one: Value, other: Value) -> Value {
        let holds = self.compare_lanes(one, other);
        if self.random.bool() { self.builder.select(holds, one, other) } else { self.builder.select(holds, other, one) }
    }

    fn compare_lanes(&mut self, left: Value, right: Value) -> Value {
        match self.builder.type_of(left).is_float() {
            true => self.builder.fcmp(self.random.pick(FloatCondition::ALL), left, right),
            false => self.builder.icmp(self.random.pick(IntCondition::ALL), left, right),
        }
    }

    fn lane_expression(&mut self, kernel: &mut Kernel, ty: Type, depth: u32) -> Value {
        use Opcode::{And, Fadd, Fdiv, Fmul, Fsub, Iadd, Imul, Isub, Or, Shl, Sshr, Ushr, Xor};
        let Some(depth) = depth.checked_sub(1) else { return self.lane_leaf(kernel, ty) };
        let kind = self.random.u32(..10);
        let other_type = if self.random.bool() { Type::I32 } else { self.integer_type() };
        let left = self.lane_expression(kernel, if kind < 2 { other_type } else { ty }, depth + u32::from(kind == 0));
        let value = match kind {
            0 | 1 => self.convert_number(left, ty),
            2 if ty.is_int() => {
                let (op, count) = (self.random.pick(&[Shl, Ushr, Sshr]), self.random.u32(..ty.bits().min(18)));
                self.with_constant(op, left, count.into())
            }
            _ => {
                let right = self.lane_expression(kernel, ty, depth);
                let ops: &[Opcode] =
                    if ty.is_int() { &[Iadd, Iadd, Isub, Imul, And, Or, Xor] } else { &[Fadd, Fsub, Fmul, Fdiv] };
                match kind {
                    3 => self.choose_between(left, right),
                    4 => {
                        let (holds, third) = (self.compare_lanes(left, right), self.lane_leaf(kernel, ty));
                        if ty.is_int() && self.random.bool() {
                            self.convert(holds, ty)
                        } else {
                            self.builder.select(holds, third, left)
                        }
                    }
                    _ => self.builder.operation(self.random.pick(ops), None, &[left, right]),
                }
            }
        };
        kernel.values.push(value);
        value
    }

    fn lane_leaf(&mut self, kernel: &Kernel, ty: Type) -> Value {
        let value = match self.random.u32(..12) {
            0 => self.constant(ty),
            1 => kernel.counter,
            2 | 3 => self.random.pick(&kernel.values),
            _ => {
                let (address, element) = self.element(kernel);
                let value = self.builder.load(element, address, 0);
                self.exact(value)
            }
        };
        self.convert_number(value, ty)
    }

    fn convert_number(&mut self, value: Value, ty: Type) -> Value {
        if self.builder.type_of(value) == ty {
            return value;
        }
        let integer = self.convert(value, ty.as_int());
        if ty.is_float() { self.builder.sint_to_float(ty, integer) } else { integer }
    }
}
