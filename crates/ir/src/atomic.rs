//! The orderings and updates of atomic instructions. They mean what they do in C11.

use crate::named::named;
use crate::{Node, Opcode, Type, Value};

named! {
    /// How an atomic instruction orders the accesses around it, as other threads see them.
    MemoryOrder {
        /// Not at all.
        Relaxed = "relaxed",
        /// No later access comes before its read.
        Acquire = "acquire",
        /// No earlier access comes after its write.
        Release = "release",
        /// Both.
        AcqRel = "acq_rel",
        /// Both, and all threads agree on one order of all such instructions.
        SeqCst = "seq_cst",
    }
}

named! {
    /// What an `atomic_rmw` writes, given the old value and its operand.
    AtomicUpdate {
        /// The operand.
        Exchange = "exchange",
        /// The sum.
        Add = "add",
        /// The old value less the operand.
        Sub = "sub",
        /// The bitwise and.
        And = "and",
        /// The bitwise or.
        Or = "or",
        /// The bitwise exclusive or.
        Xor = "xor",
        /// The bitwise and, inverted.
        Nand = "nand",
        /// The signed minimum.
        Smin = "smin",
        /// The signed maximum.
        Smax = "smax",
        /// The unsigned minimum.
        Umin = "umin",
        /// The unsigned maximum.
        Umax = "umax",
    }
}

impl MemoryOrder {
    /// Whether no later access comes before it.
    pub const fn acquires(self) -> bool {
        matches!(self, Self::Acquire | Self::AcqRel | Self::SeqCst)
    }

    /// Whether no earlier access comes after it.
    pub const fn releases(self) -> bool {
        matches!(self, Self::Release | Self::AcqRel | Self::SeqCst)
    }

    /// Whether an atomic opcode can have it. A load releases nothing, and a store acquires nothing.
    pub const fn suits(self, op: Opcode) -> bool {
        !matches!(
            (op, self),
            (Opcode::AtomicLoad, Self::Release | Self::AcqRel)
                | (Opcode::AtomicStore, Self::Acquire | Self::AcqRel)
                | (Opcode::Fence, Self::Relaxed)
        )
    }
}

impl AtomicUpdate {
    /// The operation on the old value and the operand, whose result `nand` then inverts. `exchange` has none.
    pub const fn opcode(self) -> Option<Opcode> {
        Some(match self {
            Self::Exchange => return None,
            Self::Add => Opcode::Iadd,
            Self::Sub => Opcode::Isub,
            Self::And | Self::Nand => Opcode::And,
            Self::Or => Opcode::Or,
            Self::Xor => Opcode::Xor,
            Self::Smin => Opcode::Smin,
            Self::Smax => Opcode::Smax,
            Self::Umin => Opcode::Umin,
            Self::Umax => Opcode::Umax,
        })
    }
}

/// A node's detail holds the ordering in this many bits, and the update above them.
const ORDER_BITS: u8 = 3;

impl Node {
    /// An `atomic_load`, an `atomic_store`, an `atomic_cas` or a `fence`.
    pub fn atomic(op: Opcode, ty: Type, order: MemoryOrder, operands: &[Value]) -> Self {
        Self { detail: order as u8, ..Self::new(op, ty, operands) }
    }

    /// An `atomic_rmw`.
    pub fn atomic_rmw(ty: Type, update: AtomicUpdate, order: MemoryOrder, address: Value, operand: Value) -> Self {
        let detail = (update as u8) << ORDER_BITS | order as u8;
        Self { detail, ..Self::binary(Opcode::AtomicRmw, ty, address, operand) }
    }

    /// The ordering of an atomic instruction or a `fence`.
    pub fn memory_order(&self) -> MemoryOrder {
        self.atomic_details().expect("the node is atomic").1
    }

    /// The update of an `atomic_rmw`.
    pub fn atomic_update(&self) -> AtomicUpdate {
        self.atomic_details().expect("the node is atomic").0
    }

    /// Both, unless the node is malformed.
    pub(crate) fn atomic_details(&self) -> Option<(AtomicUpdate, MemoryOrder)> {
        let (update, order) = (self.detail >> ORDER_BITS, self.detail % (1 << ORDER_BITS));
        Some((*AtomicUpdate::ALL.get(usize::from(update))?, *MemoryOrder::ALL.get(usize::from(order))?))
    }
}
