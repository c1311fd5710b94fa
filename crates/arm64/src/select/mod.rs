//! Instruction selection: one function for each kind of IR instruction.

mod arithmetic;
mod atomics;
mod bit_fields;
mod calls;
mod conditions;
mod floats;
mod memory;
mod operands;
mod overflow;
mod vector_lanes;
mod vectors;

use crate::Arm64;
use crate::instructions::{Inst, Op};
use tinsmith_ir::{Opcode, Value};
use tinsmith_machine::Cpu;

type Selector<'a> = tinsmith_machine::select::Selector<'a, Arm64>;

/// Which of the opcodes that have an expansion are selected below.
#[inline]
pub fn has(op: Opcode, _cpu: Cpu) -> bool {
    use Opcode::*;
    match op {
        Smulhi | Umulhi | IaddCarry | IsubBorrow | Rotl | Rotr | Bswap | Clz | Ctz | Popcnt => true,
        Fma | Floor | Ceil | Ftrunc | Nearest | FloatToSintSat | FloatToUintSat => true,
        _ => op.tested().is_some_and(|arithmetic| arithmetic != Imul),
    }
}

pub fn instruction(selector: &mut Selector<'_>, inst: Value) {
    let node = selector.function[inst];
    match node.op {
        op if node.ty.is_vector() && op != Opcode::Load && !op.is_call() => vectors::operation(selector, inst, node),
        Opcode::ExtractLane | Opcode::ReduceAdd | Opcode::Popcnt => vectors::to_scalar(selector, inst, node),
        Opcode::ReduceSmin | Opcode::ReduceSmax | Opcode::ReduceUmin | Opcode::ReduceUmax => {
            vectors::to_scalar(selector, inst, node)
        }
        Opcode::Clz => operands::operate(selector, Op::Clz, inst, node.operands()),
        Opcode::Ctz => arithmetic::count_trailing_zeros(selector, inst, node),
        Opcode::Fma => floats::fused(selector, inst, node),
        Opcode::Iadd | Opcode::Isub => arithmetic::add(selector, inst, node),
        Opcode::And | Opcode::Or | Opcode::Xor => arithmetic::binary(selector, inst, node),
        Opcode::Imul => arithmetic::multiply(selector, inst, node),
        Opcode::Smulhi | Opcode::Umulhi => arithmetic::multiply_high(selector, inst, node),
        Opcode::Sdiv | Opcode::Udiv | Opcode::Srem | Opcode::Urem => arithmetic::divide(selector, inst, node),
        Opcode::Shl | Opcode::Ushr | Opcode::Sshr | Opcode::Rotl | Opcode::Rotr => {
            arithmetic::shift(selector, inst, node)
        }
        Opcode::Ineg => arithmetic::negate(selector, inst, node.first()),
        Opcode::Bswap => operands::operate(selector, Op::Rev, inst, node.operands()),
        Opcode::Sext | Opcode::Zext => arithmetic::extend(selector, inst, node),
        Opcode::Fadd | Opcode::Fsub | Opcode::Fmul | Opcode::Fdiv => floats::binary(selector, inst, node),
        Opcode::Fneg | Opcode::Fabs | Opcode::Sqrt | Opcode::Fpromote | Opcode::Fdemote => {
            floats::unary(selector, inst, node)
        }
        Opcode::FloatToSint | Opcode::FloatToUint | Opcode::SintToFloat | Opcode::UintToFloat => {
            floats::convert(selector, inst, node)
        }
        op if op.tested().is_some() => overflow::test(selector, inst, node),
        Opcode::IaddCarry | Opcode::IsubBorrow => overflow::with_carry(selector, inst, node),
        Opcode::Fmin | Opcode::Fmax => floats::binary(selector, inst, node),
        Opcode::Copysign => floats::copy_sign(selector, inst, node),
        Opcode::Floor | Opcode::Ceil | Opcode::Ftrunc | Opcode::Nearest => floats::unary(selector, inst, node),
        Opcode::FloatToSintSat | Opcode::FloatToUintSat => floats::convert(selector, inst, node),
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
        Opcode::AtomicRmw | Opcode::AtomicCas => atomics::update(selector, inst, node),
        Opcode::Fence => atomics::fence(selector, node),
        Opcode::Alloca => memory::allocate(selector, inst, node),
        Opcode::Release => memory::release(selector, node),
        Opcode::ThreadAddr => memory::thread_address(selector, inst, node),
        Opcode::Call | Opcode::CallIndirect | Opcode::TailCall | Opcode::TailCallIndirect => {
            calls::call(selector, inst)
        }
        Opcode::VaStart => calls::start_variable_arguments(selector, node),
        Opcode::Return => calls::return_(selector, inst),
        Opcode::Trap => selector.emit(Inst::plain(Op::Brk)),
        _ => unreachable!("`{}` does not reach instruction selection", node.op.name()),
    }
}
