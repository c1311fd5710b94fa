//! Expressions. Operations come from the opcode table, and idioms add the shapes that rewrite rules look for.

use super::body::Body;
use super::{Choose, INTEGERS, NUMBERS, constants};
use tinsmith::{Effects, FloatCondition, Immediate, IntCondition, Opcode, Type, TypeRule, Value, eval};

/// Whether an opcode computes a number from numbers.
fn is_arithmetic(op: Opcode) -> bool {
    let row = op.row();
    let is_plain = matches!(row.immediate, Immediate::Empty | Immediate::Wrapping);
    let is_pure = row.effects == Effects::NONE || row.effects == Effects::MAY_TRAP;
    let takes_number = |rule: &TypeRule| *rule != TypeRule::Address && NUMBERS.iter().any(|&ty| rule.allows(ty, &[]));
    is_plain && is_pure && op != Opcode::Forward && row.operands.first().is_some_and(takes_number)
}

impl Body<'_> {
    pub fn constant_of(&mut self, ty: Type, bits: u64) -> Value {
        let value = self.builder.constant(ty, bits);
        self.exact(value)
    }

    pub fn constant(&mut self, ty: Type) -> Value {
        if ty == Type::I128 {
            return self.wide_constant();
        }
        let bits = constants::bits(self.random, ty);
        self.constant_of(ty, bits)
    }

    /// `value op constant`
    pub fn with_constant(&mut self, op: Opcode, value: Value, bits: u64) -> Value {
        let constant = self.constant_of(self.builder.type_of(value), bits);
        self.builder.operation(op, None, &[value, constant])
    }

    /// Notes that a value's bits are specified.
    pub fn exact(&mut self, value: Value) -> Value {
        self.exact_floats.extend(self.builder.type_of(value).is_float().then_some(value));
        value
    }

    /// The value, with a number in place of a NaN whose bits are unspecified.
    pub fn tamed(&mut self, value: Value) -> Value {
        let ty = self.builder.type_of(value);
        if !ty.is_float() || self.exact_floats.contains(&value) {
            return value;
        }
        let (is_number, stand_in) =
            (self.builder.fcmp_eq(value, value), self.constant_of(ty, eval::float_bits(ty, 42.5)));
        let tamed = self.builder.select(is_number, value, stand_in);
        self.exact(tamed)
    }

    /// A number of any type as an integer, with as many of its bits as fit.
    pub fn convert(&mut self, mut value: Value, to: Type) -> Value {
        if self.builder.type_of(value) == Type::I128 && to != Type::I128 {
            value = self.folded(value);
        }
        let from = self.builder.type_of(value);
        if from.is_float() {
            let tamed = self.tamed(value);
            value = self.builder.bitcast(from.as_int(), tamed);
        }
        match from.bits().cmp(&to.bits()) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.builder.trunc(to, value),
            std::cmp::Ordering::Less if self.random.bool() => self.builder.sext(to, value),
            std::cmp::Ordering::Less => self.builder.zext(to, value),
        }
    }

    /// A number that takes no arithmetic, or little.
    pub fn leaf(&mut self, ty: Type) -> Value {
        if ty == Type::I128 {
            return self.wide_leaf();
        }
        for _ in 0..3 {
            let recent = &self.values[self.values.len().saturating_sub(if self.random.bool() { 4 } else { 40 })..];
            match (self.random.u32(..8), self.random.choice(&self.locals).copied(), self.random.choice(recent).copied())
            {
                (0..4, Some(local), _) if local.ty() == ty => return self.get(local),
                (4..7, _, Some(value)) if self.builder.type_of(value) == ty => return value,
                (7, _, Some(value)) if ty.is_int() => return self.convert(value, ty),
                _ => {}
            }
        }
        if self.random.one_in(3) { self.constant(ty) } else { self.load(ty) }
    }

    pub fn expression(&mut self, ty: Type) -> Value {
        let depth = self.random.pick(&[0, 1, 1, 2, 2, 3]);
        self.operand(ty, depth)
    }

    fn operand(&mut self, ty: Type, depth: u32) -> Value {
        let value = match self.random.u32(..10) {
            _ if depth == 0 => return self.leaf(ty),
            0 => return self.leaf(ty),
            1 if ty.is_int() => {
                let condition = self.comparison(depth - 1);
                self.convert(condition, ty)
            }
            2..4 if INTEGERS.contains(&ty) => self.idiom(ty, depth),
            _ => self.operation(ty, depth),
        };
        self.values.push(value);
        value
    }

    /// An operation from the table that gives `ty`, on operands of less than this depth.
    pub fn operation(&mut self, ty: Type, depth: u32) -> Value {
        let (op, types) = loop {
            let common = [Opcode::Iadd, Opcode::Isub, Opcode::And, Opcode::Shl, Opcode::Fadd, Opcode::Fmul];
            let op = if self.random.one_in(12) { self.random.pick(&common) } else { self.random.pick(Opcode::ALL) };
            if is_arithmetic(op)
                && let Some(types) = self.operand_types(op, ty)
            {
                break (op, types);
            }
        };
        let mut operands: Vec<Value> = Vec::new();
        for (position, &ty) in types.iter().enumerate() {
            operands.push(match self.random.u32(..12) {
                1.. if op == Opcode::Select && position == 0 && ty == Type::I32 => self.comparison(depth - 1),
                0..4 if position > 0 => self.constant(ty),
                4 if position > 0 && types[0] == ty => operands[0],
                5 if position == 0 && types.len() > 1 => self.constant(ty),
                _ => self.operand(ty, depth - 1),
            });
        }
        match op {
            Opcode::Sdiv | Opcode::Udiv | Opcode::Srem | Opcode::Urem => {
                operands[1] = self.divisor(op, operands[0], operands[1])
            }
            Opcode::FloatToSint | Opcode::FloatToUint => {
                operands[0] = self.within_range(op, operands[0], ty);
                match self.random.one_in(4) {
                    true if op == Opcode::FloatToSint => return self.builder.float_to_sint_trapping(ty, operands[0]),
                    true => return self.builder.float_to_uint_trapping(ty, operands[0]),
                    false => {}
                }
            }
            Opcode::Fmuladd => (0..2).for_each(|factor| operands[factor] = self.exact_factor(operands[factor])),
            Opcode::Copysign => operands[1] = self.tamed(operands[1]),
            Opcode::Bitcast => operands[0] = self.tamed(operands[0]),
            Opcode::Iadd | Opcode::Isub | Opcode::Imul if self.random.one_in(4) => {
                return self.unwrapping(op, operands[0], operands[1]);
            }
            _ => {}
        }
        self.builder.operation(op, Some(ty), &operands)
    }

    /// Types with which an opcode gives `result`, if the first try finds some.
    fn operand_types(&mut self, op: Opcode, result: Type) -> Option<Vec<Type>> {
        let (row, mut types) = (op.row(), Vec::new());
        for (position, rule) in row.operands.iter().enumerate() {
            let liked = if row.result == TypeRule::SameAs(position) { result } else { self.number_type() };
            let wide = (result == Type::I128).then_some(result);
            let admitted = NUMBERS.into_iter().chain(wide).filter(|&ty| rule.allows(ty, &types)).collect::<Vec<_>>();
            types.push(if admitted.contains(&liked) { liked } else { self.random.pick(&admitted) });
        }
        row.result.allows(result, &types).then_some(types)
    }

    /// An `i32` that is not zero if the division is defined.
    pub fn can_divide(&mut self, op: Opcode, dividend: Value, divisor: Value) -> Value {
        let ty = self.builder.type_of(divisor);
        let [zero, lowest, minus_one] = [0, ty.sign_bit(), u64::MAX].map(|bits| self.constant_of(ty, bits));
        let lowest = if ty == Type::I128 { self.builder.iconst_i128(i128::MIN) } else { lowest };
        let is_nonzero = self.builder.icmp_ne(divisor, zero);
        if matches!(op, Opcode::Udiv | Opcode::Urem) {
            return is_nonzero;
        }
        let (is_higher, is_other) = (self.builder.icmp_ne(dividend, lowest), self.builder.icmp_ne(divisor, minus_one));
        let fits = self.builder.or(is_higher, is_other);
        self.builder.and(is_nonzero, fits)
    }

    pub fn divisor(&mut self, op: Opcode, dividend: Value, divisor: Value) -> Value {
        let ty = self.builder.type_of(divisor);
        let safe = match constants::bits(self.random, ty.min(Type::I64)) {
            bits if bits == 0 || bits == ty.mask() => self.constant_of(ty, 7),
            bits => self.constant_of(ty, bits),
        };
        if self.random.bool() {
            return safe;
        }
        let is_defined = self.can_divide(op, dividend, divisor);
        self.builder.select(is_defined, divisor, safe)
    }

    fn within_range(&mut self, op: Opcode, value: Value, to: Type) -> Value {
        let (ty, half) = (self.builder.type_of(value), 2f64.powi(to.bits() as i32 - 1));
        let bounds = if op == Opcode::FloatToSint { [-half, half, -2.75] } else { [-0.75, 2.0 * half, 1.5 * half] };
        let [low, high, stand_in] = bounds.map(|bound| self.constant_of(ty, eval::float_bits(ty, bound)));
        let (is_above, is_below) = (self.builder.fcmp_ge(value, low), self.builder.fcmp_lt(value, high));
        let fits = self.builder.and(is_above, is_below);
        self.builder.select(fits, value, stand_in)
    }

    /// A small whole number made from some floats. The product of two is exact, so fusing it changes nothing.
    pub fn exact_factor(&mut self, floats: Value) -> Value {
        let (ty, tamed) = (self.builder.type_of(floats), self.tamed(floats));
        let (bits, count) = (self.builder.bitcast(ty.as_int(), tamed), self.builder.iconst_i32(-11));
        let small = self.builder.sshr(bits, count);
        self.builder.sint_to_float(ty, small)
    }

    /// A `no_wrap` operation, on operands that are shifted down until it cannot overflow.
    fn unwrapping(&mut self, op: Opcode, left: Value, right: Value) -> Value {
        let count = if op == Opcode::Imul { self.builder.type_of(left).bits() / 2 } else { 1 };
        let left = self.with_constant(Opcode::Sshr, left, count.into());
        let right = match self.random.bool() {
            true => self.with_constant(Opcode::Sshr, right, count.into()),
            false => self.builder.iconst(self.builder.type_of(left), self.random.i64(-8..8)),
        };
        match op {
            Opcode::Iadd => self.builder.iadd_no_wrap(left, right),
            Opcode::Isub => self.builder.isub_no_wrap(left, right),
            _ => self.builder.imul_no_wrap(left, right),
        }
    }

    /// An `i32` that is 0 or 1.
    pub fn comparison(&mut self, depth: u32) -> Value {
        if self.random.one_in(16) {
            return self.pointer_comparison();
        }
        let ty = self.number_type();
        let left = self.operand(ty, depth);
        let right = match self.random.u32(..5) {
            0 => self.constant_of(ty, 0),
            1..3 => self.constant(ty),
            _ => self.operand(ty, depth),
        };
        let result = match ty.is_float() {
            true => self.builder.fcmp(self.random.pick(FloatCondition::ALL), left, right),
            false => self.builder.icmp(self.random.pick(IntCondition::ALL), left, right),
        };
        self.values.extend([left, result]);
        result
    }

    fn idiom(&mut self, ty: Type, depth: u32) -> Value {
        use Opcode::{And, Iadd, Imul, Isub, Or, Shl, Sshr, Ushr, Xor};
        let (x, width) = (self.operand(ty, depth - 1), u64::from(ty.bits()));
        match self.random.u32(..11) {
            // A chain of operations with constants.
            0..3 => (0..self.random.u32(2..4)).fold(x, |value, _| {
                let (op, bits) = (
                    self.random.pick(&[Iadd, Iadd, Isub, Imul, And, And, Or, Xor, Shl, Ushr, Sshr]),
                    constants::bits(self.random, ty),
                );
                self.with_constant(op, value, bits)
            }),
            // A rotation or a bit field, or nearly.
            3 => {
                let (count, slip) = (self.random.u64(..width), self.random.pick(&[0, 0, 0, 1]));
                let high = self.with_constant(Shl, x, count);
                let (shift, join) = (self.random.pick(&[Ushr, Ushr, Sshr]), self.random.pick(&[Or, Or, Xor, Iadd]));
                if self.random.one_in(3) {
                    return self.with_constant(shift, high, count + slip);
                }
                let low = self.with_constant(shift, x, width - count + slip);
                self.builder.operation(join, None, &[high, low])
            }
            // A rotation by a count that varies.
            4 => {
                let (count, whole) = (self.leaf(ty), self.random.pick(&[width, 0]));
                let whole = self.constant_of(ty, whole);
                let (rest, mask) = (self.builder.isub(whole, count), self.random.pick(&[width - 1, width - 1, 31, 7]));
                let count = self.with_constant(And, count, mask);
                let (high, low) = (self.builder.shl(x, count), self.builder.ushr(x, rest));
                self.builder.or(high, low)
            }
            // A byte swap, or nearly.
            5 => {
                let (zero, skipped) = (self.constant_of(ty, 0), self.random.u64(..4 * width));
                (0..width).step_by(8).filter(|&from| from != skipped).fold(zero, |swapped, from| {
                    let shifted = self.with_constant(Ushr, x, from);
                    let byte = self.with_constant(And, shifted, 0xff);
                    let placed = self.with_constant(Shl, byte, width - 8 - from);
                    self.builder.or(swapped, placed)
                })
            }
            // A minimum, a maximum or an absolute value.
            6 => {
                let other = if self.random.bool() { self.leaf(ty) } else { self.builder.ineg(x) };
                let bound = if self.random.one_in(3) { self.constant_of(ty, 0) } else { other };
                let condition = self.builder.icmp(self.random.pick(IntCondition::ALL), x, bound);
                self.builder.select(condition, x, other)
            }
            // Through another width and back.
            7 => {
                let other = self.random.pick(&INTEGERS);
                let (there, op) = (self.convert(x, other), self.random.pick(&[Iadd, And, Or, Ushr, Sshr, Shl]));
                let bits = if self.random.bool() { 0 } else { constants::bits(self.random, other) };
                let changed = self.with_constant(op, there, bits);
                self.convert(changed, ty)
            }
            // A mask of the low bits, the lowest one cleared, or an inverted mask.
            8 => {
                let (y, number) = (self.leaf(ty), self.random.pick(&[1, u64::MAX]));
                let number = self.constant_of(ty, number);
                let shifted = self.builder.shl(number, y);
                let (op, inner) = (self.random.pick(&[Iadd, Xor]), self.random.pick(&[x, y, shifted, shifted]));
                let mask = self.with_constant(op, inner, u64::MAX);
                self.builder.and(x, mask)
            }
            // Two operations that share an operand.
            _ => {
                let (y, ops) = (self.leaf(ty), [Iadd, Isub, Imul, And, Or, Xor]);
                let inner = self.builder.operation(self.random.pick(&ops), None, &[x, y]);
                let mut operands = [inner, self.random.pick(&[x, y])];
                self.random.shuffle(&mut operands);
                self.builder.operation(self.random.pick(&ops), None, &operands)
            }
        }
    }
}
