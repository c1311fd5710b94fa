//! Calls, parameters and results.

use super::body::{Body, MAX_COST};
use super::memory::{Area, Base};
use super::{Callee, Choose, POINTER_SPAN};
use tinsmith::{AbiType, AggregateId, Leaf, Opcode, Passing, Type, Value};

/// A mask for the depth that a recursive function is given.
const MAX_DEPTH: u64 = 3;

impl Body<'_> {
    /// Adds the signature's parameters and results. Gives the position and the value of a depth, if the function is
    /// to call itself.
    pub fn receive_params(&mut self, variable_args: &[Type]) -> Option<(usize, Value)> {
        let signature = self.signature.clone();
        let params: Vec<Value> = signature.params.iter().map(|&param| self.builder.add_param(param)).collect();
        signature.results.iter().for_each(|&result| self.builder.add_result(result));
        params.iter().zip(&signature.params).for_each(|(&value, &declared)| self.receive(value, declared, true));
        if signature.fixed_params.is_some() {
            self.builder.set_variadic();
            let slot = self.builder.create_slot(32, 8);
            let list = self.builder.slot_addr(slot, 0);
            for _ in 0..self.random.pick(&[1, 1, 1, 2]) {
                self.builder.va_start(list);
                for &ty in variable_args {
                    let value = if ty == Type::I128 && self.random.bool() {
                        let address = self.builder.operation(Opcode::VaArgPair, None, &[list]);
                        self.builder.load(ty, address, 0)
                    } else {
                        self.builder.va_arg(ty, list)
                    };
                    self.receive(value, ty.into(), true);
                }
            }
        }
        let position = signature.params.iter().position(|param| param.ty.is_int()).filter(|_| self.random.one_in(4))?;
        self.repeats = MAX_DEPTH + 1;
        Some((position, self.with_constant(Opcode::And, params[position], MAX_DEPTH)))
    }

    /// Makes use of a parameter, or of a call's result.
    fn receive(&mut self, value: Value, declared: AbiType, is_param: bool) {
        match declared.passing {
            Passing::Aggregate(id) => self.receive_aggregate(value, id),
            _ if declared.ty.is_vector() => self.observe_vector(value),
            _ if declared.ty == Type::Ptr => {
                let area = Area { outlives_frame: is_param, ..Area::new(Base::Value(value), POINTER_SPAN) };
                self.observe_some_of(area);
                self.areas.push(area);
            }
            _ => {
                if !self.random.one_in(4) {
                    self.observe(value);
                }
                self.values.push(value);
            }
        }
    }

    /// Padding does not survive a call, so only an aggregate that has none becomes an area.
    fn receive_aggregate(&mut self, address: Value, id: AggregateId) {
        let aggregate = self.builder.module().declarations.aggregates[id].clone();
        let mut is_covered = vec![false; aggregate.size as usize];
        for Leaf { offset, ty } in aggregate.leaves.clone().unwrap_or_default() {
            is_covered[offset as usize..][..ty.bytes() as usize].fill(true);
            let field = self.builder.load(ty, address, offset as i32);
            self.exact(field);
            self.receive(field, ty.into(), false);
        }
        let is_opaque =
            matches!(aggregate.shape, tinsmith::AggregateShape::Opaque(size) if size == aggregate.size.into());
        if aggregate.size > 0 && (is_opaque || !is_covered.contains(&false)) {
            // Private, so that no pointer to a call's buffer is kept until the call runs again.
            let area = Area { is_private: true, ..Area::new(Base::Value(address), aggregate.size) };
            self.observe_some_of(area);
            self.areas.push(area);
        }
    }

    /// A value to pass or to return.
    pub fn produce(&mut self, declared: AbiType, is_result: bool) -> Value {
        match declared.passing {
            Passing::Aggregate(id) => {
                let size = self.builder.module().declarations.aggregates[id].size;
                let area = self.area(size, |_| true);
                self.span(area, size)
            }
            _ if declared.ty.is_vector() => self.vector(declared.ty, 1),
            _ if declared.ty == Type::Ptr && is_result => {
                let area = self.area(POINTER_SPAN, |area| area.is_writable && area.outlives_frame);
                self.span(area, POINTER_SPAN)
            }
            _ if declared.ty == Type::Ptr => self.pointer(),
            _ if self.random.one_in(4) => self.constant(declared.ty),
            _ if self.random.one_in(3) => self.expression(declared.ty),
            _ => self.leaf(declared.ty),
        }
    }

    fn arguments(&mut self, callee: &Callee) -> Vec<Value> {
        let variable = callee.variable_args.iter().map(|&ty| AbiType::from(ty));
        callee.signature.params.iter().copied().chain(variable).map(|param| self.produce(param, false)).collect()
    }

    fn can_afford(&self, callee: &Callee) -> bool {
        self.cost + self.repeats * callee.cost <= MAX_COST
    }

    pub fn call(&mut self) {
        match self.random.choice(&self.program.callees) {
            Some(callee) if self.can_afford(callee) => self.call_to(callee),
            _ => self.assignment(),
        }
    }

    pub fn call_to(&mut self, callee: &Callee) {
        let args = self.arguments(callee);
        let cell = self.builder.symbol_addr(self.program.shared_pointer, 0);
        let saved = self.random.one_in(5).then(|| {
            let (saved, pointer) = (self.builder.load(Type::Ptr, cell, 0), self.pointer());
            self.builder.store(cell, 0, pointer);
            saved
        });
        self.cost += self.repeats * callee.cost;
        let results = if self.random.one_in(3) {
            let signature = callee.signature.for_call(args.iter().map(|&arg| self.builder.type_of(arg)));
            let address = self.function_pointer(callee);
            self.builder.call_indirect(address, &signature, &args)
        } else {
            self.builder.call(callee.symbol, &args)
        };
        if let Some(saved) = saved {
            self.builder.store(cell, 0, saved);
        }
        results
            .iter()
            .zip(&callee.signature.results)
            .for_each(|(&value, &declared)| self.receive(value, declared, false));
    }

    /// The address of the callee, or perhaps of another that is called alike.
    fn function_pointer(&mut self, callee: &Callee) -> Value {
        let cell = self.builder.symbol_addr(callee.cell, 0);
        let address = if self.random.bool() {
            self.builder.load(Type::Ptr, cell, 0)
        } else {
            self.builder.symbol_addr(callee.symbol, 0)
        };
        let is_alike = |other: &&Callee| {
            other.symbol != callee.symbol
                && other.signature == callee.signature
                && other.variable_args == callee.variable_args
        };
        let Some(other) = self.program.callees.iter().find(is_alike).filter(|other| self.can_afford(other)) else {
            return address;
        };
        self.cost += self.repeats * other.cost;
        let (condition, other) = (self.comparison(0), self.builder.symbol_addr(other.symbol, 0));
        self.builder.select(condition, address, other)
    }

    /// Unless the depth is zero, calls the function itself with one less, perhaps as a tail call.
    pub fn recurse(&mut self, own: &Callee, (position, depth): (usize, Value)) {
        let [deeper, after] = [(); 2].map(|()| self.builder.create_block());
        self.builder.brnz(depth, deeper, &[], after, &[]);
        self.builder.switch_to_block(deeper);
        self.scoped(|body| {
            let mut args = body.arguments(own);
            args[position] = body.with_constant(Opcode::Isub, depth, 1);
            if !body.finish_with_call(own, &args) {
                let results = body.builder.call(own.symbol, &args);
                results
                    .iter()
                    .zip(&own.signature.results)
                    .for_each(|(&value, &declared)| body.receive(value, declared, false));
                body.builder.jump(after, &[]);
            }
        });
        self.builder.switch_to_block(after);
    }

    /// May end the block with a tail call, and tells whether it did.
    fn finish_with_call(&mut self, callee: &Callee, args: &[Value]) -> bool {
        // A pointer that the callee returns may be one into this frame.
        let is_pointer = |result: &AbiType| *result == Type::Ptr.into();
        if self.random.bool() || callee.signature.results.iter().any(is_pointer) {
            return false;
        }
        if self.random.bool() && self.guaranteed_tail_call(callee, args) {
            return true;
        }
        self.publish_sum();
        let results = self.builder.call(callee.symbol, args);
        self.builder.return_(&results);
        true
    }

    /// Ends the block by returning, with all that the function has computed.
    pub fn return_(&mut self) {
        self.observe_locals();
        for area in self.areas.clone().into_iter().filter(|area| !area.outlives_frame) {
            self.observe_some_of(area);
        }
        let callee = self.random.choice(&self.program.callees);
        if let Some(callee) =
            callee.filter(|callee| callee.signature.results == self.signature.results && self.can_afford(callee))
        {
            let args = self.arguments(callee);
            self.cost += self.repeats * callee.cost;
            if self.finish_with_call(callee, &args) {
                return;
            }
        }
        let mut results: Vec<Value> =
            self.signature.results.clone().into_iter().map(|result| self.produce(result, true)).collect();
        if self.is_quiet {
            let sum = self.get(self.sum);
            let high = self.with_constant(Opcode::Ushr, sum, 29);
            let folded = self.builder.xor(sum, high);
            let narrowed = self.convert(folded, self.signature.results[0].ty);
            results[0] = self.builder.xor(results[0], narrowed);
        } else {
            self.publish_sum();
        }
        self.builder.return_(&results);
    }
}
