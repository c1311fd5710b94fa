//! What a target provides, and the settings that it obeys.

mod macros;

pub use macros::prelude;

use crate::abi::Convention;
use crate::body::Operand;
use crate::emit::{Encoder, Printer};
use crate::frame::{Frame, FrameObject};
use crate::literals::Literals;
use crate::output::{Description, Unwind};
use crate::peephole::Pattern;
use crate::select::{Constant, Selector};
use crate::stream::{Label, Stream};
use crate::{Register, RegisterSet, Unit};
use tinsmith_ir::{Declarations, Editor, Function, Node, Opcode, Signature, Type, Value, VectorSupport};

/// A dialect of x86 assembly. Other targets have only one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Syntax {
    /// `movl %esi, 4(%rdi)`
    #[default]
    Att,
    /// `mov DWORD PTR [rdi+4], esi`
    Intel,
}

/// The optional instructions that the code may use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cpu {
    /// x86's SSSE3, with `pshufb`.
    pub ssse3: bool,
    /// x86's SSE4.1, with `roundsd` and `pinsrd`. It needs SSSE3.
    pub sse41: bool,
    /// x86's SSE4.2, with `pcmpgtq`. It needs SSE4.1.
    pub sse42: bool,
    /// x86's `popcnt`.
    pub popcnt: bool,
    /// x86's `lzcnt`.
    pub lzcnt: bool,
    /// x86's first set of bit manipulations.
    pub bmi1: bool,
    /// x86's second set of bit manipulations.
    pub bmi2: bool,
    /// x86's 256-bit vectors. They need SSE4.2.
    pub avx2: bool,
    /// x86's fused multiply-add.
    pub fma: bool,
}

/// How code is generated.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// Whether to spend time on better code.
    pub optimize: bool,
    /// Whether a call whose results are only returned may be made as a jump.
    pub sibling_calls: bool,
    /// Whether registers are planned by graph coloring.
    pub coloring: bool,
    /// Whether the code may go into a shared object.
    pub pic: bool,
    /// Whether functions that call may use the frame pointer as any other register.
    pub omit_frame_pointer: bool,
    /// Whether to check the register allocation symbolically too.
    pub verify: bool,
    /// How many registers of each class the allocator gets. For tests.
    pub register_limit: Option<u8>,
    /// The optional instructions.
    pub cpu: Cpu,
    /// Whether a float multiplication and an addition may be fused.
    pub fp_contract: bool,
    /// The dialect of assembly text.
    pub syntax: Syntax,
}

/// An instruction set with its calling convention. The items are in the order of their use.
///
/// [`methods_from_files!`](crate::methods_from_files) writes most of an implementation.
pub trait Target: Sized + 'static {
    /// A machine instruction. Its register fields are filled in after allocation.
    type Inst: Copy + PartialEq + Send;

    /// What object files need to know.
    const DESCRIPTION: Description;
    /// The registers that the allocator may use, with the frame pointer.
    const ALLOCATABLE: RegisterSet;
    /// The registers that calls preserve.
    const PRESERVED: RegisterSet;
    /// The frame pointer.
    const FRAME_POINTER: Register;
    /// The alignment of hot loops, as a logarithm, or 0 for none.
    const LOOP_ALIGNMENT: u8;
    /// The length from which it selects a `fill`, and a `move` between spans that do not overlap.
    const SHORTEST_SELECTED_SPAN: Option<u64> = None;
    /// Whether GNU as makes a branch of any distance reach. If not, the printer is told the encoder's choice.
    const ASSEMBLER_RELAXES: bool;
    /// Whether one instruction gives both halves of a product.
    const MULTIPLIES_WIDE: bool = false;
    /// The peephole patterns. Those for one opcode are tried in this order.
    const PATTERNS: &'static [Pattern<Self::Inst>];

    /// Where the arguments and results of a signature travel.
    fn classify(signature: &Signature, declarations: &Declarations) -> Convention;

    /// Whether it selects an opcode on scalars that [has an expansion](tinsmith_expand::scalars::expand).
    fn has(op: Opcode, cpu: Cpu) -> bool;
    /// Whether it selects this `atomic_rmw` or `atomic_cas`. Every target has the latter for 32 and 64 bits.
    fn has_atomic(_node: Node) -> bool {
        true
    }
    /// Expands an instruction that only this target lacks, and returns the value that replaces it.
    fn legalize(editor: &mut Editor<'_>, node: Node) -> Option<Value>;

    /// Its vector registers, and what each operation on them costs.
    fn vector_support(_cpu: Cpu) -> VectorSupport {
        VectorSupport::NONE
    }
    /// Picks how an operation on vectors that fit its registers is expanded: see [`legalize`](tinsmith_expand::vectors::legalize).
    fn legalize_vector(_editor: &mut Editor<'_>, _inst: Value, _cpu: Cpu) -> Option<Value> {
        None
    }

    /// The value whose register also holds this one, which then needs no instruction.
    fn same_register(function: &Function, value: Value) -> Option<Value>;
    /// An instruction that gives no code. It defines the parameters.
    fn nothing() -> Self::Inst;
    /// Emits the instructions for one of the IR's. It is never a `jump`. A branch comes last in its block.
    fn select(selector: &mut Selector<'_, Self>, inst: Value);

    /// Fills in the field of an instruction that an operand named.
    fn set_operand(inst: &mut Self::Inst, field: u8, operand: Operand);
    /// Copies a register to another of its class.
    fn copy(to: Register, from: Register) -> Self::Inst;
    /// Stores all of a register in the frame.
    fn spill(to: FrameObject, from: Register) -> Self::Inst;
    /// Loads all of a register from the frame.
    fn reload(to: Register, from: FrameObject) -> Self::Inst;
    /// Copies, stores or loads a vector of this size.
    fn move_vector(_to: Operand, _from: Operand, _bytes: u32) -> Self::Inst {
        unreachable!("legalization leaves no vector on a target without registers for one")
    }
    /// The largest offset that [`Self::load_again`] takes.
    const LARGEST_LOAD_OFFSET: i32;
    /// Loads a scalar as a selected `load` does. The offset is a multiple of its size, and not negative.
    fn load_again(to: Register, ty: Type, address: Register, offset: i32) -> Self::Inst;
    /// Puts a constant in a register, leaving the condition flags alone.
    fn materialize(to: Register, constant: Constant, unit: &Unit<'_>, literals: &mut Literals) -> Self::Inst;
    /// The number by which [`Self::PATTERNS`] name the kind of an instruction.
    fn opcode(inst: &Self::Inst) -> u16;

    /// Sets up the frame, with the unwinding rules for each step.
    fn prologue(stream: &mut Stream<Self>, frame: &Frame);
    /// Takes the frame down, with the unwinding rules for each step.
    fn epilogue(stream: &mut Stream<Self>, frame: &Frame);
    /// The unwinding rules between prologue and epilogue.
    fn frame_rules(frame: &Frame, add: impl FnMut(Unwind));

    /// The distance of something in the frame from the canonical frame address.
    fn frame_offset(frame: &Frame, object: FrameObject) -> i32;
    /// The number by which debug information names a register.
    fn dwarf_number(register: Register) -> u8;

    /// Appends an instruction, with pseudo-instructions expanded and frame addresses resolved.
    fn expand(stream: &mut Stream<Self>, inst: Self::Inst, frame: &Frame);
    /// The instruction that raises a signal.
    fn trap() -> Self::Inst;
    /// Appends a conditional branch, or its opposite.
    fn branch(stream: &mut Stream<Self>, inst: Self::Inst, negate: bool, to: Label);
    /// Appends an unconditional branch.
    fn jump(stream: &mut Stream<Self>, to: Label);

    /// Encodes an instruction that is not a branch to a label.
    fn encode(inst: &Self::Inst, encoder: &mut Encoder);
    /// The bytes that a branch needs to reach `distance` bytes from its own start.
    fn branch_size(inst: &Self::Inst, distance: i64) -> u8;
    /// Encodes a branch in exactly `size` bytes, which is at least what [`Self::branch_size`] asks for.
    fn encode_branch(inst: &Self::Inst, distance: i64, size: u8, code: &mut Vec<u8>);
    /// Encodes this many bytes of instructions that do nothing.
    fn encode_padding(size: u8, code: &mut Vec<u8>);

    /// The directives that enter and leave the chosen syntax.
    fn syntax_directives(_syntax: Syntax) -> [&'static str; 2] {
        ["", ""]
    }
    /// Prints an instruction as whole lines. A branch comes with its label.
    fn print(inst: &Self::Inst, label: Option<Label>, printer: &mut Printer<'_>);
}
