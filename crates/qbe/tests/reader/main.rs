//! Tests of the QBE reader, and of linking what it reads.

mod data;
mod errors;
mod functions;
mod link;
mod parts;
mod random;

use tinsmith_interp::{Interpreter, Options};
use tinsmith_ir::{Module, text, verify};

/// Reads IL that must be valid.
#[track_caller]
fn read(il: impl AsRef<[u8]>) -> Module {
    let shown = String::from_utf8_lossy(il.as_ref());
    let module = tinsmith_qbe::read(il.as_ref()).unwrap_or_else(|error| panic!("{error:?}\n{shown}"));
    verify::module(&module).unwrap_or_else(|error| panic!("{error}\n{shown}"));
    module
}

/// Checks that each of the pieces is in the module's text form.
#[track_caller]
fn assert_prints(module: &Module, pieces: &[&str]) {
    let printed = text::print_module(module);
    for piece in pieces {
        assert!(printed.contains(piece), "`{piece}` is not in\n{printed}");
    }
}

/// What `$f` returns.
#[track_caller]
fn result_of(il: &str, arguments: &[u64]) -> u64 {
    let (module, mut output) = (read(il), Vec::new());
    Interpreter::new(&module, Options::default(), &mut output).unwrap().call("f", arguments).unwrap()[0]
}
