//! Inserts instructions in the middle of a function, for passes. It checks nothing.

use crate::{Block, Function, IntCondition, Node, Opcode, SlotData, Type, Value};
use smallvec::SmallVec;

/// A short list of values, which needs no allocation.
pub type Values = SmallVec<[Value; 8]>;

/// Adds instructions in front of one that stays where it is.
///
/// ```
/// use tinsmith_ir::{Block, Editor, Opcode, text, verify};
///
/// let mut module = text::parse(b"function twice(x:i32) -> i32 {\n y = iadd x, x\n return y\n}")?;
/// let function = module.functions.first_mut().unwrap();
/// let (x, sum) = (function.params(Block::ENTRY)[0], function.first(Block::ENTRY).unwrap());
/// let shifted = Editor::before(function, sum).binary_constant(Opcode::Shl, x, 1);
/// function.replace(sum, shifted);
/// function.resolve_all();
/// verify::module(&module)?;
/// assert!(text::print_module(&module).contains("shl"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Editor<'a> {
    /// The function.
    pub function: &'a mut Function,
    next: Value,
}

impl<'a> Editor<'a> {
    /// An editor that inserts in front of `next`.
    #[inline]
    pub fn before(function: &'a mut Function, next: Value) -> Self {
        Self { function, next }
    }

    /// Takes away a function's parameters, and gives them with an editor at its start. The caller adds new ones, and
    /// forwards each old one.
    pub fn replacing_params(function: &'a mut Function) -> (Self, Values) {
        let (old, first) = (function.params(Block::ENTRY).into(), function.first(Block::ENTRY));
        function.retain_params(Block::ENTRY, |_| false);
        (Self::before(function, first.expect("a block has a terminator")), old)
    }

    /// Adds a parameter to the function.
    pub fn param(&mut self, ty: Type) -> Value {
        self.function.add_param(Block::ENTRY, ty)
    }

    /// Inserts an instruction.
    #[inline]
    pub fn insert(&mut self, node: Node) -> Value {
        self.function.insert_before(self.next, node)
    }

    /// An operation on one value.
    pub fn unary(&mut self, op: Opcode, ty: Type, operand: Value) -> Value {
        self.insert(Node::unary(op, ty, operand))
    }

    /// An operation whose result has the type of its first operand.
    pub fn binary(&mut self, op: Opcode, left: Value, right: Value) -> Value {
        self.insert(Node::binary(op, self.function.ty(left), left, right))
    }

    /// An operation on a value and a constant of its type.
    pub fn binary_constant(&mut self, op: Opcode, left: Value, right: u64) -> Value {
        let is_identity = right == 0 && matches!(op, Opcode::Iadd | Opcode::Isub | Opcode::Shl | Opcode::Ushr);
        let ty = self.function.ty(left);
        let right = self.function.constant(if op.is_shift() { ty.lane() } else { ty }, right);
        if is_identity { left } else { self.binary(op, left, right) }
    }

    /// Compares a value with a constant of its type.
    pub fn compare_constant(&mut self, condition: IntCondition, left: Value, right: u64) -> Value {
        let right = self.function.constant(self.function.ty(left), right);
        self.insert(Node::icmp(condition, left, right))
    }

    /// The lowest signed number of an integer type.
    pub fn lowest(&mut self, ty: Type) -> Value {
        if ty == Type::I128 { self.function.constant_i128(1 << 127) } else { self.function.constant(ty, ty.sign_bit()) }
    }

    /// A `select`.
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.insert(Node::select(self.function.ty(if_true), condition, if_true, if_false))
    }

    /// The address of a new slot, as an `i64`.
    pub fn new_slot(&mut self, data: SlotData) -> Value {
        let slot = self.function.slots.push(data);
        self.function.intern(Node::slot_addr(Type::I64, slot, 0))
    }

    /// Copies what is at an address into a new slot, and gives the slot's address.
    pub fn copy_to_new_slot(&mut self, address: Value, data: SlotData) -> Value {
        let copy = self.new_slot(data);
        self.insert(Node::copy(copy, address, data.size));
        copy
    }

    /// A call with the opcode, signature and flags of `model`. Gives its results, which have the `types`.
    pub fn call(&mut self, model: Node, operands: &[Value], mut types: impl Iterator<Item = Type>) -> Values {
        let first = types.next();
        let call = self.function.call_node(model.op, first.unwrap_or(Type::Void), model.signature(), operands);
        let call = self.insert(call.with_flags(model.flags));
        let later = types.zip(1..).map(|(ty, index)| self.insert(Node::result(ty, call, index)));
        first.map(|_| call).into_iter().chain(later).collect()
    }

    /// A `load`.
    pub fn load(&mut self, ty: Type, address: Value, offset: i32) -> Value {
        self.insert(Node::load(ty, address, offset))
    }

    /// A `store`.
    pub fn store(&mut self, address: Value, offset: i32, value: Value) {
        self.insert(Node::store(address, offset, value));
    }

    /// The bits of a value as another type: cut off, or extended by `extension`, where the widths differ.
    pub fn convert(&mut self, mut value: Value, ty: Type, extension: Opcode) -> Value {
        let from = self.function.ty(value);
        if from == ty {
            return value;
        }
        if from.is_float() {
            value = self.unary(Opcode::Bitcast, from.as_int(), value);
        }
        if from.bytes() != ty.bytes() {
            value = self.unary(if from.bytes() < ty.bytes() { extension } else { Opcode::Trunc }, ty.as_int(), value);
        }
        if ty.is_float() { self.unary(Opcode::Bitcast, ty, value) } else { value }
    }
}
