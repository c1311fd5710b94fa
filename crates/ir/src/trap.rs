//! The reasons for which code traps, and the nodes that carry one.

use crate::{Editor, Flags, FloatCondition, Immediate, IntCondition, Node, Opcode, Type, Value, eval};
use std::fmt;

macro_rules! trap_codes {
    ($($(#[$doc:meta])* $code:ident = $name:literal,)*) => {
        /// Why code traps.
        ///
        /// ```
        /// use tinsmith_ir::TrapCode;
        ///
        /// assert_eq!(TrapCode::DivisionByZero.to_string(), "division_by_zero");
        /// assert_eq!(TrapCode::from_number(TrapCode::User(7).number()), Some(TrapCode::User(7)));
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum TrapCode {
            $($(#[$doc])* $code,)*
            /// A reason of the embedder's own.
            User(u16),
        }

        impl TrapCode {
            /// The standard codes in the order of their numbers, with their names in the text form.
            pub const STANDARD: &[(Self, &str)] = &[$((Self::$code, $name),)*];

            /// The number that [`Self::from_number`] takes.
            pub const fn number(self) -> u32 {
                enum Position {
                    $($code,)*
                }
                match self {
                    $(Self::$code => Position::$code as u32,)*
                    Self::User(number) => Self::FIRST_USER_NUMBER + number as u32,
                }
            }
        }
    };
}

trap_codes! {
    /// Control reached a place that it should not. A `trap` has this code unless it states another.
    Unreachable = "unreachable",
    /// The stack is exhausted.
    StackOverflow = "stack_overflow",
    /// An access is outside its memory.
    OutOfBounds = "out_of_bounds",
    /// An access is through a null reference.
    NullReference = "null_reference",
    /// An address is not aligned as it has to be.
    Misaligned = "misaligned",
    /// An integer is divided by zero.
    DivisionByZero = "division_by_zero",
    /// A result does not fit its integer type.
    IntegerOverflow = "integer_overflow",
    /// A NaN is converted to an integer.
    InvalidConversion = "invalid_conversion",
    /// A callee has another signature than the call.
    BadSignature = "bad_signature",
    /// The embedder asks the code to stop.
    Interrupt = "interrupt",
}

impl TrapCode {
    /// The number of `User(0)`. The standard codes count from 0.
    pub const FIRST_USER_NUMBER: u32 = 256;

    /// The code with a number, if there is one.
    pub fn from_number(number: u32) -> Option<Self> {
        match number.checked_sub(Self::FIRST_USER_NUMBER) {
            Some(user) => user.try_into().ok().map(Self::User),
            None => Self::STANDARD.get(number as usize).map(|standard| standard.0),
        }
    }

    /// The flag that makes an access trap with this code. Only two codes have one.
    pub const fn access_flag(self) -> Option<Flags> {
        match self {
            Self::OutOfBounds => Some(Flags::TRAPS_OUT_OF_BOUNDS),
            Self::NullReference => Some(Flags::TRAPS_NULL),
            _ => None,
        }
    }

    /// Why [`Self::access_flag`] gives nothing.
    pub(crate) fn not_for_accesses(self) -> String {
        format!("an access traps with `{}` or `{}`, not with `{self}`", Self::OutOfBounds, Self::NullReference)
    }
}

impl fmt::Display for TrapCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::User(number) => write!(f, "user({number})"),
            standard => f.write_str(Self::STANDARD[standard.number() as usize].1),
        }
    }
}

impl Node {
    /// A `trap` with a code.
    #[inline]
    pub const fn trap_with(code: TrapCode) -> Self {
        Self::trap().with_trap_code(code)
    }

    /// A `trap_if`.
    #[inline]
    pub const fn trap_if(condition: Value, code: TrapCode) -> Self {
        Self::unary(Opcode::TrapIf, Type::Void, condition).with_trap_code(code)
    }

    pub(crate) const fn with_trap_code(self, code: TrapCode) -> Self {
        self.with_operand(2, Value(code.number()))
    }

    /// Whether this is an access that is marked as trapping.
    #[inline]
    pub const fn is_trapping_access(&self) -> bool {
        self.flags.has(Flags::TRAPS)
    }

    /// The code of a `trap`, of a `trap_if`, or of an access that is marked as trapping.
    #[inline]
    pub fn trap_code(&self) -> Option<TrapCode> {
        if self.is_trapping_access() {
            Some(if self.flags.has(Flags::TRAPS_NULL) { TrapCode::NullReference } else { TrapCode::OutOfBounds })
        } else if self.op.row().immediate == Immediate::TrapCode {
            TrapCode::from_number(self.third().0)
        } else {
            None
        }
    }
}

impl Editor<'_> {
    /// Traps if an integer is not zero.
    pub fn trap_if(&mut self, condition: Value, code: TrapCode) {
        self.insert(Node::trap_if(condition, code));
    }

    /// Inserts the checks that define a division or a remainder of scalars for all operands, and gives the node to run
    /// after them. The remainder of the lowest number and -1 is 0.
    pub fn check_division(&mut self, node: Node) -> Node {
        let (ty, dividend, divisor) = (node.ty, node.first(), node.second());
        let known = self.function.as_signed(divisor);
        if known.is_none_or(|known| known == 0) {
            let is_zero = self.compare_constant(IntCondition::Eq, divisor, 0);
            self.trap_if(is_zero, TrapCode::DivisionByZero);
        }
        if matches!(node.op, Opcode::Udiv | Opcode::Urem) || known.is_some_and(|known| known != -1) {
            return node;
        }
        let is_minus_one = self.compare_constant(IntCondition::Eq, divisor, u64::MAX);
        let one = self.function.constant(ty, 1);
        if node.op == Opcode::Srem {
            return node.with_operand(1, self.insert(Node::select(ty, is_minus_one, one, divisor)));
        }
        let negated = self.insert(Node::select(ty, is_minus_one, dividend, one));
        let lowest = self.lowest(ty);
        let overflows = self.insert(Node::icmp(IntCondition::Eq, negated, lowest));
        self.trap_if(overflows, TrapCode::IntegerOverflow);
        node
    }

    /// Inserts the checks that define a `float_to_sint` or a `float_to_uint` of a scalar for all operands.
    pub fn check_conversion(&mut self, node: Node) {
        let (float, from, is_signed) = (node.first(), self.function.ty(node.first()), node.op == Opcode::FloatToSint);
        let limit = 2f64.powi(node.ty.bits() as i32 - i32::from(is_signed));
        let lowest = if is_signed { -limit } else { 0.0 };
        // What is less than one below the lowest integer rounds to it, where the float has such fractions.
        let has_fractions = eval::float_bits(from, lowest - 1.0) != eval::float_bits(from, lowest);
        let below = if has_fractions { FloatCondition::Le } else { FloatCondition::Lt };
        let [low, high] =
            [lowest - 1.0, limit].map(|bound| self.function.constant(from, eval::float_bits(from, bound)));
        for (condition, bound, code) in [
            (FloatCondition::Unordered, float, TrapCode::InvalidConversion),
            (below, low, TrapCode::IntegerOverflow),
            (FloatCondition::Ge, high, TrapCode::IntegerOverflow),
        ] {
            let holds = self.insert(Node::fcmp(condition, float, bound));
            self.trap_if(holds, code);
        }
    }

    /// Prepares for a `store` of `bytes` to be made in parts, lowest first. If it is marked as trapping, this rewrites
    /// its last byte, so that a trap comes before any part is written.
    pub fn probe_store(&mut self, store: Node, bytes: u32) {
        if store.is_trapping_access() {
            let last = (i64::from(store.offset()) + i64::from(bytes) - 1) as u64;
            let address = self.binary_constant(Opcode::Iadd, store.first(), last);
            let marked = |node: Node| node.with_region(store.region()).with_flags(store.flags);
            let old = self.insert(marked(Node::load(Type::I8, address, 0)));
            self.insert(marked(Node::store(address, 0, old)));
        }
    }
}
