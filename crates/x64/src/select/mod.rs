//! Instruction selection: one function for each kind of IR instruction.

mod arithmetic;
mod atomics;
mod bits;
mod calls;
mod conditions;
mod floats;
mod memory;
mod operands;
mod overflow;
mod vector_conversions;
mod vector_lanes;
mod vector_steps;
mod vectors;

use crate::X64;
use crate::instructions::{Inst, Op};
use tinsmith_ir::{Opcode, Value};
use tinsmith_machine::Cpu;

type Selector<'a> = tinsmith_machine::select::Selector<'a, X64>;

/// Which of the opcodes that have an expansion are selected below.
#[inline]
pub fn has(op: Opcode, cpu: Cpu) -> bool {
    use Opcode::*;
    match op {
        Smulhi | Umulhi | IaddCarry | IsubBorrow | Rotl | Rotr | Bswap | Clz | Ctz => true,
        Popcnt => cpu.popcnt,
        Fma => cpu.fma,
        Floor | Ceil | Ftrunc | Nearest => cpu.sse41,
        _ => op.tested().is_some(),
    }
}

pub fn instruction(selector: &mut Selector<'_>, inst: Value) {
    let node = selector.function[inst];
    match node.op {
        op if node.ty.is_vector() && !op.is_call() && !matches!(op, Opcode::Load | Opcode::Fma) => {
            vectors::operation(selector, inst, node)
        }
        Opcode::ExtractLane => vector_lanes::extract_lane(selector, inst, node),
        Opcode::SignBits => vector_lanes::sign_bits(selector, inst, node),
        Opcode::Clz | Opcode::Ctz | Opcode::Popcnt => bits::count(selector, inst, node),
        Opcode::And if selector.unit.settings.cpu.bmi1 => bits::and(selector, inst, node),
        op if op.is_shift() && selector.unit.settings.cpu.bmi2 => bits::shift(selector, inst, node),
        Opcode::Fma => floats::fused(selector, inst, node),
        Opcode::Iadd => arithmetic::add(selector, inst, node),
        Opcode::Isub | Opcode::And | Opcode::Or | Opcode::Xor => arithmetic::binary(selector, inst, node),
        Opcode::Imul => arithmetic::multiply(selector, inst, node),
        Opcode::Smulhi | Opcode::Umulhi => arithmetic::multiply_high(selector, inst, node),
        Opcode::Sdiv | Opcode::Udiv | Opcode::Srem | Opcode::Urem => arithmetic::divide(selector, inst, node),
        Opcode::Shl | Opcode::Ushr | Opcode::Sshr | Opcode::Rotl | Opcode::Rotr => {
            arithmetic::shift(selector, inst, node)
        }
        Opcode::Ineg => arithmetic::unary(selector, Op::Neg, inst, node.first()),
        Opcode::Bswap => arithmetic::unary(selector, Op::Bswap, inst, node.first()),
        Opcode::Sext | Opcode::Zext => arithmetic::extend(selector, inst, node.first(), node.op),
        Opcode::Fadd | Opcode::Fsub | Opcode::Fmul | Opcode::Fdiv => floats::binary(selector, inst, node),
        Opcode::Fneg | Opcode::Fabs => floats::change_sign(selector, inst, node),
        Opcode::Sqrt | Opcode::Fpromote | Opcode::Fdemote => floats::unary(selector, inst, node),
        Opcode::FloatToSint | Opcode::SintToFloat => floats::convert(selector, inst, node),
        op if op.tested().is_some() => overflow::test(selector, inst, node),
        Opcode::IaddCarry | Opcode::IsubBorrow => overflow::with_carry(selector, inst, node),
        Opcode::Fmin | Opcode::Fmax => floats::extreme(selector, inst, node),
        Opcode::Copysign => floats::copy_sign(selector, inst, node),
        Opcode::Floor | Opcode::Ceil | Opcode::Ftrunc | Opcode::Nearest => floats::round(selector, inst, node),
        Opcode::Bitcast => floats::bitcast(selector, inst, node),
        Opcode::Icmp | Opcode::Fcmp => conditions::comparison(selector, inst),
        Opcode::Select => conditions::select(selector, inst, node),
        Opcode::Brnz | Opcode::TrapIf => conditions::branch(selector, node),
        Opcode::Switch => conditions::jump_through_table(selector, node),
        Opcode::Load => memory::load(selector, inst, node),
        Opcode::Store => memory::store(selector, node),
        Opcode::Copy => memory::copy(selector, node),
        Opcode::Move | Opcode::Fill => memory::long_span(selector, node),
        Opcode::AtomicLoad => atomics::load(selector, inst, node),
        Opcode::AtomicStore => atomics::store(selector, node),
        Opcode::AtomicRmw => atomics::update(selector, inst, node),
        Opcode::AtomicCas => atomics::compare_exchange(selector, inst, node),
        Opcode::Fence => atomics::fence(selector, node),
        Opcode::Alloca => memory::allocate(selector, inst, node),
        Opcode::Release => memory::release(selector, node),
        Opcode::ThreadAddr => memory::thread_address(selector, inst, node),
        Opcode::Call | Opcode::CallIndirect | Opcode::TailCall | Opcode::TailCallIndirect => {
            calls::call(selector, inst, node)
        }
        Opcode::VaStart => calls::start_variable_arguments(selector, node),
        Opcode::Return => calls::return_(selector, inst),
        Opcode::Trap => selector.emit(Inst::plain(Op::Ud2)),
        _ => unreachable!("`{}` does not reach instruction selection", node.op.name()),
    }
}
