//! The instructions that the register allocator adds. None changes the flags.

use crate::immediates;
use crate::instructions::{Inst, Op, Size, Tail};
use crate::registers::ZERO;
use tinsmith_ir::{Type, eval};
use tinsmith_machine::body::Operand;
use tinsmith_machine::frame::FrameObject;
use tinsmith_machine::literals::Literals;
use tinsmith_machine::output::{Part, Referent, RelocationKind};
use tinsmith_machine::select::{Constant, whole_type};
use tinsmith_machine::{Class, Register, Unit};

#[inline]
pub fn copy(to: Register, from: Register) -> Inst {
    match to.class() {
        Class::Int => Inst::plain(Op::Mov).on([to, ZERO, from]),
        Class::Float => Inst::plain(Op::MovVector).on([to, from]),
    }
}

#[inline]
pub fn spill(to: FrameObject, from: Register) -> Inst {
    store(whole_type(from), Tail::Frame(to, 0)).on([from])
}

#[inline]
pub fn reload(to: Register, from: FrameObject) -> Inst {
    load(whole_type(to), Tail::Frame(from, 0)).on([to])
}

pub fn move_vector(to: Operand, from: Operand) -> Inst {
    match (to, from) {
        (Operand::Register(to), Operand::Register(from)) => copy(to, from),
        (Operand::Register(to), Operand::Frame(from, at)) => load(Type::I8x16, Tail::Frame(from, at)).on([to]),
        (Operand::Frame(to, at), Operand::Register(from)) => store(Type::I8x16, Tail::Frame(to, at)).on([from]),
        _ => unreachable!("one end of a move is a register"),
    }
}

pub fn load_again(to: Register, ty: Type, address: Register, offset: i32) -> Inst {
    load(ty, Tail::Immediate(offset.into())).on([to, address])
}

pub fn materialize(to: Register, constant: Constant, unit: &Unit<'_>, literals: &mut Literals) -> Inst {
    let linked =
        |op, referent, offset| Inst::new(op, Size::Double, Tail::Linked(RelocationKind::Arm64Page, referent, offset));
    let literal = |op, offset: u32| linked(op, Referent::Own(Part::Literals), offset as i32);
    let inst = match constant {
        Constant::Bits(ty, bits) if ty.is_float() => {
            float_without_load(ty, bits).unwrap_or_else(|| literal(Op::LoadLiteral, literals.word(bits)))
        }
        Constant::Bits(ty, 0) if ty.is_vector() => Inst::plain(Op::ClearFloat),
        Constant::Bits(ty, bits) if ty.is_vector() => {
            Inst::new(Op::VectorConstant, Size::Vector, Tail::Immediate((bits * (u64::MAX / ty.mask())) as i64))
        }
        Constant::Vector(_, offset) => Inst { size: Size::Vector, ..literal(Op::LoadLiteral, offset) },
        Constant::Bits(_, bits) => Inst::new(Op::Constant, Size::Double, Tail::Immediate(bits as i64)),
        Constant::Symbol(symbol, offset) => {
            let op = if unit.is_near(symbol, offset) { Op::Address } else { Op::FarAddress };
            linked(op, Referent::Symbol(symbol), offset)
        }
        Constant::Frame(object, offset) => Inst::new(Op::Address, Size::Double, Tail::Frame(object, offset)),
        Constant::Literal(offset) => literal(Op::Address, offset),
        Constant::Incoming(ty, offset) => load(ty, Tail::Frame(FrameObject::Incoming, offset as i32)),
    };
    inst.on([to])
}

/// A literal takes two instructions, since its page has to be found first. So does a float with 16 significant bits.
fn float_without_load(ty: Type, bits: u64) -> Option<Inst> {
    let (size, value) = (Size::of(ty), eval::float_value(ty, bits));
    match bits {
        0 => Some(Inst::plain(Op::ClearFloat)),
        _ if immediates::float(value).is_some() => {
            Some(Inst::new(Op::FmovImmediate, size, Tail::Immediate(value.to_bits() as i64)))
        }
        _ if bits.trailing_zeros() + 16 >= ty.bits() => {
            Some(Inst::new(Op::FloatConstant, size, Tail::Immediate(bits as i64)))
        }
        _ => None,
    }
}

/// Loads a value, and clears the rest of an integer register.
#[inline]
pub fn load(ty: Type, from: Tail) -> Inst {
    let op = match ty {
        Type::I8 => Op::Ldrb,
        Type::I16 => Op::Ldrh,
        Type::F32 | Type::F64 => Op::LdrFloat,
        _ if ty.is_vector() => Op::LdrVector,
        _ => Op::Ldr,
    };
    Inst::new(op, Size::of(ty), from)
}

#[inline]
pub fn store(ty: Type, to: Tail) -> Inst {
    let op = match ty {
        Type::I8 => Op::Strb,
        Type::I16 => Op::Strh,
        Type::F32 | Type::F64 => Op::StrFloat,
        _ if ty.is_vector() => Op::StrVector,
        _ => Op::Str,
    };
    Inst::new(op, Size::of(ty), to)
}

/// The load or store that also moves `second`, from or to the bytes that follow.
#[inline]
pub fn paired(first: Inst, second: Register) -> Option<Inst> {
    let op = match first.op {
        Op::Ldr => Op::Ldp,
        Op::Str => Op::Stp,
        Op::LdrFloat => Op::LdpFloat,
        Op::StrFloat => Op::StpFloat,
        Op::LdrVector => Op::LdpVector,
        Op::StrVector => Op::StpVector,
        _ => return None,
    };
    let [register, base, ..] = first.registers;
    Some(Inst { op, ..first }.on([register, base, ZERO, second]))
}
