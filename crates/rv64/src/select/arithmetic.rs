//! Integer arithmetic.

use super::Selector;
use super::operands::{ALWAYS_ZERO, Operation, address, by_width, immediate, low_bits, number, whole};
use crate::instructions::{Op, is_small};
use crate::upper_bits::{same_register, used_bits};
use tinsmith_ir::{Node, Opcode, Type, Value};
use tinsmith_machine::Virtual;

/// The widest mask that `andi` takes.
const WIDEST_SMALL_MASK: u32 = 11;

pub fn add(selector: &mut Selector<'_>, inst: Value, node: Node) {
    sum(selector, node, node.ty).define(selector, inst);
}

/// An `iadd` or an `isub`, in the width of `ty`.
fn sum(selector: &mut Selector<'_>, node: Node, ty: Type) -> Operation {
    let (left, right) = selector.constant_last(node);
    let (op, sign) = match node.op {
        Opcode::Iadd => (by_width(ty, Op::Addw, Op::Add), 1),
        _ => (by_width(ty, Op::Subw, Op::Sub), -1),
    };
    let left = low_bits(selector, left);
    match selector.function.as_signed(right).map(|added| added.wrapping_mul(sign)).filter(|&added| is_small(added)) {
        Some(added) => Operation::immediate(by_width(ty, Op::Addiw, Op::Addi), left, added),
        None => Operation::binary(op, left, low_bits(selector, right)),
    }
}

/// These have no 32-bit forms, but sign-extended inputs give a sign-extended result.
pub fn binary(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let (op, with_immediate) = match node.op {
        Opcode::And => (Op::And, Op::Andi),
        Opcode::Or => (Op::Or, Op::Ori),
        _ => (Op::Xor, Op::Xori),
    };
    if let Some(field) = BitField::of(selector, inst) {
        return field.extract(selector, 0).define(selector, inst);
    }
    let (left, right) = selector.constant_last(node);
    let is_masked = op == Op::And && used_bits(selector.function, right) < 32;
    let left = if is_masked { low_bits(selector, left) } else { whole(selector, left) };
    match immediate(selector, right) {
        Some(constant) => Operation::immediate(with_immediate, left, constant),
        None => Operation::binary(op, left, whole(selector, right)),
    }
    .define(selector, inst);
}

pub fn negate(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let operand = low_bits(selector, node.first());
    Operation::binary(by_width(node.ty, Op::Subw, Op::Sub), ALWAYS_ZERO, operand).define(selector, inst);
}

/// `op` on the low bits of both operands.
fn combine(selector: &mut Selector<'_>, op: Op, node: Node) -> Operation {
    Operation::binary(op, low_bits(selector, node.first()), low_bits(selector, node.second()))
}

pub fn multiply(selector: &mut Selector<'_>, inst: Value, node: Node) {
    combine(selector, by_width(node.ty, Op::Mulw, Op::Mul), node).define(selector, inst);
}

/// There is no 32-bit form, so that takes the upper half of a 64-bit product.
pub fn multiply_high(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let is_signed = node.op == Opcode::Smulhi;
    if node.ty == Type::I64 {
        return combine(selector, if is_signed { Op::Mulh } else { Op::Mulhu }, node).define(selector, inst);
    }
    let [left, right] = [node.first(), node.second()].map(|factor| match selector.function.as_int(factor) {
        _ if is_signed => whole(selector, factor),
        Some(constant) => number(selector, (constant << 32) as i64),
        None => Operation::immediate(Op::Slli, low_bits(selector, factor), 32).compute(selector),
    });
    let product = Operation::binary(if is_signed { Op::Mul } else { Op::Mulhu }, left, right).compute(selector);
    Operation::immediate(Op::Srai, product, 32).define(selector, inst);
}

pub fn divide(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let op = match node.op {
        Opcode::Sdiv => by_width(node.ty, Op::Divw, Op::Div),
        Opcode::Udiv => by_width(node.ty, Op::Divuw, Op::Divu),
        Opcode::Srem => by_width(node.ty, Op::Remw, Op::Rem),
        _ => by_width(node.ty, Op::Remuw, Op::Remu),
    };
    combine(selector, op, node).define(selector, inst);
}

fn constant_count(selector: &Selector<'_>, shift: Node) -> Option<u32> {
    selector.function.as_int(shift.second()).map(|count| count as u32 % shift.ty.bits())
}

pub fn shift(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let (op, with_immediate) = match node.op {
        Opcode::Shl => (by_width(node.ty, Op::Sllw, Op::Sll), by_width(node.ty, Op::Slliw, Op::Slli)),
        Opcode::Ushr => (by_width(node.ty, Op::Srlw, Op::Srl), by_width(node.ty, Op::Srliw, Op::Srli)),
        _ => (by_width(node.ty, Op::Sraw, Op::Sra), by_width(node.ty, Op::Sraiw, Op::Srai)),
    };
    let operand = node.first();
    let Some(count) = constant_count(selector, node) else {
        let count = shift_count(selector, node);
        return Operation::binary(op, low_bits(selector, operand), count).define(selector, inst);
    };
    let is_foldable = node.op == Opcode::Shl && selector.has_one_use(operand) && selector.is_nearby(operand);
    let field = is_foldable.then(|| BitField::of(selector, operand)).flatten();
    match field.filter(|field| field.start == 0 && field.width + count < node.ty.bits()) {
        Some(field) => field.extract(selector, count),
        None => Operation::immediate(with_immediate, low_bits(selector, operand), count),
    }
    .define(selector, inst);
}

/// A shift reads only the low bits of its count, so it looks through what leaves those alone.
fn shift_count(selector: &mut Selector<'_>, shift: Node) -> Virtual {
    let (mut count, needed) = (shift.second(), u64::from(shift.ty.bits() - 1));
    loop {
        let node = selector.function[count];
        let keeps_bits = match node.op {
            Opcode::And => selector.function.as_int(node.second()).is_some_and(|mask| mask & needed == needed),
            op => matches!(op, Opcode::Sext | Opcode::Zext),
        };
        if !(keeps_bits && selector.has_one_use(count)) {
            return low_bits(selector, count);
        }
        count = node.first();
    }
}

/// A run of bits of a value, which two shifts take out.
#[derive(Clone, Copy)]
struct BitField {
    source: Value,
    start: u32,
    width: u32,
}

impl BitField {
    /// A `zext` that takes instructions or an `and` with low bits, and a shift to the right under either.
    fn of(selector: &Selector<'_>, value: Value) -> Option<Self> {
        let (function, node) = (selector.function, selector.function[value]);
        let width = match node.op {
            Opcode::Zext if same_register(function, value).is_some() => return None,
            Opcode::Zext if selector.foldable_load(node.first()).is_some() => return None,
            Opcode::Zext => function.ty(node.first()).bits(),
            Opcode::And => function
                .as_signed(node.second())
                .filter(|&mask| mask > 0 && mask & mask.wrapping_add(1) == 0)?
                .count_ones(),
            _ => return None,
        };
        let shifted = selector.foldable(node.first(), Opcode::Ushr).filter(|_| width > WIDEST_SMALL_MASK);
        let inner = shifted.and_then(|shift| {
            let start = constant_count(selector, shift).filter(|start| start + width <= shift.ty.bits())?;
            Some(Self { source: shift.first(), start, width })
        });
        inner.or(Some(Self { source: node.first(), start: 0, width }))
    }

    /// The field, shifted left by `count`, which is zero unless the field starts at bit 0.
    fn extract(self, selector: &mut Selector<'_>, count: u32) -> Operation {
        let Self { source, start, width } = self;
        let source = low_bits(selector, source);
        if width <= WIDEST_SMALL_MASK && count == 0 {
            return Operation::immediate(Op::Andi, source, (1 << width) - 1);
        }
        let raised = Operation::immediate(Op::Slli, source, 64 - start - width).compute(selector);
        Operation::immediate(Op::Srli, raised, 64 - width - count)
    }
}

pub fn extend(selector: &mut Selector<'_>, inst: Value, node: Node) {
    match BitField::of(selector, inst) {
        Some(field) => field.extract(selector, 0),
        None => extension(selector, node.first(), node.op == Opcode::Sext, true),
    }
    .define(selector, inst);
}

/// Extends a value to 64 bits. Only a load does that in one step for every width. `may_load` allows folding one.
pub fn extension(selector: &mut Selector<'_>, operand: Value, is_signed: bool, may_load: bool) -> Operation {
    let ty = selector.function.ty(operand);
    if may_load && let Some(load) = selector.fold_load(operand) {
        let ops = if is_signed { [Op::Lb, Op::Lh, Op::Lw] } else { [Op::Lbu, Op::Lhu, Op::Lwu] };
        return Operation::at(ops[ty.bytes().ilog2() as usize], address(selector, load.first(), load.offset()));
    }
    if !is_signed {
        return BitField { source: operand, start: 0, width: ty.bits() }.extract(selector, 0);
    }
    let raised = Operation::immediate(Op::Slli, low_bits(selector, operand), 64 - ty.bits()).compute(selector);
    Operation::immediate(Op::Srai, raised, 64 - ty.bits())
}

/// An `i64` becomes an `i32`, for a use that needs it sign-extended. The operation before it can often do that.
pub fn truncate(selector: &mut Selector<'_>, inst: Value, node: Node) {
    let wide = node.first();
    let inner = selector.function[wide];
    let is_foldable = selector.has_one_use(wide) && selector.is_nearby(wide);
    match inner.op {
        Opcode::Iadd | Opcode::Isub if is_foldable => sum(selector, inner, Type::I32),
        Opcode::Imul if is_foldable => combine(selector, Op::Mulw, inner),
        Opcode::Ushr if is_foldable && constant_count(selector, inner) == Some(32) => {
            Operation::immediate(Op::Srai, whole(selector, inner.first()), 32)
        }
        Opcode::Load if selector.foldable_load(wide).is_some() && !inner.is_trapping_access() => {
            Operation::at(Op::Lw, address(selector, inner.first(), inner.offset()))
        }
        _ => Operation::immediate(Op::Addiw, whole(selector, wide), 0),
    }
    .define(selector, inst);
}
