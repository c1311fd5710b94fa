//! What a function keeps on the stack, and where within the part that all targets share.
//!
//! ```text
//! higher   incoming arguments
//!          return address, frame pointer, saved registers      the target's part
//!          spill slots, then stack slots from the smallest      the locals
//!          dynamic allocations
//! lower    outgoing arguments
//! ```

use crate::abi::Usage;
use crate::{Register, RegisterSet};
use tinsmith_ir::{IdVec, Slot, SlotData};
use tinsmith_regalloc::SpillSlot;

/// The alignment of the stack pointer at a call, on every target.
pub const STACK_ALIGNMENT: u32 = 16;
/// The stack grows by at most this much without being touched, so that it cannot skip a guard page.
pub const PROBE_INTERVAL: u32 = 4096;

/// Something in the frame whose address is known only after register allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameObject {
    /// A stack slot of the IR.
    Slot(Slot),
    /// A spill slot.
    Spill(SpillSlot),
    /// The first argument that the caller passed on the stack.
    Incoming,
    /// The first argument that a call passes on the stack.
    Outgoing,
    /// The lowest byte above the outgoing arguments, where the latest dynamic allocation starts.
    Allocation,
}

/// Where a frame object is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FramePosition {
    /// This many bytes below the top of the locals, which is aligned as the stack is.
    BelowLocalsTop(u32),
    /// At the first incoming stack argument.
    Incoming,
    /// This many bytes above the stack pointer.
    AboveStackPointer(u32),
}

/// The needs and the layout of a frame.
#[derive(Default)]
pub struct Frame {
    /// Whether the function calls.
    pub has_calls: bool,
    /// Whether it allocates dynamically.
    pub has_allocations: bool,
    /// The size of the widest vector in its registers, or 0.
    pub vector_bytes: u32,
    /// Whether it keeps a frame pointer.
    pub has_frame_pointer: bool,
    /// For a function that reads variable arguments: what its fixed ones take, and the slot for the registers.
    pub variadic: Option<(Usage, Slot)>,
    /// The preserved registers that it saves, the frame pointer aside if it keeps one.
    pub saved: RegisterSet,
    /// How many they are, which every access to the frame asks.
    pub saved_count: u32,
    /// The size of the locals, a multiple of 8.
    pub locals_size: u32,
    /// Whether a local needs more than 8-byte alignment.
    pub has_aligned_locals: bool,
    /// The size of the outgoing arguments, a multiple of their alignment.
    pub outgoing_size: u32,
    /// The alignment of the outgoing arguments. Beyond the stack's own, the prologue rounds the stack pointer down.
    pub outgoing_alignment: u32,
    /// Each slot's size and alignment, if any instruction refers to it.
    slots: IdVec<Slot, Option<SlotData>>,
    depths: IdVec<Slot, u32>,
    spills_size: u32,
    order: Vec<(u32, Slot)>,
}

impl Frame {
    /// The largest frame, in bytes, so that every offset fits in 32 bits.
    pub const MAX_SIZE: u64 = (1 << 31) - (1 << 20);

    pub(crate) fn reset(&mut self, slot_count: usize) {
        (self.has_calls, self.has_allocations, self.variadic) = (false, false, None);
        (self.outgoing_size, self.outgoing_alignment) = (0, STACK_ALIGNMENT);
        self.vector_bytes = 0;
        self.slots.reset(slot_count, None);
    }

    pub(crate) fn use_slot(&mut self, slot: Slot, data: SlotData) {
        self.slots[slot] = self.slots[slot].filter(|known| known.size > data.size).or(Some(data));
    }

    /// Whether a slot has room in the frame.
    pub(crate) fn has_slot(&self, slot: Slot) -> bool {
        self.slots.get(slot).is_some_and(Option::is_some)
    }

    /// Adds a slot that the IR does not have.
    pub(crate) fn add_slot(&mut self, data: SlotData) -> Slot {
        self.slots.push(Some(data))
    }

    pub(crate) fn note_call(&mut self, usage: Usage) {
        self.has_calls = true;
        self.outgoing_size = self.outgoing_size.max(usage.stack_bytes);
        self.outgoing_alignment = self.outgoing_alignment.max(usage.stack_alignment);
    }

    /// Whether the return address goes in the frame, on a target whose calls leave it in a register.
    #[inline]
    pub fn saves_link_register(&self) -> bool {
        self.has_calls || self.has_frame_pointer
    }

    /// Whether the stack pointer moves by amounts that are not known in advance.
    pub fn is_dynamic(&self) -> bool {
        self.has_allocations || self.outgoing_alignment > STACK_ALIGNMENT
    }

    /// Places the locals, and returns the frame's size less the target's part.
    pub(crate) fn lay_out(&mut self, saved: RegisterSet, spill_slots: u32) -> u64 {
        (self.saved, self.saved_count) = (saved, saved.len() as u32);
        self.order.clear();
        self.order.extend(self.slots.entries().filter_map(|(slot, data)| Some((data.as_ref()?.size, slot))));
        self.order.sort_unstable();
        self.depths.reset(self.slots.len(), 0);
        self.has_aligned_locals = self.vector_bytes > 0 && spill_slots > 1;
        let mut depth = (8 * u64::from(spill_slots)).next_multiple_of(if self.has_aligned_locals { 16 } else { 8 });
        self.spills_size = depth as u32;
        for &(size, slot) in &self.order {
            let alignment = self.slots[slot].map_or(1, |data| data.alignment);
            depth = (depth + u64::from(size.next_multiple_of(alignment))).next_multiple_of(alignment.into());
            self.depths[slot] = depth as u32;
            self.has_aligned_locals |= alignment > 8;
        }
        let outgoing_size = u64::from(self.outgoing_size).next_multiple_of(self.outgoing_alignment.into());
        (self.locals_size, self.outgoing_size) = (depth.next_multiple_of(8) as u32, outgoing_size as u32);
        depth + outgoing_size
    }

    /// Where an object is.
    #[inline]
    pub fn position(&self, object: FrameObject) -> FramePosition {
        match object {
            FrameObject::Slot(slot) => FramePosition::BelowLocalsTop(self.depths[slot]),
            FrameObject::Spill(slot) => FramePosition::BelowLocalsTop(self.spills_size - 8 * slot.0),
            FrameObject::Incoming => FramePosition::Incoming,
            FrameObject::Outgoing => FramePosition::AboveStackPointer(0),
            FrameObject::Allocation => FramePosition::AboveStackPointer(self.outgoing_size),
        }
    }

    /// Where a slot starts if the locals are turned upside down, for a target that addresses them from their bottom.
    #[inline]
    pub fn height(&self, object: FrameObject) -> u32 {
        let size = |data: SlotData| data.size.next_multiple_of(data.alignment);
        match object {
            FrameObject::Slot(slot) => self.depths[slot] - self.slots[slot].map_or(0, size),
            FrameObject::Spill(slot) => 8 * slot.0,
            _ => unreachable!("{object:?} is not among the locals"),
        }
    }

    /// Whether the prologue may have to touch more than one page, for which it needs registers of its own.
    pub(crate) fn is_large(&self) -> bool {
        self.locals_size + self.outgoing_size >= PROBE_INTERVAL / 4 || self.outgoing_alignment > STACK_ALIGNMENT
    }

    /// The saved registers, lowest first.
    pub fn saved_registers(&self) -> impl Iterator<Item = Register> {
        self.saved.iter()
    }
}
