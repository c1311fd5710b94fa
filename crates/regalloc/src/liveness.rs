//! Where each value is live, as spans of positions, and where it is used.
//!
//! A value that leaves its block is traced backward from its uses to its definition. That costs values × blocks at
//! worst, so past a budget a value gets one span that covers too much, and later no home.

use crate::{Constraint, Effort, Operand, Program, Register, Role, ValueKind, Virtual};
use std::ops::Range;
use tinsmith_graph::{Block, Groups, Id, IdVec, Incoming, define_id};

/// How many blocks the tracing may visit, for each position of the function.
const VISITS_PER_POSITION: usize = 24;
const VISITS_FOR_FREE: usize = 200_000;
/// A rough span looks this many loops outward, and then gives up and reaches to the function's end.
const ROUGH_LOOP_DEPTH: usize = 16;
/// An edge's argument is mostly coalesced with the parameter, and then costs nothing wherever it is.
const ARGUMENT_WEIGHT: f32 = 0.125;

define_id! {
    /// One use of a value.
    pub Use = "use"
}

/// The positions from `start` up to `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    #[inline]
    pub fn contains(self, position: u32) -> bool {
        self.start <= position && position < self.end
    }
}

#[derive(Clone, Copy)]
pub struct UseData {
    pub position: u32,
    pub block: Block,
    /// What it costs to have the value in memory here.
    pub weight: f32,
    /// The value's next use in the linear order.
    pub next: Use,
}

/// Which register would save a move.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Hint {
    #[default]
    None,
    Register(Register),
    SameAs(Virtual),
}

#[derive(Clone, Default)]
pub struct Lifetime {
    /// From the definition to the last live position. Empty if the value is never used.
    pub hull: Span,
    /// The defining block. Constants have none.
    pub block: Block,
    pub first_use: Use,
    last_use: Use,
    /// Its spans, unless the hull is the only one.
    spans: Range<u32>,
    pub hint: Hint,
    /// The register that its definition is fixed to.
    pub born_in: Option<Register>,
    pub leaves_block: bool,
    /// Whether the hull stands in for spans that were not traced.
    pub rough: bool,
}

impl Lifetime {
    /// The first hint counts.
    #[inline]
    fn suggest(&mut self, hint: Hint) {
        if self.hint == Hint::None {
            self.hint = hint;
        }
    }
}

#[derive(Default)]
pub struct Liveness {
    pub lifetimes: IdVec<Virtual, Lifetime>,
    pub uses: IdVec<Use, UseData>,
    pub incoming: Groups<Block, Incoming>,
    spans: Vec<Span>,
    edges: Vec<(Block, Incoming)>,
    /// For the value in hand: the blocks where it is live, one bit each, and where its span ends in them.
    live_blocks: Vec<u64>,
    live_until: IdVec<Block, u32>,
    work: Vec<Block>,
}

impl Liveness {
    pub fn compute(&mut self, program: &Program, effort: Effort) {
        self.find_uses(program);
        self.spans.clear();
        self.live_blocks.resize(program.blocks.len().div_ceil(64), 0);
        self.live_until.grow(program.blocks.len(), 0);
        let mut budget = match effort {
            Effort::Least => 0,
            Effort::Full | Effort::Coloring => VISITS_FOR_FREE + VISITS_PER_POSITION * program.position_count(),
        };
        for value in self.lifetimes.ids() {
            let lifetime = &self.lifetimes[value];
            if !lifetime.leaves_block || lifetime.block == Block::NONE {
                continue;
            }
            if budget > 0 {
                budget = budget.saturating_sub(self.trace(program, value));
            } else {
                self.estimate(program, value);
            }
        }
    }

    fn find_uses(&mut self, program: &Program) {
        self.lifetimes.reset(program.values.len(), Lifetime::default());
        self.uses.clear();
        self.edges.clear();
        for (block, data) in program.blocks.entries() {
            for &param in program.params(block) {
                self.define(param, block, program.start(block));
            }
            let cost = data.cost();
            for (position, &instruction) in program.instructions_of(block) {
                let ((uses, defs), first_use) = (program.uses_and_defs(instruction), self.uses.next_id());
                // A constant is made where it is wanted as cheaply as it is copied there.
                let weight_of_copy = |value| if program.values[value].kind == ValueKind::Constant { 0.0 } else { cost };
                for &Operand { value, constraint, .. } in uses {
                    if let Constraint::Fixed(register) = constraint {
                        self.add_use(value, block, position, weight_of_copy(value)).suggest(Hint::Register(register));
                    } else {
                        self.add_use(value, block, position, cost);
                    }
                }
                for &Operand { value, constraint, role, .. } in defs {
                    self.define(value, block, position + 1).born_in =
                        if let Constraint::Fixed(register) = constraint { Some(register) } else { None };
                    if matches!(role, Role::TiedDef | Role::CommutativeDef) {
                        self.lifetimes[uses[0].value].hint = Hint::SameAs(value);
                    }
                    if role == Role::TiedDef {
                        self.uses[first_use].weight = weight_of_copy(uses[0].value);
                    }
                }
            }
            for edge in data.edges {
                self.edges.push((program.edges[edge].target, Incoming { from: block, edge }));
                let weight = ARGUMENT_WEIGHT * program.edges[edge].frequency;
                for (param, arg) in program.bindings(edge) {
                    self.add_use(arg, block, program.exit(block), weight).suggest(Hint::SameAs(param));
                }
            }
        }
        self.incoming.rebuild(program.blocks.len(), &self.edges);
    }

    #[inline]
    fn define(&mut self, value: Virtual, block: Block, position: u32) -> &mut Lifetime {
        let lifetime = &mut self.lifetimes[value];
        (lifetime.block, lifetime.hull) = (block, Span { start: position, end: position });
        lifetime
    }

    #[inline(always)]
    fn add_use(&mut self, value: Virtual, block: Block, position: u32, weight: f32) -> &mut Lifetime {
        let id = self.uses.push(UseData { position, block, weight, next: Use::NONE });
        let lifetime = &mut self.lifetimes[value];
        match std::mem::replace(&mut lifetime.last_use, id).some() {
            Some(previous) => self.uses[previous].next = id,
            None => lifetime.first_use = id,
        }
        lifetime.hull.end = position + 1;
        lifetime.leaves_block |= lifetime.block != block;
        lifetime
    }

    /// Finds a value's spans, and returns how many blocks that visited.
    fn trace(&mut self, program: &Program, value: Virtual) -> usize {
        let Lifetime { block: origin, first_use, hull, .. } = self.lifetimes[value];
        let mut last = origin;
        let mut next_use = first_use;
        while let Some(&UseData { position, block, next, .. }) = self.uses.get(next_use) {
            self.reach(block, position + 1, origin);
            (last, next_use) = (block, next);
        }
        let mut visits = 0;
        while let Some(block) = self.work.pop() {
            for index in 0..self.incoming[block].len() {
                let from = self.incoming[block][index].from;
                self.reach(from, program.exit(from) + 1, origin);
                last = last.max(from);
                visits += 1;
            }
        }
        let first_span = self.spans.len();
        let mut span = Span { start: hull.start, end: program.start(origin) };
        for word in origin.index() / 64..=last.index() / 64 {
            let mut bits = std::mem::take(&mut self.live_blocks[word]);
            while bits != 0 {
                let block = Block::new(word * 64 + bits.trailing_zeros() as usize);
                bits &= bits - 1;
                if program.start(block) != span.end {
                    self.spans.push(span);
                    span.start = program.start(block);
                }
                span.end = self.live_until[block];
            }
        }
        self.lifetimes[value].hull.end = span.end;
        if self.spans.len() > first_span {
            self.spans.push(span);
            self.lifetimes[value].spans = first_span as u32..self.spans.len() as u32;
        }
        visits
    }

    /// Makes the value in hand live in a block up to `end`. Later calls for one block never give a lower `end`.
    #[inline]
    fn reach(&mut self, block: Block, end: u32, origin: Block) {
        let (word, bit) = (&mut self.live_blocks[block.index() / 64], 1 << (block.index() % 64));
        if *word & bit == 0 && block != origin {
            self.work.push(block);
        }
        *word |= bit;
        self.live_until[block] = end;
    }

    /// Stretches the hull over every loop that holds the last use but not the definition.
    fn estimate(&mut self, program: &Program, value: Virtual) {
        let lifetime = &mut self.lifetimes[value];
        lifetime.rough = true;
        let mut around = program.blocks[self.uses[lifetime.last_use].block].innermost_loop;
        // Side entries lead backward from outside a loop.
        for _ in 0..if program.irreducible { 0 } else { ROUGH_LOOP_DEPTH } {
            let Some(data) = program.loops.get(around).filter(|data| data.first > lifetime.block) else { return };
            lifetime.hull.end = program.exit(data.last) + 1;
            around = data.parent;
        }
        lifetime.hull.end = program.position_count() as u32;
    }

    /// The spans of a computed value, in order.
    #[inline]
    pub fn spans(&self, value: Virtual) -> &[Span] {
        let Lifetime { hull, spans, .. } = &self.lifetimes[value];
        if spans.is_empty() {
            std::slice::from_ref(hull)
        } else {
            &self.spans[spans.start as usize..spans.end as usize]
        }
    }

    /// Whether a computed value is live at a position.
    #[inline(always)]
    pub fn is_live(&self, value: Virtual, position: u32) -> bool {
        let lifetime = &self.lifetimes[value];
        lifetime.hull.contains(position) && (lifetime.spans.is_empty() || !self.is_in_hole(value, position))
    }

    fn is_in_hole(&self, value: Virtual, position: u32) -> bool {
        let spans = self.spans(value);
        position < spans[spans.partition_point(|span| span.end <= position)].start
    }

    /// The uses of a value, in order.
    #[inline]
    pub fn uses_of(&self, value: Virtual) -> impl Iterator<Item = &UseData> {
        std::iter::successors(self.uses.get(self.lifetimes[value].first_use), |each| self.uses.get(each.next))
    }

    /// Whether an edge from a later block leads here, so that the scan arrives before it has seen all predecessors.
    pub fn is_header(&self, block: Block) -> bool {
        self.incoming[block].last().is_some_and(|incoming| incoming.from >= block)
    }
}
