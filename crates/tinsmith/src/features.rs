//! Which targets and outputs this build has. `lib.rs` chooses the modules, and `left_out` stands in for those it lacks.

use crate::{Emit, Error, Options, Target};

/// Calls a function that is generic over the machine target.
macro_rules! for_target {
    ($target:expr, $function:ident $arguments:tt) => {
        match $target {
            #[cfg(any(feature = "x64", target_arch = "x86_64"))]
            crate::Target::X64 => $function::<tinsmith_x64::X64> $arguments,
            #[cfg(any(feature = "arm64", target_arch = "aarch64"))]
            crate::Target::Arm64 => $function::<tinsmith_arm64::Arm64> $arguments,
            #[cfg(any(feature = "rv64", target_arch = "riscv64"))]
            crate::Target::Rv64 => $function::<tinsmith_rv64::Rv64> $arguments,
            other => Err(crate::Error::Unsupported(format!("code for the target {other} cannot run in this process"))),
        }
    };
}
pub(crate) use for_target;

/// Refuses a target or an output that is left out, and names the feature that has it.
pub(crate) fn check(options: &Options) -> Result<(), Error> {
    let (feature, is_built) = match options.target {
        Target::X64 => ("x64", cfg!(any(feature = "x64", target_arch = "x86_64"))),
        Target::Arm64 => ("arm64", cfg!(any(feature = "arm64", target_arch = "aarch64"))),
        Target::Rv64 => ("rv64", cfg!(any(feature = "rv64", target_arch = "riscv64"))),
        Target::Wasm32 | Target::Js => ("web", cfg!(feature = "web")),
    };
    let (what, feature) = match options.emit {
        _ if !is_built => (format!("the target {}", options.target), feature),
        Emit::Dot | Emit::Html if !cfg!(feature = "view") => (format!("`Emit::{:?}`", options.emit), "view"),
        _ => return Ok(()),
    };
    let remedy = format!("turn on the feature `{feature}` of the crate `tinsmith`");
    Err(Error::Unsupported(format!("{what} is left out of this build; {remedy}")))
}
