//! Times a function of 20 instructions from builder to callable code, in Tinsmith and in `cranelift-jit`.
//!
//! Each keeps what it can between functions, and neither runs its optional verifier. They take turns in batches, and the
//! median batch counts. `tinsmith-jit-benchmark [BATCHES]`

mod ours;
mod peer;

use std::time::Instant;

const BATCH: u32 = 200;

type Compiled = unsafe extern "C" fn(i64, i64) -> i64;

/// Both have 20 instructions besides their constants.
#[derive(Clone, Copy, Debug)]
enum Shape {
    /// 19 operations and a `return`.
    Straight,
    /// A `jump`, a loop with 15 operations, a step, a comparison and a branch, and a `return`.
    Loop,
}

#[derive(Clone, Copy)]
enum Operation {
    Add,
    Xor,
    Multiply,
    ShiftRight,
    Subtract,
}

/// Applies `count` operations, each to the latest value and to the one before it or a constant.
fn mix<V: Copy>(count: usize, mut values: [V; 2], mut apply: impl FnMut(Operation, V, Result<V, i64>) -> V) -> V {
    use Operation::*;
    for step in 0..count {
        let (operation, operand) = match step % 5 {
            0 => (Add, Ok(values[0])),
            1 => (Multiply, Err(1_000_003 + 2 * step as i64)),
            2 => (ShiftRight, Err(3 + step as i64)),
            3 => (Xor, Ok(values[0])),
            _ => (Subtract, Ok(values[0])),
        };
        values = [values[1], apply(operation, values[1], operand)];
    }
    values[1]
}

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

fn main() {
    let batches = std::env::args().nth(1).map_or(101, |count| count.parse().expect("the argument is a number"));
    println!("| Function | Levels | Tinsmith | `cranelift-jit` | Ratio |\n|---|---|--:|--:|--:|");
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
            println!("| {shape:?} | `-O{level}`, `{peer_level}` | {ours:.1} µs | {peer:.1} µs | {:.2} |", ours / peer);
        }
    }
}
