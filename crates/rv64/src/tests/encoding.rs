//! Every row of the table, with each kind of operand, against GNU as.

use crate::instructions::{Base, Condition, Format, Inst, Op};
use crate::registers::{A0, RA, SCRATCH, T1, ZERO, f, x};
use crate::{Rv64, pseudo};
use tinsmith_machine::stream::Stream;
use tinsmith_machine::{Register, Syntax};
use tinsmith_target_testing::{SYMBOLS, assert_agrees_with_assembler};

/// Those that compressed forms treat apart, and enough others to set each bit.
const NUMBERS: [u8; 9] = [0, 1, 2, 7, 8, 10, 15, 16, 31];

/// The registers that can be `rd`, and those that can be sources. A mnemonic's first suffix names its result.
fn banks(op: Op) -> [[Register; NUMBERS.len()]; 2] {
    let (ints, floats) = (NUMBERS.map(x), NUMBERS.map(f));
    let bank = |suffix| if matches!(suffix, "s" | "d") { floats } else { ints };
    match op.row().name.split('.').collect::<Vec<_>>()[..] {
        _ if matches!(op.row().format, Format::Atomic { .. }) => [ints; 2],
        ["feq" | "flt" | "fle", _] => [ints, floats],
        ["fmv", "x", _] => [ints, floats],
        ["fmv", _, "x"] | ["flw" | "fld" | "fsw" | "fsd"] => [floats, ints],
        [_, to, from] => [bank(to), bank(from)],
        [_, both] => [bank(both); 2],
        _ => [ints; 2],
    }
}

fn immediates(format: Format) -> Vec<i64> {
    let powers =
        |count: u32| (0..count).flat_map(|power| [1 << power, (1 << power) - 1, -(1 << power), -(1 << power) - 1]);
    match format {
        Format::Shift { width } => (0..width.into()).collect(),
        Format::Upper => powers(19).chain([-0x80000]).map(|number| number << 12).collect(),
        _ => powers(11).chain([124, 248, 252, 496, 504, -528, 1020, 2047, -2048]).collect(),
    }
}

fn samples(op: Op) -> Vec<Inst> {
    let ([results, sources], format) = (banks(op), op.row().format);
    let pairs = results.into_iter().flat_map(|rd| sources.map(|rs1| (rd, rs1)));
    let with_immediates = |make: fn(Op, Register, Register, i64) -> Inst| {
        let each = |(rd, rs1)| immediates(format).into_iter().map(move |immediate| make(op, rd, rs1, immediate));
        pairs.clone().flat_map(each).collect()
    };
    match format {
        Format::Registers => pairs.flat_map(|(rd, rs1)| sources.map(|rs2| Inst::registers(op, rd, rs1, rs2))).collect(),
        Format::Fused => pairs
            .flat_map(|(rd, rs1)| sources.map(|rs2| Inst { rs3: rd, ..Inst::registers(op, rs2, rs1, rd) }))
            .collect(),
        Format::Unary | Format::Truncating => pairs.map(|(rd, rs1)| Inst::registers(op, rd, rs1, ZERO)).collect(),
        Format::Immediate | Format::Shift { .. } | Format::Load | Format::Indirect => with_immediates(Inst::immediate),
        Format::Upper => with_immediates(|op, rd, _, immediate| Inst::immediate(op, rd, ZERO, immediate)),
        Format::Store => with_immediates(Inst::store),
        Format::Atomic { has_operand } => pairs
            .zip(0..)
            .map(|((rd, rs1), index)| {
                let rs2 = if has_operand { sources[index * 2 % sources.len()] } else { ZERO };
                Inst { immediate: index as i64 % 4, ..Inst::registers(op, rd, rs1, rs2) }
            })
            .collect(),
        Format::Plain => vec![Inst::plain(op)],
        Format::ToLabel { .. } | Format::Pseudo => Vec::new(),
    }
}

#[test]
fn every_row_agrees() {
    let mut stream = Stream::<Rv64>::default();
    // Nothing is computed into `zero`, and the assembler takes some such instructions for hints.
    let is_real = |inst: &Inst| {
        inst.rd != ZERO
            || matches!(inst.op.row().format, Format::Load | Format::Store | Format::Indirect | Format::Plain)
    };
    Op::ALL.iter().flat_map(|&op| samples(op)).filter(is_real).for_each(|inst| stream.inst(inst));
    assert_agrees_with_assembler(&stream, Syntax::default());
}

#[test]
fn every_kind_of_symbolic_address_agrees() {
    let mut stream = Stream::<Rv64>::default();
    for symbol in SYMBOLS {
        for &op in Op::ALL {
            let data = banks(op)[0][5];
            let inst = match op.row().format {
                Format::Store => Inst::store(op, data, SCRATCH, 0),
                format if format == Format::Load || op == Op::Addi => Inst::immediate(op, data, SCRATCH, 0),
                _ => continue,
            };
            [0, -5000].into_iter().for_each(|offset| stream.inst(inst.at(Base::Symbol(symbol), offset)));
        }
        stream.inst(Inst::immediate(Op::Jalr, RA, RA, 0).at(Base::Symbol(symbol), 0));
        stream.inst(Inst::immediate(Op::Jalr, ZERO, T1, 0).at(Base::Symbol(symbol), 0));
        for (op, base, offset) in [
            (Op::Ld, Base::Literals, 8),
            (Op::Ld, Base::Got(symbol), 0),
            (Op::Addi, Base::ThreadOffset(symbol), 0),
            (Op::Ld, Base::GotThreadOffset(symbol), 0),
            (Op::Addi, Base::ThreadDescriptor(symbol), 0),
        ] {
            stream.inst(Inst::immediate(op, A0, A0, 0).at(base, offset));
        }
    }
    assert_agrees_with_assembler(&stream, Syntax::default());
}

/// Each kind of branch crosses this many bytes, forward and then backward.
fn add_branches(stream: &mut Stream<Rv64>, gap: usize, conditions: &[Condition]) {
    let (start, end) = (stream.new_label(), stream.new_label());
    let branches = |stream: &mut Stream<Rv64>, to| {
        for &condition in conditions {
            for registers in [[A0, ZERO], [x(31), ZERO], [ZERO, A0], [x(21), A0]] {
                pseudo::branch(stream, condition, registers, to);
            }
        }
        pseudo::jump(stream, to);
    };
    stream.place(start);
    branches(stream, end);
    (0..gap / 4).for_each(|_| stream.inst(Inst::registers(Op::Mul, A0, A0, A0)));
    branches(stream, start);
    stream.place(end);
    stream.inst(Inst::plain(Op::Unimp));
}

/// The assembler leaves a jump beyond 1 MiB to the linker, so `tinsmith-testing` runs those.
#[test]
fn branches_agree() {
    let mut stream = Stream::<Rv64>::default();
    for gap in [0, 100, 400, 1500, 3000, 5000, 20_000] {
        add_branches(&mut stream, gap, Condition::ALL);
    }
    add_branches(&mut stream, (1 << 20) - 1000, &[Condition::Equal]);
    assert_agrees_with_assembler(&stream, Syntax::default());
}
