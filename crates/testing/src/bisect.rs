//! Finds the one rewrite of the optimizer from which a program fails.

use crate::{Checker, Failure, Trial, Way, native};
use std::io;
use tinsmith::{Emit, LastRewrite, Options};

/// A rewrite with which the program fails, and before which it does not. There is none if it fails without any, or if
/// the compiler stops with an error, which names the pass itself.
pub fn bisect(checker: &Checker, failure: &Failure) -> io::Result<Option<LastRewrite>> {
    let limited = |limit| Options { rewrite_limit: Some(limit), ..failure.way.0.clone() };
    let last_rewrite = |limit| {
        let mut module = failure.module.clone();
        if failure.way.0.emit != Emit::Ir {
            native::prepare(&mut module);
        }
        std::panic::catch_unwind(|| tinsmith::compile(module, &limited(limit))).ok()?.ok()?.last_rewrite
    };
    let fails = |limit| {
        let (name, module, expected) = (failure.name.clone(), failure.module.clone(), failure.expected.clone());
        let failures = checker.check(vec![Trial { name, module, expected, ways: vec![Way(limited(limit))] }])?;
        Ok(!failures.is_empty())
    };
    let Some(last) = last_rewrite(u64::MAX) else { return Ok(None) };
    Ok(first_failing(last.number, fails)?.and_then(last_rewrite))
}

/// A limit that fails although the one below it passes, given one that fails.
fn first_failing(mut failing: u64, fails: impl Fn(u64) -> io::Result<bool>) -> io::Result<Option<u64>> {
    let mut passing = 0;
    if fails(passing)? {
        return Ok(None);
    }
    while passing + 1 < failing {
        let middle = passing.midpoint(failing);
        if fails(middle)? { failing = middle } else { passing = middle }
    }
    Ok(Some(failing))
}
