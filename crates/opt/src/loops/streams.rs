//! The bytes that each access of a loop sweeps, and the checks that keep two of them apart.

use super::guards::{Checks, Guards};
use super::induction::Induction;
use super::linear::Linear;
use crate::alias::{Access, Aliases};
use smallvec::SmallVec;
use tinsmith_ir::{Function, IntCondition, Opcode, Value};

/// Each costs three to eight instructions on every entry.
const MOST_CHECKS: usize = 10;
/// In bytes.
const FARTHEST_NEIGHBOR: u64 = 32;

/// An access whose address grows by a constant in each turn.
#[derive(Clone, Copy)]
pub struct Stream {
    pub access: Access,
    pub is_store: bool,
    /// The address in the first turn.
    pub first: Linear,
    pub step: i64,
}

impl Stream {
    /// Has `guards` check what the description rests on.
    pub fn of(function: &Function, induction: &Induction<'_>, guards: &mut Guards<'_>, inst: Value) -> Option<Self> {
        let address = induction.address(function, inst)?;
        guards.assume(function, address.unproven)?;
        let (first, step) = (induction.initial(function, &address)?, induction.step(&address));
        Some(Self {
            access: Access::of(function, &function[inst]),
            is_store: function[inst].op == Opcode::Store,
            first,
            step,
        })
    }

    /// Whether the two may conflict, in the same turn or in different ones.
    pub fn may_meet(&self, other: &Self, aliases: Aliases<'_>) -> bool {
        let moves_on_same_base = self.access.base == other.access.base && self.step != 0;
        (self.is_store || other.is_store) && (moves_on_same_base || aliases.may_overlap(&self.access, &other.access))
    }

    fn span(&self) -> Span {
        Span { first: self.first, step: self.step, size: self.access.size }
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Span {
    first: Linear,
    step: i64,
    size: u32,
}

impl Span {
    /// The lowest address and the number of bytes.
    fn emit(&self, checks: &mut Checks<'_>) -> (Value, Value) {
        let (first, size) =
            (self.first.emit(&mut checks.editor), Linear::constant(self.size.into()).emit(&mut checks.editor));
        (checks.in_last_turn(first, self.step.min(0)), checks.in_last_turn(size, self.step.wrapping_abs()))
    }
}

#[derive(PartialEq)]
enum Separation {
    /// A distance is not between 0 and a number of bytes.
    NotWithin(Linear, u64),
    Disjoint(Span, Span),
}

#[derive(Default)]
pub struct Separations(Vec<Separation>);

impl Separations {
    fn add(&mut self, separation: Separation) -> Option<()> {
        if !self.0.contains(&separation) {
            self.0.push(separation);
        }
        (self.0.len() <= MOST_CHECKS).then_some(())
    }

    /// Neighboring elements share one wider check.
    fn keep_outside(&mut self, distance: Linear, bytes: u64) -> Option<()> {
        for separation in &mut self.0 {
            if let Separation::NotWithin(known, known_bytes) = separation
                && let Some(further) =
                    distance.distance_from(known).filter(|apart| apart.unsigned_abs() <= FARTHEST_NEIGHBOR)
            {
                let shift = further.max(0);
                *known_bytes = (*known_bytes + shift as u64).max(bytes + (shift - further) as u64);
                *known = known.offset(shift);
                return Some(());
            }
        }
        self.add(Separation::NotWithin(distance, bytes))
    }

    /// Requires that two streams have no byte in common. `None` if that cannot be, or is one check too many.
    pub fn keep_disjoint(&mut self, one: &Stream, other: &Stream) -> Option<()> {
        (one.first.distance_from(&other.first) != Some(0)).then_some(())?;
        self.add(Separation::Disjoint(one.span(), other.span()))
    }

    /// Requires that each stream can run for some turns before the ones after it do.
    pub fn allow_batches(&mut self, streams: &[Stream], turns: u32, aliases: Aliases<'_>) -> Option<()> {
        for (position, later) in streams.iter().enumerate() {
            for earlier in streams[..position].iter().filter(|earlier| earlier.may_meet(later, aliases)) {
                if earlier.step != later.step {
                    self.keep_disjoint(earlier, later)?;
                    continue;
                }
                // The earlier access must not run into what the later one has yet to reach.
                let (front, back) = if later.step > 0 { (later, earlier) } else { (earlier, later) };
                let (lead, batch) = (front.first.plus(&back.first, -1)?, later.step.unsigned_abs() * u64::from(turns));
                match lead.distance_from(&Linear::constant(0)) {
                    Some(lead) => (!(1..batch).contains(&(lead as u64))).then_some(())?,
                    None => self.keep_outside(lead, batch)?,
                }
            }
        }
        Some(())
    }

    /// Requires that the length of no span overflows. That matters where the count may be more than the loop ever runs.
    pub fn limit_lengths(&self, checks: &mut Checks<'_>) {
        let strides = self.0.iter().map(|separation| match separation {
            Separation::Disjoint(one, other) => one.step.unsigned_abs().max(other.step.unsigned_abs()),
            Separation::NotWithin(..) => 0,
        });
        if let Some(longest @ 1..) = strides.max() {
            checks.require_constant(IntCondition::Ule, checks.last_turn, i64::MAX as u64 / longest);
        }
    }

    pub fn emit(&self, checks: &mut Checks<'_>) {
        for separation in &self.0 {
            match separation {
                Separation::NotWithin(distance, bytes) => {
                    let less_one = distance.offset(-1).emit(&mut checks.editor);
                    checks.require_constant(IntCondition::Uge, less_one, bytes - 1);
                }
                Separation::Disjoint(one, other) => {
                    let spans: SmallVec<[_; 2]> = [one, other].map(|span| span.emit(checks)).into();
                    for ((start, length), (other_start, _)) in [(spans[0], spans[1]), (spans[1], spans[0])] {
                        let distance = checks.editor.binary(Opcode::Isub, other_start, start);
                        checks.require(IntCondition::Uge, distance, length);
                    }
                }
            }
        }
    }
}
