//! The registers, their roles in the calling convention, and their names.

use crate::instructions::Size;
use tinsmith_machine::{Class, Register, RegisterSet};

pub const fn x(number: u8) -> Register {
    Register::int(number)
}

pub const fn v(number: u8) -> Register {
    Register::float(number)
}

/// Holds the address of the buffer for results that do not fit in registers.
pub const RESULT_BUFFER: Register = x(8);
/// Where QBE passes `env`.
pub const ENVIRONMENT: Register = x(9);
pub const SIBLING_CALLEE: Register = x(10);
pub const SCRATCH: Register = x(16);
pub const SECOND_SCRATCH: Register = x(17);
pub const FRAME_POINTER: Register = x(29);
pub const LINK: Register = x(30);
/// The last number stands for one of these two, by the instruction and the operand.
pub const SP: Register = x(31);
pub const ZERO: Register = x(31);

/// `x18` is left to the platform.
pub const ALLOCATABLE: RegisterSet = RegisterSet::range(x(0), x(15)).union(PRESERVED).union(Class::Float.registers());
/// Of a float register, only the low 64 bits are preserved.
pub const PRESERVED: RegisterSet = RegisterSet::range(x(19), x(29)).union(RegisterSet::range(v(8), v(15)));

/// Results travel in the same registers.
pub const INT_ARGUMENTS: [Register; 8] = [x(0), x(1), x(2), x(3), x(4), x(5), x(6), x(7)];
pub const FLOAT_ARGUMENTS: [Register; 8] = [v(0), v(1), v(2), v(3), v(4), v(5), v(6), v(7)];

pub const DWARF_RETURN_ADDRESS: u8 = dwarf_number(LINK);

pub const fn dwarf_number(register: Register) -> u8 {
    match register.class() {
        Class::Int => register.number(),
        Class::Float => 64 + register.number(),
    }
}

/// The letter before the number, in the name of the part of a register that has this size.
pub fn name(register: Register, size: Size) -> &'static str {
    [["w", "x", "x"], ["s", "d", "q"]][register.class() as usize][size as usize]
}
