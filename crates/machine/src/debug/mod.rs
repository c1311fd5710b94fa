//! Finds out which line, scope and variables belong to each stretch of a function's final code.
//!
//! It only watches the code generator, and changes no instruction. Places in the code are labels, so that the same
//! answer serves bytes and assembly text.

mod contents;
mod output;
mod variables;

pub use output::{DebugCode, Mark, Piece, Row, Site, Span};

use crate::Target;
use crate::body::Body;
use crate::frame::{Frame, FrameObject};
use crate::select::Selection;
use crate::stream::{Item, Label, Stream};
use contents::Contents;
use tinsmith_ir::debug::{Call, Context, Home, Info};
use tinsmith_ir::{Block, Function, Id, IdVec, Location, Opcode, Slot, SourceLocation, Symbol};
use tinsmith_regalloc::Allocation;
use variables::{Finder, Spans};

/// Past this many stretches in which memory is not to be trusted, the rest become one.
const MOST_GAPS: usize = 256;

/// Gives the slot of each local its room in the frame, even if no instruction refers to it.
pub(crate) fn reserve_homes(function: &Function, frame: &mut Frame) {
    let Some(body) = &function.debug else { return };
    let homes =
        body.locals.iter().filter_map(|local| if let Home::Slot(slot, _) = local.home { Some(slot) } else { None });
    for slot in homes.chain(body.record.some()) {
        let data = function.slots[slot];
        if data.size > 0 && data.alignment <= crate::frame::STACK_ALIGNMENT {
            frame.use_slot(slot, data);
        }
    }
}

/// Follows one function through the code generator.
pub(crate) struct Recorder<T: Target> {
    contents: Contents<T>,
    /// The result for the latest function, with labels as its points.
    pub code: Option<Box<DebugCode>>,
}

impl<T: Target> Default for Recorder<T> {
    fn default() -> Self {
        Self { contents: Contents::default(), code: None }
    }
}

/// What the recorder looks at once the stream is built.
pub(crate) struct Generated<'a, T: Target> {
    pub info: &'a Info,
    /// Where the parameters arrive.
    pub params: &'a [crate::abi::Location],
    pub selection: &'a Selection<T>,
    pub allocation: &'a Allocation,
    pub body: &'a Body<T>,
    pub is_optimized: bool,
}

/// A stretch of code, from a label to the next one's.
#[derive(Clone, Copy)]
struct Point {
    label: Label,
    location: Location,
    /// Whether it starts with the instruction that has this location. Otherwise control may come from anywhere.
    is_exact: bool,
}

impl<T: Target> Recorder<T> {
    /// Notes the instructions as the allocator has left them, before the peephole pass changes any.
    pub fn note_allocated(&mut self, function: &mut Function, body: &mut Body<T>, is_optimized: bool) {
        if function.debug.as_ref().is_some_and(|debug| is_followed(debug, function, is_optimized)) {
            self.contents.number_instructions(function, body);
        }
    }

    /// Takes the function's debug information, and turns the stream's locations into labels.
    pub fn finish(&mut self, function: &mut Function, stream: &mut Stream<T>, generated: &Generated<'_, T>) {
        let Some(mut debug) = function.debug.take() else { return };
        let points = find_points(stream, generated.body);
        let end = stream.new_label();
        stream.place(end);
        let mut spans = Spans::new(debug.locals.len());
        if is_followed(&debug, function, generated.is_optimized) {
            self.contents.find_fates(&mut debug, generated);
            self.contents.analyze(function, &debug, generated);
            let mut finder = Finder::new(function, &debug, generated, &mut self.contents);
            let is_prologue = |point: &&Point| !point.is_exact || debug.context(point.location).is_prologue;
            let prologue = points.iter().take_while(is_prologue).count();
            for (point, index) in points.iter().zip(0..) {
                match points.get(prologue) {
                    Some(first) if index == 0 && !point.is_exact => finder.describe_entry(first, &mut spans),
                    _ => finder.describe(point, index, &mut spans),
                }
            }
        }
        let may_have_gaps = generated.is_optimized && generated.info.has_variables();
        let gaps = if may_have_gaps { gaps(&debug, &points) } else { Vec::new() };
        let stale: Vec<_> = gaps.iter().filter(|gap| gap.call.is_none()).map(|gap| (gap.start, gap.end)).collect();
        let mut code = DebugCode {
            symbols: if stale.is_empty() { Vec::new() } else { symbols_of(function) },
            stale,
            rows: rows(function, &debug, &points, generated.info.function(debug.scope).at),
            points: points.iter().map(|point| point.label.0).chain([end.0]).collect(),
            spans: spans.finish(Mark::at(points.len() as u32)),
            record: slot_offset::<T>(&generated.selection.frame, debug.record),
            is_optimized: generated.is_optimized,
            scope: debug.scope,
            calls: IdVec::default(),
            locals: IdVec::default(),
        };
        for (id, local) in debug.locals.entries() {
            let Home::Slot(slot, offset) = local.home else { continue };
            let Some(start) = slot_offset::<T>(&generated.selection.frame, slot) else { continue };
            let piece = Piece::whole(Site::Frame(start.wrapping_add(offset as i32)));
            let own = gaps.iter().filter(|gap| gap.call.is_none_or(|call| call == local.call));
            code.spans[id] = Span::around(own.map(|gap| (gap.start, gap.end)), points.len() as u32, piece);
        }
        (code.calls, code.locals) = (debug.calls, debug.locals);
        self.code = Some(Box::new(code));
    }
}

/// Whether any local may move or go stale, so that each instruction has to be looked at.
fn is_followed(debug: &tinsmith_ir::debug::Body, function: &Function, is_optimized: bool) -> bool {
    (debug.has_bindings() || is_optimized && !debug.locals.is_empty()) && !function.locations.is_empty()
}

fn symbols_of(function: &Function) -> Vec<Symbol> {
    let addresses = function.values().filter_map(|value| function.as_op(value, Opcode::SymbolAddr));
    let mut symbols: Vec<_> = addresses.map(|node| node.symbol()).collect();
    symbols.sort_unstable();
    symbols.dedup();
    symbols
}

/// The distance of a slot from the canonical frame address, if it is in the frame.
fn slot_offset<T: Target>(frame: &Frame, slot: Slot) -> Option<i32> {
    frame.has_slot(slot).then(|| T::frame_offset(frame, FrameObject::Slot(slot)))
}

/// Makes each location a label, and lists those that an instruction follows, with the labels of blocks.
fn find_points<T: Target>(stream: &mut Stream<T>, body: &Body<T>) -> Vec<Point> {
    let mut points = Vec::with_capacity(stream.items.len() / 2);
    let mut next = Point { label: Label::NONE, location: Location::NONE, is_exact: false };
    for item in &mut stream.items {
        match *item {
            Item::Inst(_) | Item::Branch(..) if next.label != Label::NONE => {
                points.push(next);
                next.label = Label::NONE;
            }
            Item::Label(label) if label.index() < body.blocks.len() || next.label != Label::NONE => {
                // What comes before the entry block's label is only the prologue's line.
                let location = match label.index() {
                    0 => Location::NONE,
                    _ => location_of_edge(body, Block(label.0)).unwrap_or(next.location),
                };
                next = Point { label, location, is_exact: false };
            }
            Item::Location(location) => {
                next = Point { label: Label::new(stream.label_count), location, is_exact: true };
                stream.label_count += 1;
                *item = Item::Label(next.label);
            }
            _ => {}
        }
    }
    points
}

/// A block that holds the moves of an edge belongs to the branch, however far from that it is laid out.
fn location_of_edge<T: Target>(body: &Body<T>, block: Block) -> Option<Location> {
    let origin = body.blocks.get(block).map(|data| data.origin).filter(|&origin| origin != block)?;
    body.insts[body.blocks[origin].insts.clone()].last()?.location.some()
}

fn rows(function: &Function, debug: &tinsmith_ir::debug::Body, points: &[Point], start: SourceLocation) -> Vec<Row> {
    let mut rows: Vec<Row> = Vec::with_capacity(points.len());
    let mut is_past_prologue = false;
    for (&Point { location, .. }, point) in points.iter().zip(0..) {
        let (context, known) = (debug.context(location), function.locations.get(location));
        let is_prologue_end = !is_past_prologue && known.is_some() && !context.is_prologue;
        is_past_prologue |= is_prologue_end;
        let (at, scope, call) = (known.copied().unwrap_or(start), debug.scope_of(context), context.call);
        if is_prologue_end || rows.last().is_none_or(|last| (last.at, last.scope, last.call) != (at, scope, call)) {
            rows.push(Row { point, at, scope, call, is_prologue_end });
        }
    }
    rows
}

/// Points at which slots may not hold their variables: those of one call, or of all.
struct Gap {
    start: u32,
    end: u32,
    call: Option<Call>,
}

fn gaps(debug: &tinsmith_ir::debug::Body, points: &[Point]) -> Vec<Gap> {
    let mut gaps: Vec<Gap> = Vec::new();
    let has_stale_code = points.iter().any(|point| debug.context(point.location).is_stale);
    for (point, start) in points.iter().zip(0..) {
        let call = match debug.context(point.location) {
            Context { is_stale: true, .. } => None,
            Context { is_prologue, call, .. } if is_prologue || point.location == Location::NONE => Some(call),
            // Control may come here from the stale code.
            _ if has_stale_code && !point.is_exact => None,
            _ => continue,
        };
        let is_full = gaps.len() == MOST_GAPS;
        match gaps.last_mut() {
            Some(last) if is_full => (last.end, last.call) = (start + 1, None),
            Some(last) if (last.end, last.call) == (start, call) => last.end += 1,
            _ => gaps.push(Gap { start, end: start + 1, call }),
        }
    }
    gaps
}
