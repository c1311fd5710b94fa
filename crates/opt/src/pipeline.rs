//! The passes in order, and the driver that runs them.
//!
//! A function is inlined as the early passes leave it. Only those that remain afterward get the late ones.

use crate::Level::{O0, O1, O2, O3};
use crate::loops::{hoist, promote, release, rotate, speculate, strength, unroll, unswitch, version};
use crate::schedule::Finished;
use crate::{Level, Schedule, Settings};
use crate::{
    alias, builtins, constants, copier, debug, duplicate, if_conversion, inline, merge_stores, pure_calls, simplify,
    sink, slots, switches, tail_calls, threading, tidy,
};
use smallvec::SmallVec;
use tinsmith_ir::analysis::Analyses;
use tinsmith_ir::ssa::SsaBuilder;
use tinsmith_ir::{Data, DataId, Declarations, Function, FunctionId, IdVec, Inlining, Observer};

const BUILTINS: Pass = Pass::new("builtins", O1, builtins::run);
const PROMOTE_SLOTS: Pass = Pass::new("promote-slots", O1, slots::promote);
const SIMPLIFY: Pass = Pass::new("simplify", O1, simplify::run).cleaning();
const TIDY: Pass = Pass::new("tidy", O1, tidy::run).cleaning().quiet();
const TIDY_BLOCKS: Pass = Pass::new("tidy-blocks", O1, tidy::blocks).quiet();
const INLINE: Pass = Pass::new("inline", O0, inline::run);
const HOIST: Pass = Pass::new("hoist", O1, hoist::run);
const UNROLL_FULLY: Pass = Pass::new("unroll-fully", O2, unroll::fully);

const EARLY: &[Pass] = &[
    // Front ends leave many empty blocks, which every analysis would pay for.
    TIDY_BLOCKS,
    BUILTINS,
    PROMOTE_SLOTS,
    // Before simplify, whose branch facts would break up the comparison trees.
    Pass::new("recover-switches", O1, switches::recover),
    INLINE,
    SIMPLIFY,
    // Inlining and folding show more constant lengths and offsets, and slots whose address goes nowhere.
    BUILTINS,
    PROMOTE_SLOTS.then(&[SIMPLIFY]),
    TIDY,
    Pass::new("propagate-constants", O3, constants::propagate).then(&[TIDY, SIMPLIFY, TIDY]),
    Pass::new("thread-jumps", O1, threading::run).then(&[TIDY]),
    Pass::new("tail-calls", O2, tail_calls::run),
    Pass::new("if-conversion", O1, if_conversion::run).then(&[TIDY_BLOCKS]),
    // The second round takes the loop around one that has gone.
    UNROLL_FULLY.then(&[SIMPLIFY, TIDY, UNROLL_FULLY.then(&[SIMPLIFY, TIDY]), PROMOTE_SLOTS]),
];

const LATE: &[Pass] = &[
    Pass::new("rotate-loops", O2, rotate::run).then(&[SIMPLIFY, TIDY]),
    // The loop passes that follow need the preheaders that it leaves, and invariants outside their loops.
    HOIST,
    Pass::new("pure-calls", O1, pure_calls::run).then(&[SIMPLIFY, TIDY, HOIST]),
    Pass::new("unswitch", O2, unswitch::run).then(&[TIDY, HOIST]),
    Pass::new("speculate-loads", O2, speculate::run).then(&[SIMPLIFY, TIDY, HOIST]),
    Pass::new("promote-memory", O2, promote::fixed_addresses),
    Pass::new("version-loops", O2, version::run).then(&[SIMPLIFY, TIDY, HOIST]),
    Pass::new("reduce-strength", O2, strength::run),
    // Only now do neighboring elements share a base.
    Pass::new("carry-stores", O2, promote::moving_addresses),
    Pass::new("unroll", O3, unroll::by_factor).then(&[SIMPLIFY, TIDY, HOIST]),
    Pass::new("release-counters", O2, release::run),
    Pass::new("merge-stores", O2, merge_stores::run),
    // After the loop passes, since regrouping loses `no_wrap`.
    Pass::new("e-graph", O3, simplify::egraph::run).then(&[HOIST]),
    Pass::new("sink", O1, sink::run),
];

/// For a function whose dialects are not lowered yet. No other pass knows their instructions.
const BEFORE_LOWERING: &[Pass] = &[TIDY_BLOCKS, PROMOTE_SLOTS, SIMPLIFY, TIDY, HOIST];

struct Pass {
    name: &'static str,
    /// The lowest level that runs it.
    level: Level,
    /// Tells whether it changed the function.
    run: fn(&mut Context<'_>) -> bool,
    /// What runs next if it did.
    after_change: &'static [Pass],
    /// Whether it only cleans up after others, and so is skipped until one of them has changed something.
    is_cleaning: bool,
    /// Whether its changes leave nothing to clean up.
    is_quiet: bool,
}

impl Pass {
    const fn new(name: &'static str, level: Level, run: fn(&mut Context<'_>) -> bool) -> Self {
        Self { name, level, run, after_change: &[], is_cleaning: false, is_quiet: false }
    }

    const fn cleaning(self) -> Self {
        Self { is_cleaning: true, ..self }
    }

    const fn quiet(self) -> Self {
        Self { is_quiet: true, ..self }
    }

    const fn then(self, after_change: &'static [Self]) -> Self {
        Self { after_change, ..self }
    }
}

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

/// What a pass works with.
pub(crate) struct Context<'a> {
    pub id: FunctionId,
    pub function: &'a mut Function,
    pub unit: &'a Unit<'a>,
    pub analyses: &'a mut Analyses,
    pub scratch: &'a mut Scratch,
    pub fuel: &'a mut Fuel,
}

/// Each pass's memory, kept between functions.
#[derive(Default)]
pub(crate) struct Scratch {
    pub aliases: alias::Escapes,
    pub copier: copier::Copier,
    pub duplicator: duplicate::Duplicator,
    pub simplify: simplify::Scratch,
    pub sink: sink::Scratch,
    pub slots: slots::Scratch,
    pub ssa: SsaBuilder,
    pub tidy: tidy::Scratch,
}

/// Counts rewrites against [`Settings::rewrite_limit`]. Each run of a pass is one, and so is each rule that fires.
#[derive(Default)]
pub(crate) struct Fuel {
    used: u64,
    limit: u64,
    /// The name of the latest rewrite.
    pub latest: &'static str,
}

impl Fuel {
    #[inline]
    pub fn is_left(&self) -> bool {
        self.used < self.limit
    }

    #[inline]
    pub fn spend(&mut self, rewrite: &'static str) {
        self.used += 1;
        self.latest = rewrite;
    }

    /// Counts a rule before it is tried, so that the rules that it sets off come after it. Returns its number.
    #[inline]
    pub fn reserve(&mut self) -> u64 {
        self.used += 1;
        self.used
    }

    /// Names the rule that fired under a reserved number, or takes the number back if none did.
    #[inline]
    pub fn settle(&mut self, number: u64, rule: Option<&'static str>) {
        match rule {
            Some(rule) if number == self.used => self.latest = rule,
            Some(_) => {}
            None => self.used -= 1,
        }
    }
}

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
            self.analyses.forget();
            debug::bind::start(function, unit.declarations, &mut self.analyses);
            return self.run_list(BEFORE_LOWERING, id, function, unit, observer);
        }
        self.run_early(id, function, unit, observer) | self.run_list(LATE, id, function, unit, observer)
    }

    /// The first part of [`Self::run`], for a function that goes to [`Self::finish_early`] next.
    pub fn run_early(
        &mut self,
        id: FunctionId,
        function: &mut Function,
        unit: &Unit<'_>,
        observer: &mut dyn Observer,
    ) -> bool {
        self.analyses.forget();
        debug::bind::start(function, unit.declarations, &mut self.analyses);
        self.run_list(EARLY, id, function, unit, observer)
    }

    /// Stands for [`Self::run_early`] and [`Self::finish_early`] at `-O0`, where only what is always inlined is. A
    /// function that has no part in that goes to the schedule as it is.
    pub fn inline_forced(
        &mut self,
        id: FunctionId,
        mut function: Function,
        unit: &Unit<'_>,
        schedule: &Schedule,
        observer: &mut dyn Observer,
    ) {
        if function.inlining != Inlining::Always && !inline::has_forced_sites(id, &function, unit) {
            return schedule.finish(id, Finished { function, ..Finished::default() });
        }
        self.analyses.forget();
        // The code generator deals with slots that are aligned beyond the stack.
        function.pin_locals(&unit.declarations.debug, u32::MAX);
        self.compact(&mut function);
        self.run_list(&[INLINE], id, &mut function, unit, observer);
        function.resolve_all();
        self.finish_early(id, function, unit, schedule);
    }

    /// Hands a function to the schedule, for its callers to inline. It is compacted on the way.
    pub fn finish_early(&mut self, id: FunctionId, mut function: Function, unit: &Unit<'_>, schedule: &Schedule) {
        self.compact(&mut function);
        let summary = inline::summarize(&function, unit.declarations, unit.settings.level);
        schedule.finish(id, Finished { function, summary, all_slots_escape: self.scratch.aliases.is_hopeless });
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

    /// The rest of [`Self::run`], for a function that the schedule has given back. Blocks that nothing reaches end up
    /// empty.
    pub fn run_late(&mut self, function: &mut Function, unit: &Unit<'_>, observer: &mut dyn Observer) -> bool {
        self.analyses.forget();
        self.scratch.aliases.is_hopeless = unit.schedule.is_some_and(|each| each.all_slots_escape(function.symbol));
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
        run_passes(passes, &mut Context { id, function, unit, analyses, scratch, fuel }, observer, &mut SmallVec::new())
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

fn run_passes(
    passes: &[Pass],
    context: &mut Context<'_>,
    observer: &mut dyn Observer,
    up_to_date: &mut SmallVec<[&'static str; 2]>,
) -> bool {
    let mut changed = false;
    for pass in passes {
        if context.unit.settings.level < pass.level || up_to_date.contains(&pass.name) || !context.fuel.is_left() {
            continue;
        }
        observer.begin(pass.name);
        context.fuel.spend(pass.name);
        let has_changed = (pass.run)(context);
        if has_changed && !pass.is_quiet {
            up_to_date.clear();
        }
        up_to_date.extend(pass.is_cleaning.then_some(pass.name));
        if has_changed {
            observer.changed(context.function);
            run_passes(pass.after_change, context, observer, up_to_date);
            changed = true;
        }
    }
    changed
}
