//! Each peephole pattern: where it applies, and what stops it.

use crate::instructions::{Condition, Inst, Op, Size, Tail};
use crate::registers::{SP, ZERO, x};
use crate::{Arm64, moves};
use tinsmith_ir::Type;

type Test = tinsmith_target_testing::PatternTest<Arm64>;

fn access(op: Op, register: u8, base: u8, tail: Tail) -> Inst {
    Inst::new(op, Size::Double, tail).on([x(register), x(base)])
}

fn load(to: u8, base: u8, offset: i64) -> Inst {
    access(Op::Ldr, to, base, Tail::Immediate(offset))
}

fn store(from: u8, base: u8, offset: i64) -> Inst {
    access(Op::Str, from, base, Tail::Immediate(offset))
}

fn add(to: u8, from: u8, amount: i64) -> Inst {
    access(if amount < 0 { Op::Sub } else { Op::Add }, to, from, Tail::Immediate(amount.abs()))
}

fn pair(lower: Inst, upper: u8) -> Inst {
    moves::paired(lower, x(upper)).unwrap()
}

#[test]
fn repeated_comparison() {
    let (test, compare) = (Test::of("repeated-comparison"), access(Op::Cmp, 31, 1, Tail::Immediate(5)));
    let (set, branch) = (|to| Inst::plain(Op::Cset).on([x(to)]), Inst::plain(Op::Branch).when(Condition::Lower));
    test.rewrites(&[compare, set(0), compare, branch], &[compare, set(0), branch]);
    test.leaves(&[compare, set(1), compare, branch]);
    test.leaves(&[compare, set(0), Inst::plain(Op::Blr).on([ZERO, x(2)]), compare, branch]);
    let test = test.after(&[compare, Inst::plain(Op::Branch)]);
    test.rewrites(&[compare, branch], &[branch]);
    test.leaves(&[Inst { size: Size::Word, ..compare }, branch]);
}

#[test]
fn forward_result() {
    let (test, copy) = (Test::of("forward-result"), moves::copy(x(0), x(10)));
    test.rewrites(&[add(10, 1, 8), copy], &[add(0, 1, 8)]);
    test.rewrites(&[load(10, 0, 8), copy, Inst::plain(Op::Bl)], &[load(0, 0, 8), Inst::plain(Op::Bl)]);
    test.leaves(&[add(10, 1, 8), copy, store(10, 1, 0)]);
    test.leaves(&[add(1, 2, 8), moves::copy(x(0), x(1)), Inst::plain(Op::JumpToSymbol)]);
    test.leaves(&[store(10, 1, 8), copy]);
    test.leaves(&[access(Op::Bfi, 10, 1, Tail::Field { low: 1, width: 2 }), copy]);
    test.leaves(&[add(10, 1, 8), Inst { size: Size::Word, ..copy }]);
    test.with_live(x(10)).leaves(&[add(10, 1, 8), copy]);
}

#[test]
fn pair_accesses() {
    let test = Test::of("pair-accesses");
    test.rewrites(&[load(1, 0, 8), load(0, 0, 16)], &[pair(load(1, 0, 8), 0)]);
    test.rewrites(&[load(1, 0, 8), add(3, 1, 1), load(2, 0, 0)], &[pair(load(2, 0, 0), 1), add(3, 1, 1)]);
    test.rewrites(&[store(1, 0, 0), add(2, 1, 1), store(2, 0, 8)], &[add(2, 1, 1), pair(store(1, 0, 0), 2)]);
    let outgoing =
        |offset| moves::store(Type::I64, Tail::Frame(tinsmith_machine::frame::FrameObject::Outgoing, offset));
    test.rewrites(&[outgoing(0).on([x(1)]), outgoing(8)], &[pair(store(1, SP.number(), 0), ZERO.number())]);
    test.leaves(&[load(0, 0, 8), load(1, 0, 16)]);
    test.leaves(&[load(1, 0, 8), load(1, 0, 16)]);
    test.leaves(&[load(1, 0, 4), load(2, 0, 12)]);
    test.leaves(&[load(1, 0, 512), load(2, 0, 520)]);
    test.leaves(&[load(1, 0, 0), store(3, 4, 0), load(2, 0, 8)]);
    test.leaves(&[store(1, 0, 0), add(1, 1, 1), store(1, 0, 8)]);
    let volatile = |inst| Inst { is_volatile: true, ..inst };
    test.leaves(&[volatile(load(1, 0, 0)), load(2, 0, 8), volatile(load(3, 0, 16))]);
}

#[test]
fn step_in_access() {
    let test = Test::of("step-in-access");
    test.rewrites(&[load(1, 0, 0), add(2, 1, 1), add(0, 0, 8)], &[access(Op::Ldr, 1, 0, Tail::After(8)), add(2, 1, 1)]);
    test.rewrites(&[store(1, 0, -8), add(0, 0, -8)], &[access(Op::Str, 1, 0, Tail::Before(-8))]);
    test.rewrites(&[load(1, 0, 0), load(2, 0, 8), add(0, 0, 16)], &[pair(access(Op::Ldr, 1, 0, Tail::After(16)), 2)]);
    test.leaves(&[load(0, 0, 0), add(0, 0, 8)]);
    test.leaves(&[store(0, 1, 0), add(0, 0, 8)]);
    test.leaves(&[load(1, 0, 0), add(2, 0, 1), add(0, 0, 8)]);
    test.leaves(&[load(1, 0, 0), add(0, 0, 256)]);
    test.leaves(&[load(1, 0, 0), Inst { size: Size::Word, ..add(0, 0, 8) }]);
}
