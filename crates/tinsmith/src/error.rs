//! All that can go wrong between a source and its output.

use crate::{Diagnostic, JitError, LinkError, ObjectError, verify::VerifyError};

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
    /// The module or the options ask for what the target cannot do.
    #[error("{0}")]
    Unsupported(String),
    /// [`Options::functions`](crate::Options::functions) names a function that cannot be shown.
    #[error("{0}")]
    Choice(String),
    /// The module cannot run in this process.
    #[error(transparent)]
    Jit(#[from] JitError),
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
