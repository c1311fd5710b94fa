//! The order in which functions are optimized, and the finished bodies that later ones inline.
//!
//! A function comes after its callees, except in a cycle. It may look only at those before it, and waits for them if
//! another thread is still at work on one, so the result does not depend on timing.

use crate::references::{drop_unreachable_by, symbols_of};
use std::sync::OnceLock;
use tinsmith_graph::{BitSet, Groups, IdVec};
use tinsmith_ir::{Behaviour, Declarations, Definition, Function, FunctionId, Linkage, Module, Symbol};

/// An optimized function, and what its callers want to know of it.
#[derive(Default)]
pub(crate) struct Finished {
    /// It has a body only if it may be inlined.
    pub function: Function,
    pub summary: Summary,
    pub references: Vec<Symbol>,
    /// What slot promotion has found, which spares the late passes an analysis.
    pub all_slots_escape: bool,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Summary {
    /// About how many machine instructions it takes, unless no caller will inline it.
    pub inline_cost: Option<u32>,
    pub never_returns: bool,
    /// Whether it may write memory that its caller can see.
    pub writes: bool,
}

#[derive(Default)]
struct Entry {
    position: u32,
    call_sites: u32,
    /// Whether it has to exist even if every call is inlined.
    is_kept: bool,
    /// Whether any function names it.
    is_named: bool,
    finished: OnceLock<Finished>,
}

/// A plan for optimizing a module.
pub struct Schedule {
    entries: IdVec<FunctionId, Entry>,
    /// The functions that have been given back with [`Finished::all_slots_escape`].
    escaping: BitSet<Symbol>,
    /// What each function that has been given back refers to.
    references: IdVec<FunctionId, Vec<Symbol>>,
    pub(crate) has_pure_functions: bool,
}

impl Schedule {
    /// Plans for all functions of a module.
    pub fn new(module: &Module) -> Self {
        let mut entries: IdVec<FunctionId, Entry> = module.functions.iter().map(|_| Entry::default()).collect();
        let defined = |symbol| function_id(&module.declarations, symbol);
        let mut references = Vec::new();
        let mut last_caller = IdVec::filled(entries.len(), FunctionId::NONE);
        for (caller, function) in module.functions.entries() {
            let calls = function.values().filter(|&value| function[value].op.is_call());
            for callee in calls.filter_map(|call| defined(function.callee(call)?)) {
                entries[callee].call_sites += 1;
                last_caller[callee] = caller;
            }
            for named in symbols_of(function).filter_map(defined) {
                entries[named].is_kept |= last_caller[named] != caller;
                entries[named].is_named = true;
                references.push((caller, named));
            }
            entries[caller].is_kept |= module.declarations.symbols[function.symbol].linkage != Linkage::Local;
        }
        for named in module.data.iter().flat_map(|data| data.referenced_symbols()).filter_map(defined) {
            entries[named].is_kept = true;
        }
        let mut callees = Groups::default();
        callees.rebuild(entries.len(), &references);
        let heights = heights(&callees, entries.len());
        // Functions of one height are independent, so threads seldom wait for one another.
        let mut order: Vec<FunctionId> = entries.ids().collect();
        order.sort_by_key(|&id| heights[id]);
        order.iter().zip(0..).for_each(|(&id, position)| entries[id].position = position);
        let has_pure_functions = module.declarations.symbols.iter().any(|symbol| symbol.behaviour == Behaviour::Pure);
        Self { references: IdVec::default(), escaping: BitSet::default(), entries, has_pure_functions }
    }

    /// A function's place in the order in which work has to start.
    pub fn position(&self, id: FunctionId) -> u32 {
        self.entries[id].position
    }

    /// Gives up on a function, so that no thread waits for it.
    pub fn abandon(&self, id: FunctionId) {
        self.finish(id, Finished::default());
    }

    /// Puts the functions that it has taken back in their module, once all are finished.
    pub fn give_back(&mut self, module: &mut Module) {
        self.escaping.reset(module.declarations.symbols.len());
        for (entry, place) in std::mem::take(&mut self.entries).into_iter().zip(module.functions.iter_mut()) {
            let finished = entry.finished.into_inner().expect("every function is finished");
            if finished.summary.inline_cost.is_some() {
                *place = finished.function;
            }
            if finished.all_slots_escape {
                self.escaping.insert(place.symbol);
            }
            self.references.push(finished.references);
        }
    }

    /// After [`Self::give_back`], drops the definitions that nothing reaches, and tells whether there were any.
    pub fn drop_unreachable(&self, module: &mut Module) -> bool {
        drop_unreachable_by(module, |id, _, found| found.extend(&self.references[id]))
    }

    pub(crate) fn all_slots_escape(&self, function: Symbol) -> bool {
        self.escaping.contains(function)
    }

    pub(crate) fn finish(&self, id: FunctionId, finished: Finished) {
        self.entries[id].finished.get_or_init(|| finished);
    }

    /// The optimized `callee`, if it comes before `caller`.
    pub(crate) fn finished(&self, caller: FunctionId, callee: FunctionId) -> Option<&Finished> {
        (self.entries[callee].position < self.entries[caller].position).then(|| self.entries[callee].finished.wait())
    }

    /// Whether a call in the module could turn out to be one of this function.
    pub(crate) fn may_be_called(&self, id: FunctionId) -> bool {
        self.entries[id].is_named
    }

    /// How many calls would have to be inlined for the function to go away, if it can.
    pub(crate) fn calls_to_remove(&self, id: FunctionId) -> Option<u32> {
        (!self.entries[id].is_kept).then_some(self.entries[id].call_sites)
    }
}

pub(crate) fn function_id(declarations: &Declarations, symbol: Symbol) -> Option<FunctionId> {
    if let Definition::Function(id) = declarations.symbols[symbol].final_definition() { Some(id) } else { None }
}

/// The length of the longest chain of calls from each function, leaving out those that close a cycle.
fn heights(callees: &Groups<FunctionId, FunctionId>, count: usize) -> IdVec<FunctionId, u32> {
    let mut heights = IdVec::filled(count, 0);
    let mut is_seen = IdVec::filled(count, false);
    let mut path = Vec::new();
    for root in heights.ids() {
        if !std::mem::replace(&mut is_seen[root], true) {
            path.push((root, callees[root].iter()));
        }
        while let Some((caller, remaining)) = path.last_mut() {
            if let Some(&callee) = remaining.find(|&&callee| !std::mem::replace(&mut is_seen[callee], true)) {
                path.push((callee, callees[callee].iter()));
            } else {
                heights[*caller] = 1 + callees[*caller].iter().map(|&callee| heights[callee]).max().unwrap_or(0);
                path.pop();
            }
        }
    }
    heights
}
