//! The optimizer: IR to IR, one file or folder for each pass. `pipeline.rs` lists them in order.
//!
//! Functions are optimized callees first, in the order of a [`Schedule`], so that what gets inlined is already small.
//! Any number of threads can share that work, each with its own [`Optimizer`], and the result is the same.

mod alias;
mod builtins;
mod constant_data;
mod constants;
mod copier;
mod debug;
mod duplicate;
mod fuel;
mod if_conversion;
mod inline;
mod loops;
mod merge_stores;
mod optimizer;
mod pipeline;
mod pure_calls;
mod references;
mod schedule;
mod simplify;
mod sink;
mod slots;
mod switches;
mod tail_calls;
mod threading;
mod tidy;

pub use constant_data::mark_unwritten_data;
pub use optimizer::Optimizer;
pub use pipeline::Unit;
pub use references::drop_unreachable;
pub use schedule::Schedule;

/// How hard to optimize.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// The least work that gives a right program.
    O0,
    /// Fast code, compiled quickly.
    O1,
    /// Faster code.
    #[default]
    O2,
    /// The fastest code, whatever it costs to compile.
    O3,
}

/// What a load or a store can add to its base register at no cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Addressing {
    /// A constant.
    #[default]
    Offset,
    /// Either a constant, or a register that may be multiplied by the size of the access.
    IndexOrOffset,
    /// A constant, and a register times 1, 2, 4 or 8.
    ScaledIndex,
    /// A constant, and only the low 32 bits of the address count. So indices gain nothing from being wide.
    Narrow,
}

/// What the optimizer is asked to do.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// How hard to optimize.
    pub level: Level,
    /// Whether calls to undefined `memcpy`, `sqrt` and their kin mean what they do in C.
    pub builtins: bool,
    /// Whether a plain call may become a jump.
    pub sibling_calls: bool,
    /// The target's vector width, and what each operation on vectors costs there.
    pub vectors: tinsmith_ir::VectorSupport,
    /// What the target's loads and stores can add to a base.
    pub addressing: Addressing,
    /// Whether an engine compiles the code again. It has its own way to divide by a constant, and no `errno`.
    pub is_for_engine: bool,
    /// How many rewrites an [`Optimizer`] makes before it stops, to bisect to the one that breaks a program.
    pub rewrite_limit: Option<u64>,
}
