//! Loads, stores, copies, and the addresses that take more than a constant to find.

use super::Selector;
use super::arithmetic::binary_op;
use super::operands::{Memory, Source, address, combine, compute, immediate, modify};
use crate::instructions::{Address, Base, Inst, Op, Shape, Size, UNCHOSEN, field};
use crate::moves;
use crate::registers::{RAX, RCX, RDI, RSI};
use tinsmith_ir::{Flags, Node, Opcode, Type, Value};
use tinsmith_machine::select::Constant;
use tinsmith_machine::{Class, Role, Virtual};

/// A longer copy is a `rep movsb`.
const LONGEST_UNROLLED_COPY: u32 = 256;

pub fn load(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let (result, memory) = (selector.register(inst), address(selector, node.first(), node.offset()));
    compute(selector, moves::load(node.ty, UNCHOSEN, memory.address), result, Source::Memory(memory));
}

pub fn store(selector: &mut Selector<'_>, node: Node) {
    let memory = address(selector, node.first(), node.offset());
    match update(selector, node) {
        Some((op, operand)) => write(selector, op, memory, operand, selector.function.ty(node.second())),
        None => store_value(selector, memory, node.second()),
    }
}

/// `store p, op(load p, x)` → `op [p], x`
fn update(selector: &mut Selector<'_>, store: Node) -> Option<(Op, Value)> {
    let change = Some(selector.function[store.second()]).filter(|change| !change.ty.is_vector())?;
    let op =
        binary_op(change.op).filter(|_| selector.has_one_use(store.second()) && !store.flags.has(Flags::VOLATILE))?;
    let is_old_value = |value| {
        let place = |access: Node| (access.first(), access.offset(), access.flags.without(Flags::READABLE));
        selector.foldable_load(value).is_some_and(|load| place(load) == place(store))
    };
    let (old, operand) = match (change.first(), change.second()) {
        (first, second) if is_old_value(first) => (first, second),
        (first, second) if change.op.row().commutative && is_old_value(second) => (second, first),
        _ => return None,
    };
    selector.fold_load(old).map(|_| (op, operand))
}

pub fn store_value(selector: &mut Selector<'_>, memory: Memory, value: Value) {
    let node = selector.function[value];
    let value = if node.op == Opcode::Bitcast { node.first() } else { value };
    let ty = selector.function.ty(value);
    write(selector, moves::store_op(ty), memory, value, ty);
}

fn write(selector: &mut Selector<'_>, op: Op, memory: Memory, value: Value, ty: Type) {
    let float_bits =
        selector.function.as_op(value, Opcode::Fconst).and_then(|float| i32::try_from(ty.signed(float.bits())).ok());
    if let Some(constant) = immediate(selector, value).or(float_bits) {
        let rm = memory.read(selector);
        return selector.emit(Inst::rm_immediate(
            if ty.is_float() { Op::Mov } else { op },
            Size::of(ty),
            rm,
            constant.into(),
        ));
    }
    let value = selector.register(value);
    write_register(selector, op, Size::of(ty), memory, value);
}

pub fn write_register(selector: &mut Selector<'_>, op: Op, size: Size, memory: Memory, value: Virtual) {
    selector.reads(field::REG, value);
    let rm = memory.read(selector);
    selector.emit(Inst::rm_reg(op, size, rm, UNCHOSEN));
}

pub fn copy(selector: &mut Selector<'_>, node: Node) {
    let to = copied_address(selector, node.first());
    copy_to(selector, to, node.second(), node.length());
}

fn copied_address(selector: &mut Selector<'_>, value: Value) -> Memory {
    let memory = address(selector, value, 0);
    let has_room = memory.address.offset.checked_add(LONGEST_UNROLLED_COPY as i32).is_some();
    if has_room { memory } else { Memory::based(selector.register(value), 0) }
}

pub fn copy_to(selector: &mut Selector<'_>, to: Memory, from: Value, length: u32) {
    let from = copied_address(selector, from);
    if length > LONGEST_UNROLLED_COPY {
        let [to, from] = [to, from].map(|memory| address_in_register(selector, memory));
        let count = selector.constant(Constant::Bits(Type::I64, length.into()));
        return repeat(selector, Op::RepMovsb, [to, from, count]);
    }
    let mut done = 0;
    while done < length {
        // One piece that overlaps those before it ends an odd length.
        let bytes = (length - done).next_power_of_two().min(1 << length.ilog2().min(4));
        let offset = done.min(length - bytes);
        let (class, load, store) = match Type::int_of_bytes(bytes) {
            Some(ty) => (Class::Int, moves::load(ty, UNCHOSEN, from.address), (Op::Mov, Size::of(ty))),
            // The register is read by the very next instruction, so it is never spilled.
            None => (Class::Float, Inst::new(Op::Movups, Size::Vector, Shape::RegRm), (Op::Movups, Size::Vector)),
        };
        let piece = selector.temporary(class);
        compute(selector, load, piece, Source::Memory(from.plus(offset)));
        write_register(selector, store.0, store.1, to.plus(offset), piece);
        done += bytes;
    }
}

/// A `fill`, or a `move` between spans that do not overlap.
pub fn long_span(selector: &mut Selector<'_>, node: Node) {
    let operands = [node.first(), node.second(), node.third()].map(|value| selector.register(value));
    repeat(selector, if node.op == Opcode::Move { Op::RepMovsb } else { Op::RepStosb }, operands);
}

/// The operands are the destination, the source or the byte, and the length.
fn repeat(selector: &mut Selector<'_>, op: Op, operands: [Virtual; 3]) {
    let registers = [RDI, if op == Op::RepMovsb { RSI } else { RAX }, RCX];
    registers.into_iter().zip(operands).for_each(|(register, value)| selector.fixed(register, value, Role::Use));
    registers
        .into_iter()
        .filter(|&register| register != RAX)
        .for_each(|register| selector.destroys(register, Role::Def));
    selector.emit(Inst::plain(op));
}

pub fn address_in_register(selector: &mut Selector<'_>, memory: Memory) -> Virtual {
    computed(selector, Op::Lea, memory)
}

fn computed(selector: &mut Selector<'_>, op: Op, memory: Memory) -> Virtual {
    let result = selector.temporary(Class::Int);
    compute(selector, Inst::new(op, Size::Quad, Shape::RegRm), result, Source::Memory(memory));
    result
}

pub fn allocate(selector: &mut Selector<'_>, inst: Value, node: Node) {
    selector.frame().has_allocations = true;
    let allocate = Inst { immediate: node.alignment().into(), ..Inst::plain(Op::Allocate) };
    modify(selector, allocate, field::REG, inst, node.first());
}

pub fn release(selector: &mut Selector<'_>, node: Node) {
    selector.frame().has_allocations = true;
    let mark = selector.register(node.first());
    selector.reads(field::REG, mark);
    selector.emit(Inst::plain(Op::Release));
}

/// General dynamic in a shared object, local exec for the executable's own data, and initial exec for the rest.
pub fn thread_address(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let (symbol, thread_pointer) = (node.symbol(), Memory::at(Base::ThreadSegment, 0));
    let memory = if selector.unit.settings.pic {
        let start = selector.temporary(Class::Int);
        selector.fixed(RAX, start, Role::Def);
        selector.clobber_as_call();
        let find = Inst::unary(Op::FindThreadData, Size::Quad, Address::at(Base::ThreadDescriptor(symbol), 0));
        selector.emit(Inst { immediate: selector.unit.tls_get_addr.0.into(), ..find });
        Memory::based(start, node.offset())
    } else if selector.unit.is_near(symbol, node.offset()) {
        Memory {
            base: computed(selector, Op::Mov, thread_pointer),
            ..Memory::at(Base::ThreadOffset(symbol, UNCHOSEN), node.offset())
        }
    } else {
        let (offset, start) =
            (computed(selector, Op::Mov, Memory::at(Base::GotThreadOffset(symbol), 0)), selector.temporary(Class::Int));
        combine(
            selector,
            Inst::new(Op::Add, Size::Quad, Shape::RegRm),
            start,
            offset,
            Source::Memory(thread_pointer),
            false,
        );
        Memory::based(start, node.offset())
    };
    let result = selector.register(inst);
    compute(selector, Inst::new(Op::Lea, Size::Quad, Shape::RegRm), result, Source::Memory(memory));
}
