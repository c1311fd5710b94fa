//! Gives each section and symbol its address, and fills in the fields that refer to them.
//!
//! A module has three segments: code, read-only data and writable data. The code ends with an entry for each symbol
//! that is reached indirectly: a stub with its address word, or a thread-local descriptor.

use crate::host::{self, STUB_CODE_SIZE};
use crate::memory::Pages;
use crate::placement::Placement;
use crate::thread_data::{Descriptor, ThreadData};
use crate::{Imports, JitError};
use std::sync::Arc;
use tinsmith_ir::{Declarations, IdVec, Symbol};
use tinsmith_machine::output::Architecture;
use tinsmith_object::Layout;
use tinsmith_object::layout::{Anchor, Extent, Field};
use tinsmith_object::sections::{Section, SectionId};
use tinsmith_object::targets::Route;

/// Room for a stub and its address word, or for a descriptor.
const ENTRY_SIZE: u64 = 32;
/// The zeros after each section, which end an unwind table.
const TERMINATOR_SIZE: u64 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Segment {
    Code,
    ReadOnly,
    Writable,
    /// Has no one address. An address in it is an offset into each thread's copy.
    Thread,
}

impl Segment {
    fn of(section: &Section) -> Result<Self, JitError> {
        Ok(match (section.is_executable(), section.is_writable()) {
            (true, true) => return Err(JitError::WritableCode(section.name.to_string())),
            _ if section.is_thread_local() => Self::Thread,
            (true, false) => Self::Code,
            (false, true) => Self::Writable,
            (false, false) => Self::ReadOnly,
        })
    }
}

/// What a symbol stands for, in place of the module's own definition or an import.
#[derive(Clone, Copy)]
pub enum Binding {
    Address(u64),
    ThreadData(Descriptor),
}

/// What lies outside a module.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub imports: &'a Imports,
    /// It may be empty.
    pub bindings: &'a IdVec<Symbol, Option<Binding>>,
}

impl Surroundings<'_> {
    fn binding(&self, symbol: Symbol) -> Option<Binding> {
        *self.bindings.get(symbol)?
    }
}

/// A module in memory, with every field filled in and every page protected.
pub struct Linked {
    pub pages: Arc<Pages>,
    /// In a box, because descriptors hold its address.
    pub thread_data: Option<Box<ThreadData>>,
    /// The address of each section, or for a thread-local one its offset.
    pub sections: IdVec<SectionId, u64>,
    /// The symbols outside the module that it refers to.
    pub uses: Vec<Symbol>,
}

pub fn link(
    layout: &Layout,
    declarations: &Declarations,
    architecture: Architecture,
    surroundings: Surroundings<'_>,
    may_share_pages: bool,
) -> Result<Linked, JitError> {
    let stub_code = host::stub_code(architecture).ok_or(JitError::ForeignTarget)?;
    let segments: IdVec<SectionId, Segment> = layout.sections.iter().map(Segment::of).collect::<Result<_, _>>()?;
    let mut extents = [Extent::EMPTY; 4];
    let mut sections = IdVec::filled(segments.len(), 0);
    let mut initial_thread_size = 0;
    // Zeros come last in their segment, where a large run puts nothing else out of reach.
    for stored in [true, false] {
        initial_thread_size = extents[Segment::Thread as usize].size;
        for section in layout.sections.ids().filter(|&section| layout.sections[section].kind.is_stored() == stored) {
            let Extent { size, alignment } = layout.extents[section];
            sections[section] = extents[segments[section] as usize].append(size + TERMINATOR_SIZE, alignment);
        }
    }
    let (entries, symbols) = (IdVec::filled(declarations.symbols.len(), None), IdVec::default());
    let mut linker = Linker { layout, declarations, surroundings, base: 0, sections, entries, symbols };
    linker.reserve_entries(&mut extents[Segment::Code as usize]);
    let [code, read_only, writable, thread] = extents;
    let mut placement = Placement::new([code, read_only, writable], may_share_pages)?;
    linker.base = placement.addresses[Segment::Code as usize];
    for section in segments.ids().filter(|&section| segments[section] != Segment::Thread) {
        linker.sections[section] += placement.addresses[segments[section] as usize];
    }

    let mut thread_data = (thread.size > 0).then(|| ThreadData::new(thread).map(Box::new)).transpose()?;
    linker.find_symbols()?;
    linker.write_entries(placement.bytes(Segment::Code as usize, linker.base), stub_code, thread_data.as_deref())?;
    let mut initial = vec![0; initial_thread_size as usize];
    for section in layout.sections.ids().filter(|&section| layout.sections[section].kind.is_stored()) {
        let address = linker.sections[section];
        match segments[section] {
            Segment::Thread => linker.write_section(section, &mut initial[address as usize..])?,
            segment => linker.write_section(section, placement.bytes(segment as usize, address))?,
        }
    }
    if let Some(thread_data) = &mut thread_data {
        thread_data.initial = initial;
    }
    let is_used = |&symbol: &Symbol| linker.entries[symbol].is_some() && linker.is_outside(symbol);
    let uses = linker.entries.ids().filter(is_used).collect();
    Ok(Linked { pages: placement.finish()?, thread_data, sections: linker.sections, uses })
}

struct Linker<'a> {
    layout: &'a Layout<'a>,
    declarations: &'a Declarations,
    surroundings: Surroundings<'a>,
    /// The address of the code segment.
    base: u64,
    sections: IdVec<SectionId, u64>,
    /// The offset in the code segment of each symbol's entry. Every symbol outside the module that is used has one.
    entries: IdVec<Symbol, Option<u64>>,
    /// The address of each symbol that is defined or used.
    symbols: IdVec<Symbol, u64>,
}

impl Linker<'_> {
    fn is_outside(&self, symbol: Symbol) -> bool {
        !self.declarations.symbols[symbol].is_defined() || self.surroundings.binding(symbol).is_some()
    }

    fn reserve_entries(&mut self, code: &mut Extent) {
        let layout = self.layout;
        for section in layout.sections.ids() {
            layout.for_each_field(section, |field| {
                if let Anchor::Symbol(symbol) = field.anchor
                    && (field.kind.route.needs_symbol() || self.is_outside(symbol))
                {
                    self.entries[symbol].get_or_insert_with(|| code.append(ENTRY_SIZE, ENTRY_SIZE));
                }
            });
        }
    }

    fn find_symbols(&mut self) -> Result<(), JitError> {
        let mut undefined = Vec::new();
        for (id, symbol) in self.declarations.symbols.entries() {
            let (place, name, is_used) = (self.layout.places[id], symbol.name(), self.entries[id].is_some());
            let address = match (self.surroundings.binding(id).filter(|_| is_used), place.section.some()) {
                (Some(Binding::Address(address)), _) if !symbol.thread_local => Some(address),
                (Some(Binding::ThreadData(_)), _) if symbol.thread_local => Some(0),
                (Some(_), _) => return Err(self.mismatch(id)),
                (None, Some(section)) => Some(self.sections[section] + place.offset),
                (None, None) if is_used => self.section_bound(name).or_else(|| self.surroundings.imports.find(name)),
                (None, None) => Some(0),
            };
            let address = address.or(symbol.linkage.is_weak().then_some(0));
            undefined.extend(address.is_none().then(|| name.to_string()));
            self.symbols.push(address.unwrap_or(0));
        }
        if undefined.is_empty() { Ok(()) } else { Err(JitError::Undefined(undefined)) }
    }

    /// The address of `__start_NAME` or `__stop_NAME`, which a linker defines for each section.
    fn section_bound(&self, symbol: &str) -> Option<u64> {
        let (start, stop) = (symbol.strip_prefix("__start_"), symbol.strip_prefix("__stop_"));
        let name = start.or(stop)?;
        let (section, _) = self.layout.sections.entries().find(|(_, section)| section.name == name)?;
        Some(self.sections[section] + stop.map_or(0, |_| self.layout.extents[section].size))
    }

    fn write_entries(
        &self,
        memory: &mut [u8],
        stub_code: &[u8],
        thread_data: Option<&ThreadData>,
    ) -> Result<(), JitError> {
        for (id, symbol) in self.declarations.symbols.entries() {
            let Some(offset) = self.entries[id] else { continue };
            let (entry, address) = (&mut memory[offset as usize..], self.symbols[id]);
            if symbol.thread_local {
                let descriptor = match (self.surroundings.binding(id), thread_data.filter(|_| symbol.is_defined())) {
                    (Some(Binding::ThreadData(descriptor)), _) => descriptor,
                    (_, Some(owner)) => Descriptor::own(owner, address),
                    (_, None) => Descriptor::foreign(address).ok_or_else(|| self.mismatch(id))?,
                };
                let words = host::DESCRIPTOR_FUNCTION.map(|function| function as usize as u64).into_iter();
                for (place, word) in entry.as_chunks_mut().0.iter_mut().zip(words.chain(descriptor.words())) {
                    *place = word.to_ne_bytes();
                }
            } else {
                entry[..stub_code.len()].copy_from_slice(stub_code);
                entry[STUB_CODE_SIZE..][..size_of::<u64>()].copy_from_slice(&address.to_ne_bytes());
            }
        }
        Ok(())
    }

    /// Copies a section to the start of `destination`, and fills in its fields.
    fn write_section(&self, section: SectionId, destination: &mut [u8]) -> Result<(), JitError> {
        self.layout.copy(section, destination);
        let mut result = Ok(());
        self.layout.for_each_field(section, |field| {
            if result.is_ok() {
                result = self.write_field(field, self.sections[section], destination);
            }
        });
        result
    }

    fn write_field(&self, field: Field, section_address: u64, section: &mut [u8]) -> Result<(), JitError> {
        let mut store = |address: u64| {
            let (bytes, place) = (&mut section[field.offset as usize..], section_address + field.offset);
            field.kind.encoding.store(bytes, place, address.wrapping_add_signed(field.addend))
        };
        let (fits, name) = match field.anchor {
            Anchor::Section(section) => (store(self.sections[section]), &*self.layout.sections[section].name),
            Anchor::Symbol(id) => {
                let symbol = &self.declarations.symbols[id];
                let entry = || self.base + self.entries[id].expect("an entry is reserved for each indirect use");
                let fits = match (field.kind.route, symbol.thread_local) {
                    (Route::Direct, false) => store(self.symbols[id]),
                    (Route::Call, false) => store(self.symbols[id]) || (self.is_outside(id) && store(entry())),
                    (Route::AddressWord, false) => store(entry() + STUB_CODE_SIZE as u64),
                    (Route::ThreadDescriptor, true) => store(entry()),
                    // No copy of the data is at a fixed offset from the thread pointer.
                    (Route::ThreadOffset, true) => false,
                    _ => return Err(self.mismatch(id)),
                };
                (fits, symbol.name())
            }
        };
        if fits { Ok(()) } else { Err(JitError::OutOfReach(name.into())) }
    }

    fn mismatch(&self, symbol: Symbol) -> JitError {
        JitError::ThreadLocalMismatch(self.declarations.symbols[symbol].name().into())
    }
}
