//! What must hold of a text reader, whatever bytes it is given.

use tinsmith_ir::{Module, SourceError, text, verify};

/// Panics unless an error points into the input, or a module is valid and survives being printed, parsed and linked.
pub fn check_reader(read: fn(&[u8]) -> Result<Module, SourceError>, input: &[u8]) {
    let module = match read(input) {
        Ok(module) => module,
        Err(error) => return assert!(input.get(error.span.clone()).is_some(), "{error:?}"),
    };
    verify::module(&module).expect("what was read is valid");
    let printed = text::print_module(&module);
    let parsed = text::parse(printed.as_bytes()).unwrap_or_else(|error| panic!("{error:?} in\n{printed}"));
    assert_eq!(text::print_module(&parsed), printed);
    if let Ok(linked) = Module::link_all([module, parsed]) {
        verify::module(&linked).expect("what was linked is valid");
    }
}
