//! Gives data its addresses and functions their places in the table, and lists the imports.
//!
//! ```text
//! 0 … 1024      … stack_top    … heap_base
//!   unused   ← stack         data           the host's
//! ```
//!
//! A function's address is its position in the table, from 1.

use crate::lower::{Features, Lowered, Reference};
use crate::plan::frame::STACK_ALIGNMENT;
use crate::{Format, Settings, WebError};
use rustc_hash::FxHashMap;
use tinsmith_ir::{Data, DataItem, Definition, IdVec, Module, SignatureId, Symbol, SymbolData};

/// Nothing is at a lower address. So a valid address less a smaller offset is never negative.
pub const LOWEST_ADDRESS: i32 = 1024;
pub const PAGE_SIZE: u64 = 1 << 16;
/// The stack and the data together. Addresses in JavaScript are signed.
const MOST_BYTES: u64 = (1 << 31) - 2 * PAGE_SIZE;
const USUAL_STACK_SIZE: u64 = 8 << 20;
/// Data is written out in runs, which leave out this many zeros or more.
pub const SHORTEST_GAP: u64 = 32;

/// Where a symbol is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Address {
    /// Nothing takes its address.
    Unused,
    Fixed(u32),
    /// The host says, as the imported address at this position.
    Imported(u32),
}

/// Bytes of one piece of data.
pub struct Run {
    pub symbol: Symbol,
    pub address: u32,
    pub bytes: Vec<u8>,
}

/// A field of data that holds an imported address.
pub struct Fixup {
    pub address: u32,
    /// 1, 2 or 4. The rest of a wider field is zero.
    pub size: u8,
    pub symbol: Symbol,
    pub offset: i32,
}

pub struct Layout {
    pub addresses: IdVec<Symbol, Address>,
    /// The undefined functions, each once for every signature that it is called with.
    pub imported_functions: Vec<(Symbol, SignatureId)>,
    pub imported_addresses: Vec<Symbol>,
    /// The functions whose addresses are taken. Those of one signature stand together.
    pub table: Vec<Symbol>,
    /// By rising address.
    pub runs: Vec<Run>,
    pub fixups: Vec<Fixup>,
    /// Where the stack pointer starts, if any function has a frame.
    pub stack_top: Option<u32>,
    pub heap_base: u32,
    pub features: Features,
}

/// Whether the host sees a symbol.
pub fn is_exported(symbol: &SymbolData) -> bool {
    symbol.is_shared() && !symbol.linkage.is_hidden()
}

/// A name of ours, with as many underscores in front as keep it apart from the program's.
pub fn free_name(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut name = name.to_string();
    while is_taken(&name) {
        name.insert(0, '_');
    }
    name
}

/// The name under which the module exports something of its own, such as its memory.
pub fn export_name(module: &Module, name: &str) -> String {
    let declarations = &module.declarations;
    free_name(name, |name| declarations.find_symbol(name).is_some_and(|own| is_exported(&declarations.symbols[own])))
}

impl Layout {
    pub fn new(module: &Module, lowered: &[Lowered], settings: Settings) -> Result<Self, WebError> {
        let symbols = &module.declarations.symbols;
        let thread_local = module.data.iter().map(|data| &symbols[data.symbol]).find(|symbol| symbol.thread_local);
        if let Some(symbol) = thread_local.filter(|_| !settings.single_threaded) {
            return Err(WebError::Threads(format!("the thread-local data `{}`", symbol.name())));
        }
        let mut layout = Self {
            addresses: IdVec::filled(symbols.len(), Address::Unused),
            imported_functions: Vec::new(),
            imported_addresses: Vec::new(),
            table: Vec::new(),
            runs: Vec::new(),
            fixups: Vec::new(),
            stack_top: None,
            heap_base: 0,
            features: lowered.iter().fold(Features::default(), |all, each| all.with(each.features)),
        };
        let data = layout.place_data(module, stack_size(lowered, settings))?;
        layout.resolve_references(module, lowered);
        data.into_iter().for_each(|data| layout.add_runs(data));
        layout.features.memory |= !module.data.is_empty() || layout.stack_top.is_some();
        layout.features.traps |= layout.stack_top.is_some();
        layout.features.table |= !layout.table.is_empty();
        Ok(layout)
    }

    /// Whether a symbol's address is in memory, and not a position in the table.
    pub fn is_data(&self, symbol: Symbol) -> bool {
        let Address::Fixed(address) = self.addresses[symbol] else { return true };
        self.table.get((address as usize).wrapping_sub(1)) != Some(&symbol)
    }

    /// How many pages the memory starts with. At least one is the host's.
    pub fn pages(&self) -> u64 {
        u64::from(self.heap_base).div_ceil(PAGE_SIZE) + 1
    }

    /// Gives the data by rising address. The pieces of a named section stand together, between the symbols
    /// `__start_NAME` and `__stop_NAME`.
    fn place_data<'a>(&mut self, module: &'a Module, stack_size: Option<u64>) -> Result<Vec<&'a Data>, WebError> {
        let mut end = (LOWEST_ADDRESS as u64 + stack_size.unwrap_or(0)).next_multiple_of(STACK_ALIGNMENT.into());
        self.stack_top = stack_size.map(|_| end as u32);
        let section = |data: &'a Data| data.section.as_ref().map(|section| section.name.as_str());
        let mut all: Vec<&Data> = module.data.iter().collect();
        all.sort_by_key(|data| (section(data), data.section.is_none() && data.is_zeros()));
        for group in all.chunk_by(|one, other| section(one) == section(other)) {
            let start = end.next_multiple_of(group[0].alignment.into());
            for data in group {
                end = end.next_multiple_of(data.alignment.into());
                self.addresses[data.symbol] = Address::Fixed(end as u32);
                end += data.size();
            }
            for (prefix, address) in [("__start_", start), ("__stop_", end)] {
                let bound =
                    section(group[0]).and_then(|name| module.declarations.find_symbol(&format!("{prefix}{name}")));
                if let Some(bound) = bound.filter(|&bound| !module.declarations.symbols[bound].is_defined()) {
                    self.addresses[bound] = Address::Fixed(address as u32);
                }
            }
        }
        WebError::check_size(end, MOST_BYTES, "bytes", || "the stack with the data".into())?;
        self.heap_base = end.next_multiple_of(STACK_ALIGNMENT.into()) as u32;
        Ok(all)
    }

    fn resolve_references(&mut self, module: &Module, lowered: &[Lowered]) {
        let symbols = &module.declarations.symbols;
        let references = || lowered.iter().flat_map(|lowered| &lowered.references);
        let mut imported = FxHashMap::default();
        let mut is_called = IdVec::filled(symbols.len(), false);
        for &reference in references() {
            if let Reference::Call(symbol, signature) = reference
                && !symbols[symbol].is_defined()
            {
                is_called[symbol] = true;
                imported
                    .entry((symbol, signature))
                    .or_insert_with(|| self.imported_functions.push((symbol, signature)));
            }
        }
        let in_code =
            references().filter_map(|each| if let Reference::Address(symbol) = *each { Some(symbol) } else { None });
        for symbol in in_code.chain(module.data.iter().flat_map(Data::referenced_symbols)) {
            if self.addresses[symbol] != Address::Unused {
                continue;
            }
            let data = &symbols[symbol];
            self.addresses[symbol] = if data.definition == Definition::Undefined && data.linkage.is_weak() {
                Address::Fixed(0)
            } else if is_called[symbol] || data.signature.is_some() {
                let signature = data.signature.filter(|_| !data.is_defined() && !is_called[symbol]);
                self.imported_functions.extend(signature.map(|signature| (symbol, signature)));
                self.table.push(symbol);
                Address::Fixed(0)
            } else {
                self.imported_addresses.push(symbol);
                Address::Imported(self.imported_addresses.len() as u32 - 1)
            };
        }
        self.table.sort_by_key(|&symbol| symbols[symbol].signature);
        self.table.iter().zip(1..).for_each(|(&symbol, position)| self.addresses[symbol] = Address::Fixed(position));
    }

    fn add_runs(&mut self, data: &Data) {
        let Address::Fixed(mut address) = self.addresses[data.symbol] else { return };
        for item in &data.items {
            match *item {
                DataItem::Bytes(ref bytes) => self.add_bytes(data.symbol, address, bytes),
                DataItem::Zeros(_) => {}
                DataItem::Address { symbol, offset, size } => match self.addresses[symbol] {
                    Address::Fixed(base) => {
                        let bytes = offset.wrapping_add(base.into()).to_le_bytes();
                        self.add_bytes(data.symbol, address, &bytes[..size.into()]);
                    }
                    _ => self.fixups.push(Fixup { address, size: size.min(4), symbol, offset: offset as i32 }),
                },
            }
            address += item.size() as u32;
        }
    }

    fn add_bytes(&mut self, symbol: Symbol, address: u32, bytes: &[u8]) {
        if bytes.is_empty() {
            return;
        }
        let is_near = |run: &&mut Run| u64::from(address - run.address) < run.bytes.len() as u64 + SHORTEST_GAP;
        match self.runs.last_mut().filter(|run| run.symbol == symbol).filter(is_near) {
            Some(run) => {
                run.bytes.resize((address - run.address) as usize, 0);
                run.bytes.extend(bytes);
            }
            None => self.runs.push(Run { symbol, address, bytes: bytes.into() }),
        }
    }
}

fn stack_size(lowered: &[Lowered], settings: Settings) -> Option<u64> {
    let need = |lowered: &Lowered| {
        let spilled =
            if settings.format == Format::Wasm { crate::wasm::most_spilled_bytes(&lowered.function) } else { 0 };
        let frame = &lowered.frame;
        (frame.exists() || spilled > 0).then(|| frame.size + u64::from(frame.alignment) + spilled)
    };
    let largest = lowered.iter().filter_map(need).max()?;
    Some(settings.stack_size.map_or(USUAL_STACK_SIZE + largest, u64::from))
}
