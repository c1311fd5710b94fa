//! Shares jobs out among threads.

use std::sync::Mutex;

/// Runs `work` on each job, starting them in order, and returns the results in that order with each thread's state.
pub(crate) fn run<Job: Send, State: Send, Done: Send>(
    threads: usize,
    jobs: Vec<Job>,
    new_state: impl Fn() -> State + Sync,
    work: impl Fn(&mut State, Job) -> Done + Sync,
) -> (Vec<Done>, Vec<State>) {
    let helpers = threads.min(jobs.len()).saturating_sub(1);
    if helpers == 0 {
        let mut state = new_state();
        return (jobs.into_iter().map(|job| work(&mut state, job)).collect(), vec![state]);
    }
    let queue = Mutex::new(jobs.into_iter().enumerate());
    let worker = || {
        let mut state = new_state();
        let next_job = || queue.lock().ok()?.next();
        let results: Vec<_> = std::iter::from_fn(next_job).map(|(index, job)| (index, work(&mut state, job))).collect();
        (results, state)
    };
    let (mut results, states) = std::thread::scope(|scope| {
        // If the system refuses a thread, the others do its share.
        let spawned: Vec<_> =
            (0..helpers).flat_map(|_| std::thread::Builder::new().spawn_scoped(scope, worker)).collect();
        let (mut results, state) = worker();
        let mut states = vec![state];
        for handle in spawned {
            let (more, state) = handle.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            results.extend(more);
            states.push(state);
        }
        (results, states)
    });
    results.sort_by_key(|result| result.0);
    (results.into_iter().map(|result| result.1).collect(), states)
}
