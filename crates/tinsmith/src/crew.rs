//! The threads of one compile, each with its scratch memory and its observer.

use crate::scratch::Reuse;
use crate::watch::{Report, Watcher};
use crate::{Declarations, Error, Module, Options, workers};
use std::any::Any;
use std::sync::{Mutex, MutexGuard};
use tinsmith_opt::Optimizer;

/// Boxed, as [`Reuse`] keeps it.
type Scratch<T> = Box<T>;

/// Its optimizers last from the early passes to the late ones.
pub(crate) struct Crew<'a> {
    pub options: &'a Options,
    reuse: Reuse,
    idle: Mutex<Vec<Scratch<Optimizer>>>,
}

/// What one thread works with.
pub(crate) struct Worker<'a, State> {
    pub optimizer: Scratch<Optimizer>,
    pub state: Scratch<State>,
    pub watcher: Watcher<'a>,
}

impl<'a> Crew<'a> {
    pub fn new(module: &Module, options: &'a Options) -> Self {
        Self { options, reuse: Reuse::of(module, options), idle: Mutex::default() }
    }

    /// Runs `work` on each job, and gives the results in order, or the first error.
    pub fn run<State: Default + Any + Send, Job: Send, Done: Send>(
        &self,
        declarations: &Declarations,
        report: &mut Report,
        jobs: Vec<Job>,
        work: impl Fn(&mut Worker<'_, State>, Job) -> Result<Done, Error> + Sync,
    ) -> Result<Vec<Done>, Error> {
        // Rewrites are counted in one order.
        let threads = if self.options.rewrite_limit.is_some() { 1 } else { self.options.threads };
        let new_worker = || {
            let optimizer = self.idle_optimizers().pop().unwrap_or_else(|| self.reuse.take());
            Worker { optimizer, state: self.reuse.take(), watcher: Watcher::new(self.options, declarations) }
        };
        let (results, workers) = workers::run(threads, jobs, new_worker, |worker, job| {
            // A pass that fails may leave its scratch memory in any state.
            work(worker, job).inspect_err(|_| (worker.optimizer, worker.state) = Default::default())
        });
        for Worker { optimizer, state, watcher } in workers {
            self.idle_optimizers().push(optimizer);
            self.reuse.keep(state);
            report.merge(watcher.report);
        }
        results.into_iter().collect()
    }

    fn idle_optimizers(&self) -> MutexGuard<'_, Vec<Scratch<Optimizer>>> {
        self.idle.lock().expect("nothing panics while it holds the lock")
    }

    /// Keeps its scratch memory for the next compile.
    pub fn dismiss(self) {
        self.idle_optimizers().drain(..).for_each(|optimizer| self.reuse.keep(optimizer));
    }
}
