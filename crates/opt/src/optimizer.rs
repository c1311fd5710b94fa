//! Takes one function through the lists of `pipeline.rs`.

use crate::fuel::Fuel;
use crate::pipeline::{self, BEFORE_LOWERING, Context, EARLY, FORCED_INLINING, LATE, Pass, Scratch};
use crate::schedule::Finished;
use crate::{Level, Schedule, Unit, debug, inline, references};
use tinsmith_ir::analysis::Analyses;
use tinsmith_ir::{Function, FunctionId, Inlining, Observer};

/// The optimizer for one thread, with memory that is reused between functions.
#[derive(Default)]
pub struct Optimizer {
    analyses: Analyses,
    scratch: Scratch,
    fuel: Fuel,
    spare: Function,
}

impl Optimizer {
    /// Optimizes a function in which `ptr` is erased, and tells whether it changed.
    pub fn run(
        &mut self,
        id: FunctionId,
        function: &mut Function,
        unit: &Unit<'_>,
        observer: &mut dyn Observer,
    ) -> bool {
        if function.may_use_dialects() {
            return self.start(BEFORE_LOWERING, id, function, unit, observer);
        }
        self.run_early(id, function, unit, observer) | self.run_late(function, unit, observer)
    }

    /// The first part of [`Self::run`].
    pub fn run_early(
        &mut self,
        id: FunctionId,
        function: &mut Function,
        unit: &Unit<'_>,
        observer: &mut dyn Observer,
    ) -> bool {
        match unit.settings.level {
            Level::O0 => self.inline_forced(id, function, unit, observer),
            _ => self.start(EARLY, id, function, unit, observer),
        }
    }

    fn start(
        &mut self,
        passes: &[Pass],
        id: FunctionId,
        function: &mut Function,
        unit: &Unit<'_>,
        observer: &mut dyn Observer,
    ) -> bool {
        self.analyses.forget();
        debug::bind::start(function, unit.declarations, &mut self.analyses);
        self.run_list(passes, id, function, unit, observer)
    }

    fn inline_forced(
        &mut self,
        id: FunctionId,
        function: &mut Function,
        unit: &Unit<'_>,
        observer: &mut dyn Observer,
    ) -> bool {
        self.analyses.forget();
        let takes_part = unit.schedule.is_some()
            && (function.inlining == Inlining::Always || inline::has_forced_sites(id, function, unit));
        if takes_part {
            // The code generator deals with slots that are aligned beyond the stack.
            function.pin_locals(&unit.declarations.debug, u32::MAX);
            self.compact(function);
            self.run_list(FORCED_INLINING, id, function, unit, observer);
            function.resolve_all();
        }
        takes_part
    }

    /// Tells the schedule what callers want to know of a function after [`Self::run_early`]. If one may inline it, the
    /// schedule takes the function, and this says so.
    pub fn finish_early(
        &mut self,
        id: FunctionId,
        function: &mut Function,
        unit: &Unit<'_>,
        schedule: &Schedule,
    ) -> bool {
        debug::rename::drop_unavailable(function, &mut self.analyses);
        let cfg = self.analyses.cfg(function);
        let (summary, references) =
            (inline::summarize(id, function, cfg, unit), references::of_live_code(function, cfg));
        let mut taken = Function::new(function.symbol, function.signature);
        if summary.inline_cost.is_some() {
            self.compact(function);
            std::mem::swap(function, &mut taken);
        }
        let all_slots_escape = self.scratch.aliases.is_hopeless;
        schedule.finish(id, Finished { function: taken, summary, references, all_slots_escape });
        summary.inline_cost.is_some()
    }

    /// Rids the function that it optimized last of what is unreachable or removed, and numbers the rest in order.
    pub fn compact(&mut self, function: &mut Function) {
        debug::rename::drop_unavailable(function, &mut self.analyses);
        self.scratch.copier.compact(function, self.analyses.loops(function).1.order(), &mut self.spare);
        // Freed first, so that the copy can take its memory.
        *function = Function::default();
        *function = self.spare.clone();
        self.analyses.forget();
    }

    /// Takes up a function that the schedule has taken and given back, for [`Self::run_late`].
    pub fn resume(&mut self, function: &Function, schedule: &Schedule) {
        self.analyses.forget();
        self.scratch.aliases.is_hopeless = schedule.all_slots_escape(function.symbol);
    }

    /// The rest of [`Self::run`]. Blocks that nothing reaches end up empty.
    pub fn run_late(&mut self, function: &mut Function, unit: &Unit<'_>, observer: &mut dyn Observer) -> bool {
        let changed = self.run_list(LATE, FunctionId::NONE, function, unit, observer);
        self.analyses.clear_unreachable_blocks(function);
        changed
    }

    /// The analyses of the function that it optimized last.
    pub fn analyses(&mut self) -> &mut Analyses {
        &mut self.analyses
    }

    fn run_list(
        &mut self,
        passes: &[Pass],
        id: FunctionId,
        function: &mut Function,
        unit: &Unit<'_>,
        observer: &mut dyn Observer,
    ) -> bool {
        let Self { analyses, scratch, fuel, .. } = self;
        fuel.limit = unit.settings.rewrite_limit.unwrap_or(u64::MAX);
        pipeline::run(passes, &mut Context { id, function, unit, analyses, scratch, fuel }, observer)
    }

    /// How many rewrites it has made, and the name of the latest.
    pub fn rewrites(&self) -> (u64, &'static str) {
        (self.fuel.used, self.fuel.latest)
    }

    /// Each rule of `simplify` and of the e-graph, and how often it has fired.
    pub fn rule_counts(&self) -> impl Iterator<Item = (&'static str, u64)> {
        self.scratch.simplify.rule_counts()
    }
}
