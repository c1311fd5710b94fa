//! Runs the instructions that take or give vectors, whose values are kept beside the scalar registers.

use crate::{Interpreter, Outcome};
use tinsmith_ir::eval::{self, Lanes};
use tinsmith_ir::{Edge, Function, Graph, Id, Opcode, Type, Value};

impl Interpreter<'_> {
    /// Runs one instruction, and gives its result if that is a scalar.
    #[cold]
    pub(crate) fn on_vectors(&mut self, function: &Function, base: usize, inst: Value) -> Outcome<u64> {
        let node = &function[inst];
        let (mut types, mut operands) = ([Type::I8; 3], [Lanes::default(); 3]);
        for (position, &operand) in node.operands().iter().enumerate() {
            (types[position], operands[position]) = (function.ty(operand), self.lanes(function, base, operand));
        }
        let address = operands[0].get(Type::I64, 0).wrapping_add_signed(node.offset().into());
        let mut result = Lanes::default();
        match node.op {
            Opcode::Store => {
                return self.memory.write(address, &operands[1].0[..types[1].bytes() as usize]).map(|()| 0);
            }
            Opcode::Load => {
                let bytes = self.memory.bytes(address, node.ty.bytes().into())?;
                result.0[..bytes.len()].copy_from_slice(bytes);
            }
            _ => result = eval::evaluate_lanes(node, types, operands, |lane, ty, bits| self.compute(lane, ty, bits))?,
        }
        self.set_lanes(base, inst, result);
        Ok(result.get(node.ty, 0))
    }

    /// Gives the vectors on an edge to its target's parameters.
    #[cold]
    pub(crate) fn pass_vectors(&mut self, function: &Function, base: usize, edge: Edge) {
        let pairs = function.params(function.target(edge)).iter().zip(function.args(edge));
        let vectors = pairs.filter(|&(&param, _)| function.ty(param).bytes() > 8);
        let passed: Vec<_> = vectors.map(|(&param, &arg)| (param, self.lanes(function, base, arg))).collect();
        passed.into_iter().for_each(|(param, lanes)| self.set_lanes(base, param, lanes));
    }

    /// As [`Self::gather`], for arguments or results. A vector or an `i128` is in transit as its index in `vectors_in_transit`.
    pub(crate) fn gather_for_call(&mut self, function: &Function, base: usize, values: &[Value]) {
        self.gather(base, values);
        self.vectors_in_transit.clear();
        for (position, &value) in values.iter().enumerate().filter(|&(_, &value)| function.ty(value).bytes() > 8) {
            self.transit[position] = self.vectors_in_transit.len() as u64;
            self.vectors_in_transit.push(self.lanes(function, base, value));
        }
    }

    /// Gives a value the argument or the result that is in transit at a position.
    pub(crate) fn receive(&mut self, function: &Function, base: usize, value: Value, position: usize) {
        let ty = function.ty(value);
        self.registers[base + value.index()] = self.in_transit(position, ty);
        if ty.bytes() > 8 {
            let lanes = self.lanes_in_transit(position);
            self.registers[base + value.index()] = lanes.get(Type::I64, 0);
            self.set_lanes(base, value, lanes);
        }
    }

    pub(crate) fn lanes_in_transit(&self, position: usize) -> Lanes {
        let lanes = self.transit.get(position).and_then(|&index| self.vectors_in_transit.get(index as usize));
        lanes.copied().unwrap_or_default()
    }

    pub(crate) fn lanes(&self, function: &Function, base: usize, value: Value) -> Lanes {
        let (node, register) = (&function[value], base + value.index());
        if let Some(bits) = function.as_i128(value) {
            crate::wide::to_lanes(bits)
        } else if node.ty.bytes() > 8 && node.op != Opcode::Vconst {
            self.vectors[register]
        } else {
            Lanes::from_fn(node.ty, |_| self.registers[register])
        }
    }

    pub(crate) fn set_lanes(&mut self, base: usize, value: Value, lanes: Lanes) {
        self.vectors.resize(self.registers.len(), Lanes::default());
        self.vectors[base + value.index()] = lanes;
    }
}
