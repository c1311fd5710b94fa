//! Tables that number the names of one kind, and keep a record for each.

use crate::Span;
use hashbrown::HashTable;
use rustc_hash::FxHasher;
use std::hash::Hasher;
use std::ops::{Index, IndexMut};
use tinsmith_ir::{Id, IdRange, IdVec, SourceError};

/// Names, with their sigils, borrowed from the text.
pub struct Names<'a, K, V> {
    index: HashTable<K>,
    entries: IdVec<K, (&'a [u8], V)>,
}

#[inline]
fn hash(name: &[u8]) -> u64 {
    let mut hasher = FxHasher::default();
    hasher.write(name);
    hasher.finish()
}

impl<'a, K: Id, V> Names<'a, K, V> {
    /// Forgets every name, and keeps the memory.
    pub fn clear(&mut self) {
        /// Clearing takes time in proportion to the capacity, which one huge function must not set for all others.
        const LARGEST_KEPT: usize = 7000;
        self.index.clear();
        self.index.shrink_to(LARGEST_KEPT, |_| 0);
        self.entries.clear();
    }

    #[inline]
    pub fn find(&self, name: &[u8]) -> Option<K> {
        self.index.find(hash(name), |&id| self.entries[id].0 == name).copied()
    }

    /// The id of a name. `create` makes the record of a new one.
    #[inline]
    pub fn intern(&mut self, name: &'a [u8], create: impl FnOnce() -> V) -> K {
        self.find(name).unwrap_or_else(|| {
            let id = self.entries.push((name, create()));
            self.index.insert_unique(hash(name), id, |&id| hash(self.entries[id].0));
            id
        })
    }

    pub fn ids(&self) -> IdRange<K> {
        self.entries.ids()
    }

    pub fn name(&self, id: K) -> &'a str {
        str::from_utf8(self.entries[id].0).expect("plain names are ASCII")
    }

    /// The error "`name` is never `verb`", which suggests one of the names that are.
    #[cold]
    pub fn missing(&self, name: &str, span: Span, verb: &str, exists: impl Fn(&V) -> bool) -> Box<SourceError> {
        let known = self.ids().filter(|&id| exists(&self[id])).map(|id| self.name(id));
        SourceError::new(span, format!("`{name}` is never {verb}")).suggesting(name, known).into()
    }
}

impl<K, V> Default for Names<'_, K, V> {
    fn default() -> Self {
        Self { index: HashTable::new(), entries: IdVec::default() }
    }
}

impl<K: Id, V> Index<K> for Names<'_, K, V> {
    type Output = V;

    #[inline]
    fn index(&self, id: K) -> &V {
        &self.entries[id].1
    }
}

impl<K: Id, V> IndexMut<K> for Names<'_, K, V> {
    #[inline]
    fn index_mut(&mut self, id: K) -> &mut V {
        &mut self.entries[id].1
    }
}
