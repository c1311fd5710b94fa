//! 32-bit ids, and the dense tables that they index.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Index, IndexMut, Range};

/// A typed index. Declare one with [`define_id!`](crate::define_id).
pub trait Id: Copy + Eq {
    /// The id at a position of its table.
    fn new(index: usize) -> Self;
    /// The position in its table.
    fn index(self) -> usize;
}

/// Declares an id type, which prints as the prefix followed by its number.
#[macro_export]
macro_rules! define_id {
    ($(#[$doc:meta])* $visibility:vis $name:ident = $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name(pub u32);

        #[allow(dead_code)]
        impl $name {
            /// Stands for "none" in dense tables, where an `Option` would double the size.
            pub const NONE: Self = Self(u32::MAX);

            /// `None` in place of [`Self::NONE`].
            #[inline]
            pub fn some(self) -> Option<Self> {
                (self != Self::NONE).then_some(self)
            }
        }

        impl Default for $name {
            #[inline]
            fn default() -> Self {
                Self::NONE
            }
        }

        impl $crate::Id for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, concat!($prefix, "{}"), self.0)
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    };
}

/// Consecutive ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IdRange<K> {
    start: u32,
    end: u32,
    id: PhantomData<K>,
}

impl<K: Id> IdRange<K> {
    /// The ids at these positions.
    #[inline]
    pub fn new(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32, id: PhantomData }
    }

    /// The id `index` places after the first.
    #[inline]
    pub fn at(self, index: usize) -> K {
        debug_assert!(index < self.len());
        K::new(self.start as usize + index)
    }
}

impl<K> Default for IdRange<K> {
    fn default() -> Self {
        Self { start: 0, end: 0, id: PhantomData }
    }
}

#[allow(clippy::copy_iterator)]
impl<K: Id> Iterator for IdRange<K> {
    type Item = K;

    #[inline]
    fn next(&mut self) -> Option<K> {
        (self.start < self.end).then(|| {
            self.start += 1;
            K::new(self.start as usize - 1)
        })
    }

    /// `skip` relies on this to take constant time.
    #[inline]
    fn nth(&mut self, count: usize) -> Option<K> {
        self.start += count.min(self.len()) as u32;
        self.next()
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        let count = (self.end - self.start) as usize;
        (count, Some(count))
    }
}

impl<K: Id> DoubleEndedIterator for IdRange<K> {
    #[inline]
    fn next_back(&mut self) -> Option<K> {
        (self.start < self.end).then(|| {
            self.end -= 1;
            K::new(self.end as usize)
        })
    }
}

impl<K: Id> ExactSizeIterator for IdRange<K> {}

/// A vector indexed by an id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IdVec<K, V> {
    items: Vec<V>,
    id: PhantomData<K>,
}

impl<K: Id, V> IdVec<K, V> {
    /// A table of `len` copies of `value`.
    pub fn filled(len: usize, value: V) -> Self
    where
        V: Clone,
    {
        Self { items: vec![value; len], id: PhantomData }
    }

    /// An empty table with room for `capacity` items.
    pub fn with_capacity(capacity: usize) -> Self {
        Self { items: Vec::with_capacity(capacity), id: PhantomData }
    }

    /// Makes room for this many more items.
    pub fn reserve(&mut self, count: usize) {
        self.items.reserve(count);
    }

    /// Appends an item and returns its id.
    #[inline]
    pub fn push(&mut self, item: V) -> K {
        let id = self.next_id();
        self.items.push(item);
        id
    }

    /// The id that the next `push` returns.
    #[inline]
    pub fn next_id(&self) -> K {
        K::new(self.items.len())
    }

    /// Every id in the table.
    #[inline]
    pub fn ids(&self) -> IdRange<K> {
        IdRange::new(0..self.items.len())
    }

    /// Every item with its id.
    #[inline]
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = (K, &V)> {
        self.ids().zip(&self.items)
    }

    /// The item, if the table reaches that far.
    #[inline]
    pub fn get(&self, id: K) -> Option<&V> {
        self.items.get(id.index())
    }

    /// Becomes `len` copies of `value`, keeping the allocation.
    #[inline]
    pub fn reset(&mut self, len: usize, value: V)
    where
        V: Clone,
    {
        self.items.clear();
        self.items.resize(len, value);
    }

    /// Becomes these items, keeping the allocation.
    #[inline]
    pub fn refill(&mut self, items: impl IntoIterator<Item = V>) {
        self.items.clear();
        self.items.extend(items);
    }

    /// Appends copies of `value` until there are at least `len` items.
    #[inline]
    pub fn grow(&mut self, len: usize, value: V)
    where
        V: Clone,
    {
        if self.items.len() < len {
            self.items.resize(len, value);
        }
    }

    /// Removes every item, keeping the allocation.
    #[inline]
    pub fn clear(&mut self) {
        self.items.clear();
    }
}

impl<K, V> Default for IdVec<K, V> {
    fn default() -> Self {
        Self { items: Vec::new(), id: PhantomData }
    }
}

impl<K, V> FromIterator<V> for IdVec<K, V> {
    fn from_iter<I: IntoIterator<Item = V>>(items: I) -> Self {
        Self { items: items.into_iter().collect(), id: PhantomData }
    }
}

impl<K, V> IntoIterator for IdVec<K, V> {
    type Item = V;
    type IntoIter = std::vec::IntoIter<V>;

    fn into_iter(self) -> Self::IntoIter {
        self.items.into_iter()
    }
}

impl<K, V> Deref for IdVec<K, V> {
    type Target = [V];

    #[inline]
    fn deref(&self) -> &[V] {
        &self.items
    }
}

impl<K, V> DerefMut for IdVec<K, V> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [V] {
        &mut self.items
    }
}

impl<K: Id, V> Index<K> for IdVec<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, id: K) -> &V {
        &self.items[id.index()]
    }
}

impl<K: Id, V> IndexMut<K> for IdVec<K, V> {
    #[inline]
    fn index_mut(&mut self, id: K) -> &mut V {
        &mut self.items[id.index()]
    }
}
