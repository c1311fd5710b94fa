//! The builder: what it builds, and that misuse gives an error.

use tinsmith_ir::{
    Access, Block, FunctionBuilder, Module, Opcode, Signature, Slot, SourceLocation, Symbol, Type, Value, Variable,
    text, verify,
};

/// A builder for `f(i32) -> i32` in its entry block, and the parameter.
fn start(module: &mut Module) -> (FunctionBuilder<'_>, Value) {
    let mut builder = FunctionBuilder::new(module, "f");
    let param = builder.add_param(Type::I32);
    builder.add_result(Type::I32);
    let entry = builder.create_block();
    builder.switch_to_block(entry);
    (builder, param)
}

#[test]
fn builds_calls_memory_and_switches() {
    let mut module = Module::new();
    let variadic = Signature { fixed_params: Some(0), ..Signature::new(&[], &[Type::I8, Type::I32]) };
    let pair = module.declare_function("pair", &variadic).unwrap();
    let file = module.declarations.file("f.c");
    let (mut builder, x) = start(&mut module);
    builder.export();
    let (again, exit, slot) = (builder.create_block(), builder.create_block(), builder.create_slot(8, 4));
    let second = builder.call(pair, &[x])[1];
    builder.switch(second, exit, &[(-1, again), (7, exit), (2, again)]);
    builder.set_weights(&[1, 2, 3]);
    builder.switch_to_block(again);
    let own = builder.call(builder.symbol(), &[second]);
    builder.return_(&own);
    builder.switch_to_block(exit);
    builder.set_location(Some(SourceLocation { file, line: 2, column: 3 }));
    let address = builder.slot_addr(slot, 0);
    builder.store(address, Access { offset: 4, region: 1, volatile: true }, x);
    builder.set_location(None);
    builder.trap();
    let id = builder.finalize().unwrap();
    verify::module(&module).unwrap();
    let expected = "export function f(v0:i32) -> i32 {
    slot slot0 = 8 [align(4)]
block0:
    v1:i8, v2:i32 = call @pair(v0)
    switch v2, default: block2 weight 1, 2 | 4294967295: block1 weight 2, 7: block2 weight 3
block1:
    v3:i32 = call @f(v2)
    return v3
block2:
    v4:ptr = slot_addr &slot0
    store v4+4, v0 [region(1), volatile, at(file0, 2, 3)]
    trap
}
";
    assert_eq!(
        text::print_function(&module.declarations, &module.functions[id], text::Numbering::PrintOrder),
        expected
    );
}

#[test]
fn the_first_misuse_is_returned() {
    type Misuse = fn(&mut FunctionBuilder, Value);
    let misuses: [(Misuse, &str); 12] = [
        (
            |builder, x| {
                let float = builder.fconst_f32(1.0);
                builder.iadd(x, float);
                builder.fneg(x);
            },
            "in `f`: `v1` is `f32`, but `iadd` needs `i32` there\n    v2:i32 = iadd v0, v1",
        ),
        (|builder, x| _ = builder.imul(x, Value(99)), "`v99` is not in this function\n    v1:i32 = imul v0, v99"),
        (|builder, x| builder.return_(&[x]), "`block0` already ends with a terminator\n    return v0"),
        (|builder, _| builder.jump(Block(5), &[]), "`block5` is not in this function\n    jump"),
        (|builder, _| _ = builder.get_variable(Variable(0)), "`variable0` is not in this function"),
        (|builder, _| _ = builder.slot_addr(Slot(0), 0), "`slot0` is not in this function"),
        (|builder, _| _ = builder.call(Symbol(9), &[])[0], "`symbol9` is not in this module"),
        (|builder, _| _ = builder.call(builder.symbol(), &[]), "the callee takes 1 argument, not 0"),
        (|builder, _| builder.add_result(Type::F64), "the function gives 2 results, not 1"),
        (|builder, _| _ = builder.iconst(Type::F32, 1), "`iconst` cannot give `f32`"),
        (|builder, _| _ = builder.create_slot(1, 3), "not a power of two"),
        (
            |builder, x| {
                let variable = builder.create_variable(Type::I64);
                builder.set_variable(variable, x);
            },
            "`variable0` is `i64`, but `v0` is `i32`",
        ),
    ];
    for (misuse, expected) in misuses {
        let mut module = Module::new();
        let (mut builder, x) = start(&mut module);
        misuse(&mut builder, x);
        builder.return_(&[x]);
        let error = builder.finalize().unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
        assert_eq!(text::print_module(&module), "declare symbol f\n");
    }
}

#[test]
fn unfinished_and_repeated_functions_are_refused() {
    let mut module = Module::new();
    assert_eq!(
        FunctionBuilder::new(&mut module, "f").finalize().unwrap_err().message,
        "a function needs at least one block"
    );
    assert_eq!(start(&mut module).0.finalize().unwrap_err().message, "`block0` does not end with a terminator");
    let mut define = || {
        let (mut builder, x) = start(&mut module);
        builder.return_(&[x]);
        builder.finalize()
    };
    define().unwrap();
    assert_eq!(define().unwrap_err().message, "`f` is defined twice");
}

#[test]
fn random_calls_give_an_error_or_valid_ir() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut valid = 0;
    for _ in 0..100_000 {
        let mut module = Module::new();
        let (mut builder, x) = start(&mut module);
        let variable = builder.create_variable(Type::I32);
        let blocks = [builder.create_block(), builder.create_block()];
        for next in blocks {
            for _ in 0..random.usize(..3) {
                let [a, b, c] = [(); 3].map(|()| if random.bool() { x } else { Value(random.u32(..5)) });
                let (ty, block) = (random.choice([Type::Void, Type::I32, Type::Ptr]).unwrap(), Block(random.u32(..4)));
                match random.u8(..10) {
                    0 => {
                        _ = builder.operation(
                            *random.choice(Opcode::ALL).unwrap(),
                            Some(ty),
                            &[a, b, c][..random.usize(..4)],
                        )
                    }
                    1 => _ = builder.add_block_param(block, ty),
                    2 => _ = builder.call_indirect(a, &Signature::new(&[ty], &[ty, ty]), &[b]),
                    3 => builder.switch(a, block, &[(random.i64(..), block)]),
                    4 => _ = builder.call(Symbol(random.u32(..2)), &[a]),
                    5 => builder.switch_to_block(block),
                    6 => _ = builder.select(a, b, c),
                    7 => builder.set_variable(variable, a),
                    _ => _ = builder.get_variable(variable),
                }
            }
            builder.brnz(x, random.choice(blocks).unwrap(), &[], random.choice(blocks).unwrap(), &[]);
            builder.switch_to_block(next);
        }
        let result = builder.get_variable(variable);
        builder.return_(&[result]);
        valid += usize::from(builder.finalize().is_ok());
        verify::module(&module).unwrap();
    }
    assert!(valid > 1000);
}
