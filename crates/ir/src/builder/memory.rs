//! The builder's atomic instructions, and its operations on spans whose length is a value.

use super::FunctionBuilder;
use crate::{AtomicUpdate, MemoryOrder, Node, Opcode, Type, Value};

impl FunctionBuilder<'_> {
    /// Copies an `i64` number of bytes between two spans, which may overlap.
    pub fn move_bytes(&mut self, to: Value, from: Value, length: Value) {
        self.operation(Opcode::Move, None, &[to, from, length]);
    }

    /// Writes the low byte of an integer to an `i64` number of bytes.
    pub fn fill(&mut self, to: Value, byte: Value, length: Value) {
        let byte = if self.type_of(byte) == Type::I8 { byte } else { self.trunc(Type::I8, byte) };
        self.operation(Opcode::Fill, None, &[to, byte, length]);
    }

    /// Reads an integer or an address in one step. `address` is a multiple of its size, as for every atomic access.
    pub fn atomic_load(&mut self, ty: Type, order: MemoryOrder, address: Value) -> Value {
        self.add(Node::atomic(Opcode::AtomicLoad, ty, order, &[address]))
    }

    /// Writes an integer or an address in one step.
    pub fn atomic_store(&mut self, order: MemoryOrder, address: Value, value: Value) {
        self.add(Node::atomic(Opcode::AtomicStore, Type::Void, order, &[address, value]));
    }

    /// Changes memory in one step, and gives what it held before.
    ///
    /// ```
    /// use tinsmith_ir::{AtomicUpdate, FunctionBuilder, MemoryOrder, Module, Type};
    ///
    /// let mut module = Module::default();
    /// let mut builder = FunctionBuilder::new(&mut module, "take_ticket");
    /// let entry = builder.create_block();
    /// builder.switch_to_block(entry);
    /// builder.add_result(Type::I32);
    /// let (counter, one) = (builder.add_param(Type::Ptr), builder.iconst_i32(1));
    /// let ticket = builder.atomic_rmw(AtomicUpdate::Add, MemoryOrder::Relaxed, counter, one);
    /// builder.return_(&[ticket]);
    /// builder.finalize()?;
    /// # Ok::<(), tinsmith_ir::BuildError>(())
    /// ```
    pub fn atomic_rmw(&mut self, update: AtomicUpdate, order: MemoryOrder, address: Value, operand: Value) -> Value {
        self.add(Node::atomic_rmw(self.type_of(operand), update, order, address, operand))
    }

    /// Writes `new` if memory holds `expected`, in one step. Gives what it held, which is `expected` on success only.
    pub fn atomic_cas(&mut self, order: MemoryOrder, address: Value, expected: Value, new: Value) -> Value {
        self.add(Node::atomic(Opcode::AtomicCas, self.type_of(expected), order, &[address, expected, new]))
    }

    /// Orders the accesses before it and after it, as C11's `atomic_thread_fence` does.
    pub fn fence(&mut self, order: MemoryOrder) {
        self.add(Node::atomic(Opcode::Fence, Type::Void, order, &[]));
    }
}
