//! Replaces calls by the optimized bodies of their callees, and tells the other calls what their callees do.
//!
//! A callee is inlined if its cost is below a threshold that grows with how often the call runs and with its constant
//! arguments, or if this is its only call. The caller's growth has a budget. `-O0` inlines only what asks for it.

use crate::Level;
use crate::copier::Copier;
use crate::debug::import;
use crate::pipeline::{Context, Unit};
use crate::pure_calls;
use crate::schedule::{Finished, Summary, function_id};
use smallvec::SmallVec;
use std::cell::LazyCell;
use tinsmith_ir::analysis::Cfg;
use tinsmith_ir::{
    AbiType, Behaviour, Block, Declarations, Editor, Effects, Flags, Function, FunctionId, Graph, Inlining, Node,
    Opcode, Type, Value,
};

/// Thresholds on a callee's cost, beyond what the call itself costs.
struct Thresholds {
    cold: u32,
    usual: u32,
    hot: u32,
    per_constant_argument: u32,
    only_call: u32,
}

const AT_O1: Thresholds = Thresholds { cold: 0, usual: 14, hot: 36, per_constant_argument: 8, only_call: 0 };
const AT_O2: Thresholds = Thresholds { cold: 2, usual: 36, hot: 60, per_constant_argument: 12, only_call: 200 };
const AT_O3: Thresholds = Thresholds { cold: 2, usual: 45, hot: 80, per_constant_argument: 16, only_call: 1000 };

/// Frequencies of a call, for one call of the caller. Below the usual one, its threshold shrinks in proportion.
const USUAL: f32 = 0.4;
const HOT: f32 = 3.0;
/// A caller may grow by this much plus its own size, not counting callees that shrink it or go away.
const GROWTH_BUDGET: u32 = 1500;
/// Nothing grows a function past this many values.
const LARGEST_CALLER: usize = 200_000;
/// Inlined slots stay in the caller's frame even while it recurses.
const FRAME_BUDGET: u64 = 1024;
/// Not even a callee that is always inlined grows a frame past this.
const LARGEST_FRAME: u64 = Function::MAX_FRAME_SIZE / 4;
const CALL_COST: u32 = 3;
/// What the late passes may add to a short loop: guards, and a second version.
const LOOP_COST: u32 = 40;

/// C functions that never return. Calls to them are only taken as cold, in case the name means something else.
const USUALLY_FINAL: [&str; 8] =
    ["abort", "exit", "_exit", "longjmp", "_longjmp", "siglongjmp", "__assert_fail", "__stack_chk_fail"];

/// The functions of C and Hare that change how floats are rounded.
const SETS_ROUNDING: [&str; 2] = ["fesetround", "rt.fesetround"];

/// Sums up a function for its callers.
pub fn summarize(id: FunctionId, function: &Function, cfg: &Cfg, unit: &Unit<'_>) -> Summary {
    let (declarations, level) = (unit.declarations, unit.settings.level);
    let mut can_inline =
        function.inlining == Inlining::Always || function.inlining == Inlining::Auto && level > Level::O0;
    can_inline &= declarations.signatures[function.signature].fixed_params.is_none() && !function.may_use_dialects();
    can_inline &= unit.schedule.is_some_and(|schedule| schedule.may_be_called(id));
    // In a caller, float arithmetic could be folded, or moved past a change of the rounding mode.
    let sets_rounding = LazyCell::new(|| SETS_ROUNDING.iter().any(|name| declarations.find_symbol(name).is_some()));
    let (mut cost, mut writes, highest_cost) = (0, false, highest_cost(id, function, unit));
    for &block in cfg.reverse_postorder() {
        for inst in function.insts(block) {
            let op = function[inst].op;
            can_inline &= !(rounds(op) && *sets_rounding);
            writes = writes || is_visible_write(function, inst);
            cost += match op {
                _ if op.is_call() => {
                    can_inline &= !function.returns_twice(inst, declarations);
                    call_cost(function, inst)
                }
                Opcode::Switch => CALL_COST + function.cases(block).len() as u32,
                Opcode::Result | Opcode::Trunc | Opcode::Zext | Opcode::Jump | Opcode::Return => 0,
                _ => 1,
            };
        }
        if level >= Level::O2 && closes_short_loop(function, cfg, block) {
            cost += LOOP_COST;
        }
        if writes && (!can_inline || cost > highest_cost) {
            break;
        }
    }
    let never_returns =
        !cfg.reverse_postorder().iter().rev().any(|&block| function[function.terminator(block)].op.returns());
    Summary { inline_cost: (can_inline && cost <= highest_cost).then_some(cost), never_returns, writes }
}

/// Whether a block is the whole body of a loop, or all of it but the test.
fn closes_short_loop(function: &Function, cfg: &Cfg, block: Block) -> bool {
    let is_tested_by =
        |header| function.edges(block).len() == 1 && matches!(cfg.incoming(block), [only] if only.from == header);
    function.edges(block).map(|edge| function.target(edge)).any(|header| header == block || is_tested_by(header))
}

fn thresholds(level: Level) -> Thresholds {
    match level {
        Level::O0 | Level::O1 => AT_O1,
        Level::O2 => AT_O2,
        Level::O3 => AT_O3,
    }
}

/// The highest cost at which some call could inline a function.
fn highest_cost(id: FunctionId, function: &Function, unit: &Unit<'_>) -> u32 {
    let (thresholds, params) = (thresholds(unit.settings.level), function.params(Block::ENTRY).len() as u32);
    let has_one_call = unit.schedule.is_some_and(|schedule| schedule.calls_to_remove(id) == Some(1));
    let growth = thresholds.hot + params * thresholds.per_constant_argument;
    match function.inlining {
        Inlining::Always => u32::MAX,
        _ => CALL_COST + params + if has_one_call { growth.max(thresholds.only_call) } else { growth },
    }
}

fn frame_size(function: &Function) -> u64 {
    function.slots.iter().map(|slot| u64::from(slot.size)).sum()
}

#[inline]
fn rounds(op: Opcode) -> bool {
    use Opcode::*;
    matches!(op, Fadd | Fsub | Fmul | Fdiv | Fma | Fmuladd | Sqrt | Fdemote | Fnarrow | SintToFloat | UintToFloat)
}

fn is_visible_write(function: &Function, inst: Value) -> bool {
    let node = &function[inst];
    match node.op {
        _ if node.flags.has(Flags::VOLATILE) => true,
        Opcode::Store | Opcode::Copy => function[node.first()].op != Opcode::SlotAddr,
        _ => node.effects().any(Effects::WRITES),
    }
}

fn call_cost(function: &Function, call: Value) -> u32 {
    CALL_COST + function.operands(call).len() as u32 - 1
}

struct Site<'a> {
    call: Value,
    /// Higher for a later call of the same block.
    position: usize,
    callee: &'a Finished,
    /// How much it adds to the module.
    growth: u32,
    frequency: f32,
}

pub fn run(context: &mut Context<'_>) -> bool {
    let revision = context.function.revision();
    let mut sites = match context.unit.settings.level {
        Level::O0 => forced_sites(context.id, context.function, context.unit).collect(),
        _ => find_sites(context),
    };
    let Context { function, unit, scratch, .. } = context;
    if !sites.is_empty() {
        keep_within_budget(function, &mut sites);
        // Splitting a block moves what follows the call, so the last call goes first.
        sites.sort_unstable_by_key(|site| std::cmp::Reverse(site.position));
        sites.iter().for_each(|site| {
            inline(function, unit.declarations, &mut scratch.copier, site.call, &site.callee.function)
        });
    }
    function.revision() != revision
}

/// Whether a function has a call that is inlined at every level.
pub fn has_forced_sites(id: FunctionId, function: &Function, unit: &Unit<'_>) -> bool {
    forced_sites(id, function, unit).next().is_some()
}

fn forced_sites<'a>(id: FunctionId, function: &Function, unit: &Unit<'a>) -> impl Iterator<Item = Site<'a>> {
    let insts = function.blocks().flat_map(|block| function.insts(block));
    insts.filter(|&inst| function[inst].op.is_call()).enumerate().filter_map(move |(position, call)| {
        let callee = unit.schedule?.finished(id, function_id(unit.declarations, function.callee(call)?)?)?;
        let is_forced = callee.function.inlining == Inlining::Always
            && callee.summary.inline_cost.is_some()
            && matches_callee(unit.declarations, &function[call], &callee.function);
        is_forced.then_some(Site { call, position, callee, growth: 0, frequency: 1.0 })
    })
}

fn matches_callee(Declarations { signatures, .. }: &Declarations, call: &Node, callee: &Function) -> bool {
    call.signature() == callee.signature || signatures[callee.signature].accepts(&signatures[call.signature()])
}

fn find_sites<'a>(context: &mut Context<'a>) -> Vec<Site<'a>> {
    let (unit, function) = (context.unit, &mut *context.function);
    let thresholds = thresholds(unit.settings.level);
    let mut candidates = Vec::new();
    let insts = function.blocks().flat_map(|block| function.insts(block));
    let calls: SmallVec<[Value; 32]> = insts.filter(|&inst| function[inst].op.is_call()).collect();
    for (position, call) in calls.into_iter().enumerate() {
        let (Some(block), Some(symbol)) = (function.block_of(call), function.callee(call)) else { continue };
        let is_tail_call = function[call].op.is_tail_call();
        let promised = pure_calls::behaviour(function, unit.declarations, call);
        match promised {
            Behaviour::NoReturn => end_block_after(function, block, call),
            Behaviour::ReadOnly | Behaviour::Pure => function[call].flags = Flags::READ_ONLY,
            Behaviour::Any => {}
        }
        let Some((schedule, id)) = unit.schedule.zip(function_id(unit.declarations, symbol)) else {
            if !function.is_cold(block) && USUALLY_FINAL.contains(&unit.declarations.symbols[symbol].name()) {
                function.set_cold(block);
            }
            continue;
        };
        let Some(callee) = schedule.finished(context.id, id) else { continue };
        let is_matching = matches_callee(unit.declarations, &function[call], &callee.function);
        let results = &unit.declarations.signatures[function[call].signature()].results;
        let has_buffer = || results.iter().any(AbiType::is_aggregate);
        if !callee.summary.writes && is_matching && !has_buffer() && !is_tail_call {
            function[call].flags = Flags::READ_ONLY;
        }
        if callee.summary.never_returns {
            end_block_after(function, block, call);
        }
        let is_forced = callee.function.inlining == Inlining::Always;
        let is_wanted = is_forced || !callee.summary.never_returns;
        if let Some(cost) = callee.summary.inline_cost.filter(|_| is_matching && is_wanted) {
            let growth = cost.saturating_sub(call_cost(function, call));
            let constants =
                function.operands(call)[1..].iter().filter(|&&arg| function[arg].op.is_constant()).count() as u32;
            let bonus = constants * thresholds.per_constant_argument;
            let is_only_call = schedule.calls_to_remove(id) == Some(1);
            if is_forced || is_only_call && growth <= thresholds.only_call {
                candidates.push((Site { call, position, callee, growth: 0, frequency: 1.0 }, 0));
            } else if growth <= thresholds.hot + bonus {
                candidates.push((Site { call, position, callee, growth, frequency: 1.0 }, bonus));
            }
        }
    }
    if candidates.iter().any(|(site, _)| site.growth > thresholds.cold) {
        let frequencies = context.analyses.frequencies(function).2;
        candidates.retain_mut(|(site, bonus)| {
            site.frequency = function.block_of(site.call).map_or(0.0, |block| frequencies.of_block(block));
            let allowance = match site.frequency {
                HOT.. => thresholds.hot + *bonus,
                frequency => ((thresholds.usual + *bonus) as f32 * (frequency / USUAL).min(1.0)) as u32,
            };
            site.growth <= allowance.max(thresholds.cold)
        });
    }
    candidates.into_iter().map(|candidate| candidate.0).collect()
}

fn end_block_after(function: &mut Function, block: Block, call: Value) {
    let last_kept = function.later_results(call).last().unwrap_or(call);
    if function.next(last_kept).is_some_and(|next| function[next].op != Opcode::Trap) {
        while let Some(dead) = function.previous(function.terminator(block)).filter(|&dead| dead != last_kept) {
            function.remove(dead);
        }
        function.set_terminator(block, Node::trap());
    }
}

/// Keeps the sites that gain the most for their size.
fn keep_within_budget(function: &Function, sites: &mut Vec<Site<'_>>) {
    let merit = |site: &Site<'_>| site.frequency / site.growth as f32;
    sites.sort_by(|a, b| merit(b).total_cmp(&merit(a)));
    let mut growth_left = GROWTH_BUDGET + function.value_count() as u32 / 4;
    let (mut frame_left, mut frame, mut size) = (FRAME_BUDGET, frame_size(function), function.value_count());
    sites.retain(|site| {
        let callee = &site.callee.function;
        let callee_frame = frame_size(callee);
        let is_forced = callee.inlining == Inlining::Always && frame + callee_frame <= LARGEST_FRAME;
        let fits = site.growth <= growth_left
            && (is_forced || callee_frame <= frame_left)
            && size + callee.value_count() <= LARGEST_CALLER;
        if fits {
            (growth_left, frame_left) = (growth_left - site.growth, frame_left.saturating_sub(callee_frame));
            (frame, size) = (frame + callee_frame, size + callee.value_count());
        }
        fits
    });
}

fn inline(function: &mut Function, declarations: &Declarations, copier: &mut Copier, call: Value, callee: &Function) {
    let (block, location) = (function.block_of(call).expect("a site is in a block"), function.location(call));
    let signature = &declarations.signatures[callee.signature];
    let aggregate = |&each: &AbiType| declarations.aggregate_slot(each);
    let mut args: SmallVec<[Value; 8]> = function.operands(call)[1..].into();
    for (arg, data) in args.iter_mut().zip(&signature.params).filter_map(|(arg, param)| Some((arg, aggregate(param)?)))
    {
        *arg = Editor::before(function, call).copy_to_new_slot(*arg, data);
    }

    if function[call].op.is_tail_call() {
        // The callee's returns and tail calls become the caller's.
        copier.copy_body(callee, function, callee.blocks());
        import::inlined(callee, function, &copier.copied(), location, declarations);
        let jump = function.jump_node(copier.block(Block::ENTRY), &args);
        return function.set_terminator(block, jump);
    }

    let allocates = callee.values().any(|value| callee[value].op == Opcode::Alloca);
    let mark = allocates.then(|| {
        let nothing = function.constant(Type::I64, 0);
        function.insert_before(call, Node::alloca(Type::I64, nothing, 1))
    });

    let rest = function.create_block();
    let mut results = SmallVec::<[Value; 2]>::from_elem(Value::NONE, signature.results.len());
    results.iter_mut().take(1).for_each(|first| *first = call);
    function.later_results(call).for_each(|result| results[function[result].result_index()] = result);
    function.move_tail(call, rest);
    if let Some(mark) = mark {
        function.insert_before(call, Node::unary(Opcode::Release, Type::Void, mark));
    }
    if let Some(data) = signature.results.first().and_then(aggregate) {
        let (returned, first) = (function.add_param(rest, Type::I64), function.first(rest).unwrap_or(call));
        let buffer = Editor::before(function, first).copy_to_new_slot(returned, data);
        function.redefine_as(call, buffer);
    } else if results.is_empty() {
        function.remove(call);
    } else {
        for (result, declared) in results.into_iter().zip(&signature.results) {
            match result.some() {
                Some(result) => function.turn_into_param(result, rest),
                None => _ = function.add_param(rest, declared.ty.erased()),
            }
        }
    }

    let first_copy = function.value_count();
    copier.copy_body(callee, function, callee.blocks());
    import::inlined(callee, function, &copier.copied(), location, declarations);
    // The callee's promise holds only where it is called.
    for copy in function.values().skip(first_copy) {
        if function[copy].flags.has(Flags::READABLE) {
            function[copy].flags = function[copy].flags.without(Flags::READABLE);
        }
    }
    let jump = function.jump_node(copier.block(Block::ENTRY), &args);
    function.append(block, jump, location);
    for copy in callee.blocks().map(|original| copier.block(original)) {
        let terminator = function.terminator(copy);
        let returned = match function[terminator].op {
            Opcode::Return => function.operands(terminator).into(),
            op if op.is_tail_call() => call_before(function, terminator, &signature.results),
            _ => continue,
        };
        let jump = function.jump_node(rest, &returned);
        function.set_terminator(copy, jump);
    }
}

/// Makes an ordinary call of a tail call, and gives its results. The frame that stays is the caller's, which would have
/// stayed anyway.
fn call_before(function: &mut Function, tail_call: Value, results: &[AbiType]) -> SmallVec<[Value; 2]> {
    let mut node = function[tail_call].with_type(results.first().map_or(Type::Void, |first| first.ty.erased()));
    node.op = Opcode::call(node.op.is_direct_call(), false);
    let call = function.insert_before(tail_call, node);
    let result = |(index, each): (u32, &AbiType)| match index {
        0 => call,
        _ => function.insert_before(tail_call, Node::result(each.ty.erased(), call, index)),
    };
    (0..).zip(results).map(result).collect()
}
