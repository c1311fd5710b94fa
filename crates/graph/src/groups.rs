//! A list for each id, all in one array.

use crate::Id;
use std::marker::PhantomData;
use std::ops::Index;

/// Items grouped by an id, built at once by a counting sort.
#[derive(Clone, Debug)]
pub struct Groups<K, V> {
    starts: Vec<u32>,
    items: Vec<V>,
    id: PhantomData<K>,
}

impl<K: Id, V: Copy> Groups<K, V> {
    /// Groups the pairs, whose ids are below `bound`. Each group keeps the order of `pairs`.
    pub fn rebuild(&mut self, bound: usize, pairs: &[(K, V)]) {
        self.starts.clear();
        self.starts.resize(bound + 1, 0);
        for (id, _) in pairs {
            self.starts[id.index()] += 1;
        }
        let mut end = 0;
        for start in &mut self.starts {
            end += *start;
            *start = end;
        }
        let Some(&(_, filler)) = pairs.first() else { return };
        self.items.resize(pairs.len(), filler);
        for &(id, item) in pairs.iter().rev() {
            let start = &mut self.starts[id.index()];
            *start -= 1;
            self.items[*start as usize] = item;
        }
    }

    /// Sorts each group.
    pub fn sort_each_by_key(&mut self, key: impl Fn(&V) -> u32) {
        for &[start, end] in self.starts.array_windows().filter(|[start, end]| end - start > 1) {
            self.items[start as usize..end as usize].sort_unstable_by_key(&key);
        }
    }
}

impl<K: Id, V> Index<K> for Groups<K, V> {
    type Output = [V];

    #[inline]
    fn index(&self, id: K) -> &[V] {
        let end = self.starts[id.index() + 1];
        &self.items[self.starts[id.index()] as usize..end as usize]
    }
}

impl<K, V> Default for Groups<K, V> {
    fn default() -> Self {
        Self { starts: Vec::new(), items: Vec::new(), id: PhantomData }
    }
}
