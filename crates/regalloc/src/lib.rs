//! Register allocation for a [`Program`] in SSA form. It knows nothing of the IR or of any target.
//!
//! 1. `liveness` finds each value's spans in the linear order of the blocks.
//! 2. `bundles` coalesces block parameters with their arguments, hottest edge first.
//! 3. `homes` gives the bundles that outlive a block or a call a home register, heaviest first. With
//!    [`Effort::Coloring`] it colors the interference graph instead, and a bundle shares only its slot.
//! 4. `scan` walks the instructions once and tracks what each register holds. It follows the homes where it can. A
//!    call or a peak of pressure displaces a value there only, and every loop header finds it at home again.
//! 5. `spills` puts each value's store where it runs least, and packs the slots. In between, `rematerialize` does away
//!    with the slots of values that can be loaded again.
//! 6. `check` replays the result.
//!
//! Only the scan decides what is right: steps 2 and 3 are advice, and [`Effort::Least`] skips them.

mod allocation;
mod bundles;
mod check;
mod homes;
mod liveness;
mod moves;
mod program;
mod registers;
mod rematerialize;
mod scan;
mod spills;

pub use allocation::{Allocation, Move, MovesAhead, Place, SpillSlot};
pub use check::CheckError;
pub use program::{
    BlockData, Constraint, EdgeData, Instruction, LoopData, Operand, Program, Role, StableLoad, ValueData, ValueKind,
    Virtual,
};
pub use registers::{Class, Register, RegisterSet, Registers};

/// How hard the allocator tries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// No value stays in a register around a loop.
    Least,
    /// Plans for the whole function.
    Full,
    /// Plans for the whole function by coloring its interference graph.
    Coloring,
}

/// The allocator, with memory that is reused between functions.
#[derive(Default)]
pub struct Allocator {
    liveness: liveness::Liveness,
    bundles: bundles::Bundles,
    homes: homes::Homes,
    coloring: homes::Coloring,
    scan: scan::Scratch,
    spills: spills::Spills,
    rematerializer: rematerialize::Rematerializer,
    checker: check::Checker,
    allocation: Allocation,
}

impl Allocator {
    /// Allocates registers, and checks the result in linear time. With `verify`, it also follows values through slots.
    pub fn run(
        &mut self,
        program: &Program,
        registers: Registers,
        effort: Effort,
        verify: bool,
    ) -> Result<&Allocation, CheckError> {
        let Self { liveness, bundles, homes, coloring, scan, spills, rematerializer, checker, allocation } = self;
        liveness.compute(program, effort);
        bundles.reset(program);
        homes.reset();
        if effort != Effort::Least {
            if !program.returns_twice {
                bundles.coalesce(program, liveness);
            }
            homes.plan(program, registers, liveness, bundles, (effort == Effort::Coloring).then_some(coloring));
        }
        spills.reset(program);
        scan::run(scan::Plan { program, registers, liveness, bundles, homes }, scan, spills, allocation);
        spills.place_stores(program, liveness, bundles, allocation);
        rematerializer.run(program, bundles, allocation);
        spills.pack_slots(program, liveness, bundles, allocation);
        checker.check_registers(program, allocation)?;
        if verify {
            check::symbolically(program, liveness, allocation)?;
        }
        Ok(allocation)
    }
}
