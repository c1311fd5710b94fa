//! Calls, returns and variable arguments.

use super::Selector;
use super::memory::{address_in_register, store_value, write_register};
use super::operands::{Memory, whole};
use crate::abi::va_list;
use crate::instructions::{Base, Inst, Op, field};
use crate::registers::T1;
use crate::registers::{RA, ZERO};
use tinsmith_ir::{Node, SlotData, Value};
use tinsmith_machine::Role;
use tinsmith_machine::frame::FrameObject;

pub fn call(selector: &mut Selector<'_>, inst: Value) {
    // An aggregate travels in words or by reference, so each of these is a scalar.
    for (value, offset, _) in selector.stack_arguments(inst) {
        let memory = Memory::at(Base::Frame(selector.argument_area()), offset.into());
        if selector.function.ty(value).is_float() {
            store_value(selector, memory, value);
        } else {
            // An integer is extended on the stack as in a register.
            let register = whole(selector, value);
            write_register(selector, Op::Sd, memory, register);
        }
    }
    // The assembler's `tail` goes through `t1`.
    let mut call = if selector.is_sibling_call() {
        Inst::immediate(Op::Jalr, ZERO, T1, 0)
    } else {
        Inst::immediate(Op::Jalr, RA, ZERO, 0)
    };
    match selector.direct_callee(inst) {
        Some(symbol) => call.base = Base::Symbol(symbol),
        None => {
            let callee = selector.register(selector.function.operands(inst)[0]);
            if selector.is_sibling_call() {
                selector.fixed(T1, callee, Role::Use)
            } else {
                selector.reads(field::RS1, callee)
            }
        }
    }
    selector.pass_in_registers(inst);
    selector.emit(call);
}

pub fn return_(selector: &mut Selector<'_>, inst: Value) {
    selector.use_results(inst);
    selector.emit(Inst::immediate(Op::Jalr, ZERO, RA, 0));
}

pub fn start_variable_arguments(selector: &mut Selector<'_>, node: Node) {
    // The registers go next to the stack arguments, and take no room among the locals.
    selector.register_save_area(SlotData { size: 0, alignment: 1 });
    let (usage, list) = (selector.own_layout().usage(), selector.register(node.first()));
    let offset = i64::from(usage.stack_bytes) - i64::from(va_list::saved_bytes(usage));
    let first = address_in_register(selector, Memory::at(Base::Frame(FrameObject::Incoming), offset));
    write_register(selector, Op::Sd, Memory::based(list, 0), first);
}
