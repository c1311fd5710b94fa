//! `i128`, and the uses of overflow tests that read the processor's flags.

use super::body::Body;
use super::{Choose, NUMBERS, constants};
use tinsmith::Type::{I32, I64, I128};
use tinsmith::{IntCondition, Opcode, Type, Value};

impl Body<'_> {
    pub fn wide_constant(&mut self) -> Value {
        let [low, high] = [(); 2].map(|()| u128::from(constants::bits(self.random, I64)));
        let bits = match self.random.u8(..4) {
            0 => low,
            1 => low as i64 as u128,
            2 => (1u128 << self.random.u32(..128)).wrapping_add_signed(self.random.i128(-1..=1)),
            _ => high << 64 | low,
        };
        self.builder.iconst_i128(bits as i128)
    }

    /// An `i128` that takes little arithmetic. Its length varies, which takes a division along each of its paths.
    pub fn wide_leaf(&mut self) -> Value {
        let recent = self.values.iter().rev().take(12).copied().find(|&value| self.builder.type_of(value) == I128);
        match (self.random.u8(..8), recent) {
            (0..2, Some(value)) => value,
            (2, _) => self.wide_constant(),
            (3, _) => {
                let ty = self.number_type();
                let narrow = self.leaf(ty);
                self.convert(narrow, I128)
            }
            (shape, _) => {
                let area = self.area(16, |_| true);
                let (address, access) = self.access(area, I128);
                let loaded = self.builder.load(I128, address, access);
                let count = self.random.u64(..128);
                if shape < 6 { loaded } else { self.with_constant(Opcode::Ushr, loaded, count) }
            }
        }
    }

    /// The two halves of an `i128`, mixed into one word.
    pub fn folded(&mut self, value: Value) -> Value {
        let upper = self.with_constant(Opcode::Ushr, value, 64);
        let [low, high] = [value, upper].map(|half| self.builder.trunc(I64, half));
        let stirred = self.with_constant(Opcode::Imul, high, 0x9e37_79b9_7f4a_7c15);
        self.builder.xor(low, stirred)
    }

    /// Computes some `i128` values, keeps one in a local across other statements, and makes use of them.
    pub fn wide_scope(&mut self) {
        let initial = self.expression(I128);
        let local = self.new_local(initial);
        self.locals.push(local);
        self.statements();
        for _ in 0..self.random.u8(1..4) {
            let (value, other) = (self.get(local), self.expression(I128));
            let used = self.wide_use(value, other);
            self.observe(used);
            self.observe(other);
        }
        self.locals.pop();
    }

    fn wide_use(&mut self, value: Value, other: Value) -> Value {
        match self.random.u8(..7) {
            0 => self.builder.icmp(self.random.pick(IntCondition::ALL), value, other),
            1 => {
                let op = self.random.pick(&[Opcode::SintToFloat, Opcode::UintToFloat]);
                self.builder.operation(op, Some(self.random.pick(&[Type::F32, Type::F64])), &[other])
            }
            2 => self.reported(value, other).1,
            3 => {
                let ty = self.random.pick(&NUMBERS);
                let choices = [self.leaf(ty), self.leaf(ty)];
                self.builder.select(other, choices[0], choices[1])
            }
            4 => {
                let ty = self.integer_type();
                let shifted = self.leaf(ty);
                self.builder.rotl(shifted, other)
            }
            _ => {
                let area = self.area(16, |area| area.is_writable);
                let (address, access) = self.access(area, I128);
                self.builder.store(address, access, value);
                value
            }
        }
    }

    /// Some arithmetic, and whether it overflows.
    fn reported(&mut self, left: Value, right: Value) -> (Value, Value) {
        let test = loop {
            let op = self.random.pick(Opcode::ALL);
            if op.tested().is_some() {
                break op;
            }
        };
        let mut operands = vec![left, right];
        operands.extend((test.row().operands.len() > 2).then(|| self.leaf(I32)));
        let mut ops = [test.tested().expect("it is a test"), test];
        let is_test_first = self.random.bool();
        ops.rotate_left(is_test_first.into());
        let mut results = ops.map(|op| self.builder.operation(op, None, &operands));
        results.rotate_left(is_test_first.into());
        results.into()
    }

    /// An overflow test that leads a `select`, a branch or a chain of carries, with other instructions in between.
    pub fn overflow_test(&mut self) {
        let ty = self.integer_type();
        let (left, other) = (self.leaf(ty), self.leaf(ty));
        let right = if self.random.one_in(3) { self.constant(ty) } else { self.leaf(ty) };
        let (result, mut flag) = self.reported(left, right);
        let (mut kept, first_flag) = (vec![result], flag);
        for _ in 0..self.random.u8(..4) {
            match self.random.u8(..7) {
                0 => self.store(),
                1 => kept.push(self.load(ty)),
                2 => kept.push(self.builder.select(self.random.pick(&[flag, first_flag]), other, result)),
                3 => flag = self.negated(flag),
                step => {
                    let word = self.load(ty);
                    let (sum, carry) = match step % 2 {
                        0 => self.builder.iadd_carry(word, other, flag),
                        _ => self.builder.isub_borrow(word, right, flag),
                    };
                    kept.push(sum);
                    flag = carry;
                }
            }
        }
        let [taken, after] = [(); 2].map(|()| self.builder.create_block());
        self.builder.brnz(flag, taken, &[], after, &[]);
        self.builder.switch_to_block(taken);
        self.scoped(|body| body.observe(other));
        self.builder.jump(after, &[]);
        self.builder.switch_to_block(after);
        kept.extend(self.random.one_in(4).then_some(flag));
        kept.into_iter().skip(self.random.one_in(4).into()).for_each(|value| self.observe(value));
    }

    fn negated(&mut self, flag: Value) -> Value {
        let zero = self.builder.iconst_i32(0);
        self.builder.icmp_eq(flag, zero)
    }
}
