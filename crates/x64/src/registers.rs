//! The registers, their roles in the calling convention, and their names.

use crate::instructions::Size;
use tinsmith_machine::{Class, Register, RegisterSet};

pub const RAX: Register = Register::int(0);
pub const RCX: Register = Register::int(1);
pub const RDX: Register = Register::int(2);
pub const RBX: Register = Register::int(3);
pub const RSP: Register = Register::int(4);
pub const RBP: Register = Register::int(5);
pub const RSI: Register = Register::int(6);
pub const RDI: Register = Register::int(7);
pub const R8: Register = Register::int(8);
pub const R9: Register = Register::int(9);
pub const R10: Register = Register::int(10);
pub const R11: Register = Register::int(11);
pub const R12: Register = Register::int(12);
pub const R15: Register = Register::int(15);

pub const fn xmm(number: u8) -> Register {
    Register::float(number)
}

pub const ALLOCATABLE: RegisterSet =
    RegisterSet::range(RAX, R15).without(RegisterSet::of(&[RSP])).union(RegisterSet::range(xmm(0), xmm(15)));
pub const PRESERVED: RegisterSet = RegisterSet::of(&[RBX, RBP]).union(RegisterSet::range(R12, R15));

pub const INT_ARGUMENTS: [Register; 6] = [RDI, RSI, RDX, RCX, R8, R9];
pub const FLOAT_ARGUMENTS: [Register; 8] = [xmm(0), xmm(1), xmm(2), xmm(3), xmm(4), xmm(5), xmm(6), xmm(7)];
pub const INT_RESULTS: [Register; 2] = [RAX, RDX];
pub const FLOAT_RESULTS: [Register; 2] = [xmm(0), xmm(1)];

pub const DWARF_RETURN_ADDRESS: u8 = 16;

/// DWARF numbers the first eight integer registers in another order than the hardware does.
pub const fn dwarf_number(register: Register) -> u8 {
    match (register.class(), register.number()) {
        (Class::Int, number @ 0..8) => [0, 2, 1, 3, 7, 6, 4, 5][number as usize],
        (Class::Int, number) => number,
        (Class::Float, number) => DWARF_RETURN_ADDRESS + 1 + number,
    }
}

#[rustfmt::skip]
const NAMES: [[&str; 16]; 6] = [
    ["al", "cl", "dl", "bl", "spl", "bpl", "sil", "dil", "r8b", "r9b", "r10b", "r11b", "r12b", "r13b", "r14b", "r15b"],
    ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di", "r8w", "r9w", "r10w", "r11w", "r12w", "r13w", "r14w", "r15w"],
    ["eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi", "r8d", "r9d", "r10d", "r11d", "r12d", "r13d", "r14d", "r15d"],
    ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"],
    ["xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7",
     "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"],
    ["ymm0", "ymm1", "ymm2", "ymm3", "ymm4", "ymm5", "ymm6", "ymm7",
     "ymm8", "ymm9", "ymm10", "ymm11", "ymm12", "ymm13", "ymm14", "ymm15"],
];

/// The name of the part of a register that has this size.
pub fn name(register: Register, size: Size) -> &'static str {
    let size = if register.class() == Class::Float { size.max(Size::Vector) } else { size };
    NAMES[size as usize][usize::from(register.number())]
}
