//! The sequences that make constants.

use crate::instructions::{Inst, Op, is_small};
use crate::moves::sequence;
use crate::registers::{A0, ZERO};

fn evaluate(insts: &[Inst]) -> i64 {
    insts.iter().fold(0x5555, |register, &Inst { op, rs1, immediate, .. }| {
        let source: i64 = if rs1 == ZERO { 0 } else { register };
        assert!(if op == Op::Lui { i64::from(immediate as i32 & !0xfff) == immediate } else { is_small(immediate) });
        match op {
            Op::Lui => immediate,
            Op::Addi => source + immediate,
            Op::Addiw => ((source + immediate) as i32).into(),
            Op::Slli => source << immediate,
            Op::Srli => (source as u64 >> immediate) as i64,
            _ => panic!("{op:?} makes no constant"),
        }
    })
}

#[test]
fn each_sequence_makes_its_number() {
    let patterns = [1, 3, 0x7ff, 0x801, 0xfffff, 0x1234_5678, 0x7fff_f800, 0x7fff_ffff, 0xffff_ffff, i64::MAX];
    for shifted in patterns.into_iter().flat_map(|bits| (0..64).flat_map(move |count| [bits << count, bits >> count])) {
        for number in [shifted, !shifted, shifted.wrapping_neg(), shifted.wrapping_add(1)] {
            // Frames count on every multiple of 4096 within 43 bits having one.
            let is_needed = i32::try_from(number).is_ok() || number % 4096 == 0 && i32::try_from(number >> 12).is_ok();
            match sequence(A0, number) {
                Some(insts) => assert_eq!(evaluate(&insts), number, "{insts:?}"),
                None => assert!(!is_needed, "{number:#x}"),
            }
        }
    }
}

#[test]
fn common_numbers_are_short() {
    for (number, length) in [(-2048, 1), (0x1000, 1), (0x1001, 2), (0xffff_ffff, 2), (i64::MIN, 2), (0x3ff8 << 48, 2)] {
        assert_eq!(sequence(A0, number).map(|insts| insts.len()), Some(length), "{number:#x}");
    }
}
