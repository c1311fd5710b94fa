//! The builder's constants, arithmetic, conversions and memory operations.

use super::FunctionBuilder;
use crate::verify::counted;
use crate::verify::declarations::check_alignment;
use crate::{Flags, FloatCondition, Immediate, IntCondition, Node, Opcode, Slot, Symbol, Type, Value};

/// Methods for opcodes whose result type follows from their operands.
macro_rules! operations {
    ($operands:tt: $($method:ident = $opcode:ident),*) => { $(operations!($method, $opcode, $operands);)* };
    ($method:ident, $opcode:ident, ($($operand:ident),*)) => {
        #[doc = concat!("Adds [`Opcode::", stringify!($opcode), "`].")]
        pub fn $method(&mut self, $($operand: Value),*) -> Value {
            self.operation(Opcode::$opcode, None, &[$($operand),*])
        }
    };
}

macro_rules! conversions {
    ($($method:ident = $opcode:ident),*) => {$(
        #[doc = concat!("Adds [`Opcode::", stringify!($opcode), "`] with a result of type `to`.")]
        pub fn $method(&mut self, to: Type, value: Value) -> Value {
            self.operation(Opcode::$opcode, Some(to), &[value])
        }
    )*};
}

macro_rules! unwrapping {
    ($($method:ident = $opcode:ident),*) => {$(
        #[doc = concat!("Adds [`Opcode::", stringify!($opcode), "`] with [`Flags::NO_WRAP`].")]
        pub fn $method(&mut self, left: Value, right: Value) -> Value {
            self.add(Node::binary(Opcode::$opcode, self.type_of(left), left, right).with_flags(Flags::NO_WRAP))
        }
    )*};
}

macro_rules! comparisons {
    ($compare:ident, $conditions:ident: $($method:ident = $condition:ident),*) => {$(
        #[doc = concat!("Compares by [`", stringify!($conditions), "::", stringify!($condition), "`].")]
        pub fn $method(&mut self, left: Value, right: Value) -> Value {
            self.$compare($conditions::$condition, left, right)
        }
    )*};
}

macro_rules! integer_constants {
    ($($method:ident($rust:ty) = $ty:ident),*) => {$(
        #[doc = concat!("An `", stringify!($rust), "` constant.")]
        pub fn $method(&mut self, value: $rust) -> Value {
            self.iconst(Type::$ty, value.into())
        }
    )*};
}

/// How a `load` or a `store` touches memory. A plain `i32` stands for an offset alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Access {
    /// Bytes added to the address.
    pub offset: i32,
    /// The alias region: see [`Node::region`].
    pub region: u8,
    /// Whether the access happens exactly as written.
    pub volatile: bool,
}

impl From<i32> for Access {
    fn from(offset: i32) -> Self {
        Self { offset, ..Self::default() }
    }
}

impl Access {
    pub(super) fn apply(self, node: Node) -> Node {
        let flags = if self.volatile { Flags::VOLATILE } else { Flags::NONE };
        node.with_offset(self.offset).with_region(self.region).with_flags(flags)
    }
}

impl FunctionBuilder<'_> {
    /// Adds any operation that has nothing but operands. Without `ty`, the result's type follows from them.
    pub fn operation(&mut self, op: Opcode, ty: Option<Type>, operands: &[Value]) -> Value {
        let (row, name) = (op.row(), op.name());
        if !matches!(row.immediate, Immediate::Empty | Immediate::Wrapping) {
            return self.fail(name, format!("`{name}` needs more than operands, and has a method of its own"));
        }
        if operands.len() != row.operands.len() {
            let needed = counted(row.operands.len(), "operand");
            return self.fail(name, format!("`{name}` takes {needed}, not {}", operands.len()));
        }
        let types: [Type; 3] =
            std::array::from_fn(|at| operands.get(at).map_or(Type::Void, |&each| self.type_of(each)));
        match ty.or(row.result.implied(&types)) {
            Some(ty) => self.add(Node::new(op, ty, operands)),
            None => self.fail(name, format!("`{name}` needs the type of its result")),
        }
    }

    /// An integer or `ptr` constant with the low bits of `value`.
    pub fn iconst(&mut self, ty: Type, value: i64) -> Value {
        self.add(Node { op: Opcode::Iconst, ..Node::constant(ty, value as u64) })
    }

    integer_constants!(iconst_i8(i8) = I8, iconst_i16(i16) = I16, iconst_i32(i32) = I32, iconst_i64(i64) = I64);

    /// An `i128` constant.
    pub fn iconst_i128(&mut self, value: i128) -> Value {
        let node = self.function.i128_node(value as u128);
        self.add(node)
    }

    /// A constant of any type, with the low bits of `bits` in each lane.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.add(Node::constant(ty, bits))
    }

    /// An `f32` constant, with exactly these bits.
    pub fn fconst_f32(&mut self, value: f32) -> Value {
        self.constant(Type::F32, value.to_bits().into())
    }

    /// An `f64` constant, with exactly these bits.
    pub fn fconst_f64(&mut self, value: f64) -> Value {
        self.constant(Type::F64, value.to_bits())
    }

    /// The address of a function or of data, plus an offset.
    pub fn symbol_addr(&mut self, symbol: Symbol, offset: i32) -> Value {
        self.add(Node::symbol_addr(Type::Ptr, symbol, offset))
    }

    /// The address of this thread's copy of thread-local data, plus an offset.
    pub fn thread_addr(&mut self, symbol: Symbol, offset: i32) -> Value {
        self.add(Node::thread_addr(Type::Ptr, symbol, offset))
    }

    /// The address of a stack slot, plus an offset.
    pub fn slot_addr(&mut self, slot: Slot, offset: i32) -> Value {
        self.add(Node::slot_addr(Type::Ptr, slot, offset))
    }

    operations! { (left, right):
        iadd = Iadd, isub = Isub, imul = Imul, smulhi = Smulhi, umulhi = Umulhi,
        sdiv = Sdiv, udiv = Udiv, srem = Srem, urem = Urem, and = And, or = Or, xor = Xor,
        fadd = Fadd, fsub = Fsub, fmul = Fmul, fdiv = Fdiv, fmin = Fmin, fmax = Fmax
    }
    operations! { (value, count): shl = Shl, ushr = Ushr, sshr = Sshr, rotl = Rotl, rotr = Rotr }
    operations! { (value):
        ineg = Ineg, bswap = Bswap, fneg = Fneg, fabs = Fabs, sqrt = Sqrt, fpromote = Fpromote, fdemote = Fdemote
    }
    operations! { (left, right): smin = Smin, smax = Smax, umin = Umin, umax = Umax, narrow = Narrow }
    operations! { (vector):
        sext_low = SextLow, sext_high = SextHigh, zext_low = ZextLow, zext_high = ZextHigh,
        reduce_add = ReduceAdd, reduce_and = ReduceAnd, reduce_or = ReduceOr, reduce_xor = ReduceXor,
        reduce_smin = ReduceSmin, reduce_smax = ReduceSmax, reduce_umin = ReduceUmin, reduce_umax = ReduceUmax
    }
    operations! { (left, right):
        narrow_sat = NarrowSat, narrow_usat = NarrowUsat, fnarrow = Fnarrow, uavg = Uavg, smul_fixed = SmulFixed,
        sadd_sat = SaddSat, uadd_sat = UaddSat, ssub_sat = SsubSat, usub_sat = UsubSat,
        sdot_pairs = SdotPairs, udot_pairs = UdotPairs
    }
    operations! { (vector):
        fpromote_low = FpromoteLow, fpromote_high = FpromoteHigh, any_true = AnyTrue, sign_bits = SignBits
    }
    operations! { (first, second, indices): shuffle = Shuffle }
    operations! { (mask, if_one, if_zero): bitselect = Bitselect }
    operations! { (value): iabs = Iabs, floor = Floor, ceil = Ceil, ftrunc = Ftrunc, nearest = Nearest }
    operations! { (magnitude, sign): copysign = Copysign }
    operations! { (value): clz = Clz, ctz = Ctz, popcnt = Popcnt }
    operations! { (left, right, addend): fma = Fma, fmuladd = Fmuladd }
    operations! { (address, bytes): ptr_add = PtrAdd }
    operations! { (condition, if_nonzero, if_zero): select = Select }
    unwrapping! { iadd_no_wrap = Iadd, isub_no_wrap = Isub, imul_no_wrap = Imul }
    conversions! {
        sext = Sext, zext = Zext, trunc = Trunc, bitcast = Bitcast, float_to_sint = FloatToSint,
        float_to_uint = FloatToUint, sint_to_float = SintToFloat, uint_to_float = UintToFloat, splat = Splat,
        float_to_sint_sat = FloatToSintSat, float_to_uint_sat = FloatToUintSat
    }

    /// The `i32` 1 if two integers or addresses are in the relation, and otherwise 0.
    pub fn icmp(&mut self, condition: IntCondition, left: Value, right: Value) -> Value {
        self.add(Node::icmp(condition, left, right))
    }

    /// The `i32` 1 if two floats are in the relation, and otherwise 0.
    pub fn fcmp(&mut self, condition: FloatCondition, left: Value, right: Value) -> Value {
        self.add(Node::fcmp(condition, left, right))
    }

    comparisons! { icmp, IntCondition:
        icmp_eq = Eq, icmp_ne = Ne, icmp_slt = Slt, icmp_sle = Sle, icmp_sgt = Sgt, icmp_sge = Sge,
        icmp_ult = Ult, icmp_ule = Ule, icmp_ugt = Ugt, icmp_uge = Uge
    }
    comparisons! { fcmp, FloatCondition: fcmp_eq = Eq, fcmp_ne = Ne, fcmp_lt = Lt, fcmp_le = Le, fcmp_gt = Gt, fcmp_ge = Ge }

    /// All ones in each lane where two integer vectors are in the relation, and zeros in the others.
    pub fn icmp_mask(&mut self, condition: IntCondition, left: Value, right: Value) -> Value {
        self.add(Node::icmp_mask(self.type_of(left), condition, left, right))
    }

    /// All ones in each lane where two float vectors are in the relation, and zeros in the others.
    pub fn fcmp_mask(&mut self, condition: FloatCondition, left: Value, right: Value) -> Value {
        self.add(Node::fcmp_mask(self.type_of(left), condition, left, right))
    }

    /// A vector with 0, 1, 2 and so on in its lanes.
    pub fn lane_indices(&mut self, ty: Type) -> Value {
        self.operation(Opcode::LaneIndices, Some(ty), &[])
    }

    /// One lane of a vector.
    pub fn extract_lane(&mut self, vector: Value, lane: u8) -> Value {
        self.add(Node::extract_lane(self.type_of(vector), vector, lane))
    }

    /// A vector with one lane changed.
    pub fn insert_lane(&mut self, vector: Value, lane: u8, value: Value) -> Value {
        self.add(Node::insert_lane(self.type_of(vector), vector, lane, value))
    }

    /// Reads memory. `access` is an offset or an [`Access`].
    pub fn load(&mut self, ty: Type, address: Value, access: impl Into<Access>) -> Value {
        self.add(access.into().apply(Node::load(ty, address, 0)))
    }

    /// Writes memory. `access` is an offset or an [`Access`].
    pub fn store(&mut self, address: Value, access: impl Into<Access>, value: Value) {
        self.add(access.into().apply(Node::store(address, 0, value)));
    }

    /// Copies bytes between two spans that are the same or do not overlap.
    pub fn copy(&mut self, to: Value, from: Value, length: u32) {
        self.add(Node::copy(to, from, length));
    }

    /// Frees all that has been allocated since the [`Self::alloca`] that gave `mark`.
    pub fn release(&mut self, mark: Value) {
        self.add(Node::unary(Opcode::Release, Type::Void, mark));
    }

    /// Fresh stack memory of an `i64` size, which lasts until the function returns.
    pub fn alloca(&mut self, size: Value, alignment: u32) -> Value {
        match check_alignment(alignment.into()) {
            Ok(()) => self.add(Node::alloca(Type::Ptr, size, alignment)),
            Err(message) => self.fail("alloca", message),
        }
    }

    /// Initializes the `va_list` at an address with the function's variable arguments.
    pub fn va_start(&mut self, list: Value) {
        self.operation(Opcode::VaStart, None, &[list]);
    }

    /// Takes the next argument from the `va_list` at an address.
    pub fn va_arg(&mut self, ty: Type, list: Value) -> Value {
        self.operation(Opcode::VaArg, Some(ty), &[list])
    }
}
