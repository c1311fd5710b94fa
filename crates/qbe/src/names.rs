//! Tables that number the names of one kind, and keep a record for each.
//!
//! A lookup is the reader's hottest step, and a table is emptied for every function. So this is an open-addressed
//! table of its own: a short name is compared as one integer, and emptying it touches no bucket.

use crate::Span;
use crate::keywords::Word;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use std::ops::{Index, IndexMut};
use tinsmith_ir::{Id, IdRange, IdVec, SourceError};

/// One mention of a name.
#[derive(Clone, Copy)]
pub struct Name {
    /// What follows the sigil if that fits in a [`Word`], and otherwise its hash and [`HASHED`].
    key: u64,
    start: u32,
    end: u32,
}

/// A bit that no word of ASCII has.
const HASHED: u64 = 1 << 63;

impl Name {
    /// The name at `span`, whose sigil is followed by `word`.
    #[inline(always)]
    pub fn new(text: &[u8], span: Span, word: Word) -> Self {
        let key = if word == Word::TOO_LONG { hashed(&text[span.clone()]) } else { word.0 };
        Self { key, start: span.start as u32, end: span.end as u32 }
    }

    #[inline]
    pub fn span(self) -> Span {
        self.start as usize..self.end as usize
    }
}

#[inline(never)]
fn hashed(name: &[u8]) -> u64 {
    FxBuildHasher.hash_one(name) | HASHED
}

/// Names, each with its first mention and a record.
pub struct Names<'a, K, V> {
    text: &'a [u8],
    entries: IdVec<K, (Name, V)>,
    /// The first 2^`bits` are in use, so that a small function stays in the cache after a huge one.
    buckets: Vec<u32>,
    bits: u32,
    /// A bucket holds an id plus this. Raising it empties them all.
    base: u32,
}

impl<'a, K: Id, V> Names<'a, K, V> {
    const FEWEST_BITS: u32 = 12;

    pub fn new(text: &'a [u8]) -> Self {
        let mut names = Self { text, ..Self::default() };
        names.clear();
        names
    }

    /// Forgets every name, and keeps the memory.
    pub fn clear(&mut self) {
        self.base += self.entries.len() as u32;
        self.entries.clear();
        // A tiny text has few names, and would spend its time faulting in the pages of a full table.
        self.rebuild(Self::FEWEST_BITS.min((self.text.len() + 16).ilog2()));
    }

    #[inline(never)]
    fn rebuild(&mut self, bits: u32) {
        (self.bits, self.base) = (bits, self.base + self.entries.len() as u32);
        self.buckets.resize(self.buckets.len().max(1 << bits), 0);
        for id in self.ids() {
            let name = self.entries[id].0;
            let Err(position) = self.search(name) else { unreachable!("the names differ") };
            self.buckets[position] = self.base + id.index() as u32;
        }
    }

    /// The id of a name, or else the empty bucket where it belongs.
    #[inline(always)]
    fn search(&self, name: Name) -> Result<K, usize> {
        let mut position = Word(name.key).bucket(self.bits);
        loop {
            let id = K::new(self.buckets[position].wrapping_sub(self.base) as usize);
            let Some((known, _)) = self.entries.get(id) else { return Err(position) };
            if known.key == name.key && (name.key & HASHED == 0 || self.is_spelled(id, name)) {
                return Ok(id);
            }
            position = (position + 1) % (1 << self.bits);
        }
    }

    #[inline(never)]
    fn is_spelled(&self, id: K, name: Name) -> bool {
        self.text[self.first_mention(id)] == self.text[name.span()]
    }

    pub fn find(&self, name: Name) -> Option<K> {
        self.search(name).ok()
    }

    /// The id of a name. A new one gets the record `fresh`.
    #[inline(always)]
    pub fn intern(&mut self, name: Name, fresh: V) -> K {
        let position = match self.search(name) {
            Ok(id) => return id,
            Err(position) => position,
        };
        let id = self.entries.push((name, fresh));
        self.buckets[position] = self.base + id.index() as u32;
        // A collision costs a mispredicted branch, so the table stays sparse.
        if (8 * self.entries.len()) >> self.bits != 0 {
            self.rebuild(self.bits + 2);
        }
        id
    }

    pub fn ids(&self) -> IdRange<K> {
        self.entries.ids()
    }

    pub fn first_mention(&self, id: K) -> Span {
        self.entries[id].0.span()
    }

    /// The name, with its sigil.
    pub fn name(&self, id: K) -> &'a str {
        self.spelling(self.first_mention(id))
    }

    fn spelling(&self, span: Span) -> &'a str {
        str::from_utf8(&self.text[span]).expect("plain names are ASCII")
    }

    /// The error for a name that does not exist, which suggests one that does.
    #[cold]
    pub fn missing(&self, span: Span, complaint: &str, exists: impl Fn(&V) -> bool) -> Box<SourceError> {
        let name = self.spelling(span.clone());
        let known = self.ids().filter(|&id| exists(&self[id])).map(|id| self.name(id));
        SourceError::new(span, format!("`{name}` {complaint}")).suggesting(name, known).into()
    }
}

/// A table with no buckets, which only holds the place of one from [`Names::new`].
impl<K, V> Default for Names<'_, K, V> {
    fn default() -> Self {
        Self { text: &[], entries: IdVec::default(), buckets: Vec::new(), bits: 0, base: 1 }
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
