//! Frames, and how arguments and results pass between them.
//!
//! A call whose signature differs from its callee's runs as it would on a machine: arguments pair up by position, and
//! one that is missing is unspecified.

use crate::library::Args;
use crate::memory::Kind;
use crate::{Cause, Interpreter, Outcome};
use tinsmith_ir::{
    AbiType, AggregateId, Behaviour, Block, Function, FunctionId, Id, Node, Opcode, Passing, Signature, Type, Value,
};

#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub function: &'a Function,
    /// The instruction to run next, or the call that is under way.
    pub inst: Value,
    /// Where its values start among the registers.
    pub base: usize,
    /// Tells this frame from others that have been at its depth.
    pub serial: u64,
    /// The address of its first variable argument.
    pub variable_args: u64,
    first_object: usize,
    outer_stack_size: u64,
}

/// What every call of one function sets up.
pub struct Prepared {
    constants: Vec<(Value, Node)>,
    /// The calls that return aggregates. Each has one buffer, whose address stays in the call's register.
    buffers: Vec<(Value, AggregateId)>,
}

/// How deep calls from the library back into the program may nest. Each takes some of Rust's stack.
const MAX_NESTING: usize = 100;
/// What a frame costs besides its values and objects, and an object besides its bytes.
const OVERHEAD: u64 = 64;

fn returned_aggregate(signature: &Signature) -> Option<AggregateId> {
    match signature.results.first()?.passing {
        Passing::Aggregate(id) => Some(id),
        _ => None,
    }
}

/// The bits of a value in a whole register.
fn extended(bits: u64, declared: &AbiType) -> u64 {
    if declared.passing == Passing::Signed { declared.ty.signed(bits) as u64 } else { bits }
}

impl<'a> Interpreter<'a> {
    /// The running frame.
    pub(crate) fn top(&self) -> Frame<'a> {
        self.frames[self.frames.len() - 1]
    }

    /// Calls an address from Rust, and runs until it returns.
    pub(crate) fn call_address(&mut self, address: u64, args: &[u64]) -> Outcome<Vec<u64>> {
        if self.nesting == MAX_NESTING {
            return Err(Cause::Limit("nested callbacks (100)"));
        }
        let outer_floor = std::mem::replace(&mut self.floor, self.frames.len());
        self.nesting += 1;
        self.transit.clear();
        self.transit.extend_from_slice(args);
        self.vectors_in_transit.clear();
        let outcome = self.invoke(address, None).and_then(|_| self.run());
        (self.floor, self.nesting) = (outer_floor, self.nesting - 1);
        outcome.map(|()| self.transit.clone())
    }

    /// Starts the call that the running frame has reached.
    pub(crate) fn call_inst(&mut self) -> Outcome {
        let (callee, signature) = self.gather_call();
        if self.invoke(callee, Some(signature))? { self.deliver(self.frames.len() - 1) } else { Ok(()) }
    }

    /// Replaces the running frame by that of the tail call that it has reached.
    pub(crate) fn tail_call(&mut self) -> Outcome {
        let (Frame { serial, first_object, .. }, depth) = (self.top(), self.frames.len() - 1);
        let (callee, signature) = self.gather_call();
        // Aggregates may be in the frame, so they wait outside it.
        let mut waiting = Vec::new();
        for (position, param) in signature.params.iter().enumerate() {
            if let Passing::Aggregate(id) = param.passing {
                let size = self.module.declarations.aggregates[id].size.into();
                let copy = self.memory.allocate(Kind::Stack, size, 8)?;
                self.memory.copy(copy, std::mem::replace(&mut self.transit[position], copy), size)?;
                waiting.push(copy);
            }
        }
        if let Some((Kind::Function(_), _)) = self.memory.object_at(callee) {
            self.unwind(depth);
        } else {
            // The frame stays, without its memory, to show where an error in the library comes from.
            self.stack_objects.drain(first_object..).for_each(|address| _ = self.memory.release(address));
        }
        let has_returned = self.invoke(callee, Some(signature))?;
        waiting.into_iter().for_each(|copy| _ = self.memory.release(copy));
        match has_returned {
            false => Ok(()),
            true if self.top().serial == serial && self.top().function[self.top().inst].op.is_tail_call() => {
                self.leave()
            }
            // It was `longjmp`.
            true => self.deliver(self.frames.len() - 1),
        }
    }

    /// Puts the arguments of the running frame's call in transit, and gives its callee and its signature.
    fn gather_call(&mut self) -> (u64, &'a Signature) {
        let Frame { function, base, inst, .. } = self.top();
        let signature = &self.module.declarations.signatures[function[inst].signature()];
        let operands = function.operands(inst);
        self.gather_for_call(function, base, &operands[1..]);
        self.transit.iter_mut().zip(&signature.params).for_each(|(bits, param)| *bits = extended(*bits, param));
        (self.registers[base + operands[0].index()], signature)
    }

    /// Pushes a frame for the arguments in transit, or runs a library function. Tells whether the call is over.
    fn invoke(&mut self, address: u64, call: Option<&'a Signature>) -> Outcome<bool> {
        match self.memory.object_at(address).map(|(kind, _)| kind) {
            Some(&Kind::Function(id)) => self.enter(id, call).map(|()| false),
            Some(&Kind::Library(routine)) => {
                let mut args = std::mem::take(&mut self.transit);
                let result = routine.call(self, Args(&args[usize::from(call.is_some_and(Signature::has_env))..]))?;
                args.clear();
                args.push(result);
                self.transit = args;
                Ok(true)
            }
            Some(Kind::Undefined(name)) => Err(Cause::Undefined(name.to_string())),
            _ => Err(Cause::Misuse(format!("a call of the address {address:#x}, where there is no function"))),
        }
    }

    fn enter(&mut self, id: FunctionId, call: Option<&Signature>) -> Outcome {
        let function = &self.module.functions[id];
        let signature = &self.module.declarations.signatures[function.signature];
        let base = self.frames.last().map_or(0, |frame| frame.base + frame.function.value_count());
        let (first_object, outer_stack_size) = (self.stack_objects.len(), self.stack_size);
        self.grow_stack(8 * function.value_count() as u64)?;
        self.registers.resize(self.registers.len().max(base + function.value_count()), 0);
        for slot in function.slots.iter() {
            self.allocate_on_stack(slot.size.into(), slot.alignment)?;
        }
        let variable_args = self.receive_args(function, base, signature, call.unwrap_or(signature))?;
        let prepared = self.prepared[id].take().unwrap_or_else(|| self.prepare(function));
        for &(constant, node) in &prepared.constants {
            let address = match node.op {
                Opcode::SymbolAddr => self.addresses.get(node.symbol()),
                Opcode::SlotAddr => self.stack_objects.get(first_object + node.slot().index()),
                _ => None,
            };
            self.registers[base + constant.index()] =
                address.map_or(node.bits(), |address| address.wrapping_add_signed(node.offset().into()));
        }
        for &(call, aggregate) in &prepared.buffers {
            self.registers[base + call.index()] = self.allocate_aggregate(aggregate)?;
        }
        self.prepared[id] = Some(prepared);
        self.calls_made += 1;
        let (inst, serial) = (function.first(Block::ENTRY).unwrap_or_default(), self.calls_made);
        self.frames.push(Frame { function, inst, base, serial, variable_args, first_object, outer_stack_size });
        Ok(())
    }

    fn prepare(&self, function: &Function) -> Prepared {
        let calls =
            function.values().filter(|&value| matches!(function[value].op, Opcode::Call | Opcode::CallIndirect));
        let calls = calls.filter(|&call| function.block_of(call).is_some());
        let signature = |call| self.module.declarations.signatures.get(function[call].signature());
        Prepared {
            constants: function.constants().map(|constant| (constant, function[constant])).collect(),
            buffers: calls.filter_map(|call| Some((call, returned_aggregate(signature(call)?)?))).collect(),
        }
    }

    /// Gives the arguments in transit to a function's parameters, and returns the address of those that are left.
    fn receive_args(&mut self, function: &Function, base: usize, own: &Signature, call: &Signature) -> Outcome<u64> {
        for (position, param) in call.params.iter().enumerate().take(self.transit.len()) {
            if let Passing::Aggregate(id) = param.passing {
                let copy = self.allocate_aggregate(id)?;
                self.memory.copy(copy, self.transit[position], self.module.declarations.aggregates[id].size.into())?;
                self.transit[position] = copy;
            } else if param.ty == Type::I128 && own.fixed_params.is_some_and(|fixed| position >= fixed as usize) {
                self.box_in_transit(position)?;
            }
        }
        match (own.has_env(), call.has_env()) {
            (true, false) => self.transit.insert(0, self.memory.unspecified()),
            (false, true) => _ = self.transit.remove(0),
            _ => {}
        }
        let params = function.params(Block::ENTRY);
        for (position, &param) in params.iter().enumerate() {
            self.receive(function, base, param, position);
        }
        if own.fixed_params.is_none() {
            return Ok(0);
        }
        let rest: Vec<u8> = self.transit.iter().skip(params.len()).flat_map(|bits| bits.to_le_bytes()).collect();
        let address = self.allocate_on_stack(rest.len() as u64, 8)?;
        self.memory.write(address, &rest).map(|()| address)
    }

    pub(crate) fn in_transit(&mut self, position: usize, ty: Type) -> u64 {
        self.transit.get(position).copied().unwrap_or_else(|| self.memory.unspecified()) & ty.mask()
    }

    /// Runs the `return` that the running frame has reached.
    pub(crate) fn return_(&mut self) -> Outcome {
        let Frame { function, base, inst, .. } = self.top();
        self.gather_for_call(function, base, function.operands(inst));
        self.leave()
    }

    /// Ends the running frame, whose results are in transit.
    fn leave(&mut self) -> Outcome {
        let (function, depth) = (self.top().function, self.frames.len() - 1);
        if depth > self.floor {
            let results = &self.module.declarations.signatures[function.signature].results;
            self.transit.iter_mut().zip(results).for_each(|(bits, result)| *bits = extended(*bits, result));
            // Before the frame goes, since an aggregate that it returns may be in it.
            self.deliver(depth - 1)?;
        }
        self.unwind(depth);
        Ok(())
    }

    /// Gives the results in transit to the call that is under way in a frame, and moves the frame past it.
    fn deliver(&mut self, depth: usize) -> Outcome {
        let Frame { function, base, inst: call, .. } = self.frames[depth];
        let declarations = &self.module.declarations;
        if let Some(callee) = function.callee(call).map(|callee| &declarations.symbols[callee])
            && callee.behaviour == Behaviour::NoReturn
        {
            return Err(Cause::Misuse(format!("`{}` is `no_return`, but has returned", callee.name())));
        }
        let first = self.in_transit(0, function.ty(call));
        match returned_aggregate(&declarations.signatures[function[call].signature()]) {
            // A function that returns nothing in place of an aggregate leaves the buffer unspecified.
            Some(_) if first == 0 => {}
            Some(id) => {
                let size = declarations.aggregates[id].size.into();
                self.memory.move_bytes(self.registers[base + call.index()], first, size)?;
            }
            None => self.receive(function, base, call, 0),
        }
        let mut last = call;
        for result in function.later_results(call) {
            self.receive(function, base, result, function[result].result_index());
            last = result;
        }
        self.frames[depth].inst = function.next(last).unwrap_or_default();
        Ok(())
    }

    /// Drops all but the first `depth` frames.
    pub(crate) fn unwind(&mut self, depth: usize) {
        if let Some(frame) = self.frames.get(depth) {
            self.stack_size = frame.outer_stack_size;
            self.stack_objects.drain(frame.first_object..).for_each(|address| _ = self.memory.release(address));
            self.frames.truncate(depth);
        }
    }

    fn grow_stack(&mut self, size: u64) -> Outcome {
        let total = self.stack_size.saturating_add(size).saturating_add(OVERHEAD);
        if total > Self::MAX_STACK_SIZE {
            return Err(Cause::Limit("the stack (1 GiB)"));
        }
        self.stack_size = total;
        Ok(())
    }

    pub(crate) fn allocate_on_stack(&mut self, size: u64, alignment: u32) -> Outcome<u64> {
        self.grow_stack(size)?;
        self.memory.allocate(Kind::Stack, size, alignment).inspect(|&address| self.stack_objects.push(address))
    }

    pub(crate) fn release_after(&mut self, mark: u64) -> Outcome<()> {
        let own = &self.stack_objects[self.top().first_object..];
        let unknown = || Cause::Misuse("`release` needs a live allocation of this call".into());
        let count = own.iter().rev().position(|&address| address == mark).ok_or_else(unknown)?;
        for address in self.stack_objects.split_off(self.stack_objects.len() - count) {
            self.stack_size -= OVERHEAD + self.memory.release(address);
        }
        Ok(())
    }

    fn allocate_aggregate(&mut self, id: AggregateId) -> Outcome<u64> {
        let aggregate = &self.module.declarations.aggregates[id];
        self.allocate_on_stack(aggregate.size.into(), aggregate.alignment)
    }
}
