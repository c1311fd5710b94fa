//! Gives described variables and values their slots.
//!
//! A debugger can assign a variable only if every read of it goes to memory. The optimizer promotes these slots as any
//! others, and notes the bindings as it does.

use crate::{Block, Function, Graph, IdVec, Location, Node, Opcode, Slot, SlotData, Type, Value, Variable};
use smallvec::SmallVec;

/// Where a variable of the source program lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// In a slot, at an offset.
    Slot(Slot, u32),
    /// In one of the builder's variables, which then gets a slot.
    Variable(Variable),
    /// In a value that never changes, such as a parameter. It gets a slot, which its uses read.
    Value(Value),
    /// At the address that a value holds: a by-value aggregate, a parameter by reference, or an `alloca`.
    Address(Value),
    /// At the address that a slot holds at an offset.
    AddressIn(Slot, u32),
}

/// The slots that variables and values are to move to.
#[derive(Default)]
pub(crate) struct Homes {
    variables: IdVec<Variable, Slot>,
    values: IdVec<Value, Slot>,
}

fn new_slot(function: &mut Function, ty: Type) -> Slot {
    function.slots.push(SlotData { size: ty.bytes(), alignment: ty.bytes().clamp(1, 16) })
}

fn address(function: &mut Function, slot: Slot) -> Value {
    function.intern(Node::slot_addr(Type::Ptr, slot, 0))
}

impl Homes {
    pub fn of_variable(&mut self, function: &mut Function, variable: Variable, ty: Type) -> Slot {
        self.variables.grow(variable.0 as usize + 1, Slot::NONE);
        self.variables[variable] = self.variables[variable].some().unwrap_or_else(|| new_slot(function, ty));
        self.variables[variable]
    }

    pub fn of_value(&mut self, function: &mut Function, value: Value) -> Slot {
        self.values.grow(value.0 as usize + 1, Slot::NONE);
        self.values[value] = self.values[value].some().unwrap_or_else(|| new_slot(function, function.ty(value)));
        self.values[value]
    }

    /// Rewrites a function that has been verified.
    pub fn move_in(&self, function: &mut Function) {
        if !self.values.is_empty() {
            self.move_values(function);
        }
        if !self.variables.is_empty() {
            self.move_variables(function);
        }
    }

    fn move_variables(&self, function: &mut Function) {
        let mut is_initialized = IdVec::<Variable, bool>::filled(self.variables.len(), false);
        for block in function.blocks() {
            let mut cursor = function.first(block);
            while let Some(inst) = cursor {
                cursor = function.next(inst);
                let node = function[inst];
                let is_access = matches!(node.op, Opcode::GetVariable | Opcode::SetVariable);
                let slot = self.variables.get(node.variable()).and_then(|slot| slot.some());
                let Some(slot) = slot.filter(|_| is_access) else { continue };
                let (address, is_read) = (address(function, slot), node.op == Opcode::GetVariable);
                function[inst] =
                    if is_read { Node::load(node.ty, address, 0) } else { Node::store(address, 0, node.first()) };
                // Only an assignment in the entry block is certain to come before every read.
                let is_assigned_first = !is_read && block == Block::ENTRY;
                is_initialized[node.variable()] |= is_assigned_first;
                if is_read && !std::mem::replace(&mut is_initialized[node.variable()], true) {
                    let zero = function.constant(node.ty, 0);
                    store_at_entry(function, slot, zero);
                }
            }
        }
    }

    fn move_values(&self, function: &mut Function) {
        let slot_of = |function: &Function, value| {
            self.values.get(value).and_then(|slot| slot.some()).filter(|_| !function[value].op.is_constant())
        };
        let reload = |function: &mut Function, inst: Value, mut values: SmallVec<[Value; 8]>| {
            for value in &mut values {
                if let Some(slot) = slot_of(function, *value) {
                    let address = address(function, slot);
                    *value = function.insert_before(inst, Node::load(function.ty(*value), address, 0));
                }
            }
            values
        };
        for inst in function.values() {
            let Some(block) = function.block_of(inst).filter(|_| function[inst].op != Opcode::Result) else { continue };
            let operands = reload(function, inst, function.operands(inst).into());
            function.operands_mut(inst).copy_from_slice(&operands);
            for edge in function.edges(block).take(if function.last(block) == Some(inst) { usize::MAX } else { 0 }) {
                let args = reload(function, inst, function.args(edge).into());
                function.args_mut(edge).copy_from_slice(&args);
            }
        }
        for (value, &slot) in self.values.entries().rev().filter(|(_, slot)| **slot != Slot::NONE) {
            let address = address(function, slot);
            function.insert_after_definition(value, Node::store(address, 0, value));
        }
    }
}

fn store_at_entry(function: &mut Function, slot: Slot, constant: Value) {
    let address = address(function, slot);
    function.insert_after_definition(constant, Node::store(address, 0, constant));
}

impl Function {
    /// Adds an instruction at the first place where a value is known, unless that is in an empty block. What comes
    /// first in the entry block has no location.
    pub(crate) fn insert_after_definition(&mut self, value: Value, node: Node) {
        let block = self.block_of(value).unwrap_or(Block::ENTRY);
        let is_instruction = self.block_of(value).is_some() && self[value].op != Opcode::Param;
        let next = if is_instruction {
            self.next(self.later_results(value).last().unwrap_or(value))
        } else {
            self.first(block)
        };
        let Some(next) = next else { return };
        let inst = self.insert_before(next, node);
        if is_instruction {
            self.set_location(inst, self.location(value));
        } else if block == Block::ENTRY {
            self.set_location(inst, Location::NONE);
        }
    }
}
