//! A function's read-only data: constants that are loaded, and jump tables.

use rustc_hash::FxHashMap;
use tinsmith_ir::eval::Lanes;
use tinsmith_ir::{Block, Type};

/// One entry. Each takes a multiple of 8 bytes.
pub(crate) enum Literal {
    Word(u64),
    /// For each value of a `switch`, the distance from the table to where it leads, in 32 bits.
    Table {
        /// The block that ends in the table's jump.
        owner: Block,
        /// The position of each entry's edge among that block's.
        edges: Vec<u32>,
    },
}

/// The literals of a function, addressed by byte offsets.
#[derive(Default)]
pub struct Literals {
    pub(crate) entries: Vec<Literal>,
    words: FxHashMap<u64, u32>,
    vectors: FxHashMap<(u32, [u8; 32]), u32>,
    size: u32,
}

impl Literals {
    pub(crate) const ALIGNMENT: u32 = 8;

    pub(crate) fn clear(&mut self) {
        self.entries.clear();
        self.size = 0;
        if !self.words.is_empty() {
            self.words.clear();
        }
        if !self.vectors.is_empty() {
            self.vectors.clear();
        }
    }

    /// The offset of 8 bytes with these bits.
    pub fn word(&mut self, bits: u64) -> u32 {
        *self.words.entry(bits).or_insert_with(|| {
            self.entries.push(Literal::Word(bits));
            self.size += 8;
            self.size - 8
        })
    }

    /// The offset of a vector with the bits that `lane` gives for each position. It is aligned to 8 bytes only.
    pub fn vector(&mut self, ty: Type, lane: impl FnMut(usize) -> u64) -> u32 {
        let lanes = Lanes::from_fn(ty, lane);
        *self.vectors.entry((ty.bytes(), lanes.0)).or_insert_with(|| {
            self.entries.extend((0..ty.bytes() as usize / 8).map(|word| Literal::Word(lanes.get(Type::I64, word))));
            self.size += ty.bytes();
            self.size - ty.bytes()
        })
    }

    pub(crate) fn table(&mut self, owner: Block, mut edges: Vec<u32>) -> u32 {
        edges.resize(edges.len().next_multiple_of(2), 0);
        let offset = self.size;
        self.size += 4 * edges.len() as u32;
        self.entries.push(Literal::Table { owner, edges });
        offset
    }
}
