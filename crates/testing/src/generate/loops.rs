//! Loops: counted ones, ones that walk a pointer, and irreducible ones.

use super::body::Body;
use super::memory::{Area, Base};
use super::{Choose, constants};
use tinsmith::{Block, IntCondition, Opcode, Type};

/// The most times that a statement runs in one call.
const MAX_REPEATS: u64 = 150;

impl Body<'_> {
    /// A number of iterations that the enclosing loops leave room for.
    fn trip_count(&mut self) -> u64 {
        self.random.pick(&[1, 2, 3, 4, 5, 7, 8, 8, 16, 19, 33]).min(MAX_REPEATS / self.repeats).max(1)
    }

    /// Runs `inside` as the body of a loop that can be left or continued through `exits`.
    fn repeated(&mut self, trips: u64, exits: &[Block], inside: impl FnOnce(&mut Self)) {
        let (repeats, exit_count) = (self.repeats, self.loop_exits.len());
        self.repeats *= trips;
        self.loop_exits.extend(exits);
        self.scoped(inside);
        self.repeats = repeats;
        self.loop_exits.truncate(exit_count);
    }

    /// `for (counter = start; counter < end; counter += step)`, in every width, direction and comparison.
    pub fn counted_loop(&mut self) {
        let (ty, trips, is_index) = (self.integer_type(), self.trip_count(), self.random.bool());
        let (is_signed, is_rising) = (self.random.bool(), is_index || self.random.bool());
        let stride = if is_index { 1 } else { self.random.pick(&[1, 1, 2, 3]) };
        // The counter stays within `span` above `low`, which may touch either end of the type's range.
        let (span, lowest) = (trips * stride, if is_signed { ty.sign_bit() } else { 0 });
        let rank = (constants::bits(self.random, ty) ^ lowest).min(ty.mask() - span);
        let low = if is_index { 0 } else { rank ^ lowest };
        let (start, step) = if is_rising { (low, stride) } else { (low.wrapping_add(span), stride.wrapping_neg()) };
        let tests_first = self.random.bool();
        let mut end = self.constant_of(ty, start.wrapping_add(trips.wrapping_mul(step)));
        if self.random.bool() {
            let (fewer, _) = self.bounded_integer(trips as u32 + u32::from(tests_first));
            let fewer = self.convert(fewer, ty);
            let distance = self.with_constant(Opcode::Imul, fewer, step);
            end = self.builder.isub(end, distance);
        }
        let mut condition = if is_rising { IntCondition::Slt } else { IntCondition::Sgt };
        match self.random.u32(..4) {
            0 => condition = IntCondition::Ne,
            // The end must not wrap, so it takes at least one trip.
            1 if !tests_first => {
                condition = if is_rising { IntCondition::Sle } else { IntCondition::Sge };
                end = self.with_constant(Opcode::Isub, end, step);
            }
            _ => {}
        }
        let condition = if is_signed { condition } else { condition.unsigned() };
        let ([header, inside, latch, exit], start) = (self.blocks(), self.constant_of(ty, start));
        let counter = self.new_local(start);
        let test = |body: &mut Self| {
            let value = body.get(counter);
            let (goes_on, has_ended) = (body.builder.icmp(condition, value, end), condition.swapped().negated());
            if body.random.one_in(4) {
                let has_ended = body.builder.icmp(has_ended, end, value);
                return body.brnz(has_ended, exit, inside);
            }
            body.brnz(goes_on, inside, exit);
        };
        self.builder.jump(if tests_first { header } else { inside }, &[]);
        self.builder.switch_to_block(header);
        test(self);
        self.builder.switch_to_block(inside);
        self.repeated(trips, &[latch, exit], |body| {
            let value = body.get(counter);
            body.values.push(value);
            body.indices.extend(is_index.then_some((value, trips as u32)));
            body.statement();
            body.statements();
        });
        self.continue_in(latch);
        let (value, step) = (self.get(counter), self.constant_of(ty, step));
        let next = if is_signed && self.random.bool() {
            self.builder.iadd_no_wrap(value, step)
        } else {
            self.builder.iadd(value, step)
        };
        self.set(counter, next);
        self.builder.jump(header, &[]);
        self.builder.switch_to_block(exit);
        let last = self.get(counter);
        self.values.push(last);
    }

    /// Runs `inside` for a pointer to each of the first `trips` elements of an area.
    pub fn walk(&mut self, area: Area, element_size: u32, trips: u64, inside: impl FnOnce(&mut Self, Area)) {
        let [header, exit] = self.blocks();
        let (start, end) = (self.address_in(area, 0), self.address_in(area, trips as i32 * element_size as i32));
        let pointer = self.builder.add_block_param(header, Type::Ptr);
        self.builder.jump(header, &[start]);
        self.builder.switch_to_block(header);
        self.repeated(trips, &[exit], |body| {
            inside(body, Area { base: Base::Value(pointer), size: element_size, ..area })
        });
        let step = self.builder.iconst_i64(element_size.into());
        let next = self.builder.ptr_add(pointer, step);
        let goes_on = self.builder.icmp(self.random.pick(&[IntCondition::Ne, IntCondition::Ult]), next, end);
        self.builder.brnz(goes_on, header, &[next], exit, &[]);
        self.builder.switch_to_block(exit);
    }

    pub fn pointer_loop(&mut self) {
        let element_size = self.random.pick(&[1, 4, 8, 8, 12]);
        let area = self.area(element_size, |area| !area.is_private);
        // Two addresses from a pointer that is assigned in between would have no order.
        let area = Area { base: Base::Value(self.address_in(area, 0)), ..area };
        let trips = self.trip_count().min((area.size / element_size).into());
        self.walk(area, element_size, trips, |body, element| {
            body.areas.push(element);
            body.observe_some_of(element);
            body.statements();
        });
    }

    /// Mixes all of an area into the sum.
    pub fn observe_area(&mut self, area: Area) {
        self.walk(area, 8, (area.size / 8).into(), Self::observe_some_of);
    }

    /// Blocks that branch to each other at random until a count runs out. Most such graphs are irreducible.
    pub fn maze(&mut self) {
        let (trips, [exit]) = (self.trip_count(), self.blocks());
        let rooms: Vec<Block> = (0..self.random.u32(2..6)).map(|_| self.blocks::<1>()[0]).collect();
        let count = self.builder.iconst_i32(trips as i32);
        let count = self.new_local(count);
        self.branch(rooms[0], rooms[1]);
        for &room in &rooms {
            self.builder.switch_to_block(room);
            self.repeated(trips, &[exit], |body| {
                body.statements();
                let (old, [onward]) = (body.get(count), body.blocks());
                let new = body.with_constant(Opcode::Isub, old, 1);
                body.set(count, new);
                body.brnz(new, onward, exit);
                body.builder.switch_to_block(onward);
                let (one, other) = (body.random.pick(&rooms), body.random.pick(&rooms));
                body.branch(one, other);
            });
        }
        self.builder.switch_to_block(exit);
    }
}
