//! Lays out a function's slots in its frame on the shadow stack.

use tinsmith_ir::{Function, IdVec, Node, Slot};

/// The stack pointer is always a multiple of this.
pub const STACK_ALIGNMENT: u32 = 16;

/// A function's part of the shadow stack.
#[derive(Clone, Default)]
pub struct Frame {
    offsets: IdVec<Slot, Option<u32>>,
    /// The bytes that the slots take.
    pub size: u64,
    /// The largest alignment of a slot, or 0 if none is in use.
    pub alignment: u32,
    /// Whether the function moves the stack pointer as it runs.
    pub is_dynamic: bool,
}

impl Frame {
    /// Makes room for a slot that is in use.
    pub fn place(&mut self, function: &Function, slot: Slot) {
        self.offsets.grow(function.slots.len(), None);
        if self.offsets[slot].is_none() {
            let data = function.slots[slot];
            self.offsets[slot] = Some(self.reserve(data.size.into(), data.alignment));
        }
    }

    /// Makes room, and gives its offset.
    pub fn reserve(&mut self, size: u64, alignment: u32) -> u32 {
        let offset = self.size.next_multiple_of(alignment.into());
        (self.size, self.alignment) = (offset + size, self.alignment.max(alignment));
        offset as u32
    }

    /// Whether the function uses the stack at all.
    pub fn exists(&self) -> bool {
        self.alignment > 0 || self.is_dynamic
    }

    /// How far the stack pointer goes down, before it is aligned.
    pub fn rounded_size(&self) -> u64 {
        self.size.next_multiple_of(STACK_ALIGNMENT.into())
    }

    /// The mask that aligns the frame, if it needs more than the stack has.
    pub fn mask(&self) -> Option<i32> {
        (self.alignment > STACK_ALIGNMENT).then(|| (self.alignment as i32).wrapping_neg())
    }

    /// How far a `slot_addr` is from the bottom of the frame.
    pub fn offset(&self, address: &Node) -> i32 {
        (self.offsets[address.slot()].expect("every slot in use has a place") as i32).wrapping_add(address.offset())
    }
}
