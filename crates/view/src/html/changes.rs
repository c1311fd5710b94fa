//! Compares a stage with its neighbours, line by line.
//!
//! Values keep their numbers from pass to pass, so equal lines are the same instruction wherever they stand. Counting
//! them takes linear time, and tells a moved instruction from a new one, which a diff cannot.

use super::Content;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::Hash;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Line<'a> {
    pub text: &'a str,
    /// The name of its block, or nothing.
    block: &'a str,
}

/// Whether another stage has a line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    Same,
    InAnotherBlock,
    Absent,
}

pub fn lines(content: &Content) -> Vec<Line<'_>> {
    fn lines_in<'a>(block: &'a str, text: &'a str) -> impl Iterator<Item = Line<'a>> {
        text.lines().map(move |text| Line { text, block })
    }
    match content {
        Content::Text { text, .. } => lines_in("", text).collect(),
        Content::Ir(snapshot) => {
            let body = snapshot.blocks.iter().flat_map(|block| lines_in(block.name(), &block.text));
            lines_in("", &snapshot.header).chain(body).chain(lines_in("", "}")).collect()
        }
    }
}

/// Looks for each of the `lines` of `content` in `other`. Nothing counts as changed if the two cannot be compared.
pub fn find_in(other: Option<&Content>, content: &Content, lines: &[Line]) -> Vec<Presence> {
    let Some(other) = other.filter(|other| language(other) == language(content)) else {
        return vec![Presence::Same; lines.len()];
    };
    let mut in_place = Counts::of(self::lines(other).into_iter().map(|line| (line, 1)));
    let are_in_place: Vec<bool> = lines.iter().map(|line| in_place.take(line)).collect();
    let unmatched = in_place.0.into_iter().filter(|&(_, count)| count > 0);
    let mut elsewhere = Counts::of(unmatched.map(|(line, count)| (line.text, count)));
    let presence = |(&Line { text, .. }, is_in_place)| match is_in_place {
        true => Presence::Same,
        false if elsewhere.take(&text) => Presence::InAnotherBlock,
        false => Presence::Absent,
    };
    lines.iter().zip(are_in_place).map(presence).collect()
}

fn language(content: &Content) -> Option<&str> {
    match content {
        Content::Ir(_) => None,
        Content::Text { language, .. } => Some(language),
    }
}

/// How many of each item are left to be matched.
struct Counts<T>(FxHashMap<T, usize>);

impl<T: Hash + Eq> Counts<T> {
    fn of(items: impl Iterator<Item = (T, usize)>) -> Self {
        let mut counts = FxHashMap::with_capacity_and_hasher(items.size_hint().0, FxBuildHasher);
        items.for_each(|(item, count)| *counts.entry(item).or_default() += count);
        Self(counts)
    }

    fn take(&mut self, item: &T) -> bool {
        self.0.get_mut(item).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
    }
}
