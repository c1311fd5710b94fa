//! The unwind table and the line table, with the same meaning as those that GNU as makes of `.cfi_*` and `.loc`.

use crate::layout::{Anchor, Field, Layout, Place, Table};
use crate::sections::{Section, SectionId};
use gimli::write::{
    Address, AttributeValue, CallFrameInstruction, CommonInformationEntry, DwarfUnit, EhFrame, EndianVec,
    FrameDescriptionEntry, FrameTable, LineProgram, LineString, Range, RangeList, RelocateWriter, Relocation,
    RelocationTarget, Result, Sections, Writer,
};
use gimli::{Encoding, Format, LineEncoding, LittleEndian, Register};
use tinsmith_ir::{FileId, Id, IdVec};
use tinsmith_machine::output::{RelocationKind, Unwind};

pub(crate) const ADDRESS_SIZE: u8 = 8;
const UNWIND_ENCODING: Encoding = Encoding { format: Format::Dwarf32, version: 1, address_size: ADDRESS_SIZE };
/// Version 3 is the latest line table that Hare's backtraces read.
const LINE_ENCODING: Encoding = Encoding { version: 3, ..UNWIND_ENCODING };

/// A section that `gimli` is writing. Its symbols are our sections.
#[derive(Clone)]
pub(crate) struct Draft {
    pub bytes: EndianVec<LittleEndian>,
    pub relocations: Vec<Relocation>,
}

impl RelocateWriter for Draft {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}

impl Draft {
    pub fn new() -> Self {
        Self { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() }
    }

    /// `earlier` holds the sections that this one may refer to.
    fn finish(&mut self, layout: &Layout, earlier: &[(gimli::SectionId, SectionId)]) -> Table {
        let field = |relocation: &Relocation| {
            let section = match relocation.target {
                RelocationTarget::Symbol(index) => SectionId::new(index),
                RelocationTarget::Section(wanted) => find(earlier, wanted),
            };
            let kind = match relocation.eh_pe {
                Some(_) => layout.conventions.field(RelocationKind::Relative32),
                None => layout.conventions.address_field(relocation.size),
            };
            Field {
                offset: relocation.offset as u64,
                kind,
                anchor: Anchor::Section(section),
                addend: relocation.addend,
            }
        };
        Table { bytes: self.bytes.take(), fields: self.relocations.iter().map(field).collect() }
    }
}

pub(crate) fn find(earlier: &[(gimli::SectionId, SectionId)], wanted: gimli::SectionId) -> SectionId {
    earlier.iter().find(|(id, _)| *id == wanted).expect("gimli lists a section before its users").1
}

fn address(place: Place) -> Address {
    Address::Symbol { symbol: place.section.index(), addend: place.offset as i64 }
}

fn frame_instruction(change: Unwind) -> CallFrameInstruction {
    match change {
        Unwind::FrameAddress { register, offset } => CallFrameInstruction::Cfa(Register(register.into()), offset),
        Unwind::Saved { register, offset } => CallFrameInstruction::Offset(Register(register.into()), offset),
        Unwind::Restored { register } => CallFrameInstruction::Restore(Register(register.into())),
        Unwind::Remember => CallFrameInstruction::RememberState,
        Unwind::Recall => CallFrameInstruction::RestoreState,
    }
}

/// The contents of `.eh_frame`.
pub(crate) fn unwind_table(layout: &Layout) -> Result<Table> {
    let return_address = Register(layout.description.return_address.into());
    let (code_unit, data_unit) = (layout.conventions.instruction_unit, -(ADDRESS_SIZE as i8));
    let mut common = CommonInformationEntry::new(UNWIND_ENCODING, code_unit, data_unit, return_address);
    common.fde_address_encoding = gimli::DW_EH_PE_pcrel | gimli::DW_EH_PE_sdata4;
    for &change in layout.description.unwind_at_entry {
        common.add_instruction(frame_instruction(change));
    }
    let mut frames = FrameTable::default();
    let common = frames.add_cie(common);
    for (place, code) in layout.module.functions.ids().map(|function| layout.code(function)) {
        let mut entry = FrameDescriptionEntry::new(address(place), code.code.len() as u32);
        for &(offset, change) in &code.unwind {
            entry.add_instruction(offset, frame_instruction(change));
        }
        frames.add_fde(common, entry);
    }
    let mut draft = EhFrame(Draft::new());
    frames.write_eh_frame(&mut draft)?;
    Ok(draft.0.finish(layout, &[]))
}

/// A path as a line table can hold it: not empty, and with no zero byte.
pub(crate) fn file_name(path: &str) -> String {
    if path.is_empty() { "<unknown>".into() } else { path.replace('\0', "\u{fffd}") }
}

/// Adds the line table, if any function has lines, with the unit and the address ranges that lead a reader to it.
pub(crate) fn add_line_table(layout: &mut Layout) -> Result<()> {
    let has_lines = |&section: &SectionId| layout.functions_in(section).any(|(_, code)| !code.lines.is_empty());
    let covered: Vec<SectionId> = layout.sections.ids().filter(has_lines).collect();
    if covered.is_empty() {
        return Ok(());
    }
    let ranges: Vec<(Address, u64)> =
        covered.iter().map(|&section| (address(Place { section, offset: 0 }), layout.extents[section].size)).collect();
    let directory = std::env::current_dir().unwrap_or_default().into_os_string().into_encoded_bytes();
    let name = file_name(&layout.module.declarations.files[FileId(0)]).into_bytes();

    let mut dwarf = DwarfUnit::new(LINE_ENCODING);
    dwarf.unit.line_program = line_program(layout, &covered, &directory, &name);
    let list = ranges.iter().map(|&(begin, length)| Range::StartLength { begin, length }).collect();
    let list = dwarf.unit.ranges.add(RangeList(list));
    let root = dwarf.unit.get_mut(dwarf.unit.root());
    root.set(gimli::DW_AT_low_pc, AttributeValue::Address(Address::Constant(0)));
    root.set(gimli::DW_AT_ranges, AttributeValue::RangeListRef(list));
    root.set(gimli::DW_AT_name, AttributeValue::String(name));
    root.set(gimli::DW_AT_comp_dir, AttributeValue::String(directory));
    root.set(gimli::DW_AT_producer, AttributeValue::String(concat!("Tinsmith ", env!("CARGO_PKG_VERSION")).into()));
    root.set(gimli::DW_AT_language, AttributeValue::Language(gimli::DW_LANG_Mips_Assembler));
    let mut drafts = Sections::new(Draft::new());
    dwarf.write(&mut drafts)?;

    let mut added = Vec::new();
    let mut add = |id: gimli::SectionId, draft: &mut Draft| {
        if draft.len() > 0 {
            let table = draft.finish(layout, &added);
            added.push((id, layout.add_table(Section::new(id.name().into(), ""), 1, table)));
        }
        Ok(())
    };
    drafts.for_each_mut(&mut add)?;
    let mut draft = Draft::new();
    address_ranges(&mut draft, 0, &ranges)?;
    add(gimli::SectionId::DebugAranges, &mut draft)
}

fn line_program(layout: &Layout, covered: &[SectionId], directory: &[u8], name: &[u8]) -> LineProgram {
    let minimum_instruction_length = layout.conventions.instruction_unit;
    let encoding = LineEncoding { minimum_instruction_length, ..LineEncoding::default() };
    let (directory, name) = (LineString::String(directory.into()), LineString::String(name.into()));
    let mut program = LineProgram::new(LINE_ENCODING, encoding, directory, None, name, None);
    let directory = program.default_directory();
    let add_file = |path: &String| program.add_file(LineString::String(file_name(path).into()), directory, None);
    let files: IdVec<FileId, _> = layout.module.declarations.files.iter().map(add_file).collect();
    let functions = covered.iter().flat_map(|&section| layout.functions_in(section));
    for (place, code) in functions.filter(|(_, code)| !code.lines.is_empty()) {
        program.begin_sequence(Some(address(place)));
        for &(offset, location) in &code.lines {
            let row = program.row();
            (row.address_offset, row.file) = (offset.into(), files[location.file]);
            (row.line, row.column) = (location.line.into(), location.column.into());
            program.generate_row();
            // Hare's backtraces see a row only if it is a `DW_LNS_copy`, as a repeated one is.
            program.generate_row();
        }
        program.end_sequence(code.code.len() as u64);
    }
    program
}

/// Appends the ranges of the unit at an offset to `.debug_aranges`, which `gimli` has no writer for.
pub(crate) fn address_ranges(draft: &mut Draft, unit: usize, ranges: &[(Address, u64)]) -> Result<()> {
    const VERSION: u16 = 2;
    let length = draft.write_initial_length(Format::Dwarf32)?;
    let start = draft.len();
    draft.write_u16(VERSION)?;
    draft.write_offset(unit, gimli::SectionId::DebugInfo, 4)?;
    // No segment selector, and padding up to the size of an entry.
    draft.write(&[ADDRESS_SIZE, 0, 0, 0, 0, 0])?;
    for &(begin, length) in ranges.iter().chain(&[(Address::Constant(0), 0)]) {
        draft.write_address(begin, ADDRESS_SIZE)?;
        draft.write_u64(length)?;
    }
    draft.write_initial_length_at(length, (draft.len() - start) as u64, Format::Dwarf32)
}
