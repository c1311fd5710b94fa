//! The AArch64 target, with the AAPCS64 calling convention.
//!
//! An `i8`, `i16` or `i32` sits in the low bits of a register, and the bits above it are unspecified. The condition
//! flags live only from a comparison to the instructions that directly follow it. `x16` and `x17` are never allocated:
//! they carry the offsets and constants that an instruction has no room for.

mod abi;
mod atomic_loops;
mod encode;
mod frame;
mod immediates;
mod instructions;
mod legalize;
mod moves;
mod peephole;
mod print;
mod pseudo;
mod registers;
mod select;
#[cfg(test)]
mod tests;
mod vector_support;

use instructions::{Inst, Op};
use tinsmith_machine::prelude::*;
use tinsmith_machine::upper_bits;

/// The target.
pub struct Arm64;

impl Target for Arm64 {
    type Inst = Inst;

    const DESCRIPTION: Description = Description {
        architecture: Architecture::Arm64,
        function_alignment: 4,
        padding: 0,
        return_address: registers::DWARF_RETURN_ADDRESS,
        unwind_at_entry: &frame::UNWIND_AT_ENTRY,
    };
    const ALLOCATABLE: RegisterSet = registers::ALLOCATABLE;
    const PRESERVED: RegisterSet = registers::PRESERVED;
    const FRAME_POINTER: Register = registers::FRAME_POINTER;
    const LOOP_ALIGNMENT: u8 = 0;
    const ASSEMBLER_RELAXES: bool = false;
    const LARGEST_LOAD_OFFSET: i32 = 0xfff;
    const PATTERNS: &'static [Pattern<Inst>] = peephole::PATTERNS;

    tinsmith_machine::methods_from_files!();

    fn vector_support(_cpu: Cpu) -> VectorSupport {
        vector_support::NEON
    }

    fn legalize_vector(editor: &mut Editor<'_>, inst: Value, _cpu: Cpu) -> Option<Value> {
        vector_support::expand(editor, inst)
    }

    fn move_vector(to: Operand, from: Operand, _bytes: u32) -> Inst {
        moves::move_vector(to, from)
    }

    fn trap() -> Inst {
        Inst::plain(Op::Brk)
    }

    fn branch(stream: &mut Stream<Self>, inst: Inst, negate: bool, to: Label) {
        pseudo::branch(stream, if negate { inst.negated() } else { inst }, to);
    }
}
