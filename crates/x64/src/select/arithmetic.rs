//! Integer arithmetic.

use super::Selector;
use super::operands::{Memory, Source, Sum, combine_values, compute, immediate, modify};
use crate::instructions::{Base, Inst, Op, Shape, Size, UNCHOSEN, field};
use crate::registers::{RAX, RCX, RDX};
use tinsmith_ir::{Node, Opcode, Type, Value};
use tinsmith_machine::{Class, Role};

/// `lea` leaves its inputs alone and adds up to three things. The peephole pass makes it an `add` where that does.
pub fn add(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let is_in_memory = |value| node.ty.bytes() >= 4 && selector.foldable_load(value).is_some();
    if immediate(selector, node.second()).is_none() && (is_in_memory(node.first()) || is_in_memory(node.second())) {
        return combine_values(selector, Op::Add, inst, node);
    }
    let mut sum = Sum::of(inst, 0);
    sum.split_base(selector, node);
    sum.absorb(selector, |value, _| selector.has_one_use(value) && selector.is_local(value));
    let memory = sum.into_memory(selector);
    load_address(selector, inst, memory);
}

fn load_address(selector: &mut Selector<'_>, inst: Value, memory: Memory) {
    let (size, result) = (Size::in_register(selector.function.ty(inst)), selector.register(inst));
    compute(selector, Inst::new(Op::Lea, size, Shape::RegRm), result, Source::Memory(memory));
}

/// The instruction for an opcode that has a form with an immediate, and one that changes memory.
pub fn binary_op(opcode: Opcode) -> Option<Op> {
    match opcode {
        Opcode::Iadd => Some(Op::Add),
        Opcode::Isub => Some(Op::Sub),
        Opcode::And => Some(Op::And),
        Opcode::Or => Some(Op::Or),
        Opcode::Xor => Some(Op::Xor),
        _ => None,
    }
}

pub fn binary(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let op = binary_op(node.op).expect("the dispatch passes only these opcodes");
    let (left, mut size) = (node.first(), Size::in_register(node.ty));
    let constant = match (op, selector.function.as_int(node.second())) {
        (Op::And, Some(0xff)) => return extend_from(selector, inst, left, Type::I8, Opcode::Zext),
        (Op::And, Some(0xffff)) => return extend_from(selector, inst, left, Type::I16, Opcode::Zext),
        (Op::And, Some(0xffff_ffff)) => return extend_from(selector, inst, left, Type::I32, Opcode::Zext),
        (Op::And, Some(mask @ ..=0xffff_ffff)) => {
            size = Size::Long;
            Some(mask as i32)
        }
        (Op::Xor, Some(mask)) if mask == node.ty.mask() => return unary(selector, Op::Not, inst, left),
        _ => immediate(selector, node.second()),
    };
    match constant {
        Some(constant) => {
            modify(selector, Inst::rm_immediate(op, size, UNCHOSEN, constant.into()), field::RM, inst, left)
        }
        None => combine_values(selector, op, inst, node),
    }
}

pub fn unary(selector: &mut Selector<'_>, op: Op, inst: Value, operand: Value) {
    modify(selector, Inst::new(op, Size::in_register(selector.function.ty(inst)), Shape::Rm), field::RM, inst, operand);
}

pub fn multiply(selector: &mut Selector<'_>, inst: Value, node: Node) {
    match immediate(selector, node.second()) {
        Some(factor @ (3 | 5 | 9)) => {
            let operand = selector.register(node.first());
            load_address(selector, inst, Memory::based(operand, 0).indexed(operand, (factor - 1).ilog2() as u8));
        }
        Some(factor) => {
            let size = Size::in_register(node.ty);
            let (result, source) = (selector.register(inst), Source::of(selector, node.first(), size));
            let multiply =
                Inst { immediate: factor.into(), ..Inst::new(Op::ImulImmediate, size, Shape::RegRmImmediate) };
            compute(selector, multiply, result, source);
        }
        None => combine_values(selector, Op::Imul, inst, node),
    }
}

pub fn multiply_high(selector: &mut Selector<'_>, inst: Value, node: Node) {
    // A constant has to be put in some register anyway.
    let is_swapped = selector.function[node.second()].op.is_constant();
    let (left, right) = if is_swapped { (node.second(), node.first()) } else { (node.first(), node.second()) };
    let op = if node.op == Opcode::Smulhi { Op::ImulWide } else { Op::MulWide };
    with_rax_and_rdx(selector, op, inst, [left, right], true, Role::Def);
}

pub fn divide(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let op = if matches!(node.op, Opcode::Sdiv | Opcode::Srem) { Op::SignedDivide } else { Op::UnsignedDivide };
    let is_remainder = matches!(node.op, Opcode::Srem | Opcode::Urem);
    with_rax_and_rdx(selector, op, inst, [node.first(), node.second()], is_remainder, Role::EarlyDef);
}

/// An instruction that takes `left` in `rax`, and writes both `rax` and `rdx`.
fn with_rax_and_rdx(
    selector: &mut Selector<'_>,
    op: Op,
    inst: Value,
    [left, right]: [Value; 2],
    is_in_rdx: bool,
    rdx_role: Role,
) {
    let size = Size::of(selector.function.ty(inst));
    let (result, left, right) = (selector.register(inst), selector.register(left), Source::of(selector, right, size));
    let rm = right.read(selector);
    selector.fixed(RAX, left, Role::Use);
    if is_in_rdx {
        selector.fixed(RDX, result, rdx_role);
        let low_half = selector.paired_result(inst).unwrap_or_else(|| selector.temporary(Class::Int));
        selector.fixed(RAX, low_half, Role::Def);
    } else {
        selector.destroys(RDX, rdx_role);
        selector.fixed(RAX, result, Role::Def);
    }
    selector.emit(Inst::unary(op, size, rm));
}

pub fn shift(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let op = match node.op {
        Opcode::Shl => Op::Shl,
        Opcode::Ushr => Op::Shr,
        Opcode::Sshr => Op::Sar,
        Opcode::Rotl => Op::Rol,
        _ => Op::Ror,
    };
    let (size, operand) = (Size::of(node.ty), node.first());
    match selector.function.as_int(node.second()).map(|count| count % u64::from(node.ty.bits())) {
        Some(1) if op == Op::Shl => {
            let operand = selector.register(operand);
            load_address(selector, inst, Memory::based(operand, 0).indexed(operand, 0));
        }
        // With the operand needed again, this saves a copy.
        Some(count @ (2 | 3)) if op == Op::Shl && !selector.has_one_use(operand) => {
            let operand = selector.register(operand);
            load_address(selector, inst, Memory::at(Base::None, 0).indexed(operand, count as u8));
        }
        Some(count) => modify(selector, Inst::rm_immediate(op, size, UNCHOSEN, count as i64), field::RM, inst, operand),
        None => {
            let (result, operand, count) =
                (selector.register(inst), selector.register(operand), selector.register(node.second()));
            selector.reads(field::RM, operand);
            selector.fixed(RCX, count, Role::Use);
            selector.overwrites_first(result);
            selector.emit(Inst::new(op, size, Shape::Rm));
        }
    }
}

pub fn extend(selector: &mut Selector<'_>, inst: Value, operand: Value, extension: Opcode) {
    extend_from(selector, inst, operand, selector.function.ty(operand), extension);
}

/// Extends the low bits of `operand` that make a `from`.
fn extend_from(selector: &mut Selector<'_>, inst: Value, operand: Value, from: Type, extension: Opcode) {
    let wide = Size::in_register(selector.function.ty(inst));
    let (op, size) = match (extension, from) {
        (Opcode::Zext, Type::I8) => (Op::MovzxByte, Size::Long),
        (Opcode::Zext, Type::I16) => (Op::MovzxWord, Size::Long),
        (Opcode::Zext, _) => (Op::Mov, Size::Long),
        (_, Type::I8) => (Op::MovsxByte, wide),
        (_, Type::I16) => (Op::MovsxWord, wide),
        _ => (Op::MovsxLong, wide),
    };
    let (result, source) = (selector.register(inst), Source::of(selector, operand, Size::of(from)));
    compute(selector, Inst::new(op, size, Shape::RegRm), result, source);
}
