//! The function in Tinsmith.

use crate::shapes::{Compiled, Operation, Shape, mix};
use tinsmith::{Engine, FunctionBuilder, Module, Options, Type, Value, options};

pub fn engine(level: &str) -> Engine {
    Engine::new(Options { level: options::parse_level(level).unwrap(), ..Options::for_host() })
}

fn operations(builder: &mut FunctionBuilder<'_>, count: usize, values: [Value; 2]) -> Value {
    mix(count, values, |operation, left, right| {
        let right = right.unwrap_or_else(|number| builder.iconst_i64(number));
        match operation {
            Operation::Add => builder.iadd(left, right),
            Operation::Xor => builder.xor(left, right),
            Operation::Multiply => builder.imul(left, right),
            Operation::ShiftRight => builder.ushr(left, right),
            Operation::Subtract => builder.isub(left, right),
        }
    })
}

#[inline(never)]
pub fn compile(engine: &Engine, name: &str, shape: Shape) -> Compiled {
    let mut module = Module::new();
    let mut builder = FunctionBuilder::new(&mut module, name);
    let (x, count) = (builder.add_param(Type::I64), builder.add_param(Type::I64));
    builder.add_result(Type::I64);
    builder.export();
    let entry = builder.create_block();
    builder.switch_to_block(entry);
    let result = match shape {
        Shape::Straight => operations(&mut builder, 19, [count, x]),
        Shape::Loop => {
            let (body, exit) = (builder.create_block(), builder.create_block());
            let [index, value] = [(); 2].map(|()| builder.add_block_param(body, Type::I64));
            let [zero, one] = [0, 1].map(|number| builder.iconst_i64(number));
            builder.jump(body, &[zero, x]);
            builder.switch_to_block(body);
            let (mixed, next) = (operations(&mut builder, 15, [index, value]), builder.iadd(index, one));
            let more = builder.icmp_slt(next, count);
            builder.brnz(more, body, &[next, mixed], exit, &[]);
            builder.switch_to_block(exit);
            mixed
        }
    };
    builder.return_(&[result]);
    builder.finalize().unwrap();
    engine.add(module).unwrap();
    engine.function(name).unwrap()
}
