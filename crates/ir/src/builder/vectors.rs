//! The builder's operations on vectors that are composed of others.

use super::FunctionBuilder;
use crate::eval::Lanes;
use crate::{IntCondition, Opcode, Type, Value};

impl FunctionBuilder<'_> {
    /// The 128-bit vector with these low and high `i64` halves.
    pub fn from_words(&mut self, ty: Type, low: Value, high: Value) -> Value {
        self.operation(Opcode::FromWords, Some(ty), &[low, high])
    }

    /// A 128-bit vector with these bits. Lane 0 has the lowest.
    pub fn vector_constant(&mut self, ty: Type, bits: u128) -> Value {
        let lanes = Lanes::from_fn(Type::I64x2, |position| (bits >> (64 * position)) as u64);
        match (ty.is_vector() && ty.bytes() == 16).then(|| self.function.node_of_lanes(ty, lanes)).flatten() {
            Some(node) => self.add(node),
            None => self.fail("from_words", format!("`{ty}` is not a 128-bit vector")),
        }
    }

    /// The bytes at these positions among the 32 of `first` and then `second`. A higher position gives a zero.
    ///
    /// ```
    /// use tinsmith_ir::{FunctionBuilder, Module, Type};
    ///
    /// let mut module = Module::default();
    /// let mut builder = FunctionBuilder::new(&mut module, "reverse");
    /// let entry = builder.create_block();
    /// builder.switch_to_block(entry);
    /// let address = builder.add_param(Type::Ptr);
    /// let bytes = builder.load(Type::I8x16, address, 0);
    /// let reversed = builder.shuffle_bytes(bytes, bytes, std::array::from_fn(|position| 15 - position as u8));
    /// builder.store(address, 0, reversed);
    /// builder.return_(&[]);
    /// builder.finalize()?;
    /// # Ok::<(), tinsmith_ir::BuildError>(())
    /// ```
    pub fn shuffle_bytes(&mut self, first: Value, second: Value, positions: [u8; 16]) -> Value {
        let indices = self.vector_constant(Type::I8x16, u128::from_le_bytes(positions));
        self.shuffle(first, second, indices)
    }

    /// The bytes of `table` at the positions in `indices`. A position past 15 gives a zero.
    pub fn swizzle(&mut self, table: Value, indices: Value) -> Value {
        let zeros = self.constant(self.type_of(table), 0);
        self.shuffle(table, zeros, indices)
    }

    /// The `i32` 1 if no lane of an integer vector is zero, and otherwise 0.
    pub fn all_true(&mut self, vector: Value) -> Value {
        let (zeros, zero) = (self.constant(self.type_of(vector), 0), self.iconst_i32(0));
        let is_zero = self.icmp_mask(IntCondition::Eq, vector, zeros);
        let has_zero = self.any_true(is_zero);
        self.icmp_eq(has_zero, zero)
    }
}
