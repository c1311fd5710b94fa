//! Removes parameters that always get the same value, and all that no effect depends on.

use super::Scratch;
use tinsmith_ir::analysis::Cfg;
use tinsmith_ir::{Block, Function, Opcode, Value};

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
pub fn remove_dead(function: &mut Function, cfg: &Cfg, scratch: &mut Scratch) -> bool {
    mark(function, cfg, scratch);
    let mut changed = false;
    for &block in cfg.reverse_postorder() {
        let mut cursor = function.first(block);
        while let Some(inst) = cursor {
            cursor = function.next(inst);
            if !scratch.live.contains(inst) {
                function.remove(inst);
                changed = true;
            }
        }
        if block != Block::ENTRY && !function.params(block).iter().all(|&param| scratch.live.contains(param)) {
            scratch.kept.clear();
            scratch.kept.extend(function.params(block).iter().map(|&param| scratch.live.contains(param)));
            function.retain_params(block, |position| scratch.kept[position]);
            cfg.incoming(block)
                .iter()
                .for_each(|incoming| function.retain_args(incoming.edge, |position| scratch.kept[position]));
            changed = true;
        }
    }
    changed
}

fn mark(function: &mut Function, cfg: &Cfg, Scratch { live, work, positions, .. }: &mut Scratch) {
    live.reset(function.value_count());
    positions.grow(function.value_count(), 0);
    for &block in cfg.reverse_postorder() {
        function.params(block).iter().zip(0..).for_each(|(&param, position)| positions[param] = position);
        work.extend(function.insts(block).filter(|&inst| function[inst].effects().is_needed() && live.insert(inst)));
    }
    while let Some(value) = work.pop() {
        let mut reach = |operand: Value| {
            if live.insert(operand) {
                work.push(operand);
            }
        };
        match (function[value].op, function.block_of(value)) {
            (Opcode::Param, Some(block)) => {
                for incoming in cfg.incoming(block) {
                    let position = positions[value] as usize;
                    let arg = function.resolve(function.args(incoming.edge)[position]);
                    function.args_mut(incoming.edge)[position] = arg;
                    reach(arg);
                }
            }
            (_, Some(_)) => {
                function.resolve_uses(value);
                function.operands(value).iter().copied().for_each(reach);
            }
            (_, None) => {}
        }
    }
}
