//! The threads of one compile, each with its scratch memory and its observer.

use crate::scratch::Reuse;
use crate::watch::{Report, Watcher};
use crate::{Declarations, Error, Module, Options, Symbol, workers};
use std::any::Any;
use std::sync::{Mutex, MutexGuard};

/// Each of its threads has a `State`, which lasts from one round of jobs to the next.
pub(crate) struct Crew<'a, State: Any> {
    options: &'a Options,
    reuse: Reuse,
    idle: Mutex<Vec<Box<State>>>,
}

/// What one thread works with.
pub(crate) struct Worker<'a, State> {
    state: Box<State>,
    watcher: Watcher<'a>,
}

impl<'a, State: Default> Worker<'a, State> {
    /// Works on one function, and turns a panic into an error.
    pub fn guard<T>(
        &mut self,
        function: Symbol,
        work: impl FnOnce(&mut State, &mut Watcher<'a>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let result = self.watcher.guard(function, |watcher| work(&mut self.state, watcher));
        // A pass that fails may leave its scratch memory in any state.
        result.inspect_err(|_| *self.state = State::default())
    }
}

impl<'a, State: Default + Any + Send> Crew<'a, State> {
    pub fn new(module: &Module, options: &'a Options) -> Self {
        Self { options, reuse: Reuse::of(module, options), idle: Mutex::default() }
    }

    /// Runs `work` on each job, and gives the results in order.
    pub fn run<Job: Send, Done: Send>(
        &self,
        declarations: &Declarations,
        report: &mut Report,
        jobs: Vec<Job>,
        work: impl Fn(&mut Worker<'_, State>, Job) -> Done + Sync,
    ) -> Vec<Done> {
        // Rewrites are counted in one order.
        let threads = if self.options.rewrite_limit.is_some() { 1 } else { self.options.threads };
        let new_worker = || {
            let state = self.idle().pop();
            Worker {
                state: state.unwrap_or_else(|| self.reuse.take()),
                watcher: Watcher::new(self.options, declarations),
            }
        };
        let (results, workers) = workers::run(threads, jobs, new_worker, work);
        for Worker { state, watcher } in workers {
            self.idle().push(state);
            report.merge(watcher.report);
        }
        results
    }
}

impl<State: Any> Crew<'_, State> {
    fn idle(&self) -> MutexGuard<'_, Vec<Box<State>>> {
        self.idle.lock().expect("nothing panics while it holds the lock")
    }
}

/// Keeps the scratch memory for the next compile.
impl<State: Any> Drop for Crew<'_, State> {
    fn drop(&mut self) {
        self.idle().drain(..).for_each(|state| self.reuse.keep(state));
    }
}
