//! Moves what a loop computes anew on every turn to the block before it, where that block runs less often.
//!
//! ```text
//! do { a[i] = x * y } while (c)   →   t = x * y; do { a[i] = t } while (c)
//! ```
//!
//! An instruction that may trap moves only if it is certain to run once the loop is entered, and a load only if
//! nothing in the loop can write its bytes. One that is defined to trap also has to be the loop's first effect.

use crate::alias::{Access, Aliases};
use crate::pipeline::Context;
use smallvec::SmallVec;
use tinsmith_ir::analysis::{Cfg, Flow, Loop, Loops};
use tinsmith_ir::{Block, Definition, Effects, Flags, Function, Graph, IdVec, Node, Opcode, Value};

/// A hoisted value takes a register throughout the loop, so it has to save more than a little.
const LEAST_GAIN: f32 = 1.5;
/// A loop with more stores is taken to write everything.
const MOST_STORES: usize = 32;
/// How many loops an instruction leaves at most.
const MOST_LEVELS: usize = 6;

/// What a loop and those inside it do to memory.
#[derive(Clone, Default)]
pub struct Writes {
    stores: SmallVec<[Access; 4]>,
    has_calls: bool,
    /// Whether any of them is outside cold blocks.
    has_warm_calls: bool,
    has_traps: bool,
    is_unknown: bool,
}

impl Writes {
    pub fn of_loops(function: &Function, loops: &Loops) -> IdVec<Loop, Self> {
        let mut writes: IdVec<Loop, Self> = IdVec::filled(loops.ids().len(), Self::default());
        for (block, id) in loops.order().iter().filter_map(|&block| Some((block, loops.innermost(block)?))) {
            for node in function.insts(block).map(|inst| &function[inst]).filter(|node| !node.op.is_terminator()) {
                writes[id].has_traps |= node.op == Opcode::TrapIf || node.is_trapping_access();
                match node.op {
                    _ if only_traps(node) => {}
                    Opcode::Store if !node.flags.has(Flags::VOLATILE) => writes[id].add(Access::of(function, node)),
                    Opcode::Copy => writes[id].add(Access::span(function, node.first(), node.length())),
                    Opcode::Load | Opcode::Store => writes[id].is_unknown |= node.effects().is_needed(),
                    _ => {
                        writes[id].has_calls |= node.effects().is_needed();
                        writes[id].has_warm_calls |= node.effects().is_needed() && !function.is_cold(block);
                    }
                }
            }
        }
        for (id, parent) in loops.ids().filter_map(|id| Some((id, loops[id].parent.some()?))) {
            let inner = writes[id].clone();
            inner.stores.iter().for_each(|&store| writes[parent].add(store));
            writes[parent].has_calls |= inner.has_calls;
            writes[parent].has_warm_calls |= inner.has_warm_calls;
            writes[parent].has_traps |= inner.has_traps;
            writes[parent].is_unknown |= inner.is_unknown;
        }
        writes
    }

    fn add(&mut self, store: Access) {
        self.is_unknown |= self.stores.len() == MOST_STORES;
        self.stores.extend((!self.is_unknown).then_some(store));
    }

    fn may_write(&self) -> bool {
        self.has_calls || self.is_unknown || !self.stores.is_empty()
    }

    fn may_not_complete(&self) -> bool {
        self.has_calls || self.has_traps || self.is_unknown
    }

    pub fn may_change(&self, aliases: Aliases<'_>, access: &Access) -> bool {
        self.is_unknown
            || self.has_calls && aliases.is_visible_to_calls(access)
            || self.stores.iter().any(|store| aliases.may_overlap(store, access))
    }
}

/// Whether an instruction's one effect is a trap that it is defined to raise.
#[inline]
fn only_traps(node: &Node) -> bool {
    node.op == Opcode::TrapIf
        || node.op == Opcode::Load && node.is_trapping_access() && !node.flags.has(Flags::VOLATILE)
}

/// Gives each reducible loop a block that only jumps to its header and is the one way in.
pub fn add_preheaders(function: &mut Function, cfg: &Cfg, loops: &Loops) {
    for id in loops.ids().filter(|&id| loops[id].reducible) {
        let header = loops[id].header;
        let entries = || cfg.incoming(header).iter().filter(|each| !loops.contains(id, each.from));
        if entries().count() == 1 && entries().all(|each| function.edges(each.from).len() == 1) {
            continue;
        }
        let Some(first) = entries().next() else { continue };
        let preheader = function.create_block();
        let mut args: SmallVec<[Value; 8]> = function.args(first.edge).into();
        let varies: SmallVec<[bool; 8]> =
            (0..args.len()).map(|at| entries().any(|each| function.args(each.edge)[at] != args[at])).collect();
        for (arg, _) in args.iter_mut().zip(&varies).filter(|(_, varies)| **varies) {
            *arg = function.add_param(preheader, function.ty(*arg));
        }
        entries().for_each(|each| function.retain_args(each.edge, |position| varies[position]));
        let jump = function.jump_node(header, &args);
        function.append(
            preheader,
            jump,
            function.first(header).map(|first| function.location(first)).unwrap_or_default(),
        );
        entries().for_each(|each| function.set_target(each.edge, preheader));
    }
}

pub fn run(Context { function, unit, analyses, scratch, .. }: &mut Context<'_>) -> bool {
    let (cfg, loops) = analyses.loops(function);
    if loops.ids().len() == 0 {
        return false;
    }
    let revision = function.revision();
    add_preheaders(function, cfg, loops);
    let flow = analyses.flow(function);
    let aliases = scratch.aliases.analyze(function, unit.declarations, flow.loops.order());
    let hoister = Hoister { flow, aliases, writes: Writes::of_loops(function, flow.loops), unit };
    let mut changed = function.revision() != revision;
    for &block in flow.loops.order().iter().filter(|&&block| flow.loops.innermost(block).is_some()) {
        // Whether all that precedes the instruction in hand is sure to complete.
        let (mut is_first, mut has_effects) = (true, false);
        let mut cursor = function.first(block);
        while let Some(inst) = cursor {
            cursor = function.next(inst);
            let node = function[inst];
            if node.effects().is_needed() && (has_effects || !only_traps(&node)) {
                (is_first, has_effects) = (is_first && !node.effects().any(Effects::OBSERVABLE), true);
            } else if let Some(destination) = hoister.destination(function, inst, block, is_first) {
                function[inst].flags = node.flags.without(Flags::NO_WRAP);
                function.move_before(function.terminator(destination), inst);
                while let Some(result) = cursor.filter(|&next| function[next].op == Opcode::Result) {
                    cursor = function.next(result);
                    function.move_before(function.terminator(destination), result);
                }
                changed = true;
            } else if only_traps(&node) {
                (is_first, has_effects) = (false, true);
            }
        }
    }
    changed
}

struct Hoister<'a> {
    flow: Flow<'a>,
    aliases: Aliases<'a>,
    writes: IdVec<Loop, Writes>,
    unit: &'a crate::Unit<'a>,
}

impl Hoister<'_> {
    /// The preheader outside the most loops that the instruction can and should move to.
    #[inline]
    fn destination(&self, function: &Function, inst: Value, block: Block, mut is_first: bool) -> Option<Block> {
        let Flow { loops, dominators, frequencies, .. } = self.flow;
        let node = function[inst];
        let (mut best, mut current) = (block, block);
        for _ in 0..if node.op == Opcode::Result { 0 } else { MOST_LEVELS } {
            let Some(id) = loops.innermost(current).filter(|&id| loops[id].reducible) else { break };
            let is_inside =
                |&operand: &Value| function.block_of(operand).is_some_and(|defining| loops.contains(id, defining));
            if function.operands(inst).iter().any(is_inside) {
                break;
            }
            // Across calls it would most likely be kept in memory, which costs as much as one cheap instruction.
            // But it may be all that keeps a dialect's costly operation in the loop.
            if self.writes[id].has_warm_calls
                && !function.may_use_dialects()
                && matches!(node.op, Opcode::Icmp | Opcode::Iadd | Opcode::Zext | Opcode::Trunc | Opcode::Sext)
            {
                break;
            }
            let is_certain = is_first && current == loops[id].header;
            let is_safe = match node.op {
                _ if only_traps(&node) && !(is_certain && current == block) => false,
                Opcode::Load => {
                    let access = Access::of(function, &node);
                    (is_certain
                        || is_readable_field(function, &node)
                        || is_always_readable(function, self.unit, &access))
                        && (node.flags.has(Flags::STABLE) || !self.writes[id].may_change(self.aliases, &access))
                }
                _ if node.effects().any(Effects::READS) && self.writes[id].may_write() => false,
                _ => is_certain || !node.effects().any(Effects::MAY_TRAP),
            };
            let Some(preheader) = dominators.immediate(loops[id].header).filter(|_| is_safe) else { break };
            if LEAST_GAIN * frequencies.of_block(preheader) <= frequencies.of_block(best) {
                best = preheader;
            }
            is_first &= loops.innermost(preheader).is_some_and(|outer| !self.writes[outer].may_not_complete());
            current = preheader;
        }
        (best != block).then_some(best)
    }
}

/// Whether a load is marked as readable, and its address is one that no pass has replaced by an earlier value.
#[inline]
fn is_readable_field(function: &Function, load: &Node) -> bool {
    load.flags.has(Flags::READABLE) && function.is_entry_param(load.first())
}

/// Whether the bytes are within a slot, or within data of this module.
pub fn is_always_readable(function: &Function, unit: &crate::Unit<'_>, access: &Access) -> bool {
    let base = function[access.base];
    let size = match base.op {
        Opcode::SlotAddr => function.slots[base.slot()].size.into(),
        Opcode::SymbolAddr => match unit.declarations.symbols[base.symbol()].final_definition() {
            Definition::Data(id) if unit.data[id].items.len() <= MOST_STORES => unit.data[id].size(),
            _ => return false,
        },
        _ => return false,
    };
    u64::try_from(i64::from(base.offset()) + i64::from(access.offset))
        .is_ok_and(|start| start + u64::from(access.size) <= size)
}
