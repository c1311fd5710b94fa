//! Plans a home register for each bundle that outlives a block or a call.
//!
//! A bundle's weight is what its uses would cost in memory, by their frequencies. Bundles choose heaviest first, and
//! take a register if that costs less: the calls that would displace it, and the places where the short-lived values
//! need the room. A bundle is cut into pieces that choose apart in two cases: around each loop with more live values
//! than registers, and, if it finds no home as a whole, around each loop that uses it. A constant gets a piece in each
//! loop that uses it, which is how constants are hoisted.

mod coloring;
mod costs;
mod interference;

pub use coloring::Coloring;

use crate::bundles::Bundles;
use crate::liveness::{Hint, Liveness, Span};
use crate::{Class, Program, Register, RegisterSet, Registers, ValueKind, Virtual};
use costs::{Costs, Displacements};
use std::collections::BinaryHeap;
use std::ops::Range;
use tinsmith_graph::{BitSet, Block, Groups, Id, IdVec, Loop};

/// Saving and restoring a preserved register, beside 1 for a reload that runs once in each call of the function.
const SAVING_COST: f32 = 0.9;
/// A constant costs less to make than a value costs to reload.
const CONSTANT_WEIGHT: f32 = 0.5;
const SCAN_STEP: usize = 64;
/// How many positions the planning may look at. After that, only short pieces still get a home.
const VISITS_PER_POSITION: usize = 400;
const POSITIONS_FOR_FREE: usize = 1 << 22;

/// A span in which a value belongs in a register.
#[derive(Clone, Copy)]
struct Home {
    span: Span,
    register: Register,
}

/// A part of a bundle that takes one register or none.
#[derive(Clone)]
struct Piece {
    leader: Virtual,
    /// In `Homes::parts`.
    parts: Range<usize>,
    /// In `Homes::weights`.
    weights: Range<usize>,
    weight: f32,
    /// Whether it lies in one loop, and so cannot be cut further.
    is_final: bool,
    /// The spans of the whole bundle, in `Homes::parts`.
    all_parts: Range<usize>,
}

#[derive(Default)]
pub struct Homes {
    homes: Groups<Virtual, Home>,
    at_headers: Groups<Block, (Virtual, Register)>,
    /// The registers that are homes, or that an instruction insists on, at each position.
    reserved: Vec<RegisterSet>,
    is_planned: bool,
    /// At each position, the registers that another piece of a live bundle has. Keeping it there would save a move.
    wished: Vec<RegisterSet>,
    /// For each register, how many wishes had been made when it was last wished for.
    wish_times: Vec<u32>,
    wish_count: u32,
    has_wished: BitSet<Virtual>,
    costs: Costs,
    pieces: Vec<Piece>,
    /// The spans of all pieces, each with the loop that it is sorted by.
    parts: Vec<(Loop, Virtual, Span)>,
    /// The uses and definitions of all pieces, each with the loop that it is sorted by.
    weights: Vec<(Loop, Block, f32)>,
    /// Pieces by weight, as ordered bits.
    queue: BinaryHeap<(u32, usize)>,
    /// For each leader, a register that would save moves.
    preferred: IdVec<Virtual, Option<Register>>,
    /// The preserved registers that the function already has to save.
    opened: RegisterSet,
    found: Vec<(Virtual, Home)>,
    found_at_headers: Vec<(Block, (Virtual, Register))>,
    headers: Vec<(u32, Block)>,
}

#[derive(Clone, Copy)]
struct Input<'a> {
    program: &'a Program,
    registers: Registers,
    liveness: &'a Liveness,
    bundles: &'a Bundles,
}

impl Input<'_> {
    /// The register that an instruction wants a value in.
    #[inline]
    fn wish_of(self, value: Virtual) -> Option<Register> {
        let lifetime = &self.liveness.lifetimes[value];
        lifetime.born_in.or(if let Hint::Register(wish) = lifetime.hint { Some(wish) } else { None })
    }

    /// What each use of a value, and its definition, would cost in memory.
    #[inline]
    fn weights_of(self, value: Virtual) -> impl Iterator<Item = (Block, f32)> {
        let (program, lifetime) = (self.program, &self.liveness.lifetimes[value]);
        let definition = (lifetime.hull.start != program.start(lifetime.block))
            .then(|| (lifetime.block, program.blocks[lifetime.block].cost()));
        self.liveness.uses_of(value).map(|each| (each.block, each.weight)).chain(definition)
    }
}

impl Homes {
    /// Leaves every value without a home.
    pub fn reset(&mut self) {
        self.is_planned = false;
        self.opened = RegisterSet::EMPTY;
    }

    pub fn plan(
        &mut self,
        program: &Program,
        registers: Registers,
        liveness: &Liveness,
        bundles: &Bundles,
        coloring: Option<&mut Coloring>,
    ) {
        let input = Input { program, registers, liveness, bundles };
        self.costs.compute(program, registers, liveness, bundles);
        self.reserved.clear();
        self.reserved.resize(program.position_count(), RegisterSet::EMPTY);
        self.pieces.clear();
        self.parts.clear();
        self.weights.clear();
        self.found.clear();
        self.preferred.reset(program.values.len(), None);
        self.has_wished.reset(program.values.len());
        self.wished.clear();
        self.wish_count = 0;
        self.wish_times.clear();
        self.wish_times.resize(Register::COUNT, 0);
        if !coloring.is_some_and(|coloring| coloring.plan(input, self)) {
            for index in 0..self.costs.candidates.len() {
                self.add_bundle(input, self.costs.candidates[index]);
            }
        }
        if !program.loops.is_empty() {
            program
                .values
                .entries()
                .filter(|(_, data)| data.is_constant())
                .for_each(|(value, _)| self.add_constant(input, value));
        }
        let mut budget = POSITIONS_FOR_FREE + VISITS_PER_POSITION * program.position_count();
        while let Some((_, index)) = self.queue.pop() {
            let piece = self.pieces[index].clone();
            let length =
                |parts: &Range<usize>| self.parts[parts.clone()].iter().map(|part| part.2.range().len()).sum::<usize>();
            if budget == 0 && (piece.all_parts.len() > SCAN_STEP || length(&piece.all_parts) > SCAN_STEP) {
                continue;
            }
            let is_first = !self.has_wished.contains(piece.leader);
            budget = budget.saturating_sub(length(if is_first { &piece.all_parts } else { &piece.parts }));
            match self.choose(input, &piece) {
                Some(register) => self.assign(input, &piece, register),
                None if piece.is_final || program.loops.is_empty() => {}
                None => self.cut(program, &piece, true),
            }
        }
        self.costs.reserve_fixed_registers(&mut self.reserved);
        self.index(input);
    }

    fn add_bundle(&mut self, input: Input<'_>, leader: Virtual) {
        let Input { program, liveness, bundles, .. } = input;
        let (first_part, first_weight) = (self.parts.len(), self.weights.len());
        for member in bundles.members(leader) {
            self.parts.extend(liveness.spans(member).iter().map(|&span| (Loop::NONE, member, span)));
            self.weights.extend(input.weights_of(member).map(|(block, weight)| (Loop::NONE, block, weight)));
            self.preferred[leader] = self.preferred[leader].or(input.wish_of(member));
        }
        let (parts, weights) = (first_part..self.parts.len(), first_weight..self.weights.len());
        let whole = Piece { leader, all_parts: parts.clone(), parts, weights, weight: 0.0, is_final: false };
        if self.costs.has_crowded_loop(program.values[leader].class) {
            self.cut(program, &whole, false);
        } else {
            self.enqueue(whole);
        }
    }

    fn add_constant(&mut self, Input { program, liveness, .. }: Input<'_>, value: Virtual) {
        let in_memory = program.values[value].kind == ValueKind::ConstantInMemory;
        let first_weight = self.weights.len();
        for each in liveness.uses_of(value) {
            if let Some(around) = program.blocks[each.block].innermost_loop.some() {
                self.weights.push((around, each.block, each.weight * if in_memory { 1.0 } else { CONSTANT_WEIGHT }));
            }
        }
        self.weights[first_weight..].sort_unstable_by_key(|weight| weight.0);
        let mut start = first_weight;
        while let Some(&(around, ..)) = self.weights.get(start) {
            let end = start + self.weights[start..].partition_point(|weight| weight.0 == around);
            let data = &program.loops[around];
            self.parts.push((
                around,
                value,
                Span { start: program.start(data.first), end: program.exit(data.last) + 1 },
            ));
            let parts = self.parts.len() - 1..self.parts.len();
            self.enqueue(Piece {
                leader: value,
                all_parts: parts.clone(),
                parts,
                weights: start..end,
                weight: -data.entries,
                is_final: true,
            });
            start = end;
        }
    }

    /// Adds the piece's uses to its weight, and puts it in line.
    fn enqueue(&mut self, mut piece: Piece) {
        piece.weight += self.weights[piece.weights.clone()].iter().map(|weight| weight.2).sum::<f32>();
        if piece.weight > 0.0 {
            self.queue.push((piece.weight.to_bits(), self.pieces.len()));
            self.pieces.push(piece);
        }
    }

    /// Cuts a piece around every loop, or else around the crowded ones.
    fn cut(&mut self, program: &Program, piece: &Piece, every_loop: bool) {
        let class = program.values[piece.leader].class;
        let costs = &self.costs;
        let key = |block| {
            if every_loop { program.blocks[block].innermost_loop } else { costs.crowded_loop(program, class, block) }
        };
        let weights = &mut self.weights[piece.weights.clone()];
        weights.iter_mut().for_each(|weight| weight.0 = key(weight.1));
        weights.sort_unstable_by_key(|weight| weight.0);
        if every_loop && weights.first().is_none_or(|weight| weight.0 == Loop::NONE) {
            return;
        }
        let first_part = self.parts.len();
        for index in piece.parts.clone() {
            let (_, value, span) = self.parts[index];
            for (block, part) in costs.cut_at_loops(span) {
                match self.parts[first_part..].last_mut() {
                    Some(last) if (last.0, last.1, last.2.end) == (key(block), value, part.start) => {
                        last.2.end = part.end
                    }
                    _ => self.parts.push((key(block), value, part)),
                }
            }
        }
        self.parts[first_part..].sort_unstable_by_key(|part| part.0);
        let is_whole = self.parts[first_part..].first().map(|part| part.0) == self.parts.last().map(|part| part.0);
        let (mut parts, mut weights) = (first_part..first_part, piece.weights.start..piece.weights.start);
        while let Some(&(around, ..)) = self.parts.get(parts.end) {
            parts = parts.end..parts.end + self.parts[parts.end..].partition_point(|part| part.0 == around);
            let count = self.weights[weights.end..piece.weights.end].partition_point(|weight| weight.0 <= around);
            weights = weights.end..weights.end + count;
            // Entering the loop costs a load if only the inside has a home, and leaving it does if only the outside has.
            let entries = program.loops.get(around).map_or(0.0, |data| data.entries);
            let weight = if every_loop {
                -entries
            } else if is_whole {
                0.0
            } else {
                entries.max(f32::MIN_POSITIVE)
            };
            if !(every_loop && (is_whole || around == Loop::NONE)) {
                let (parts, weights) = (parts.clone(), weights.clone());
                let all_parts = if is_whole { parts.clone() } else { piece.all_parts.clone() };
                self.enqueue(Piece { leader: piece.leader, all_parts, parts, weights, weight, is_final: every_loop });
            }
        }
    }

    fn choose(&self, input: Input<'_>, piece: &Piece) -> Option<Register> {
        let Input { program, registers, .. } = input;
        let class = program.values[piece.leader].class;
        let spans = self.parts[piece.parts.clone()].iter().map(|part| part.2);
        let mut free = registers.of_class(class);
        // Moving an unused value to another register and back costs as much as reloading it.
        let is_passing_through = piece.weights.is_empty() && self.has_wished.contains(piece.leader);
        if is_passing_through {
            free = free & self.preferred[piece.leader]?.into();
        }
        let displacements = self.costs.displacements(spans.clone());
        if displacements.by_calls >= piece.weight {
            free -= program.call_clobbers;
        }
        for chunk in spans.clone().flat_map(|span| self.reserved[span.range()].chunks(SCAN_STEP)) {
            free -= chunk.iter().fold(RegisterSet::EMPTY, |all, &reserved| all | reserved);
            if free.is_empty() {
                return None;
            }
        }
        let cost = |register| self.price(input, &displacements, register);
        let preferred = self.preferred[piece.leader].filter(|&register| free.contains(register));
        if is_passing_through {
            return preferred
                .filter(|&register| cost(register) + self.costs.crowding(program, class, spans) < piece.weight);
        }
        let all_free = free;
        let free = self.least_wished(free, piece);
        // Short-lived values fill the registers from the lowest, so homes start from the other end.
        let unpreserved = free - registers.preserved;
        let choices = [
            preferred.filter(|&register| self.has_wished.contains(piece.leader) || free.contains(register)),
            self.partners_register(input, piece.leader).filter(|&register| free.contains(register)),
            (unpreserved - self.costs.fixed_registers()).highest(),
            (free & self.opened).lowest(),
            unpreserved.highest(),
            unpreserved.lowest(),
            (free & registers.preserved).lowest(),
            (all_free & self.opened).lowest(),
            (all_free & registers.preserved).lowest(),
            (all_free - registers.preserved).highest(),
        ];
        let priced = choices.into_iter().flatten().map(|register| (register, cost(register)));
        let (register, cost) = priced.reduce(|best, next| if next.1 < best.1 { next } else { best })?;
        (cost + self.costs.crowding(program, class, spans) < piece.weight).then_some(register)
    }

    /// What it costs to keep a value in a register: to save the register, if nothing else does, and to be displaced.
    #[inline]
    fn price(&self, input: Input<'_>, displacements: &Displacements, register: Register) -> f32 {
        let saving = if (input.registers.preserved - self.opened).contains(register) { SAVING_COST } else { 0.0 };
        saving + self.costs.displacement_cost(input.program, displacements, register)
    }

    /// Those of the free registers that suit the whole bundle, or failing that this piece. If every one is wished for,
    /// the latest wish gives way, which is that of the lightest bundle.
    fn least_wished(&self, free: RegisterSet, piece: &Piece) -> RegisterSet {
        let is_cut = piece.parts != piece.all_parts && !self.has_wished.contains(piece.leader);
        if self.wished.is_empty() && !is_cut {
            return free;
        }
        let within = |sets: &[RegisterSet], parts: &Range<usize>| {
            let spans = self.parts[parts.clone()].iter().filter_map(|part| sets.get(part.2.range()));
            spans.fold(RegisterSet::EMPTY, |all, sets| sets.iter().fold(all, |all, &set| all | set))
        };
        let here = free - within(&self.wished, &piece.parts);
        let untaken = if is_cut { here - within(&self.reserved, &piece.all_parts) } else { here };
        let everywhere = if is_cut { untaken - within(&self.wished, &piece.all_parts) } else { here };
        let latest = || free.iter().max_by_key(|register| self.wish_times[register.index()]).into_iter().collect();
        [everywhere, untaken, here].into_iter().find(|set| !set.is_empty()).unwrap_or_else(latest)
    }

    /// The register preferred by a bundle that this one is copied to.
    fn partners_register(&self, Input { liveness, bundles, .. }: Input<'_>, leader: Virtual) -> Option<Register> {
        let Hint::SameAs(partner) = liveness.lifetimes[leader].hint else { return None };
        self.preferred[bundles.leader(partner)]
    }

    fn assign(&mut self, Input { registers, liveness, bundles, .. }: Input<'_>, piece: &Piece, register: Register) {
        self.opened |= registers.preserved & register.into();
        if piece.parts == piece.all_parts {
            self.preferred[piece.leader] = Some(register);
        } else if self.has_wished.insert(piece.leader) {
            self.preferred[piece.leader] = Some(register);
            self.wished.resize(self.reserved.len(), RegisterSet::EMPTY);
            self.wish_count += 1;
            self.wish_times[register.index()] = self.wish_count;
            for part in &self.parts[piece.all_parts.clone()] {
                self.wished[part.2.range()].iter_mut().for_each(|wished| *wished |= register);
            }
        }
        for index in piece.parts.clone() {
            let (_, value, span) = self.parts[index];
            self.add_home(value, span, register);
            self.costs.occupy(register.class(), span);
            if let Hint::SameAs(partner) = liveness.lifetimes[value].hint {
                self.preferred[bundles.leader(partner)].get_or_insert(register);
            }
        }
    }

    #[inline]
    fn add_home(&mut self, value: Virtual, span: Span, register: Register) {
        self.reserved[span.range()].iter_mut().for_each(|reserved| *reserved |= register);
        self.found.push((value, Home { span, register }));
    }

    fn index(&mut self, Input { program, liveness, .. }: Input<'_>) {
        self.headers.clear();
        let headers = program.blocks.ids().filter(|&block| liveness.is_header(block));
        self.headers.extend(headers.map(|block| (program.start(block), block)));
        self.found_at_headers.clear();
        for &(value, Home { span, register }) in &self.found {
            let later = &self.headers[self.headers.partition_point(|header| header.0 < span.start)..];
            let inside = later.iter().take_while(|header| header.0 < span.end);
            self.found_at_headers.extend(inside.map(|header| (header.1, (value, register))));
        }
        self.at_headers.rebuild(program.blocks.len(), &self.found_at_headers);
        self.homes.rebuild(program.values.len(), &self.found);
        self.homes.sort_each_by_key(|home| home.span.start);
        self.is_planned = true;
    }

    /// Where a value belongs at a position.
    #[inline(always)]
    pub fn of(&self, value: Virtual, position: u32) -> Option<Register> {
        let homes = if self.is_planned { &self.homes[value] } else { &[] };
        let home = homes[..homes.partition_point(|home| home.span.start <= position)].last()?;
        (position < home.span.end).then_some(home.register)
    }

    /// The values that have a home where a loop's header starts. A constant may be listed twice.
    pub fn at_header(&self, header: Block) -> &[(Virtual, Register)] {
        debug_assert!(header.index() > 0);
        if self.is_planned { &self.at_headers[header] } else { &[] }
    }

    /// The registers that something else wants during a span.
    #[inline]
    pub fn reserved(&self, span: Span) -> RegisterSet {
        let sets = if self.is_planned { &self.reserved[span.range()] } else { &[] };
        sets.iter().fold(RegisterSet::EMPTY, |all, &reserved| all | reserved)
    }

    /// The preserved registers that are homes somewhere.
    pub fn opened(&self) -> RegisterSet {
        self.opened
    }
}

const CLASSES: [Class; 2] = [Class::Int, Class::Float];
