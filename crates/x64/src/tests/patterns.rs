//! Each peephole pattern: where it applies, and what stops it.

use crate::instructions::{Address, Base, Condition, Inst, Op, Shape, Size};
use crate::registers::{RAX, RBX, RCX, RDI};
use crate::{X64, moves};
use tinsmith_machine::Register;
use tinsmith_machine::frame::FrameObject;

type Test = tinsmith_target_testing::PatternTest<X64>;

fn quad(op: Op, to: Register, from: Register) -> Inst {
    Inst::reg_rm(op, Size::Quad, to, from)
}

fn with_constant(op: Op, register: Register, constant: i64) -> Inst {
    Inst::rm_immediate(op, Size::Quad, register, constant)
}

fn lea(to: Register, base: Register, offset: i32) -> Inst {
    Inst::reg_rm(Op::Lea, Size::Quad, to, Address::at(Base::Register(base), offset))
}

fn branch(condition: Condition) -> Inst {
    Inst::plain(Op::Branch).when(condition)
}

#[test]
fn repeated_comparison() {
    let (test, compare) = (Test::of("repeated-comparison"), quad(Op::Cmp, RAX, RBX));
    let (choose, below) = (quad(Op::Cmov, RCX, RDI), branch(Condition::Below));
    test.rewrites(&[compare, choose, compare, below], &[compare, choose, below]);
    test.leaves(&[compare, quad(Op::Cmov, RBX, RDI), compare, below]);
    test.leaves(&[compare, choose, quad(Op::Xor, RCX, RDI), compare, below]);
    let place = Address::at(Base::Register(RBX), 0);
    let in_memory = Inst::reg_rm(Op::Cmp, Size::Quad, RAX, place);
    test.leaves(&[in_memory, choose, Inst::rm_reg(Op::Mov, Size::Quad, place, RCX), in_memory, below]);
    let test = test.after(&[compare, branch(Condition::Equal)]);
    test.rewrites(&[compare, below], &[below]);
    test.leaves(&[quad(Op::Cmp, RBX, RAX), below]);
}

#[test]
fn forward_result() {
    let (test, block) = (Test::of("forward-result"), [lea(RCX, RBX, 8), moves::copy(RDI, RCX)]);
    test.rewrites(&block, &[lea(RDI, RBX, 8)]);
    test.leaves(&[quad(Op::Add, RCX, RBX), block[1]]);
    test.leaves(&[block[0], block[1], Inst::unary(Op::Shl, Size::Quad, RAX)]);
    test.with_live(RCX).leaves(&block);
}

#[test]
fn add_in_place() {
    let test = Test::of("add-in-place");
    test.rewrites(&[lea(RAX, RAX, 8)], &[with_constant(Op::Add, RAX, 8)]);
    let sum = Address { index: Some(RAX), ..Address::at(Base::Register(RBX), 0) };
    test.rewrites(&[Inst::reg_rm(Op::Lea, Size::Quad, RAX, sum)], &[quad(Op::Add, RAX, RBX)]);
    test.leaves(&[lea(RAX, RBX, 8)]);
    test.leaves(&[quad(Op::Cmp, RBX, RCX), lea(RAX, RAX, 8), branch(Condition::Equal)]);
}

#[test]
fn clear_by_xor() {
    let (test, clear) = (Test::of("clear-by-xor"), with_constant(Op::Mov, RAX, 0));
    test.rewrites(&[clear], &[Inst::reg_rm(Op::Xor, Size::Long, RAX, RAX)]);
    test.leaves(&[with_constant(Op::Mov, RAX, 1)]);
    // However many moves the allocator puts before the reader of the flags.
    for count in 0..40 {
        test.leaves(
            &[&[clear], &vec![with_constant(Op::Mov, RBX, 1); count][..], &[branch(Condition::Equal)]].concat(),
        );
    }
}

#[test]
fn drop_test() {
    let (test, subtract) = (Test::of("drop-test"), quad(Op::Sub, RAX, RBX));
    let (self_test, equal) = (Inst::rm_reg(Op::Test, Size::Quad, RAX, RAX), branch(Condition::Equal));
    test.rewrites(&[subtract, self_test, equal], &[subtract, equal]);
    test.rewrites(&[lea(RAX, RAX, -1), self_test, equal], &[with_constant(Op::Add, RAX, -1), equal]);
    test.leaves(&[subtract, self_test, quad(Op::Cmov, RCX, RDI), branch(Condition::Greater)]);
    test.leaves(&[Inst { size: Size::Long, ..subtract }, self_test, equal]);
    test.leaves(&[quad(Op::Imul, RAX, RBX), self_test, equal]);
}

#[test]
fn update_spilled() {
    let (test, object) = (Test::of("update-spilled"), FrameObject::Spill(Default::default()));
    let slot = Address::at(Base::Frame(object), 0);
    let around = |change, result| [moves::reload(RAX, object), change, moves::spill(object, result)];
    test.rewrites(&around(quad(Op::Sub, RAX, RBX), RAX), &[Inst::rm_reg(Op::Sub, Size::Quad, slot, RBX)]);
    test.rewrites(&around(lea(RCX, RAX, 1), RCX), &[Inst::rm_immediate(Op::Add, Size::Quad, slot, 1)]);
    test.leaves(&around(quad(Op::Add, RAX, RAX), RAX));
    test.leaves(&around(quad(Op::Add, RCX, RAX), RCX));
    test.leaves(&around(Inst { size: Size::Long, ..quad(Op::Add, RAX, RBX) }, RAX));
    test.leaves(&around(Inst::new(Op::Neg, Size::Quad, Shape::Rm), RAX));
    test.with_live(RAX).leaves(&around(lea(RCX, RAX, 1), RCX));
}
