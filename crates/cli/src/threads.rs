//! Decides how many threads a compile gets.

use jobserver::{Acquired, Client, FromEnvError, FromEnvErrorKind};

/// A thread pays for its start with about this many bytes of source.
const BYTES_PER_THREAD: usize = 32 << 10;

/// Leave to use some threads. Dropping it hands make's tokens back.
pub struct Threads {
    pub count: usize,
    _tokens: Vec<Acquired>,
}

impl Threads {
    /// Takes as many as the input can use, up to `-j` or the number of cores, and under make only those that are free.
    pub fn claim(jobs: Option<u16>, jobserver: &Result<Client, FromEnvError>, input_size: usize) -> Self {
        let useful = input_size / BYTES_PER_THREAD;
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let wanted = if useful < 2 { 1 } else { useful.min(jobs.map_or_else(cores, usize::from)) };
        let tokens: Vec<Acquired> = match jobserver {
            // The process itself holds one token.
            Ok(client) => (1..wanted).map_while(|_| client.try_acquire().ok().flatten()).collect(),
            // Make is running jobs in parallel, and keeps its tokens from this one.
            Err(error) if jobs.is_none() && !is_absent(error) => Vec::new(),
            Err(_) => return Self { count: wanted, _tokens: Vec::new() },
        };
        Self { count: tokens.len() + 1, _tokens: tokens }
    }
}

fn is_absent(error: &FromEnvError) -> bool {
    matches!(error.kind(), FromEnvErrorKind::NoEnvVar | FromEnvErrorKind::NoJobserver)
}
