//! Which bits of a result can be one, given those of its operands.

use super::Rewriter;
use tinsmith_ir::{Node, Opcode};

#[inline]
pub fn possible_bits(rewriter: &Rewriter<'_>, node: Node) -> u64 {
    let (first, second) = (|| rewriter.possible_bits(node.first()), || rewriter.possible_bits(node.second()));
    let count = || rewriter.as_int(node.second()).map(|count| count as u32 % node.ty.bits());
    let bits = match node.op {
        Opcode::Icmp | Opcode::Fcmp => 1,
        op if op.tested().is_some() => 1,
        Opcode::And => first() & second(),
        Opcode::Or | Opcode::Xor => first() | second(),
        Opcode::Select if node.ty.is_int() => second() | rewriter.possible_bits(node.third()),
        Opcode::Zext | Opcode::Trunc => first(),
        Opcode::Sext => rewriter.ty(node.first()).signed(first()) as u64,
        Opcode::Shl => count().map_or_else(|| from_bit(first().trailing_zeros()), |count| first() << count),
        Opcode::Ushr => count().map_or_else(|| up_to(first()), |count| first() >> count),
        Opcode::Sshr => count().map_or(u64::MAX, |count| (node.ty.signed(first()) >> count) as u64),
        Opcode::Iadd => up_to(first().saturating_add(second())) & from_bit((first() | second()).trailing_zeros()),
        Opcode::Isub => from_bit((first() | second()).trailing_zeros()),
        Opcode::Imul => {
            up_to(first().saturating_mul(second())) & from_bit(first().trailing_zeros() + second().trailing_zeros())
        }
        Opcode::Clz | Opcode::Ctz | Opcode::Popcnt => up_to(node.ty.bits().into()),
        Opcode::Udiv => up_to(first()),
        Opcode::Urem => up_to(first().min(second())),
        _ => u64::MAX,
    };
    bits & node.ty.mask()
}

/// The bits of all numbers up to this one.
#[inline]
fn up_to(highest: u64) -> u64 {
    u64::MAX.unbounded_shr(highest.leading_zeros())
}

#[inline]
fn from_bit(lowest: u32) -> u64 {
    u64::MAX.unbounded_shl(lowest)
}
