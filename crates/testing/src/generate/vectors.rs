//! Vector code. The bits of every vector are specified, even those of its NaNs.

use super::body::{Body, Local};
use super::{Choose, INTEGERS, constants};
use tinsmith::{Effects, FloatCondition, Immediate, IntCondition, Opcode, Type, TypeRule, Value, eval};

impl Body<'_> {
    /// Keeps some vectors alive across other statements, and now and then more than there are registers.
    pub fn vector_scope(&mut self) {
        let (outer, sizes) = (self.vectors.len(), self.random.pick(&[[16, 16], [32, 32], [16, 32]]));
        for _ in 0..self.random.pick(&[1, 2, 2, 3, 5, 20]) {
            let lane = self.random.pick(Type::VECTORS);
            let ty = lane.vector_of(self.random.pick(&sizes)).unwrap_or(lane);
            let value = self.vector(ty, 1);
            let local = self.new_local(value);
            self.vectors.push(local);
        }
        (0..self.random.u32(3..10)).for_each(|_| self.vector_assignment());
        self.statements();
        for local in self.vectors.split_off(outer) {
            let vector = self.get(local);
            self.observe_vector(vector);
        }
    }

    pub fn vector_assignment(&mut self) {
        let Some(&local) = self.random.choice(&self.vectors) else { return self.observation() };
        let (ty, depth) = (local.ty(), self.random.u32(1..4));
        let value = self.vector(ty, depth);
        self.cost += self.repeats * u64::from(depth);
        match self.random.u32(..5) {
            0 => {
                let area = self.area(ty.bytes(), |area| area.is_writable);
                let (address, access) = self.access(area, ty);
                self.builder.store(address, access, value);
            }
            1 => {
                let reductions: Vec<Opcode> =
                    Opcode::ALL.iter().copied().filter(|op| op.reduced_by().is_some()).collect();
                let ints = self.cast(value, ty.as_int());
                let joined = self.builder.operation(self.random.pick(&reductions), None, &[ints]);
                let lane = self.builder.extract_lane(value, self.random.u8(..ty.lanes() as u8));
                let (signs, has_any) = (self.builder.sign_bits(ints), self.any_lane(value));
                [joined, lane, signs, has_any].into_iter().for_each(|scalar| self.observe(scalar));
            }
            _ => {
                let old = self.get(local);
                self.observe_vector(old);
                self.set(local, value);
            }
        }
    }

    pub fn observe_vector(&mut self, vector: Value) {
        let ty = if self.builder.type_of(vector).bytes() == 16 { Type::I64x2 } else { Type::I64x4 };
        let words = self.cast(vector, ty);
        for lane in 0..ty.lanes() as u8 {
            let word = self.builder.extract_lane(words, lane);
            self.observe(word);
        }
    }

    /// `any_true` of a vector that is often all zeros.
    fn any_lane(&mut self, vector: Value) -> Value {
        let ty = self.builder.type_of(vector);
        let (other, ints) = (self.vector_leaf(ty), self.cast(vector, ty.as_int()));
        let tested =
            if self.random.bool() { self.mask(vector, other) } else { self.with_constant(Opcode::And, ints, 0x81) };
        if self.random.bool() { self.builder.any_true(tested) } else { self.builder.all_true(tested) }
    }

    /// The indices of a `shuffle`: those of some instruction's pattern, or of any lanes, now and then with a flaw.
    fn shuffle_indices(&mut self) -> Value {
        let (width, kind, start) = (1 << self.random.u32(..4), self.random.u32(..10), self.random.usize(..32));
        let count = 16 / width;
        let (is_single, is_exchanged) = (self.random.one_in(3), self.random.bool());
        let mut indices = [0; 16];
        for (lane, bytes) in indices.chunks_mut(width).enumerate() {
            let taken = match kind {
                0 => lane / 2 + lane % 2 * count + start % 2 * count / 2,
                1 => 2 * lane + start % 2,
                2 => lane / 2 * 2 + lane % 2 * count + start % 2,
                3 => lane + start % count,
                4 => lane ^ (count.min(2 << (start % 3)) - 1),
                5 => start % count,
                6 => lane + count * self.random.usize(..2),
                7 => self.random.usize(..count) + 2 * lane / count * count,
                8 => self.random.usize(..count / 2) + 2 * lane / count * count / 2,
                _ => self.random.usize(..2 * count + 1),
            };
            let first = ((taken * width) % if is_single { 16 } else { 48 }) ^ (16 * usize::from(is_exchanged));
            bytes.iter_mut().zip(first as u8..).for_each(|(byte, index)| *byte = index);
        }
        if self.random.one_in(6) {
            indices[self.random.usize(..16)] = self.random.u8(..) >> self.random.u32(..4);
        }
        self.builder.vector_constant(Type::I8x16, u128::from_le_bytes(indices))
    }

    fn cast(&mut self, vector: Value, to: Type) -> Value {
        if self.builder.type_of(vector) == to { vector } else { self.builder.bitcast(to, vector) }
    }

    fn vector_leaf(&mut self, ty: Type) -> Value {
        let fitting: Vec<Local> = self.vectors.iter().copied().filter(|each| each.ty().bytes() == ty.bytes()).collect();
        match (self.random.u32(..8), self.random.choice(fitting)) {
            (0, _) => self.builder.constant(ty, constants::bits(self.random, ty.lane())),
            (7, _) if ty.bytes() == 16 => {
                let lane =
                    |bits: u128, _| bits << ty.lane().bits() | u128::from(constants::bits(self.random, ty.lane()));
                let bits = (0..ty.lanes()).fold(0, lane);
                self.builder.vector_constant(ty, bits)
            }
            (1..5, Some(local)) => {
                let vector = self.get(local);
                self.cast(vector, ty)
            }
            _ => self.load(ty),
        }
    }

    /// A value of any type, for an operation on vectors.
    pub fn vector(&mut self, ty: Type, depth: u32) -> Value {
        if !ty.is_vector() {
            let scalar = if self.random.one_in(3) { self.constant(ty) } else { self.leaf(ty) };
            return self.tamed(scalar);
        }
        if depth == 0 {
            return self.vector_leaf(ty);
        }
        let (op, types) = loop {
            let op = if self.random.one_in(50) { Opcode::Shuffle } else { self.random.pick(Opcode::ALL) };
            if let Some(types) = self.vector_operand_types(op, ty) {
                break (op, types);
            }
        };
        let mut operands: Vec<Value> = types.iter().map(|&ty| self.vector(ty, depth - 1)).collect();
        match op {
            Opcode::InsertLane => {
                return self.builder.insert_lane(operands[0], self.random.u8(..ty.lanes() as u8), operands[1]);
            }
            Opcode::IcmpMask | Opcode::FcmpMask => return self.mask(operands[0], operands[1]),
            Opcode::Bitselect if self.random.bool() => operands[0] = self.mask(operands[1], operands[2]),
            Opcode::Sdiv | Opcode::Udiv | Opcode::Srem | Opcode::Urem => {
                let one = self.builder.iconst_i32(1);
                let halved = self.builder.ushr(operands[1], one);
                operands[1] = self.with_constant(Opcode::Or, halved, 1);
            }
            Opcode::Shuffle => {
                operands[2] = match self.random.one_in(4) {
                    true => self.with_constant(Opcode::And, operands[2], 0x9f),
                    false => self.shuffle_indices(),
                };
                operands[1] = self.random.pick(&[operands[0], operands[1], operands[1], self.builder.constant(ty, 0)]);
            }
            Opcode::SdotPairs | Opcode::UdotPairs if self.random.bool() => {
                operands[1] = self.builder.constant(types[1], 1)
            }
            Opcode::Fmuladd => (0..2).for_each(|factor| operands[factor] = self.exact_factor(operands[factor])),
            Opcode::FloatToSint | Opcode::FloatToUint => operands[0] = self.lanes_within_range(op, operands[0]),
            _ => {}
        }
        let result = self.builder.operation(op, Some(ty), &operands);
        let may_make_nan =
            matches!(op.row().operands, [TypeRule::FloatLanes | TypeRule::FloatVector, ..]) && ty.lane().is_float();
        if may_make_nan { self.replace_lanes_unless(result, FloatCondition::Eq, result) } else { result }
    }

    /// Types with which an opcode gives the vector `result`, if there are any.
    fn vector_operand_types(&mut self, op: Opcode, result: Type) -> Option<Vec<Type>> {
        let row = op.row();
        let is_pure = row.effects == Effects::NONE || row.effects == Effects::MAY_TRAP;
        let is_internal = matches!(row.immediate, Immediate::Variable | Immediate::ResultIndex);
        if !is_pure || is_internal || op.is_constant() || matches!(op, Opcode::Param | Opcode::Forward) {
            return None;
        }
        let mut firsts = Type::ALL;
        self.random.shuffle(&mut firsts);
        firsts.into_iter().find_map(|first| {
            let mut types = Vec::new();
            for rule in row.operands {
                let choices = [result, result.lane(), first, self.random.pick(&INTEGERS), Type::I8x16];
                let choices = if types.is_empty() {
                    &choices[2..3]
                } else if op.is_shift() {
                    &choices[3..4]
                } else {
                    &choices[..]
                };
                types.push(choices.iter().copied().find(|&ty| rule.allows(ty, &types))?);
            }
            row.result.allows(result, &types).then_some(types)
        })
    }

    fn mask(&mut self, left: Value, right: Value) -> Value {
        match self.builder.type_of(left).lane().is_float() {
            true => self.builder.fcmp_mask(self.random.pick(FloatCondition::ALL), left, right),
            false => self.builder.icmp_mask(self.random.pick(IntCondition::ALL), left, right),
        }
    }

    /// Puts a small number in each lane of `floats` that is not in the relation to `other`.
    fn replace_lanes_unless(&mut self, floats: Value, condition: FloatCondition, other: Value) -> Value {
        let ty = self.builder.type_of(floats);
        let stand_in = self.builder.constant(ty, eval::float_bits(ty.lane(), 42.5));
        let mask = self.builder.fcmp_mask(condition, floats, other);
        self.builder.bitselect(mask, floats, stand_in)
    }

    fn lanes_within_range(&mut self, op: Opcode, floats: Value) -> Value {
        let ty = self.builder.type_of(floats);
        let half = ty.sign_bit() as f64;
        let bounds = if op == Opcode::FloatToSint { [-half, half] } else { [-0.75, 2.0 * half] };
        let [low, high] = bounds.map(|bound| self.builder.constant(ty, eval::float_bits(ty.lane(), bound)));
        let above = self.replace_lanes_unless(floats, FloatCondition::Ge, low);
        self.replace_lanes_unless(above, FloatCondition::Lt, high)
    }
}
