//! The RISC-V target: RV64GC, with the LP64D calling convention.
//!
//! An `i32` fills its register with its sign, as the `*w` instructions leave it and as comparisons and calls need it.
//! An `i8` or an `i16` sits in the low bits, and the bits above it are unspecified.
//!
//! RV64GC has no vector registers and no instructions for bit fields, so the files for those are absent.

mod abi;
mod atomic_loops;
mod encode;
mod frame;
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
mod upper_bits;

use instructions::{Inst, Op};
use tinsmith_machine::prelude::*;

/// The target.
pub struct Rv64;

impl Target for Rv64 {
    type Inst = Inst;

    const DESCRIPTION: Description = Description {
        architecture: Architecture::Rv64,
        function_alignment: 2,
        padding: 0,
        return_address: registers::DWARF_RETURN_ADDRESS,
        unwind_at_entry: &frame::UNWIND_AT_ENTRY,
    };
    const ALLOCATABLE: RegisterSet = registers::ALLOCATABLE;
    const PRESERVED: RegisterSet = registers::PRESERVED;
    const FRAME_POINTER: Register = registers::S0;
    const LOOP_ALIGNMENT: u8 = 0;
    const ASSEMBLER_RELAXES: bool = false;
    const LARGEST_LOAD_OFFSET: i32 = 0x7ff;
    const PATTERNS: &'static [Pattern<Inst>] = peephole::PATTERNS;

    tinsmith_machine::methods_from_files!();

    fn has_atomic(node: Node) -> bool {
        node.ty.bytes() >= 4 && node.atomic_update() != tinsmith_ir::AtomicUpdate::Nand
    }

    fn trap() -> Inst {
        Inst::plain(Op::Unimp)
    }

    fn branch(stream: &mut Stream<Self>, inst: Inst, negate: bool, to: Label) {
        let condition = if negate { inst.condition.negated() } else { inst.condition };
        pseudo::branch(stream, condition, [inst.rs1, inst.rs2], to);
    }

    fn syntax_directives(_syntax: Syntax) -> [&'static str; 2] {
        print::DIRECTIVES
    }
}
