//! Finds the addressing modes, immediates and shifted or extended registers that an instruction can take its inputs as.

use super::Selector;
use crate::instructions::{Extension, Inst, Op, Shift, Size, Tail, field};
use tinsmith_ir::{Node, Opcode, Type, Value};
use tinsmith_machine::select::{DEEPEST_ADDRESS, class_of};
use tinsmith_machine::{Class, Virtual, upper_bits};

/// An extended operand can be shifted left this far. Such a shift costs no time, so it is worth repeating.
const LONGEST_FREE_SHIFT: u8 = 4;
/// Stands for the zero register, which is what a field holds if it is given no other.
pub const ZERO: Virtual = Virtual::NONE;

/// An address whose registers are still virtual.
#[derive(Clone, Copy)]
pub struct Memory {
    /// The base and the index.
    pub registers: [Virtual; 2],
    pub tail: Tail,
}

impl Memory {
    #[inline]
    pub fn at(tail: Tail) -> Self {
        Self { registers: [Virtual::NONE; 2], tail }
    }

    #[inline]
    pub fn based(base: Virtual, offset: i32) -> Self {
        Self { registers: [base, Virtual::NONE], tail: Tail::Immediate(offset.into()) }
    }

    /// The address some bytes on, within the same object.
    pub fn plus(self, bytes: u32) -> Self {
        let tail = match self.tail {
            Tail::Immediate(offset) => Tail::Immediate(offset + i64::from(bytes)),
            Tail::Frame(object, offset) => Tail::Frame(object, offset.wrapping_add(bytes as i32)),
            _ => unreachable!("an address has an index or an offset, never both"),
        };
        Self { tail, ..self }
    }
}

/// The address of a load or a store of `1 << scale` bytes. Without a scale, it has no index.
#[inline]
pub fn address(selector: &mut Selector<'_>, mut base: Value, mut offset: i32, scale: Option<u8>) -> Memory {
    let function = selector.function;
    for _ in 0..DEEPEST_ADDRESS {
        let Some(sum) = function.as_op(base, Opcode::Iadd) else { break };
        let (left, right) = selector.constant_last(sum);
        let constant = function.as_signed(right).and_then(|constant| i32::try_from(constant).ok());
        // A sum with a small constant is never better than its base: that is one register either way.
        let reaches = |&total: &i32| (-256..0x1000 << scale.unwrap_or(0)).contains(&total);
        if let Some(total) = constant.and_then(|constant| constant.checked_add(offset)).filter(reaches)
            && selector.is_only_an_address(base)
        {
            (base, offset) = (left, total);
            continue;
        }
        // Folding a sum that is also kept in a register would keep its parts alive beside it.
        let is_worth_it = selector.is_only_an_address(base)
            && !selector.is_wanted(base)
            && (selector.is_local(base) || selector.has_one_use(base) && selector.is_nearby(base));
        if let (Some(scale), 0, true) = (scale, offset, is_worth_it)
            && let Some(memory) = indexed(selector, [left, right], scale, selector.has_one_use(base))
        {
            return memory;
        }
        break;
    }
    match selector.frame_address(base).and_then(|(object, start)| Some((object, start.checked_add(offset)?))) {
        Some((object, offset)) => Memory::at(Tail::Frame(object, offset)),
        None => Memory::based(selector.register(base), offset),
    }
}

/// An index can be a word, and can be shifted by the size of the access alone. With another shift, the addition is
/// better off taking that in.
fn indexed(selector: &mut Selector<'_>, [left, right]: [Value; 2], scale: u8, is_only_use: bool) -> Option<Memory> {
    let fits = |operand: &Flexible| match operand.tail {
        Tail::Shifted(Shift::Left, count) => count == scale,
        Tail::Extended(extension, count) => extension.from == Type::I32 && (count == 0 || count == scale),
        _ => false,
    };
    let choices = [(left, right), (right, left)].map(|(base, index)| (base, Flexible::as_index(selector, index)));
    let (base, index) = match choices.into_iter().find_map(|(base, index)| Some((base, index.filter(fits)?))) {
        Some(found) => found,
        None if !is_only_use && choices.iter().any(|(_, index)| index.is_some()) => return None,
        None => (left, Flexible::plain(right)),
    };
    Some(Memory { registers: [selector.register(base), selector.register(index.value)], tail: index.tail })
}

/// A shift or a rotation by a constant: its kind, its operand and its count.
#[inline]
pub fn constant_shift(selector: &Selector<'_>, node: Node) -> Option<(Shift, Value, u8)> {
    let shift = match node.op {
        Opcode::Shl => Shift::Left,
        Opcode::Ushr => Shift::Right,
        Opcode::Sshr => Shift::SignedRight,
        Opcode::Rotl | Opcode::Rotr => Shift::Rotate,
        _ => return None,
    };
    let count = selector.function.as_int(node.second())?;
    let count = if node.op == Opcode::Rotl { count.wrapping_neg() } else { count };
    Some((shift, node.first(), (count % u64::from(node.ty.bits())) as u8))
}

/// The value whose low bits this one extends, unless that comes for free with the value itself.
#[inline]
pub fn extension(selector: &Selector<'_>, value: Value) -> Option<(Value, Extension)> {
    let (function, node) = (selector.function, selector.function[value]);
    let (from, is_signed) = match node.op {
        Opcode::Sext => (function.ty(node.first()), true),
        Opcode::Zext if !upper_bits::are_clear(function, node.first()) => (function.ty(node.first()), false),
        Opcode::And => {
            let mask = function.as_int(node.second())?;
            ([Type::I8, Type::I16, Type::I32].into_iter().find(|ty| ty.mask() == mask)?, false)
        }
        _ => return None,
    };
    let is_loaded = is_signed && selector.foldable(node.first(), Opcode::Load).is_some();
    (!is_loaded && selector.is_nearby(value)).then_some((node.first(), Extension { from, is_signed }))
}

/// The last input of an operation: a register, and what happens to it on the way.
#[derive(Clone, Copy)]
pub struct Flexible {
    pub value: Value,
    pub tail: Tail,
}

impl Flexible {
    #[inline]
    pub fn plain(value: Value) -> Self {
        Self { value, tail: Tail::REGISTER }
    }

    /// For `and` and its kin, which take any shift.
    #[inline]
    pub fn as_logical(selector: &Selector<'_>, value: Value) -> Option<Self> {
        let (shift, operand, count) = constant_shift(selector, selector.function[value])?;
        let is_free = shift == Shift::Left && count <= LONGEST_FREE_SHIFT;
        let is_worth_it = (is_free || selector.has_one_use(value)) && selector.is_nearby(value);
        is_worth_it.then_some(Self { value: operand, tail: Tail::Shifted(shift, count) })
    }

    /// For `add` and its kin, which take an extension but no rotation.
    #[inline]
    pub fn as_arithmetic(selector: &Selector<'_>, value: Value) -> Option<Self> {
        Self::as_index(selector, value).filter(|operand| match operand.tail {
            Tail::Extended(_, 0) => selector.has_one_use(value) || selector.is_local(value),
            tail => !matches!(tail, Tail::Shifted(Shift::Rotate, _)),
        })
    }

    #[inline]
    pub fn as_index(selector: &Selector<'_>, value: Value) -> Option<Self> {
        let extended = |value, count| {
            extension(selector, value).map(|(value, extension)| Self { value, tail: Tail::Extended(extension, count) })
        };
        match Self::as_logical(selector, value) {
            Some(shifted @ Self { tail: Tail::Shifted(Shift::Left, count @ ..=LONGEST_FREE_SHIFT), .. }) => {
                extended(shifted.value, count).or(Some(shifted))
            }
            other => other.or_else(|| extended(value, 0)),
        }
    }
}

/// The register of a value, or the zero register if that holds it.
#[inline]
pub fn register_or_zero(selector: &mut Selector<'_>, value: Value) -> Virtual {
    if selector.function.as_int(value) == Some(0) { ZERO } else { selector.register(value) }
}

/// Emits an instruction that reads `inputs` in the fields `N`, `M` and `A`.
#[inline]
pub fn consume(selector: &mut Selector<'_>, inst: Inst, inputs: &[Virtual]) {
    read(selector, inputs);
    selector.emit(inst);
}

#[inline]
pub fn read(selector: &mut Selector<'_>, inputs: &[Virtual]) {
    for (&input, field) in inputs.iter().zip(field::N..).filter(|(input, _)| **input != ZERO) {
        selector.reads(field, input);
    }
}

/// `result = inst(inputs)`
#[inline]
pub fn compute(selector: &mut Selector<'_>, inst: Inst, result: Virtual, inputs: &[Virtual]) {
    read(selector, inputs);
    selector.writes(field::D, result);
    selector.emit(inst);
}

/// `inst(inputs)` in a new integer register.
#[inline]
pub fn computed(selector: &mut Selector<'_>, inst: Inst, inputs: &[Virtual]) -> Virtual {
    let result = selector.temporary(Class::Int);
    compute(selector, inst, result, inputs);
    result
}

/// `result = inst(inputs)` for values of the IR.
#[inline]
pub fn compute_values(selector: &mut Selector<'_>, inst: Inst, result: Value, inputs: &[Value]) {
    debug_assert_eq!(inst.op.row().slots[0].class, class_of(selector.function.ty(result)));
    let mut registers = [ZERO; 3];
    registers.iter_mut().zip(inputs).for_each(|(register, &input)| *register = selector.register(input));
    let result = selector.register(result);
    compute(selector, inst, result, &registers[..inputs.len()]);
}

/// `result = op(inputs, tail)`, in the size of the result.
#[inline]
pub fn operate_with(selector: &mut Selector<'_>, op: Op, result: Value, inputs: &[Value], tail: Tail) {
    compute_values(selector, Inst::new(op, Size::of(selector.function.ty(result)), tail), result, inputs);
}

/// `result = op(inputs)`, in the size of the result.
#[inline]
pub fn operate(selector: &mut Selector<'_>, op: Op, result: Value, inputs: &[Value]) {
    operate_with(selector, op, result, inputs, Tail::None);
}
