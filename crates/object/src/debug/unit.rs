//! Writes one unit: its own entry, its line table, its globals, and the attributes that many entries have.

use super::{Addresses, Base, Compiled, ENCODING, Program};
use crate::dwarf::file_name;
use gimli::write::{self, Address, AttributeValue, Expression, LineProgram, LineString, Range, RangeList, UnitEntryId};
use gimli::{DwAt, LineEncoding};
use rustc_hash::FxHashMap;
use tinsmith_ir::debug::{Info, Scope, TypeId, Unit, VariableId, VariableKind};
use tinsmith_ir::{FileId, SourceLocation, Symbol};
use tinsmith_machine::debug::Mark;

const PRODUCER: &str = concat!("Tinsmith ", env!("CARGO_PKG_VERSION"));

pub struct UnitWriter<'a> {
    pub program: &'a Program<'a>,
    pub info: &'a Info,
    pub addresses: &'a mut Addresses,
    pub unit: write::Unit,
    files: FxHashMap<FileId, write::FileId>,
    /// The entries of types, and the types whose entries are still empty.
    pub types: FxHashMap<TypeId, UnitEntryId>,
    pub due_types: Vec<TypeId>,
    /// The entry of each variable, or `None` if it has several, for the arrays that it bounds.
    pub variables: FxHashMap<VariableId, Option<UnitEntryId>>,
    /// The abstract entry of each function that is inlined.
    pub abstract_functions: FxHashMap<Scope, UnitEntryId>,
}

/// A name as DWARF can hold it.
pub fn string(name: &str) -> AttributeValue {
    AttributeValue::String(if name.contains('\0') { name.replace('\0', "\u{fffd}") } else { name.into() }.into_bytes())
}

impl<'a> UnitWriter<'a> {
    pub fn new(program: &'a Program<'a>, id: Unit, addresses: &'a mut Addresses) -> Self {
        let declarations = &program.module.declarations;
        let data = &declarations.debug.units()[id];
        let directory = std::env::current_dir().unwrap_or_default().into_os_string().into_encoded_bytes();
        let name = file_name(&declarations.files[data.file]).into_bytes();
        let encoding = LineEncoding { minimum_instruction_length: program.instruction_unit, ..LineEncoding::default() };
        let (working, main) = (LineString::String(directory.clone()), LineString::String(name.clone()));
        let mut unit = write::Unit::new(ENCODING, LineProgram::new(ENCODING, encoding, working, None, main, None));
        let root = unit.get_mut(unit.root());
        let producer =
            if data.producer.is_empty() { PRODUCER.into() } else { format!("{} ({PRODUCER})", data.producer) };
        root.set(gimli::DW_AT_producer, string(&producer));
        root.set(gimli::DW_AT_language, AttributeValue::Data2(data.language.0));
        root.set(gimli::DW_AT_name, AttributeValue::String(name));
        root.set(gimli::DW_AT_comp_dir, AttributeValue::String(directory));
        let (files, types, due_types, variables, abstract_functions) = Default::default();
        let info = &declarations.debug;
        Self { program, info, addresses, unit, files, types, due_types, variables, abstract_functions }
    }

    /// The first unit also has the types that no variable uses.
    pub fn finish(mut self, is_first: bool) -> write::Unit {
        self.info.types().ids().filter(|_| is_first).for_each(|ty| _ = self.type_entry(ty));
        while let Some(ty) = self.due_types.pop() {
            self.define_type(ty);
        }
        self.unit
    }

    #[inline]
    pub fn set(&mut self, entry: UnitEntryId, name: DwAt, value: AttributeValue) {
        self.unit.get_mut(entry).set(name, value);
    }

    pub fn set_name(&mut self, entry: UnitEntryId, name: &str) {
        if !name.is_empty() {
            self.set(entry, gimli::DW_AT_name, string(name));
        }
    }

    pub fn set_declaration(&mut self, entry: UnitEntryId, at: Option<SourceLocation>) {
        if let Some(at) = at {
            self.set_place(entry, at, [gimli::DW_AT_decl_file, gimli::DW_AT_decl_line, gimli::DW_AT_decl_column]);
        }
    }

    pub fn set_place(&mut self, entry: UnitEntryId, at: SourceLocation, [file, line, column]: [DwAt; 3]) {
        let index = self.file(at.file);
        self.set(entry, file, AttributeValue::FileIndex(Some(index)));
        self.set(entry, line, AttributeValue::Udata(at.line.into()));
        if at.column != 0 {
            self.set(entry, column, AttributeValue::Udata(at.column.into()));
        }
    }

    /// Says which stretches of a function, each from one point to another, belong to an entry.
    pub fn set_extent(&mut self, entry: UnitEntryId, function: Compiled<'_>, stretches: &[(u32, u32)]) {
        let addresses = &mut *self.addresses;
        if let [(start, end)] = *stretches {
            let (start, end) = (Mark::at(start), Mark::at(end));
            let size =
                addresses.offset(function, end).zip(addresses.offset(function, start)).map(|(end, start)| end - start);
            let high = size.map_or_else(|| AttributeValue::Address(addresses.of(function, end)), AttributeValue::Udata);
            let low = AttributeValue::Address(addresses.of(function, start));
            self.set(entry, gimli::DW_AT_low_pc, low);
            return self.set(entry, gimli::DW_AT_high_pc, high);
        }
        let base = (!addresses.has_labels).then(|| Range::BaseAddress { address: addresses.of(function, Mark::at(0)) });
        let range = |&(start, end): &(u32, u32)| {
            let (start, end) = (Mark::at(start), Mark::at(end));
            match addresses.offset(function, start).zip(addresses.offset(function, end)) {
                Some((begin, end)) => Range::OffsetPair { begin, end },
                None => Range::StartEnd { begin: addresses.of(function, start), end: addresses.of(function, end) },
            }
        };
        let list = self.unit.ranges.add(RangeList(base.into_iter().chain(stretches.iter().map(range)).collect()));
        self.set(entry, gimli::DW_AT_ranges, AttributeValue::RangeListRef(list));
    }

    /// Says that the unit is made of these functions, and adds their lines.
    pub fn cover(&mut self, functions: &[Compiled<'_>]) {
        let mut ranges = Vec::with_capacity(functions.len());
        for &function in functions {
            let (begin, end) = (self.addresses.of(function, Mark::at(0)), function.code.end());
            ranges.push(match self.addresses.offset(function, end) {
                Some(length) => Range::StartLength { begin, length },
                None => Range::StartEnd { begin, end: self.addresses.of(function, end) },
            });
            self.lines(function, begin);
        }
        if !ranges.is_empty() {
            let (root, list) = (self.unit.root(), self.unit.ranges.add(RangeList(ranges)));
            self.set(root, gimli::DW_AT_low_pc, AttributeValue::Address(Address::Constant(0)));
            self.set(root, gimli::DW_AT_ranges, AttributeValue::RangeListRef(list));
        }
    }

    fn lines(&mut self, function: Compiled<'_>, start: Address) {
        self.unit.line_program.begin_sequence(Some(start));
        let mut latest: Option<SourceLocation> = None;
        for row in &function.code.rows {
            if latest == Some(row.at) && !row.is_prologue_end {
                continue;
            }
            if latest.replace(row.at).is_none_or(|latest| latest.file != row.at.file) {
                self.unit.line_program.row().file = self.file(row.at.file);
            }
            let offset = self.advance(function, Mark::at(row.point));
            let next = self.unit.line_program.row();
            (next.address_offset, next.prologue_end) = (offset, row.is_prologue_end);
            (next.line, next.column) = (row.at.line.into(), row.at.column.into());
            self.unit.line_program.generate_row();
        }
        let end = self.advance(function, function.code.end());
        self.unit.line_program.end_sequence(end);
    }

    /// The distance of a mark from the latest address in the line table, which is the mark's own if it is a label.
    #[inline]
    fn advance(&mut self, function: Compiled<'_>, mark: Mark) -> u64 {
        self.addresses.offset(function, mark).unwrap_or_else(|| {
            self.unit.line_program.set_address(self.addresses.of(function, mark));
            0
        })
    }

    fn file(&mut self, id: FileId) -> write::FileId {
        let (lines, path) = (&mut self.unit.line_program, &self.program.module.declarations.files[id]);
        let add = || lines.add_file(LineString::String(file_name(path).into()), lines.default_directory(), None);
        *self.files.entry(id).or_insert_with(add)
    }

    pub fn global(&mut self, id: VariableId) {
        self.variable(self.unit.root(), id);
    }

    /// Adds a variable's entry. Only that of a global says where it is.
    pub fn variable(&mut self, parent: UnitEntryId, id: VariableId) -> UnitEntryId {
        let variable = self.info.variable(id);
        let is_parameter = variable.kind == VariableKind::Parameter;
        let entry =
            self.unit.add(parent, if is_parameter { gimli::DW_TAG_formal_parameter } else { gimli::DW_TAG_variable });
        self.variables.entry(id).and_modify(|known| *known = None).or_insert(Some(entry));
        self.set_name(entry, &variable.name);
        self.set_type(entry, Some(variable.ty));
        self.set_declaration(entry, variable.at);
        if let VariableKind::Global(symbol) = variable.kind {
            self.place_global(entry, symbol, &variable.name);
        }
        entry
    }

    /// Adds one more entry for a variable that is declared elsewhere, with no place yet.
    pub fn artificial_variable(&mut self, parent: UnitEntryId, id: VariableId) -> UnitEntryId {
        let (entry, variable) = (self.unit.add(parent, gimli::DW_TAG_variable), self.info.variable(id));
        self.set_name(entry, &variable.name);
        self.set_type(entry, Some(variable.ty));
        self.set(entry, gimli::DW_AT_artificial, AttributeValue::FlagPresent);
        entry
    }

    /// AArch64's assembler has no relocation for thread-local data here, so the debugger is left to look up its symbol.
    fn place_global(&mut self, entry: UnitEntryId, symbol: Symbol, name: &str) {
        let data = &self.program.module.declarations.symbols[symbol];
        if data.is_defined() && (data.is_shared() || data.thread_local) {
            self.set(entry, gimli::DW_AT_external, AttributeValue::FlagPresent);
        }
        if data.thread_local && data.name() != name {
            self.set(entry, gimli::DW_AT_linkage_name, string(data.name()));
        } else if data.is_defined() && !data.thread_local {
            let mut expression = Expression::new();
            expression.op_addr(self.addresses.relative_to(Base::Symbol(symbol), 0));
            self.set(entry, gimli::DW_AT_location, AttributeValue::Exprloc(expression));
        }
    }
}
