//! The values of vectors, and the constants among them.

use crate::{Function, Node, Opcode, Type, Value};

/// The bytes of a vector as they are in memory. A scalar is the first lane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lanes(pub [u8; 32]);

impl Lanes {
    /// A value of a type, with the bits that `lane` gives for each position.
    pub fn from_fn(ty: Type, mut lane: impl FnMut(usize) -> u64) -> Self {
        let (mut lanes, size) = (Self::default(), ty.lane().bytes() as usize);
        for (position, bytes) in lanes.0.chunks_mut(size).take(ty.lanes() as usize).enumerate() {
            bytes.copy_from_slice(&lane(position).to_le_bytes()[..size]);
        }
        lanes
    }

    /// The bits at a position, in a value of type `ty`.
    pub fn get(&self, ty: Type, position: usize) -> u64 {
        let size = ty.lane().bytes() as usize;
        self.0[position * size..][..size].iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
    }
}

impl Function {
    /// The bytes of a number, or of a vector that is written with numbers alone.
    pub fn as_lanes(&self, value: Value) -> Option<Lanes> {
        let node = self.as_op(value, Opcode::Bitcast).map_or(self[value], |cast| self[cast.first()]);
        match node.op {
            _ if !node.ty.is_vector() && node.ty.bytes() > 8 => None,
            Opcode::Iconst | Opcode::Fconst | Opcode::Vconst => Some(Lanes::from_fn(node.ty, |_| node.bits())),
            Opcode::LaneIndices => Some(Lanes::from_fn(node.ty, |position| position as u64)),
            Opcode::FromWords => {
                let words = [self.as_int(node.first())?, self.as_int(node.second())?];
                Some(Lanes::from_fn(Type::I64x2, |position| words[position]))
            }
            _ => None,
        }
    }

    /// Whether a value is a constant with these bits in each of its lanes.
    pub fn is_repeated(&self, value: Value, bits: u64) -> bool {
        self.as_lanes(value) == Some(Lanes::from_fn(self.ty(value), |_| bits))
    }

    /// The node for a constant: an instruction if its lanes differ. A 256-bit vector then has none.
    pub fn node_of_lanes(&mut self, ty: Type, lanes: Lanes) -> Option<Node> {
        let first = lanes.get(ty, 0);
        if lanes == Lanes::from_fn(ty, |_| first) {
            return Some(Node::constant(ty, first));
        }
        let words = [0, 1].map(|position| self.constant(Type::I64, lanes.get(Type::I64, position)));
        (ty.bytes() == 16).then(|| Node::new(Opcode::FromWords, ty, &words))
    }
}
