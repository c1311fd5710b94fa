//! Times a function of 20 instructions from builder to callable code, in Tinsmith and in `cranelift-jit`.
//!
//! Each keeps what it can between functions, and neither runs its optional verifier. They take turns in batches, and the
//! median batch counts. `tinsmith-jit-benchmark [BATCHES]`

// These panic on a closed pipe.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod ours;
mod peer;
mod shapes;

use shapes::{Compiled, Shape};
use std::io::{self, Write, stdout};
use std::time::Instant;

const BATCH: u32 = 200;

/// The microseconds that one function takes, and a checksum of what the functions give.
fn time_batch(mut compile: impl FnMut(&str) -> Compiled) -> (f64, i64) {
    let names: Vec<_> = (0..BATCH).map(|number| format!("function{number}")).collect();
    let start = Instant::now();
    // SAFETY: the functions only compute.
    let checksum = names.iter().fold(7, |checksum, name| unsafe { compile(name)(checksum, 3) });
    (start.elapsed().as_secs_f64() * 1e6 / f64::from(BATCH), checksum)
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

fn main() -> io::Result<()> {
    let batches = std::env::args().nth(1).map_or(101, |count| count.parse().expect("the argument is a number"));
    writeln!(stdout(), "| Function | Levels | Tinsmith | `cranelift-jit` | Ratio |\n|---|---|--:|--:|--:|")?;
    for shape in [Shape::Straight, Shape::Loop] {
        for (level, peer_level) in [("0", "none"), ("1", "speed"), ("2", "speed")] {
            let (mut our_times, mut peer_times) = (Vec::new(), Vec::new());
            for _ in 0..batches {
                let (ours, mut peer) = (ours::engine(level), peer::Peer::new(peer_level));
                let (our_time, our_checksum) = time_batch(|name| ours::compile(&ours, name, shape));
                let (peer_time, peer_checksum) = time_batch(|name| peer.compile(name, shape));
                assert_eq!(our_checksum, peer_checksum);
                peer.free();
                our_times.push(our_time);
                peer_times.push(peer_time);
            }
            let (ours, peer) = (median(our_times), median(peer_times));
            writeln!(
                stdout(),
                "| {shape:?} | `-O{level}`, `{peer_level}` | {ours:.1} µs | {peer:.1} µs | {:.2} |",
                ours / peer
            )?;
        }
    }
    Ok(())
}
