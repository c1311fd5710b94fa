//! Checks that never fail, and accesses and divisions that are marked as trapping.

use super::Choose;
use super::body::Body;
use tinsmith::{Access, IntCondition, Opcode, TrapCode, Type};

impl Body<'_> {
    /// A `trap_if` that is not taken. What follows may use its operand, of which the optimizer then knows more.
    pub fn check(&mut self) {
        let (ty, address) = (self.integer_type(), self.builder.symbol_addr(self.program.zero, 0));
        let hidden = Access { volatile: self.random.bool(), ..Access::default() };
        let zero = self.builder.load(Type::I32, address, hidden);
        let (zero, leaf, mask) = (self.convert(zero, ty), self.leaf(ty), self.random.pick(&[0, 1, 7, 63]));
        let small = self.with_constant(Opcode::And, leaf, mask);
        let small = self.builder.iadd(small, zero);
        let limit = mask + self.random.u64(1..3);
        let limit = self.constant_of(ty, limit);
        let fails = match self.random.u8(..4) {
            0 => {
                let other = self.comparison(1);
                let never = self.convert(zero, self.builder.type_of(other));
                self.builder.and(other, never)
            }
            _ => {
                use IntCondition::{Eq, Sge, Sgt, Uge, Ugt};
                self.builder.icmp(self.random.pick(&[Eq, Sge, Sgt, Uge, Ugt]), small, limit)
            }
        };
        let code = self.random.pick(&[TrapCode::Unreachable, TrapCode::Misaligned, TrapCode::User(9)]);
        self.builder.trap_if(fails, code);
        self.values.push(small);
    }

    /// A marked load that is unused, is an operand, or is changed and stored back.
    pub fn trapping_access(&mut self) {
        let ty = self.integer_type();
        let (other, area) = (self.leaf(ty), self.area(ty.bytes(), |area| area.is_writable));
        let ((address, access), code) = (self.access(area, ty), TrapCode::OutOfBounds);
        let loaded = self.builder.load_trapping(ty, address, access, code);
        let result = match self.random.u8(..6) {
            0 => return,
            1 => self.builder.icmp_slt(loaded, other),
            2 => {
                let to = self.integer_type();
                self.convert(loaded, to)
            }
            3 => {
                let op = self.random.pick(&[Opcode::Sdiv, Opcode::Udiv, Opcode::Srem, Opcode::Urem]);
                let divisor = self.divisor(op, loaded, other);
                match op {
                    Opcode::Sdiv => self.builder.sdiv_trapping(loaded, divisor),
                    Opcode::Udiv => self.builder.udiv_trapping(loaded, divisor),
                    Opcode::Srem => self.builder.srem_trapping(loaded, divisor),
                    _ => self.builder.urem_trapping(loaded, divisor),
                }
            }
            _ => {
                let op = self.random.pick(&[Opcode::Iadd, Opcode::Isub, Opcode::Xor, Opcode::Imul]);
                let changed = self.builder.operation(op, None, &[loaded, other]);
                return self.builder.store_trapping(address, access, changed, code);
            }
        };
        self.observe(result);
    }
}
