//! The builder's traps, and the operations that are defined to trap.

use super::{Access, FunctionBuilder};
use crate::{Editor, IntCondition, Node, Opcode, TrapCode, Type, Value};

macro_rules! divisions {
    ($($(#[$doc:meta])* $method:ident = $opcode:ident,)*) => {$(
        $(#[$doc])*
        pub fn $method(&mut self, left: Value, right: Value) -> Value {
            self.trapping_division(Opcode::$opcode, left, right)
        }
    )*};
}

impl FunctionBuilder<'_> {
    /// Ends the block with a trap for a reason.
    pub fn trap_with(&mut self, code: TrapCode) {
        self.add(Node::trap_with(code));
    }

    /// Traps if an integer is not zero. The block goes on.
    ///
    /// ```
    /// use tinsmith_ir::{FunctionBuilder, Module, TrapCode, Type};
    ///
    /// let mut module = Module::new();
    /// let mut builder = FunctionBuilder::new(&mut module, "check_index");
    /// let (index, length) = (builder.add_param(Type::I64), builder.add_param(Type::I64));
    /// let entry = builder.create_block();
    /// builder.switch_to_block(entry);
    /// let is_outside = builder.icmp_uge(index, length);
    /// builder.trap_if(is_outside, TrapCode::OutOfBounds);
    /// builder.return_(&[]);
    /// builder.finalize()?;
    /// # Ok::<(), tinsmith_ir::BuildError>(())
    /// ```
    pub fn trap_if(&mut self, condition: Value, code: TrapCode) {
        self.add(Node::trap_if(condition, code));
    }

    /// Traps if an integer or an address is zero. The block goes on.
    pub fn trap_unless(&mut self, condition: Value, code: TrapCode) {
        let zero = self.constant(self.type_of(condition), 0);
        let is_zero = self.icmp(IntCondition::Eq, condition, zero);
        self.trap_if(is_zero, code);
    }

    /// As [`Self::load`], but traps if the memory cannot be read, even if the result is unused. The code is
    /// [`TrapCode::OutOfBounds`] or [`TrapCode::NullReference`].
    pub fn load_trapping(&mut self, ty: Type, address: Value, access: impl Into<Access>, code: TrapCode) -> Value {
        self.add_trapping(access.into().apply(Node::load(ty, address, 0)), code)
    }

    /// As [`Self::store`], but traps if the memory cannot be written. The code is as for [`Self::load_trapping`].
    pub fn store_trapping(&mut self, address: Value, access: impl Into<Access>, value: Value, code: TrapCode) {
        self.add_trapping(access.into().apply(Node::store(address, 0, value)), code);
    }

    /// Adds an access that is marked as trapping.
    pub(super) fn add_trapping(&mut self, access: Node, code: TrapCode) -> Value {
        match code.access_flag() {
            Some(flag) => self.add(access.with_flags(access.flags.with(flag))),
            None => self.fail(access.op.name(), code.not_for_accesses()),
        }
    }

    divisions! {
        /// As [`Self::sdiv`], but traps with [`TrapCode::DivisionByZero`] or [`TrapCode::IntegerOverflow`].
        sdiv_trapping = Sdiv,
        /// As [`Self::udiv`], but traps with [`TrapCode::DivisionByZero`].
        udiv_trapping = Udiv,
        /// As [`Self::srem`], but traps with [`TrapCode::DivisionByZero`], and gives 0 for the lowest number and -1.
        srem_trapping = Srem,
        /// As [`Self::urem`], but traps with [`TrapCode::DivisionByZero`].
        urem_trapping = Urem,
    }

    /// As [`Self::float_to_sint`], but traps with [`TrapCode::InvalidConversion`] for a NaN, and with
    /// [`TrapCode::IntegerOverflow`] out of range.
    pub fn float_to_sint_trapping(&mut self, to: Type, value: Value) -> Value {
        self.trapping_conversion(Opcode::FloatToSint, to, value)
    }

    /// As [`Self::float_to_uint`], but traps as [`Self::float_to_sint_trapping`] does.
    pub fn float_to_uint_trapping(&mut self, to: Type, value: Value) -> Value {
        self.trapping_conversion(Opcode::FloatToUint, to, value)
    }

    fn trapping_conversion(&mut self, op: Opcode, to: Type, value: Value) -> Value {
        if to.is_vector() {
            return self.fail(op.name(), "a conversion of vectors cannot trap".into());
        }
        let inst = self.operation(op, Some(to), &[value]);
        if self.error.is_none() {
            let node = self.function[inst];
            Editor::before(&mut self.function, inst).check_conversion(node);
        }
        inst
    }

    pub(super) fn trapping_division(&mut self, op: Opcode, left: Value, right: Value) -> Value {
        if self.type_of(left).is_vector() {
            return self.fail(op.name(), "a division of vectors cannot trap".into());
        }
        let inst = self.operation(op, None, &[left, right]);
        if self.error.is_none() {
            let node = self.function[inst];
            self.function[inst] = Editor::before(&mut self.function, inst).check_division(node);
        }
        inst
    }
}
