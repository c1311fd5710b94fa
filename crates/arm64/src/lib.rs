//! The AArch64 target, with the AAPCS64 calling convention.
//!
//! An `i8`, `i16` or `i32` sits in the low bits of a register, and the bits above it are unspecified. The condition
//! flags live only from a comparison to the instructions that directly follow it. `x16` and `x17` are never allocated:
//! they carry the offsets and constants that an instruction has no room for.

mod abi;
mod atomic_loops;
mod encode;
mod expand;
mod frame;
mod immediates;
mod instructions;
mod legalize;
mod moves;
mod peephole;
mod print;
mod registers;
mod select;
#[cfg(test)]
mod tests;
mod vector_support;

use instructions::Inst;
use tinsmith_ir::{Declarations, Editor, Function, Node, Opcode, Signature, Type, Value, VectorSupport};
use tinsmith_machine::abi::Convention;
use tinsmith_machine::body::Operand;
use tinsmith_machine::emit::{Encoder, Printer};
use tinsmith_machine::frame::{Frame, FrameObject};
use tinsmith_machine::literals::Literals;
use tinsmith_machine::output::{Architecture, Description, Unwind};
use tinsmith_machine::peephole::Pattern;
use tinsmith_machine::select::{Constant, Selector};
use tinsmith_machine::stream::{Label, Stream};
use tinsmith_machine::{Cpu, Register, RegisterSet, Target, Unit, upper_bits};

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
    const PATTERNS: &'static [Pattern<Inst>] = peephole::PATTERNS;

    fn classify(signature: &Signature, declarations: &Declarations) -> Convention {
        abi::classify(signature, declarations)
    }

    fn has(op: Opcode, _cpu: Cpu) -> bool {
        match op {
            Opcode::Clz | Opcode::Ctz | Opcode::Popcnt | Opcode::IaddCarry | Opcode::IsubBorrow => true,
            Opcode::Fma | Opcode::Floor | Opcode::Ceil | Opcode::Ftrunc | Opcode::Nearest => true,
            Opcode::FloatToSintSat | Opcode::FloatToUintSat => true,
            _ => op.tested().is_some_and(|arithmetic| arithmetic != Opcode::Imul),
        }
    }

    #[inline]
    fn legalize(editor: &mut Editor<'_>, node: Node) -> Option<Value> {
        legalize::expand(editor, node)
    }

    fn vector_support(_cpu: Cpu) -> VectorSupport {
        vector_support::NEON
    }

    fn legalize_vector(editor: &mut Editor<'_>, inst: Value, _cpu: Cpu) -> Option<Value> {
        vector_support::expand(editor, inst)
    }

    #[inline]
    fn same_register(function: &Function, value: Value) -> Option<Value> {
        upper_bits::same_register(function, value)
    }

    fn select_entry(selector: &mut Selector<'_, Self>) {
        select::entry(selector);
    }

    fn select(selector: &mut Selector<'_, Self>, inst: Value) {
        select::instruction(selector, inst);
    }

    #[inline]
    fn set_operand(inst: &mut Inst, field: u8, operand: Operand) {
        inst.set_operand(field, operand);
    }

    fn copy(to: Register, from: Register) -> Inst {
        moves::copy(to, from)
    }

    fn spill(to: FrameObject, from: Register) -> Inst {
        moves::spill(to, from)
    }

    fn reload(to: Register, from: FrameObject) -> Inst {
        moves::reload(to, from)
    }

    fn move_vector(to: Operand, from: Operand, _bytes: u32) -> Inst {
        moves::move_vector(to, from)
    }

    const LARGEST_LOAD_OFFSET: i32 = 0xfff;

    fn load_again(to: Register, ty: Type, address: Register, offset: i32) -> Inst {
        moves::load_again(to, ty, address, offset)
    }

    fn materialize(to: Register, constant: Constant, unit: &Unit<'_>, literals: &mut Literals) -> Inst {
        moves::materialize(to, constant, unit, literals)
    }

    #[inline]
    fn opcode(inst: &Inst) -> u16 {
        inst.op as u16
    }

    fn prologue(stream: &mut Stream<Self>, frame: &Frame) {
        frame::prologue(stream, frame);
    }

    fn epilogue(stream: &mut Stream<Self>, frame: &Frame) {
        frame::epilogue(stream, frame);
    }

    fn frame_offset(frame: &Frame, object: FrameObject) -> i32 {
        frame::offset(frame, object)
    }

    fn dwarf_number(register: Register) -> u8 {
        registers::dwarf_number(register)
    }

    fn frame_rules(frame: &Frame, add: impl FnMut(Unwind)) {
        frame::rules(frame, add);
    }

    #[inline]
    fn expand(stream: &mut Stream<Self>, inst: Inst, frame: &Frame) {
        expand::instruction(stream, inst, frame);
    }

    fn trap() -> Inst {
        Inst::plain(instructions::Op::Brk)
    }

    fn branch(stream: &mut Stream<Self>, inst: Inst, negate: bool, to: Label) {
        expand::branch(stream, if negate { inst.negated() } else { inst }, to);
    }

    fn jump(stream: &mut Stream<Self>, to: Label) {
        expand::jump(stream, to);
    }

    #[inline]
    fn encode(inst: &Inst, encoder: &mut Encoder) {
        encode::instruction(inst, encoder);
    }

    #[inline]
    fn branch_size(inst: &Inst, distance: i64) -> u8 {
        encode::branch_size(inst, distance)
    }

    fn encode_branch(inst: &Inst, distance: i64, size: u8, code: &mut Vec<u8>) {
        encode::branch(inst, distance, size, code);
    }

    fn encode_padding(size: u8, code: &mut Vec<u8>) {
        encode::padding(size, code);
    }

    fn print(inst: &Inst, label: Option<Label>, printer: &mut Printer<'_>) {
        print::instruction(inst, label, printer);
    }
}
