//! The runs of instructions that make constants.

use crate::immediates;
use crate::instructions::{Op, Size, Tail};
use crate::pseudo::constant_steps;

/// What a register holds after a constant's instructions, and how many they are.
fn made(bits: u64) -> (u64, usize) {
    constant_steps(bits).fold((0xdead_beef_dead_beef, 0), |(old, count), step| {
        let new = match (step.op, step.tail) {
            (Op::Movz, Tail::Half { bits, shift }) => u64::from(bits) << shift,
            (Op::Movn, Tail::Half { bits, shift }) => !(u64::from(bits) << shift),
            (Op::Movk, Tail::Half { bits, shift }) => old & !(0xffff << shift) | u64::from(bits) << shift,
            (Op::Orr, Tail::Immediate(bits)) if immediates::logical(bits as u64, step.size).is_some() => bits as u64,
            _ => panic!("{step:?}"),
        };
        (if step.size == Size::Word { new & 0xffff_ffff } else { new }, count + 1)
    })
}

#[test]
fn every_mix_of_halves_is_made_exactly() {
    const HALVES: [u64; 8] = [0, 0xffff, 1, 0x8000, 0x5555, 0x00ff, 0xfffe, 0x1234];
    for choice in 0..HALVES.len().pow(4) {
        let bits = (0..4).map(|place| HALVES[choice >> (3 * place) & 7] << (16 * place)).sum();
        assert_eq!(made(bits).0, bits, "{bits:#x}");
    }
}

#[test]
fn runs_are_short() {
    let lengths = [
        (0, 1),
        (u64::MAX, 1),
        (0xffff_fffe, 1),
        (0x1234_0000_0000, 1),
        (0xffff_1234_ffff_ffff, 1),
        (0x5555_5555_5555_5555, 1),
        (0x00ff_00ff, 1),
        (0x1234_5678, 2),
        (0xaaaa_aaaa_aaaa_aaab, 2),
        (0x1234_5678_9abc_def0, 4),
    ];
    for (bits, length) in lengths {
        assert_eq!(made(bits), (bits, length), "{bits:#x}");
    }
}

#[test]
fn only_repeated_runs_are_logical_immediates() {
    let count =
        (0..=0xffff).filter(|half| immediates::logical(half * 0x1_0001_0001_0001, Size::Double).is_some()).count();
    // A period of `n` bits has `n - 1` lengths of run, each in `n` rotations.
    assert_eq!(count, [2, 4, 8, 16].map(|period| period * (period - 1)).iter().sum());
}
