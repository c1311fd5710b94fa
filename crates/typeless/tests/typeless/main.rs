//! Typeless code gives what the reference does, everywhere, and keeps no tag that it does not need.

mod inference;
mod programs;
mod reference;
mod run;

use programs::{DEPTH, Program, closed_operations};
use reference::Reference;
use run::{Trial, run_in_node};
use tinsmith::{FunctionBuilder, Level, Module, Value};
use tinsmith_testing::runnable_targets;
use tinsmith_typeless::Dynamic::{self, Bool, Float, Int};
use tinsmith_typeless::{TypelessBuilder, VALUE};

const LEVELS: [Level; 4] = [Level::O0, Level::O1, Level::O2, Level::O3];

/// Defines a function of one block, from typeless values to one.
fn define(module: &mut Module, name: &str, params: usize, body: impl FnOnce(&mut FunctionBuilder, &[Value]) -> Value) {
    let mut builder = FunctionBuilder::new(module, name);
    let params: Vec<Value> = (0..params).map(|_| builder.add_param(VALUE)).collect();
    builder.add_result(VALUE);
    let entry = builder.create_block();
    builder.switch_to_block(entry);
    let result = body(&mut builder, &params);
    builder.return_(&[result]);
    builder.finalize().unwrap();
}

fn edge_values() -> Vec<Dynamic> {
    let integers = [0, 1, -1, 2, 3, -7, 63, 64, (1 << 53) + 1, -(1 << 53) - 1, 3037000500, i64::MAX, i64::MIN];
    let floats = [0.0, -0.0, 1.0, -1.0, 0.1, -2.5, 5e-324, 1e308, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    let powers_of_two = [2f64.powi(53), 2f64.powi(63), -(2f64.powi(63))];
    let numbers = integers.map(Int).into_iter().chain(floats.into_iter().chain(powers_of_two).map(Float));
    [Dynamic::None, Bool(false), Bool(true)].into_iter().chain(numbers).collect()
}

#[test]
fn every_operation_agrees_with_the_reference_on_edge_values() {
    let (values, mut random, mut trial) = (edge_values(), fastrand::Rng::with_seed(1), Trial::default());
    for op in closed_operations() {
        let (name, count) = (op.name(), op.params().len());
        define(&mut trial.module, name, count, |builder, params| builder.typeless(op, params));
        let mut pairs: Vec<_> =
            values.iter().flat_map(|&left| values.iter().map(move |&right| [left, right])).collect();
        pairs.extend((0..100).map(|_| [(); 2].map(|()| Int(random.i64(..) >> random.u8(..20)))));
        pairs.extend((0..100).map(|_| [(); 2].map(|()| Float(f64::from_bits(random.u64(..))))));
        pairs.retain(|pair| count == 2 || format!("{:?}", pair[0]) == format!("{:?}", pair[1]));
        for [left, right] in pairs {
            let mut reference = Reference::default();
            let expected = reference.apply(op, left, right);
            if reference.is_ambiguous {
                continue;
            }
            trial.powers.extend(reference.powers);
            for known in [[true, true], [false, random.bool()]] {
                trial.expect(name, &[(left, known[0]), (right, known[1])][..count], expected);
            }
            // A constant on the right takes shorter ways.
            if let (Int(constant @ -1..=64), 2) = (right, count) {
                let name = format!("{name}_{}", constant + 1);
                if trial.module.declarations.find_symbol(&name).is_none() {
                    define(&mut trial.module, &name, 1, |builder, params| {
                        let right = builder.typeless_constant(right);
                        builder.typeless(op, &[params[0], right])
                    });
                }
                trial.expect(&name, &[(left, matches!(left, Int(_)))], expected);
            }
        }
    }
    trial.interpret();
    [Level::O0, Level::O2].into_iter().for_each(|level| trial.run_natively(level));
    for target in runnable_targets("typeless operations") {
        trial.run_as_program(target, Level::O2);
    }
    run_in_node(&[(&trial, Level::O1)]);
}

/// `TYPELESS_SEEDS=10000` tries more programs.
#[test]
fn seeded_programs_agree_with_the_reference() {
    let count = std::env::var("TYPELESS_SEEDS").map_or(120, |count| count.parse().unwrap());
    let (mut trials, mut values, mut traps) = (Vec::new(), 0, 0);
    for seed in 0..count {
        let (program, mut random) = (Program::new(seed), fastrand::Rng::with_seed(seed));
        let mut trial = Trial { module: program.build(), ..Trial::default() };
        for _ in 0..5 {
            let (args, mut reference) = ([(); 2].map(|()| programs::value(&mut random)), Reference::default());
            let expected = program.evaluate(&mut reference, 0, DEPTH, args);
            if !reference.is_ambiguous {
                *if expected.is_ok() { &mut values } else { &mut traps } += 1;
                trial.powers.extend(reference.powers);
                trial.expect("start", &args.map(|arg| (arg, random.u8(..4) > 0)), expected);
            }
        }
        trial.interpret();
        trial.run_natively(LEVELS[seed as usize % 4]);
        trials.push((trial, LEVELS[seed as usize / 4 % 4]));
    }
    assert!(values > traps && traps > count / 4, "{values} values and {traps} traps");
    for target in runnable_targets("typeless programs") {
        let sample = trials.iter().step_by(13).filter(|(trial, _)| !trial.calls.is_empty());
        sample.for_each(|(trial, level)| trial.run_as_program(target, *level));
    }
    for batch in trials.chunks(500) {
        run_in_node(&batch.iter().step_by(3).map(|(trial, level)| (trial, *level)).collect::<Vec<_>>());
    }
}
