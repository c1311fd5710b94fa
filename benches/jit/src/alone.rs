//! A small program with a JIT, for `footprint` to build with one compiler at a time.

// These panic on a closed pipe.
#![deny(clippy::print_stdout, clippy::print_stderr)]

#[cfg(feature = "ours")]
mod ours;
#[cfg(feature = "peer")]
mod peer;
mod shapes;

use std::io::{Write, stdout};

fn main() {
    for shape in [shapes::Shape::Straight, shapes::Shape::Loop] {
        // SAFETY: the functions only compute.
        let call = |function: shapes::Compiled| _ = writeln!(stdout(), "{}", unsafe { function(7, 3) });
        #[cfg(feature = "ours")]
        call(ours::compile(&ours::engine("2"), "mix", shape));
        #[cfg(feature = "peer")]
        {
            let mut peer = peer::Peer::new("speed");
            call(peer.compile("mix", shape));
            peer.free();
        }
    }
}
