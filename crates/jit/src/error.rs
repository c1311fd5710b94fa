//! Why a module cannot run in this process.

use crate::FunctionType;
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
    /// No module exports this name.
    #[error("no module exports `{0}`")]
    NoSuchExport(String),
    /// Data is asked for or called as a function.
    #[error("`{0}` is data, not a function")]
    NotAFunction(String),
    /// A function is asked for, called or redefined with another signature than its own.
    #[error("`{name}` is `{actual}`, but is used as `{expected}`")]
    Signature {
        /// The function.
        name: String,
        /// The signature that it has.
        actual: String,
        /// The signature of the use.
        expected: String,
    },
    /// An export has the name of an earlier one, or of a symbol that the host has bound.
    #[error("`{0}` is defined already")]
    Duplicate(String),
    /// An export would replace one that cannot change.
    #[error(
        "`{0}` cannot be redefined: only a function can, and only if neither definition is hidden or always inlined"
    )]
    Fixed(String),
    /// A function would replace one whose callers rely on a promise that it does not make.
    #[error(
        "`{0}` cannot be redefined without its attribute `no_return`, `read_only` or `pure`, which callers rely on"
    )]
    BrokenPromise(String),
    /// A module that is to be freed has the only definition of this name.
    #[error("the module cannot be freed, since another uses its `{0}`")]
    InUse(String),
    /// An id is of a module that is freed, or that belongs to another engine.
    #[error("the module is freed already, or belongs to another engine")]
    NoSuchModule,
    /// The file for `perf` cannot be written.
    #[error("cannot write `{path}`: {cause}")]
    PerfMap {
        /// The file.
        path: String,
        /// What the system says.
        cause: std::io::Error,
    },
    /// The module's definitions cannot be arranged in sections.
    #[error(transparent)]
    Layout(#[from] ObjectError),
    /// The system refuses memory.
    #[error("cannot set up the program's memory: {0}")]
    Memory(#[from] std::io::Error),
}

impl JitError {
    pub(crate) fn check_call(name: &str, call: &FunctionType, callee: &FunctionType) -> Result<(), Self> {
        let error = || Self::Signature { name: name.into(), actual: callee.to_string(), expected: call.to_string() };
        if call.can_call(callee) { Ok(()) } else { Err(error()) }
    }
}

fn list(names: &[String]) -> String {
    let shown: Vec<String> = names.iter().take(MOST_NAMES).map(|name| format!("`{name}`")).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
