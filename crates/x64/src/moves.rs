//! The instructions that the register allocator adds. None changes the flags.

use crate::instructions::{Address, Base, Inst, Op, Size};
use tinsmith_ir::Type;
use tinsmith_machine::body::Operand;
use tinsmith_machine::frame::FrameObject;
use tinsmith_machine::literals::Literals;
use tinsmith_machine::select::Constant;
use tinsmith_machine::{Class, Register, Unit};

#[inline]
pub fn copy(to: Register, from: Register) -> Inst {
    Inst::reg_rm(if to.class() == Class::Int { Op::Mov } else { Op::Movaps }, Size::Quad, to, from)
}

#[inline]
pub fn spill(to: FrameObject, from: Register) -> Inst {
    Inst::rm_reg(whole_move(from), Size::Quad, Address::at(Base::Frame(to), 0), from)
}

#[inline]
pub fn reload(to: Register, from: FrameObject) -> Inst {
    Inst::reg_rm(whole_move(to), Size::Quad, to, Address::at(Base::Frame(from), 0))
}

pub fn move_vector(to: Operand, from: Operand, bytes: u32) -> Inst {
    let (size, in_frame) = (Size::of_vector(bytes), |object, offset| Address::at(Base::Frame(object), offset));
    match (to, from) {
        (Operand::Register(to), Operand::Register(from)) => Inst::reg_rm(Op::Movaps, size, to, from),
        (Operand::Register(to), Operand::Frame(from, at)) => Inst::reg_rm(Op::Movups, size, to, in_frame(from, at)),
        (Operand::Frame(to, at), Operand::Register(from)) => Inst::rm_reg(Op::Movups, size, in_frame(to, at), from),
        _ => unreachable!("one end of a move is a register"),
    }
}

fn whole_move(register: Register) -> Op {
    if register.class() == Class::Int { Op::Mov } else { Op::Movsd }
}

pub fn load_again(to: Register, ty: Type, address: Register, offset: i32) -> Inst {
    load(ty, to, Address::at(Base::Register(address), offset))
}

pub fn materialize(to: Register, constant: Constant, unit: &Unit<'_>, literals: &mut Literals) -> Inst {
    let address_of = |base, offset| Inst::reg_rm(Op::Lea, Size::Quad, to, Address::at(base, offset));
    let load = |ty, base, offset: u32| load(ty, to, Address::at(base, offset as i32));
    match constant {
        Constant::Bits(ty, 0) if ty.is_float() || ty.is_vector() => Inst::reg_rm(Op::Xorps, Size::Quad, to, to),
        Constant::Bits(ty, bits) if ty.is_vector() => match bits == ty.mask() {
            true => Inst::reg_rm(Op::Pcmpeqd, Size::of(ty), to, to),
            false => load(ty, Base::Literals, literals.vector(ty, |_| bits)),
        },
        Constant::Vector(ty, offset) => load(ty, Base::Literals, offset),
        Constant::Bits(ty, bits) if ty.is_float() => load(ty, Base::Literals, literals.word(bits)),
        // Writing 32 bits clears the rest.
        Constant::Bits(_, bits @ ..=0xffff_ffff) => Inst::rm_immediate(Op::Mov, Size::Long, to, (bits as i32).into()),
        Constant::Bits(_, bits) => Inst::rm_immediate(Op::Mov, Size::Quad, to, bits as i64),
        Constant::Symbol(symbol, offset) if unit.is_near(symbol, offset) => address_of(Base::Symbol(symbol), offset),
        Constant::Symbol(symbol, offset) => {
            Inst { op: Op::FarAddress, immediate: offset.into(), ..address_of(Base::Got(symbol), 0) }
        }
        Constant::Frame(object, offset) => address_of(Base::Frame(object), offset),
        Constant::Literal(offset) => address_of(Base::Literals, offset as i32),
        Constant::Incoming(ty, offset) => load(ty, Base::Frame(FrameObject::Incoming), offset),
    }
}

/// Loads a value, and clears the rest of an integer register.
#[inline]
pub fn load(ty: Type, to: Register, from: Address) -> Inst {
    let op = match ty {
        Type::I8 => Op::MovzxByte,
        Type::I16 => Op::MovzxWord,
        _ => store_op(ty),
    };
    Inst::reg_rm(op, Size::in_register(ty), to, from)
}

#[inline]
pub fn store_op(ty: Type) -> Op {
    match ty {
        Type::F32 => Op::Movss,
        Type::F64 => Op::Movsd,
        _ if ty.is_vector() => Op::Movups,
        _ => Op::Mov,
    }
}
