//! Runs the instructions of one frame, up to its next call or return.

use crate::{Cause, Interpreter, Outcome};
use tinsmith_ir::eval::{self, Fault};
use tinsmith_ir::{Function, Graph, Id, Node, Opcode, Type, Value};

impl Interpreter<'_> {
    /// Runs until only `self.floor` frames are left. The results of the last to return are in `self.transit`.
    pub(crate) fn run(&mut self) -> Outcome {
        while let Some(frame) = self.frames.get(self.floor..).and_then(<[_]>::last) {
            let (function, base, mut inst, top) = (frame.function, frame.base, frame.inst, self.frames.len() - 1);
            let outcome = self.run_to_transfer(function, base, &mut inst);
            self.frames[top].inst = inst;
            outcome.map_err(|cause| match (&cause, function[inst].trap_code()) {
                (Cause::OutOfBounds(_) | Cause::Dangling(_) | Cause::Misuse(_), Some(code)) => Cause::Trap(code),
                _ => cause,
            })?;
            match function[inst].op {
                Opcode::Return => self.return_()?,
                op if op.is_tail_call() => self.tail_call()?,
                _ => self.call_inst()?,
            }
        }
        Ok(())
    }

    /// Leaves `inst` at a call, a `return`, or the instruction that failed.
    fn run_to_transfer(&mut self, function: &Function, base: usize, inst: &mut Value) -> Outcome {
        loop {
            let Some(fuel) = self.fuel.checked_sub(1) else { return Err(Cause::OutOfFuel) };
            self.fuel = fuel;
            let node = &function[*inst];
            let mut operands = [0; 3];
            for (bits, operand) in operands.iter_mut().zip(node.operands()) {
                *bits = self.registers[base + operand.index()];
            }
            let is_wide = function.has_i128() && function.involves_i128(*inst);
            if is_wide && matches!(node.op, Opcode::Brnz | Opcode::TrapIf) {
                operands[0] = (self.all_bits(function, base, node.first()) != 0).into();
            }
            let [first, second, _] = operands;
            let displaced = |address: u64| address.wrapping_add_signed(node.offset().into());
            self.registers[base + inst.index()] = match node.op {
                Opcode::Call | Opcode::CallIndirect | Opcode::TailCall | Opcode::TailCallIndirect | Opcode::Return => {
                    return Ok(());
                }
                Opcode::TrapIf if first == 0 => 0,
                Opcode::Trap | Opcode::TrapIf => return Err(Cause::Trap(node.trap_code().expect("it is verified"))),
                Opcode::Jump | Opcode::Brnz | Opcode::Switch => {
                    *inst = self.branch(function, base, *inst, first);
                    continue;
                }
                _ if is_wide => self.on_i128(function, base, *inst)?,
                Opcode::Store if function.ty(node.second()).is_vector() => self.on_vectors(function, base, *inst)?,
                op if node.ty.is_vector() || op.leaves_vector() => self.on_vectors(function, base, *inst)?,
                Opcode::Load => self.memory.load(displaced(first), node.ty)?,
                Opcode::Store => self.memory.store(displaced(first), function.ty(node.second()), second).map(|()| 0)?,
                Opcode::Copy => self.memory.copy(first, second, node.length().into()).map(|()| 0)?,
                Opcode::Move => self.memory.move_bytes(first, second, operands[2]).map(|()| 0)?,
                Opcode::Fill if operands[2] == 0 => 0,
                Opcode::Fill => {
                    self.memory.bytes_mut(first, operands[2]).map(|bytes| bytes.fill(second as u8)).map(|()| 0)?
                }
                Opcode::Fence => 0,
                Opcode::AtomicLoad | Opcode::AtomicStore | Opcode::AtomicRmw | Opcode::AtomicCas => {
                    self.atomically(function, node, operands)?
                }
                Opcode::Alloca => self.allocate_on_stack(first, node.alignment())?,
                Opcode::Release => self.release_after(first).map(|()| 0)?,
                Opcode::ThreadAddr => displaced(self.addresses[node.symbol()]),
                Opcode::VaStart => self.memory.store(first, Type::Ptr, self.top().variable_args).map(|()| 0)?,
                Opcode::VaArg | Opcode::VaArgPair => self.next_variable_arg(first, node.ty)?,
                _ => self.compute(node, function.ty(node.first()), operands)?,
            };
            *inst = function.next(*inst).unwrap_or_default();
        }
    }

    /// Takes an edge, and gives the first instruction of its target.
    #[inline]
    fn branch(&mut self, function: &Function, base: usize, terminator: Value, operand: u64) -> Value {
        let edge = function.edge_taken(function.block_of(terminator).unwrap_or_default(), operand);
        let target = function.target(edge);
        // An argument may be one of the parameters, so all are read before any is written.
        self.gather(base, function.args(edge));
        let mut has_vectors = false;
        for (&param, &bits) in function.params(target).iter().zip(&self.transit) {
            self.registers[base + param.index()] = bits;
            has_vectors |= function.ty(param).bytes() > 8;
        }
        if has_vectors {
            self.pass_vectors(function, base, edge);
        }
        function.first(target).unwrap_or_default()
    }

    /// Puts the bits of some values in transit.
    #[inline]
    pub(crate) fn gather(&mut self, base: usize, values: &[Value]) {
        self.transit.clear();
        self.transit.extend(values.iter().map(|value| self.registers[base + value.index()]));
    }

    #[inline(always)]
    pub(crate) fn compute(&mut self, node: &Node, operand_type: Type, operands: [u64; 3]) -> Outcome<u64> {
        match eval::evaluate(node, operand_type, operands) {
            Ok(bits) if node.ty.is_float() && self.options.noise != 0 && is_unspecified_nan(node, bits) => {
                Ok(eval::float_bits(node.ty, f64::NAN) | self.memory.unspecified() & node.ty.mask())
            }
            Ok(bits) => Ok(bits),
            Err(Fault::OutOfRange) => Ok(self.memory.unspecified() & node.ty.mask()),
            Err(Fault::Wrapped) if self.options.tolerates_wrapping => Ok(self.memory.unspecified() & node.ty.mask()),
            Err(fault) => Err(fault.into()),
        }
    }

    /// A `va_list` holds the address of the next variable argument. Each takes 8 bytes.
    pub(crate) fn next_variable_arg(&mut self, list: u64, ty: Type) -> Outcome<u64> {
        let next = self.memory.load(list, Type::Ptr)?;
        let bits = self.memory.load(next, ty)?;
        self.memory.store(list, Type::Ptr, next + 8).map(|()| bits)
    }
}

/// Whether a float result is a NaN that arithmetic made, as against one whose bits were only moved.
fn is_unspecified_nan(node: &Node, bits: u64) -> bool {
    !node.op.keeps_nan_bits() && eval::float_value(node.ty, bits).is_nan()
}
