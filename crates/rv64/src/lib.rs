//! The RISC-V target: RV64GC, with the LP64D calling convention.
//!
//! An `i32` fills its register with its sign, as the `*w` instructions leave it and as comparisons and calls need it.
//! An `i8` or an `i16` sits in the low bits, and the bits above it are unspecified.
//!
//! RV64GC has no vector registers and no instructions for bit fields, so the files for those are absent.

mod abi;
mod atomic_loops;
mod encode;
mod expand;
mod frame;
mod instructions;
mod legalize;
mod moves;
mod peephole;
mod print;
mod registers;
mod select;
#[cfg(test)]
mod tests;

use instructions::Inst;
use tinsmith_ir::{Declarations, Editor, Function, Node, Opcode, Signature, Type, Value};
use tinsmith_machine::abi::Convention;
use tinsmith_machine::body::Operand;
use tinsmith_machine::emit::{Encoder, Printer};
use tinsmith_machine::frame::{Frame, FrameObject};
use tinsmith_machine::literals::Literals;
use tinsmith_machine::output::{Architecture, Description, Unwind};
use tinsmith_machine::peephole::Pattern;
use tinsmith_machine::select::{Constant, Selector};
use tinsmith_machine::stream::{Label, Stream};
use tinsmith_machine::{Cpu, Register, RegisterSet, Syntax, Target, Unit};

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
    const PATTERNS: &'static [Pattern<Inst>] = peephole::PATTERNS;

    fn classify(signature: &Signature, declarations: &Declarations) -> Convention {
        abi::classify(signature, declarations)
    }

    fn has(op: Opcode, _cpu: Cpu) -> bool {
        matches!(op, Opcode::Fma | Opcode::FloatToSintSat | Opcode::FloatToUintSat)
    }

    fn has_atomic(node: Node) -> bool {
        node.ty.bytes() >= 4 && node.atomic_update() != tinsmith_ir::AtomicUpdate::Nand
    }

    #[inline]
    fn legalize(editor: &mut Editor<'_>, node: Node) -> Option<Value> {
        legalize::expand(editor, node)
    }

    #[inline]
    fn same_register(function: &Function, value: Value) -> Option<Value> {
        select::same_register(function, value)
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

    const LARGEST_LOAD_OFFSET: i32 = 0x7ff;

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
        Inst::plain(instructions::Op::Unimp)
    }

    fn branch(stream: &mut Stream<Self>, inst: Inst, negate: bool, to: Label) {
        let condition = if negate { inst.condition.negated() } else { inst.condition };
        expand::branch(stream, condition, [inst.rs1, inst.rs2], to);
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

    fn syntax_directives(_syntax: Syntax) -> [&'static str; 2] {
        print::DIRECTIVES
    }

    fn print(inst: &Inst, label: Option<Label>, printer: &mut Printer<'_>) {
        print::instruction(inst, label, printer);
    }
}
