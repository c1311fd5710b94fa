//! Coalescing: a block parameter and its arguments form a bundle where their lifetimes do not overlap.
//!
//! The members of a bundle share a home and a slot, so the edges between them need no moves. Bundles grow one at a
//! time, along the hottest edge first, which lets one bit for each position tell whether a value fits.

use crate::liveness::{Liveness, Span};
use crate::{Program, Virtual};
use std::collections::BinaryHeap;
use tinsmith_graph::{Groups, IdVec};

/// A value at the other end of an edge, with the edge's frequency as ordered bits.
type Neighbour = (u32, Virtual);

#[derive(Clone, Copy, Default)]
struct Member {
    /// [`Virtual::NONE`] while the value is alone.
    leader: Virtual,
    next: Virtual,
    /// The last bundle that it did not fit.
    refused_by: Virtual,
}

#[derive(Default)]
pub struct Bundles {
    members: IdVec<Virtual, Member>,
    pairs: Vec<(Virtual, Neighbour)>,
    neighbours: Groups<Virtual, Neighbour>,
    seeds: Vec<Neighbour>,
    frontier: BinaryHeap<Neighbour>,
    covered: Vec<u64>,
}

impl Bundles {
    /// Puts every value in a bundle of its own.
    pub fn reset(&mut self, program: &Program) {
        self.members.reset(program.values.len(), Member::default());
    }

    pub fn coalesce(&mut self, program: &Program, liveness: &Liveness) {
        self.pairs.clear();
        self.seeds.clear();
        let can_join = |value| !program.values[value].is_constant() && !liveness.lifetimes[value].rough;
        for (edge, data) in program.edges.entries() {
            let heat = data.frequency.to_bits();
            for (param, arg) in
                program.bindings(edge).filter(|&(to, from)| to != from && can_join(to) && can_join(from))
            {
                self.pairs.extend([(param, (heat, arg)), (arg, (heat, param))]);
                self.seeds.push((heat, param));
            }
        }
        if self.seeds.is_empty() {
            return;
        }
        self.neighbours.rebuild(program.values.len(), &self.pairs);
        self.seeds.sort_unstable();
        self.covered.resize(program.position_count().div_ceil(64), 0);
        while let Some((_, seed)) = self.seeds.pop() {
            if self.members[seed].leader == Virtual::NONE {
                self.grow(seed, liveness);
            }
        }
    }

    fn grow(&mut self, leader: Virtual, liveness: &Liveness) {
        self.frontier.push((0, leader));
        while let Some((_, value)) = self.frontier.pop() {
            if self.members[value].leader != Virtual::NONE || self.members[value].refused_by == leader {
                continue;
            }
            if words(liveness.spans(value)).any(|(word, bits)| self.covered[word] & bits != 0) {
                self.members[value].refused_by = leader;
                continue;
            }
            words(liveness.spans(value)).for_each(|(word, bits)| self.covered[word] |= bits);
            self.members[value].leader = leader;
            if value != leader {
                self.members[value].next = std::mem::replace(&mut self.members[leader].next, value);
            }
            let outside = |&&(_, other): &&Neighbour| self.members[other].leader == Virtual::NONE;
            self.frontier.extend(self.neighbours[value].iter().filter(outside));
        }
        let mut member = leader;
        while member != Virtual::NONE {
            words(liveness.spans(member)).for_each(|(word, _)| self.covered[word] = 0);
            member = self.members[member].next;
        }
    }

    /// The member that stands for a value's bundle.
    #[inline]
    pub fn leader(&self, value: Virtual) -> Virtual {
        self.members[value].leader.some().unwrap_or(value)
    }

    /// The members of a leader's bundle.
    #[inline]
    pub fn members(&self, leader: Virtual) -> impl Iterator<Item = Virtual> {
        std::iter::successors(Some(leader), |&member| self.members[member].next.some())
    }
}

/// The words of a bit set that the spans touch, and their bits in each.
fn words(spans: &[Span]) -> impl Iterator<Item = (usize, u64)> {
    spans.iter().filter(|span| span.start < span.end).flat_map(|span| {
        let (first, last) = (span.start as usize, span.end as usize - 1);
        (first / 64..=last / 64).map(move |word| {
            let from_first = if word == first / 64 { u64::MAX << (first % 64) } else { u64::MAX };
            let to_last = if word == last / 64 { u64::MAX >> (63 - last % 64) } else { u64::MAX };
            (word, from_first & to_last)
        })
    })
}
