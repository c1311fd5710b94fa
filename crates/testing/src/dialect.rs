//! The dialect `test`, which generated programs and file tests use.

use std::sync::Arc;
use tinsmith::{
    BuildError, ContextField, Dialect, Effects, FunctionBuilder, Instance, Literal, LiteralKind, Module, Operation,
    Results, Type, Value,
};

pub const NAME: &str = "test";

/// The operations: one of each kind of effect, and lowerings with a branch, a loop and another operation.
pub fn operations() -> [Operation; 6] {
    use Type::{I32, I64, Ptr};
    let with_int = |operation: Operation| operation.with_immediates(&[LiteralKind::Int]);
    [
        with_int(Operation::new(NAME, "mix", &[I64, I64], &[I64])).with_effects(Effects::NONE),
        Operation::new(NAME, "sort", &[I32, I32], &[I32, I32]).with_effects(Effects::NONE),
        Operation::new(NAME, "digits", &[I32], &[I32]).with_effects(Effects::NONE),
        with_int(Operation::new(NAME, "peek", &[Ptr], &[I32])).with_effects(Effects::READS | Effects::MAY_TRAP),
        with_int(Operation::new(NAME, "poke", &[Ptr, I32], &[])).with_effects(Effects::WRITES | Effects::MAY_TRAP),
        with_int(Operation::new(NAME, "swap", &[Ptr, I32], &[I32])),
    ]
}

/// Gives the dialect to a module that has lost it on its way through text.
pub fn add_to(module: &mut Module) -> Result<(), BuildError> {
    let dialects = &module.declarations.dialects;
    if dialects.is_complete() { Ok(()) } else { module.add_dialect(Arc::new(Test)) }
}

pub struct Test;

impl Dialect for Test {
    fn name(&self) -> &str {
        NAME
    }

    fn validate(&self, operation: &Operation, _: &[Literal]) -> Result<(), String> {
        operations().contains(operation).then_some(()).ok_or_else(|| "the dialect declares it otherwise".into())
    }

    fn lower(&self, builder: &mut FunctionBuilder, instance: &Instance) -> Result<Results, String> {
        Ok(match (instance.operation.name.as_str(), instance.immediates, instance.operands) {
            ("mix", &[Literal::Int(factor)], &[left, right]) => {
                let factor = builder.iconst_i64(factor);
                let product = builder.imul(left, factor);
                builder.xor(product, right).into()
            }
            ("sort", _, &[left, right]) => sort(builder, left, right),
            ("digits", _, &[number]) => digits(builder, number).into(),
            ("peek", &[Literal::Int(offset)], &[address]) => builder.load(Type::I32, address, offset as i32).into(),
            ("poke", &[Literal::Int(offset)], &[address, value]) => {
                builder.store(address, offset as i32, value);
                Results::default()
            }
            (_, immediates, operands) => {
                let [_, _, _, peek, poke, _] = operations().map(|each| builder.module().declare_operation(each));
                let old = builder.dialect(peek.map_err(|error| error.message)?, immediates, &operands[..1]);
                builder.dialect(poke.map_err(|error| error.message)?, immediates, operands);
                old
            }
        })
    }

    /// A field's name ends with its offset, as in `limit_at_8`.
    fn field_offset(&self, field: &ContextField) -> Option<i32> {
        field.name.rsplit_once("_at_")?.1.parse().ok()
    }
}

/// The lesser and the greater.
fn sort(builder: &mut FunctionBuilder, left: Value, right: Value) -> Results {
    let (join, is_sorted) = (builder.create_block(), builder.icmp_sle(left, right));
    builder.brnz(is_sorted, join, &[left, right], join, &[right, left]);
    builder.switch_to_block(join);
    (0..2).map(|_| builder.add_block_param(join, Type::I32)).collect()
}

/// How many hexadecimal digits a number has.
fn digits(builder: &mut FunctionBuilder, number: Value) -> Value {
    let [turn, done] = [(); 2].map(|()| builder.create_block());
    let [zero, one, four] = [0, 1, 4].map(|constant| builder.iconst_i32(constant));
    let count = builder.create_variable(Type::I32);
    builder.set_variable(count, zero);
    builder.jump(turn, &[number]);
    builder.switch_to_block(turn);
    let (rest, so_far) = (builder.add_block_param(turn, Type::I32), builder.get_variable(count));
    let (rest, so_far) = (builder.ushr(rest, four), builder.iadd(so_far, one));
    builder.set_variable(count, so_far);
    builder.brnz(rest, turn, &[rest], done, &[]);
    builder.switch_to_block(done);
    builder.get_variable(count)
}
