//! What every target's crate would otherwise write alike.

/// The types that the methods of a [`Target`](crate::Target) name.
pub mod prelude {
    pub use crate::abi::Convention;
    pub use crate::body::Operand;
    pub use crate::emit::{Encoder, Printer};
    pub use crate::frame::{Frame, FrameObject};
    pub use crate::literals::Literals;
    pub use crate::output::{Architecture, Description, Unwind};
    pub use crate::peephole::Pattern;
    pub use crate::select::{Constant, Selector};
    pub use crate::stream::{Label, Stream};
    pub use crate::{Cpu, Register, RegisterSet, Syntax, Target, Unit};
    pub use tinsmith_ir::{Declarations, Editor, Function, Node, Opcode, Signature, Type, Value, VectorSupport};
}

/// The methods of [`Target`](crate::Target) that every target has in the same file, under the same name.
///
/// Needs [`prelude`](crate::prelude), the target's modules, and its `Inst` and `Op` in scope.
#[macro_export]
macro_rules! methods_from_files {
    () => {
        fn classify(signature: &Signature, declarations: &Declarations) -> Convention {
            abi::classify(signature, declarations)
        }

        #[inline]
        fn has(op: Opcode, cpu: Cpu) -> bool {
            select::has(op, cpu)
        }

        #[inline]
        fn legalize(editor: &mut Editor<'_>, node: Node) -> Option<Value> {
            legalize::expand(editor, node)
        }

        #[inline]
        fn same_register(function: &Function, value: Value) -> Option<Value> {
            upper_bits::same_register(function, value)
        }

        fn nothing() -> Inst {
            Inst::plain(Op::Nothing)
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

        fn frame_rules(frame: &Frame, add: impl FnMut(Unwind)) {
            frame::rules(frame, add);
        }

        fn frame_offset(frame: &Frame, object: FrameObject) -> i32 {
            frame::offset(frame, object)
        }

        fn dwarf_number(register: Register) -> u8 {
            registers::dwarf_number(register)
        }

        #[inline(always)]
        fn expand(stream: &mut Stream<Self>, inst: Inst, frame: &Frame) {
            pseudo::expand(stream, inst, frame);
        }

        fn jump(stream: &mut Stream<Self>, to: Label) {
            pseudo::jump(stream, to);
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
    };
}

/// Declares the `Condition` of a target with flags, from its names in the order of the encoding. After `for` stands
/// the relation between two compared integers in which it holds.
#[macro_export]
macro_rules! conditions {
    ($($condition:ident = $name:literal $(for $relation:ident)?,)*) => {
        /// A test of the flags, by its number in the encoding. Flipping the lowest bit negates it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Condition { $($condition,)* }

        impl Condition {
            pub const ALL: &[Self] = &[$(Self::$condition,)*];

            #[inline]
            pub fn of(relation: tinsmith_ir::IntCondition) -> Self {
                match relation { $($(tinsmith_ir::IntCondition::$relation => Self::$condition,)?)* }
            }

            pub fn name(self) -> &'static str {
                [$($name,)*][self as usize]
            }

            #[inline]
            pub fn negated(self) -> Self {
                Self::ALL[self as usize ^ 1]
            }
        }
    };
}
