//! The x86-64 target, with the System V calling convention.
//!
//! An `i8`, `i16` or `i32` sits in the low bits of a register, and the bits above it are unspecified. The condition
//! flags live only from a comparison to the instructions that directly follow it.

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
mod vector_support;

use instructions::{Inst, Op};
use tinsmith_machine::prelude::*;
use tinsmith_machine::upper_bits;

/// The target.
pub struct X64;

impl Target for X64 {
    type Inst = Inst;

    const DESCRIPTION: Description = Description {
        architecture: Architecture::X64,
        function_alignment: 16,
        padding: 0xcc,
        return_address: registers::DWARF_RETURN_ADDRESS,
        unwind_at_entry: &frame::UNWIND_AT_ENTRY,
    };
    const ALLOCATABLE: RegisterSet = registers::ALLOCATABLE;
    const PRESERVED: RegisterSet = registers::PRESERVED;
    const FRAME_POINTER: Register = registers::RBP;
    const LOOP_ALIGNMENT: u8 = 4;
    const SHORTEST_SELECTED_SPAN: Option<u64> = Some(1024);
    const ASSEMBLER_RELAXES: bool = true;
    const MULTIPLIES_WIDE: bool = true;
    const LARGEST_LOAD_OFFSET: i32 = i32::MAX;
    const PATTERNS: &'static [Pattern<Inst>] = peephole::PATTERNS;

    tinsmith_machine::methods_from_files!();

    fn vector_support(cpu: Cpu) -> VectorSupport {
        vector_support::of(cpu)
    }

    fn legalize_vector(editor: &mut Editor<'_>, inst: Value, cpu: Cpu) -> Option<Value> {
        vector_support::expand(editor, inst, cpu)
    }

    fn move_vector(to: Operand, from: Operand, bytes: u32) -> Inst {
        moves::move_vector(to, from, bytes)
    }

    fn trap() -> Inst {
        Inst::plain(Op::Ud2)
    }

    fn branch(stream: &mut Stream<Self>, inst: Inst, negate: bool, to: Label) {
        pseudo::branch(stream, if negate { inst.condition.negated() } else { inst.condition }, to);
    }

    fn syntax_directives(syntax: Syntax) -> [&'static str; 2] {
        print::syntax_directives(syntax)
    }
}
