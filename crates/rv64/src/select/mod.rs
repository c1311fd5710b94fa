//! Instruction selection: one function for each kind of IR instruction.

mod arithmetic;
mod atomics;
mod calls;
mod conditions;
mod floats;
mod memory;
mod operands;

pub use calls::entry;

use crate::instructions::{Inst, Op};
use crate::{Rv64, moves};
use tinsmith_ir::{Function, Opcode, Type, Value};

type Selector<'a> = tinsmith_machine::select::Selector<'a, Rv64>;

/// How many operations deep [`used_bits`] looks.
const DEEPEST_SEARCH: u32 = 4;

/// An `i32` is always sign-extended, and many values have no upper bits to clear or to fill.
#[inline]
pub fn same_register(function: &Function, value: Value) -> Option<Value> {
    let node = &function[value];
    let from = || function.ty(node.first());
    let is_same = match node.op {
        Opcode::Trunc => node.ty != Type::I32 || is_sign_extended(function, node.first()),
        Opcode::Sext => from() == Type::I32 || used_bits(function, node.first()) < from().bits(),
        Opcode::Zext => used_bits(function, node.first()) <= from().bits(),
        _ => false,
    };
    is_same.then_some(node.first())
}

/// Whether an `i64` is its own low 32 bits with their sign.
fn is_sign_extended(function: &Function, value: Value) -> bool {
    let node = &function[value];
    let is_upper_half = node.op == Opcode::Sshr && function.as_int(node.second()).is_some_and(|count| count % 64 >= 32);
    node.op == Opcode::Sext || is_upper_half || used_bits(function, value) < 32
}

/// How many of the low bits of a value's register may be set. That is all 64 for an `i32` that may be negative.
fn used_bits(function: &Function, value: Value) -> u32 {
    used_bits_within(function, value, DEEPEST_SEARCH)
}

fn used_bits_within(function: &Function, value: Value, depth: u32) -> u32 {
    let node = &function[value];
    let of = |operand| if depth == 0 { 64 } else { used_bits_within(function, operand, depth - 1) };
    let width = node.ty.bits();
    let count = || function.as_int(node.second()).map(|count| count as u32 % width);
    let bits = match node.op {
        Opcode::Iconst => 64 - moves::in_register(node.ty, node.bits()).leading_zeros(),
        Opcode::Load => width,
        Opcode::Trunc => of(node.first()),
        _ if width < 32 => 64,
        Opcode::Icmp | Opcode::Fcmp => 1,
        Opcode::Zext => of(node.first()).min(function.ty(node.first()).bits()),
        Opcode::Sext => Some(of(node.first())).filter(|&bits| bits < function.ty(node.first()).bits()).unwrap_or(64),
        Opcode::And => of(node.first()).min(of(node.second())),
        Opcode::Or | Opcode::Xor => of(node.first()).max(of(node.second())),
        Opcode::Select => of(node.second()).max(of(node.third())),
        Opcode::Iadd => of(node.first()).max(of(node.second())) + 1,
        Opcode::Imul => of(node.first()) + of(node.second()),
        Opcode::Udiv => of(node.first()),
        Opcode::Urem => of(node.second()),
        Opcode::Shl => count().map_or(64, |count| of(node.first()) + count),
        Opcode::Ushr => of(node.first()).min(width).saturating_sub(count().unwrap_or(0)),
        _ => 64,
    };
    if node.ty == Type::I32 && bits >= 32 { 64 } else { bits.min(64) }
}

pub fn instruction(selector: &mut Selector<'_>, inst: Value) {
    let node = selector.function[inst];
    match node.op {
        Opcode::Iadd | Opcode::Isub => arithmetic::add(selector, inst, node),
        Opcode::And | Opcode::Or | Opcode::Xor => arithmetic::binary(selector, inst, node),
        Opcode::Imul => arithmetic::multiply(selector, inst, node),
        Opcode::Smulhi | Opcode::Umulhi => arithmetic::multiply_high(selector, inst, node),
        Opcode::Sdiv | Opcode::Udiv | Opcode::Srem | Opcode::Urem => arithmetic::divide(selector, inst, node),
        Opcode::Shl | Opcode::Ushr | Opcode::Sshr => arithmetic::shift(selector, inst, node),
        Opcode::Ineg => arithmetic::negate(selector, inst, node),
        Opcode::Sext | Opcode::Zext => arithmetic::extend(selector, inst, node),
        Opcode::Trunc => arithmetic::truncate(selector, inst, node),
        Opcode::Fadd | Opcode::Fsub | Opcode::Fmul | Opcode::Fdiv => floats::binary(selector, inst, node),
        Opcode::Fma => floats::fused(selector, inst, node),
        Opcode::Fneg | Opcode::Fabs => floats::change_sign(selector, inst, node),
        Opcode::Sqrt | Opcode::Fpromote | Opcode::Fdemote => floats::unary(selector, inst, node),
        Opcode::FloatToSint | Opcode::FloatToUint | Opcode::SintToFloat | Opcode::UintToFloat => {
            floats::convert(selector, inst, node)
        }
        Opcode::Fmin | Opcode::Fmax => floats::extreme(selector, inst, node),
        Opcode::Copysign => floats::binary(selector, inst, node),
        Opcode::FloatToSintSat | Opcode::FloatToUintSat => floats::saturate(selector, inst, node),
        Opcode::Bitcast => floats::bitcast(selector, inst, node),
        Opcode::Icmp | Opcode::Fcmp => conditions::comparison(selector, inst),
        Opcode::Select => conditions::select(selector, inst, node),
        Opcode::Brnz | Opcode::TrapIf => conditions::branch(selector, node),
        Opcode::Switch => conditions::jump_through_table(selector, node),
        Opcode::Load => memory::load(selector, inst, node),
        Opcode::Store => memory::store(selector, node),
        Opcode::Copy => memory::copy(selector, node),
        Opcode::AtomicLoad => atomics::load(selector, inst, node),
        Opcode::AtomicStore => atomics::store(selector, node),
        Opcode::AtomicRmw => atomics::update(selector, inst, node),
        Opcode::AtomicCas => atomics::compare_exchange(selector, inst, node),
        Opcode::Fence => atomics::fence(selector, node),
        Opcode::Alloca => memory::allocate(selector, inst, node),
        Opcode::Release => memory::release(selector, node),
        Opcode::ThreadAddr => memory::thread_address(selector, inst, node),
        Opcode::Call | Opcode::CallIndirect | Opcode::TailCall | Opcode::TailCallIndirect => {
            calls::call(selector, inst)
        }
        Opcode::VaStart => calls::start_variable_arguments(selector, node),
        Opcode::Return => calls::return_(selector, inst),
        Opcode::Trap => selector.emit(Inst::plain(Op::Unimp)),
        _ => unreachable!("`{}` does not reach instruction selection", node.op.name()),
    }
}
