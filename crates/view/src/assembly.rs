//! Ties assembly to the IR that it comes from, by way of the source locations that code generation carries along.

use tinsmith_ir::text::print_instruction;
use tinsmith_ir::{Declarations, FileId, Function, SourceLocation, Value};

/// Locates each instruction on a line of its own, whose number is one more than its value's.
pub fn locate_by_value(function: &mut Function) {
    for inst in function.values() {
        if function.block_of(inst).is_some() {
            let place = SourceLocation { file: FileId(0), line: inst.0 + 1, column: 0 };
            let location = function.add_location_in(place, function.context(inst));
            function.set_location(inst, location);
        }
    }
}

/// The assembly of a function that went through [`locate_by_value`], with each `.loc` as a comment that gives the IR.
/// Another comment names each block, since labels have numbers of their own.
pub fn explain_assembly(declarations: &Declarations, function: &Function, assembly: &str) -> String {
    let (mut explained, mut latest, mut block) = (String::with_capacity(assembly.len()), None, None);
    for line in crate::lines(assembly) {
        let number = line.strip_prefix("\t.loc ").and_then(|rest| rest.split(' ').nth(1)?.parse::<u32>().ok());
        match number.map(|number| Value(number - 1)) {
            None => explained.extend([line, "\n"]),
            Some(_) if number == latest => {}
            Some(inst) => {
                if let Some(new) = function.block_of(inst).filter(|&new| block.replace(new) != Some(new)) {
                    crate::put!(&mut explained, "# {new}:\n");
                }
                explained.extend(["#   ", &print_instruction(declarations, function, inst), "\n"]);
            }
        }
        latest = number;
    }
    explained
}
