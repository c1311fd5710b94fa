//! Keeps debug information true while the optimizer works. None of it changes an instruction.
//!
//! Each location says which values variables hold there, so most passes need do nothing. The others have a hook:
//!
//! | What a pass does | What keeps up |
//! |---|---|
//! | Promotes a slot | [`bind`] turns its stores into bindings |
//! | Duplicates blocks | [`rename`] makes bindings refer to the copy that ran last |
//! | Copies another function | [`import`] brings its scopes, calls and locals along |
//! | Moves an instruction up | `Function::move_before` gives it the location where it lands |
//! | Moves one down, or drops or delays a store | [`delay`] and [`note_dropped_store`] mark memory as stale |

pub mod bind;
pub mod import;
pub mod rename;

use crate::alias::{self, Object};
use tinsmith_graph::{Cfg, Dominators, Frontiers, Groups};
use tinsmith_ir::debug::{Binding, Bindings, Context, Home};
use tinsmith_ir::ssa::SsaBuilder;
use tinsmith_ir::{Block, Declarations, Effects, Function, IdVec, Value, Variable};

/// An instruction that moves past more than this many is taken to pass a store.
const LONGEST_SEARCH: usize = 32;

/// Notes that a store is about to be dropped, and that memory lacks it until `successor` has run.
#[inline]
pub fn note_dropped_store(function: &mut Function, declarations: &Declarations, store: Value, successor: Value) {
    if may_write_variable(function, declarations, store) {
        function.mark_stale(function.next(store), successor);
    }
}

/// Whether a store may write a global, a local of this function, or one of a function that it is later inlined into.
#[inline]
pub fn may_write_variable(function: &Function, declarations: &Declarations, store: Value) -> bool {
    let Some(debug) = function.debug.as_ref().filter(|_| declarations.debug.has_variables()) else { return false };
    match alias::object(function, function[store].first()) {
        Object::Slot(slot) if debug.locals.len() <= LONGEST_SEARCH => debug
            .locals
            .iter()
            .any(|local| local.is_indirect || matches!(local.home, Home::Slot(home, _) if home == slot)),
        _ => true,
    }
}

/// Moves an instruction down, in front of `next`. It keeps its line, so memory must not be shown there if it has changed.
#[inline]
pub fn delay(function: &mut Function, declarations: &Declarations, next: Value, inst: Value) {
    let location = function.location(inst);
    let is_stale = function.debug.is_some() && declarations.debug.has_variables() && {
        let later = std::iter::successors(function.next(inst), |&each| function.next(each)).take(LONGEST_SEARCH);
        !later
            .take_while(|&each| each == next || !function[each].effects().any(Effects::WRITES))
            .any(|each| each == next)
    };
    function.move_before(next, inst);
    function.set_location(inst, location);
    if is_stale {
        function.mark_stale(Some(inst), inst);
    }
}

/// For each block, the variables that different assignments may reach it with, and the parameter that SSA construction
/// has made for each, if any.
fn find_joins(
    assignments: &Groups<Variable, Block>,
    variable_count: usize,
    ssa: Option<&SsaBuilder>,
    function: &Function,
    (cfg, dominators): (&Cfg, &Dominators),
) -> Groups<Block, (Variable, Value)> {
    let mut frontiers = Frontiers::default();
    frontiers.compute_for_iteration(cfg, dominators);
    let (mut joins, mut work) = (Vec::new(), Vec::new());
    let mut latest = IdVec::<Block, Variable>::filled(function.blocks().len(), Variable::NONE);
    for variable in (0..variable_count as u32).map(Variable) {
        work.extend_from_slice(&assignments[variable]);
        while let Some(block) = work.pop() {
            for &join in frontiers.of(block) {
                if std::mem::replace(&mut latest[join], variable) != variable {
                    joins.push((join, (variable, Value::NONE)));
                    work.push(join);
                }
            }
        }
    }
    // These come later in their groups, so they win.
    for &(variable, param) in ssa.map_or(&[][..], SsaBuilder::added_params) {
        joins.extend(function.block_of(param).map(|block| (block, (variable, param))));
    }
    let mut by_block = Groups::default();
    by_block.rebuild(function.blocks().len(), &joins);
    by_block
}

/// Gives instructions new bindings, and shares the work among a run of those that had the same.
#[derive(Default)]
struct Rebinder {
    latest: Option<(Bindings, Bindings)>,
    list: Vec<Binding>,
}

impl Rebinder {
    /// Says that equal lists may change in another way from now on.
    fn forget(&mut self) {
        self.latest = None;
    }

    fn rebind(&mut self, function: &mut Function, inst: Value, change: impl FnOnce(&Function, &mut Vec<Binding>)) {
        let context = function.context(inst);
        let old = context.bindings;
        let bindings = self.latest.filter(|latest| latest.0 == old).map_or_else(
            || {
                self.list.clear();
                self.list.extend_from_slice(function.debug.as_ref().map_or(&[], |debug| debug.bindings(old)));
                change(function, &mut self.list);
                let debug = function.debug.as_mut().expect("the function is described");
                if debug.bindings(old) == self.list { old } else { debug.add_bindings(&self.list) }
            },
            |latest| latest.1,
        );
        self.latest = Some((old, bindings));
        function.set_context(inst, Context { bindings, ..context });
    }
}
