//! The builder's arithmetic that also reports an overflow or a carry.

use super::FunctionBuilder;
use crate::{Opcode, Value};

macro_rules! reporting {
    ($($(#[$doc:meta])* $method:ident($($operand:ident),*) = $test:ident,)*) => {$(
        $(#[$doc])*
        pub fn $method(&mut self, $($operand: Value),*) -> (Value, Value) {
            self.with_test(Opcode::$test, &[$($operand),*])
        }
    )*};
}

impl FunctionBuilder<'_> {
    reporting! {
        /// The wrapped sum, and the `i32` 1 if the signed sum does not fit or else 0.
        ///
        /// A branch that directly follows tests the processor's flags.
        ///
        /// ```
        /// use tinsmith_ir::{FunctionBuilder, Module, Type};
        ///
        /// let mut module = Module::new();
        /// let mut builder = FunctionBuilder::new(&mut module, "add_or_zero");
        /// let [x, y] = [(); 2].map(|()| builder.add_param(Type::I64));
        /// builder.add_result(Type::I64);
        /// let entry = builder.create_block();
        /// builder.switch_to_block(entry);
        /// let (sum, overflows) = builder.sadd_overflow(x, y);
        /// let zero = builder.iconst_i64(0);
        /// let result = builder.select(overflows, zero, sum);
        /// builder.return_(&[result]);
        /// builder.finalize()?;
        /// # Ok::<(), tinsmith_ir::BuildError>(())
        /// ```
        sadd_overflow(left, right) = SaddOverflows,
        /// The wrapped sum, and whether the unsigned sum does not fit: its carry.
        uadd_overflow(left, right) = UaddOverflows,
        /// The wrapped difference, and whether the signed difference does not fit.
        ssub_overflow(left, right) = SsubOverflows,
        /// The wrapped difference, and whether the unsigned difference is negative: its borrow.
        usub_overflow(left, right) = UsubOverflows,
        /// The wrapped product, and whether the signed product does not fit.
        smul_overflow(left, right) = SmulOverflows,
        /// The wrapped product, and whether the unsigned product does not fit.
        umul_overflow(left, right) = UmulOverflows,
        /// `left + right`, plus one if the `i32` `carry` is not zero, and the carry out of that sum.
        iadd_carry(left, right, carry) = IaddCarries,
        /// `left - right`, less one if the `i32` `borrow` is not zero, and the borrow out of that difference.
        isub_borrow(left, right, borrow) = IsubBorrows,
    }

    fn with_test(&mut self, test: Opcode, operands: &[Value]) -> (Value, Value) {
        let answer = self.operation(test, None, operands);
        (self.operation(test.tested().expect("each method names a test"), None, operands), answer)
    }
}
