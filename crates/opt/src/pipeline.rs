//! The passes in order, and the driver that runs them.
//!
//! A function is inlined as the early passes leave it. The late ones prepare its own code.

use crate::Level::{O0, O1, O2, O3};
use crate::fuel::Fuel;
use crate::loops::{hoist, promote, release, rotate, speculate, strength, unroll, unswitch, version};
use crate::{Level, Schedule, Settings};
use crate::{
    alias, builtins, constants, copier, duplicate, if_conversion, inline, merge_stores, pure_calls, simplify, sink,
    slots, switches, tail_calls, threading, tidy,
};
use smallvec::SmallVec;
use tinsmith_ir::analysis::Analyses;
use tinsmith_ir::ssa::SsaBuilder;
use tinsmith_ir::{Data, DataId, Declarations, Function, FunctionId, IdVec, Observer};

const BUILTINS: Pass = Pass::new("builtins", O1, builtins::run);
const PROMOTE_SLOTS: Pass = Pass::new("promote-slots", O1, slots::promote);
const SIMPLIFY: Pass = Pass::new("simplify", O1, simplify::run).cleaning();
const TIDY: Pass = Pass::new("tidy", O1, tidy::run).cleaning().quiet();
const TIDY_BLOCKS: Pass = Pass::new("tidy-blocks", O1, tidy::blocks).quiet();
const INLINE: Pass = Pass::new("inline", O0, inline::run);
const HOIST: Pass = Pass::new("hoist", O1, hoist::run);
const UNROLL_FULLY: Pass = Pass::new("unroll-fully", O2, unroll::fully);

pub(crate) const EARLY: &[Pass] = &[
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

pub(crate) const LATE: &[Pass] = &[
    // Only after simplify has used each loop's test to remove the checks in its body.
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
pub(crate) const BEFORE_LOWERING: &[Pass] = &[TIDY_BLOCKS, PROMOTE_SLOTS, SIMPLIFY, TIDY, HOIST];

/// For `-O0`, where only what is always inlined is.
pub(crate) const FORCED_INLINING: &[Pass] = &[INLINE];

pub(crate) struct Pass {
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

/// Runs a list of passes, and tells whether any changed the function.
pub(crate) fn run(passes: &[Pass], context: &mut Context<'_>, observer: &mut dyn Observer) -> bool {
    run_passes(passes, context, observer, &mut SmallVec::new())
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
