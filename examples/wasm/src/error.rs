//! Why a module does not load, or a call does not return.

use std::io;
use std::path::PathBuf;
use thiserror::Error;
use tinsmith::TrapCode;

#[derive(Debug, Error)]
pub enum Error {
    #[error("{}: {}", .0.display(), .1)]
    File(PathBuf, io::Error),
    #[error(transparent)]
    Text(#[from] wast::Error),
    #[error("invalid module: {0}")]
    Invalid(#[from] wasmparser::BinaryReaderError),
    #[error(transparent)]
    Build(#[from] tinsmith::BuildError),
    #[error(transparent)]
    Compile(#[from] tinsmith::Error),
    #[error("{0}")]
    Link(String),
    #[error("cannot allocate an instance: {0}")]
    Allocation(io::Error),
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Trap(#[from] Trap),
    #[error("the program exited with status {0}")]
    Exit(u32),
}

/// Each has the words of the specification's test suite.
#[derive(Clone, Copy, Debug, Error)]
pub enum Trap {
    #[error("unreachable")]
    Unreachable,
    #[error("call stack exhausted")]
    StackExhausted,
    #[error("out of bounds memory access")]
    MemoryOutOfBounds,
    #[error("out of bounds table access")]
    TableOutOfBounds,
    #[error("undefined element")]
    UndefinedElement,
    #[error("uninitialized element {0}")]
    UninitializedElement(u32),
    #[error("indirect call type mismatch")]
    BadSignature,
    #[error("integer divide by zero")]
    DivisionByZero,
    #[error("integer overflow")]
    IntegerOverflow,
    #[error("invalid conversion to integer")]
    InvalidConversion,
}

/// The trap codes that Tinsmith has no name for.
pub const TABLE_OUT_OF_BOUNDS: TrapCode = TrapCode::User(0);
pub const UNDEFINED_ELEMENT: TrapCode = TrapCode::User(1);
/// A function of the host has failed, and has left its error in the store.
pub const HOST_ERROR: TrapCode = TrapCode::User(2);

impl From<TrapCode> for Trap {
    fn from(code: TrapCode) -> Self {
        match code {
            TrapCode::StackOverflow => Self::StackExhausted,
            TrapCode::OutOfBounds => Self::MemoryOutOfBounds,
            TABLE_OUT_OF_BOUNDS => Self::TableOutOfBounds,
            UNDEFINED_ELEMENT => Self::UndefinedElement,
            TrapCode::BadSignature => Self::BadSignature,
            TrapCode::DivisionByZero => Self::DivisionByZero,
            TrapCode::IntegerOverflow => Self::IntegerOverflow,
            TrapCode::InvalidConversion => Self::InvalidConversion,
            _ => Self::Unreachable,
        }
    }
}
