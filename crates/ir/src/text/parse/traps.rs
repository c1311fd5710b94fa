//! Reads trap codes, and the `traps` attribute.

use super::lexer::{Lexer, Parsed};
use crate::{Flags, TrapCode};

impl Lexer<'_> {
    /// `out_of_bounds` or `user(7)`.
    pub fn trap_code(&mut self) -> Parsed<TrapCode> {
        if self.eat("user") {
            return self.parenthesized(|lexer| lexer.integer()).map(TrapCode::User);
        }
        self.choice("trap code", TrapCode::STANDARD, |standard| standard.1).map(|standard| standard.0)
    }

    /// The code that may follow the operands of `trap` or `trap_if`.
    pub fn optional_trap_code(&mut self, has_operands: bool) -> Parsed<TrapCode> {
        let is_stated = if has_operands { self.eat(",") } else { !self.is_at_line_end() && !self.is_at("[") };
        if is_stated { self.trap_code() } else { Ok(TrapCode::Unreachable) }
    }

    /// What follows `traps` on an access.
    pub fn access_trap(&mut self) -> Parsed<Flags> {
        if !self.is_at("(") {
            return Ok(Flags::TRAPS_OUT_OF_BOUNDS);
        }
        self.parenthesized(|lexer| {
            let (token, code) = (lexer.token, lexer.trap_code()?);
            code.access_flag().ok_or_else(|| token.error(code.not_for_accesses()))
        })
    }
}
