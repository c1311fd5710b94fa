//! Loads, stores, copies, and the addresses that take more than a constant to find.

use super::Selector;
use super::operands::{Memory, ZERO, address, compute, computed, operate_with, read, register_or_zero};
use crate::instructions::{Inst, Op, Size, Tail, field};
use crate::moves;
use crate::registers::x;
use tinsmith_ir::{Flags, Node, Opcode, Type, Value};
use tinsmith_machine::output::{Referent, RelocationKind};
use tinsmith_machine::select::Constant;
use tinsmith_machine::{Class, Role, Virtual};

/// A longer copy is a loop.
const LONGEST_UNROLLED_COPY: u32 = 256;
const VECTOR_BYTES: u32 = 16;

pub fn load(selector: &mut Selector<'_>, inst: Value, node: Node) {
    load_with(selector, moves::load(node.ty, Tail::None), inst, node);
}

/// `result = inst(the address of load)`
#[inline]
pub fn load_with(selector: &mut Selector<'_>, inst: Inst, result: Value, load: Node) {
    let (result, memory) =
        (selector.register(result), address(selector, load.first(), load.offset(), Some(inst.scale())));
    compute(
        selector,
        Inst { tail: memory.tail, is_volatile: load.flags != Flags::NONE, ..inst },
        result,
        &memory.registers,
    );
}

/// No instruction changes memory in place, so a store takes in nothing but its address.
pub fn store(selector: &mut Selector<'_>, node: Node) {
    let scale = selector.function.ty(node.second()).bytes().ilog2() as u8;
    let memory = address(selector, node.first(), node.offset(), Some(scale));
    store_value(selector, memory, node.second(), node.flags);
}

pub fn store_value(selector: &mut Selector<'_>, memory: Memory, value: Value, flags: Flags) {
    let node = selector.function[value];
    let (ty, register) = match node.op {
        Opcode::Bitcast => (selector.function.ty(node.first()), register_or_zero(selector, node.first())),
        Opcode::Fconst if node.bits() == 0 => (node.ty.as_int(), ZERO),
        _ => (node.ty, register_or_zero(selector, value)),
    };
    let store = Inst { is_volatile: flags != Flags::NONE, ..moves::store(ty, Tail::None) };
    write_register(selector, store, memory, register);
}

pub fn write_register(selector: &mut Selector<'_>, store: Inst, memory: Memory, value: Virtual) {
    if value != ZERO {
        selector.reads(field::D, value);
    }
    read(selector, &memory.registers);
    selector.emit(Inst { tail: memory.tail, ..store });
}

pub fn copy(selector: &mut Selector<'_>, node: Node) {
    let to = address(selector, node.first(), 0, None);
    copy_to(selector, to, node.second(), node.length());
}

/// A vector register is read by the very next instruction, so it is never spilled.
pub fn copy_to(selector: &mut Selector<'_>, to: Memory, from: Value, length: u32) {
    let from = address(selector, from, 0, None);
    let Some(bytes) = length.checked_ilog2().map(|power| (1 << power).min(VECTOR_BYTES)) else { return };
    let (class, load, store) = match Type::int_of_bytes(bytes) {
        Some(ty) => (Class::Int, moves::load(ty, Tail::None), moves::store(ty, Tail::None)),
        None => (Class::Float, Inst::plain(Op::LdrVector), Inst::plain(Op::StrVector)),
    };
    let mut done = 0;
    if length > LONGEST_UNROLLED_COPY {
        done = length - length % VECTOR_BYTES;
        let ends = [address_in_register(selector, to), address_in_register(selector, from)];
        let carrier = selector.temporary(Class::Float);
        compute(selector, Inst::new(Op::CopyLoop, Size::Vector, Tail::Immediate(done.into())), carrier, &ends);
    }
    while length - done >= 2 * VECTOR_BYTES {
        copy_pair(selector, to.plus(done), from.plus(done));
        done += 2 * VECTOR_BYTES;
    }
    // The last piece may overlap the one before it.
    for offset in (done..length).step_by(bytes as usize).map(|offset| offset.min(length - bytes)) {
        let (piece, from) = (selector.temporary(class), from.plus(offset));
        compute(selector, Inst { tail: from.tail, ..load }, piece, &from.registers);
        write_register(selector, store, to.plus(offset), piece);
    }
}

fn copy_pair(selector: &mut Selector<'_>, to: Memory, from: Memory) {
    let [first, second] = [(); 2].map(|()| selector.temporary(Class::Float));
    read(selector, &from.registers);
    selector.writes(field::A, second);
    compute(selector, Inst::new(Op::LdpVector, Size::Vector, from.tail), first, &[]);
    selector.reads(field::A, second);
    write_register(selector, Inst::plain(Op::StpVector), to, first);
}

pub fn address_in_register(selector: &mut Selector<'_>, memory: Memory) -> Virtual {
    match memory.tail {
        Tail::Immediate(0) => memory.registers[0],
        Tail::Frame(object, offset) => selector.constant(Constant::Frame(object, offset)),
        tail => computed(selector, Inst::new(Op::Address, Size::Double, tail), &memory.registers),
    }
}

pub fn allocate(selector: &mut Selector<'_>, inst: Value, node: Node) {
    selector.frame().has_allocations = true;
    operate_with(selector, Op::Allocate, inst, node.operands(), Tail::Immediate(node.alignment().into()));
}

pub fn release(selector: &mut Selector<'_>, node: Node) {
    selector.frame().has_allocations = true;
    let mark = selector.register(node.first());
    selector.reads(field::N, mark);
    selector.emit(Inst::plain(Op::Release));
}

/// A descriptor in a shared object, local exec for the executable's own data, and initial exec for the rest.
pub fn thread_address(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let (symbol, offset) = (node.symbol(), selector.temporary(Class::Int));
    let kind = if selector.unit.settings.pic {
        selector.fixed(x(0), offset, Role::Def);
        selector.clobber_as_call();
        RelocationKind::Arm64DescriptorPage
    } else {
        selector.writes(field::D, offset);
        match selector.unit.is_near(symbol, node.offset()) && node.offset() >= 0 {
            true => RelocationKind::Arm64ThreadOffsetHigh,
            false => RelocationKind::Arm64GotThreadOffsetPage,
        }
    };
    selector.emit(Inst::new(
        Op::ThreadOffset,
        Size::Double,
        Tail::Linked(kind, Referent::Symbol(symbol), node.offset()),
    ));
    let (thread_pointer, result) =
        (computed(selector, Inst::plain(Op::ReadThreadPointer), &[]), selector.register(inst));
    compute(selector, Inst::new(Op::Add, Size::Double, Tail::REGISTER), result, &[thread_pointer, offset]);
}
