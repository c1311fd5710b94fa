//! A dense set of ids.

use crate::Id;
use std::marker::PhantomData;

/// A set of ids below a fixed bound, one bit each.
#[derive(Clone, Debug)]
pub struct BitSet<K> {
    words: Vec<u64>,
    id: PhantomData<K>,
}

impl<K: Id> BitSet<K> {
    /// An empty set for ids below `bound`.
    pub fn new(bound: usize) -> Self {
        Self { words: vec![0; bound.div_ceil(64)], id: PhantomData }
    }

    /// Becomes an empty set for ids below `bound`, keeping the allocation.
    pub fn reset(&mut self, bound: usize) {
        self.words.clear();
        self.words.resize(bound.div_ceil(64), 0);
    }

    /// Whether the id is in the set. Ids past the bound are not.
    #[inline]
    pub fn contains(&self, id: K) -> bool {
        self.words.get(id.index() / 64).is_some_and(|word| word >> (id.index() % 64) & 1 != 0)
    }

    /// Adds the id, and tells whether it is new.
    #[inline]
    pub fn insert(&mut self, id: K) -> bool {
        let (word, bit) = (&mut self.words[id.index() / 64], 1 << (id.index() % 64));
        let new = *word & bit == 0;
        *word |= bit;
        new
    }

    /// Takes the id out.
    #[inline]
    pub fn remove(&mut self, id: K) {
        self.words[id.index() / 64] &= !(1 << (id.index() % 64));
    }
}

impl<K> Default for BitSet<K> {
    fn default() -> Self {
        Self { words: Vec::new(), id: PhantomData }
    }
}
