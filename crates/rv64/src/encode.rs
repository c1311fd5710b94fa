//! Turns instructions into bytes, choosing the same encodings as GNU as.

use crate::instructions::{Base, Condition, Format, Inst, Op, Short, low_part};
use crate::registers::{RA, SCRATCH, SP, ZERO, compressed_number, number};
use tinsmith_machine::Register;
use tinsmith_machine::emit::Encoder;
use tinsmith_machine::output::{Part, Referent, RelocationKind};

const COMPRESSED: u8 = 2;
const FULL: u8 = 4;
/// The size of an `auipc` and a `jalr`.
const FAR_JUMP: u8 = 8;
const COMPRESSED_NOP: u32 = 0x0001;

pub fn instruction(inst: &Inst, encoder: &mut Encoder) {
    let (kind, referent) = match inst.base {
        Base::Register => return shortest(inst, &mut encoder.code),
        Base::Symbol(symbol) if inst.op == Op::Jalr => (RelocationKind::Rv64Call, Referent::Symbol(symbol)),
        Base::Symbol(symbol) if inst.op.row().format == Format::Store => {
            (RelocationKind::Rv64Store, Referent::Symbol(symbol))
        }
        Base::Symbol(symbol) => (RelocationKind::Rv64Address, Referent::Symbol(symbol)),
        Base::Literals => (RelocationKind::Rv64Address, Referent::Own(Part::Literals)),
        Base::Got(symbol) => (RelocationKind::Rv64GotLoad, Referent::Symbol(symbol)),
        Base::ThreadOffset(symbol) => (RelocationKind::Rv64ThreadOffset, Referent::Symbol(symbol)),
        Base::GotThreadOffset(symbol) => (RelocationKind::Rv64GotThreadOffset, Referent::Symbol(symbol)),
        Base::ThreadDescriptor(symbol) => (RelocationKind::Rv64ThreadDescriptor, Referent::Symbol(symbol)),
        Base::Frame(_) => unreachable!("frame objects are resolved before encoding"),
    };
    encoder.relocate(kind, referent, inst.immediate);
    let upper = if kind == RelocationKind::Rv64ThreadOffset { Op::Lui } else { Op::Auipc };
    put(&mut encoder.code, full(&Inst::immediate(upper, inst.rs1, ZERO, 0)));
    put(&mut encoder.code, full(&Inst { immediate: 0, ..*inst }));
}

#[inline]
fn shortest(inst: &Inst, code: &mut Vec<u8>) {
    put(code, compressed(inst).unwrap_or_else(|| full(inst)));
}

/// The lowest two bits of an instruction tell its length.
#[inline]
fn put(code: &mut Vec<u8>, bits: u32) {
    match bits & 3 {
        3 => code.extend_from_slice(&bits.to_le_bytes()),
        _ => code.extend_from_slice(&(bits as u16).to_le_bytes()),
    }
}

#[inline]
fn at(position: u32, register: Register) -> u32 {
    u32::from(number(register)) << position
}

/// Deals out the bits of a number. Each run is its lowest bit, its length and where it goes.
#[inline]
fn scatter<const N: usize>(number: i64, runs: [(u32, u32, u32); N]) -> u32 {
    runs.into_iter().fold(0, |bits, (from, length, to)| bits | ((number >> from) as u32 & ((1 << length) - 1)) << to)
}

#[inline]
fn fits(number: i64, bits: u32) -> bool {
    matches!(number >> (bits - 1), 0 | -1)
}

#[inline]
fn full(inst: &Inst) -> u32 {
    let Inst { rd, rs1, rs2, immediate, .. } = *inst;
    let row = inst.op.row();
    let operands = match row.format {
        Format::Registers => at(7, rd) | at(15, rs1) | at(20, rs2),
        Format::Fused => at(7, rd) | at(15, rs1) | at(20, rs2) | at(27, inst.rs3),
        Format::Unary | Format::Truncating => at(7, rd) | at(15, rs1),
        Format::Immediate | Format::Shift { .. } | Format::Load | Format::Indirect => {
            at(7, rd) | at(15, rs1) | scatter(immediate, [(0, 12, 20)])
        }
        Format::Upper => at(7, rd) | scatter(immediate, [(12, 20, 12)]),
        Format::Store => at(15, rs1) | at(20, rs2) | scatter(immediate, [(0, 5, 7), (5, 7, 25)]),
        Format::ToLabel { is_conditional: true } => {
            let distance = scatter(immediate, [(11, 1, 7), (1, 4, 8), (5, 6, 25), (12, 1, 31)]);
            inst.condition.code() << 12 | at(15, rs1) | at(20, rs2) | distance
        }
        Format::ToLabel { .. } => scatter(immediate, [(12, 8, 12), (11, 1, 20), (1, 10, 21), (20, 1, 31)]),
        Format::Atomic { .. } => at(7, rd) | at(15, rs1) | at(20, rs2) | scatter(immediate, [(0, 2, 25)]),
        Format::Plain => 0,
        Format::Pseudo => unreachable!("{inst:?} has no full encoding"),
    };
    row.bits | operands
}

#[inline]
fn compressed(inst: &Inst) -> Option<u32> {
    const ADDI: u32 = 0x0001;
    const LI: u32 = 0x4001;
    /// With `sp` it is `c.addi16sp`.
    const LUI: u32 = 0x6001;
    /// With no second register, these two are `c.jr` and `c.jalr`.
    const MV: u32 = 0x8002;
    const ADD: u32 = 0x9002;
    let Inst { rd, rs1, rs2, immediate, .. } = *inst;
    let row = inst.op.row();
    let six_bits = |number: i64| {
        let is_valid = if let Format::Shift { .. } = row.format { number != 0 } else { fits(number, 6) };
        is_valid.then(|| scatter(number, [(0, 5, 2), (5, 1, 12)]))
    };
    let other_source =
        |is_commutative: bool| if rd == rs1 { Some(rs2) } else { (is_commutative && rd == rs2).then_some(rs1) };
    Some(match row.short {
        Short::No => return None,
        Short::Always => row.bits,
        Short::Jump if immediate != 0 || rs1 == ZERO => return None,
        Short::Jump => at(7, rs1) | [(ZERO, MV), (RA, ADD)].into_iter().find(|&(link, _)| link == rd)?.1,
        Short::Access { bits, bytes } => u32::from(bits) | compressed_access(inst, bytes.into())?,
        _ if rd == ZERO => return None,
        Short::AddImmediate if rs1 == ZERO => LI | at(7, rd) | six_bits(immediate)?,
        Short::AddImmediate if immediate == 0 => MV | at(7, rd) | at(2, rs1),
        Short::AddImmediate if rd == rs1 && fits(immediate, 6) => ADDI | at(7, rd) | six_bits(immediate)?,
        Short::AddImmediate if rs1 == SP && rd == SP && immediate % 16 == 0 && fits(immediate, 10) => {
            LUI | at(7, SP) | scatter(immediate, [(5, 1, 2), (7, 2, 3), (6, 1, 5), (4, 1, 6), (9, 1, 12)])
        }
        Short::AddImmediate if rs1 == SP && immediate & !0x3fc == 0 => {
            compressed_number(rd)? << 2 | scatter(immediate, [(3, 1, 5), (2, 1, 6), (6, 4, 7), (4, 2, 11)])
        }
        Short::Add if rs1 == ZERO && rs2 != ZERO => MV | at(7, rd) | at(2, rs2),
        Short::Add => ADD | at(7, rd) | at(2, other_source(true).filter(|&other| other != ZERO)?),
        Short::Lui if rd != SP && immediate != 0 => LUI | at(7, rd) | six_bits(immediate >> 12)?,
        Short::AnyInPlace(bits) if rd == rs1 => u32::from(bits) | at(7, rd) | six_bits(immediate)?,
        Short::InPlace(bits) if rd == rs1 => u32::from(bits) | compressed_number(rd)? << 7 | six_bits(immediate)?,
        Short::Pair { bits, is_commutative } => {
            u32::from(bits) | compressed_number(rd)? << 7 | compressed_number(other_source(is_commutative)?)? << 2
        }
        Short::AddImmediate | Short::Lui | Short::AnyInPlace(_) | Short::InPlace(_) => return None,
    })
}

/// The offset counts in units of the size. Its highest bits wrap around to where its lowest would be.
#[inline]
fn compressed_access(inst: &Inst, bytes: i64) -> Option<u32> {
    const THROUGH_SP: u32 = 2;
    let (offset, is_store) = (inst.immediate, inst.op.row().format == Format::Store);
    let is_within = |units: i64| offset & !((units - 1) * bytes) == 0;
    let wrapped = offset & 63 | offset >> 6;
    match inst.rs1 {
        SP if !is_within(64) => None,
        SP if is_store => Some(THROUGH_SP | at(2, inst.rs2) | scatter(wrapped, [(0, 6, 7)])),
        SP if inst.rd == ZERO => None,
        SP => Some(THROUGH_SP | at(7, inst.rd) | scatter(wrapped, [(0, 5, 2), (5, 1, 12)])),
        base if is_within(32) => {
            let data = compressed_number(if is_store { inst.rs2 } else { inst.rd })?;
            Some(
                data << 2
                    | compressed_number(base)? << 7
                    | scatter(offset, [(6, 1, 5), (2, 1, 6), (7, 1, 6), (3, 3, 10)]),
            )
        }
        _ => None,
    }
}

/// The two-byte form of a branch with any distance, if its operands allow one.
#[inline]
fn compressed_branch(inst: &Inst, distance: i64) -> Option<u32> {
    const J: u32 = 0xa001;
    const BEQZ: u32 = 0xc001;
    if inst.op == Op::Jump {
        let runs = [(5, 1, 2), (1, 3, 3), (7, 1, 6), (6, 1, 7), (10, 1, 8), (8, 2, 9), (4, 1, 11), (11, 1, 12)];
        return fits(distance, 12).then(|| J | scatter(distance, runs));
    }
    let is_zero_test = inst.rs2 == ZERO && matches!(inst.condition, Condition::Equal | Condition::NotEqual);
    let register = compressed_number(inst.rs1).filter(|_| is_zero_test && fits(distance, 9))?;
    let distance = scatter(distance, [(5, 1, 2), (1, 2, 3), (6, 2, 5), (3, 2, 10), (8, 1, 12)]);
    Some(BEQZ | inst.condition.code() << 13 | register << 7 | distance)
}

/// A conditional branch reaches 4 KiB, and beyond that its opposite skips a jump. A `j` reaches 1 MiB.
#[inline]
pub fn branch_size(inst: &Inst, distance: i64) -> u8 {
    let skip = match inst.op {
        _ if compressed_branch(inst, distance).is_some() => return COMPRESSED,
        Op::Jump => 0,
        _ if fits(distance, 13) => return FULL,
        _ => skip_size(inst),
    };
    skip + if fits(distance - i64::from(skip), 21) { FULL } else { FAR_JUMP }
}

fn skip_size(inst: &Inst) -> u8 {
    if compressed_branch(inst, 0).is_some() { COMPRESSED } else { FULL }
}

/// Whether a branch of this size goes further than GNU as can stretch one.
pub fn is_far(inst: &Inst, size: u8) -> bool {
    size > if inst.op == Op::Jump { FULL } else { skip_size(inst) + FULL }
}

pub fn branch(inst: &Inst, distance: i64, size: u8, code: &mut Vec<u8>) {
    match (inst.op, size) {
        (_, COMPRESSED) => put(code, compressed_branch(inst, distance).expect("the size was asked for")),
        (_, FULL) => put(code, full(&Inst { immediate: distance, ..*inst })),
        (Op::Jump, _) => {
            let low = low_part(distance);
            put(code, full(&Inst::immediate(Op::Auipc, SCRATCH, ZERO, distance - low)));
            put(code, full(&Inst::immediate(Op::Jalr, ZERO, SCRATCH, low)));
        }
        _ => {
            let skip = skip_size(inst);
            branch(&inst.when(inst.condition.negated()), size.into(), skip, code);
            branch(&Inst::plain(Op::Jump), distance - i64::from(skip), size - skip, code);
        }
    }
}

pub fn padding(size: u8, code: &mut Vec<u8>) {
    (0..size / COMPRESSED).for_each(|_| put(code, COMPRESSED_NOP));
}
