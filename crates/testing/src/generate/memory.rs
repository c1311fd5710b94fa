//! Loads, stores, copies and pointers. Every access is within an area whose bytes are all specified.

use super::body::{Body, Local};
use super::{Choose, INTEGERS, POINTER_SPAN};
use tinsmith::{Access, IntCondition, Opcode, Slot, Symbol, Type, Value};

#[derive(Clone, Copy)]
pub enum Base {
    Symbol(Symbol),
    Thread(Symbol),
    Slot(Slot),
    Value(Value),
    Local(Local),
    /// Wherever the program's shared pointer points.
    Shared,
}

/// Bytes that can be read. Areas that are reached through pointers overlap others.
#[derive(Clone, Copy)]
pub struct Area {
    pub base: Base,
    pub size: u32,
    /// An object has one region. Accesses to it name that one or region 0.
    pub region: u8,
    pub is_writable: bool,
    /// Whether it is used at constant offsets only and never escapes, so that it can be split and promoted.
    pub is_private: bool,
    pub outlives_frame: bool,
}

impl Area {
    pub fn new(base: Base, size: u32) -> Self {
        Self { base, size, region: 0, is_writable: true, is_private: false, outlives_frame: false }
    }
}

impl Body<'_> {
    /// An area of at least `size` bytes that `suits`, which the first global must.
    pub fn area(&mut self, size: u32, suits: impl Fn(&Area) -> bool) -> Area {
        let shared = Area { outlives_frame: true, ..Area::new(Base::Shared, POINTER_SPAN) };
        let shared = self.random.one_in(4).then_some(shared);
        let areas: Vec<Area> =
            self.areas.iter().copied().chain(shared).filter(|area| area.size >= size && suits(area)).collect();
        if self.random.one_in(3) { areas[areas.len() - 1] } else { self.random.pick(&areas) }
    }

    /// The address at an offset from an area's start, which need not be within the area.
    pub fn address_in(&mut self, area: Area, offset: i32) -> Value {
        let folded = if self.random.bool() { offset } else { 0 };
        let (base, rest) = match area.base {
            Base::Symbol(symbol) => (self.builder.symbol_addr(symbol, folded), offset - folded),
            Base::Thread(symbol) => (self.builder.thread_addr(symbol, folded), offset - folded),
            Base::Slot(slot) => (self.builder.slot_addr(slot, folded), offset - folded),
            Base::Value(value) => (value, offset),
            Base::Local(local) => (self.get(local), offset),
            Base::Shared => {
                let cell = self.builder.symbol_addr(self.program.shared_pointer, 0);
                (self.builder.load(Type::Ptr, cell, 0), offset)
            }
        };
        let bytes = self.builder.iconst_i64(rest.into());
        if rest == 0 { base } else { self.displace(base, bytes) }
    }

    fn displace(&mut self, base: Value, bytes: Value) -> Value {
        if !self.random.one_in(4) {
            return self.builder.ptr_add(base, bytes);
        }
        let mut operands = [self.builder.bitcast(Type::I64, base), bytes];
        self.random.shuffle(&mut operands);
        let sum = self.builder.iadd(operands[0], operands[1]);
        self.builder.bitcast(Type::Ptr, sum)
    }

    /// A constant offset at which `length` bytes fit. Most are among a few, so that accesses meet.
    fn offset_within(&mut self, room: u32, length: u32) -> i32 {
        let offset = match self.random.u32(..6) {
            0 => self.random.u32(..=room),
            1 => room,
            _ => self.random.u32(..=room.min(16)) / length.clamp(1, 8) * length.clamp(1, 8),
        };
        offset as i32
    }

    /// An address in an area that has `length` bytes after it once `displacement` is added.
    fn place(&mut self, area: Area, length: u32, displacement: impl FnOnce(&mut Self, i32) -> i32) -> (Value, i32) {
        let (mut room, mut index) = (area.size - length, None);
        let scale = if self.random.one_in(4) { self.random.pick(&[1, 2, 3, 4, 8, 12]) } else { length.clamp(1, 8) };
        let counter = self.random.choice(&self.indices).copied().filter(|&(_, bound)| (bound - 1) * scale <= room);
        if !area.is_private && room >= scale && self.random.one_in(if counter.is_some() { 1 } else { 5 }) {
            let (value, bound) = counter.unwrap_or_else(|| self.bounded_integer(room / scale + 1));
            room -= (bound - 1) * scale;
            let wide = self.convert(value, Type::I64);
            index = Some(match scale.is_power_of_two() && self.random.bool() {
                true => self.with_constant(Opcode::Shl, wide, scale.ilog2().into()),
                false => self.with_constant(Opcode::Imul, wide, scale.into()),
            });
        }
        let offset = self.offset_within(room, length);
        let displacement = displacement(self, offset);
        let address = self.address_in(area, offset - displacement);
        (index.map_or(address, |index| self.displace(address, index)), displacement)
    }

    /// An integer that varies, and a number no greater than `limit` that it is below.
    pub fn bounded_integer(&mut self, limit: u32) -> (Value, u32) {
        let (ty, bound) = (self.integer_type(), 1 << limit.min(128).ilog2());
        // Not `leaf`, which may load, and so come back here.
        let value = match self.random.choice(&self.locals) {
            Some(&local) => self.get(local),
            None => self.get(self.sum),
        };
        let value = self.convert(value, ty);
        (self.with_constant(Opcode::And, value, u64::from(bound) - 1), bound)
    }

    /// The address of `length` bytes in an area.
    pub fn span(&mut self, area: Area, length: u32) -> Value {
        self.place(area, length, |_, _| 0).0
    }

    pub fn access(&mut self, area: Area, ty: Type) -> (Value, Access) {
        let displacement = |body: &mut Self, offset| {
            if body.random.one_in(12) {
                body.random.pick(&[-8, 128, -300, 5000])
            } else {
                body.random.pick(&[0, offset])
            }
        };
        let (mut address, offset) = self.place(area, ty.bytes(), displacement);
        if self.random.one_in(16) {
            address = self.builder.bitcast(Type::I64, address);
        }
        (
            address,
            Access {
                offset,
                region: self.random.pick(&[0, area.region, area.region]),
                volatile: self.random.one_in(24),
            },
        )
    }

    pub fn load(&mut self, ty: Type) -> Value {
        let area = self.area(ty.bytes(), |_| true);
        let (address, access) = self.access(area, ty);
        let value = self.builder.load(ty, address, access);
        self.exact(value)
    }

    pub fn store(&mut self) {
        let ty = self.number_type();
        let value = if self.random.one_in(5) { self.constant(ty) } else { self.expression(ty) };
        let (mut value, area) = (self.tamed(value), self.area(ty.bytes(), |area| area.is_writable));
        let (address, access) = self.access(area, ty);
        if ty.is_int() && self.random.one_in(4) {
            let (old, op) = (
                self.builder.load(ty, address, access),
                self.random.pick(&[Opcode::Iadd, Opcode::Isub, Opcode::Xor, Opcode::Or]),
            );
            value = self.builder.operation(op, None, &[old, value]);
        }
        self.builder.store(address, access, value);
    }

    /// A `copy`, a `move`, a `fill`, or a call of `memcpy`, `memmove` or `memset`.
    pub fn bulk_memory(&mut self) {
        let length = if self.random.bool() { self.random.pick(&[1, 2, 4, 8, 16]) } else { self.random.u32(0..=64) };
        let (target, source) = (self.area(length, |area| area.is_writable), self.area(length, |_| true));
        let (to, from) = (self.span(target, length), self.span(source, length));
        let is_apart = match (target.base, source.base) {
            (Base::Symbol(one) | Base::Thread(one), Base::Symbol(other) | Base::Thread(other)) => one != other,
            (Base::Slot(one), Base::Slot(other)) => one != other,
            (Base::Slot(_), Base::Symbol(_) | Base::Thread(_)) | (Base::Symbol(_) | Base::Thread(_), Base::Slot(_)) => {
                true
            }
            _ => target.is_private != source.is_private,
        };
        match self.random.u32(..11) {
            0 => self.fill(to, length),
            8..11 => {
                let (shortfall, _) = self.bounded_integer(length + 1);
                let (shortfall, whole) = (self.convert(shortfall, Type::I64), self.builder.iconst_i64(length.into()));
                let size = if self.random.one_in(3) { whole } else { self.builder.isub(whole, shortfall) };
                let byte = self.leaf(Type::I8);
                if self.random.one_in(3) {
                    self.builder.fill(to, byte, size)
                } else {
                    self.builder.move_bytes(to, from, size)
                }
            }
            1 => self.builder.copy(to, to, length),
            2 => {
                let (mut size, _) = self.bounded_integer(length + 1);
                size = self.convert(size, Type::I64);
                self.builder.call(self.program.memmove, &[to, from, size]);
            }
            _ if is_apart => self.copy(to, from, length),
            _ => {
                let slot = self.builder.create_slot(length, 1);
                let between = self.builder.slot_addr(slot, 0);
                self.copy(between, from, length);
                self.copy(to, between, length);
            }
        }
    }

    fn copy(&mut self, to: Value, from: Value, length: u32) {
        let (size, function) =
            (self.builder.iconst_i64(length.into()), self.random.pick(&[self.program.memcpy, self.program.memmove]));
        if self.random.bool() {
            self.builder.copy(to, from, length)
        } else {
            _ = self.builder.call(function, &[to, from, size])
        }
    }

    fn fill(&mut self, to: Value, length: u32) {
        let byte = if self.random.bool() { self.constant(Type::I32) } else { self.leaf(Type::I32) };
        let size = self.builder.iconst_i64(length.into());
        self.builder.call(self.program.memset, &[to, byte, size]);
    }

    /// Adds a slot or an `alloca`, and fills it.
    pub fn new_area(&mut self) {
        let size = if self.random.one_in(24) {
            self.random.pick(&[300, 5000, 70_000])
        } else {
            self.random.pick(&[3, 4, 8, 8, 12, 16, 24, 32, 40, 64])
        };
        let (alignment, is_dynamic) =
            (self.random.pick(&[1, 4, 8, 8, 8, 16, 16, 64]), self.random.one_in(6) && size < 1000);
        let base = if is_dynamic {
            let limit = self.random.pick(&[1, 64]);
            let (extra, _) = self.bounded_integer(limit);
            let extra = self.convert(extra, Type::I64);
            let total = self.with_constant(Opcode::Iadd, extra, size.into());
            if self.random.one_in(3) {
                let mark = self.builder.alloca(extra, 1);
                let released = self.builder.alloca(total, alignment);
                let byte = self.convert(total, Type::I8);
                self.builder.store(released, size as i32 - 1, byte);
                self.builder.release(mark);
            }
            Base::Value(self.builder.alloca(total, alignment))
        } else {
            Base::Slot(self.builder.create_slot(size, alignment))
        };
        let area = Area {
            is_private: !is_dynamic && self.random.bool(),
            region: self.random.u8(0..4),
            ..Area::new(base, size)
        };
        let start = self.address_in(area, 0);
        if !area.is_private && self.random.one_in(4) {
            let number = self.builder.bitcast(Type::I64, start);
            let misalignment = self.with_constant(Opcode::And, number, u64::from(alignment) - 1);
            self.observe(misalignment);
        }
        match self.random.u32(..3) {
            0 if size <= 32 => self.fill_by_stores(start, size),
            1 if size <= self.program.globals[0].size => {
                let from = self.span(self.program.globals[0], size);
                self.copy(start, from, size);
            }
            _ => self.fill(start, size),
        }
        self.cost += self.repeats * u64::from(size / 256);
        self.areas.push(area);
    }

    pub fn fill_by_stores(&mut self, start: Value, size: u32) {
        let mut offset = 0;
        while offset < size {
            let ty = Some(self.number_type()).filter(|ty| offset + ty.bytes() <= size).unwrap_or(Type::I8);
            let value = self.leaf(ty);
            let value = self.tamed(value);
            self.builder.store(start, offset as i32, value);
            offset += ty.bytes();
        }
    }

    /// A pointer to [`POINTER_SPAN`] writable bytes.
    pub fn pointer(&mut self) -> Value {
        let [one, other] = [(); 2].map(|()| self.area(POINTER_SPAN, |area| area.is_writable && !area.is_private));
        let pointer = self.span(one, POINTER_SPAN);
        if !self.random.one_in(4) {
            return pointer;
        }
        let (other, (condition, _)) = (self.span(other, POINTER_SPAN), self.bounded_integer(2));
        self.builder.select(condition, pointer, other)
    }

    pub fn pointer_assignment(&mut self) {
        if let Some(&local) = self.random.choice(&self.pointers) {
            let pointer = self.pointer();
            self.set(local, pointer);
        }
    }

    /// Pointers into different objects have no order, but they do differ.
    pub fn pointer_comparison(&mut self) -> Value {
        if self.random.bool() {
            let area = self.area(2, |area| !area.is_private);
            let (left, right) = (self.span(area, 1), self.span(area, 1));
            let condition = self.random.pick(IntCondition::ALL).unsigned();
            return self.builder.icmp(condition, left, right);
        }
        let left = self.pointer();
        let right = if self.random.one_in(4) { self.builder.iconst(Type::Ptr, 0) } else { self.pointer() };
        self.builder.icmp(self.random.pick(&[IntCondition::Eq, IntCondition::Ne]), left, right)
    }

    /// Mixes a few of an area's bytes into the sum.
    pub fn observe_some_of(&mut self, area: Area) {
        let ty = INTEGERS[area.size.min(8).ilog2() as usize];
        let (address, access) = self.access(area, ty);
        let value = self.builder.load(ty, address, access);
        self.observe(value);
    }
}
