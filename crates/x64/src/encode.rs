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

/// Up to eight bytes, the first lowest. They are put together in a register, and then written at once.
#[derive(Clone, Copy)]
struct Bytes {
    bits: u64,
    count: u8,
}

impl Bytes {
    #[inline]
    fn of(bytes: &[u8]) -> Self {
        bytes.iter().rfold(Self { bits: 0, count: 0 }, |later, &byte| later.after(Some(byte)))
    }

    #[inline]
    fn after(self, earlier: Option<u8>) -> Self {
        earlier.map_or(self, |byte| Self { bits: self.bits << 8 | u64::from(byte), count: self.count + 1 })
    }

    #[inline]
    fn then(self, later: Self) -> Self {
        Self { bits: self.bits | later.bits << (8 * self.count), count: self.count + later.count }
    }

    #[inline]
    fn write(self, code: &mut Vec<u8>) {
        little_endian(code, self.bits as i64, self.count);
    }
}

/// The parts of an instruction, in the order of their bytes.
#[derive(Clone, Copy)]
struct Parts {
    prefix: Option<u8>,
    is_wide: bool,
    /// Without a REX prefix, byte registers 4 to 7 are `ah` to `bh`.
    needs_rex: bool,
    /// The register and the length in a VEX prefix, in their places, if there is one.
    vex: Option<u8>,
    opcode: Bytes,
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
        opcode: Bytes::of(&[]),
        reg,
        rm,
        immediate: 0,
    };
    // Most opcodes for bytes are the one before that for the other sizes.
    let sized = |opcode: u8| Bytes::of(&[opcode - u8::from(is_byte)]);
    let (full, is_small) = (size.bytes().min(4) as u8, i8::try_from(inst.immediate).is_ok());
    let parts = match (inst.op.row().format, shape, rm) {
        (Format::Arithmetic { digit }, Shape::RmImmediate, _) if is_small && !is_byte => {
            Parts { opcode: Bytes::of(&[0x83]), reg: digit, immediate: 1, ..parts }
        }
        (Format::Arithmetic { digit }, Shape::RmImmediate, Rm::Register(RAX)) => {
            return in_opcode(
                encoder,
                Parts { opcode: sized(8 * digit + 5), immediate: full, ..parts },
                inst.immediate,
            );
        }
        (Format::Arithmetic { digit }, Shape::RmImmediate, _) => {
            Parts { opcode: sized(0x81), reg: digit, immediate: full, ..parts }
        }
        (Format::Arithmetic { digit }, ..) => {
            either_way(Parts { opcode: sized(8 * digit + 1 + direction(inst)), ..parts }, inst)
        }
        (Format::Move, Shape::RmImmediate, Rm::Register(_))
            if size != Size::Quad || i32::try_from(inst.immediate).is_err() =>
        {
            let opcode = Bytes::of(&[if is_byte { 0xb0 } else { 0xb8 }]);
            return in_opcode(encoder, Parts { opcode, immediate: size.bytes() as u8, ..parts }, inst.immediate);
        }
        (Format::Move, Shape::RmImmediate, _) => Parts { opcode: sized(0xc7), reg: 0, immediate: full, ..parts },
        (Format::Move, ..) => either_way(Parts { opcode: sized(0x89 + direction(inst)), ..parts }, inst),
        (Format::Test, Shape::RmImmediate, Rm::Register(RAX)) => {
            return in_opcode(encoder, Parts { opcode: sized(0xa9), immediate: full, ..parts }, inst.immediate);
        }
        (Format::Test, Shape::RmImmediate, _) => Parts { opcode: sized(0xf7), reg: 0, immediate: full, ..parts },
        (Format::Test, ..) => Parts { opcode: sized(0x85), ..parts },
        (Format::Shift { digit }, Shape::Rm, _) => Parts { opcode: sized(0xd3), reg: digit, ..parts },
        (Format::Shift { digit }, ..) if inst.immediate == 1 => Parts { opcode: sized(0xd1), reg: digit, ..parts },
        (Format::Shift { digit }, ..) => Parts { opcode: sized(0xc1), reg: digit, immediate: 1, ..parts },
        (Format::Unary { digit }, ..) => Parts { opcode: sized(0xf7), reg: digit, ..parts },
        (Format::Binary { opcode }, ..) => Parts { opcode: Bytes::of(opcode), ..parts },
        (Format::Atomic { opcode, has_prefix }, ..) => {
            encoder.code.extend(parts.prefix);
            let escaped = [opcode[0], opcode[opcode.len() - 1] - u8::from(is_byte)];
            let (prefix, opcode) = (has_prefix.then_some(LOCK_PREFIX), Bytes::of(&escaped[2 - opcode.len()..]));
            Parts { prefix, opcode, ..parts }
        }
        (Format::Extend { opcode, from }, ..) => {
            Parts { opcode: Bytes::of(opcode), needs_rex: from == Size::Byte && is_high_byte(rm), ..parts }
        }
        (Format::MultiplyImmediate, ..) if is_small => Parts { opcode: Bytes::of(&[0x6b]), immediate: 1, ..parts },
        (Format::MultiplyImmediate, ..) => Parts { opcode: Bytes::of(&[0x69]), immediate: full, ..parts },
        (Format::ConditionalMove, ..) => Parts { opcode: Bytes::of(&[0x0f, 0x40 + inst.condition as u8]), ..parts },
        (Format::SetFromCondition, ..) => {
            Parts { opcode: Bytes::of(&[0x0f, 0x90 + inst.condition as u8]), reg: 0, ..parts }
        }
        (Format::InOpcode { opcode, is_wide }, ..) => {
            return in_opcode(
                encoder,
                Parts { opcode: Bytes::of(opcode), is_wide: parts.is_wide && !is_wide, ..parts },
                0,
            );
        }
        (Format::Indirect { digit }, ..) => Parts { opcode: Bytes::of(&[0xff]), reg: digit, is_wide: false, ..parts },
        // As a store, it does with the shorter prefix.
        (Format::Sse { opcode, .. }, Shape::RegRm, Rm::Register(source))
            if inst.is_vex && matches!(inst.op, Op::Movaps | Op::Movups) && source.number() >= 8 && reg < 8 =>
        {
            either_way(Parts { is_wide: false, opcode: Bytes::of(&[0x0f, opcode + 1]), ..parts }, inst)
        }
        (Format::Extended(Encoding { prefix, opcode, digit, is_wide, .. }), ..) => {
            let (reg, is_wide) = (digit.unwrap_or(reg), is_wide.unwrap_or(parts.is_wide));
            let immediate = matches!(shape, Shape::RmImmediate | Shape::RegRmImmediate | Shape::RmRegImmediate).into();
            Parts { prefix, opcode: Bytes::of(opcode), reg, is_wide, immediate, ..parts }
        }
        (Format::Sse { prefix, opcode, .. }, ..) => Parts {
            prefix,
            is_wide: false,
            opcode: Bytes::of(&[0x0f, opcode + u8::from(shape == Shape::RmReg)]),
            ..parts
        },
        (Format::SseWithInt { prefix, opcode, .. }, ..) => {
            Parts { prefix: Some(prefix), opcode: Bytes::of(&[0x0f, opcode]), ..parts }
        }
        (Format::ToSymbol { opcode }, _, Rm::Memory(Address { base: Base::Symbol(symbol), .. })) => {
            encoder.code.push(opcode);
            return relocated(encoder, RelocationKind::X64Call, Referent::Symbol(symbol), -4);
        }
        (Format::Bytes(bytes), ..) => return encoder.code.extend_from_slice(bytes),
        (Format::ToSymbol { .. } | Format::ToLabel { .. } | Format::Pseudo, ..) => {
            unreachable!("{inst:?} has no encoding")
        }
    };
    with_modrm(encoder, parts, inst.immediate);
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
fn either_way(parts: Parts, inst: &Inst) -> Parts {
    match (inst.shape, inst.rm) {
        (Shape::RegRm, Rm::Register(source)) => Parts { reg: source.number(), rm: inst.reg.into(), ..parts },
        _ => parts,
    }
}

/// The prefixes and the opcode. `extensions` has the fourth bits of the index and the base.
#[inline(always)]
fn start(parts: Parts, extensions: u8) -> Bytes {
    let extensions = (parts.reg >> 3) << 2 | extensions;
    if let Some(fields) = parts.vex {
        return start_with_vex(parts.prefix, parts.opcode, parts.is_wide, extensions, fields);
    }
    let rex = u8::from(parts.is_wide) << 3 | extensions;
    parts.opcode.after(((rex != 0) | parts.needs_rex).then_some(REX | rex)).after(parts.prefix)
}

fn vex_fields(inst: &Inst) -> u8 {
    let extra = inst.op.extra_position().map_or(0, |_| inst.extra.number());
    (!extra & 0xf) << 3 | u8::from(inst.size == Size::WideVector) << 2
}

/// A VEX prefix stands for the other prefixes and for all of the opcode but its last byte.
fn start_with_vex(prefix: Option<u8>, opcode: Bytes, is_wide: bool, extensions: u8, fields: u8) -> Bytes {
    let prefixes = [None, Some(OPERAND_SIZE_PREFIX), Some(0xf3), Some(0xf2)];
    let fields = fields | prefixes.iter().take_while(|&&each| each != prefix).count() as u8;
    let (map, opcode) = match opcode.bits.to_le_bytes() {
        [_, 0x38, opcode, ..] => (2, opcode),
        [_, 0x3a, opcode, ..] => (3, opcode),
        [_, opcode, ..] => (1, opcode),
    };
    if map == 1 && !is_wide && extensions & 0b11 == 0 {
        Bytes::of(&[0xc5, (!extensions & 0b100) << 5 | fields, opcode])
    } else {
        Bytes::of(&[0xc4, !extensions << 5 | map, u8::from(is_wide) << 7 | fields, opcode])
    }
}

#[inline]
fn little_endian(code: &mut Vec<u8>, value: i64, bytes: u8) {
    code.extend_from_slice(&value.to_le_bytes());
    code.truncate(code.len() - 8 + usize::from(bytes));
}

/// An instruction with no ModRM byte, whose register is added to its opcode.
#[inline(always)]
fn in_opcode(encoder: &mut Encoder, parts: Parts, immediate: i64) {
    let Rm::Register(register) = parts.rm else { unreachable!("only a register fits in an opcode") };
    start(Parts { reg: 0, ..parts }, register.number() >> 3).write(&mut encoder.code);
    *encoder.code.last_mut().expect("an opcode was written") += register.number() & 7;
    little_endian(&mut encoder.code, immediate, parts.immediate);
}

#[inline]
fn modrm(mode: u8, reg: u8, rm: u8) -> u8 {
    mode << 6 | (reg & 7) << 3 | rm & 7
}

#[inline(always)]
fn with_modrm(encoder: &mut Encoder, parts: Parts, immediate: i64) {
    match parts.rm {
        Rm::Register(register) => {
            let operands = Bytes::of(&[modrm(3, parts.reg, register.number())]);
            start(parts, register.number() >> 3).then(operands).write(&mut encoder.code);
        }
        Rm::Memory(address) => with_address(encoder, parts, address),
    }
    little_endian(&mut encoder.code, immediate, parts.immediate);
}

#[inline(always)]
fn with_address(encoder: &mut Encoder, parts: Parts, Address { base, index, scale, offset }: Address) {
    // In these fields the numbers of rsp and rbp stand for "see the next byte" and "none".
    let (escape, none) = (RSP.number(), RBP.number());
    let head = |mode, base: u8, is_escaped: bool| {
        let index_number = index.map_or(escape, Register::number);
        let operands = match is_escaped | index.is_some() | (base & 7 == escape) {
            true => Bytes::of(&[modrm(mode, parts.reg, escape), modrm(scale, index_number, base)]),
            false => Bytes::of(&[modrm(mode, parts.reg, base)]),
        };
        start(parts, (index_number >> 3) << 1 | base >> 3).then(operands)
    };
    let mut relocation = None;
    // The processor counts from the end of the instruction, and the linker from the start of the field.
    let mut relative = |kind, referent| {
        relocation = Some((kind, referent, i64::from(offset) - 4 - i64::from(parts.immediate)));
        (0, none, 4)
    };
    let (mode, base_number, offset_size) = match base {
        Base::Register(register) if offset == 0 && register.number() & 7 != none => (0, register.number(), 0),
        Base::Register(register) if i8::try_from(offset).is_ok() => (1, register.number(), 1),
        Base::Register(register) => (2, register.number(), 4),
        Base::None | Base::ThreadSegment => (0, none, 4),
        Base::ThreadOffset(symbol, register) => {
            relocation = Some((RelocationKind::X64ThreadOffset, Referent::Symbol(symbol), offset.into()));
            (2, register.number(), 4)
        }
        Base::Literals => relative(RelocationKind::Relative32, Referent::Own(Part::Literals)),
        Base::Symbol(symbol) => relative(RelocationKind::Relative32, Referent::Symbol(symbol)),
        Base::Got(symbol) => relative(RelocationKind::X64GotLoad, Referent::Symbol(symbol)),
        Base::GotThreadOffset(symbol) => relative(RelocationKind::X64GotThreadOffset, Referent::Symbol(symbol)),
        Base::ThreadDescriptor(symbol) => relative(RelocationKind::X64ThreadDescriptor, Referent::Symbol(symbol)),
        Base::Frame(_) => unreachable!("frame objects are resolved before encoding"),
    };
    let (is_absolute, has_segment) =
        (matches!(base, Base::None | Base::ThreadSegment), matches!(base, Base::ThreadSegment));
    head(mode, base_number, is_absolute).after(has_segment.then_some(THREAD_SEGMENT_PREFIX)).write(&mut encoder.code);
    match relocation {
        Some((kind, referent, addend)) => relocated(encoder, kind, referent, addend),
        None => little_endian(&mut encoder.code, offset.into(), offset_size),
    }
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
