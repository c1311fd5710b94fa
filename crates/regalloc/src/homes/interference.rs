//! The interference graph, whose nodes are values and, after coalescing, groups of them.
//!
//! In SSA form two values interfere exactly if one is live where the other is defined, so one sweep over the spans
//! finds each edge once.

use crate::liveness::Liveness;
use crate::{Program, Virtual};
use tinsmith_graph::{Groups, IdVec};

#[derive(Clone, Copy)]
struct Member {
    leader: Virtual,
    next: Virtual,
    /// The latest walk that has listed it.
    stamp: u32,
}

#[derive(Default)]
pub struct Interference {
    members: IdVec<Virtual, Member>,
    adjacent: Groups<Virtual, Virtual>,
    edges: Vec<(Virtual, Virtual)>,
    /// Each span's start, whether that is the value's definition, its end and its value.
    spans: Vec<(u32, bool, u32, Virtual)>,
    /// For each class, the values that are live in the sweep, and until when.
    live: [Vec<(Virtual, u32)>; 2],
    stamp: u32,
}

impl Interference {
    /// Builds the graph over `values`, unless it has more than `most_edges`.
    pub fn build(&mut self, program: &Program, liveness: &Liveness, values: &[Virtual], most_edges: usize) -> bool {
        self.spans.clear();
        for &value in values {
            let spans = liveness.spans(value).iter().enumerate();
            self.spans.extend(spans.map(|(index, span)| (span.start, index == 0, span.end, value)));
        }
        self.spans.sort_unstable();
        self.edges.clear();
        self.live.iter_mut().for_each(Vec::clear);
        for &(start, is_definition, end, value) in &self.spans {
            let live = &mut self.live[program.values[value].class as usize];
            if is_definition {
                live.retain(|&(_, until)| until > start);
                self.edges.extend(live.iter().flat_map(|&(other, _)| [(value, other), (other, value)]));
                if self.edges.len() / 2 > most_edges {
                    return false;
                }
            }
            live.push((value, end));
        }
        self.adjacent.rebuild(program.values.len(), &self.edges);
        self.members.clear();
        program.values.ids().for_each(|leader| _ = self.members.push(Member { leader, next: Virtual::NONE, stamp: 0 }));
        self.stamp = 0;
        true
    }

    /// The value that stands for a value's node.
    pub fn leader(&self, value: Virtual) -> Virtual {
        self.members[value].leader
    }

    pub fn members(&self, leader: Virtual) -> impl Iterator<Item = Virtual> {
        std::iter::successors(Some(leader), |&member| self.members[member].next.some())
    }

    /// How many values interfere with one value.
    pub fn degree(&self, value: Virtual) -> usize {
        self.adjacent[value].len()
    }

    /// Lists a node's neighbours, each once. Returns how many steps that took.
    pub fn list_neighbours(&mut self, leader: Virtual, neighbours: &mut Vec<Virtual>) -> usize {
        neighbours.clear();
        self.stamp += 1;
        let (mut member, mut steps) = (leader, 0);
        while member != Virtual::NONE {
            for &other in &self.adjacent[member] {
                let node = self.members[other].leader;
                if std::mem::replace(&mut self.members[node].stamp, self.stamp) != self.stamp {
                    neighbours.push(node);
                }
            }
            steps += 1 + self.adjacent[member].len();
            member = self.members[member].next;
        }
        steps
    }

    /// Whether a node is in the latest list of neighbours.
    pub fn is_listed(&self, leader: Virtual) -> bool {
        self.members[leader].stamp == self.stamp
    }

    /// Makes one node of two.
    pub fn merge(&mut self, leader: Virtual, other: Virtual) {
        let mut last = other;
        while self.members[last].next != Virtual::NONE {
            self.members[last].leader = leader;
            last = self.members[last].next;
        }
        self.members[last].leader = leader;
        self.members[last].next = std::mem::replace(&mut self.members[leader].next, other);
    }
}
