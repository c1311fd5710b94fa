//! Removes parameters that always get the same value, and all that no effect depends on.
//!
//! ```text
//! jump a(x)   a(p): use(p); jump a(p)   →   jump a   a: use(x); jump a
//! ```

use super::Scratch;
use crate::pure_calls;
use tinsmith_ir::analysis::Cfg;
use tinsmith_ir::{Behaviour, Declarations, Flags, Function, Opcode, Value};

/// A parameter that depends on a later one takes another round, which nested loops need.
const MOST_ROUNDS: usize = 4;

/// `block(p)` with only `x` and `p` as arguments → `x`. The parameter is left dead, and its uses to resolve.
pub fn forward_constant_params(function: &mut Function, cfg: &Cfg) -> bool {
    let mut changed = false;
    for _ in 0..MOST_ROUNDS {
        let mut found = false;
        for &block in &cfg.reverse_postorder()[1..] {
            for position in 0..function.params(block).len() {
                let param = function.params(block)[position];
                let args =
                    cfg.incoming(block).iter().map(|incoming| function.resolve(function.args(incoming.edge)[position]));
                let mut others = args.filter(|&arg| arg != param);
                if function[param].op == Opcode::Param
                    && let Some(first) = others.next()
                    && others.all(|arg| arg == first)
                {
                    function.forward(param, first);
                    found = true;
                }
            }
        }
        changed |= found;
        if !found {
            break;
        }
    }
    changed
}

/// Marks from the effects backward, resolving uses on the way, and removes the rest.
pub fn remove_dead(
    function: &mut Function,
    declarations: &Declarations,
    cfg: &Cfg,
    scratch: &mut Scratch,
    has_forwards: bool,
) -> bool {
    mark(function, declarations, cfg, scratch, has_forwards);
    let Scratch { live, unneeded, kept, .. } = scratch;
    let mut changed = false;
    for inst in unneeded.drain(..).filter(|&inst| !live[inst]) {
        function.remove(inst);
        changed = true;
    }
    for &block in &cfg.reverse_postorder()[1..] {
        if !function.params(block).iter().all(|&param| live[param]) {
            kept.clear();
            kept.extend(function.params(block).iter().map(|&param| live[param]));
            function.retain_params(block, |position| kept[position]);
            cfg.incoming(block)
                .iter()
                .for_each(|incoming| function.retain_args(incoming.edge, |position| kept[position]));
            changed = true;
        }
    }
    changed
}

#[inline]
fn is_needed(function: &Function, declarations: &Declarations, inst: Value) -> bool {
    let node = &function[inst];
    // Only a call that is marked as writing nothing can be pure, which spares the others the question.
    node.effects().is_needed()
        && (node.flags != Flags::READ_ONLY || pure_calls::behaviour(function, declarations, inst) != Behaviour::Pure)
}

/// One backward sweep sees most uses before their definitions. What a back edge revives is followed up afterward.
fn mark(
    function: &mut Function,
    declarations: &Declarations,
    cfg: &Cfg,
    Scratch { live, passed, work, unneeded, positions, .. }: &mut Scratch,
    has_forwards: bool,
) {
    live.reset(function.value_count(), false);
    passed.reset(function.value_count());
    positions.grow(function.value_count(), 0);
    for &block in cfg.reverse_postorder().iter().rev() {
        let mut cursor = function.last(block);
        while let Some(inst) = cursor {
            cursor = function.previous(inst);
            if live[inst] || is_needed(function, declarations, inst) {
                if has_forwards {
                    function.resolve_uses(inst);
                }
                function.for_each_operand_or_itself(inst, |operand| live[operand] = true);
            } else {
                passed.insert(inst);
                unneeded.push(inst);
            }
        }
        for (&param, position) in function.params(block).iter().zip(0..) {
            positions[param] = position;
            if live[param] { work.push(param) } else { _ = passed.insert(param) }
        }
        while let Some(value) = work.pop() {
            let mut reach = |operand: Value| {
                if !std::mem::replace(&mut live[operand], true) && passed.contains(operand) {
                    work.push(operand);
                }
            };
            match function.block_of(value).filter(|_| function[value].op == Opcode::Param) {
                Some(owner) => {
                    let args = cfg
                        .incoming(owner)
                        .iter()
                        .map(|incoming| function.args(incoming.edge)[positions[value] as usize]);
                    args.for_each(|arg| reach(function.resolve(arg)));
                }
                None => {
                    function.resolve_uses(value);
                    function.operands(value).iter().copied().for_each(reach);
                }
            }
        }
    }
}
