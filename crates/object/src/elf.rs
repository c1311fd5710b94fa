//! Writes a relocatable ELF object, front to back in one buffer.
//!
//! The file holds the header, each section followed by its relocations, the symbol and string tables, and the section
//! headers. The layout's sections come first among the headers, and each has a section symbol with the same index.

use crate::layout::{Anchor, Field, Layout, Place, Table};
use crate::sections::{STACK_NOTE, Section, SectionId, SectionKind, check_name};
use crate::targets::Sequel;
use crate::{ObjectError, debug, dwarf};
use object::write::elf::{Encoder, FileHeader, FileHeaderLayout, Rel, SectionHeader, Sym};
use object::{LittleEndian, elf};
use tinsmith_ir::{Definition, IdVec, Linkage, Module, Symbol, SymbolData};
use tinsmith_machine::output::{Description, MachineCode};

/// The alignment of everything in the file. A section's own alignment is for its address only.
const FILE_ALIGNMENT: usize = 8;

/// The bytes of an object file. `functions` is parallel to `module.functions`, whose bodies are not read.
pub fn write_elf(
    module: &Module,
    description: &Description,
    functions: &[MachineCode],
) -> Result<Vec<u8>, ObjectError> {
    let mut layout = Layout::new(module, description, functions)?;
    layout.add_unwind_table()?;
    if module.declarations.debug.is_wanted {
        debug::add_sections(&mut layout)?;
    } else {
        dwarf::add_line_table(&mut layout)?;
    }
    if !layout.sections.iter().any(|section| section.name == STACK_NOTE) {
        layout.add_table(Section::new(STACK_NOTE.into(), ""), 1, Table::default());
    }
    Writer::new(&layout).write()
}

/// Whether a symbol is defined here and no other module can see it or take its place.
fn is_private(symbol: &SymbolData) -> bool {
    symbol.is_defined() && symbol.linkage == Linkage::Local
}

/// A string table. Names are seldom the same, so none is shared.
struct Strings(Vec<u8>);

impl Strings {
    fn add(&mut self, prefix: &str, name: &str) -> u32 {
        let offset = self.0.len() as u32;
        self.0.extend_from_slice(prefix.as_bytes());
        self.0.extend_from_slice(name.as_bytes());
        self.0.push(0);
        offset
    }
}

struct Writer<'a> {
    layout: &'a Layout<'a>,
    encoder: Encoder<LittleEndian>,
    file: Vec<u8>,
    /// The sections that are in the file, which leaves out common data.
    sections: Vec<SectionId>,
    section_indices: IdVec<SectionId, u32>,
    /// The symbols that are in the table, the private ones first.
    symbols: Vec<Symbol>,
    symbol_indices: IdVec<Symbol, u32>,
    first_global: u32,
    /// The fields whose second relocation refers to a label on them. Those labels follow the section symbols.
    labels: Vec<Place>,
    next_label: u32,
    /// The symbols that tell code from data, which follow the labels.
    markers: Vec<(&'static str, Place)>,
    /// Starts with the null header.
    headers: Vec<SectionHeader>,
    section_names: Strings,
}

impl<'a> Writer<'a> {
    fn new(layout: &'a Layout<'a>) -> Self {
        let in_file = |&section: &SectionId| layout.sections[section].kind != SectionKind::Common;
        let sections: Vec<SectionId> = layout.sections.ids().filter(in_file).collect();
        let mut section_indices = IdVec::filled(layout.sections.len(), 0);
        (1..).zip(&sections).for_each(|(index, &section)| section_indices[section] = index);

        let declared = &layout.module.declarations.symbols;
        let is_listed =
            |symbol: &SymbolData| symbol.is_shared() || symbol.is_defined() && !symbol.name().starts_with(".L");
        let mut listed: IdVec<Symbol, bool> = declared.iter().map(is_listed).collect();
        let (mut field_count, mut labels) = (0, Vec::new());
        for &section in &sections {
            layout.for_each_field(section, |field| {
                field_count += 1;
                if field.kind.sequel().is_some_and(|sequel| sequel.is_by_label) {
                    labels.push(Place { section, offset: field.offset });
                    field_count += 2;
                }
                if let Anchor::Symbol(symbol) = field.anchor {
                    listed[symbol] |= field.kind.route.needs_symbol() || !declared[symbol].is_defined();
                }
            });
        }
        let listed = || declared.ids().filter(|&symbol| listed[symbol]);
        let mut symbols: Vec<Symbol> = listed().filter(|&symbol| is_private(&declared[symbol])).collect();
        let next_label = sections.len() as u32 + 1;
        let markers = layout.markers();
        let first_symbol = next_label + (labels.len() + markers.len()) as u32;
        let first_global = first_symbol + symbols.len() as u32;
        symbols.extend(listed().filter(|&symbol| !is_private(&declared[symbol])));
        let mut symbol_indices = IdVec::filled(declared.len(), 0);
        (first_symbol..).zip(&symbols).for_each(|(index, &symbol)| symbol_indices[symbol] = index);

        /// More than a symbol, a relocation or a section usually takes, with its name.
        const ENTRY_SIZE: usize = 256;
        let stored = sections.iter().filter(|&&section| layout.sections[section].kind.is_stored());
        let contents: usize = stored.map(|&section| layout.extents[section].size as usize).sum();
        let encoder = Encoder::new(LittleEndian, true, layout.conventions.machine);
        let tables = field_count * encoder.rel_size(true) as usize + (symbols.len() + sections.len() + 2) * ENTRY_SIZE;
        let mut file = Vec::with_capacity(contents + tables);
        file.resize(encoder.file_header_size() as usize, 0);
        let headers = vec![SectionHeader::default(); sections.len() + 1];
        let section_names = Strings(vec![0]);
        Self {
            layout,
            encoder,
            file,
            sections,
            section_indices,
            symbols,
            symbol_indices,
            first_global,
            labels,
            next_label,
            markers,
            headers,
            section_names,
        }
    }

    fn write(mut self) -> Result<Vec<u8>, ObjectError> {
        let symbol_table = self.headers.len() as u32;
        self.write_symbols()?;
        for index in 0..self.sections.len() {
            self.write_section(self.sections[index], symbol_table);
        }
        let shstrtab_index = self.headers.len() as u32;
        let sh_name = self.section_names.add("", ".shstrtab");
        let names = std::mem::take(&mut self.section_names.0);
        self.write_table(SectionHeader { sh_name, ..self.encoder.strtab_section_header() }, &names);

        let (e_shoff, section_num) = (self.align(), self.headers.len() as u32);
        let positions = FileHeaderLayout { e_shoff, section_num, shstrtab_index, ..FileHeaderLayout::default() };
        self.encoder.null_section_header(&mut self.file, &positions);
        for header in &self.headers[1..] {
            self.encoder.section_header(&mut self.file, header);
        }
        let is_gnu = self.headers.iter().any(|header| header.sh_flags.contains(elf::SHF_GNU_RETAIN));
        let header = FileHeader {
            os_abi: if is_gnu { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE },
            e_type: elf::ET_REL,
            e_machine: self.layout.conventions.machine,
            e_flags: self.layout.conventions.file_flags,
            ..FileHeader::default()
        };
        self.encoder.file_header(&mut &mut self.file[..], &header, &positions).expect("there are no segments");
        Ok(self.file)
    }

    /// Pads the file, and returns its size.
    fn align(&mut self) -> u64 {
        self.file.resize(self.file.len().next_multiple_of(FILE_ALIGNMENT), 0);
        self.file.len() as u64
    }

    /// Adds the header of a section that runs from `start` to the end of the file.
    fn end_table(&mut self, header: SectionHeader, start: u64) {
        self.headers.push(SectionHeader { sh_offset: start, sh_size: self.file.len() as u64 - start, ..header });
    }

    fn write_table(&mut self, header: SectionHeader, bytes: &[u8]) {
        let start = self.align();
        self.file.extend_from_slice(bytes);
        self.end_table(header, start);
    }

    fn write_section(&mut self, id: SectionId, symbol_table: u32) {
        let (section, extent, index) = (&self.layout.sections[id], self.layout.extents[id], self.section_indices[id]);
        let start = self.align();
        let holds_pointers = matches!(
            section.kind,
            SectionKind::EarlyConstructors | SectionKind::Constructors | SectionKind::Destructors
        );
        self.headers[index as usize] = SectionHeader {
            sh_name: self.section_names.add("", &section.name),
            sh_type: section.kind.types().0,
            sh_flags: section.flags,
            sh_offset: start,
            sh_size: extent.size,
            sh_addralign: extent.alignment,
            sh_entsize: if holds_pointers { self.encoder.address_size() } else { 0 },
            ..SectionHeader::default()
        };
        if !section.kind.is_stored() {
            return;
        }
        self.file.resize((start + extent.size) as usize, 0);
        self.layout.copy(id, &mut self.file[start as usize..]);

        let relocations = self.align();
        self.layout.for_each_field(id, |field| self.write_field(id, start, field));
        if self.file.len() as u64 > relocations {
            let (sh_name, usual) =
                (self.section_names.add(".rela", &section.name), self.encoder.relocation_section_header(true));
            self.end_table(SectionHeader { sh_name, sh_link: symbol_table, sh_info: index, ..usual }, relocations);
        }
    }

    /// Fills in a field of the section at `start` if its value is known, and otherwise appends a relocation.
    #[inline]
    fn write_field(&mut self, section: SectionId, start: u64, field: Field) {
        let named = match field.anchor {
            Anchor::Symbol(symbol) => Some(self.symbol_indices[symbol]),
            Anchor::Section(_) => None,
        };
        let sequel = field.kind.sequel();
        let (r_sym, r_addend) =
            match named.filter(|&index| index >= self.first_global || field.kind.route.needs_symbol()) {
                Some(index) => (index, field.addend),
                None => {
                    let place = self.layout.place(field.anchor);
                    let address = place.offset.wrapping_add_signed(field.addend);
                    if place.section == section
                        && sequel.is_none()
                        && field.kind.encoding.is_relative()
                        && field.kind.encoding.store(
                            &mut self.file[(start + field.offset) as usize..],
                            field.offset,
                            address,
                        )
                    {
                        return;
                    }
                    (self.section_indices[place.section], address as i64)
                }
            };
        let relocation = Rel { r_offset: field.offset, r_sym, r_type: field.kind.elf_type, r_addend };
        self.encoder.relocation(&mut self.file, true, &relocation);
        if let Some(Sequel { elf_type, is_by_label }) = sequel {
            let (r_sym, r_addend) = if is_by_label { (self.next_label, 0) } else { (r_sym, r_addend) };
            self.next_label += u32::from(is_by_label);
            let relocation = Rel { r_offset: field.offset + 4, r_sym, r_type: elf_type, r_addend };
            self.encoder.relocation(&mut self.file, true, &relocation);
        }
    }

    fn write_symbols(&mut self) -> Result<(), ObjectError> {
        let start = self.align();
        let mut names = Strings(vec![0]);
        // A section index that does not fit in a symbol goes to a table beside the symbols.
        let needs_wide_indices = self.sections.len() >= elf::SHN_LORESERVE.into();
        let mut wide_indices = vec![0; 4];
        let mut write = |file: &mut Vec<u8>, symbol: &Sym| {
            let wide_index = self.encoder.symbol(file, symbol);
            if needs_wide_indices {
                wide_indices.extend(wide_index.unwrap_or(0).to_le_bytes());
            }
        };
        self.encoder.null_symbol(&mut self.file);
        for index in 1..=self.sections.len() as u32 {
            write(&mut self.file, &Sym { section: Some(index), ..blank_symbol(elf::STB_LOCAL, elf::STT_SECTION) });
        }
        // Linkers leave out names that start like this.
        let st_name = if self.labels.is_empty() { 0 } else { names.add("", ".Lpair") };
        let markers = self.markers.iter().map(|(name, place)| (names.add("", name), place));
        for (st_name, label) in self.labels.iter().map(|label| (st_name, label)).chain(markers) {
            let (section, blank) =
                (Some(self.section_indices[label.section]), blank_symbol(elf::STB_LOCAL, elf::STT_NOTYPE));
            write(&mut self.file, &Sym { st_name, section, st_value: label.offset, ..blank });
        }
        for &symbol in &self.symbols {
            let name = self.layout.module.declarations.symbols[symbol].name();
            check_name(name)?;
            let entry = Sym { st_name: names.add("", name), ..self.describe(symbol) };
            write(&mut self.file, &entry);
        }

        let index = self.headers.len() as u32;
        let sh_name = self.section_names.add("", ".symtab");
        let header = SectionHeader { sh_name, ..self.encoder.symtab_section_header(index + 1, self.first_global) };
        self.end_table(header, start);
        let sh_name = self.section_names.add("", ".strtab");
        self.write_table(SectionHeader { sh_name, ..self.encoder.strtab_section_header() }, &names.0);
        if needs_wide_indices {
            let sh_name = self.section_names.add("", ".symtab_shndx");
            let header = SectionHeader { sh_name, ..self.encoder.symtab_shndx_section_header(index) };
            self.write_table(header, &wide_indices);
        }
        Ok(())
    }

    /// A symbol's entry, less its name.
    fn describe(&self, id: Symbol) -> Sym {
        let (module, place) = (self.layout.module, self.layout.places[id]);
        let symbol = &module.declarations.symbols[id];
        let shared = if symbol.linkage.is_weak() { elf::STB_WEAK } else { elf::STB_GLOBAL };
        let binding = if is_private(symbol) { elf::STB_LOCAL } else { shared };
        let is_hidden = symbol.is_defined() && symbol.linkage.is_hidden();
        let blank = |kind| Sym {
            st_other: if is_hidden { elf::STV_HIDDEN } else { elf::STV_DEFAULT }.into(),
            ..blank_symbol(binding, if symbol.thread_local { elf::STT_TLS } else { kind })
        };
        let defined = |kind, st_size| Sym {
            section: Some(self.section_indices[place.section]),
            st_value: place.offset,
            st_size,
            ..blank(kind)
        };
        match symbol.definition {
            Definition::Undefined => blank(elf::STT_NOTYPE),
            Definition::Function(function) => defined(elf::STT_FUNC, self.layout.code(function).1.code.len() as u64),
            Definition::Data(data) if self.layout.sections[place.section].kind == SectionKind::Common => {
                let (st_value, st_size) = (module.data[data].alignment.into(), module.data[data].size());
                Sym { st_shndx: elf::SHN_COMMON, st_value, st_size, ..blank(elf::STT_OBJECT) }
            }
            Definition::Data(data) => defined(elf::STT_OBJECT, module.data[data].size()),
        }
    }
}

fn blank_symbol(binding: elf::SymbolBind, kind: elf::SymbolType) -> Sym {
    let (st_info, st_other) = (elf::SymbolInfo::new(binding, kind), elf::SymbolOther::default());
    Sym { section: None, st_name: 0, st_info, st_other, st_shndx: elf::SHN_UNDEF, st_value: 0, st_size: 0 }
}
