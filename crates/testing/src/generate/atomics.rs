//! Atomic accesses, among plain ones to the same bytes.

use super::body::Body;
use super::memory::{Area, Base};
use super::{Choose, INTEGERS};
use tinsmith::{AtomicUpdate, MemoryOrder, Opcode, Type};

const SIZE: u32 = 16;

impl Body<'_> {
    /// Makes an aligned area, which later statements use too, and works on it.
    pub fn atomic_scope(&mut self) {
        let area = Area::new(Base::Slot(self.builder.create_slot(SIZE, 8)), SIZE);
        let start = self.address_in(area, 0);
        self.fill_by_stores(start, SIZE);
        self.areas.push(area);
        for _ in 0..self.random.u32(2..8) {
            match self.random.u32(..6) {
                0 => self.store(),
                1 => self.observe_some_of(area),
                _ => self.atomic_access(area),
            }
        }
        for offset in [0, 8] {
            let word = self.builder.load(Type::I64, start, offset);
            self.observe(word);
        }
    }

    fn atomic_access(&mut self, area: Area) {
        let ty = self.random.pick(&INTEGERS);
        let offset = self.random.u32(..SIZE / ty.bytes()) * ty.bytes();
        let (address, operand) = (self.address_in(area, offset as i32), self.expression(ty));
        let op = self.random.pick(&[Opcode::AtomicLoad, Opcode::AtomicStore, Opcode::AtomicCas, Opcode::Fence]);
        let op = if self.random.bool() { Opcode::AtomicRmw } else { op };
        let orders: Vec<MemoryOrder> = MemoryOrder::ALL.iter().copied().filter(|order| order.suits(op)).collect();
        let order = self.random.pick(&orders);
        let old = match op {
            Opcode::Fence => return self.builder.fence(order),
            Opcode::AtomicStore => return self.builder.atomic_store(order, address, operand),
            Opcode::AtomicLoad => self.builder.atomic_load(ty, order, address),
            Opcode::AtomicRmw => self.builder.atomic_rmw(self.random.pick(AtomicUpdate::ALL), order, address, operand),
            _ => {
                let expected = if self.random.bool() { self.builder.load(ty, address, 0) } else { self.leaf(ty) };
                self.builder.atomic_cas(order, address, expected, operand)
            }
        };
        if !self.random.one_in(3) {
            self.observe(old);
            self.values.push(old);
        }
    }
}
