//! The instructions that the register allocator adds.

use crate::instructions::{Base, Inst, Op, is_small, low_part};
use crate::registers::ZERO;
use smallvec::SmallVec;
use tinsmith_ir::Type;
use tinsmith_machine::frame::FrameObject;
use tinsmith_machine::literals::Literals;
use tinsmith_machine::select::{Constant, whole_type};
use tinsmith_machine::{Class, Register, Unit};

#[inline]
pub fn copy(to: Register, from: Register) -> Inst {
    match to.class() {
        Class::Int => Inst::immediate(Op::Addi, to, from, 0),
        Class::Float => Inst::registers(Op::FsgnjD, to, from, from),
    }
}

#[inline]
pub fn spill(to: FrameObject, from: Register) -> Inst {
    Inst::store(store_op(whole_type(from)), from, ZERO, 0).at(Base::Frame(to), 0)
}

#[inline]
pub fn reload(to: Register, from: FrameObject) -> Inst {
    Inst::immediate(load_op(whole_type(to)), to, ZERO, 0).at(Base::Frame(from), 0)
}

pub fn load_again(to: Register, ty: Type, address: Register, offset: i32) -> Inst {
    Inst::immediate(load_op(ty), to, address, offset.into())
}

pub fn materialize(to: Register, constant: Constant, unit: &Unit<'_>, literals: &mut Literals) -> Inst {
    let at = |op, base, offset: i64| Inst::immediate(op, to, ZERO, 0).at(base, offset);
    match constant {
        Constant::Bits(Type::F32, 0) => at(Op::FmvWX, Base::Register, 0),
        Constant::Bits(Type::F64, 0) => at(Op::FmvDX, Base::Register, 0),
        Constant::Bits(ty, bits) if ty.is_float() => at(load_op(ty), Base::Literals, literals.word(bits).into()),
        Constant::Bits(ty, bits) => match in_register(ty, bits) {
            number if is_small(number) => at(Op::Addi, Base::Register, number),
            number if sequence(to, number).is_some() => at(Op::Constant, Base::Register, number),
            _ => at(Op::Ld, Base::Literals, literals.word(bits).into()),
        },
        Constant::Symbol(symbol, offset) if unit.is_near(symbol, offset) => {
            at(Op::Addi, Base::Symbol(symbol), offset.into())
        }
        Constant::Symbol(symbol, offset) => at(Op::FarAddress, Base::Got(symbol), offset.into()),
        Constant::Frame(object, offset) => at(Op::Addi, Base::Frame(object), offset.into()),
        Constant::Vector(..) => unreachable!("legalization leaves no vector"),
        Constant::Literal(offset) => at(Op::Addi, Base::Literals, offset.into()),
        Constant::Incoming(ty, offset) => at(load_op(ty), Base::Frame(FrameObject::Incoming), offset.into()),
    }
}

/// What the register of an integer constant holds.
#[inline]
pub fn in_register(ty: Type, bits: u64) -> i64 {
    if ty == Type::I32 { ty.signed(bits) } else { bits as i64 }
}

/// At most three instructions that make a number: 32 bits, and perhaps a shift. A load beats anything longer.
pub fn sequence(to: Register, number: i64) -> Option<SmallVec<[Inst; 3]>> {
    let shifted = |start: i64, op, count: u32| {
        let (start, mut insts) = (i32::try_from(start).ok()?, SmallVec::<[Inst; 3]>::new());
        let low = low_part(start.into());
        let upper = start.wrapping_sub(low as i32);
        if upper == 0 {
            insts.push(Inst::immediate(Op::Addi, to, ZERO, low));
        } else {
            insts.push(Inst::immediate(Op::Lui, to, ZERO, upper.into()));
            insts.extend((low != 0).then(|| Inst::immediate(Op::Addiw, to, to, low)));
        }
        insts.extend((count != 0).then(|| Inst::immediate(op, to, to, count.into())));
        Some(insts)
    };
    shifted(number, Op::Slli, 0).or_else(|| {
        let (trailing, leading) = (number.trailing_zeros(), number.leading_zeros());
        // `lui` brings 12 zeros of its own.
        let raised = [trailing, trailing.saturating_sub(12)].map(|count| shifted(number >> count, Op::Slli, count));
        let lowered = [0, (1 << leading) - 1].map(|filling| shifted(number << leading | filling, Op::Srli, leading));
        raised.into_iter().chain(lowered).flatten().min_by_key(SmallVec::len)
    })
}

/// An `i8` or an `i16` is extended with zeros.
#[inline]
pub fn load_op(ty: Type) -> Op {
    match ty {
        Type::I8 => Op::Lbu,
        Type::I16 => Op::Lhu,
        Type::I32 => Op::Lw,
        Type::F32 => Op::Flw,
        Type::F64 => Op::Fld,
        _ => Op::Ld,
    }
}

#[inline]
pub fn store_op(ty: Type) -> Op {
    match ty {
        Type::I8 => Op::Sb,
        Type::I16 => Op::Sh,
        Type::I32 => Op::Sw,
        Type::F32 => Op::Fsw,
        Type::F64 => Op::Fsd,
        _ => Op::Sd,
    }
}
