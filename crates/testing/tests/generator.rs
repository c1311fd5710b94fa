//! Generated programs are what they promise to be, and the reducer shrinks them.

use std::collections::BTreeSet;
use tinsmith::{Module, Opcode, Type, text};
use tinsmith_testing::{generate, reduce, reference_behaviour};

fn operations(module: &Module) -> BTreeSet<(Opcode, Type)> {
    let mut found = BTreeSet::new();
    for function in module.functions.iter() {
        for inst in function.blocks().flat_map(|block| function.insts(block)) {
            let mut note = |value| _ = found.insert((function[value].op, function.ty(value)));
            note(inst);
            function.for_each_use(inst, note);
        }
    }
    found
}

#[test]
fn programs_are_defined_varied_and_parse_back() {
    let (mut found, mut outputs) = (BTreeSet::new(), BTreeSet::new());
    for seed in 0..300 {
        let module = generate(seed);
        let behaviour = reference_behaviour(&module).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        let printed = text::print_module(&module);
        let parsed = text::parse(printed.as_bytes()).unwrap();
        assert!(text::print_module(&parsed) == printed, "seed {seed}");
        assert!(text::print_module(&generate(seed)) == printed, "seed {seed}");
        assert_eq!(reference_behaviour(&parsed).as_ref(), Ok(&behaviour), "seed {seed}");
        found.append(&mut operations(&module));
        outputs.insert(behaviour.output);
    }
    assert_eq!(outputs.len(), 300);
    for &op in
        Opcode::ALL.iter().filter(|op| !matches!(op, Opcode::Forward | Opcode::GetVariable | Opcode::SetVariable))
    {
        assert!(found.iter().any(|each| each.0 == op), "no program has `{}`", op.name());
        let row = op.row();
        if row.result == tinsmith::TypeRule::SameAs(0) {
            for ty in Type::ALL.into_iter().filter(|&ty| row.operands[0].allows(ty, &[]) && op != Opcode::PtrAdd) {
                assert!(found.contains(&(op, ty)), "no program has `{}` on `{ty}`", op.name());
            }
        }
    }
}

#[test]
fn the_reducer_leaves_little_but_what_the_predicate_needs() {
    let holds = |module: &Module| {
        operations(module).contains(&(Opcode::Smulhi, Type::I32)) && reference_behaviour(module).is_ok()
    };
    for module in (0..).map(generate).filter(holds).take(3) {
        let reduced = reduce(module, holds);
        let printed = text::print_module(&reduced);
        assert!(holds(&reduced) && printed.lines().count() < 50 && !printed.contains("at("), "{printed}");
    }
}
