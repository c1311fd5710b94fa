//! Every row of the table, in each of its shapes and sizes and with each kind of operand, against GNU as.

use crate::X64;
use crate::instructions::{Address, Base, Condition, Format, Inst, Op, Rm, Shape, Size};
use crate::registers::{RAX, RSP};
use tinsmith_machine::stream::Stream;
use tinsmith_machine::{Class, Register, Syntax};
use tinsmith_target_testing::{SYMBOLS, assert_agrees_with_assembler};

const ALL_SIZES: &[Size] = &[Size::Byte, Size::Word, Size::Long, Size::Quad];
const OFFSETS: [i32; 7] = [0, 127, -128, 128, -129, i32::MAX, i32::MIN];

fn registers(class: Class) -> impl Iterator<Item = Register> {
    class.registers().iter().take(16)
}

fn conditions() -> impl Iterator<Item = Condition> {
    Condition::ALL.iter().copied().filter(|condition| !condition.name().is_empty())
}

fn addresses() -> Vec<Address> {
    let bases = || registers(Class::Int).map(Base::Register).chain([Base::None]);
    let mut all: Vec<Address> = bases().flat_map(|base| OFFSETS.map(|offset| Address::at(base, offset))).collect();
    for base in bases() {
        for index in registers(Class::Int).filter(|&index| index != RSP) {
            let (scale, offset) = (all.len() as u8 % 4, OFFSETS[all.len() % OFFSETS.len()]);
            all.push(Address { base, index: Some(index), scale, offset });
        }
    }
    all.extend(SYMBOLS[..2].iter().flat_map(|&it| [0, 9, -9].map(|offset| Address::at(Base::Symbol(it), offset))));
    all.extend(registers(Class::Int).map(|base| Address::at(Base::ThreadOffset(SYMBOLS[3], base), 12)));
    all.extend([
        Address::at(Base::Literals, 0),
        Address::at(Base::Literals, 8),
        Address::at(Base::Symbol(SYMBOLS[2]), 0),
    ]);
    all
}

fn immediates(inst: &Inst) -> Vec<i64> {
    let bits = match inst.op.row().format {
        Format::Shift { .. } => return vec![0, 1, 2, 8 * i64::from(inst.size.bytes()) - 1],
        Format::Extended(_) => return vec![0, 1, 7, 0x88, 0xff],
        Format::Move if matches!(inst.rm, Rm::Register(_)) => 8 * inst.size.bytes(),
        _ => 8 * inst.size.bytes().min(4),
    };
    let edges = [8, 16, 32, 64].map(|bits| i64::MAX >> (64 - bits)).into_iter();
    let around = edges.flat_map(|edge| [edge, !edge, edge.wrapping_add(1), (!edge).wrapping_sub(1)]);
    around.chain([0, 1, -1]).filter(|value| matches!(value >> (bits - 1), 0 | -1)).collect()
}

fn moves_one_lane(op: Op) -> bool {
    ["pinsr", "pextr", "insert"].iter().any(|start| op.row().name.starts_with(start))
}

/// The shapes and sizes of a row, and the classes of its `reg` and its `rm`.
fn forms(op: Op) -> (&'static [Shape], &'static [Size], [Class; 2]) {
    use {Class::*, Shape::*};
    let (wide, whole) = (&ALL_SIZES[1..], &ALL_SIZES[2..]);
    let (shapes, sizes): (&[Shape], &[Size]) = match op.row().format {
        Format::Arithmetic { .. } | Format::Move => (&[RegRm, RmReg, RmImmediate], ALL_SIZES),
        Format::Atomic { .. } => (&[RmReg], ALL_SIZES),
        Format::Test => (&[RmReg, RmImmediate], ALL_SIZES),
        Format::Shift { .. } => (&[Rm, RmImmediate], ALL_SIZES),
        Format::Unary { .. } => (&[Rm], ALL_SIZES),
        Format::Binary { .. } if op == Op::Bt => (&[RmReg], wide),
        Format::Binary { .. } | Format::ConditionalMove => (&[RegRm], wide),
        Format::Extend { from, .. } => (&[RegRm], &ALL_SIZES[from as usize + 1..]),
        Format::MultiplyImmediate => (&[RegRmImmediate], wide),
        Format::SetFromCondition => (&[Rm], &[Size::Byte]),
        Format::InOpcode { is_wide: false, .. } => (&[Rm], whole),
        Format::InOpcode { .. } | Format::Indirect { .. } => (&[Rm], &[Size::Quad]),
        Format::Extended(encoding) => {
            let shapes: &[Shape] = match op {
                Op::Extracti128 | Op::Pextrb | Op::Pextrd | Op::Pextrq => &[RmRegImmediate],
                Op::Pshuflw | Op::Pshufhw | Op::Palignr | Op::Pblendw | Op::Roundps | Op::Roundpd => &[RegRmImmediate],
                _ if moves_one_lane(op) => &[RegRmImmediate],
                Op::Cmpps | Op::Cmppd | Op::Shufps | Op::Pshufd | Op::Permq | Op::Rorx => &[RegRmImmediate],
                Op::Roundss | Op::Roundsd => &[RegRmImmediate],
                Op::Blsr => &[Rm],
                _ if encoding.digit.is_some() => &[RmImmediate],
                _ => &[RegRm],
            };
            let has_int_rm = moves_one_lane(op) && encoding.source.is_some_and(|size| size < Size::Vector);
            let classes = [encoding.has_int_reg, has_int_rm].map(|is_int| if is_int { Int } else { Float });
            return if encoding.is_sse { (shapes, &[Size::Vector], classes) } else { (shapes, whole, [Int; 2]) };
        }
        Format::Sse { opcode: 0x10 | 0x28, .. } => return (&[RegRm, RmReg], &[Size::Quad], [Float; 2]),
        Format::Sse { .. } => return (&[RegRm], &[Size::Quad], [Float; 2]),
        Format::SseWithInt { .. } if op == Op::MovFromFloat => return (&[RmReg], whole, [Float, Int]),
        Format::SseWithInt { memory: None, .. } => return (&[RegRm], whole, [Float, Int]),
        Format::SseWithInt { .. } => return (&[RegRm], whole, [Int, Float]),
        Format::Bytes(_) | Format::ToSymbol { .. } | Format::ToLabel { .. } | Format::Pseudo => (&[], &[]),
    };
    (shapes, sizes, [Int; 2])
}

fn add_operands(stream: &mut Stream<X64>, inst: Inst, [reg_class, rm_class]: [Class; 2]) {
    let (format, mut pairs) = (inst.op.row().format, Vec::<(Register, Rm)>::new());
    // Two float registers are only ever moved by a load, and the selector moves no bits between classes through memory.
    let is_float_store = matches!(format, Format::Sse { .. }) && inst.shape == Shape::RmReg;
    let is_bit_move = matches!(inst.op, Op::MovToFloat | Op::MovFromFloat);
    // Between registers these have a third operand, and the selector has no use for them.
    let is_scalar_move = inst.is_vex && matches!(inst.op, Op::Movss | Op::Movsd);
    // These take no memory, or less than the size of the register in its place.
    let takes_only_registers = matches!(format, Format::Extended(it) if it.is_sse && (it.digit.is_some() || it.source == Some(Size::Vector) || it.has_int_reg))
        || moves_one_lane(inst.op);
    if inst.op != Op::Lea && !matches!(format, Format::Atomic { .. }) && !is_float_store && !is_scalar_move {
        pairs.extend(registers(reg_class).flat_map(|reg| registers(rm_class).map(move |rm| (reg, rm.into()))));
    }
    if !matches!(format, Format::InOpcode { .. }) && !is_bit_move && !takes_only_registers {
        let regs = std::iter::repeat_with(|| registers(reg_class)).flatten();
        // GNU as refuses a narrow `lea` of a thread offset, and warns of one of a plain number.
        let is_taken = |address: &Address| match address.base {
            Base::ThreadOffset(..) => inst.op != Op::Lea || inst.size == Size::Quad,
            base => inst.op != Op::Lea || base != Base::None || address.index.is_some(),
        };
        pairs.extend(regs.zip(addresses().into_iter().filter(is_taken)).map(|(reg, address)| (reg, address.into())));
    }
    let conditions: Vec<Condition> = conditions().collect();
    for (index, (reg, rm)) in pairs.into_iter().enumerate() {
        // Each register in `rm` meets each choice, since it comes up once for each in `reg`.
        let (extra, choice) = (registers(reg_class).nth(index * 7 / 3 % 16).unwrap(), index + index / 16);
        let inst = Inst { reg, rm, extra, ..inst };
        let immediates = immediates(&inst);
        stream.inst(Inst { immediate: immediates[choice % immediates.len()], ..inst }.when(conditions[choice % 16]));
    }
}

fn add_row(stream: &mut Stream<X64>, op: Op) {
    let (shapes, sizes, classes) = forms(op);
    for (&shape, &size) in shapes.iter().flat_map(|shape| sizes.iter().map(move |size| (shape, size))) {
        let (inst, is_only_wide) = (Inst::new(op, size, shape), matches!(op, Op::Extracti128 | Op::Permq));
        let format = op.row().format;
        let name = op.row().name;
        let is_only_vex = name.starts_with("pbroadcast")
            || name.contains("231")
            || matches!(format, Format::Extended(it) if !it.is_sse && it.opcode.len() == 3);
        let is_packed = op.is_sse()
            && !name.contains("231s")
            && !moves_one_lane(op)
            && op != Op::Cvtpd2ps
            && !name.starts_with("rounds")
            && matches!(format, Format::Extended(_) | Format::Sse { memory: Size::Vector, .. });
        let forms = [
            (inst, !is_only_wide && !is_only_vex),
            (inst.vex(), !is_only_wide && (op.is_sse() || is_only_vex)),
            (Inst { size: Size::WideVector, ..inst.vex() }, is_packed),
        ];
        forms.into_iter().filter(|form| form.1).for_each(|form| add_operands(stream, form.0, classes));
    }
    match op.row().format {
        Format::Bytes(_) => stream.inst(Inst::plain(op)),
        Format::ToSymbol { .. } => SYMBOLS[..3]
            .iter()
            .for_each(|&it| stream.inst(Inst::unary(op, Size::Quad, Address::at(Base::Symbol(it), 0)))),
        Format::ToLabel { .. } => {
            for (condition, distance) in conditions().flat_map(|it| (124..130).chain([0]).map(move |far| (it, far))) {
                let (back, ahead) = (stream.new_label(), stream.new_label());
                stream.place(back);
                stream.branch(Inst::plain(op).when(condition), ahead);
                (0..distance).for_each(|_| stream.inst(Inst::plain(Op::Ret)));
                stream.place(ahead);
                stream.branch(Inst::plain(op).when(condition), back);
            }
        }
        _ => {}
    }
}

/// The addresses that only some instructions take.
fn add_linked_words(stream: &mut Stream<X64>) {
    let words = [
        (Op::Mov, Base::Got(SYMBOLS[0])),
        (Op::Mov, Base::Got(SYMBOLS[2])),
        (Op::Mov, Base::GotThreadOffset(SYMBOLS[3])),
        (Op::Lea, Base::ThreadDescriptor(SYMBOLS[3])),
        (Op::Mov, Base::ThreadSegment),
        (Op::Add, Base::ThreadSegment),
    ];
    for (op, base) in words {
        registers(Class::Int).for_each(|reg| stream.inst(Inst::reg_rm(op, Size::Quad, reg, Address::at(base, 0))));
    }
    stream.inst(Inst::reg_rm(Op::Mov, Size::Long, RAX, Address::at(Base::ThreadSegment, 40)));
}

fn every_row() -> Stream<X64> {
    let mut stream = Stream::default();
    Op::ALL.iter().for_each(|&op| add_row(&mut stream, op));
    add_linked_words(&mut stream);
    stream
}

#[test]
fn every_row_agrees_in_att_syntax() {
    assert_agrees_with_assembler(&every_row(), Syntax::Att);
}

#[test]
fn every_row_agrees_in_intel_syntax() {
    assert_agrees_with_assembler(&every_row(), Syntax::Intel);
}
