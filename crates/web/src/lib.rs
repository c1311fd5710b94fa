//! The targets that have no `goto`: WebAssembly and JavaScript. `docs/web.md` describes what they give a host.
//!
//! A module takes these steps. Those for one function can run on any thread.
//!
//! 1. [`lower::prepare`], and for each function [`lower::Signatures::lower`], before optimization.
//! 2. For each function, [`lower::Legalizer::run`], after optimization.
//! 3. [`Program::new`] lays out memory, the table and the imports.
//! 4. For each function, [`Writer::function`] plans its expressions and locals, [`structure`]s it, and writes it.
//! 5. [`Program::write`] puts the module together.

mod js;
mod layout;
pub mod lower;
mod plan;
pub mod structure;
mod wasm;

use layout::Layout;
use lower::Lowered;
use tinsmith_ir::{Module, Type, VectorSupport};

/// A kind of output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A binary WebAssembly module with 32-bit memory.
    Wasm,
    /// An ES module.
    Js,
}

impl Format {
    /// What the format can do with vectors.
    pub fn vector_support(self) -> VectorSupport {
        match self {
            Self::Wasm => wasm::vectors::SUPPORT,
            Self::Js => VectorSupport::NONE,
        }
    }
}

/// What is asked of the output.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// What to write.
    pub format: Format,
    /// Whether thread-local data is plain data and atomic operations are plain accesses. Otherwise both are refused.
    pub single_threaded: bool,
    /// Whether calls to undefined `memcpy`, `memmove` and `memset` mean what they do in C, and so need no import.
    pub builtins: bool,
    /// The bytes of the shadow stack. Without it, there are 8 MiB more than the largest frame takes.
    pub stack_size: Option<u32>,
}

/// Something that the format cannot do.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum WebError {
    /// A construct that only makes sense with threads.
    #[error("there are no threads for {0}; --single-threaded compiles it for one thread")]
    Threads(String),
    /// A function that returns twice, such as `setjmp`.
    #[error("the function `{function}` uses `{callee}`, and no call can return twice")]
    ReturnsTwice {
        /// The function that names it.
        function: String,
        /// Its name.
        callee: String,
    },
    /// A module that was optimized with the 64-bit `ptr` of the machine targets.
    #[error("`optimize` has made the loads and stores of `ptr` 8 bytes wide; compile the module as it was built")]
    WidePointers,
    /// An operation that the format has no way to do.
    #[error("the function `{function}` uses {operation}, which has no translation")]
    Operation {
        /// The function that holds it.
        function: String,
        /// What it is.
        operation: String,
    },
    /// Something is larger than engines accept.
    #[error("{what} takes {size} {unit}, and the limit is {limit}")]
    TooLarge {
        /// What is too large.
        what: String,
        /// Its size.
        size: u64,
        /// What the size counts.
        unit: &'static str,
        /// The largest size.
        limit: u64,
    },
}

impl WebError {
    fn check_size(size: u64, limit: u64, unit: &'static str, what: impl FnOnce() -> String) -> Result<(), Self> {
        if size <= limit { Ok(()) } else { Err(Self::TooLarge { what: what(), size, unit, limit }) }
    }
}

/// What holds a value in the output. A narrow integer is an `I32` whose other bits are unspecified.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Class {
    I32,
    I64,
    F32,
    F64,
    Vector,
}

impl Class {
    const ALL: [Self; 5] = [Self::I32, Self::I64, Self::F32, Self::F64, Self::Vector];

    fn of(ty: Type) -> Self {
        match ty {
            Type::I64 => Self::I64,
            Type::F32 => Self::F32,
            Type::F64 => Self::F64,
            _ if ty.is_vector() => Self::Vector,
            _ => Self::I32,
        }
    }

    fn ir_type(self) -> Type {
        [Type::I32, Type::I64, Type::F32, Type::F64, Type::I8x16][self as usize]
    }
}

/// A module whose functions are lowered, with a place for everything that they refer to.
pub struct Program<'a> {
    module: &'a Module,
    layout: Layout,
    format: FormatData,
}

enum FormatData {
    Wasm(wasm::Indices),
    Js(js::Names),
}

impl<'a> Program<'a> {
    /// `lowered` has an entry for each function of the module.
    pub fn new(module: &'a Module, lowered: &[Lowered], settings: Settings) -> Result<Self, WebError> {
        let layout = Layout::new(module, lowered, settings)?;
        let format = match settings.format {
            Format::Wasm => FormatData::Wasm(wasm::Indices::new(module, &layout)),
            Format::Js => FormatData::Js(js::Names::new(module, &layout)),
        };
        Ok(Self { module, layout, format })
    }

    /// The whole output, from what [`Writer::function`] gave for each function.
    pub fn write(&self, functions: &[Vec<u8>]) -> Result<Vec<u8>, WebError> {
        match &self.format {
            FormatData::Wasm(indices) => wasm::write(self.module, &self.layout, indices, functions),
            FormatData::Js(names) => Ok(js::write(self.module, &self.layout, names, functions).into_bytes()),
        }
    }
}

/// Writes functions on one thread, with memory that is reused between them.
#[derive(Default)]
pub struct Writer {
    planner: plan::Planner,
    wasm: wasm::Scratch,
    js: js::Scratch,
}

impl Writer {
    /// The code of one function.
    pub fn function(&mut self, lowered: &Lowered, program: &Program<'_>) -> Result<Vec<u8>, WebError> {
        let Program { module, layout, format } = program;
        match format {
            FormatData::Wasm(indices) => {
                wasm::function(lowered, &module.declarations, layout, indices, &mut self.planner, &mut self.wasm)
            }
            FormatData::Js(names) => {
                Ok(js::function(lowered, &module.declarations, layout, names, &mut self.planner, &mut self.js).into())
            }
        }
    }
}
