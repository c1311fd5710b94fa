//! A function as one flat list of real instructions, labels and notes, ready to encode or print.

use crate::Target;
use crate::body::{Body, Located};
use crate::frame::Frame;
use crate::output::Unwind;
use crate::select::Exit;
use crate::traps::{Hazard, Stub};
use tinsmith_graph::define_id;
use tinsmith_ir::{Block, Id, IdVec, Location, TrapCode};

/// A jump to an interpreter's dispatch is replaced by a copy of it, if it has at most this many instructions.
const LONGEST_COPIED_DISPATCH: usize = 14;
const FEWEST_HANDLERS: usize = 8;
/// A loop is aligned if it runs this many times as often as the function.
const ALIGNED_FREQUENCY: f32 = 3.0;

/// A return that runs less often jumps to another's epilogue, if that restores at least this many registers.
const SHARED_EPILOGUE_FREQUENCY: f32 = 0.2;
const FEWEST_SAVED_TO_SHARE: usize = 2;

define_id! {
    /// A place in the code. A block's label has the block's number.
    pub Label = "label"
}

pub(crate) enum Item<I> {
    Inst(I),
    /// The position of the instruction in [`Stream::branches`]. With one large variant, an item is as small as that.
    Branch(u32, Label),
    Label(Label),
    /// Pads to a multiple of two to this power.
    Align(u8),
    Unwind(Unwind),
    Location(Location),
    /// The instructions up to `TrapEnd` trap on purpose.
    TrapStart(TrapCode, Location),
    TrapEnd,
}

/// The list that a target appends its final instructions to.
pub struct Stream<T: Target> {
    pub(crate) items: Vec<Item<T::Inst>>,
    pub(crate) branches: Vec<T::Inst>,
    pub(crate) label_count: usize,
    pub(crate) stubs: Vec<Stub>,
    location: Location,
    positions: IdVec<Block, u32>,
    is_aligned: IdVec<Block, bool>,
    /// The return whose epilogue the rarer ones jump to, and that epilogue.
    main_return: Block,
    epilogue: Label,
}

impl<T: Target> Default for Stream<T> {
    fn default() -> Self {
        let (label_count, location, positions, is_aligned, main_return, epilogue) = Default::default();
        Self {
            items: Vec::new(),
            branches: Vec::new(),
            stubs: Vec::new(),
            label_count,
            location,
            positions,
            is_aligned,
            main_return,
            epilogue,
        }
    }
}

impl<T: Target> Stream<T> {
    /// Appends an instruction.
    #[inline]
    pub fn inst(&mut self, inst: T::Inst) {
        self.items.push(Item::Inst(inst));
    }

    /// Appends an instruction that is then changed in place. Copying one just after a change of a field would stall.
    #[inline]
    pub fn draft(&mut self, inst: T::Inst) -> &mut T::Inst {
        let Item::Inst(inst) = self.items.push_mut(Item::Inst(inst)) else { unreachable!("it was just appended") };
        inst
    }

    /// Appends a branch.
    #[inline]
    pub fn branch(&mut self, inst: T::Inst, to: Label) {
        self.items.push(Item::Branch(self.branches.len() as u32, to));
        self.branches.push(inst);
    }

    /// A label that is not placed yet.
    pub fn new_label(&mut self) -> Label {
        self.label_count += 1;
        Label::new(self.label_count - 1)
    }

    /// Places a label here.
    #[inline]
    pub fn place(&mut self, label: Label) {
        self.items.push(Item::Label(label));
    }

    /// Changes the unwinding rules from here on.
    #[inline]
    pub fn unwind(&mut self, rule: Unwind) {
        self.items.push(Item::Unwind(rule));
    }

    pub(crate) fn build(&mut self, body: &Body<T>, order: &[Block], frame: &Frame, optimize: bool, debug: bool) {
        self.items.clear();
        self.branches.clear();
        (self.label_count, self.location) = (body.blocks.len(), Location::NONE);
        self.find_loop_tops(body, if optimize && T::LOOP_ALIGNMENT > 0 { order } else { &[] });
        // The prologue belongs to the function's first line.
        self.locate(
            body.insts.iter().map(|each| each.location).find(|&each| each != Location::NONE).unwrap_or_default(),
        );
        let returns = order
            .iter()
            .copied()
            .filter(|&block| body.blocks[block].exit == Exit::Return && body.blocks[block].is_framed);
        let is_long = optimize && frame.saved.len() >= FEWEST_SAVED_TO_SHARE;
        self.main_return =
            returns.filter(|_| is_long).max_by_key(|&block| body.blocks[block].frequency.to_bits()).unwrap_or_default();
        self.epilogue = self.main_return.some().map_or(Label::NONE, |_| self.new_label());
        let mut has_frame_rules = false;
        for (position, &block) in order.iter().enumerate() {
            let data = &body.blocks[block];
            if self.is_aligned[block] {
                self.items.push(Item::Align(T::LOOP_ALIGNMENT));
            }
            self.place(Label(block.0));
            if has_frame_rules != (data.is_framed && !data.has_prologue) {
                self.switch_rules(frame, !has_frame_rules);
            }
            if data.has_prologue {
                T::prologue(self, frame);
            }
            if debug {
                // A debugger needs to be told where the prologue ends, and what holds after a join.
                self.location = Location::NONE;
            }
            has_frame_rules = data.is_framed;
            let next = order.get(position + 1).copied().unwrap_or_default();
            let mut onward = self.block(body, block, next, frame);
            let is_copied = optimize && onward.is_some_and(|to| to != next && leads_to_dispatch(body, block, to));
            while let Some(copy) = onward.filter(|_| is_copied) {
                onward = self.block(body, copy, likeliest(body, copy), frame);
            }
            if let Some(to) = onward.filter(|&to| to != next) {
                T::jump(self, Label(to.0));
            }
        }
        self.place_stubs(has_frame_rules, frame);
    }

    /// Marks the hot blocks that a later block of the layout jumps back to.
    fn find_loop_tops(&mut self, body: &Body<T>, order: &[Block]) {
        self.is_aligned.reset(body.blocks.len(), false);
        self.positions.reset(body.blocks.len(), u32::MAX);
        for (&block, position) in order.iter().zip(0..) {
            self.positions[block] = position;
            for successor in body.successors(block) {
                let is_main_way_in = 2.0 * successor.frequency > body.blocks[successor.block].frequency;
                if self.positions[successor.block] <= position
                    && successor.frequency >= ALIGNED_FREQUENCY
                    && is_main_way_in
                {
                    self.is_aligned[successor.block] = body.blocks[block].exit != Exit::Table;
                }
            }
        }
    }

    pub(crate) fn switch_rules(&mut self, frame: &Frame, to_framed: bool) {
        T::frame_rules(frame, |rule| match rule {
            _ if to_framed => self.unwind(rule),
            Unwind::Saved { register, .. } => self.unwind(Unwind::Restored { register }),
            _ => self.unwind(T::DESCRIPTION.unwind_at_entry[0]),
        });
    }

    /// Appends a block, and returns where control has to go if it runs off the end. That is `next` if possible.
    fn block(&mut self, body: &Body<T>, block: Block, next: Block, frame: &Frame) -> Option<Block> {
        let data = &body.blocks[block];
        let insts = &body.insts[data.insts.clone()];
        let (straight, last) = insts.split_at(insts.len() - usize::from(data.exit != Exit::Jump));
        for &Located { ref inst, location, hazard } in straight {
            self.locate(location);
            match hazard {
                Hazard::NONE => T::expand(self, *inst, frame),
                _ => self.hazardous(*inst, hazard, location, data.is_framed, frame),
            }
        }
        let &[Located { inst, location, hazard }] = last else { return Some(body.successors(block)[0].block) };
        self.locate(location);
        match (data.exit, body.successors(block)) {
            (Exit::Branch, &[first, second]) => {
                let negate = first.block == next || second.block != next && second.frequency > first.frequency;
                let (taken, other) = if negate { (second, first) } else { (first, second) };
                T::branch(self, inst, negate, Label(taken.block.0));
                return Some(other.block);
            }
            (Exit::Return, _)
                if data.is_framed
                    && block != self.main_return
                    && data.frequency < SHARED_EPILOGUE_FREQUENCY
                    && let Some(epilogue) = self.epilogue.some() =>
            {
                T::jump(self, epilogue)
            }
            (Exit::Return | Exit::SiblingCall, _) if data.is_framed => {
                if block == self.main_return {
                    self.place(self.epilogue);
                }
                let is_last = next == Block::NONE && self.stubs.is_empty();
                self.items.extend((!is_last).then_some(Item::Unwind(Unwind::Remember)));
                T::epilogue(self, frame);
                T::expand(self, inst, frame);
                self.items.extend((!is_last).then_some(Item::Unwind(Unwind::Recall)));
            }
            _ if hazard != Hazard::NONE => self.hazardous(inst, hazard, location, data.is_framed, frame),
            _ => T::expand(self, inst, frame),
        }
        None
    }

    #[inline]
    pub(crate) fn locate(&mut self, location: Location) {
        if location != self.location && location != Location::NONE {
            self.location = location;
            self.items.push(Item::Location(location));
        }
    }
}

fn likeliest<T: Target>(body: &Body<T>, block: Block) -> Block {
    let successors = body.successors(block).iter().take(2);
    successors.max_by(|a, b| a.frequency.total_cmp(&b.frequency)).map_or(Block::NONE, |successor| successor.block)
}

/// Whether a jump leads back to a few instructions that end in a large jump table. With a copy of those, each handler
/// has an indirect jump of its own, which predicts better.
fn leads_to_dispatch<T: Target>(body: &Body<T>, from: Block, mut to: Block) -> bool {
    let source = &body.blocks[from];
    let mut length = 0;
    while source.exit == Exit::Jump && !source.is_cold && length <= LONGEST_COPIED_DISPATCH {
        let data = &body.blocks[to];
        length += data.insts.len().max(1);
        match data.exit {
            _ if data.is_framed != source.is_framed || data.has_prologue => break,
            Exit::Jump | Exit::Branch => to = likeliest(body, to),
            Exit::Table => {
                let is_large = data.successors.len() >= FEWEST_HANDLERS;
                let is_common = 4.0 * source.frequency * data.successors.len() as f32 >= data.frequency;
                return is_large && is_common && data.origin < source.origin && length <= LONGEST_COPIED_DISPATCH;
            }
            Exit::Return | Exit::SiblingCall | Exit::Stop => break,
        }
    }
    false
}
