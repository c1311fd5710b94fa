//! The operands of a function's entry, its calls and its returns, from where the calling convention puts them.

use super::{Constant, Selector};
use crate::abi::tail_calls::stays_in_place;
use crate::abi::{CallLayout, Location as AbiLocation};
use crate::frame::{FrameObject, STACK_ALIGNMENT};
use crate::{Role, Target};
use tinsmith_ir::{Block, Opcode, Passing, SlotData, Symbol, Value};

impl<'a, T: Target> Selector<'a, T> {
    /// Parameters on the stack are constants: they can be loaded again at any time.
    pub(super) fn bind_stack_params(&mut self) {
        let signature = &self.unit.declarations.signatures[self.function.signature];
        let params = self.function.params(Block::ENTRY).iter().zip(&signature.params);
        for ((&param, declared), location) in params.zip(&self.own_layout().params) {
            if let AbiLocation::Stack(offset) = *location {
                self.output.values[param].register = self.constant(match declared.passing {
                    Passing::Aggregate(_) => Constant::Frame(FrameObject::Incoming, offset as i32),
                    _ => Constant::Incoming(declared.ty, offset),
                });
            }
        }
    }

    /// The call before a block's `return`, if it needs no stack and leaves its results where the return wants them.
    #[inline]
    pub(super) fn tail_call(&self, block: Block) -> Option<Value> {
        let (function, terminator) = (self.function, self.function.terminator(block));
        function.as_op(terminator, Opcode::Return).filter(|_| self.unit.settings.sibling_calls)?;
        let call = function.previous(terminator).filter(|&inst| function[inst].op.is_call())?;
        let layout = &self.unit.layouts[function[call].signature()];
        let is_returned = match *function.operands(terminator) {
            [] => true,
            [value] => value == call && layout.results[0] == self.own_layout().results[0],
            _ => false,
        };
        (is_returned && layout.usage().stack_bytes == 0 && layout.usage().stack_alignment <= STACK_ALIGNMENT)
            .then_some(call)
    }

    /// Whether the call in hand is made as a jump, after the frame is down. An address to jump to then has to be in a
    /// register that the epilogue leaves alone.
    #[inline]
    pub fn is_sibling_call(&self) -> bool {
        self.root == self.sibling_call
    }

    /// The symbol that a call's instruction can name. The dynamic loader's lazy binding need keep only the registers of
    /// C's arguments, so a call with `env` that may leave this executable or library goes through the callee's address.
    #[inline]
    pub fn direct_callee(&self, call: Value) -> Option<Symbol> {
        let has_env = self.unit.layouts[self.function[call].signature()].has_env();
        self.function.callee(call).filter(|&symbol| !has_env || self.unit.is_near(symbol, 0))
    }

    /// Where the call in hand has its stack arguments. A jump has them where this function's own are.
    pub fn argument_area(&mut self) -> FrameObject {
        self.frame();
        if self.is_sibling_call() { FrameObject::Incoming } else { FrameObject::Outgoing }
    }

    /// Where this function's parameters and results travel.
    pub fn own_layout(&self) -> &'a CallLayout {
        &self.unit.layouts[self.function.signature]
    }

    /// The place where the prologue saves the argument registers of this variadic function.
    pub fn register_save_area(&mut self, data: SlotData) -> FrameObject {
        let (usage, frame) = (self.own_layout().usage(), self.frame());
        let slot = frame.variadic.map_or_else(|| frame.add_slot(data), |(_, slot)| slot);
        frame.variadic = Some((usage, slot));
        FrameObject::Slot(slot)
    }

    /// Emits what defines the parameters that arrive in registers.
    pub(super) fn define_params(&mut self) {
        for (&param, location) in self.function.params(Block::ENTRY).iter().zip(&self.own_layout().params) {
            if let (&AbiLocation::Register(register), true) = (location, self.is_wanted(param)) {
                self.fixed(register, self.output.values[param].register, Role::Def);
            }
        }
        self.emit(T::nothing());
    }

    /// The next instruction reads the operands of a `return`.
    pub fn use_results(&mut self, inst: Value) {
        for (&value, &register) in self.function.operands(inst).iter().zip(&self.own_layout().results) {
            let value = self.register(value);
            self.fixed(register, value, Role::Use);
        }
    }

    /// The arguments of a call that travel on the stack: each with its offset, and an aggregate with its size.
    pub fn stack_arguments(&self, call: Value) -> impl Iterator<Item = (Value, i32, Option<u32>)> + use<'a, T> {
        let Self { function, unit, .. } = *self;
        let signature = function[call].signature();
        let count = if unit.layouts[signature].usage().stack_bytes == 0 { 0 } else { usize::MAX };
        let params = unit.layouts[signature].params.iter().zip(&unit.declarations.signatures[signature].params);
        let is_tail_call = function[call].op.is_tail_call();
        let arguments = function.operands(call)[1..].iter().zip(params).take(count).enumerate();
        let moved =
            arguments.filter(move |&(position, _)| !(is_tail_call && stays_in_place(function, unit, call, position)));
        moved.filter_map(move |(_, (&value, (location, param)))| {
            let AbiLocation::Stack(offset) = *location else { return None };
            let size = if let Passing::Aggregate(id) = param.passing {
                Some(unit.declarations.aggregates[id].size)
            } else {
                None
            };
            Some((value, offset as i32, size))
        })
    }

    /// The next instruction is a call: it reads the arguments that travel in registers, and defines the results.
    pub fn pass_in_registers(&mut self, call: Value) {
        let function = self.function;
        let layout = &self.unit.layouts[function[call].signature()];
        for (&value, location) in function.operands(call)[1..].iter().zip(&layout.params) {
            if let AbiLocation::Register(register) = *location {
                let value = self.register(value);
                self.fixed(register, value, Role::Use);
            }
        }
        if self.is_sibling_call() {
            return;
        }
        let later = function.later_results(call).map(|result| (result, function[result].result_index()));
        for (result, index) in std::iter::once((call, 0)).chain(later) {
            if self.is_wanted(result) {
                self.fixed(layout.results[index], self.output.values[result].register, Role::Def);
            }
        }
        self.output.frame.note_call(layout.usage());
        self.output.program.returns_twice |= function.returns_twice(call, self.unit.declarations);
        self.clobber_as_call();
    }

    /// The next instruction destroys what a call does.
    pub fn clobber_as_call(&mut self) {
        self.pending.is_call = true;
        self.frame().has_calls = true;
    }
}
