//! One array for all of a function's lists of values.

use crate::{Node, Opcode, Type, Value};
use std::ops::{Index, IndexMut, Range};

/// A list in a [`Pool`].
#[derive(Clone, Copy, Debug, Default)]
pub struct List {
    start: u32,
    len: u32,
}

impl List {
    /// The operands of a call or a `return`.
    #[inline]
    pub fn of(node: &Node) -> Self {
        Self { start: node.fields[0].0, len: node.fields[1].0 }
    }

    #[inline]
    pub fn into_node(self, op: Opcode, ty: Type) -> Node {
        Node::binary(op, ty, Value(self.start), Value(self.len))
    }

    #[inline]
    fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

#[derive(Clone, Debug, Default)]
pub struct Pool(Vec<Value>);

/// Marks the room that a list has to grow into.
const SPARE: Value = Value(u32::MAX - 1);

impl Pool {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    #[inline]
    pub fn holds(&self, list: List) -> bool {
        list.start as usize + list.len as usize <= self.0.len()
    }

    #[inline]
    pub fn add(&mut self, values: &[Value]) -> List {
        let start = self.0.len() as u32;
        // Most lists are too short to be worth a call to `memcpy`.
        values.iter().for_each(|&value| self.0.push(value));
        List { start, len: values.len() as u32 }
    }

    /// Appends to a list in amortized constant time, by moving it to twice the room when it is full.
    pub fn push(&mut self, list: &mut List, value: Value) {
        if list.len == 0 || self.0.get(list.range().end) != Some(&SPARE) {
            let start = self.0.len();
            list.range().for_each(|index| self.0.push(self.0[index]));
            self.0.resize(start + 2 * (list.len as usize + 1), SPARE);
            list.start = start as u32;
        }
        self.0[list.range().end] = value;
        list.len += 1;
    }

    /// Keeps the values at the positions that `keep` accepts.
    #[inline]
    pub fn retain(&mut self, list: &mut List, mut keep: impl FnMut(usize) -> bool) {
        let values = &mut self[*list];
        let mut kept = 0;
        for position in 0..values.len() {
            if keep(position) {
                values[kept] = values[position];
                kept += 1;
            }
        }
        list.len = kept as u32;
    }
}

impl Index<List> for Pool {
    type Output = [Value];

    #[inline]
    fn index(&self, list: List) -> &[Value] {
        &self.0[list.range()]
    }
}

impl IndexMut<List> for Pool {
    #[inline]
    fn index_mut(&mut self, list: List) -> &mut [Value] {
        &mut self.0[list.range()]
    }
}
