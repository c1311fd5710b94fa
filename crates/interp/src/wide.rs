//! Runs the instructions that take or give an `i128`. Its low half is in its register, and all of it is kept as a
//! vector is.

use crate::{Interpreter, Outcome};
use tinsmith_ir::eval::{self, Fault, Lanes};
use tinsmith_ir::{Function, Opcode, Type, Value};

pub(crate) fn to_lanes(bits: u128) -> Lanes {
    Lanes::from_fn(Type::I64x2, |half| (bits >> (64 * half)) as u64)
}

impl Interpreter<'_> {
    /// Runs one instruction that is no call and no branch, and gives the low bits of its result.
    #[cold]
    pub(crate) fn on_i128(&mut self, function: &Function, base: usize, inst: Value) -> Outcome<u64> {
        let (node, mut operands) = (&function[inst], [0; 3]);
        for (bits, &operand) in operands.iter_mut().zip(node.operands()) {
            *bits = self.all_bits(function, base, operand);
        }
        let result = match node.op {
            Opcode::Select => self.lanes(function, base, if operands[0] != 0 { node.second() } else { node.third() }),
            Opcode::VaArg => {
                let address = self.next_variable_arg(operands[0] as u64, Type::Ptr)?;
                let halves = [self.memory.load(address, Type::I64)?, self.memory.load(address + 8, Type::I64)?];
                Lanes::from_fn(Type::I64x2, |half| halves[half])
            }
            op if matches!(op, Opcode::Load | Opcode::Store | Opcode::Bitcast)
                || op.is_shift() && node.ty != Type::I128 =>
            {
                return self.on_vectors(function, base, inst);
            }
            _ => to_lanes(match eval::evaluate_i128(node, function.ty(node.first()), operands) {
                Err(Fault::Wrapped) if self.options.tolerates_wrapping => self.memory.unspecified().into(),
                Err(Fault::OutOfRange) => self.memory.unspecified().into(),
                outcome => outcome?,
            }),
        };
        self.set_lanes(base, inst, result);
        Ok(result.get(Type::I64, 0))
    }

    /// The bits of a scalar of any width.
    pub(crate) fn all_bits(&self, function: &Function, base: usize, value: Value) -> u128 {
        let lanes = self.lanes(function, base, value);
        u128::from(lanes.get(Type::I64, 1)) << 64 | u128::from(lanes.get(Type::I64, 0))
    }

    /// A variable argument takes 8 bytes, so an `i128` travels as the address of a copy.
    pub(crate) fn box_in_transit(&mut self, position: usize) -> Outcome {
        let (lanes, copy) = (self.lanes_in_transit(position), self.allocate_on_stack(16, 16)?);
        self.transit[position] = copy;
        self.memory.write(copy, &lanes.0[..16])
    }
}
