//! Puts a `return` directly after each call whose results are only returned, and turns such a call to the function
//! itself into a jump, as it does a `tail_call`. The code generator makes sibling calls of the others.
//!
//! ```text
//! f(n) { ...; return f(n - 1) }   →   f(n) { again: ...; n = n - 1; goto again }
//! ```
//!
//! A function with stack memory is left alone, because the callee may have been given its address.

use crate::pipeline::Context;
use tinsmith_ir::{Block, Function, Graph, Opcode, Value, Values};

pub fn run(Context { function, unit, analyses, .. }: &mut Context<'_>) -> bool {
    let signature = &unit.declarations.signatures[function.signature];
    if function.slots.iter().any(|slot| slot.size > 0) || signature.fixed_params.is_some() {
        return false;
    }
    let revision = function.revision();
    let mut recursive = Vec::new();
    for &block in analyses.cfg(function).reverse_postorder() {
        if function[function.terminator(block)].op.is_tail_call() {
            recursive.extend(Some((block, function.terminator(block))).filter(|each| is_recursive(function, each.1)));
            continue;
        }
        let last = function.previous(function.terminator(block));
        let Some(call) = last.filter(|&inst| function[inst].op.is_call() && unit.settings.sibling_calls) else {
            continue;
        };
        let Some(returned) = returned_by(function, block).filter(|values| values.is_empty() || values[..] == [call])
        else {
            continue;
        };
        if function[function.terminator(block)].op == Opcode::Jump {
            let node = function.return_node(&returned);
            function.set_terminator(block, node);
        }
        if is_recursive(function, call) {
            recursive.push((block, call));
        }
    }
    // The JIT can replace a weak function while it runs, and the next call has to reach the new one.
    let is_final = || !unit.declarations.symbols[function.symbol].linkage.is_weak();
    if !recursive.is_empty()
        && !signature.has_aggregates()
        && is_final()
        && !function.keeps_frame_for_callees(unit.declarations)
    {
        make_loop(function, &recursive);
    }
    function.revision() != revision
}

fn is_recursive(function: &Function, call: Value) -> bool {
    function.callee(call) == Some(function.symbol) && function[call].signature() == function.signature
}

/// What the function returns from the end of a block, if it does nothing else first.
fn returned_by(function: &Function, block: Block) -> Option<Values> {
    let terminator = function.terminator(block);
    if function[terminator].op == Opcode::Return {
        return Some(function.operands(terminator).into());
    }
    let edge = function.as_op(terminator, Opcode::Jump).map(|_| function.edges(block).at(0))?;
    let (params, first) = (function.params(function.target(edge)), function.first(function.target(edge))?);
    let passed = |&value: &Value| {
        params.iter().position(|&param| param == value).map_or(value, |position| function.args(edge)[position])
    };
    (function[first].op == Opcode::Return && function.operands(first).len() <= 1)
        .then(|| function.operands(first).iter().map(passed).collect())
}

fn make_loop(function: &mut Function, recursive: &[(Block, Value)]) {
    let (header, first) = (function.create_block(), function.first(Block::ENTRY).expect("a block has a terminator"));
    for &(block, call) in recursive {
        let args: Values = function.operands(call)[1..].into();
        if call != function.terminator(block) {
            function.remove(call);
        }
        let jump = function.jump_node(header, &args);
        function.set_terminator(block, jump);
    }
    let (old, location): (Values, _) = (function.params(Block::ENTRY).into(), function.location(first));
    function.retain_params(Block::ENTRY, |_| false);
    let mut initial = Values::new();
    for param in old {
        let ty = function.ty(param);
        initial.push(function.add_param(Block::ENTRY, ty));
        let current = function.add_param(header, ty);
        function.forward(param, current);
    }
    function.move_tail(function.first(Block::ENTRY).expect("a block has a terminator"), header);
    let jump = function.jump_node(header, &initial);
    function.append(Block::ENTRY, jump, location);
    function.resolve_all();
}
