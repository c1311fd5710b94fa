//! Makes the code after a loop use a counter's next value in place of its last, so that both can share a register.
//!
//! ```text
//! do { old = p; p += 3 } while (c); use(old)   →   do { p += 3 } while (c); use(p - 3)
//! ```
//!
//! That may take a new block on the exit, which `sink` cannot add. `sink/rebase.rs` takes the offsets in other loops.

use super::for_each_loop;
use super::induction::counters;
use super::shape::at_end;
use crate::pipeline::Context;
use smallvec::SmallVec;
use tinsmith_ir::Opcode;

pub fn run(context: &mut Context<'_>) -> bool {
    for_each_loop(context, |workshop, shape| {
        let exit = shape.only_exit(workshop.function).filter(|_| shape.blocks.len() == 1)?;
        let mut counters: SmallVec<[_; 4]> = counters(workshop.function, shape).collect();
        let (function, used_elsewhere) = (!counters.is_empty()).then(|| workshop.with_values_used_elsewhere())?;
        counters
            .retain(|counter| used_elsewhere.contains(counter.param) || function.args(exit).contains(&counter.param));
        let function = &mut *workshop.function;
        let after = (!counters.is_empty()).then(|| shape.split_exit(function, exit))?;
        for counter in counters {
            let inside = shape.add_param(function, counter.initial);
            shape.carry(function, counter.next);
            let mut cursor = function.first(shape.header);
            while let Some(inst) = cursor {
                cursor = function.next(inst);
                function
                    .operands_mut(inst)
                    .iter_mut()
                    .filter(|each| **each == counter.param)
                    .for_each(|each| *each = inside);
            }
            let carried = function.args_mut(shape.back.edge).iter_mut();
            carried.filter(|each| **each == counter.param).for_each(|each| *each = inside);
            let last =
                at_end(function, after).binary_constant(Opcode::Iadd, counter.next, counter.step.wrapping_neg() as u64);
            function.forward(counter.param, last);
        }
        Some(())
    })
}
