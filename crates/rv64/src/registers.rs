//! The registers, their roles in the calling convention, and their names.
//!
//! The allocator likes low numbers, and most compressed instructions reach only `x8` to `x15` and `f8` to `f15`. So a
//! [`Register`]'s own number counts from those, and [`number`] gives the hardware's.

use tinsmith_machine::{Class, Register, RegisterSet};

const FIRST_COMPRESSED: u8 = 8;

pub const fn x(number: u8) -> Register {
    Register::int(number.wrapping_sub(FIRST_COMPRESSED) % 32)
}

pub const fn f(number: u8) -> Register {
    Register::float(number.wrapping_sub(FIRST_COMPRESSED) % 32)
}

pub const ZERO: Register = x(0);
pub const RA: Register = x(1);
pub const SP: Register = x(2);
pub const TP: Register = x(4);
/// `t0` holds what does not fit an instruction, once the allocator is done. As the other link register, it would
/// mislead the return predictor if it held a callee.
pub const SCRATCH: Register = x(5);
pub const T1: Register = x(6);
pub const T2: Register = x(7);
pub const S0: Register = x(8);
pub const A0: Register = x(10);
pub const T3: Register = x(28);
pub const T5: Register = x(30);

pub const ALLOCATABLE: RegisterSet =
    RegisterSet::range(S0, x(31)).union(RegisterSet::of(&[T1, T2])).union(Class::Float.registers());
pub const PRESERVED: RegisterSet = RegisterSet::of(&[S0, x(9), f(8), f(9)])
    .union(RegisterSet::range(x(18), x(27)))
    .union(RegisterSet::range(f(18), f(27)));

pub const INT_ARGUMENTS: [Register; 8] = [x(10), x(11), x(12), x(13), x(14), x(15), x(16), x(17)];
pub const FLOAT_ARGUMENTS: [Register; 8] = [f(10), f(11), f(12), f(13), f(14), f(15), f(16), f(17)];
pub const INT_RESULTS: [Register; 2] = [x(10), x(11)];
pub const FLOAT_RESULTS: [Register; 2] = [f(10), f(11)];

pub const DWARF_RETURN_ADDRESS: u8 = dwarf_number(RA);

/// The hardware's number for a register, within its bank.
#[inline]
pub const fn number(register: Register) -> u8 {
    (register.number() + FIRST_COMPRESSED) % 32
}

/// The number in the three-bit fields of compressed instructions, if it has one.
#[inline]
pub fn compressed_number(register: Register) -> Option<u32> {
    (register.number() < 8).then_some(register.number().into())
}

pub const fn dwarf_number(register: Register) -> u8 {
    number(register) + 32 * register.class() as u8
}

#[rustfmt::skip]
const NAMES: [&str; 64] = [
    "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4", "a5",
    "a6", "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6",
    "ft0", "ft1", "ft2", "ft3", "ft4", "ft5", "ft6", "ft7", "fs0", "fs1", "fa0", "fa1", "fa2", "fa3", "fa4", "fa5",
    "fa6", "fa7", "fs2", "fs3", "fs4", "fs5", "fs6", "fs7", "fs8", "fs9", "fs10", "fs11", "ft8", "ft9", "ft10", "ft11",
];

pub fn name(register: Register) -> &'static str {
    NAMES[usize::from(dwarf_number(register))]
}
