//! Counts how each value is used, which tells a target what it may fold into the instruction in hand.

use super::{Selection, Selector, ValueFacts};
use crate::Target;
use crate::traps::Hazard;
use tinsmith_ir::analysis::Loops;
use tinsmith_ir::{Flags, Function, Node, Opcode, SlotData, Value};

impl<T: Target> Selection<T> {
    /// The register of a value, if an instruction has asked for one.
    pub fn register_of(&self, value: Value) -> Option<crate::Virtual> {
        self.values[value].register.some()
    }

    /// Hare's compiler writes a little past the ends of some slots, which QBE's frames happen to survive.
    #[inline]
    fn make_room_for(&mut self, function: &Function, write: &Node) {
        const LARGEST_OVERRUN: i64 = 64;
        let Some(address) = function.as_op(write.first(), Opcode::SlotAddr) else { return };
        let reach = match write.op {
            Opcode::Copy => write.length().into(),
            _ => i64::from(write.offset()) + i64::from(function.ty(write.second()).bytes()),
        };
        let (data, end) = (function.slots[address.slot()], i64::from(address.offset()) + reach);
        if (1..=LARGEST_OVERRUN).contains(&(end - i64::from(data.size))) {
            self.frame.use_slot(address.slot(), SlotData { size: end as u32, ..data });
        }
    }

    pub(super) fn count_uses(&mut self, function: &Function, loops: &Loops) {
        self.values.reset(function.value_count(), ValueFacts::default());
        let mut memory_state = 0;
        for &block in loops.order() {
            for inst in function.insts(block) {
                let node = &function[inst];
                function.for_each_use_or_itself(inst, |value| self.values[value].uses += u32::from(value != inst));
                self.values[inst].memory_state = memory_state;
                memory_state += u32::from(node.effects().is_needed());
                match node.op {
                    Opcode::Load | Opcode::Store => {
                        self.values[node.first()].foldable_uses +=
                            u32::from(function.block_of(node.first()) == Some(block));
                    }
                    Opcode::Brnz | Opcode::TrapIf | Opcode::Select => {
                        let is_comparison = matches!(function[node.first()].op, Opcode::Icmp | Opcode::Fcmp);
                        self.values[node.first()].foldable_uses += u32::from(is_comparison);
                    }
                    _ => {}
                }
                if matches!(node.op, Opcode::Store | Opcode::Copy) {
                    self.make_room_for(function, node);
                }
            }
        }
    }
}

impl<T: Target> Selector<'_, T> {
    /// Whether the value has one use in the whole function.
    #[inline]
    pub fn has_one_use(&self, value: Value) -> bool {
        self.output.values[value].uses == 1
    }

    /// Whether a value's one use is the one in hand, or every use is as the address of a load or a store in its block.
    #[inline]
    pub fn is_only_an_address(&self, value: Value) -> bool {
        let facts = self.output.values[value];
        facts.uses == 1 || facts.uses == facts.foldable_uses
    }

    /// Whether a value is a parameter of the function with so many uses that it is likely to stay in a register, as the
    /// base of a sandbox's memory does.
    #[inline]
    pub fn is_common_base(&self, value: Value) -> bool {
        const MANY_USES: u32 = 6;
        self.output.values[value].uses >= MANY_USES && self.function.is_entry_param(value)
    }

    /// Whether every use of a comparison is as the condition of a branch or a `select`.
    #[inline]
    pub fn is_only_a_condition(&self, comparison: Value) -> bool {
        let facts = self.output.values[comparison];
        facts.uses == facts.foldable_uses
    }

    /// The node of a value with this opcode, if nothing else needs it and computing it here does not move it to a loop.
    #[inline]
    pub fn foldable(&self, value: Value, op: Opcode) -> Option<Node> {
        self.function.as_op(value, op).filter(|_| self.has_one_use(value) && self.is_nearby(value))
    }

    /// The operands of a `fma` less one negation, and which: 0 for none, 1 for the product's and 2 for the addend's.
    pub fn fused_operands(&self, fma: Node) -> ([Value; 3], usize) {
        let mut operands = [fma.first(), fma.second(), fma.third()];
        let Some(position) = operands.iter().position(|&each| self.foldable(each, Opcode::Fneg).is_some()) else {
            return (operands, 0);
        };
        operands[position] = self.function[operands[position]].first();
        (operands, position.max(1))
    }

    /// Whether an instruction is in the block in hand, or at least in the same loop.
    #[inline]
    pub fn is_nearby(&self, inst: Value) -> bool {
        let in_same_loop =
            |block| block == self.block || self.loops.innermost(block) == self.loops.innermost(self.block);
        self.function.block_of(inst).is_some_and(in_same_loop)
    }

    /// Whether the block in hand is in a loop.
    #[inline]
    pub fn is_in_loop(&self) -> bool {
        self.loops.innermost(self.block).is_some()
    }

    /// Whether an instruction is in the block in hand.
    #[inline]
    pub fn is_local(&self, inst: Value) -> bool {
        self.function.block_of(inst) == Some(self.block)
    }

    /// The node of a load that has one use, if the instruction in hand can read the memory itself. Every instruction
    /// between the two must have one use too.
    #[inline]
    pub fn foldable_load(&self, value: Value) -> Option<Node> {
        let (load, facts) = (self.function.as_op(value, Opcode::Load)?, self.output.values[value]);
        // A trapping load is an effect itself, so it is folded only where no other comes between.
        let is_unchanged =
            facts.memory_state + u32::from(load.is_trapping_access()) == self.output.values[self.root].memory_state;
        (facts.uses == 1 && is_unchanged && !load.flags.has(Flags::VOLATILE)).then_some(load)
    }

    /// As [`Self::foldable_load`], and the instruction in hand then does read all its bytes. A trapping load that is
    /// not taken through here stays an instruction of its own.
    #[inline]
    pub fn fold_load(&mut self, value: Value) -> Option<Node> {
        let load = self.foldable_load(value)?;
        if let Some(code) = load.trap_code() {
            (self.folded_load, self.hazard) = (value, Hazard::faulting(code));
            self.location = self.function.location(value);
        }
        Some(load)
    }
}
