//! Lowers an operation whose operands are in parts. What their kinds rule out is not emitted.

mod arithmetic;
mod comparisons;
mod parts;

pub use parts::Parts;

use crate::kinds::Kinds;
use crate::runtime::Routine;
use crate::{Kind, NAME, Op, Reason};
use tinsmith::{FunctionBuilder, Instance, IntCondition, Literal, LiteralKind, Operation, Results, Type, Value};

/// The operation that `split` leaves. Its immediates are an [`Op`] and the kinds of both operands and of the result.
pub const ON_PARTS: &str = "on_parts";

pub fn descriptor() -> Operation {
    Operation::new(NAME, ON_PARTS, &[Parts::TYPES; 2].concat(), &Parts::TYPES).with_immediates(&[LiteralKind::Int; 4])
}

fn decode(immediates: &[Literal]) -> Option<(Op, [Kinds; 3])> {
    let &[Literal::Int(op), Literal::Int(left), Literal::Int(right), Literal::Int(result)] = immediates else {
        return None;
    };
    let kinds = |bits: i64| u8::try_from(bits).ok().filter(|&bits| bits <= Kinds::ANY.0).map(Kinds);
    Some((*Op::ALL.get(usize::try_from(op).ok()?)?, [kinds(left)?, kinds(right)?, kinds(result)?]))
}

pub fn validate(operation: &Operation, immediates: &[Literal]) -> Result<(), String> {
    let is_valid = operation.params.chunks(3).eq([Parts::TYPES; 2]) && operation.results == Parts::TYPES;
    decode(immediates).filter(|_| is_valid).map(drop).ok_or_else(|| "it is for the dialect's own use".into())
}

pub fn run(builder: &mut FunctionBuilder, instance: &Instance) -> Result<Results, String> {
    let (op, [left, right, result]) = decode(instance.immediates).ok_or("its immediates are not valid")?;
    let parts =
        |kinds, start: usize| Parts { kinds, values: std::array::from_fn(|part| instance.operands[start + part]) };
    let (left, right) = (parts(left, 0), parts(right, Parts::TYPES.len()));
    Ok(Lowering { builder, result }.operation(op, left, right).into_iter().collect())
}

struct Lowering<'a, 'm> {
    builder: &'a mut FunctionBuilder<'m>,
    /// The kinds that the result may have.
    result: Kinds,
}

/// A result: its kind, its integer and its float.
type Outcome = [Value; 3];

impl Lowering<'_, '_> {
    fn operation(&mut self, op: Op, left: Parts, right: Parts) -> Outcome {
        let typed = match op {
            Op::FromWords => return self.join_words(left.int(), right.int()),
            Op::Not => {
                let truth = self.truth(left);
                let is_false = self.compare_with(IntCondition::Eq, truth, 0);
                return self.boolean(is_false);
            }
            Op::Equal | Op::NotEqual | Op::Less | Op::LessOrEqual | Op::Greater | Op::GreaterOrEqual => {
                let holds = self.compare(op, left, right);
                return self.boolean(holds);
            }
            Op::Truth => self.truth(left),
            Op::AsInt => {
                self.require(left, Kinds::INTEGRAL);
                left.int()
            }
            Op::AsFloat => {
                self.require(left, Kinds::NUMBER);
                self.float_of(left)
            }
            Op::Bits => self.bits(left),
            Op::Kind => self.builder.zext(Type::I64, left.kind()),
            _ => return self.arithmetic(op, left, right),
        };
        let mut outcome = Parts::TYPES.map(|ty| self.builder.constant(ty, 0));
        outcome[Parts::position_of(op.result())] = typed;
        outcome
    }

    fn join_words(&mut self, bits: Value, kind: Value) -> Outcome {
        let is_unknown = self.compare_with(IntCondition::Ugt, kind, Kind::Float as i64);
        self.builder.trap_if(is_unknown, Reason::WrongType.code());
        let [is_integer, is_float] = [(IntCondition::Uge, Kind::Int), (IntCondition::Eq, Kind::Float)]
            .map(|(condition, other)| self.compare_with(condition, kind, other as i64));
        // The number of a kind is the greatest integer of none and of a boolean.
        let zero = self.builder.iconst_i64(0);
        let small = self.builder.select(bits, kind, zero);
        let int = self.builder.select(is_integer, bits, small);
        let (float, converted) = (self.builder.bitcast(Type::F64, bits), self.builder.sint_to_float(Type::F64, int));
        [self.builder.trunc(Type::I32, kind), int, self.builder.select(is_float, float, converted)]
    }

    fn bits(&mut self, value: Parts) -> Value {
        if !value.kinds.may_be(Kinds::FLOAT) {
            return value.int();
        }
        let (is_float, float) = (self.is(value, Kinds::FLOAT), self.builder.bitcast(Type::I64, value.float()));
        self.builder.select(is_float, float, value.int())
    }

    fn truth(&mut self, value: Parts) -> Value {
        if !value.kinds.may_be(Kinds::FLOAT) {
            return self.compare_with(IntCondition::Ne, value.int(), 0);
        }
        let zero = self.builder.fconst_f64(0.0);
        self.builder.fcmp_ne(value.float(), zero)
    }

    /// A number as a float, and none as zero.
    fn float_of(&mut self, value: Parts) -> Value {
        if value.kinds.may_be(Kinds::FLOAT) {
            value.float()
        } else {
            self.builder.sint_to_float(Type::F64, value.int())
        }
    }

    /// Whether a value has one of some kinds.
    fn is(&mut self, value: Parts, kinds: Kinds) -> Value {
        let (accepted, refused) = (value.kinds & kinds, value.kinds & Kinds(!kinds.0));
        match (accepted.only(), refused.only()) {
            _ if value.kinds == Kinds::EMPTY => self.builder.iconst_i32(kinds.may_be(Kinds::NONE).into()),
            _ if accepted == Kinds::EMPTY || refused == Kinds::EMPTY => {
                self.builder.iconst_i32((refused == Kinds::EMPTY).into())
            }
            (Some(kind), _) => self.compare_with(IntCondition::Eq, value.kind(), kind as i64),
            (_, Some(kind)) => self.compare_with(IntCondition::Ne, value.kind(), kind as i64),
            _ => {
                let [set, one] = [kinds.0.into(), 1].map(|number| self.builder.iconst_i32(number));
                let shifted = self.builder.ushr(set, value.kind());
                self.builder.and(shifted, one)
            }
        }
    }

    /// Whether either value has one of some kinds.
    fn either_is(&mut self, left: Parts, right: Parts, kinds: Kinds) -> Value {
        let (left, right) = (self.is(left, kinds), self.is(right, kinds));
        self.builder.or(left, right)
    }

    /// Traps unless a value has one of some kinds.
    fn require(&mut self, value: Parts, kinds: Kinds) {
        if value.kinds == Kinds::EMPTY || value.kinds & kinds != value.kinds {
            let is_wrong = self.is(value, Kinds(Kinds::ANY.0 & !kinds.0));
            self.builder.trap_if(is_wrong, Reason::WrongType.code());
        }
    }

    fn compare_with(&mut self, condition: IntCondition, left: Value, right: i64) -> Value {
        let right = self.builder.iconst(self.builder.type_of(left), right);
        self.builder.icmp(condition, left, right)
    }

    fn boolean(&mut self, condition: Value) -> Outcome {
        let int = self.builder.zext(Type::I64, condition);
        [self.builder.iconst_i32(Kind::Bool as i32), int, self.builder.fconst_f64(0.0)]
    }

    fn integer(&mut self, int: Value) -> Outcome {
        let needs_float = self.result.may_be(Kinds::FLOAT);
        let float = if needs_float { self.builder.sint_to_float(Type::F64, int) } else { self.builder.fconst_f64(0.0) };
        [self.builder.iconst_i32(Kind::Int as i32), int, float]
    }

    fn float(&mut self, float: Value) -> Outcome {
        [self.builder.iconst_i32(Kind::Float as i32), self.builder.iconst_i64(0), float]
    }

    /// What `usual` gives if a condition holds, and otherwise what `other` does, which may be marked as rare.
    fn choose<const COUNT: usize>(
        &mut self,
        condition: Value,
        usual: impl FnOnce(&mut Self) -> [Value; COUNT],
        other: impl FnOnce(&mut Self) -> [Value; COUNT],
        is_other_rare: bool,
    ) -> [Value; COUNT] {
        let [first, second, join] = [(); 3].map(|()| self.builder.create_block());
        self.builder.brnz(condition, first, &[], second, &[]);
        self.builder.switch_to_block(first);
        let results = usual(self);
        self.builder.jump(join, &results);
        self.builder.switch_to_block(second);
        if is_other_rare {
            self.builder.set_cold(second);
        }
        let results = other(self);
        self.builder.jump(join, &results);
        self.builder.switch_to_block(join);
        results.map(|result| self.builder.add_block_param(join, self.builder.type_of(result)))
    }

    fn call(&mut self, routine: Routine, args: [Value; 2]) -> Results {
        let symbol = self.builder.module().declarations.symbol(routine.name());
        self.builder.call(symbol, &args)
    }
}
