//! Static data.

use crate::Symbol;

/// A section that the front end names.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Section {
    /// The name, such as `.init_array`.
    pub name: String,
    /// GNU as's flag letters, such as `aw`. Without them, the name decides.
    pub flags: Option<String>,
}

/// A run of bytes in [`Data`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DataItem {
    /// These bytes.
    Bytes(Vec<u8>),
    /// This many zeros.
    Zeros(u64),
    /// The address of a symbol.
    Address {
        /// The symbol.
        symbol: Symbol,
        /// Bytes added to its address.
        offset: i64,
        /// The width of the field: 1, 2, 4 or 8 bytes.
        size: u8,
    },
}

impl DataItem {
    /// The size in bytes.
    pub fn size(&self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::Zeros(count) => *count,
            Self::Address { size, .. } => (*size).into(),
        }
    }
}

/// An object with static or thread storage. Its symbol says which.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Data {
    /// Its name.
    pub symbol: Symbol,
    /// A power of two.
    pub alignment: u32,
    /// Whether the program never writes to it.
    pub read_only: bool,
    /// Whether the linker merges it with other definitions of the name. It then holds only zeros.
    pub common: bool,
    /// Data in a named section is kept even if nothing refers to it.
    pub section: Option<Section>,
    /// The contents, with no padding between items.
    pub items: Vec<DataItem>,
}

impl Data {
    /// The largest size, in bytes: what a 32-bit displacement reaches.
    pub const MAX_SIZE: u64 = (1 << 31) - 1;

    /// Writable data, aligned to 8 bytes.
    pub fn new(symbol: Symbol, items: Vec<DataItem>) -> Self {
        Self { symbol, alignment: 8, read_only: false, common: false, section: None, items }
    }

    /// The size in bytes.
    pub fn size(&self) -> u64 {
        self.items.iter().fold(0, |total, item| total.saturating_add(item.size()))
    }

    /// Whether every item is [`DataItem::Zeros`].
    pub fn is_zeros(&self) -> bool {
        self.items.iter().all(|item| matches!(item, DataItem::Zeros(_)))
    }

    /// Grows to the size and alignment of a `common` definition of the same name.
    pub fn merge_common(&mut self, common: &Self) {
        self.alignment = self.alignment.max(common.alignment);
        let missing = common.size().saturating_sub(self.size());
        match self.items.last_mut() {
            _ if missing == 0 => {}
            Some(DataItem::Zeros(count)) => *count += missing,
            _ => self.items.push(DataItem::Zeros(missing)),
        }
    }

    /// The symbols whose addresses it holds.
    pub fn referenced_symbols(&self) -> impl Iterator<Item = Symbol> {
        self.items.iter().filter_map(|item| match item {
            DataItem::Address { symbol, .. } => Some(*symbol),
            _ => None,
        })
    }
}
