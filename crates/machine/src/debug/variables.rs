//! Joins what variables hold with where values are, into the spans of each variable.

use super::contents::{Contents, Pairs, as_step, register_of};
use super::{Generated, Mark, Piece, Point, Site, Span, slot_offset};
use crate::frame::FrameObject;
use crate::select::Constant;
use crate::{Target, abi};
use tinsmith_ir::debug::{Binding, Body, Call, Held, Local, VariableKind};
use tinsmith_ir::{Block, Function, IdVec, Node, Opcode, Value};
use tinsmith_regalloc::{Place, Virtual};

/// The spans of all locals, as they grow.
pub struct Spans {
    spans: IdVec<Local, Vec<Span>>,
    /// The pieces of the spans that have not ended yet, sorted.
    open: Vec<(Local, Piece)>,
}

impl Spans {
    pub fn new(local_count: usize) -> Self {
        Self { spans: IdVec::filled(local_count, Vec::new()), open: Vec::new() }
    }

    /// From a mark on, these sorted pieces are all that is known.
    fn change(&mut self, mark: Mark, pieces: &[(Local, Piece)]) {
        if self.open == pieces {
            return;
        }
        fn of(all: &[(Local, Piece)], local: Local) -> &[(Local, Piece)] {
            &all[all.partition_point(|each| each.0 < local)..all.partition_point(|each| each.0 <= local)]
        }
        for old in self.open.chunk_by(|a, b| a.0 == b.0).filter(|&old| old != of(pieces, old[0].0)) {
            self.spans[old[0].0].last_mut().expect("the span is open").end = mark;
        }
        for new in pieces.chunk_by(|a, b| a.0 == b.0).filter(|&new| new != of(&self.open, new[0].0)) {
            self.spans[new[0].0].push(Span { start: mark, end: mark, pieces: new.iter().map(|each| each.1).collect() });
        }
        self.open.clear();
        self.open.extend_from_slice(pieces);
    }

    pub fn finish(mut self, end: Mark) -> IdVec<Local, Vec<Span>> {
        self.change(end, &[]);
        self.spans
    }
}

/// Looks up the bindings of one point after another.
pub struct Finder<'a, T: Target> {
    function: &'a Function,
    debug: &'a Body,
    generated: &'a Generated<'a, T>,
    contents: &'a mut Contents<T>,
    pairs: [Pairs; 2],
    /// What is known before the instruction in hand, and until it has ended.
    pieces: [Vec<(Local, Piece)>; 2],
}

impl<'a, T: Target> Finder<'a, T> {
    pub fn new(
        function: &'a Function,
        debug: &'a Body,
        generated: &'a Generated<'a, T>,
        contents: &'a mut Contents<T>,
    ) -> Self {
        Self { function, debug, generated, contents, pairs: Default::default(), pieces: Default::default() }
    }

    /// While the frame is set up, the parameters that `first` knows of are still in the registers that they came in.
    pub fn describe_entry(&mut self, first: &Point, spans: &mut Spans) {
        let (function, debug, info) = (self.function, self.debug, self.generated.info);
        let mut pieces = Vec::new();
        for (&param, location) in function.params(Block::ENTRY).iter().zip(self.generated.params) {
            let mut holders = debug.bindings(debug.context(first.location).bindings).iter().filter(|binding| {
                let local = debug.locals[binding.local];
                matches!(binding.held, Held::Value(value) if function.resolve_held(value) == param)
                    && (local.call, info.variable(local.variable).kind) == (Call::NONE, VariableKind::Parameter)
            });
            if let (Some(only), None, &abi::Location::Register(register)) = (holders.next(), holders.next(), location) {
                let site = Site::Register(T::dwarf_number(register));
                pieces.push((only.local, Piece { offset: only.offset, size: only.size, site, step: None }));
            }
        }
        pieces.sort_unstable_by_key(|(local, piece)| (*local, piece.offset));
        spans.change(Mark::at(0), &pieces);
    }

    pub fn describe(&mut self, point: &Point, index: u32, spans: &mut Spans) {
        let context = self.debug.context(point.location);
        self.pieces.iter_mut().for_each(Vec::clear);
        if point.is_exact && !context.bindings.is_empty() {
            self.contents.around(point.location, &mut self.pairs, self.generated);
            for binding in self.debug.bindings(context.bindings) {
                let local = self.debug.locals[binding.local];
                // A debugger would follow it to memory that lacks a store.
                if context.is_stale && (local.is_indirect || self.generated.info.has_pointer(local.variable)) {
                    continue;
                }
                let during = self.piece(binding, &self.pairs[1]);
                let found = [during.or_else(|| self.piece(binding, &self.pairs[0])), during];
                for (pieces, piece) in self.pieces.iter_mut().zip(found) {
                    pieces.extend(piece.map(|piece| (binding.local, piece)));
                }
            }
        }
        for (pieces, is_inside) in self.pieces.iter_mut().zip([false, true]) {
            pieces.sort_unstable_by_key(|(local, piece)| (*local, piece.offset));
            spans.change(Mark { point: index, is_inside }, pieces);
        }
    }

    fn piece(&self, &Binding { offset, size, held, .. }: &Binding, pairs: &Pairs) -> Option<Piece> {
        let piece = |site, step| Piece { offset, size, site, step };
        let value = match held {
            Held::Nothing => return None,
            Held::Constant(constant) => return Some(piece(self.constant_site(self.debug.constants[constant])?, None)),
            Held::Value(value) => self.function.resolve_held(value),
        };
        self.site(value, pairs).map(|site| piece(site, None)).or_else(|| {
            let (operand, step) = as_step(self.function, value)?;
            Some(piece(self.site(operand, pairs)?, Some(step)))
        })
    }

    fn site(&self, value: Value, pairs: &Pairs) -> Option<Site> {
        if self.function[value].op.is_constant() {
            return self.constant_site(self.function[value]);
        }
        self.register_site(register_of(self.function, self.generated, value)?, pairs)
    }

    fn constant_site(&self, node: Node) -> Option<Site> {
        match node.op {
            Opcode::Iconst | Opcode::Fconst if node.ty.bytes() <= 8 => Some(Site::Bits(node.bits())),
            Opcode::SymbolAddr => Some(Site::SymbolAddress(node.symbol(), node.offset())),
            Opcode::SlotAddr => {
                let start = slot_offset::<T>(&self.generated.selection.frame, node.slot())?;
                Some(Site::FrameAddress(start.wrapping_add(node.offset())))
            }
            _ => None,
        }
    }

    fn register_site(&self, register: Virtual, pairs: &Pairs) -> Option<Site> {
        let selection = self.generated.selection;
        match selection.constants[register] {
            Some(Constant::Incoming(_, offset)) => return Some(Site::Frame(offset as i32)),
            Some(Constant::Frame(FrameObject::Incoming, offset)) => return Some(Site::FrameAddress(offset)),
            _ => {}
        }
        match pairs.iter().find(|pair| pair.1 == register)?.0 {
            Place::Register(register) => Some(Site::Register(T::dwarf_number(register))),
            Place::Slot(slot) => Some(Site::Frame(T::frame_offset(&selection.frame, FrameObject::Spill(slot)))),
            Place::Constant(_) | Place::Behind(..) => None,
        }
    }
}
