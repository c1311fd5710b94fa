//! A compiler for a small Pascal, on Tinsmith's public API alone. `docs/tutorial.md` walks through it.
//!
//! It makes one pass, as Wirth's compilers do: `declarations` fills the tables of `types` and `scopes`, and `body`
//! builds the IR of each routine as it reads the statements.

mod body;
mod declarations;
mod scopes;
mod tokens;
mod types;

use tinsmith::{Diagnostic, Module, SourceError};

/// The function of `runtime.tin` that reports a failed check, for [`tinsmith::Options::checked_handler`].
pub const FAILURE_HANDLER: &str = "pascal_fail";

type Result<T = ()> = std::result::Result<T, SourceError>;

/// Translates a program into a module that exports `main`.
///
/// ```
/// let error = tinsmith_pascal::translate("a.pas", "program A; var count: integer; begin cuont := 1 end.").unwrap_err();
/// assert_eq!(error.to_string(), "a.pas:1:38: `cuont` is not declared");
/// ```
pub fn translate(path: &str, text: &str) -> std::result::Result<Module, Box<Diagnostic>> {
    declarations::program(path, text).map_err(|error| Diagnostic::new(path, text.as_bytes(), error).into())
}

/// Runs the tutorial's code as tests.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/tutorial.md")]
struct Tutorial;
