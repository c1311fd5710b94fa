//! Calls, returns and variable arguments.

use super::Selector;
use super::memory::{address_in_register, copy_to, store_value, write_register};
use super::operands::{Memory, Source};
use crate::abi::va_list;
use crate::instructions::{Address, Base, Inst, Op, Size};
use crate::registers::{R11, RAX};
use tinsmith_ir::{Node, SlotData, Type, Value};
use tinsmith_machine::Role;
use tinsmith_machine::frame::FrameObject;
use tinsmith_machine::select::Constant;

pub fn call(selector: &mut Selector<'_>, inst: Value, node: Node) {
    for (value, offset, size) in selector.stack_arguments(inst) {
        let memory = Memory::at(Base::Frame(selector.argument_area()), offset);
        match size {
            Some(size) => copy_to(selector, memory, value, size),
            None => store_value(selector, memory, value),
        }
    }
    let call = match selector.direct_callee(inst) {
        Some(symbol) => {
            let op = if selector.is_sibling_call() { Op::JumpToSymbol } else { Op::Call };
            Inst::unary(op, Size::Quad, Address::at(Base::Symbol(symbol), 0))
        }
        None if selector.is_sibling_call() => {
            let callee = selector.register(selector.function.operands(inst)[0]);
            selector.fixed(R11, callee, Role::Use);
            Inst::unary(Op::JumpOut, Size::Quad, R11)
        }
        None => {
            let callee = Source::Register(selector.register(selector.function.operands(inst)[0]));
            Inst::unary(Op::CallIndirect, Size::Quad, callee.read(selector))
        }
    };
    if selector.unit.declarations.signatures[node.signature()].fixed_params.is_some() {
        let floats = selector.unit.layouts[node.signature()].usage().float_registers;
        let floats = selector.constant(Constant::Bits(Type::I32, floats.into()));
        selector.fixed(RAX, floats, Role::Use);
    }
    selector.pass_in_registers(inst);
    selector.emit(call);
}

pub fn return_(selector: &mut Selector<'_>, inst: Value) {
    selector.use_results(inst);
    selector.emit(Inst::plain(Op::Ret));
}

pub fn start_variable_arguments(selector: &mut Selector<'_>, node: Node) {
    let save_area = selector.register_save_area(SlotData { size: va_list::FLOATS_END, alignment: 16 });
    let (usage, list) = (selector.own_layout().usage(), selector.register(node.first()));
    let int_offset = va_list::INT_STEP * u32::from(usage.int_registers);
    let float_offset = va_list::INTS_END + va_list::FLOAT_STEP * u32::from(usage.float_registers);
    for (field, offset) in [(va_list::INT_OFFSET, int_offset), (va_list::FLOAT_OFFSET, float_offset)] {
        let field = Memory::based(list, field).read(selector);
        selector.emit(Inst::rm_immediate(Op::Mov, Size::Long, field, offset.into()));
    }
    let areas = [(va_list::STACK_AREA, FrameObject::Incoming, usage.stack_bytes), (va_list::SAVE_AREA, save_area, 0)];
    for (field, object, offset) in areas {
        let area = address_in_register(selector, Memory::at(Base::Frame(object), offset as i32));
        write_register(selector, Op::Mov, Size::Quad, Memory::based(list, field), area);
    }
}
