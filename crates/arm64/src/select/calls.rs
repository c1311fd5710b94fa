//! Calls, returns and variable arguments.

use super::Selector;
use super::memory::{copy_to, store_value, write_register};
use super::operands::Memory;
use crate::abi::va_list;
use crate::instructions::{Inst, Op, Size, Tail, field};
use crate::moves;
use crate::registers::SIBLING_CALLEE;
use tinsmith_ir::{Flags, Node, SlotData, Type, Value};
use tinsmith_machine::Role;
use tinsmith_machine::frame::FrameObject;
use tinsmith_machine::output::{Referent, RelocationKind};
use tinsmith_machine::select::Constant;

pub fn call(selector: &mut Selector<'_>, inst: Value) {
    for (value, offset, size) in selector.stack_arguments(inst) {
        let memory = Memory::at(Tail::Frame(selector.argument_area(), offset));
        match size {
            Some(size) => copy_to(selector, memory, value, size),
            None => store_value(selector, memory, value, Flags::NONE),
        }
    }
    let call = match selector.direct_callee(inst) {
        Some(symbol) if selector.is_sibling_call() => Inst::new(
            Op::JumpToSymbol,
            Size::Double,
            Tail::Linked(RelocationKind::Arm64Jump, Referent::Symbol(symbol), 0),
        ),
        None if selector.is_sibling_call() => {
            let callee = selector.register(selector.function.operands(inst)[0]);
            selector.fixed(SIBLING_CALLEE, callee, Role::Use);
            Inst::plain(Op::Br).on([SIBLING_CALLEE, SIBLING_CALLEE])
        }
        Some(symbol) => {
            Inst::new(Op::Bl, Size::Double, Tail::Linked(RelocationKind::Arm64Call, Referent::Symbol(symbol), 0))
        }
        None => {
            let callee = selector.register(selector.function.operands(inst)[0]);
            selector.reads(field::N, callee);
            Inst::plain(Op::Blr)
        }
    };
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
    let below = |end: u32, offset: u32| (Type::I32, Constant::Bits(Type::I32, offset.wrapping_sub(end).into()));
    let place = |object, offset: u32| (Type::I64, Constant::Frame(object, offset as i32));
    let fields = [
        (va_list::STACK_AREA, place(FrameObject::Incoming, usage.stack_bytes)),
        (va_list::INTS_TOP, place(save_area, va_list::INTS_END)),
        (va_list::FLOATS_TOP, place(save_area, va_list::FLOATS_END)),
        (va_list::INT_OFFSET, below(va_list::INTS_END, int_offset)),
        (va_list::FLOAT_OFFSET, below(va_list::FLOATS_END, float_offset)),
    ];
    for (field, (ty, constant)) in fields {
        let value = selector.constant(constant);
        write_register(selector, moves::store(ty, Tail::None), Memory::based(list, field), value);
    }
}
