//! Liveness agrees with the textbook equations on random graphs.

use std::collections::BTreeSet;
use tinsmith_ir::analysis::Analyses;
use tinsmith_ir::{Block, Function, FunctionBuilder, Graph, IdVec, Module, Type, Value};

fn random_function(random: &mut fastrand::Rng) -> Function {
    let mut module = Module::new();
    let mut builder = FunctionBuilder::new(&mut module, "f");
    let blocks: Vec<Block> = (0..random.usize(2..12)).map(|_| builder.create_block()).collect();
    let variables = [(); 4].map(|()| builder.create_variable(Type::I32));
    for &block in &blocks {
        builder.switch_to_block(block);
        let [left, right] = [(); 2].map(|()| builder.get_variable(random.choice(variables).unwrap()));
        let sum = builder.iadd(left, right);
        builder.set_variable(random.choice(variables).unwrap(), sum);
        let [one, other] = [(); 2].map(|()| *random.choice(&blocks[1..]).unwrap());
        builder.brnz(left, one, &[], other, &[]);
    }
    let id = builder.finalize().unwrap();
    module.functions[id].clone()
}

#[test]
fn matches_the_fixed_point() {
    let (mut random, mut analyses) = (fastrand::Rng::with_seed(4), Analyses::default());
    for _ in 0..500 {
        let function = random_function(&mut random);
        let mut live_in = IdVec::<Block, BTreeSet<Value>>::filled(function.block_count(), BTreeSet::new());
        let mut live_out = live_in.clone();
        for block in (0..function.block_count()).flat_map(|_| function.blocks()) {
            live_out[block] = function.edges(block).flat_map(|edge| live_in[function.target(edge)].clone()).collect();
            let mut live = live_out[block].clone();
            function.insts(block).for_each(|inst| function.for_each_use(inst, |value| _ = live.insert(value)));
            live.retain(|&value| function.block_of(value).is_some_and(|home| home != block));
            live_in[block] = live;
        }
        analyses.forget();
        let liveness = analyses.liveness(&function);
        for block in function.blocks() {
            assert!(liveness.live_in(block).iter().eq(&live_in[block]));
            assert!(liveness.live_out(block).iter().eq(&live_out[block]));
            assert!(live_in[block].iter().all(|&value| liveness.is_live_in(block, value)));
            assert!(live_out[block].iter().all(|&value| liveness.is_live_out(block, value)));
        }
    }
}
