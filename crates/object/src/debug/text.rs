//! Writes the debug sections as text for GNU as: their bytes, with a label wherever an address goes.

use super::{Base, Written, write};
use crate::ObjectError;
use crate::assembly::Writer;
use crate::sections::Section;
use crate::targets::conventions;
use gimli::write::RelocationTarget;
use tinsmith_machine::output::{AssemblyCode, Description};

pub(crate) fn write_text(
    writer: &mut Writer<'_>,
    description: &Description,
    functions: &[AssemblyCode],
) -> Result<(), ObjectError> {
    let (module, prefix) = (writer.module, writer.names.label_prefix());
    let (codes, unit) =
        (functions.iter().map(|it| it.debug.as_deref()), conventions(description.architecture).instruction_unit);
    let Written { sections, bases } = write(module, codes, unit, true)?;
    for (id, mut draft) in sections {
        writer.section(&Section::new(id.name().into(), ""));
        writer.put(prefix).put(id.name()).put(":\n");
        draft.relocations.sort_by_key(|relocation| relocation.offset);
        let (bytes, mut done) = (draft.bytes.slice(), 0);
        for relocation in &draft.relocations {
            writer.bytes(&bytes[done..relocation.offset]);
            writer.put(if relocation.size == 4 { "\t.4byte " } else { "\t.8byte " });
            match relocation.target {
                RelocationTarget::Section(section) => writer.put(prefix).put(section.name()),
                RelocationTarget::Symbol(index) => match bases[index] {
                    Base::Function(function) => writer.symbol(module.functions[function].symbol),
                    Base::Label(function, label) => {
                        writer.put(prefix).number(module.functions[function].symbol.0).put("_").number(label)
                    }
                    Base::Symbol(symbol) => writer.symbol(symbol),
                },
            };
            writer.offset(relocation.addend).put("\n");
            done = relocation.offset + usize::from(relocation.size);
        }
        writer.bytes(&bytes[done..]);
        writer.put("\n");
    }
    Ok(())
}
