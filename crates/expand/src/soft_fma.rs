//! `fma` in integer arithmetic, for a processor without it. It neither branches nor calls.
//!
//! The product and the addend become 128-bit integers times powers of two. The one with the lower power is shifted to
//! match, with whatever falls off kept as one sticky bit, and their sum is rounded once.

use tinsmith_ir::IntCondition::{self, Eq, Ne, Sgt, Slt, Uge, Ult};
use tinsmith_ir::Opcode::{self, And, Clz, Fadd, Fmul, Iadd, Imul, Ineg, Isub, Or, Shl, Umulhi, Ushr, Xor, Zext};
use tinsmith_ir::{Editor, Node, Type, Value};

/// The low and the high half of a 128-bit integer.
type Wide = [Value; 2];

/// A float, taken apart into `i64` values.
struct Unpacked {
    /// 1 if it is negative.
    sign: Value,
    /// Its bits without the sign.
    magnitude: Value,
    /// Its digits, with the highest one at bit 62.
    digits: Value,
    /// The power of two that the digits are multiplied by.
    power: Value,
}

struct Arithmetic<'e, 'a> {
    editor: &'e mut Editor<'a>,
    ty: Type,
    /// The bits of a float's fraction.
    precision: u64,
    bias: u64,
}

/// The value of a scalar `fma`, from integer operations.
pub fn expand(editor: &mut Editor<'_>, node: Node) -> Value {
    let (precision, bias) = if node.ty == Type::F32 { (23, 127) } else { (52, 1023) };
    let mut arithmetic = Arithmetic { editor, ty: node.ty, precision, bias };
    let [left, right, addend] = [node.first(), node.second(), node.third()].map(|float| arithmetic.unpack(float));
    let fused = arithmetic.multiply_and_add(&left, &right, &addend);
    let [is_left_special, is_right_special, is_addend_special] =
        [&left, &right, &addend].map(|float| arithmetic.is_zero_or_not_finite(float));
    let product = editor.binary(Fmul, node.first(), node.second());
    // Beside an infinity or a NaN a finite product is nothing, even if it would overflow.
    let is_addend_zero = editor.compare_constant(Eq, addend.magnitude, 0);
    let beside_special = editor.select(is_addend_zero, product, node.third());
    let result = editor.select(is_addend_special, beside_special, fused);
    let (is_exact, sum) =
        (editor.binary(Or, is_left_special, is_right_special), editor.binary(Fadd, product, node.third()));
    editor.select(is_exact, sum, result)
}

impl Arithmetic<'_, '_> {
    fn op(&mut self, op: Opcode, left: Value, right: Value) -> Value {
        self.editor.binary(op, left, right)
    }

    fn with(&mut self, op: Opcode, left: Value, right: u64) -> Value {
        self.editor.binary_constant(op, left, right)
    }

    fn constant(&mut self, bits: u64) -> Value {
        self.editor.function.constant(Type::I64, bits)
    }

    /// 1 if the relation holds, and otherwise 0.
    fn test(&mut self, condition: IntCondition, left: Value, right: Value) -> Value {
        let holds = self.editor.insert(Node::icmp(condition, left, right));
        self.editor.unary(Zext, Type::I64, holds)
    }

    fn test_with(&mut self, condition: IntCondition, left: Value, right: u64) -> Value {
        let right = self.constant(right);
        self.test(condition, left, right)
    }

    /// The value if it is in the relation to `bound`, and otherwise the bound.
    fn bounded(&mut self, value: Value, condition: IntCondition, bound: u64) -> Value {
        let (is_within, bound) = (self.editor.compare_constant(condition, value, bound), self.constant(bound));
        self.editor.select(is_within, value, bound)
    }

    fn choose(&mut self, condition: Value, if_true: Wide, if_false: Wide) -> Wide {
        [0, 1].map(|half| self.editor.select(condition, if_true[half], if_false[half]))
    }

    fn infinity(&self) -> u64 {
        (2 * self.bias + 1) << self.precision
    }

    fn is_zero_or_not_finite(&mut self, float: &Unpacked) -> Value {
        let less = self.with(Isub, float.magnitude, 1);
        self.test_with(Uge, less, self.infinity() - 1)
    }

    fn unpack(&mut self, float: Value) -> Unpacked {
        let bits = self.editor.convert(float, Type::I64, Zext);
        let sign = self.with(Ushr, bits, u64::from(self.ty.bits() - 1));
        let magnitude = self.with(And, bits, self.ty.mask() >> 1);
        // Taking all but 1 from the exponent leaves the implied digit, which a subnormal number does not have.
        let exponent = self.with(Ushr, magnitude, self.precision);
        let exponent = self.bounded(exponent, Sgt, 1);
        let excess = self.with(Isub, exponent, 1);
        let excess = self.with(Shl, excess, self.precision);
        let digits = self.op(Isub, magnitude, excess);
        let zeros = self.editor.unary(Clz, Type::I64, digits);
        let shift = self.with(Isub, zeros, 1);
        let power = self.op(Isub, exponent, shift);
        Unpacked {
            sign,
            magnitude,
            digits: self.op(Shl, digits, shift),
            power: self.with(Isub, power, self.bias + self.precision),
        }
    }

    /// The result for operands that are finite and not zero.
    fn multiply_and_add(&mut self, left: &Unpacked, right: &Unpacked, addend: &Unpacked) -> Value {
        // Both have their highest one at bit 124 or 125, and at least 20 zeros at their low end.
        let product = [Imul, Umulhi].map(|op| self.op(op, left.digits, right.digits));
        let product_scale = [self.op(Xor, left.sign, right.sign), self.op(Iadd, left.power, right.power)];
        let other = [self.constant(0), self.with(Ushr, addend.digits, 2)];
        let other_scale = [addend.sign, self.with(Isub, addend.power, 62)];
        let is_swapped = self.test(Slt, product_scale[1], other_scale[1]);
        let (larger, smaller) = (self.choose(is_swapped, other, product), self.choose(is_swapped, product, other));
        let [sign, power] = self.choose(is_swapped, other_scale, product_scale);
        let [smaller_sign, smaller_power] = self.choose(is_swapped, product_scale, other_scale);
        let (distance, is_difference) = (self.op(Isub, power, smaller_power), self.op(Xor, sign, smaller_sign));
        let aligned = self.shift_wide_right(smaller, distance);
        let signed = self.negate_if(is_difference, aligned);
        let sum = self.add(larger, signed);
        let is_negative = self.with(Ushr, sum[1], 63);
        let (sum, sign) = (self.negate_if(is_negative, sum), self.op(Xor, sign, is_negative));
        let (magnitude, sign) = (self.round(sum, power), self.with(Shl, sign, u64::from(self.ty.bits() - 1)));
        let (bits, any, zero) = (self.op(Or, magnitude, sign), self.op(Or, sum[0], sum[1]), self.constant(0));
        let bits = self.editor.select(any, bits, zero);
        self.editor.convert(bits, self.ty, Zext)
    }

    fn add(&mut self, left: Wide, right: Wide) -> Wide {
        let [low, high] = [0, 1].map(|half| self.op(Iadd, left[half], right[half]));
        let carry = self.test(Ult, low, left[0]);
        [low, self.op(Iadd, high, carry)]
    }

    /// `condition` is 0 or 1.
    fn negate_if(&mut self, condition: Value, value: Wide) -> Wide {
        let (mask, zero) = (self.editor.unary(Ineg, Type::I64, condition), self.constant(0));
        let inverse = value.map(|half| self.op(Xor, half, mask));
        self.add(inverse, [condition, zero])
    }

    /// The bits that a shift by `count`, which is below 64, pushes into the next word. `op` is the opposite shift.
    fn overflow(&mut self, op: Opcode, value: Value, count: Value) -> Value {
        let (once, rest) = (self.with(op, value, 1), self.with(Xor, count, 63));
        self.op(op, once, rest)
    }

    /// Sets the lowest bit of `value` if `lost` is not zero.
    fn stick(&mut self, value: Value, lost: Value) -> Value {
        let is_inexact = self.test_with(Ne, lost, 0);
        self.op(Or, value, is_inexact)
    }

    fn shift_right(&mut self, value: Value, count: Value) -> Value {
        let (kept, lost) = (self.op(Ushr, value, count), self.overflow(Shl, value, count));
        self.stick(kept, lost)
    }

    fn shift_wide_right(&mut self, value: Wide, count: Value) -> Wide {
        let count = self.bounded(count, Ult, 127);
        let (is_far, by_a_word) = (self.with(And, count, 64), [self.stick(value[1], value[0]), self.constant(0)]);
        let [low, high] = self.choose(is_far, by_a_word, value);
        let (low, from_high) = (self.shift_right(low, count), self.overflow(Shl, high, count));
        [self.op(Or, low, from_high), self.op(Ushr, high, count)]
    }

    /// The bits of the float nearest to `value` times two to the `power`, with ties going to the even one.
    fn round(&mut self, value: Wide, power: Value) -> Value {
        let (zero, higher) = (self.constant(0), self.with(Iadd, power, 64));
        let [low, high] = self.choose(value[1], value, [zero, value[0]]);
        let (power, zeros) = (self.editor.select(value[1], higher, power), self.editor.unary(Clz, Type::I64, high));
        let ([rest, top], from_low) =
            ([low, high].map(|half| self.op(Shl, half, zeros)), self.overflow(Ushr, low, zeros));
        let digits = self.op(Or, top, from_low);
        let digits = self.stick(digits, rest);
        // This is one less than the float's exponent field, to which the highest digit adds one.
        let exponent = self.op(Isub, power, zeros);
        let exponent = self.with(Iadd, exponent, 62 + self.bias);
        let normal = self.bounded(exponent, Sgt, 0);
        // Two digits more than the float has decide the rounding.
        let count = self.op(Isub, normal, exponent);
        let count = self.with(Iadd, count, 61 - self.precision);
        let count = self.bounded(count, Ult, 63);
        let digits = self.shift_right(digits, count);
        let last = self.with(Ushr, digits, 2);
        let is_odd = self.with(And, last, 1);
        let raised = self.op(Iadd, digits, is_odd);
        let raised = self.with(Iadd, raised, 1);
        let (rounded, exponent) = (self.with(Ushr, raised, 2), self.bounded(normal, Ult, 2 * self.bias));
        let field = self.with(Shl, exponent, self.precision);
        let bits = self.op(Iadd, field, rounded);
        self.bounded(bits, Ult, self.infinity())
    }
}
