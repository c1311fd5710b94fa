//! Makes bindings refer to the definitions that reach them, and drops those that none does.
//!
//! A value that is not in a register cannot be shown wrong. But one that a later pass finds to be a constant could, so a
//! binding has to go as soon as its value's definition does not come first on every path.

use super::{Rebinder, find_joins};
use tinsmith_graph::{Dominators, Groups};
use tinsmith_ir::analysis::Analyses;
use tinsmith_ir::debug::Held;
use tinsmith_ir::ssa::SsaBuilder;
use tinsmith_ir::{Block, Function, IdVec, Opcode, Value, Variable};

/// Values that have several definitions now, as SSA construction has just been told of them.
pub struct Copies<'a> {
    /// The variable that stands for each such value.
    pub variables: &'a IdVec<Value, Variable>,
    pub variable_count: usize,
    pub ssa: &'a SsaBuilder,
}

/// Follows the repair of SSA form after blocks have been duplicated.
#[inline]
pub fn after_repair(function: &mut Function, analyses: &mut Analyses, copies: &Copies<'_>) {
    if function.debug.as_ref().is_some_and(|debug| debug.has_bindings()) {
        rename(function, analyses, copies);
    }
}

/// Drops the bindings of values that have been removed, or moved down.
#[inline]
pub fn drop_unavailable(function: &mut Function, analyses: &mut Analyses) {
    if function.debug.as_ref().is_some_and(|debug| debug.has_bindings()) {
        rename(
            function,
            analyses,
            &Copies { variables: &IdVec::default(), variable_count: 0, ssa: &Default::default() },
        );
    }
}

fn rename(function: &mut Function, analyses: &mut Analyses, copies: &Copies<'_>) {
    let (cfg, dominators) = analyses.dominators(function);
    let (mut blocks, mut definitions) = (Groups::default(), Groups::default());
    let assignments = copies.ssa.assignments().iter();
    blocks.rebuild(copies.variable_count, &assignments.clone().map(|it| (it.0, it.1.0)).collect::<Vec<_>>());
    definitions.rebuild(function.blocks().len(), &assignments.map(|it| (it.1.0, (it.0, it.1.1))).collect::<Vec<_>>());
    let joins = find_joins(&blocks, copies.variable_count, Some(copies.ssa), function, (cfg, dominators));
    let mut current = IdVec::<Variable, Value>::filled(copies.variable_count, Value::NONE);
    // What each assignment has replaced, and where in the dominator tree's preorder it ends.
    let mut replaced: Vec<(u32, Variable, Value)> = Vec::new();
    let mut rebinder = Rebinder::default();
    for &block in dominators.preorder() {
        let subtree = dominators.subtree(block);
        while let Some((_, variable, value)) = replaced.pop_if(|each| each.0 <= subtree.start) {
            current[variable] = value;
        }
        for &(variable, value) in joins[block].iter().chain(&definitions[block]) {
            replaced.push((subtree.end, variable, std::mem::replace(&mut current[variable], value)));
        }
        rebinder.forget();
        let mut cursor = function.first(block);
        while let Some(inst) = cursor {
            cursor = function.next(inst);
            rebinder.rebind(function, inst, |function, list| {
                list.retain_mut(|binding| {
                    let Held::Value(value) = &mut binding.held else { return true };
                    *value = latest(function, copies, &current, *value);
                    *value != Value::NONE && is_available(function, dominators, *value, block)
                });
            });
        }
    }
}

/// The definition of a value that is current, or none.
fn latest(function: &Function, copies: &Copies<'_>, current: &IdVec<Variable, Value>, mut value: Value) -> Value {
    loop {
        if let Some(variable) = copies.variables.get(value).and_then(|variable| variable.some()) {
            return current[variable].some().map_or(Value::NONE, |value| function.resolve_held(value));
        } else if function[value].op == Opcode::Forward {
            value = function[value].first();
        } else if function.resolve_held(value) == value {
            return value;
        } else {
            value = function[value].first();
        }
    }
}

fn is_available(function: &Function, dominators: &Dominators, value: Value, block: Block) -> bool {
    function[value].op.is_constant() || function.block_of(value).is_some_and(|home| dominators.dominates(home, block))
}
