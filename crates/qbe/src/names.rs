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

#[derive(Clone, Copy, Default)]
struct Bucket {
    key: u64,
    index: u32,
    /// The bucket is empty unless this is the table's generation.
    generation: u32,
}

/// Names, each with its first mention and a record.
pub struct Names<'a, K, V> {
    text: &'a [u8],
    entries: IdVec<K, (Name, V)>,
    /// The first 2^`bits` are in use, so that a small function stays in the cache after a huge one.
    buckets: Vec<Bucket>,
    bits: u32,
    generation: u32,
}

impl<'a, K: Id, V> Names<'a, K, V> {
    const FEWEST_BITS: u32 = 11;

    pub fn new(text: &'a [u8]) -> Self {
        let mut names = Self { text, ..Self::default() };
        names.clear();
        names
    }

    /// Forgets every name, and keeps the memory.
    pub fn clear(&mut self) {
        self.entries.clear();
        // A tiny text has few names, and would spend its time faulting in the pages of a full table.
        self.rebuild(Self::FEWEST_BITS.min((self.text.len() + 16).ilog2()));
    }

    #[inline(never)]
    fn rebuild(&mut self, bits: u32) {
        (self.bits, self.generation) = (bits, self.generation + 1);
        self.buckets.resize(self.buckets.len().max(1 << bits), Bucket::default());
        for id in self.ids() {
            let name = self.entries[id].0;
            let Err(position) = self.search(name) else { unreachable!("the names differ") };
            self.buckets[position] = Bucket { key: name.key, index: id.index() as u32, generation: self.generation };
        }
    }

    /// The id of a name, or else the empty bucket where it belongs.
    #[inline(always)]
    fn search(&self, name: Name) -> Result<K, usize> {
        let mut position = Word(name.key).bucket(self.bits);
        loop {
            let bucket = self.buckets[position];
            if bucket.generation != self.generation {
                return Err(position);
            }
            let id = K::new(bucket.index as usize);
            if bucket.key == name.key && (name.key & HASHED == 0 || self.is_spelled(id, name)) {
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
        self.buckets[position] = Bucket { key: name.key, index: id.index() as u32, generation: self.generation };
        // A collision costs a mispredicted branch, so the table stays sparse.
        if (4 * self.entries.len()) >> self.bits != 0 {
            self.rebuild(self.bits + 1);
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
        Self { text: &[], entries: IdVec::default(), buckets: Vec::new(), bits: 0, generation: 0 }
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
