//! Integer arithmetic.

use super::operands::{Flexible, ZERO, compute, compute_values, computed, constant_shift};
use super::operands::{operate, operate_with};
use super::{Selector, bit_fields, conditions, memory};
use crate::immediates;
use crate::instructions::{Extension, Inst, Op, Shift, Size, Tail};
use tinsmith_ir::{Node, Opcode, Type, Value};

/// An addition or a subtraction.
pub fn add(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let (is_sum, (left, right)) = (node.op == Opcode::Iadd, selector.constant_last(node));
    if let Some(constant) = selector.function.as_signed(right)
        && immediates::arithmetic(constant.wrapping_abs()).is_some()
    {
        let op = if is_sum == (constant >= 0) { Op::Add } else { Op::Sub };
        return operate_with(selector, op, inst, &[left], Tail::Immediate(constant.abs()));
    }
    if !is_sum && selector.function.as_int(left) == Some(0) {
        return negate(selector, inst, right);
    }
    let op = if is_sum { Op::Add } else { Op::Sub };
    for &(left, right) in &[(left, right), (right, left)][..1 + usize::from(is_sum)] {
        if let Some(product) =
            selector.foldable(right, Opcode::Imul).filter(|&it| shifted_factor(selector, it).is_none())
        {
            let (op, [first, second]) = match word_factors(selector, product) {
                Some((true, factors)) if is_sum => (Op::Smaddl, factors),
                Some((false, factors)) if is_sum => (Op::Umaddl, factors),
                _ => (if is_sum { Op::Madd } else { Op::Msub }, [product.first(), product.second()]),
            };
            return operate(selector, op, inst, &[first, second, left]);
        }
        if is_sum && let Some(comparison) = conditions::foldable_comparison(selector, right) {
            return conditions::increment_if(selector, inst, left, comparison);
        }
        if let Some(operand) = Flexible::as_arithmetic(selector, right) {
            return operate_with(selector, op, inst, &[left, operand.value], operand.tail);
        }
    }
    operate_with(selector, op, inst, &[left, right], Tail::REGISTER);
}

pub fn binary(selector: &mut Selector<'_>, inst: Value, node: Node) {
    if bit_fields::select(selector, inst, node) {
        return;
    }
    let (op, inverted_op) = match node.op {
        Opcode::And => (Op::And, Op::Bic),
        Opcode::Or => (Op::Orr, Op::Orn),
        _ => (Op::Eor, Op::Eon),
    };
    let (left, right) = selector.constant_last(node);
    let flexible = |selector: &Selector<'_>, value| Flexible::as_logical(selector, value);
    if op == Op::Eor && selector.function.as_signed(right) == Some(-1) {
        return unary(selector, Op::Mvn, inst, flexible(selector, left).unwrap_or(Flexible::plain(left)));
    }
    if let Some(mask) = selector.function.as_int(right) {
        // An operation on words clears the upper half as well.
        let sizes = [Size::of(node.ty), if op == Op::And && mask >> 32 == 0 { Size::Word } else { Size::of(node.ty) }];
        if let Some(size) = sizes.into_iter().find(|&size| immediates::logical(mask, size).is_some()) {
            return compute_values(selector, Inst::new(op, size, Tail::Immediate(mask as i64)), inst, &[left]);
        }
    }
    for (left, right) in [(left, right), (right, left)] {
        let operand = match complemented(selector, right) {
            Some(value) => Some((inverted_op, flexible(selector, value).unwrap_or(Flexible::plain(value)))),
            None => flexible(selector, right).map(|operand| (op, operand)),
        };
        if let Some((op, operand)) = operand {
            return operate_with(selector, op, inst, &[left, operand.value], operand.tail);
        }
    }
    operate_with(selector, op, inst, &[left, right], Tail::REGISTER);
}

/// The `x` of `x ^ -1`.
#[inline]
pub fn complemented(selector: &Selector<'_>, value: Value) -> Option<Value> {
    let xor = selector.foldable(value, Opcode::Xor)?;
    (selector.function.as_signed(xor.second()) == Some(-1)).then_some(xor.first())
}

fn unary(selector: &mut Selector<'_>, op: Op, inst: Value, operand: Flexible) {
    let (result, register) = (selector.register(inst), selector.register(operand.value));
    compute(selector, Inst::new(op, Size::of(selector.function.ty(inst)), operand.tail), result, &[ZERO, register]);
}

pub fn negate(selector: &mut Selector<'_>, inst: Value, operand: Value) {
    if let Some(comparison) = conditions::foldable_comparison(selector, operand) {
        return conditions::set(selector, Op::Csetm, inst, comparison);
    }
    let shifted = Flexible::as_arithmetic(selector, operand).filter(|it| matches!(it.tail, Tail::Shifted(..)));
    unary(selector, Op::Neg, inst, shifted.unwrap_or(Flexible::plain(operand)));
}

pub fn multiply(selector: &mut Selector<'_>, inst: Value, node: Node) {
    match (shifted_factor(selector, node), word_factors(selector, node)) {
        (Some((Op::Lsl, operand, count)), _) => {
            operate_with(selector, Op::Lsl, inst, &[operand], Tail::Immediate(count.into()))
        }
        (Some((op, operand, count)), _) => {
            operate_with(selector, op, inst, &[operand, operand], Tail::Shifted(Shift::Left, count))
        }
        (_, Some((is_signed, factors))) => operate(selector, long_product(is_signed), inst, &factors),
        _ => operate(selector, Op::Mul, inst, node.operands()),
    }
}

/// A product that is `x << count`, `x + (x << count)` or `x - (x << count)`.
fn shifted_factor(selector: &Selector<'_>, product: Node) -> Option<(Op, Value, u8)> {
    let (operand, factor) = selector.constant_last(product);
    let factor = selector.function.as_int(factor)?;
    let powers = [(Op::Lsl, factor), (Op::Add, factor.wrapping_sub(1)), (Op::Sub, 1u64.wrapping_sub(factor))];
    let mut powers = powers.into_iter().map(|(op, power)| (op, power & product.ty.mask()));
    powers.find(|(_, power)| power.is_power_of_two()).map(|(op, power)| (op, operand, power.ilog2() as u8))
}

/// The words whose extensions are the factors of a product, and whether they are signed.
fn word_factors(selector: &Selector<'_>, product: Node) -> Option<(bool, [Value; 2])> {
    let function = selector.function;
    let word = |value, op| match function.as_int(value) {
        Some(constant) => (constant >> 31 == 0).then_some(value),
        None => {
            let operand = function.as_op(value, op).filter(|_| selector.is_nearby(value))?.first();
            let is_loaded = op == Opcode::Sext && selector.foldable(operand, Opcode::Load).is_some();
            (function.ty(operand) == Type::I32).then_some(if is_loaded { value } else { operand })
        }
    };
    let both = |op| Some((op == Opcode::Sext, [word(product.first(), op)?, word(product.second(), op)?]));
    (product.ty == Type::I64).then(|| both(Opcode::Sext).or_else(|| both(Opcode::Zext)))?
}

fn long_product(is_signed: bool) -> Op {
    if is_signed { Op::Smull } else { Op::Umull }
}

pub fn multiply_high(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let is_signed = node.op == Opcode::Smulhi;
    if node.ty == Type::I64 {
        return operate(selector, if is_signed { Op::Smulh } else { Op::Umulh }, inst, node.operands());
    }
    let [result, left, right] = [inst, node.first(), node.second()].map(|value| selector.register(value));
    let product = computed(selector, Inst::plain(long_product(is_signed)), &[left, right]);
    compute(selector, Inst::new(Op::Lsr, Size::Double, Tail::Immediate(32)), result, &[product]);
}

/// There is no remainder but what the quotient leaves.
pub fn divide(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let op = if matches!(node.op, Opcode::Sdiv | Opcode::Srem) { Op::Sdiv } else { Op::Udiv };
    if matches!(node.op, Opcode::Sdiv | Opcode::Udiv) {
        return operate(selector, op, inst, node.operands());
    }
    let [result, left, right] = [inst, node.first(), node.second()].map(|value| selector.register(value));
    let quotient = computed(selector, Inst::new(op, Size::of(node.ty), Tail::None), &[left, right]);
    compute(selector, Inst::new(Op::Msub, Size::of(node.ty), Tail::None), result, &[quotient, right, left]);
}

pub fn shift(selector: &mut Selector<'_>, inst: Value, node: Node) {
    if let Some((shift, operand, count)) = constant_shift(selector, node) {
        if !bit_fields::select(selector, inst, node) {
            let op = [Op::Lsl, Op::Lsr, Op::Asr, Op::Ror][shift as usize];
            operate_with(selector, op, inst, &[operand], Tail::Immediate(count.into()));
        }
        return;
    }
    let op = match node.op {
        Opcode::Shl => Op::Lslv,
        Opcode::Ushr => Op::Lsrv,
        Opcode::Sshr => Op::Asrv,
        _ => Op::Rorv,
    };
    let [result, operand, mut count] = [inst, node.first(), node.second()].map(|value| selector.register(value));
    // There is no rotation to the left.
    if node.op == Opcode::Rotl {
        count = computed(selector, Inst::new(Op::Neg, Size::Word, Tail::REGISTER), &[ZERO, count]);
    }
    compute(selector, Inst::new(op, Size::of(node.ty), Tail::None), result, &[operand, count]);
}

pub fn extend(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let extension = Extension { from: selector.function.ty(node.first()), is_signed: node.op == Opcode::Sext };
    // A load without a sign needs no extension at all.
    if extension.is_signed
        && let Some(load) = selector.fold_load(node.first())
    {
        let op = [Op::Ldrsb, Op::Ldrsh, Op::Ldrsw][load.ty.bytes().ilog2() as usize];
        return memory::load_with(selector, Inst::new(op, Size::of(node.ty), Tail::None), inst, load);
    }
    if !bit_fields::select(selector, inst, node) {
        let (result, operand) = (selector.register(inst), selector.register(node.first()));
        let extend = extend_from(extension, Size::of(node.ty));
        compute(selector, extend, result, &if extend.op == Op::Mov { [ZERO, operand] } else { [operand, ZERO] });
    }
}

/// The instruction that extends the low bits of a register.
pub fn extend_from(extension: Extension, size: Size) -> Inst {
    match (extension.is_signed, extension.from) {
        (false, Type::I32) => Inst::new(Op::Mov, Size::Word, Tail::None),
        (false, ty) => Inst::new(Op::And, Size::Word, Tail::Immediate(ty.mask() as i64)),
        (true, Type::I8) => Inst::new(Op::Sxtb, size, Tail::None),
        (true, Type::I16) => Inst::new(Op::Sxth, size, Tail::None),
        (true, _) => Inst::new(Op::Sxtw, size, Tail::None),
    }
}

pub fn count_trailing_zeros(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let (size, result, operand) = (Size::of(node.ty), selector.register(inst), selector.register(node.first()));
    let reversed = computed(selector, Inst::new(Op::Rbit, size, Tail::None), &[operand]);
    compute(selector, Inst::new(Op::Clz, size, Tail::None), result, &[reversed]);
}
