//! Each peephole pattern, where it applies and where it must not.

use crate::Rv64;
use crate::instructions::{Base, Inst, Op};
use crate::moves::copy;
use crate::registers::{A0, RA, T1, T2, ZERO, f};
use tinsmith_target_testing::{PatternTest, SYMBOLS};

type Test = PatternTest<Rv64>;

#[test]
fn forward_result() {
    let test = Test::of("forward-result");
    let (add, forward) = (|to| Inst::registers(Op::Add, to, T1, T2), copy(A0, T1));
    test.rewrites(&[add(T1), forward], &[add(A0)]);
    let add_floats = |to| Inst::registers(Op::FaddD, to, f(1), f(2));
    test.rewrites(&[add_floats(f(1)), copy(f(3), f(1))], &[add_floats(f(3))]);
    test.leaves(&[add(T1), forward, Inst::store(Op::Sd, T1, T2, 0)]);
    test.leaves(&[add(T1), Inst { immediate: 1, ..forward }]);
    test.leaves(&[Inst::registers(Op::MoveIf, T1, T2, ZERO), forward]);
    test.leaves(&[add(A0), copy(T1, A0), Inst::immediate(Op::Jalr, RA, T2, 0)]);
    test.with_live(T1).leaves(&[add(T1), forward]);
}

#[test]
fn access_at_address() {
    let (test, base) = (Test::of("access-at-address"), Base::Symbol(SYMBOLS[0]));
    let (address, load) = (Inst::immediate(Op::Addi, T1, ZERO, 0).at(base, 4), |to| Inst::immediate(Op::Lw, to, T1, 8));
    test.rewrites(&[address, Inst::store(Op::Sb, A0, T1, 8)], &[Inst::store(Op::Sb, A0, ZERO, 0).at(base, 12)]);
    test.leaves(&[address, Inst::store(Op::Sd, T1, T1, 8)]);
    test.leaves(&[address.at(Base::ThreadOffset(SYMBOLS[0]), 0), load(T1)]);
    let test = test.with_live(T1);
    test.rewrites(&[address, load(T1)], &[Inst::immediate(Op::Lw, T1, ZERO, 0).at(base, 12)]);
    test.leaves(&[address, load(A0)]);
}
