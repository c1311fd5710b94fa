//! The 16 bytes that describe one constant, parameter or instruction.

use crate::{Effects, FloatCondition, IntCondition, Opcode, SignatureId, Slot, Symbol, Type, Variable};
use tinsmith_graph::define_id;

define_id! {
    /// A node of a function, and the value that it computes.
    pub Value = "v"
}

/// Marks on an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags(u8);

impl Flags {
    /// No mark.
    pub const NONE: Self = Self(0);
    /// On `iadd`, `isub` and `imul`: the front end promises that the signed result fits.
    pub const NO_WRAP: Self = Self(1);
    /// On `load` and `store`: the access happens exactly as written.
    pub const VOLATILE: Self = Self(2);
    /// On a call: it writes no memory that the caller can see.
    pub const READ_ONLY: Self = Self(4);
    /// On `load`: the bytes do not change while compiled code that has their address is running.
    pub const STABLE: Self = Self(8);
    /// On `load`: it cannot fault wherever its address is available, so it may run early.
    pub const READABLE: Self = Self(16);
    /// The node holds its effects, which a dialect has declared.
    pub(crate) const DECLARED_EFFECTS: Self = Self(32);
    /// On an access: if it faults, that is a trap with [`TrapCode::OutOfBounds`](crate::TrapCode::OutOfBounds).
    pub const TRAPS_OUT_OF_BOUNDS: Self = Self(64);
    /// On an access: if it faults, that is a trap with [`TrapCode::NullReference`](crate::TrapCode::NullReference).
    pub const TRAPS_NULL: Self = Self(128);
    /// Both flags that mark an access as trapping.
    pub const TRAPS: Self = Self::TRAPS_OUT_OF_BOUNDS.with(Self::TRAPS_NULL);

    /// The flags of both.
    #[inline]
    pub const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// These flags, less those of `other`.
    #[inline]
    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// Whether the flag is set, or any of several.
    #[inline]
    pub const fn has(self, flag: Self) -> bool {
        self.0 & flag.0 != 0
    }
}

/// An operation with its operands. Two equal nodes with no effects compute the same value.
#[derive(Clone, Copy, Debug, Eq)]
#[repr(C)]
pub struct Node {
    /// The operation.
    pub op: Opcode,
    /// The type of the first result.
    pub ty: Type,
    /// Marks that change the operation's meaning.
    pub flags: Flags,
    /// A condition, a lane, an alias region or the logarithm of an alignment.
    pub(crate) detail: u8,
    /// The operands, then the immediates.
    pub(crate) fields: [Value; 3],
}

const UNUSED: Value = Value(0);

impl Node {
    #[inline]
    pub(crate) const fn raw(op: Opcode, ty: Type, fields: [Value; 3]) -> Self {
        Self { op, ty, flags: Flags::NONE, detail: 0, fields }
    }

    /// An operation with no immediate, and at most three operands.
    #[inline]
    pub fn new(op: Opcode, ty: Type, operands: &[Value]) -> Self {
        assert!(operands.len() <= 3, "a node holds at most three operands");
        Self::raw(op, ty, std::array::from_fn(|position| operands.get(position).copied().unwrap_or(UNUSED)))
    }

    /// An operation on one value.
    #[inline]
    pub const fn unary(op: Opcode, ty: Type, operand: Value) -> Self {
        Self::raw(op, ty, [operand, UNUSED, UNUSED])
    }

    /// An operation on two values.
    #[inline]
    pub const fn binary(op: Opcode, ty: Type, left: Value, right: Value) -> Self {
        Self::raw(op, ty, [left, right, UNUSED])
    }

    /// An `iconst`, an `fconst` or a `vconst` with the low bits of `bits`.
    #[inline]
    pub const fn constant(ty: Type, bits: u64) -> Self {
        let op = match ty {
            Type::F32 | Type::F64 => Opcode::Fconst,
            _ if ty.is_vector() => Opcode::Vconst,
            _ => Opcode::Iconst,
        };
        let bits = bits & ty.mask();
        Self::raw(op, ty, [Value(bits as u32), Value((bits >> 32) as u32), UNUSED])
    }

    /// A `symbol_addr`.
    #[inline]
    pub const fn symbol_addr(ty: Type, symbol: Symbol, offset: i32) -> Self {
        Self::raw(Opcode::SymbolAddr, ty, [UNUSED, Value(symbol.0), Value(offset as u32)])
    }

    /// A `thread_addr`.
    #[inline]
    pub const fn thread_addr(ty: Type, symbol: Symbol, offset: i32) -> Self {
        Self { op: Opcode::ThreadAddr, ..Self::symbol_addr(ty, symbol, offset) }
    }

    /// A `slot_addr`.
    #[inline]
    pub const fn slot_addr(ty: Type, slot: Slot, offset: i32) -> Self {
        Self::raw(Opcode::SlotAddr, ty, [UNUSED, Value(slot.0), Value(offset as u32)])
    }

    /// An `icmp`.
    #[inline]
    pub const fn icmp(condition: IntCondition, left: Value, right: Value) -> Self {
        Self { detail: condition as u8, ..Self::binary(Opcode::Icmp, Type::I32, left, right) }
    }

    /// An `fcmp`.
    #[inline]
    pub const fn fcmp(condition: FloatCondition, left: Value, right: Value) -> Self {
        Self { detail: condition as u8, ..Self::binary(Opcode::Fcmp, Type::I32, left, right) }
    }

    /// An `icmp_mask` of two vectors of type `ty`.
    #[inline]
    pub const fn icmp_mask(ty: Type, condition: IntCondition, left: Value, right: Value) -> Self {
        Self { op: Opcode::IcmpMask, ty, ..Self::icmp(condition, left, right) }
    }

    /// An `fcmp_mask` of two vectors of type `ty`.
    #[inline]
    pub const fn fcmp_mask(ty: Type, condition: FloatCondition, left: Value, right: Value) -> Self {
        Self { op: Opcode::FcmpMask, ty: ty.as_int(), ..Self::fcmp(condition, left, right) }
    }

    /// An `extract_lane` from a vector of type `ty`.
    #[inline]
    pub const fn extract_lane(ty: Type, vector: Value, lane: u8) -> Self {
        Self { detail: lane, ..Self::unary(Opcode::ExtractLane, ty.lane(), vector) }
    }

    /// An `insert_lane`.
    #[inline]
    pub const fn insert_lane(ty: Type, vector: Value, lane: u8, value: Value) -> Self {
        Self { detail: lane, ..Self::binary(Opcode::InsertLane, ty, vector, value) }
    }

    /// A `select`.
    #[inline]
    pub const fn select(ty: Type, condition: Value, if_true: Value, if_false: Value) -> Self {
        Self::raw(Opcode::Select, ty, [condition, if_true, if_false])
    }

    /// A `load`.
    #[inline]
    pub const fn load(ty: Type, address: Value, offset: i32) -> Self {
        Self::raw(Opcode::Load, ty, [address, UNUSED, Value(offset as u32)])
    }

    /// A `store`.
    #[inline]
    pub const fn store(address: Value, offset: i32, value: Value) -> Self {
        Self::raw(Opcode::Store, Type::Void, [address, value, Value(offset as u32)])
    }

    /// A `copy`.
    #[inline]
    pub const fn copy(to: Value, from: Value, length: u32) -> Self {
        Self::raw(Opcode::Copy, Type::Void, [to, from, Value(length)])
    }

    /// An `alloca`, aligned to a power of two.
    #[inline]
    pub const fn alloca(ty: Type, size: Value, alignment: u32) -> Self {
        Self { detail: alignment.trailing_zeros() as u8, ..Self::unary(Opcode::Alloca, ty, size) }
    }

    /// The result of `inst` at `index`, which is at least 1.
    #[inline]
    pub const fn result(ty: Type, inst: Value, index: u32) -> Self {
        Self::raw(Opcode::Result, ty, [inst, UNUSED, Value(index)])
    }

    /// A `get_variable`.
    #[inline]
    pub const fn get_variable(ty: Type, variable: Variable) -> Self {
        Self::raw(Opcode::GetVariable, ty, [UNUSED, UNUSED, Value(variable.0)])
    }

    /// A `set_variable`.
    #[inline]
    pub const fn set_variable(variable: Variable, value: Value) -> Self {
        Self::raw(Opcode::SetVariable, Type::Void, [value, UNUSED, Value(variable.0)])
    }

    /// A `trap`.
    #[inline]
    pub const fn trap() -> Self {
        Self::raw(Opcode::Trap, Type::Void, [UNUSED; 3])
    }

    /// This node with other flags.
    #[inline]
    pub const fn with_flags(self, flags: Flags) -> Self {
        Self { flags, ..self }
    }

    /// This node with another type.
    #[inline]
    pub const fn with_type(self, ty: Type) -> Self {
        Self { ty, ..self }
    }

    /// This node with one operand changed.
    #[inline]
    pub const fn with_operand(mut self, index: usize, operand: Value) -> Self {
        self.fields[index] = operand;
        self
    }

    /// This access or address with another offset.
    #[inline]
    pub const fn with_offset(self, offset: i32) -> Self {
        self.with_operand(2, Value(offset as u32))
    }

    /// This access in another alias region.
    #[inline]
    pub const fn with_region(self, region: u8) -> Self {
        Self { detail: region, ..self }
    }

    /// This call with another signature.
    #[inline]
    pub const fn with_signature(self, signature: SignatureId) -> Self {
        self.with_operand(2, Value(signature.0))
    }

    /// The operands, unless they are a list: see [`Function::operands`](crate::Function::operands).
    #[inline]
    pub fn operands(&self) -> &[Value] {
        &self.fields[..self.op.row().operands.len()]
    }

    /// The operands, unless they are a list.
    #[inline]
    pub fn operands_mut(&mut self) -> &mut [Value] {
        &mut self.fields[..self.op.row().operands.len()]
    }

    /// The first operand: the address of an access, the condition of a branch.
    #[inline]
    pub const fn first(&self) -> Value {
        self.fields[0]
    }

    /// The second operand: the value of a store.
    #[inline]
    pub const fn second(&self) -> Value {
        self.fields[1]
    }

    /// The third operand.
    #[inline]
    pub const fn third(&self) -> Value {
        self.fields[2]
    }

    /// The bits of an `iconst`, an `fconst` or one lane of a `vconst`, extended with zeros.
    #[inline]
    pub const fn bits(&self) -> u64 {
        self.fields[0].0 as u64 | (self.fields[1].0 as u64) << 32
    }

    /// The symbol of a `symbol_addr` or a `thread_addr`.
    #[inline]
    pub const fn symbol(&self) -> Symbol {
        Symbol(self.fields[1].0)
    }

    /// The slot of a `slot_addr`.
    #[inline]
    pub const fn slot(&self) -> Slot {
        Slot(self.fields[1].0)
    }

    /// The byte offset of an access or an address.
    #[inline]
    pub const fn offset(&self) -> i32 {
        self.fields[2].0 as i32
    }

    /// The alias region of an access. Accesses in different regions never overlap, but region 0 may overlap any.
    #[inline]
    pub const fn region(&self) -> u8 {
        self.detail
    }

    /// The lane of an `extract_lane` or an `insert_lane`.
    #[inline]
    pub const fn lane(&self) -> u8 {
        self.detail
    }

    /// The length of a `copy`.
    #[inline]
    pub const fn length(&self) -> u32 {
        self.fields[2].0
    }

    /// The alignment of an `alloca`.
    #[inline]
    pub const fn alignment(&self) -> u32 {
        1 << self.detail
    }

    /// The condition of an `icmp`.
    #[inline]
    pub const fn int_condition(&self) -> IntCondition {
        IntCondition::ALL[self.detail as usize]
    }

    /// The condition of an `fcmp`.
    #[inline]
    pub const fn float_condition(&self) -> FloatCondition {
        FloatCondition::ALL[self.detail as usize]
    }

    /// The signature of a call.
    #[inline]
    pub const fn signature(&self) -> SignatureId {
        SignatureId(self.fields[2].0)
    }

    /// The position of a `result` among its instruction's results.
    #[inline]
    pub const fn result_index(&self) -> usize {
        self.fields[2].0 as usize
    }

    /// The variable of a `get_variable` or a `set_variable`.
    #[inline]
    pub const fn variable(&self) -> Variable {
        Variable(self.fields[2].0)
    }

    /// What the instruction does besides computing its result.
    #[inline]
    pub const fn effects(&self) -> Effects {
        let effects = self.op.row().effects;
        match self.flags {
            Flags::NONE => effects,
            Flags::DECLARED_EFFECTS => Effects::from_bits(self.detail),
            flags if flags.has(Flags::VOLATILE.with(Flags::TRAPS)) => effects.with(Effects::OBSERVABLE),
            Flags::READ_ONLY => Effects::READS.with(Effects::MAY_TRAP).with(Effects::OBSERVABLE),
            _ => effects,
        }
    }

    /// All 16 bytes, to hash and compare at once.
    #[inline]
    fn words(&self) -> (u64, u64) {
        let head = u32::from_le_bytes([self.op as u8, self.ty as u8, self.flags.0, self.detail]);
        let join = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
        (join(head, self.fields[0].0), join(self.fields[1].0, self.fields[2].0))
    }

    /// A hash of all 16 bytes, cheap enough for value numbering.
    #[inline]
    pub fn hash_code(&self) -> u64 {
        let (first, second) = self.words();
        let product = u128::from(first ^ 0x243f_6a88_85a3_08d3) * u128::from(second ^ 0x9e37_79b9_7f4a_7c15);
        product as u64 ^ (product >> 64) as u64
    }
}

impl PartialEq for Node {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.words() == other.words()
    }
}

const _: () = assert!(size_of::<Node>() == 16);
