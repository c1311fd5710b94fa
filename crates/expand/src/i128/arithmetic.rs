//! Arithmetic on pairs of words. None of it branches, and it leaves constant operands for the optimizer to fold.

use super::Pair;
use tinsmith_ir::IntCondition::{self, Eq, Ne, Slt, Uge, Ugt, Ule, Ult};
use tinsmith_ir::Opcode::{self, *};
use tinsmith_ir::{Editor, Node, Type, Value};

/// The halves of an `i128` result. An operand of another type stands in both halves of its pair.
pub fn to_pair(editor: &mut Editor<'_>, node: Node, [a, b, c]: [Pair; 3]) -> Pair {
    let zero = editor.function.constant(Type::I64, 0);
    match node.op {
        Iadd | Isub => add(editor, node.op, a, b, None),
        IaddCarry => add(editor, Iadd, a, b, Some(c[0])),
        IsubBorrow => add(editor, Isub, a, b, Some(c[0])),
        Ineg => add(editor, Isub, [zero; 2], a, None),
        Iabs => {
            let sign = [sign_of(editor, a[1]); 2];
            let flipped = each(editor, Xor, a, sign);
            add(editor, Isub, flipped, sign, None)
        }
        Imul if node.operands().iter().all(|&factor| editor.function[factor].op == Sext) => {
            product(editor, Smulhi, a[0], b[0])
        }
        Imul => multiply(editor, a, b),
        Umulhi => multiply_high(editor, a, b),
        Smulhi => multiply_high_signed(editor, a, b),
        And | Or | Xor => each(editor, node.op, a, b),
        Shl | Ushr | Sshr | Rotl | Rotr => shift(editor, node.op, a, b[0]),
        Bswap => [a[1], a[0]].map(|half| editor.unary(Bswap, Type::I64, half)),
        Popcnt => {
            let [low, high] = a.map(|half| editor.unary(Popcnt, Type::I64, half));
            [editor.binary(Iadd, low, high), zero]
        }
        Clz | Ctz => {
            let [near, far] = if node.op == Clz { [a[1], a[0]] } else { a };
            let [within, beyond] = [near, far].map(|half| editor.unary(node.op, Type::I64, half));
            let beyond = editor.binary_constant(Iadd, beyond, 64);
            [editor.select(near, within, beyond), zero]
        }
        Select => choose(editor, a[0], b, c),
        Zext => [editor.convert(a[0], Type::I64, Zext), zero],
        Sext => {
            let low = editor.convert(a[0], Type::I64, Sext);
            [low, sign_of(editor, low)]
        }
        Bitcast => crate::vectors::words(editor, a[0]),
        op => unreachable!("`to_pair` lacks `{}` on `i128`", op.name()),
    }
}

/// A result of another type than `i128`.
pub fn from_pair(editor: &mut Editor<'_>, node: Node, [a, b, c]: [Pair; 3]) -> Value {
    let zero = editor.function.constant(Type::I64, 0);
    match node.op {
        Icmp => compare(editor, node.int_condition(), a, b),
        Trunc => editor.convert(a[0], node.ty, Zext),
        Bitcast => editor.insert(Node::new(FromWords, node.ty, &a)),
        UaddOverflows => carry_out(editor, Iadd, a, b, None),
        UsubOverflows => carry_out(editor, Isub, a, b, None),
        IaddCarries => carry_out(editor, Iadd, a, b, Some(c[0])),
        IsubBorrows => carry_out(editor, Isub, a, b, Some(c[0])),
        // The sign changes, where the second operand's sign says that it cannot.
        SaddOverflows | SsubOverflows => {
            let [_, high] = add(editor, if node.op == SaddOverflows { Iadd } else { Isub }, a, b, None);
            let changed = editor.binary(Xor, a[1], high);
            let opposed = editor.binary(Xor, b[1], if node.op == SaddOverflows { high } else { a[1] });
            let both = editor.binary(And, changed, opposed);
            editor.compare_constant(Slt, both, 0)
        }
        UmulOverflows => {
            let high = multiply_high(editor, a, b);
            compare(editor, Ne, high, [zero; 2])
        }
        SmulOverflows => {
            let ([_, top], high) = (multiply(editor, a, b), multiply_high_signed(editor, a, b));
            let extension = [sign_of(editor, top); 2];
            compare(editor, Ne, high, extension)
        }
        _ => unreachable!("`{}` takes no `i128`, or is a call by now", node.op.name()),
    }
}

fn each(editor: &mut Editor<'_>, op: Opcode, a: Pair, b: Pair) -> Pair {
    [0, 1].map(|half| editor.binary(op, a[half], b[half]))
}

fn choose(editor: &mut Editor<'_>, condition: Value, a: Pair, b: Pair) -> Pair {
    [0, 1].map(|half| editor.select(condition, a[half], b[half]))
}

fn sign_of(editor: &mut Editor<'_>, word: Value) -> Value {
    editor.binary_constant(Sshr, word, 63)
}

/// The carry or borrow out of one word. `op` is `iadd` or `isub`.
fn word_carry(editor: &mut Editor<'_>, op: Opcode, a: Value, b: Value, carry: Option<Value>) -> Value {
    let (first, later) = if op == Iadd { (UaddOverflows, IaddCarries) } else { (UsubOverflows, IsubBorrows) };
    editor
        .insert(carry.map_or(Node::binary(first, Type::I32, a, b), |carry| Node::new(later, Type::I32, &[a, b, carry])))
}

fn word_sum(editor: &mut Editor<'_>, op: Opcode, a: Value, b: Value, carry: Option<Value>) -> Value {
    let later = if op == Iadd { IaddCarry } else { IsubBorrow };
    editor.insert(carry.map_or(Node::binary(op, Type::I64, a, b), |carry| Node::new(later, Type::I64, &[a, b, carry])))
}

fn add(editor: &mut Editor<'_>, op: Opcode, a: Pair, b: Pair, carry: Option<Value>) -> Pair {
    let middle = word_carry(editor, op, a[0], b[0], carry);
    [word_sum(editor, op, a[0], b[0], carry), word_sum(editor, op, a[1], b[1], Some(middle))]
}

fn carry_out(editor: &mut Editor<'_>, op: Opcode, a: Pair, b: Pair, carry: Option<Value>) -> Value {
    let middle = word_carry(editor, op, a[0], b[0], carry);
    word_carry(editor, op, a[1], b[1], Some(middle))
}

fn compare(editor: &mut Editor<'_>, condition: IntCondition, mut a: Pair, mut b: Pair) -> Value {
    if condition.is_equality() {
        let [low, high] = each(editor, Xor, a, b);
        let difference = editor.binary(Or, low, high);
        return editor.compare_constant(condition, difference, 0);
    }
    // Nothing is below a low half of zero, so the high halves decide.
    if matches!(condition.unsigned(), Ult | Uge) && editor.function.as_int(b[0]) == Some(0) {
        return editor.insert(Node::icmp(condition, a[1], b[1]));
    }
    if condition.is_signed() {
        [a[1], b[1]] = [a[1], b[1]].map(|high| editor.binary_constant(Xor, high, Type::I64.sign_bit()));
    }
    let (a, b) = if matches!(condition.unsigned(), Ugt | Ule) { (b, a) } else { (a, b) };
    let is_below = carry_out(editor, Isub, a, b, None);
    if matches!(condition.unsigned(), Ult | Ugt) { is_below } else { editor.compare_constant(Eq, is_below, 0) }
}

/// All of the product of two words. The low half directly follows the high one, so that one instruction can give both.
fn product(editor: &mut Editor<'_>, high_half: Opcode, a: Value, b: Value) -> Pair {
    let high = editor.binary(high_half, a, b);
    [editor.binary(Imul, a, b), high]
}

fn multiply(editor: &mut Editor<'_>, a: Pair, b: Pair) -> Pair {
    let [first, second] = each(editor, Imul, a, [b[1], b[0]]);
    let crossed = editor.binary(Iadd, first, second);
    let [low, high] = product(editor, Umulhi, a[0], b[0]);
    [low, editor.binary(Iadd, high, crossed)]
}

/// A product of two words has room for two more words.
fn multiply_high(editor: &mut Editor<'_>, a: Pair, b: Pair) -> Pair {
    let zero = editor.function.constant(Type::I64, 0);
    let multiply_add = |editor: &mut Editor<'_>, left, right, addend| {
        let product = product(editor, Umulhi, left, right);
        add(editor, Iadd, product, [addend, zero], None)
    };
    let lowest = editor.binary(Umulhi, a[0], b[0]);
    let first = multiply_add(editor, a[1], b[0], lowest);
    let second = multiply_add(editor, a[0], b[1], first[0]);
    let highest = multiply_add(editor, a[1], b[1], first[1]);
    add(editor, Iadd, highest, [second[1], zero], None)
}

/// Read as unsigned, a negative factor adds the other factor to the high half.
fn multiply_high_signed(editor: &mut Editor<'_>, a: Pair, b: Pair) -> Pair {
    let unsigned = multiply_high(editor, a, b);
    [(a, b), (b, a)].into_iter().fold(unsigned, |high, (factor, other)| {
        let sign = [sign_of(editor, factor[1]); 2];
        let excess = each(editor, And, other, sign);
        add(editor, Isub, high, excess, None)
    })
}

/// Shifts by the count modulo 64, and then by a whole word if the count has that bit.
fn shift(editor: &mut Editor<'_>, op: Opcode, [low, high]: Pair, count: Value) -> Pair {
    let count = if op == Rotr { editor.unary(Ineg, editor.function.ty(count), count) } else { count };
    let rest = editor.binary_constant(Xor, count, 63);
    // A shift by 64 would be one by 0, so the bits that cross over go in two steps.
    let mut funnel = |toward, back, word, neighbour| {
        let stepped = editor.binary_constant(back, neighbour, 1);
        let (crossing, kept) = (editor.binary(back, stepped, rest), editor.binary(toward, word, count));
        editor.binary(Or, kept, crossing)
    };
    let (near, far) = match op {
        Shl => {
            let (high, low) = (funnel(Shl, Ushr, high, low), editor.binary(Shl, low, count));
            ([low, high], [editor.function.constant(Type::I64, 0), low])
        }
        Ushr | Sshr => {
            let (low, shifted) = (funnel(Ushr, Shl, low, high), editor.binary(op, high, count));
            let filling = if op == Sshr { sign_of(editor, high) } else { editor.function.constant(Type::I64, 0) };
            ([low, shifted], [shifted, filling])
        }
        _ => {
            let (low, high) = (funnel(Shl, Ushr, low, high), funnel(Shl, Ushr, high, low));
            ([low, high], [high, low])
        }
    };
    let is_far = editor.binary_constant(And, count, 64);
    choose(editor, is_far, far, near)
}
