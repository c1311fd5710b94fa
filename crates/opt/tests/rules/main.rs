//! The rule oracle: optimizes small expressions, and compares what they compute before and after.
//!
//! The expressions come from the opcode table, so a new rule mostly needs no new input. Those that fire a rule are then
//! mutated, which probes the edges of its conditions. If a rule is too deep to be hit that way, add it to `seeds.tin`.

mod inputs;
mod machine;
mod oracle;
mod shapes;

use oracle::Oracle;
use shapes::{Expression, Grammar, INTEGERS, Shape};
use tinsmith_ir::{IntCondition, Opcode, Type};

/// How many sets of leaves each pair of operators gets.
const DRAWS_PER_PAIR: usize = 2;
const MUTANTS_PER_RULE: usize = 1200;

#[test]
fn every_rule_fires_and_changes_no_result() {
    let (mut oracle, mut grammar) = (Oracle::new(), Grammar::new(1));
    shapes::seeds().iter().for_each(|shape| oracle.check(shape));
    for _ in 0..DRAWS_PER_PAIR {
        grammar.for_each_pair(|expression| oracle.check(&expression.into()));
    }
    for _ in 0..MUTANTS_PER_RULE {
        for rule in 0..oracle.rule_count() {
            if let Some(mutant) = oracle.witness(rule).map(|witness| grammar.mutate(witness)) {
                oracle.check(&mutant);
            }
        }
    }
    assert_eq!(oracle.idle_rules(), [""; 0], "these rules never fire: give each an expression in seeds.tin");
}

#[test]
fn every_operator_is_right_with_every_byte_as_its_constant() {
    let mut oracle = Oracle::new();
    for operator in shapes::operators().iter().filter(|operator| operator.operands == [Type::I8; 2]) {
        for bits in 0..=u8::MAX {
            let (input, constant) = (Expression::Input(Type::I8, 0), Expression::Constant(Type::I8, bits.into()));
            oracle.check(&operator.apply(vec![input.clone(), constant.clone()]).into());
            oracle.check(&operator.apply(vec![constant, input]).into());
        }
    }
}

#[test]
fn division_by_constants_is_right_for_dividends_of_any_width() {
    let (mut oracle, mut random) = (Oracle::new(), fastrand::Rng::with_seed(2));
    for ty in INTEGERS {
        let near_powers = (0..ty.bits()).flat_map(|bit| [(1 << bit) - 1, 1 << bit, (1 << bit) + 1]);
        let others: Vec<u64> = (0..200).map(|_| random.u64(..) >> random.u32(..64)).collect();
        for divisor in (1..=256).chain(near_powers).chain(others).flat_map(|c: u64| [c, c.wrapping_neg()]) {
            for op in [Opcode::Sdiv, Opcode::Udiv, Opcode::Srem, Opcode::Urem] {
                let mask = ty.mask() >> random.u32(..ty.bits()) << random.u32(..3);
                let input = Expression::Input(ty, 0);
                for dividend in [input.clone(), input.with_constant(Opcode::And, mask)] {
                    oracle.check(&dividend.with_constant(op, divisor).into());
                }
            }
        }
    }
}

#[test]
fn branches_decide_only_what_follows_from_them() {
    let (mut oracle, mut grammar) = (Oracle::new(), Grammar::new(3));
    for ty in [Type::I8, Type::I64] {
        for (&known, &asked) in IntCondition::ALL.iter().flat_map(|a| IntCondition::ALL.iter().map(move |b| (a, b))) {
            for draw in 0..60 {
                let mut compare = |condition| Expression::Input(ty, 0).compared(condition, grammar.leaf(ty));
                let mut guards = vec![(compare(known), draw % 2 == 0)];
                guards.extend((draw >= 30).then(|| (compare(IntCondition::ALL[draw % 10]), true)));
                oracle.check(&Shape { guards, result: compare(asked) });
            }
        }
    }
}

#[test]
fn known_bits_hold_for_every_operator() {
    let (mut oracle, mut grammar) = (Oracle::new(), Grammar::new(4));
    let is_integer = |operator: &&shapes::Operator| operator.operands.iter().all(|ty| ty.is_int());
    for operator in shapes::operators().iter().filter(is_integer).filter(|operator| operator.node.ty.is_int()) {
        for _ in 0..100 {
            let masked = |&ty: &Type| grammar.leaf(ty).with_constant(Opcode::And, grammar.mask(ty));
            let result = operator.apply(operator.operands.iter().map(masked).collect());
            oracle.check(&result.with_constant(Opcode::And, grammar.mask(operator.node.ty)).into());
        }
    }
}

#[test]
fn the_rewrite_limit_is_exact_and_stops_anywhere_with_right_code() {
    let (mut oracle, mut grammar) = (Oracle::new(), Grammar::new(5));
    for seed in shapes::seeds() {
        for shape in [grammar.mutate(&seed), seed] {
            let total = oracle.check_with_limit(&shape, None);
            (0..total).for_each(|limit| assert_eq!(oracle.check_with_limit(&shape, Some(limit)), limit));
        }
    }
}
