//! Writes DWARF 5, in the same way for every target, for objects and for assembly text.
//!
//! The result is a few sections whose addresses are still symbolic. Each refers to one function or one piece of data, so
//! that a linker can move or drop those one by one.

mod functions;
mod globals;
mod instances;
mod nesting;
mod places;
mod text;
mod types;
mod unit;

pub(crate) use text::write_text;

use crate::ObjectError;
use crate::dwarf::{ADDRESS_SIZE, Draft, address_ranges};
use crate::layout::{Anchor, Field, Layout, Table};
use crate::sections::Section;
use gimli::write::{Address, Dwarf, RelocationTarget, Sections, Writer};
use gimli::{Encoding, Format, SectionId};
use tinsmith_graph::Groups;
use tinsmith_ir::debug::{Scope, Unit, VariableId, VariableKind};
use tinsmith_ir::{FunctionId, Id, IdVec, Module, Symbol};
use tinsmith_machine::debug::{DebugCode, Mark};
use unit::UnitWriter;

const ENCODING: Encoding = Encoding { format: Format::Dwarf32, version: 5, address_size: ADDRESS_SIZE };

/// What an address is relative to.
#[derive(Clone, Copy)]
enum Base {
    Function(FunctionId),
    /// A function's label with this number.
    Label(FunctionId, u32),
    Symbol(Symbol),
}

/// A function that has code and debug information.
#[derive(Clone, Copy)]
struct Compiled<'a> {
    id: FunctionId,
    code: &'a DebugCode,
}

/// Makes `gimli`'s addresses, whose symbols are positions in a table of bases.
struct Addresses {
    bases: Vec<Base>,
    /// Whether the points of functions are labels, whose distances only the assembler knows.
    has_labels: bool,
}

impl Addresses {
    fn relative_to(&mut self, base: Base, addend: i64) -> Address {
        self.bases.push(base);
        Address::Symbol { symbol: self.bases.len() - 1, addend }
    }

    fn of(&mut self, function: Compiled<'_>, mark: Mark) -> Address {
        match self.offset(function, mark) {
            Some(offset) => self.relative_to(Base::Function(function.id), offset as i64),
            None => {
                let label = Base::Label(function.id, function.code.points[mark.point as usize]);
                self.relative_to(label, mark.is_inside.into())
            }
        }
    }

    /// The bytes from the start of a function to a mark, if they are known.
    fn offset(&self, function: Compiled<'_>, mark: Mark) -> Option<u64> {
        (!self.has_labels).then(|| u64::from(function.code.points[mark.point as usize]) + u64::from(mark.is_inside))
    }
}

/// What all units share.
struct Program<'a> {
    module: &'a Module,
    /// The variables of each scope, in the order in which they are described.
    variables: Groups<Scope, VariableId>,
    /// The globals outside all scopes that each symbol holds.
    globals: Groups<Symbol, VariableId>,
    /// The smallest size of an instruction.
    instruction_unit: u8,
}

/// The sections, each after those that it refers to.
struct Written {
    sections: Vec<(SectionId, Draft)>,
    bases: Vec<Base>,
}

fn write<'a>(
    module: &Module,
    functions: impl Iterator<Item = Option<&'a DebugCode>>,
    instruction_unit: u8,
    has_labels: bool,
) -> gimli::write::Result<Written> {
    let info = &module.declarations.debug;
    let mut by_unit: IdVec<Unit, (Vec<Compiled<'_>>, Vec<VariableId>)> =
        IdVec::filled(info.units().len(), Default::default());
    for (code, id) in functions.zip(module.functions.ids()) {
        code.into_iter().for_each(|code| by_unit[info.scopes()[code.scope].unit].0.push(Compiled { id, code }));
    }
    let (mut scoped, mut globals) = (Vec::new(), Vec::new());
    for (id, variable, unit) in info.variables() {
        match variable.scope {
            Some(scope) => scoped.push((scope, id)),
            None => by_unit[unit].1.push(id),
        }
        if let (VariableKind::Global(symbol), None) = (variable.kind, variable.scope) {
            globals.push((symbol, id));
        }
    }
    let mut program = Program { module, variables: Groups::default(), globals: Groups::default(), instruction_unit };
    program.globals.rebuild(module.declarations.symbols.len(), &globals);
    program.variables.rebuild(info.scopes().len(), &scoped);

    let (mut dwarf, mut addresses) = (Dwarf::new(), Addresses { bases: Vec::new(), has_labels });
    let mut extents = Vec::new();
    for (id, (functions, globals)) in by_unit.entries() {
        let mut writer = UnitWriter::new(&program, id, &mut addresses);
        globals.iter().for_each(|&global| writer.global(global));
        writer.functions(functions);
        dwarf.units.add(writer.finish(id.index() == 0));
        let extent = |&function| (addresses.of(function, Mark::at(0)), addresses.offset(function, function.code.end()));
        extents.push(functions.iter().map(extent).filter_map(|(start, size)| Some((start, size?))).collect::<Vec<_>>());
    }
    let mut drafts = Sections::new(Draft::new());
    dwarf.write(&mut drafts)?;
    let (mut ranges, mut unit_start) = (Draft::new(), 0);
    for extents in extents {
        if !extents.is_empty() {
            address_ranges(&mut ranges, unit_start, &extents)?;
        }
        let length =
            drafts.debug_info.0.bytes.slice()[unit_start..].first_chunk().expect("a unit starts with its length");
        unit_start += length.len() + u32::from_le_bytes(*length) as usize;
    }
    let mut sections = Vec::new();
    drafts.for_each_mut(|id, draft| {
        sections.push((id, std::mem::replace(draft, Draft::new())));
        gimli::write::Result::Ok(())
    })?;
    sections.push((SectionId::DebugAranges, ranges));
    sections.retain(|(_, draft)| draft.len() > 0);
    Ok(Written { sections, bases: addresses.bases })
}

/// Adds the debug sections to an object's layout.
pub(crate) fn add_sections(layout: &mut Layout<'_>) -> Result<(), ObjectError> {
    let functions = layout.module.functions.ids().map(|id| layout.code(id).1.debug.as_deref());
    let Written { sections, bases } = write(layout.module, functions, layout.conventions.instruction_unit, false)?;
    let mut added = Vec::new();
    for (id, mut draft) in sections {
        let field = |relocation: &gimli::write::Relocation| {
            let (anchor, offset) = match relocation.target {
                RelocationTarget::Section(wanted) => (Anchor::Section(crate::dwarf::find(&added, wanted)), 0),
                // By way of its section, since another definition may take the place of its symbol.
                RelocationTarget::Symbol(index) => match bases[index] {
                    Base::Function(function) | Base::Label(function, _) => {
                        let place = layout.code(function).0;
                        (Anchor::Section(place.section), place.offset as i64)
                    }
                    Base::Symbol(symbol) => (Anchor::Symbol(symbol), 0),
                },
            };
            let kind = layout.conventions.address_field(relocation.size);
            Field { offset: relocation.offset as u64, kind, anchor, addend: relocation.addend + offset }
        };
        let table = Table { fields: draft.relocations.iter().map(field).collect(), bytes: draft.bytes.take() };
        added.push((id, layout.add_table(Section::new(id.name().into(), ""), 1, table)));
    }
    Ok(())
}
