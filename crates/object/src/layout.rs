//! Gives each definition its offset in its section, and lists the fields that a linker must fill in.
//!
//! A layout copies nothing until it is asked to, so code and data go straight to the file's buffer or the JIT's pages.

use crate::sections::{self, Member, Section, SectionId};
use crate::targets::{Conventions, FieldKind, conventions};
use crate::{ObjectError, dwarf};
use tinsmith_ir::{Data, DataItem, FunctionId, Id, IdVec, Module, Symbol};
use tinsmith_machine::output::{Description, MachineCode, Part, Referent};

/// The name of the section that holds the unwind tables.
const UNWIND_SECTION: &str = ".eh_frame";

/// A position in a section.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// The section, or none for an undefined symbol.
    pub section: SectionId,
    /// Bytes from its start.
    pub offset: u64,
}

/// What a field refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    /// A symbol of the module.
    Symbol(Symbol),
    /// The start of a section.
    Section(SectionId),
}

/// A field that a linker fills in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// Bytes from the start of its section.
    pub offset: u64,
    /// How it is computed.
    pub kind: FieldKind,
    /// What it refers to.
    pub anchor: Anchor,
    /// Bytes added to the address that it holds.
    pub addend: i64,
}

/// The room that a section takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    /// In bytes.
    pub size: u64,
    /// A power of two.
    pub alignment: u64,
}

impl Extent {
    /// No room at all.
    pub const EMPTY: Self = Self { size: 0, alignment: 1 };

    /// Makes room at the end, and returns its offset.
    #[inline]
    pub fn append(&mut self, size: u64, alignment: u64) -> u64 {
        self.alignment = self.alignment.max(alignment);
        let offset = self.size.next_multiple_of(alignment.max(1));
        self.size = offset + size;
        offset
    }
}

/// The contents of a section that describes the code.
#[derive(Clone, Debug, Default)]
pub(crate) struct Table {
    pub bytes: Vec<u8>,
    pub fields: Vec<Field>,
}

/// A compiled module, arranged in sections.
pub struct Layout<'a> {
    /// The sections.
    pub sections: IdVec<SectionId, Section<'a>>,
    /// The room that each takes.
    pub extents: IdVec<SectionId, Extent>,
    /// Where each symbol is defined.
    pub places: IdVec<Symbol, Place>,
    pub(crate) module: &'a Module,
    pub(crate) description: &'a Description,
    pub(crate) conventions: &'static Conventions,
    functions: &'a [MachineCode],
    literals: IdVec<FunctionId, Place>,
    /// The contents of the last sections, which have no members.
    tables: Vec<Table>,
}

impl<'a> Layout<'a> {
    /// Arranges a module. `functions` is parallel to `module.functions`.
    pub fn new(
        module: &'a Module,
        description: &'a Description,
        functions: &'a [MachineCode],
    ) -> Result<Self, ObjectError> {
        let sections = sections::assign(module, |function| !functions[function.index()].literals.is_empty());
        sections::check(module, &sections)?;
        let mut places = IdVec::filled(module.declarations.symbols.len(), Place::default());
        let mut literals = IdVec::filled(functions.len(), Place::default());
        let mut extents = IdVec::filled(sections.len(), Extent::EMPTY);
        let mut stored = 0;
        for (id, section) in sections.entries() {
            for &member in &section.members {
                let (place, size, alignment) = match member {
                    Member::Code(function) => {
                        let size = functions[function.index()].code.len() as u64;
                        (&mut places[module.functions[function].symbol], size, description.function_alignment)
                    }
                    Member::Literals(function) => {
                        let code = &functions[function.index()];
                        (&mut literals[function], code.literals.len() as u64, code.literal_alignment)
                    }
                    Member::Data(data) => {
                        let data = &module.data[data];
                        (&mut places[data.symbol], data.size(), data.alignment)
                    }
                };
                *place = Place { section: id, offset: extents[id].append(size, alignment.into()) };
            }
            stored += if section.kind.is_stored() { extents[id].size } else { 0 };
        }
        if stored > Data::MAX_SIZE {
            return Err(ObjectError::TooLarge(stored));
        }
        let conventions = conventions(description.architecture);
        let has_byte_address =
            |data: &&Data| data.items.iter().any(|it| matches!(it, DataItem::Address { size: 1, .. }));
        if conventions.absolute[0] == object::elf::R_AARCH64_NONE
            && let Some(data) = module.data.iter().find(has_byte_address)
        {
            return Err(ObjectError::AddressInByte(module.declarations.symbols[data.symbol].name().into()));
        }
        Ok(Self { sections, extents, places, module, description, conventions, functions, literals, tables: vec![] })
    }

    /// Adds the section `.eh_frame`, if there are functions.
    pub fn add_unwind_table(&mut self) -> Result<Option<SectionId>, ObjectError> {
        if self.functions.is_empty() {
            return Ok(None);
        }
        let table = dwarf::unwind_table(self)?;
        Ok(Some(self.add_table(Section::new(UNWIND_SECTION.into(), "a"), 8, table)))
    }

    pub(crate) fn add_table(&mut self, section: Section<'a>, alignment: u64, table: Table) -> SectionId {
        self.extents.push(Extent { size: table.bytes.len() as u64, alignment });
        self.tables.push(table);
        self.sections.push(section)
    }

    fn table(&self, section: SectionId) -> Option<&Table> {
        self.tables.get((section.index() + self.tables.len()).checked_sub(self.sections.len())?)
    }

    /// A function's code, and where it starts.
    #[inline]
    pub(crate) fn code(&self, function: FunctionId) -> (Place, &'a MachineCode) {
        (self.places[self.module.functions[function].symbol], &self.functions[function.index()])
    }

    /// The marker for each run of code or of data in the sections that hold code.
    pub(crate) fn markers(&self) -> Vec<(&'static str, Place)> {
        let Some([code, data]) = self.conventions.markers else { return Vec::new() };
        let marker = |member: &Member| match *member {
            Member::Code(function) => (code, self.code(function).0),
            Member::Literals(function) => (data, self.literals[function]),
            Member::Data(id) => (data, self.places[self.module.data[id].symbol]),
        };
        let with_code = self.sections.iter().filter(|section| section.is_executable());
        let mut markers: Vec<_> = with_code.flat_map(|section| section.members.iter().map(marker)).collect();
        markers.dedup_by_key(|(name, place)| (*name, place.section));
        markers
    }

    /// The functions of a section, in order.
    pub(crate) fn functions_in(&self, section: SectionId) -> impl Iterator<Item = (Place, &'a MachineCode)> {
        self.sections[section].members.iter().filter_map(|&member| match member {
            Member::Code(function) => Some(self.code(function)),
            _ => None,
        })
    }

    /// Copies a section's contents over zeros.
    pub fn copy(&self, section: SectionId, destination: &mut [u8]) {
        let mut copy = |offset: u64, bytes: &[u8]| destination[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        if let Some(table) = self.table(section) {
            copy(0, &table.bytes);
        }
        for &member in &self.sections[section].members {
            match member {
                Member::Code(function) => {
                    let (place, code) = self.code(function);
                    copy(place.offset, &code.code);
                }
                Member::Literals(function) => copy(self.literals[function].offset, &self.code(function).1.literals),
                Member::Data(data) => {
                    for (offset, item) in self.items(&self.module.data[data]) {
                        if let DataItem::Bytes(bytes) = item {
                            copy(offset, bytes);
                        }
                    }
                }
            }
        }
        self.pad_functions(section, destination);
    }

    fn pad_functions(&self, section: SectionId, destination: &mut [u8]) {
        for pair in self.sections[section].members.windows(2) {
            if let [Member::Code(first), Member::Code(second)] = *pair {
                let (place, code) = self.code(first);
                let gap = place.offset as usize + code.code.len()..self.code(second).0.offset as usize;
                destination[gap].fill(self.description.padding);
            }
        }
    }

    /// Each item of some data, with its offset in the section.
    fn items(&self, data: &'a Data) -> impl Iterator<Item = (u64, &'a DataItem)> {
        data.items.iter().scan(self.places[data.symbol].offset, |end, item| {
            let start = *end;
            *end += item.size();
            Some((start, item))
        })
    }

    /// Visits each field of a section that a linker must fill in.
    #[inline]
    pub fn for_each_field(&self, section: SectionId, mut visit: impl FnMut(Field)) {
        if let Some(table) = self.table(section) {
            table.fields.iter().copied().for_each(&mut visit);
        }
        for &member in &self.sections[section].members {
            let (function, part) = match member {
                Member::Code(function) => (function, Part::Code),
                Member::Literals(function) => (function, Part::Literals),
                Member::Data(data) => {
                    for (start, item) in self.items(&self.module.data[data]) {
                        if let DataItem::Address { symbol, offset: addend, size } = *item {
                            let kind = self.conventions.address_field(size);
                            visit(Field { offset: start, kind, anchor: Anchor::Symbol(symbol), addend });
                        }
                    }
                    continue;
                }
            };
            let (start, code) = self.code(function);
            let place_of = |part| if part == Part::Code { start } else { self.literals[function] };
            let base = place_of(part).offset;
            for relocation in code.relocations.iter().filter(|relocation| relocation.part == part) {
                let (anchor, addend) = match relocation.referent {
                    Referent::Symbol(symbol) => (Anchor::Symbol(symbol), relocation.addend),
                    Referent::Own(part) => {
                        let place = place_of(part);
                        (Anchor::Section(place.section), relocation.addend + place.offset as i64)
                    }
                };
                let kind = self.conventions.field(relocation.kind);
                visit(Field { offset: base + u64::from(relocation.offset), kind, anchor, addend });
            }
        }
    }

    /// Where an anchor is. An undefined symbol is in no section.
    #[inline]
    pub fn place(&self, anchor: Anchor) -> Place {
        match anchor {
            Anchor::Symbol(symbol) => self.places[symbol],
            Anchor::Section(section) => Place { section, offset: 0 },
        }
    }
}
