//! Why a module cannot run in this process.

use tinsmith_object::ObjectError;

/// The most names that a message lists.
const MOST_NAMES: usize = 10;

/// Why a module cannot be loaded or started.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum JitError {
    /// Neither the module nor its imports define these symbols.
    #[error("no input or library defines {}", list(.0))]
    Undefined(Vec<String>),
    /// A shared library does not load.
    #[error("cannot load the library `{name}`: {cause}")]
    Library {
        /// The name that was given.
        name: String,
        /// What the dynamic loader says.
        cause: String,
    },
    /// A field is too narrow for the address or the distance that it must hold.
    #[error("the address of `{0}` does not fit in a field that refers to it")]
    OutOfReach(String),
    /// A thread-local symbol is used as an ordinary one, or the reverse.
    #[error("`{0}` is thread-local in some uses or definitions, and not in others")]
    ThreadLocalMismatch(String),
    /// A section asks for pages that are never given.
    #[error("the section `{0}` is both writable and executable, which code in memory must not be")]
    WritableCode(String),
    /// The code is for another architecture.
    #[error("the code is compiled for another architecture than this machine's")]
    ForeignTarget,
    /// There is nothing to start.
    #[error("the program exports no function `main`")]
    NoMain,
    /// The module's definitions cannot be arranged in sections.
    #[error(transparent)]
    Layout(#[from] ObjectError),
    /// The system refuses memory.
    #[error("cannot set up the program's memory: {0}")]
    Memory(#[from] std::io::Error),
}

fn list(names: &[String]) -> String {
    let shown: Vec<String> = names.iter().take(MOST_NAMES).map(|name| format!("`{name}`")).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
