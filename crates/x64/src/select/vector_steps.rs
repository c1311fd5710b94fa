//! Emits single instructions on vectors, in the two-operand SSE form or with AVX2 in the VEX form.
//!
//! An SSE memory operand has to be aligned, and no vector in memory is known to be. So only VEX forms read memory.

use super::Selector;
use super::operands::{Source, combine_apart};
use crate::instructions::{Inst, Op, Shape, Size, field};
use crate::vector_support::Level;
use tinsmith_ir::eval::Lanes;
use tinsmith_ir::{Node, Type, Value};
use tinsmith_machine::select::{Constant, IMPLICIT};
use tinsmith_machine::{Constraint, Role, Virtual};

/// Each method emits one instruction on vectors the size of `ty`, and gives the new register with its result.
pub struct Steps<'s, 'a> {
    pub selector: &'s mut Selector<'a>,
    pub ty: Type,
    pub level: Level,
    pub has_avx2: bool,
}

impl<'s, 'a> Steps<'s, 'a> {
    pub fn new(selector: &'s mut Selector<'a>, ty: Type) -> Self {
        let cpu = selector.unit.settings.cpu;
        Self { level: Level::of(cpu), has_avx2: cpu.avx2, selector, ty }
    }

    pub fn register(&mut self, value: Value) -> Virtual {
        self.selector.register(value)
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Virtual {
        self.selector.constant(Constant::Bits(ty, bits & ty.mask()))
    }

    /// A vector whose lanes differ.
    pub fn literal(&mut self, lanes: Lanes) -> Virtual {
        self.selector.lanes_constant(self.ty, lanes)
    }

    fn temporary(&mut self) -> Virtual {
        self.selector.temporary_for(self.ty)
    }

    /// An instruction that is not emitted yet.
    pub fn inst(&self, op: Op, immediate: Option<u8>) -> Inst {
        let shape = if immediate.is_some() { Shape::RegRmImmediate } else { Shape::RegRm };
        let immediate = immediate.unwrap_or(0).into();
        Inst { is_vex: self.has_avx2, immediate, ..Inst::new(op, Size::of(self.ty), shape) }
    }

    /// A value as the last input of an instruction.
    pub fn source(&mut self, value: Value) -> Source {
        match self.has_avx2 {
            true => Source::of(self.selector, value, Size::of(self.ty)),
            false => Source::Register(self.register(value)),
        }
    }

    /// `op` on the two operands of a node, with a load on the side where it can be folded.
    pub fn of_node(&mut self, op: Op, node: Node) -> Virtual {
        let (mut left, mut right, is_commutative) = (node.first(), node.second(), node.op.row().commutative);
        if is_commutative && self.selector.foldable_load(left).is_some() {
            (left, right) = (right, left);
        }
        let (left, right) = (self.register(left), self.source(right));
        self.combine(self.inst(op, None), left, right, is_commutative)
    }

    pub fn binary(&mut self, op: Op, left: Virtual, right: Virtual) -> Virtual {
        let is_commutative = matches!(op, Op::Pand | Op::Por | Op::Pxor | Op::Paddq | Op::Pmuludq);
        self.combine(self.inst(op, None), left, Source::Register(right), is_commutative)
    }

    pub fn binary_with(&mut self, op: Op, left: Virtual, right: Source, immediate: Option<u8>) -> Virtual {
        self.combine(self.inst(op, immediate), left, right, false)
    }

    /// `op` with a constant in each lane of the type `ty`.
    pub fn with_constant(&mut self, op: Op, left: Virtual, ty: Type, bits: u64) -> Virtual {
        let right = self.constant(ty, bits);
        self.binary(op, left, right)
    }

    fn combine(&mut self, inst: Inst, left: Virtual, right: Source, is_commutative: bool) -> Virtual {
        match right {
            Source::Register(right) if !self.has_avx2 => self.in_registers(inst, left, right, is_commutative),
            _ => {
                let result = self.temporary();
                combine_apart(self.selector, inst, result, left, right);
                result
            }
        }
    }

    fn in_registers(&mut self, inst: Inst, left: Virtual, right: Virtual, is_commutative: bool) -> Virtual {
        self.selector.reads(if self.has_avx2 { field::EXTRA } else { field::REG }, left);
        self.selector.reads(field::RM, right);
        self.finish(inst, field::REG, if is_commutative { Role::CommutativeDef } else { Role::TiedDef })
    }

    /// Emits an instruction whose result goes to `field` in the VEX form, and otherwise has the role `tied`.
    fn finish(&mut self, inst: Inst, field: u8, tied: Role) -> Virtual {
        let result = self.temporary();
        if self.has_avx2 || tied == Role::Def {
            self.selector.writes(field, result);
        } else {
            self.selector.operand(IMPLICIT, result, tied, Constraint::Register);
        }
        self.selector.emit(inst);
        result
    }

    /// The operand may be narrower than the result, so it is never read from its spill slot.
    pub fn unary(&mut self, op: Op, operand: Virtual, immediate: Option<u8>) -> Virtual {
        self.selector.reads(field::RM, operand);
        self.finish(self.inst(op, immediate), field::REG, Role::Def)
    }

    pub fn shift(&mut self, op: Op, operand: Virtual, count: u8) -> Virtual {
        self.selector.reads(field::RM, operand);
        self.finish(Inst { shape: Shape::RmImmediate, ..self.inst(op, Some(count)) }, field::EXTRA, Role::TiedDef)
    }

    /// The last input is narrower than a vector, so it is never read from its spill slot.
    pub fn with_scalar(&mut self, op: Op, vector: Virtual, scalar: Virtual, immediate: Option<u8>) -> Virtual {
        self.in_registers(self.inst(op, immediate), vector, scalar, false)
    }

    /// The upper 16 bytes of a wide vector.
    pub fn upper_half(&mut self, operand: Virtual) -> Virtual {
        self.selector.reads(field::REG, operand);
        self.finish(Inst { shape: Shape::RmRegImmediate, ..self.inst(Op::Extracti128, Some(1)) }, field::RM, Role::Def)
    }

    /// An integer register in the lowest lane, with zeros above its `size`.
    pub fn moved_in(&mut self, int: Virtual, size: Size) -> Virtual {
        self.selector.reads(field::RM, int);
        self.finish(Inst { size, ..self.inst(Op::MovToFloat, None) }, field::REG, Role::Def)
    }
}
