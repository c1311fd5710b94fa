//! All that can go wrong between a source and its output.

use crate::{Diagnostic, LinkError, LinkerError, ObjectError, SourceError, verify::VerifyError};

/// Why a module cannot be read or compiled.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A source has a mistake. [`Diagnostic::render`] shows it in its line.
    #[error(transparent)]
    Source(#[from] Box<Diagnostic>),
    /// The sources do not fit together.
    #[error("{file}: {cause}")]
    Link {
        /// The name of the source that shows the fault.
        file: String,
        /// The fault.
        cause: LinkError,
    },
    /// The module is not well formed.
    #[error(transparent)]
    Verify(#[from] VerifyError),
    /// The output's format cannot express the module.
    #[error(transparent)]
    Object(#[from] ObjectError),
    /// The system's linker cannot make the executable or the library.
    #[error(transparent)]
    Linker(#[from] LinkerError),
    /// The module asks for what WebAssembly or JavaScript cannot do.
    #[cfg(feature = "web")]
    #[error("cannot compile for {target}: {cause}")]
    Web {
        /// The target.
        target: crate::Target,
        /// What it cannot do.
        cause: crate::WebError,
    },
    /// The module or the options ask for what the target cannot do.
    #[error("{0}")]
    Unsupported(String),
    /// [`Options::functions`](crate::Options::functions) names a function that cannot be shown, or
    /// [`Options::keep_visible`](crate::Options::keep_visible) a symbol that is not exported, or the options do not
    /// go together.
    #[error("{0}")]
    Choice(String),
    /// The module cannot run in this process.
    #[cfg(feature = "jit")]
    #[error(transparent)]
    Jit(#[from] crate::JitError),
    /// A bug in Tinsmith.
    #[error("internal error in the pass `{pass}`, on the function `{function}`: {message}")]
    Internal {
        /// The pass that was running.
        pass: &'static str,
        /// The name of the function that it was working on.
        function: String,
        /// What went wrong.
        message: String,
    },
}

impl Error {
    /// An [`Error::Choice`] that suggests the known name nearest to a wrong one.
    pub(crate) fn bad_choice<'a>(message: String, name: &str, known: impl Iterator<Item = &'a str>) -> Self {
        match SourceError::new(0..0, "").suggesting(name, known).hint {
            Some(hint) => Self::Choice(format!("{message}; {hint}")),
            None => Self::Choice(message),
        }
    }
}
