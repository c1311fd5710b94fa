//! Keeps each thread's optimizer and code generator between compiles.
//!
//! Making their tables anew takes longer than compiling a small function.

use crate::{Module, Options};
use std::any::Any;
use std::cell::RefCell;

/// What a larger module leaves is freed, so that a thread holds on to little.
const MOST_VALUES: usize = 10_000;

thread_local! {
    /// At most one of each type.
    static SPARE: RefCell<Vec<Box<dyn Any>>> = const { RefCell::new(Vec::new()) };
}

/// Whether one compile uses the spare scratch memory.
#[derive(Clone, Copy)]
pub(crate) struct Reuse(bool);

impl Reuse {
    pub fn of(module: &Module, options: &Options) -> Self {
        // These count from when the scratch memory is made.
        let counts = options.statistics || options.rewrite_limit.is_some();
        Self(!counts && module.functions.iter().map(|function| function.value_count()).sum::<usize>() <= MOST_VALUES)
    }

    pub fn take<S: Default + Any>(self) -> Box<S> {
        let take = |spare: &RefCell<Vec<Box<dyn Any>>>| {
            let position = spare.borrow().iter().position(|each| self.0 && each.is::<S>())?;
            spare.borrow_mut().swap_remove(position).downcast().ok()
        };
        SPARE.try_with(take).ok().flatten().unwrap_or_default()
    }

    pub fn keep<S: Any>(self, scratch: Box<S>) {
        // A thread that is running its destructors keeps nothing.
        _ = SPARE.try_with(|spare| {
            if self.0 && !spare.borrow().iter().any(|each| each.is::<S>()) {
                spare.borrow_mut().push(scratch);
            }
        });
    }
}
