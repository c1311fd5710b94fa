//! The passes in order, and the driver that runs them.

use crate::schedule::{Finished, Summary};
use crate::{Schedule, Settings};
use tinsmith_ir::{Data, DataId, Declarations, Function, FunctionId, IdVec, Observer};

/// What the functions of a module share while they are optimized.
pub struct Unit<'a> {
    /// The module's names and types.
    pub declarations: &'a Declarations,
    /// The module's data.
    pub data: &'a IdVec<DataId, Data>,
    /// The plan, which collects the results. Without one, nothing is known of any callee.
    pub schedule: Option<&'a Schedule>,
    /// What is asked for.
    pub settings: Settings,
}

/// The optimizer for one thread, with memory that is reused between functions.
#[derive(Default)]
pub struct Optimizer {}

impl Optimizer {
    /// Optimizes a function in which `ptr` is erased, and tells whether it changed.
    pub fn run(
        &mut self,
        _id: FunctionId,
        _function: &mut Function,
        _unit: &Unit<'_>,
        _observer: &mut dyn Observer,
    ) -> bool {
        false
    }

    /// Hands an optimized function to the schedule, for its callers to inline.
    pub fn finish(&mut self, id: FunctionId, function: Function, _declarations: &Declarations, schedule: &Schedule) {
        schedule.finish(id, Finished { function, summary: Summary::default() });
    }
}
