//! Tests that need the target's own instructions.

mod constants;
mod encoding;
mod patterns;
