//! Writes statements and expressions for WebAssembly's operand stack.

use super::body::Body;
use super::instructions;
use crate::Class;
use crate::layout::{Address, LOWEST_ADDRESS, PAGE_SIZE};
use crate::lower::MEMORY_END;
use crate::plan::Rules;
use crate::plan::frame::STACK_ALIGNMENT;
use smallvec::SmallVec;
use tinsmith_ir::Type::{I8, I16, I32, I64};
use tinsmith_ir::{IntCondition, Node, Opcode, TrapCode, Type, Value, VectorSupport};
use wasm_encoder::{BlockType, Ieee32, Ieee64, Instruction, MemArg};

/// An `alloca` reads the stack pointer before its operand.
pub const RULES: Rules = Rules { depth: 32, takes_no_effects: |op| op == Opcode::Alloca };

impl Body<'_> {
    pub fn statement(&mut self, inst: Value) {
        let (plan, node) = (self.plan, self.plan.function[inst]);
        self.compute(inst);
        if node.op.is_call() && !node.op.is_tail_call() {
            let results: SmallVec<[_; 4]> = plan.results(inst).collect();
            let mut results = results.into_iter().rev().peekable();
            for index in (0..self.declarations.signatures[node.signature()].results.len()).rev() {
                self.set(results.next_if(|result| result.0 == index).map(|result| result.1));
            }
        } else if node.ty != Type::Void {
            self.set(plan.local(inst));
        }
    }

    /// Puts a value on the operand stack.
    pub fn push(&mut self, value: Value) {
        match self.plan.local(value) {
            Some(local) => self.get(local),
            None => self.compute(value),
        }
    }

    pub fn push_all(&mut self, values: &[Value]) {
        values.iter().for_each(|&value| self.push(value));
    }

    /// Pushes something that is not zero if the value is not, or with `holds` false if it is.
    pub fn condition(&mut self, value: Value, holds: bool) {
        let Some(comparison) = self.plan.inline(value, Opcode::Icmp) else {
            self.push(value);
            if !holds {
                self.code().i32_eqz();
            }
            return;
        };
        let (condition, function) = (comparison.int_condition(), self.plan.function);
        let condition = if holds { condition } else { condition.negated() };
        let is_word = function.ty(comparison.first()) == I32;
        if is_word && condition == IntCondition::Ne && function.as_int(comparison.second()) == Some(0) {
            self.push(comparison.first());
        } else {
            self.compare(condition, comparison);
        }
    }

    fn compare(&mut self, condition: IntCondition, node: Node) {
        let ty = self.plan.function.ty(node.first());
        self.push(node.first());
        if condition == IntCondition::Eq && self.plan.function.as_int(node.second()) == Some(0) {
            self.write(if ty == I64 { Instruction::I64Eqz } else { Instruction::I32Eqz });
        } else {
            self.push(node.second());
            self.write(instructions::int_comparison(condition, ty));
        }
    }

    fn constant(&mut self, ty: Type, bits: u64) {
        let mut code = self.code();
        match Class::of(ty) {
            Class::I64 => code.i64_const(bits as i64),
            Class::F32 => code.f32_const(Ieee32::new(bits as u32)),
            Class::F64 => code.f64_const(Ieee64::new(bits)),
            _ => code.i32_const(ty.signed(bits) as i32),
        };
    }

    fn compute(&mut self, value: Value) {
        use Opcode::*;
        let (function, node) = (self.plan.function, self.plan.function[value]);
        let operands = function.operands(value);
        match node.op {
            Iconst | Fconst => self.constant(node.ty, node.bits()),
            SymbolAddr | SlotAddr => self.address(node),
            Load => self.load(node, false),
            Store => {
                let ty = function.ty(node.second());
                let access = self.access(node, ty);
                self.push(node.second());
                instructions::store(&mut self.code(), ty, access);
            }
            Select => {
                self.push_all(&operands[1..]);
                self.condition(node.first(), true);
                self.code().select();
            }
            op if op.is_call() => self.call(node, operands),
            Return => {
                self.push_all(operands);
                self.leave();
                self.code().return_();
            }
            _ if VectorSupport::type_of(function, &node).is_some() => self.vector(value),
            Icmp => self.compare(node.int_condition(), node),
            Fcmp => {
                self.push_all(operands);
                let (instruction, is_inverted) =
                    instructions::float_comparison(node.float_condition(), function.ty(node.first()));
                self.write(instruction);
                if is_inverted {
                    self.code().i32_eqz();
                }
            }
            Ineg => {
                self.constant(node.ty, 0);
                self.push(node.first());
                self.write(if node.ty == I64 { Instruction::I64Sub } else { Instruction::I32Sub });
            }
            Sext | Zext => self.extend(node),
            Trunc => {
                self.push(node.first());
                if function.ty(node.first()) == I64 {
                    self.code().i32_wrap_i64();
                }
            }
            Copy => {
                self.push_all(operands);
                self.code().i32_const(node.length() as i32).memory_copy(0, 0);
            }
            Move | Fill => {
                self.push_all(operands);
                let copy = Instruction::MemoryCopy { src_mem: 0, dst_mem: 0 };
                self.write(if node.op == Move { copy } else { Instruction::MemoryFill(0) });
            }
            Alloca => {
                let stack_pointer = self.indices.stack_pointer;
                self.code().global_get(stack_pointer);
                self.push(node.first());
                let local = self.allocate(Some((node.alignment().max(STACK_ALIGNMENT) as i32).wrapping_neg()), None);
                self.code().local_get(local).i64_extend_i32_u();
            }
            Release => {
                let stack_pointer = self.indices.stack_pointer;
                self.push(node.first());
                self.code().global_set(stack_pointer);
            }
            Trap => self.trap(node.trap_code().unwrap_or(TrapCode::Unreachable)),
            TrapIf => {
                self.condition(node.first(), true);
                self.trap_if(node.trap_code().unwrap_or(TrapCode::Unreachable));
            }
            _ => self.arithmetic(node),
        }
    }

    fn call(&mut self, node: Node, operands: &[Value]) {
        self.push_all(&operands[1..]);
        let index = if node.op.is_direct_call() {
            self.indices.callee(self.plan.function[operands[0]].symbol(), node.signature())
        } else {
            self.push(operands[0]);
            self.indices.type_of[node.signature()]
        };
        if node.op.is_tail_call() {
            self.leave();
        } else if node.op == Opcode::CallIndirect && !self.indices.with_results[index as usize].is_empty() {
            return self.call_dropping_results(index);
        }
        let mut code = self.code();
        match node.op {
            Opcode::Call => code.call(index),
            Opcode::TailCall => code.return_call(index),
            Opcode::CallIndirect => code.call_indirect(0, index),
            _ => code.return_call_indirect(0, index),
        };
    }

    /// An indirect call with no results may reach a function that has some, as QBE IL allows. The callee's position in
    /// the table tells its type.
    fn call_dropping_results(&mut self, ty: u32) {
        let (parts, callee) = (&self.indices.with_results[ty as usize], self.spare(Class::I32));
        let mut code = self.code();
        code.local_set(callee);
        for part in parts {
            code.local_get(callee).i32_const(part.start as i32).i32_sub().i32_const(part.length as i32).i32_lt_u();
            code.if_(BlockType::FunctionType(ty)).local_get(callee).call_indirect(0, part.ty);
            (0..part.results).for_each(|_| _ = code.drop());
            code.else_();
        }
        code.local_get(callee).call_indirect(0, ty);
        parts.iter().for_each(|_| _ = code.end());
    }

    fn arithmetic(&mut self, node: Node) {
        let function = self.plan.function;
        if node.op.is_shift() && node.ty == I64 && function.ty(node.second()) != I64 {
            self.push(node.first());
            match function.as_int(node.second()) {
                Some(count) => self.constant(I64, count),
                None => {
                    self.push(node.second());
                    self.code().i64_extend_i32_u();
                }
            }
        } else {
            self.push_all(node.operands());
        }
        let instruction = instructions::arithmetic(node.op, function.ty(node.first()), node.ty);
        self.write(instruction.unwrap_or_else(|| panic!("`{}` is not expanded", node.op.name())));
    }

    fn extend(&mut self, node: Node) {
        let (operand, is_signed) = (self.plan.function[node.first()], node.op == Opcode::Sext);
        if let Some(load) = self.plan.inline(node.first(), Opcode::Load) {
            self.load(load, is_signed);
        } else {
            self.push(node.first());
            match operand.ty {
                I8 if is_signed => _ = self.code().i32_extend8_s(),
                I16 if is_signed => _ = self.code().i32_extend16_s(),
                I8 | I16 if operand.op != Opcode::Load => _ = self.code().i32_const(operand.ty.mask() as i32).i32_and(),
                _ => {}
            }
        }
        if node.ty == I64 {
            self.write(if is_signed { Instruction::I64ExtendI32S } else { Instruction::I64ExtendI32U });
        }
    }

    fn load(&mut self, node: Node, is_signed: bool) {
        let access = self.access(node, node.ty);
        instructions::load(&mut self.code(), node.ty, is_signed, access);
    }

    /// Pushes the base of an access. The instruction's own offset is unsigned and does not wrap around, so it takes only
    /// what leaves the base sure to be an address.
    fn access(&mut self, node: Node, ty: Type) -> MemArg {
        let (base, mut offset) = (self.plan.function[node.first()], node.offset());
        let in_frame = (base.op == Opcode::SlotAddr).then(|| self.frame.offset(&base).wrapping_add(offset));
        if let Some(position @ 0..) = in_frame {
            let frame_pointer = self.frame_pointer;
            self.code().local_get(frame_pointer);
            offset = position;
        } else if base.op == Opcode::SymbolAddr {
            self.address(base.with_offset(base.offset().wrapping_add(std::mem::take(&mut offset))));
        } else {
            self.push(node.first());
            if !(0..=LOWEST_ADDRESS).contains(&offset) {
                self.add(std::mem::take(&mut offset));
            }
        }
        instructions::access(offset as u64, ty.bytes())
    }

    fn address(&mut self, node: Node) {
        if node.op == Opcode::SlotAddr {
            let frame_pointer = self.frame_pointer;
            self.code().local_get(frame_pointer);
            self.add(self.frame.offset(&node));
        } else if node.symbol() == MEMORY_END {
            self.code().memory_size(0).i32_const(PAGE_SIZE as i32).i32_mul();
            self.add(node.offset());
        } else {
            match self.layout.addresses[node.symbol()] {
                Address::Fixed(base) => {
                    return self.constant(node.ty, (i64::from(base) + i64::from(node.offset())) as u64);
                }
                Address::Imported(global) => _ = self.code().global_get(global),
                Address::Unused => unreachable!("every address that is taken is laid out"),
            }
            self.add(node.offset());
        }
        if node.ty == I64 {
            self.code().i64_extend_i32_u();
        }
    }

    fn add(&mut self, offset: i32) {
        if offset != 0 {
            self.code().i32_const(offset).i32_add();
        }
    }
}
