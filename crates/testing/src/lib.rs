//! Finds faults in Tinsmith by comparing its code with the interpreter. `docs/testing.md` says how to use it.

mod behaviour;
mod bisect;
mod check;
mod dialect;
mod file_test;
mod folder;
mod generate;
mod native;
mod node;
mod reduce;
mod status;
mod toolchain;
mod transcript;

pub use behaviour::{Behaviour, reference_behaviour};
pub use bisect::bisect;
pub use check::{Checker, Failure, Trial, Way};
pub use file_test::file_trial;
pub use folder::{Case, cases_in};
pub use generate::generate;
pub use node::{Node, web_targets};
pub use reduce::reduce;
pub use status::exit_status;
pub use tinsmith_target_testing::output_of;
pub use toolchain::{Toolchain, runnable_targets};
pub use transcript::{code_blocks, follow_transcript};

/// Runs the Rust in the manual as tests. It is here because a published crate cannot include files from outside itself.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../../README.md")]
    struct Readme;
    #[doc = include_str!("../../../docs/extending.md")]
    struct Extending;
    #[doc = include_str!("../../../docs/jit.md")]
    struct Jit;
    #[doc = include_str!("../../../docs/library.md")]
    struct Library;
    #[doc = include_str!("../../../docs/typeless.md")]
    struct Typeless;
}
