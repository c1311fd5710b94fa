//! Runs most turns of a counted loop of one block in vectors.
//!
//! ```text
//! for (i..n) a[i] += 1   →   while (4 turns are left) { a[i..i + 4] += 1; i += 4 } for (i..n) a[i] += 1
//! ```
//!
//! `recipe` says how, `reductions` which sums can be split among lanes, and `emit` builds the loop. Floats are never
//! reassociated. The scalar loop stays, for the turns that are left over and for when a guard fails.

mod emit;
mod recipe;
mod reductions;

use super::Workshop;
use super::batches::Batches;
use super::guards::Guards;
use super::induction::Induction;
use super::streams::{Separations, Stream};
use recipe::Recipe;
use reductions::Reduction;
use smallvec::SmallVec;
use tinsmith_ir::{Function, Value};

const LARGEST_LOOP: usize = 160;
/// In percent of the scalar loop's cost.
const HIGHEST_COST: u32 = 80;
/// A body up to this cost is repeated, unless that leaves too many turns over.
const COSTLIEST_REPEATED: u32 = 16;
const MOST_TURNS_WHEN_REPEATED: u32 = 16;
/// Accumulators beyond these would be spilled.
const MOST_ACCUMULATORS: u32 = 8;

/// All that is decided about a loop.
struct Plan {
    recipe: Recipe,
    streams: SmallVec<[Stream; 8]>,
    reductions: SmallVec<[Reduction; 2]>,
    /// 1 if the addresses rise, and -1 if they fall. Then the first lane holds the latest turn.
    direction: i64,
    /// How often the body of the vector loop runs the recipe.
    repeats: u32,
}

pub fn run(workshop: &mut Workshop<'_>, induction: &Induction<'_>) -> Option<()> {
    let (function, shape, support) = (&*workshop.function, induction.shape, workshop.unit.settings.vectors);
    let is_plain = shape.blocks.len() == 1 && shape.size <= LARGEST_LOOP && !shape.has_other_effects;
    let exit = shape.only_exit(function).filter(|_| is_plain && support.bytes > 0)?;
    let mut guards = Guards::new(function, induction)?;
    let stream = |inst| Stream::of(function, induction, &mut guards, inst);
    let streams: SmallVec<[Stream; 8]> = shape.accesses(function).map(stream).collect::<Option<_>>()?;
    let direction = streams.first().map_or(1, |stream| stream.step.signum());
    let is_dense =
        |stream: &Stream| stream.access.size <= 8 && stream.step == direction * i64::from(stream.access.size);
    (direction != 0 && streams.iter().all(is_dense)).then_some(())?;
    let reductions = reductions(function, induction)?;
    let recipe = Recipe::new(function, induction, &reductions, support)?;
    let (cost, scalar_cost) = recipe.costs(support)?;
    let accumulators: u32 = reductions.iter().map(|each| recipe.parts(function.ty(each.param), support)).sum();
    let ends_before = |turns: u32| induction.constant_last_turn(function, turns as usize - 2).is_some();
    if 100 * cost > HIGHEST_COST * scalar_cost * recipe.turns
        || accumulators > MOST_ACCUMULATORS
        || ends_before(recipe.turns)
    {
        return None;
    }
    let doubled = 2 * recipe.turns;
    let repeats =
        1 + u32::from(cost <= COSTLIEST_REPEATED && doubled <= MOST_TURNS_WHEN_REPEATED && !ends_before(2 * doubled));
    let mut separations = Separations::default();
    separations.allow_batches(&streams, recipe.turns, workshop.with_aliases().1)?;
    let plan = Plan { recipe, streams, reductions, direction, repeats };
    let is_known_afterward = |value: Value| {
        induction.counters.iter().any(|counter| counter.param == value || counter.next == value)
            || plan.reductions.iter().any(|reduction| reduction.next == value)
    };
    let (function, used_elsewhere) = workshop.with_values_used_elsewhere();
    let values = function.params(shape.header).iter().copied().chain(function.insts(shape.header));
    let is_used_afterward = |value| used_elsewhere.contains(value) || function.args(exit).contains(&value);
    values.filter(|&value| is_used_afterward(value)).all(is_known_afterward).then_some(())?;
    let mut checks = guards.emit(workshop.function);
    separations.emit(&mut checks);
    let batches = Batches::open(checks, shape, plan.recipe.turns * repeats);
    emit::vector_loop(workshop, induction, &plan, &batches, exit);
    Some(())
}

/// `None` unless each parameter is a counter or a reduction.
fn reductions(function: &Function, induction: &Induction<'_>) -> Option<SmallVec<[Reduction; 2]>> {
    let params = function.params(induction.shape.header).iter().enumerate();
    let others = params.filter(|&(_, &param)| !induction.counters.iter().any(|counter| counter.param == param));
    others.map(|(position, _)| Reduction::of(function, induction.shape, position)).collect()
}
