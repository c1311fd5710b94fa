//! Both checks reject an allocation that is made wrong on purpose.

use super::symbolically;
use crate::{
    Allocation, Allocator, BlockData, Class, Constraint, Effort, Instruction, Operand, Place, Program, Register,
    RegisterSet, Registers, Role, ValueData, ValueKind,
};

const REGISTERS: RegisterSet = RegisterSet::range(Register::int(0), Register::int(3));

/// `a = …; b = …; use a, b`, perhaps with a call that destroys every register before the use.
fn two_values(has_call: bool) -> Program {
    let mut program = Program { call_clobbers: REGISTERS, ..Program::default() };
    let [a, b] =
        [(); 2].map(|()| program.values.push(ValueData { class: Class::Int, kind: ValueKind::Computed, slots: 1 }));
    let instructions: [&[_]; 4] = [&[(a, Role::Def)], &[(b, Role::Def)], &[], &[(a, Role::Use), (b, Role::Use)]];
    for operands in instructions {
        program.instructions.push(Instruction {
            first_operand: program.operands.len() as u32,
            operand_count: operands.len() as u8,
            use_count: operands.iter().filter(|operand| operand.1 == Role::Use).count() as u8,
            is_call: has_call && operands.is_empty(),
            has_fixed: false,
        });
        let constraint = Constraint::Register;
        program.operands.extend(operands.iter().map(|&(value, role)| Operand { value, role, constraint, field: 0 }));
    }
    program.blocks.push(BlockData { instructions: 0..4, frequency: 1.0, ..BlockData::default() });
    program
}

/// Whether the linear check and the symbolic one reject a right allocation after `spoil`.
fn rejections(program: &Program, spoil: impl FnOnce(&mut Allocation)) -> (bool, bool) {
    let mut allocator = Allocator::default();
    let registers = Registers { allocatable: REGISTERS, preserved: RegisterSet::EMPTY };
    let mut allocation = allocator.run(program, registers, Effort::Full, true).unwrap().clone();
    spoil(&mut allocation);
    (
        allocator.checker.check_registers(program, &allocation).is_err(),
        symbolically(program, &allocator.liveness, &allocation).is_err(),
    )
}

#[test]
fn two_live_values_cannot_share_a_register() {
    let share = |allocation: &mut Allocation| allocation.places.fill(Place::Register(Register::int(0)));
    assert_eq!(rejections(&two_values(false), share), (true, true));
}

#[test]
fn a_value_cannot_stay_in_a_register_that_a_call_destroys() {
    let keep = |allocation: &mut Allocation| {
        allocation.moves.clear();
        allocation.places.copy_within(..2, 2);
    };
    assert_eq!(rejections(&two_values(false), keep), (false, false));
    assert_eq!(rejections(&two_values(true), keep), (true, true));
}

#[test]
fn only_the_symbolic_check_notices_a_lost_spill_store() {
    let drop_stores =
        |allocation: &mut Allocation| allocation.moves.retain(|(_, each)| !matches!(each.to, Place::Slot(_)));
    assert_eq!(rejections(&two_values(true), drop_stores), (false, true));
}
