//! Loads, stores, copies, and the addresses that take more than a constant to find.

use super::Selector;
use super::operands::{ALWAYS_ZERO, Memory, Operation, address, low_bits};
use crate::instructions::{Base, Inst, Op, field};
use crate::moves;
use crate::pseudo::COPY_STEP;
use crate::registers::{A0, RA, T1, T2, T3, TP, ZERO};
use tinsmith_ir::{Node, Opcode, Type, Value};
use tinsmith_machine::{Class, Role, Virtual};

/// A longer copy is a loop.
const LONGEST_UNROLLED_COPY: u32 = 128;

pub fn load(selector: &mut Selector<'_>, inst: Value, node: Node) {
    Operation::at(moves::load_op(node.ty), address(selector, node.first(), node.offset())).define(selector, inst);
}

pub fn store(selector: &mut Selector<'_>, node: Node) {
    let memory = address(selector, node.first(), node.offset());
    store_value(selector, memory, node.second());
}

pub fn store_value(selector: &mut Selector<'_>, memory: Memory, value: Value) {
    let node = selector.function[value];
    let value = if node.op == Opcode::Bitcast { node.first() } else { value };
    let (ty, register) = match node.op {
        Opcode::Fconst if node.bits() == 0 => (node.ty.as_int(), ALWAYS_ZERO),
        _ => (selector.function.ty(value), low_bits(selector, value)),
    };
    write_register(selector, moves::store_op(ty), memory, register);
}

pub fn write_register(selector: &mut Selector<'_>, op: Op, memory: Memory, value: Virtual) {
    let store = Operation { inputs: [memory.register, value], ..Operation::at(op, memory) }.read(selector);
    selector.emit(store);
}

pub fn copy(selector: &mut Selector<'_>, node: Node) {
    let length = node.length();
    let [to, from] = [node.first(), node.second()].map(|value| copied_address(selector, value));
    let looped = if length > LONGEST_UNROLLED_COPY { length - length % COPY_STEP } else { 0 };
    if looped > 0 {
        let inputs = [(T1, address_in_register(selector, to)), (T2, address_in_register(selector, from))];
        inputs.into_iter().for_each(|(register, value)| selector.fixed(register, value, Role::Use));
        [T1, T2, T3].into_iter().for_each(|register| selector.destroys(register, Role::Def));
        selector.emit(Inst { immediate: looped.into(), ..Inst::plain(Op::CopyLoop) });
    }
    // No piece overlaps another, since an access that is not aligned can be very slow.
    let mut offset = looped;
    for ty in [Type::I64, Type::I32, Type::I16, Type::I8] {
        while length - offset >= ty.bytes() {
            let piece = Operation::at(moves::load_op(ty), from.plus(offset)).compute(selector);
            write_register(selector, moves::store_op(ty), to.plus(offset), piece);
            offset += ty.bytes();
        }
    }
}

fn copied_address(selector: &mut Selector<'_>, value: Value) -> Memory {
    let memory = address(selector, value, 0);
    if let Base::Symbol(_) = memory.base { Memory::based(address_in_register(selector, memory), 0) } else { memory }
}

pub fn address_in_register(selector: &mut Selector<'_>, memory: Memory) -> Virtual {
    match (memory.base, memory.offset) {
        (Base::Register, 0) => memory.register,
        _ => Operation::at(Op::Addi, memory).compute(selector),
    }
}

pub fn allocate(selector: &mut Selector<'_>, inst: Value, node: Node) {
    selector.frame().has_allocations = true;
    let (result, size) = (selector.register(inst), selector.register(node.first()));
    selector.reads(field::RD, size);
    selector.overwrites_first(result);
    selector.emit(Inst { immediate: node.alignment().into(), ..Inst::plain(Op::Allocate) });
}

pub fn release(selector: &mut Selector<'_>, node: Node) {
    selector.frame().has_allocations = true;
    let mark = selector.register(node.first());
    selector.reads(field::RS1, mark);
    selector.emit(Inst::plain(Op::Release));
}

/// General dynamic in a shared object, local exec for the executable's own data, and initial exec for the rest.
pub fn thread_address(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let (symbol, offset) = (node.symbol(), i64::from(node.offset()));
    let from_thread_pointer = |selector: &mut Selector<'_>, op, memory| {
        let distance = Operation::at(op, memory).compute(selector);
        Operation { inst: Inst::registers(Op::Add, ZERO, ZERO, TP), inputs: [distance, ALWAYS_ZERO] }
    };
    let start = if selector.unit.settings.pic {
        let descriptor = address_in_register(selector, Memory::at(Base::ThreadDescriptor(symbol), 0));
        let start = selector.temporary(Class::Int);
        selector.fixed(A0, descriptor, Role::Use);
        selector.fixed(A0, start, Role::Def);
        selector.clobber_as_call();
        selector.emit(Inst::immediate(Op::Jalr, RA, ZERO, 0).at(Base::Symbol(selector.unit.tls_get_addr), 0));
        start
    } else if selector.unit.is_near(symbol, node.offset()) {
        // The offset stays apart: given one in `%tprel_hi`, GNU as 2.40 adds the symbol's own value a second time.
        let start = from_thread_pointer(selector, Op::Addi, Memory::at(Base::ThreadOffset(symbol), 0));
        if offset == 0 {
            return start.define(selector, inst);
        }
        start.compute(selector)
    } else {
        from_thread_pointer(selector, Op::Ld, Memory::at(Base::GotThreadOffset(symbol), 0)).compute(selector)
    };
    Operation::immediate(Op::Addi, start, offset).define(selector, inst);
}
