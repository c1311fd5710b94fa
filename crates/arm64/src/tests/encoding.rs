//! Every row of the table, in each of its sizes and with each kind of operand, against GNU as.

use crate::instructions::{Condition, Extension, Format, Inst, LaneField, Op, Shift, Size, Tail, field};
use crate::registers::{ZERO, v, x};
use crate::{Arm64, encode, immediates, pseudo};
use tinsmith_ir::Type;
use tinsmith_machine::emit::Reach;
use tinsmith_machine::frame::Frame;
use tinsmith_machine::output::{Part, Referent, RelocationKind};
use tinsmith_machine::stream::Stream;
use tinsmith_machine::{Class, Syntax};
use tinsmith_target_testing::{SYMBOLS, assert_agrees_with_assembler};

/// Every repeated run of ones.
fn masks(bits: u8) -> impl Iterator<Item = u64> {
    let periods = [2, 4, 8, 16, 32, 64].into_iter().filter(move |&period| period <= u32::from(bits));
    periods.flat_map(move |period| {
        let repeated = move |ones: u32| u64::MAX / (u64::MAX >> (64 - period)) * ((1u64 << ones) - 1);
        (1..period).flat_map(move |ones| (0..period).map(move |turn| repeated(ones).rotate_left(turn) >> (64 - bits)))
    })
}

fn extensions(types: &[Type], counts: &[u8]) -> Vec<Tail> {
    let kinds = types.iter().flat_map(|&from| [false, true].map(|is_signed| Extension { from, is_signed }));
    kinds.flat_map(|kind| counts.iter().map(move |&count| Tail::Extended(kind, count))).collect()
}

fn addresses(inst: &Inst) -> Vec<Tail> {
    let (scale, is_pair) = (inst.scale(), inst.op.row().format == Format::Pair);
    let steps = if is_pair { [-64, -1, 1, 63].map(|count| count << scale) } else { [-256, -1, 1, 255] };
    let mut all: Vec<Tail> = steps.iter().flat_map(|&step| [Tail::Before(step), Tail::After(step)]).collect();
    let offsets = (-1100..1100).chain([0xfff << scale]).filter(|&offset| pseudo::reaches(inst, offset));
    all.extend(offsets.map(Tail::Immediate));
    if !is_pair {
        all.extend([0, scale].map(|count| Tail::Shifted(Shift::Left, count)));
        all.extend(extensions(&[Type::I32], &[0, scale]));
    }
    all
}

fn lanes(field: LaneField) -> Vec<Tail> {
    let widths = match field {
        LaneField::Absent | LaneField::Window => 0..=0,
        LaneField::Middle => 1..=2,
        LaneField::Singles => 2..=2,
        LaneField::Int { widest } | LaneField::Left { widest } => 0..=widest,
        LaneField::Float => 2..=3,
        LaneField::Right | LaneField::Position => 0..=3,
    };
    let numbers = |width: u8| match field {
        LaneField::Left { .. } => 0..8 << width,
        LaneField::Right => 1..8 << width,
        LaneField::Position | LaneField::Window => 0..16 >> width,
        _ => 0..1,
    };
    widths.flat_map(|width| numbers(width).map(move |number| Tail::Lanes { width, number })).collect()
}

fn tails(inst: &Inst) -> Vec<Tail> {
    const SHIFTS: [Shift; 4] = [Shift::Left, Shift::Right, Shift::SignedRight, Shift::Rotate];
    let bits = inst.size.bits();
    let shifted =
        |kinds: usize| SHIFTS.into_iter().take(kinds).flat_map(|it| (0..bits).map(move |by| Tail::Shifted(it, by)));
    let numbers = |numbers: &mut dyn Iterator<Item = i64>| numbers.map(Tail::Immediate).collect::<Vec<_>>();
    match inst.op.row().format {
        Format::Arithmetic if inst.op == Op::Neg => shifted(3).collect(),
        Format::Arithmetic => {
            let types = &[Type::I8, Type::I16, Type::I32, Type::I64][..3 + inst.size as usize];
            let constants = [0, 1, 0xfff, 0x1000, 0xfff000].map(Tail::Immediate);
            shifted(3).chain(extensions(types, &[0, 1, 2, 3, 4])).chain(constants).collect()
        }
        Format::Logical { has_immediate } => {
            shifted(4).chain(masks(bits).filter(|_| has_immediate).map(|mask| Tail::Immediate(mask as i64))).collect()
        }
        Format::MoveWide => {
            (0..bits).step_by(16).flat_map(|shift| [0, 0x1234, 0xffff].map(|bits| Tail::Half { bits, shift })).collect()
        }
        Format::Extract | Format::Insert => {
            (0..bits).flat_map(|low| (1..=bits - low).map(move |width| Tail::Field { low, width })).collect()
        }
        Format::ShiftLeft | Format::ShiftRight | Format::Rotate => numbers(&mut (0..bits.into())),
        Format::ConditionalCompare => {
            let operands = [None, Some(0), Some(31)];
            (0..16).flat_map(|flags| operands.map(|immediate| Tail::Conditional { immediate, flags })).collect()
        }
        Format::Access { .. } | Format::Pair => addresses(inst),
        Format::Ordered => numbers(&mut if inst.size == Size::Word { 0..3 } else { 3..4 }),
        Format::FloatImmediate => {
            let all =
                (0..=0xffff).map(|top: u64| top << 48).filter(|&it| immediates::float(f64::from_bits(it)).is_some());
            numbers(&mut all.map(|bits| bits as i64))
        }
        Format::ToLabel { bits: 14 } => numbers(&mut (i64::from(bits) - 32..bits.into())),
        Format::Lanes(_) if inst.op == Op::DupInt => (0..4).map(|width| Tail::Lanes { width, number: 0 }).collect(),
        Format::Lanes(field) => lanes(field),
        Format::Linked | Format::Pseudo => Vec::new(),
        _ => vec![Tail::None],
    }
}

/// The instruction with a different register in each field, and a condition, that all follow from `choice`.
fn varied(mut inst: Inst, choice: usize) -> Inst {
    let number = |field: u8| ((choice + 7 * usize::from(field)) % 32) as u8;
    inst.registers = [field::D, field::N, field::M, field::A].map(|field| x(number(field)));
    for slot in inst.op.row().slots.iter().filter(|slot| slot.class == Class::Float) {
        inst.registers[usize::from(slot.field)] = v(number(slot.field));
    }
    // Without the stack pointer, this `mov` is the other one.
    if inst.op == Op::MovStack {
        inst.registers[choice % 2] = ZERO;
    }
    inst.when(Condition::ALL[choice % Condition::ALL.len()])
}

fn each_form(op: Op, mut visit: impl FnMut(Inst)) {
    for size in [Size::Word, Size::Double].into_iter().filter(|&size| op.row().wide != 0 || size == Size::Double) {
        let tails = tails(&Inst::new(op, size, Tail::None));
        let rounds = if tails.len() > 300 { 1 } else { 32 };
        for (index, &tail) in tails.iter().enumerate() {
            (index..index + rounds).for_each(|choice| visit(varied(Inst::new(op, size, tail), choice)));
        }
    }
}

#[test]
fn every_row_agrees() {
    let mut stream = Stream::<Arm64>::default();
    let (start, end) = (stream.new_label(), stream.new_label());
    let is_branch = |op: &&Op| matches!(op.row().format, Format::ToLabel { .. });
    stream.place(start);
    for &op in Op::ALL.iter().filter(is_branch) {
        each_form(op, |inst| stream.branch(inst, if (inst.condition as u8).is_multiple_of(2) { start } else { end }));
    }
    stream.place(end);
    Op::ALL.iter().filter(|op| !is_branch(op)).for_each(|&op| each_form(op, |inst| stream.inst(inst)));
    assert_agrees_with_assembler(&stream, Syntax::default());
}

#[test]
fn every_relocation_agrees() {
    use RelocationKind::*;
    let mut stream = Stream::<Arm64>::default();
    let mut add = |op, kind, referent, offset, to| {
        let inst = Inst::new(op, Size::Double, Tail::Linked(kind, referent, offset)).on([to]);
        pseudo::expand(&mut stream, inst, &Frame::default());
    };
    add(Op::Address, Arm64Page, Referent::Own(Part::Literals), 8, x(5));
    add(Op::LoadLiteral, Arm64Page, Referent::Own(Part::Literals), 16, v(5));
    for offset in [0, 12, -12, 1 << 23] {
        for symbol in SYMBOLS[..3].iter().copied().map(Referent::Symbol) {
            add(Op::Address, Arm64Page, symbol, offset, x(5));
            add(Op::FarAddress, Arm64Page, symbol, offset, x(5));
            add(Op::Bl, Arm64Call, symbol, 0, ZERO);
            add(Op::JumpToSymbol, Arm64Jump, symbol, 0, ZERO);
        }
        for model in [Arm64ThreadOffsetHigh, Arm64GotThreadOffsetPage, Arm64DescriptorPage] {
            add(Op::ThreadOffset, model, Referent::Symbol(SYMBOLS[3]), offset, x(0));
        }
    }
    assert_agrees_with_assembler(&stream, Syntax::default());
}

#[test]
fn branches_reach_past_the_ends_of_their_ranges() {
    let mut stream = Stream::<Arm64>::default();
    let bit_test = Inst::new(Op::Tbz, Size::Word, Tail::Immediate(3)).on([x(1)]);
    for (branch, reach) in [(bit_test, 1 << 13), (Inst::plain(Op::Branch), 1 << 18)] {
        let labels = [(); 16].map(|()| stream.new_label());
        let (firsts, lasts) = labels.split_at(8);
        for (here, there) in [(firsts, lasts), (lasts, firsts)] {
            for (&here, &there) in here.iter().zip(there.iter().rev()) {
                stream.place(here);
                stream.branch(branch, there);
            }
            (0..if here == firsts { reach - 10 } else { 0 }).for_each(|_| stream.inst(Inst::plain(Op::Nop)));
        }
    }
    assert_agrees_with_assembler(&stream, Syntax::default());
}

#[test]
fn a_branch_beyond_any_range_computes_its_target() {
    for (op, distance) in [Op::Jump, Op::Cbz].into_iter().flat_map(|op| [(op, 0x1234_5678), (op, -0x800_0004)]) {
        let size = encode::branch_size(&Inst::plain(op), distance);
        let steps = encode::branch_steps(&Inst::plain(op), Reach { distance, size });
        let (skip, [here, low, high, _, jump]) = steps.split_last_chunk().unwrap();
        let (Tail::Half { bits: low, .. }, Tail::Half { bits: high, .. }) = (low.0.tail, high.0.tail) else { panic!() };
        let from_here = i64::from(i32::from(high) << 16 | i32::from(low));
        assert_eq!((here.0.op, jump.0.op, 4 * steps.len()), (Op::AdrHere, Op::Br, size.into()));
        assert_eq!(4 * skip.len() as i64 + from_here, distance);
        assert!(skip.iter().all(|&(inst, distance)| inst.op == Op::Cbnz && distance == size.into()));
    }
}
