//! Does operations on vectors of integers with simpler ones.

use super::parts::lanewise;
use super::{blend, cast, literal};
use tinsmith_ir::Opcode::*;
use tinsmith_ir::{Editor, IntCondition, Node, Type, Value, eval};

/// Joins the lanes within each 64 bits by shifts, and then those words as scalars.
pub fn reduce(editor: &mut Editor<'_>, node: Node) -> Option<Value> {
    let (step, mut vector) = (node.op.reduced_by()?, node.first());
    let ty = editor.function.ty(vector);
    for shift in [32, 16, 8].into_iter().filter(|&shift| shift >= node.ty.bits()) {
        let words = cast(editor, vector, Type::I64);
        let upper = editor.binary_constant(Ushr, words, shift.into());
        let upper = cast(editor, upper, node.ty);
        vector = editor.binary(step, vector, upper);
    }
    let mut joined = None;
    for lane in (0..ty.lanes() as u8).step_by(8 / node.ty.bytes() as usize) {
        let word = editor.insert(Node::extract_lane(ty, vector, lane));
        joined = Some(joined.map_or(word, |so_far| editor.binary(step, so_far, word)));
    }
    joined
}

/// A high product, from the whole products of each half.
pub fn multiply_high(editor: &mut Editor<'_>, node: Node) -> Option<Value> {
    let wide = node.ty.widened()?;
    let halves = if node.op == Smulhi { [SextLow, SextHigh] } else { [ZextLow, ZextHigh] }.map(|extension| {
        let [left, right] = [node.first(), node.second()].map(|operand| editor.unary(extension, wide, operand));
        let product = editor.binary(Imul, left, right);
        editor.binary_constant(Ushr, product, node.ty.lane().bits().into())
    });
    Some(editor.insert(Node::new(Narrow, node.ty, &halves)))
}

/// `smulhi a, b` → `umulhi a, b`, less each operand where the other is negative.
pub fn multiply_high_signed(editor: &mut Editor<'_>, node: Node) -> Value {
    let (left, right) = (node.first(), node.second());
    let unsigned = editor.binary(Umulhi, left, right);
    [(left, right), (right, left)].into_iter().fold(unsigned, |product, (one, other)| {
        let sign = editor.binary_constant(Sshr, one, u64::from(node.ty.lane().bits() - 1));
        let excess = editor.binary(And, sign, other);
        editor.binary(Isub, product, excess)
    })
}

/// Multiplies the even bytes and the odd bytes as 16-bit lanes.
pub fn multiply_bytes(editor: &mut Editor<'_>, node: Node) -> Value {
    let [left, right] = [node.first(), node.second()].map(|operand| cast(editor, operand, Type::I16));
    let even = editor.binary(Imul, left, right);
    let even = editor.binary_constant(And, even, 0xff);
    let lowered = editor.binary_constant(Ushr, left, 8);
    let raised = editor.binary_constant(And, right, 0xff00);
    let odd = editor.binary(Imul, lowered, raised);
    let both = editor.binary(Or, even, odd);
    cast(editor, both, Type::I8)
}

/// `shl` or `ushr` on bytes: shifts 16-bit lanes, and clears what crosses into a neighbour.
pub fn shift_bytes(editor: &mut Editor<'_>, node: Node) -> Value {
    let count = match editor.function.as_int(node.second()) {
        Some(count) => editor.function.constant(Type::I32, count % 8),
        None => editor.binary_constant(And, node.second(), 7),
    };
    let pairs = cast(editor, node.first(), Type::I16);
    let shifted = editor.binary(node.op, pairs, count);
    let (shifted, kept) = (cast(editor, shifted, Type::I8), shifted_constant(editor, node, u64::MAX));
    editor.binary(And, shifted, kept)
}

/// `sshr x, n` → `((x >> n) ^ s) - s`, where `s` is the sign bit after the same shift with zeros.
pub fn shift_with_sign(editor: &mut Editor<'_>, mut node: Node) -> Value {
    node.op = Ushr;
    let (shifted, sign) = (editor.insert(node), shifted_constant(editor, node, node.ty.sign_bit()));
    let flipped = editor.binary(Xor, shifted, sign);
    editor.binary(Isub, flipped, sign)
}

/// What a shift gives for a vector with `bits` in every lane.
fn shifted_constant(editor: &mut Editor<'_>, shift: Node, bits: u64) -> Value {
    let (lane, bits) = (shift.ty.lane(), bits & shift.ty.mask());
    let scalar = shift.with_type(lane).with_operand(0, editor.function.constant(lane, bits));
    match editor.function.as_int(shift.second()).and_then(|count| eval::evaluate(&scalar, lane, [bits, count, 0]).ok())
    {
        Some(bits) => editor.function.constant(shift.ty, bits),
        None => {
            let scalar = editor.insert(scalar);
            editor.unary(Splat, shift.ty, scalar)
        }
    }
}

/// Saturating arithmetic and the rounded average, with no wider type, on vectors or on scalars.
pub fn without_overflow(editor: &mut Editor<'_>, node: Node) -> Value {
    let (ty, a, b) = (node.ty, node.first(), node.second());
    let top = u64::from(ty.lane().bits() - 1);
    match node.op {
        UaddSat => {
            let room = editor.binary_constant(Xor, a, u64::MAX);
            let added = editor.binary(Umin, room, b);
            editor.binary(Iadd, a, added)
        }
        UsubSat => {
            let taken = editor.binary(Umin, a, b);
            editor.binary(Isub, a, taken)
        }
        Uavg => {
            let [either, one] = [Or, Xor].map(|op| editor.binary(op, a, b));
            let half = editor.binary_constant(Ushr, one, 1);
            editor.binary(Isub, either, half)
        }
        SmulFixed => {
            let [high, low] = [Smulhi, Imul].map(|op| editor.binary(op, a, b));
            let (doubled, top_two) = (editor.binary(Iadd, high, high), editor.binary_constant(Ushr, low, top - 1));
            let raised = editor.binary_constant(Iadd, top_two, 1);
            let rounded = editor.binary_constant(Ushr, raised, 1);
            let product = editor.binary(Iadd, doubled, rounded);
            // Only the square of the lowest number overflows, and nothing else gives that number.
            let lowest = editor.function.constant(ty, ty.sign_bit());
            let overflows = lanewise(editor, Node::icmp_mask(ty, IntCondition::Eq, product, lowest));
            editor.binary(Xor, product, overflows)
        }
        _ => {
            let wrapped = editor.binary(if node.op == SaddSat { Iadd } else { Isub }, a, b);
            // A sum overflows if its sign differs from those of both addends, and `a` is the sum of `a - b` and `b`.
            let (sum, addends) = if node.op == SaddSat { (wrapped, [a, b]) } else { (a, [wrapped, b]) };
            let [first, second] = addends.map(|addend| editor.binary(Xor, sum, addend));
            let both = editor.binary(And, first, second);
            let [overflows, sign] = [both, a].map(|value| editor.binary_constant(Sshr, value, top));
            let limit = editor.binary_constant(Xor, sign, !ty.sign_bit());
            blend(editor, overflows, limit, wrapped)
        }
    }
}

/// An operand of a saturating `narrowing`, or one lane of it, within the range of the result's lanes.
pub fn clamp(editor: &mut Editor<'_>, narrowing: Node, value: Value) -> Value {
    let half = narrowing.ty.sign_bit();
    let (low, high) = if narrowing.op == NarrowSat { (half.wrapping_neg(), half - 1) } else { (0, 2 * half - 1) };
    let raised = editor.binary_constant(Smax, value, low);
    editor.binary_constant(Smin, raised, high)
}

/// Each wide lane holds a pair, whose two members are extended where they are.
pub fn dot_pairs(editor: &mut Editor<'_>, node: Node) -> Value {
    let half = u64::from(node.ty.lane().bits() / 2);
    let members = |editor: &mut Editor<'_>, operand| {
        let pairs = cast(editor, operand, node.ty.lane());
        if node.op == UdotPairs {
            return [(And, (1 << half) - 1), (Ushr, half)].map(|(op, bits)| editor.binary_constant(op, pairs, bits));
        }
        [editor.binary_constant(Shl, pairs, half), pairs].map(|high| editor.binary_constant(Sshr, high, half))
    };
    let mut terms = members(editor, node.first());
    if !editor.function.is_repeated(node.second(), 1) {
        let factors = members(editor, node.second());
        terms = [0, 1].map(|member| editor.binary(Imul, terms[member], factors[member]));
    }
    editor.binary(Iadd, terms[0], terms[1])
}

/// Counts in each 2 bits, then in each 4 and each 8. A wider lane adds the counts of its halves.
pub fn count_ones(editor: &mut Editor<'_>, node: Node) -> Value {
    if let Some(halves) = node.ty.narrowed() {
        let (operand, one) = (cast(editor, node.first(), halves.lane()), editor.function.constant(halves, 1));
        let counts = editor.unary(Popcnt, halves, operand);
        return editor.insert(Node::binary(UdotPairs, node.ty, counts, one));
    }
    let pairs = cast(editor, node.first(), Type::I16);
    let counts = [(1, 0x5555), (2, 0x3333), (4, 0x0f0f)].into_iter().fold(pairs, |counts, (width, mask)| {
        let upper = editor.binary_constant(Ushr, counts, width);
        let [lower, upper] = [counts, upper].map(|part| editor.binary_constant(And, part, mask));
        editor.binary(Iadd, lower, upper)
    });
    cast(editor, counts, Type::I8)
}

/// `popcnt` on `i8x16`: looks up each half of a byte.
pub fn count_by_table(editor: &mut Editor<'_>, node: Node) -> Value {
    let (table, zeros) =
        (literal(editor, node.ty, |index| index.count_ones().into()), editor.function.constant(node.ty, 0));
    let [low, high] = [(And, 0xf), (Ushr, 4)].map(|(op, bits)| {
        let indices = editor.binary_constant(op, node.first(), bits);
        editor.insert(Node::new(Shuffle, node.ty, &[table, zeros, indices]))
    });
    editor.binary(Iadd, low, high)
}

/// `sign_bits` of 128 bits: gives each negative lane its own bit, and adds the lanes.
pub fn gather_signs(editor: &mut Editor<'_>, node: Node) -> Option<Value> {
    let ty = Some(editor.function.ty(node.first())).filter(|ty| ty.bytes() == 16)?;
    let signs = editor.binary_constant(Sshr, node.first(), u64::from(ty.lane().bits() - 1));
    let weights = literal(editor, ty, |position| 1 << (position % 8));
    let mut bits = editor.binary(And, signs, weights);
    if ty.lane() == Type::I8 {
        let in_turns = literal(editor, ty, |position| (position / 2 + position % 2 * 8) as u64);
        let paired = editor.insert(Node::new(Shuffle, ty, &[bits, bits, in_turns]));
        bits = cast(editor, paired, Type::I16);
    }
    let sum = editor.unary(ReduceAdd, editor.function.ty(bits).lane(), bits);
    Some(editor.convert(sum, Type::I32, Zext))
}

/// `any_true` by way of `sign_bits`.
pub fn any_by_signs(editor: &mut Editor<'_>, node: Node) -> Value {
    let (mut bytes, mut if_none) = (cast(editor, node.first(), Type::I8), 0);
    if !matches!(editor.function[node.first()].op, IcmpMask | FcmpMask) {
        let ty = editor.function.ty(bytes);
        let zeros = editor.function.constant(ty, 0);
        (bytes, if_none) = (editor.insert(Node::icmp_mask(ty, IntCondition::Eq, bytes, zeros)), (1 << ty.lanes()) - 1);
    }
    let signs = editor.unary(SignBits, Type::I32, bytes);
    editor.compare_constant(IntCondition::Ne, signs, if_none)
}

/// `sign_bits` of lanes half as wide, which saturation gives the same signs.
pub fn signs_of_narrowed(editor: &mut Editor<'_>, node: Node) -> Option<Value> {
    let ty = editor.function.ty(node.first());
    let zeros = editor.function.constant(ty, 0);
    let narrowed = editor.insert(Node::binary(NarrowSat, ty.narrowed()?, node.first(), zeros));
    Some(editor.unary(SignBits, Type::I32, narrowed))
}

/// `iabs`. Of a number and its negation, the magnitude is the lower as unsigned and the higher as signed.
pub fn magnitude(editor: &mut Editor<'_>, node: Node) -> Value {
    let (value, lane) = (node.first(), node.ty.lane());
    if lane.bytes() <= 2 {
        let negated = editor.unary(Ineg, node.ty, value);
        return editor.binary(if lane == Type::I8 { Umin } else { Smax }, value, negated);
    }
    let sign = editor.binary_constant(Sshr, value, u64::from(lane.bits() - 1));
    let flipped = editor.binary(Xor, value, sign);
    editor.binary(Isub, flipped, sign)
}
