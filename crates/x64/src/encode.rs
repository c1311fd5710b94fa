//! Turns instructions into bytes, choosing the same encodings as GNU as.

use crate::instructions::{Address, Base, Encoding, Format, Inst, Op, Rm, Shape, Size};
use crate::registers::{RAX, RBP, RSP};
use tinsmith_machine::Register;
use tinsmith_machine::emit::Encoder;
use tinsmith_machine::output::{Part, Referent, RelocationKind};

const OPERAND_SIZE_PREFIX: u8 = 0x66;
const THREAD_SEGMENT_PREFIX: u8 = 0x64;
const LOCK_PREFIX: u8 = 0xf0;
const REX: u8 = 0x40;
const SHORT_BRANCH: u8 = 2;

/// The parts of an instruction, in the order of their bytes.
#[derive(Clone, Copy)]
struct Parts<'a> {
    prefix: Option<u8>,
    is_wide: bool,
    /// Without a REX prefix, byte registers 4 to 7 are `ah` to `bh`.
    needs_rex: bool,
    /// The register and the length in a VEX prefix, in their places, if there is one.
    vex: Option<u8>,
    opcode: &'a [u8],
    /// A register's number, or a digit.
    reg: u8,
    rm: Rm,
    /// The size of the immediate, in bytes.
    immediate: u8,
}

pub fn instruction(inst: &Inst, encoder: &mut Encoder) {
    let Inst { size, shape, rm, .. } = *inst;
    let (reg, is_byte) = (inst.reg.number(), size == Size::Byte);
    let has_reg = matches!(shape, Shape::RegRm | Shape::RmReg);
    let parts = Parts {
        prefix: (size == Size::Word).then_some(OPERAND_SIZE_PREFIX),
        is_wide: size == Size::Quad,
        needs_rex: is_byte && (is_high_byte(rm) || has_reg && is_high_byte(inst.reg.into())),
        vex: inst.is_vex.then(|| vex_fields(inst)),
        opcode: &[],
        reg,
        rm,
        immediate: 0,
    };
    // Most opcodes for bytes are the one before that for the other sizes.
    let sized = |opcode: u8| [opcode - u8::from(is_byte)];
    let (full, is_small) = (size.bytes().min(4) as u8, i8::try_from(inst.immediate).is_ok());
    let mut emit = |parts: Parts<'_>| with_modrm(encoder, parts, inst.immediate);
    match (inst.op.row().format, shape, rm) {
        (Format::Arithmetic { digit }, Shape::RmImmediate, _) if is_small && !is_byte => {
            emit(Parts { opcode: &[0x83], reg: digit, immediate: 1, ..parts });
        }
        (Format::Arithmetic { digit }, Shape::RmImmediate, Rm::Register(RAX)) => {
            in_opcode(encoder, Parts { opcode: &sized(8 * digit + 5), immediate: full, ..parts }, inst.immediate);
        }
        (Format::Arithmetic { digit }, Shape::RmImmediate, _) => {
            emit(Parts { opcode: &sized(0x81), reg: digit, immediate: full, ..parts })
        }
        (Format::Arithmetic { digit }, ..) => {
            emit(either_way(Parts { opcode: &sized(8 * digit + 1 + direction(inst)), ..parts }, inst))
        }
        (Format::Move, Shape::RmImmediate, Rm::Register(_))
            if size != Size::Quad || i32::try_from(inst.immediate).is_err() =>
        {
            let opcode = &[if is_byte { 0xb0 } else { 0xb8 }];
            in_opcode(encoder, Parts { opcode, immediate: size.bytes() as u8, ..parts }, inst.immediate);
        }
        (Format::Move, Shape::RmImmediate, _) => emit(Parts { opcode: &sized(0xc7), reg: 0, immediate: full, ..parts }),
        (Format::Move, ..) => emit(either_way(Parts { opcode: &sized(0x89 + direction(inst)), ..parts }, inst)),
        (Format::Test, Shape::RmImmediate, Rm::Register(RAX)) => {
            in_opcode(encoder, Parts { opcode: &sized(0xa9), immediate: full, ..parts }, inst.immediate);
        }
        (Format::Test, Shape::RmImmediate, _) => emit(Parts { opcode: &sized(0xf7), reg: 0, immediate: full, ..parts }),
        (Format::Test, ..) => emit(Parts { opcode: &sized(0x85), ..parts }),
        (Format::Shift { digit }, Shape::Rm, _) => emit(Parts { opcode: &sized(0xd3), reg: digit, ..parts }),
        (Format::Shift { digit }, ..) if inst.immediate == 1 => {
            emit(Parts { opcode: &sized(0xd1), reg: digit, ..parts })
        }
        (Format::Shift { digit }, ..) => emit(Parts { opcode: &sized(0xc1), reg: digit, immediate: 1, ..parts }),
        (Format::Unary { digit }, ..) => emit(Parts { opcode: &sized(0xf7), reg: digit, ..parts }),
        (Format::Binary { opcode }, ..) => emit(Parts { opcode, ..parts }),
        (Format::Atomic { opcode, has_prefix }, ..) => {
            encoder.code.extend(parts.prefix);
            let escaped = [opcode[0], sized(opcode[opcode.len() - 1])[0]];
            let (prefix, opcode) = (has_prefix.then_some(LOCK_PREFIX), &escaped[2 - opcode.len()..]);
            with_modrm(encoder, Parts { prefix, opcode, ..parts }, 0);
        }
        (Format::Extend { opcode, from }, ..) => {
            emit(Parts { opcode, needs_rex: from == Size::Byte && is_high_byte(rm), ..parts })
        }
        (Format::MultiplyImmediate, ..) if is_small => emit(Parts { opcode: &[0x6b], immediate: 1, ..parts }),
        (Format::MultiplyImmediate, ..) => emit(Parts { opcode: &[0x69], immediate: full, ..parts }),
        (Format::ConditionalMove, ..) => emit(Parts { opcode: &[0x0f, 0x40 + inst.condition as u8], ..parts }),
        (Format::SetFromCondition, ..) => emit(Parts { opcode: &[0x0f, 0x90 + inst.condition as u8], reg: 0, ..parts }),
        (Format::InOpcode { opcode, is_wide }, ..) => {
            in_opcode(encoder, Parts { opcode, is_wide: parts.is_wide && !is_wide, ..parts }, 0)
        }
        (Format::Indirect { digit }, ..) => emit(Parts { opcode: &[0xff], reg: digit, is_wide: false, ..parts }),
        // As a store, it does with the shorter prefix.
        (Format::Sse { opcode, .. }, Shape::RegRm, Rm::Register(source))
            if inst.is_vex && matches!(inst.op, Op::Movaps | Op::Movups) && source.number() >= 8 && reg < 8 =>
        {
            emit(either_way(Parts { is_wide: false, opcode: &[0x0f, opcode + 1], ..parts }, inst));
        }
        (Format::Extended(Encoding { prefix, opcode, digit, is_wide, .. }), ..) => {
            let (reg, is_wide) = (digit.unwrap_or(reg), is_wide.unwrap_or(parts.is_wide));
            let immediate = matches!(shape, Shape::RmImmediate | Shape::RegRmImmediate | Shape::RmRegImmediate).into();
            emit(Parts { prefix, opcode, reg, is_wide, immediate, ..parts });
        }
        (Format::Sse { prefix, opcode, .. }, ..) => {
            emit(Parts { prefix, is_wide: false, opcode: &[0x0f, opcode + u8::from(shape == Shape::RmReg)], ..parts });
        }
        (Format::SseWithInt { prefix, opcode, .. }, ..) => {
            emit(Parts { prefix: Some(prefix), opcode: &[0x0f, opcode], ..parts })
        }
        (Format::ToSymbol { opcode }, _, Rm::Memory(Address { base: Base::Symbol(symbol), .. })) => {
            encoder.code.push(opcode);
            relocated(encoder, RelocationKind::X64Call, Referent::Symbol(symbol), -4);
        }
        (Format::Bytes(bytes), ..) => encoder.code.extend_from_slice(bytes),
        (Format::ToSymbol { .. } | Format::ToLabel { .. } | Format::Pseudo, ..) => {
            unreachable!("{inst:?} has no encoding")
        }
    }
}

#[inline]
fn is_high_byte(rm: Rm) -> bool {
    matches!(rm, Rm::Register(register) if register.number() >= 4)
}

/// The opcode's bit for a destination in the register field. Two registers are encoded the other way around.
#[inline]
fn direction(inst: &Inst) -> u8 {
    if inst.shape == Shape::RegRm && matches!(inst.rm, Rm::Memory(_)) { 2 } else { 0 }
}

#[inline]
fn either_way<'a>(parts: Parts<'a>, inst: &Inst) -> Parts<'a> {
    match (inst.shape, inst.rm) {
        (Shape::RegRm, Rm::Register(source)) => Parts { reg: source.number(), rm: inst.reg.into(), ..parts },
        _ => parts,
    }
}

/// Writes the prefixes and the opcode. `extensions` has the fourth bits of the register, the index and the base.
#[inline]
fn start(code: &mut Vec<u8>, parts: &Parts<'_>, extensions: u8) {
    if let Some(fields) = parts.vex {
        return start_with_vex(code, parts, extensions, fields);
    }
    if let Some(prefix) = parts.prefix {
        code.push(prefix);
    }
    if parts.is_wide || parts.needs_rex || extensions != 0 {
        code.push(REX | u8::from(parts.is_wide) << 3 | extensions);
    }
    parts.opcode.iter().for_each(|&byte| code.push(byte));
}

fn vex_fields(inst: &Inst) -> u8 {
    let extra = inst.op.extra_position().map_or(0, |_| inst.extra.number());
    (!extra & 0xf) << 3 | u8::from(inst.size == Size::WideVector) << 2
}

/// A VEX prefix stands for the other prefixes and for all of the opcode but its last byte.
fn start_with_vex(code: &mut Vec<u8>, parts: &Parts<'_>, extensions: u8, fields: u8) {
    let prefixes = [None, Some(OPERAND_SIZE_PREFIX), Some(0xf3), Some(0xf2)];
    let fields = fields | prefixes.iter().take_while(|&&prefix| prefix != parts.prefix).count() as u8;
    let (map, opcode) = match *parts.opcode {
        [_, 0x38, opcode] => (2, opcode),
        [_, 0x3a, opcode] => (3, opcode),
        _ => (1, parts.opcode[1]),
    };
    if map == 1 && !parts.is_wide && extensions & 0b11 == 0 {
        code.extend_from_slice(&[0xc5, (!extensions & 0b100) << 5 | fields, opcode]);
    } else {
        code.extend_from_slice(&[0xc4, !extensions << 5 | map, u8::from(parts.is_wide) << 7 | fields, opcode]);
    }
}

#[inline]
fn little_endian(code: &mut Vec<u8>, value: i64, bytes: u8) {
    code.extend_from_slice(&value.to_le_bytes());
    code.truncate(code.len() - 8 + usize::from(bytes));
}

/// An instruction with no ModRM byte, whose register is added to its opcode.
fn in_opcode(encoder: &mut Encoder, parts: Parts<'_>, immediate: i64) {
    let Rm::Register(register) = parts.rm else { unreachable!("only a register fits in an opcode") };
    start(&mut encoder.code, &parts, register.number() >> 3);
    *encoder.code.last_mut().expect("an opcode was written") += register.number() & 7;
    little_endian(&mut encoder.code, immediate, parts.immediate);
}

#[inline]
fn modrm(mode: u8, reg: u8, rm: u8) -> u8 {
    mode << 6 | (reg & 7) << 3 | rm & 7
}

fn with_modrm(encoder: &mut Encoder, parts: Parts<'_>, immediate: i64) {
    match parts.rm {
        Rm::Register(register) => {
            start(&mut encoder.code, &parts, (parts.reg >> 3) << 2 | register.number() >> 3);
            encoder.code.push(modrm(3, parts.reg, register.number()));
        }
        Rm::Memory(address) => with_address(encoder, &parts, address),
    }
    if parts.immediate > 0 {
        little_endian(&mut encoder.code, immediate, parts.immediate);
    }
}

#[inline]
fn with_address(encoder: &mut Encoder, parts: &Parts<'_>, Address { base, index, scale, offset }: Address) {
    let base_register =
        if let Base::Register(register) | Base::ThreadOffset(_, register) = base { Some(register) } else { None };
    if base == Base::ThreadSegment {
        encoder.code.push(THREAD_SEGMENT_PREFIX);
    }
    let extension = |register: Option<Register>| register.map_or(0, |register| register.number() >> 3);
    start(&mut encoder.code, parts, (parts.reg >> 3) << 2 | extension(index) << 1 | extension(base_register));
    // In these fields the numbers of rsp and rbp stand for "see the next byte" and "none".
    let (escape, none) = (RSP.number(), RBP.number());
    let with_base = |code: &mut Vec<u8>, mode, base: u8, is_escaped: bool| {
        if is_escaped || index.is_some() || base & 7 == escape {
            code.extend_from_slice(&[
                modrm(mode, parts.reg, escape),
                modrm(scale, index.map_or(escape, Register::number), base),
            ]);
        } else {
            code.push(modrm(mode, parts.reg, base));
        }
    };
    let (kind, referent) = match base {
        Base::Register(register) => {
            let is_implied = offset == 0 && register.number() & 7 != none;
            let (mode, bytes) = if is_implied {
                (0, 0)
            } else if i8::try_from(offset).is_ok() {
                (1, 1)
            } else {
                (2, 4)
            };
            with_base(&mut encoder.code, mode, register.number(), false);
            return little_endian(&mut encoder.code, offset.into(), bytes);
        }
        Base::None | Base::ThreadSegment => {
            with_base(&mut encoder.code, 0, none, true);
            return little_endian(&mut encoder.code, offset.into(), 4);
        }
        Base::ThreadOffset(symbol, register) => {
            with_base(&mut encoder.code, 2, register.number(), false);
            return relocated(encoder, RelocationKind::X64ThreadOffset, Referent::Symbol(symbol), offset.into());
        }
        Base::Literals => (RelocationKind::Relative32, Referent::Own(Part::Literals)),
        Base::Symbol(symbol) => (RelocationKind::Relative32, Referent::Symbol(symbol)),
        Base::Got(symbol) => (RelocationKind::X64GotLoad, Referent::Symbol(symbol)),
        Base::GotThreadOffset(symbol) => (RelocationKind::X64GotThreadOffset, Referent::Symbol(symbol)),
        Base::ThreadDescriptor(symbol) => (RelocationKind::X64ThreadDescriptor, Referent::Symbol(symbol)),
        Base::Frame(_) => unreachable!("frame objects are resolved before encoding"),
    };
    encoder.code.push(modrm(0, parts.reg, none));
    // The processor counts from the end of the instruction, and the linker from the start of the field.
    relocated(encoder, kind, referent, i64::from(offset) - 4 - i64::from(parts.immediate));
}

fn relocated(encoder: &mut Encoder, kind: RelocationKind, referent: Referent, addend: i64) {
    encoder.relocate(kind, referent, addend);
    encoder.code.extend_from_slice(&[0; 4]);
}

#[inline]
pub fn branch_size(inst: &Inst, distance: i64) -> u8 {
    match inst.op {
        _ if i8::try_from(distance - i64::from(SHORT_BRANCH)).is_ok() => SHORT_BRANCH,
        Op::Jump => 5,
        _ => 6,
    }
}

pub fn branch(inst: &Inst, distance: i64, size: u8, code: &mut Vec<u8>) {
    match (inst.op, size) {
        (Op::Jump, SHORT_BRANCH) => code.push(0xeb),
        (Op::Jump, _) => code.push(0xe9),
        (_, SHORT_BRANCH) => code.push(0x70 + inst.condition as u8),
        _ => code.extend_from_slice(&[0x0f, 0x80 + inst.condition as u8]),
    }
    little_endian(code, distance - i64::from(size), if size == SHORT_BRANCH { 1 } else { 4 });
}

pub fn padding(mut size: u8, code: &mut Vec<u8>) {
    const NOPS: [&[u8]; 10] = [
        &[0x90],
        &[0x66, 0x90],
        &[0x0f, 0x1f, 0],
        &[0x0f, 0x1f, 0x40, 0],
        &[0x0f, 0x1f, 0x44, 0, 0],
        &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
        &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
        &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        &[0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    ];
    while size > 0 {
        let nop = NOPS[usize::from(size).min(NOPS.len()) - 1];
        code.extend_from_slice(nop);
        size -= nop.len() as u8;
    }
}
