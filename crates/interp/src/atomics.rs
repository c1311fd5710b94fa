//! Runs atomic instructions. One thread runs at a time, so every ordering holds.

use crate::{Cause, Interpreter, Outcome};
use tinsmith_ir::{AtomicUpdate, Function, Node, Opcode};

impl Interpreter<'_> {
    /// Runs an atomic access, and gives what memory held.
    #[cold]
    pub(crate) fn atomically(&mut self, function: &Function, node: &Node, operands: [u64; 3]) -> Outcome<u64> {
        let [address, operand, replacement] = operands;
        let ty = if node.op == Opcode::AtomicStore { function.ty(node.second()) } else { node.ty };
        if address % u64::from(ty.bytes()) != 0 {
            return Err(Cause::Misuse(format!("an atomic access of {} bytes is not aligned", ty.bytes())));
        }
        let old = self.memory.load(address, ty)?;
        let new = match (node.op, node.atomic_update().opcode()) {
            (Opcode::AtomicLoad, _) => return Ok(old),
            // Processors need the right to write even where the comparison fails.
            (Opcode::AtomicCas, _) if old != operand => old,
            (Opcode::AtomicCas, _) => replacement,
            (_, None) => operand,
            (_, Some(op)) => {
                let bits = self.compute(&Node::new(op, ty, &[]), ty, [old, operand, 0])?;
                if node.atomic_update() == AtomicUpdate::Nand { bits ^ ty.mask() } else { bits }
            }
        };
        self.memory.store(address, ty, new).map(|()| old)
    }
}
