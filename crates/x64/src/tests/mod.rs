//! Tests that need the target's own instructions.

mod encoding;
mod patterns;
